"""A front end whose inputs are the last few samples, newest first."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames, cut_recordings
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.ir.program import IN, Argument, EntryPoint, Program
from neurogen.limits import MAX_HORIZON, MAX_LAGS
from neurogen.records import Words
from neurogen.stages.stream import Costs, Stream
from neurogen.tensors import TensorSpec

RECALL = EntryPoint(
    "stream_recall",
    "bool",
    (Argument("stream", "stream"), IN.written),
    "Call before pushing a sample, to learn from it: fills `in` with the inputs from which it was "
    "forecast, ${NAME}_HORIZON samples ago. Returns false if the recording is not yet that long.",
)


class Lags(Stream):
    kind, template = "lags", "stages/lags"
    length: int = Field(ge=1, le=MAX_LAGS + 1)
    forecasts: bool
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)
    """How many samples after the newest a forecast is for, if not one."""

    @model_validator(mode="after")
    def _is_a_forecast(self) -> Self:
        if self.horizon and not self.forecasts:
            raise ValueError("only a forecast has a horizon")
        return self

    @classmethod
    def of(cls, log: Dataset, lags: int, horizon: int) -> Self:
        """It forecasts if the targets are among the inputs."""
        past = [target in log.input_names for target in log.target_names]
        if any(past) != all(past):
            raise InputError("With --lags, name every --target in --inputs, or none.")
        if all(past):
            return cls(length=lags, forecasts=True, horizon=horizon if horizon > 1 else None)
        if horizon > 1:
            raise InputError(
                "--horizon is for a forecast, whose --target is a quantity and is among the "
                "--inputs. " + ("This model gives classes." if log.labels else "Name it there too.")
            )
        return cls(length=lags + 1, forecasts=False)

    @property
    def ahead(self) -> int:
        return self.horizon or int(self.forecasts)

    @property
    def answered(self) -> str:
        """The sample that an answer is for, in words."""
        near = {0: "the newest", 1: "the next"}
        return near.get(self.ahead, f"the one {self.ahead} after the newest")

    @property
    def words(self) -> Words:
        summary = f"the last {self.length} samples, for {self.answered}"
        words = self._words(summary, smaller="{} or --lags")
        return replace(words, facts={"stream": self.model_dump() | {"horizon": self.ahead}})

    def _names(self, channels: list[str]) -> list[str]:
        """Ages count from the answer's sample, so each horizon has an identity of its own."""
        ages = range(self.ahead, self.ahead + self.length)
        return [f"{name} {age} ago" if age else name for age in ages for name in channels]

    def output(self, channels: TensorSpec) -> TensorSpec:
        pairs = zip(channels.columns * self.length, self._names(channels.names), strict=True)
        return channels.replace(columns=[it.named(name) for it, name in pairs])

    def _lagged(self, samples: Array) -> Array:
        """The rows overlap in memory, so they take no more than the samples do."""
        channels = samples.shape[1]
        if len(samples) < self.length:
            return np.empty((0, self.length * channels), samples.dtype)
        newest_first = samples[::-1].ravel()
        return sliding_window_view(newest_first, self.length * channels)[::-channels]

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        return np.arange(self.length - 1, len(codes)), self._lagged(codes)

    def rows(self, log: Dataset, *, scored: bool = True) -> Frames:
        """A forecast goes with the row that it is for. Unless `scored`, there may be none yet."""
        span = self.length + self.ahead

        def frames(samples: Array) -> tuple[Codes, Array]:
            known = samples[: max(len(samples) - self.ahead, 0)]
            return np.arange(span - 1, len(samples)), self._lagged(known)

        needed, names = span if scored else self.length, self._names(log.input_names)
        lags = {"channels": len(log.input_names), "horizon": self.ahead}
        option = f"--lags {self.length - (not self.forecasts)}"
        option += f" with --horizon {self.ahead}" * (scored and self.ahead > 1)
        return cut_recordings(log, needed, option, frames, input_names=names, **lags)

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        return self.rows(log, scored=False)

    def ranges(self, of_channels: list[tuple[float, float]]) -> list[tuple[float, float]]:
        return of_channels * self.length

    def costs(self, channels: TensorSpec) -> Costs:
        values = self.length * len(channels.columns)
        return Costs(values * channels.integer.bytes + 4, {"move_lag": values})

    def learner_entry_points(self) -> list[EntryPoint]:
        """One step ahead, the inputs to learn from are still those of the last push."""
        return [RECALL] * (self.ahead > 1)

    def learner_bytes(self, channels: TensorSpec) -> int:
        return max(self.ahead - 1, 0) * len(channels.columns) * channels.integer.bytes
