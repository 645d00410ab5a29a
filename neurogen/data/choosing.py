"""The defaults for which columns are inputs, and for what kind of thing a target is."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from neurogen.data.counters import (
    counts_rows,
    has_counter_name,
    has_exact_steps,
    has_quantity_name,
    is_counter,
)
from neurogen.data.table import Table
from neurogen.data.times import is_time
from neurogen.errors import InputError

Task = Literal["classify", "regress", "anomaly", "cluster"]
_FEW_VALUES, _MAX_SWEEPS = 20, 8
COUNTER, TEXT = "a counter or clock", "not numbers"


def default_inputs(
    tables: Sequence[Table], taken: set[int], needed: bool = True, worded: Collection[int] = ()
) -> tuple[list[int], dict[str, str]]:
    """The first table's inputs, and why each other column is not one. `worded` have states."""
    table = tables[0]
    free = (i for i in range(len(table.names)) if i not in taken)
    reasons = {i: "" if i in worded else _objection(tables, i) for i in free}
    inputs = [i for i, reason in reasons.items() if not reason]
    if needed and not inputs:
        inputs = _axes(table, [i for i, reason in reasons.items() if reason == COUNTER])
    if needed and not inputs:
        raise InputError(f"{table.path} has no column of plain numbers to use as an input.")
    return inputs, {
        table.names[i]: reason
        for i, reason in reasons.items()
        if i not in inputs and not (reason == "empty" and table.is_unnamed(i))
    }


def _axes(table: Table, counters: list[int]) -> list[int]:
    """A sweep counts as a clock does, and may be all there is. A grid is several, unrelated."""
    counters = [i for i in counters if not has_counter_name(table.names[i])] or counters[-1:]
    values = pd.DataFrame({i: table.numbers(i).values for i in counters})
    return [
        i for i in counters if i == counters[-1] or abs(values[i].corr(values[counters[-1]])) < 0.5
    ]


def _objection(tables: Sequence[Table], column: int) -> str:
    table = tables[0]
    numbers = table.numbers(column)
    if not table.is_numeric(column):
        if not numbers.unreadable.any():
            return "empty"
        _refuse_odd_numbers(table, column)
        return TEXT
    if 2 * (len(numbers.known) + numbers.unreadable.sum()) < table.filled.sum():
        return "mostly missing"
    return COUNTER if not table.sample_rate and _counts(tables, column) else ""


def _counts(tables: Sequence[Table], column: int) -> bool:
    """Whether a column is a counter in most files, or in all of them as one if they are short."""
    name, leading = tables[0].names[column], column == 0
    some = [it for it in tables[:: len(tables) // 16 + 1] if name in it.names]
    parts = [table.numbers(table.names.index(name)).known for table in some]
    counting = [is_counter(name, part, leading) for part in parts]
    if 2 * sum(counting) > len(parts) or (counting[0] and has_counter_name(name)):
        return True
    return len(parts) > 1 and is_counter(name, np.concatenate(parts), leading)


def _refuse_odd_numbers(table: Table, column: int) -> None:
    """Stop at a column of readings in a form we cannot read, rather than train without it."""
    cells = table.texts(column)
    cells = cells[cells != ""].head(200)
    reading = r"[-+\u2212]?\d[\d.,' \u00a0\u202f]*(?:[^\W\d]|[%°/ ]){0,6}"
    odd = cells.str.fullmatch(reading) & ~cells.map(is_time)
    if odd.mean() > 0.9:
        raise table.refusal(column, int(table.numbers(column).unreadable.argmax()))


def sweeps(table: Table, counters: list[int], inputs: list[int], target: int) -> list[int]:
    """Those `counters` that explain a quantity which the inputs cannot. If in doubt, ask."""
    counters = [i for i in counters if not has_counter_name(table.names[i])][-_MAX_SWEEPS:]
    step = len(table.lines) // 2000 + 1
    columns = [target, *counters, *inputs] if counters else [target]
    rows = pd.DataFrame({i: table.numbers(i).values[::step] for i in columns}).dropna()
    if not counters or len(rows) < len(inputs) + 8 * len(counters):
        return []
    rows = (rows - rows.mean()) / rows.std(ddof=0).clip(1e-30)
    wanted, others = rows[target].to_numpy(), rows[inputs].to_numpy()

    def unexplained(swept: list[int]) -> float:
        powers = (np.vander(rows[i], 4) for i in swept)
        crossed = (rows[i] * rows[j] for i, j in pairwise(swept))
        terms = np.column_stack([others, *powers, *crossed])
        return float(np.var(wanted - terms @ np.linalg.lstsq(terms, wanted)[0]))

    best = unexplained(counters)
    if unexplained([]) <= max(0.1, 20 * best):
        return []
    for column in list(counters):  # Of two that say the same, the clock comes first.
        rest = [i for i in counters if i != column]
        counters = rest if unexplained(rest) < 2 * best + 0.001 else counters
    for column in counters:
        name, values = table.names[column], table.numbers(column).known
        # Someone chose the steps of the input or of the reference, and the other kept close.
        chosen = has_exact_steps(values) or has_exact_steps(table.numbers(target).known)
        evident = chosen and best < 0.01 and not (table.is_unnamed(column) or counts_rows(values))
        if not (evident or has_quantity_name(name)):
            positions = ",".join(str(i + 1) for i in sorted([*counters, *inputs]))
            raise InputError(
                f"{table.path}: {name!r} counts as a clock does, but {table.names[target]!r} "
                f"follows it. If it is a sweep, pass --inputs {positions}, and if it is a clock, "
                f"--ignore {column + 1}."
            )
    return counters


def default_task(table: Table, targets: list[int]) -> Task:
    if len(targets) > 1:
        return "regress"
    (column,) = targets
    if not table.is_numeric(column):
        _refuse_odd_numbers(table, column)
        return "classify"
    distinct = np.unique(table.numbers(column).known)
    if set(distinct) <= {0, 1} or set(distinct) <= {-1, 1}:
        return "classify"
    if len(distinct) <= _FEW_VALUES and (distinct % 1 == 0).all():
        raise InputError(
            f"{table.names[column]!r} has only {len(distinct)} distinct whole numbers. Say whether "
            "they are classes (--task classify) or a quantity (--task regress)."
        )
    return "regress"
