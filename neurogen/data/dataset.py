"""The rows and columns that a command works on, with an account of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from neurogen.data import guards, screening
from neurogen.data.choosing import choose_inputs, default_task
from neurogen.data.labels import index_labels, is_among
from neurogen.data.marks import Marks
from neurogen.data.rows import Columns, Rows, by_position, read_table_rows
from neurogen.data.selection import FILE_NAME as FILE_NAME
from neurogen.data.selection import Selection as Selection
from neurogen.data.selection import Task
from neurogen.data.sources import Source, read_sources, without_ignored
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
    task: Task | None = None

    by_row: ClassVar[tuple[str, ...]] = "inputs", "targets", "origins", "recording_ids"

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Array) -> Self:
        by_row = {name: getattr(self, name) for name in self.by_row}
        return replace(self, **{name: it[rows] for name, it in by_row.items() if it is not None})

    def parted(self, kept: Array) -> Self:
        """The rows that are `kept`, with a recording ending wherever some are left out."""
        gaps = np.cumsum(~kept)
        return replace(
            self, recording_ids=gaps if self.recording_ids is None else self.recording_ids + gaps
        )[kept]

    def recordings(self) -> list[slice]:
        """The runs of rows that follow each other with no gap."""
        starts = (
            []
            if self.recording_ids is None
            else (np.flatnonzero(np.diff(self.recording_ids)) + 1).tolist()
        )
        return [slice(*ends) for ends in pairwise([0, *starts, len(self)])]

    def places(self, files: Sequence[object] = ()) -> list[str]:
        """Where each row came from. `files` are other names to call the files by."""
        if self.origins is None:
            return [f"row {row + 1}" for row in range(len(self))]
        names = [str(file) for file in files or self.files]
        return [f"{names[i]}:{line}" for i, line in zip(*self.origins.T.tolist(), strict=True)]


def read_training(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the columns from the first file, and read the complete rows of all."""
    sources, ignored = read_sources(paths, selection), selection.ignore_labels
    first, classes = sources[0].table, list(dict(sources))
    unlabelled = selection.task in ("anomaly", "cluster")
    if unlabelled and selection.targets:
        raise InputError(f"--task {selection.task} has no --target. To leave it out, use --ignore.")
    if not (selection.targets or unlabelled) and len(classes) == 1 == min(len(paths), len(sources)):
        raise InputError(
            f"Name the column to predict with --target: {', '.join(first.names)}. "
            "Or give a file for each class, or --task anomaly or cluster."
        )
    sources = sources if selection.targets else without_ignored(sources, ignored)
    first, tables = sources[0].table, [source.table for source in sources]
    guards.refuse_passed_over(tables, selection)
    targets = list(dict.fromkeys(map(first.column, selection.targets)))
    task = selection.task if targets or unlabelled else None
    task = task or (default_task(first, targets) if targets and not ignored else "classify")
    if task == "classify" and len(targets) > 1:
        raise InputError("A classifier has one --target. For several, use --task regress.")
    guards.check_marks(first, targets, task, selection)
    guards.check_labels(tables, targets, task, classes, ignored)

    choice = choose_inputs(tables, selection, targets, task)
    wanted = Columns(
        [first.names[i] for i in choice.inputs],
        [first.names[i] for i in targets] or [FILE_NAME],
        VERDICTS if unlabelled else [] if task == "classify" else None,
        by_file=not targets,
        complete=True,
        states=choice.states,
        ignore_labels=ignored,
    )
    sources = [Source(VERDICTS[0], table) for table in tables] if unlabelled else sources
    dataset = _with_columns(_gather(sources, wanted), first, choice.left_out)
    return replace(dataset, task=task, notes=dataset.notes + choice.notes)


