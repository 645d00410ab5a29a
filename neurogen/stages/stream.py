"""What the front ends share: stages that make a model's inputs of a stream of samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Codes, Reals
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, Argument, EntryPoint, Program
from neurogen.records import Words
from neurogen.stages.layer import Stage
from neurogen.tensors import TensorSpec

STREAM = Argument("stream", "stream", is_written=True)


@dataclass(frozen=True)
class Costs:
    struct_bytes: int
    work: Mapping[str, float]
    """How often the slowest push does each thing that a target's cost model names."""
    stack_bytes: int = 0
    encoded_from_integers: int = 0
    flash_bytes: int = 0
    """At most what its own C and tables take on an AVR."""
    usual_work: Mapping[str, float] | None = None
    """The mean over all pushes, if that is less than the slowest's."""
    inner_work: Mapping[str, float] | None = None
    """That of the slowest push that gives no answer, likewise."""


class Stream(Stage):
    """`channels` is how a sample is encoded."""

    template, code_bytes = "stages/stream", 400
    finishes: ClassVar[bool] = False
    """Whether ending a recording may fill the inputs."""
    takes_frames: ClassVar[bool] = False
    """Whether a row of data may be all of its inputs, in place of one sample."""
    length: int = Field(default=1, ge=1, le=1)
    """How many samples fill the inputs."""
    hop: int = Field(default=1, ge=1, le=1)
    """How many there are from one answer to the next."""
    forecasts: bool = Field(default=False, le=False)
    """Whether the answer is for a later sample than the newest."""

    @property
    def ahead(self) -> int:
        """By how many samples."""
        return 0

    def learner_entry_points(self) -> list[EntryPoint]:
        """What it adds to the C API if the model learns."""
        return []

    def learner_bytes(self, channels: TensorSpec) -> int:
        """And to its struct."""
        return 0

    @property
    def spacing(self) -> int:
        """The fewest samples from one answer to the next."""
        return self.hop

    @property
    def span(self) -> int:
        """How many samples a usual answer takes."""
        return self.length

    @property
    def c_files(self) -> dict[str, object]:
        """Its further C files' templates, each with the part that it lays out."""
        return {}

    def takes_raw(self, channels: TensorSpec) -> bool:
        """Whether its template has a `take_block`, to which `push_pcm` can give its samples."""
        return False

    @property
    def rest(self) -> int:
        """If answers wait for the motion to be over, at most how many samples they wait."""
        return 0

    def flag_bytes(self, channels: TensorSpec) -> int:
        return 1 + (self.output(channels).missing_code is not None)

    def likeness(self, channels: TensorSpec) -> object:
        """What two front ends must share, for `units` to relate their inputs."""
        return self.kind, self.length

    def output(self, channels: TensorSpec) -> TensorSpec:
        raise NotImplementedError

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        """For one recording's codes: each sample that fills the inputs, and those inputs."""
        raise NotImplementedError

    def finished(self, codes: Codes, channels: TensorSpec, program: Program) -> Codes:
        """The one row of inputs, or none, that `stream_finish` gives after a recording's codes."""
        return np.empty((0, len(self.output(channels).columns)), np.int64)

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        """The same for a log, as rows for `encode`."""
        raise NotImplementedError

    def encode(self, rows: Array, inputs: TensorSpec) -> tuple[Codes, Codes]:
        return inputs.encode(rows)

    def units(self, channels: TensorSpec) -> tuple[Reals | float, Reals | float]:
        """The gain and the offset from the sensors' own units to those of the rows."""
        return 1, 0

    def ranges(self, of_channels: list[tuple[float, float]]) -> list[tuple[float, float]]:
        """Those of the inputs, if they follow from the channels'."""
        return []

    def costs(self, channels: TensorSpec) -> Costs:
        raise NotImplementedError

    def lower(
        self, channels: TensorSpec, source: Parameter, hidden: Node, output: Node
    ) -> list[EntryPoint]:
        """Its part of the C API. `hidden` and `output` are what the model makes of `source`."""
        floats, ints = (Argument("sample", it, "CHANNELS") for it in ("float", "int32_t"))
        codes = Argument("codes", "sample", "CHANNELS", is_written=True)
        start = "Starts a recording. A stream of all zeros, as a static one is, needs no call."
        push = (
            "Takes one sample in sensor units. Returns true when it has filled `in`, which is "
            "otherwise untouched. A missing value starts the stream afresh."
        )
        if self.output(channels).missing_code is not None:
            push += " Each further one, until the next answer, fills `in` with an anomaly."
        block = (
            "The same for `count` samples of ${NAME}_CHANNELS values, interleaved, as from DMA "
            "or I2S. If several of them give answers, `in` has the last. Counts that pass "
            "32767 need stream_push_int."
        )
        pcm = STREAM, Argument("samples", "const int16_t *"), Argument("count", "size_t")
        units = [Argument("units", it.type, it.length) for it in (floats, ints)]
        return [
            EntryPoint("stream_init", "void", (STREAM,), start),
            EntryPoint("stream_push", "bool", (STREAM, floats, IN.written), push),
            EntryPoint("stream_push_int", "bool", (STREAM, ints, IN.written)),
            EntryPoint("stream_push_pcm", "bool", (*pcm, IN.written), block),
            EntryPoint("encode_sample", "uint8_t", (units[0], codes), "What a push does first."),
            EntryPoint("encode_sample_int", "uint8_t", (units[1], codes)),
        ]

    def identity(self) -> list[object]:
        return []

    def _words(self, summary: str, **more: str) -> Words:
        facts = {"stream": self.model_dump(exclude={"features", "families", "context"})}
        return Words(summary=summary, facts=facts, **more)
