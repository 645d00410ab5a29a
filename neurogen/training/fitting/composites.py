"""Networks that are put together from smaller ones: cascades and ensembles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.stages.activations import Activation
from neurogen.stages.cascade import FloatCascaded
from neurogen.training.fitting.descent import descend, improved

_FEW_ROWS = 200
_SHARE_OF_ROWS = 0.8


def _with_unit(network: Network, activation: Activation, random: np.random.Generator) -> Network:
    """Add a neuron that sees all that the outputs do, and as yet hardly moves them."""
    *units, last = network.layers
    size = last.weights.shape[1]
    unit = FloatCascaded(random.normal(0, 2 * size**-0.5, (1, size + 1)), activation)
    matrix = np.insert(last.matrix, size, random.normal(0, 0.1, len(last.bias)), axis=1)
    return replace(network, layers=[*units, unit, replace(last, matrix=matrix)])


def cascade(
    linear: Network,
    units: int,
    activation: Activation,
    seed: int,
    rows: tuple[Reals, Reals, Array | None],
) -> tuple[Network, list[float]]:
    """Add the best of a few tries at a time, and let all the weights settle around it."""
    random, network = np.random.default_rng(seed), improved([linear], *rows)
    for _ in range(units):
        tries = range(8 if len(rows[0]) <= _FEW_ROWS else 2)
        network = improved([_with_unit(network, activation, random) for _ in tries], *rows)
    return descend([network], *rows)[:2]


def ensemble(
    start: Callable[[int], Network],
    members: int,
    seed: int,
    rows: tuple[Reals, Reals, Array | None],
) -> tuple[Network, list[float]]:
    """Train each member on its own share of the rows. Their mean is then one wider network."""
    (inputs, goals, classes), random, trained = rows, np.random.default_rng(seed), []
    for number in range(members):
        own = np.sort(
            random.permutation(len(inputs))[: max(round(_SHARE_OF_ROWS * len(inputs)), 2)]
        )
        own = own if len(inputs) > 20 else np.arange(len(inputs))
        trained.append(
            descend(
                [start(number)],
                inputs[own],
                goals[own],
                classes if classes is None else classes[own],
            )[:2]
        )
    (first, history), (hidden, last) = (
        trained[0],
        zip(*(it.layers for it, _ in trained), strict=True),
    )
    outputs = np.column_stack([*(it.weights for it in last), sum(it.bias for it in last)]) / members
    layers = [
        replace(hidden[0], matrix=np.vstack([it.matrix for it in hidden])),
        replace(last[0], matrix=outputs),
    ]
    return replace(first, layers=layers), history
