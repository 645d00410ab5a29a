"""The adaptive FIR filter. This is the reference for templates/stages/fir.j2.

It is one procedure rather than a graph, because its speed rests on what a graph cannot say. Each
update is held over, and made in the pass that filters the next sample. And no tap is clamped in
that pass: a budget bounds how far any weight has moved, and all are clamped when it runs out.
"""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, UINT16, Array, Codes, clamp, half
from neurogen.ir.node import Load, Memory, Node, Procedure, Role, StateField
from neurogen.records import Words
from neurogen.stages.adaptive_filter import Adaptation, AdaptiveFilter, stream_field

MAX_TAPS, MIN_LIMIT, MAX_LIMIT = 8192, 1.75, 7.0
MAX_RATE, STEP_BITS = 1.99, 13
LIMIT, BUDGET = 7 << 28, 8000
"""A clamped weight, and what may be added to it in units of 2^15, together fit an int32."""
RECIPROCALS = np.rint(2**21 / (64.5 + np.arange(64))).astype(np.int64)
"""2^15 / x for x from 1 to 2. The rate is then within 1% of what was asked for."""


class Fir(AdaptiveFilter):
    kind, template, code_bytes, weight_limit = "taps", "stages/fir", 1470, LIMIT
    weights: list[int] = Field(min_length=1, max_length=MAX_TAPS, fail_fast=True)
    """The newest sample's comes first."""
    weight_frac_bits: int = Field(default=30, ge=28, le=30)
    leak: float = Field(default=0, ge=0, le=0.25)
    epsilon: int = Field(default=256, ge=1, le=16384)
    """The RMS, in counts, below which nlms stops speeding up."""

    @model_validator(mode="after")
    def _within_budget(self) -> Self:
        if max(map(abs, self.weights)) > LIMIT + (BUDGET << 15):
            raise ValueError("a weight is beyond the filter's limit")
        if self.leak * len(self.weights) > 0.25 or 0 < self.leak < 1e-9:
            raise ValueError("leak must be 0, or from 1e-9 to a quarter of 1 / taps")
        return self

    @property
    def max_rate(self) -> float:
        return MAX_RATE

    @property
    def limit(self) -> float:
        return math.ldexp(LIMIT, -self.weight_frac_bits)

    def lms_limit(self, power: float) -> float:
        return 2 / (self.terms * power + 1e-30)

    def adapt(self, x: Node, desired: Node, rate: StateField, normalised: bool) -> Adaptation:
        procedure = TextbookFilter(self, normalised, rate, x, desired)
        return Adaptation(procedure, (), procedure.state, (procedure.step,))

    def without_learning(self, codes: Codes) -> Codes:
        """A convolution, which is far quicker than a sample at a time at a rate of zero."""
        sums = np.convolve(codes[:, 0], np.array(self.weights) >> 16)[: len(codes), None]
        shift = self.weight_frac_bits - 16
        return clamp(sums + half(shift) >> shift, INT16.low, INT16.high)

    @property
    def words(self) -> Words:
        title = f"an adaptive filter of {self.terms} tap{'s' * (self.terms > 1)}"
        return self._words(title, "--taps")

    def identity(self) -> list[object]:
        return [[self.kind, self.weight_frac_bits]]

    def with_parameters(self, values: Iterator[Any]) -> Self:
        return self.replace(weights=next(values)[::-1])


