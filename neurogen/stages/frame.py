"""A front end whose inputs are a whole frame of samples, oldest first, as a convolution takes."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames, cut_recordings
from neurogen.fixed import Array, Codes
from neurogen.ir.program import Program
from neurogen.limits import MAX_WINDOW
from neurogen.records import Words
from neurogen.stages.stream import Costs, Stream
from neurogen.tensors import TensorSpec


class Frame(Stream):
    kind, template, takes_frames = "frame", "stages/frame", True
    length: int = Field(ge=2, le=MAX_WINDOW)
    hop: int = Field(ge=1, le=MAX_WINDOW)
    channels_first: bool = False
    """Whether all of one channel's samples come before the next channel's, as in PyTorch."""

    @property
    def words(self) -> Words:
        summary = f"an answer for the last {self.length} samples, every {self.hop}"
        return self._words(summary)

    def channels(self, width: int) -> Codes:
        """For each of a frame's values, its channel."""
        each = np.arange(width)
        return each // self.length if self.channels_first else each % (width // self.length)

    def output(self, channels: TensorSpec) -> TensorSpec:
        if self.hop > self.length:
            raise ValueError("a frame skips no samples")
        own = [it.replace(name="x", missing=None) for it in channels.columns]
        shape = [self.length, len(own)][:: -1 if self.channels_first else 1]
        if all(it == own[0] for it in own):
            return channels.replace(shape=shape, columns=own[:1])
        each = self.channels(self.length * len(own)) if self.channels_first else range(len(own))
        columns = [own[channel].named(f"x{i}") for i, channel in enumerate(each)]
        return channels.replace(shape=shape, columns=columns)

    def _framed(self, samples: Array) -> tuple[Codes, Array]:
        ends = np.arange(self.length - 1, len(samples), self.hop)
        frames = samples[ends[:, None] + np.arange(1 - self.length, 1)]
        frames = frames.swapaxes(1, 2) if self.channels_first else frames
        return ends, frames.reshape(len(ends), self.length * samples.shape[1])

    def _as_log(self, frames: Dataset, channels: TensorSpec) -> Dataset:
        """Each row is a whole frame, and becomes a recording."""
        rows = frames.inputs
        if self.channels_first:
            rows = rows.reshape(len(rows), -1, self.length).swapaxes(1, 2)
        each = np.arange(len(rows)).repeat(self.length)
        log = replace(frames, inputs=rows[:, :0])[each]
        samples = rows.reshape(len(each), -1)
        return replace(log, input_names=channels.names, inputs=samples, recording_ids=each)

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        return self._framed(codes)

    def rows(self, log: Dataset) -> Frames:
        return cut_recordings(log, self.length, "the network", self._framed, noun="frames")

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        is_log = log.inputs.shape[1] == len(channels.columns)
        return self.rows(log if is_log else self._as_log(log, channels))

    def costs(self, channels: TensorSpec) -> Costs:
        count = len(channels.columns)
        each, whole = {"move_lag": count}, {"move_lag": count * (self.length + 1)}
        usual = {"move_lag": count * (1 + self.length / self.hop)}
        size = self.length * count * channels.integer.bytes + 6
        return Costs(size, whole, usual_work=usual, inner_work=each)
