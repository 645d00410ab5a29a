"""Points of 16 bits, a row each. They take half the state of those that `Attract` moves."""

import numpy as np

from neurogen.fixed import INT16, INT32, UINT16, Array, half, narrowest
from neurogen.ir.node import Load, Node, StateField
from neurogen.ir.validation import check_shape


def _check_alike(points: Load, x: Node) -> None:
    check_shape(x, points.shape[1:])
    narrowest(x.low, x.high, among=(INT16,))
    if (points.storage, points.frac_bits) != (INT16, x.frac_bits):
        raise ValueError(f"{points.name} is not in the format of {x.name}")


class RowDistances(Node):
    """The squared distance from x to each row of `points`. Each square loses its lowest byte."""

    kind = "row_distances"
    product_shift = 8

    def __init__(self, points: Load, x: Node) -> None:
        _check_alike(points, x)
        bounds = 0, x.size * (UINT16.high**2 >> self.product_shift)
        frac_bits = 2 * x.frac_bits - self.product_shift
        super().__init__((points, x), points.shape[:1], frac_bits, bounds, INT32)

    def exact(self, points: Array, x: Array) -> Array:
        return np.asarray(((x[..., None, :] - points) ** 2 >> self.product_shift).sum(axis=-1))

    def real(self, points: Array, x: Array) -> Array:
        return np.asarray(((x[..., None, :] - points) ** 2).sum(axis=-1))


class MoveRow(Node):
    """points[row] += share (x - points[row]), rounded, for a share from 0 to 1."""

    kind = "move_row"
    whole = slice(1, None)
    shift = 14
    """The share's fraction bits: as many as keep its product with a gap within an int32."""

    def __init__(self, points: StateField, row: Node, share: Node, x: Node) -> None:
        self.writes, state = points, Load(points)
        _check_alike(state, x)
        for scalar in (row, share):
            check_shape(scalar, ())
        if row.low < 0 or row.high >= points.shape[0]:
            raise OverflowError(f"[{row.low}, {row.high}] reaches outside {points.name}")
        if share.frac_bits != self.shift or share.low < 0 or share.high > 1 << self.shift:
            raise OverflowError("a point could overshoot")
        bounds = state.low, state.high
        super().__init__((state, row, share, x), state.shape, state.frac_bits, bounds, INT16)

    def _steps(self, points: Array, row: Array, share: Array, x: Array) -> Array:
        shares = np.where(np.arange(self.shape[0]) == row, share, 0)
        return np.asarray(shares[..., None] * (x[..., None, :] - points))

    def exact(self, points: Array, *others: Array) -> Array:
        return np.asarray(points + (self._steps(points, *others) + half(self.shift) >> self.shift))

    def real(self, points: Array, *others: Array) -> Array:
        return np.asarray(points + self._steps(points, *others))
