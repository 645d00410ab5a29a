"""The sample rows of an import, from arrays or from tables, with any true answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurogen.data.choosing import default_inputs
from neurogen.data.dataset import Dataset, Selection, _columns, read_rows, read_training
from neurogen.data.labels import index_labels
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.importing.source import Source
from neurogen.model.columns import FLOAT_MAX
from neurogen.training.arrays import input_names, target_names
from neurogen.training.holdout import sample

_LEAST_SKILL = 0.2


def from_arrays(source: Source, X: Any, y: Any) -> Dataset:
    rows = _numbers("X", _in_order(X, list(source.input_names)))
    if rows.shape[1] != source.width:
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
    names = list(source.input_names) or input_names(X, source.width)
    return Dataset(names, target_names(y, outputs), rows, targets, labels)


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


def from_tables(
    source: Source, paths: Sequence[Path], selection: Selection, labels: Sequence[str]
) -> tuple[Source, Dataset]:
    """Read the sample, and let its target settle the task and the labels where nothing else has."""
    selection = replace(selection, inputs=selection.inputs or source.input_names)
    if selection.targets:
        data = _with_targets(source, paths, selection, bool(labels))
    elif len(paths) > 1 or paths[0].is_dir():
        data = read_training(paths, replace(selection, task=None))
        if not _are_classes(source.for_task(selection.task, labels), data.labels):
            data = replace(data, target_names=[], labels=[])
    else:
        data = _only_inputs(paths[0], selection)
        if not selection.inputs and (target := _evident_target(source, data)):
            return from_tables(source, paths, replace(selection, targets=[target]), labels)
    if (count := len(data.input_names)) != source.width:
        listed = ", ".join(data.input_names[:12]) + ", ..." * (count > 12)
        raise InputError(
            f"{source.title} takes {source.width} inputs, and the sample has {count}: {listed}. "
            "Name the --target, or the --inputs in the model's order."
        )
    if not data.target_names:
        source = source.for_task(selection.task, labels)
        names, none = target_names(None, source.targets), data.inputs[:, :0]
        return source, replace(data, target_names=names, targets=none, labels=list(source.labels))
    if not data.labels:
        return source.for_task("regress", labels), data
    if not (labels or source.labels) and len(data.labels) == source.classes:
        labels = data.labels
    source = source.for_task("classify", labels)
    cells = np.array(data.labels, object)[data.targets[:, 0].astype(int)]
    known, targets = index_labels(cells, list(source.labels))
    return source, replace(data, labels=known, targets=targets)


def _with_targets(
    source: Source, paths: Sequence[Path], selection: Selection, has_labels: bool
) -> Dataset:
    one_each = len(selection.targets) == source.chain.size
    if not one_each and (len(selection.targets) > 1 or selection.task == "regress"):
        raise InputError(f"{source.title} has {source.chain.size} outputs. Give each a --target.")
    if source.classifies or has_labels or not one_each:
        return read_training(paths, replace(selection, task=selection.task or "classify"))
    if selection.task or source.ends_in_a_chance:
        return read_training(paths, selection)
    data = read_training(paths, replace(selection, task="regress"))
    is_a_logit = source.chain.size == 1 and set(np.unique(data.targets)) in ({0, 1}, {-1, 1})
    return read_training(paths, selection) if is_a_logit else data


def _are_classes(source: Source, file_names: list[str]) -> bool:
    numbered = source.labels == [str(i) for i in range(len(file_names))]
    return numbered or set(file_names) <= set(source.labels)


def _only_inputs(path: Path, selection: Selection) -> Dataset:
    table = Table(path, selection.missing, selection.decimal)
    columns, left_out = _columns(table, selection.inputs), dict[str, str]()
    if not columns:
        columns, left_out = default_inputs(table, set(_columns(table, selection.ignore)))
    data = read_rows([path], replace(selection, inputs=[table.names[i] for i in columns]))
    unnamed = None if table.layout.header else len(table.names)
    return replace(data, left_out=left_out, header=table.names, unnamed_columns=unnamed)


def _evident_target(source: Source, data: Dataset) -> str | None:
    """With one column too many, find out whether the model predicts the first or the last."""
    if len(data.input_names) != source.width + 1:
        return None
    rows = data.inputs[sample(len(data), 2000)]
    skills = {i: _skill(source, np.delete(rows, i, axis=1), rows[:, i]) for i in (-1, 0)}
    best = max(skills, key=skills.__getitem__)
    return data.input_names[best] if skills[best] > _LEAST_SKILL else None


def _skill(source: Source, inputs: Reals, target: Reals) -> float:
    """How much of a constant guess's error the model does away with."""
    values, indices, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(values) == source.classes:
        wrong = source.for_task("classify").network.classify(inputs)[:, 0] != indices
        return float(1 - wrong.sum() / (len(target) - counts.max()))
    if len(values) == 1 or source.classifies or source.chain.size > 1:
        return 0
    return float(1 - np.mean((source.network(inputs)[:, 0] - target) ** 2) / target.var())
