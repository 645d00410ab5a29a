"""The spectra that are worth trying on a job."""

from dataclasses import dataclass

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.stages.cutting import Examples
from neurogen.stages.features import fft
from neurogen.stages.features.family import Family
from neurogen.stages.features.spectrum import MAX_GAP, RecordingSpectrum, Spectrum
from neurogen.training.options import Options

SOUND_RATE = 4000
_SHORTEST, _LONGEST = fft.FRAMES[0], fft.FRAMES[-1]
_MEL_KNEE, _SPEECH_RATE = 700, 8000
_SPEECH_FRAME_SECONDS, _TAIL_SECONDS = 0.045, 0.1
"""Speech is steady for about the first, and a word fades for about the second."""
_MAX_FEATURES = 256
_TRIM, _DEPTH = (round(fft.OCTAVE * np.log2(10) * decibels / 10) for decibels in (27, 45))


def linear_edges(frame: int, bands: int) -> list[int]:
    return _apart(np.linspace(0, frame // 2, bands + 1))


def mel_edges(frame: int, bands: int, sample_rate: float) -> list[int]:
    """What is not sound gets the curve that sound has at 8 kHz."""
    knee = _MEL_KNEE * frame / (sample_rate if sample_rate >= SOUND_RATE else _SPEECH_RATE)
    return _apart(np.geomspace(knee + 1, knee + frame // 2, bands + 1) - knee)


def _apart(places: Reals) -> list[int]:
    """The nearest bins that leave no band empty, and leave out bin 0."""
    steps = np.arange(len(places))
    edges = np.maximum.accumulate(np.maximum(np.rint(places) - steps, 1)) + steps
    return [int(it) for it in edges]


def _largest_frame(samples: float) -> int:
    return int(max(it for it in fft.FRAMES if it <= max(samples, _SHORTEST)))


@dataclass(frozen=True)
class _Job:
    """It makes the spectrum nearest to a wish that the length and the options allow."""

    length: int | None
    options: Options

    def __post_init__(self) -> None:
        frame = self.options.frame
        if frame and frame not in fft.FRAMES:
            raise InputError(f"--frame must be a power of two from {_SHORTEST} to {_LONGEST}.")
        if self.length and self.length < (least := frame or _SHORTEST):
            raise InputError(f"A spectrum needs a --window of {least} or more, to fill a frame.")
        frame = frame or _largest_frame(self.length or _LONGEST)
        if (self.options.bands or 0) > (most := frame // 2 - 1):
            raise InputError(f"A frame of {frame} samples has room for at most {most} --bands.")

    @property
    def rate(self) -> float:
        """It is 0 if it is not known."""
        return self.options.sample_rate or 0

    @property
    def is_sound(self) -> bool:
        return self.rate >= SOUND_RATE

    def _frame(self, wished: float) -> int:
        least = min(it for it in fft.FRAMES if it // 2 > (self.options.bands or 0))
        frame = _largest_frame(min(wished, self.length or wished))
        wastes = self.length and self.length % frame > self.length / 4
        return self.options.frame or max(frame // 2 if wastes else frame, least)

    def _edges(self, frame: int, bands: int, mel: bool) -> list[int]:
        bands = self.options.bands or min(bands, frame // 4)
        return mel_edges(frame, bands, self.rate) if mel else linear_edges(frame, bands)

    def steady(self, frame: float, bands: int, mel: bool = False) -> Spectrum:
        """A machine has one spectrum throughout, and its level tells much."""
        edges = self._edges(frame := self._frame(frame), bands, mel)
        if self.length:
            return Spectrum(frame=frame, edges=edges)
        return RecordingSpectrum(frame=frame, edges=edges, rows=8)

    def changing(self, frame: float, bands: int, slices: int, rows: int, gap: int = 2) -> Spectrum:
        """A word or a knock changes as it goes, and may be near or far."""
        edges = self._edges(frame := self._frame(frame), bands, mel=True)
        if self.length:
            frames = self.length // frame
            near = range(min(slices, frames), min(slices, frames) // 2, -1)
            slices = min(near, key=lambda it: frames % it)
            return Spectrum(frame=frame, edges=edges, slices=slices, relative=True)
        tail = min(round(_TAIL_SECONDS * self.rate / frame), MAX_GAP)
        silence = {"trim": _TRIM, "depth": _DEPTH, "gap": gap, "tail": tail}
        return RecordingSpectrum(
            frame=frame, edges=edges, slices=slices, relative=True, rows=rows, **silence
        )


def spectra(examples: Examples, length: int | None, options: Options) -> list[Spectrum]:
    """A handful, from the cheapest. Short pieces get none, unless a spectrum is asked for."""
    usual = length or float(np.median(examples.pieces.lengths))
    if "spectrum" not in options.features and usual < 2 * _SHORTEST:
        return []
    job = _Job(length, options)
    channels, longest = len(examples.channels.columns), length or usual / 4
    # Wide bands blur the peaks that tell a machine's faults apart, which one recording of each
    # cannot show. So they are offered only where samples or RAM are short.
    found = [job.steady(min(longest / 2, 64), 8)] * (longest < 256 or channels > 1)
    found += [
        job.steady(min(longest, 128), 32 if longest >= 512 and channels == 1 else 16),
        job.steady(min(longest, 256), 32, mel=True),
        job.steady(min(longest, 256), 32),
        job.steady(longest, 64),
    ]
    frame = min(usual / 8, _SPEECH_FRAME_SECONDS * job.rate if job.is_sound else 256)
    learnable = [(4, 8), (4, 10), (2, 12)] * bool(options.learner)  # They leave an Uno more RAM.
    if frame >= _SHORTEST:
        found += [
            *(job.changing(frame / n, bands, 4, rows=8) for n, bands in learnable),
            job.changing(frame / 2, 16, 5, rows=12),
            job.changing(frame, 16, 6, rows=12),
            job.changing(frame, 24, 8, rows=32, gap=MAX_GAP),
        ]
    found = [it for i, it in enumerate(found) if it not in found[:i]]
    first, *others = sorted(found, key=lambda it: it.costs(channels, length).state_bytes)
    return [first, *(it for it in others if it.bands * it.slices * channels <= _MAX_FEATURES)]


def usual_spectra(channels: int, length: int | None, options: Options) -> list[Family]:
    """With no labels to choose by, in less and less detail. They leave an Uno room to learn."""
    job, frame = _Job(length, options), 256 / channels
    if length:
        return [job.steady(frame, it) for it in (16, 12, 8, 4)[2 * (channels > 1) :]]
    if job.is_sound:
        return [job.changing(frame / 2, *it, rows=8) for it in ((12, 4), (8, 4), (6, 3))]
    return [job.steady(min(frame, max(job.rate, 100) / 4), it) for it in (8, 4)]


def likely_range(spectrum: Spectrum, length: int | None) -> tuple[int, int]:
    """Of each feature, for `new`: from the noise of rounding to full scale."""
    frames = spectrum.frames_in_slice(length) if length else 1
    quietest, loudest = (fft.OCTAVE * (fft.FLOOR_OCTAVES + it) for it in (-8, 30))
    low, high = (-_DEPTH, _DEPTH) if spectrum.relative else (quietest, loudest)
    return frames * low, frames * high
