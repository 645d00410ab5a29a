"""Fixed point: C's integer types and rounding. A code c with f fraction bits means c / 2^f."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Codes = NDArray[np.int64]
Reals = NDArray[np.float64]


@dataclass(frozen=True, order=True)
class Integer:
    """One of C's exact-width integer types. The wider is the greater."""

    bits: int
    signed: bool = True

    @property
    def low(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def name(self) -> str:
        """The name in numpy, and in C without its `_t`."""
        return f"{'' if self.signed else 'u'}int{self.bits}"

    def holds(self, low: int, high: int) -> bool:
        return self.low <= low and high <= self.high


UINT8, UINT16 = Integer(8, signed=False), Integer(16, signed=False)
INT8, INT16, INT32, INT64 = Integer(8), Integer(16), Integer(32), Integer(64)
STORAGE_TYPES = (INT8, UINT8, INT16, UINT16, INT32, INT64)


def narrowest(low: int, high: int, among: tuple[Integer, ...] = STORAGE_TYPES) -> Integer:
    """Return the first type that holds [low, high]. With none, the overflow proof has failed."""
    for integer in among:
        if integer.holds(low, high):
            return integer
    raise OverflowError(f"values within [{low}, {high}] do not fit {among[-1].bits} bits")


def half(shift: int) -> int:
    """What to add before a right shift so that it rounds to nearest, ties upward."""
    return 1 << (shift - 1) if shift > 0 else 0


def to_codes(values: Array, frac_bits: int) -> Codes:
    return np.rint(np.ldexp(values, frac_bits)).astype(np.int64)


def to_reals(codes: Array, frac_bits: int) -> Reals:
    return np.ldexp(np.asarray(codes, np.float64), -frac_bits)


def clamp(values: Array, low: float | Array, high: float | Array) -> Array:
    """np.clip, at a fraction of its cost on the short vectors of a row-by-row run."""
    clamped: Array = np.minimum(np.maximum(values, low), high)
    return clamped


def reaches_zero(values: Array) -> Array:
    """values >= 0, where what only float rounding keeps from zero is zero: 0.3 - 0.1 - 0.2."""
    return values >= -1e-9
