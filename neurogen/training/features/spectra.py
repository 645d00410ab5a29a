"""The spectra that are worth trying on a job."""

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.stages.cutting import Examples
from neurogen.stages.features import fft
from neurogen.stages.features.family import Family
from neurogen.stages.features.spectrum import RecordingSpectrum, Spectrum
from neurogen.training.options import Options

SOUND_RATE = 4000
_SPEECH_FRAME_SECONDS = 0.032
_MAX_FEATURES = 256
_TRIM, _DEPTH = (round(fft.OCTAVE * np.log2(10) * decibels / 10) for decibels in (27, 45))


def linear_edges(frame: int, bands: int) -> list[int]:
    return _apart(np.linspace(0, frame // 2, bands + 1))


def mel_edges(frame: int, bands: int, sample_rate: float | None) -> list[int]:
    """What is not sound gets the curve that sound has at 8 kHz."""
    rate = sample_rate if sample_rate and sample_rate >= SOUND_RATE else 8000
    knee = 700 * frame / rate
    return _apart(np.geomspace(knee + 1, knee + frame // 2, bands + 1) - knee)


def _apart(places: Reals) -> list[int]:
    """The nearest bins that leave no band empty, and leave out bin 0."""
    steps = np.arange(len(places))
    return list(
        (np.maximum.accumulate(np.maximum(np.rint(places) - steps, 1)) + steps).astype(int).tolist()
    )


def _largest_frame(samples: float) -> int:
    return max(it for it in fft.FRAMES if it <= max(samples, fft.FRAMES[0]))


def _check(length: int | None, options: Options) -> None:
    frame, shortest = options.frame, fft.FRAMES[0]
    if frame and frame not in fft.FRAMES:
        raise InputError(f"--frame must be a power of two from {shortest} to {fft.FRAMES[-1]}.")
    if length and length < (frame or shortest):
        raise InputError(
            f"A spectrum needs a --window of {frame or shortest} or more, to fill a frame."
        )
    frame = frame or _largest_frame(length or np.inf)
    if (options.bands or 0) >= frame // 2:
        raise InputError(
            f"A frame of {frame} samples has room for at most {frame // 2 - 1} --bands."
        )


def _spectrum(
    length: int | None,
    options: Options,
    frame: float,
    bands: int,
    slices: int = 1,
    mel_at: float | None = None,
    *,
    relative: bool = False,
) -> Spectrum:
    """The nearest to this that the options and the length allow."""
    least = 2 * (options.bands or 0) + 2
    frame = options.frame or _largest_frame(max(min(frame, length or frame), 2 * least - 1))
    if length and not options.frame:  # A shorter frame may leave less of the window out.
        frame = (
            frame // 2 if length % frame > length / 4 and frame // 2 >= max(least, 16) else frame
        )
    bands = options.bands or min(bands, frame // 4)
    edges = mel_edges(frame, bands, mel_at) if mel_at else linear_edges(frame, bands)
    if length:
        frames = length // frame
        fitting = range(min(slices, frames), slices // 2 if frames > slices else 0, -1)
        slices = min(fitting, key=lambda it: frames % it)
        return Spectrum(frame=frame, edges=edges, slices=slices, relative=relative)
    limits = {"trim": _TRIM, "depth": _DEPTH} if relative else {}
    rows = 16 if slices > 1 else 8
    return RecordingSpectrum(
        frame=frame, edges=edges, slices=slices, relative=relative, rows=rows, **limits
    )


def spectra(examples: Examples, length: int | None, options: Options) -> list[Spectrum]:
    """A handful, from the cheapest. There are none if the pieces are too short, unless asked for."""
    usual = length or float(np.median(examples.pieces.lengths))
    is_asked = "spectrum" in options.features or options.frame or options.bands
    if not is_asked and usual < 2 * fft.FRAMES[0]:
        return []
    _check(length, options)
    channels = len(examples.channels.columns)
    rate = options.sample_rate or examples.rows.samples.sample_rate or 1
    # A steady signal has one spectrum, and its level tells much.
    longest = usual if length else usual / 4
    found = [
        _spectrum(length, options, min(longest / 2, 64), 8, mel_at=rate),
        _spectrum(length, options, min(longest, 128), 16),
        _spectrum(length, options, min(longest, 256), 32),
        _spectrum(length, options, longest, 64),
    ]
    # A word or a knock changes as it goes, and may be near or far.
    frame = min(usual / 8, 1.45 * _SPEECH_FRAME_SECONDS * rate if rate >= SOUND_RATE else 256)
    if frame >= fft.FRAMES[0]:
        found += [
            _spectrum(length, options, frame / 2, 16, 6, rate, relative=True),
            _spectrum(length, options, frame, 16, 6, rate, relative=True),
            _spectrum(length, options, frame, 24, 8, rate, relative=True),
        ]
    found = [it for i, it in enumerate(found) if it not in found[:i]]
    found.sort(key=lambda it: it.costs(channels, length).state_bytes)
    return [
        *found[:1],
        *(it for it in found[1:] if it.bands * it.slices * channels <= _MAX_FEATURES),
    ]


def usual_spectrum(channels: int, length: int | None, options: Options) -> Family:
    """With no labels to choose by. It leaves an Uno room to learn."""
    _check(length, options)
    rate, frame = options.sample_rate or 1, 256 / channels
    if length:
        return _spectrum(length, options, frame, 16 if channels == 1 else 8)
    if rate >= SOUND_RATE:
        return _spectrum(None, options, frame / 2, 12, 4, rate, relative=True)
    return _spectrum(None, options, min(frame, max(rate, 100) / 4), 8)


def likely_range(spectrum: Spectrum, length: int | None) -> tuple[int, int]:
    """Of each feature, for `new`: from a code's worth of noise to full scale."""
    frames = spectrum.frames_in_slice(length) if length else 1
    quietest, loudest = (fft.OCTAVE * (fft.FLOOR_OCTAVES + it) for it in (-4, 30))
    low, high = (-_DEPTH, _DEPTH) if spectrum.relative else (quietest, loudest)
    return frames * low, frames * high
