"""From steps to a graph of integers: by their file's own codings, or by sample rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.subsets import sample
from neurogen.fixed import INT8, INT16, INT32, UINT8, Array, Integer, Reals, clamp, narrowest
from neurogen.importing.graph.coding import Coding, Limits
from neurogen.importing.graph.pruning import pruned
from neurogen.importing.graph.steps import (
    Convolution,
    Quantised,
    Step,
    in_blocks,
    leading_to,
    values_of,
)
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.ir.tensors.window import Window
from neurogen.stages.graph.graph import Graph
from neurogen.stages.graph.operators import MaxPool, Operator, Tensor
from neurogen.stages.rounding import round_together

_FITTED_VALUES, _FITTED_WINDOWS = 12_000_000, 20_000
"""The most, over all tensors, from which weights are rounded; and the most windows of one."""
_ROOM = 0.45 * INT32.high
"""For a sum. As much again is left for the code of zero, which the bias takes in."""
_ROWS_PER_WEIGHT = 2
"""With fewer windows than this for each of a channel's weights, their covariance is noise."""


@dataclass(frozen=True)
class Precision:
    high: int
    """The highest code of a tensor."""
    weights: Integer
    headroom: float
    """How much further than the sample's values its codes go."""


PRECISIONS = Precision(UINT8.high, INT8, 1), Precision(8191, INT8, 1.5), Precision(8191, INT16, 1.5)
"""Cheapest first. With 13 bits, a sum of 32 still leaves its weights about as many."""


