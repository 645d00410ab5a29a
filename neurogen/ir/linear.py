"""The matrix-vector product and the weight update: the operations that each CPU tunes."""

import numpy as np

from neurogen.fixed import INT16, INT32, INT64, UINT16, Array, clamp, half, narrowest
from neurogen.ir.elementwise import Coarsen, broadcast
from neurogen.ir.node import Bounds, Constant, Load, Node, StateField
from neurogen.ir.validation import check_shape


def _product_bounds(low: int, high: int, x: Node) -> tuple[int, int]:
    corners = [a * b for a in (low, high) for b in (x.low, x.high)]
    return min(corners), max(corners)


class Sum(Node):
    """A sum of products, each of which loses its lowest `product_shift` bits first.

    Dropping a byte lets 16 x 16-bit terms share a 32-bit sum, and saves an 8-bit CPU work.
    Positive and negative terms are bounded apart, so any order of summing is safe.
    """

    strides: tuple[int, int]
    """How far apart the weights of two sums are stored, and those of two terms."""

    def __init__(
        self,
        operands: tuple[Node, ...],
        shape: tuple[int, ...],
        frac_bits: int,
        bounds: Bounds,
        term: tuple[int, int],
        product_shift: int,
    ) -> None:
        check_shape(operands[-1], (operands[-1].size,))
        self.product_shift = product_shift
        types = (INT32, INT64) if operands[-1].storage.bits <= 16 else (INT64,)
        self.term = narrowest(*term, among=types)
        """The type of one product."""
        storage = narrowest(np.min(bounds[0]), np.max(bounds[1]), among=(self.term, INT64))
        super().__init__(operands, shape, frac_bits - product_shift, bounds, storage)

    def multiply(self, weights: Array, x: Array) -> Array:
        if self.product_shift:
            return np.asarray((weights * x[..., None, :] >> self.product_shift).sum(axis=-1))
        return _dot(weights, x)


def _dot(weights: Array, x: Array) -> Array:
    return np.asarray(x @ weights.T if weights.ndim == 2 else (weights @ x[..., None])[..., 0])


class MatVec(Sum):
    """weights x + bias, with both in flash and bounded by their values."""

    kind = "matvec"
    summary = "accumulators[j] = bias[j] + the sum over i of weights[i][j] x[i]"

    def __init__(self, weights: Constant, x: Node, bias: Constant, product_shift: int = 0) -> None:
        check_shape(weights, (*bias.shape, x.size))
        self.tables = self.weights, self.bias = weights, bias
        products = np.stack([weights.codes.astype(object) * end for end in (x.lows, x.highs)])
        corners, term = products >> product_shift, (products.min(), products.max())
        least = np.minimum(corners.min(axis=0), 0).sum(axis=1) + np.minimum(bias.codes, 0)
        most = np.maximum(corners.max(axis=0), 0).sum(axis=1) + np.maximum(bias.codes, 0)
        frac_bits = weights.frac_bits + x.frac_bits
        super().__init__((x,), bias.shape, frac_bits, (least, most), term, product_shift)
        self.strides = 1, self.size

    def exact(self, x: Array) -> Array:
        return np.asarray(self.multiply(self.weights.codes, x) + self.bias.codes)

    def real(self, x: Array) -> Array:
        return np.asarray(_dot(self.weights.real(), x) + self.bias.real())


