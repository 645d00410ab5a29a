"""Restate an imported network in the units that training would have given it.

Formats and learning rates assume them, and a network from elsewhere may have any scale.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.quantising.calibration import Statistics, standardise
from neurogen.stages.dense import FloatDense
from neurogen.training.fitting.fit import Fit
from neurogen.training.options import Options
from neurogen.training.scaling import describe
from neurogen.training.trained import Trained

_PEAK = 4
"""What an unbounded hidden neuron's net input reaches on the sample."""
_MAX_LEAD = 8
"""A learner's usual lead of the best class. From here on, softmax is too sure to move."""
_TIE = 1e-5
_MEASURED_ROWS = 20_000


def standardised(network: Network, data: Dataset, options: Options) -> Trained:
    """`network` takes raw readings, and gives raw quantities or the classes' scores."""
    inputs, outputs = describe(data, network, options)
    layers = cast(list[FloatDense], list(network.layers))
    inputs = _with_quiet_constants(inputs, layers[0])
    units, origins = np.transpose([(column.unit, column.origin) for column in inputs])
    layers[0] = layers[0].taking(units, origins)
    rows = standardise(data.inputs[sample(len(data), _MEASURED_ROWS)], inputs)
    for i, net in enumerate(Network(layers).forward(rows.T)[0][:-1]):
        if layers[i].activation.bound is None:
            peaks = np.abs(net).max(axis=1)
            units = np.where(peaks > 0, peaks / _PEAK, 1)
            layers[i], layers[i + 1] = layers[i].giving(units), layers[i + 1].taking(units)
    if outputs:
        units, origins = np.transpose([(column.unit, column.origin) for column in outputs])
        layers[-1] = layers[-1].giving(units, origins)
    else:
        layers[-1] = _as_scores(layers[-1], Network(layers)(rows), bool(options.learner))
    trained = Trained(data, options, Fit(replace(network, layers=layers)), inputs, outputs)
    return trained.with_options(options)


def _with_quiet_constants(columns: list[Statistics], first: FloatDense) -> list[Statistics]:
    """A constant has no spread of its own. Give it one at which its weights dwarf no others."""
    sways = np.abs(first.weights).max(axis=0) * [column.spread for column in columns]
    most = sways[[column.low < column.high for column in columns]].max(initial=0)
    return [
        replace(column, spread=column.spread * most / sway).scaled(scale=True, centre=True)
        if sway > most > 0
        else column
        for column, sway in zip(columns, sways, strict=True)
    ]


def _as_scores(last: FloatDense, scores: Reals, learns: bool) -> FloatDense:
    """Any scale keeps the classes. Only a learner, or scores out of all reason, need another."""
    ranked = np.sort(scores, axis=1)
    lead = float(np.median(ranked[:, -1] - ranked[:, -2])) or 1.0
    unit = lead / np.clip(lead, 1 / _MAX_LEAD**2, _MAX_LEAD if learns else _MAX_LEAD**3)
    # The first class wins an exact tie, as it does in numpy, however the weights are rounded.
    handicap = _TIE * lead * np.arange(len(last.bias), dtype=np.float64)
    return last.giving(np.full(len(last.bias), unit), handicap)
