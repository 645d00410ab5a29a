"""A model's answers in the user's terms, with their scores and what to be wary of."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Codes
from neurogen.model.frames import Frames
from neurogen.model.scores import best_constant, last_references, recalls, score
from neurogen.model.spec import ModelSpec
from neurogen.tensors import CLAMPED, TensorSpec


@dataclass(frozen=True)
class Predictions:
    values: Array
    """A row per case and a column per target, in the user's units or labels."""
    scores: dict[str, dict[str, float]]
    """For each target that the rows had: accuracy and recalls in percent, or MAE, RMSE and the
    worst error. Then the score of a trivial answer, such as "constant's rmse"."""
    warnings: list[str]
    novelty: Array | None = None
    """An anomaly model's score for each case. From 1 up, it is an anomaly."""

    @classmethod
    def of(
        cls, spec: ModelSpec, data: Dataset, results: Codes, taught: Array | None = None
    ) -> "Predictions":
        """Take what `reference.frozen` gives, or a learner that was `taught` some rows."""
        novelty = None
        if spec.anomaly:
            novelty = spec.outputs.decode(results)[:, 0]
            results = (novelty >= 1).astype(np.int64)[:, None]
        if spec.classifies:
            values = np.array([*spec.labels, "unsure" if spec.unsure else ""])[results]
        else:
            values = results if spec.filter else spec.outputs.decode(results)
        answers = results if spec.classifies else values
        trivial = {}
        if isinstance(data, Frames) and data.forecasts and data.target_names:
            trivial["last value"] = data.last_targets
        elif taught is not None and data.target_names and not spec.filter:
            trivial["last reference"] = last_references(data.targets, taught, answers)
        scores = {}
        for i, name in enumerate(data.target_names):
            if (known := ~np.isnan(data.targets[:, i])).any():
                others = {key: it[known, i : i + 1] for key, it in trivial.items()}
                own, truths = (it[known, i : i + 1] for it in (answers, data.targets))
                scores[name] = _scores(spec, own, truths, others)
        return cls(values, scores, list(_cautions(spec, data, results)), novelty)


def _scores(
    spec: ModelSpec, answers: Array, truths: Array, trivial: dict[str, Array]
) -> dict[str, float]:
    metric = "accuracy" if spec.classifies else "rmse"
    found = {metric: float(score(answers, truths, spec.classifies)[0])}
    if spec.classifies:
        found |= {f"recall of {spec.labels[i]}": it for i, it in recalls(answers, truths).items()}
    else:
        errors = np.abs(answers - truths)
        found = {"mae": float(errors.mean()), **found, "worst error": float(errors.max())}
    constant = "commonest class" if spec.classifies else "constant"
    for name, given in {constant: best_constant(truths, spec.classifies), **trivial}.items():
        rows = ~np.isnan(given - truths)[:, 0]
        if rows.any():
            given = np.broadcast_to(given, truths.shape)[rows]
            found[f"{name}'s {metric}"] = float(score(given, truths[rows], spec.classifies)[0])
    return found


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


def clamped(spec: ModelSpec, tensor: TensorSpec, values: Array) -> list[str]:
    counts = (tensor.encode(values)[1] == CLAMPED).sum(axis=0)
    columns = [f"{n:,} of {name}" for name, n in zip(tensor.names, counts, strict=True) if n]
    if not columns:
        return []
    listed = ", ".join(columns[:4]) + ", ..." * (len(columns) > 4)
    advice = "Scale them to fit an int16" if spec.filter else "Train with a wider --range"
    return [f"Values beyond the model's limits were clamped: {listed}. {advice}."]
