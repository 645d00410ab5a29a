"""The rows and columns that a command works on, with an account of what was left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from neurogen.data import vetting
from neurogen.data.choosing import COUNTER, Task, default_inputs, default_task, sweeps
from neurogen.data.clock import read_clock
from neurogen.data.folders import files_by_class
from neurogen.data.labels import index_labels, is_among, label_cells
from neurogen.data.marks import EVERY_COLUMN, Marks, parse_marks
from neurogen.data.states import States, find_states, one_hot
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.progress import progress

FILE_NAME = "class"
"""What the target is called when each file or folder is a class."""
VERDICTS = ["normal", "anomaly"]


@dataclass(frozen=True)
class Selection:
    """Which columns to read, and how."""

    targets: Sequence[str] = ()
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    task: Task | None = None
    missing: str | Sequence[str] | Marks | None = None
    decimal: str | None = None
    width: int | None = None
    """How many columns a file must have for positions in it to mean what they did in training."""
    history: bool = False
    """Whether a target's earlier values may be inputs."""
    ignore_labels: Sequence[str] = ()
    states: States | None = None
    """The words in the columns that have them. None is to find out."""

    def __post_init__(self) -> None:
        for name in ("targets", "inputs", "ignore", "ignore_labels"):
            if isinstance(columns := getattr(self, name), str):
                object.__setattr__(self, name, [columns])


@dataclass
class Dataset:
    input_names: list[str]
    target_names: list[str]
    inputs: Reals
    targets: Reals
    """Quantities, or one column of indices into `labels`. NaN where a row has none."""
    labels: list[str] = field(default_factory=list)
    missing: Marks = field(default_factory=dict)
    states: States = field(default_factory=dict)
    sample_rate: float | None = None
    """In hertz, if a clock or a header gives it."""
    timed: bool = False
    """Whether a clock shows the rows to be in the order of time."""
    files: list[Path] = field(default_factory=list)
    origins: Array | None = None
    """Each row's index into `files`, and its line number."""
    takes: Array | None = None
    """For each row, a number that changes at a new file, a blank line or a lost reading."""
    skipped: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What else was done in reading, such as removing units."""
    header: list[str] = field(default_factory=list)
    """Every column of the first file."""
    unnamed_columns: int | None = None
    """How many those are, if it has no header."""
    task: Task | None = None

    by_row: ClassVar[tuple[str, ...]] = "inputs", "targets", "origins", "takes"

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Array) -> Self:
        by_row = {name: getattr(self, name) for name in self.by_row}
        return replace(self, **{name: it[rows] for name, it in by_row.items() if it is not None})

    def parted(self, kept: Array) -> Self:
        """The rows that are `kept`, with a recording ending wherever some are left out."""
        gaps = np.cumsum(~kept)
        return replace(self, takes=gaps if self.takes is None else self.takes + gaps)[kept]

    def recordings(self) -> list[slice]:
        """The runs of rows that follow each other with no gap."""
        starts = [] if self.takes is None else (np.flatnonzero(np.diff(self.takes)) + 1).tolist()
        return [slice(*ends) for ends in pairwise([0, *starts, len(self)])]

    def places(self, files: Sequence[object] = ()) -> list[str]:
        """Where each row came from. `files` are other names to call the files by."""
        if self.origins is None:
            return [f"row {row + 1}" for row in range(len(self))]
        names = [str(file) for file in files or self.files]
        return [f"{names[i]}:{line}" for i, line in zip(*self.origins.T.tolist(), strict=True)]


def _tables(
    paths: Sequence[Path], selection: Selection, labels: Sequence[str] = ()
) -> list[tuple[str, Table]]:
    """Read each file, with the class that its name, or its folder's, stands for."""
    files, missing = files_by_class(paths, labels), parse_marks(selection.missing)
    with progress("Reading"):
        return [(label, Table(file, missing, selection.decimal)) for label, file in files]


def _split_names(table: Table, lists: Sequence[str]) -> list[str]:
    """Split comma-separated column names, unless the comma is part of a name."""
    split = ([text] if table.find(text) is not None else text.split(",") for text in lists)
    return [name for names in split for name in names if name.strip()]


def _columns(table: Table, lists: Sequence[str]) -> list[int]:
    return list(dict.fromkeys(map(table.column, _split_names(table, lists))))


def _states(tables: list[tuple[str, Table]], columns: Iterable[int]) -> dict[str, list[str]]:
    """The states of those of the first file's `columns` that have a few, over all the files."""
    first, found = tables[0][1], {}
    for name in (first.names[i] for i in columns if not first.is_numeric(i)):
        own = ((table, table.find(name)) for _, table in tables)
        cells = [table.texts(i)[table.filled] for table, i in own if i is not None]
        if len(cells) == len(tables) and (states := find_states(pd.concat(cells))):
            found[name] = states
    return found


