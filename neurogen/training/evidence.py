"""What the report draws: where the errors lie, and how they changed with learning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array
from neurogen.model.evaluation import Histogram
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec
from neurogen.training.scoring import answers, rms

_BINS, _STAGES, _STRETCHES, _MOST_TARGETS = 21, 60, 20, 8


def _rounded(values: Array) -> Any:
    return np.char.mod("%.5g", values).astype(float).tolist()


def _histogram(errors: Array) -> Histogram:
    reach = float(f"{np.abs(errors).max() * 1.05:.2g}") or 1.0
    return Histogram(reach=reach, counts=np.histogram(errors, _BINS, (-reach, reach))[0].tolist())


def _over_time(exam: Dataset, frozen: Array, learning: Array) -> Any:
    rows = len(learning)
    errors = np.c_[frozen[:rows, 0], learning[:, 0]] - exam.targets[:rows, :1]
    errors = errors[~np.isnan(errors[:, 0])]
    parts = np.array_split(errors, min(max(len(errors) // 20, 1), _STRETCHES))
    return _rounded(
        np.array([100 * np.mean(it == 0, axis=0) if exam.labels else rms(it) for it in parts])
    )


def evidence(
    spec: ModelSpec, exam: Dataset, data: Dataset, losses: Sequence[float], learning: Array | None
) -> dict[str, Any]:
    """Fields of an `Evaluation`. `learning` are a learner's answers to the exam's first rows."""
    samples = (data.samples if isinstance(data, Frames) else data).inputs
    found: dict[str, Any] = {"ranges": np.c_[samples.min(axis=0), samples.max(axis=0)].tolist()}
    given, known = answers(spec, exam), ~np.isnan(exam.targets[:, 0])
    if not exam.labels:
        errors = (given - exam.targets)[known].T
        found["residuals"] = [_histogram(each) for each in errors[:_MOST_TARGETS]]
    elif data.task not in ("anomaly", "cluster"):
        counts = np.zeros((len(exam.labels),) * 2, int)
        np.add.at(counts, (exam.targets[known, 0].astype(int), given[known, 0]), 1)
        found["confusion"] = counts.tolist()
    if len(losses) > 1 and np.isfinite(losses).all():
        stages = np.linspace(0, len(losses) - 1, min(len(losses), _STAGES)).astype(int)
        found["losses"] = _rounded(np.array(losses)[stages])
    if learning is not None:
        found["over_time"] = _over_time(exam, given, learning)
    return found
