"""What the report draws, as fields of an `Evaluation`."""

from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Reals
from neurogen.model.evaluation import Curve, Histogram
from neurogen.model.frames import Frames
from neurogen.model.scores import recalls, score
from neurogen.model.spec import ModelSpec
from neurogen.training.evaluation.scoring import Comparison, answers
from neurogen.training.trained import Trained

_BINS, _STAGES, _STRETCHES, _MAX_TARGETS = 21, 60, 20, 8
_CURVE_POINTS, _SIGNAL_POINTS, _MAX_SIGNALS = 48, 130, 6


def _rounded(values: Array, digits: int = 5) -> Any:
    return np.char.mod(f"%.{digits}g", values).astype(float).tolist()


def _histogram(errors: Array) -> Histogram:
    reach = float(f"{np.abs(errors).max() * 1.05:.2g}") or 1.0
    return Histogram(reach=reach, counts=np.histogram(errors, _BINS, (-reach, reach))[0].tolist())


def of_test(spec: ModelSpec, test: Comparison) -> dict[str, Any]:
    """Where the errors lie."""
    if not spec.classifies:
        errors = (test.in_fixed - test.truths).T
        return {"residuals": [_histogram(each) for each in errors[:_MAX_TARGETS]]}
    if spec.unsupervised:
        return {}
    answered, classes = test[test.in_fixed[:, 0] >= 0], range(len(spec.labels))
    counts = np.zeros((len(classes),) * 2, int)
    np.add.at(counts, (answered.truths[:, 0].astype(int), answered.in_fixed[:, 0]), 1)
    found = recalls(test.in_fixed, test.truths)
    return {
        "confusion": counts.tolist(),
        "recalls": [round(found[it], 2) if it in found else None for it in classes],
        "unanswered": len(test) - len(answered) or None,
    }


def over_time(spec: ModelSpec, frozen: Comparison, learning: Comparison) -> Any:
    parts = np.array_split(np.arange(len(frozen)), min(max(len(frozen) // 20, 1), _STRETCHES))
    runs = ([run[rows] for run in (frozen, learning)] for rows in parts)
    scores = [[score(it.in_fixed, it.truths, spec.classifies)[0] for it in both] for both in runs]
    return _rounded(np.array(scores))


def of_training(spec: ModelSpec, trained: Trained) -> dict[str, Any]:
    """What the data was like, and how the model came to fit it."""
    data, losses = trained.data, trained.fit.history
    samples = (data.samples if isinstance(data, Frames) else data).inputs
    found: dict[str, Any] = {"ranges": np.c_[samples.min(axis=0), samples.max(axis=0)].tolist()}
    if len(losses) > 1 and np.isfinite(losses).all():
        stages = np.linspace(0, len(losses) - 1, min(len(losses), _STAGES)).astype(int)
        found["losses"] = _rounded(np.array(losses)[stages])
    if isinstance(data, Frames) or spec.stream:
        found["signals"] = [_envelope(channel) for channel in samples.T[:_MAX_SIGNALS]]
    elif samples.shape[1] == 1 and not spec.classifies and np.ptp(samples):
        found["curve"] = _curve(spec, data)
    return found


def _envelope(channel: Reals) -> Any:
    stretches = np.array_split(channel, min(len(channel), _SIGNAL_POINTS))
    return _rounded(np.array([(it.min(), it.max()) for it in stretches]), 6)


def _curve(spec: ModelSpec, data: Dataset) -> Curve:
    x, y = data.inputs[:, 0], data.targets[:, 0]
    grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)[:, None]
    nearest = np.rint((x - x.min()) / np.ptp(x) * (_CURVE_POINTS - 1))
    means = [(x[nearest == it].mean(), y[nearest == it].mean()) for it in np.unique(nearest)]
    fitted = answers(spec, Dataset(data.input_names, [], grid, grid[:, :0]))[:, 0]
    return Curve(answers=_rounded(fitted, 7), means=_rounded(np.array(means), 7))
