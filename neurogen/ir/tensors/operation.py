"""What the operations on tensors share: a kernel each, and a place in the arena."""

from copy import copy
from itertools import count

import numpy as np

from neurogen.fixed import Array, Integer
from neurogen.ir.arranging import Reshape
from neurogen.ir.elementwise import variable
from neurogen.ir.node import Bounds, Constant, Node

Shape = tuple[int, int, int]
"""Rows, columns and channels. The channels run fastest."""
_SERIALS = count()


class TensorOperation(Node):
    """It takes its operands flat, as any array of the right size, and sees them as `given`."""

    summary: str
    weights: Constant | None = None
    """A table that each CPU's kernel holds in its own order."""
    terms = 0
    """Its multiply-adds."""
    lead: int | None = 0
    """How many elements before an operand its result must start, to overwrite it as it goes."""

    def __init__(
        self,
        operands: tuple[Node, ...],
        given: Shape,
        output: Shape,
        bounds: Bounds,
        storage: Integer,
    ) -> None:
        self.given, self.output = given, output
        self.serial = next(_SERIALS)
        """Tells its kernel from any other of the same name."""
        for x in operands:
            if x.size != given[0] * given[1] * given[2]:
                raise ValueError(f"{x.size} values are not of the shape {given}")
        super().__init__(operands, output, 0, bounds, storage)

    @property
    def room(self) -> int:
        """How many elements its kernel may write."""
        return self.size

    def may_overwrite(self, gap: int) -> bool:
        """Whether its result may overlap an operand that starts `gap` elements after it."""
        return self.lead is not None and gap >= self.lead

    def flattened(self) -> Node:
        """As a function's result, which has no room to spare."""
        flat = Reshape(self, (self.size,))
        if self.room > self.size:
            return variable(flat, "outputs", f"{self.name}, out of the arena", self.storage)
        own = copy(self)
        own.shape, own.axes, own.lows, own.highs = flat.shape, 1, flat.lows, flat.highs
        return own

    def exact(self, *operands: Array) -> Array:
        cases = operands[0].shape[: -self.operands[0].axes]
        tensors = (it.reshape(-1, *self.given).astype(np.int64, copy=False) for it in operands)
        return self.compute(*tensors).reshape(cases + self.shape)

    def compute(self, *tensors: Array) -> Array:
        """Each has an axis of cases, and then the shape that is `given`."""
        raise NotImplementedError


def channel_bounds(x: Node, channels: int) -> tuple[Array, Array]:
    """Those of x's elements, when they are taken as this many channels."""
    lows, highs = (
        np.resize(ends.astype(np.int64), np.lcm(len(ends), channels)).reshape(-1, channels)
        for ends in (x.lows, x.highs)
    )
    return lows.min(axis=0), highs.max(axis=0)
