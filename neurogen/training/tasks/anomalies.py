"""Learn what is normal: a layer whose outputs are uncorrelated, and small on normal rows."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.heads.anomaly import Anomaly
from neurogen.network import Network
from neurogen.rules.baseline import Baseline
from neurogen.stages.activations import LINEAR
from neurogen.stages.dense import FloatDense
from neurogen.training.options import Options
from neurogen.training.tasks.task import Unsupervised

_MIN_ROWS, _MAX_ROWS, _BLOCKS = 10, 50_000, 10
_PASSED, _MARGIN = 0.995, 1.5
_MIN_SPREAD = 0.02
"""In standardised units. No direction counts as steadier than this, which fixed point can hold."""


def _whitening(rows: Reals) -> Reals:
    """The weights, then the biases. Few rows say little of correlations, so those are shrunk."""
    count, size = rows.shape
    covariance = np.atleast_2d(np.cov(rows.T))
    doubt = size / (size + count)
    covariance = (1 - doubt) * covariance + np.diag(doubt * covariance.diagonal() + _MIN_SPREAD**2)
    variances, directions = np.linalg.eigh(covariance)
    weights = directions / np.sqrt(variances) @ directions.T
    return np.column_stack([weights, -weights @ rows.mean(axis=0)])


def _fit_normal(rows: Reals) -> Network:
    """Scale the layer so that a score of 1 is well above what unseen stretches of the rows get."""
    if len(rows) < _MIN_ROWS:
        raise InputError(
            f"--task anomaly needs {_MIN_ROWS} rows or windows, and has {len(rows)}. "
            "Record more, or use a shorter --hop."
        )
    rows = rows[sample(len(rows), _MAX_ROWS)]
    scores = [
        (FloatDense(_whitening(np.delete(rows, it, axis=0)), LINEAR).net(rows[it].T) ** 2).sum(0)
        for it in np.array_split(np.arange(len(rows)), _BLOCKS)
    ]
    threshold = _MARGIN * max(np.quantile(np.concatenate(scores), _PASSED), 1)
    return Network([FloatDense(_whitening(rows) / np.sqrt(threshold), LINEAR)], Anomaly)


class Anomalies(Unsupervised):
    smaller, min_rows, one_class, rule = "Use fewer --inputs or --lags", _MIN_ROWS, True, Baseline
    own_fit = staticmethod(_fit_normal)

    def options(self, data: Dataset, options: Options) -> Options:
        if options.unsure:
            raise InputError("--unsure is for classifiers.")
        options = super().options(data, options)
        options = self._for_its_model(data, options, suited=options.scaled and not options.rule)
        if options.learn not in (None, "lms", "nlms"):
            raise InputError("An anomaly model adapts by --learn lms.")
        if not options.learner:
            return options
        return replace(options, learn="lms", adapt="bias", rate=options.rate or Baseline.usual_rate)

    def count_weights(self, data: Dataset, options: Options) -> int:
        return len(data.input_names) ** 2
