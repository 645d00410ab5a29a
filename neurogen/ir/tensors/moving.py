"""Operations that move a tensor's elements about."""

import numpy as np

from neurogen.fixed import INT8, UINT8, Array
from neurogen.ir.node import Node
from neurogen.ir.tensors.operation import Shape, TensorOperation, channel_bounds
from neurogen.ir.tensors.window import padded, padded_shape


class Pad(TensorOperation):
    """Surround x with the code of its zero. If `unsigned`, signed bytes are raised by 128."""

    kind, summary = "pad", "x, with a border"

    def __init__(
        self, x: Node, given: Shape, padding: list[int], zero: int, unsigned: bool
    ) -> None:
        self.padding, self.offset = padding, -INT8.low * (unsigned and x.storage == INT8)
        self.zero = zero + self.offset
        lows, highs = (it + self.offset for it in channel_bounds(x, given[2]))
        bounds = np.minimum(lows, self.zero), np.maximum(highs, self.zero)
        storage = UINT8 if self.offset else x.storage
        super().__init__((x,), given, padded_shape(given, padding), bounds, storage)

    def may_overwrite(self, gap: int) -> bool:
        """Its kernel works from the end."""
        return gap <= 0

    def compute(self, *tensors: Array) -> Array:
        return padded(tensors[0] + self.offset, self.padding, self.zero)


class Transpose(TensorOperation):
    """Swap the columns and the channels."""

    kind, summary, lead = "transpose", "x, with its last two axes swapped", None

    def __init__(self, x: Node, given: Shape) -> None:
        super().__init__((x,), given, (given[0], given[2], given[1]), (x.low, x.high), x.storage)

    def compute(self, *tensors: Array) -> Array:
        return tensors[0].swapaxes(2, 3)
