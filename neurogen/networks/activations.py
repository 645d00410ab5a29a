"""Activations: the real function and its slope, and how to compute it in fixed point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from neurogen.fixed import INT8, INT16, UINT8, Array, Integer, clamp, to_codes
from neurogen.graph.elementwise import (
    Clamp,
    Lookup,
    Subtract,
    fit,
    rescale,
    saturate,
    step,
)
from neurogen.graph.node import Constant, Node
from neurogen.graph.reductions import Largest, Ratio, Total

PROBABILITY_FRACTION = 14
CERTAIN = 1 << PROBABILITY_FRACTION
MAX_CLASSES = 200
"""Up to here, the best class is sure to get a larger probability code than any worse one."""


@dataclass(frozen=True)
class Activation:
    """An activation that passes its input on, so that the scale of each neuron is free."""

    name: str
    function: Callable[[Array], Array]
    slope: Callable[[Array], Array | float]
    """The derivative, from the output."""
    never_negative: bool = False

    def integer(self, bits: int) -> Integer:
        return UINT8 if bits == 8 and self.never_negative else Integer(bits)

    def output_fraction(self, bits: int) -> int:
        return {8: 5, 16: 10, 32: 26}[bits]

    def net_fraction(self, bits: int, output_fraction: int) -> int:
        """The fraction bits to which the net input is rounded."""
        return output_fraction

    def apply(self, net: Node, bits: int, fraction: int) -> Node:
        """Build the output from a net input that already includes half a step for rounding."""
        net = Clamp(net, 0) if self.never_negative else net
        return fit(net, fraction, self.integer(bits), rounded=False)


@dataclass(frozen=True)
class Squashing(Activation):
    """A bounded activation, read from a table."""

    reach: int = 3
    """The table spans net inputs within +-2^reach, or twice that for 32 bits."""

    def output_fraction(self, bits: int) -> int:
        return {8: 7 + self.never_negative, 16: 14, 32: 26}[bits]

    def net_fraction(self, bits: int, output_fraction: int) -> int:
        return {8: 7, 16: 15, 32: 23}[bits] - self.reach

    def apply(self, net: Node, bits: int, fraction: int) -> Node:
        table, start, gap = self._table(bits, fraction)
        net = rescale(net, self.net_fraction(bits, fraction), rounded=False)
        return Lookup(saturate(net, start, -start - 1), table, start, gap, self.function)

    @cache  # noqa: B019  (activations live as long as the process)
    def _table(self, bits: int, fraction: int) -> tuple[Constant, int, int]:
        start, gap = {8: (INT8.low, 0), 16: (-(1 << 15), 8), 32: (-(1 << 24), 15)}[bits]
        codes = np.arange(start, -start + bool(gap), 1 << gap)
        values = self.function(np.ldexp(codes, -self.net_fraction(bits, fraction)))
        integer = self.integer(bits)
        table = Constant(clamp(to_codes(values, fraction), integer.low, integer.high), fraction)
        return table.named(f"{self.name}_table", f"{self.name}, evenly sampled"), start, gap


def _sigmoid(net: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * net))


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("linear", lambda net: net, lambda out: 1.0),
        Activation("relu", lambda net: np.maximum(net, 0), lambda out: out > 0, True),
        Squashing("sigmoid", _sigmoid, lambda out: out * (1 - out), True, reach=3),
        Squashing("tanh", np.tanh, lambda out: 1 - out * out, reach=2),
    )
}


def softmax(scores: Node) -> Node:
    """Turn class scores into probabilities."""
    fraction, start = 5, -255
    # A gap is rounded down, so each entry stands for the middle of its step. The last is exact,
    # and the first is zero so that a sure answer stops all learning.
    table = to_codes(np.exp(np.ldexp(np.arange(start, 1) + 0.5, -fraction)), PROBABILITY_FRACTION)
    table[0], table[-1] = 0, CERTAIN
    exp = Constant(table, PROBABILITY_FRACTION).named("exp_table", "exp, from -8 to 0")

    top = Largest(scores).named("top", "the best score")
    gap = saturate(rescale(Subtract(scores, top), fraction, rounded=False), start, 0)
    odds = Lookup(gap, exp, start, 0, np.exp).named("odds", "exp(score - top)")
    total = Clamp(Total(odds).named("total", "the sum of the odds"), CERTAIN)
    share = Ratio(odds, Constant(1 << 15, 15), total).named("share", "odds / total")
    probability = saturate(rescale(share, PROBABILITY_FRACTION), 0, CERTAIN)
    return step(probability, "probability", "the share, rounded", INT16)
