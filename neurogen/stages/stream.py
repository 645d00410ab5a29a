"""What the front ends share: stages that make a model's inputs of a stream of samples."""

from typing import Any

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Codes, Reals
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, Argument, EntryPoint, Program
from neurogen.stages.layer import Stage
from neurogen.tensors import TensorSpec

STREAM = Argument("stream", "stream", is_written=True)


class Stream(Stage):
    """`channels` is how a sample is encoded."""

    template, code_bytes = "stages/stream", 400

    @property
    def adjective(self) -> str:
        """As in "an Elman network"."""
        return ""

    @property
    def span(self) -> int:
        """How many samples fill the inputs."""
        return 1

    @property
    def stride(self) -> int:
        """How many samples there are from one answer to the next."""
        return 1

    @property
    def is_forecast(self) -> bool:
        """Whether the answer is for the next sample, rather than the newest."""
        return False

    @property
    def summary(self) -> str:
        raise NotImplementedError

    def output(self, channels: TensorSpec) -> TensorSpec:
        raise NotImplementedError

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        """For one recording's codes: each sample that fills the inputs, and those inputs."""
        raise NotImplementedError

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

    def bytes(self, channels: TensorSpec) -> int:
        """The size of its C struct."""
        raise NotImplementedError

    def scratch_bytes(self, channels: TensorSpec) -> tuple[int, int]:
        """The stack that a push takes, and how many inputs it encodes from integers."""
        return 0, 0

    def work(self, channels: int) -> dict[str, int]:
        """How often the slowest push does each thing that a target's cost model names."""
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
        units = [Argument("units", it.type, it.length) for it in (floats, ints)]
        return [
            EntryPoint("stream_init", "void", (STREAM,), start),
            EntryPoint("stream_push", "bool", (STREAM, floats, IN.written), push),
            EntryPoint("stream_push_int", "bool", (STREAM, ints, IN.written)),
            EntryPoint("encode_sample", "uint8_t", (units[0], codes), "What those two do first."),
            EntryPoint("encode_sample_int", "uint8_t", (units[1], codes)),
        ]

    def identity(self) -> list[object]:
        return []

    @property
    def facts(self) -> dict[str, Any]:
        return {"stream": self.model_dump(exclude={"features", "context"})}
