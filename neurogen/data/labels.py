"""Class labels: which cells are the same class, and the order of the classes."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals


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
    keys = _keys([text, *labels])
    return any(keys[text] == keys[label] for label in labels)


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
