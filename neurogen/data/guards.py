"""Refusals of what would otherwise be misread without a word, whichever reader gave it."""

import re
from collections.abc import Sequence

import numpy as np

from neurogen.data.cells import as_number
from neurogen.data.clocks.times import is_time
from neurogen.data.labels import is_among
from neurogen.data.marks import EVERY_COLUMN, MAX_MARKS, marks_of
from neurogen.data.selection import Selection, TaskName
from neurogen.data.table import Table
from neurogen.errors import InputError

_GROUPED = re.compile(r"[-+\u2212]?\d[\d.,' \u00a0\u202f]*(?:[^\W\d]|[%°/ ]){0,6}")
_WRAPPED = re.compile(
    r"[^\w#]{0,4}\d[\d\W]*+\D{0,24}"  # 54.5}, <0.1, $3 or 120/80.
    r"|(?:[^\d\s]{0,8}+ ?\d+[.,]\d++(?![.,]\d)){1,9}[^\d.]{0,8}"  # T21.5 or T21.5H40.0.
    r"|[\dA-Fa-f]{2,4}"  # Hexadecimal, with no 0x.
)
_ID = re.compile(r"(?!\d+(?:\.\d{3})+$)\d+(?:[.:]\d+){3,}|\d+(?:[-_]\d+)+")
_DATED = re.compile(r"\d:\d\d|\d([-/.])\d\d?\1\d|(19|20)\d\d[-/]|[-/](19|20)\d\d")
_LETTER_AND_NUMBER = re.compile(r"[A-Za-z]+\d*")
_SPLIT = re.compile(r"(?i)train(ing)?|test(ing)?|val(idation)?")
_MIN_READINGS = 12
"""With fewer different cells, a column may well be of classes."""


def refuse_numbers_as_text(table: Table, column: int, as_classes: bool = False) -> None:
    """Stop at readings in a form that we cannot read, rather than drop them or make them classes.

    `as_classes` says that the user asked for classes, which may be such as 0.5kg and 1 kg.
    """
    cells = [cell for cell in table.sample(column, 200) if cell]
    doubtful = [cell for cell in cells if not (is_time(cell) or _ID.fullmatch(cell))]
    grouped = [cell for cell in doubtful if _GROUPED.fullmatch(cell) and not as_classes]
    wrapped = [cell for cell in doubtful if _WRAPPED.fullmatch(cell) and not _DATED.search(cell)]
    varied = len(set(wrapped)) >= min(_MIN_READINGS, max(4, 0.6 * len(cells)))
    names = 2 * sum(bool(_LETTER_AND_NUMBER.fullmatch(cell)) for cell in wrapped) > len(cells)
    if max(len(grouped), len(wrapped) * (varied and not names)) > 0.9 * len(cells):
        raise table.refusal(column, int(table.numbers(column).unreadable.argmax()))


def refuse_passed_over(tables: Sequence[Table], selection: Selection) -> None:
    """Stop if most of a file's numbers are outside its table, unless its columns were named."""
    asked = selection.inputs and selection.width is None
    for table in () if asked else tables:
        if cause := table.account.passed_over:
            raise InputError(
                f"{cause}. Save the readings alone, all in one form. Or, to use the {len(table):,} "
                f"rows that were read, name their --inputs, of: {', '.join(table.names[:20])}."
            )


def check_marks(table: Table, targets: list[int], task: TaskName, selection: Selection) -> None:
    """Stop at a `--missing` that has too many values, or that was meant for one column."""
    for name in table.missing:
        if name != EVERY_COLUMN:
            table.column(name)
        if len({*map(as_number, marks_of(table.missing, name))} - {None}) > MAX_MARKS:
            raise InputError(
                f"--missing gives {repr(name) if name else 'every column'} more than {MAX_MARKS} "
                "numbers, the limit. Give each to its own column, as COL=VALUE."
            )
    unmarked, taken = Table(table.sheet), {*targets, *table.columns(selection.ignore)}
    for mark in table.missing.get(EVERY_COLUMN, ()):
        # A sensor's own code for no reading is far from any reading, and from any class.
        if (value := as_number(mark)) is None or not -1 <= value <= 20:
            continue
        sensors = table.columns(selection.inputs) or set(range(len(table.names))) - taken
        has = {i: unmarked.numbers(i).values == value for i in {*sensors, *targets}}
        labelled = ~has[targets[0]] if targets and task == "classify" else np.ones(len(table), bool)
        lost, is_class = np.any([has[i] for i in sensors], axis=0) & labelled, not labelled.all()
        share = lost.sum() / max(1, labelled.sum())
        if (is_class and share > 0.02) or (value == 0 and share > 0.5):
            sensor = table.names[max(sensors, key=lambda i: has[i].sum())]
            advice = f"To leave out the class {mark}, use --ignore-labels {mark}. " * is_class
            raise InputError(
                f"{table.path} line {table.lines[lost.argmax()]}: --missing {mark} holds for every "
                f"column, and would empty a sensor in {share:.0%} of the rows. {advice}Name each "
                f"column where {mark} is no reading, as in --missing '{sensor}={mark}'."
            )


def check_labels(
    tables: list[Table],
    targets: list[int],
    task: TaskName,
    files: list[str],
    ignored: Sequence[str],
) -> None:
    """Stop at classes that are readings or splits, or at ignoring one that is not there."""
    first, labels = tables[0], files
    if ignored and task == "regress":
        raise InputError("--ignore-labels is for classes. For a quantity, use --missing COL=VALUE.")
    if not targets and task == "classify" and len(files) > 1 and all(map(_SPLIT.fullmatch, files)):
        raise InputError(
            f"{' and '.join(files)} are not classes. Give the one to train on as DATA, and the "
            "other to --test."
        )
    if targets and task == "classify":
        if not first.is_numeric(targets[0]):
            refuse_numbers_as_text(first, targets[0], as_classes=True)
        columns = (it.texts(it.column(first.names[targets[0]])) for it in tables if ignored)
        labels = sorted({cell for cells in columns for cell in cells.unique() if cell})
    if unknown := [label for label in ignored if not is_among(label, labels)]:
        raise InputError(
            f"--ignore-labels names {unknown[0]!r}, but the classes are: {', '.join(labels[:30])}."
        )
