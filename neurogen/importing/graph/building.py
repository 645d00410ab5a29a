"""A file's operators to steps. Reshaping and transposing are free until a step needs an order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurogen.fixed import Array, Codes
from neurogen.importing.graph import steps
from neurogen.importing.graph.coding import Coding
from neurogen.importing.graph.steps import Quantised, Step
from neurogen.importing.refusals import UnsupportedError
from neurogen.ir.tensors.operation import Shape
from neurogen.ir.tensors.window import Window
from neurogen.limits import MAX_ELEMENTS


@dataclass(frozen=True)
class View:
    """One of the file's tensors: for each of its elements, the place among a step's outputs."""

    step: Step
    places: Codes

    @classmethod
    def of(cls, step: Step, shape: Sequence[int] = ()) -> "View":
        if step.size > MAX_ELEMENTS:
            raise UnsupportedError(f"that makes over {MAX_ELEMENTS:,} values")
        return cls(step, np.arange(step.size).reshape(shape or (1, *step.output)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    @property
    def is_in_order(self) -> bool:
        return bool((np.diff(self.places.ravel()) == 1).all())

    def reshaped(self, shape: Sequence[int]) -> "View":
        return View(self.step, self.places.reshape(shape))

    def transposed(self, axes: Sequence[int] | Array) -> "View":
        return View(self.step, self.places.transpose(list(axes)))

    def in_order(self) -> Step:
        """The step whose outputs lie as this view's elements do."""
        if self.is_in_order:
            return self.step
        places = self.places.ravel()
        moves = np.diff(places)
        channels, columns = int(moves[0]), int(np.argmax(moves != moves[0])) + 1
        if channels > 0 and len(places) % (columns * channels) == 0:
            shape = len(places) // (columns * channels), columns, channels
            if (np.arange(len(places)).reshape(shape).swapaxes(1, 2).ravel() == places).all():
                return steps.Transpose(inputs=[self.step], shape=shape, coding=self.step.coding)
        raise UnsupportedError("after more than two axes have changed places")

    def image(self) -> dict[str, Any]:
        """A step's fields, for a view of the shape (1, rows, columns, channels)."""
        if len(self.shape) != 4 or self.shape[0] != 1:
            raise UnsupportedError(f"on the shape {list(self.shape)}")
        return {"inputs": [self.in_order()], "shape": self.shape[1:]}

    def following(self, step: Step) -> "View":
        """For a step that leaves each element in its place."""
        return View(step, self.places)


def source(shape: Sequence[int], coding: Coding | None = None) -> View:
    return View.of(Step(shape=(1, 1, math.prod(shape)), coding=coding), shape)


def convolution(x: View, window: Window, weights: Array, **fields: Any) -> View:
    """`weights` are by output, row, column and input. Fewer inputs than x has are a group."""
    image, quantised = x.image(), fields.pop("quantised", None)
    groups, rest = divmod(image["shape"][2], weights.shape[3])
    if rest or len(weights) % groups:
        raise UnsupportedError("whose weights do not suit its input")
    is_depthwise = groups > 1 == weights.shape[3]
    if groups > 1 and not is_depthwise:
        weights = _ungrouped(weights, groups)
        quantised = quantised and replace(quantised, weights=_ungrouped(quantised.weights, groups))
    own: dict[str, Any] = {"window": window, "weights": weights, "is_depthwise": is_depthwise}
    return View.of(steps.Convolution(**image, **own, **fields, quantised=quantised))


