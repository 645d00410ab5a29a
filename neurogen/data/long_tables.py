"""Tables with a row for each sensor and time, which need a column for each sensor."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.clocks.finding import Clocks, find_clocks
from neurogen.data.clocks.times import Times, is_time
from neurogen.data.joining import Sensor, join
from neurogen.data.names import SENSOR_WORD, is_key_name, is_sensor_key, is_value_name
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array

_TOPIC = re.compile(r"[^\W\d][\w-]*(/[\w.-]+)+|(binary_)?sensor\.\w+")
_MIN_READINGS = 2


def widened(table: Table, wanted: Sequence[str]) -> Table:
    """The table itself, unless it is long. `wanted` are the columns that were asked for."""
    named = {i for i in map(table.find, table.split_names(wanted)) if i is not None}
    keys = [i for i in range(len(table.names)) if i not in named and _may_be_key(table, i)]
    sparse = not keys and _is_sparse(table)
    if not (keys or sparse):
        return _with_sensor_alias(table)
    keys.sort(key=lambda i: (not _names_sensors(table, i), not is_key_name(table.names[i])))
    free = [i for i in range(len(table.names)) if i not in keys and table.is_numeric(i)]
    clocks = find_clocks(table, [*keys, *(i for i in named if i in free)])
    if sparse:
        columns = [i for i in range(len(table.names)) if i not in clocks.columns]
        groups = {table.names[i]: np.flatnonzero(table.cells(i).notna()) for i in columns}
        own = {table.names[i]: [i] for i in columns}
        return _joined(table, groups, own, clocks, []) or table

    others = [i for i in range(len(table.names)) if i not in clocks.columns and i != keys[0]]
    values = [i for i in others if is_value_name(table.names[i])][:1]
    if not _is_long(table, keys[0], values, [i for i in others if i in free], named, clocks.times):
        return table
    groups = _groups(table, keys, clocks.times)
    values = values or [i for i in others if i in free and i not in named] or [*named & {*free}]
    shared = [table.names[i] for i in others if i in named and i not in values]
    present = {i: table.cells(i).notna().to_numpy() for i in values}
    own = {name: [i for i in values if present[i][rows].any()] for name, rows in groups.items()}
    return _joined(table, groups, own, clocks, shared) or table


def _with_sensor_alias(table: Table) -> Table:
    """The values of a long table that has only one sensor also go by that sensor's name."""
    keys = [i for i, name in enumerate(table.names) if is_sensor_key(name)]
    for value in [*filter(is_value_name, table.names)][:1]:
        table.sheet.aliases |= {name: value for i in keys for name in table.sample(i, 1)}
    return table


def _may_be_key(table: Table, column: int) -> bool:
    """Whether a column has a few names, each on several rows."""
    name = table.names[column]
    if table.is_plain(column):
        if not (is_key_name(name) and re.search("(?i)id|node|device|sensor.?type", name)):
            return False
    elif (
        is_value_name(name)
        or table.is_numeric(column)
        or any(map(is_time, table.sample(column, 3)))
    ):
        return False
    cells = table.cells(column)
    return 1 < cells.nunique() <= cells.count() / 3 and 10 * cells.count() > 9 * len(cells)


def _names_sensors(table: Table, column: int) -> bool:
    """Whether a column says so by its name, or else holds MQTT topics or names such as `gyro`."""
    name, some = table.names[column], table.sample(column, 20)
    if is_sensor_key(name) or not (some and (table.is_unnamed(column) or is_key_name(name))):
        return is_sensor_key(name)
    return all(_TOPIC.fullmatch(cell) or SENSOR_WORD.fullmatch(cell) for cell in some)


def _is_sparse(table: Table) -> bool:
    """Whether each row has only some of the readings, as when sensors report on their own."""
    present = table.sheet.cells.iloc[:2000].notna().to_numpy()
    shares = dict(enumerate(present.sum(axis=0) / max(1, len(present))))
    partial = [i for i, share in shares.items() if 0.05 < share < 0.8 and table.is_numeric(i)]
    if len(partial) < 2 or np.mean(present[:, partial].all(axis=1)) > 0.02:
        return False
    clocks = find_clocks(table).columns
    always = (i for i, share in shares.items() if share >= 0.8 and i not in clocks)
    return not any(table.is_numeric(i) and table.cells(i).nunique() > 1 for i in always)


def _is_long(
    table: Table,
    key: int,
    values: list[int],
    numeric: list[int],
    named: set[int],
    clock: Times | None,
) -> bool:
    """By the key's name, by the names of both it and the one value, or else by the rows' turns."""
    keys, asked = table.cells(key), {i for i in named - {*values} if not table.is_unnamed(i)}
    if not (values or set(numeric) - asked):
        return False
    if _names_sensors(table, key):
        return True
    varying = {i for i in numeric if (table.cells(i).groupby(keys).nunique() > 1).any()}
    tagged = is_key_name(table.names[key])
    if tagged and values and varying <= {*values} and not table.is_plain(key):
        return True
    tagged |= table.is_unnamed(key) and key < min(varying, default=0)
    if tagged and (keys == keys.shift(keys.nunique())).mean() > 0.9 - keys.nunique() / len(keys):
        return bool((keys != keys.shift()).mean() > 0.9)
    if not clock:
        return False
    rows = pd.DataFrame({"time": clock.values, "key": keys})
    return bool(rows["time"].duplicated().mean() > 0.4 and rows.duplicated().mean() < 0.05)


def _groups(table: Table, keys: list[int], clock: Times | None) -> dict[str, Array]:
    """Each sensor's rows. It may take a tag, such as the room, to tell two sensors apart."""
    names = table.texts(keys[0])
    for tag in keys[1:] if clock else ():
        rows = pd.DataFrame({"time": clock and clock.values, "key": names})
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
    clocks: Clocks,
    shared: list[str],
) -> Table | None:
    times = clocks.times.values if clocks.times else _turns(table, groups)
    sensors = [
        Sensor(name, table, rows, columns[name], times[rows], clocks.columns)
        for name, rows in groups.items()
        if columns[name] and np.count_nonzero(~np.isnan(times[rows])) >= _MIN_READINGS
    ]
    wide = join(sensors, shared, held=bool(clocks.times)) if sensors else None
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
