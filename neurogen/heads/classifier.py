"""What the heads that answer with a class share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from neurogen.data.dataset import Dataset
from neurogen.data.labels import index_labels
from neurogen.fixed import INT16, INT32, UINT8, Array, Codes, Reals, reaches_zero
from neurogen.heads.head import Answer, Head
from neurogen.heads.regions import Familiarity, Regions
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import Add, Clamp, Divide, Multiply, Select, Subtract, variable
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Constant, Node, Parameter, number
from neurogen.ir.program import IN, OUT, SELF, Argument, EntryPoint
from neurogen.ir.reductions import Argmax, Largest
from neurogen.limits import MAX_CLASSES
from neurogen.metrics.accuracy import ACCURACY
from neurogen.stages.activations import Activation
from neurogen.stages.layer import FloatLayer, Neurons
from neurogen.tensors import Column, TensorSpec


class Classifier(Head):
    template, metric, verb = "heads/classifier", ACCURACY, "classifies"
    result, returns_result = "classify", True
    answer_calls, learn_calls = ("classify",), ("learner_teach",)
    examples: ClassVar[tuple[str, ...]] = "Predict", "TeachClasses"
    number_length: ClassVar[int] = 0
    meaning: ClassVar[str] = "An output is a class's score"
    """Of the outputs, for the header."""
    exception: ClassVar[str] = ""
    """To learning with no label."""
    gives_probabilities: ClassVar[bool] = False

    target: str
    labels: list[str] = Field(min_length=2, max_length=MAX_CLASSES, fail_fast=True)

    @model_validator(mode="after")
    def _an_output_for_each_class(self) -> Self:
        if max(len(self.outputs.columns), 2) != len(self.labels):
            raise ValueError("a classifier has an output for each class, or one for two")
        return self

    @classmethod
    def float_levels(cls, activation: Activation) -> tuple[float, float]:
        """The outputs that stand for yes and for no."""
        return 1.0, 0.0

    @classmethod
    def logits(cls, activation: Activation, net: Array) -> Array:
        """A row for each case: the largest wins, or a lone one says yes from zero up."""
        return net.T

    @classmethod
    def quantise(cls, target: str, labels: list[str], last: FloatLayer) -> Self:
        raise NotImplementedError

    @property
    def levels(self) -> tuple[float, float]:
        return 1.0, 0.0

    @property
    def level_codes(self) -> tuple[int, int]:
        yes, no = (round(level * 2**self.outputs.frac_bits) for level in self.levels)
        return yes, no

    @property
    def no_class(self) -> str:
        """Why it may answer -1."""
        return ""

    def _confidence(self) -> Function:
        (yes, no), size, frac_bits = (
            self.level_codes,
            len(self.outputs.columns),
            self.outputs.frac_bits,
        )
        out, label = Parameter("out", size, frac_bits, INT16), Parameter("label", None, 0, INT32)
        last, zero = number(len(self.labels) - 1, 0), number(0, 0)
        own = Clamp(Gather(out, Clamp(label, 0, size - 1)), no, yes)
        share: Node = Subtract(own, Constant(no, frac_bits))
        if size == 1:  # A lone neuron is as sure of the first class when its output is low.
            is_second = Subtract(Clamp(label, 0, 1), last)
            share = Select(is_second, share, Subtract(Constant(yes, frac_bits), own))
        share = variable(share, "share", "how far the class's output is from no")
        halfway = Add(Multiply(share, number(100, 0)), Constant((yes - no) // 2, frac_bits))
        percent = Divide(halfway, Constant(yes - no, frac_bits))
        known = Select(Subtract(last, Clamp(label, 0, MAX_CLASSES)), percent, zero)
        result = variable(Select(label, known, zero), "percent", "that share of yes - no", UINT8)
        return Function("confidence", (out, label), result)

    def entry_points(self, source: Parameter, frozen: Answer) -> list[EntryPoint]:
        assert frozen.label
        classify = Function("classify", (source,), frozen.label)
        label, text = self._label, Argument("text", "char", "LABEL_SIZE", is_written=True)
        best = "The most probable class; the first of them in a tie."
        best += f" Or -1, for: {self.no_class}." * bool(self.no_class)
        copies = 'Copies a class\'s label, in UTF-8, to `text` and returns that. No such class: "".'
        sure = "How far a prediction is from no to yes for a class, in percent. No such class: 0."
        return [
            *super().entry_points(source, frozen),
            EntryPoint("classify", "int", (IN,), best, classify),
            EntryPoint("label", "const char *", (label, text), copies, reference=self._text),
            EntryPoint("confidence", "uint8_t", (OUT, label), sure, self._confidence()),
        ]

    def learner_entry_points(self, live: Answer, update: Function) -> list[EntryPoint]:
        assert live.label
        classify = Function("learner_classify", update.parameters[:1], live.label)

        def adapt(interpreter: Interpreter, inputs: Codes, label: Codes | None = None) -> Array:
            before = interpreter.call(classify, inputs)
            if label is None or 0 <= label[0] < len(self.labels):
                truth = np.array([-1]) if label is None else label
                interpreter.call(update, inputs, self.target_codes(truth))
            return before

        doc = (
            "Learns that `in` is of class `label`, if there is one. Returns the class from before."
        )
        teach = EntryPoint(
            "learner_teach", "int", (SELF.written, IN, self._label), doc, None, adapt
        )
        doc = f"Learns from `in` with no label{self.exception}. Returns the class from before."
        unlabelled = EntryPoint("learner_adapt", "int", (SELF.written, IN), doc, None, adapt)
        return [
            *super().learner_entry_points(live, update),
            EntryPoint(classify.name, "int", (SELF, IN), "The class, as it is now.", classify),
            replace(teach, method="learn", learns=True),
            *[replace(unlabelled, method="adapt", learns=True)] * self.unsupervised,
        ]

    @property
    def _label(self) -> Argument:
        return Argument("label", "int", limits=(0, len(self.labels) - 1))

    def _text(self, interpreter: Interpreter, label: Codes) -> Array:
        text = self.labels[label[0]] if 0 <= label[0] < len(self.labels) else ""
        return np.frombuffer(text.encode().ljust(self.label_size, b"\0"), "S1")

    @property
    def classes(self) -> list[str]:
        return self.labels

    @property
    def targets(self) -> list[str]:
        return [self.target]

    @property
    def quantities(self) -> list[TensorSpec]:
        return []

    def identity(self) -> list[object]:
        return [self.target, self.labels, False]

    def answers(self, results: Codes) -> Array:
        return results

    def real_answers(self, results: Array) -> Array:
        return results

    def values(self, answers: Array) -> Array:
        return np.asarray(np.array([*self.labels, "unsure" if self.unsure_below else ""])[answers])

    def truths_of(self, given: ArrayLike) -> Reals:
        return index_labels(np.ravel(given).astype(str).astype(object), self.labels)[1]

    def example_truths(self, outputs: Codes) -> Array:
        return np.arange(len(outputs))[:, None] % len(self.labels)

    def made_up_truths(self, outputs: Codes, results: Codes) -> tuple[Array, Codes]:
        """The surer half: made-up rows crowd the borders between classes, as real ones do not."""
        sureness = np.abs(outputs - sum(self.level_codes) // 2).min(axis=1)
        return sureness >= np.median(sureness), np.maximum(results, 0)

    def spread(self, outputs: Reals) -> Reals:
        return np.ones(1)

    def learning_errors(self, results: Array, truths: Codes) -> Reals:
        """The share of classes that are wrong."""
        return np.asarray(np.mean(results != truths, axis=(0, 2)))

    def encode_truths(self, truths: Array) -> Codes:
        return np.nan_to_num(truths, nan=-1 if self.unsupervised else 0).astype(np.int64)

    def target_codes(self, truths: Codes) -> Codes:
        """The class -1 gives the code midway between yes and no, which leaves it to the learner."""
        codes = marked(truths, len(self.outputs.columns), self.level_codes)
        return np.where(truths < 0, sum(self.level_codes) // 2, codes)

    def cautions(self, results: Codes, clamped: str, log: Dataset) -> Iterator[str]:
        if clamped:
            yield self.clamping(clamped)
        if self.unsure_below and (none := np.count_nonzero(results < 0)):
            under = f"under {self.unsure_below}% sure, or of inputs unlike any class's"
            yield f"{none:,} answer(s) were {under}. Any score counts them as wrong."
        elif results.size and (results < 0).all():
            yield "This model has been taught nothing yet, so it gives no class."


class Doubting(Classifier):
    """A classifier that can be told to give no class when it is not sure."""

    unsure: int | None = Field(default=None, ge=1, le=100)
    """The least confidence, in percent, for a class."""
    regions: Regions | None = None
    """With them, `unsure` also refuses an input that is unlike the class that it would get."""

    @property
    def takes_regions(self) -> bool:
        return self.follows is Neurons  # Prototypes show by themselves what is far.

    def familiarity(self, source: Parameter) -> Familiarity | None:
        if not (regions := self.regions):
            return None
        if (len(regions.radii), len(regions.origins)) != (len(self.labels), source.size):
            raise ValueError("its regions are not of its classes and its inputs")
        return Familiarity(regions, source, bool(self.unsure), sum(self.level_codes) // 2)

    def with_parameters(self, values: Iterator[Any]) -> Self:
        if not self.regions:
            return self
        return self.replace(regions=self.regions.replace(learned_radii=next(values)))

    @property
    def unsure_below(self) -> int | None:
        return self.unsure

    @property
    def no_class(self) -> str:
        return "unsure" * bool(self.unsure)

    def with_unsure(self, percent: int | None) -> Self:
        return self.replace(unsure=percent)

    def doubted(self, outputs: Reals, classes: Codes) -> Codes:
        """Apply `unsure` to a float network's classes."""
        percents = Interpreter(real=True).call(self._confidence(), outputs, classes)
        return np.where(percents < (self.unsure or 0), -1, classes)

    def unless_unsure(self, best: Node, output: Node) -> Node:
        """Compare the lead with the least code that is sure enough, which takes no division."""
        if not self.unsure:
            return best
        (yes, no), frac_bits = self.level_codes, output.frac_bits
        codes = np.arange(no, yes + 1)[:, None]
        outputs = np.broadcast_to(codes, (len(codes), output.size))
        percents = Interpreter().call(self._confidence(), outputs, np.array([1]))
        least = int(codes[percents >= self.unsure][0])
        lead = Largest(output).named("lead", "the best class's output")
        answer = Select(Subtract(lead, Constant(least, frac_bits)), best, number(-1, 0))
        if output.size == 1:
            answer = Select(Subtract(Constant(yes + no - least, frac_bits), lead), best, answer)
        return variable(answer, "answer", f"best, or -1 if under {self.unsure}% sure", INT16)


def best_class(logits: Node) -> Node:
    if logits.size > 1:
        return Argmax(logits).named("best", "the class with the highest score")
    fires = Select(logits, number(1, 0), number(0, 0)).named("fires", "whether the neuron fires")
    return Largest(fires).named("best", "the second class if it fires, else the first")


def best_classes(logits: Array) -> Codes:
    """The same in floats, as a column."""
    if logits.shape[1] == 1:
        return reaches_zero(logits).astype(np.int64)
    return np.asarray(logits.argmax(axis=1, keepdims=True))


def marked(classes: Array, outputs: int, levels: Sequence[float]) -> Array:
    """For a column of classes: yes to each one's output, and no to the others."""
    is_own: Array = classes == (np.arange(outputs) if outputs > 1 else 1)
    return np.where(is_own, levels[0], levels[1])


def class_tensor(names: Sequence[str], frac_bits: int) -> TensorSpec:
    columns = [Column(name=it, origin=0, gain=2**frac_bits, typical=0, scale=1e4) for it in names]
    return TensorSpec(bits=16, frac_bits=frac_bits, low=INT16.low, high=INT16.high, columns=columns)
