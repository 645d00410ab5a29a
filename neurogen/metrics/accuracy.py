"""The percentage of classes that are right."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.metrics import chance
from neurogen.metrics.evaluation import Evaluation, Score

# Half of what is promised, so that the promise also holds on rows we have not seen.
_MAX_POINTS_LOST, MAX_DISAGREEMENT = 0.25, 0.005
_MIN_POINTS_AHEAD = 2


class Accuracy:
    name, title, constant, heading = "accuracy", "accuracy", "the commonest class", "Accuracy, %"

    def score(self, answers: Array, truths: Reals) -> Reals:
        return np.asarray(100 * np.mean(answers == truths, axis=0))

    def figure(self, score: float) -> str:
        return f"{score:.2f}%"

    def details(self, answers: Array, truths: Reals, labels: Sequence[str]) -> dict[str, float]:
        found = {f"recall of {labels[i]}": it for i, it in recalls(answers, truths).items()}
        return {self.name: float(self.score(answers, truths)[0])} | found

    def best_constant(self, truths: Reals, known: Reals | None = None) -> Reals:
        return np.array([np.bincount(truths[:, 0].astype(int)).argmax()], float)

    def gaps(self, answers: Array, others: Array) -> Reals:
        return np.asarray(np.mean(answers != others, axis=0))

    def agreement(self, gaps: Sequence[float], names: Sequence[str]) -> tuple[Any, list[str]]:
        """Those gaps as facts, and in words."""
        same = 100 * (1 - gaps[0])
        return {"agreement": same}, [f"the same class on {same:.2f}%"]

    def running(
        self, values: Array, truths: Reals, labels: Sequence[str], mean: Callable[[Reals], Reals]
    ) -> Reals:
        """Of a column of answers as a user reads them. `mean` is a running one, that skips NaN."""
        right = values == np.array(labels)[np.nan_to_num(truths).astype(int)]
        return 100 * mean(np.where(np.isnan(truths), np.nan, right))

    def is_close(self, in_fixed: Array, in_float: Array, truths: Reals, slack: float) -> bool:
        """With no `slack`, no class may change."""
        return all(self.gaps(in_fixed, in_float) <= slack * MAX_DISAGREEMENT)

    def loses_little(self, in_fixed: Reals, in_float: Reals, slack: float, floors: Any) -> bool:
        return all(in_float - in_fixed <= slack * _MAX_POINTS_LOST)

    def leads(self, answers: Array, truths: Reals, own: Score) -> bool:
        # Finding a rare class costs some accuracy, so every class counts alike here.
        found = list(recalls(answers, truths).values())
        return sum(found) / len(found) > 100 / len(found) + _MIN_POINTS_AHEAD

    def shows_lead(self, own: Score) -> bool:
        """A lead in mean recall alone is none that the figures show."""
        return own.fixed_point > (own.baseline or 0)

    def reservation(self, seen: Evaluation) -> str:
        trails = seen.frozen[0].fixed_point < (seen.frozen[0].baseline or 0)
        return ": it gives up some accuracy to find the rare classes" * trails

    def chance(self, truths: Reals, answers: Reals) -> float:
        return chance.of_classes(truths, answers)

    def charts(self, answers: Array, truths: Reals, classes: int) -> dict[str, Any]:
        """Where the errors lie, as fields of an `Evaluation`."""
        answered, found = answers[:, 0] >= 0, recalls(answers, truths)
        counts = np.zeros((classes, classes), int)
        np.add.at(counts, (truths[answered, 0].astype(int), answers[answered, 0]), 1)
        return {
            "confusion": counts.tolist(),
            "recalls": [round(found[it], 2) if it in found else None for it in range(classes)],
            "unanswered": int(np.count_nonzero(~answered)) or None,
        }


ACCURACY = Accuracy()


def recalls(answers: Array, truths: Reals) -> dict[int, float]:
    """For each class that is among the truths, the percentage of it that was found."""
    classes = truths[:, 0].astype(int)
    counts, found = np.bincount(classes), np.bincount(classes, answers[:, 0] == classes)
    return {int(it): float(100 * found[it] / counts[it]) for it in np.flatnonzero(counts)}