def read_inputs(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the inputs as training does, and read them alone."""
    sources = read_sources(paths, selection)
    first, tables = sources[0].table, [source.table for source in sources]
    guards.refuse_passed_over(tables, selection)
    choice = choose_inputs(tables, selection, [], None)
    wanted = Columns([first.names[i] for i in choice.inputs], states=choice.states)
    return _with_columns(_gather(sources, wanted), first, choice.left_out)


def read_readings(path: Path) -> Dataset:
    """Read every numeric column of a file that has no target."""
    ((_, table),) = sources = read_sources([path], Selection())
    if cause := table.account.passed_over:
        raise InputError(f"{cause}. Print the readings alone, all in one form.")
    names = [name for i, name in enumerate(table.names) if table.is_numeric(i)]
    if not names:
        raise InputError(f"{table.path} has no column of numbers.")
    dataset = _gather(sources, Columns(names))
    return replace(dataset, unnamed_columns=None if table.sheet.header else len(names))


def read_rows(
    paths: Sequence[Path],
    selection: Selection,
    labels: list[str] | None = None,
    *,
    complete: bool = False,
    targets_optional: bool = False,
) -> Dataset:
    """Read the columns that a model names. Unless `complete`, a row may lack its target."""
    sources, targets = read_sources(paths, selection, labels or ()), list(selection.targets)
    first = sources[0].table
    by_file = targets == [FILE_NAME] and labels is not None and first.find(FILE_NAME) is None
    sources = without_ignored(sources, selection.ignore_labels) if by_file else sources
    tables = [source.table for source in sources]
    guards.refuse_passed_over(tables, selection)
    # One text is a list as it was typed; several are a model's own names.
    inputs = list(selection.inputs)
    inputs = first.split_names(inputs) if len(inputs) == 1 else inputs
    if selection.width is not None:
        inputs = by_position(tables, inputs, selection.width)
    if by_file and targets_optional and not all(label in (labels or ()) for label, _ in sources):
        targets, by_file = [], False
    if by_file and labels and (odd := [t for label, t in sources if not is_among(label, labels)]):
        raise InputError(
            f"{odd[0].path} has no column {FILE_NAME!r}, and its name is not one of the "
            f"classes: {', '.join(labels)}. Rename it, or name its labels with --target."
        )
    states, rate = selection.states or {}, selection.sample_rate
    wanted = Columns(inputs, targets, labels, by_file, complete, states, selection.ignore_labels)
    if (targets and not targets_optional) or by_file:
        return _gather(sources, wanted, rate)
    unscored = {}
    spare_columns = len(first.names) > len(set(inputs) - set(targets))
    if targets and spare_columns and None not in map(first.find, targets):
        try:
            return _gather(sources, wanted, rate)
        except InputError as error:  # Targets only serve to score, so predict all the same.
            unscored = {", ".join(targets): str(error)}
    dataset = _gather(sources, Columns(inputs, complete=complete, states=states), rate)
    return replace(dataset, left_out=unscored)


def _with_columns(dataset: Dataset, first: Table, left_out: dict[str, str]) -> Dataset:
    unnamed = None if first.sheet.header else len(first.names)
    return replace(dataset, left_out=left_out, header=first.names, unnamed_columns=unnamed)


def _gather(sources: list[Source], wanted: Columns, model_rate: float | None = None) -> Dataset:
    tables = [source.table for source in sources]
    _refuse_other_rates(tables, model_rate)
    parts = [read_table_rows(source, wanted) for source in sources]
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
    dataset.timed = _in_time_order(parts, [label * wanted.by_file for label, _ in sources])
    dataset.sample_rate, rate_notes = _common_rate(parts, model_rate)
    dataset.skipped = skipped
    dataset.notes = [
        *screening.notes([(it.table, it.timeline.notes if it.timeline else []) for it in parts]),
        *screening.note_conversions(
            wanted.inputs + wanted.targets, [(part.table, part.numbers) for part in parts]
        ),
        *rate_notes,
    ]
    return dataset


def _in_time_order(parts: list[Rows], classes: list[str]) -> bool:
    """Whether each file has a clock, and no dated one starts before the last of its class."""
    starts = dict[str, float]()
    for part, label in zip(parts, classes, strict=True):
        if not part.timeline:
            return False
        if (start := part.timeline.start) is not None:
            if start < starts.get(label, start):
                return False
            starts[label] = start
    return True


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
        return rate, [
            f"the clock gives {rate:g} samples a second, and the model has {model_rate:g}"
        ]
    return rate, []
