"""The matrix-vector product and the weight update: the operations that each CPU tunes."""

import numpy as np

from neurogen.fixed import INT32, INT64, Array, clamp, half, narrowest
from neurogen.graph.elementwise import Coarsen
from neurogen.graph.node import Constant, Node, State


def _product_bounds(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


class Sum(Node):
    """A sum of products, each of which loses its lowest `drop` bits first.

    Dropping a byte lets 16 x 16-bit terms share a 32-bit sum, and saves an 8-bit CPU work.
    Positive and negative terms are bounded apart, so any order of summing is safe.
    """

    def __init__(
        self,
        operands: tuple[Node, ...],
        shape: tuple[int, ...],
        fraction: int,
        bounds: tuple[int, int],
        term: tuple[int, int],
        drop: int,
    ) -> None:
        self.drop = drop
        types = (INT32, INT64) if operands[-1].storage.bits <= 16 else (INT64,)
        self.term = narrowest(*term, among=types)
        """The type of one product."""
        storage = narrowest(*bounds, among=types)
        super().__init__(operands, shape, fraction - drop, bounds, storage)

    def multiply(self, weights: Array, x: Array) -> Array:
        if self.drop:
            return np.asarray((weights * x[..., None, :] >> self.drop).sum(axis=-1))
        return _dot(weights, x)


def _dot(weights: Array, x: Array) -> Array:
    return np.asarray(x @ weights.T if weights.ndim == 2 else (weights @ x[..., None])[..., 0])


class Product(Sum):
    """weights x + bias, with both in flash and bounded by their values."""

    kind = "product"
    summary = "sums[j] = bias[j] + the sum over i of weights[i][j] x[i]"

    def __init__(self, weights: Constant, x: Node, bias: Constant, drop: int = 0) -> None:
        self.weights, self.bias = self.tables = weights, bias
        corners = np.stack([weights.codes.astype(object) * end >> drop for end in (x.low, x.high)])
        least = np.minimum(corners.min(axis=0), 0).sum(axis=1) + np.minimum(bias.codes, 0)
        most = np.maximum(corners.max(axis=0), 0).sum(axis=1) + np.maximum(bias.codes, 0)
        term = _product_bounds((weights.low, weights.high), (x.low, x.high))
        bounds = int(least.min()), int(most.max())
        super().__init__((x,), bias.shape, weights.fraction + x.fraction, bounds, term, drop)

    def exact(self, *operands: Array) -> Array:
        return np.asarray(self.multiply(self.weights.codes, operands[0]) + self.bias.codes)

    def real(self, *operands: Array) -> Array:
        return np.asarray(_dot(self.weights.real(), operands[0]) + self.bias.real())


class LearnedProduct(Sum):
    """weights x, with weights in RAM that are bounded by their type.

    The lowest `spare` bits of a weight only collect small updates; the product ignores them.
    """

    kind = "learned_product"
    summary = "sums[j] = the sum over i of weights[j][i] x[i]"

    def __init__(self, weights: State, x: Node, spare: int, drop: int) -> None:
        self.spare = spare
        term = _product_bounds((weights.low >> spare, weights.high >> spare), (x.low, x.high))
        bounds = x.size * (term[0] >> drop), x.size * (term[1] >> drop)
        fraction = weights.fraction - spare + x.fraction
        super().__init__((weights, x), weights.shape[:1], fraction, bounds, term, drop)

    def exact(self, *operands: Array) -> Array:
        return self.multiply(operands[0] >> self.spare, operands[1])

    def real(self, *operands: Array) -> Array:
        # Rounding down loses half a step on average, which stored weights make up for.
        excess = half(self.spare) * 2.0 ** -self.operands[0].fraction
        return _dot(operands[0] - excess, operands[1])


class SumOfSquares(Sum):
    kind = "sum_of_squares"
    summary = "The sum over i of x[i] x[i]"

    def __init__(self, x: Node, drop: int) -> None:
        largest = max(x.low**2, x.high**2)
        bounds = 0, x.size * (largest >> drop)
        super().__init__((x,), (), 2 * x.fraction, bounds, (0, largest), drop)

    def exact(self, *operands: Array) -> Array:
        return np.asarray((operands[0] ** 2 >> self.drop).sum(axis=-1, keepdims=True))

    def real(self, *operands: Array) -> Array:
        return np.asarray((operands[0] ** 2).sum(axis=-1, keepdims=True))


class Write(Node):
    """An addition to int32 state. It saturates, so the state's bounds hold for ever."""

    def __init__(self, state: State, *operands: Node) -> None:
        self.writes = state
        super().__init__((state, *operands), state.shape, state.fraction, (state.low, state.high))
        narrowest(operands[0].low, operands[0].high, among=(INT32,))


class Accumulate(Write):
    """state += change."""

    kind = "accumulate"

    def exact(self, *operands: Array) -> Array:
        return clamp(self.real(*operands), self.low, self.high)

    def real(self, *operands: Array) -> Array:
        return np.asarray(operands[0] + operands[1])


class Update(Write):
    """weights[j][i] += step[j] x[i], rounded to nearest so that it has no bias."""

    kind = "update"
    summary = "weights[j][i] += steps[j] x[i], rounded and saturating"

    def __init__(self, weights: State, step: Node, x: Node) -> None:
        super().__init__(weights, step, x)
        self.shift = step.fraction + x.fraction - weights.fraction
        self.by_mantissa = isinstance(step, Coarsen) and x.storage.bits <= 16 and self.shift == 8
        """Whether 16-bit multiplications and whole-byte shifts are enough."""
        low, high = _product_bounds((step.low, step.high), (x.low, x.high))
        narrowest(low, high + half(self.shift))

    def exact(self, *operands: Array) -> Array:
        weights, step, x = operands
        change = (step[..., None] * x[..., None, :] + half(self.shift)) >> self.shift
        return clamp(weights + change, self.low, self.high)

    def real(self, *operands: Array) -> Array:
        weights, step, x = operands
        return np.asarray(weights + step[..., None] * x[..., None, :])
