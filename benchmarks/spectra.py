"""The integer spectrum's signal-to-noise ratio against SciPy's float64, on simulated signals.

python benchmarks/spectra.py

It runs the reference, which the tests hold equal to the C on every CPU.
"""

from collections.abc import Iterator

import numpy as np
from scipy import signal

from neurogen.fixed import INT16, Array, Codes, Reals
from neurogen.model.spec import ModelSpec
from neurogen.stages.features import fft
from neurogen.training.features.spectra import linear_edges
from neurogen.verifying.protocol import Batch, Field

KINDS, DECIBELS = ("tones", "noise"), (0, -40)


def typical_frames(kind: str, decibels: int, frame: int, count: int = 8) -> Codes:
    """Each peaks so far below full scale."""
    random, times = np.random.default_rng(frame), np.arange(frame)
    tones = np.sin(random.uniform(0.02, 3.1, (count, 1)) * times + random.uniform(0, 7, (count, 1)))
    waves = tones if kind == "tones" else random.normal(size=(count, frame))
    peak = INT16.high * 10 ** (decibels / 20)
    return np.rint(waves / abs(waves).max(axis=1, keepdims=True) * peak).astype(np.int64)


def extreme_frames(frame: int) -> Codes:
    """Squares that drive bins furthest, spikes, ramps, a constant, and noise of every size."""
    random, times = np.random.default_rng(frame), np.arange(frame)
    bins = 1, 3, frame // 8, frame // 4, frame // 2 - 1, frame // 2
    waves = [np.cos(2 * np.pi * it * times / frame + 0.1) for it in bins]
    signs = [*waves, random.normal(size=frame), times == frame // 2, times != 1, 0 * times]
    squares = np.where(np.array(signs) > 0, INT16.high, INT16.low)
    ramp = np.linspace(INT16.low, INT16.high, frame)
    noises = random.integers(0, 2 ** np.arange(1, 16)[:, None], (15, frame)) - 701
    return np.r_[squares, squares >> 1, squares >> 2, [ramp, ramp[::-1]], noises].astype(np.int64)


def in_blocks(spec: ModelSpec, kind: str, codes: Codes, size: int, room: int) -> Iterator[Batch]:
    """The calls that push these samples, `size` at a time, from a buffer with `room` for more."""
    blocks, (ends, inputs) = codes.reshape(len(codes) // size, -1), spec.frames(codes)
    blocks = np.pad(blocks, ((0, 0), (0, room - size)))
    calls = np.arange(len(blocks))
    count = Field("count", "uint16", np.full((len(calls), 1), size), is_array=False)
    filled = np.isin(calls, ends // size)
    latest = inputs[np.searchsorted(ends // size, calls, "right") - 1]
    result = Field("result", "int16", filled[:, None], is_array=False)
    given = Field("samples", "int16", blocks), count
    gives = result, Field("in", spec.inputs.integer.name, latest, written=filled)
    yield Batch("stream_init", kind)
    yield Batch("stream_push_pcm", kind, given, gives, ordinary=kind == "typical")


def mean_squares(frames: Codes, edges: list[int]) -> tuple[Reals, Reals]:
    """Of each band: SciPy's, and ours."""
    count, frame = frames.shape
    density = signal.periodogram(frames.astype(float), fs=frame, window="hann")[1]
    levels = fft.band_levels(frames.ravel(), np.arange(count) * frame, frame, edges)
    ours = 2.0 ** (levels / fft.OCTAVE - fft.FLOOR_OCTAVES)
    return np.add.reduceat(density[:, : edges[-1]], edges[:-1], axis=1), ours


def _ratio(exact: Array, ours: Array) -> float:
    return float(10 * np.log10(np.sum(abs(exact) ** 2) / np.sum(abs(ours - exact) ** 2)))


def ratios(frames: Codes) -> tuple[float, float]:
    """In decibels: of the complex bins, and of the amplitudes of up to 16 bands."""
    frame = frames.shape[1]
    centred = signal.detrend(frames, type="constant") * signal.get_window("hann", frame)
    re, im, gain = fft.windowed_bins(frames)
    bins = (re - 1j * im) / 2.0**gain * frame / 8
    bands = mean_squares(frames, linear_edges(frame, min(16, frame // 4)))
    return _ratio(np.fft.rfft(centred)[:, 1:-1], bins.T), _ratio(*np.sqrt(bands))


if __name__ == "__main__":
    from measuring import print_heading, print_row

    cases = [(kind, level) for kind in KINDS for level in DECIBELS]
    print_heading("Frame", *(f"{kind.title()}, {level} dB" for kind, level in cases))
    for frame in (16, 64, 256, 1024):
        each = (ratios(typical_frames(*it, frame, 500)) for it in cases)
        print_row(frame, *(f"{bins:.1f}, {bands:.1f}" for bins, bands in each))
