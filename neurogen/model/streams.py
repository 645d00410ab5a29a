"""From a stream of samples to a network's inputs. This is the reference for NAME_stream.c."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import Array, Codes
from neurogen.limits import MAX_LAGS, MAX_WINDOW, MIN_WINDOW
from neurogen.records import Record
from neurogen.tensors import MAX_VALUES, TensorSpec

FEATURES = ("mean", "spread", "peak", "dip", "trend", "change", "frequency")
_SUMMARY_BYTES = 24


class Lags(Record):
    """The inputs are the last `length` samples, newest first."""

    kind: Literal["lags"] = "lags"
    channels: TensorSpec
    length: int = Field(ge=1, le=MAX_LAGS + 1)
    forecasts: bool
    """Whether the answer is for the next sample, rather than the newest."""

    @property
    def names(self) -> list[str]:
        return lag_names(self.channels.names, self.length, self.forecasts)

    @property
    def bytes(self) -> int:
        return self.length * len(self.channels.columns) * self.channels.integer.bytes + 4

    def frames(self, codes: Codes) -> tuple[Codes, Codes]:
        """For one recording: each sample that fills the inputs, and those inputs."""
        return np.arange(self.length - 1, len(codes)), lagged(codes, self.length)


def lag_names(channels: list[str], length: int, forecasts: bool) -> list[str]:
    ages = range(forecasts, forecasts + length)
    return [f"{name} {age} ago" if age else name for age in ages for name in channels]


def lagged(samples: Array, length: int) -> Array:
    count = max(len(samples) - length + 1, 0)
    return np.hstack([samples[start : start + count] for start in reversed(range(length))])


class Windows(Record):
    """The inputs are the FEATURES of each channel, over `length` samples."""

    kind: Literal["windows"] = "windows"
    channels: TensorSpec
    length: int = Field(ge=MIN_WINDOW, le=MAX_WINDOW)
    hop: int = Field(ge=1, le=MAX_WINDOW)
    least_motion: int = Field(default=0, ge=0, lt=2**31)
    """A window gives no inputs unless its channels' ranges, in codes, add up to this."""
    trigger: int | None = Field(default=None, ge=0, lt=2**31)
    """A window starts again unless its first `lead` samples have this much motion."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.channels.bits != 16 or self.hop > self.length:
            raise ValueError("windows take 16-bit channels, and a hop no longer than themselves")
        if self.trigger is not None and self.hop != self.length:
            raise ValueError("triggered windows do not overlap")
        return self

    @property
    def names(self) -> list[str]:
        return [f"{name} {feature}" for name in self.channels.names for feature in FEATURES]

    @property
    def lead(self) -> int:
        return max(self.length // 8, 2)

    @property
    def overlap(self) -> int:
        """How many windows are open at once."""
        return -(-self.length // self.hop)

    @property
    def keeps_samples(self) -> bool:
        """Whether the samples themselves take less RAM than a summary of each open window."""
        return 2 * self.length < self.overlap * _SUMMARY_BYTES and self.overlap > 1

    @property
    def bytes(self) -> int:
        each = 2 * self.length if self.keeps_samples else self.overlap * _SUMMARY_BYTES + 2
        return each * len(self.channels.columns) + 2 * self.overlap * (not self.keeps_samples) + 8

    def frames(self, codes: Codes) -> tuple[Codes, Codes]:
        """For one recording: each sample that ends a window, and that window's features."""
        if self.trigger is None:
            starts = np.arange(0, len(codes) - self.length + 1, self.hop)
        else:
            starts = np.fromiter(self._triggered(codes, self.trigger), np.int64)
        starts = starts[motion(codes, self.length)[starts] >= self.least_motion]
        return starts + self.length - 1, features(codes, starts, self.length)

    def _triggered(self, codes: Codes, trigger: int) -> Iterator[int]:
        start, pause, moves = 0, 0, motion(codes, self.lead) >= trigger
        while start + self.length <= len(codes):
            if moves[start]:
                yield start
                start, pause = start + self.length + pause, 0
            else:
                start, pause = start + self.lead, self.lead


class Recurrent(Record):
    """The inputs are the newest sample, then a context that the network made of the last inputs."""

    kind: Literal["recurrent"] = "recurrent"
    channels: TensorSpec
    feedback: Literal["hidden", "output"]
    size: int = Field(ge=1, le=MAX_VALUES)
    length: ClassVar[int] = 1

    @property
    def names(self) -> list[str]:
        return [*self.channels.names, *context_names(self.size)]

    @property
    def bytes(self) -> int:
        return (self.size + 1) * self.channels.integer.bytes


def unroll(samples: Array, size: int, context_of: Callable[[Array], Array]) -> Array:
    """Add to each sample the context that the row before it gives, starting from zero.

    Pieces of the log run side by side, and one is run again if the piece before it hands over
    another context than it assumed. A network soon forgets how it started, so few are.
    """
    length = max(math.isqrt(len(samples)), 16)
    rows = np.pad(samples, ((0, -len(samples) % length), (0, size)))
    pieces = rows.reshape(-1, length, rows.shape[1])
    stale, passes = np.ones(len(pieces), bool), 0
    while stale.any():
        # One that never forgets is quicker in order.
        chosen = np.flatnonzero(stale)[: None if (passes := passes + 1) <= 8 else 1]
        for t in range(length - 1):
            pieces[chosen, t + 1, -size:] = context_of(pieces[chosen, t])
        stale[chosen] = False
        if len(later := chosen[chosen < len(pieces) - 1] + 1):
            handed = context_of(pieces[later - 1, -1])
            stale[later] |= (np.abs(pieces[later, 0, -size:] - handed) > 1e-9).any(axis=1)
            pieces[later, 0, -size:] = handed
    return rows[: len(samples)]


def context_names(size: int) -> list[str]:
    return [f"context {i + 1}" for i in range(size)]


AnyStream = Lags | Windows | Recurrent
Stream = Annotated[AnyStream, Field(discriminator="kind")]


def _extremes(codes: Codes, length: int) -> tuple[Codes, Codes]:
    """The least and the greatest of the `length` samples from each one on."""
    low, high, reach = codes, codes, 1
    while reach < length:
        more = min(reach, length - reach)
        low, high = np.minimum(low[:-more], low[more:]), np.maximum(high[:-more], high[more:])
        reach += more
    return low, high


def motion(codes: Codes, length: int) -> Codes:
    low, high = _extremes(codes.astype(np.int32), length)
    return np.asarray((high - low).sum(axis=1))


def features(codes: Codes, starts: Codes, length: int) -> Codes:
    """Each is left multiplied by the length, which spares the board a division."""

    def totals(values: Codes, first: int, last: int) -> Codes:
        running = np.cumsum(np.r_[np.zeros((1, values.shape[1]), np.int64), values], axis=0)
        return np.asarray(running[starts + last] - running[starts + first])

    total, half = totals(codes, 0, length), length // 2
    low, high = (
        end[starts] * np.int64(length) for end in _extremes(codes.astype(np.int32), length)
    )
    variance = length * totals(codes**2, 0, length) - total**2
    spread = np.sqrt(variance).astype(np.int64)
    spread += ((spread + 1) ** 2 <= variance).astype(int) - (spread**2 > variance)
    trend = totals(codes, length - half, length) - totals(codes, 0, half)
    change = totals(np.abs(np.diff(codes, axis=0)), 0, length - 1)
    frequency = (change << 12) // (spread + length)
    each = total, spread, high - total, total - low, trend, change, frequency
    return np.stack(each, axis=-1).reshape(len(starts), len(FEATURES) * codes.shape[1])
