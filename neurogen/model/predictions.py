"""A model's answers in the user's terms, with their scores and what to be wary of."""

from dataclasses import dataclass

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Codes
from neurogen.model.spec import VALUES_AT_ONCE, ModelSpec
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
        head, trivial, scores = spec.head, {}, {}
        answers = head.answers(results)
        if isinstance(data, Frames) and data.forecasts and data.target_names:
            trivial["the last value"] = data.last_targets
        elif taught is not None and data.target_names:
            trivial = head.references(data.targets, taught, answers)
        for i, name in enumerate(data.target_names):
            if (known := ~np.isnan(data.targets[:, i])).any():
                others = {key: it[known, i : i + 1] for key, it in trivial.items()}
                own, truths = (it[known, i : i + 1] for it in (answers, data.targets))
                scores[name] = _scores(spec, own, truths, others)
        log = data.samples if isinstance(data, Frames) else data
        warnings = list(head.cautions(results, clamped(spec.sensors, log.inputs), log))
        return cls(head.values(answers), scores, warnings, head.novelty(results))


def score_name(baseline: str, metric: str) -> str:
    """Where `Predictions.scores` has a trivial answer's score."""
    return f"{baseline.partition(' ')[2]}'s {metric}"


def _scores(
    spec: ModelSpec, answers: Array, truths: Array, trivial: dict[str, Array]
) -> dict[str, float]:
    metric = spec.head.metric
    found = metric.details(answers, truths, spec.labels)
    for name, given in {metric.constant: metric.best_constant(truths), **trivial}.items():
        if (rows := ~np.isnan(given - truths)[:, 0]).any():
            given = np.broadcast_to(given, truths.shape)[rows]
            found[score_name(name, metric.name)] = float(metric.score(given, truths[rows])[0])
    return found


def clamped(tensor: TensorSpec, values: Array) -> str:
    """List how many of each column's values are beyond its limits."""
    blocks = np.array_split(values, values.size // VALUES_AT_ONCE + 1)
    counts = np.sum([(tensor.encode(it)[1] == CLAMPED).sum(axis=0) for it in blocks], axis=0)
    columns = [f"{n:,} of {name}" for name, n in zip(tensor.names, counts, strict=True) if n]
    return ", ".join(columns[:4]) + ", ..." * (len(columns) > 4)
