"""The defaults for which columns are inputs, and for what kind of thing a target is."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from neurogen.data import guards
from neurogen.data.clocks.counters import counts_rows, has_exact_steps, is_counter
from neurogen.data.clocks.times import is_time
from neurogen.data.names import has_counter_name, has_quantity_name
from neurogen.data.rows import Columns
from neurogen.data.selection import Selection, TaskName
from neurogen.data.states import States, describes_the_log, find_states, is_switch
from neurogen.data.table import Table
from neurogen.errors import InputError

_FEW_VALUES, _MAX_SWEEPS, _IN_STEP = 20, 8, 0.9
COUNTER, TIME, TEXT = "a counter or clock", "dates or times", "not numbers"


def choose_inputs(
    tables: Sequence[Table], selection: Selection, targets: list[int], task: TaskName | None
) -> Columns:
    first = tables[0]
    own_past = targets if selection.history and task == "regress" else []
    taken, inputs = {*targets, *first.columns(selection.ignore)}, first.columns(selection.inputs)
    if both := [first.names[i] for i in inputs if i in taken and i not in own_past]:
        raise InputError(f"{both[0]!r} is in --inputs, but is a --target or in --ignore too.")
    free = [i for i in range(len(first.names)) if i not in taken]
    states = selection.states
    if states is None:
        states = _states(tables, inputs or free)
        # With no --target, a column of words is most likely the labels, unless it is a switch.
        states = {
            name: own
            for name, own in states.items()
            if inputs or (not describes_the_log(name, own) and (targets or is_switch(own)))
        }
    if inputs:
        return Columns([first.names[i] for i in inputs], states=states)

    reasons = {i: "" if first.names[i] in states else _objection(tables, i) for i in free}
    inputs, counters = ([i for i in free if reasons[i] == it] for it in ("", COUNTER))
    if not (inputs or own_past):
        inputs = _axes(first, counters)
    if not (inputs or own_past):
        raise InputError(f"{first.path} has no column of plain numbers to use as an input.")
    counters = [i for i in counters if i not in inputs]
    swept = _sweeps(first, counters, inputs, targets[0], states) if task == "regress" else []
    left_out = {
        first.names[i]: reason
        for i, reason in reasons.items()
        if reason and i not in inputs + swept and not (reason == "empty" and first.is_unnamed(i))
    }
    notes = [f"took {first.names[i]!r} for a sweep; if it is a clock, --ignore it" for i in swept]
    names = [first.names[i] for i in sorted(inputs + own_past + swept)]
    return Columns(names, states=states, left_out=left_out, notes=notes)


def _states(tables: Sequence[Table], columns: Iterable[int]) -> dict[str, list[str]]:
    """The states of those of the first file's `columns` that have a few, over all the files."""
    first, found = tables[0], {}
    worded = (i for i in columns if not first.is_numeric(i) and len({*first.sample(i, 99)}) < 50)
    for name in (first.names[i] for i in worded):
        own = ((table, table.find(name)) for table in tables)
        cells = [table.texts(i) for table, i in own if i is not None]
        if len(cells) == len(tables) and (states := find_states(pd.concat(cells))):
            found[name] = states
    return found


def _axes(table: Table, counters: list[int]) -> list[int]:
    """A sweep counts as a clock does, and may be all there is. A grid is several, unrelated."""
    counters = [i for i in counters if not has_counter_name(table.names[i])] or counters[-1:]
    values = pd.DataFrame({i: table.numbers(i).values for i in counters})
    unrelated = [i for i in counters[:-1] if abs(values[i].corr(values[counters[-1]])) < 0.5]
    return unrelated + counters[-1:]


def _objection(tables: Sequence[Table], column: int) -> str:
    table = tables[0]
    numbers = table.numbers(column)
    if not table.is_numeric(column):
        if not numbers.unreadable.any():
            return "empty"
        guards.refuse_numbers_as_text(table, column)
        return TIME if table.is_mostly(column, is_time) else TEXT
    if 2 * (len(numbers.known) + numbers.unreadable.sum()) < len(table):
        return "mostly missing"
    return COUNTER if not table.sheet.sample_rate and _counts(tables, column) else ""


def _counts(tables: Sequence[Table], column: int) -> bool:
    """Whether a column is a counter in most files, or in all of them as one if they are short."""
    name, leading = tables[0].names[column], column == 0
    some = [it for it in tables[:: len(tables) // 16 + 1] if name in it.names]
    same = tables[0].names  # Two columns may share a name, and only one of them count.
    parts = [it.numbers(column if it.names == same else it.names.index(name)).known for it in some]
    counting = [is_counter(name, part, leading) for part in parts]
    if 2 * sum(counting) > len(parts) or (counting[0] and has_counter_name(name)):
        return True
    return len(parts) > 1 and is_counter(name, np.concatenate(parts), leading)


def _sweeps(
    table: Table, counters: list[int], inputs: list[int], target: int, states: States
) -> list[int]:
    """Those `counters` that explain a quantity which the inputs cannot. If in doubt, ask."""
    counters = [i for i in counters if not has_counter_name(table.names[i])][-_MAX_SWEEPS:]
    step = len(table) // 2000 + 1
    columns = {
        i: table.states(i, states[name]) if (name := table.names[i]) in states else table.numbers(i)
        for i in ([target, *counters, *inputs] if counters else [])
    }
    rows = pd.DataFrame({i: it.values[::step] for i, it in columns.items()}).dropna()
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


def default_task(table: Table, targets: list[int]) -> TaskName:
    if len(targets) > 1:
        return "regress"
    (column,) = targets
    if not table.is_numeric(column):
        guards.refuse_numbers_as_text(table, column)
        return "classify"
    distinct = np.unique(table.numbers(column).known)
    if set(distinct) <= {0, 1} or set(distinct) <= {-1, 1}:
        return "classify"
    if (
        len(distinct) <= _FEW_VALUES
        and (distinct % 1 == 0).all()
        and not _are_points(table, column)
    ):
        raise InputError(
            f"{table.names[column]!r} has only {len(distinct)} distinct whole numbers. Say whether "
            "they are classes (--task classify) or a quantity (--task regress)."
        )
    return "regress"


def _are_points(table: Table, target: int) -> bool:
    """Whether whole numbers are a calibration's references. Classes repeat, and are numbered."""
    references = table.numbers(target).known
    distinct, one_input = len(np.unique(references)), len(table.names) == 2
    spaced = np.ptp(references) >= 2 * distinct
    if 2 * distinct > len(references):
        return bool(spaced or one_input)
    if distinct < 3 or not (spaced and one_input):
        return False
    both = pd.DataFrame({i: table.numbers(i).values for i in range(2)})
    return bool(abs(both.corr("spearman").to_numpy()[0, 1]) > _IN_STEP)
