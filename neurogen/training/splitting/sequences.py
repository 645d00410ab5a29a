"""Taking part of a log for a recurrent network, which needs its rows in unbroken runs."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array

_RUN_UP, _MIN_RUN, _MANY = 1000, 200, 10


def _runs(data: Dataset) -> tuple[Array, Array]:
    """Each row's run and its place in that. A run is a recording, or one class's block of it."""
    starts = np.zeros(len(data), bool)
    starts[[it.start for it in data.recordings()]] = True
    changes = np.diff(data.targets[:, 0], prepend=data.targets[:1, 0]) != 0
    if changes.sum() < 2 * len(data.labels):
        starts |= changes
    runs = starts.cumsum() - 1
    return runs, np.arange(len(data)) - np.flatnonzero(starts)[runs]


def at_most(data: Dataset, rows: int) -> Dataset:
    """Keep about this many rows, from the starts of runs all through the log."""
    if len(data) <= rows:
        return data
    runs, places = _runs(data)
    every = -(-(runs[-1] + 1) // max(rows // min(np.bincount(runs).max(), _MIN_RUN), _MANY))
    return data.parted((runs % every == 0) & (places < rows // (runs[-1] // every + 1)))


def with_run_up(data: Dataset, scored: Array) -> Dataset:
    """The rows to score, after some with no target that only fill the context."""
    kept = scored.copy()
    for recording in data.recordings():
        for first in recording.start + np.flatnonzero(np.diff(1 * scored[recording]) > 0) + 1:
            kept[max(first - _RUN_UP, recording.start) : first] = True
    return replace(data, targets=np.where(scored[:, None], data.targets, np.nan)).parted(kept)