def _ungrouped(weights: Array, groups: int) -> Array:
    if weights.size * groups > 4 * MAX_ELEMENTS:
        raise UnsupportedError("in so many large groups")
    own = np.eye(groups, dtype=weights.dtype).repeat(len(weights) // groups, axis=0)
    spread = weights[..., None, :] * own[:, None, None, :, None]
    return np.asarray(spread.reshape(*weights.shape[:3], -1))


def dense(x: View, weights: Array, quantised: Quantised | None = None, **fields: Any) -> View:
    """`weights` has a row for each neuron. Each run of as many elements of x is one input."""
    rows, rest = divmod(x.places.size, weights.shape[1])
    if rest:
        raise UnsupportedError("whose weights do not suit its input")
    order = np.argsort(x.places.ravel()) if rows == 1 else slice(None)
    step = steps.Convolution(
        inputs=[x.step if rows == 1 else x.in_order()],
        shape=(1, rows, weights.shape[1]),
        weights=weights[:, None, None, order],
        quantised=quantised and replace(quantised, weights=quantised.weights[:, None, None, order]),
        **fields,
    )
    return View.of(step, (rows, len(weights)))


def pool(x: View, kind: type[steps.MaxPool], window: Window, **fields: Any) -> View:
    """An average of floats can have a scale of its own, and needs no division."""
    if kind is steps.AveragePool and not (x.step.coding or any(window.padding)):
        kind = steps.Mean
    return View.of(kind(**x.image(), window=window, **fields))


def reduction(x: View, kind: type[steps.MaxPool], axes: Sequence[int], **fields: Any) -> View:
    """The result keeps those axes, with one element each."""
    reduced = {axis % len(x.shape) for axis in axes}
    each = (np.moveaxis(x.places, i, 0).reshape(n, -1) for i, n in enumerate(x.shape))
    order = np.argsort([-np.ptp(it[:2, 0]) for it in each], kind="stable")  # As they lie in memory.
    long = [axis for axis in order if x.shape[axis] > 1]
    among = [i for i, axis in enumerate(long) if axis in reduced] or [0]
    if among[-1] - among[0] >= len(among):
        raise UnsupportedError("over axes that are not neighbours")
    count = math.prod(x.shape[axis] for axis in reduced)
    before = math.prod(x.shape[axis] for axis in long[: among[0]])
    shape = before, count, x.places.size // (before * count)
    inputs, window = [x.transposed(order).in_order()], Window(size=[1, count])
    kept = [1 if axis in reduced else x.shape[axis] for axis in order]
    step = kind(inputs=inputs, shape=shape, window=window, **fields)
    return View.of(step, kept).transposed(np.argsort(order))


def padding(x: View, widths: Array, **fields: Any) -> View:
    """With zeros. `widths` has a row for each axis."""
    if not widths.any():
        return x
    count = len(x.shape)
    orders = [list(range(count)), [0, *range(2, count), 1][:count]]  # As it is, or channels last.
    for order in sorted(orders, key=lambda it: not x.transposed(it).is_in_order):
        moved, own = x.transposed(order), widths[order]
        first, *_, last = np.flatnonzero(own.any(axis=1)).repeat(2)
        before, lengths = math.prod(moved.shape[:first]), moved.shape[first : last + 1]
        if own.min() >= 0 and len(lengths) + (before > 1) <= 2:
            rows, columns = (before, *lengths)[-2:]
            shape = rows, columns, x.places.size // (rows * columns)
            ends = [0, 0, *own[first : last + 1].ravel().tolist()][-4:]
            step = steps.Pad(inputs=[moved.in_order()], shape=shape, padding=ends, **fields)
            return View.of(step, (moved.shape + own.sum(axis=1)).tolist()).transposed(
                np.argsort(order)
            )
    raise UnsupportedError("of more than two neighbouring axes")


def addition(a: View, b: View, **fields: Any) -> View:
    if a.shape != b.shape:
        raise UnsupportedError("of two shapes")
    if (a.places != b.places).any():
        a, b = (View.of(it.in_order(), it.shape) for it in (a, b))
    return a.following(steps.Add(inputs=[a.step, b.step], shape=a.step.output, **fields))


def activation(x: View, **fields: Any) -> View:
    return x.following(steps.Activation(inputs=[x.step], shape=x.step.output, **fields))


def by_channel(x: View, *constants: Array) -> tuple[View, Shape, list[Array]]:
    """Lay x out so that the constants, broadcast to it, differ only from channel to channel."""
    if np.broadcast_shapes(x.shape, *map(np.shape, constants))[-len(x.shape) :] != x.shape:
        raise UnsupportedError("that repeats its operand")
    full = np.stack(
        [np.broadcast_to(np.squeeze(it) if np.size(it) == 1 else it, x.shape) for it in constants]
    )
    varying = [axis for axis in range(len(x.shape)) if np.ptp(full, axis=axis + 1).any()]
    channels = x.places.size if varying else x.step.output[2]
    if len(varying) == 1 and (channels := x.shape[varying[0]]) < x.places.size:
        order = [*(axis for axis in range(len(x.shape)) if axis not in varying), *varying]
        moved = x.transposed(order)
        x = View.of(moved.in_order(), moved.shape).transposed(np.argsort(order))
    each = full.reshape(len(full), -1)[:, np.argsort(x.places.ravel())[:channels]]
    return x, (1, x.places.size // channels, channels), list(each)


def scaling(x: View, factor: Array | float = 1, offset: Array | float = 0, **fields: Any) -> View:
    """Of floats."""
    x, shape, (factors, offsets) = by_channel(
        x, np.asarray(factor, float), np.asarray(offset, float)
    )
    own: dict[str, Any] = {
        "weights": factors[:, None, None, None],
        "bias": offsets,
        "is_depthwise": True,
    }
    return x.following(steps.Convolution(inputs=[x.step], shape=shape, **own, **fields))
