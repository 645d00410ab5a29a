"""`--features`: the families, features and channels that earn their cost on the boards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.fixed import Array
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import Stats
from neurogen.training.evaluation.folds import Fold, Split, each_row, leaving_out, strata_of
from neurogen.training.features import proxies
from neurogen.training.features.candidates import COUNTS, Candidate, Candidates
from neurogen.training.features.comparing import (
    LIKELY,
    SURE,
    CrossValidation,
    Losses,
    Measured,
    Mix,
)
from neurogen.training.features.room import Room, Strain
from neurogen.training.selection.sizes import sizes_to_try

_MAX_ROWS, _ENOUGH_TESTED, _MIN_SPLIT_ROWS, _MIN_COUNT = 1500, 500, 12, 8
_WORTHWHILE, _HARMLESS = 0.03, 0.01
"""In shares of a constant's loss: what another family must gain, and what a saving may lose."""
_LONG_WINDOW = 512


@dataclass(frozen=True)
class Compared:
    families: list[str]
    features: int
    loss: float
    """Of a stand-in for the network, as a share of a constant answer's."""


@dataclass(frozen=True)
class Choice:
    families: Sequence[Family]
    why: str = ""
    compared: Sequence[Compared] = ()
    is_fitted: bool = False
    """Whether the rows' answers shaped it, so that the same rows cannot score it."""
    suits_one_layer: bool = False
    """Whether it was pruned for one, or leaves a hidden layer nothing to gain."""


class Search:
    """It can choose again from some of its rows, so that the others can score what it does."""

    def __init__(self, room: Room) -> None:
        every, self.options = room.examples, room.options
        examples = every[sample(len(every), _MAX_ROWS, strata_of(every.rows))]
        self._stats = Stats.suiting(room.cutter.fixed_length)
        self._rows, self._candidates = examples.described([self._stats]), Candidates(examples, room)

    def choice(self, among: Dataset | None = None) -> Choice:
        """By all the rows, or by those that are `among` these."""
        rows, candidates = self._places(among or self._rows), self._candidates
        if not (trial := self._cross_validation(rows)):
            named = self.options.features and _named(candidates)[-1].families(
                rows, candidates.goals
            )
            return Choice(named or [self._stats], "there are too few rows to compare any")
        judge = _Judge(candidates, trial)
        best, why = judge.among_named() if self.options.features else judge.among_all()
        # A learner may be taught anything, and so keeps all that there is room for.
        chosen, losses = best if self.options.learner else judge.trimmed(best)
        families = chosen.families(rows, candidates.goals)
        is_plain = list(chosen.mix.parts) == candidates.stats
        is_linear = not is_plain and (bool(chosen.count) or losses.mean < _HARMLESS)
        return Choice(families, why, judge.compared, families != [self._stats], is_linear)

    def chosen_anew(self, fold: Fold) -> Fold:
        """With the features that its training rows choose."""
        families, every = self.choice(fold.training).families, self._candidates.room.examples

        def described(rows: Dataset) -> Dataset:
            assert isinstance(rows, Frames)
            own = every[np.searchsorted(every.rows.ends, rows.ends)]
            return replace(own, rows=rows).described(families)

        return replace(fold, training=described(fold.training), test=described(fold.test))

    def _places(self, rows: Dataset) -> Array:
        assert isinstance(rows, Frames)
        return np.flatnonzero(np.isin(self._rows.ends, rows.ends))

    def _cross_validation(self, rows: Array) -> CrossValidation | None:
        data, ids = self._rows[rows], self._rows.recording_ids
        split = len(data) >= _MIN_SPLIT_ROWS and Split.of(data, self.options, in_order=True)
        folds = split.folds(_ENOUGH_TESTED, _ENOUGH_TESTED) if split else []
        if not (folds := folds or leaving_out(data, each_row(data))):
            return None
        enough = np.searchsorted(np.cumsum([len(it.test) for it in folds]), _ENOUGH_TESTED) + 1
        places = [(self._places(it.training), self._places(it.test)) for it in folds[:enough]]
        by_means = (rule := self.options.host_rule) and rule.has_own_layers
        penalty = proxies.MEANS_PENALTY if by_means else proxies.PENALTY
        recordings = np.zeros(len(self._rows), int) if ids is None else ids
        return CrossValidation(self._candidates.goals, places, recordings, penalty)


