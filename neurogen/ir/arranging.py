"""Operations that move elements about, and change none."""

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.elementwise import Elementwise, Select, Subtract
from neurogen.ir.node import Constant, Node, number


class Gather(Elementwise):
    """x[indices], of a vector that has a variable."""

    kind = "gather"

    def __init__(self, x: Node, indices: Node) -> None:
        if not x.name or indices.low < 0 or indices.high >= x.size:
            raise OverflowError(f"[{indices.low}, {indices.high}] reaches outside its vector")
        super().__init__(x, bounds=(x.low, x.high))
        self.operands, self.shape = (x, indices), indices.shape

    def exact(self, *operands: Array) -> Array:
        cases = np.broadcast_shapes(*(it.shape[:-1] for it in operands))
        x, indices = (np.broadcast_to(it, (*cases, it.shape[-1])) for it in operands)
        return np.take_along_axis(x, indices.astype(np.int64), -1)


class Concatenate(Node):
    kind = "concatenate"

    def __init__(self, *parts: Node) -> None:
        if len({part.frac_bits for part in parts}) > 1:
            raise ValueError("the parts differ in their fraction bits")
        bounds = min(part.low for part in parts), max(part.high for part in parts)
        super().__init__(parts, (sum(part.size for part in parts),), parts[0].frac_bits, bounds)

    def exact(self, *operands: Array) -> Array:
        cases = np.broadcast_shapes(*(part.shape[:-1] for part in operands))
        return np.concatenate([np.broadcast_to(p, (*cases, p.shape[-1])) for p in operands], -1)


def one_hot(index: Node, size: int, frac_bits: int) -> Node:
    """1 at `index`, and 0 elsewhere."""
    each = Constant(np.arange(size), 0).named("indices", "The classes' numbers")
    one, zero = number(1, frac_bits), number(0, frac_bits)
    return Select(Subtract(each, index), Select(Subtract(index, each), one, zero), zero)
