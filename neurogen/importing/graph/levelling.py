"""Bring a float graph's inputs near zero and to one size, since their codes share one scale.

The encodings then hold each channel's origin and unit, and the first weights make up for them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurogen.fixed import Array, Codes, Reals
from neurogen.importing.graph.fusing import after_scaling, fused
from neurogen.importing.graph.source import MAX_CHANNELS, GraphSource
from neurogen.importing.graph.steps import Convolution, Step, Transpose, leading_to

_WORTH = 4
"""A channel that would use less than this part of the codes is worth an encoding of its own."""
_USUAL, _STRAY = 0.98, 5
"""A row strays if it goes this many times as far as that share of the rows do."""


def _first(last: Step) -> Convolution | None:
    """The convolution that alone reads the input, as it is or transposed."""
    steps = leading_to(last)
    entry = steps[isinstance(steps[1], Transpose)]
    readers = [it for it in steps if {steps[0], entry} & {*it.inputs} and it is not entry]
    return readers[0] if len(readers) == 1 and isinstance(readers[0], Convolution) else None


def _channels(source: GraphSource) -> Codes:
    """For each input, the first convolution's channel. All are 0 if the C could not tell them."""
    each, first = np.arange(source.width), _first(source.last)
    if first and (count := first.shape[2]) <= MAX_CHANNELS:
        entry = first.inputs[0]
        own = np.argsort(entry(each[None])[0] if entry.inputs else each) % count
        stated = source.frame.channels(source.width) if source.frame else each % source.shape[-1]
        if (own == stated).all():
            return np.asarray(own)
    return np.zeros_like(each)


def _by_channel(values: Reals, channels: Codes) -> Reals:
    """Split the last axis in two: the channels, and each one's values."""
    ordered = values[..., np.argsort(channels, kind="stable")]
    return ordered.reshape(*values.shape[:-1], channels.max() + 1, -1)


def strays(source: GraphSource, rows: Reals, declared: Reals) -> Array:
    """Mark the rows that would leave the others too few codes. `declared` are known limits."""
    channels = _channels(source)
    middles = np.median(_by_channel(rows, channels), axis=(0, 2))[channels]
    reaches = np.abs(rows - middles)
    peaks = _by_channel(reaches, channels).max(axis=2)
    usual = np.quantile(peaks, _USUAL, axis=0, method="lower")[channels]
    is_declared = (declared[0] <= rows) & (rows <= declared[1])
    return np.asarray((reaches > _STRAY * usual) & (usual > 0) & ~is_declared)


@dataclass(frozen=True)
class Levelling:
    """The graph gets (value - origin) / unit. There is one of each for every input."""

    origins: Reals
    units: Reals
    channels: Codes | None = None
    """None, if it changes nothing."""

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width))

    @classmethod
    def of(cls, source: GraphSource, limits: Reals) -> Self:
        """`limits` has a row of the inputs' lowest values, and one of their highest."""
        if not (first := _first(source.last)):
            return cls.none(source.width)
        channels = _channels(source)
        each = _by_channel(limits, channels)
        lows, highs = each.min(axis=(0, 2)), each.max(axis=(0, 2))
        zeros = _zeros(first, len(lows))
        origins = (lows + highs) / 2 if zeros is None else zeros
        units = np.maximum(highs, origins) - np.minimum(lows, origins)
        units = np.where(units > 0, units, units.max() or 1)
        shared = max(highs.max(), 0) - min(lows.min(), 0)
        if shared < _WORTH * units.min() and not (first.only_scales and zeros is not None):
            return cls.none(source.width)
        return cls(origins[channels], (units / units.max())[channels], channels)

    def __call__(self, rows: Reals) -> Reals:
        return (rows - self.origins) / self.units

    def applied(self, last: Step) -> Step:
        """The steps that give what `last` does, from levelled inputs."""
        if self.channels is None or not (first := _first(last)):
            return last
        places = np.unique(self.channels, return_index=True)[1]
        units, origins = (
            np.resize(it[places], first.shape[2]) for it in (self.units, self.origins)
        )
        levelled = after_scaling(first, units, origins)
        if first.only_scales and _zeros(first, len(places)) is not None:
            levelled = replace(levelled, bias=np.zeros_like(first.bias))  # But for rounding, it is.
        done: dict[Step, Step] = {}
        for step in leading_to(last):
            own = levelled if step is first else step
            done[step] = replace(own, inputs=[done[it] for it in step.inputs])
        return fused(done[last])


def _zeros(first: Convolution, count: int) -> Reals | None:
    """The values that must have the code of zero, since padding stands for them."""
    if not first.only_scales:
        return np.zeros(count) if any(first.window.padding) else None
    if not first.weights.all():
        return None
    zeros = -first.bias / first.weights.ravel()
    return zeros[:count] if count == len(zeros) or not np.ptp(zeros) else None