def _named(candidates: Candidates) -> list[Candidate]:
    """Those that have every family that was named, under the least strain that any can."""
    groups = filter(None, (candidates.stats, candidates.spectra, candidates.courses))
    mixes = [candidates.mix(*it) for it in product(*groups)]
    for borne in (Strain.NONE, Strain.NO_CONSOLE, Strain.NO_CONSOLE | Strain.TOO_SLOW):
        if found := [it for mix in mixes if (it := candidates.sized(mix, borne))]:
            return found
    least = mixes[0].essential
    return [Candidate(mixes[0], None if least.all() else int(least.sum()) + COUNTS[0])]


class _Judged(NamedTuple):
    candidate: Candidate
    losses: Losses


def _preferred(found: Sequence[_Judged]) -> _Judged:
    """The last, unless another is better."""
    best = min(found, key=lambda it: it.losses.mean)
    return best if best.losses.is_better(found[-1].losses) else found[-1]


def _cheapest(found: Sequence[_Judged]) -> _Judged:
    """The first of the fewest features that is as good as the one preferred."""
    best, rising = _preferred(found), sorted(found, key=lambda it: it.candidate.size)
    return next(it for it in rising if it is best or it.losses.is_as_good(best.losses, _HARMLESS))


class _Judge:
    def __init__(self, candidates: Candidates, trial: CrossValidation) -> None:
        self._candidates, self._trial, self._room = candidates, trial, candidates.room
        self._compared: dict[Candidate, _Judged] = {}

    @property
    def compared(self) -> list[Compared]:
        return [
            Compared(
                [name for part in it.mix.parts for name in part.offer.family.includes],
                it.size,
                round(losses.mean, 3),
            )
            for it, losses in self._compared.values()
        ]

    def _judged(self, candidate: Candidate) -> _Judged:
        """Statistics are few, and so leave room for a hidden layer."""
        each = [self._trial.of(candidate.mix, candidate.count)]
        is_plain = list(candidate.mix.parts) == self._candidates.stats
        if is_plain and any(sizes_to_try(self._room.options)):
            each.append(self._trial.curved(candidate.mix))
        return _Judged(candidate, min(each, key=lambda it: it.mean))

    def _listed(self, candidate: Candidate) -> _Judged:
        if candidate not in self._compared:
            self._compared[candidate] = self._judged(candidate)
        return self._compared[candidate]

    def _fitting(self, mixes: Sequence[Mix], borne: Strain) -> list[_Judged]:
        return [self._listed(it) for mix in mixes if (it := self._candidates.sized(mix, borne))]

    def _best(self, found: Sequence[_Judged]) -> _Judged:
        return _preferred(found) if self._learns_gestures else _cheapest(found)

    def among_named(self) -> tuple[_Judged, str]:
        return self._best([*map(self._listed, _named(self._candidates))]), "these were named"

    def among_all(self) -> tuple[_Judged, str]:
        """The others may strain a board as far as statistics do, but less is tried first."""
        candidates, options = self._candidates, self._room.options
        plain = self._listed(Candidate(candidates.mix(*candidates.stats)))
        strain = self._room.plain_strain
        is_ruled_out = Strain.TOO_BIG in strain and (options.boards or options.has_limits)
        if candidates.is_sound and (heard := self._best_spectrum(plain, strain)):
            return heard, "a spectrum suits sound and vibration"
        is_enough = plain.losses.mean + plain.losses.doubt * self._is_blind < _HARMLESS
        if is_enough and not (is_ruled_out or self._learns_gestures):
            return plain, "statistics leave next to nothing to gain"
        rival, lack = None, "; a spectrum needs a larger --board" * self._lacks_spectrum
        # A learner is taught through the console.
        least = Strain.NONE if options.learner else strain & Strain.NO_CONSOLE
        for borne in dict.fromkeys([least, strain & Strain.NO_CONSOLE, strain & ~Strain.TOO_BIG]):
            rival = self._best_rival(borne & ~Strain.LATE)
            if rival and is_ruled_out:
                return rival, "statistics would not fit"
            if rival and self._beats(rival.losses, plain.losses):
                return rival, "statistics did not prove as good" + lack
        if rival:
            return plain, "nothing else did clearly better" + lack
        is_offered = candidates.spectra or candidates.courses
        return plain, "nothing else would fit" if is_offered else "others need more samples"

    @property
    def _lacks_spectrum(self) -> bool:
        """Whether it is sound, and none has fitted."""
        tried = {part for it in self._compared for part in it.mix.parts}
        offered = self._candidates.spectra if self._candidates.is_sound else []
        return bool(offered) and tried.isdisjoint(offered)

    @property
    def _learns_gestures(self) -> bool:
        """Then what is enough for the trained ones may not be for the next."""
        return bool(self._room.options.learner) and not self._room.cutter.fixed_length

    @property
    def _is_blind(self) -> bool:
        """Whether statistics miss what usually matters: the order of events in a recording, or
        the pitches of a sound or a vibration."""
        length = self._room.cutter.fixed_length
        return not length or length >= _LONG_WINDOW or self._candidates.is_sound

    def _best_spectrum(self, plain: _Judged, strain: Strain) -> _Judged | None:
        """The others hang on loudness and speed, which rows of the same recordings cannot show.
        So for sound it stands alone, unless statistics are clearly better."""
        mixes = [*map(self._candidates.mix, self._candidates.spectra)]
        found = self._fitting(mixes, (strain | Strain.NO_CONSOLE) & ~Strain.TOO_BIG)
        best = self._best(found) if found else None
        return best if best and plain.losses.lead(best.losses, LIKELY) < _WORTHWHILE else None

    def _beats(self, rival: Losses, plain: Losses) -> bool:
        """Where statistics are blind, it is they that must prove to be enough."""
        if rival.lead(None, LIKELY if self._is_blind else SURE) < _WORTHWHILE:
            return False
        if self._is_blind:
            is_enough = plain.is_as_good(rival, _HARMLESS) and not self._learns_gestures
            return not (plain.is_better(rival) or is_enough)
        return rival.lead(plain, LIKELY) > min(_WORTHWHILE, max(plain.mean / 2, _HARMLESS))

    def _best_rival(self, borne: Strain) -> _Judged | None:
        """The best of one group, joined by those of the others that add to it."""
        candidates, groups = self._candidates, [self._candidates.spectra, self._candidates.courses]
        groups = groups[::-1] if self._room.cutter.fixed_length else groups
        fitting = (self._fitting([*map(candidates.mix, it)], borne) for it in groups)
        if not (winners := [self._best(it) for it in fitting if it]):
            return None
        best = _preferred(winners)
        others: list[Measured] = [it.candidate.mix.parts[0] for it in winners if it is not best]
        for other in (*others, *candidates.stats):
            if best.losses.mean > _WORTHWHILE and best.losses.lead(None, SURE) > 0:
                for both in self._fitting(
                    [candidates.mix(other, *best.candidate.mix.parts)], borne
                ):
                    best = _preferred([both, best])
        return best

    def trimmed(self, whole: _Judged) -> _Judged:
        """Without the channels and features that it does as well without."""
        if whole.losses.lead(None, SURE) <= 0:
            return whole
        lean = self._with_fewer_channels(whole)
        most, mix = lean.candidate.count or 0, lean.candidate.mix
        least = max(_MIN_COUNT, mix.essential.sum() + 1)
        counts = [most >> it for it in range(most.bit_length(), 0, -1) if most >> it >= least]
        fewer = (self._judged(Candidate(mix, it)) for it in counts)
        return next((it for it in fewer if it.losses.is_as_good(whole.losses, _HARMLESS)), lean)

    def _with_fewer_channels(self, whole: _Judged) -> _Judged:
        """Those go that tell nothing by themselves, and then any that only repeat the others."""
        candidate, best = whole.candidate, whole
        if len(used := candidate.mix.used) == 1:
            return whole

        def with_only(channels: Sequence[int]) -> Candidate:
            return replace(candidate, mix=replace(candidate.mix, used=tuple(sorted(channels))))

        alone = {it: self._trial.alone(candidate.mix, it) for it in used}
        order = sorted(used, key=lambda it: alone[it].mean)
        telling = [it for it in order if alone[it].lead(None, LIKELY) > _HARMLESS]
        if 0 < len(telling) < len(order):
            found = self._judged(with_only(telling))
            if whole.losses.lead(found.losses, LIKELY) <= _HARMLESS:
                best, order = found, telling
        while len(order := order[: len(order) * 4 // 5]):
            found = self._judged(with_only(order))
            if not found.losses.is_as_good(whole.losses, _HARMLESS):
                break
            best = found
        return best
