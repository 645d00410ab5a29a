"""Which of a table's columns is its clock, and in what unit."""

import re
from collections.abc import Callable, Collection, Iterator

import numpy as np

from neurogen.data.counters import TIME_NAME, has_exact_steps, is_counter
from neurogen.data.table import Table
from neurogen.data.timeline import Timeline, find_timeline
from neurogen.data.times import Times, is_date, is_time, is_time_of_day, parse_times
from neurogen.fixed import Reals

_UNITS = {
    "ns|nanos(ec(ond)?s?)?": 1e-9,
    "[uµμ]s(ec)?|micros(ec(ond)?s?)?": 1e-6,
    "ms(ec)?|millis(e[ck](ond|unde)?[sn]?)?": 1e-3,
    "s|secs?|seconds?|sekunden?|segundos?|secondes?": 1.0,
    "min|minutes?": 60.0,
    "h|hours?": 3600.0,
}
_COUNTDOWN = re.compile(r"(?i)left|remain|countdown|until|rest|to_?go")
_EPOCH = 9e8, 4.2e9
"""Seconds from 1970 to the years 1998 and 2103."""
_MAX_ARRIVAL_DELAY = 1.0
"""In seconds. A terminal stamps lines as they reach it, in bursts."""


def read_clock(table: Table, used: Collection[int]) -> Timeline | None:
    """The timeline of the filled rows, by the best clock that is not among the `used` columns."""
    rows = np.flatnonzero(table.filled)
    if table.sample_rate:
        return Timeline(np.arange(len(rows)), np.zeros(len(rows), int), table.sample_rate)
    found = None
    for columns, times in clocks(table, used):
        name = repr(table.names[columns[-1]]) if columns else "the time stamp"
        if timeline := find_timeline(name, times, 0 if columns else _MAX_ARRIVAL_DELAY):
            if times.in_seconds:
                return timeline
            found = found or timeline
    return found


def clocks(table: Table, used: Collection[int] = ()) -> Iterator[tuple[list[int], Times]]:
    """What may be the clock of the filled rows, the finest first, each with its columns."""
    free = [i for i in range(len(table.names)) if i not in used]
    found = [it for i in free if (it := _written_time(table, i) or _counted_time(table, i))]
    yield from sorted(found, key=lambda it: -np.count_nonzero(np.abs(np.diff(it[1].values)) > 0))
    if table.stamps is not None:
        stamps = table.stamps[table.filled]
        if any(map(is_time, stamps[:: len(stamps) // 50 + 1])):
            yield [], parse_times(stamps)
        else:  # ESP-IDF's milliseconds.
            yield [], Times(np.where(stamps == "", "nan", stamps).astype(float) / 1000)


def _mostly(table: Table, column: int, test: Callable[[str], bool]) -> bool:
    cells = table.sample(column, 20) if column < len(table.names) else []
    return 2 * sum(map(test, cells)) > len(cells)


def _written_time(table: Table, column: int) -> tuple[list[int], Times] | None:
    """A date, a time of day or both, in this column and perhaps the next."""
    if not _mostly(table, column, is_time):
        return None
    columns = [column]
    for date, time in ((column, column + 1), (column + 1, column), (column - 1, column)):
        if date >= 0 and _mostly(table, date, is_date) and _mostly(table, time, is_time_of_day):
            if min(date, time) < column:
                return None
            columns = [date, time]
            break
    cells = table.texts(columns[0]).to_numpy()
    for other in columns[1:]:
        cells = cells + " " + table.texts(other).to_numpy()
    return columns, parse_times(cells[table.filled])


def _counted_time(table: Table, column: int) -> tuple[list[int], Times] | None:
    name, numbers = table.names[column], table.numbers(column)
    if not table.is_numeric(column) or _COUNTDOWN.search(name):
        return None
    values = numbers.values[table.filled]
    known = values[~np.isnan(values)]
    unit = _unit(f"{name} {numbers.unit}")
    named = bool(TIME_NAME.search(name) or (numbers.unit and unit))
    counts = is_counter(name, known, column == 0)
    scale = _epoch_unit(known) if named or counts else None
    if scale and unit in (None, scale):  # `micros()` gets as large as seconds from 1970.
        return [column], Times(values * scale, dated=True)
    if named and (counts or len(name) > 1):
        return [column], Times(values * (unit or 1), in_seconds=bool(unit))
    # With no name to go by, what falls may be a countdown, and exact steps an index or a sweep.
    if counts and np.mean(np.diff(known) < 0) < 0.5 and (unit or not has_exact_steps(known)):
        return [column], Times(values * (unit or 1), in_seconds=bool(unit))
    return None


def _unit(name: str) -> float | None:
    """In seconds, from a name such as `millis`, `Time (s)` or `uptimeMs`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())
    scales = (it for unit, it in _UNITS.items() for word in words if re.fullmatch(unit, word))
    return next(scales, None)


def _epoch_unit(values: Reals) -> float | None:
    """The unit, if these count from 1970."""
    low, high = np.quantile(values, [0.05, 0.95])
    scales = (it for it in (1, 1e-3, 1e-6, 1e-9) if _EPOCH[0] < low * it and high * it < _EPOCH[1])
    return next(scales, None)
