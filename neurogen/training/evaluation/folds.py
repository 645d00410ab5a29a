"""Which rows to test on, so that they are as new to a model as what the board will meet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import is_truth_table, with_run_up
from neurogen.fixed import Array, Reals
from neurogen.metrics.evaluation import ScoredOn
from neurogen.training.options import Options
from neurogen.training.outliers import outliers
from neurogen.training.tasks import task_of

PARTS = 5
_LAST, _NEVER = PARTS - 1, -1
_MAX_STRETCHES, _MAX_SHARE, _MAX_LEFT_OUT = 4, 0.75, 12
_MIN_SETTINGS, _JUDGED_ROWS, _JUDGED_COLUMNS = 4, 20_000, 64
_ALIKE, _SLOW, _DRIFTING, _IN_STEP = 0.7, 0.9, 0.3, 0.99
"""Rank correlations: of neighbours in most inputs, in one, and in a line's errors; of a sweep."""


@dataclass(frozen=True)
class Fold:
    training: Dataset
    test: Dataset
    """A row with no target is only there to fill a recurrent network's context."""
    rows: Array
    """Where in the data the rows that are scored lie."""

    @classmethod
    def of(cls, training: Dataset, test: Dataset) -> Self:
        return cls(training, test, np.arange(len(test)))

    def first(self, rows: int) -> Dataset:
        """The start of the test, with this many rows that are scored."""
        return self.test[: np.flatnonzero(~np.isnan(self.test.targets[:, 0]))[:rows][-1] + 1]


@dataclass(frozen=True)
class Split:
    """The rows, dealt into PARTS that each hold some of every class."""

    data: Dataset
    parts: Array
    title: ScoredOn
    recurrent: bool

    @classmethod
    def of(cls, data: Dataset, options: Options, in_order: bool) -> Self:
        """`in_order` says that the rows are in the order of time."""
        strata, files = strata_of(data), _files(data)
        recording_ids = files if data.recording_ids is None else data.recording_ids
        recurrent = options.feedback is not None
        if (settings := _settings(data, recording_ids, in_order)) is not None:
            target = data.targets[:, 0]  # The board will stay between the outermost.
            inner = (target > target.min()) & (target < target.max())
            parts = np.where(inner, _LAST - settings % PARTS, _NEVER)
            return cls(data, parts, "held-out recordings", recurrent)
        several_files = len(np.unique(files)) > 1
        repeats = _has_repeats(data, recording_ids, several_files)
        parts = _deal(files, files * 0, in_order) if several_files else _in_turn(len(data))
        whole = len(np.unique(strata)) == 1 or _shares_every_class(parts, strata)
        if repeats or not (whole and (in_order or several_files)):
            changes = np.r_[0, np.diff(strata) != 0].cumsum()
            runs = recording_ids + changes if in_order else recording_ids * repeats
            for rows in (np.flatnonzero(strata == it) for it in np.unique(strata)):
                parts[rows] = _deal(files[rows], runs[rows], in_order)
        if in_order and not repeats:
            title: ScoredOn = "later rows"
        elif len(np.unique(files * (strata.max() + 1) + strata)) > len(np.unique(strata)):
            title = "held-out files"
        else:
            title = "held-out recordings" if repeats else "held-out rows"
        return cls(data, parts, title, recurrent)

    def folds(self, enough: int, enough_later: int) -> list[Fold]:
        """Test on one part after another, from the last, until there are `enough` rows.

        Each earlier part of a log has less before it to train on, so `enough_later` may be fewer.
        """
        folds, forward = list[Fold](), self.title == "later rows"
        enough = enough_later if forward else enough
        if self.title in ("held-out files", "held-out recordings"):
            enough = len(self.data)  # Any one may be lucky, however many rows it has.
        for part in range(_LAST, 1 if forward else -1, -1):
            held = self.parts == part
            kept = self.parts < part if forward else ~held
            if fold := _fold(self.data, kept, held, self.recurrent):
                folds.append(fold)
            tested = self.data.targets[self.parts >= part, 0]
            varied = task_of(self.data).one_class or len(np.unique(tested)) > 1
            if varied and sum(len(fold.rows) for fold in folds) >= enough:
                break
        return folds


