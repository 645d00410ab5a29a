"""Find the number that a sensor gives when it fails, such as a DS18B20's -127.

A code is one exact value, again and again, apart from the readings. So is a machine at rest or a
sensor at its limit, but those show in the other columns.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.giveaways import without_inputs
from neurogen.data.marks import joined
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

_NINES = [10.0**digits - last for digits in range(2, 7) for last in (1, 0.1, 0.01)]
_NOTORIOUS = {-127, -196.6, -273.15, 85, 185, -32768, 32767, 65535, 6553.5, 655.35, 2**32 - 1}
_NOTORIOUS |= {*_NINES, *(-it for it in _NINES)}
_MIN_REPEATS, _MAX_CODES, _MIN_READINGS = 3, 3, 20
_MAX_SHARE = 0.1
"""Of the rows, for a value that nothing but its distance marks as a code."""


def without_error_codes(
    data: Dataset, ranges: Mapping[str, tuple[float, float]], keep_inputs: bool
) -> Dataset:
    """Treat each code as `--missing` would. A value within its column's `ranges` is a reading.

    An input that is mostly a code is left out, unless `keep_inputs`.
    """
    count = len(data.input_names)
    names = data.input_names + ([] if data.labels else data.target_names)
    columns = [*data.inputs.T, *data.targets.T][: len(names)]
    found = [_codes(data, columns, i) for i in range(len(names))]
    # A logger gives all its sensors one code, which some of them may not have needed yet.
    shared = {code for own in found for code in own if sum(code in it for it in found) > 1}
    found = [
        {*own, *(code for code in shared - {0} if _is_outside(column, code))}
        for own, column in zip(found, columns, strict=True)
    ]
    for name, own in zip(names, found, strict=True):
        low, high = ranges.get(name, (np.inf, -np.inf))
        own -= {code for code in own if low <= code <= high}
    if not any(found):
        return data

    coded = np.column_stack(
        [np.isin(*pair) for pair in zip(columns, map(list, found), strict=True)]
    )
    spare = np.array([not keep_inputs and name not in data.target_names for name in names])
    dropped = spare & (coded.mean(axis=0) > 0.5)
    lost = np.asarray(coded[:, ~dropped].any(axis=1))
    marks = {n: [f"{it:.10g}" for it in sorted(own)] for n, own in zip(names, found, strict=True)}
    listed = " and ".join(dict.fromkeys(it for own in marks.values() for it in own))
    if lost.all() or dropped[:count].all():
        raise InputError(
            f"Every row has {listed} in it, which looks like a sensor's error code. "
            "If it is a reading, give its column a --range."
        )
    where = [names[i] for i in np.flatnonzero(coded.any(axis=0))]
    account = (
        f"{lost.sum():,} row(s) with the error code {listed}, in "
        f"{', '.join(where) if len(where) <= 3 else f'{len(where)} columns'}; "
        "if that is a reading, give its --range"
    )
    gone = {names[i]: f"mostly {' or '.join(marks[names[i]])}" for i in np.flatnonzero(dropped)}
    return replace(
        without_inputs(data.parted(~lost), gone),
        missing=joined(data.missing, {n: it for n, it in marks.items() if it and n not in gone}),
        skipped=[*data.skipped, account],
    )


def _is_outside(column: Reals, code: float) -> bool:
    readings = column[column != code]
    if not len(readings):
        return True
    margin = np.ptp(readings) / 20
    return not readings.min() - margin <= code <= readings.max() + margin


def _codes(data: Dataset, columns: list[Reals], own: int) -> set[float]:
    values, counts = np.unique(columns[own], return_counts=True)
    codes = set[float]()
    # Try the outermost few values on each side together, as one code can hide another.
    for below, above in np.ndindex(_MAX_CODES + 1, _MAX_CODES + 1):
        readings = values[below : len(values) - above]
        enough = len(readings) >= 3 and counts[below : len(values) - above].sum() >= _MIN_READINGS
        if not enough or not 0 < below + above <= _MAX_CODES:
            continue
        for side in (np.arange(below), np.arange(len(values) - above, len(values))):
            # Many such values are a tail of the readings, or their other states.
            suspects = side[(counts[side] >= _MIN_REPEATS) | np.isin(values[side], [*_NOTORIOUS])]
            codes |= {
                float(values[i])
                for i in suspects
                if _is_code(data, columns, own, values[i], readings, len(side) == 1)
            }
    return codes


def _is_code(
    data: Dataset, columns: list[Reals], own: int, value: float, readings: Reals, alone: bool
) -> bool:
    low, high = readings[0], readings[-1]
    gap, span = max(low - value, value - high), high - low
    step = np.diff(readings[:9] if value < low else readings[-9:]).max()
    if gap <= 2.5 * step:
        return False
    rows = columns[own] == value
    evident = (alone and value < 0 <= low) or (value in _NOTORIOUS and gap > span / 4)
    if not evident and (gap < 2 * span or rows.mean() > _MAX_SHARE):
        return False
    if len(data.labels) > 1 and data.task == "classify" and _marks_a_class(data, rows):
        return False
    others = [it for it in columns if it is not columns[own] and not (it[rows] == value).all()]
    return evident or not any(_shows_in(other, rows) for other in others[:256])


def _marks_a_class(data: Dataset, rows: Array) -> bool:
    classes = data.targets[:, 0].astype(int)
    counts = np.bincount(classes)
    shares = (np.bincount(classes, rows) / counts.clip(1))[counts > 0]
    return bool(shares.max() > max(0.25, 5 * shares.min()))


def _shows_in(column: Reals, rows: Array) -> bool:
    """Whether this column is mostly out of its usual range on those rows."""
    low, high = np.quantile(column[~rows][:: len(column) // 20_000 + 1], [0.05, 0.95])
    return bool(np.mean((column[rows] < low) | (column[rows] > high)) > 0.6)
