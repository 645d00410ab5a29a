"""From the paths that DATA names to tables: one for each file or set of sensors' files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurogen.data.clocks.finding import Clocks, find_clocks
from neurogen.data.folders import files_by_class
from neurogen.data.joining import Sensor, join
from neurogen.data.labels import is_among
from neurogen.data.long_tables import widened
from neurogen.data.marks import parse_marks
from neurogen.data.names import SENSOR_WORD, is_value_name
from neurogen.data.selection import FILE_NAME, Selection
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.progress import progress


class Source(NamedTuple):
    label: str
    """The class that the file's name, or its folder's, stands for."""
    table: Table


def read_sources(
    paths: Sequence[Path], selection: Selection, labels: Sequence[str] = ()
) -> list[Source]:
    """`labels` are a model's classes."""
    found, missing = files_by_class(paths, labels), parse_marks(selection.missing)
    wanted = [*selection.targets, *selection.inputs]
    with progress("Reading"):
        tables = (Table(file, missing, selection.decimal) for _, file in found)
        sources = [
            Source(label, widened(table, wanted))
            for (label, _), table in zip(found, tables, strict=True)
        ]
        return _with_sensors_joined(sources, wanted)


def without_ignored(sources: list[Source], ignored: Sequence[str]) -> list[Source]:
    labels = {it for it, _ in sources if not (ignored and is_among(it, ignored))}
    if not labels:
        raise InputError("--ignore-labels leaves out every file.")
    return [source for source in sources if source.label in labels]


def _with_sensors_joined(sources: list[Source], wanted: list[str]) -> list[Source]:
    """Files are of one recording if they share a folder, and a name but for their sensors'."""
    groups = defaultdict(list)
    for source in sources:
        stem = source.table.path.stem
        rest = SENSOR_WORD.sub("", stem).strip("-_. ") if SENSOR_WORD.search(stem) else ""
        groups[source.table.path.parent, rest].append(source)
    stems = {key: frozenset(it.table.path.stem for it in own) for key, own in groups.items()}
    folders, joined = Counter(stems.values()), dict[Table, Source | None]()
    for (folder, rest), group in groups.items():
        tables, labels = [it.table for it in group], {it.label for it in group}
        recurring = folders[stems[folder, rest]] > 1
        if table := _joined(tables, wanted, recurring, one_class=len(labels) == 1):
            label = labels.pop() if len(labels) == 1 else re.sub(r"[-_. ]*\d+$", "", rest)
            joined |= dict.fromkeys(tables)
            joined[tables[0]] = Source(label or folder.resolve().name, table)
    return [own for source in sources if (own := joined.get(source.table, source))]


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
