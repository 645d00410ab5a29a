"""The integer spectrum of a frame: the reference for firmware/spectrum.h, and its tables.

docs/kernels.md describes the algorithm, and argues that nothing overflows.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from neurogen.fixed import Codes

FRAMES = tuple(2**power for power in range(4, 11))
OCTAVE = 256
"""The steps of a level in a doubling of power."""
FLOOR_OCTAVES = 12
"""Level 0 is a mean square of 2^-12 codes, which is below the noise of rounding to codes."""
LEVEL_OFFSET = round(OCTAVE * (FLOOR_OCTAVES - np.log2(12)))
"""The window and the transform together give a band's mean square a gain of 12."""
MAX_LEVEL = OCTAVE * (FLOOR_OCTAVES + 33)
RANGE_BITS = 14
LOGARITHMS = np.rint(OCTAVE * np.log2(1 + np.arange(0.5, 256) / 256)).clip(max=255).astype(int)
"""For each value of the eight bits that follow a leading one."""

_Plane = NDArray[np.int32]
"""One part of each cell, by cell and then by frame."""
_BATCH_SAMPLES = 2**16


@cache
def _turns(frame: int) -> Codes:
    """The angle of each block's twiddle factor, in bins. Block j splits into 2j and 2j + 1."""
    turns = np.full(frame // 4, frame // 8)
    for block in range(2, len(turns)):
        turns[block] = turns[block // 2] // 2 + block % 2 * frame // 4
    return turns


def twiddles(frame: int) -> Codes:
    """The cosine and sine for each block, in Q8. Their magnitudes fit a byte."""
    angles = 2 * np.pi * _turns(frame) / frame
    return np.asarray(np.rint(256 * np.c_[np.cos(angles), np.sin(angles)]).clip(-255, 255), int)


def places(frame: int, bins: Sequence[int]) -> Codes:
    """The cell in which each of these ends. They are from 1 to the Nyquist bin."""
    held = np.c_[_turns(frame), frame // 2 - _turns(frame)].ravel()
    held[:2] = frame // 2, frame // 4
    return np.asarray(np.argsort(held)[np.array(bins) - 1])


def _bit_length(values: NDArray[np.integer]) -> _Plane:
    return np.asarray(np.frexp(values)[1], np.int32)


def _butterfly(a: _Plane, b: _Plane) -> tuple[_Plane, _Plane]:
    """Half of the sum and half of the difference, with rounding errors that cancel."""
    difference = (a - b) >> 1
    return a - difference, difference


def _transform(samples: _Plane) -> tuple[_Plane, _Plane]:
    """The real and imaginary parts of the bins, from 1 to the Nyquist bin."""
    frame, count = samples.shape
    re, im = np.zeros((2, frame // 2, count), np.int32)
    cos, sin = twiddles(frame).astype(np.int32).T[..., None, None]
    first, second = np.split(samples, 2)
    real, odd = first + second, first - second
    half = frame // 4
    while True:
        re[half : 2 * half], im[half : 2 * half] = np.split(odd, 2)
        half //= 2
        if not half:
            break
        x, y = (it.reshape(-1, 2, half, count)[1:] for it in (re, im))
        c, s = cos[1 : len(x) + 1], sin[1 : len(x) + 1]
        turned = (c * x[:, 1] - s * y[:, 1]) >> 8, (s * x[:, 1] + c * y[:, 1]) >> 8
        for part, term in zip((x, y), turned, strict=True):
            part[:, 0], part[:, 1] = _butterfly(part[:, 0], term)
        real, odd = _butterfly(*np.split(real, 2))
    re[0] = real[0] - real[1]
    im[3::2] *= -1  # These bins are beyond the Nyquist bin, and so mirror the ones we want.
    order = places(frame, range(1, frame // 2 + 1))
    return re[order], im[order]


def windowed_bins(frames: Codes) -> tuple[_Plane, _Plane, _Plane]:
    """The parts of the bins between 0 and the Nyquist bin, and each frame's gain in octaves.

    They are those of the frame less its mean, under a Hann window, times 2^gain * 8 / length.
    """
    samples = np.ascontiguousarray(frames.T, np.int32)
    samples = samples - (samples.min(axis=0) & ~3)
    gain = RANGE_BITS - _bit_length(samples.max(axis=0) | 1)
    re, im = (np.pad(it, ((1, 0), (0, 0))) for it in _transform(samples << (gain + 2) >> 2))
    re, im = (it[1:-1] - ((it[:-2] + it[2:]) >> 1) for it in (re, im))
    return re, im, gain


def _levels(frames: Codes, edges: Sequence[int]) -> Codes:
    re, im, gain = windowed_bins(frames)
    powers = (re * re + im * im)[: edges[-1] - 1]
    energies = np.add.reduceat(powers, np.array(edges[:-1]) - 1, dtype=np.int64) | 1
    octaves = _bit_length(energies) - 1
    fractions = LOGARITHMS[(energies << 8 >> octaves) - 256]
    levels: Codes = np.maximum((octaves - 2 * gain) * OCTAVE + fractions + LEVEL_OFFSET, 0)
    return levels.T


def band_levels(codes: Codes, starts: Codes, frame: int, edges: Sequence[int]) -> Codes:
    """For the frame at each start, the level of the bins from each edge up to the next."""
    levels = np.empty((len(starts), len(edges) - 1), np.int64)
    batch = _BATCH_SAMPLES // frame  # So that the work stays in the cache.
    for first in range(0, len(starts), batch):
        which = slice(first, first + batch)
        levels[which] = _levels(codes[starts[which, None] + np.arange(frame)], edges)
    return levels
