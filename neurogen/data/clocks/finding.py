"""Which of a table's columns is its clock, and in what unit."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from neurogen.data.clocks.counters import EPOCH, has_exact_steps, is_counter
from neurogen.data.clocks.timeline import Timeline, find_timeline
from neurogen.data.clocks.times import Times, is_date, is_time, is_time_of_day, parse_times
from neurogen.data.names import TIME_NAME, has_counter_name
from neurogen.data.sheet import STAMP, Sheet
from neurogen.data.table import Table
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
_MAX_ARRIVAL_DELAY = 1.0
"""In seconds. A terminal stamps lines as they reach it, in bursts."""


class Clock(NamedTuple):
    name: str
    times: Times
    columns: list[int]


class Clocks(NamedTuple):
    """What there is to join sensors on."""

    times: Times | None
    """By the best clock."""
    columns: list[int]
    """Those of every clock and counter."""


def read_clock(table: Table, used: Collection[int]) -> Timeline | None:
    """The rows' timeline, by the best clock that is not among the `used` columns."""
    if rate := table.sheet.sample_rate:
        same = np.zeros(len(table), np.int8)
        return Timeline(np.arange(len(table)), same, same, rate)
    found = None
    for clock in _clocks(table, used):
        min_gap = 0 if clock.columns else _MAX_ARRIVAL_DELAY
        if timeline := find_timeline(clock.name, clock.times, min_gap):
            if clock.times.in_seconds:
                return timeline
            found = found or timeline
    return found


def find_clocks(table: Table, used: Collection[int] = ()) -> Clocks:
    """Unlike `read_clock`, this takes the rows in any order, as a long table has them."""
    clocks = list(_clocks(table, used))
    columns = {i for clock in clocks for i in clock.columns}
    columns |= {i for i, name in enumerate(table.names) if has_counter_name(name)}
    if is_counter(table.names[0], table.numbers(0).known, leading=True):
        columns.add(0)
    running = [it.times for it in clocks if np.any(np.abs(np.diff(it.times.values)) > 0)]
    best = max(running, key=lambda times: (times.dated, times.in_seconds), default=None)
    return Clocks(best, sorted(columns - {*used}))


def _clocks(table: Table, used: Collection[int]) -> Iterator[Clock]:
    """The columns that may be the clock, the finest first, and then the lines' time stamps."""
    free = (i for i in range(len(table.names)) if i not in used)
    found = [it for i in free if (it := _written_time(table, i) or _counted_time(table, i))]
    yield from sorted(found, key=lambda it: -np.count_nonzero(np.abs(np.diff(it.times.values)) > 0))
    if (stamps := table.sheet.stamps) is not None:
        own = Table(Sheet(table.path, [str(stamps.name)], stamps.to_frame(), table.lines))
        yield from (Clock(STAMP, clock.times, []) for clock in _clocks(own, ()))


def _written_time(table: Table, column: int) -> Clock | None:
    """A date, a time of day or both, in this column and perhaps the next."""
    if not table.is_mostly(column, is_time):
        return None
    columns = [column]
    for date, time in ((column, column + 1), (column + 1, column), (column - 1, column)):
        if table.is_mostly(date, is_date) and table.is_mostly(time, is_time_of_day):
            if min(date, time) < column:
                return None
            columns = [date, time]
            break
    cells = table.texts(columns[0]).to_numpy()
    for other in columns[1:]:
        cells = cells + " " + table.texts(other).to_numpy()
    return Clock(repr(table.names[columns[-1]]), parse_times(cells), columns)


def _counted_time(table: Table, column: int) -> Clock | None:
    name, numbers = table.names[column], table.numbers(column)
    if not table.is_numeric(column) or _COUNTDOWN.search(name):
        return None
    known, unit = numbers.known, _unit(f"{name} {numbers.unit}")
    if (name, column, known[0]) == ("timestamp", 0, 0) and "." in table.path.stem:
        unit = 1e-3  # Edge Impulse's CSV, which is named label.id.csv.
    if (unit or 0) >= 1 and 55 <= known.max() < 60 and 0 < np.mean(np.diff(known) < 0) < 0.2:
        return None  # The seconds or minutes of a time that has a column for each part.
    named = bool(TIME_NAME.search(name) or (numbers.unit and unit))
    counts = is_counter(name, known, column == 0)
    scale = _epoch_unit(known) if named or counts or column == 0 else None
    if scale and unit in (None, scale):  # `micros()` gets as large as seconds from 1970.
        return Clock(repr(name), Times(numbers.values * scale, dated=True), [column])
    # With no name to go by, what falls may be a countdown, and exact steps an index or a sweep.
    evident = counts and np.mean(np.diff(known) < 0) < 0.5 and (unit or not has_exact_steps(known))
    if evident or (named and (counts or name != "T")):
        return Clock(repr(name), Times(numbers.values * (unit or 1), bool(unit)), [column])
    return None


def _unit(name: str) -> float | None:
    """In seconds, from a name such as `millis`, `Time (s)` or `uptimeMs`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())
    scales = (it for unit, it in _UNITS.items() for word in words if re.fullmatch(unit, word))
    return next(scales, None)


def _epoch_unit(values: Reals) -> float | None:
    """The unit, if these count from 1970."""
    low, high = np.quantile(values, [0.05, 0.95])
    scales = (it for it in (1, 1e-3, 1e-6, 1e-9) if EPOCH[0] < low * it and high * it < EPOCH[1])
    return next(scales, None)
