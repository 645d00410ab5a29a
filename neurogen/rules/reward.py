"""Reinforcement: choose a class by its probability, and learn from how that turned out."""

import numpy as np

from neurogen.fixed import INT16, INT32
from neurogen.ir.arranging import one_hot
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Multiply,
    Select,
    Subtract,
    Wrap,
    rescale,
    times,
    variable,
)
from neurogen.ir.linear import MatVec, Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest, Total
from neurogen.rules.rule import Errors, Pass

_PENALTY_SHARE = 1 / 8
"""Barto's lambda. A small one finds the best action. With none, a settled choice would stay."""


class Rng:
    """A linear congruential generator, of whose 31 bits a draw takes the top ones."""

    def __init__(self, seed: int) -> None:
        start = np.array((seed + 1) * 2654435761 % 2**31)
        self.field = StateField(
            "random",
            "the source of chance, which any number seeds",
            start,
            31,
            INT32,
            Role.OPTIMISER,
        )
        following = Wrap(Add(Multiply(Load(self.field), number(69069, 0)), Constant(1, 31)), 31)
        self._next = variable(following, "draw", "the next random number, from 0 to 1", INT32)
        self.advance = Store(self.field, self._next).named("random", "random = draw")

    def choose(self, probabilities: Node) -> Node:
        size, frac_bits = probabilities.size, probabilities.frac_bits
        ones = Constant(np.tri(size, dtype=np.int64), 0).named(
            "running", "Ones that make running sums"
        )
        zeros = Constant(np.zeros(size, np.int64), frac_bits, INT32).named(
            "from_zero", "Their starts"
        )
        ends = MatVec(ones, probabilities, zeros).named("ends", "where each class's share ends")
        beyond = Subtract(rescale(self._next, frac_bits, rounded=False), ends)
        passed = Total(Select(beyond, number(1, 0), number(0, 0))).named(
            "passed", "the shares below it"
        )
        return variable(
            Clamp(passed, 0, size - 1), "action", "the class that the draw falls in", INT16
        )


def reinforced(last: Pass, action: Node, reward: Node) -> Errors:
    """Pull the probabilities to the action after a reward, and to the others after a penalty."""
    chances, size = last.output, last.output.size
    taken = variable(one_hot(action, size, chances.frac_bits), "taken", "1 for the action")
    others = rescale(
        times(Subtract(number(1, taken.frac_bits), taken), 1 / (size - 1)), taken.frac_bits
    )
    away = rescale(times(Subtract(chances, others), _PENALTY_SHARE), taken.frac_bits)
    direction = variable(
        Select(reward, Subtract(taken, chances), away), "direction", "per unit of reward"
    )
    valid = Subtract(
        Largest(taken).named("valid", "0 if there is no such action"), Constant(1, taken.frac_bits)
    )
    error = Multiply(direction, Select(valid, reward, number(0, reward.frac_bits)))
    return [(last, last.narrowed(error, "error", "reward * direction", chances.frac_bits))]


def by_label(action: Node, target: Node) -> Node:
    """The reward in a trial whose right choice is known: 1 for that choice, and -1 for another."""
    hits = variable(
        Multiply(one_hot(action, target.size, 0), target), "hits", "the target, at the action"
    )
    hit = Subtract(Largest(hits).named("hit", "1 if it was right"), number(0.5, target.frac_bits))
    return variable(Select(hit, number(1, 7), number(-1, 7)), "reward", "1 if so, else -1")


def in_percent(percent: Node) -> Node:
    return variable(
        rescale(times(Clamp(percent, -100, 100), 0.01), 7), "reward", "percent / 100", INT16
    )
