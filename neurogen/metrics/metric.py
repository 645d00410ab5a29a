"""What the metrics share. Arrays have a row per case and a column per target.

A class is its index.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.metrics.evaluation import Baseline, Score


class Metric:
    name: ClassVar[str]
    title: ClassVar[str]
    constant: ClassVar[Baseline]
    """What it calls the best answer that ignores the inputs."""
    heading: ClassVar[str]
    """Of a column or an axis. `{}` is the target."""

    def score(self, answers: Array, truths: Reals) -> Reals:
        """One for each target."""
        raise NotImplementedError

    def figure(self, score: float) -> str:
        raise NotImplementedError

    def details(self, answers: Array, truths: Reals, labels: Sequence[str]) -> dict[str, float]:
        """One target's score, among others that say more."""
        raise NotImplementedError

    def best_constant(self, truths: Reals, known: Reals | None = None) -> Reals:
        """`known` is the mean that training saw."""
        raise NotImplementedError

    def gaps(self, answers: Array, others: Array) -> Reals:
        """How far two models are apart, for each target. Zero is none."""
        raise NotImplementedError

    def is_close(self, in_fixed: Array, in_float: Array, truths: Reals, slack: float) -> bool:
        """Whether rounding changed little. With no `slack`, no class may change."""
        raise NotImplementedError

    def loses_little(self, in_fixed: Reals, in_float: Reals, slack: float, floors: Any) -> bool:
        """Compare scores. Errors below the `floors` do not matter."""
        raise NotImplementedError

    def leads(self, answers: Array, truths: Reals, own: Score) -> bool:
        raise NotImplementedError

    def chance(self, truths: Reals, answers: Reals) -> float:
        """How likely one target's answers are to be this good by luck."""
        raise NotImplementedError

    def charts(self, answers: Array, truths: Reals, classes: int) -> dict[str, Any]:
        """Where the errors lie, as fields of an `Evaluation`."""
        raise NotImplementedError


def last_references(truths: Reals, taught: Array, first: Array) -> Reals:
    """For each row, the last truth that a learner was told. Before any, its own `first` answers."""
    told = np.maximum.accumulate(np.where(taught, np.arange(len(truths)), -1))
    before = np.r_[-1, told[:-1]]
    return np.where(before[:, None] < 0, first, truths[before])
