"""The readings of several sensors as one table, with a column for each, joined on time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.clocks.timeline import find_timeline
from neurogen.data.clocks.times import Times
from neurogen.data.names import is_value_name
from neurogen.data.sheet import Sheet
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

_MAX_HOLD = 3
"""How long a reading stands, in its sensor's longer steps."""


@dataclass(frozen=True)
class Sensor:
    name: str
    table: Table
    rows: Array
    columns: list[int]
    """Those that have its readings."""
    times: Reals
    """For each of `rows`."""
    clocks: list[int]
    """The columns of times and counts, which the joined table needs only once."""

    @property
    def is_measured(self) -> bool:
        """Whether it reads a quantity, and is not a switch."""
        values = self.table.numbers(self.columns[0]).values[self.rows]
        return len(np.unique(values[~np.isnan(values)])) > 2


def join(sensors: Sequence[Sensor], shared: Sequence[str], held: bool = True) -> Table | None:
    """A row for each reading of the busiest sensor, with the others' readings of that moment.

    `shared` are columns, such as a label, that every sensor has. None if they disagree on one, as
    the rows are then different examples. Unless `held`, the times must match exactly.
    """
    measured = [sensor for sensor in sensors if sensor.is_measured] or sensors
    most = max(len(sensor.rows) for sensor in measured)
    base = next(sensor for sensor in measured if len(sensor.rows) >= 0.9 * most)
    table, moments = base.table, _moments(base)
    width = sum(len(sensor.columns) for sensor in sensors)
    values = sum(len(sensor.columns) * len(sensor.rows) for sensor in sensors)
    files.check_growth(table.path, len(moments), width, values)
    rows = moments["row"].to_numpy()
    found = [rows if it is base else _rows_at(moments, _moments(it), it, held) for it in sensors]
    once = [*base.clocks, *map(table.column, shared)]
    cells = [_cells(table, column, rows) for column in once]
    for name, own in zip(shared, cells[len(base.clocks) :], strict=True):
        for sensor, at in zip(sensors, found, strict=True):
            theirs = _cells(sensor.table, sensor.table.column(name), at)
            if np.mean((theirs == own) | theirs.isna() | own.isna()) < 0.9:
                return None
    if apart := [it.name for it, at in zip(sensors, found, strict=True) if (at < 0).all()]:
        raise InputError(
            f"{table.path}: {apart[0]!r} has no readings at the times of {base.name!r}, so they "
            "cannot be joined. Log the sensors together, with one clock."
        )
    for sensor, at in zip(sensors, found, strict=True):
        cells += [_cells(sensor.table, column, at) for column in sensor.columns]
    names, aliases = _names(sensors)
    kept = ["" if table.is_unnamed(i) else table.names[i] for i in once]
    # A temperature may be called t, as the clock is.
    header = [*(f"{name} of the log" if name in names else name for name in kept), *names]
    frame, lines = pd.DataFrame(dict(enumerate(cells)), copy=False), table.lines[rows]
    note = f"joined {len(sensors)} sensors, with a row for each reading of {base.name}"
    account = replace(table.account, notes=[*table.account.notes, note], cut=False)
    account.passed_over = max(sensor.table.account.passed_over for sensor in sensors)
    sheet = Sheet(table.path, header, frame, lines, account, aliases, table.sheet.decimal)
    if (stamps := table.sheet.stamps) is not None:
        sheet.stamps = stamps.iloc[rows].reset_index(drop=True)
    return Table(sheet, table.missing, table.label)


def _moments(sensor: Sensor) -> pd.DataFrame:
    """A sensor's rows in the order of time, and how often its clock had restarted by each."""
    rows, times = (it[~np.isnan(sensor.times)] for it in (sensor.rows, sensor.times))
    order, runs = np.argsort(times, kind="stable"), np.zeros(len(times), int)
    if timeline := find_timeline("", Times(times, in_seconds=False, dated=True)):
        order, runs = timeline.order, timeline.runs
    moments = pd.DataFrame({"row": rows[order], "time": times[order], "run": runs})
    # Readings within one tick of a coarse clock are spread over it, so that they pair off.
    steps = np.diff(moments["time"])
    if (steps == 0).any() and (steps > 0).any():
        ticks = moments.groupby(["run", "time"])["row"]
        moments["time"] += steps[steps > 0].min() * ticks.cumcount() / ticks.transform("size")
    return moments


def _rows_at(moments: pd.DataFrame, own: pd.DataFrame, sensor: Sensor, held: bool) -> Array:
    """The sensor's latest row at each moment, or one that is under half a step later, or -1."""
    steps, own_steps = (np.abs(np.diff(it["time"])) for it in (moments, own))
    early = np.median(steps) * 0.499 if len(steps) else 0
    # A switch reports only when it changes. A measurement that stops coming is no longer known.
    measures = own_steps.any() and sensor.is_measured
    hold = _MAX_HOLD * np.quantile(own_steps, 0.9) if measures else np.inf
    matched = pd.merge_asof(
        moments[["time", "run"]].sort_values("time", kind="stable").reset_index(),
        own.assign(time=own["time"] - early).sort_values("time", kind="stable"),
        on="time",
        by="run",
        tolerance=float(early + (hold if held else 0.25)),  # type: ignore[arg-type]
    )
    return matched.set_index("index")["row"].sort_index().fillna(-1).to_numpy(int)


def _cells(table: Table, column: int, rows: Array) -> "pd.Series[float] | pd.Series[str]":
    cells = table.cells(column).iloc[rows].reset_index(drop=True)
    # Home Assistant's word for a sensor that has not reported yet.
    return cells.where((rows >= 0) & (table.is_plain(column) or cells != "unknown"))


def _names(sensors: Sequence[Sensor]) -> tuple[list[str], dict[str, str]]:
    """A column keeps its name if that is its own, and else takes its sensor's. With the aliases."""
    columns = [(sensor, sensor.table.names[i]) for sensor in sensors for i in sensor.columns]
    uses, names, aliases = Counter(name.casefold() for _, name in columns), [], {}
    for sensor, name in columns:
        full, vague = f"{sensor.name}.{name}", is_value_name(name) or name.startswith("column ")
        if uses[name.casefold()] == 1 and not vague:
            names.append(name)
        else:
            names.append(sensor.name if len(sensor.columns) == 1 else full)
        aliases[full] = names[-1]
    return names, aliases
