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
_Groups = dict[str, Array]
"""Each sensor's rows."""


def widened(table: Table, wanted: Sequence[str]) -> Table:
    """The table itself, unless it is long. `wanted` are the columns that were asked for."""
    named = {i for i in map(table.find, table.split_names(wanted)) if i is not None}
    if keys := [i for i in range(len(table.names)) if i not in named and _may_be_key(table, i)]:
        keys.sort(key=lambda i: (not _names_sensors(table, i), not is_key_name(table.names[i])))
        return _by_key(table, keys, named) or table
    return _by_column(table) or _with_sensor_alias(table)


def _by_key(table: Table, keys: list[int], named: set[int]) -> Table | None:
    """Join the sensors that the first of `keys` names, if that is what it does."""
    key = keys[0]
    numeric = [i for i in range(len(table.names)) if i not in keys and table.is_numeric(i)]
    clocks = find_clocks(table, [*keys, *named.intersection(numeric)])
    others = [i for i in range(len(table.names)) if i not in (key, *clocks.columns)]
    varying = [i for i in others if i in numeric and _varies_within(table, i, key)]
    value = [i for i in others if is_value_name(table.names[i])][:1]
    if named.issuperset(value) and set(varying) - {*value}:
        value = []  # It is only what the target, or an input, is called.
    values = value or [i for i in others if i in numeric and i not in named]
    # A lone column of numbers that has no name can only have been asked for by its position.
    values = values or [i for i in varying if len(varying) == 1 and table.is_unnamed(i)]
    shared = [table.names[i] for i in others if i in named and i not in values]
    only_value = bool(value) and set(varying) <= {*value, *named}
    certain = _holds_sensors(table, key) or (only_value and is_key_name(table.names[key]))
    likely = clocks.times and _at_once(table, key, clocks.times, len(values) == 1)
    if not (values and (certain or likely or _take_turns(table, key, min(values)))):
        return None
    groups = _groups(table, keys, clocks.times)
    present = {i: table.cells(i).notna().to_numpy() for i in values}
    own = {name: [i for i in values if present[i][rows].any()] for name, rows in groups.items()}
    try:
        return _joined(table, groups, own, clocks, shared)
    except InputError:
        if certain and not shared:
            raise
        return None  # Like devices, logged at different times. Each row is an example.


def _by_column(table: Table) -> Table | None:
    """Join the columns, if each row has only some, as when sensors report on their own."""
    present = table.sheet.cells.iloc[:2000].notna().to_numpy()
    shares = dict(enumerate(present.sum(axis=0) / max(1, len(present))))
    partial = [i for i, share in shares.items() if 0.05 < share < 0.8 and table.is_numeric(i)]
    if len(partial) < 2 or np.mean(present[:, partial].all(axis=1)) > 0.02:
        return None
    clocks = find_clocks(table)
    columns = {table.names[i]: [i] for i in shares if i not in clocks.columns}
    always = (i for (i,) in columns.values() if shares[i] >= 0.8)
    if any(table.is_numeric(i) and table.cells(i).nunique() > 1 for i in always):
        return None
    groups = {name: np.flatnonzero(table.cells(i).notna()) for name, (i,) in columns.items()}
    return _joined(table, {k: it for k, it in groups.items() if len(it)}, columns, clocks, [])


def _with_sensor_alias(table: Table) -> Table:
    """The values of a long table that has only one sensor also go by that sensor's name."""
    keys = [i for i, name in enumerate(table.names) if is_sensor_key(name)]
    for value in [*filter(is_value_name, table.names)][:1]:
        table.sheet.aliases |= {name: value for i in keys for name in table.sample(i, 1)}
    return table


def _may_be_key(table: Table, column: int) -> bool:
    """Whether a column has a few names, each on several rows."""
    name, plain = table.names[column], table.is_plain(column)
    if plain and not (is_key_name(name) and re.search("(?i)id|node|device|sensor.?type", name)):
        return False
    if not plain and (is_value_name(name) or table.is_numeric(column)):
        return False
    if any(map(is_time, table.sample(column, 3))):
        return False
    cells = table.cells(column)
    return 1 < cells.nunique() <= cells.count() / 3 and 10 * cells.count() > 9 * len(cells)


def _names_sensors(table: Table, key: int) -> bool:
    return is_sensor_key(table.names[key]) or _holds_sensors(table, key)


def _holds_sensors(table: Table, key: int) -> bool:
    """Whether a column's cells are MQTT topics, entities or names such as `gyro`."""
    some = table.sample(key, 20) if table.is_unnamed(key) or is_key_name(table.names[key]) else []
    return bool(some) and all(_TOPIC.fullmatch(it) or SENSOR_WORD.fullmatch(it) for it in some)


def _varies_within(table: Table, column: int, key: int) -> bool:
    return bool((table.cells(column)[:5000].groupby(table.cells(key)[:5000]).nunique() > 1).any())


def _at_once(table: Table, key: int, clock: Times, one_value: bool) -> bool:
    """Whether the keys' rows were logged side by side, as those of classes or trials are not."""
    keys, named = pd.factorize(table.cells(key))[0], _names_sensors(table, key)
    changes = np.count_nonzero(np.diff(keys))
    if 2 * changes > len(keys):
        rows = pd.DataFrame({"time": clock.values, "key": keys})
        shared_times = rows["time"].duplicated().mean() > 0.4 and rows.duplicated().mean() < 0.05
        return named or bool(shared_times)
    # In blocks, only dates can tell: a clock that starts again for each block says nothing.
    by_time = keys[np.argsort(clock.values, kind="stable")]
    mingled = np.count_nonzero(np.diff(by_time)) > 3 * changes
    return bool(clock.dated and mingled and (named or one_value))


def _take_turns(table: Table, key: int, first_value: int) -> bool:
    """Whether a tag before the values goes round in a fixed order, as in `A,1,2` and `G,3,4`."""
    if not (is_key_name(table.names[key]) or (table.is_unnamed(key) and key < first_value)):
        return False
    keys = table.cells(key).to_numpy()
    count = table.cells(key).nunique()
    return bool(min(np.mean(keys[count:] == keys[:-count]), np.mean(keys[1:] != keys[:-1])) > 0.9)


def _groups(table: Table, keys: list[int], clock: Times | None) -> _Groups:
    """It may take a tag, such as the room, to tell two sensors apart."""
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
    table: Table, groups: _Groups, columns: dict[str, list[int]], clocks: Clocks, shared: list[str]
) -> Table | None:
    times = clocks.times.values if clocks.times else _turns(table, groups)
    sensors = [
        Sensor(name, table, rows, columns[name], times[rows], clocks.columns)
        for name, rows in groups.items()
        if columns[name] and np.count_nonzero(~np.isnan(times[rows])) >= _MIN_READINGS
    ]
    wide = join(sensors, shared, held=bool(clocks.times)) if sensors else None
    if wide and (rare := sorted(groups.keys() - {sensor.name for sensor in sensors})):
        wide.account.notes.append(f"left out {', '.join(rare[:9])}, for too few readings")
    return wide


def _turns(table: Table, groups: _Groups) -> Array:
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
