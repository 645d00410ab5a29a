"""A network's steps in real numbers, and the operator that each becomes once it has its codings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from neurogen.fixed import Array, Codes, Reals
from neurogen.importing.graph.coding import UNLIMITED, Coding, Limits, rounded
from neurogen.ir.tensors.operation import Shape
from neurogen.ir.tensors.rescaling import Rescaling, Twice
from neurogen.ir.tensors.window import Window, convolved, convolved_depthwise, padded, padded_shape
from neurogen.stages.graph import operators
from neurogen.stages.graph.operators import Operator


@dataclass(eq=False, kw_only=True)
class Step:
    """As it stands, this is the network's input."""

    keeps_coding: ClassVar[bool] = False
    """Whether its outputs are on its input's scale."""
    can_clip: ClassVar[bool] = True
    inputs: list["Step"] = field(default_factory=list)
    shape: Shape
    """As which it takes them."""
    limits: Limits = UNLIMITED
    coding: Coding | None = None
    """Of its outputs, if the file gives one."""

    @property
    def output(self) -> Shape:
        return self.shape

    @property
    def size(self) -> int:
        return math.prod(self.output)

    @property
    def terms(self) -> int:
        return self.size

    def __call__(self, *tensors: Array) -> Array:
        """Each has a row for each case, as the result does."""
        given = (it.reshape(len(it), *self.shape) for it in tensors)
        return np.asarray(self._forward(*given).clip(*self.limits).reshape(len(tensors[0]), -1))

    def _forward(self, *tensors: Array) -> Array:
        raise NotImplementedError

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        """`place` has the fields that all operators do, and `given` its inputs' codings."""
        raise NotImplementedError


@dataclass(frozen=True)
class Quantised:
    """A convolution's weights, with a scale for each channel or one for all."""

    weights: Codes
    scales: Reals
    bias: Codes
    rescaling: Callable[[Reals], Rescaling] = Twice.by


@dataclass(eq=False, kw_only=True)
class Convolution(Step):
    window: Window = field(default_factory=Window)
    weights: Reals
    """By output channel, the tap's row and column, and input channel."""
    bias: Reals
    is_depthwise: bool = False
    quantised: Quantised | None = None
    pool: Window = field(default_factory=Window)

    @property
    def output(self) -> Shape:
        return self.pool.output(self.window.output(self.shape, len(self.bias)))

    @property
    def terms(self) -> int:
        return math.prod(self.window.output(self.shape)[:2]) * self.weights.size

    @property
    def is_dense(self) -> bool:
        return self.shape[:2] == (1, 1) and self.window == Window() and not self.is_depthwise

    @property
    def only_scales(self) -> bool:
        """Whether it has just a factor and an offset for each channel."""
        return self.is_depthwise and self.window == Window() and len(self.bias) == self.shape[2]

    def sums(self, x: Array, weights: Array) -> Array:
        convolve = convolved_depthwise if self.is_depthwise else convolved
        return convolve(self.window.views(x.reshape(len(x), *self.shape)), weights)

    def _forward(self, *tensors: Array) -> Array:
        sums = self.sums(tensors[0], self.weights) + self.bias
        return self.pool.views(sums).max(axis=(3, 4)) if self.pool != Window() else sums

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        assert self.quantised
        kind, it = (
            operators.Depthwise if self.is_depthwise else operators.Convolution,
            self.quantised,
        )
        return kind(
            **place,
            window=self.window,
            weights=it.weights.reshape(len(it.weights), -1).tolist(),
            bias=it.bias.tolist(),
            rescaling=it.rescaling(given[0].scale * it.scales / own.scale),
            levels=own.levels(self.limits),
            pool=self.pool,
        )


@dataclass(eq=False, kw_only=True)
class MaxPool(Step):
    keeps_coding = True
    window: Window

    @property
    def output(self) -> Shape:
        return self.window.output(self.shape)

    @property
    def terms(self) -> int:
        return self.size * self.window.taps

    def _forward(self, *tensors: Array) -> Array:
        return np.asarray(self.window.views(tensors[0], -math.inf).max(axis=(3, 4)))

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        return operators.MaxPool(**place, window=self.window, levels=own.levels(self.limits))


@dataclass(eq=False, kw_only=True)
class AveragePool(MaxPool):
    def _forward(self, *tensors: Array) -> Array:
        x, ones = tensors[0], np.ones((1, *self.shape))
        return np.asarray(
            self.window.views(x).sum(axis=(3, 4)) / self.window.views(ones).sum(axis=(3, 4))
        )

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        return operators.AveragePool(**place, window=self.window, levels=own.levels(self.limits))


