"""Reinforcement: choose a class by its probability, and learn from how that turned out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from neurogen.fixed import INT16, INT32
from neurogen.heads.head import Head
from neurogen.heads.softmax import Softmax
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
from neurogen.ir.function import Function
from neurogen.ir.linear import MatVec, Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.program import IN, SELF, Argument, EntryPoint
from neurogen.ir.reductions import Largest, Total
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass
from neurogen.rules.guard import Guard
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner
from neurogen.stages.activations import Activation

_PENALTY_SHARE = 1 / 8
"""Barto's lambda. A small one finds the best action. With none, a settled choice would stay."""
_ACTS = (
    "Chooses a class by chance, each as often as its probability says. `teach` makes a whole "
    "trial: it acts, and gives a reward of 100 for `label` and -100 for any other."
)
_LEARNS = (
    "Learns how an action on `in` turned out, from -100 to 100. Returns the class from before."
)


class Reward(ErrorCorrection):
    kind, heads, classifier, usual_rate, example = "reward", (Softmax,), Softmax, 0.5, "Reward"
    needs_classes = is_normalised = True
    seed: int = Field(default=0, ge=0)

    @classmethod
    def seeded(cls, seed: int, **settings: Any) -> Self:
        return cls(seed=seed, **settings)

    @classmethod
    def usual_activation(cls, labels: Sequence[str]) -> None:
        return None

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if not issubclass(head, Softmax):
            problem = "chooses among classes by their probabilities"
            cls.refuse(problem, "Use a classifier, with no other --rule")

    def guarded(self, guard: Guard, layers: Sequence[Any], head: Head) -> Self:
        return self  # It errs on purpose, by chance, and its steps are bounded and normalised.

    def _learn(
        self, learner: Learner, source: Parameter, passes: Sequence[Pass], head: Head
    ) -> Learner:
        """`update` is a whole trial, whose right choice is known. The other two are its halves."""
        rng, rate, last = Rng(self.seed), Rate.starting_at(self.rate, boosted=False), passes[-1]
        drawn, best, pace = rng.choose(last.output), learner.live.label, Load(rate.field)
        assert best
        trial = self.writes(_reinforced(last, drawn, _by_label(drawn, learner.target)), pace)
        action, percent = (Parameter(name, None, 0, INT16) for name in ("action", "percent"))
        given = self.writes(_reinforced(last, action, _in_percent(percent)), pace)
        act = Function("learner_act", (source,), drawn, (drawn, rng.advance))
        reward = Function("learner_reward", (source, action, percent), best, (best, *given))
        outcome = (
            Argument("action", "int16_t", limits=(0, last.output.size - 1)),
            Argument("percent", "int16_t", limits=(-100, 100)),
        )
        rewarding = EntryPoint(reward.name, "int", (SELF.written, IN, *outcome), _LEARNS, reward)
        entry_points = [
            EntryPoint(act.name, "int", (SELF.written, IN), _ACTS, act, method="act"),
            replace(rewarding, method="reward", learns=True),
            rate.entry_point(),
        ]
        state, writes = [*learner.state, rng.field, rate.field], [*trial, rng.advance]
        return replace(learner, writes=writes, state=state, entry_points=entry_points)


class Rng:
    """A linear congruential generator, of whose 31 bits a draw takes the top ones."""

    def __init__(self, seed: int) -> None:
        start, note = np.array((seed + 1) * 2654435761 % 2**31), "the RNG, which any number seeds"
        self.field = StateField("random", note, start, 31, INT32, Role.OPTIMISER)
        following = Add(Multiply(Load(self.field), number(69069, 0)), Constant(1, 31))
        note = "the next random number, from 0 to 1"
        self._next = variable(Wrap(following, 31), "draw", note, INT32)
        self.advance = Store(self.field, self._next).named("random", "random = draw")

    def choose(self, probabilities: Node) -> Node:
        size, frac_bits = probabilities.size, probabilities.frac_bits
        ones = Constant(np.tri(size, dtype=np.int64), 0).named("running", "Ones, for running sums")
        zeros = Constant(np.zeros(size, np.int64), frac_bits, INT32).named("from_zero", "Zeros")
        ends = MatVec(ones, probabilities, zeros).named("ends", "where each class's share ends")
        beyond = Subtract(rescale(self._next, frac_bits, rounded=False), ends)
        passed = Total(Select(beyond, number(1, 0), number(0, 0)))
        passed.named("passed", "the shares below it")
        return variable(Clamp(passed, 0, size - 1), "action", "the class that it falls in", INT16)


def _reinforced(last: Pass, action: Node, reward: Node) -> Errors:
    """Pull the probabilities to the action after a reward, and to the others after a penalty."""
    chances, size, frac_bits = last.output, last.output.size, last.output.frac_bits
    taken = variable(one_hot(action, size, frac_bits), "taken", "1 for the action")
    others = rescale(times(Subtract(number(1, frac_bits), taken), 1 / (size - 1)), frac_bits)
    away = rescale(times(Subtract(chances, others), _PENALTY_SHARE), frac_bits)
    pull = Select(reward, Subtract(taken, chances), away)
    direction = variable(pull, "direction", "per unit of reward")
    valid = Largest(taken).named("valid", "0 if there is no such action")
    counted = Select(Subtract(valid, Constant(1, frac_bits)), reward, number(0, reward.frac_bits))
    error = last.narrowed(Multiply(direction, counted), "error", "reward * direction", frac_bits)
    return [(last, error)]


def _by_label(action: Node, target: Node) -> Node:
    """The reward in a trial whose right choice is known: 1 for that choice, and -1 for another."""
    hits = variable(Multiply(one_hot(action, target.size, 0), target), "hits", "its target")
    hit = Subtract(Largest(hits).named("hit", "1 if it was right"), number(0.5, target.frac_bits))
    return variable(Select(hit, number(1, 7), number(-1, 7)), "reward", "1 if so, else -1")


def _in_percent(percent: Node) -> Node:
    share = rescale(times(Clamp(percent, -100, 100), 0.01), 7)
    return variable(share, "reward", "percent / 100", INT16)
