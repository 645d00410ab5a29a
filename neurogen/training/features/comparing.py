"""Cross-validate features, and tell a real difference from luck."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.stages.cutting import Examples
from neurogen.stages.features.family import Family
from neurogen.training.features import proxies
from neurogen.training.features.offers import Offer
from neurogen.training.features.proxies import Goals

LIKELY, SURE = 1, 2
"""In standard errors."""
_CAUTION = 80
"""Few groups say little of their own scatter, so 20 of them need two standard errors more."""


@dataclass(frozen=True, eq=False)
class Measured:
    """An offer's features of some examples."""

    offer: Offer
    values: Reals
    sources: Array
    """For each feature and channel, whether the one is made of the other."""

    @classmethod
    def of(cls, offer: Offer, examples: Examples) -> "Measured":
        count = len(examples.channels.columns)
        sources = np.zeros((len(offer.essential), count), bool)
        for row, channels in zip(sources, offer.family.sources(count), strict=True):
            row[channels] = True
        values = offer.family.describe(examples.pieces)
        return cls(offer, proxies.standardised(values, offer.family.has_one_unit), sources)

    @property
    def optional(self) -> "Measured":
        """The same, with no feature that must stay."""
        return replace(self, offer=replace(self.offer, essential=self.offer.essential & False))


@dataclass(frozen=True)
class Mix:
    """Offers side by side, less the channels that are not `used`."""

    parts: tuple[Measured, ...]
    used: tuple[int, ...]

    @cached_property
    def sources(self) -> Array:
        return np.vstack([it.sources for it in self.parts])

    @cached_property
    def essential(self) -> Array:
        return np.concatenate([it.offer.essential for it in self.parts])

    @cached_property
    def values(self) -> Reals:
        return (
            np.hstack([it.values for it in self.parts]) if self.parts[1:] else self.parts[0].values
        )

    def made_of(self, channels: Sequence[int] | Array) -> Array:
        """The features that need no others."""
        return np.flatnonzero(~np.delete(self.sources, channels, axis=1).any(axis=1))

    def ranked(self, rows: Array, goals: Goals) -> Array:
        """Its features, best first, by these rows alone."""

        def among(columns: Array) -> Array:
            x = self.values[rows][:, columns]
            return np.asarray(columns[goals[rows].ranked(x, self.essential[columns])])

        order = among(self.made_of(self.used))
        most = min(it.offer.max_channels or len(self.used) for it in self.parts)
        if most < len(self.used):
            merits = 1 / np.sqrt(1 + np.arange(len(order))) @ self.sources[order]
            order = among(self.made_of(np.argsort(-merits, kind="stable")[:most]))
        return order

    def families(self, features: Array) -> list[Family]:
        kept = np.isin(np.arange(len(self.sources)), features)
        each = np.split(kept, np.cumsum([len(it.sources) for it in self.parts]))
        return [
            it.offer.family.keeping(own, self.sources.shape[1])
            for it, own in zip(self.parts, each, strict=False)
            if own.any()
        ]


@dataclass(frozen=True)
class Losses:
    """Of each row that was held out. 0 is perfect, and 1 no better than a constant."""

    rows: Reals
    groups: Array
    """Rows of one group, such as neighbouring windows, are not independent."""

    @property
    def mean(self) -> float:
        return float(self.rows.mean())

    def lead(self, other: "Losses | None", errors: float) -> float:
        """How much lower they are than another's or a constant's, less so many standard errors."""
        gains = (other.rows if other else 1) - self.rows
        sums = np.bincount(self.groups, gains - gains.mean())
        variance = max(sums @ sums * len(sums) / max(len(sums) - 1, 1), gains.var() * len(gains))
        return float(gains.mean() - errors * np.sqrt(variance) / len(gains))

    @property
    def doubt(self) -> float:
        """Even where none was wrong, the next group might have been."""
        return 0.5 / (1 + int(self.groups.max()))

    def is_better(self, other: "Losses") -> bool:
        return self.lead(other, LIKELY + _CAUTION * self.doubt) > 0

    def is_as_good(self, other: "Losses", tolerance: float) -> bool:
        return self.lead(other, SURE + _CAUTION * self.doubt) - self.doubt > -tolerance


class CrossValidation:
    """Each fold is the rows to train on and those to test on. It prunes by the first alone."""

    def __init__(
        self, goals: Goals, folds: Sequence[tuple[Array, Array]], recordings: Array, penalty: float
    ) -> None:
        self._goals, self._folds, self._penalty = goals, folds, penalty
        self._tested = np.concatenate([test for _, test in folds])
        places = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        self._groups = np.unique(recordings[self._tested] * len(folds) + places, False, True)[1]
        self._orders: dict[Mix, list[Array]] = {}

    def of(self, mix: Mix, count: int | None = None) -> Losses:
        """With its best `count` features, or all."""
        if count is None:
            return self._linear(mix, [mix.made_of(mix.used)] * len(self._folds))
        if mix not in self._orders:
            self._orders[mix] = [mix.ranked(rows, self._goals) for rows, _ in self._folds]
        return self._linear(mix, [it[:count] for it in self._orders[mix]])

    def alone(self, mix: Mix, channel: int) -> Losses:
        """With all the features of one channel."""
        own = np.flatnonzero(mix.sources[:, channel] & (mix.sources.sum(axis=1) == 1))
        if not len(own):
            return Losses(np.ones(len(self._tested)), self._groups)
        return self._linear(mix, [own] * len(self._folds))

    def curved(self, mix: Mix) -> Losses:
        x = mix.values[:, mix.made_of(mix.used)]
        return self._losses([self._goals[a].curved(x[a], x[b]) for a, b in self._folds])

    def _linear(self, mix: Mix, features: Sequence[Array]) -> Losses:
        each = zip((mix.values[:, it] for it in features), self._folds, strict=True)
        return self._losses(
            [self._goals[a].linear(x[a], x[b], self._penalty) for x, (a, b) in each]
        )

    def _losses(self, answers: Sequence[Reals]) -> Losses:
        return Losses(self._goals[self._tested].losses(np.vstack(answers)), self._groups)
