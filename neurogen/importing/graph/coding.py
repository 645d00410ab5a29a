"""What a tensor's codes stand for."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurogen.fixed import INT8, Array, clamp
from neurogen.ir.tensors.rescaling import Levels

Limits = tuple[float, float]
UNLIMITED = -math.inf, math.inf


def rounded(values: Array | float) -> Array:
    """As C's round(): a tie goes away from zero."""
    return np.asarray(np.trunc(values + np.copysign(0.5, values)))


@dataclass(frozen=True)
class Coding:
    """value = scale * (code - zero), for codes from `low` to `high`."""

    scale: float
    zero: int
    low: int = INT8.low
    high: int = INT8.high

    @classmethod
    def spanning(cls, least: float, most: float, high: int) -> Self:
        """From code 0 up. Zero itself has a code, for padding."""
        least, most = min(least, 0), max(most, 0)
        scale = (most - least or 1) / (high - (least < 0))
        return cls(scale, math.ceil(-least / scale - 1e-9), 0, high)

    @property
    def unsigned(self) -> Self:
        """The same values. A relu's zero is then code 0, which kernels can skip."""
        return replace(self, zero=self.zero - self.low, low=0, high=self.high - self.low)

    @property
    def steps(self) -> Array:
        """Every code, counted from zero."""
        return np.arange(self.low, self.high + 1) - self.zero

    def levels(self, limits: Limits = UNLIMITED) -> Levels:
        with np.errstate(over="ignore"):
            ends = rounded((np.array(limits, np.float32) / np.float32(self.scale)).astype(float))
        low, high = clamp(ends + self.zero, self.low, self.high)
        return Levels(zero=self.zero, low=int(low), high=int(high))

    def encode(self, values: Array) -> Array:
        return clamp(rounded(values / self.scale) + self.zero, self.low, self.high).astype(np.int64)

    def decode(self, codes: Array) -> Array:
        return np.asarray((codes.astype(float) - self.zero) * self.scale)
