"""Normal states that are learned on the board: a mean and a tolerance for each input."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, Integer
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import Add, Clamp, Divide, Multiply, Scale, Subtract, rescale, variable
from neurogen.ir.extremes import Maximum, Minimum
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.rows import RowMaxima
from neurogen.records import Words
from neurogen.stages.layer import Matrix, Row, check_rows
from neurogen.stages.normality import Normality

GUARD_BITS = 12
"""Below an input's code. They collect small steps."""
MIN_COUNT = 16
"""The readings that make a state known, so that a few glitches do not."""
MAX_COUNT, RATIO_FRAC_BITS, MAX_RATIO = 30_000, 8, 16
_COMPARED_BITS = 4


class Boxes(Normality):
    """Each field has a row for each state. An input is normal from its anchor to its mean."""

    kind, code_bytes = "boxes", 2200
    means: Matrix
    tolerances: Matrix
    anchors: Matrix
    """Where the means would be if they had not followed any drift."""
    counts: Row
    warm_up_left: int = Field(ge=INT16.low, le=INT16.high)
    watched: Row | None = None
    """The inputs that they are of, if not all."""

    @classmethod
    def empty(cls, states: int, inputs: int, warm_up: int) -> Self:
        zeros, counts = [[0] * inputs] * states, [0] * states
        return cls(
            means=zeros, tolerances=zeros, anchors=zeros, counts=counts, warm_up_left=warm_up
        )

    @staticmethod
    def most_states(inputs: int, room: int) -> int:
        """That this many bytes can save."""
        return (room - INT16.bytes) // (inputs * (2 * INT32.bytes + INT16.bytes) + INT16.bytes)

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        check_rows([*self.means, *self.tolerances, *self.anchors], 3 * self.counts)
        if not len(self.means) == len(self.tolerances) == len(self.anchors):
            raise ValueError("each state needs its means, tolerances and anchors")
        return self

    @property
    def terms(self) -> int:
        return len(self.means) * len(self.means[0])

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes, len(self.counts)]

    @property
    def words(self) -> Words:
        return Words(remark=f", with room for {len(self.counts)} normal state(s)")

    @property
    def cautions(self) -> list[str]:
        untaught = "This model has learned nothing yet, so it takes any reading as normal."
        return [untaught] * (max(self.counts) < MIN_COUNT)

    def identity(self) -> list[object]:
        return [[self.kind, self.watched]]

    def with_parameters(self, values: Iterator[Any]) -> Self:
        arrays = {name: next(values) for name in ("means", "tolerances", "anchors", "counts")}
        return self.replace(**arrays, warm_up_left=next(values)[0])

    def watching(self, x: Node) -> Node:
        if self.watched:
            indices = Constant(np.array(self.watched), 0).named("watched", "The inputs that count")
            x = variable(Gather(x, indices), "x", "the watched inputs", INT16)
        if len(self.means[0]) != x.size:
            raise ValueError(f"boxes of {len(self.means[0])} values get {x.size} inputs")
        return x


class LiveBoxes:
    """A layer's boxes as state, and how far `x` is from each."""

    def __init__(self, layer: Boxes, x: Node) -> None:
        def field(name: str, note: str, frac_bits: int, storage: Integer) -> StateField:
            start = np.array(getattr(layer, name))
            return StateField(name, note, start, frac_bits, storage, Role.PARAMETER)

        fine = x.frac_bits + GUARD_BITS
        self.state = self.means, self.tolerances, self.anchors, self.counts, self.warm_up_left = (
            field("means", "a row per normal state", fine, INT32),
            field("tolerances", "how far from its mean an input may be", fine, INT32),
            field("anchors", "the means without their drift", x.frac_bits, INT16),
            field("counts", "each state's readings", 0, INT16),
            field("warm_up_left", "the readings still to be taken as normal", 0, INT16),
        )
        self.known = Subtract(Load(self.counts), number(MIN_COUNT, 0))
        """From 0 up for a state that has readings enough."""
        self.ratios = self._ratios(x)

    def _ratios(self, x: Node) -> Node:
        x, mean, anchor, tolerance = (
            rescale(it, x.frac_bits + _COMPARED_BITS, rounded=False)
            for it in (x, *map(Load, (self.means, self.anchors, self.tolerances)))
        )
        beyond = Maximum(Subtract(x, Maximum(mean, anchor)), Subtract(Minimum(mean, anchor), x))
        scaled = rescale(Scale(Clamp(beyond, 0), RATIO_FRAC_BITS), x.frac_bits)
        shares = Divide(scaled, Clamp(tolerance, 1))
        worst = RowMaxima(Clamp(shares, 0, MAX_RATIO << RATIO_FRAC_BITS))
        worst.named("worst", "for each state, the most 256ths of a tolerance that an input is out")
        count = Clamp(Load(self.counts), MIN_COUNT, MAX_COUNT)
        eased = Divide(Multiply(worst, count), Add(count, Constant(MIN_COUNT // 2, 0)))
        ratios = Clamp(Scale(eased, -RATIO_FRAC_BITS), 0, worst.high)
        return ratios.named("ratios", "that share, less where few readings leave it in doubt")
