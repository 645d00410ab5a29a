"""Find the inputs that give the answer away in a log, and that the board will never have."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from neurogen.data.clocks.counters import has_quantity_name
from neurogen.data.dataset import Dataset
from neurogen.data.states import input_names, source_columns
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

ID, RECODING = "an id or a clock", "the target in another form"
_MIN_ROWS, _MAX_ROWS, _MIN_ROWS_EACH, _MIN_STEPS, _PURE = 30, 50_000, 5, 50, 0.99
_FACTORS = np.array(
    [1, 1.8, 2.54, 3.6, 6, 1.609344, 1.852, 3.048, 2.20462, 6.89476, 1.01325, 3.38639, 5.72958]
)
"""Between common units, less their powers of ten."""


def without_inputs(data: Dataset, reasons: Mapping[str, str]) -> Dataset:
    if not reasons:
        return data
    kept = [i for i, name in enumerate(data.input_names) if name not in reasons]
    names = [data.input_names[i] for i in kept]
    sources = source_columns(names, data.states)
    return replace(
        data,
        input_names=names,
        inputs=data.inputs[:, kept],
        states={column: it for column, it in data.states.items() if column in sources},
        left_out={**data.left_out, **reasons},
    )


def without_giveaways(data: Dataset) -> Dataset:
    """Leave them out, unless they are all there is, as in a sweep or a table of codes."""
    sources = source_columns(data.input_names, data.states)
    if len(data) < _MIN_ROWS or len(sources) == 1:
        return data
    rows, reasons = data[:: len(data) // _MAX_ROWS + 1], dict[str, str]()
    place = {name: i for i, name in enumerate(data.input_names)}
    for source in (source for source in sources if source not in data.target_names):
        names = input_names(source, data.states)
        own = [place[name] for name in names]
        column = rows.inputs[:, own[0]] if len(own) == 1 else rows.inputs[:, own].argmax(axis=1)
        reason = (
            _for_classes(rows, source, column) if data.labels else _for_quantities(rows, own[0])
        )
        reasons |= dict.fromkeys(names if reason else (), reason or "")
    return without_inputs(data, reasons) if len(reasons) < len(data.input_names) else data


def _for_classes(data: Dataset, name: str, column: Reals) -> str | None:
    values, indices = np.unique(column, return_inverse=True)
    if _is_serial(values, len(column)):
        return ID
    few = len(data) < _MIN_ROWS_EACH * len(data.labels)
    if data.task != "classify" or few or 1 in (len(values), len(data.labels)):
        return None
    classes = data.targets[:, 0].astype(int)
    if len(values) <= 2 * len(data.labels) and _determines(classes, indices):
        return RECODING
    rises = _follows_the_log(column, classes) and not has_quantity_name(name)
    return ID if rises or _names_groups(indices, classes) else None


def _for_quantities(data: Dataset, own: int) -> str | None:
    column, name = data.inputs[:, own], data.input_names[own]
    values = np.unique(column)
    if len(values) == 1 or not np.ptp(data.targets, axis=0).all():
        return None
    closeness = max(abs(np.corrcoef(column, target)[0, 1]) for target in data.targets.T)
    if closeness > 0.5 and any(_is_recoding(data, own, target) for target in data.targets.T):
        return RECODING
    in_turn = _one_way(column) > 0.9  # Reading has already taken it for a sweep.
    if in_turn or not _is_serial(values, len(column)) or np.diff(values).min() != 1:
        return None
    if closeness > 4 / np.sqrt(len(column)):
        raise InputError(
            f"{name!r} numbers the rows as an id does, but the target follows it. If it is a "
            f"setting, name it among the --inputs, and if it is an id, --ignore it."
        )
    return ID


def _is_recoding(data: Dataset, own: int, target: Reals) -> bool:
    """A formula of the target may also be the one sensor that it was worked out from.

    It is taken for that unless it is the target in other units, or the other inputs tell too.
    """
    column = data.inputs[:, own]
    pairs = len(np.unique(np.c_[column, target], axis=0))
    if pairs > max(len(np.unique(column)), len(np.unique(target))):
        return False  # Two sensors of one thing each flicker in their own way.
    if _converts(column, target):
        return True
    in_order = column[np.unique(target, return_index=True)[1]]
    exact = len(in_order) > _MIN_STEPS and _one_way(in_order) == 1
    # Any two things that rise together are in step, and an ADC's counts come of no formula.
    if not exact or _one_way(target) > 0.5 or (column % 1 == 0).all():
        return False
    others = np.c_[np.delete(data.inputs, own, axis=1), np.ones(len(data))]
    return bool(np.var(target - others @ np.linalg.lstsq(others, target)[0]) < target.var() / 2)


def _is_serial(values: Reals, rows: int) -> bool:
    """Whether the values were handed out one by one. Readings would repeat, and bunch."""
    if len(values) < _PURE * rows or (values.round(3) != values).any():
        return False
    steps = np.diff(values)
    usual = np.median(steps)
    repeats_due = np.sum(steps.min() / steps) / 2 * (values % 1 == 0).all()
    return bool(np.mean(np.abs(steps - usual) < usual / 2) > 0.9 or repeats_due > rows / 4)


def _determines(cause: Array, effect: Array) -> bool:
    """Whether each value of one goes with one value of the other, but for a slip or two."""
    size = effect.max() + 1
    pairs, counts = np.unique(cause * size + effect, return_counts=True)
    usual = np.zeros(cause.max() + 1)
    np.maximum.at(usual, pairs // size, counts)
    # A flag that is nearly always off has few exceptions too.
    slips, varying = len(cause) - usual.sum(), len(cause) - np.bincount(effect).max()
    return bool(slips <= 2 * (1 - _PURE) * varying)


def _one_way(column: Reals) -> float:
    """From 0 if it falls as often as it rises, to 1 if it never turns back."""
    steps = np.sign(np.diff(column))
    return float(abs(steps.sum()) / max(np.count_nonzero(steps), 1))


def _follows_the_log(column: Reals, classes: Array) -> bool:
    """Whether it only ever moves one way, through a log that has one class after another."""
    moves = np.count_nonzero(np.diff(column)) > len(column) / 2
    in_runs = np.count_nonzero(np.diff(classes)) < len(classes) / 10
    return bool(in_runs and moves and _one_way(column) > 0.96)


def _names_groups(indices: Array, classes: Array) -> bool:
    """Whether it numbers sessions or subjects, each of which has one class."""
    count, own = indices.max() + 1, np.zeros(len(indices), int)
    own[indices] = classes
    if np.bincount(indices).min() < _MIN_ROWS_EACH or (own[indices] != classes).any():
        return False
    # A coarse sensor flickers between its values, and each class takes a range or two of them.
    steady = np.count_nonzero(np.diff(indices)) == count - 1
    changes = np.count_nonzero(np.diff(own[:count]))
    return bool(steady or changes > max(2 * classes.max() + 2, count / 4))


def _lines(column: Reals, target: Reals) -> Iterator[tuple[float, float]]:
    """The slope between the two, each way round, with how far the worst row is off the line."""
    for x, y in ((column, target), (target, column)):
        slope = np.cov(x, y, bias=True)[0, 1] / x.var()
        misses = y - slope * x
        yield abs(slope), np.abs(misses - misses.mean()).max()


def _converts(column: Reals, target: Reals) -> bool:
    """Whether it is the target in other units, to within rounding."""
    steps = [np.diff(np.unique(it)).min() for it in (target, column)]
    for (slope, miss), (own, other) in zip(
        _lines(column, target), (steps, steps[::-1]), strict=True
    ):
        decades = np.log10(slope / _FACTORS)
        if miss <= 0.6 * (own + slope * other) and np.abs(decades - decades.round()).min() < 0.002:
            return True
    return False
