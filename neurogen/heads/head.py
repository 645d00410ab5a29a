"""What every head does. As it stands, this one gives numbers that are scored by their error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes, Integer, Reals, clamp, to_reals
from neurogen.heads.regions import Familiarity
from neurogen.ir.elementwise import variable
from neurogen.ir.function import Function
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, OUT, SELF, TARGET, EntryPoint
from neurogen.metrics.evaluation import Evaluation, Score
from neurogen.metrics.metric import Metric, last_references
from neurogen.metrics.rmse import RMSE
from neurogen.records import Tagged
from neurogen.stages.layer import Layer, Neurons
from neurogen.tensors import TensorSpec

_LIVE = "The model as it is now."
_NOISE = 0.1
"""A share of a quantity's spread."""
UPDATE = EntryPoint(
    "learner_update",
    "void",
    (SELF.written, IN, TARGET, OUT.written),
    "Learns that `in` should give `target`. `out` gets the prediction from before, and may be "
    "`target`. If a reference arrives late, keep the `in` from when it was measured and pass that. "
    "Skip the call if encoding returned ${NAME}_MISSING.",
)


@dataclass(frozen=True)
class Answer:
    net: Node
    output: Node
    label: Node | None = None


class Finding(NamedTuple):
    key: str
    figure: float
    heading: str
    line: str


