"""Tables with a row for each sensor and time, which need a column for each sensor."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.clocks.finding import Clock, best_clock
from neurogen.data.joining import Sensor, join
from neurogen.data.names import is_key_name, is_sensor_key, is_value_name
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array

_TOPIC = re.compile(r"[^\W\d][\w-]*([./][^\W\d][\w-]*)+|\w+(/[\w.-]+){2,}")
_MIN_READINGS = 2


def widened(table: Table, wanted: Sequence[str]) -> Table:
    """The table itself, unless it is long. `wanted` are the columns that were asked for."""
    named = {i for i in map(table.find, table.split_names(wanted)) if i is not None}
    keys = [i for i in range(len(table.names)) if i not in named and _may_be_key(table, i)]
    sparse = not keys and _is_sparse(table)
    if not (keys or sparse):
        return table
    keys.sort(key=lambda i: (not _names_sensors(table, i), not is_key_name(table.names[i])))
    free = [i for i in range(len(table.names)) if i not in keys and table.is_numeric(i)]
    clock = best_clock(table, [i for i in named if i in free])
    clocks = clock.all_columns if clock else []
    if sparse:
        columns = [i for i in range(len(table.names)) if i not in clocks]
        groups = {table.names[i]: np.flatnonzero(table.cells(i).notna()) for i in columns}
        own = {table.names[i]: [i] for i in columns}
        return _joined(table, groups, own, clock, []) or table

    others = [i for i in range(len(table.names)) if i not in clocks and i != keys[0]]
    values = [i for i in others if is_value_name(table.names[i])][:1]
    if not _is_long(table, keys[0], values, [i for i in others if i in free], named, clock):
        return table
    groups = _groups(table, keys, clock)
    values = values or [i for i in others if i in free and i not in named] or [*named & {*free}]
    shared = [table.names[i] for i in others if i in named and i not in values]
    present = {i: table.cells(i).notna().to_numpy() for i in values}
    own = {name: [i for i in values if present[i][rows].any()] for name, rows in groups.items()}
    return _joined(table, groups, own, clock, shared) or table


def _may_be_key(table: Table, column: int) -> bool:
    """Whether a column has a few names, each on several rows."""
    if table.is_plain(column):
        name = table.names[column]
        if not (is_sensor_key(name) and re.search("(?i)id|type", name)):
            return False
    elif table.is_numeric(column) or is_value_name(table.names[column]):
        return False
    cells = table.cells(column).iloc[:: len(table) // 50_000 * 2 + 1]
    some = table.sample(column, 5)
    if some and all(cell[:1].isdigit() and re.search(r"\d[-/.:]\d", cell) for cell in some):
        return False
    return 1 < cells.nunique() <= cells.count() / 3 and 10 * cells.count() > 9 * len(cells)


def _names_sensors(table: Table, column: int) -> bool:
    some = table.sample(column, 20)
    topics = table.is_unnamed(column) and bool(some) and all(map(_TOPIC.fullmatch, some))
    return topics or is_sensor_key(table.names[column])


def _is_sparse(table: Table) -> bool:
    """Whether each row has only some of the readings, as when sensors report on their own."""
    present = table.sheet.cells.iloc[:2000].notna().to_numpy()
    shares = dict(enumerate(present.sum(axis=0) / max(1, len(present))))
    partial = [i for i, share in shares.items() if 0.05 < share < 0.8 and table.is_numeric(i)]
    if len(partial) < 2 or np.mean(present[:, partial].all(axis=1)) > 0.02:
        return False
    clocks = clock.all_columns if (clock := best_clock(table)) else []
    always = (i for i, share in shares.items() if share >= 0.8 and i not in clocks)
    return not any(table.is_numeric(i) and table.cells(i).nunique() > 1 for i in always)


def _is_long(
    table: Table,
    key: int,
    values: list[int],
    numeric: list[int],
    named: set[int],
    clock: Clock | None,
) -> bool:
    """By the key's name, by the names of both it and the one value, or else by shared times."""
    keys = table.cells(key)
    if _names_sensors(table, key):
        # With `--target hum` and a row for each of several like sensors, each row is an example.
        asked = named & set(numeric) - set(values) - {*filter(table.is_unnamed, numeric)}
        return bool(values or set(numeric) - asked)
    varying = [i for i in numeric if (table.cells(i).groupby(keys).nunique() > 1).any()]
    if len(set(varying) | set(values)) != 1:
        return False
    if values and is_key_name(table.names[key]):
        return True
    if not clock:
        return False
    rows = pd.DataFrame({"time": clock.times.values, "key": keys})
    return bool(rows["time"].duplicated().mean() > 0.4 and rows.duplicated().mean() < 0.05)


def _groups(table: Table, keys: list[int], clock: Clock | None) -> dict[str, Array]:
    """Each sensor's rows. It may take a tag, such as the room, to tell two sensors apart."""
    names = table.texts(keys[0])
    for tag in keys[1:] if clock else ():
        rows = pd.DataFrame({"time": clock and clock.times.values, "key": names})
        tags = table.texts(tag)
        tells_apart = rows.assign(tag=tags).duplicated().sum() < rows.duplicated().sum() / 2
        is_tag = is_key_name(table.names[tag]) or "_field" in table.names
        if tells_apart or (is_tag and (tags.groupby(names).nunique() > 1).any()):
            names = tags + "." + names
    groups = names.groupby(names, sort=False).indices
    files.check_limit(table.path, len(groups), files.MAX_COLUMNS, "sensors")
    return {str(name): np.asarray(groups[name]) for name in names.unique() if name}


def _joined(
    table: Table,
    groups: dict[str, Array],
    columns: dict[str, list[int]],
    clock: Clock | None,
    shared: list[str],
) -> Table | None:
    times = clock.times.values if clock else _turns(table, groups)
    sensors = [
        Sensor(name, table, rows, columns[name], times[rows], clock.all_columns if clock else [])
        for name, rows in groups.items()
        if columns[name] and np.count_nonzero(~np.isnan(times[rows])) >= _MIN_READINGS
    ]
    wide = join(sensors, shared, held=bool(clock)) if sensors else None
    if wide and (rare := [name for name in groups if name not in {it.name for it in sensors}]):
        wide.account.notes.append(f"left out {', '.join(rare[:9])}, for too few readings")
    return wide


def _turns(table: Table, groups: dict[str, Array]) -> Array:
    """With no clock, the sensors must take turns, and a turn starts with the first of them."""
    most = max(map(len, groups.values()))
    firsts = min((rows for rows in groups.values() if len(rows) > most / 2), key=min)
    turns = np.searchsorted(firsts, np.arange(len(table)), "right")
    for name, rows in groups.items():
        if len(np.unique(turns[rows])) < len(rows) / 2:
            raise InputError(
                f"{table.path} line {table.lines[rows[0]]}: {name!r} is one of several sensors "
                "that have rows of their own, but there is no clock to join them on."
            )
    return turns.astype(np.float64)
