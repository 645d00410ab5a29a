"""Train by a named rule epoch after epoch: in what order, at what rate, and until when."""

from dataclasses import dataclass

import numpy as np

from neurogen.data.holdout import held_out
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.progress import progress
from neurogen.rules.rule import Rule
from neurogen.rules.widrow_hoff import net_goals
from neurogen.stages.activations import LINEAR, Sigmoid
from neurogen.training.fitting.online import Learners
from neurogen.training.options import Options

_PATTERNS, _MAX_EPOCHS = 100_000, 5000
_GOAL_FOR_CLASSES = 1e-3
_EPOCHS_PER_ELECTION = 20
"""Scoring every start costs more than an epoch of a few rows, so between times we follow one."""


def default_rate(rule: type[Rule], network: Network, energies: Reals) -> float:
    """A rate that is stable on inputs whose z.z are `energies`."""
    last = network.layers[-1].activation
    if rule.usual_rate:
        return rule.usual_rate
    if isinstance(last, Sigmoid):
        return 0.5 / last.gain**2
    energies = np.maximum(energies, 1e-30)
    if len(network.layers) > 1:
        gains = [max(d.activation.steepest, d.activation.bound or 1) for d in network.layers]
        return float(min(0.03, 1 / energies.max()) / np.prod(np.maximum(gains, 1)) ** 2)
    rate = min(0.1 / energies.mean(), 0.5 / energies.max())
    bounded = network.softmax or (last.bound is not None and not rule.aims_at_net)
    return float(rate * (4 if bounded else 1) / last.steepest**2)


def loss(network: Network, rule: type[Rule], inputs: Reals, goals: Reals) -> float:
    """The mean squared error that `rule` sees."""
    nets, values = network.forward(inputs.T)
    outputs, last = network.classifier.float_outputs(values[-1]).T, network.activations[-1]
    if rule.aims_at_net and last != LINEAR:
        outputs, goals = nets[-1].T, net_goals(last, goals)
    error = float(np.mean((goals - outputs) ** 2))
    return error if np.isfinite(error) else np.inf


@dataclass(frozen=True)
class _Schedule:
    taught: Array
    judged: Array
    limit: int
    goal: float
    patience: int | None
    shuffles: bool

    @classmethod
    def of(
        cls, rows: int, classes: Array | None, rule: type[Rule], options: Options
    ) -> "_Schedule":
        taught = judged = np.arange(rows)
        limit, goal, patience = options.epochs, options.goal, options.patience
        if patience is not None and (held := held_out(rows, classes)).any():
            taught, judged = taught[~held], taught[held]
        if limit is None:
            limit = min(max(_PATTERNS // len(taught), 3), _MAX_EPOCHS)
            patience = patience or max(10, 4000 // len(taught))
            if goal is None and classes is not None and not rule.stops_on_mistakes:
                goal = _GOAL_FOR_CLASSES
        by_the_book = options.weights is not None or options.trace is not None
        by_the_book = by_the_book or (options.epochs is not None and not options.hidden)
        shuffles = not by_the_book if options.shuffle is None else options.shuffle
        return cls(taught, judged, limit, goal or 0, patience, shuffles)


def run_epochs(
    learners: Learners, inputs: Reals, goals: Reals, classes: Array | None, options: Options
) -> tuple[Network, list[float]]:
    """Return the trained network, and the error of the leading start after each epoch."""
    rule = learners.rule
    plan = _Schedule.of(len(inputs), classes, rule, options)
    test_set = inputs[plan.judged], goals[plan.judged]
    random, history = np.random.default_rng(options.seed), list[float]()
    best, least, improved, leader = learners.network(), np.inf, 0, 0
    with progress("Training", plan.limit) as advance, np.errstate(all="ignore"):
        absurd = 1e6 * (loss(best, rule, *test_set) + 1)
        for epoch in range(1, plan.limit + 1):
            order = random.permutation(plan.taught) if plan.shuffles else plan.taught
            learners.learn(inputs, goals, order, epoch, options.trace)
            advance()
            elects = (
                rule.stops_on_mistakes or epoch % _EPOCHS_PER_ELECTION == 0 or epoch == plan.limit
            )
            running = range(learners.count) if elects else [leader]
            error, leader = min((loss(learners.network(i), rule, *test_set), i) for i in running)
            history.append(error)
            if error > absurd:
                raise InputError(
                    f"{rule.called()} diverges at --rate {learners.rate:g}. Use a lower one."
                )
            improved = epoch if error < 0.999 * least else improved
            if error < least or plan.patience is None:
                best, least = learners.network(leader), error
            if error <= plan.goal or (plan.patience and epoch - improved >= plan.patience):
                break
    return best, history
