"""The mains-hum canceller: Widrow-Hoff on a sine and a cosine of its own making, per harmonic."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, UINT16, Array, to_codes
from neurogen.ir.elementwise import (
    Add,
    Lookup,
    Multiply,
    Scale,
    Select,
    Subtract,
    Wrap,
    fit,
    magnitude,
    rescale,
    saturate,
    shifted,
    times,
    variable,
)
from neurogen.ir.linear import Accumulate, Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Total
from neurogen.records import Words
from neurogen.stages.adaptive_filter import Adaptation, AdaptiveFilter, stream_field

MAX_HARMONICS = 32
_TURN = 30
"""The bits of a phase."""
_CLEARANCE = 5
"""How many of its own widths a folded notch must be from 0 Hz, where slow signals lie."""


class Hum(AdaptiveFilter):
    kind = "hum"
    frequency: float = Field(gt=0, le=1e9)
    sample_rate: float = Field(gt=0, le=1e9)
    weights: list[int] = Field(min_length=2, max_length=2 * MAX_HARMONICS, fail_fast=True)
    """A sine's and a cosine's for each harmonic, in counts with 16 fraction bits."""
    clips_errors: bool = False
    """Whether a glitch counts for no more than a few usual errors."""

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if len(self.weights) % 2 or max(map(abs, self.weights)) > -INT32.low:
            raise ValueError("each harmonic has two 32-bit weights")
        return self

    @property
    def harmonics(self) -> int:
        return len(self.weights) // 2

    @property
    def max_rate(self) -> float:
        return 1 / self.harmonics

    @property
    def turns(self) -> Array:
        """How far each harmonic turns in a sample."""
        return np.arange(1, self.harmonics + 1) * self.frequency / self.sample_rate % 1

    def fault_at(self, rate: float) -> str | None:
        # A notch at half the sample rate does no harm, nor do two that meet: they are one, wider.
        apparent = np.minimum(self.turns, 1 - self.turns) * self.sample_rate
        width = rate * self.sample_rate / (2 * np.pi)
        for harmonic, hertz in enumerate(apparent, 1):
            true, shared = harmonic * self.frequency, width * np.sum(abs(apparent - hertz) < width)
            folds = true > self.sample_rate / 2
            if hertz < (_CLEARANCE * shared if folds else rate * self.sample_rate / 8):
                fewer = f", or use --harmonics {harmonic - 1}" * (harmonic > 1)
                start = f"At --sample-rate {self.sample_rate:g}, {true:g} Hz"
                if hertz < width / 100:
                    return f"{start} looks constant. Sample at another rate{fewer}."
                lies = f"folds to {hertz:.3g} Hz" if folds else "is close to 0 Hz"
                return (
                    f"{start} {lies}, where a notch {shared:.2g} Hz wide would take slow signals "
                    f"with it. Sample at another rate{fewer}, or narrow it with a lower --rate."
                )
        return None

    @property
    def words(self) -> Words:
        highest = self.harmonics * self.frequency
        multiples = f" and its multiples to {highest:g} Hz" * (self.harmonics > 1)
        title = f"a canceller of {self.frequency:g} Hz{multiples}"
        return self._words(f"{title}, sampled at {self.sample_rate:g} Hz", "--harmonics")

    def identity(self) -> list[object]:
        return [[self.kind, 16]]

    def with_parameters(self, values: Iterator[Any]) -> Self:
        return self.replace(weights=next(values))

    def adapt(self, x: Node, desired: Node, rate: StateField, normalised: bool) -> Adaptation:
        note, start = "a sine's and a cosine's per harmonic", np.array(self.weights)
        weights = StateField("weights", note, start, 16, INT32, Role.PARAMETER)
        started = stream_field("started", "whether there has been a sample", UINT16)
        offset = stream_field("offset", "the signal's DC level", INT32, np.zeros(1, int), 14)
        quarters = np.tile([0, 1 << _TURN - 2], self.harmonics)
        phases = stream_field("phases", "of each sine and cosine, in turns", INT32, quarters, _TURN)

        table = Constant(to_codes(_sine(np.arange(257) / 256) * (1 - 2**-15), 15), 15, INT16)
        table.named("sine_table", "One turn of a sine")
        phase = Wrap(Load(phases), _TURN)
        sines = Lookup(rescale(phase, 16, rounded=False), table, 0, 8, _sine)
        waves = variable(sines, "waves", "sin(phases)", INT16)
        tops = rescale(Load(weights), 0, rounded=False)
        amplitudes = variable(tops, "amplitudes", "the weights' top halves")
        terms = rescale(Multiply(amplitudes, waves), 7, rounded=False)
        estimate = Total(terms).named("estimate", "the hum: amplitudes . waves")

        # Starting from the first sample spares the weights the shock of an ADC's offset.
        held = saturate(Load(offset), INT16.low << 14, INT16.high << 14)
        known = Select(Subtract(Load(started), number(1, 0)), held, rescale(x, 14))
        level = variable(known, "level", "the offset, or at first the sample", INT32)
        rest = variable(Subtract(rescale(x, 7), estimate), "rest", "sample - estimate", INT32)
        error = fit(Subtract(rest, rescale(level, 7, rounded=False)), 0, INT16)
        error = variable(error, "error", "rest - level", INT16)
        error, sizes = _clipped(error) if self.clips_errors else (error, [])
        pull = variable(Multiply(error, Load(rate)), "pull", "rate * error", INT32)
        # A pair that adapts also lifts every other frequency by half the rate. This takes that off.
        lift = rescale(Scale(pull, -1), 7, rounded=False)
        lift = lift if self.harmonics == 1 else Multiply(lift, number(self.harmonics, 0))
        cleaned = variable(
            fit(Subtract(rest, lift), 0, INT16), "cleaned", "rest, less the lift", INT16
        )

        gains = rescale(Multiply(waves, Load(rate)), rate.frac_bits - 1)
        gains = variable(gains, "gains", "rate * waves", INT16)
        change = fit(Multiply(gains, error), 16, INT32)
        followed = Add(level, rescale(Scale(pull, -3), 14, rounded=False))
        turns = Constant(np.repeat(to_codes(self.turns, _TURN), 2), _TURN, INT32)
        turns.named("turns", "How far each phase turns in a sample")
        writes = [
            Accumulate(weights, change).named("weights", "weights += gains * error"),
            Store(offset, followed).named("offset", "offset = level + pull / 8"),
            Store(phases, Add(phase, turns)).named("phases", "phases += turns"),
            Store(started, number(1, 0)).named("started", "started = 1"),
            *sizes,
        ]
        state = weights, started, offset, phases, *(it.writes for it in sizes if it.writes)
        return Adaptation(cleaned, writes, state)


def _clipped(error: Node) -> tuple[Node, list[Node]]:
    """Limit an error to 8 times the usual. One that lasts raises that by a ninth a sample."""
    usual = stream_field("usual", "the errors' mean size", INT32, np.zeros(1, int), 6)
    held = saturate(Load(usual), 0, INT16.high << 6)
    allowed = Add(rescale(Scale(held, 3), 0, rounded=False), number(8, 0))
    limit = variable(fit(allowed, 0, INT16), "limit", "8 usual + 8", INT16)
    size = variable(magnitude(error), "size", "|error|")
    size = saturate(Select(Subtract(size, limit), limit, size), 0, INT16.high)
    size = variable(size, "believed", "size, up to the limit", INT16)
    clipped = variable(Select(error, size, times(size, -1)), "clipped", "error, up to that", INT16)
    followed = Add(held, Subtract(Scale(size, -6), shifted(held, -6)))
    return clipped, [Store(usual, followed).named("usual", "usual += (believed - usual) / 64")]


def _sine(turns: Array) -> Array:
    return np.asarray(np.sin(2 * np.pi * turns))
