"""Operations on the rows of a matrix: reading one, writing one, and making a number of each."""

import numpy as np

from neurogen.fixed import INT16, INT32, Array, narrowest
from neurogen.ir.elementwise import Elementwise
from neurogen.ir.node import Load, Node, StateField
from neurogen.ir.validation import check_shape


def _check_row(matrix: Node, index: Node) -> None:
    check_shape(index, ())
    if len(matrix.shape) != 2 or index.low < 0 or index.high >= matrix.shape[0]:
        raise OverflowError(f"[{index.low}, {index.high}] reaches outside its matrix")


def _marked(matrix: Array, index: Array) -> Array:
    return np.asarray(np.arange(matrix.shape[-2]) == index)[..., None]


class Row(Elementwise):
    """matrix[index]"""

    kind = "row"
    whole = slice(None)

    def __init__(self, matrix: Node, index: Node) -> None:
        _check_row(matrix, index)
        super().__init__(matrix, index, bounds=(matrix.lows, matrix.highs), shape=matrix.shape[1:])

    def exact(self, matrix: Array, index: Array) -> Array:
        return np.asarray((matrix * _marked(matrix, index)).sum(axis=-2))


class StoreRow(Node):
    """state[index] = row, which its type must hold."""

    kind = "store_row"
    whole = slice(1, 2)

    def __init__(self, field: StateField, index: Node, row: Node) -> None:
        self.writes, state = field, Load(field)
        _check_row(state, index)
        check_shape(row, state.shape[1:])
        if row.frac_bits != state.frac_bits:
            raise ValueError(f"{state.name} is not in the units of its new row")
        bounds = row.low, row.high
        super().__init__((state, index, row), state.shape, state.frac_bits, bounds, state.storage)

    def exact(self, state: Array, index: Array, row: Array) -> Array:
        return np.where(_marked(state, index), row[..., None, :], state)


class RowMaxima(Node):
    kind = "row_maxima"
    whole = slice(0)

    def __init__(self, x: Node) -> None:
        count, _ = x.shape
        super().__init__((x,), (count,), x.frac_bits, (x.low, x.high))

    def exact(self, x: Array) -> Array:
        return np.asarray(x.max(axis=-1))


class SquaredNorms(Node):
    """Each row's sum of squares, which lose their lowest `product_shift` bits first."""

    kind = "squared_norms"
    whole = slice(0)

    def __init__(self, x: Node, product_shift: int) -> None:
        (count, size), self.product_shift = x.shape, product_shift
        narrowest(x.low, x.high, among=(INT16,))
        bounds = 0, size * (max(x.low**2, x.high**2) >> product_shift)
        super().__init__((x,), (count,), 2 * x.frac_bits - product_shift, bounds, INT32)

    def exact(self, x: Array) -> Array:
        return np.asarray((x**2 >> self.product_shift).sum(axis=-1))

    def real(self, x: Array) -> Array:
        return np.asarray((x**2).sum(axis=-1))
