"""Convolutions, with no padding. A dense layer is one whose window covers its whole input."""

from collections import defaultdict

import numpy as np

from neurogen.fixed import INT8, INT16, INT32, Array, Codes, narrowest
from neurogen.ir.node import Constant, Node
from neurogen.ir.tensors.operation import Shape, TensorOperation, channel_bounds
from neurogen.ir.tensors.rescaling import Levels, Rescaling
from neurogen.ir.tensors.window import Window, convolved, convolved_depthwise

TILE = 4
"""A kernel may make this many pixels at a time."""


class Convolution(TensorOperation):
    """rescaling(weights * x + bias), and the largest of those in each window of any `pool`.

    `zero` is the code of x's, which is taken into the bias. Positive and negative terms are bounded
    apart, so any order of summing is safe.
    """

    kind = "convolution"
    weights: Constant

    def __init__(
        self,
        x: Node,
        given: Shape,
        zero: int,
        window: Window,
        weights: Codes,
        bias: Codes,
        rescaling: Rescaling,
        levels: Levels,
        pool: Window,
    ) -> None:
        self.window, self.rescaling, self.levels, self.pool = window, rescaling, levels, pool
        channels, self.is_after_relu = len(weights), zero == 0 <= x.low
        if len(rescaling.multipliers) not in (1, channels) or len(bias) != channels:
            raise ValueError("each channel needs a bias, and a scale unless they all share one")
        if any(pool.padding) or any(window.padding) or max(pool.dilation) > 1:
            raise ValueError("a convolution's own pool has no padding or dilation")
        self.bias = bias = bias - zero * weights.sum(axis=(1, 2, 3))
        storage = narrowest(int(weights.min()), int(weights.max()), (INT8, INT16))
        self.weights = Constant(weights.reshape(channels, -1), 0, storage)
        self._kernels = weights.astype(np.float64)  # Sums of under 53 bits are exact, and quick.
        corners = np.stack([weights * self._spread(it) for it in channel_bounds(x, given[2])])
        least, most = (it.reshape(channels, -1) for it in (corners.min(0), corners.max(0)))
        self.reach = int(least.clip(max=0).sum(1).min()), int(most.clip(min=0).sum(1).max())
        """Of any partial sum, without the bias."""
        narrowest(*self.reach, (INT32,))
        sums = least.sum(axis=1) + bias, most.sum(axis=1) + bias
        self.least_sums = sums[0]
        rescaling.check(least.clip(max=0).sum(1) + bias, most.clip(min=0).sum(1) + bias)
        unpooled = window.output(given, channels)
        lows, highs = (levels.coded(rescaling(it)) for it in sums)
        super().__init__((x,), given, pool.output(unpooled), (lows, highs), levels.integer)
        self.pixels = self.size // channels
        self.terms = self.pixels * pool.taps * weights.size
        self.has_own_scales = len(rescaling.multipliers) > 1
        rows = np.c_[bias, rescaling.operands] if self.has_own_scales else bias[:, None]
        self.channels = Constant(rows, 0, INT32)
        self.tables = self.weights, self.channels
        self.lead = self._lead()
        self.summary = f"{channels} channels, of {' x '.join(map(str, weights.shape[1:]))} weights"

    def _spread(self, of_channels: Array) -> Array:
        """Give each weight the value of its input's channel."""
        return of_channels

    @property
    def steps(self) -> tuple[int, int]:
        """In elements of x: from one row of outputs to the next, and from one column."""
        down, across = self.window.steps(self.given)
        return down * self.pool.stride[0], across * self.pool.stride[1]

    @property
    def room(self) -> int:
        return -(-self.pixels // TILE) * TILE * self.output[2] if self.pixels > 1 else self.size

    def _lead(self) -> int | None:
        """A tile's outputs must end before the first input of its first window."""
        rows, columns, channels = self.output
        starts = np.add.outer(np.arange(rows) * self.steps[0], np.arange(columns) * self.steps[1])
        ends = np.minimum((np.arange(self.pixels) + TILE) * channels, self.room)
        return int((ends - starts.ravel()).max())

    def _sums(self, views: Array) -> Array:
        return convolved(views, self._kernels)

    def compute(self, *tensors: Array) -> Array:
        sums = self._sums(self.window.views(tensors[0].astype(np.float64)))
        sums = self.pool.views(sums).max(axis=(3, 4)) if self.pool != Window() else sums
        return self.levels.coded(self.rescaling(sums.astype(np.int64) + self.bias))


class Depthwise(Convolution):
    """Each output channel is made of one input channel. Its kernel takes a channel at a time."""

    kind = "depthwise"

    def _spread(self, of_channels: Array) -> Array:
        return of_channels.repeat(len(self.bias) // len(of_channels))[:, None, None, None]

    @property
    def room(self) -> int:
        return self.size

    def _lead(self) -> int | None:
        return 0 if self.output[2] == self.given[2] else None

    def may_overwrite(self, gap: int) -> bool:
        """Only in the very same place does each channel keep to its own elements."""
        return gap == self.lead

    def readers(self, count: int) -> dict[int, list[tuple[int, int]]]:
        """By its offset, each input that `count` neighbouring outputs read: which, by which tap."""
        found, (down, across) = defaultdict(list), self.window.tap_steps(self.given)
        for tap, (row, column) in enumerate(np.ndindex(*self.window.size)):
            for output in range(count):
                found[row * down + column * across + output * self.steps[1]].append((output, tap))
        return dict(sorted(found.items()))

    def _sums(self, views: Array) -> Array:
        return convolved_depthwise(views, self._kernels)
