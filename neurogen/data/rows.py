"""Each table's usable rows, in the order of time and in recordings, and how they were read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from neurogen.data import screening
from neurogen.data.cells import Numbers
from neurogen.data.clocks.finding import read_clock
from neurogen.data.clocks.timeline import Timeline
from neurogen.data.labels import label_cells, session_starts, unwanted_rows
from neurogen.data.states import States
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals


@dataclass(frozen=True)
class Columns:
    """The columns to read from every table, by name."""

    inputs: list[str]
    targets: list[str] = field(default_factory=list)
    labels: list[str] | None = None
    """None for quantities, and empty to learn the classes from the data."""
    by_file: bool = False
    """Whether each table's label is the class of its rows."""
    complete: bool = False
    """Whether a row needs its targets."""
    states: States = field(default_factory=dict)
    ignore_labels: Sequence[str] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each other column is not among them."""
    notes: Sequence[str] = ()
    keep_missing: bool = False


@dataclass(frozen=True)
class Rows:
    table: Table
    inputs: Reals
    targets: Array
    """Quantities, or the labels as they were written."""
    lines: Array
    starts: Array
    """Which rows start a recording."""
    timeline: Timeline | None
    numbers: list[Numbers]
    """The columns as they were read: the inputs, and then any quantities."""
    skipped: list[str]


def read_table_rows(table: Table, wanted: Columns) -> Rows:
    count, states = len(wanted.inputs), wanted.states
    columns = _locate(table, wanted.inputs, [] if wanted.by_file else wanted.targets)
    named = zip(wanted.inputs + wanted.targets * (wanted.labels is None), columns, strict=False)
    spared = columns[:count] * wanted.keep_missing
    numbers = [
        screening.states(table, c, states[name])
        if name in states
        else screening.numbers(table, c, may_be_empty=c in spared)
        for name, c in named
    ]
    values = np.array([it.values for it in numbers]).T
    unwanted = dict[str, Array]()
    if wanted.labels is None:
        targets, absent = values[:, count:], np.isnan(values[:, count:]).any(axis=1)
    elif wanted.by_file:
        targets, absent = np.full(len(table), table.label, object), np.zeros(len(table), bool)
    else:
        targets = label_cells(table, columns[-1])
        absent = targets == ""
        unwanted = unwanted_rows(targets, wanted.ignore_labels, wanted.labels)
    lacking = np.asarray(np.isnan(values[:, :count]).any(axis=1) | (absent & wanted.complete))
    if wanted.keep_missing:
        lacking[:-1] = False
        lacking &= table.account.cut & table.short
    keep, skipped = screening.usable_rows(table, numbers, lacking, unwanted)

    timeline = read_clock(table, columns)
    order = timeline.order if timeline else np.arange(len(table))
    # A lost or an ignored reading is a gap, as is one in the clock. A message is none.
    kept = keep[order]
    gaps = (np.cumsum(~kept) + (timeline.recordings if timeline else 0))[kept]
    order = order[kept]
    starts = np.diff(gaps, prepend=-1) != 0
    if len(table.account.blank):
        starts |= np.diff(table.paragraphs()[order], prepend=-1) != 0
    if wanted.labels == [] and not wanted.by_file:
        starts |= np.diff(session_starts(table, targets).cumsum()[order], prepend=-1) != 0
    rows = slice(None) if np.array_equal(order, np.arange(len(table))) else order
    inputs, lines = values[rows, :count], table.lines[rows]
    return Rows(table, inputs, targets[rows], lines, starts, timeline, numbers, skipped)


def reading_notes(parts: Sequence[Rows], wanted: Columns) -> list[str]:
    """What was done to the files and their columns, saying each thing once."""
    places = defaultdict(list)
    for part in parts:
        account, of_clock = part.table.account, part.timeline.notes if part.timeline else []
        blank = ["passed over empty lines"] * bool(len(account.blank))
        for note in account.notes + blank + of_clock:
            places[note].append(part.table.path.name)
    where = {note: it[0] if len(it) == 1 else f"{len(it):,} files" for note, it in places.items()}
    return [f"{note} (in {files})" for note, files in where.items()] + _conversions(parts, wanted)


def _conversions(parts: Sequence[Rows], wanted: Columns) -> list[str]:
    """Say how the columns became numbers. Each must have the same unit in every table."""
    first: dict[str, tuple[str, Table]] = {}
    changed: dict[str, dict[str, None]] = defaultdict(dict)
    for part in parts:
        for name, column in zip(wanted.inputs + wanted.targets, part.numbers, strict=False):
            if column.truths:
                changed["read true and false as 1 and 0 in"][name] = None
            if not column.unit:
                continue
            changed[f"removed the unit {column.unit} from"][name] = None
            unit, other = first.setdefault(name, (column.unit, part.table))
            if unit != column.unit:
                raise InputError(
                    f"{name!r} is in {unit} in {other.path}, but in {column.unit} in "
                    f"{part.table.path}. Convert it to one unit."
                )
    return [f"{change} {', '.join(own)}" for change, own in changed.items()]


def _ask_for_positions(table: Table, names: list[str]) -> InputError:
    if len(names) == 1:
        return InputError(f"{table.path} has several columns. Choose one, as in --inputs 2.")
    return InputError(
        f"{table.path} is not laid out as the model's training file was. Give the positions, "
        f"as in --inputs 1,2 --target 3, of: {', '.join(names)}."
    )


def by_position(tables: Sequence[Table], inputs: list[str], width: int) -> list[str]:
    """Columns known only by position are in a file of the same width, or in one of just them."""
    widths = {len(table.names) for table in tables}
    if widths == {width}:
        return inputs
    if widths == {len(inputs)}:
        return [f"column {i + 1}" for i in range(len(inputs))]
    raise _ask_for_positions(next(t for t in tables if len(t.names) != width), inputs)


def _locate(table: Table, inputs: list[str], targets: list[str]) -> list[int]:
    """Find a model's columns. A file of just the inputs, with no header, has them in order."""
    if not table.sheet.header and None in map(table.find, inputs):
        if len(table.names) == len(inputs) and set(targets) <= set(inputs):
            return [inputs.index(name) for name in inputs + targets]
        raise _ask_for_positions(table, inputs + targets)
    advice = " To use others, name them with --inputs and --target."
    columns = [table.column(name, advice) for name in inputs + targets]
    if len(set(columns)) < len({*inputs, *targets}):
        raise _ask_for_positions(table, inputs + targets)
    return columns