def read_training(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the columns from the first file, and read the complete rows of all."""
    tables = _tables(paths, selection)
    first = tables[0][1]
    unlabelled = selection.task in ("anomaly", "cluster")
    if unlabelled and selection.targets:
        raise InputError(f"--task {selection.task} has no --target. To leave it out, use --ignore.")
    if not (selection.targets or unlabelled) and len(paths) == len(dict(tables)) == 1:
        raise InputError(
            f"Name the column to predict with --target: {', '.join(first.names)}. "
            "Or give a file for each class, or --task anomaly or cluster."
        )
    targets = list(dict.fromkeys(map(first.column, selection.targets)))
    task = (selection.task or default_task(first, targets)) if targets or unlabelled else "classify"
    own_past = targets if selection.history and task == "regress" else []
    taken = {*targets, *_columns(first, selection.ignore)}
    inputs, left_out = _columns(first, selection.inputs), dict[str, str]()
    if both := [first.names[i] for i in inputs if i in taken and i not in own_past]:
        raise InputError(f"{both[0]!r} is in --inputs, but is a --target or in --ignore too.")
    for name in first.missing.keys() - {EVERY_COLUMN}:
        first.column(name)
    states = selection.states
    if states is None:
        states = _states(tables, inputs or set(range(len(first.names))) - taken)
    if not inputs:
        worded = [first.column(name) for name in states]
        inputs, left_out = default_inputs([it for _, it in tables], taken, not own_past, worded)
        inputs = sorted(inputs + own_past)
    if task == "classify" and len(targets) > 1:
        raise InputError("A classifier has one --target. For several, use --task regress.")
    counters = [i for i, name in enumerate(first.names) if left_out.get(name) == COUNTER]
    swept = sweeps(first, counters, inputs, targets[0]) if task == "regress" else []
    inputs = sorted(inputs + swept) if swept else inputs
    for column in swept:
        del left_out[first.names[column]]

    names = [first.names[i] for i in inputs], [first.names[i] for i in targets] or [FILE_NAME]
    labels: list[str] | None = [] if task == "classify" else None
    if unlabelled:
        tables, labels = [(VERDICTS[0], table) for _, table in tables], VERDICTS
    dataset = _gather(tables, *names, labels, by_file=not targets, complete=True, states=states)
    dataset.notes += [
        f"took {first.names[i]!r} for a sweep; if it is a clock, --ignore it" for i in swept
    ]
    dataset.left_out, dataset.header, dataset.task = left_out, first.names, task
    dataset.unnamed_columns = None if first.layout.header else len(first.names)
    return dataset


def read_rows(
    paths: Sequence[Path],
    selection: Selection,
    labels: list[str] | None = None,
    *,
    complete: bool = False,
    targets_optional: bool = False,
) -> Dataset:
    """Read the columns that a model names. Unless `complete`, a row may lack its target."""
    tables = _tables(paths, selection, labels or ())
    first, targets = tables[0][1], list(selection.targets)
    # One text is a list as it was typed; several are a model's own names.
    inputs = list(selection.inputs)
    inputs = _split_names(first, inputs) if len(inputs) == 1 else inputs
    by_file = targets == [FILE_NAME] and labels is not None and first.find(FILE_NAME) is None
    if selection.width is not None:
        inputs = _positions(tables, inputs, selection.width)
    if by_file and targets_optional and not all(label in (labels or ()) for label, _ in tables):
        targets, by_file = [], False
    if (
        by_file
        and labels
        and (strangers := [t for label, t in tables if not is_among(label, labels)])
    ):
        raise InputError(
            f"{strangers[0].path} has no column {FILE_NAME!r}, and its name is not one of the "
            f"classes: {', '.join(labels)}. Rename it, or name its labels with --target."
        )
    if (targets and not targets_optional) or by_file:
        return _gather(tables, inputs, targets, labels, by_file, complete, selection.states)
    unscored = {}
    spare_columns = len(first.names) > len(set(inputs) - set(targets))
    if targets and spare_columns and None not in map(first.find, targets):
        try:
            return _gather(tables, inputs, targets, labels, by_file, complete, selection.states)
        except InputError as error:  # Targets only serve to score, so predict all the same.
            unscored = {", ".join(targets): str(error)}
    dataset = _gather(tables, inputs, [], None, False, complete, selection.states)
    return replace(dataset, left_out=unscored)


def read_readings(path: Path) -> Dataset:
    """Read every numeric column of a file that has no target."""
    table = Table(path)
    names = [name for i, name in enumerate(table.names) if table.is_numeric(i)]
    dataset = _gather([("", table)], names, [], None, by_file=False, complete=False)
    return replace(dataset, unnamed_columns=None if table.layout.header else len(names))


def _ask_for_positions(table: Table, names: list[str]) -> InputError:
    if len(names) == 1:
        return InputError(f"{table.path} has several columns. Choose one, as in --inputs 2.")
    return InputError(
        f"{table.path} is not laid out as the model's training file was. Give the positions, "
        f"as in --inputs 1,2 --target 3, of: {', '.join(names)}."
    )


def _positions(tables: list[tuple[str, Table]], inputs: list[str], width: int) -> list[str]:
    """Columns known only by position are in a file of the same width, or in one of just them."""
    widths = {len(table.names) for _, table in tables}
    if widths == {width}:
        return inputs
    if widths == {len(inputs)}:
        return [f"column {i + 1}" for i in range(len(inputs))]
    raise _ask_for_positions(next(t for _, t in tables if len(t.names) != width), inputs)


def _locate(table: Table, inputs: list[str], targets: list[str]) -> list[int]:
    """Find a model's columns. A file of just the inputs, with no header, has them in order."""
    if not table.layout.header and None in map(table.find, inputs):
        if len(table.names) == len(inputs) and set(targets) <= set(inputs):
            return [inputs.index(name) for name in inputs + targets]
        raise _ask_for_positions(table, inputs + targets)
    advice = " To use others, name them with --inputs and --target."
    columns = [table.column(name, advice) for name in inputs + targets]
    if len(set(columns)) < len({*inputs, *targets}):
        raise _ask_for_positions(table, inputs + targets)
    return columns


def _gather(
    tables: list[tuple[str, Table]],
    input_names: list[str],
    target_names: list[str],
    labels: list[str] | None,
    by_file: bool,
    complete: bool,
    states: States | None = None,
) -> Dataset:
    """Join the tables. `labels` is None for quantities, and empty to learn them from the data."""
    inputs, targets, origins, starts, skipped = [], [], [], [], []
    timelines = []
    count, read, states = len(input_names), [], states or {}
    for number, (label, table) in enumerate(tables):
        columns = _locate(table, input_names, [] if by_file else target_names)
        named = zip(input_names + target_names * (labels is None), columns, strict=False)
        numeric = [
            vetting.states(table, c, states[name]) if name in states else vetting.numbers(table, c)
            for name, c in named
        ]
        values = np.column_stack([numbers.values for numbers in numeric])
        read.append((table, numeric))
        if labels is None:
            wanted, absent = values[:, count:], np.isnan(values[:, count:]).any(axis=1)
        else:
            own = np.full(len(values), label, object)
            wanted = own if by_file else label_cells(table, columns[-1])
            absent = wanted == ""
        lacking = np.asarray(np.isnan(values[:, :count]).any(axis=1) | (absent & complete))
        keep, accounts = vetting.usable_rows(table, numeric, lacking)
        skipped += accounts
        timelines.append(timeline := read_clock(table, columns))
        order, parts = np.flatnonzero(table.filled), table.paragraphs()
        ends = np.zeros(len(order), int)
        if timeline:
            order, parts, ends = order[timeline.order], parts[timeline.order], timeline.recordings
            table.account.notes += timeline.notes
        kept = keep[order]
        order, ends = order[kept], (ends + np.cumsum(~kept))[kept]
        inputs.append(values[order, :count])
        targets.append(wanted[order])
        origins.append(np.column_stack([np.full(len(order), number), table.lines[order]]))
        starts.append((np.diff(ends, prepend=-1) != 0) | (np.diff(parts[kept], prepend=-1) != 0))
    if not sum(map(len, inputs)):
        why = f": skipped {'; '.join(skipped)}" if skipped else ""
        raise InputError(f"{tables[0][1].path} has no usable rows{why}.")

    names, rows = one_hot(input_names, np.concatenate(inputs), states)
    dataset = Dataset(names, target_names, rows, np.concatenate(targets), states=states)
    dataset.files, dataset.origins = [table.path for _, table in tables], np.concatenate(origins)
    dataset.takes = np.concatenate(starts).cumsum(dtype=np.int32)
    dataset.timed = all(timelines)
    rates = [it.sample_rate for it in timelines if it and it.sample_rate]
    if rates and max(rates) < 1.1 * min(rates):
        dataset.sample_rate = sorted(rates)[len(rates) // 2]
    dataset.skipped, dataset.missing = skipped, tables[0][1].missing
    dataset.notes = vetting.notes([table for _, table in tables])
    dataset.notes += vetting.note_conversions(input_names + target_names, read)
    if labels is not None:
        dataset.labels, dataset.targets = index_labels(dataset.targets, labels)
    return dataset
