"""A graph's operators, as model.json holds them. Each lowers to one or two tensor operations."""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, SerializeAsAny

from neurogen.fixed import INT32, Codes
from neurogen.ir.node import Constant, Node
from neurogen.ir.tensors import convolution, moving, pointwise, pooling
from neurogen.ir.tensors.operation import Shape
from neurogen.ir.tensors.rescaling import Levels, Rescaling, Twice
from neurogen.ir.tensors.window import Padding, Window, padded_shape
from neurogen.limits import MAX_ELEMENTS
from neurogen.records import Tagged
from neurogen.stages.layer import Row, check_rows

_Weights = Annotated[list[int], Field(min_length=1, max_length=MAX_ELEMENTS, fail_fast=True)]


class Tensor(NamedTuple):
    node: Node
    zero: int
    """The code that stands for 0."""


class Operator(Tagged):
    arity: ClassVar[int] = 1
    inputs: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=2)
    """The graph's input is 0, and the result of its first operator 1."""
    shape: list[Annotated[int, Field(ge=1, le=MAX_ELEMENTS)]] = Field(min_length=3, max_length=3)
    """The rows, columns and channels as which it takes them."""

    @property
    def given(self) -> Shape:
        rows, columns, channels = self.shape
        return rows, columns, channels

    @property
    def output(self) -> Shape:
        return self.given

    @property
    def weight_count(self) -> int:
        return 0

    @property
    def terms(self) -> int:
        return 0

    @property
    def elements(self) -> int:
        """Of the largest tensor that it makes."""
        return math.prod(self.output)

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        raise NotImplementedError


def _padded(x: Tensor, shape: Shape, padding: list[int], number: int, *, unsigned: bool) -> Tensor:
    if not any(padding):
        return x
    node = moving.Pad(x.node, shape, padding, x.zero, unsigned)
    return Tensor(node.named(f"padded_{number}", f"{x.node.name}, padded"), node.zero)


class Convolution(Operator):
    kind = "convolution"
    operation: ClassVar[type[convolution.Convolution]] = convolution.Convolution
    window: Window = Window()
    weights: list[_Weights] = Field(min_length=1, max_length=MAX_ELEMENTS, fail_fast=True)
    """For each output channel: by the tap's row, its column and the input's channel."""
    bias: Row
    rescaling: SerializeAsAny[Rescaling]
    levels: Levels
    pool: Window = Window()
    """Of the outputs, only the largest in each of these is kept."""

    @property
    def depth(self) -> int:
        """How many of the input's channels go into one of the output's."""
        return self.shape[2]

    @property
    def kernels(self) -> Codes:
        check_rows(self.weights, self.bias)
        if len(self.weights[0]) != self.window.taps * self.depth:
            raise ValueError("its weights are not one for each tap and channel")
        return np.array(self.weights).reshape(len(self.bias), *self.window.size, self.depth)

    @property
    def output(self) -> Shape:
        return self.pool.output(self.window.output(self.given, len(self.bias)))

    @property
    def weight_count(self) -> int:
        return len(self.weights) * len(self.weights[0])

    @property
    def terms(self) -> int:
        return math.prod(self.window.output(self.given)[:2]) * self.weight_count

    @property
    def elements(self) -> int:
        return max(super().elements, math.prod(padded_shape(self.given, self.window.padding)))

    @property
    def title(self) -> str:
        return "dense" if self.output[:2] == (1, 1) else self.kind

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        padding, weights = self.window.padding, self.kernels
        x = _padded(
            tensors[0], self.given, padding, number, unsigned=True
        )  # So that zeros are skipped.
        shape, window = padded_shape(self.given, padding), self.window.unpadded
        node = self.operation(
            x.node,
            shape,
            x.zero,
            window,
            weights,
            np.array(self.bias),
            self.rescaling,
            self.levels,
            self.pool,
        )
        node.weights.named(f"weights_{number}", f"Operator {number}")
        columns = "bias, and what rescales its sums" if node.has_own_scales else "bias"
        node.channels.named(f"channels_{number}", f"Operator {number}: each channel's {columns}")
        pooled = ", max-pooled" * (self.pool.taps > 1)
        node.named(f"{self.title}_{number}", f"weights_{number} over {x.node.name}{pooled}")
        return Tensor(node, self.levels.zero)