@dataclass(eq=False, kw_only=True)
class Mean(AveragePool):
    keeps_coding = False

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        rescaling = Twice.by(given[0].scale / own.scale).over(self.window.taps)
        levels = own.levels(self.limits)
        return operators.Mean(**place, window=self.window, levels=levels, rescaling=rescaling)


@dataclass(eq=False, kw_only=True)
class Pad(Step):
    keeps_coding, can_clip = True, False
    padding: list[int]

    @property
    def output(self) -> Shape:
        return padded_shape(self.shape, self.padding)

    def _forward(self, *tensors: Array) -> Array:
        return padded(tensors[0], self.padding, 0)

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        return operators.Pad(**place, padding=self.padding)


@dataclass(eq=False, kw_only=True)
class Transpose(Step):
    keeps_coding, can_clip = True, False

    @property
    def output(self) -> Shape:
        return self.shape[0], self.shape[2], self.shape[1]

    def _forward(self, *tensors: Array) -> Array:
        return tensors[0].swapaxes(2, 3)

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        return operators.Transpose(**place)


def _common_scale(a: Coding, b: Coding, own: Coding) -> tuple[int, Twice, Twice, Twice]:
    """How far to lift both, what brings each to one fine scale, and their sum to its own."""
    lift, common = 28 - max(a.high - a.low, b.high - b.low).bit_length(), 2 * max(a.scale, b.scale)
    scales = a.scale / common, b.scale / common, common / (2**lift * own.scale)
    first, second, back = map(Twice.by, scales)
    return lift, first, second, back


@dataclass(eq=False, kw_only=True)
class Add(Step):
    def _forward(self, *tensors: Array) -> Array:
        return np.asarray(tensors[0] + tensors[1])

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        lift, first, second, back = _common_scale(given[0], given[1], own)
        levels = own.levels(self.limits)
        return operators.Add(
            **place, lift=lift, first=first, second=second, rescaling=back, levels=levels
        )


@dataclass(eq=False, kw_only=True)
class Offset(Step):
    """The sum with a quantised constant, which has a code for each channel."""

    codes: Codes
    their_coding: Coding

    def _forward(self, *tensors: Array) -> Array:
        return np.asarray(tensors[0] + self.their_coding.decode(self.codes))

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        lift, first, second, back = _common_scale(given[0], self.their_coding, own)
        offsets, levels = (
            second(self.codes - self.their_coding.zero << lift),
            own.levels(self.limits),
        )
        return operators.Offset(
            **place, lift=lift, first=first, offsets=offsets.tolist(), rescaling=back, levels=levels
        )


@dataclass(eq=False, kw_only=True)
class Activation(Step):
    function: Callable[[Array], Array] | None = None
    """With none, it only clips."""
    in_steps: Callable[[Array], Array] | None = None
    """From the input's steps to the output's, where LiteRT does that in integers."""

    def _forward(self, *tensors: Array) -> Array:
        return self.function(tensors[0]) if self.function else tensors[0]

    def operator(self, place: dict[str, Any], given: Sequence[Coding], own: Coding) -> Operator:
        steps = given[0].steps
        if self.in_steps:
            results = self.in_steps(steps)
        else:  # In floats of 32 bits, as LiteRT fills its tables.
            values = self._forward(np.float32(given[0].scale) * steps.astype(np.float32))
            inverse = np.float32(1) / np.float32(own.scale)
            results = rounded((values.astype(np.float32) * inverse).astype(float))
        codes = own.levels(self.limits).coded(results).astype(np.int64)
        return operators.Table(**place, codes=codes.tolist(), first=int(steps[0]), zero=own.zero)


def leaky_relu(slope: float, x: Array) -> Array:
    return np.where(x >= 0, x, slope * x)


def leading_to(last: Step) -> list[Step]:
    """The input, and then every step that `last` needs, each after those that it does."""
    found: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in found:
            for it in step.inputs:
                visit(it)
            found[step] = None

    visit(last)
    return list(found)


def values_of(last: Step, rows: Reals) -> dict[Step, Reals]:
    source, *steps = leading_to(last)
    values = {source: rows}
    for step in steps:
        values[step] = step(*(values[it] for it in step.inputs))
    return values


def in_blocks(last: Step, rows: Reals) -> list[Reals]:
    """Cut the rows so that memory does not grow with their number."""
    work = sum(step.size + step.terms // 8 for step in leading_to(last))
    return np.array_split(rows, min(len(rows) * work // 4_000_000 + 1, max(len(rows), 1)))


def run(last: Step, rows: Reals) -> Reals:
    return np.concatenate([values_of(last, block)[last] for block in in_blocks(last, rows)])
