"""Networks that are put together from smaller ones: cascades and ensembles."""

from dataclasses import replace

import numpy as np

from neurogen.network import Network
from neurogen.options import Declarations
from neurogen.stages.activations import Activation
from neurogen.stages.cascade import FloatCascaded
from neurogen.training.fitting.descent import descend, improved
from neurogen.training.fitting.fit import Fit, Patterns, Start

_FEW_ROWS = 200
_SHARE_OF_ROWS = 0.8


def _with_unit(network: Network, activation: Activation, random: np.random.Generator) -> Network:
    """Add a neuron that sees all that the outputs do, and as yet hardly moves them."""
    *units, last = network.layers
    size = last.weights.shape[1]
    unit = FloatCascaded(random.normal(0, 2 * size**-0.5, (1, size + 1)), activation)
    matrix = np.insert(last.matrix, size, random.normal(0, 0.1, len(last.bias)), axis=1)
    return replace(network, layers=[*units, unit, replace(last, matrix=matrix)])


def cascade(start: Start, patterns: Patterns, options: Declarations) -> Fit:
    """Add the best of a few tries at a time, and let all the weights settle around it."""
    random, activation = np.random.default_rng(options.seed), start(0).activations[0]
    network = improved([start(0, network="dense", hidden=(), activation=None)], patterns)
    for _ in range(options.hidden[0]):
        tries = range(8 if len(patterns) <= _FEW_ROWS else 2)
        network = improved([_with_unit(network, activation, random) for _ in tries], patterns)
    return descend([network], patterns)


def ensemble(start: Start, patterns: Patterns, options: Declarations) -> Fit:
    """Train each member on its own share of the rows. Their mean is then one wider network."""
    random, rows = np.random.default_rng(options.seed), len(patterns)
    share = round(_SHARE_OF_ROWS * rows) if rows > 20 else rows
    fits = [
        descend([start(number)], patterns[np.sort(random.permutation(rows)[:share])])
        for number in range(options.members)
    ]
    hidden, last = zip(*(it.network.layers for it in fits), strict=True)
    summed = np.column_stack([*(it.weights for it in last), sum(it.bias for it in last)])
    layers = [
        replace(hidden[0], matrix=np.vstack([it.matrix for it in hidden])),
        replace(last[0], matrix=summed / options.members),
    ]
    return Fit(replace(fits[0].network, layers=layers), fits[0].history)
