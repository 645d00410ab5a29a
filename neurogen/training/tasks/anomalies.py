"""Learn what is normal: an ellipsoid around each state that the rows are in."""

import math
from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import INT16, Reals
from neurogen.heads.anomaly import Novelty
from neurogen.limits import MAX_WEIGHTS
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.rules.drift import Drift
from neurogen.stages.activations import LINEAR
from neurogen.stages.ellipsoids import Ellipsoids, FloatEllipsoids
from neurogen.training.fitting.normal_states import normal_states, usual_limit
from neurogen.training.options import AUTO, Options
from neurogen.training.tasks.task import Unsupervised

_MIN_ROWS, _MAX_ROWS, _MAX_STATES = 10, 50_000, 8
_FOLLOWED = 8
"""How much drift is harmless, in standard deviations."""
_MAX_PULL = 16
"""In radii, so that one wrong label moves a state by a thirtieth of one at most."""


def _fit_normal(rows: Reals) -> Network:
    if len(rows) < _MIN_ROWS:
        raise InputError(
            f"--task anomaly needs {_MIN_ROWS} rows or windows, and has {len(rows)}. "
            "Record more, or use a shorter --hop."
        )
    most = min(_MAX_STATES, MAX_WEIGHTS // rows.shape[1] ** 2)
    states = normal_states(rows[sample(len(rows), _MAX_ROWS)], most)
    matrix = np.vstack([np.c_[it.weights, it.centre] for it in states])
    return Network([FloatEllipsoids(matrix, LINEAR)], Novelty)


class Anomalies(Unsupervised):
    smaller, min_rows, one_class, rule = "Use fewer --inputs or --lags", _MIN_ROWS, True, Drift
    own_fit = staticmethod(_fit_normal)

    def options(self, data: Dataset, options: Options) -> Options:
        if options.unsure:
            raise InputError("--unsure is for classifiers.")
        options = super().options(data, options)
        options = self._for_its_model(data, options, suited=options.scaled and not options.rule)
        if options.learn not in (None, AUTO, "lms", "nlms"):
            raise InputError("An anomaly model adapts by --learn auto or lms.")
        if not options.learner:
            return options
        return replace(options, learn="lms", adapt="bias", rate=options.rate or Drift.usual_rate)

    def count_weights(self, data: Dataset, options: Options) -> int:
        return len(data.input_names) ** 2

    def finished(self, spec: ModelSpec, options: Options) -> ModelSpec:
        (layer,), inputs, rule = spec.layers, spec.sensors, spec.rule
        if rule and not options.names_rate and isinstance(layer, Ellipsoids):
            reach = 1 + _FOLLOWED / math.sqrt(usual_limit(len(inputs.columns)))
            gap = math.ceil(math.ldexp(_MAX_PULL * layer.least_radius, inputs.frac_bits))
            rule = rule.replace(reach=round(reach, 1), max_gap=min(gap, INT16.high))
        return spec.replace(sensors=inputs.replace(missing_code=inputs.low), rule=rule)
