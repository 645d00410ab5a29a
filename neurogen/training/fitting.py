"""Fit a network to standardised rows: by a named rule for some epochs, or by the best means."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.networks.activations import LINEAR, Sigmoid
from neurogen.progress import progress
from neurogen.training.descent import descend, least_squares
from neurogen.training.holdout import held_out
from neurogen.training.network import Network
from neurogen.training.options import Options
from neurogen.training.patterns import Learners, net_goals
from neurogen.training.shape import host_rule, untrained

_FEW_ROWS, _STARTS = 100, 16
"""So few rows trap training easily, and are cheap to train on from several starts."""
_PATTERNS, _MOST_EPOCHS = 100_000, 5000
_ON_MISTAKES = ("perceptron", "madaline")


@dataclass(frozen=True)
class Fit:
    network: Network
    history: list[float] = field(default_factory=list)
    """The training loss after each epoch, or each step of descent."""
    warnings: list[str] = field(default_factory=list)


def fit(inputs: Reals, targets: Reals, labels: Sequence[str], options: Options) -> Fit:
    """`targets` are standardised quantities, or a column of indices into `labels`."""
    rule = host_rule(options)
    restarts = (options.hidden or options.unit == "product") and len(inputs) <= _FEW_ROWS
    restarts = restarts and options.weights is None and not options.trace and options.epochs != 0
    starts = [
        untrained(inputs.shape[1], targets.shape[1], labels, options, rule, start)
        for start in range(_STARTS if restarts else 1)
    ]
    first, classes = starts[0], targets[:, 0] if labels else None
    goals = first.goals(targets) if labels else targets
    if rule == "prototype":
        return Fit(with_lessons(first, inputs, goals))
    if rule == "solve" or (
        rule is None and not (labels or restarts or options.hidden or options.unit != "sum")
    ):
        (layer,) = first.layers
        matrix = least_squares(inputs, net_goals(layer, goals), options.bias)
        return Fit(Network([replace(layer, matrix=matrix)]))
    if rule is None:
        return Fit(*descend(starts, inputs, goals, classes))
    rate = options.rate or default_rate(rule, first, (inputs**2).sum(axis=1) + options.bias)
    return _by_epochs(Learners(starts, rule, rate, options.bias), inputs, goals, classes, options)


def with_lessons(prototypes: Network, inputs: Reals, chosen: Reals) -> Network:
    """Add rows to the running means of their classes, which `chosen` marks with ones."""
    (layer,) = prototypes.layers
    counts = layer.bias + chosen.sum(axis=0)
    totals = layer.weights * layer.bias[:, None] + chosen.T @ inputs
    matrix = np.column_stack([totals / np.maximum(counts, 1)[:, None], counts])
    return Network([replace(layer, matrix=matrix)], softmax=True)


def default_rate(rule: str, network: Network, energies: Reals) -> float:
    """A rate that is stable on inputs whose z.z are `energies`."""
    last = network.layers[-1].activation
    if rule in ("nlms", *_ON_MISTAKES):
        return {"nlms": 0.05, "perceptron": 1.0, "madaline": 0.5}[rule]
    if isinstance(last, Sigmoid):
        return 0.5 / last.gain**2
    if len(network.layers) > 1:
        steepest = np.prod([max(layer.activation.steepest, 1) for layer in network.layers])
        return float(min(0.03, 1 / energies.max()) / steepest**2)
    rate = min(0.1 / energies.mean(), 0.5 / energies.max()) if energies.any() else 0.1
    bounded = network.softmax or (last.bound is not None and rule != "lms")
    return float(rate * (4 if bounded else 1) / last.steepest**2)


def loss(network: Network, rule: str, inputs: Reals, goals: Reals) -> float:
    """The mean squared error that `rule` sees."""
    nets, values = network.forward(inputs.T)
    outputs, last = values[-1].T, network.layers[-1]
    if network.softmax:
        outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        outputs /= outputs.sum(axis=1, keepdims=True)
    elif rule in ("lms", "nlms") and last.activation != LINEAR:
        outputs, goals = nets[-1].T, net_goals(last, goals)
    return float(np.nan_to_num(np.mean((goals - outputs) ** 2), nan=np.inf, posinf=np.inf))


def _by_epochs(
    learners: Learners, inputs: Reals, goals: Reals, classes: Array | None, options: Options
) -> Fit:
    """Stop at the epoch limit, at the error goal, or when the error has stopped falling."""
    rule, rows = learners.rule, np.arange(len(inputs))
    judged, limit, patience = rows, options.epochs, options.patience
    if patience is not None and (held := held_out(len(rows), classes)).any():
        rows, judged = rows[~held], rows[held]
    if limit is None:
        limit = min(max(_PATTERNS // len(rows), 3), _MOST_EPOCHS)
        patience = patience or max(10, 4000 // len(rows))
    goal = options.goal or (
        0 if options.epochs is not None or rule in _ON_MISTAKES else 1e-3 * (classes is not None)
    )
    shuffles = options.epochs is None or bool(options.hidden)
    shuffles = shuffles and options.weights is None and not options.trace
    shuffles = shuffles if options.shuffle is None else options.shuffle

    random, history = np.random.default_rng(options.seed), list[float]()
    best, least, improved = learners.network(), np.inf, 0
    exam = inputs[judged], goals[judged]
    with progress("Training", limit) as advance, np.errstate(all="ignore"):
        before = loss(best, rule, *exam)
        for epoch in range(1, limit + 1):
            order = random.permutation(rows) if shuffles else rows
            learners.learn(inputs, goals, order, epoch, options.trace)
            advance()
            # Looking at every start costs more than an epoch of a few rows does.
            if learners.count > 1 and rule not in _ON_MISTAKES and epoch % 20 and epoch < limit:
                history.append(history[-1] if history else before)
                continue
            networks = map(learners.network, range(learners.count))
            error, network = min(
                ((loss(n, rule, *exam), n) for n in networks), key=lambda pair: pair[0]
            )
            history.append(error)
            if not error < 1e6 * (before + 1):
                raise InputError(
                    f"{rule} diverges at --rate {learners.rate:g}. Lower it, or leave it out."
                )
            improved = epoch if error < 0.999 * least else improved
            if error < least or patience is None:
                best, least = network, error
            if error <= goal or (patience is not None and epoch - improved >= patience):
                break
    return Fit(best, history, _unseparated(rule, best, inputs, classes) if history else [])


def _unseparated(rule: str, network: Network, inputs: Reals, classes: Array | None) -> list[str]:
    if rule not in _ON_MISTAKES or not (wrong := np.sum(network.classify(inputs)[:, 0] != classes)):
        return []
    way_out = (
        "If no straight boundary separates the classes, more epochs will not help: add a hidden "
        "layer (--hidden 4, with --rule backprop or madaline), or use --rule delta for a compromise."
        if rule == "perceptron"
        else "Try more --hidden neurons, or --rule backprop."
    )
    return [
        f"The {rule} did not separate the classes: {wrong:,} of {len(inputs):,} rows are wrong. {way_out}"
    ]
