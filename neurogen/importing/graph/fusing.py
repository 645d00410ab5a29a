"""Join neighbouring steps into one. Those of a quantised file join only where no code changes."""

from collections import Counter
from dataclasses import replace

import numpy as np

from neurogen.fixed import Reals
from neurogen.importing.graph.coding import UNLIMITED, Limits
from neurogen.importing.graph.steps import (
    Activation,
    Convolution,
    MaxPool,
    Pad,
    Step,
    Transpose,
    leading_to,
)
from neurogen.ir.tensors.window import Window


def fused(last: Step) -> Step:
    steps = leading_to(last)
    readers = Counter(it for step in steps for it in step.inputs)
    done: dict[Step, Step] = {}
    for original in steps:
        step = replace(original, inputs=[done[it] for it in original.inputs])
        while len(step.inputs) == 1 == readers[step.inputs[0]] and step.inputs[0].inputs:
            tried = (rule(step.inputs[0], step) for rule in _RULES)
            if not (joined := next(filter(None, tried), None)):
                break
            step = joined
        done[original], readers[step] = step, readers[original]
    return done[last]


def _within(first: Limits, then: Limits) -> Limits:
    low, high = np.clip(first, *then)
    return float(low), float(high)


def _clipping(first: Step, then: Step) -> Step | None:
    if isinstance(then, Activation) and not (then.function or then.coding) and first.can_clip:
        return replace(first, limits=_within(first.limits, then.limits))
    return None


def _scaling_after(first: Step, then: Step) -> Step | None:
    """Such as a bias, or batch normalisation."""
    if not (isinstance(first, Convolution) and isinstance(then, Convolution) and then.only_scales):
        return None
    if then.coding or first.limits != UNLIMITED or first.pool != Window():
        return None
    if then.shape[2] != len(first.bias):
        return None
    bias = first.bias * then.weights.ravel() + then.bias
    return replace(first, weights=first.weights * then.weights, bias=bias, limits=then.limits)


def _scaling_before(first: Step, then: Step) -> Step | None:
    """Padding would not get the offset, so then there must be none."""
    if not (isinstance(first, Convolution) and first.only_scales and isinstance(then, Convolution)):
        return None
    if first.coding or first.limits != UNLIMITED or (first.bias.any() and any(then.window.padding)):
        return None
    places = first.shape[0] * first.shape[1]
    each = (np.tile(it.ravel(), places) for it in (first.weights, first.bias))
    factors, offsets = (it.reshape(-1, then.shape[2]) for it in each)
    if np.ptp(factors, axis=0).any() or np.ptp(offsets, axis=0).any():
        return None
    return replace(after_scaling(then, factors[0], offsets[0]), inputs=first.inputs)


def after_scaling(step: Convolution, factors: Reals, offsets: Reals) -> Convolution:
    """The convolution that first scales each channel of its input."""
    if step.is_depthwise:
        copies = len(step.bias) // step.shape[2]
        factors, offsets = (it.repeat(copies)[:, None, None, None] for it in (factors, offsets))
    bias = step.bias + (step.weights * offsets).sum(axis=(1, 2, 3))
    return replace(step, weights=step.weights * factors, bias=bias)


def _transposing(first: Step, then: Step) -> Step | None:
    """A scaling of all values alike moves past it, to where it can join a convolution."""
    if not (isinstance(first, Convolution) and first.only_scales and isinstance(then, Transpose)):
        return None
    if first.coding or np.ptp(first.weights) or np.ptp(first.bias):
        return None
    each, moved = np.zeros(then.output[2], int), replace(then, inputs=first.inputs)
    weights, bias = first.weights[each], first.bias[each]
    return replace(first, inputs=[moved], shape=then.output, weights=weights, bias=bias)


def _padding(first: Step, then: Step) -> Step | None:
    if not (
        isinstance(first, Pad) and isinstance(then, Convolution) and first.output == then.shape
    ):
        return None
    window = then.window.replace(padding=np.add(first.padding, then.window.padding).tolist())
    return replace(then, inputs=first.inputs, shape=first.shape, window=window)


def _pooling(first: Step, then: Step) -> Step | None:
    """The convolution's outputs then need no room, and only the largest is rescaled."""
    if not (isinstance(first, Convolution) and type(then) is MaxPool):
        return None
    window, (rows, columns, channels) = then.window, first.output
    if (
        then.shape == (columns, 1, channels) != first.output
        or then.shape == (1, rows, channels) != first.output
    ):
        window = Window(size=window.size[::-1], stride=window.stride[::-1])  # One row, on its side.
    elif then.shape != first.output:
        return None
    outputs = window.output(first.output)
    overlaps = any(
        n > 1 and stride < size
        for n, stride, size in zip(outputs, window.stride, window.size, strict=False)
    )
    if overlaps or any(then.window.padding) or first.is_depthwise or first.pool != Window():
        return None
    return replace(first, pool=window, limits=_within(first.limits, then.limits))


_RULES = _clipping, _scaling_after, _scaling_before, _transposing, _padding, _pooling
