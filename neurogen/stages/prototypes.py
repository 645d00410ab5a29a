"""Classes as points, of which the nearest wins. They are in RAM, where their rules move them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT32, Array, Reals
from neurogen.ir.elementwise import Clamp, Select, Subtract, times, variable
from neurogen.ir.linear import Accumulate, Attract, Distances
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest
from neurogen.records import Words
from neurogen.stages.formats import NEAR, Calibration, Encoded, Width
from neurogen.stages.layer import FloatLayer, Layer, Matrix, Row, check_rows
from neurogen.stages.rounding import stored_weights

_MAX_TRAINED_COUNT = 255
"""Few enough that samples on the device still count."""


class Prototypes(Layer):
    kind = "prototypes"
    means: Matrix
    counts: Row
    """How many samples each mean is of."""
    frac_bits: int = Field(ge=0, le=46)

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

    def with_parameters(self, values: Iterator[Any]) -> Self:
        return self.replace(means=next(values), counts=next(values))


class Points:
    """A layer's means as state, and their distances from `x`."""

    def __init__(self, layer: Prototypes, x: Node) -> None:
        means, counts, role = np.array(layer.means), np.array(layer.counts), Role.PARAMETER
        if means.shape[1] != x.size:
            raise ValueError(f"points of {means.shape[1]} values get {x.size} inputs")
        self.x = x
        self.means = StateField("means", "a row per class", means, layer.frac_bits, INT32, role)
        self.counts = StateField("counts", "each class's samples", counts, 0, INT32, role)
        self.taught = Subtract(Clamp(Load(self.counts), 0, 1), number(1, 0))
        """0 for a class that has samples, else -1."""
        self.distances = Distances(Load(self.means), x).named("distances", f"|{x.name} - mean|^2")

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

    def move(self, chosen: Node, share: Node) -> list[Node]:
        move = Attract(self.means, share, self.x)
        move.named("means", f"means += share ({self.x.name} - means)")
        return [move, Accumulate(self.counts, chosen).named("counts", "counts += chosen")]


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
        counts = np.minimum(self.counts, _MAX_TRAINED_COUNT).astype(int)
        return Prototypes(means=means.tolist(), counts=counts.tolist(), frac_bits=frac_bits), x
