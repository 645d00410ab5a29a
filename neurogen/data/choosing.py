"""The defaults for which columns are inputs, and for what kind of thing a target is."""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np

from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Reals

Task = Literal["classify", "regress", "anomaly", "cluster"]
_CLOCK = re.compile(
    r"time|date|stamp|millis|micros|epoch|elapsed|second|index|counter|^count$|^column \d"
    r"|^(t|ts|ms|us|s|secs?|id|i|n|no|nr|row|line|sample|step|#)(\W|_|$)",
    re.IGNORECASE,
)
_FEW_VALUES = 20
COUNTER, TEXT = "a counter or clock", "not numbers"


def default_inputs(
    table: Table, taken: set[int], needed: bool = True, worded: Collection[int] = ()
) -> tuple[list[int], dict[str, str]]:
    """Return the columns that are inputs, and why each other one is not. `worded` have states."""
    free = (i for i in range(len(table.names)) if i not in taken)
    reasons = {i: "" if i in worded else _objection(table, i) for i in free}
    inputs = [i for i, reason in reasons.items() if not reason]
    # A calibration sweep counts up as a clock does, and may be all there is.
    inputs = inputs or [i for i, reason in reasons.items() if reason == COUNTER and needed][-1:]
    if needed and not inputs:
        raise InputError(f"{table.path} has no column of plain numbers to use as an input.")
    return inputs, {
        table.names[i]: reason
        for i, reason in reasons.items()
        if i not in inputs and not (reason == "empty" and table.names[i] == f"column {i + 1}")
    }


def _objection(table: Table, column: int) -> str:
    numbers = table.numbers(column)
    values, unreadable = numbers.values[~np.isnan(numbers.values)], numbers.unreadable
    if not table.is_numeric(column):
        if not unreadable.any():
            return "empty"
        _refuse_odd_numbers(table, column)
        return TEXT
    if 2 * (len(values) + unreadable.sum()) < table.filled.sum():
        return "mostly missing"
    steps = np.diff(values)
    counts = len(steps) > 3 and values[0] in (0, 1) and (steps == 1).all()
    # A clock may restart at a reset, or stand still while it is coarser than the samples.
    rises = len(steps) > 3 and np.mean(steps >= 0) > 0.98 and np.mean(steps > 0) > 0.05
    name = table.names[column]
    if name.startswith("column ") and rises:
        rises = np.mean(steps > 0) > 0.98 and np.std(steps[steps > 0]) < np.median(steps) / 2
    return COUNTER if counts or (rises and _CLOCK.search(name)) else ""


def _refuse_odd_numbers(table: Table, column: int) -> None:
    """Stop at a column of readings in a form we cannot read, rather than train without it."""
    cells = table.texts(column)
    cells = cells[cells != ""].head(200)
    reading = r"[-+\u2212]?\d[\d.,' \u00a0\u202f]*(?:[^\W\d]|[%°/ ]){0,6}"
    odd = cells.str.fullmatch(reading) & ~cells.str.fullmatch(r"\d+([.,])\d{1,2}\1(\d{1,2}|\d{4})")
    if odd.mean() > 0.9:
        raise table.refusal(column, int(table.numbers(column).unreadable.argmax()))


def refuse_dropped_sweep(table: Table, column: int, inputs: list[int], target: int) -> None:
    """Ask about a column that counts up, if it explains a quantity that the inputs cannot."""
    if table.layout.header and _CLOCK.search(table.names[column]):
        return
    step = len(table.lines) // 2000 + 1
    rows = np.column_stack([table.numbers(i).values[::step] for i in (target, column, *inputs)])
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < len(inputs) + 8:
        return
    rows = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-30)
    wanted, powers, others = rows[:, 0], np.vander(rows[:, 1], 4), rows[:, 2:]

    def unexplained(terms: Reals) -> float:
        return float(np.var(wanted - terms @ np.linalg.lstsq(terms, wanted)[0]))

    if unexplained(others) > max(0.1, 20 * unexplained(np.c_[others, powers])):
        positions = ",".join(str(i + 1) for i in sorted([column, *inputs]))
        raise InputError(
            f"{table.path}: {table.names[column]!r} counts up as a clock does, but "
            f"{table.names[target]!r} follows it. If it is a sweep, pass --inputs {positions}, "
            f"and if it is a clock, --ignore {column + 1}."
        )


def default_task(table: Table, targets: list[int]) -> Task:
    if len(targets) > 1:
        return "regress"
    (column,) = targets
    if not table.is_numeric(column):
        _refuse_odd_numbers(table, column)
        return "classify"
    values = table.numbers(column).values
    distinct = np.unique(values[~np.isnan(values)])
    if set(distinct) <= {0, 1} or set(distinct) <= {-1, 1}:
        return "classify"
    if len(distinct) <= _FEW_VALUES and (distinct % 1 == 0).all():
        raise InputError(
            f"{table.names[column]!r} has only {len(distinct)} distinct whole numbers. Say whether "
            "they are classes (--task classify) or a quantity (--task regress)."
        )
    return "regress"
