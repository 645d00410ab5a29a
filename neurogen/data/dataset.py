"""The rows and columns that a command works on, with an account of what was left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from neurogen.data import guards
from neurogen.data.choosing import choose_inputs, default_task
from neurogen.data.labels import index_labels, is_among
from neurogen.data.marks import Marks
from neurogen.data.rows import Columns, Rows, by_position, read_table_rows, reading_notes
from neurogen.data.selection import FILE_NAME as FILE_NAME
from neurogen.data.selection import Selection as Selection
from neurogen.data.selection import TaskName
from neurogen.data.sources import read_tables, without_ignored
from neurogen.data.states import States, one_hot
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

VERDICTS = ["normal", "anomaly"]
_SAME_CLOCK_RATE, _SAME_STATED_RATE = 1.1, 1.005
"""The most that one rate may be of another."""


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
    """Of sensors' files that were joined, only the one whose lines the rows have."""
    origins: Array | None = None
    """Each row's index into `files`, and its line number."""
    recording_ids: Array | None = None
    """For each row, a number that changes at a new file, a blank line or any gap."""
    skipped: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What else was done in reading, such as removing units."""
    header: list[str] = field(default_factory=list)
    """Every column of the first file."""
    unnamed_columns: int | None = None
    """How many those are, if it has no header."""
    task: TaskName | None = None

    by_row: ClassVar[tuple[str, ...]] = "inputs", "targets", "origins", "recording_ids"

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Array) -> Self:
        by_row = {name: getattr(self, name) for name in self.by_row}
        return replace(self, **{name: it[rows] for name, it in by_row.items() if it is not None})

    def to_fit(self) -> "Dataset":
        """The rows that a network is fitted to, of which some may be made up."""
        return self

    def parted(self, kept: Array) -> Self:
        """The rows that are `kept`, with a recording ending wherever some are left out."""
        before = 0 if self.recording_ids is None else self.recording_ids
        return replace(self, recording_ids=before + np.cumsum(~kept))[kept]

    def recordings(self) -> list[slice]:
        """The runs of rows that follow each other with no gap."""
        ids = () if self.recording_ids is None else self.recording_ids
        starts = (np.flatnonzero(np.diff(ids)) + 1).tolist()
        return [slice(*ends) for ends in pairwise([0, *starts, len(self)])]

    def parted_by_class(self) -> "Dataset":
        """End a recording where its label changes, so that no example is of two classes."""
        if not (self.labels and self.targets.size):
            return self
        classes = np.nan_to_num(self.targets[:, 0], nan=-1)
        changes = np.cumsum(np.diff(classes, prepend=classes[0]) != 0)
        ids = 0 if self.recording_ids is None else self.recording_ids
        return replace(self, recording_ids=ids + changes)

    def places(self, files: Sequence[object] = ()) -> list[str]:
        """Where each row came from. `files` are other names to call the files by."""
        if self.origins is None:
            return [f"row {row + 1}" for row in range(len(self))]
        names = [str(file) for file in files or self.files]
        return [f"{names[i]}:{line}" for i, line in zip(*self.origins.T.tolist(), strict=True)]


def read_training(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the columns from the first file, and read the complete rows of all."""
    tables, ignored = read_tables(paths, selection), selection.ignore_labels
    classes = list(dict.fromkeys(table.label for table in tables))
    unlabelled = selection.task in ("anomaly", "cluster")
    if unlabelled and selection.targets:
        raise InputError(f"--task {selection.task} has no --target. To leave it out, use --ignore.")
    if not (selection.targets or unlabelled) and len(classes) == 1 == min(len(paths), len(tables)):
        hint = " A folder's files that differ only in a number are one class, unless each is named."
        raise InputError(
            f"Name the column to predict with --target: {', '.join(tables[0].names)}. "
            "Or give a file for each class, or --task anomaly or cluster."
            + (hint if len(tables) > 1 else "")
        )
    tables = tables if selection.targets else without_ignored(tables, ignored)
    first = tables[0]
    guards.refuse_passed_over(tables, selection)
    targets = list(dict.fromkeys(map(first.column, selection.targets)))
    task = selection.task if targets or unlabelled else None
    task = task or (default_task(first, targets) if targets and not ignored else "classify")
    if task == "classify" and len(targets) > 1:
        raise InputError("A classifier has one --target. For several, use --task regress.")
    guards.check_marks(first, targets, task, selection)
    guards.check_labels(tables, targets, task, classes, ignored)

    wanted = replace(
        choose_inputs(tables, selection, targets, task),
        targets=[first.names[i] for i in targets] or [FILE_NAME],
        labels=VERDICTS if unlabelled else [] if task == "classify" else None,
        by_file=not targets,
        complete=True,
        ignore_labels=ignored,
    )
    for table in tables if unlabelled else ():
        table.label = VERDICTS[0]
    return replace(_gather(tables, wanted), task=task)


