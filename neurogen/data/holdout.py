"""Taking some of the rows: to save time, or to tell when training should stop."""

import numpy as np

from neurogen.fixed import Array

MIN_ROWS, _MIN_PER_CLASS = 30, 5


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
