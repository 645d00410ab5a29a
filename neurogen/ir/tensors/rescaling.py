"""From sums to codes, rounded as LiteRT's reference kernels do. firmware/tensors.h has the C."""

import math
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT8, INT16, INT32, UINT8, Array, Integer, Reals, clamp, narrowest
from neurogen.records import Record, Tagged

_Code = Annotated[int, Field(ge=INT16.low, le=INT16.high)]
_LENGTH = Field(min_length=1, max_length=1 << 16, fail_fast=True)


class Levels(Record):
    """A tensor's codes: that of zero, and the limits, which stand in for any relu."""

    zero: _Code
    low: _Code
    high: _Code

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("its lowest code is above its highest")
        return self

    @property
    def integer(self) -> Integer:
        return narrowest(self.low, self.high, (UINT8, INT8, INT16))

    @property
    def is_rectified(self) -> bool:
        return self.low >= self.zero

    def coded(self, steps: Array) -> Array:
        """For values that are counted from zero."""
        return clamp(steps + self.zero, self.low, self.high)


class Rescaling(Tagged):
    """A product with a scale for each channel, or one for all. It never falls as a sum rises."""

    multipliers: Annotated[list[Annotated[int, Field(ge=0, le=1 << 62)]], _LENGTH]

    @classmethod
    def by(cls, scales: Reals | float) -> Self:
        raise NotImplementedError

    def __call__(self, sums: Array) -> Array:
        raise NotImplementedError

    @property
    def operands(self) -> Array:
        """A row for each scale, of what the C function takes after the sum."""
        raise NotImplementedError

    @property
    def function(self) -> str:
        return f"rescale_{self.kind}"

    def check(self, lows: Array, highs: Array) -> None:
        """Prove that it can take sums within these bounds."""
        narrowest(int(lows.min()), int(highs.max()), (INT32,))

    def of_channels(self, kept: Array) -> Self:
        fields = dict(self).items() if len(self.multipliers) > 1 else ()
        return self.replace(**{name: np.array(each)[kept].tolist() for name, each in fields})


class Twice(Rescaling):
    """sum * multiplier / 2^31 is rounded upward at a tie, and that over 2^shift away from zero.

    A negative shift is made before the product.
    """

    kind = "twice"
    shifts: Annotated[list[Annotated[int, Field(ge=-30, le=31)]], _LENGTH]

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if len(self.shifts) != len(self.multipliers) or max(self.multipliers) > INT32.high:
            raise ValueError("each multiplier must fit an int32, and have a shift")
        return self

    @classmethod
    def by(cls, scales: Reals | float) -> Self:
        mantissas, exponents = np.frexp(np.atleast_1d(scales))
        multipliers = np.floor(mantissas * 2**31 + 0.5).astype(np.int64)
        carry = multipliers >> 31
        shifts = -exponents - carry
        lost = shifts > 31  # Too small a scale to matter. The least that there is does as well.
        multipliers = np.where(lost | (multipliers == 0), 1 << 30, multipliers >> carry)
        shifts = np.where(lost | (mantissas == 0), 31, shifts)
        return cls(multipliers=multipliers.tolist(), shifts=shifts.tolist())

    def over(self, count: int) -> Self:
        """For the mean of `count` values, from their sum."""
        (multiplier,), (shift,) = self.multipliers, self.shifts
        more = min(count.bit_length() - 1, 31 - shift)
        return self.replace(multipliers=[(multiplier << more) // count], shifts=[shift + more])

    def __call__(self, sums: Array) -> Array:
        shifts = np.array(self.shifts)
        left, right = np.maximum(-shifts, 0), np.maximum(shifts, 0)
        high = sums * (np.array(self.multipliers) << left) + (1 << 30) >> 31
        return np.asarray(high + ((1 << right) + (high >> 63) >> 1) >> right)

    @property
    def halves(self) -> bool:
        return (self.multipliers, self.shifts) == ([1 << 30], [0])

    @property
    def is_usual(self) -> bool:
        """Whether every scale is under a half, with all 31 bits, which saves the C some tests."""
        return min(self.shifts) > 0 and min(self.multipliers) >= 1 << 30

    @property
    def function(self) -> str:
        return "rescale_down" if self.is_usual else super().function

    @property
    def operands(self) -> Array:
        doubled = (2 * np.array(self.multipliers)).astype(np.uint32).view(np.int32)
        return np.column_stack([doubled, np.array(self.shifts) - self.is_usual])

    def check(self, lows: Array, highs: Array) -> None:
        left = np.maximum(-np.array(self.shifts), 0)
        narrowest(int((lows << left).min()), int((highs << left).max()), (INT32,))
        super().check(self(lows) + INT16.low, self(highs) + INT16.high)  # With any zero added.


class Once(Rescaling):
    """sum * multiplier / 2^54, rounded away from zero at a tie, for results of a byte."""

    kind = "once"

    @classmethod
    def by(cls, scales: Reals | float) -> Self:
        """It stands in for a product of doubles. Rounding it up keeps their ties."""
        exact = (Fraction(it) for it in np.minimum(np.atleast_1d(scales), 256))
        return cls(multipliers=[math.ceil(it * 2**54) for it in exact])

    @property
    def operands(self) -> Array:
        """The least size of a sum that gives 256, then the multiplier's two words."""
        rows = [
            (min(-(-(1 << 62) // max(it, 1)), INT32.high), it >> 32, it) for it in self.multipliers
        ]
        return np.array(rows).astype(np.uint32).view(np.int32)

    def __call__(self, sums: Array) -> Array:
        sizes = np.minimum(np.abs(sums), self.operands[:, 0]).astype(np.uint64)
        rounded = sizes * np.array(self.multipliers, np.uint64) + np.uint64(1 << 53) >> np.uint64(
            54
        )
        return np.asarray(np.sign(sums) * rounded.astype(np.int64))
