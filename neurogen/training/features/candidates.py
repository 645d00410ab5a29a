"""Everything that `--features` lets the search choose from."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurogen.fixed import Array
from neurogen.stages.cutting import Examples
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import Stats
from neurogen.training.features.comparing import Measured, Mix
from neurogen.training.features.courses import kernel_offer, shape_offer
from neurogen.training.features.offers import Offer
from neurogen.training.features.proxies import Goals
from neurogen.training.features.room import Room, Strain
from neurogen.training.features.spectra import SOUND_RATE, spectra

COUNTS = sorted({round(2 ** (it / 5)) for it in range(10, 46)})
"""The numbers of features that pruning may leave, from 4 to 512."""
_MIN_LENGTH = 8
"""Unless it is named, a family is not tried on shorter pieces."""


@dataclass(frozen=True)
class Candidate:
    mix: Mix
    count: int | None = None
    """How many of its features are kept, if it is pruned."""

    @property
    def size(self) -> int:
        return self.count or len(self.mix.made_of(self.mix.used))

    def families(self, rows: Array, goals: Goals) -> list[Family]:
        return self.mix.families(self.mix.ranked(rows, goals)[: self.count])


class Candidates:
    """Each list has alternatives, of which the last is presumed the best. It may be empty."""

    def __init__(self, examples: Examples, room: Room) -> None:
        self.examples, self.room, self.goals = examples, room, Goals.of(examples.rows)
        self._length, self._named = room.cutter.fixed_length, room.options.features
        self._channels = len(examples.channels.columns)
        self._sized: dict[tuple[Mix, Strain], Candidate | None] = {}

    @property
    def is_sound(self) -> bool:
        return (self.room.options.sample_rate or 0) >= SOUND_RATE

    def _is_allowed(self, called: str) -> bool:
        is_long = np.median(self.examples.pieces.lengths) >= _MIN_LENGTH
        return called in self._named if self._named else bool(is_long or called == Stats.called)

    def _whole(self, families: Sequence[Family]) -> list[Measured]:
        return [Measured.of(Offer.whole(it, self._channels), self.examples) for it in families]

    @cached_property
    def stats(self) -> list[Measured]:
        return self._whole([Stats.suiting(self._length)] * self._is_allowed("stats"))

    @cached_property
    def spectra(self) -> list[Measured]:
        if not self._is_allowed("spectrum"):
            return []
        # A window is presumed to be of a steady signal, and a recording of one that changes.
        found = spectra(self.examples, self._length, self.room.options)
        found.sort(key=lambda it: ((it.slices == 1) == bool(self._length), it.bands * it.slices))
        return self._whole(found)

    @cached_property
    def courses(self) -> list[Measured]:
        has_shape, has_kernels = map(self._is_allowed, ("shape", "kernels"))
        shape = shape_offer(self.examples, self._length, self.room.options)
        offers = [shape] * (has_shape and not (has_kernels and self._named))
        if has_kernels:
            offers += [kernel_offer(shape, self.examples.pieces, self.room.options.seed, has_shape)]
        measured = [Measured.of(it, self.examples) for it in offers]
        # An outline of every channel may leave a board little room for better features, or none.
        return [*(it.optional for it in measured[-1:] if it.offer.essential.any()), *measured]

    def mix(self, *parts: Measured) -> Mix:
        return Mix(parts, tuple(range(self._channels)))

    def sized(self, mix: Mix, borne: Strain) -> Candidate | None:
        """With as many features as there is room for, if there is any."""
        if (mix, borne) not in self._sized:
            self._sized[mix, borne] = self._largest(mix, borne)
        return self._sized[mix, borne]

    def _largest(self, mix: Mix, borne: Strain) -> Candidate | None:
        order = mix.ranked(np.arange(len(self.examples)), self.goals)
        if mix.essential.all():
            fits = self.room.strain(mix.families(order)) in borne | Strain.LATE
            return Candidate(mix) if fits else None
        counts = sorted({min(it, len(order)) for it in COUNTS if it > mix.essential[order].sum()})
        too_many = bisect_left(
            counts, True, key=lambda it: self.room.strain(mix.families(order[:it])) not in borne
        )
        return Candidate(mix, counts[too_many - 1]) if too_many else None
