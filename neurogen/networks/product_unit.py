"""The product unit: each input to the power of its weight, all multiplied together.

With negative inputs that is complex, and the unit takes the real part:
2^(sum of v log2|z|) * cos(pi * sum of v over the negative z).
"""

from collections.abc import Callable

import numpy as np

from neurogen.fixed import INT32, INT64, Array, Codes, to_codes
from neurogen.graph.elementwise import (
    Add,
    Clamp,
    Log2,
    Lookup,
    Multiply,
    Select,
    Wrap,
    fit,
    rescale,
    saturate,
    step,
    times,
)
from neurogen.graph.linear import Product
from neurogen.graph.node import Constant, Node, number

SMALLEST = 2.0**-16
"""An input nearer to zero than this counts as this, since zero has no logarithm."""
NET_FRACTION = 24
_FRACTION, _GAP = 20, 12
_LEAST_POWER, _MOST_POWER = -16, 15


def _sampled(function: Callable[[Array], Array], span: int, name: str, note: str) -> Constant:
    points = np.ldexp(np.arange((span << (_FRACTION - _GAP)) + 1), _GAP - _FRACTION)
    return Constant(to_codes(function(points), NET_FRACTION), NET_FRACTION, INT32).named(name, note)


def _cos_pi(turns: Array) -> Array:
    return np.asarray(np.cos(np.pi * turns))


def product_net(x: Node, exponents: Codes, fraction: int, bias: Codes) -> Node:
    """Build the product of x^exponents, plus a bias in Q24."""
    weights = Constant(exponents, fraction).named("weights_1", "The exponents, an input at a time")
    zeros = Constant(np.zeros_like(bias), 0, INT32).named("zeros", "No bias within the product")
    size = saturate(Select(x, x, times(x, -1)), 0, INT32.high)
    size = Clamp(size, max(round(SMALLEST * 2.0**x.fraction), 1))
    table = _sampled(lambda x: np.log2(1 + x), 1, "log2_table", "log2, from 1 to 2")
    logs = step(Log2(size, table), "logs", f"log2 |{x.name}|", INT32)
    negative = Select(x, number(0, _FRACTION), number(1, _FRACTION))
    signs = step(negative, "negative", f"1 where {x.name} is negative", INT32)

    power = rescale(Product(weights, logs, zeros).named("power", "weights_1 logs"), _FRACTION)
    power = saturate(power, _LEAST_POWER << _FRACTION, (_MOST_POWER << _FRACTION) - 1)
    power = step(power, "limited", "the power, within what the sums below can hold")
    # The real reading takes all of 2^power from the first factor.
    octaves = Constant(1 << np.arange(_MOST_POWER - _LEAST_POWER), -_LEAST_POWER)
    octaves.named("octaves", "The powers of two")
    whole = Lookup(rescale(power, 0, rounded=False), octaves, _LEAST_POWER, 0, np.exp2)
    table = _sampled(np.exp2, 1, "exp2_table", "2^x, from 0 to 1")
    rest = Lookup(Wrap(power, _FRACTION), table, 0, _GAP, np.ones_like)
    magnitude = rescale(Multiply(whole, rest), _FRACTION).named("magnitude", "2^power")

    turns = rescale(Product(weights, signs, zeros).named("turns", "weights_1 negative"), _FRACTION)
    table = _sampled(_cos_pi, 2, "cos_table", "cos(pi x), from 0 to 2")
    phase = Lookup(Wrap(turns, _FRACTION + 1), table, 0, _GAP, _cos_pi)
    offsets = Constant(bias, NET_FRACTION).named("bias_1", "Layer 1, added to the product")
    net = Add(fit(Multiply(magnitude, phase), NET_FRACTION, INT64), offsets)
    return step(net, "net_1", "magnitude * cos(pi turns) + bias_1", INT64)