class Filter(Procedure):
    """Takes a sample of the reference and of the desired signal, and gives its estimate."""

    kind = "filter"

    def __init__(self, taps: Fir, rate: StateField, reference: Node, desired: Node) -> None:
        self.taps, self.rate = len(taps.weights), rate
        self.sum_shift = taps.weight_frac_bits - 16
        self.sum_start = half(self.sum_shift)
        """A power of two, up to 2^29. This one rounds the sum."""
        self.tap_bits = (self.taps - 1).bit_length()
        mantissa, exponent = math.frexp(1 - (1 - taps.leak) ** self.taps)
        self.leak, self.leak_shift = int(mantissa * 2**14), -2 - exponent
        if self.leak_shift < 0:
            self.leak, self.leak_shift = self.leak << -self.leak_shift, 0

        start = np.array(taps.weights[::-1])
        self.weights = StateField(
            "weights", "the oldest tap first", start, taps.weight_frac_bits, INT32, Role.PARAMETER
        )
        self.head = stream_field("head", "where the next sample goes", UINT16)
        self.step = stream_field("step", "the update that is still to be made")
        empty = np.zeros(2 * self.taps, int)
        self.line = stream_field("line", "the last samples, twice", INT16, empty)
        super().__init__((Load(self.weights), reference, desired), (1,), 0, (INT16.low, INT16.high))
        self.storage = INT16

    def update_and_filter(self, memory: Memory, sample: int) -> int:
        """Put the sample in the line, make the held-over update, and return the sum."""
        head, line = int(memory[self.head][0]), memory[self.line].copy()
        weights = memory[self.weights] + (memory[self.step] * line[head : head + self.taps] >> 16)
        line[[head, head + self.taps]] = sample
        total = int((weights >> 16) @ line[head + 1 : head + 1 + self.taps])
        if memory[self.rate][0]:  # One tap a sample leaks for all the samples since its last turn.
            lost = (weights[head] >> 16) * self.leak
            weights[head] -= lost + half(self.leak_shift) >> self.leak_shift
        memory |= {self.weights: weights, self.line: line}
        memory[self.head] = np.array([(head + 1) % self.taps])
        return total + self.sum_start >> self.sum_shift

    def clamp_weights(self, memory: Memory, small_steps: int) -> None:
        """Each small step rounded down, by half a unit on average. Give that back first."""
        memory[self.weights] = clamp(memory[self.weights] + (small_steps >> 1), -LIMIT, LIMIT)


class TextbookFilter(Filter):
    """LMS or NLMS on the samples as they come."""

    def __init__(
        self, taps: Fir, normalised: bool, rate: StateField, reference: Node, desired: Node
    ) -> None:
        super().__init__(taps, rate, reference, desired)
        self.normalised = normalised
        # A square loses less than 1 in dropping its bits, so the energy is never too small.
        least_energy = (self.taps * taps.epsilon**2 >> self.tap_bits) + self.taps
        self.step_shift = rate.frac_bits + 30 - taps.weight_frac_bits
        self.step_shift += self.tap_bits if normalised else -1
        """From error * gain to a step in counts. nlms takes off the energy's leading zeros."""
        self.shifts = (
            self.step_shift - (32 - least_energy.bit_length()) * normalised,
            self.step_shift,
        )
        self.moved = stream_field("moved", "what has been spent of the budget", start=BUDGET << 16)
        note = "epsilon, plus the squares in the line"
        self.energy = stream_field("energy", note, start=least_energy)
        working = self.head, self.step, self.moved, *[self.energy] * normalised, self.line
        self.state = self.weights, *working

    def run(self, memory: Memory, *operands: Array) -> Array:
        reference, desired = int(operands[1][0]), int(operands[2][0])
        oldest, rate = int(memory[self.line][memory[self.head][0]]), int(memory[self.rate][0])
        estimate = saturated(self.update_and_filter(memory, reference))

        gain, shift = rate >> 1, self.step_shift
        if self.normalised:
            energy = (
                int(memory[self.energy][0])
                + (reference**2 >> self.tap_bits)
                - (oldest**2 >> self.tap_bits)
            )
            memory[self.energy], zeros = np.array([energy]), 32 - energy.bit_length()
            gain = rate * int(RECIPROCALS[energy << zeros >> 25 & 63]) >> 16
            shift = max(shift - zeros, 1)
        step, cost = _step((desired - estimate) * gain, shift, reference)
        moved = int(memory[self.moved][0]) + cost
        if moved > BUDGET << 16:
            self.clamp_weights(memory, moved & 0xFFFF)
            moved = cost & ~0xFFFF
        memory |= {self.step: np.array([step]), self.moved: np.array([moved])}
        return np.array([estimate])


def saturated(value: int) -> int:
    return min(max(value, INT16.low), INT16.high)


def _step(scaled: int, shift: int, reference: int) -> tuple[int, int]:
    """Return scaled / 2^shift in Q16, with only its whole or only its fraction, and its cost.

    The top half of a cost is the step's size, rounded up. The low half counts small steps.
    """
    if whole := min(max(scaled + half(shift) >> shift, -half(STEP_BITS)), half(STEP_BITS) - 1):
        return whole << 16, abs(whole) << 16
    step = scaled << 16 >> shift
    return step, (0x10000 + (reference != 0)) * (step != 0)
