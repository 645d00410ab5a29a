"""Seven statistics of each channel, kept as running sums."""

from typing import ClassVar, Literal, get_args

import numpy as np
from pydantic import Field

from neurogen.fixed import Codes, Reals
from neurogen.records import Words
from neurogen.stages.features.family import Channels, Family, FamilyCosts
from neurogen.stages.features.pieces import Pieces, extremes
from neurogen.tensors import TensorSpec

Statistic = Literal["mean", "spread", "peak", "dip", "trend", "change", "frequency"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic)


class Stats(Family):
    """Of a window. Each is left multiplied by its length, which spares the board a division."""

    kind, called, template = "stats", "stats", "stages/features/stats"
    for_windows: ClassVar[bool] = True

    channels: Channels | None = None
    """If not all."""
    statistics: list[Statistic] | None = Field(default=None, min_length=1, max_length=7)
    """If not all."""

    @staticmethod
    def suiting(length: int | None) -> "Stats":
        return Stats() if length else RecordingStats()

    @property
    def given(self) -> list[Statistic]:
        return self.statistics or list(STATISTICS)

    @property
    def words(self) -> Words:
        return Words(summary=f"{len(self.given)} statistics")

    def check(self, channels: int, length: int | None) -> None:
        super().check(channels, length)
        if self.for_windows != bool(length):
            raise ValueError(f"{self.kind} does not suit this kind of front end")

    def channels_used(self, channels: int) -> list[int]:
        return self.channels or list(range(channels))

    def names(self, channels: list[str]) -> list[str]:
        used = self.channels_used(len(channels))
        return [f"{channels[it]} {name}" for it in used for name in self.given]

    def multiple(self, length: int | None) -> int:
        """What each statistic but the frequency is left multiplied by."""
        return length or 1

    def describe(self, pieces: Pieces) -> Codes:
        used = self.channels_used(pieces.codes.shape[1])
        if not len(pieces):
            return np.empty((0, len(used) * len(self.given)), np.int64)
        scale = self.multiple(int(pieces.lengths[0]))
        mean, variance, low, high, trend, change = self._moments(pieces)
        spread = np.sqrt(variance).astype(np.int64)
        spread += ((spread + 1) ** 2 <= variance).astype(int) - (spread**2 > variance)
        frequency = (change << 12) // (spread + scale)
        each = mean, spread, high * scale - mean, mean - low * scale, trend, change, frequency
        chosen = np.stack([each[STATISTICS.index(it)] for it in self.given], axis=-1)
        return chosen[:, used].reshape(len(pieces), -1)

    def _moments(self, pieces: Pieces) -> tuple[Codes, ...]:
        """The mean, variance, least, greatest, trend and change."""
        codes, starts, length = pieces.codes, pieces.starts, int(pieces.lengths[0])

        def totals(values: Codes, first: int, last: int) -> Codes:
            running = np.cumsum(np.r_[np.zeros((1, values.shape[1]), np.int64), values], axis=0)
            return np.asarray(running[starts + last] - running[starts + first])

        total, half = totals(codes, 0, length), length // 2
        low, high = (end[starts].astype(np.int64) for end in extremes(codes, length))
        variance = length * totals(codes**2, 0, length) - total**2
        trend = totals(codes, length - half, length) - totals(codes, 0, half)
        change = totals(np.abs(np.diff(codes, axis=0)), 0, length - 1)
        return total, variance, low, high, trend, change

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        used = len(self.channels_used(channels))
        return FamilyCosts(26 * used, 16, 2500, 400 * used, 400 * used, 7500 * used)

    def units(self, channels: TensorSpec, length: int | None) -> tuple[Reals, Reals]:
        """Only the mean has an origin, and the frequency has no unit."""
        columns = [channels.columns[it] for it in self.channels_used(len(channels.columns))]
        each = [
            (1 if name == "frequency" else it.gain, -it.origin * it.gain * (name == "mean"))
            for it in columns
            for name in self.given
        ]
        gains, offsets = np.transpose(each)
        return gains, offsets * self.multiple(length)


class RecordingStats(Stats):
    """A recording's middle is not known until its end, so the trend is a fitted line's."""

    kind, template, for_windows = "recording_stats", "stages/features/recording_stats", False

    def multiple(self, length: int | None) -> int:
        return 16

    def _moments(self, pieces: Pieces) -> tuple[Codes, ...]:
        each = [self._of_one(heard[:length]) for heard, length in pieces]
        return tuple(np.moveaxis(np.array(each), 1, 0))

    def _of_one(self, codes: Codes) -> tuple[Codes, ...]:
        scale, count, rise = self.multiple(None), len(codes), codes - codes[0]
        total = rise.sum(axis=0)
        mean = _quotient(scale * total, count)
        variance = np.maximum(scale**2 * (rise**2).sum(axis=0) // count - mean**2, 0)
        moment = (count + 1) * total - 2 * rise.cumsum(axis=0).sum(axis=0)
        trend = _quotient(_quotient(moment, count) * (3 * scale // 2), count)
        change = scale * np.abs(np.diff(codes, axis=0)).sum(axis=0) // count
        return mean + scale * codes[0], variance, codes.min(0), codes.max(0), trend, change

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        used = len(self.channels_used(channels))
        return FamilyCosts(80 * used, 48, 3600, 650 * used, 1000 * used, 22_000 * used)


def _quotient(x: Codes, divisor: int) -> Codes:
    """Rounded toward zero, as in C."""
    return np.asarray(np.sign(x) * (np.abs(x) // divisor))
