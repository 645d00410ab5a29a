"""Examples that are saved as numpy arrays: one along each step of the first axis, of any shape."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from neurogen.data.folders import files_by_class
from neurogen.data.labels import is_among
from neurogen.data.selection import Selection
from neurogen.errors import InputError
from neurogen.fixed import Array
from neurogen.limits import MAX_VALUES

_SUFFIX = ".npy"


def are_arrays(paths: Sequence[Path]) -> bool:
    files = (it for path in paths for it in (path.rglob("[!.]*.*") if path.is_dir() else [path]))
    return {it.suffix.lower() for it in files} == {_SUFFIX}


def _load(path: Path, kinds: str) -> Array:
    try:  # Mapped, so that a header's claim is checked before any memory is taken.
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError):
        array = np.empty(0, object)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds or not array.size:
        raise InputError(f"{path} is not a whole .npy file of numbers. Save it with numpy.save.")
    if array.size > MAX_VALUES:
        raise InputError(f"{path} has {array.size:,} values. The limit is {MAX_VALUES:,}.")
    return np.array(array, ndmin=1)


def _truths(selection: Selection) -> Array:
    if not all(it.lower().endswith(_SUFFIX) for it in selection.targets):
        raise InputError("An array has no columns. Give --target a .npy file of the true answers.")
    return np.concatenate([_load(Path(it), "biufU") for it in selection.targets])


def holds_classes(selection: Selection, outputs: int) -> bool:
    """Whether the --target has one answer for each example, of a network with several outputs."""
    return outputs > 1 and _truths(selection)[0].size == 1


def _examples(path: Path, width: int, to_values: Callable[[Array], Array]) -> Array:
    array = _load(path, "biuf")
    if width not in (array.size, array[0].size):
        raise InputError(
            f"{path} has the shape {array.shape}, and an example has {width:,} values."
        )
    return np.asarray(to_values(array), np.float64).reshape(-1, width)


def read_arrays(
    paths: Sequence[Path],
    selection: Selection,
    width: int,
    labels: Sequence[str],
    to_values: Callable[[Array], Array],
) -> tuple[Array, Array | None]:
    """The rows, and any true answers: a --target's, or the names of a file for each class."""
    if selection.inputs or selection.ignore or selection.missing:
        raise InputError("An array has no columns, so it takes no --inputs, --ignore or --missing.")
    files = files_by_class(paths, labels)
    parts = [_examples(path, width, to_values) for _, path in files]
    rows, truths = np.concatenate(parts), None
    if selection.targets:
        truths = _truths(selection)
    elif labels and all(is_among(label, [*labels, *selection.ignore_labels]) for label, _ in files):
        truths = np.repeat([label for label, _ in files], list(map(len, parts)))
    if truths is None:
        return rows, None
    if len(truths) != len(rows):
        raise InputError(f"There are {len(rows):,} examples, but {len(truths):,} true answers.")
    names = truths.astype(str).reshape(len(rows), -1)[:, 0]
    kept = np.array([not is_among(it, selection.ignore_labels) for it in names])
    return rows[kept], truths[kept]