def _fold(data: Dataset, kept: Array, held: Array, recurrent: bool) -> Fold | None:
    """None if there is nothing to test, or the rows that are kept lack something to learn."""
    targets, rows = data.targets, np.flatnonzero(held)
    kept = kept & ~_overlapping(data, held)
    if not (held.any() and kept.any()):
        return None
    if data.labels and len(np.unique(targets[kept])) < len(np.unique(targets)):
        return None
    if not (data.labels or np.ptp(targets[kept], axis=0).all()):
        return None
    if recurrent:
        return Fold(data.parted(kept), with_run_up(data, held), rows)
    return Fold(data[kept], data[held], rows)


def leaving_out(data: Dataset, parts: Iterable[Array], recurrent: bool = False) -> list[Fold]:
    """Test on each part in turn, by all the other rows."""
    return [fold for held in parts if (fold := _fold(data, ~held, held, recurrent))]


def each_row(data: Dataset) -> list[Array]:
    """Mark one row at a time, with any others that have its inputs."""
    kinds = np.unique(data.inputs, axis=0, return_inverse=True)[1].ravel()
    return [kinds % _MAX_LEFT_OUT == it for it in range(min(kinds.max() + 1, _MAX_LEFT_OUT))]


def inner_parts(points: Array) -> list[Array]:
    """Mark one of a curve's numbered points at a time, or of many, several that lie far apart.

    The outermost are never left out, since the board will stay between them.
    """
    inner = (points > 0) & (points < points.max())
    parts = range(min(points.max() - 1, _MAX_LEFT_OUT))
    return [inner & ((points - 1) % _MAX_LEFT_OUT == it) for it in parts]


def can_split(data: Dataset, rows: int) -> bool:
    return len(data) >= rows and task_of(data).holds_out and not is_truth_table(data.inputs)


def strata_of(data: Dataset) -> Array:
    """What each part must have some of: the classes, or a quantity's rare events."""
    if data.labels:
        return data.targets[:, 0].astype(int)
    return np.asarray(outliers(data.targets, data.target_names, {}).any(axis=1), int)


def in_time_order(data: Dataset, options: Options) -> bool:
    """With no clock to say so, a log shows it by how alike its neighbouring rows are."""
    if isinstance(data, Frames) or options.feedback:
        return True
    rows, strata = data[:_JUDGED_ROWS], strata_of(data)[:_JUDGED_ROWS]
    inputs, target = rows.inputs[:, :_JUDGED_COLUMNS], rows.targets[:, 0]
    if not data.labels and _is_sweep(data[:: len(data) // _JUDGED_ROWS + 1]):
        return False  # Its last fifth is not the future, but the end of the range.
    if data.timed:
        return True
    if any(map(_never_turns, inputs.T)):
        return False  # A table that was sorted.
    alike = [_likeness(column, strata) for column in inputs.T]
    if max(np.median(alike), _likeness(target, strata)) > _ALIKE or max(alike) > _SLOW:
        return True
    terms = np.c_[inputs, np.ones(len(rows))]
    errors = target - terms @ np.linalg.lstsq(terms, target)[0]
    return not data.labels and len(rows) >= 100 and _likeness(errors, strata) > _DRIFTING


def _never_turns(column: Reals) -> bool:
    steps = np.sign(np.diff(column))
    return bool(abs(steps.sum()) == np.count_nonzero(steps) >= _MIN_SETTINGS - 1)


def _is_sweep(data: Dataset) -> bool:
    """Whether the target only rises or falls, but for noise, and an input goes with it."""
    target = data.targets[:, 0]
    ranks = pd.DataFrame(np.c_[np.arange(len(data)), data.inputs[:, :_JUDGED_COLUMNS]]).rank()
    with np.errstate(all="ignore"):  # A constant goes with nothing.
        in_step = ranks.corrwith(pd.Series(target).rank()).abs().to_numpy() > _IN_STEP
    return _never_turns(target) or bool(in_step[0] and in_step[1:].any())


def _likeness(column: Reals, strata: Array) -> float:
    """The rank correlation of neighbours, less what lying in the same class gives them."""
    ranks = pd.Series(column).rank().to_numpy()
    ranks = ranks - (np.bincount(strata, ranks) / np.bincount(strata).clip(1))[strata]
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks + 1))


