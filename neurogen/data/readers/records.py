"""From JSON's objects and lists to columns."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from neurogen.data import files
from neurogen.data.names import SENSOR_KEY, TIME_NAME, is_key_name, is_value_name

Keys = tuple[str, ...]
"""The way to a value, from the outside in. A place in a list is such as `[0]`."""


@dataclass(frozen=True)
class Records:
    rows: list[Any]
    names: dict[str, str]
    """What the document calls the rows' keys or places."""
    sample_rate: float | None = None


def find_records(path: Path, node: Any, depth: int = 0) -> Records:
    """The readings in a whole document, wherever it keeps them."""
    files.check_limit(path, depth, files.MAX_DEPTH, "levels of nesting")
    if isinstance(node, list):
        if _all(node, list) and _all(node[0], dict):  # Home Assistant has a list for each sensor.
            return Records(list(chain(*node)), {})
        if len(node) == 1 and isinstance(node[0], dict | list):
            return find_records(path, node[0], depth + 1)
        if _all(node, list) and _all(node[0], str) and not _all(node[-1], str):
            return Records(node[1:], _places(node[0]))
        return Records(node, {})
    if not isinstance(node, dict) or not node:
        return Records([], {})
    rows, names = node.get("values", node.get("data")), node.get("sensors", node.get("columns"))
    if isinstance(rows, list) and isinstance(names, list):  # Edge Impulse, InfluxDB or pandas.
        names = [name.get("name", "") if isinstance(name, dict) else name for name in names]
        interval = node.get("interval_ms", 0)
        stated = isinstance(interval, int | float) and 1e-6 <= interval < 1e12
        rows = [row if isinstance(row, list) else [row] for row in rows]
        return Records(rows, _places(names), 1000 / interval if stated else None)
    if _all(node.get("feeds"), dict) and isinstance(channel := node.get("channel"), dict):
        fields = {key: str(name) for key, name in channel.items() if key.startswith("field")}
        return Records(node["feeds"], fields)  # ThingSpeak.
    return _keyed_records(path, node, depth)


def _keyed_records(path: Path, node: dict[str, Any], depth: int) -> Records:
    """An object of rows, of columns or of sensors, or else one that wraps the readings."""
    values = list(node.values())
    if _all(values, dict) and len(values) > 1 and values[0].keys() == values[-1].keys():
        if all(key[:1].isdigit() for key in values[0]):  # As pandas saves its columns.
            files.check_growth(path, len(set().union(*values)), len(values), sum(map(len, values)))
            return Records(pd.DataFrame(node).to_dict("records"), {})
        if not any(isinstance(value, list) for value in values[0].values()):
            timed = all(key[:1].isdigit() for key in node) and len(next(iter(node))) > 9
            return Records([{"time": k, **row} if timed else row for k, row in node.items()], {})
    lists = {key: own for key, value in node.items() if (own := _series(value))}
    longest = max(map(len, lists.values()), default=0)
    if len(sensors := {k: v for k, v in lists.items() if _all(v, dict) and len(v) > 2}) > 1:
        return Records([{SENSOR_KEY: k, **row} for k, own in sensors.items() for row in own], {})
    columns = {key: own for key, own in lists.items() if len(own) == longest}
    if len(columns) > 1 or (columns and not isinstance(next(iter(columns.values()))[0], dict)):
        rows = zip(*columns.values(), strict=True)
        return Records([dict(zip(columns, row, strict=True)) for row in rows], {})
    inside = (find_records(path, it, depth + 1) for it in values if isinstance(it, dict | list))
    return max(inside, key=lambda it: len(it.rows), default=Records([], {}))


def _series(value: Any) -> list[Any]:
    """A list of several values, bare or, as phyphox has it, under `buffer`."""
    value = value.get("buffer") if isinstance(value, dict) else value
    return value if isinstance(value, list) and len(value) > 1 else []


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(it, kind) for it in items)


def _places(names: list[Any]) -> dict[str, str]:
    return {f"[{i}]": str(name) for i, name in enumerate(names)}


def flatten(path: Path, records: "pd.Series[Any]") -> pd.DataFrame:
    """A column for each way to a value. A record that holds a batch repeats its index."""
    for _ in range(files.MAX_DEPTH):
        if not (key := next(_batches(records.iloc[:: len(records) // 20 + 1]), None)):
            break
        records = records.map(partial(_unbatched, path, key)).explode()
    columns, values = {}, 0
    for keys, cells in _leaves(path, (), records.reset_index(drop=True)):
        columns[keys] = cells.copy()  # A view would keep every parsed object alive.
        values += len(cells)
        files.check_growth(path, len(records), len(columns), values + len(records))
    frame = pd.DataFrame(dict(enumerate(columns.values())), pd.RangeIndex(len(records)), copy=False)
    return frame.set_axis(records.index).set_axis(pd.Index(columns, tupleize_cols=False), axis=1)


def _batches(records: "pd.Series[Any]") -> Iterator[str]:
    """The keys of lists whose objects say when, or of what, they are: readings and not parts."""
    for record in records:
        for key, value in record.items() if isinstance(record, dict) else ():
            inner = value[0] if _all(value, dict) else ()
            if any(TIME_NAME.search(it) or is_key_name(it) for it in inner):
                yield key


def _unbatched(path: Path, key: str, record: Any) -> list[Any]:
    if not isinstance(record, dict) or not _all(record.get(key), dict):
        return [record]
    shared = {name: value for name, value in record.items() if name != key}
    files.check_growth(path, len(record[key]), len(shared), sum(map(len, record[key])))
    return [shared | reading for reading in record[key]]


def _leaves(
    path: Path, keys: Keys, cells: "pd.Series[Any]"
) -> Iterator[tuple[Keys, "pd.Series[Any]"]]:
    """A level at a time, which is many times quicker than `pandas.json_normalize`."""
    files.check_limit(path, len(keys), files.MAX_DEPTH, "levels of nesting")
    if cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed"):
        kinds = cells.map(type)
        for kind in (dict, list):
            nested = cells[kinds == kind]
            items = nested.tolist()
            width = len(set().union(*items)) if kind is dict else max(map(len, items), default=0)
            files.check_growth(path, len(items), width, sum(map(len, items)))
            for key, inner in pd.DataFrame(items, nested.index).items():
                yield from _leaves(path, (*keys, str(key) if kind is dict else f"[{key}]"), inner)
        cells = cells[~kinds.isin([dict, list])].infer_objects()
    if cells.notna().any():
        yield keys, cells


def name_columns(ways: list[Keys], given: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Each column's shortest name that is its own, and the longer ones that it also goes by."""

    def endings(keys: Keys) -> list[str]:
        own = given.get(".".join(keys))
        if len(keys) > 1 and is_value_name(keys[-1]) and len(keys[-1]) > 1:
            return [*endings(keys[:-1]), ".".join(keys)]
        names = [re.sub(r"\.(?=\[\d+\])", "", ".".join(keys[i:])) for i in range(len(keys))]
        plain = [name for name in names[1:] if not re.match(r"\[\d+\]", name)]
        return [*filter(None, [own]), *plain[::-1], *names[:1]] or [""]

    choices = [endings(keys) for keys in ways]
    uses = Counter(name for own in choices for name in set(own))
    header = [next((name for name in own if uses[name] == 1), own[-1]) for own in choices]
    aliases = {alias: name for name, own in zip(header, choices, strict=True) for alias in own}
    header = ["" if re.fullmatch(r"\[\d+\]", name) else name for name in header]
    return header, {alias: name for alias, name in aliases.items() if uses[alias] == 1}
