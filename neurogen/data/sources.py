"""From the paths that DATA names to tables: one for each file or set of sensors' files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurogen.data.clocks.finding import Clocks, find_clocks
from neurogen.data.folders import files_by_class
from neurogen.data.joining import Sensor, join
from neurogen.data.labels import is_among
from neurogen.data.long_tables import widened
from neurogen.data.marks import parse_marks
from neurogen.data.names import SENSOR_WORD, is_value_name
from neurogen.data.readers import read_sheet
from neurogen.data.selection import FILE_NAME, Selection
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.progress import progress


def read_tables(
    paths: Sequence[Path], selection: Selection, labels: Sequence[str] = ()
) -> list[Table]:
    """`labels` are a model's classes."""
    found, missing = files_by_class(paths, labels), parse_marks(selection.missing)
    wanted = [*selection.targets, *selection.inputs]
    with progress("Reading"):
        tables = (Table(read_sheet(it, selection.decimal), missing, label) for label, it in found)
        return _with_sensors_joined([widened(table, wanted) for table in tables], wanted)


def without_ignored(tables: list[Table], ignored: Sequence[str]) -> list[Table]:
    if kept := [table for table in tables if not (ignored and is_among(table.label, ignored))]:
        return kept
    raise InputError("--ignore-labels leaves out every file.")


def _with_sensors_joined(tables: list[Table], wanted: list[str]) -> list[Table]:
    """Files are of one recording if they share a folder, and a name but for their sensors'."""
    groups = defaultdict(list)
    for table in tables:
        stem = table.path.stem
        rest = SENSOR_WORD.sub("", stem).strip("-_. ") if SENSOR_WORD.search(stem) else ""
        groups[table.path.parent, rest].append(table)
    stems = {key: frozenset(it.path.stem for it in own) for key, own in groups.items()}
    folders, joined = Counter(stems.values()), dict[Table, Table | None]()
    for (folder, rest), group in groups.items():
        recurring = folders[stems[folder, rest]] > 1
        one_class = len({it.label for it in group}) == 1
        if wide := _joined(group, wanted, recurring, one_class):
            label = wide.label if one_class else re.sub(r"[-_. ]*\d+$", "", rest)
            wide.label = label or folder.resolve().name
            joined |= dict.fromkeys(group) | {group[0]: wide}
    return [own for table in tables if (own := joined.get(table, table)) is not None]


def _joined(
    tables: list[Table], wanted: list[str], recurring: bool, one_class: bool
) -> Table | None:
    """One table, if these are of different sensors at the same time, and not more of the same.

    `recurring` says that another folder has files of the same names.
    """
    stems, first = [table.path.stem for table in tables], tables[0]
    if len({re.sub(r"\d", "", stem) for stem in stems}) < 2 or first.sheet.sample_rate:
        return None
    named = 2 * sum(bool(SENSOR_WORD.search(stem)) for stem in stems) > len(stems)
    asked = [name for name in first.split_names(wanted) if name != FILE_NAME]
    shared = [name for name in asked if all(table.find(name) is not None for table in tables)]
    lacking = len(shared) < len(asked)
    unlike = any(table.names != first.names for table in tables)
    vague = any(map(is_value_name, first.names)) and one_class
    if not (named or lacking or (not shared and (unlike or recurring or vague))):
        return None
    found = [find_clocks(table) for table in tables]
    sensors = [_sensor(*pair, shared) for pair in zip(tables, found, strict=True)]
    clocks = [it.times for it in found]
    if not all(sensor.columns for sensor in sensors):
        return None
    if not all(clocks):
        if not (named and one_class):
            return None
        if len({len(table) for table in tables}) > 1 or any(clocks):
            raise InputError(
                f"{first.path} and {tables[1].path.name} are of different sensors, but have "
                "neither a clock each nor as many rows as each other, so they cannot be joined."
            )
        return join(sensors, shared)
    columns = [sensor.table.names[i] for sensor in sensors for i in sensor.columns]
    distinct = len(set(columns)) == len(columns)
    dated = all(clock and clock.dated for clock in clocks) and _overlap(sensors)
    evident = distinct or (named and (one_class or lacking or dated)) or (dated and not unlike)
    return join(sensors, shared) if evident else None


def _sensor(table: Table, clocks: Clocks, shared: list[str]) -> Sensor:
    rows = np.arange(len(table))
    taken = {*clocks.columns, *map(table.column, shared)}
    columns = [i for i in range(len(table.names)) if i not in taken and table.is_numeric(i)]
    columns = [i for i in columns if is_value_name(table.names[i])][:1] or columns
    name = match[0] if (match := SENSOR_WORD.search(table.path.stem)) else table.path.stem
    times = clocks.times.values if clocks.times else rows.astype(float)
    return Sensor(name, table, rows, columns, times, clocks.columns)


def _overlap(sensors: list[Sensor]) -> bool:
    starts, ends = np.transpose([np.nanquantile(sensor.times, [0, 1]) for sensor in sensors])
    return bool(ends.min() - starts.max() > (ends - starts).min() / 2)
