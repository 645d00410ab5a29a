"""The rows and columns that a command works on, with an account of what was left out."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurogen.data.choosing import Task, default_inputs, default_task
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

FILE_NAME = "class"
"""What the target is called when each file or folder is a class."""
_MOST_UNREADABLE = 0.05


@dataclass(frozen=True)
class Selection:
    """Which columns to read, and how."""

    targets: Sequence[str] = ()
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    task: Task | None = None
    missing: str | None = None
    decimal: str | None = None


@dataclass
class Dataset:
    input_names: list[str]
    target_names: list[str]
    inputs: Reals
    targets: Reals
    """Quantities, or one column of indices into `labels`. NaN where a row has none."""
    labels: list[str] = field(default_factory=list)
    missing: str | None = None
    files: list[Path] = field(default_factory=list)
    origins: Array | None = None
    """Each row's index into `files`, and its line number."""
    skipped: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    header: list[str] = field(default_factory=list)
    """Every column of the first file."""

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Array) -> "Dataset":
        origins = None if self.origins is None else self.origins[rows]
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows], origins=origins)

    def places(self, files: Sequence[object] = ()) -> list[str]:
        """Where each row came from. `files` are other names to call the files by."""
        if self.origins is None:
            return [f"row {row + 1}" for row in range(len(self))]
        names = [str(file) for file in files or self.files]
        return [f"{names[i]}:{line}" for i, line in zip(*self.origins.T.tolist(), strict=True)]


def _tables(paths: Sequence[Path], selection: Selection) -> Iterator[tuple[str, Table]]:
    """Yield each file with the class that its name, or its folder's, stands for."""
    for path in paths:
        files = sorted(f for f in path.glob("[!.]*") if f.is_file()) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} is an empty folder.")
        for file in files:
            label = path.resolve().name if path.is_dir() else path.stem
            yield label, Table(file, selection.missing, selection.decimal)


def _split_names(table: Table, lists: Sequence[str]) -> list[str]:
    """Split comma-separated column names, unless the comma is part of a name."""
    split = ([text] if table.find(text) is not None else text.split(",") for text in lists)
    return [name for names in split for name in names if name.strip()]


def _columns(table: Table, lists: Sequence[str]) -> list[int]:
    return list(dict.fromkeys(map(table.column, _split_names(table, lists))))


def read_training(paths: Sequence[Path], selection: Selection) -> Dataset:
    """Choose the columns from the first file, and read the complete rows of all."""
    tables = list(_tables(paths, selection))
    first = tables[0][1]
    if not selection.targets and len(paths) == 1:
        raise InputError(f"Name the column to predict with --target: {', '.join(first.names)}.")
    targets = list(dict.fromkeys(map(first.column, selection.targets)))
    taken = {*targets, *_columns(first, selection.ignore)}
    inputs, left_out = _columns(first, selection.inputs), dict[str, str]()
    if both := [first.names[i] for i in inputs if i in targets]:
        raise InputError(f"{both[0]!r} is in both --inputs and --target. Take it out of one.")
    if inputs:
        inputs = [i for i in inputs if i not in taken]
    if not inputs:
        inputs, left_out = default_inputs(first, taken)
    task = (selection.task or default_task(first, targets)) if targets else "classify"
    if task == "classify" and len(targets) > 1:
        raise InputError("A classifier has one --target. For several, use --task regress.")

    names = [first.names[i] for i in inputs], [first.names[i] for i in targets] or [FILE_NAME]
    labels: list[str] | None = [] if task == "classify" else None
    dataset = _gather(tables, *names, labels, by_file=not targets, complete=True)
    dataset.left_out, dataset.header = left_out, first.names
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
    tables = list(_tables(paths, selection))
    first, targets = tables[0][1], list(selection.targets)
    # One text is a list as it was typed; several are a model's own names.
    inputs = list(selection.inputs)
    inputs = _split_names(first, inputs) if len(inputs) == 1 else inputs
    by_file = targets == [FILE_NAME] and labels is not None and first.find(FILE_NAME) is None
    if targets_optional and targets:
        if by_file:
            present = all(label in (labels or ()) for label, _ in tables)
        else:
            present = all(_has_targets(table, inputs, targets, labels) for _, table in tables)
        if not present:
            targets, labels, by_file = [], None, False
    return _gather(tables, inputs, targets, labels, by_file, complete)


def _has_targets(
    table: Table, inputs: list[str], targets: list[str], labels: list[str] | None
) -> bool:
    """Whether there are targets to score against. Any that we cannot read are none of ours."""
    try:
        _gather([("", table)], inputs, targets, labels, by_file=False, complete=True)
    except InputError:
        return False
    return True


def _locate(table: Table, inputs: list[str], targets: list[str]) -> list[int]:
    """Find a model's columns. Without names to go by, a file of just the inputs is in order."""
    unnamed = not table.layout.header or all(name.startswith("column ") for name in inputs)
    if unnamed and None in map(table.find, inputs):
        if len(table.names) == len(inputs) and not targets:
            return list(range(len(inputs)))
        raise InputError(
            f"{table.path} does not name its columns as the model does. Give their positions, "
            f"as in --inputs 1,2 --target 3, for: {', '.join(inputs + targets)}."
        )
    return [table.column(name) for name in inputs + targets]


