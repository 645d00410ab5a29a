"""A trained last layer, and beside it the mean of each class, which a few samples can teach.

The means lie in a frozen projection of the layer's inputs and the model's, in which the samples of
a class scatter alike in every direction. So the nearest mean is a linear discriminant.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32
from neurogen.ir.arranging import Concatenate
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Log2,
    Multiply,
    Scale,
    Select,
    Subtract,
    fit,
    variable,
)
from neurogen.ir.function import Call, Function
from neurogen.ir.node import Constant, Node, Parameter, number
from neurogen.records import Record, Words
from neurogen.stages.dense import Dense, weighted_sum
from neurogen.stages.layer import Layer, Matrix, Row, check_rows
from neurogen.stages.product_unit import log2_table
from neurogen.stages.prototypes import Order, spread_out

FRAC_BITS = 7
"""Of a point, in units of a class's scatter."""
PRODUCT_SHIFT = 8
MAX_COUNT = 15
"""A mean is of about this many of the latest samples, so that it follows drift."""
ADDED = -1
"""In place of the neuron, for a class that the network was not trained on."""
_LOG_FRAC_BITS = 10


class Features(Record):
    """What is projected: any of the model's inputs, and then the last hidden layer."""

    zeros: list[Annotated[int, Field(ge=INT16.low, le=INT16.high)] | None] = []
    """One for each input, if they are used: the code of zero to take its logarithm, else None."""
    hidden: bool = False

    def lower(self, source: Node, hidden: Node) -> Node:
        """Their codes, as whole numbers of 16 bits."""
        parts = [self._inputs(source)] if self.zeros else []
        if not (parts := parts + [_codes(hidden)] * self.hidden):
            raise ValueError("the means are of nothing")
        joined = Concatenate(*parts) if parts[1:] else parts[0]
        note = "inputs or their signed logarithms, then any hidden layer"
        return variable(joined, "features", note, INT16)

    def _inputs(self, source: Node) -> Node:
        if len(self.zeros) != source.size:
            raise ValueError(f"the means take {len(self.zeros)} of {source.size} inputs")
        x = _codes(source)
        if all(zero is None for zero in self.zeros):
            return x
        is_log = Constant(np.array([-(zero is None) for zero in self.zeros]), 0)
        is_log.named("is_log", "0 for an input whose logarithm is taken, else -1")
        zeros = Constant(np.array([zero or 0 for zero in self.zeros]), 0)
        reading = Subtract(x, zeros.named("zero_codes", "The code of a reading of zero"))
        knee = knee_bits(source)
        sign = Select(reading, number(1, 0), number(-1, 0))
        size = Add(Clamp(Multiply(sign, reading), 0), number(1 << knee, 0))
        log = _codes(Log2(size, log2_table()), _LOG_FRAC_BITS)
        log = Subtract(log, number(knee << _LOG_FRAC_BITS, 0))
        return Select(is_log, Multiply(sign, Clamp(log, 0)), x)


def excess_bits(x: Node) -> int:
    """The low bits that its codes lose, to fit an int16."""
    return max(x.high, -x.low - 1, INT16.high).bit_length() - 15


def knee_bits(source: Node) -> int:
    """A logarithm is straight within 2^this codes of zero, which is 1/16 of a spread."""
    return max(source.frac_bits - excess_bits(source) - 4, 0)


def _codes(x: Node, frac_bits: int | None = None) -> Node:
    kept = x.frac_bits - excess_bits(x) if frac_bits is None else frac_bits
    return fit(Scale(x, kept), 0, INT16, rounded=False)


class Projection(Record):
    """From features to a point."""

    features: Features
    weights: Matrix
    bias: Row
    frac_bits: int = Field(ge=0, le=62)
    """Of the weights."""

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        check_rows(self.weights, self.bias)
        return self

    def lower(self, source: Parameter, hidden: Node, number: int) -> Node:
        """One C function serves every caller."""
        given = Parameter("hidden", hidden.size, hidden.frac_bits, hidden.storage)
        x, weights, bias = self.features.lower(source, given), self.weights, self.bias
        sums = weighted_sum(
            x, np.array(weights), self.frac_bits, np.array(bias), number, PRODUCT_SHIFT
        )
        point = fit(sums, FRAC_BITS, INT16, rounded=False)
        point = variable(point, "point", "the features, whitened", INT16)
        pairs: dict[Parameter, Node] = {source: source} if self.features.zeros else {}
        pairs |= {given: hidden} if self.features.hidden else {}
        note = "Where the input lies among the class means."
        return Call(Function("project", tuple(pairs), point, note=note), *pairs.values())


class ClassMeans(Layer):
    kind, code_bytes = "class_means", 1600
    network: Dense
    """The trained layer."""
    neurons: Row
    """Which of its neurons scores each class."""
    projection: Projection
    means: Matrix
    counts: Row
    reach: int = Field(ge=INT32.low, le=INT32.high)
    """These three are as in `Prototypes`."""
    trust: int = Field(ge=INT16.low, le=INT16.high)
    """Above zero the means answer, and otherwise the network does."""
    least_trust: int = Field(ge=INT16.low, le=0)
    unplaced: bool | None = None
    """Whether no data showed where the trained classes lie. The network then always answers for
    them, and an added class wins only near its own mean."""

    @model_validator(mode="after")
    def _a_row_for_each_class(self) -> Self:
        check_rows(self.means, self.counts)
        trained = sorted(it for it in self.neurons if it != ADDED)
        if trained != list(range(len(self.network.bias))) or len(self.neurons) != len(self.means):
            raise ValueError("each class needs a mean, and each neuron a class")
        return self

    @property
    def terms(self) -> int:
        weights = self.projection.weights
        return self.network.terms + len(weights) * (len(weights[0]) + len(self.means))

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes, len(self.means)]

    @property
    def words(self) -> Words:
        return Words(remark=f", with class means in {len(self.means[0])} dimensions")

    def identity(self) -> list[object]:
        return [self.neurons, self.projection.model_dump()]

    def weights_identity(self, frozen: bool) -> list[object]:
        return self.network.weights_identity(frozen=True)

    def with_classes(self, order: Order) -> Self:
        """The trained means now mark where the added classes begin, so they must hold firm."""
        return self.replace(
            neurons=spread_out(self.neurons, order, ADDED),
            means=spread_out(self.means, order, [0] * len(self.means[0])),
            counts=spread_out([MAX_COUNT * bool(it) for it in self.counts], order, 0),
        )

    def with_parameters(self, values: Iterator[Any]) -> Self:
        (reach,), means, counts, (trust,) = values
        return self.replace(reach=reach, means=means, counts=counts, trust=trust)
