"""A front end whose inputs are statistics of each channel, over a window of samples."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames, cut_recordings
from neurogen.fixed import Array, Codes, Reals
from neurogen.ir.node import Node, Parameter, StateField
from neurogen.ir.program import EntryPoint, Program
from neurogen.limits import MAX_WINDOW, MIN_WINDOW
from neurogen.records import Record, Words
from neurogen.stages.sample_filter import SampleFilter, chained, filtered
from neurogen.stages.stream import Costs, Stream
from neurogen.tensors import TensorSpec

FEATURES = ("mean", "spread", "peak", "dip", "trend", "change", "frequency")
_SUMMARY_BYTES = 24


class Windowing(Record):
    """Where windows lie. Training knows that before it knows how to encode their features."""

    length: int = Field(ge=MIN_WINDOW, le=MAX_WINDOW)
    hop: int = Field(ge=1, le=MAX_WINDOW)
    min_motion: int = Field(default=0, ge=0, lt=2**31)
    """A window gives no inputs unless its channels' ranges, in codes, add up to this."""
    trigger: int | None = Field(default=None, ge=0, lt=2**31)
    """A window starts again unless its first `lead` samples have this much motion."""
    filters: list[SerializeAsAny[SampleFilter]] = Field(default=[], max_length=8, fail_fast=True)
    """Each sample goes through these first."""

    @model_validator(mode="after")
    def _without_gaps(self) -> Self:
        if self.hop > self.length or (self.trigger is not None and self.hop != self.length):
            raise ValueError("a hop is no longer than its window, and with a trigger no shorter")
        return self

    @property
    def lead(self) -> int:
        return max(self.length // 8, 2)

    def statistics(self, codes: Codes) -> tuple[Codes, Codes]:
        """For one recording: each sample that ends a window, and that window's features."""
        codes = filtered(self.filters, codes)
        if self.trigger is None:
            starts = np.arange(0, len(codes) - self.length + 1, self.hop)
        else:
            starts = np.fromiter(self._triggered(codes, self.trigger), np.int64)
        starts = starts[motion(codes, self.length)[starts] >= self.min_motion]
        return starts + self.length - 1, features(codes, starts, self.length)

    def _triggered(self, codes: Codes, trigger: int) -> Iterator[int]:
        start, pause, moves = 0, 0, motion(codes, self.lead) >= trigger
        while start + self.length <= len(codes):
            if moves[start]:
                yield start
                start, pause = start + self.length + pause, 0
            else:
                start, pause = start + self.lead, self.lead

    def rows(self, log: Dataset, channels: TensorSpec) -> Frames:
        def frames(samples: Array) -> tuple[Codes, Array]:
            return self.statistics(channels.encode(samples)[0])

        option, names = f"--window {self.length}", feature_names(channels)
        cut = cut_recordings(log, self.length, option, frames, input_names=names)
        sizes = np.array([it.stop - it.start for it in log.recordings()])
        if self.trigger is None:
            idle = ((sizes - self.length) // self.hop + 1).clip(0).sum() - len(cut)
            account = f"{idle:,} window(s) at rest; see --motion"
        else:
            idle = np.count_nonzero(sizes >= self.length) - len(cut.recordings()) * bool(cut)
            account = f"{idle:,} recording(s) that did not trigger a whole window"
        cut.skipped = [*cut.skipped, *[account] * bool(idle)]
        return cut

    def encoded_as(self, features: TensorSpec) -> "Windows":
        return Windows(**dict(self), features=features)


class Windows(Windowing, Stream):
    kind, template, code_bytes = "windows", "stages/windows", Stream.code_bytes + 2860
    features: TensorSpec

    @property
    def words(self) -> Words:
        starts = "when the sensors move" if self.trigger else f"every {self.hop}"
        starts += " and none at rest (see --motion)" * bool(self.min_motion)
        summary = f"{len(FEATURES)} features of windows of {self.length} samples, {starts}"
        shorter = "a shorter --window, a longer --hop, " * (self.overlap > 1)
        return self._words(summary, smaller=shorter + "{}")

    @property
    def overlap(self) -> int:
        """How many windows are open at once."""
        return -(-self.length // self.hop)

    @property
    def keeps_samples(self) -> bool:
        """Whether the samples themselves take less RAM than a summary of each open window."""
        return 2 * self.length < self.overlap * _SUMMARY_BYTES and self.overlap > 1

    def output(self, channels: TensorSpec) -> TensorSpec:
        if channels.bits != 16 or len(self.features.columns) != len(feature_names(channels)):
            raise ValueError(f"windows take 16-bit channels, and give {len(FEATURES)} of each")
        return self.features

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        ends, rows = self.statistics(codes)
        return ends, self.encode(rows, self.features)[0]

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        return self.rows(log, channels)

    def encode(self, rows: Array, inputs: TensorSpec) -> tuple[Codes, Codes]:
        return inputs.encode_int(rows.astype(np.int64))

    def units(self, channels: TensorSpec) -> tuple[Reals, Reals]:
        """Features are in their channel's codes. Only the mean has an origin; frequency no unit."""
        each = [
            (1 if name == "frequency" else it.gain, -it.origin * it.gain * (name == "mean"))
            for it in channels.columns
            for name in FEATURES
        ]
        gains, offsets = np.transpose(each)
        return gains, offsets * self.length

    def filter_state(self, channels: TensorSpec) -> tuple[StateField, ...]:
        return chained(self.filters, len(channels.columns)).state

    def costs(self, channels: TensorSpec) -> Costs:
        count, kept = len(channels.columns), self.keeps_samples
        each = 2 * self.length if kept else self.overlap * _SUMMARY_BYTES + 2
        shared = 2 * self.overlap * (not kept) + 8
        shared += sum(field.bytes for field in self.filter_state(channels))
        adds = (self.length if kept else self.overlap) + len(self.filters)
        work = {"add_to_window": count * adds, "describe_channel": count}
        stack = 4 * len(self.features.columns) * (1 + kept)
        return Costs(each * count + shared, work, stack, self.features.period)

    def lower(
        self, channels: TensorSpec, source: Parameter, hidden: Node, output: Node
    ) -> list[EntryPoint]:
        own = chained(self.filters, len(channels.columns)).entry_points.values()
        return [*super().lower(channels, source, hidden, output), *own]

    def identity(self) -> list[object]:
        return [fact for it in self.filters for fact in it.identity()]


def feature_names(channels: TensorSpec) -> list[str]:
    return [f"{name} {feature}" for name in channels.names for feature in FEATURES]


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
