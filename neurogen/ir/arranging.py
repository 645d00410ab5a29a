"""Operations that move elements about, and change none."""

import math

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.elementwise import Copy, Elementwise, Select, Subtract
from neurogen.ir.node import Constant, Node, number
from neurogen.ir.validation import check_flat, check_shape


class Reshape(Copy):
    """The same elements in the same order, with the last axis running fastest."""

    only_reformats = False

    def __init__(self, x: Node, shape: tuple[int, ...]) -> None:
        if math.prod(shape) != x.size:
            raise ValueError(f"{x.name or x.kind} has the shape {x.shape}, unlike {shape} in size")
        repeats, rest = divmod(math.prod(shape[-1:]), len(x.lows))
        bounds = (x.low, x.high) if rest else (np.tile(x.lows, repeats), np.tile(x.highs, repeats))
        super().__init__(x, bounds=bounds, shape=shape)
        self.storage = x.storage

    def exact(self, x: Array) -> Array:
        cases = x.shape[: -self.operands[0].axes]
        return x.reshape(cases + (self.shape or (1,)))


class Gather(Elementwise):
    """x[indices]"""

    kind = "gather"
    whole = slice(1)

    def __init__(self, x: Node, indices: Node) -> None:
        check_shape(x, (x.size,))
        check_flat(indices)
        if indices.low < 0 or indices.high >= x.size:
            raise OverflowError(f"[{indices.low}, {indices.high}] reaches outside its vector")
        super().__init__(x, indices, bounds=(x.low, x.high), shape=indices.shape)

    def exact(self, *operands: Array) -> Array:
        cases = np.broadcast_shapes(*(it.shape[:-1] for it in operands))
        x, indices = (np.broadcast_to(it, (*cases, it.shape[-1])) for it in operands)
        return np.take_along_axis(x, indices.astype(np.int64), -1)


class Slice(Elementwise):
    """`count` neighbours in a vector, or with None one element."""

    kind = "slice"
    whole = slice(1)

    def __init__(self, x: Node, start: int, count: int | None = None) -> None:
        check_shape(x, (x.size,))
        self.start, self._part = start, slice(start, start + (count or 1))
        if not 0 <= start < self._part.stop <= x.size:
            raise OverflowError("a slice reaches outside its vector")
        bounds = x.lows[self._part], x.highs[self._part]
        super().__init__(x, bounds=bounds, shape=(count,) if count else ())

    def exact(self, x: Array) -> Array:
        return np.broadcast_to(x, (*x.shape[:-1], self.operands[0].size))[..., self._part]


class Concatenate(Node):
    kind = "concatenate"
    whole = slice(0)

    def __init__(self, *parts: Node) -> None:
        check_flat(*parts)
        if len({part.frac_bits for part in parts}) > 1:
            raise ValueError("the parts differ in their fraction bits")
        bounds = np.hstack([it.lows for it in parts]), np.hstack([it.highs for it in parts])
        super().__init__(parts, (sum(part.size for part in parts),), parts[0].frac_bits, bounds)

    def exact(self, *operands: Array) -> Array:
        cases = np.broadcast_shapes(*(part.shape[:-1] for part in operands))
        return np.concatenate([np.broadcast_to(p, (*cases, p.shape[-1])) for p in operands], -1)


def one_hot(index: Node, size: int, frac_bits: int) -> Node:
    """1 at `index`, and 0 elsewhere."""
    each = Constant(np.arange(size), 0).named("indices", "The classes' numbers")
    one, zero = number(1, frac_bits), number(0, frac_bits)
    return Select(Subtract(each, index), Select(Subtract(index, each), one, zero), zero)