class Head(Tagged):
    """Its class methods are its float form. A "result" is what a run over rows gives for each."""

    template = "heads/head"
    follows: ClassVar[type[Layer]] = Neurons
    metric: ClassVar[Metric] = RMSE
    hit: ClassVar[str] = ""
    """If it needs no true answers, what it calls a right one."""
    needs_every_row: ClassVar[bool] = False
    widening: ClassVar[str] = "Train with a wider --range"
    number_length: ClassVar[int | None] = None
    """The most characters of the number that a sketch prints, unless it is a quantity."""
    verb: ClassVar[str] = ""
    """What it does to its targets, if not predict them."""
    result: ClassVar[str] = "predict"
    returns_result: ClassVar[bool] = False
    """The function that gives a result, and whether that is its return value."""
    answer_calls: ClassVar[tuple[str, ...]] = "predict", "decode"
    learn_calls: ClassVar[tuple[str, ...]] = "encode_target", "learner_update"
    sample_calls: ClassVar[tuple[str, ...]] = ()
    """These three are what a sketch calls, once it has its inputs."""
    examples: ClassVar[tuple[str, ...]] = "Predict", "Calibrate"
    """The sketches. Any second is for a learner."""

    outputs: TensorSpec

    @classmethod
    def float_outputs(cls, values: Array) -> Array:
        """Of the last layer's outputs, which have a column per case."""
        return values

    @classmethod
    def float_gradient(cls, outputs: Array, gradient: Array) -> Array:
        """Carry one with respect to those back to the last layer."""
        return gradient

    def check(self, layers: Sequence[Layer], has_frontend: bool) -> None:
        if not isinstance(layers[-1], self.follows):
            raise ValueError(f"a head of kind {self.kind} cannot follow {layers[-1].kind}")

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        """Build an answer from each of the `last` layer's `nets`: the frozen one, a learner's."""
        return [Answer(net, activated(last, net, Integer(max(bits, 16)))) for net in nets]

    def decisions(self, answer: Answer) -> Node:
        """The outputs as a perceptron judges them."""
        return answer.output

    def entry_points(self, source: Parameter, frozen: Answer) -> list[EntryPoint]:
        predict = Function("predict", (source,), frozen.output)
        doc = "The model as it was trained on the host."
        return [EntryPoint("predict", "void", (IN, OUT.written), doc, predict)]

    def learner_entry_points(self, live: Answer, update: Function) -> list[EntryPoint]:
        predict = Function("learner_predict", update.parameters[:1], live.output)
        predicting = EntryPoint(predict.name, "void", (SELF, IN, OUT.written), _LIVE, predict)
        return [predicting, replace(UPDATE, function=update)]

    @property
    def classes(self) -> list[str]:
        return []

    @property
    def targets(self) -> list[str]:
        return self.outputs.names

    @property
    def quantities(self) -> list[TensorSpec]:
        """Its outputs, if users take them in their own units."""
        return [self.outputs]

    @property
    def truths(self) -> int:
        """How many values make a true answer."""
        return len(self.targets)

    @property
    def needed_truths(self) -> int:
        """How many of those every sample must have."""
        return 0

    @property
    def label_size(self) -> int:
        return max((len(label.encode()) for label in self.classes), default=0) + 1

    @property
    def unsure_below(self) -> int | None:
        return None

    @property
    def unsupervised(self) -> bool:
        return bool(self.hit)

    def with_unsure(self, percent: int | None) -> Self:
        raise InputError("--unsure is for classifiers.")

    @property
    def takes_regions(self) -> bool:
        return False

    def familiarity(self, source: Parameter) -> Familiarity | None:
        """What tells it that inputs are unlike its classes, if it knows where those lie."""
        return None

    def with_parameters(self, values: Iterator[Any]) -> Self:
        """Start from the first of a learner's `values`, if any are its own."""
        return self

    def identity(self) -> list[object]:
        return [None, [], False]

    def answers(self, results: Codes) -> Array:
        """Quantities in the user's units, or a column of class indices."""
        return self.outputs.decode(results)

    def real_answers(self, results: Array) -> Array:
        """The same of a run in real numbers."""
        gains, origins = np.transpose([(it.gain, it.origin) for it in self.outputs.columns])
        return np.asarray(np.ldexp(results, self.outputs.frac_bits) / gains + origins)

    def values(self, answers: Array) -> Array:
        """Answers as a user reads them."""
        return answers

    def novelty(self, results: Codes) -> Array | None:
        return None

    def taught(self, truths: Array, every: int) -> Array:
        """Which rows a learner takes."""
        has_truth = ~np.isnan(truths).any(axis=1) | self.unsupervised
        return np.asarray(has_truth & (np.arange(len(truths)) % every == 0))

    def references(self, truths: Array, taught: Array, first: Array) -> dict[str, Array]:
        """What a learner must beat, beside a constant. `first` are its own answers."""
        return {"the last reference": last_references(truths, taught, first)}

    def truths_of(self, given: ArrayLike) -> Reals:
        """A row of true answers for each that a user gives."""
        return np.asarray(np.c_[np.asarray(given, np.float64)])

    def example_truths(self, outputs: Codes) -> Array:
        """Some true answers, one for each row of typical outputs."""
        return self.outputs.decode(outputs)[:, : self.truths]

    def made_up_truths(self, outputs: Codes, results: Codes) -> tuple[Array, Codes]:
        """Which made-up rows are like real ones, and encoded truths like its own answers."""
        tensor, random = self.outputs, np.random.default_rng(1)
        noise = random.normal(0, _NOISE * 2.0**tensor.frac_bits, outputs.shape).astype(np.int64)
        return np.ones(len(outputs), bool), clamp(outputs + noise, tensor.low, tensor.high)

    def spread(self, outputs: Reals) -> Reals:
        """What an error in each output is small beside."""
        return np.asarray(outputs.std(axis=0))

    def learning_errors(self, results: Array, truths: Codes) -> Reals:
        """For each learner, along the middle axis, the RMS error of a run in real numbers."""
        misses = results - to_reals(truths, self.outputs.frac_bits)
        return np.asarray(np.sqrt(np.mean(misses**2, axis=(0, 2))))

    def encode_truths(self, truths: Array) -> Codes:
        """Take quantities or class indices, and NaN where there is none."""
        return self.outputs.encode(truths)[0]

    def target_codes(self, truths: Codes) -> Codes:
        """What `update` is to aim for, given encoded truths."""
        return truths

    def cautions(self, results: Codes, clamped: str, log: Dataset) -> Iterator[str]:
        """`clamped` lists the inputs that were."""
        if clamped:
            yield self.clamping(clamped)
        limits = self.outputs.integer.low, self.outputs.integer.high
        if saturated := np.isin(results, limits).sum():
            yield f"{saturated:,} prediction(s) saturated at the output's limits."

    def findings(self, inputs: Reals, values: Array, novelty: Array | None) -> list[Finding]:
        """What it shows of a log, other than by a score."""
        return []

    def clamping(self, columns: str) -> str:
        return f"Values beyond the model's limits were clamped: {columns}. {self.widening}."

    def judged(self, score: Score) -> str:
        """The score in words, beside its baseline."""
        figure = self.metric.figure
        if self.hit:
            return f"{figure(score.fixed_point)} {self.hit}"
        own = f"{self.metric.title} {figure(score.fixed_point)}"
        if score.baseline is not None:
            own += f", against {figure(score.baseline)} for {score.baseline_is}"
        return own + ("" if score.worst is None else f"; worst error {figure(score.worst)}")

    def faults(self, seen: Evaluation) -> list[str]:
        """Why it should not be flashed, other than for failing to beat a baseline."""
        return []

    def verdict(self, seen: Evaluation) -> str:
        """One of its own, where the scores do not give one."""
        return ""


def activated(last: Neurons, net: Node, integer: Integer) -> Node:
    output = last.function.apply(net, integer.bits, last.output_frac_bits)
    return variable(output, "prediction", f"{last.function}({net.name})", integer)
