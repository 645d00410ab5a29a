"""An import's sample, from arrays or DataFrames."""

from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.labels import index_labels
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.importing.source import Source
from neurogen.tensors import FLOAT_MAX
from neurogen.training.arrays import input_names, target_names


def from_arrays(source: Source, X: Any, y: Any) -> Dataset:
    """With no X, the sample is empty."""
    given = source.from_codes(X) if isinstance(X, np.ndarray) else X
    rows = (
        np.empty((0, source.width))
        if X is None
        else _numbers("X", _in_order(given, list(source.input_names)))
    )
    if (
        rows.shape[1] * (source.frame.length if source.frame else 0)
        != source.width
        != rows.shape[1]
    ):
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
