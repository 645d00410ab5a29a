"""How near a fixed-point model stays to its source."""

from dataclasses import dataclass, field

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Reals
from neurogen.metrics.accuracy import ACCURACY
from neurogen.metrics.rmse import RMSE
from neurogen.model.spec import ModelSpec

JUDGED_ROWS, JUDGED_TERMS = 5000, 600_000_000
"""Fewer rows for a very large network, so that trying each width stays quick."""
FEW_ROWS = 50
"""So few say too little of how far readings go, or of how good a model is."""


@dataclass(frozen=True)
class Fitted:
    """A model, with any rate, and the answers by which it was chosen."""

    spec: ModelSpec
    data: Dataset
    """The sample. Where that has no true answers, these are the source's."""
    test_set: Dataset
    wanted: Array
    """The source's answers to that."""
    answers: Array
    warnings: list[str] = field(default_factory=list)


def gaps_of(data: Dataset, answers: Array, wanted: Array) -> Reals:
    return (ACCURACY if data.labels else RMSE).gaps(answers, wanted)


def spread(values: Reals) -> Reals:
    """The standard deviation, less what a long tail would add to it."""
    clipped = np.clip(values, *np.quantile(values, [0.01, 0.99], axis=0)).std(axis=0)
    return np.asarray(np.where(clipped > 0, clipped, values.std(axis=0)))


def difference(data: Dataset, gaps: Reals) -> str:
    if data.labels:
        return f"{gaps[0]:.1%} of the sample gets another class"
    return f"they differ by {gaps.max():.3g} RMS on the sample"
