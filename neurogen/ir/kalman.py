"""The steps of a Kalman filter whose state is a neuron's weights, with covariance P.

P is symmetric, so only its lower triangle is held, row after row. With u = P z / sqrt(1 + z P z),
a sample takes u u from P, which keeps it symmetric. No element of u can exceed the root of its
variance, so one format suits it however much is known.
"""

import numpy as np

from neurogen.fixed import INT16, INT32, Array, Codes, Integer, clamp, half, narrowest
from neurogen.ir.elementwise import Elementwise, multiply_high
from neurogen.ir.linear import Write
from neurogen.ir.node import Load, Node, StateField
from neurogen.ir.validation import check_shape

COVARIANCE_FRAC_BITS, GAIN_FRAC_BITS, WEIGHT_FRAC_BITS = 16, 24, 30
MAX_VARIANCE = 15 << 10
"""Its root fits u."""
MAX_TERMS, INPUT, INPUT_FRAC_BITS = 63, Integer(24), range(7, 21)
"""Within these, 1 + z P z fits 62 bits."""


def triangle(matrix: Array) -> Array:
    return matrix[(..., *np.tril_indices(matrix.shape[-1]))]


def places(size: int) -> Codes:
    """Where the triangle holds each element of the whole matrix."""
    row, column = np.sort(np.indices((size, size)), axis=0)[::-1]
    return np.asarray(row * (row + 1) // 2 + column)


def _bit_length(x: Array) -> Array:
    high = x >> 31  # A float64 cannot hold all of x.
    return np.where(high > 0, 31 + np.frexp(high)[1], np.frexp(x)[1]).astype(np.int64)


def _shifted(x: Array, left: Array) -> Array:
    return np.asarray(x << np.maximum(left, 0) >> np.maximum(-left, 0))


def _inverse_root(x: Array) -> Array:
    """From Q32, between 1/4 and 1, to Q30. It errs low, so that P never loses too much."""
    root = 2289217569 - (x * 1307817542 >> 32)
    for _ in range(3):
        root = root * ((3 << 28) - (x * (root * root >> 32) >> 32)) >> 32 << 3
    return np.asarray(root - 16)


def _scaled_up(x: Array, bits: int) -> Array:
    return clamp(x, INT32.low >> bits, INT32.high >> bits) << bits


class Energy(Elementwise):
    """x . x, in Q7. It is an expression, so the C computes it only where a `Select` needs it."""

    kind = "energy"
    whole = slice(1)

    def __init__(self, x: Node) -> None:
        narrowest(x.storage.low, x.storage.high, among=(INT16,))
        self.shift = 2 * x.frac_bits - 7
        super().__init__(x, frac_bits=7, bounds=(0, x.size << 30 >> self.shift), shape=())

    def exact(self, x: Array) -> Array:
        return np.asarray((x * x >> self.shift).sum(axis=-1, keepdims=True))

    def real(self, x: Array) -> Array:
        return np.asarray((x * x).sum(axis=-1, keepdims=True))


class KalmanStep(Node):
    """Its kernel is in templates/targets/kalman.j2."""

    helpers = "kalman.h"
    terms: int
    parameters: str
    """The kernel's."""


class Gain(KalmanStep):
    """u, and then one more element: 1 / sqrt(1 + z P z), which is the sample's weight.

    z is x, and then 1 if there is a `bias`. The weight has `WEIGHT_FRAC_BITS`. Should P not be
    positive along z, all are zero.
    """

    kind = "gain"
    summary = "gain = P z / sqrt(1 + z P z), and then 1 over that root"

    def __init__(self, covariance: Load, x: Node, *, bias: bool) -> None:
        self.terms, self.one = x.size + bias, bias << x.frac_bits
        """z ends in this, if it is not 0."""
        check_shape(covariance, (self.terms * (self.terms + 1) // 2,))
        narrowest(x.low, max(x.high, self.one), among=(min(x.storage, INPUT),))
        if self.terms > MAX_TERMS or x.frac_bits not in INPUT_FRAC_BITS:
            raise OverflowError("z P z may not fit 64 bits")
        self.parameters = f"const int32_t *covariance, const {x.storage.name}_t *x, int32_t *gain"
        self.unit_bits = COVARIANCE_FRAC_BITS + 2 * x.frac_bits
        """The fraction bits of z P z."""
        self.factor_bits = 8 - x.frac_bits
        """From the weight to the factor whose high product with P z is a quarter of u."""
        self.places, self.scratch_bytes = places(self.terms), 8 * self.terms
        lows = np.array([INT32.low] * self.terms + [0], object)
        highs = np.array([INT32.high] * self.terms + [1 << WEIGHT_FRAC_BITS], object)
        super().__init__((covariance, x), lows.shape, GAIN_FRAC_BITS, (lows, highs), INT32)

    def _times(self, covariance: Array, x: Array, one: int) -> tuple[Array, Array]:
        """z, and P z."""
        z = np.concatenate([x, 0 * x[..., :1] + one], axis=-1)[..., : self.terms]
        return z, (covariance[..., self.places] * z[..., None, :]).sum(axis=-1)

    def exact(self, covariance: Array, x: Array) -> Array:
        z, wide = self._times(covariance, x, self.one)
        largest = (wide ^ wide >> 63).max(axis=-1, keepdims=True)
        dropped = np.maximum(_bit_length(largest) - 31, 0)
        product, unit_bits = wide >> dropped, self.unit_bits - dropped // 2 * 2
        spread = (product * z).sum(axis=-1, keepdims=True) << dropped % 2
        variance = np.maximum(spread, 0) + (1 << unit_bits)
        halvings = (_bit_length(variance) - unit_bits + 1) // 2
        root = _inverse_root(_shifted(variance, 32 - 2 * halvings - unit_bits)) * (spread >= 0)
        factor = np.minimum(_shifted(root, self.factor_bits + dropped - halvings), INT32.high)
        gain = _scaled_up(multiply_high(product, factor), 2)
        return np.concatenate([gain, root >> halvings], axis=-1)

    def real(self, covariance: Array, x: Array) -> Array:
        z, product = self._times(covariance, x, 1)
        weight = (1 + (product * z).sum(axis=-1, keepdims=True)) ** -0.5
        as_held = np.ldexp(weight, WEIGHT_FRAC_BITS - GAIN_FRAC_BITS)
        return np.concatenate([product * weight, as_held], axis=-1)


class Correct(KalmanStep, Write):
    """weights[j][i] += innovations[j] gain[first + i].

    Unless it must be `fine`, a change is made of its product's top word, which is far quicker.
    """

    kind = "correct"
    summary = "weights[j][i] += innovations[j] gain[i], saturating"
    parameters = "int32_t *weights, const int32_t *innovations, const int32_t *gain"

    def __init__(
        self, weights: StateField, innovations: Node, gain: Gain, first: int, *, fine: bool
    ) -> None:
        super().__init__(weights, innovations, gain)
        self.first, self.terms = first, self.size // innovations.size
        self.shift = innovations.frac_bits + gain.frac_bits - weights.frac_bits
        self.rounded_at = self.shift if fine or self.shift > 32 else 32
        if self.shift < 2 or first + self.terms > gain.terms:
            raise OverflowError("the weights do not suit their gain")

    def _outer(self, innovations: Array, gain: Array) -> Array:
        outer = innovations[..., None] * gain[..., None, self.first : self.first + self.terms]
        return np.asarray(outer.reshape(*outer.shape[:-2], *self.shape))

    def exact(self, weights: Array, innovations: Array, gain: Array) -> Array:
        shift = self.rounded_at
        change = _scaled_up(
            self._outer(innovations, gain) + half(shift) >> shift, shift - self.shift
        )
        return clamp(weights + change, self.low, self.high)

    def real(self, weights: Array, innovations: Array, gain: Array) -> Array:
        return np.asarray(weights + self._outer(innovations, gain))


class Propagate(KalmanStep, Write):
    """P loses u u if `taken` is zero or more. Then each variance that is under `ceiling` gains
    `noise`, but for a bias's, which gains `bias_noise` up to half of `MAX_VARIANCE`.
    """

    kind = "propagate"
    summary = "P -= gain gain if the sample is taken; then the weights may drift"
    parameters = (
        "int32_t *covariance, const int32_t *gain,\n"
        "    int32_t taken, int32_t noise, int32_t ceiling, int32_t bias_noise"
    )
    bias_ceiling = MAX_VARIANCE << COVARIANCE_FRAC_BITS - 1

    def __init__(self, covariance: StateField, gain: Gain, taken: Node, *drift: Node) -> None:
        """`drift` is the noise, the ceiling and the bias's noise."""
        super().__init__(covariance, gain, taken, *drift)
        if any(it.low < 0 or it.high > self.bias_ceiling for it in drift):
            raise OverflowError("a variance may outgrow the gain's format")
        self.terms, self.has_bias = gain.terms, bool(gain.one)
        self.rows, self.columns = np.tril_indices(gain.terms)
        self._is_bias = (self.columns == gain.terms - 1) & self.has_bias

    def _drifted(self, held: Array, drift: tuple[Array, ...], bias_ceiling: float) -> Array:
        noise = np.where(self._is_bias, drift[2], drift[0]) * (self.rows == self.columns)
        return np.asarray(held + noise * (held < np.where(self._is_bias, bias_ceiling, drift[1])))

    def exact(self, held: Array, gain: Array, taken: Array, *drift: Array) -> Array:
        lost = multiply_high(gain[..., self.rows], gain[..., self.columns]) * (taken >= 0)
        return self._drifted(clamp(held - lost, self.low, self.high), drift, self.bias_ceiling)

    def real(self, held: Array, gain: Array, taken: Array, *drift: Array) -> Array:
        lost = gain[..., self.rows] * gain[..., self.columns] * (taken >= 0)
        return self._drifted(held - lost, drift, MAX_VARIANCE / 2)