class TrainableMatVec(Sum):
    """weights x, with weights in RAM that are bounded by their type.

    The lowest `guard_bits` of a weight only collect small updates; the product ignores them.
    """

    kind = "trainable_matvec"
    summary = "accumulators[j] = the sum over i of weights[j][i] x[i]"
    transposed = False

    def __init__(self, weights: Load, x: Node, guard_bits: int, product_shift: int) -> None:
        self.guard_bits = guard_bits
        term = _product_bounds(weights.low >> guard_bits, weights.high >> guard_bits, x)
        bounds = x.size * (term[0] >> product_shift), x.size * (term[1] >> product_shift)
        frac_bits = weights.frac_bits - guard_bits + x.frac_bits
        shape = (weights.size // x.size,)
        check_shape(weights, self.matrix(np.empty((*shape, x.size))).shape)
        super().__init__((weights, x), shape, frac_bits, bounds, term, product_shift)
        self.strides = (1, self.size) if self.transposed else (x.size, 1)
        # Rounding down loses half a step on average, which stored weights make up for.
        self._excess = half(guard_bits) * 2.0**-weights.frac_bits

    def matrix(self, weights: Array) -> Array:
        return weights.swapaxes(-1, -2) if self.transposed else weights

    def exact(self, weights: Array, x: Array) -> Array:
        return self.multiply(self.matrix(weights) >> self.guard_bits, x)

    def real(self, weights: Array, x: Array) -> Array:
        weights = self.matrix(weights)
        return _dot(weights - self._excess if self.guard_bits else weights, x)


class TransposedMatVec(TrainableMatVec):
    """x weights: from a value for each neuron, to one for each of their inputs."""

    summary = "accumulators[j] = the sum over i of weights[i][j] x[i]"
    transposed = True


class Distances(Sum):
    """The squared distance from 16-bit inputs to the top half of each row of `points`."""

    kind = "distances"
    summary = "accumulators[j] = the sum over i of (x[i] - weights[j][i])^2"

    def __init__(self, points: Load, x: Node) -> None:
        check_shape(x, points.shape[1:])
        narrowest(x.low, x.high, among=(INT16,))
        if points.frac_bits != x.frac_bits + 16:
            raise ValueError("the points are not in the units of the inputs")
        product_shift = 2 + x.size.bit_length()
        bounds = 0, x.size * (UINT16.high**2 >> product_shift)
        shape, self.strides = points.shape[:1], (x.size, 1)
        super().__init__((points, x), shape, 2 * x.frac_bits, bounds, (0, 0), product_shift)

    def exact(self, points: Array, x: Array) -> Array:
        gaps = x[..., None, :] - (points >> 16)
        return np.asarray((gaps**2 >> self.product_shift).sum(axis=-1))

    def real(self, points: Array, x: Array) -> Array:
        return np.asarray(((x[..., None, :] - points) ** 2).sum(axis=-1))


class SumOfSquares(Sum):
    kind = "sum_of_squares"
    summary = "The sum over i of x[i] x[i]"

    def __init__(self, x: Node, product_shift: int) -> None:
        largest = max(x.low**2, x.high**2)
        bounds = 0, x.size * (largest >> product_shift)
        super().__init__((x,), (), 2 * x.frac_bits, bounds, (0, largest), product_shift)

    def exact(self, x: Array) -> Array:
        return np.asarray((x**2 >> self.product_shift).sum(axis=-1, keepdims=True))

    def real(self, x: Array) -> Array:
        return np.asarray((x**2).sum(axis=-1, keepdims=True))


class Write(Node):
    """An addition to int32 state. It saturates, so the state's bounds hold for ever."""

    whole = slice(1, None)

    def __init__(self, field: StateField, *operands: Node) -> None:
        self.writes, state = field, Load(field)
        if field.storage != INT32:
            raise ValueError(f"{field.name} is not an int32, so nothing can be added to it")
        super().__init__((state, *operands), state.shape, state.frac_bits, (state.low, state.high))
        narrowest(operands[0].low, operands[0].high, among=(INT32,))


class Store(Node):
    """state = value, which its type must hold."""

    kind = "store"
    whole = slice(0)

    def __init__(self, field: StateField, value: Node) -> None:
        self.writes, state = field, Load(field)
        if value.frac_bits != state.frac_bits:
            raise ValueError(f"{state.name} is not in the units of its new value")
        value, bounds = broadcast(value, state.shape), (value.low, value.high)
        super().__init__((state, value), state.shape, state.frac_bits, bounds, state.storage)

    def exact(self, state: Array, value: Array) -> Array:
        return np.asarray(0 * state + value)


class Accumulate(Write):
    """state += change."""

    kind = "accumulate"
    whole = slice(0)

    def __init__(self, field: StateField, change: Node) -> None:
        super().__init__(field, broadcast(change, field.shape))

    def exact(self, state: Array, change: Array) -> Array:
        return clamp(self.real(state, change), self.low, self.high)

    def real(self, state: Array, change: Array) -> Array:
        return np.asarray(state + change)


class Update(Write):
    """weights[j][i] += step[j] x[i], rounded to nearest so that it has no bias."""

    kind = "update"
    summary = "weights[j][i] += steps[j] x[i], rounded and saturating"

    def __init__(self, weights: StateField, step: Node, x: Node) -> None:
        super().__init__(weights, step, x)
        check_shape(self, step.shape + x.shape)
        self.shift = step.frac_bits + x.frac_bits - weights.frac_bits
        if self.shift < 1:
            raise OverflowError("the weights are finer than their steps")
        self.by_mantissa = isinstance(step, Coarsen) and x.storage.bits <= 16 and self.shift == 8
        """Whether 16-bit multiplications and whole-byte shifts are enough."""
        low, high = _product_bounds(step.low, step.high, x)
        narrowest(low, high + half(self.shift))

    def exact(self, weights: Array, step: Array, x: Array) -> Array:
        change = (step[..., None] * x[..., None, :] + half(self.shift)) >> self.shift
        return clamp(weights + change, self.low, self.high)

    def real(self, weights: Array, step: Array, x: Array) -> Array:
        return np.asarray(weights + step[..., None] * x[..., None, :])


class Attract(Write):
    """points[j] += share[j] (x - points[j]), for shares from 0 to 1."""

    kind = "attract"
    summary = "weights[j][i] += shares[j] (x[i] - weights[j][i]), rounded"

    def __init__(self, points: StateField, shares: Node, x: Node) -> None:
        super().__init__(points, shares, x)
        check_shape(self, shares.shape + x.shape)
        self.shift = shares.frac_bits
        if shares.low < 0 or shares.high > 1 << self.shift or x.storage != INT16:
            raise OverflowError("a point could overshoot")

    def exact(self, points: Array, shares: Array, x: Array) -> Array:
        gap = (x[..., None, :] << 16) + half(16) - points
        return np.asarray(points + ((shares[..., None] * gap + half(self.shift)) >> self.shift))

    def real(self, points: Array, shares: Array, x: Array) -> Array:
        return np.asarray(points + shares[..., None] * (x[..., None, :] - points))
