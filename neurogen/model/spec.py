"""A model as a pipeline: everything that decides its bits, as data that runs no code."""

import json
import re
from functools import cached_property, reduce
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from neurogen.boards import find_board
from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.marks import Marks, parse_marks
from neurogen.data.states import source_columns
from neurogen.fixed import Array, Codes
from neurogen.heads.head import Head
from neurogen.ir.node import Role
from neurogen.ir.program import Program
from neurogen.limits import MAX_STORED_WEIGHTS
from neurogen.metrics.evaluation import Evaluation
from neurogen.model.interface import RECALIBRATE
from neurogen.model.lowering import lower
from neurogen.model.names import check_name
from neurogen.model.singly import Singly
from neurogen.records import Record, Tagged
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Rule
from neurogen.stages.dead_samples import cut_with_dead_samples
from neurogen.stages.layer import Layer, Stage
from neurogen.stages.stream import Stream
from neurogen.tensors import TensorSpec

MAX_LAYERS = 64
"""Above what training and importing make. It keeps a damaged file from stalling the proof."""
VALUES_AT_ONCE = 1 << 19


class Context(Record):
    """What a model is for, and where it came from."""

    name: str
    boards: list[str] = Field(default=[], fail_fast=True)
    unnamed_columns: int | None = None
    """How many columns the training file had, if it had no header."""
    missing_text: str | dict[str, list[str]] | None = None
    """What stood for no reading in the log: in every column, or by column."""
    states: dict[str, Annotated[list[str], Field(min_length=2, max_length=64)]] | None = None
    """The words of each column that had them for readings."""
    sample_rate: float | None = Field(default=None, gt=0, le=1e9)
    """A stream's, in hertz."""
    evaluation: Evaluation | None = None

    @field_validator("name")
    @classmethod
    def _safe_name(cls, name: str) -> str:
        return check_name(name)

    @field_validator("boards")
    @classmethod
    def _known_boards(cls, boards: list[str]) -> list[str]:
        return [find_board(board).name for board in dict.fromkeys(boards)]


