"""Fit a network: by a named rule for some epochs, or by the best means."""

from dataclasses import replace
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.rules.backprop import Backprop
from neurogen.rules.least_squares import Solve, least_squares
from neurogen.rules.rule import Rule
from neurogen.stages.product_unit import SMALLEST
from neurogen.training.fitting.descent import descend
from neurogen.training.fitting.epochs import default_rate, loss, run_epochs
from neurogen.training.fitting.fit import Fit, Patterns
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.fitting.online import Learners
from neurogen.training.options import Options

_FEW_ROWS, _FEW_NEURONS = 100, 8


def _count_starts(rows: int, options: Options) -> int:
    """Few rows, few neurons and product units all trap training easily, so try several."""
    exact_start = options.weights is not None or options.trace or options.epochs == 0
    if exact_start or options.one_layer_of_sums:
        return 1
    if rows <= _FEW_ROWS:
        return 16
    if options.products:
        return 8
    return 4 if options.host_rule is None and sum(options.hidden) <= _FEW_NEURONS else 1


def fit(patterns: Patterns, data: Dataset, options: Options, penalty: float | None = None) -> Fit:
    """`patterns` are made from `data`."""
    rule = options.host_rule

    def start(number: int, **changes: Any) -> Network:
        return untrained(data, replace(options, **changes), rule, number)

    if own_fit := options.topology.own_fit:
        return own_fit(start, patterns, options)
    starts = [start(number) for number in range(_count_starts(len(patterns), options))]
    if options.products and not data.labels and (data.targets[:, 0] > 0).all():
        starts[-1] = _as_power_law(starts[-1], patterns, data.targets[:, :1])
    if rule.in_one_go if rule else options.one_layer_of_sums and not data.labels:
        return Fit(_solved(starts[0], rule or Solve, patterns, options), rule=rule)
    if rule is None:
        return descend(starts, patterns, penalty)
    return run_epochs(_learners(starts, rule, patterns, options), patterns, options)


def fit_further(old: Fit, patterns: Patterns, options: Options) -> Fit:
    """Take these patterns once, in order."""
    rule = options.host_rule or Backprop
    if rule.in_one_go:
        network = _solved(old.network, rule, patterns, options)
    else:
        learners = _learners([old.network], rule, patterns, options)
        learners.learn(patterns, np.arange(len(patterns)), len(old.history) + 1, options.trace)
        network = learners.network()
    if not np.isfinite(network.parameters).all():
        raise InputError(f"{rule.called()} diverges at this rate. Lower it, or leave it out.")
    return Fit(network, [*old.history, loss(network, rule, patterns)])


def _solved(network: Network, rule: type[Rule], patterns: Patterns, options: Options) -> Network:
    layer = rule.solved(network.layers[0], patterns.inputs, patterns.goals, options.bias)
    return replace(network, layers=[layer])


def _learners(
    starts: list[Network], rule: type[Rule], patterns: Patterns, options: Options
) -> Learners:
    energies = (patterns.inputs**2).sum(axis=1) + options.bias
    rate = options.rate or default_rate(rule, starts[0], energies)
    return Learners(starts, rule, rate, options.bias)


def _as_power_law(network: Network, patterns: Patterns, quantity: Reals) -> Network:
    """Start the first product unit from a straight line through the logarithms."""
    first, *later = network.layers
    logs = np.log(np.maximum(np.abs(patterns.inputs), SMALLEST))
    first.matrix[0] = [*least_squares(logs, np.log(quantity), bias=True)[0, :-1].clip(-8, 8), 0]
    if len(later) == 1:
        products = network.forward(patterns.inputs.T)[1][1].T
        later[0].matrix[:] = least_squares(products, patterns.goals, bias=True)
    return network
