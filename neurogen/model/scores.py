"""How well answers match the truth, and the trivial answers that a model has to beat.

Truths and answers have a row per case and a column per target. A class is its index.
"""

import numpy as np

from neurogen.fixed import Array, Reals


def rms(errors: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(errors, dtype=np.float64), axis=0)))


def score(answers: Array, truths: Reals, classifies: bool) -> Reals:
    """The accuracy in percent, or each target's RMSE."""
    if classifies:
        return np.asarray(100 * np.mean(answers == truths, axis=0))
    return rms(answers - truths)


def recalls(answers: Array, truths: Reals) -> dict[int, float]:
    """For each class that is among the truths, the percentage of it that was found."""
    classes = truths[:, 0].astype(int)
    counts, found = np.bincount(classes), np.bincount(classes, answers[:, 0] == classes)
    return {int(it): float(100 * found[it] / counts[it]) for it in np.flatnonzero(counts)}


def best_constant(truths: Reals, classifies: bool) -> Reals:
    """The commonest class, or each target's mean."""
    if classifies:
        return np.array([np.bincount(truths[:, 0].astype(int)).argmax()], float)
    return np.asarray(truths.mean(axis=0))


def last_references(truths: Reals, taught: Array, first: Array) -> Reals:
    """For each row, the last truth that a learner was told. Before any, its own `first` answers."""
    told = np.maximum.accumulate(np.where(taught, np.arange(len(truths)), -1))
    before = np.r_[-1, told[:-1]]
    return np.where(before[:, None] < 0, first, truths[before])
