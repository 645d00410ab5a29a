"""Taking some of the rows: to save time, or to test on."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array

MIN_ROWS, _MIN_PER_CLASS = 30, 5
_RUN_UP, _MIN_RUN, _MANY = 1000, 200, 10


def held_out(rows: int, classes: Array | None) -> Array:
    """Mark a fifth of the rows, of each class, in up to four contiguous stretches.

    Neighbours in a log are alike, so scattered test rows would flatter the model.
    """
    held = np.zeros(rows, bool)
    if rows < MIN_ROWS:
        return held
    groups = np.zeros(rows) if classes is None else classes
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        if len(members) >= _MIN_PER_CLASS:
            stretches = min(max(len(members) // 25, 1), 4)
            held[np.concatenate(np.array_split(members, 5 * stretches)[2::5])] = True
    return held


def sample(rows: int, most: int, classes: Array | None = None) -> Array:
    """Pick about `most` rows, in order and always the same ones, without losing a rare class."""
    if rows <= most:
        return np.arange(rows)
    order = np.random.default_rng(0).permutation(rows)
    rare = [] if classes is None else [order[classes[order] == c][:50] for c in np.unique(classes)]
    return np.unique(np.concatenate([order[:most], *rare]))


def is_truth_table(inputs: Array) -> bool:
    """No row of one says anything of another, so none can be held out."""
    rows, columns = inputs.shape
    binary = rows == 2**columns and all(len(np.unique(column)) == 2 for column in inputs.T)
    return binary and len(np.unique(inputs, axis=0)) == rows


def spares_rows(inputs: Array) -> bool:
    return len(inputs) >= MIN_ROWS and not is_truth_table(inputs)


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
    """For a recurrent network: about this many rows, from the starts of runs all through a log."""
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
