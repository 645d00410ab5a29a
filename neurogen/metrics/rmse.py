"""The root mean square error of each quantity, in its own units."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.metrics import chance
from neurogen.metrics.evaluation import Evaluation, Histogram, Score

# Half of what is promised, so that the promise also holds on rows we have not seen.
_MAX_RMSE_GAINED, MAX_ROUNDING_NOISE = 0.005, 0.08
_MAX_SHARE_OF_BASELINE, _BINS, _MAX_CHARTS = 0.98, 21, 8


class Rmse:
    name, title, constant, heading = "rmse", "RMSE", "a constant", "RMSE of {}"

    def score(self, answers: Array, truths: Reals) -> Reals:
        return rms(answers - truths)

    def figure(self, score: float) -> str:
        return f"{score:#.4g}".rstrip(".")

    def details(self, answers: Array, truths: Reals, labels: Sequence[str]) -> dict[str, float]:
        errors = np.abs(answers - truths)
        found = {"mae": errors.mean(), self.name: rms(errors)[0], "worst error": errors.max()}
        return {name: float(it) for name, it in found.items()}

    def best_constant(self, truths: Reals, known: Reals | None = None) -> Reals:
        """`known` is the mean that training saw."""
        return np.asarray(truths.mean(axis=0)) if known is None else known

    def gaps(self, answers: Array, others: Array) -> Reals:
        return rms(answers - others)

    def agreement(self, gaps: Sequence[float], names: Sequence[str]) -> tuple[Any, list[str]]:
        each = dict(zip(names, gaps, strict=True))
        return {"rms_difference": each}, [f"{k} differs by {v:.2g} RMS" for k, v in each.items()]

    def running(
        self, values: Array, truths: Reals, labels: Sequence[str], mean: Callable[[Reals], Reals]
    ) -> Reals:
        return np.sqrt(mean((values - truths) ** 2))

    def is_close(self, in_fixed: Array, in_float: Array, truths: Reals, slack: float) -> bool:
        return all(rms(in_fixed - in_float) <= MAX_ROUNDING_NOISE * rms(in_float - truths))

    def loses_little(self, in_fixed: Reals, in_float: Reals, slack: float, floors: Any) -> bool:
        """Compare scores. Errors below the `floors` do not matter."""
        return all(in_fixed <= np.maximum((1 + slack * _MAX_RMSE_GAINED) * in_float, floors))

    def leads(self, answers: Array, truths: Reals, own: Score) -> bool:
        return own.fixed_point < _MAX_SHARE_OF_BASELINE * (own.baseline or 0)

    def shows_lead(self, own: Score) -> bool:
        return True

    def reservation(self, seen: Evaluation) -> str:
        trails = seen.adapting and all(it.fixed_point >= (it.baseline or 0) for it in seen.adapting)
        return ", but with references this often, repeating the last one does better" * bool(trails)

    def chance(self, truths: Reals, answers: Reals) -> float:
        return chance.of_quantity(truths, answers)

    def charts(self, answers: Array, truths: Reals, classes: int) -> dict[str, Any]:
        return {"residuals": [_histogram(each) for each in (answers - truths).T[:_MAX_CHARTS]]}


RMSE = Rmse()


def rms(errors: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(errors, dtype=np.float64), axis=0)))


def _histogram(errors: Array) -> Histogram:
    reach = float(f"{np.abs(errors).max() * 1.05:.2g}") or 1.0
    return Histogram(reach=reach, counts=np.histogram(errors, _BINS, (-reach, reach))[0].tolist())
