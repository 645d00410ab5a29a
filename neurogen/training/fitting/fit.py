"""Fit a network to standardised rows: by a named rule for some epochs, or by the best means."""

from dataclasses import dataclass, field, replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.rules.rule import Rule
from neurogen.stages.product_unit import SMALLEST
from neurogen.training.fitting.composites import cascade, ensemble
from neurogen.training.fitting.descent import descend
from neurogen.training.fitting.epochs import default_rate, run_epochs
from neurogen.training.fitting.initialisation import host_rule, untrained
from neurogen.training.fitting.online import Learners
from neurogen.training.fitting.recurrence import fit_through_time
from neurogen.training.fitting.solve import Solve, least_squares
from neurogen.training.options import Options

_FEW_ROWS, _FEW_NEURONS = 100, 8


@dataclass(frozen=True)
class Fit:
    network: Network
    history: list[float] = field(default_factory=list)
    """The training loss after each epoch, or each step of descent."""
    warnings: list[str] = field(default_factory=list)
    rule: type[Rule] | None = None
    penalty: float | None = None
    """On the weights, if descent chose one."""


def _count_starts(rows: int, rule: type[Rule] | None, options: Options) -> int:
    """Few rows, few neurons and product units all trap training easily, so try several."""
    exact_start = options.weights is not None or options.trace or options.epochs == 0
    if exact_start or (not options.hidden and options.unit == "sum"):
        return 1
    if options.feedback:
        return 3
    if rows <= _FEW_ROWS:
        return 16
    if options.unit == "product":
        return 8
    return 4 if rule is None and sum(options.hidden) <= _FEW_NEURONS else 1


def fit(
    inputs: Reals, targets: Reals, data: Dataset, options: Options, penalty: float | None = None
) -> Fit:
    """`inputs` and `targets` are `data`'s, standardised. A classifier's are indices of labels."""
    rule, labels = host_rule(options), data.labels
    linear = not options.hidden and options.unit == "sum"

    def start(number: int, like: Options = options) -> Network:
        return untrained(len(data.input_names), targets.shape[1], labels, like, rule, number)

    starts = [start(number) for number in range(_count_starts(len(inputs), rule, options))]
    if options.unit == "product" and not labels and (data.targets[:, 0] > 0).all():
        starts[-1] = _as_power_law(starts[-1], inputs, data.targets[:, :1], targets)
    first, classes = starts[0], targets[:, 0] if labels else None
    goals = first.goals(targets) if labels else targets
    rows = inputs, goals, classes
    if options.feedback:
        return Fit(*fit_through_time(starts, inputs, goals, data.recordings()))
    if options.network == "cascade":
        plain = start(0, replace(options, network="dense", hidden=(), activation=None))
        return Fit(
            *cascade(plain, options.hidden[0], first.layers[0].activation, options.seed, rows)
        )
    if options.network == "ensemble":
        return Fit(*ensemble(start, options.members, options.seed, rows))
    if rule.in_one_go if rule else linear and not labels:
        solved = (rule or Solve).solved(first.layers[0], inputs, goals, options.bias)
        return Fit(replace(first, layers=[solved]), rule=rule)
    if rule is None:
        network, history, penalty = descend(starts, *rows, penalty)
        return Fit(network, history, penalty=penalty)
    rate = options.rate or default_rate(rule, first, (inputs**2).sum(axis=1) + options.bias)
    learners = Learners(starts, rule, rate, options.bias)
    network, history = run_epochs(learners, inputs, goals, classes, options)
    warnings = _unseparated(rule, network, inputs, classes, options.bias) if history else []
    return Fit(network, history, warnings, rule)


def _as_power_law(network: Network, inputs: Reals, quantity: Reals, targets: Reals) -> Network:
    """Start the first product unit from a straight line through the logarithms."""
    first, *later = network.layers
    logs = np.log(np.maximum(np.abs(inputs), SMALLEST))
    first.matrix[0] = [*least_squares(logs, np.log(quantity), bias=True)[0, :-1].clip(-8, 8), 0]
    if len(later) == 1:
        later[0].matrix[:] = least_squares(network.forward(inputs.T)[1][1].T, targets, bias=True)
    return network


def _unseparated(
    rule: type[Rule], network: Network, inputs: Reals, classes: Array | None, bias: bool
) -> list[str]:
    wrong = rule.stops_on_mistakes and np.sum(network.classify(inputs)[:, 0] != classes)
    if not wrong:
        return []
    way_out = rule.stops_on_mistakes
    count = f"{wrong:,} of {len(inputs):,} rows are wrong"
    if not bias:
        way_out += " With --no-bias, the boundary must also pass through the origin."
    return [f"The {rule.called()} did not separate the classes: {count}. {way_out}"]