class Depthwise(Convolution):
    kind, operation = "depthwise", convolution.Depthwise

    @property
    def depth(self) -> int:
        if len(self.bias) % self.shape[2] or self.pool != Window():
            raise ValueError("each input channel needs as many outputs as the others, and no pool")
        return 1

    @property
    def title(self) -> str:
        return self.kind


class Pool(Operator):
    window: Window
    levels: Levels

    @property
    def output(self) -> Shape:
        return self.window.output(self.given)

    @property
    def elements(self) -> int:
        return math.prod(padded_shape(self.given, self.window.padding))

    @property
    def terms(self) -> int:
        return math.prod(self.output) * self.window.taps

    def _operation(self, x: Tensor) -> Node:
        raise NotImplementedError

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        (x,), (rows, columns) = tensors, self.window.size
        note = f"the {self.kind.removesuffix('_pool')} of each {rows} x {columns} of {x.node.name}"
        return Tensor(self._operation(x).named(f"pooled_{number}", note), self.levels.zero)


class MaxPool(Pool):
    kind = "max_pool"

    def _operation(self, x: Tensor) -> Node:
        return pooling.MaxPool(x.node, self.given, self.window, x.zero, self.levels)


class AveragePool(Pool):
    kind = "average_pool"

    def _operation(self, x: Tensor) -> Node:
        return pooling.AveragePool(x.node, self.given, self.window, x.zero, self.levels)


class Mean(Pool):
    kind = "mean"
    rescaling: Twice

    def _operation(self, x: Tensor) -> Node:
        return pooling.SumPool(x.node, self.given, self.window, x.zero, self.levels, self.rescaling)


class Pad(Operator):
    kind = "pad"
    padding: Padding

    @property
    def output(self) -> Shape:
        return padded_shape(self.given, self.padding)

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        return _padded(tensors[0], self.given, self.padding, number, unsigned=False)


class Transpose(Operator):
    """Swaps the columns and the channels."""

    kind = "transpose"

    @property
    def output(self) -> Shape:
        return self.shape[0], self.shape[2], self.shape[1]

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        (x,) = tensors
        node = moving.Transpose(x.node, self.given)
        return Tensor(node.named(f"transposed_{number}", f"{x.node.name}, transposed"), x.zero)


class Sum(Operator):
    lift: int = Field(ge=0, le=20)
    """How many bits each input is shifted up, before it is brought to a scale that both share."""
    first: Twice
    rescaling: Twice
    levels: Levels


class Offset(Sum):
    kind = "offset"
    offsets: Row
    """One for each channel, on that scale."""

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        (x,) = tensors
        check_rows([self.offsets], [0])
        offsets = Constant(np.array(self.offsets), 0, INT32)
        offsets.named(f"offsets_{number}", f"Operator {number}: one for each channel")
        terms = [pointwise.Term(x.node, x.zero, self.first)]
        node = pointwise.Residual(
            terms, self.given, self.lift, self.rescaling, self.levels, offsets
        )
        return Tensor(
            node.named(f"sum_{number}", f"{x.node.name} + {offsets.name}"), self.levels.zero
        )


class Add(Sum):
    kind, arity = "add", 2
    second: Twice

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        a, b = tensors
        terms = [pointwise.Term(*a, self.first), pointwise.Term(*b, self.second)]
        node = pointwise.Residual(terms, self.given, self.lift, self.rescaling, self.levels)
        return Tensor(
            node.named(f"sum_{number}", f"{a.node.name} + {b.node.name}"), self.levels.zero
        )


class Table(Operator):
    """Any function of one value, such as an activation."""

    kind = "table"
    codes: Row
    first: int = Field(ge=-(1 << 16), le=1 << 16)
    """How many steps from zero the input of the first entry is."""
    zero: int = Field(ge=-(1 << 15), lt=1 << 15)

    def lower(self, number: int, *tensors: Tensor) -> Tensor:
        (x,) = tensors
        check_rows([self.codes], [0])
        node = pointwise.Translate(x.node, self.given, np.array(self.codes), self.first + x.zero)
        node.table.named(f"table_{number}", f"Operator {number}: the result for each code")
        return Tensor(node.named(f"mapped_{number}", f"table_{number}[{x.node.name}]"), self.zero)
