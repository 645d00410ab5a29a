"""The two metrics, which have the same methods. A class is its index.

Answers and truths have a row per case and a column per target.
"""

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.metrics.accuracy import Accuracy
from neurogen.metrics.rmse import Rmse

Metric = Accuracy | Rmse


def last_references(truths: Reals, taught: Array, first: Array) -> Reals:
    """For each row, the last truth that a learner was told. Before any, its own `first` answers."""
    told = np.maximum.accumulate(np.where(taught, np.arange(len(truths)), -1))
    before = np.r_[-1, told[:-1]]
    return np.where(before[:, None] < 0, first, truths[before])
