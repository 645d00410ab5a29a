"""Values that lie far from all others, and whether they are glitches or real events."""

from collections.abc import Mapping, Sequence

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Reals

Ranges = Mapping[str, tuple[float, float]]
_SPANS = 5
"""An outlier lies this many times the span of the other 98% beyond them."""
_MIN_EVENT_ROWS, _MIN_STATE_ROWS, _FITTED_ROWS, _ON_THE_LINE = 2, 8, 20_000, 4


def outliers(values: Reals, names: Sequence[str], ranges: Ranges, spans: float = _SPANS) -> Array:
    """Mark the values that are too far out to be allowed to set a scale."""
    if len(values) < 20:
        return np.zeros(values.shape, bool)
    low = np.quantile(values, 0.01, axis=0, method="higher")
    high = np.quantile(values, 0.99, axis=0, method="lower")
    margin = spans * (high - low)
    for i in np.flatnonzero((high == low) & (spans > 0)):
        # A column that mostly rests has only its few events to say how far it usually goes.
        events = np.abs(values[values[:, i] != low[i], i] - low[i])
        margin[i] = 20 * spans * np.quantile(events, 0.5, method="lower") if len(events) else 0
    real_low, real_high = np.transpose([ranges.get(n, (np.inf, -np.inf)) for n in names])
    low, high = np.minimum(low - margin, real_low), np.maximum(high + margin, real_high)
    return np.asarray((values < low) | (values > high))


def without_glitches(data: Dataset, ranges: Ranges) -> Dataset:
    """Leave out the rows that have one. In a classifier, they may be the very event sought."""
    if data.labels and data.task != "anomaly":
        return data
    names, values = data.input_names + data.target_names, np.hstack([data.inputs, data.targets])
    far = outliers(values, names, ranges)
    if far.any() and not data.labels:
        far[_are_events(data, values, far)] = False
    elif far.any():  # A machine that stays there is in a rare state.
        far[_in_long_runs(np.asarray(far.any(axis=1)))] = False
    if not far.any():
        return data
    (row, column), kept = np.argwhere(far)[0], data.parted(~np.asarray(far.any(axis=1)))
    kept.skipped = [
        *data.skipped,
        f"{len(data) - len(kept):,} row(s) with a value far from all others, such as "
        f"{names[column]} = {values[row, column]:g} at {data[row : row + 1].places()[0]}; "
        "if those are real, give their --range",
    ]
    return kept


def _in_long_runs(marked: Array) -> Array:
    runs = np.cumsum(~marked)
    return np.asarray(np.bincount(runs, marked)[runs] >= _MIN_STATE_ROWS)


def _are_events(data: Dataset, values: Reals, far: Array) -> Array:
    """A glitch is over at once, and is in one place. An event lasts, or shows on both sides."""
    count, suspects = len(data.input_names), np.asarray(far.any(axis=1))
    usual = values[~suspects][:: len(values) // _FITTED_ROWS + 1]
    low, high = np.quantile(usual, [0.002, 0.998], axis=0)
    unusual = (values[suspects] < low) | (values[suspects] > high)
    # Of many inputs, one is often unusual by chance. But then it is seldom the same one.
    agreeing = unusual & (unusual[far[suspects, count:].any(axis=1)].sum(axis=0) >= _MIN_EVENT_ROWS)
    in_both = (far[suspects] | agreeing)[:, :count].any(axis=1) & unusual[:, count:].any(axis=1)
    in_both &= len(np.unique(values[suspects][in_both], axis=0)) >= _MIN_EVENT_ROWS

    def terms(rows: Reals) -> Reals:
        return np.column_stack([rows[:, :count], np.ones(len(rows))])

    line = np.linalg.lstsq(terms(usual), usual[:, count:])[0]
    noise, misses = (np.abs(terms(it) @ line - it[:, count:]) for it in (usual, values[suspects]))
    on_the_line = (misses <= _ON_THE_LINE * noise.mean(axis=0)).all(axis=1)
    events = _lasting(values, far)
    events[suspects] |= in_both | (on_the_line & far[suspects, count:].any(axis=1))
    return events


def _lasting(values: Reals, far: Array) -> Array:
    """The rows of outliers that follow each other and change as a signal does, bit by bit."""
    rises = np.abs(np.diff(values, axis=0))
    heights = np.abs(values - np.median(values, axis=0))
    follows = far[1:] & far[:-1] & (rises > 0) & (rises < np.minimum(heights[1:], heights[:-1]))
    middles = np.r_[False, (follows[1:] & follows[:-1]).any(axis=1), False]
    return np.asarray(middles | np.roll(middles, 1) | np.roll(middles, -1))
