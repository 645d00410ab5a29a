"""When a learner answers each row, and when it can learn from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Codes, Reals
from neurogen.metrics.metric import last_references
from neurogen.model.reference import Samples


@dataclass(frozen=True)
class Turns:
    """A learner's calls, in order. Each `answers` one of the `rows`, `learns` from it, or both.

    A row's truth usually comes before the next row. That of a forecast comes a horizon later, and
    the rows between are answered without it.
    """

    rows: Codes
    answers: Array
    learns: Array

    @classmethod
    def of(cls, data: Dataset, taught: Array) -> Self:
        if isinstance(data, Frames):
            return cls.at(data.ends, data.horizon, taught)
        return cls.at(np.arange(len(data)), 0, taught)

    @classmethod
    def at(cls, ends: Codes, horizon: int, taught: Array) -> Self:
        """`ends` are the samples that the rows' answers are for."""
        rows = np.arange(len(ends))
        if horizon <= 1:
            return cls(rows, np.ones(len(rows), bool), taught)
        steps = np.diff(ends, prepend=ends[:1])
        clock = np.where(steps > 0, steps, horizon).cumsum()  # Going back starts a recording.
        # A board learns from a sample before it pushes it, but after answering the one before.
        order = np.argsort(np.r_[clock - horizon, clock[taught] - 1], kind="stable")
        answers = order < len(rows)
        return cls(np.r_[rows, rows[taught]][order], answers, ~answers)

    def through(self, samples: Samples) -> Samples:
        """One for each turn. Of a replay's results, keep those at `answers`."""
        if len(self.rows) == len(samples):
            return samples
        return replace(samples[self.rows], taught=self.learns)

    def last_references(self, truths: Reals, first: Array) -> Reals:
        """For each row, the last truth that had come by its answer. Before any, `first`."""
        last = last_references(truths[self.rows], self.learns, first[self.rows])
        return np.asarray(last[self.answers])
