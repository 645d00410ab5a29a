"""Operations that make one code of a window of each channel. Padding counts for nothing."""

import numpy as np

from neurogen.fixed import INT16, INT32, Array, narrowest
from neurogen.ir.node import Node
from neurogen.ir.tensors.operation import Shape, TensorOperation, channel_bounds
from neurogen.ir.tensors.rescaling import Levels, Rescaling
from neurogen.ir.tensors.window import Window


class MaxPool(TensorOperation):
    """The scale stays. `zero` is the code of x's."""

    kind, summary = "max_pool", "The largest of each window"

    def __init__(self, x: Node, given: Shape, window: Window, zero: int, levels: Levels) -> None:
        self.window, self.zero, self.levels = window, zero, levels
        reach = [it for it in window.size for _ in range(2)]
        if max(window.dilation) > 1 or (np.array(window.padding) >= reach).any():
            raise ValueError("each of a pool's windows must be one block, and hold some input")
        narrowest(0, window.taps << x.storage.bits, (INT32,))
        lows, highs = map(self._of_even_window, channel_bounds(x, given[2]))
        super().__init__((x,), given, window.output(given), (lows, highs), levels.integer)
        self.terms = self.size * window.taps
        self.lead = None if any(window.padding) else 0

    def _of_even_window(self, codes: Array) -> Array:
        return self.levels.coded(codes - self.zero)

    def compute(self, *tensors: Array) -> Array:
        largest = self.window.views(tensors[0], INT16.low).max(axis=(3, 4))
        return self.levels.coded(largest - self.zero)


class AveragePool(MaxPool):
    """A tie is rounded away from the middle of x's type, as a signed code's is from 0."""

    kind, summary = "average_pool", "The mean of each window"

    @property
    def middle(self) -> int:
        integer = self.operands[0].storage
        return (integer.low + integer.high + 1) // 2

    def compute(self, *tensors: Array) -> Array:
        (x,) = tensors
        sums, counts = (
            self.window.views(it).sum(axis=(3, 4)) for it in (x - self.middle, x[:1] * 0 + 1)
        )
        means = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
        return self.levels.coded(means + self.middle - self.zero)


class SumPool(MaxPool):
    """A mean with a scale of its own."""

    kind, summary = "sum_pool", "The sum of each window, rescaled"

    def __init__(
        self, x: Node, given: Shape, window: Window, zero: int, levels: Levels, by: Rescaling
    ) -> None:
        if any(window.padding) or len(by.multipliers) > 1:
            raise ValueError("a mean has one scale, and no padding")
        self.rescaling = by
        by.check(*(np.array([(it - zero) * window.taps]) for it in (x.low, x.high)))
        super().__init__(x, given, window, zero, levels)

    def _of_even_window(self, codes: Array) -> Array:
        return self.levels.coded(self.rescaling((codes - self.zero) * self.window.taps))

    def compute(self, *tensors: Array) -> Array:
        sums = self.window.views(tensors[0] - self.zero).sum(axis=(3, 4))
        return self.levels.coded(self.rescaling(sums))
