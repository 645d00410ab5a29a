"""The adaptive FIR filter for raw ADC counts. This is the reference for autoranging.j2.

The line holds the reference less its offset, scaled to about a tenth of full scale. A sample only
adds to a few sums. Once a block, a review sets the offsets, the scale and the gain from them.
"""

import math
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, UINT16, Array, clamp
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Memory, Node, StateField
from neurogen.records import Words
from neurogen.stages.adaptive_filter import Adaptation, stream_field
from neurogen.stages.fir import BUDGET, LIMIT, Filter, Fir, saturated

_LMS_POWER = 1 / 16
"""lms steps as it would on a reference at a quarter of full scale."""
_TICK = 1 << 24
_MIN_TAPS = 8
"""A shorter nlms steps as if it had these, so that no jump in power within a block upsets it."""


class AutorangingFir(Fir):
    kind, template, code_bytes = "autoranging_taps", "stages/autoranging", 6700
    epsilon: int = Field(default=1, ge=1, le=16384)

    @model_validator(mode="after")
    def _sum_fits(self) -> Self:
        if self.terms > 1 << self.weight_frac_bits - 16:
            raise ValueError("the sum of so many taps with such weights could overflow")
        return self

    @property
    def words(self) -> Words:
        return replace(super().words, title=f"{super().words.title}, for raw counts")

    def lms_limit(self, power: float) -> float:
        return super().lms_limit(_LMS_POWER)

    def adapt(self, x: Node, desired: Node, rate: StateField, normalised: bool) -> Adaptation:
        it = AutorangingFilter(self, normalised, rate, x, desired)
        listening = (it.scalars[name] for name in ("scale", "tally", "level"))
        writes = [
            Store(f, Constant(f.start, f.frac_bits)).named(f.name, f"{f.name} = {f.start}")
            for f in listening
        ]
        return Adaptation(it, (), it.state, (it.step, it.scalars["gain"]), writes)


