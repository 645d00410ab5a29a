"""A front end whose inputs are the features of a window of samples."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from neurogen.data.dataset import Dataset
from neurogen.data.frames import cut_recordings
from neurogen.fixed import Array, Codes
from neurogen.ir.node import Node, Parameter, StateField
from neurogen.ir.program import EntryPoint
from neurogen.limits import MAX_WINDOW, MIN_WINDOW
from neurogen.records import Words
from neurogen.stages.cutting import Cutter, Examples
from neurogen.stages.described import WATCHING_CYCLES, Described
from neurogen.stages.features.family import Family
from neurogen.stages.features.pieces import Pieces, motion
from neurogen.stages.sample_filter import SampleFilter, chained, filtered
from neurogen.stages.stream import Costs
from neurogen.tensors import TensorSpec

_FILTER_CYCLES = 400


class Windowing(Cutter):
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
    def fixed_length(self) -> int:
        return self.length

    @property
    def lead(self) -> int:
        return max(self.length // 8, 2)

    def pieces(self, codes: Codes) -> Pieces:
        codes = filtered(self.filters, codes)
        if self.trigger is None:
            starts = np.arange(0, len(codes) - self.length + 1, self.hop)
        else:
            starts = np.fromiter(self._triggered(codes, self.trigger), np.int64)
        if self.min_motion:
            starts = starts[motion(codes, self.length)[starts] >= self.min_motion]
        return Pieces.windows(codes, starts, self.length)

    def _triggered(self, codes: Codes, trigger: int) -> Iterator[int]:
        start, pause, moves = 0, 0, motion(codes, self.lead) >= trigger
        while start + self.length <= len(codes):
            if moves[start]:
                yield start
                start, pause = start + self.length + pause, 0
            else:
                start, pause = start + self.lead, self.lead

    def examples(self, log: Dataset, channels: TensorSpec) -> Examples:
        found: list[Pieces] = []

        def frames(samples: Array) -> tuple[Codes, Array]:
            found.append(self.pieces(channels.encode(samples)[0]))
            return found[-1].ends, np.empty((len(found[-1]), 0))

        option = f"--window {self.length}"
        cut = cut_recordings(log, self.length, option, frames, input_names=[], noun="windows")
        sizes = np.array([it.stop - it.start for it in log.recordings()])
        if self.trigger is None:
            idle = ((sizes - self.length) // self.hop + 1).clip(0).sum() - len(cut)
            account = f"{idle:,} window(s) at rest; see --motion"
        else:
            idle = np.count_nonzero(sizes >= self.length) - len(cut.recordings()) * bool(cut)
            account = f"{idle:,} recording(s) that did not trigger a whole window"
        cut.skipped = [*cut.skipped, *[account] * bool(idle)]
        return Examples(cut, Pieces.joined(found), channels)

    def tested_on(self, log: Dataset, channels: TensorSpec) -> Examples:
        every = self.replace(min_motion=0).examples(log, channels)
        every.rows.at_rest = ~np.isin(every.rows.ends, self.examples(log, channels).rows.ends)
        return every

    def front_end(self, families: Sequence[Family], features: TensorSpec) -> "Windows":
        return Windows(**dict(self), families=list(families), features=features)


class Windows(Windowing, Described):
    kind, template = "windows", "stages/windows"

    @property
    def words(self) -> Words:
        starts = "when the sensors move" if self.trigger else f"every {self.hop}"
        starts += " and none at rest (see --motion)" * bool(self.min_motion)
        shorter = "a shorter --window, a longer --hop, " * (self.overlap > 1)
        windows = f"windows of {self.length} samples, {starts}"
        return self._features_of(windows, smaller=shorter + "{}")

    @property
    def overlap(self) -> int:
        """How many windows are open at once."""
        return -(-self.length // self.hop)

    @property
    def rest(self) -> int:
        return self.length * bool(self.trigger)

    @property
    def enough_motion(self) -> int:
        """Any more would change nothing."""
        return max(self.min_motion, self.trigger or 0)

    def _open_bytes(self, channels: TensorSpec) -> int:
        watching = 4 * (len(channels.columns) + 1) * bool(self.enough_motion)
        return self.family_costs(channels).state_bytes + watching

    def keeps_samples(self, channels: TensorSpec) -> bool:
        """Whether the samples themselves take less RAM than the state of each open window."""
        samples = 2 * self.length * len(channels.columns)
        return samples < (self.overlap - 1) * self._open_bytes(channels)

    def takes_raw(self, channels: TensorSpec) -> bool:
        return not self.filters and super().takes_raw(channels)

    def filter_state(self, channels: TensorSpec) -> tuple[StateField, ...]:
        return chained(self.filters, len(channels.columns)).state

    def costs(self, channels: TensorSpec) -> Costs:
        count, kept = len(channels.columns), self.keeps_samples(channels)
        one, each = self.family_costs(channels), self._open_bytes(channels)
        state = 2 * self.length * count + 4 if kept else self.overlap * (each + 2) + 4
        state += 2 * bool(self.trigger) + sum(it.bytes for it in self.filter_state(channels))
        watching = WATCHING_CYCLES * count * bool(self.enough_motion)
        filtering = _FILTER_CYCLES * count * len(self.filters)
        adding = self.length * (one.usual_sample + watching)
        slowest = adding if kept else self.overlap * (one.slowest_sample + watching)
        return Costs(
            state + self.flag_bytes(channels),
            self.work(filtering + slowest + one.description),
            one.stack_bytes + each * kept,
            self.features.period,
            flash_bytes=one.flash_bytes + 600,
            usual_work=self.work(filtering + (adding + one.description) / self.hop),
            inner_work=self.work(filtering + slowest),
        )

    def lower(
        self, channels: TensorSpec, source: Parameter, hidden: Node, output: Node
    ) -> list[EntryPoint]:
        own = chained(self.filters, len(channels.columns)).entry_points.values()
        return [*super().lower(channels, source, hidden, output), *own]

    def identity(self) -> list[object]:
        return [*(fact for it in self.filters for fact in it.identity()), *super().identity()]
