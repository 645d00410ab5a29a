"""Log band energies, of a whole piece or in slices of time."""

from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, Codes, Integer
from neurogen.records import Words
from neurogen.stages.features import fft
from neurogen.stages.features.course import course_bytes, held
from neurogen.stages.features.family import Channels, Family, FamilyCosts
from neurogen.stages.features.pieces import Pieces

MAX_SLICES = MAX_ROWS = 64
"""The levels of that many rows of 511 bands total less than 2^31."""
MAX_GAP = 255
_TAKING_CYCLES, _BAND_CYCLES = 220, 200


class Spectrum(Family):
    """Of a window. A feature is the sum of a band's levels in the frames of a slice.

    Frames do not overlap. Samples that fill no frame, and frames that fill no slice, are left out.
    """

    kind, called, template = "spectrum", "spectrum", "stages/features/spectrum"
    c_file, in_assembly = "spectrum", True
    # A band that hardly changes in training would be magnified, and so would its least drift.
    has_one_unit = True
    for_windows: ClassVar[bool] = True

    frame: int
    edges: list[int] = Field(min_length=2, max_length=fft.FRAMES[-1] // 2, fail_fast=True)
    """A band has the bins from one of these up to the next."""
    slices: int = Field(default=1, ge=1, le=MAX_SLICES)
    relative: bool = False
    """Whether each channel's features are less their mean, so that loudness does not count."""
    channels: Channels | None = None
    """If not all."""

    @model_validator(mode="after")
    def _within_the_frame(self) -> Self:
        if self.frame not in fft.FRAMES:
            raise ValueError(f"a frame is a power of two from {fft.FRAMES[0]} to {fft.FRAMES[-1]}")
        if any(a >= b for a, b in pairwise([0, *self.edges, self.frame // 2 + 1])):
            raise ValueError("the edges of bands must rise, from 1 to at most half of the frame")
        return self

    @property
    def bands(self) -> int:
        return len(self.edges) - 1

    @property
    def words(self) -> Words:
        slices = f" in {self.slices} slices" * (self.slices > 1)
        return Words(summary=f"{self.bands} log bands{slices} (frames of {self.frame})")

    def check(self, channels: int, length: int | None) -> None:
        super().check(channels, length)
        if self.for_windows != bool(length):
            raise ValueError(f"{self.kind} does not suit this kind of front end")
        if length and not self.frames_in_slice(length):
            raise ValueError("its window is too short to give each slice a frame")

    def frames_in_slice(self, length: int) -> int:
        return length // self.frame // self.slices

    def sum_type(self, length: int) -> Integer:
        return INT16 if self.frames_in_slice(length) == 1 else INT32

    def channels_used(self, channels: int) -> list[int]:
        return self.channels or list(range(channels))

    def names(self, channels: list[str]) -> list[str]:
        slices = [f" slice {it + 1}" for it in range(self.slices)] if self.slices > 1 else [""]
        used, bands = self.channels_used(len(channels)), range(self.bands)
        return [f"{channels[c]} band {b + 1}{it}" for c in used for it in slices for b in bands]

    def _levels(self, codes: Codes, starts: Codes) -> Codes:
        """Of the frames that start there: by frame, channel and band."""
        each = [
            fft.band_levels(codes[:, it], starts, self.frame, self.edges)
            for it in self.channels_used(codes.shape[1])
        ]
        return np.stack(each, axis=1)

    def describe(self, pieces: Pieces) -> Codes:
        used = len(self.channels_used(pieces.codes.shape[1]))
        if not len(pieces):
            return np.empty((0, used * self.slices * self.bands), np.int64)
        return self._features(pieces).reshape(len(pieces), -1)

    def _features(self, pieces: Pieces) -> Codes:
        """By piece, channel, slice and band."""
        count = self.frames_in_slice(int(pieces.lengths[0]))
        steps = np.arange(self.slices * count).reshape(self.slices, count) * self.frame
        starts, which = np.unique(pieces.starts[:, None, None] + steps, return_inverse=True)
        levels = self._levels(pieces.codes, starts)
        sums = sum(levels[it] for it in which.reshape(len(pieces), -1, count).transpose(2, 0, 1))
        sums = np.swapaxes(sums, 1, 2)
        means = sums.sum(axis=(2, 3), keepdims=True) // (self.slices * self.bands)
        return np.asarray(sums - means * self.relative)

    def _costs(self, channels: int, state: int, row: float, description: float) -> FamilyCosts:
        """With the bytes and the cycles that follow the levels, for one channel."""
        used = len(self.channels_used(channels))
        frame = self.frame * (24 * np.log2(self.frame) + 5) + _BAND_CYCLES * self.bands + row + 600
        return FamilyCosts(
            state_bytes=used * (2 * self.frame + 4 + state),
            stack_bytes=2 * used * self.bands + 50,
            flash_bytes=2900 + 2 * self.frame + 2 * self.bands + 1500 * (not self.for_windows),
            usual_sample=used * (_TAKING_CYCLES + frame / self.frame),
            slowest_sample=used * (_TAKING_CYCLES + frame),
            description=used * description,
        )

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        assert length
        features = self.slices * self.bands
        each = self.sum_type(length).bytes
        return self._costs(channels, each * features, 50 * self.bands, 60 * features + 700)


class RecordingSpectrum(Spectrum):
    """The frames' levels are a course, and a feature is a band's mean over a share of its rows."""

    kind, for_windows = "recording_spectrum", False
    template = "stages/features/recording_spectrum"

    rows: int = Field(ge=2, le=MAX_ROWS, multiple_of=2)
    trim: int = Field(default=fft.MAX_LEVEL, ge=0, le=fft.MAX_LEVEL)
    """It is silence where every level is more than this below the highest. The ends lose theirs."""
    gap: int = Field(default=MAX_GAP, ge=0, le=MAX_GAP)
    """A silence keeps this many frames, so that the pause after a word does not crowd it out."""
    tail: int = Field(default=0, ge=0, le=MAX_GAP)
    """This many frames of the pause count too, since a word fades below the gate's trigger."""
    depth: int = Field(default=fft.MAX_LEVEL, ge=0, le=fft.MAX_LEVEL)
    """A level counts as no more than this below the highest, so that faint noise does not count."""

    def _features(self, pieces: Pieces) -> Codes:
        heard = pieces.ends + 1 - pieces.starts
        counts = np.maximum(heard // self.frame, 1)
        # One that is shorter than a frame is filled up with its last sample.
        short = np.flatnonzero(heard < self.frame)
        places = np.minimum(
            pieces.starts[short, None] + range(self.frame), pieces.ends[short, None]
        )
        codes, firsts = np.r_[pieces.codes, pieces.codes[places.ravel()]], pieces.starts.copy()
        firsts[short] = len(pieces.codes) + self.frame * np.arange(len(short))
        starts = [it + self.frame * np.arange(n) for it, n in zip(firsts, counts, strict=True)]
        courses = np.split(self._levels(codes, np.concatenate(starts)), counts.cumsum()[:-1])
        owns = pieces.lengths // self.frame
        return np.array([self._sliced(*it) for it in zip(courses, owns.tolist(), strict=True)])

    def _sliced(self, levels: Codes, own: int) -> Codes:
        levels, places = levels.reshape(len(levels), -1), np.arange(len(levels))
        peaks = levels.max(axis=1)
        sounds = peaks >= np.maximum.accumulate(peaks) - self.trim
        kept = places - np.maximum.accumulate(places * sounds) <= self.gap
        rows = held(levels[kept], int(kept[: own + self.tail].sum()), self.rows)
        peaks = rows.max(axis=1)
        loud = np.flatnonzero(peaks >= peaks.max() - self.trim)
        rows = np.maximum(rows[loud[0] : loud[-1] + 1], peaks.max() - self.depth)
        rows = rows.reshape(len(rows), -1, self.bands).swapaxes(0, 1)
        means = rows.sum(axis=(1, 2), keepdims=True) // rows[0].size
        return np.asarray((_shares(rows.shape[1], self.slices) @ rows >> 8) - means * self.relative)

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        state = course_bytes(self.rows, self.bands) + 14
        row = (150 + 25 * self.rows) * self.bands
        description = (130 * self.rows + 190 * self.slices) * self.bands + 260 * self.rows + 2000
        return self._costs(channels, state, row, description)


def _shares(rows: int, slices: int) -> Codes:
    """How many of each slice's 256 parts lie in each row."""
    ends = np.arange(rows + 1) * slices * 256 // rows
    return np.asarray(np.diff(np.clip(ends - 256 * np.arange(slices)[:, None], 0, 256)))
