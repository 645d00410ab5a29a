"""Features for where nothing can compare them, and for `new` the range that each may fill."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatchmethod

import numpy as np

from neurogen.quantising.calibration import Statistics
from neurogen.stages.cutting import Cutter
from neurogen.stages.features.family import Family
from neurogen.stages.features.kernels import Kernels
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.shape import MAX_CHANNELS, Shape
from neurogen.stages.features.spectrum import Spectrum
from neurogen.stages.features.stats import Stats
from neurogen.tensors import TensorSpec
from neurogen.training import gates
from neurogen.training.features.courses import course_values, segments, with_kernels
from neurogen.training.features.spectra import SOUND_RATE, likely_range, usual_spectra
from neurogen.training.options import Options

Range = tuple[float, float]
_DETAILS = (8, 4, 96), (6, 3, 48), (6, 2, 32), (4, 2, 24), (4, 1, 16), (3, 1, 12), (2, 1, 8)
"""Levels and travels of each channel, and kernels."""
_POINTS, _SIMULATED, _KNOTS = 24, 50, 8
_STEP = 4 / 3
"""The most that a gesture is likely to move from one of its points to the next, in swings."""


@dataclass(frozen=True)
class Guess:
    """That each channel swings about so many codes from a middle one."""

    channels: int
    middle: int
    swing: float
    options: Options
    pieces: Pieces | None = None
    """Some real ones, if there are any."""

    @classmethod
    def of_pieces(cls, pieces: Pieces, options: Options) -> "Guess":
        codes = pieces.codes
        return cls(codes.shape[1], round(codes.mean()), 2 * float(codes.std()), options, pieces)

    @classmethod
    def of_gestures(
        cls, channels: Sequence[Statistics], sensors: TensorSpec, options: Options
    ) -> "Guess":
        """Through a quarter of its range."""
        first, column = channels[0], sensors.columns[0]
        return cls(
            len(channels), column.typical, (first.high - first.low) * column.gain / 4, options
        )

    def cutter(self) -> Cutter:
        options = self.options
        is_gated = options.trigger or not options.window_length
        share = gates.USUAL_SHARE * is_gated if options.motion is None else options.motion
        level = int(share * self.swing * self.channels / (8 if is_gated else 1))
        if not options.window_length:
            return gates.guessed_gate(level, options.sample_rate)
        return gates.plain_windows(options).replace(
            **{"trigger" if is_gated else "min_motion": level}
        )

    def families(self, usual: str) -> Iterator[list[Family]]:
        """Those that the user named, or else the `usual` one, unless a spectrum is called for."""
        options = self.options
        is_sound = not options.window_length and (options.sample_rate or 0) >= SOUND_RATE
        unnamed = "spectrum" if is_sound or options.frame or options.bands else usual
        return self.named(options.features or [unnamed])

    def named(self, named: Sequence[str]) -> Iterator[list[Family]]:
        """In less and less detail."""
        options, length = self.options, self.options.window_length
        stats: list[Family] = [Stats.suiting(length)] * ("stats" in named)
        spectra = usual_spectra(self.channels, length, options) if "spectrum" in named else []
        fixed = [*stats, *spectra[:1]]
        if not {"shape", "kernels"} & set(named):
            yield from [[*stats, it] for it in spectra] or [stats]
            return
        for levels, travels, kernels in _DETAILS:
            shape = self._shape(
                {"level": [levels], "travel": [travels]} if "shape" in named else {}
            )
            if "kernels" in named:
                shape = with_kernels(shape, self.pieces or self._simulated(), kernels, options.seed)
            yield [*fixed, shape]

    def _shape(self, cuts: dict[str, list[int]]) -> Shape:
        channels = list(range(min(self.channels, MAX_CHANNELS)))
        points = min(self.options.window_length or _POINTS, _POINTS)
        capacity = min(max(course_values(self.options) // len(channels), _POINTS), 2 * _POINTS)
        own = segments(channels, points, cuts)
        return Shape(channels=channels, capacity=capacity // 2 * 2, points=points, segments=own)

    def _simulated(self) -> Pieces:
        """Gestures that run straight from one random place to the next."""
        random, length = np.random.default_rng(0), _KNOTS * _POINTS
        knots = random.normal(self.middle, self.swing / 2, (self.channels, _SIMULATED * _KNOTS))
        times = np.arange(_SIMULATED * length) / _POINTS
        codes = np.transpose([np.interp(times, range(len(it)), it) for it in knots])
        codes = codes.clip(-(2**15), 2**15 - 1).astype(np.int64)
        return Pieces.windows(codes, np.arange(_SIMULATED) * length, length)

    def ranges(self, families: Sequence[Family]) -> list[Range]:
        """Prototypes weigh each feature by its range."""
        return [it for family in families for it in self._ranges(family)]

    @singledispatchmethod
    def _ranges(self, family: Family) -> list[Range]:
        raise NotImplementedError

    @_ranges.register
    def _(self, stats: Stats) -> list[Range]:
        """Frequency is noisy at rest, so it gets a wide one."""
        middle, whole = (
            it * stats.multiple(self.options.window_length) for it in (self.middle, self.swing)
        )
        mean, swings, peaks = (middle - 2 * whole, middle + 2 * whole), (0, whole), (0, 3 * whole)
        return [mean, swings, peaks, peaks, (-whole, whole), swings, (0, 32768)] * self.channels

    @_ranges.register
    def _(self, spectrum: Spectrum) -> list[Range]:
        each = likely_range(spectrum, self.options.window_length)
        return [each] * len(spectrum.sources(self.channels))

    @_ranges.register
    def _(self, shape: Shape) -> list[Range]:
        return self._of_segments(shape)

    @_ranges.register
    def _(self, family: Kernels) -> list[Range]:
        extremes = family.describe(self._simulated())[:, -len(family.kernels) :]
        return self._of_segments(family) + [
            (0, it.size) if it.pool == "count" else (-reach, reach)
            for it, reach in zip(family.kernels, abs(extremes).max(axis=0) + 1.0, strict=True)
        ]

    def _of_segments(self, shape: Shape) -> list[Range]:
        low, high = self.middle - 2 * self.swing, self.middle + 2 * self.swing
        return [
            (low * it.size, high * it.size)
            if it.measure == "level"
            else (0, _STEP * self.swing * (it.size - 1))
            for it in shape.segments
        ]