def _numbers(table: Table, column: int) -> tuple[Reals, Array]:
    values, unreadable = table.numbers(column)
    if np.isnan(values).all() and not unreadable.any():
        raise InputError(f"{table.path} has no values in {table.names[column]!r}.")
    if unreadable.sum() > max(2, _MOST_UNREADABLE * len(values)):
        row = int(unreadable.argmax())
        raise InputError(
            f"{table.path} line {table.lines[row]}: {table.texts(column)[row]!r} in "
            f"{table.names[column]!r} is not a number, nor are {unreadable.sum() - 1} more. "
            "If it marks a missing reading, name it with --missing."
        )
    return values, unreadable


def _label_cells(table: Table, column: int) -> Array:
    cells = table.texts(column)
    if (cells == "").all():
        raise InputError(f"{table.path} has no values in {table.names[column]!r}.")
    if table.is_numeric(column):
        values, unreadable = table.numbers(column)
        cells = cells.mask(np.isnan(values) & ~unreadable, "")
    return cells.to_numpy(object)


def _gather(
    tables: list[tuple[str, Table]],
    input_names: list[str],
    target_names: list[str],
    labels: list[str] | None,
    by_file: bool,
    complete: bool,
) -> Dataset:
    """Join the tables. `labels` is None for quantities, and empty to learn them from the data."""
    inputs, targets, origins, skipped = [], [], [], []
    count = len(input_names)
    for number, (label, table) in enumerate(tables):
        columns = _locate(table, input_names, [] if by_file else target_names)
        numeric = [_numbers(table, c) for c in (columns if labels is None else columns[:count])]
        values = np.column_stack([values for values, _ in numeric])
        if labels is None:
            wanted, absent = values[:, count:], np.isnan(values[:, count:]).any(axis=1)
        else:
            own = np.full(len(values), label, object)
            wanted = own if by_file else _label_cells(table, columns[-1])
            absent = wanted == ""
        keep = ~table.blank
        if table.layout.titles:
            skipped.append(_account(table, np.array(table.layout.titles), "above the header"))
        for reason, bad in (
            ("with too many cells", table.overlong),
            ("with text for a number", np.any([unreadable for _, unreadable in numeric], axis=0)),
            ("missing a value", np.isnan(values[:, :count]).any(axis=1) | (absent & complete)),
        ):
            if (bad & keep).any():
                skipped.append(_account(table, table.lines[bad & keep], reason))
            keep &= ~bad
        inputs.append(values[keep, :count])
        targets.append(wanted[keep])
        origins.append(np.column_stack([np.full(keep.sum(), number), table.lines[keep]]))
    if not sum(map(len, inputs)):
        why = f": skipped {'; '.join(skipped)}" if skipped else ""
        raise InputError(f"{tables[0][1].path} has no usable rows{why}.")

    dataset = Dataset(input_names, target_names, np.concatenate(inputs), np.concatenate(targets))
    dataset.files, dataset.origins = [table.path for _, table in tables], np.concatenate(origins)
    dataset.skipped, dataset.missing = skipped, tables[0][1].missing
    if labels is not None:
        _index_labels(dataset, labels)
    return dataset


def _account(table: Table, lines: Array, reason: str) -> str:
    count = f"{len(lines):,} line{'s' * (len(lines) > 1)}"
    return f"{count} {reason} (from {table.path.name}:{lines[0]})"


def _index_labels(dataset: Dataset, known: list[str]) -> None:
    """Replace each label with its index. Numbers sort and compare as numbers: 1.0 is 1."""
    rows, written = pd.factorize(dataset.targets)
    texts = [text for text in (*known, *written) if text]
    numbers = pd.to_numeric(pd.Series(texts, dtype=str).str.replace(",", "."), errors="coerce")
    plain = [unicodedata.normalize("NFKC", text) for text in texts]
    key = dict(zip(texts, plain if numbers.isna().any() else numbers, strict=True))
    first_spelling = {key[text]: text for text in reversed(texts)}
    dataset.labels = known or [first_spelling[k] for k in sorted(first_spelling)]
    _refuse_lookalikes(dataset)
    index = {key[label]: i for i, label in enumerate(dataset.labels)}
    if unknown := [text for text in texts if key[text] not in index]:
        raise InputError(
            f"The label {unknown[0]!r} is not one of the model's: {', '.join(dataset.labels)}."
        )
    dataset.targets = np.array([index[key[t]] if t else np.nan for t in written], float)[rows, None]


def _refuse_lookalikes(dataset: Dataset) -> None:
    """Stop at a class that is rare and differs from a common one only as a typing slip would."""
    seen: dict[str, str] = {}
    for label in dataset.labels:
        other = seen.setdefault(label.casefold().rstrip("."), label)
        counts = [np.count_nonzero(dataset.targets == text) for text in (other, label)]
        if other != label and len(label) > 1 and 0 < 3 * min(counts) < max(counts):
            raise InputError(
                f"{dataset.target_names[0]!r} has both {other!r} and {label!r}. "
                "If they are one class, spell it one way; if not, give them distinct names."
            )
