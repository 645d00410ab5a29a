"""What the layers that know an anomaly model's normal states share."""

from neurogen.fixed import INT16
from neurogen.ir.elementwise import Clamp, Select, Subtract, fit, variable
from neurogen.ir.node import Constant, Node
from neurogen.ir.reductions import Largest
from neurogen.stages.layer import Layer

SCORE_FRAC_BITS = 8


class Normality(Layer):
    """What a head takes from it is one score: that of the nearest state."""


def at_limits(x: Node) -> Node:
    """0 if an input is at an end of its type, as a missing one is, and else -1."""
    low, high = (Constant(end, x.frac_bits) for end in (x.storage.low, x.storage.high))
    each = Clamp(Select(x, Subtract(x, high), Subtract(low, x)), -1, 0)
    each.named("at_limit", "0 for a value that is missing or clamped, else -1")
    return Largest(each).named("dead", "0 if there is such a value")


def unless_dead(dead: Node, nearest: Node) -> Node:
    score = fit(nearest, SCORE_FRAC_BITS, INT16, rounded=False)
    highest = Constant(INT16.high, SCORE_FRAC_BITS)
    note = "the nearest state's score, or the highest for a dead sensor"
    return variable(Select(dead, highest, score), "level", note, INT16)