@dataclass(frozen=True)
class Coded:
    """A graph, and what its inputs and outputs stand for."""

    graph: Graph
    given: Coding
    output: Coding

    def run(self, codes: Array) -> Array:
        x = _parameter(codes.shape[1], self.given)
        function = Function("graph", (x,), self.graph.lower(x, 1))
        blocks = np.array_split(
            codes, min(len(codes) * self.graph.terms // 30_000_000 + 1, len(codes))
        )
        return np.concatenate([Interpreter().call(function, it) for it in blocks])


def _parameter(size: int, coding: Coding) -> Parameter:
    storage = narrowest(coding.low, coding.high, (UINT8, INT8, INT16))
    return Parameter("x", size, 0, storage, (coding.low, coding.high))


def _place(step: Step, steps: list[Step]) -> dict[str, object]:
    return {"inputs": [steps.index(it) for it in step.inputs], "shape": list(step.shape)}


def _finished(operators: list[Operator], steps: list[Step], codings: dict[Step, Coding]) -> Coded:
    given = codings[steps[0]]
    x = _parameter(steps[0].size, given)
    if (given.low, given.high) != (x.storage.low, x.storage.high):
        # A caller may pass any code of the type, and a pool of one element clamps it.
        first = MaxPool(inputs=[0], shape=[1, 1, x.size], window=Window(), levels=given.levels())
        operators = [first, *(it.replace(inputs=[i + 1 for i in it.inputs]) for it in operators)]
    graph = pruned(Graph(zero=given.zero, operators=operators), x)
    node, zero = graph.tensors(x)[-1]
    output = Coding(codings[steps[-1]].scale, zero, node.storage.low, node.storage.high)
    return Coded(graph, given, output)


def as_given(last: Step) -> Coded:
    """The inputs and the outputs keep the file's codes."""
    steps, codings = leading_to(last), dict[Step, Coding]()
    ends = [steps[0], last]
    while not ends[-1].can_clip:  # It only moves the codes that it gets.
        ends.append(ends[-1].inputs[0])
    for step in steps:
        assert step.coding
        codings[step] = step.coding if step in ends else step.coding.unsigned
    operators = [
        it.operator(_place(it, steps), [codings[x] for x in it.inputs], codings[it])
        for it in steps[1:]
    ]
    return _finished(operators, steps, codings)


def ranges_on(last: Step, rows: Reals) -> dict[Step, Limits]:
    ranges = dict.fromkeys(leading_to(last), (0.0, 0.0))
    for block in in_blocks(last, rows):
        for step, values in values_of(last, block).items():
            least, most = ranges[step]
            ranges[step] = min(least, values.min()), max(most, values.max())
    return ranges


def _input_coding(rows: Reals, limits: Limits, precision: Precision) -> Coding:
    """Whole counts, such as pixels, get whole numbers of codes."""
    least, most = limits
    if (rows == np.rint(rows)).all() and 0 < most - least <= precision.high:
        each = max(int(precision.high / (most - least) / precision.headroom), 1)
        spare = (precision.high - each * int(most - least)) // 2 * (least < 0)
        return Coding(1 / each, spare + each * math.ceil(-least), 0, precision.high)
    return Coding.spanning(least * precision.headroom, most * precision.headroom, precision.high)


def _coding(step: Step, given: Coding, seen: Limits, precision: Precision, is_last: bool) -> Coding:
    if step.keeps_coding:
        return given
    least, most = np.clip(np.multiply(seen, precision.headroom), *step.limits)
    coding = Coding.spanning(least, most, precision.high)
    if not isinstance(step, Convolution):
        return coding
    if is_last:  # No kernel reads these, so 16 bits are free.
        reach = min(4 * max(-least, most), max(-step.limits[0], step.limits[1])) or 1
        coding = Coding(reach / INT16.high, 0, INT16.low, INT16.high)
    return replace(coding, scale=max(coding.scale, 4 * _worst_sums(step, given).max() / _ROOM))


def _worst_sums(step: Convolution, given: Coding) -> Reals:
    return np.asarray(
        np.abs(step.weights).sum(axis=(1, 2, 3)) * given.high * given.scale + np.abs(step.bias)
    )


def calibrated(last: Step, ranges: dict[Step, Limits], rows: Reals, precision: Precision) -> Coded:
    """Step by step, so that each makes up for what rounding has done to its inputs."""
    steps = leading_to(last)
    codings = {steps[0]: _input_coding(rows, ranges[steps[0]], precision)}
    rows = rows[sample(len(rows), max(_FITTED_VALUES // sum(it.size for it in steps), 1))]
    wanted, codes = values_of(last, rows), {steps[0]: codings[steps[0]].encode(rows)}
    operators = []
    for step in steps[1:]:
        given, first = [codings[it] for it in step.inputs], step.inputs[0]
        coding = codings[step] = _coding(step, given[0], ranges[step], precision, step is last)
        own = step
        if isinstance(step, Convolution):
            x = given[0].decode(codes[first])
            own = replace(
                step, quantised=_rounded(step, x, wanted[first], given[0], precision, coding)
            )
        operators.append(own.operator(_place(step, steps), given, codings[step]))
        sources = [(codes[it], codings[it]) for it in step.inputs]
        codes[step] = _run(operators[-1], sources)
    return _finished(operators, steps, codings)


def _run(operator: Operator, sources: list[tuple[Array, Coding]]) -> Array:
    given = {
        _parameter(codes.shape[1], coding).named(f"x{i}"): coding.zero
        for i, (codes, coding) in enumerate(sources)
    }
    function = Function(
        "step", tuple(given), operator.lower(0, *map(Tensor._make, given.items())).node
    )
    outputs = Interpreter().call(function, *(codes for codes, _ in sources))
    return outputs.reshape(len(outputs), -1)


def _best_scales(weights: Reals, integer: Integer) -> Reals:
    """Each row's largest weight gets the code that suits the rest best.

    So weights that were once quantised, as a hybrid file's are, find their own steps again.
    """
    largest = np.abs(weights).max(axis=1)
    tried = [largest / code + 1e-300 for code in range(integer.high, 0, -1)[: INT8.high]]
    errors = [((np.rint(weights.T / it) * it - weights.T) ** 2).sum(axis=0) for it in tried]
    return np.asarray(np.array(tried)[np.argmin(errors, axis=0), np.arange(len(weights))])


def _rounded(
    step: Convolution, x: Reals, wanted: Reals, given: Coding, precision: Precision, own: Coding
) -> Quantised:
    """`x` is what it will get, where its source gets what is `wanted`."""
    flat = step.weights.reshape(len(step.bias), -1)
    by_sum = _worst_sums(step, given) / given.scale / _ROOM
    by_output = own.scale / given.scale / (1 << 24)  # Any finer would be lost in rescaling.
    scales = np.maximum(np.maximum(_best_scales(flat, precision.weights), by_sum), by_output)
    weights = np.rint(flat / scales[:, None])
    if not step.is_depthwise:
        views = step.window.views(x.reshape(len(x), *step.shape))
        places = sample(count := math.prod(views.shape[:3]), _FITTED_WINDOWS)
        if count >= _ROWS_PER_WEIGHT * flat.shape[1]:
            seen = views[np.unravel_index(np.arange(count)[places], views.shape[:3])]
            weights = round_together(
                flat / scales[:, None], seen.reshape(len(seen), -1), precision.weights
            )
    weights = clamp(weights, -precision.weights.high, precision.weights.high).astype(np.int64)
    weights = weights.reshape(step.weights.shape)
    # The bias takes up what is lost on average. Sums are linear, so the mean row shows that.
    source = step.sums(wanted.mean(axis=0)[None], step.weights)
    ours = step.sums(x.mean(axis=0)[None], weights * scales[:, None, None, None])
    bias = step.bias + (source - ours).mean(axis=(0, 1, 2))
    return Quantised(weights, scales, np.rint(bias / (scales * given.scale)).astype(np.int64))
