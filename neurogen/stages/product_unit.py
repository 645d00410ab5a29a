"""The product unit: each input to the power of its weight, all multiplied together.

With negative inputs that is complex, and the unit takes the real part:
2^(sum of v log2|z|) * cos(pi * sum of v over the negative z).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neurogen.fixed import INT32, INT64, Array, Codes, to_codes
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Log2,
    Lookup,
    Multiply,
    Select,
    Wrap,
    fit,
    magnitude,
    rescale,
    saturate,
    variable,
)
from neurogen.ir.linear import MatVec
from neurogen.ir.node import Constant, Node, number
from neurogen.records import Words
from neurogen.stages.formats import WIDE, Calibration, Encoded, Width
from neurogen.stages.layer import FloatLayer, Layer, Neurons

SMALLEST = 2.0**-16
"""An input nearer to zero than this counts as this, since zero has no logarithm."""
_NET_FRAC_BITS = 24
_FRAC_BITS, _GAP = 20, 12
_MIN_POWER, _MAX_POWER = -16, 15


def _sampled(function: Callable[[Array], Array], span: int, name: str, note: str) -> Constant:
    points = np.ldexp(np.arange((span << (_FRAC_BITS - _GAP)) + 1), _GAP - _FRAC_BITS)
    return Constant(to_codes(function(points), _NET_FRAC_BITS), _NET_FRAC_BITS, INT32).named(
        name, note
    )


def log2_table() -> Constant:
    return _sampled(lambda x: np.log2(1 + x), 1, "log2_table", "log2, from 1 to 2")


def _cos_pi(turns: Array) -> Array:
    return np.asarray(np.cos(np.pi * turns))


def _net(x: Node, exponents: Codes, frac_bits: int, bias: Codes, layer: int) -> Node:
    """Build the product of x^exponents, plus a bias in Q24."""
    weights = Constant(exponents, frac_bits).named(
        f"weights_{layer}", "The exponents, an input at a time"
    )
    zeros = Constant(np.zeros_like(bias), 0, INT32).named("zeros", "No bias within the product")
    size = saturate(magnitude(x), 0, INT32.high)
    size = Clamp(size, max(round(SMALLEST * 2.0**x.frac_bits), 1))
    logs = variable(Log2(size, log2_table()), "logs", f"log2 |{x.name}|", INT32)
    negative = Select(x, number(0, _FRAC_BITS), number(1, _FRAC_BITS))
    signs = variable(negative, "negative", f"1 where {x.name} is negative", INT32)

    power = rescale(MatVec(weights, logs, zeros).named("power", f"{weights.name} logs"), _FRAC_BITS)
    power = saturate(power, _MIN_POWER << _FRAC_BITS, (_MAX_POWER << _FRAC_BITS) - 1)
    power = variable(power, "limited", "the power, within what the sums below can hold")
    # The real reading takes all of 2^power from the first factor.
    octaves = Constant(1 << np.arange(_MAX_POWER - _MIN_POWER), -_MIN_POWER)
    octaves.named("octaves", "The powers of two")
    whole = Lookup(rescale(power, 0, rounded=False), octaves, _MIN_POWER, 0, np.exp2)
    table = _sampled(np.exp2, 1, "exp2_table", "2^x, from 0 to 1")
    rest = Lookup(Wrap(power, _FRAC_BITS), table, 0, _GAP, np.ones_like)
    modulus = rescale(Multiply(whole, rest), _FRAC_BITS).named("magnitude", "2^power")

    turns = rescale(
        MatVec(weights, signs, zeros).named("turns", f"{weights.name} negative"), _FRAC_BITS
    )
    table = _sampled(_cos_pi, 2, "cos_table", "cos(pi x), from 0 to 2")
    phase = Lookup(Wrap(turns, _FRAC_BITS + 1), table, 0, _GAP, _cos_pi)
    offsets = Constant(bias, _NET_FRAC_BITS).named(f"bias_{layer}", "Added to the product")
    net = Add(fit(Multiply(modulus, phase), _NET_FRAC_BITS, INT64), offsets)
    return variable(net, f"net_{layer}", f"magnitude * cos(pi turns) + {offsets.name}", INT64)


class ProductUnits(Neurons):
    kind = unit = "product"

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        exponents, bias = self.arrays(x)
        return _net(x, exponents, self.weight_frac_bits, bias + rounding, number)

    @property
    def words(self) -> Words:
        return Words(adjective="product-unit")


@dataclass(frozen=True)
class FloatProductUnits(FloatLayer):
    """The formula stands here again, in polar form, because a gradient needs its two factors."""

    scales_inputs = False

    def _polar(self, x: Array) -> tuple[Array, Array, Array]:
        logs = np.log(np.maximum(np.abs(x), SMALLEST))
        size = np.exp(np.clip(self.weights @ logs, np.log(SMALLEST), -np.log(2 * SMALLEST)))
        return logs, size, np.pi * self.weights @ (x < 0)

    def net(self, x: Array) -> Array:
        _, size, angle = self._polar(x)
        return np.asarray(size * np.cos(angle) + self.matrix[:, -1:])

    def weight_gradient(self, x: Array, delta: Array) -> Array:
        logs, size, angle = self._polar(x)
        by_size, by_angle = delta * size * np.cos(angle), -delta * size * np.sin(angle)
        return np.asarray(by_size @ logs.T + np.pi * by_angle @ (x < 0).T)

    @property
    def penalised(self) -> Array:
        return self.weights * 0  # An exponent is no simpler for being small.

    def widths(self, has_data: bool) -> list[Width]:
        return [WIDE]

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        frac_bits, width = calibration.frac_bits, calibration.width
        if calibration.is_hidden and self.activation.bound is None:
            peak = np.abs(calibration.outputs).max(initial=1) * width.headroom
            frac_bits = min(frac_bits, 31 - math.ceil(math.log2(peak)))
        exponents = to_codes(self.weights, _FRAC_BITS)
        fields = self._fields(exponents, _FRAC_BITS, self.bias, _NET_FRAC_BITS)
        y = Encoded(self.activation.integer(width.activations), frac_bits, np.ones(len(self.bias)))
        return ProductUnits(**fields, output_frac_bits=frac_bits), y
