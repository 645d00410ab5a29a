"""Find the number that a sensor gives when it fails, such as a DS18B20's -127.

A code is one exact value, again and again, apart from the readings. So is a machine at rest or a
sensor at its limit, but those show in the other columns.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.giveaways import without_inputs
from neurogen.data.marks import joined
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.limits import MAX_POINTS

Sign = Literal["notorious", "negative", "far"]
"""What makes a value look like a code, from the surest to the least sure."""
_NINES = [10.0**digits - last for digits in range(3, 7) for last in (1, 0.1, 0.01)]
_NOTORIOUS = {-127, -99, -99.9, -196.6, -273.15, -32768, 32767, 65535, 6553.5, 655.35, 2**32 - 1}
_NOTORIOUS |= {*_NINES, *(-it for it in _NINES)}
_MIN_REPEATS, _MANY_REPEATS, _MAX_CODES, _MIN_READINGS, _MIN_LEVELS = 3, 10, 3, 20, 8
_MAX_SHARE, _MAX_SHARE_AT_REST = 0.4, 0.1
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

    coded = np.column_stack([np.isin(columns[i], list(own)) for i, own in enumerate(found)])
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
    where = [names[i] for i in np.flatnonzero(coded.any(axis=0) & ~dropped)]
    account = (
        f"{lost.sum():,} row(s) with the error code {listed}, in "
        f"{', '.join(where) if len(where) <= 3 else f'{len(where)} columns'}; "
        "if that is a reading, give its --range"
    )
    gone = {names[i]: f"mostly {' or '.join(marks[names[i]])}" for i in np.flatnonzero(dropped)}
    return replace(
        without_inputs(data.parted(~lost), gone),
        missing=joined(data.missing, {n: it for n, it in marks.items() if it and n not in gone}),
        skipped=[*data.skipped, account] if where else data.skipped,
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
    # Take the outermost few values on each side together, as one code can hide another.
    for below, above in np.ndindex(_MAX_CODES + 1, _MAX_CODES + 1):
        inner = slice(below, len(values) - above)
        if below + above > _MAX_CODES or len(values[inner]) < 3:
            continue
        if counts[inner].sum() >= _MIN_READINGS:
            for i in (*range(below), *range(len(values) - above, len(values))):
                # That risk is worth taking only where many of it would bend a fit.
                lenient = data.task != "classify" and counts[i] >= _MANY_REPEATS
                sign = _sign_of_code(values[i], counts[i], values[inner], below == 1, lenient)
                if sign and not _is_explained(data, columns, own, values[i], sign):
                    codes.add(float(values[i]))
    return codes


def _sign_of_code(
    value: float, count: int, readings: Reals, alone: bool, lenient: bool
) -> Sign | None:
    """A value that is not far out may be a range finder's limit, so it counts only if `lenient`."""
    low, high = readings[0], readings[-1]
    gap, span = max(low - value, value - high), high - low
    if gap <= 2.5 * np.diff(readings[:9] if value < low else readings[-9:]).max():
        return None
    if value in _NOTORIOUS and gap > span * (2 if count < _MIN_REPEATS else 0.25):
        return "notorious"
    if count < _MIN_REPEATS:
        return None
    # Among a few settings, one may well lie apart.
    far = gap > span * (5 if len(readings) < _MIN_LEVELS else 0.5 if lenient else 2)
    return "negative" if alone and value < 0 <= low else "far" if far else None


def _is_explained(data: Dataset, columns: list[Reals], own: int, value: float, sign: Sign) -> bool:
    rows, count = columns[own] == value, len(data.input_names)
    resting = value == 0 and data.task != "anomaly"  # Normal data gains nothing from such rows.
    if sign == "far" and rows.mean() > (_MAX_SHARE_AT_REST if resting else _MAX_SHARE):
        return True
    # One long outage may well fall in a cold night, so it counts as one case.
    outages = int(np.count_nonzero(np.diff(1 * rows, prepend=0) > 0))
    if data.task == "classify":  # A class may be the very failure, or take a sensor to its limit.
        classes = data.targets[:, 0].astype(int)
        counts = np.bincount(classes)
        shares = (np.bincount(classes, rows) / counts.clip(1))[counts > 0]
        least = 0.9 if sign != "far" else 0.25 if outages < 2 * len(shares) else 0
        return bool(shares.max() > max(least, 5 * shares.min()))
    if sign == "notorious":
        return False
    if not data.labels and len(columns) == 2 and _is_a_point(columns[1 - own], rows, data.targets):
        return True
    if data.labels:
        others = columns[:own] + columns[own + 1 :]
    elif own < count:
        others = [*columns[count:], *_unexplained(data, own)]
    else:
        others = columns[:count]
    cases = int(rows.sum()) if sign == "far" and rows.mean() < 0.02 else outages
    return any(_shows_in(it, rows, value, cases) for it in others[:256])


def _is_a_point(other: Reals, rows: Array, references: Reals) -> bool:
    """Whether these rows are one of a curve's few points, with readings that no others have."""
    shared = (other[~rows] >= other[rows].min()) & (other[~rows] <= other[rows].max())
    return not shared.any() and len(np.unique(references)) <= MAX_POINTS


def _unexplained(data: Dataset, own: int) -> Reals:
    """What a straight line through the other inputs leaves of each target, a row for each."""
    others = np.c_[np.delete(data.inputs, own, axis=1), np.ones(len(data))]
    some = slice(None, None, others.size // 1_000_000 + 1)
    weights = np.linalg.lstsq(others[some], data.targets[some])[0]
    return np.asarray(data.targets - others @ weights).T


def _shows_in(column: Reals, rows: Array, value: float, cases: int) -> bool:
    """Whether this column is clearly high or low on those rows, other than by failing too."""
    sound = (column != value) | (value == 0)
    during, usual = column[sound & rows], column[sound & ~rows]
    if not len(during) or not len(usual):
        return False
    usual = np.sort(usual[:: len(usual) // 20_000 + 1])
    ranks = (usual.searchsorted(during, "left") + usual.searchsorted(during, "right")) / 2
    return bool(abs(ranks.mean() / len(usual) - 0.5) > max(0.25, 0.75 / np.sqrt(cases)))