class AutorangingFilter(Filter):
    """`s` is the learner's scalars, and the template says why each is set as it is.

    A power is a mean square over 2^8.
    """

    LISTEN, FIRST_BITS = 32, 3
    """The samples for the first offsets, and 2^this for the first scale."""
    QUIET, LOUD, FULL = 1 << 15, 1 << 18, 3 << 18
    """The powers that the scale keeps between, and one that leaves little room for an offset."""
    LONG = 16
    """How steady the errors must be for blocks to be long."""
    HELD_OVER = 1024
    """The largest step that any budget can pay for."""
    MAX_AGE = 40

    def __init__(
        self, taps: Fir, normalised: bool, rate: StateField, reference: Node, desired: Node
    ) -> None:
        super().__init__(taps, rate, reference, desired)
        self.epsilon, self.sum_start = taps.epsilon, 1 << 29
        self.surplus = self.sum_start >> self.sum_shift
        """Some kernels need the sum to start there, and `bias` takes it off for free."""
        self.max_shift = max(11 - (taps.epsilon - 1).bit_length(), 0)
        self.memory_shift = max(self.tap_bits - 5, 0)
        """A line of more than 32 taps takes longer to empty and to learn, by this power of two."""
        self.steady_shift = self.memory_shift + (not normalised)
        self.max_steady = min(112 << self.steady_shift, 1 << 14)
        share = 1 / max(self.taps, _MIN_TAPS) if normalised else _LMS_POWER
        exponent = math.ceil(math.log2(share))
        self.rate_factor = int(math.ldexp(share, 15 - exponent))
        exponent += taps.weight_frac_bits - rate.frac_bits - 7
        self.rate_shift = max(-exponent, 0)
        self.gain_shift = max(exponent, 0)
        """gain = (rate * rate_factor >> rate_shift) / power << gain_shift + shift."""

        short = partial(stream_field, integer=UINT16)
        scalars = (
            short("scale", "2^shift, or 0 while it first listens"),
            short("shift", "from counts to the line's units"),
            short("limit", "the largest error that is believed, in counts"),
            short("clipped", "errors beyond that in this block, with 8 for a gross one"),
            short("small_steps", "those with no whole part since the weights were clamped"),
            short("budget", "how far the weights may yet move unchecked, over 2^15"),
            short("age", "reviews since it listened, up to a limit"),
            short("steady", "the time since the errors last jumped, in short blocks"),
            stream_field("lift", "minus the reference's offset, in the line's units"),
            stream_field("tally", "this block's length and sum", start=_tally_of(self.LISTEN)),
            stream_field("allowance", "what its squares may yet add up to"),
            stream_field(
                "bias", "what turns the filter's sum into the estimate, in the line's units"
            ),
            stream_field("level", "the errors' recent mean", frac_bits=7),
            stream_field("gain", "from an error to a step"),
            stream_field("rounding", "what is added to a step"),
            stream_field("mask", "the bits of a step that are kept"),
            self.step,
            stream_field("rest", "the estimate when the reference is at its offset", frac_bits=7),
            stream_field("mean", "the line's recent mean"),
            stream_field("power", "the line's recent power"),
            stream_field("usual", "its power when the reference was last loud"),
            stream_field("waiting", "calls until the next block starts"),
            stream_field("calm", "a slow average of `limit`", frac_bits=8),
        )
        self.scalars = {it.name: it for it in scalars}
        self.state = self.weights, self.head, *scalars, self.line

    def run(self, memory: Memory, *operands: Array) -> Array:
        reference, desired = int(operands[1][0]), int(operands[2][0])
        s = SimpleNamespace(**{name: int(memory[it][0]) for name, it in self.scalars.items()})
        estimate = (self._filter if s.scale else self._listen)(memory, s, reference, desired)
        memory |= {self.scalars[name]: np.array([value]) for name, value in vars(s).items()}
        return np.array([estimate])

    def _listen(self, memory: Memory, s: SimpleNamespace, reference: int, desired: int) -> int:
        heard = self.LISTEN - _unpacked(s.tally)[0]
        estimate = math.trunc(s.level / heard) if heard else 0
        s.tally, s.level = s.tally + reference - _TICK, s.level + desired
        if s.tally < 0:
            s.lift = -(_unpacked(s.tally)[1] // self.LISTEN)
            s.rest = s.level * (128 // self.LISTEN) + 64
            s.scale, s.level, s.bias, s.power = 1, 64, (s.rest >> 7) - self.surplus, 1 << 22
            s.shift = s.limit = s.age = s.steady = s.budget = 0
            s.step = s.gain = s.rounding = s.mean = s.usual = s.calm = s.waiting = 0
            self._start_block(s)
            memory[self.line] = 0 * memory[self.line]
        return estimate

    def _filter(self, memory: Memory, s: SimpleNamespace, reference: int, desired: int) -> int:
        x = saturated(reference * s.scale + s.lift)
        s.tally, s.allowance = s.tally + x - _TICK, s.allowance - _square(x)
        estimate = saturated(self.update_and_filter(memory, x) + s.bias >> s.shift)
        error = desired - estimate - (s.level >> 7)
        if abs(error) > s.limit:
            s.clipped += 8 if abs(error) > 2 * s.limit else 1
            error = s.limit if error > 0 else -s.limit
        s.level += error
        s.step = error * s.gain + s.rounding & s.mask
        if s.tally < 0 or s.allowance < 0:
            self._review(memory, s)
        return estimate

    def _review(self, memory: Memory, s: SimpleNamespace) -> None:
        if not s.waiting:
            self._measure(s, newest=int(memory[self.line][memory[self.head][0] - 1]))
            if s.allowance < 0 or self._off_centre(s) or self._too_loud(s) or self._too_quiet(s):
                s.waiting, s.gain = 2, 0
        else:
            s.waiting -= 1
            if s.waiting:
                self._retune(memory, s)
        if not s.waiting:
            self._plan(memory, s)
        s.rest = min(max(s.rest, INT16.low << 7), INT16.high << 7)
        s.bias = (s.rest << s.shift >> 7) - self.surplus

    def _plan(self, memory: Memory, s: SimpleNamespace) -> None:
        s.limit, s.age = s.limit if s.age else 4096 >> s.shift, min(s.age + 1, self.MAX_AGE)
        gain, shift = self._normalised_rate(s, int(memory[self.rate][0])), self.gain_shift + s.shift
        most = (gain * s.limit << shift >> 16) + (gain != 0)
        if most << self._block_bits(s) > s.budget:
            self.clamp_weights(memory, s.small_steps)
            room = LIMIT - int(abs(memory[self.weights]).max()) >> 15
            s.small_steps, s.budget = 0, BUDGET - self.HELD_OVER + room
            if most > s.budget >> 7:
                s.steady = min(s.steady, self.LONG - 1)
            while most > s.budget >> 6:
                most, gain = (most >> 1) + 1, gain >> 1
        s.gain, s.budget = gain << shift, s.budget - (most << self._block_bits(s))
        s.rounding, s.mask = (0, -1) if s.gain * s.limit < 0x8000 else (0x8000, -0x10000)
        self._start_block(s)

    def _block_bits(self, s: SimpleNamespace) -> int:
        return (6 if s.steady < self.LONG else 7) if s.age else self.FIRST_BITS

    def _start_block(self, s: SimpleNamespace) -> None:
        bits = self._block_bits(s)
        s.tally, s.allowance, s.clipped = _tally_of(1 << bits), s.power << bits + 1, 0

    def _measure(self, s: SimpleNamespace, newest: int) -> None:
        bits, (left, total) = self._block_bits(s), _unpacked(s.tally)
        count, energy = (1 << bits) - left, (s.power << bits + 1) - s.allowance
        power = energy // count
        if not s.rounding and s.gain and (energy or total):
            s.small_steps += count
        if s.age and s.allowance >= 0:
            mean, moved = total // count, s.level - 64 >> (s.age >> 3) + 6 - bits
            spread = power - _square(mean)
            s.mean += mean - s.mean >> 8 - bits
            s.rest, s.level = s.rest + moved, s.level - moved
        else:
            spread = max(power, _square(newest) >> 3)
        s.usual -= s.usual >> (7 if spread > _error_power(s) >> 4 else 11)
        s.usual = max(s.usual, min(spread, 4 * s.usual + 1))
        lull, excess = s.usual >> 4, s.clipped - (count >> 3)
        if excess > 0 or power >= lull:
            s.limit = saturated(max(s.limit + (s.limit * excess >> 6) + (excess > 0), 1))
        fading = s.power - (s.power - power >> 1 + self.memory_shift) if s.age else 0
        s.power = max(power, fading, lull, 1)

    def _off_centre(self, s: SimpleNamespace) -> int:
        mean: int = s.mean if _square(s.mean) > s.power >> 5 else 0
        return int(s.lift) if s.usual > self.FULL and not s.shift else mean

    def _too_loud(self, s: SimpleNamespace) -> bool:
        return bool(max(s.power, s.usual) >= self.LOUD and s.shift > 0)

    def _too_quiet(self, s: SimpleNamespace) -> bool:
        return bool(max(s.power, s.usual) < self.QUIET and s.shift < self.max_shift)

    def _retune(self, memory: Memory, s: SimpleNamespace) -> None:
        mean, was = self._off_centre(s), s.shift
        while self._too_loud(s):
            s.shift, s.power, s.usual = s.shift - 1, max(s.power >> 2, 1), s.usual >> 2
        while self._too_quiet(s):
            s.shift, s.power, s.usual = s.shift + 1, s.power << 2, s.usual << 2
        s.rest += mean * int((memory[self.weights] >> 16).sum()) >> self.sum_shift - 7 + was
        line = memory[self.line] - mean << s.shift >> was
        memory[self.line] = clamp(line, INT16.low, INT16.high)
        s.lift, s.scale, s.mean = s.lift - mean << s.shift >> was, 1 << s.shift, 0

    def _normalised_rate(self, s: SimpleNamespace, rate: int) -> int:
        limit, errors = s.limit << 8, _error_power(s)
        s.steady = (
            0
            if limit > 2 * s.calm
            else min(s.steady + 1 + (s.steady >= self.LONG), self.max_steady)
        )
        s.calm += limit - s.calm >> 4 + self.memory_shift
        lasting = min(errors, s.power >> 5) * (s.steady >> self.steady_shift << 1)
        divisor: int = s.power + _square(self.epsilon * s.scale) + errors + lasting
        return ((rate * self.rate_factor >> self.rate_shift) + divisor - 1) // divisor


def _tally_of(samples: int) -> int:
    return samples * _TICK - _TICK // 2


def _unpacked(tally: int) -> tuple[int, int]:
    """How many of the block's samples are left, and the sum of the others."""
    return tally // _TICK + 1, tally % _TICK - _TICK // 2


def _square(x: int) -> int:
    return x * x >> 8


def _error_power(s: SimpleNamespace) -> int:
    return saturated(s.limit * s.scale >> 5) ** 2
