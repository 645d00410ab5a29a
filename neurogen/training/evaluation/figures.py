"""What the report draws, as fields of an `Evaluation`."""

from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.metrics.evaluation import Curve
from neurogen.model.spec import ModelSpec
from neurogen.training.evaluation.envelopes import envelope, rounded
from neurogen.training.evaluation.heard import heard_in
from neurogen.training.evaluation.scoring import Comparison, answers
from neurogen.training.trained import Trained

_STAGES, _STRETCHES = 60, 20
_CURVE_POINTS, _SIGNAL_POINTS, _MAX_SIGNALS = 48, 130, 6


def over_time(spec: ModelSpec, frozen: Comparison, learning: Comparison) -> Any:
    parts = np.array_split(np.arange(len(frozen)), min(max(len(frozen) // 20, 1), _STRETCHES))
    runs = ([run[rows] for run in (frozen, learning)] for rows in parts)
    scores = [[spec.head.metric.score(it.in_fixed, it.truths)[0] for it in both] for both in runs]
    return rounded(np.array(scores))


def of_training(spec: ModelSpec, trained: Trained) -> dict[str, Any]:
    """What the data was like, and how the model came to fit it."""
    data, losses = trained.data, trained.fit.history
    samples = (data.samples if isinstance(data, Frames) else data).inputs
    found: dict[str, Any] = {"ranges": np.c_[samples.min(axis=0), samples.max(axis=0)].tolist()}
    if len(losses) > 1 and np.isfinite(losses).all():
        stages = np.linspace(0, len(losses) - 1, min(len(losses), _STAGES)).astype(int)
        found["losses"] = rounded(np.array(losses)[stages])
    if isinstance(data, Frames) and data.noun:
        found["heard"] = heard_in(data)
    if isinstance(data, Frames) or spec.frontend:
        found["signals"] = [envelope(it, _SIGNAL_POINTS, 6) for it in samples.T[:_MAX_SIGNALS]]
    elif samples.shape[1] == 1 and not data.labels and np.ptp(samples):
        found["curve"] = _curve(spec, data)
    return found


def _curve(spec: ModelSpec, data: Dataset) -> Curve:
    x, y = data.inputs[:, 0], data.targets[:, 0]
    grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)[:, None]
    nearest = np.rint((x - x.min()) / np.ptp(x) * (_CURVE_POINTS - 1))
    means = [(x[nearest == it].mean(), y[nearest == it].mean()) for it in np.unique(nearest)]
    fitted = answers(spec, Dataset(data.input_names, [], grid, grid[:, :0]))[:, 0]
    return Curve(answers=rounded(fitted, 7), means=rounded(np.array(means), 7))
