"""Find the states that normal rows fall into, and an ellipsoid around each.

The rows are cut wherever they thin out, and then the parts that do not stand apart are joined.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from neurogen.data.subsets import sample
from neurogen.fixed import Array, Reals

_BLOCKS, _PASSED, _MARGIN = 10, 0.995, 1.5
_MIN_SPREAD, _MIN_STATE_SPREAD = 0.02, 0.003
"""In standardised units: of a lone state, and of one among several, where it is three codes."""
_MIN_ROWS, _FEW_ROWS, _ROWS_PER_INPUT, _SEARCHED_ROWS, _MAX_PARTS = 5, 200, 10, 10_000, 16
_MIN_GAIN = 12
"""In log likelihood. Chance gives a cut less."""
_APART, _SHRINKAGE = 0.7, 4
"""Two states are distinct if this much of their radii does not touch, or if one ellipsoid around
both would have so many times their volume."""
_MAX_STRAYS, _NEAR = 0.01, 4
"""The share of rows that may belong to no state, and the score up to which a row belongs to one."""
Members = tuple[int, ...]
"""The indices of some rows."""


def usual_limit(inputs: int) -> float:
    """The squared Mahalanobis distance that scores 1, if the rows are Gaussian."""
    from scipy.special import chdtri

    return _MARGIN * float(chdtri(inputs, 1 - _PASSED))


def _whitening(rows: Reals, min_spread: float) -> Reals:
    """Few rows say little of correlations, so those are shrunk."""
    count, size = rows.shape
    covariance = np.atleast_2d(np.cov(rows.T, ddof=count > 1))
    doubt = size / (size + count)
    covariance = (1 - doubt) * covariance + np.diag(doubt * covariance.diagonal() + min_spread**2)
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray(directions / np.sqrt(variances) @ directions.T)


def _squares(rows: Reals, centre: Reals | float, weights: Reals) -> Reals:
    return np.asarray((((rows - centre) @ weights) ** 2).sum(axis=1))


@dataclass(frozen=True, eq=False)
class State:
    """An ellipsoid, within which |weights (x - centre)| is under 1."""

    rows: Reals
    is_alone: bool = False

    @cached_property
    def centre(self) -> Reals:
        return np.asarray(self.rows.mean(axis=0))

    @cached_property
    def weights(self) -> Reals:
        """Scaled so that a score of 1 is well above what unseen stretches of the rows get."""
        (count, size), limits = self.rows.shape, [self._limit(_BLOCKS)]
        if not self.is_alone:
            # One that wanders will go further next time, and a rare one has yet to show its tails.
            limits += [self._limit(2)] if count >= _ROWS_PER_INPUT * size else []
            limits += [usual_limit(size)] if count < _FEW_ROWS else []
        return np.asarray(_whitening(self.rows, self._min_spread) / np.sqrt(max(limits)))

    @property
    def _min_spread(self) -> float:
        return _MIN_SPREAD if self.is_alone else _MIN_STATE_SPREAD

    def _limit(self, blocks: int) -> float:
        scores = []
        for block in np.array_split(np.arange(len(self.rows)), blocks):
            rest = np.delete(self.rows, block, axis=0)
            weights = _whitening(rest, self._min_spread)
            scores.append(_squares(self.rows[block], rest.mean(axis=0), weights))
        return _MARGIN * max(float(np.quantile(np.concatenate(scores), _PASSED)), 1)

    @cached_property
    def shape(self) -> Reals:
        return np.asarray(np.linalg.inv(self.weights @ self.weights))

    @property
    def log_volume(self) -> float:
        return -float(np.linalg.slogdet(self.weights)[1])

    def scores(self, rows: Reals) -> Reals:
        return _squares(rows, self.centre, self.weights)

    def clearance(self, other: "State") -> float:
        """By how much both must be scaled to touch (Perram and Wertheim's contact function)."""
        gap, shares = self.centre - other.centre, 1 / (1 + np.geomspace(1e-2, 1e2, 9))
        blends = ((it * (1 - it), it * self.shape + (1 - it) * other.shape) for it in shares)
        return float(max(scale * gap @ np.linalg.solve(it, gap) for scale, it in blends) ** 0.5)


def normal_states(rows: Reals, most: int) -> list[State]:
    """The commonest first. `rows` are standardised, and in the order of their log."""
    some = rows[sample(len(rows), _SEARCHED_ROWS)]
    groups = _groups(_dithered(some), most) if most > 1 else []
    if len(groups) < 2:
        return [State(rows, is_alone=True)]
    return [State(some[it]) for it in sorted(groups, key=len, reverse=True)]


def _dithered(rows: Reals) -> Reals:
    """Fill the gaps between a coarse sensor's steps, which are not gaps between states."""
    rises = np.diff(np.sort(rows, axis=0), axis=0)
    steps = np.nan_to_num(rises.min(axis=0, where=rises > 0, initial=np.inf), posinf=0)
    return np.asarray(rows + steps * np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape))


def _groups(rows: Reals, most: int) -> list[Array]:
    """The indices of each state's rows."""
    if len(parts := _parts(rows)) < 2:
        return parts
    groups = _joined(rows, _without_passages(rows, parts), most)
    return _with_strays(rows, groups, most) if len(groups) > 1 else groups


