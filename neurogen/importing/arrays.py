"""An import's sample, from arrays or DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurogen.data.array_files import check_axes
from neurogen.data.cells import as_number
from neurogen.data.dataset import Dataset
from neurogen.data.labels import index_labels, is_among, sorted_labels
from neurogen.data.selection import TaskName
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.source import Source
from neurogen.tensors import FLOAT_MAX
from neurogen.training.arrays import input_names, target_names


def settled_by(
    source: Source, y: Any, task: TaskName | None, labels: Sequence[object]
) -> tuple[Source, Any]:
    """Let any true answers say whether the outputs are classes, and name them.

    Return those as `from_arrays` takes them. They may be names, indices or one-hot rows.
    """
    truths, known = np.asarray(() if y is None else y), source.for_task(task, labels)
    if known.classifies and _is_one_hot(truths, source.chain.size):
        truths = truths.argmax(axis=1)
    if task == "regress" or not 0 < truths.size == len(np.atleast_1d(truths)):
        return known, y
    is_words = isinstance(first := truths.flat[0], str | bytes) and as_number(str(first)) is None
    if not (is_words or source.chain.size > 1 or known.classifies):
        return known, y
    is_numeric = truths.dtype.kind in "iuf"
    cells = (np.char.mod("%.15g", truths) if is_numeric else truths.astype(str)).ravel()
    found, indices = sorted_labels(np.unique(cells).tolist()), {*map(str, range(source.classes))}
    if names := list(map(str, labels if len(labels) else source.labels)):
        are_indices = set(found) <= indices and not all(is_among(it, names) for it in found)
        return known, np.array(names)[cells.astype(int)] if are_indices else cells
    if len(found) != source.classes and not set(found) <= indices:
        raise InputError(
            f"{source.title} has {source.classes} classes, and the true answers have "
            f"{len(found):,}. Give --labels, in the order of its outputs."
        )
    return source.for_task("classify", found * (len(found) == source.classes)), cells


def _is_one_hot(truths: Array, classes: int) -> bool:
    if truths.shape[1:] != (classes,) or classes == 1 or truths.dtype.kind not in "biuf":
        return False
    return bool((truths == np.eye(classes)[truths.argmax(axis=1)]).all())


def from_arrays(source: Source, X: Any, y: Any) -> Dataset:
    """With no X, the sample is empty."""
    if isinstance(X, np.ndarray) and source.shape:
        check_axes(X.shape, source.shape, "X")
    given = source.from_codes(X) if isinstance(X, np.ndarray) else X
    rows = np.empty((0, source.width))
    if X is not None:
        rows = _numbers("X", _in_order(given, list(source.input_names)))
    if not source.takes(rows.shape[1]):
        raise InputError(f"{source.title} takes {source.width} inputs, and X has {rows.shape[1]}.")
    outputs, labels = source.targets, list(source.labels)
    if y is None:
        targets = rows[:, :0]
    elif labels:
        targets = index_labels(np.ravel(y).astype(str).astype(object), labels)[1]
    else:
        targets = _numbers("y", y)
    if y is not None and (targets.shape != (len(rows), outputs) or np.isnan(targets).any()):
        raise InputError(f"y must have {outputs} value(s) for each row of X.")
    names = list(source.input_names) or input_names(X, rows.shape[1])
    return source.framed(Dataset(names, target_names(y, outputs), rows, targets, labels))


def _in_order(X: Any, names: list[str]) -> Any:
    """Where both the source and X name their columns, go by the names."""
    columns = [name for name in getattr(X, "columns", ()) if isinstance(name, str)]
    if not (names and columns):
        return X
    if lacking := [name for name in names if name not in columns]:
        raise InputError(f"X has no column {lacking[0]!r}, which the model was trained on.")
    return X[names]


def _numbers(name: str, table: Any) -> Reals:
    """Take a row of any shape, such as an image, in the order that Flatten does."""
    try:
        values = np.asarray(table, np.float64).reshape(len(table), -1)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a dense table of numbers, with some rows.") from None
    if len(odd := np.argwhere(~(np.abs(values) < FLOAT_MAX**0.5))):
        row, column = odd[0]
        raise InputError(f"{name}[{row}, {column}] is {values[row, column]}. Leave that row out.")
    return values
