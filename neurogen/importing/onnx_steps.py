"""Read an ONNX graph that has convolutions, pools or branches as steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx

from neurogen.errors import InputError
from neurogen.fixed import Array
from neurogen.importing.graph import building, steps
from neurogen.importing.graph.building import View
from neurogen.importing.graph.source import source_of
from neurogen.importing.onnx_file import OnnxFile
from neurogen.importing.onnx_nodes import ACTIVATIONS, RESHAPING, Node
from neurogen.importing.refusals import UnsupportedError
from neurogen.importing.source import Source
from neurogen.ir.tensors.window import Window

_TO_IMAGE, _FROM_IMAGE = (0, 2, 3, 1), (0, 3, 1, 2)
_CHOOSING = "Softmax", "LogSoftmax"


@dataclass(frozen=True)
class _Call(Node):
    views: dict[str, View]

    @property
    def given(self) -> list[View]:
        return [self.views[it] for it in self.node.input if it in self.views]

    @property
    def x(self) -> View:
        if len(self.given) > 1:
            raise UnsupportedError("of two branches")
        if self.node.input[0] not in self.views:
            raise UnsupportedError("with the readings on its right")
        return self.given[0]

    @property
    def image(self) -> View:
        """With its channels last, and one row if it has one axis besides them."""
        if len(shape := self.x.shape) not in (3, 4):
            raise UnsupportedError(f"over {len(shape) - 2} axes")
        return self.x.reshaped([*shape[:2], *_pair(shape[2:])]).transposed(_TO_IMAGE)

    def window(self, size: Sequence[int]) -> Window:
        """The padding follows from the output's shape, which covers auto_pad and ceil_mode."""
        stride, dilation = (_pair(self.setting(it, ())) for it in ("strides", "dilations"))
        window = Window(size=_pair(size), stride=stride, dilation=dilation)
        outputs = _pair(self.values[self.node.output[0]].shape[2:])
        starts, padding = [0, 0, *self.setting("pads", [0] * 4)[: len(size)]][-2:], []
        each = self.image.shape[1:], outputs, stride, window.reach, starts
        for length, count, step, reach, start in zip(*each, strict=False):
            total = max((count - 1) * step + reach - length, 0)
            starts_by_mode = {b"SAME_UPPER": total // 2, b"SAME_LOWER": total - total // 2}
            before = starts_by_mode.get(self.setting("auto_pad"), start)
            padding += [before, max(total - before, 0)]
        return window.replace(padding=padding)


def _pair(numbers: Sequence[int]) -> list[int]:
    return [1, 1, *numbers][-2:]


def _convolution(call: _Call) -> View:
    image, kernels = call.image, call.constant(1)
    weights = kernels.reshape(*kernels.shape[:2], *_pair(kernels.shape[2:])).transpose(_TO_IMAGE)
    window, bias = call.window(kernels.shape[2:]), call.optional(2, np.zeros(len(kernels)))
    return building.convolution(image, window, weights, bias=bias).transposed(_FROM_IMAGE)


def _pool(kind: type[steps.MaxPool], call: _Call) -> View:
    image, window = call.image, call.window(call.setting("kernel_shape"))
    if max(window.dilation) > 1 or len(call.node.output) > 1:
        raise UnsupportedError("with dilation or indices")
    if call.setting("count_include_pad") and any(window.padding):
        if call.setting("ceil_mode"):
            raise UnsupportedError("with both ceil_mode and count_include_pad")
        widths = np.reshape([0, 0, *window.padding, 0, 0], (4, 2))
        image, window = building.padding(image, widths), window.unpadded
    return building.pool(image, kind, window).transposed(_FROM_IMAGE)


def _reduction(kind: type[steps.MaxPool], call: _Call) -> View:
    every = range(2 if call.node.op_type.startswith("Global") else 0, len(call.x.shape))
    axes = call.setting("axes") or call.optional(1, every)
    return building.reduction(call.x, kind, [int(it) for it in axes])


def _pad(call: _Call) -> View:
    if (
        call.setting("mode", b"constant") != b"constant"
        or call.setting("value")
        or call.optional(2, 0)
    ):
        raise UnsupportedError("with anything but zeros")
    widths = np.zeros((len(call.x.shape), 2), int)
    axes = np.asarray(call.optional(3, range(len(widths))), int)
    widths[axes] = np.reshape(call.setting("pads") or call.constant(1), (2, -1)).T
    return building.padding(call.x, widths)


def _product(call: _Call) -> View:
    x, (weights, bias) = call.x, call.product()
    if weights.ndim != 2 or np.size(bias) not in (1, len(weights)):
        raise UnsupportedError("with weights for each row")
    return building.dense(x, weights, bias=np.resize(bias, len(weights)))


def _arithmetic(call: _Call) -> View:
    kind, on_left = call.node.op_type, call.node.input[0] in call.views
    if kind == "Add" and len(call.given) == 2:
        return building.addition(*call.given)
    x = call.x if on_left or kind == "Div" else call.given[0]
    constant = call.constant(on_left)
    if kind in ("Mul", "Div"):
        return building.scaling(x, constant if kind == "Mul" else 1 / constant)
    if kind == "Sub":
        return building.scaling(x, 1, -constant) if on_left else building.scaling(x, -1, constant)
    return building.scaling(x, offset=constant)


def _clip(call: _Call) -> View:
    x, kind = call.x, call.node.op_type
    ends = [call.setting("min", -math.inf), call.setting("max", math.inf)]
    if kind == "Clip":
        ends = [call.optional(i, it) for i, it in enumerate(ends, 1)]
    else:
        ends[kind == "Min"] = 0 if kind == "Relu" else call.constant(1)
    if any(np.size(it) > 1 for it in ends):
        raise UnsupportedError("with a limit for each value")
    low, high = (np.ravel(it)[0] for it in ends)
    return building.activation(x, limits=(float(low), float(high)))


def _leaky_relu(call: _Call) -> View:
    return building.activation(
        call.x, function=partial(steps.leaky_relu, call.setting("alpha", 0.01))
    )


def _cast(call: _Call) -> View:
    call.check_cast()
    return call.x


def _softmax(call: _Call) -> View:
    if call.x.shape[call.setting("axis", -1)] != call.x.places.size:
        raise UnsupportedError("along only part of a row")
    return call.x


READERS: dict[str, Callable[[_Call], View]] = {
    "Conv": _convolution,
    "MaxPool": partial(_pool, steps.MaxPool),
    "AveragePool": partial(_pool, steps.AveragePool),
    **dict.fromkeys(("GlobalMaxPool", "ReduceMax"), partial(_reduction, steps.MaxPool)),
    **dict.fromkeys(("GlobalAveragePool", "ReduceMean"), partial(_reduction, steps.Mean)),
    "Pad": _pad,
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    "BatchNormalization": lambda call: building.scaling(call.x, *call.normalisation()),
    **dict.fromkeys(
        ACTIVATIONS,
        lambda call: building.activation(call.x, function=ACTIVATIONS[call.node.op_type]),
    ),
    **dict.fromkeys(("Relu", "Clip", "Max", "Min"), _clip),
    "LeakyRelu": _leaky_relu,
    "Transpose": lambda call: call.x.transposed(
        call.setting("perm", range(len(call.x.shape))[::-1])
    ),
    **dict.fromkeys(RESHAPING, lambda call: call.given[0]),
    "Cast": _cast,
    **dict.fromkeys(_CHOOSING, _softmax),
}


def read_steps(file: OnnxFile, nodes: Sequence[onnx.NodeProto], values: dict[str, Array]) -> Source:
    def of_one(name: str) -> list[int]:
        first, *rest = values[name].shape or (1,)
        return [max(first // (file.batch or 1), 1), *rest]

    (given,), ending = file.inputs, None
    views = {given.name: building.source(of_one(given.name))}
    for node in nodes:
        try:
            if ending and node.op_type not in RESHAPING:
                raise UnsupportedError("after its classes' scores")
            view = READERS[node.op_type](_Call(node, values, views))
        except UnsupportedError as error:
            raise InputError(file.refusal(node, error)) from None
        views[node.output[0]] = view.reshaped(of_one(node.output[0]))
        ending = node if node.op_type in _CHOOSING else ending
    try:
        last = views[file.output].in_order()
    except UnsupportedError as error:
        raise InputError(file.refusal(nodes[-1], error)) from None
    original = partial(file.run, output=ending.input[0] if ending else file.output)
    softmax = 1 if ending else None
    return source_of(str(file.path), last, of_one(given.name), softmax, original=original)
