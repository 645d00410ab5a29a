"""An import's sample, from tables. Its target settles what the network itself leaves open."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurogen.data.array_files import are_arrays, read_arrays
from neurogen.data.dataset import Dataset, Selection, read_inputs, read_training
from neurogen.data.folders import files_by_class
from neurogen.data.labels import index_labels, sorted_labels
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.importing.arrays import from_arrays, settled_by
from neurogen.importing.source import Source
from neurogen.training.arrays import target_names

_MIN_SKILL = 0.2


def from_tables(
    source: Source, paths: Sequence[Path], selection: Selection, labels: Sequence[str]
) -> tuple[Source, Dataset]:
    """Return the source with its task and its labels, and the sample with any true answers."""
    if not paths or are_arrays(paths):
        return _from_array_files(source, paths, selection, labels)
    source, data = _from_tables(source, paths, selection, labels)
    return source, source.framed(data)


def _from_array_files(
    source: Source, paths: Sequence[Path], selection: Selection, labels: Sequence[str]
) -> tuple[Source, Dataset]:
    known = source.for_task(selection.task, labels)
    if not paths:
        if selection.targets or selection.inputs:
            raise InputError("--target and --inputs are for a sample. Give that as --data.")
        return known, from_arrays(known, None, None)
    classes = list(known.labels)
    names = sorted_labels([name for name, _ in files_by_class(paths, classes)])
    classes = names if _are_classes(known, names) else classes
    shape = source.shape or [source.width]
    rows, truths = read_arrays(paths, selection, shape, classes, source.from_codes)
    source, truths = settled_by(source, truths, selection.task, labels)
    return source, replace(from_arrays(source, rows, truths), files=list(paths))


def _from_tables(
    source: Source, paths: Sequence[Path], selection: Selection, labels: Sequence[str]
) -> tuple[Source, Dataset]:
    selection = replace(selection, inputs=selection.inputs or source.input_names, states={})
    if selection.targets:
        data = _with_targets(source, paths, selection, bool(labels))
    elif len(paths) > 1 or paths[0].is_dir():
        data = read_training(paths, replace(selection, task=None))
        if not _are_classes(source.for_task(selection.task, labels), data.labels):
            data = replace(data, target_names=[], labels=[])
    else:
        data = read_inputs(paths, selection)
        data = data if selection.inputs else _with_evident_target(source, data)
    count = len(data.input_names)
    if not source.takes(count):
        listed = ", ".join(data.input_names[:12]) + ", ..." * (count > 12)
        raise InputError(
            f"{source.title} takes {source.width} inputs, and the sample has {count}: {listed}. "
            "Name the --target, or the --inputs in the model's order."
        )
    if not data.target_names:
        source = source.for_task(selection.task, labels)
        names, none = target_names(None, source.targets), data.inputs[:, :0]
        return source, replace(data, target_names=names, targets=none, labels=list(source.labels))
    if not data.labels and selection.task != "regress" and _holds_classes(source, data.targets):
        cells = np.char.mod("%.15g", data.targets[:, 0]).astype(object)
        data.labels, data.targets = index_labels(cells, [])
    if not data.labels:
        return source.for_task("regress", labels), data
    if not (labels or source.labels) and len(data.labels) == source.classes:
        labels = data.labels
    source = source.for_task(selection.task or "classify", labels)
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
        selection = replace(selection, task="classify")
    elif not (selection.task or source.ends_in_a_chance):
        try:
            return read_training(paths, replace(selection, task="regress"))
        except InputError:  # Words, which a lone output may have been fitted to as 0 and 1.
            if len((data := read_training(paths, selection)).labels) == source.classes:
                return data
            raise
    return read_training(paths, selection)


def _are_classes(source: Source, file_names: list[str]) -> bool:
    numbered = source.labels == [str(i) for i in range(len(file_names))]
    return numbered or set(file_names) <= set(source.labels)


def _holds_classes(source: Source, targets: Reals) -> bool:
    return targets.shape[1] == 1 and len(np.unique(targets)) == source.classes


def _with_evident_target(source: Source, data: Dataset) -> Dataset:
    """Of one column too many, the first or the last is the target if the model predicts it."""
    if len(data.input_names) != source.width + 1:
        return data
    splits = [
        replace(
            data,
            input_names=data.input_names[inputs],
            target_names=data.input_names[target],
            inputs=data.inputs[:, inputs],
            targets=data.inputs[:, target],
        )
        for inputs, target in (np.s_[:-1, -1:], np.s_[1:, :1])
    ]
    skills = [_skill(source, split[sample(len(split), 2000)]) for split in splits]
    return splits[np.argmax(skills)] if max(skills) > _MIN_SKILL else data


def _skill(source: Source, data: Dataset) -> float:
    """How much of a constant guess's error the model does away with."""
    _, indices, counts = np.unique(data.targets[:, 0], return_inverse=True, return_counts=True)
    if _holds_classes(source, data.targets):
        named = source.for_task("classify", np.char.mod("%.15g", np.unique(data.targets)).tolist())
        network = named.cut_for(replace(data, targets=indices[:, None].astype(np.float64))).network
        wrong = network.classify(source.features(data.inputs))[:, 0] != indices
        return float(1 - wrong.sum() / (len(data) - counts.max()))
    if len(counts) == 1 or source.classifies or source.chain.size > 1:
        return 0
    errors = source.network(source.features(data.inputs)) - data.targets
    return float(1 - np.mean(errors**2) / data.targets.var())