def _files(data: Dataset) -> Array:
    return np.zeros(len(data), int) if data.origins is None else data.origins[:, 0]


def _settings(data: Dataset, recording_ids: Array, in_order: bool) -> Array | None:
    """Number the runs of rows, if a quantity was set and held for each, as with test weights."""
    changes, breaks = np.diff(data.targets[:, 0]) != 0, np.diff(recording_ids) != 0
    # In a log, a slow reading stands still too, but it moves on within a recording.
    if data.labels or (in_order and (changes & ~breaks).any()):
        return None
    runs = np.r_[0, changes.cumsum()]
    several = len(np.unique(data.targets[:, 0])) >= _MIN_SETTINGS
    return runs if several and runs[-1] < len(runs) / PARTS else None


def _has_repeats(data: Dataset, recording_ids: Array, several_files: bool) -> bool:
    """Whether each recording is of one class, and some class has several."""
    if not data.labels or np.diff(data.targets[:, 0])[np.diff(recording_ids) == 0].any():
        return False
    if task_of(data).one_class:
        return several_files
    own = (recording_ids[data.targets[:, 0] == label] for label in np.unique(data.targets))
    return any(map(_are_several, own)) or len(np.unique(_files(data))) > len(data.labels)


def _are_several(recordings: Array) -> bool:
    """One long recording and a scrap are not."""
    return bool(np.unique(recordings, return_counts=True)[1].max() <= _MAX_SHARE * len(recordings))


def _shares_every_class(parts: Array, strata: Array) -> bool:
    counts = np.bincount(strata)
    shares = (np.bincount(strata, parts == _LAST) / counts.clip(1))[counts >= PARTS]
    return bool(((shares >= 0.05) & (shares <= _MAX_SHARE)).all())


def _in_turn(rows: int, stretches: int = 1) -> Array:
    return _LAST - np.arange(rows)[::-1] * PARTS * stretches // rows % PARTS


def _deal(files: Array, recordings: Array, in_order: bool) -> Array:
    """Number these rows' parts, dividing no file and no recording if there are several."""
    rows = len(files)
    if files[0] != files[-1] or _are_several(recordings):
        units = files if files[0] != files[-1] else recordings
        sizes = np.diff(np.r_[0, np.flatnonzero(np.diff(units)) + 1, rows])
        middles = (sizes.cumsum() - sizes / 2) * PARTS // rows
        return np.repeat(np.r_[middles[:-1], _LAST].astype(int), sizes)
    if rows < PARTS:
        return np.full(rows, _NEVER)
    # Even with no sign of time, neighbours may be alike, so they are held out together.
    return _in_turn(rows, 1 if in_order else min(rows // PARTS, _MAX_STRETCHES))


def _overlapping(data: Dataset, held: Array) -> Array:
    """The windows that share a sample with one that is held out, or the forecasts that share some
    of its horizon: their truths would tell of what it has to foresee."""
    if not isinstance(data, Frames) or not held.any():
        return held
    ends, reach = data.ends[held], max(data.horizon, 1) if data.channels else data.length
    following = np.searchsorted(ends, data.ends - reach, "right")
    return np.asarray(np.r_[ends, np.inf][following] < data.ends + reach)
