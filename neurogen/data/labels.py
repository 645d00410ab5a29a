"""Class labels: which cells are the same class, and the order of the classes."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurogen.data.cells import as_number
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

_MIN_RUN, _MIN_ROWS, _ROWS_PER_STRAY = 20, 200, 10_000
_MIN_SESSION_ROWS = 5


def label_cells(table: Table, column: int) -> Array:
    """The labels as they were written, and empty where a row has none."""
    cells = table.texts(column)
    if table.is_numeric(column):
        numbers = table.numbers(column)
        cells = cells.mask(np.isnan(numbers.values) & ~numbers.unreadable, "")
    cells = cells.mask(cells.isin(("NaN", "nan", "#N/A")), "")
    if (cells == "").all():
        raise InputError(f"{table.path} has no values in {table.names[column]!r}.")
    return cells.to_numpy(object)


def _keys(texts: Sequence[str]) -> dict[str, str] | dict[str, float]:
    """What each label sorts and compares as. If all are numbers, 1.0 is 1 and 2 is before 10."""
    numbers = pd.to_numeric(pd.Series(texts, dtype=str).str.replace(",", "."), errors="coerce")
    if numbers.isna().any():
        return {text: unicodedata.normalize("NFKC", text) for text in texts}
    return dict(zip(texts, numbers, strict=True))


def sorted_labels(texts: Sequence[str]) -> list[str]:
    """Each class once, as it was first spelt, in the order of numpy.unique."""
    keys = _keys(texts)
    first_spelling = {keys[text]: text for text in reversed(texts)}
    return [first_spelling[key] for key in sorted(first_spelling)]


def is_among(text: str, labels: Sequence[str]) -> bool:
    """Whether it is spelt as one of them, or is the same number."""
    plain, number = unicodedata.normalize("NFKC", text), as_number(text)
    same = (unicodedata.normalize("NFKC", label) == plain for label in labels)
    return any(same) or (number is not None and number in map(as_number, labels))


def unwanted_rows(cells: Array, ignored: Sequence[str], known: Sequence[str]) -> dict[str, Array]:
    """The rows to skip for their labels, by the reason."""
    rows, written = pd.factorize(cells)
    # In a long log whose classes come in long runs, a class of a row or two is a slip.
    in_runs = len(rows) > _MIN_RUN * (np.count_nonzero(np.diff(rows)) + 1)
    few = min(3, 1 + len(rows) // _ROWS_PER_STRAY) if in_runs and len(rows) >= _MIN_ROWS else 0
    rare = np.bincount(rows) <= few
    strays = [it for it in written[rare] if it and not is_among(it, known)]
    skipped = [it for it in written if ignored and is_among(it, ignored)]
    return {
        reason: np.isin(written, labels)[rows]
        for reason, labels in (("of an ignored class", skipped), ("with a stray label", strays))
    }


def index_labels(cells: Array, known: list[str]) -> tuple[list[str], Reals]:
    """Return the classes, found here unless `known`, and a column of each cell's index or NaN."""
    rows, written = pd.factorize(cells)
    texts = [text for text in written if text]
    labels, keys = known or sorted_labels(texts), _keys([*known, *texts])
    if not known:
        _refuse_lookalikes(labels, dict(zip(written, np.bincount(rows), strict=True)))
    index = {keys[label]: i for i, label in enumerate(labels)}
    if unknown := [text for text in texts if keys[text] not in index]:
        raise InputError(
            f"The label {unknown[0]!r} is not one of the model's: {', '.join(labels)}."
        )
    return labels, np.array([index[keys[t]] if t else np.nan for t in written], float)[rows, None]


def _refuse_lookalikes(labels: list[str], counts: dict[str, int]) -> None:
    """Stop at a class that is rare and differs from a common one only as a typing slip would."""
    seen: dict[str, str] = {}
    for label in labels:
        other = seen.setdefault(label.casefold().rstrip("."), label)
        few, many = sorted((counts[other], counts[label]))
        if len(label) > 1 and 3 * few < many:
            raise InputError(
                f"The labels include both {other!r} and {label!r}. "
                "If they are one class, spell it one way; if not, give them distinct names."
            )


def session_starts(table: Table, labels: Array) -> Array:
    """The rows at which a column that numbers the recordings moves on, if there is one.

    Each of its values comes in one long run, of one class, and some class has several.
    """
    relabelled = labels[1:] != labels[:-1]
    for cells in map(table.cells, range(len(table.names)) if relabelled.any() else ()):
        if cells.head(_MIN_SESSION_ROWS).nunique() == 1:
            codes = pd.factorize(cells)[0]
            moves = np.diff(codes) != 0
            long = np.bincount(codes + 1)[1:].min() >= _MIN_SESSION_ROWS
            if long and moves.sum() == codes.max() >= len(set(labels)) and moves[relabelled].all():
                return np.insert(moves, 0, False)
    return np.zeros(len(labels), bool)