class ModelSpec(Context):
    format: Literal[2] = 2
    sensors: TensorSpec
    """The columns that a user supplies."""
    frontend: SerializeAsAny[Stream] | None = None
    layers: list[SerializeAsAny[Layer]] = Field(min_length=1, max_length=MAX_LAYERS, fail_fast=True)
    head: SerializeAsAny[Head]
    rule: SerializeAsAny[Rule] | None = None

    @model_validator(mode="after")
    def _proven(self) -> Self:
        if (count := sum(it.weight_count for it in self.layers)) > MAX_STORED_WEIGHTS:
            raise ValueError(f"it has {count:,} weights, and the limit is {MAX_STORED_WEIGHTS:,}")
        if self.forecasts and not {*self.targets} <= {*self.sensors.names}:
            raise ValueError("a forecast's targets are among its channels")
        self.head.check(self.layers, bool(self.frontend))
        if self.rule:
            self.rule.check(self.layers, self.head)
        try:
            _ = self.program, self.outputs.decoders
        except OverflowError as error:
            raise ValueError(f"its arithmetic could overflow: {error}") from error
        return self

    @cached_property
    def program(self) -> Program:
        return lower(self)

    @cached_property
    def inputs(self) -> TensorSpec:
        """What the first layer gets."""
        return self.frontend.output(self.sensors) if self.frontend else self.sensors

    @property
    def outputs(self) -> TensorSpec:
        return self.head.outputs

    @property
    def stages(self) -> list[Stage]:
        return [*filter(None, [self.frontend]), *self.layers]

    @property
    def parts(self) -> list[Tagged]:
        return [*filter(None, [self.singly]), *self.stages, self.head, *filter(None, [self.rule])]

    @property
    def labels(self) -> list[str]:
        return self.head.classes

    @property
    def targets(self) -> list[str]:
        return self.head.targets

    @property
    def forecasts(self) -> bool:
        return self.frontend is not None and self.frontend.forecasts

    @property
    def horizon(self) -> int:
        """How many samples after the newest its answer is for."""
        return self.frontend.ahead if self.frontend else 0

    @property
    def learns_late(self) -> bool:
        """Whether it gives more answers before the truth of one comes."""
        return self.rule is not None and self.horizon > 1

    @property
    def shape(self) -> str:
        first = [len(self.inputs.columns)]
        return "-".join(
            map(str, reduce(lambda so_far, it: it.add_to_shape(so_far), self.layers, first))
        )

    @property
    def terms(self) -> int:
        return sum(layer.terms for layer in self.layers)

    @property
    def weight_bits(self) -> int:
        """Of the largest table of them that stays in flash."""
        nodes = (
            node
            for it in self.program.functions.values()
            for own in (it, *it.callees)
            for node in own.nodes
        )
        tables = (it for node in nodes for it in node.tables if it.name.startswith("weights"))
        return max(((it.codes.size, it.storage.bits) for it in tables), default=(0, 16))[1]

    @property
    def rate(self) -> Rate | None:
        """How its learner holds a rate, if it has one."""
        return next(map(Rate, self.program.fields(Role.SETTING)), None)

    @property
    def can_recalibrate(self) -> bool:
        return RECALIBRATE.name in self.program.entry_points

    @property
    def must_save(self) -> bool:
        return self.rule is not None and self.rule.must_save

    @property
    def log_columns(self) -> list[str]:
        """What it reads from a log, where a column of words may give several inputs."""
        return source_columns(self.sensors.names, self.states or {})

    @property
    def row_widths(self) -> list[int]:
        """How many values a row of data may have: a sample's, or all of a frame's."""
        whole = [self.inputs] if self.frontend and self.frontend.takes_frames else []
        return [len(it.columns) for it in (self.sensors, *whole)]

    @property
    def example_shape(self) -> list[int]:
        """Of the widest row."""
        whole = self.inputs if len(self.row_widths) > 1 else self.sensors
        return whole.shape or [len(whole.columns)]

    @property
    def singly(self) -> Singly | None:
        return Singly() if not self.frontend and Singly.suits(self.inputs) else None

    @property
    def floats_held(self) -> int:
        """How many readings a sketch holds in their own units."""
        return 1 if self.singly else len(self.sensors.columns)

    @property
    def keeps_reading(self) -> bool:
        """Whether a sketch has its encoded inputs among its variables, not on its stack."""
        return bool(self.frontend or self.singly)

    @property
    def marks(self) -> Marks:
        """What stands for no reading in a log."""
        shared = self.sensors.missing
        return parse_marks(self.missing_text if shared is None else repr(shared))

    def current(self, name: str) -> str:
        """The entry point that does this with a learner's weights, if there is a learner."""
        return f"learner_{name}" if f"learner_{name}" in self.program.entry_points else name

    def with_rule(self, **changes: object) -> "ModelSpec":
        assert self.rule
        return self.replace(rule=self.rule.replace(**changes))

    def with_unsure(self, percent: int | None) -> "ModelSpec":
        same = percent == self.head.unsure_below
        return self if same else self.replace(head=self.head.with_unsure(percent))

    def framed(self, data: Dataset) -> Dataset:
        """The rows that any front end makes of a log."""
        if not self.frontend or isinstance(data, Frames):
            return data
        if self.inputs.missing_code is not None:
            return cut_with_dead_samples(self.frontend, data, self.sensors, self.program)
        return self.frontend.cut(data, self.sensors, self.program)

    def frames(self, codes: Codes) -> tuple[Codes, Codes]:
        """For a recording's codes: each sample that fills the inputs, and those inputs."""
        assert self.frontend
        return self.frontend.frames(codes, self.sensors, self.program)

    def finished(self, codes: Codes) -> Codes:
        """The one row of inputs, or none, that ending that recording then gives."""
        assert self.frontend
        return self.frontend.finished(codes, self.sensors, self.program)

    def encode(self, rows: Array) -> tuple[Codes, Codes]:
        """Encode framed rows as the board does."""
        return (
            self.frontend.encode(rows, self.inputs) if self.frontend else self.inputs.encode(rows)
        )

    def codes(self, rows: Array) -> Codes:
        """Encode a long log a block at a time, into no wider a type than it needs."""
        codes = np.empty(rows.shape, np.int32 if self.inputs.bits > 16 else np.int16)
        size = VALUES_AT_ONCE // rows.shape[1] + 1
        for start in range(0, len(rows), size):
            codes[start : start + size] = self.encode(rows[start : start + size])[0]
        return codes

    def to_json(self) -> str:
        fields = self.model_dump(exclude_none=True)
        last = {"evaluation": fields.pop("evaluation")} if self.evaluation else {}
        text = json.dumps({"format": self.format} | fields | last, indent=2)
        # One line per neuron. Strings hold no raw line breaks, so this cannot match inside one.
        numbers = r"\[\n[-+.e\d,\s]+\]"
        return re.sub(numbers, lambda match: json.dumps(json.loads(match[0])), text) + "\n"