def _parts(rows: Reals) -> list[Array]:
    """Make the best cut of any part, again and again."""
    everything = np.arange(len(rows))
    parts = [(*_cut(rows), everything)]
    while len(parts) < _MAX_PARTS:
        parts.sort(key=lambda it: it[0])
        if parts[-1][0] < _MIN_GAIN:
            break
        _, side, members = parts.pop()
        parts += [(*_cut(rows[it]), it) for it in (members[side], members[~side])]
    return [members for *_, members in parts]


def _cut(rows: Reals) -> tuple[float, Array]:
    """How much better two Gaussians fit than one, and which rows are the first's.

    It is Kittler and Illingworth's threshold, along each input and each principal axis.
    """
    count, centred = len(rows), rows - rows.mean(axis=0)
    if count < 2 * _MIN_ROWS:
        return 0, np.zeros(count, bool)
    along = centred
    if count > 4 * rows.shape[1]:  # With fewer rows, the axes are mostly chance.
        along = np.c_[centred, centred @ np.linalg.eigh(centred.T @ centred)[1]]
    ranked, sizes = np.sort(along, axis=0), np.arange(1, count + 1)[:, None]

    def likelihoods(values: Reals) -> Reals:
        """Of the first row, of the first two, and so on."""
        variances = (values**2).cumsum(axis=0) / sizes - (values.cumsum(axis=0) / sizes) ** 2
        spreads = np.sqrt(variances + _MIN_STATE_SPREAD**2)
        return np.asarray(sizes * np.log(sizes / count / spreads))

    below, above = likelihoods(ranked), likelihoods(ranked[::-1])
    gains = below[:-1] + above[-2::-1] - below[-1]
    place, axis = np.unravel_index(gains.argmax(), gains.shape)
    return float(gains[place, axis]), _refined(rows, along[:, axis] <= ranked[place, axis])


def _refined(rows: Reals, side: Array) -> Array:
    """Move each row to the side where it is likelier, since no one axis may part them cleanly."""

    def likelihoods(own: Reals) -> Reals:
        weights = _whitening(own, _MIN_STATE_SPREAD)
        prior = np.log(len(own)) + np.linalg.slogdet(weights)[1]
        return np.asarray(prior - _squares(rows, own.mean(axis=0), weights) / 2)

    for _ in range(3):
        moved = likelihoods(rows[side]) > likelihoods(rows[~side])
        side = moved if min(moved.sum(), (~moved).sum()) >= _MIN_ROWS else side
    return side


def _without_passages(rows: Reals, parts: list[Array]) -> list[Members]:
    """A few rows on the way from one state to another must not make the whole way normal."""
    states = {tuple(it): State(rows[it]) for it in parts if len(it) >= _MIN_ROWS}
    owners = np.zeros(len(rows), int)
    for number, members in enumerate(parts):
        owners[members] = number
    before, after = np.roll(owners, 1), np.roll(owners, -1)
    passing = (before != owners) & (owners != after) & (after != before)

    def is_passage(members: Members) -> bool:
        if len(members) > _MAX_STRAYS * len(rows):
            return False
        others = (state for it, state in states.items() if it != members)
        touched = sum(states[members].clearance(it) < _APART for it in others)
        return touched > 1 or bool(passing[list(members)].all())

    return [it for it in states if not is_passage(it)]


def _joined(rows: Reals, groups: list[Members], most: int) -> list[Array]:
    """Join the two that overlap most, until all are distinct and there are few enough."""

    @cache
    def state(*parts: Members) -> State:
        return State(rows[np.sort(np.concatenate(parts))])

    @cache
    def clearance(pair: tuple[Members, Members]) -> float:
        return state(pair[0]).clearance(state(pair[1]))

    def wanders_between(pair: tuple[Members, Members]) -> bool:
        """Whether the log goes from one to the other by steps that are usual within each."""
        crossings = np.r_[tuple(np.intersect1d(a, np.add(b, 1)) for a, b in (pair, pair[::-1]))]
        steps = rows[crossings] - rows[crossings - 1]
        sizes = np.max([_squares(steps, 0, state(it).weights) for it in pair], axis=0)
        return bool(len(sizes) and np.median(sizes) < 1)

    def is_one(pair: tuple[Members, Members]) -> bool:
        if (wanders := wanders_between(pair)) or clearance(pair) >= _APART:
            return wanders
        apart = np.logaddexp.reduce([state(it).log_volume for it in pair])
        return bool(state(*pair).log_volume < apart + np.log(_SHRINKAGE))

    while pairs := sorted(combinations(groups, 2), key=clearance):
        pair = next(filter(is_one, pairs), pairs[0] if len(groups) > most else None)
        if not pair:
            break
        groups = [*(it for it in groups if it not in pair), pair[0] + pair[1]]
    return [np.sort(it) for it in groups]


def _with_strays(rows: Reals, groups: list[Array], most: int) -> list[Array]:
    """Give the other rows to a state that is near. Too many that are far make one of their own."""
    strays = np.setdiff1d(np.arange(len(rows)), np.concatenate(groups))
    scores = np.array([State(rows[it]).scores(rows[strays]) for it in groups])
    owners = np.where(scores.min(axis=0) < _NEAR, scores.argmin(axis=0), -1)
    far = strays[owners < 0]
    too_many = len(far) >= max(_MIN_ROWS, _MAX_STRAYS * len(rows)) and len(groups) < most
    return [np.union1d(it, strays[owners == i]) for i, it in enumerate(groups)] + [far] * too_many