def read_inputs(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the inputs as training does, and read them alone."""
    tables = read_tables(paths, selection)
    guards.refuse_passed_over(tables, selection)
    return _gather(tables, choose_inputs(tables, selection, [], None))


def columns_by_count(
    selection: Selection,
    names: list[str],
    counts: Sequence[int],
    targets: Sequence[str],
    tables: list[Table],
) -> list[str]:
    """A model's `names` if the file has them, or else its inputs if they are as many."""
    first = tables[0]
    if not selection.inputs and None not in map(first.find, names):
        return names
    found = (first.find(it) for it in selection.targets or targets)
    chosen = choose_inputs(
        tables, replace(selection, states={}), [it for it in found if it is not None], None
    )
    if len(chosen.inputs) not in counts:
        raise InputError(
            f"{first.path} has {len(chosen.inputs):,} columns of inputs, and the model takes "
            f"{' or '.join(f'{it:,}' for it in counts)}. Name any --target, or the --inputs."
        )
    return list(chosen.inputs)


def read_readings(path: Path) -> Dataset:
    """Read every numeric column of a file that has no target."""
    (table,) = read_tables([path], Selection())
    if cause := table.account.passed_over:
        raise InputError(f"{cause}. Print the readings alone, all in one form.")
    names = [name for i, name in enumerate(table.names) if table.is_numeric(i)]
    if not names:
        raise InputError(f"{table.path} has no column of numbers.")
    return _gather([table], Columns(names))


def read_rows(
    paths: Sequence[Path],
    selection: Selection,
    labels: list[str] | None = None,
    *,
    complete: bool = False,
    targets_optional: bool = False,
    choose: Callable[[list[Table]], list[str]] | None = None,
) -> Dataset:
    """Read the columns that a model names, or the inputs that it will `choose` from the tables.

    Unless `complete`, a row may lack its target.
    """
    tables, targets = read_tables(paths, selection, labels or ()), list(selection.targets)
    first = tables[0]
    by_file = targets == [FILE_NAME] and labels is not None and first.find(FILE_NAME) is None
    tables = without_ignored(tables, selection.ignore_labels) if by_file else tables
    selection = replace(selection, inputs=choose(tables), width=None) if choose else selection
    guards.refuse_passed_over(tables, selection)
    # One text is a list as it was typed; several are a model's own names.
    inputs = list(selection.inputs)
    inputs = first.split_names(inputs) if len(inputs) == 1 else inputs
    if selection.width is not None:
        inputs = by_position(tables, inputs, selection.width)
    if by_file and targets_optional and not all(it.label in (labels or ()) for it in tables):
        targets, by_file = [], False
    if by_file and labels and (odd := [it for it in tables if not is_among(it.label, labels)]):
        raise InputError(
            f"{odd[0].path} has no column {FILE_NAME!r}, and its name is not one of the "
            f"classes: {', '.join(labels)}. Rename it, or name its labels with --target."
        )
    states, rate = selection.states or {}, selection.sample_rate
    wanted = Columns(inputs, targets, labels, by_file, complete, states, selection.ignore_labels)
    wanted = replace(wanted, keep_missing=selection.keep_missing)
    if (targets and not targets_optional) or by_file:
        return _gather(tables, wanted, rate)
    unscored = {}
    spare_columns = len(first.names) > len(set(inputs) - set(targets))
    if targets and spare_columns and None not in map(first.find, targets):
        try:
            return _gather(tables, wanted, rate)
        except InputError as error:  # Targets only serve to score, so predict all the same.
            unscored = {", ".join(targets): str(error)}
    wanted = Columns(inputs, complete=complete, states=states, left_out=unscored)
    return _gather(tables, replace(wanted, keep_missing=selection.keep_missing), rate)


def _gather(tables: list[Table], wanted: Columns, model_rate: float | None = None) -> Dataset:
    _refuse_other_rates(tables, model_rate)
    parts = [read_table_rows(table, wanted) for table in tables]
    skipped = [account for part in parts for account in part.skipped]
    if not (count := sum(len(part.lines) for part in parts)):
        why = f": skipped {'; '.join(skipped)}" if skipped else ""
        raise InputError(f"{tables[0].path} has no usable rows{why}.")

    inputs = np.empty((count, len(wanted.inputs)))  # Row by row, whichever way the parts lie.
    np.concatenate([part.inputs for part in parts], out=inputs)
    names, inputs = one_hot(wanted.inputs, inputs, wanted.states)
    targets = np.ascontiguousarray(np.concatenate([part.targets for part in parts]))
    dataset = Dataset(names, wanted.targets, inputs, targets, states=wanted.states)
    if wanted.labels is not None:
        dataset.labels, dataset.targets = index_labels(targets, wanted.labels)
    numbers = np.repeat(np.arange(len(parts)), [len(part.lines) for part in parts])
    dataset.origins = np.column_stack([numbers, np.concatenate([part.lines for part in parts])])
    dataset.recording_ids = np.concatenate([part.starts for part in parts]).cumsum(dtype=np.int32)
    dataset.files, dataset.missing = [table.path for table in tables], tables[0].missing
    dataset.header, dataset.left_out, dataset.skipped = tables[0].names, wanted.left_out, skipped
    dataset.unnamed_columns = None if tables[0].sheet.header else len(dataset.header)
    dataset.timed = _in_time_order(parts, wanted.by_file)
    dataset.sample_rate, rate_notes = _common_rate(parts, model_rate)
    dataset.notes = [*reading_notes(parts, wanted), *rate_notes, *wanted.notes]
    return dataset


def _in_time_order(parts: list[Rows], by_class: bool) -> bool:
    """Whether each file has a clock, and no dated one starts before the last of its class."""
    starts = [(it.table.label * by_class, it.timeline.start) for it in parts if it.timeline]
    dated = [(label, start) for label, start in starts if start is not None]
    return len(starts) == len(parts) and sorted(dated) == sorted(dated, key=itemgetter(0))


def _refuse_other_rates(tables: list[Table], model_rate: float | None) -> None:
    """Samples at another rate are another signal, and a header leaves no doubt of it."""
    stated = [(table.path, rate) for table in tables if (rate := table.sheet.sample_rate)]
    for path, rate in stated:
        other, own = ("the model", model_rate) if model_rate else stated[0]
        if max(rate, own) > _SAME_STATED_RATE * min(rate, own):
            raise InputError(
                f"{path} is sampled at {rate:g} Hz, but {other} at {own:g} Hz. Resample it."
            )


def _common_rate(parts: list[Rows], model_rate: float | None) -> tuple[float | None, list[str]]:
    """The files' sample rate if they agree on one, and a note of any that disagree."""
    rates = sorted(rate for it in parts if it.timeline and (rate := it.timeline.sample_rate))
    if not rates:
        return None, []
    if rates[-1] > _SAME_CLOCK_RATE * rates[0]:
        return None, [f"the files' clocks give from {rates[0]:g} to {rates[-1]:g} samples a second"]
    rate = rates[len(rates) // 2]
    if model_rate and max(rate, model_rate) > _SAME_CLOCK_RATE * min(rate, model_rate):
        note = f"the clock gives {rate:g} samples a second, and the model has {model_rate:g}"
        return rate, [note]
    return rate, []
