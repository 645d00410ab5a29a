"""The course of a gesture, whatever its length: where each channel is, and how much it moves."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import Array, Codes
from neurogen.records import Record, Words
from neurogen.stages.features.course import MAX_CAPACITY, course_bytes, held, resampled
from neurogen.stages.features.family import Channels, Family, FamilyCosts
from neurogen.stages.features.pieces import Pieces

MAX_POINTS, MAX_CHANNELS = 128, 255
"""The C keeps their indices in bytes."""
_BATCH_VALUES = 2_000_000


class Span(Record):
    """Some neighbouring points of a course."""

    start: int = Field(ge=0)
    stop: int = Field(le=MAX_POINTS)

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        if self.stop <= self.start:
            raise ValueError("a span must stop after it starts")
        return self

    @property
    def size(self) -> int:
        return self.stop - self.start


class Segment(Span):
    channel: int = Field(ge=0)
    measure: Literal["level", "travel"]
    """The sum of its points, or of the distances from each to the next."""

    def of(self, points: Codes) -> Codes:
        own = points[self.start : self.stop]
        return np.asarray((own if self.measure == "level" else abs(np.diff(own, axis=0))).sum(0))


class Shape(Family):
    """It keeps a piece in at most `capacity` rows, and reads those at `points` even steps."""

    kind, called, template = "shape", "shape", "stages/features/shape"

    channels: Channels = Field(max_length=MAX_CHANNELS)
    capacity: int = Field(ge=2, le=MAX_CAPACITY, multiple_of=2)
    points: int = Field(ge=2, le=MAX_POINTS)
    segments: list[Segment] = Field(default=[], fail_fast=True)
    duration: bool = False
    """Whether the logarithm of the length follows the segments."""

    @property
    def words(self) -> Words:
        count = len(self.segments) + self.duration
        return Words(summary=f"{count} measure{'s' * (count > 1)} of the shape")

    @property
    def spans(self) -> Sequence[Span]:
        return self.segments

    def check(self, channels: int, length: int | None) -> None:
        super().check(channels, length)
        if not (sources := self.sources(channels)):
            raise ValueError(f"{self.kind} has no features")
        if {c for it in sources for c in it} - set(self.channels):
            raise ValueError(f"a feature of {self.kind} is of a channel that it does not keep")
        if self.points > self.capacity or any(it.stop > self.points for it in self.spans):
            raise ValueError(f"{self.kind} has too few points or too little capacity")

    def channels_used(self, channels: int) -> list[int]:
        return self.channels

    def sources(self, channels: int) -> list[list[int]]:
        return [[it.channel] for it in self.segments] + [[]] * self.duration

    def keeping(self, kept: Array, channels: int) -> "Shape":
        used = sorted({c for it in compress(self.sources(channels), kept) for c in it})
        return self.replace(
            channels=used or self.channels[:1],
            segments=list(compress(self.segments, kept)),
            duration=self.duration and bool(kept[len(self.segments)]),
        )

    def names(self, channels: list[str]) -> list[str]:
        names = [
            f"{channels[it.channel]} {it.measure} {it.start}-{it.stop}" for it in self.segments
        ]
        return names + ["duration"] * self.duration

    def describe(self, pieces: Pieces) -> Codes:
        rows = np.empty((len(pieces), len(self.sources(0))), np.int64)
        size = _BATCH_VALUES // (self.capacity * len(self.channels))
        for first in range(0, len(pieces), size):
            some = pieces[first : first + size]
            rows[first : first + size] = np.transpose([*self._features(self.courses(some), some)])
        return rows

    def courses(self, pieces: Pieces) -> dict[int, Codes]:
        """For each channel, a row for each point and a column for each piece."""
        points = np.empty((len(self.channels), self.points, len(pieces)), np.int64)
        sizes = np.c_[pieces.ends + 1 - pieces.starts, pieces.lengths]
        for heard, length in np.unique(sizes, axis=0).tolist():
            alike = np.flatnonzero((sizes == (heard, length)).all(axis=1))
            batches = -(-len(alike) * heard * len(self.channels) // _BATCH_VALUES)
            for some in np.array_split(alike, min(batches, len(alike))):
                places = np.arange(heard)[:, None, None] + pieces.starts[some]
                values = pieces.codes[places, np.c_[self.channels]].reshape(heard, -1)
                read = resampled(held(values.astype(np.int64), length, self.capacity), self.points)
                points[..., some] = read.reshape(self.points, -1, len(some)).swapaxes(0, 1)
        return dict(zip(self.channels, points, strict=True))

    def _features(self, courses: dict[int, Codes], pieces: Pieces) -> Iterator[Array]:
        yield from (it.of(courses[it.channel]) for it in self.segments)
        if self.duration:
            yield duration(pieces.lengths)

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        count = len(self.channels)
        adding, halving = 200 + 150 * count, 25 * self.capacity * count
        measuring = sum(220 + 55 * it.size for it in self.segments) + 400 * self.duration
        return FamilyCosts(
            state_bytes=course_bytes(self.capacity, count),
            stack_bytes=2 * self.points + 40,
            flash_bytes=1500 + 4 * len(self.segments),
            usual_sample=adding,
            slowest_sample=adding + halving,
            description=2000 + 300 * self.points * count + measuring,
        )


def duration(lengths: Codes) -> Codes:
    """16 log2 of each, on straight lines between the powers of two."""
    octaves = np.frexp(lengths)[1].astype(np.int64) - 1
    return np.asarray(16 * (octaves - 1) + (16 * lengths >> octaves))
