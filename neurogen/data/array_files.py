"""Examples that are saved as numpy arrays: one along each step of the first axis, of any shape."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from tokenize import TokenError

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
    suffixes = {it.suffix.lower() for it in files}
    if len(suffixes) > 1 and _SUFFIX in {it.suffix.lower() for it in paths}:
        raise InputError("Give either .npy files or tables, not both.")
    return suffixes == {_SUFFIX}


def _load(path: Path, kinds: str) -> Array:
    try:  # Mapped, so that a header's claim is checked before any memory is taken.
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError, TypeError):
        array = np.empty(0, object)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds or not array.size:
        words = ", and words with .astype(str)" * ("U" in kinds)
        raise InputError(
            f"{path} is not a whole .npy file of numbers. Save it with numpy.save{words}."
        )
    if array.size > MAX_VALUES:
        raise InputError(f"{path} has {array.size:,} values. The limit is {MAX_VALUES:,}.")
    return np.array(array, ndmin=1)


def _truths(selection: Selection) -> Array:
    if not all(it.lower().endswith(_SUFFIX) for it in selection.targets):
        raise InputError("An array has no columns. Give --target a .npy file of the true answers.")
    parts = [_load(Path(it), "biufSU") for it in selection.targets]
    if len({it.shape[1:] for it in parts}) > 1:
        raise InputError("The files of --target have answers of different shapes.")
    return np.concatenate(parts)


def check_axes(given: Sequence[int], wanted: Sequence[int], name: object) -> None:
    """Refuse examples whose values would be scrambled. Either shape may be flat."""
    example = given if math.prod(given) == math.prod(wanted) else given[1:]
    own, theirs = ([it for it in shape if it > 1] for shape in (example, wanted))
    if own != theirs and min(len(own), len(theirs)) > 1 and math.prod(own) == math.prod(theirs):
        raise InputError(
            f"An example in {name} has the shape {tuple(own)}, and the model takes "
            f"{tuple(theirs)}. Put its axes in that order."
        )


def _examples(path: Path, shape: Sequence[int], to_values: Callable[[Array], Array]) -> Array:
    array, width = _load(path, "biuf"), math.prod(shape)
    if width not in (array.size, array[0].size):
        raise InputError(
            f"{path} has the shape {array.shape}, and an example has {width:,} values. "
            "Put one at each step of the first axis, or save a log as a table."
        )
    check_axes(array.shape, shape, path)
    rows = np.asarray(to_values(array), np.float64).reshape(-1, width)
    if len(odd := np.argwhere(~np.isfinite(rows))):
        row, column = odd[0]
        raise InputError(f"Example {row} of {path} has a {rows[row, column]}. Leave it out.")
    return rows


def read_arrays(
    paths: Sequence[Path],
    selection: Selection,
    shape: Sequence[int],
    labels: Sequence[str],
    to_values: Callable[[Array], Array],
) -> tuple[Array, Array | None]:
    """The rows, and any true answers: a --target's, or the names of a file for each class."""
    if selection.inputs or selection.ignore or selection.missing:
        raise InputError("An array has no columns, so it takes no --inputs, --ignore or --missing.")
    files = files_by_class(paths, labels)
    parts = [_examples(path, shape, to_values) for _, path in files]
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
