"""Which elements of a tensor each output of a convolution or a pool is made of."""

from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from neurogen.fixed import Array
from neurogen.ir.tensors.operation import Shape
from neurogen.records import Record

_MAX = 1 << 20
Pair = Annotated[list[Annotated[int, Field(ge=1, le=_MAX)]], Field(min_length=2, max_length=2)]
Padding = Annotated[list[Annotated[int, Field(ge=0, le=_MAX)]], Field(min_length=4, max_length=4)]
"""Above, below, to the left and to the right."""


def padded_shape(shape: Shape, padding: list[int]) -> Shape:
    return shape[0] + sum(padding[:2]), shape[1] + sum(padding[2:]), shape[2]


def padded(x: Array, padding: list[int], value: float) -> Array:
    widths = (0, 0), padding[:2], padding[2:], (0, 0)
    return np.pad(x, widths, constant_values=value) if any(padding) else x


class Window(Record):
    """Each pair is for the rows, and then the columns."""

    size: Pair = [1, 1]
    stride: Pair = [1, 1]
    dilation: Pair = [1, 1]
    padding: Padding = [0, 0, 0, 0]

    def padded_to_same(self, shape: Shape) -> Self:
        """With an output for every stride. An odd element of padding goes at the end."""
        padding = []
        for length, reach, stride in zip(shape, self.reach, self.stride, strict=False):
            total = max((length - 1) // stride * stride + reach - length, 0)
            padding += [total // 2, total - total // 2]
        return self.replace(padding=padding)

    @property
    def unpadded(self) -> Self:
        return self.replace(padding=[0] * 4)

    @property
    def taps(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def reach(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.size, self.dilation, strict=True)]

    def output(self, shape: Shape, channels: int | None = None) -> Shape:
        each = zip(padded_shape(shape, self.padding), self.reach, self.stride, strict=False)
        rows, columns = ((length - reach) // stride + 1 for length, reach, stride in each)
        if min(rows, columns) < 1:
            raise ValueError(f"a window of {self.reach} does not fit the shape {shape}")
        return rows, columns, channels or shape[2]

    def views(self, x: Array, value: float = 0) -> Array:
        """By case, the output's row and column, the tap's row and column, and channel."""
        every = sliding_window_view(padded(x, self.padding, value), self.reach, axis=(1, 2))
        (down, across), (tap_down, tap_across) = self.stride, self.dilation
        return np.moveaxis(every[:, ::down, ::across, :, ::tap_down, ::tap_across], 3, -1)

    def steps(self, shape: Shape) -> tuple[int, int]:
        """In elements: from one row of windows to the next, and from one column."""
        return self.stride[0] * shape[1] * shape[2], self.stride[1] * shape[2]

    def tap_steps(self, shape: Shape) -> tuple[int, int]:
        return self.dilation[0] * shape[1] * shape[2], self.dilation[1] * shape[2]


def convolved(views: Array, weights: Array) -> Array:
    """`weights` are by output channel, the tap's row and column, and input channel."""
    flat = views.reshape(-1, weights[0].size) @ weights.reshape(len(weights), -1).T
    return np.asarray(flat.reshape(*views.shape[:3], -1))


def convolved_depthwise(views: Array, weights: Array) -> Array:
    """Each input channel has as many outputs as any other, and they stand together."""
    taps = weights.reshape(views.shape[-1], -1, *views.shape[3:5])
    places = np.ndindex(views.shape[3:5])
    sums = sum(
        views[:, :, :, row, column, :, None] * taps[..., row, column] for row, column in places
    )
    return np.reshape(sums, (*views.shape[:3], -1))
