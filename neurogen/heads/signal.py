"""The heads of the adaptive filters, which take and give a sample at a time, in counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import INT16, Array, Codes, Reals
from neurogen.heads.head import UPDATE, Answer, Finding, Head
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.ir.program import SELF, Argument, EntryPoint
from neurogen.stages.fir import Fir
from neurogen.stages.hum import Hum
from neurogen.stages.layer import Layer
from neurogen.tensors import Column, TensorSpec


def counts(name: str) -> TensorSpec:
    column = Column(name=name, origin=0, gain=1, typical=0, scale=1)
    return TensorSpec(bits=16, frac_bits=0, low=INT16.low, high=INT16.high, columns=[column])


class Signal(Head):
    template, needs_every_row, answer_calls, examples = "heads/signal", True, (), ("Filter",)
    widening, number_length = "Scale them to fit an int16", len("-65535")
    signals: ClassVar[tuple[str, ...]]
    """What its function takes."""
    doc: ClassVar[str]

    def check(self, layers: Sequence[Layer], has_frontend: bool) -> None:
        super().check(layers, has_frontend)
        if has_frontend or len(layers) > 1:
            raise ValueError("a filter takes the samples themselves")

    def entry_points(self, source: Parameter, frozen: Answer) -> list[EntryPoint]:
        return []

    def learner_entry_points(self, live: Answer, update: Function) -> list[EntryPoint]:
        def reference(interpreter: Interpreter, *samples: Codes) -> Array:
            return interpreter.call(update, samples[0], samples[-1])

        (name,), samples = self.sample_calls, (Argument(it, "int16_t") for it in self.signals)
        return [
            EntryPoint(name, "int16_t", (SELF.written, *samples), self.doc, None, reference, name),
            replace(UPDATE, doc="The same on arrays of one.", function=update),
        ]

    @property
    def truths(self) -> int:
        return len(self.signals) - 1

    needed_truths = truths

    def answers(self, results: Codes) -> Array:
        return results

    def taught(self, truths: Array, every: int) -> Array:
        if not (taught := super().taught(truths, every)).all():
            raise InputError("A filter learns from every sample, so each needs its desired value.")
        return taught

    def references(self, truths: Array, taught: Array, first: Array) -> dict[str, Array]:
        return {}

    def cautions(self, results: Codes, clamped: str, log: Dataset) -> Iterator[str]:
        yield from super().cautions(results, clamped, log)
        if (log.inputs % 1 > 0).any() or (log.targets % 1 > 0).any():
            yield "A filter takes whole counts, so these values were rounded. Scale them up first."


class Estimate(Signal):
    kind, template, follows = "estimate", "heads/estimate", Fir
    sample_calls, signals = ("filter",), ("reference", "desired")
    doc = (
        "Takes the next sample of each signal. Returns the estimate of `desired`, and then learns "
        "from the error, which is what noise and echo cancelling keep: desired - estimate. To "
        "predict a signal, pass its last sample as `reference`."
    )


class Cleaned(Signal):
    kind, template, follows, hit = "cleaned", "heads/cleaned", Hum, "cleaned"
    sample_calls, signals = ("cancel",), ("sample",)
    doc = (
        "Takes the next sample, and returns it without the hum. Any DC offset stays. "
        "Call it evenly, ${NAME}_SAMPLE_RATE times a second."
    )

    def findings(self, inputs: Reals, values: Array, novelty: Array | None) -> list[Finding]:
        removed = float((inputs - values).std())
        line = f"{removed:.4g} counts RMS, of {inputs.std():.4g}"
        return [Finding("removed_rms", removed, "Removed", line)]
