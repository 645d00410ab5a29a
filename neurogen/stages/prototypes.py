"""Classes as points, of which the nearest wins. They are in RAM, where their rules move them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, Array, Integer, Reals
from neurogen.ir.elementwise import Clamp, Select, Subtract, rescale, times, variable
from neurogen.ir.linear import Accumulate, Attract, Distances
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.points import MoveRow, RowDistances
from neurogen.ir.reductions import Largest
from neurogen.records import Words
from neurogen.stages.formats import NEAR, Calibration, Encoded, Width
from neurogen.stages.layer import FloatLayer, Layer, Matrix, Row, check_rows
from neurogen.stages.rounding import stored_weights

MAX_COUNT = 255
"""Few enough that samples on the device still count."""
_MAX_SHORT_INPUTS = 63
"""The distances of that many leave an int32 room to compare them."""
STALE = -1
"""The count of a mean that still answers, but that the next sample of its class replaces."""
REACH_BITS = 3
"""A class reaches to 2^this times the usual squared distance of a sample from its mean."""


Order = Sequence[int | None]
"""For each class, its number before some were added, or None for one of those."""
_Item = TypeVar("_Item")


def spread_out(items: Sequence[_Item], order: Order, added: _Item) -> list[_Item]:
    return [added if old is None else items[old] for old in order]


def has_mean(counts: StateField) -> Node:
    """Negative for a class that has never had a sample."""
    count = Clamp(Load(counts), STALE, 1)
    return Select(Load(counts), Subtract(count, number(1, 0)), number(0, 0))


class Prototypes(Layer):
    kind = "prototypes"
    means: Matrix
    counts: Row
    """How many samples each mean is of."""
    frac_bits: int = Field(ge=0, le=46)
    reach: int | None = Field(default=None, ge=INT32.low, le=INT32.high)
    """As a squared distance, beyond which a sample is an outlier. With none, no sample is."""
    by_scatter: bool | None = None
    """Whether confidence goes by how the samples scatter, since no rows gave the inputs a scale."""
    short: bool | None = None
    """Whether the means have 16 bits and not 32, so that a board can save twice as many."""

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        check_rows(self.means, self.counts)
        return self

    @property
    def terms(self) -> int:
        return len(self.means) * len(self.means[0])

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes, len(self.counts)]

    @property
    def words(self) -> Words:
        return Words(adjective="distance-unit")

    def identity(self) -> list[object]:
        return []

    def weights_identity(self, frozen: bool) -> list[object]:
        return [["linear", "distance", (self.frac_bits, 0, 14), None]]

    @property
    def unscreened(self) -> Self:
        return self.replace(reach=None, by_scatter=None)

    @property
    def integer(self) -> Integer:
        return INT16 if self.short else INT32

    @property
    def can_shorten(self) -> bool:
        return self.reach is not None and len(self.means[0]) <= _MAX_SHORT_INPUTS

    @property
    def shortened(self) -> Self:
        assert self.reach is not None
        size, frac_bits = len(self.means[0]), self.frac_bits - 16
        means = (np.array(self.means) >> 16).tolist()
        short = self.replace(means=means, frac_bits=frac_bits, short=True)
        given = Parameter("x", size, frac_bits, INT16)
        old, new = (Points(it, given).distances.frac_bits for it in (self, short))
        return short.replace(reach=int(min(math.ldexp(self.reach, new - old), INT32.high)))

    def with_classes(self, order: Order) -> Self:
        means = spread_out(self.means, order, [0] * len(self.means[0]))
        return self.replace(means=means, counts=spread_out(self.counts, order, 0))

    def with_parameters(self, values: Iterator[Any]) -> Self:
        if self.short:
            return self.replace(reach=next(values)[0], means=next(values), counts=next(values))
        learned = self.replace(means=next(values), counts=next(values))
        return learned if self.reach is None else learned.replace(reach=next(values)[0])


class Points:
    """A layer's means as state, and their distances from `x`."""

    def __init__(self, layer: Prototypes, x: Node) -> None:
        means, counts, role = np.array(layer.means), np.array(layer.counts), Role.PARAMETER
        if means.shape[1] != x.size:
            raise ValueError(f"points of {means.shape[1]} values get {x.size} inputs")
        self.x = x
        self.means = StateField(
            "means", "a row per class", means, layer.frac_bits, layer.integer, role
        )
        self.counts = StateField("counts", "each class's samples", counts, 0, layer.integer, role)
        has_samples = Subtract(Clamp(Load(self.counts), 0, 1), number(1, 0))
        self.taught = has_samples if layer.reach is None else has_mean(self.counts)
        """0 for a class that has samples, else -1."""
        distances = RowDistances if layer.short else Distances
        self.distances: Node = distances(Load(self.means), x).named(
            "distances", f"|{x.name} - mean|^2"
        )

    def closeness(self, if_untaught: Node) -> Node:
        return Select(self.taught, times(self.distances, -1), if_untaught)

    def scores(self) -> Node:
        last = Constant(-self.distances.high - 1, self.distances.frac_bits, real=-1e30)
        note = "-distance, or less for a class with no samples"
        return variable(self.closeness(last), "scores", note, INT32)

    def or_none(self, best: Node) -> Node:
        """Make the class -1 until something has been taught."""
        taught = variable(self.taught, "taught", "0 for a class with samples, else -1")
        any_taught = Largest(taught).named("any", "0 if there is such a class")
        return Select(any_taught, best, number(-1, 0)).named("nearest", "the best class, or -1")

    def move(self, share: Node) -> Node:
        if self.means.storage != INT32:
            raise ValueError("short means are taught only by the prototype rule, with a reach")
        move = Attract(self.means, share, self.x)
        return move.named("means", f"means += share ({self.x.name} - means)")

    def move_row(self, row: Node, share: Node) -> Node:
        """For short means."""
        share = variable(rescale(share, MoveRow.shift), "share", "how far the mean moves")
        move = MoveRow(self.means, row, share, self.x)
        return move.named("means", f"the class's mean += share ({self.x.name} - mean)")

    def count(self, chosen: Node) -> Node:
        return Accumulate(self.counts, chosen).named("counts", "counts += chosen")


