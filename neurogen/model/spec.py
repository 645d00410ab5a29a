"""model.json: everything that decides a model's bits, as data that runs no code."""

import json
import re
from codecs import BOM_UTF8
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from neurogen.boards import find_board
from neurogen.data.marks import Marks, parse_marks
from neurogen.data.states import source_columns
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.limits import MAX_DEGREE
from neurogen.model.consistency import faults
from neurogen.model.evaluation import Evaluation
from neurogen.model.lowering import Blueprint, Program, compose, compose_filter
from neurogen.model.names import check_name
from neurogen.model.streams import Lags, Recurrent, Stream, Windows, unroll
from neurogen.records import Record
from neurogen.rules.rule import Learning
from neurogen.stages.dense import Layer
from neurogen.stages.fir import Taps
from neurogen.stages.hum import Hum
from neurogen.tensors import TensorSpec

FORMAT, _BLOCK = 1, 1 << 14
MAX_BYTES, MAX_LAYERS = 16_000_000, 64
"""Well above what training and importing make. They keep a damaged file from stalling the proof."""


class ModelSpec(Record):
    format: Literal[1] = 1
    name: str
    boards: list[str] = Field(default=[], fail_fast=True)
    classes_of: str | None = None
    """A classifier's target column."""
    labels: list[str] = Field(default=[], fail_fast=True)
    softmax: bool = False
    """Whether the outputs are the classes' probabilities, rather than the last neurons' own."""
    anomaly: Literal[True] | None = None
    """Whether the one output is a score of how unusual the inputs are."""
    unsure: int | None = Field(default=None, ge=1, le=100)
    """The confidence, in percent, below which a classifier gives no class."""
    unnamed_columns: int | None = None
    """How many columns the training file had, if it had no header."""
    missing_text: str | dict[str, list[str]] | None = None
    """What stood for no reading in the log: in every column, or by column."""
    states: dict[str, Annotated[list[str], Field(min_length=2, max_length=64)]] | None = None
    """The words of each column that had them for readings."""
    sample_rate: float | None = Field(default=None, gt=0, le=1e9)
    """A stream's, in hertz."""
    stream: Stream | None = None
    inputs: TensorSpec
    outputs: TensorSpec
    degree: int | None = Field(default=None, ge=2, le=MAX_DEGREE)
    """The highest degree of the inputs' powers and products that the first layer gets."""
    layers: list[Layer] = Field(default=[], max_length=MAX_LAYERS, fail_fast=True)
    filter: Annotated[Taps | Hum, Field(discriminator="kind")] | None = None
    """In place of layers."""
    learning: Learning | None = None
    evaluation: Evaluation | None = None

    @field_validator("name")
    @classmethod
    def _safe_name(cls, name: str) -> str:
        return check_name(name)

    @field_validator("boards")
    @classmethod
    def _known_boards(cls, boards: list[str]) -> list[str]:
        return [find_board(board).name for board in dict.fromkeys(boards)]

    @model_validator(mode="after")
    def _proven(self) -> Self:
        if fault := next(faults(self), None):
            raise ValueError(fault)
        try:
            output, _ = self.program.output, self.outputs.decoders
        except OverflowError as error:
            raise ValueError(f"its arithmetic could overflow: {error}") from error
        if (output.storage, output.frac_bits) != (self.outputs.integer, self.outputs.frac_bits):
            raise ValueError("the outputs' format is not the last layer's")
        return self

    @property
    def classifies(self) -> bool:
        return self.classes_of is not None

    @property
    def levels(self) -> tuple[int, int]:
        """A classifier's output codes for yes and for no."""
        yes, no = (round(level * 2**self.outputs.frac_bits) for level in self.program.levels)
        return yes, no

    @property
    def targets(self) -> list[str]:
        return self.outputs.names if self.classes_of is None else [self.classes_of]

    @property
    def shape(self) -> str:
        if self.filter:
            return f"{len(self.filter.weights)}-1"
        sizes = [len(self.inputs.columns), *(len(layer.bias) for layer in self.layers)]
        if self.layers[0].keeps_inputs:
            sizes = [sizes[0], len(self.layers) - 1, sizes[-1]]
        return "-".join(map(str, sizes))

    @cached_property
    def program(self) -> Program:
        if self.filter and self.learning:
            return compose_filter(self.filter, self.learning)
        tensor = self.inputs
        source = Parameter("in", len(tensor.columns), tensor.frac_bits, tensor.integer)
        head = self.classifies, self.softmax, self.learning, bool(self.anomaly), self.unsure
        feedback = self.stream.feedback if isinstance(self.stream, Recurrent) else None
        return compose(Blueprint(source, self.layers, *head, self.degree or 1, feedback))

    @property
    def sensors(self) -> TensorSpec:
        """The columns that a user supplies."""
        return self.stream.channels if self.stream else self.inputs

    @property
    def log_columns(self) -> list[str]:
        """What it reads from a log, where a column of words may give several inputs."""
        return source_columns(self.sensors.names, self.states or {})

    @property
    def marks(self) -> Marks:
        """What stands for no reading in a log."""
        shared = self.sensors.missing
        return parse_marks(self.missing_text if shared is None else repr(shared))

    @property
    def forecasts(self) -> bool:
        return isinstance(self.stream, Lags) and self.stream.forecasts

    @property
    def answers_by_class(self) -> bool:
        """Whether a run over rows gives classes. An anomaly model's gives its scores."""
        return self.classifies and not self.anomaly

    @property
    def unsupervised(self) -> bool:
        """Whether it can learn from a row that has no target."""
        competes = self.learning is not None and self.learning.rule == "competitive"
        return bool(self.anomaly) or competes or isinstance(self.filter, Hum)

    def with_learning(self, **changes: object) -> "ModelSpec":
        assert self.learning
        return self.replace(learning=self.learning.model_copy(update=changes))

    @property
    def must_save(self) -> bool:
        """Whether its boards need storage for it. A filter learns afresh within moments."""
        return self.learning is not None and self.learning.save is None and not self.filter

    @property
    def terms(self) -> int:
        """How many products an answer takes."""
        weights = (len(layer.bias) * len(layer.weights[0]) for layer in self.layers)
        return len(self.filter.weights) if self.filter else sum(weights)

    def frames(self, codes: Codes) -> tuple[Codes, Codes]:
        """For a recording's codes: each sample that fills the inputs, and those inputs."""
        assert self.stream
        if isinstance(self.stream, Recurrent):
            context_of = partial(Interpreter().call, self.program.functions["context"])
            return np.arange(len(codes)), unroll(codes, self.stream.size, context_of)
        ends, rows = self.stream.frames(codes)
        return ends, self.encode(rows)[0] if isinstance(self.stream, Windows) else rows

    def codes(self, rows: Array) -> Codes:
        """Encode a long log a block at a time, into no wider a type than it needs."""
        codes = np.empty(rows.shape, np.int32 if self.inputs.bits > 16 else np.int16)
        for start in range(0, len(rows), _BLOCK):
            codes[start : start + _BLOCK] = self.encode(rows[start : start + _BLOCK])[0]
        return codes

    def encode(self, rows: Array) -> tuple[Codes, Codes]:
        """Encode inputs as the board does: features as integers, and a context as it is."""
        if isinstance(stream := self.stream, Recurrent):
            codes, flags = stream.channels.encode(rows[:, : -stream.size])
            return np.hstack([codes, rows[:, -stream.size :].astype(np.int64)]), flags
        if isinstance(self.stream, Windows):
            return self.inputs.encode_int(rows.astype(np.int64))
        return self.inputs.encode(rows)

    def to_json(self) -> str:
        text = json.dumps(self.model_dump(exclude_none=True), indent=2)
        # One line per neuron. Strings hold no raw line breaks, so this cannot match inside one.
        numbers = r"\[\n[-+.e\d,\s]+\]"
        return re.sub(numbers, lambda match: json.dumps(json.loads(match[0])), text) + "\n"

    @classmethod
    def load(cls, path: Path) -> Self:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes. A model has at most {MAX_BYTES:,}.")
        try:
            return cls.model_validate_json(
                path.read_bytes().removeprefix(BOM_UTF8).replace(b'fraction":', b'frac_bits":'),
                strict=True,
            )
        except ValidationError as error:
            raise InputError(f"{path} {_fault(error)}") from error


def _fault(error: ValidationError) -> str:
    """Say what is wrong with a file in one short line, whatever text it holds."""
    first = min(error.errors(include_url=False), key=lambda found: found["loc"] != ("format",))
    if first["loc"] == ("format",) and (given := first["input"]) in range(FORMAT + 1, 1000):
        return f"has format {given}, and this neurogen reads format {FORMAT}. Upgrade neurogen."
    place = ".".join(map(str, first["loc"])) or "the file"
    problem = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        problem = "there is no such field, unless in a newer neurogen"
    line = "".join(c if c.isprintable() else " " for c in f"{place}: {problem}".rstrip("."))
    line = line if len(line) <= 300 else f"{line[:100]}...{line[-200:]}"
    return f"is not a usable model: {line}. Restore it from a copy, or make it again."
