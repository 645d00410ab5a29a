"""Fit a network to standardised rows: by a named rule for some epochs, or by the best means."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.training.descent import descend, least_squares
from neurogen.training.epochs import ON_MISTAKES, default_rate, run_epochs
from neurogen.training.network import Network
from neurogen.training.options import Options
from neurogen.training.patterns import Learners, net_goals
from neurogen.training.shape import host_rule, untrained

_FEW_ROWS, _STARTS = 100, 16
"""So few rows trap training easily, and are cheap to train on from several starts."""


@dataclass(frozen=True)
class Fit:
    network: Network
    history: list[float] = field(default_factory=list)
    """The training loss after each epoch, or each step of descent."""
    warnings: list[str] = field(default_factory=list)
    rule: str | None = None


def fit(inputs: Reals, targets: Reals, labels: Sequence[str], options: Options) -> Fit:
    """`targets` are standardised quantities, or a column of indices into `labels`."""
    rule = host_rule(options)
    linear = not options.hidden and options.unit == "sum"
    exact_start = options.weights is not None or options.trace or options.epochs == 0
    restarts = not (linear or exact_start) and len(inputs) <= _FEW_ROWS
    starts = [
        untrained(inputs.shape[1], targets.shape[1], labels, options, rule, start)
        for start in range(_STARTS if restarts else 1)
    ]
    first, classes = starts[0], targets[:, 0] if labels else None
    goals = first.goals(targets) if labels else targets
    if rule == "prototype":
        return Fit(with_lessons(first, inputs, goals), rule=rule)
    if rule == "solve" or (rule is None and linear and not labels):
        (layer,) = first.layers
        matrix = least_squares(inputs, net_goals(layer, goals), options.bias)
        return Fit(Network([replace(layer, matrix=matrix)]), rule=rule)
    if rule is None:
        return Fit(*descend(starts, inputs, goals, classes))
    rate = options.rate or default_rate(rule, first, (inputs**2).sum(axis=1) + options.bias)
    learners = Learners(starts, rule, rate, options.bias)
    network, history = run_epochs(learners, inputs, goals, classes, options)
    warnings = _unseparated(rule, network, inputs, classes, options.bias) if history else []
    return Fit(network, history, warnings, rule)


def with_lessons(prototypes: Network, inputs: Reals, chosen: Reals) -> Network:
    """Add rows to the running means of their classes, which `chosen` marks with ones."""
    (layer,) = prototypes.layers
    counts = layer.bias + chosen.sum(axis=0)
    totals = layer.weights * layer.bias[:, None] + chosen.T @ inputs
    matrix = np.column_stack([totals / np.maximum(counts, 1)[:, None], counts])
    return Network([replace(layer, matrix=matrix)], softmax=True)


def _unseparated(
    rule: str, network: Network, inputs: Reals, classes: Array | None, bias: bool
) -> list[str]:
    if rule not in ON_MISTAKES or not (wrong := np.sum(network.classify(inputs)[:, 0] != classes)):
        return []
    way_out = (
        "If no straight boundary separates them, more epochs will not help: add a hidden layer "
        "(--hidden 4, with --rule backprop or madaline), or use --rule delta for a compromise."
        if rule == "perceptron"
        else "Try more --hidden neurons, or --rule backprop."
    )
    count = f"{wrong:,} of {len(inputs):,} rows are wrong"
    if not bias:
        way_out += " With --no-bias, the boundary must also pass through the origin."
    return [f"The {rule} did not separate the classes: {count}. {way_out}"]
