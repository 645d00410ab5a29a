"""Find the inputs that give the answer away in a log, and that the board will never have."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurogen.data.clocks.counters import EPOCH
from neurogen.data.dataset import Dataset
from neurogen.data.names import has_counter_name, has_quantity_name
from neurogen.data.states import input_names, source_columns
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

ID, RECODING = "an id or a clock", "the target in another form"
_MIN_ROWS, _MAX_ROWS, _MIN_ROWS_EACH, _MIN_STEPS, _MAX_SLIPS = 30, 50_000, 5, 50, 0.04
_FACTORS = np.array(
    [1, 1.8, 2.54, 3.6, 6, 1.60934, 1.852, 3.048, 2.20462, 6.89476, 3.38639, 5.7296]
)
"""Between common units, less their powers of ten."""
_OFFSETS = np.array([0, 32, 273.15])
_ID_NAME = re.compile(
    r"(?i)(\b|_)(id|no|nr|num(ber)?|n[uú]m[eé]ro|nummer|kennung|index)(\b|_)|(?-i:[a-z]I[Dd]\b)"
    r"|serial|sess?i[oó]n|sitzung|subject|proband|trial|batch|recording"
)


def without_inputs(data: Dataset, reasons: Mapping[str, str]) -> Dataset:
    """`reasons` goes by the log's columns, and a column of words may be several inputs."""
    if not reasons:
        return data
    gone = {name for column in reasons for name in input_names(column, data.states)}
    kept = [i for i, name in enumerate(data.input_names) if name not in gone]
    return replace(
        data,
        input_names=[data.input_names[i] for i in kept],
        inputs=data.inputs[:, kept],
        states={column: it for column, it in data.states.items() if column not in reasons},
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
        own = [place[name] for name in input_names(source, data.states)]
        column = rows.inputs[:, own[0]] if len(own) == 1 else rows.inputs[:, own].argmax(axis=1)
        if reason := (_for_classes if data.labels else _for_quantities)(rows, source, column):
            reasons[source] = reason
    return without_inputs(data, reasons) if len(reasons) < len(sources) else data


def _for_classes(data: Dataset, name: str, column: Reals) -> str | None:
    values, indices, counts = np.unique(column, return_inverse=True, return_counts=True)
    measured = has_quantity_name(name)
    if _is_serial(values, counts) and not measured:
        return ID
    few = len(data) < _MIN_ROWS_EACH * len(data.labels)
    if data.task != "classify" or few or 1 in (len(values), len(data.labels)):
        return None
    classes = data.targets[:, 0].astype(int)
    slips = _MAX_SLIPS * (5 if _is_named_after(name, data.target_names[0]) else 1)
    if len(values) <= 2 * len(data.labels) and _exceptions(classes, indices) <= slips:
        return RECODING
    if _names_groups(indices, classes) or (_follows_the_log(column, classes) and not measured):
        return ID
    # A sensor may sort the classes as well as a number that was handed out. Then names must tell.
    in_order = classes[np.argsort(column, kind="stable")]
    sorts = np.count_nonzero(np.diff(in_order)) <= 4 * len(data.labels)
    timed = has_counter_name(name) and np.diff(values).max() < np.ptp(values) / 20
    return ID if sorts and (timed or _ID_NAME.search(name) or values[0] > EPOCH[0]) else None


def _for_quantities(data: Dataset, name: str, column: Reals) -> str | None:
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1 or not np.ptp(data.targets, axis=0).all():
        return None
    closeness = max(abs(np.corrcoef(column, target)[0, 1]) for target in data.targets.T)
    for target_name, target in zip(data.target_names, data.targets.T, strict=True):
        if closeness > 0.5 and _is_recoding(name, column, target_name, target):
            return RECODING
    if _ID_NAME.search(name) and np.count_nonzero(np.diff(column)) == len(values) - 1:
        return ID
    swept = _one_way(column) > 0.9 or has_quantity_name(name)
    if swept or not _is_serial(values, counts) or np.diff(values).min() != 1:
        return None
    if closeness > 4 / np.sqrt(len(column)):
        raise InputError(
            f"{name!r} numbers the rows as an id does, but the target follows it. If it is a "
            "setting, name it among the --inputs, and if it is an id, --ignore it."
        )
    return ID


def _is_named_after(name: str, target: str) -> bool:
    words, own = (set(re.findall(r"[^\W_]+", it.casefold())) for it in (name, target))
    return bool(own) and own < words


def _is_recoding(name: str, column: Reals, target_name: str, target: Reals) -> bool:
    """Whether it is a formula of the target. No sensor follows a reference to the last digit."""
    pairs = len(np.unique(np.c_[column, target], axis=0))
    if pairs > 1.02 * max(len(np.unique(column)), len(np.unique(target))):
        return False
    in_order = column[np.unique(target, return_index=True)[1]]
    exact = len(in_order) > _MIN_STEPS and _one_way(in_order) == 1
    # But any two things that rise together are in step, and the target may be a formula of counts.
    in_doubt = _one_way(target) > 0.5 or (column % 1 == 0).all() or has_quantity_name(name)
    evident = exact and (_is_named_after(name, target_name) or not in_doubt)
    return evident or _converts(column, target)


def _is_serial(values: Reals, counts: Array) -> bool:
    """Whether the values were handed out in turn. Readings would bunch, and repeat at random."""
    each = np.median(counts)
    if len(values) < (_MIN_ROWS if each == 1 else _MIN_STEPS) or np.mean(counts == each) < 0.95:
        return False
    steps = np.diff(values)
    usual = np.median(steps)
    repeats_due = np.sum(steps.min() / steps) / 2 * (values % 1 == 0).all()
    written = (values.round(3) == values).all() or values[0] > 10 * np.ptp(values)
    even = written and np.mean(np.abs(steps - usual) < usual / 2) > 0.9
    return bool(even or repeats_due > len(values) / 4)


def _exceptions(cause: Array, effect: Array) -> float:
    """The rows whose effect is not their cause's usual one, as a share of those that vary."""
    size = effect.max() + 1
    pairs, counts = np.unique(cause * size + effect, return_counts=True)
    usual = np.zeros(cause.max() + 1)
    np.maximum.at(usual, pairs // size, counts)
    return float((len(cause) - usual.sum()) / (len(cause) - np.bincount(effect).max()))


def _one_way(column: Reals) -> float:
    """From 0 if it falls as often as it rises, to 1 if it never turns back."""
    steps = np.sign(np.diff(column))
    return float(abs(steps.sum()) / max(np.count_nonzero(steps), 1))


def _follows_the_log(column: Reals, classes: Array) -> bool:
    """Whether it only ever moves one way, through a log that has one class after another."""
    moves = np.count_nonzero(np.diff(column)) > min(len(column) / 2, _MIN_STEPS)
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


def _converts(column: Reals, target: Reals) -> bool:
    """Whether it is the target in other units, to within rounding."""
    slope, offset = np.polyfit(target, column, 1)
    steps = [np.diff(np.unique(it)).min() for it in (column, target)]
    rounding = 0.6 * (steps[0] + abs(slope) * steps[1])
    decades = np.log10(abs(slope) / np.r_[_FACTORS, 1 / _FACTORS])
    usual = np.abs(decades - decades.round()).min() < 0.002
    through = np.abs(np.abs([[offset], [offset / slope]]) - _OFFSETS).min() <= rounding
    return bool(usual and through and np.abs(slope * target + offset - column).max() <= rounding)
