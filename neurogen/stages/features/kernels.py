"""Small dilated convolutions along a course, each pooled to one number. None multiplies.

The kernels are MiniRocket's (Dempster, Schmidt and Webb, 2021). They go on from the `Shape`, so
that the two families share one course.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, Array, Codes
from neurogen.records import Words
from neurogen.stages.features.family import FamilyCosts
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.shape import MAX_POINTS, Shape, Span

TAPS, REACH = 9, 4
"""A kernel reaches this many dilations to each side."""
LIMIT = 1365
"""Of a scaled point. An output weighs two channels by 12 in all, so it then fits an int16."""
Trace = tuple[int, int, int]
"""A channel, another, and the weight of that: 1, -1 or 0."""


class Kernel(Span):
    """Its outputs are centred on the points of its span."""

    channels: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=2)
    subtracts: bool = False
    """Whether it runs along the difference of two channels, and not their sum."""
    taps: list[Annotated[int, Field(ge=0, lt=TAPS)]] = Field(max_length=3)
    """The three that weigh 2, where the others weigh -1. With none, the outputs are the points."""
    dilation: int = Field(default=1, ge=1, le=MAX_POINTS // (2 * REACH))
    pool: Literal["count", "highest", "lowest"]
    threshold: int = Field(default=0, ge=INT16.low, le=INT16.high)
    """The outputs above it are counted."""

    @model_validator(mode="after")
    def _three_taps(self) -> Self:
        if len(self.taps) not in (0, 3) or self.taps != sorted(set(self.taps)):
            raise ValueError("a kernel has three rising taps, or none")
        return self

    @property
    def trace(self) -> Trace:
        return (
            self.channels[0],
            self.channels[-1],
            (len(self.channels) - 1) * (-1) ** self.subtracts,
        )

    def pooled(self, outputs: Array) -> Array:
        if self.pool == "count":
            return np.asarray((outputs > self.threshold).sum(axis=0, dtype=np.uint8))
        return np.asarray(outputs.max(axis=0) if self.pool == "highest" else outputs.min(axis=0))

    @property
    def cycles(self) -> int:
        """On an AVR."""
        return 620 + (58 * self.size + 130 * self.dilation if self.taps else 25 * self.size)


class Kernels(Shape):
    kind, called, template = "kernels", "kernels", "stages/features/kernels"
    in_assembly = True
    limit: ClassVar[int] = LIMIT

    centre: int = Field(default=0, ge=INT16.low, le=INT16.high)
    shift: int = Field(ge=0, le=15)
    """The kernels see (point - centre) / 2^shift, up to the LIMIT."""
    kernels: list[Kernel] = Field(min_length=1, fail_fast=True)
    """They are quickest if those of one trace stand together."""

    @property
    def includes(self) -> list[str]:
        return [Shape.called] * bool(self.segments or self.duration) + [self.called]

    @property
    def words(self) -> Words:
        shape = [super().words.summary] * (Shape.called in self.includes)
        return Words(summary=" and ".join([*shape, f"{len(self.kernels)} kernels"]))

    @property
    def spans(self) -> Sequence[Span]:
        return [*self.segments, *self.kernels]

    @property
    def margin(self) -> int:
        """How often a trace's first and last points are repeated."""
        return REACH * max(it.dilation for it in self.kernels)

    def sources(self, channels: int) -> list[list[int]]:
        return super().sources(channels) + [it.channels for it in self.kernels]

    def keeping(self, kept: Array, channels: int) -> Shape:
        whole = super().keeping(kept, channels)
        if kernels := list(compress(self.kernels, kept[-len(self.kernels) :])):
            return whole.replace(kernels=kernels)
        return Shape(**{name: getattr(whole, name) for name in Shape.model_fields})

    def names(self, channels: list[str]) -> list[str]:
        return super().names(channels) + [
            f"{'+-'[it.subtracts].join(channels[c] for c in it.channels)} kernel {i} {it.pool}"
            for i, it in enumerate(self.kernels, 1)
        ]

    def _features(self, courses: dict[int, Codes], pieces: Pieces) -> Iterator[Array]:
        yield from super()._features(courses, pieces)
        yield from map(Kernel.pooled, self.kernels, self.outputs(courses))

    def outputs(self, courses: dict[int, Codes]) -> Iterator[Array]:
        """Each kernel's, with a row for each point of its span and a column for each piece."""
        margin = self.margin
        scaled = {
            channel: ((points - self.centre) >> self.shift).clip(-LIMIT, LIMIT).astype(np.int16)
            for channel, points in courses.items()
        }

        @lru_cache(1)
        def tapped(trace: Trace, dilation: int) -> tuple[list[Array], Array]:
            first, second, weight = trace
            x = np.pad(scaled[first] + weight * scaled[second], ((margin, margin), (0, 0)), "edge")
            taps = [x[margin + (i - REACH) * dilation :][: self.points] for i in range(TAPS)]
            return taps, np.asarray(np.sum(taps, axis=0, dtype=np.int16))

        for it in self.kernels:
            (taps, total), span = tapped(it.trace, it.dilation), slice(it.start, it.stop)
            heavy = [taps[i][span] for i in it.taps]
            yield 3 * (heavy[0] + heavy[1] + heavy[2]) - total[span] if heavy else taps[REACH][span]

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        shape, traces = super().costs(channels, length), [it.trace for it in self.kernels]
        changes = 1 + sum(a != b for a, b in pairwise(traces))
        preparing = (40 + 8 * self.shift) * self.points * len(self.channels)
        preparing += changes * (40 * self.points + 30 * self.margin)
        return replace(
            shape,
            stack_bytes=shape.stack_bytes + 4 * self.margin + 30,
            flash_bytes=shape.flash_bytes + 1200 + 12 * len(self.kernels),
            description=shape.description + preparing + sum(it.cycles for it in self.kernels),
        )
