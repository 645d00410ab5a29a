"""A front end whose inputs are the last few samples, newest first."""

import numpy as np
from pydantic import Field

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames, cut_recordings
from neurogen.fixed import Array, Codes
from neurogen.ir.program import Program
from neurogen.limits import MAX_LAGS
from neurogen.records import Words
from neurogen.stages.stream import Costs, Stream
from neurogen.tensors import TensorSpec


class Lags(Stream):
    kind, template = "lags", "stages/lags"
    length: int = Field(ge=1, le=MAX_LAGS + 1)
    forecasts: bool

    @property
    def words(self) -> Words:
        which = "next" if self.forecasts else "newest"
        summary = f"the last {self.length} samples, for the {which}"
        return self._words(summary, smaller="{} or --lags")

    def _names(self, channels: list[str]) -> list[str]:
        ages = range(self.forecasts, self.forecasts + self.length)
        return [f"{name} {age} ago" if age else name for age in ages for name in channels]

    def output(self, channels: TensorSpec) -> TensorSpec:
        pairs = zip(channels.columns * self.length, self._names(channels.names), strict=True)
        return channels.replace(columns=[it.named(name) for it, name in pairs])

    def _lagged(self, samples: Array) -> Array:
        count, starts = max(len(samples) - self.length + 1, 0), reversed(range(self.length))
        return np.hstack([samples[start : start + count] for start in starts])

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        return np.arange(self.length - 1, len(codes)), self._lagged(codes)

    def rows(self, log: Dataset, *, scored: bool = True) -> Frames:
        """A forecast goes with the row that it is for. Unless `scored`, there may be none yet."""
        span = self.length + self.forecasts

        def frames(samples: Array) -> tuple[Codes, Array]:
            known = samples[: len(samples) - self.forecasts]
            return np.arange(span - 1, len(samples)), self._lagged(known)

        needed, names = span if scored else self.length, self._names(log.input_names)
        lags = {"channels": len(log.input_names), "forecasts": self.forecasts}
        return cut_recordings(log, needed, f"--lags {span - 1}", frames, input_names=names, **lags)

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        return self.rows(log, scored=False)

    def ranges(self, of_channels: list[tuple[float, float]]) -> list[tuple[float, float]]:
        return of_channels * self.length

    def costs(self, channels: TensorSpec) -> Costs:
        values = self.length * len(channels.columns)
        return Costs(values * channels.integer.bytes + 4, {"move_lag": values})