@dataclass(frozen=True)
class FloatPrototypes(FloatLayer):
    """Each row of its matrix is a mean, and then how many samples that is of."""

    @property
    def counts(self) -> Array:
        return self.matrix[:, -1]

    def net(self, x: Array) -> Array:
        closeness = 2 * self.weights @ x - (self.weights**2).sum(axis=1, keepdims=True)
        return np.where(self.counts[:, None] > 0, closeness, -1e30)

    def with_samples(self, inputs: Reals, chosen: Reals) -> Self:
        """Add rows to the running means of their classes, which `chosen` marks with ones."""
        counts = self.counts + chosen.sum(axis=0)
        totals = self.weights * self.counts[:, None] + chosen.T @ inputs
        means = totals / np.maximum(counts, 1)[:, None]
        return replace(self, matrix=np.column_stack([means, counts]))

    def widths(self, has_data: bool) -> list[Width]:
        return [Width(16, 16, 8, NEAR), Width(16, 16, 8)] if has_data else [Width(16, 16, 4)]

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        x, frac_bits = calibration.x, calibration.x.frac_bits + 16
        means = stored_weights((self.weights - x.zero) / x.unit, frac_bits, x.integer.bits)
        counts = np.minimum(self.counts, MAX_COUNT).astype(int)
        layer = Prototypes(means=means.tolist(), counts=counts.tolist(), frac_bits=frac_bits)
        given = Parameter("x", means.shape[1], x.frac_bits, INT16)
        reach = np.ldexp(self._reach(calibration), Points(layer, given).distances.frac_bits)
        by_scatter = None if calibration.inputs.size else True
        return layer.replace(reach=int(min(reach, INT32.high)), by_scatter=by_scatter), x

    def _reach(self, calibration: Calibration) -> float:
        """With no rows, a guess that takes in a broad class, but not one input at its limit."""
        if not calibration.inputs.size:
            return 2 * math.sqrt(self.weights.shape[1])
        counts, rows = self.counts, calibration.inputs
        between = counts @ ((self.weights - rows.mean(axis=1)) ** 2).sum(axis=1) / counts.sum()
        return math.ldexp(max(rows.var(axis=1).sum() - between, 0), REACH_BITS)
