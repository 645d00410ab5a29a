"""Models that are solved in one step, to stand in for the network while features are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.fixed import Array, Reals

_FARTHEST = 8
_RANKING_PENALTY, PENALTY, MEANS_PENALTY, _GAUSSIAN_PENALTY = 1.0, 0.2, 1000.0, 0.03
"""For each feature, in a ridge regression. Under a huge one, the nearest class mean wins."""
_KEPT, _WIDE, _SCREENING_ROWS = 0.65, 1000, 600
_SHARPNESSES = np.geomspace(0.02, 30, 24)


def standardised(values: Array, alike: bool = False) -> Reals:
    """As the network would see them."""
    spread = np.maximum(values.std(axis=0), np.ptp(values, axis=0) / 16).clip(1e-9)
    spread = spread.mean() if alike else spread
    return np.asarray(((values - values.mean(axis=0)) / spread).clip(-_FARTHEST, _FARTHEST), "f4")


def _solve(gram: Reals, penalty: float, right: Reals) -> Reals:
    from scipy.linalg import cho_factor, cho_solve

    gram.flat[:: len(gram) + 1] += penalty
    return np.asarray(cho_solve(cho_factor(gram, check_finite=False), right, check_finite=False))


def _ridge(x: Reals, y: Reals, penalty: float) -> Reals:
    """The weights, for centred columns."""
    penalty *= x.shape[1]
    if x.shape[1] > len(x):
        return np.asarray(x.T @ _solve(x @ x.T, penalty, y))
    return _solve(x.T @ x, penalty, x.T @ y)


@dataclass(frozen=True)
class Goals:
    """What is to be predicted of each row: standardised quantities."""

    values: Reals

    @staticmethod
    def of(data: Dataset) -> "Goals":
        if not data.labels:
            return Goals(standardised(data.targets))
        return ClassGoals((data.targets[:, :1] == np.unique(data.targets[:, 0])).astype("f4"))

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.values[rows])

    @property
    def centred(self) -> Reals:
        return np.asarray(self.values - self.values.mean(axis=0))

    def ranked(self, x: Reals, essential: Array) -> Array:
        """The columns, best first, by fitting again and again without those of least weight."""
        x, kept, dropped = x - x.mean(axis=0), np.arange(x.shape[1]), list[Array]()
        while not essential[kept].all():
            rows = sample(len(x), _SCREENING_ROWS if len(kept) > _WIDE else len(x))
            weights = _ridge(x[rows][:, kept], self.centred[rows], _RANKING_PENALTY)
            kept = kept[np.lexsort([-(weights**2).sum(axis=1), ~essential[kept]])]
            count = max(int(_KEPT * len(kept)), essential.sum())
            kept, dropped = kept[:count], [kept[count:], *dropped]
        return np.concatenate([kept, *dropped])

    def linear(self, x: Reals, unseen: Reals, penalty: float) -> Reals:
        """Fit rows `x`, and answer for the `unseen`."""
        mean = x.mean(axis=0)
        return np.asarray(
            (unseen - mean) @ _ridge(x - mean, self.centred, penalty) + self.values.mean(axis=0)
        )

    def curved(self, x: Reals, unseen: Reals) -> Reals:
        """The same with a Gaussian kernel, which does about what a hidden layer can."""

        def likeness(rows: Reals) -> Reals:
            squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ x.T + (x**2).sum(axis=1)
            return np.asarray(np.exp(-squares / (2 * x.shape[1])))

        duals = _solve(likeness(x), _GAUSSIAN_PENALTY, self.centred)
        return np.asarray(likeness(unseen) @ duals + self.values.mean(axis=0))

    def losses(self, answers: Reals) -> Reals:
        """Of each row. Their mean is 0 for perfect answers, and about 1 for a constant."""
        return np.asarray(abs(answers - self.values).sum(1) / abs(self.values).sum(1).mean())


class ClassGoals(Goals):
    """A column for each class."""

    def linear(self, x: Reals, unseen: Reals, penalty: float) -> Reals:
        """A linear discriminant, since in a regression one class can hide between two others."""
        mean, counts = x.mean(axis=0), self.values.sum(axis=0).clip(1)
        means = self.values.T @ (x - mean) / counts[:, None]
        weights = _ridge(x - mean, self.centred, penalty).astype(float) / counts
        directions = weights @ np.linalg.pinv(
            np.eye(len(counts)) - counts[:, None] * means @ weights
        )
        gram = means @ directions
        scores = (unseen - mean) @ directions - gram.diagonal() / 2
        return np.asarray(scores / max(gram.diagonal().mean(), 1e-30))

    def losses(self, answers: Reals) -> Reals:
        """Brier's score, with the answers as sure as suits them best. It tells more than a count
        of mistakes does."""
        gaps, each = answers - answers.max(axis=1, keepdims=True), []
        for sharpness in _SHARPNESSES:
            odds = np.exp(sharpness * gaps)
            each.append(((odds / odds.sum(axis=1, keepdims=True) - self.values) ** 2).sum(axis=1))
        return np.asarray(min(each, key=np.mean) / max((self.centred**2).sum(1).mean(), 1e-9))
