"""A calibration curve: one quantity, from a few points of one sensor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Reals
from neurogen.limits import MAX_POINTS
from neurogen.network import Network
from neurogen.quantising.calibration import standardise
from neurogen.stages.activations import LINEAR
from neurogen.stages.curve import FloatCurve
from neurogen.stages.dense import FloatDense
from neurogen.training.fitting.fit import Fit
from neurogen.training.fitting.forms import LINE
from neurogen.training.options import Options
from neurogen.training.selection.forms import STEPS, best_form
from neurogen.training.trained import Trained

_SEGMENTS, _SEGMENTS_PER_GAP = 64, 4


@dataclass(frozen=True)
class Points:
    """In rising order of x. Repeated readings of one reference are one point, at their mean."""

    x: Reals
    y: Reals
    of_rows: Array
    """Which point each row belongs to."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        x, y = data.inputs[:, 0], data.targets[:, 0]
        references, group = np.unique(y, return_inverse=True)
        low, high = np.full(len(references), np.inf), np.full(len(references), -np.inf)
        np.minimum.at(low, group, x)
        np.maximum.at(high, group, x)
        # Readings that lie further apart are of a plateau, or of the two sides of a peak.
        repeats = high - low < np.ptp(x) / (3 * len(references))
        places = np.where(repeats[group], _means(x, group)[group], x)
        places, point = np.unique(places, return_inverse=True)
        return cls(places, _means(y, point), point)

    def note(self, data: Dataset) -> str:
        form = best_form(self.x, self.y).title.format(x=data.input_names[0], y=data.target_names[0])
        return f"fitted {len(self.x)} points with {form}"


def _means(values: Reals, groups: Array) -> Reals:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups))


def points_of(data: Dataset) -> Points | None:
    """None unless the rows are a few points of one quantity against one input."""
    if data.labels or isinstance(data, Frames) or len(data.input_names + data.target_names) > 2:
        return None
    points = Points.of(data)
    return points if 2 <= len(points.x) <= MAX_POINTS else None


def leaves_form_open(options: Options) -> bool:
    """Whether no option asks for a kind of network."""
    asked = options.host_rule or options.activation or options.products or options.expand > 1
    return options.auto and options.scaled and not (asked or options.topology.own_fit)


def trained_curve(data: Dataset, options: Options, penalty: float | None = None) -> Trained:
    """A lone neuron for a line. Any other form is a table, with a gain and an offset to learn."""
    line, points = Trained.on(data, options, penalty), Points.of(data)
    if (form := best_form(points.x, points.y)) is LINE:
        return line
    knots, values = np.hsplit(_segments(*form.table(points.x, points.y, STEPS)), 2)
    table = np.c_[standardise(knots, line.inputs), standardise(values, line.outputs)]
    layers = FloatCurve(table, LINEAR), FloatDense(np.array([[1.0, 0.0]]), LINEAR)
    return replace(line, fit=Fit(Network(layers)))


def _segments(x: Reals, y: Reals) -> Reals:
    """Thin a fine table: start from the points, and add a knot wherever it strays the most.

    That is judged beside the rise between two points, so that small values keep their precision.
    """
    kept = np.arange(len(x)) % STEPS == 0
    rises = np.ptp(y[:-1].reshape(-1, STEPS), axis=1) + 1e-6 * np.ptp(y)
    for _ in range(max(_SEGMENTS, _SEGMENTS_PER_GAP * len(rises)) - len(rises)):
        strays = np.abs(np.interp(x, x[kept], y[kept]) - y)[:-1] / rises.repeat(STEPS)
        kept[strays.argmax()] = True
    return np.column_stack([x[kept], y[kept]])
