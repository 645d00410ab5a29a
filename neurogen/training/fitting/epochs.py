"""Train by a named rule epoch after epoch: in what order, at what rate, and until when."""

import numpy as np

from neurogen.data.subsets import held_out
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.progress import progress
from neurogen.rules.rule import Rule
from neurogen.rules.widrow_hoff import net_goals
from neurogen.stages.activations import LINEAR, Sigmoid
from neurogen.training.fitting.fit import Fit, Patterns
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
    bounded = network.classifier.gives_probabilities or (last.bound and not rule.aims_at_net)
    return float(rate * (4 if bounded else 1) / last.steepest**2)


def loss(network: Network, rule: type[Rule], patterns: Patterns) -> float:
    """The mean squared error that `rule` sees."""
    (nets, values), goals = network.forward(patterns.inputs.T), patterns.goals
    outputs, last = network.classifier.float_outputs(values[-1]).T, network.activations[-1]
    if rule.aims_at_net and last != LINEAR:
        outputs, goals = nets[-1].T, net_goals(last, goals)
    error = float(np.mean((goals - outputs) ** 2))
    return error if np.isfinite(error) else np.inf


def _when_to_stop(
    rule: type[Rule], taught: int, classifies: bool, options: Options
) -> tuple[int, float, int | None]:
    """The most epochs, the error that will do, and how many epochs may pass with no gain."""
    if options.epochs is not None:
        return options.epochs, options.goal or 0, options.patience
    usual = _GOAL_FOR_CLASSES if classifies and not rule.stops_on_mistakes else 0
    goal = usual if options.goal is None else options.goal
    limit = min(max(_PATTERNS // taught, 3), _MAX_EPOCHS)
    return limit, goal, options.patience or max(10, 4000 // taught)


def _shuffles(options: Options) -> bool:
    by_the_book = options.weights is not None or options.trace is not None
    by_the_book = by_the_book or (options.epochs is not None and not options.hidden)
    return not by_the_book if options.shuffle is None else options.shuffle


def run_epochs(learners: Learners, patterns: Patterns, options: Options) -> Fit:
    """The history is the error of whichever start leads."""
    rule, classes = learners.rule, patterns.classes
    taught = judged = np.arange(len(patterns))
    if options.patience is not None and (held := held_out(len(patterns), classes)).any():
        taught, judged = taught[~held], taught[held]
    limit, goal, patience = _when_to_stop(rule, len(taught), classes is not None, options)
    test_set = patterns[judged]
    random, history = np.random.default_rng(options.seed), list[float]()
    best, least, improved, leader = learners.network(), np.inf, 0, 0
    with progress("Training", limit) as advance, np.errstate(all="ignore"):
        absurd = 1e6 * (loss(best, rule, test_set) + 1)
        for epoch in range(1, limit + 1):
            order = random.permutation(taught) if _shuffles(options) else taught
            learners.learn(patterns, order, epoch, options.trace)
            advance()
            elects = rule.stops_on_mistakes or epoch % _EPOCHS_PER_ELECTION == 0 or epoch == limit
            running = range(learners.count) if elects else [leader]
            error, leader = min((loss(learners.network(i), rule, test_set), i) for i in running)
            history.append(error)
            if error > absurd:
                raise InputError(
                    f"{rule.called()} diverges at --rate {learners.rate:g}. Use a lower one."
                )
            improved = epoch if error < 0.999 * least else improved
            if error < least or patience is None:
                best, least = learners.network(leader), error
            if error <= goal or (patience and epoch - improved >= patience):
                break
    warnings = _unseparated(rule, best, patterns, options.bias) if history else []
    return Fit(best, history, warnings, rule)


def _unseparated(rule: type[Rule], network: Network, patterns: Patterns, bias: bool) -> list[str]:
    way_out = rule.stops_on_mistakes
    wrong = way_out and np.sum(network.classify(patterns.inputs)[:, 0] != patterns.classes)
    if not wrong:
        return []
    count = f"{wrong:,} of {len(patterns):,} rows are wrong"
    if not bias:
        way_out += " With --no-bias, the boundary must also pass through the origin."
    return [f"The {rule.called()} did not separate the classes: {count}. {way_out}"]
