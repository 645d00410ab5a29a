"""A model's answers in the user's terms, with their scores and what to be wary of."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Codes, Reals
from neurogen.model.columns import CLAMPED, Port
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec


@dataclass(frozen=True)
class Predictions:
    values: Array
    """A row per case and a column per target, in the user's units or labels."""
    scores: dict[str, dict[str, float]]
    """For each target that the rows had: accuracy in percent, or MAE and RMSE."""
    warnings: list[str]
    novelty: Array | None = None
    """An anomaly model's score for each case. From 1 up, it is an anomaly."""

    @classmethod
    def of(cls, spec: ModelSpec, data: Dataset, results: Codes) -> "Predictions":
        """Take what `reference.frozen` gives for `data`."""
        novelty = None
        if spec.anomaly:
            novelty = spec.outputs.decode(results)[:, 0]
            results = (novelty >= 1).astype(np.int64)[:, None]
        if spec.classifies:
            values = np.array([*spec.labels, "unsure" if spec.unsure else ""])[results]
        else:
            values = results if spec.filter else spec.outputs.decode(results)
        scores = {}
        for i, name in enumerate(data.target_names):
            if (known := ~np.isnan(data.targets[:, i])).any():
                answers, truths = results if spec.classifies else values, data.targets[known, i]
                scores[name] = _score(answers[known, i] - truths, spec.classifies)
                if isinstance(data, Frames) and data.channels and not spec.classifies:
                    last = data.last_targets[known, i]
                    scores[name]["last value's rmse"] = _score(last - truths, False)["rmse"]
        return cls(values, scores, list(_cautions(spec, data, results)), novelty)


def _score(errors: Reals, classifies: bool) -> dict[str, float]:
    if classifies:
        return {"accuracy": 100 * float(np.mean(errors == 0))}
    return {"mae": float(np.nanmean(np.abs(errors))), "rmse": float(np.nanmean(errors**2)) ** 0.5}


def _cautions(spec: ModelSpec, data: Dataset, results: Codes) -> Iterator[str]:
    samples = (data.samples if isinstance(data, Frames) else data).inputs
    if not spec.anomaly:  # There, a value beyond the limits is just what is looked for.
        yield from clamped(spec, spec.sensors, samples)
    if spec.filter and (np.c_[samples, data.targets] % 1 > 0).any():
        yield "A filter takes whole counts, so these values were rounded. Scale them up first."
    limits = spec.outputs.integer.low, spec.outputs.integer.high
    if not spec.classifies and (saturated := np.isin(results, limits).sum()):
        yield f"{saturated:,} prediction(s) saturated at the output's limits."
    if spec.unsure and (none := np.count_nonzero(results < 0)):
        yield f"{none:,} answer(s) were under {spec.unsure}% sure. Any score counts them as wrong."
    elif spec.classifies and results.size and (results < 0).all():
        yield "This model has been taught nothing yet, so it gives no class."


def clamped(spec: ModelSpec, port: Port, values: Array) -> list[str]:
    counts = (port.encode(values)[1] == CLAMPED).sum(axis=0)
    columns = [f"{n:,} of {name}" for name, n in zip(port.names, counts, strict=True) if n]
    if not columns:
        return []
    listed = ", ".join(columns[:4]) + ", ..." * (len(columns) > 4)
    advice = "Scale them to fit an int16" if spec.filter else "Train with a wider --range"
    return [f"Values beyond the model's limits were clamped: {listed}. {advice}."]
