"""Operations whose every output is made of the elements at its own place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurogen.fixed import INT8, INT16, UINT8, Array, Codes, narrowest
from neurogen.ir.node import Constant, Node
from neurogen.ir.tensors.operation import Shape, TensorOperation, channel_bounds
from neurogen.ir.tensors.rescaling import Levels, Rescaling


class Term(NamedTuple):
    x: Node
    zero: int
    rescaling: Rescaling
    """To the fine scale on which it is added."""


class Residual(TensorOperation):
    """The sum of two tensors, or of one and a `table` that has an offset for each channel."""

    kind, summary = "residual", "The sum, element by element"

    def __init__(
        self,
        terms: Sequence[Term],
        given: Shape,
        lift: int,
        rescaling: Rescaling,
        levels: Levels,
        table: Constant | None = None,
    ) -> None:
        self.addends, self.lift, self.rescaling, self.levels = terms, lift, rescaling, levels
        self.table, self.tables = table, (table,) if table else ()
        if any(len(it.multipliers) > 1 for it in (rescaling, *(it.rescaling for it in terms))):
            raise ValueError("a sum's channels share their scales")
        if table and table.size != given[2]:
            raise ValueError("its offsets are not one for each channel")
        lows, highs = zip(*(channel_bounds(it.x, given[2]) for it in terms), strict=True)
        for low, high, it in zip(lows, highs, terms, strict=True):
            it.rescaling.check(low - it.zero << lift, high - it.zero << lift)
        rescaling.check(self._sums(*lows), self._sums(*highs))
        bounds = self.compute(*lows), self.compute(*highs)
        super().__init__(tuple(it.x for it in terms), given, given, bounds, levels.integer)

    def _sums(self, *tensors: Array) -> Array:
        each = zip(tensors, self.addends, strict=True)
        total = sum(it.rescaling(x - it.zero << self.lift) for x, it in each)
        return np.asarray(total + (self.table.codes if self.table else 0))

    def compute(self, *tensors: Array) -> Array:
        return self.levels.coded(self.rescaling(self._sums(*tensors)))


class Translate(TensorOperation):
    """table[x - first], for any function of one code."""

    kind, summary = "translate", "Each code's entry in the table"

    def __init__(self, x: Node, given: Shape, table: Codes, first: int) -> None:
        if x.low < first or x.high - first >= len(table):
            raise OverflowError(f"[{x.low}, {x.high}] reaches outside the table")
        storage = narrowest(int(table.min()), int(table.max()), (UINT8, INT8, INT16))
        self.first, self.table = first, Constant(table, 0, storage)
        ends = zip(*channel_bounds(x, given[2]), strict=True)
        parts = [table[low - first : high - first + 1] for low, high in ends]
        bounds = np.array([it.min() for it in parts]), np.array([it.max() for it in parts])
        super().__init__((x,), given, given, bounds, storage)
        self.tables = (self.table,)

    def compute(self, *tensors: Array) -> Array:
        return np.asarray(self.table.codes[tensors[0] - self.first])
