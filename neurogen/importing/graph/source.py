"""A network that was read as steps."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.chain import Chain
from neurogen.importing.graph.coding import UNLIMITED
from neurogen.importing.graph.fusing import fused
from neurogen.importing.graph.steps import Activation, Convolution, Step, Transpose, leading_to, run
from neurogen.importing.source import Source
from neurogen.limits import (
    MAX_CLASSES,
    MAX_INPUTS,
    MAX_OPERATORS,
    MAX_STORED_WEIGHTS,
    MAX_TERMS,
    MAX_WINDOW,
)
from neurogen.stages import activations
from neurogen.stages.frame import Frame
from neurogen.tensors import MAX_SHAPED_VALUES, MAX_VALUES

MAX_CHANNELS = 64
"""Of a sensor's sample."""


@dataclass(frozen=True, kw_only=True)
class GraphSource(Source):
    """Its `chain` follows the `body`: any last sigmoid or tanh, which a classifier drops."""

    last: Step
    body: Step
    takes_codes: bool = False
    """Whether the file's own input is in integers."""
    original: Callable[[Reals], Array] | None = None
    """The file's own outputs, by another program's reading of it."""

    def __post_init__(self) -> None:
        steps = leading_to(self.last)
        weighted = [it for it in steps if isinstance(it, Convolution)]
        for what, count, limit in (
            ("inputs", self.width, MAX_SHAPED_VALUES),
            ("outputs", self.last.size, MAX_VALUES),
            ("classes", self.last.size * self.classifies, MAX_CLASSES),
            ("operators", len(steps) - 1, MAX_OPERATORS),
            ("channels in a tensor", max((len(it.bias) for it in weighted), default=0), MAX_VALUES),
            ("weights", sum(it.weights.size for it in weighted), MAX_STORED_WEIGHTS),
            ("multiply-adds", sum(it.terms for it in steps), MAX_TERMS),
        ):
            if count > limit:
                raise InputError(f"{self.title} has {count:,} {what}. The limit is {limit:,}.")
        if not all(np.isfinite(it.weights).all() and np.isfinite(it.bias).all() for it in weighted):
            raise InputError(f"{self.title} has weights that are NaN or infinite. Train it again.")

    @property
    def needs_sample(self) -> bool:
        return self.last.coding is None

    def features(self, rows: Reals) -> Reals:
        return run(self.body, rows)

    def from_codes(self, values: Array) -> Array:
        coding = leading_to(self.last)[0].coding
        if coding and self.takes_codes and values.dtype == (np.int8 if coding.low else np.uint8):
            return coding.decode(values)
        return values


def source_of(
    title: str,
    last: Step,
    shape: Sequence[int],
    softmax: float | None,
    **fields: Any,
) -> Source:
    """`softmax` is the factor on its scores, if it ends in one. Dense floats stay a chain.

    `fields` are those of a `GraphSource`.
    """
    last, shape, width = fused(last), [it for it in shape if it > 1] or [1], math.prod(shape)
    if not last.inputs:
        raise InputError(f"{title} does nothing to its input.")
    outputs, classifies = partial(run, last), softmax is not None
    common: dict[str, Any] = {"shape": shape, "classifies": classifies}
    if not last.coding and (chain := _as_chain(last)):
        with suppress(InputError):  # A graph's limits are the wider.
            return Source(title, chain.scaled(softmax or 1), outputs, width, **common)
    body, chain = last, Chain.of(last.size).scaled(softmax or 1)
    ending = last.function if isinstance(last, Activation) and not classifies else None
    if (
        isinstance(ending, activations.Activation)
        and last.size <= MAX_CLASSES
        and last.inputs[0].inputs
    ):
        body, chain = last.inputs[0], chain.activated(ending)
    fields |= {"last": last, "body": body, "frame": _frame(shape, leading_to(last)[1:])}
    return GraphSource(title, chain, outputs, width, **common, **fields)


def _frame(shape: list[int], steps: list[Step]) -> Frame | None:
    """A convolution's input is over time if it has one long axis, and at most one that is short."""
    sliding = [it for it in steps if isinstance(it, Convolution) and it.window.taps > 1]
    if not sliding or len(shape) > 2:
        return None
    if len(shape) == 1 and math.prod(sliding[0].shape) == shape[0]:  # The file reshapes it.
        shape = [it for it in sliding[0].shape if it > 1]
    channels_first = isinstance(steps[0], Transpose) and len(shape) == 2
    length, channels = [*shape, 1][:2][:: -1 if channels_first else 1]
    if len(shape) > 2 or channels > min(length - 1, MAX_CHANNELS) or length > MAX_WINDOW:
        return None
    return Frame(length=length, hop=length, channels_first=channels_first)


def _as_chain(last: Step) -> Chain | None:
    source, *steps = leading_to(last)
    if max(it.size for it in (source, *steps)) > MAX_INPUTS:
        return None
    chain = Chain.of(source.size)
    for step in steps:
        if isinstance(step, Convolution) and step.is_dense:
            chain = chain.weighted(step.weights[:, 0, 0], step.bias)
        elif isinstance(step, Convolution) and step.only_scales:
            chain = chain.scaled(*(np.resize(it, step.size) for it in (step.weights, step.bias)))
        elif isinstance(step, Activation) and isinstance(step.function, activations.Activation):
            chain = chain.activated(step.function)
        else:
            return None
        if step.limits not in (UNLIMITED, (0, math.inf)):
            return None
        chain = chain if step.limits == UNLIMITED else chain.activated(activations.Relu())
    return chain


def as_graph(source: Source) -> GraphSource | None:
    """The same network as a graph, if it has only dense layers of relus."""
    step = Step(shape=(1, 1, source.width))
    for layer in source.chain.network().layers:
        if layer.activation not in (activations.LINEAR, activations.Relu()):
            return None
        limits = UNLIMITED if layer.activation == activations.LINEAR else (0, math.inf)
        own: dict[str, Any] = {
            "weights": layer.weights[:, None, None],
            "bias": layer.bias,
            "limits": limits,
        }
        is_identity = (
            np.array_equal(layer.matrix, np.eye(*layer.matrix.shape)) and limits == UNLIMITED
        )
        if not (is_identity and step.size == len(layer.bias)):
            step = Convolution(inputs=[step], shape=(1, 1, step.size), **own)
    own = {"chain": Chain.of(step.size), "shape": source.shape or [source.width]}
    return GraphSource(**vars(source) | own, last=step, body=step)
