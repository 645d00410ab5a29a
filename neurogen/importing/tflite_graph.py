"""Read a TensorFlow Lite model as steps. An operator with no place there is refused by name."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tflite import ActivationFunctionType, Padding

from neurogen.errors import InputError
from neurogen.fixed import INT8, UINT8, Array
from neurogen.importing.graph import building, steps
from neurogen.importing.graph.building import View
from neurogen.importing.graph.coding import UNLIMITED, Coding, Limits
from neurogen.importing.graph.source import source_of
from neurogen.importing.graph.steps import Quantised
from neurogen.importing.refusals import UnsupportedError, refusal
from neurogen.importing.source import Source
from neurogen.importing.tflite_file import Operator, Tensor, TfliteFile
from neurogen.ir.tensors.rescaling import Once, Twice
from neurogen.ir.tensors.window import Window
from neurogen.stages.activations import Sigmoid, Tanh

_CLIPS: dict[str, Limits] = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_FUSED = {getattr(ActivationFunctionType, name): it for name, it in _CLIPS.items()}
_RESHAPING = "RESHAPE", "SQUEEZE", "EXPAND_DIMS"
_CODES = {"int8": INT8, "uint8": UINT8}


def _coding(tensor: Tensor) -> Coding | None:
    """None for floats."""
    if tensor.type == "float32":
        return None
    if tensor.type not in _CODES:
        raise UnsupportedError(f"on {tensor.type} values")
    integer = _CODES[tensor.type]
    (scale,), zero = tensor.scales, int(tensor.zeros[0])
    if not (0 < scale < math.inf and integer.holds(zero, zero)):
        raise ValueError(f"a tensor has the scale {scale:g} and the zero point {zero}")
    return Coding(scale, zero, integer.low, integer.high)


@dataclass(frozen=True)
class _Call:
    """An operator, with what is known of the tensors so far."""

    file: TfliteFile
    operator: Operator
    views: dict[int, View]
    aliases: dict[int, int]
    """For a constant that is only dequantised, the one that it is made of."""

    @property
    def options(self) -> Any:
        return self.operator.options

    @property
    def x(self) -> View:
        if self.operator.inputs[0] not in self.views:
            raise UnsupportedError("with the readings in place of its weights")
        return self.views[self.operator.inputs[0]]

    @property
    def result(self) -> Tensor:
        return self.file.tensor(self.operator.outputs[0])

    def constant(self, position: int) -> Tensor:
        index = self.operator.inputs[position]
        if (tensor := self.file.tensor(self.aliases.get(index, index))).data is None:
            raise UnsupportedError(
                "of two branches" if index in self.views else "of a computed constant"
            )
        return tensor

    @property
    def fields(self) -> dict[str, Any]:
        """Those that any step has."""
        coding, given = _coding(self.result), (self.views.get(it) for it in self.operator.inputs)
        if any(bool(coding) != bool(it.step.coding) for it in given if it):
            raise UnsupportedError("that mixes floats and integers")
        if coding and coding.low == 0:
            raise UnsupportedError("on uint8 values")
        fused = getattr(self.options, "FusedActivationFunction", int)()
        if fused and fused not in _FUSED:
            raise UnsupportedError("with a fused tanh or sign")
        return {"coding": coding, "limits": _FUSED.get(fused, UNLIMITED)}

    def window(self, size: list[int]) -> Window:
        it, dilation = self.options, [1, 1]
        if hasattr(it, "DilationHFactor"):
            dilation = [it.DilationHFactor(), it.DilationWFactor()]
        window = Window(size=size, stride=[it.StrideH(), it.StrideW()], dilation=dilation)
        return (
            window.padded_to_same(self.x.image()["shape"])
            if it.Padding() == Padding.SAME
            else window
        )

    def weighted(self, arrange: Callable[[Array], Array], **more: Any) -> dict[str, Any]:
        """A step's fields. `arrange` puts the output channels first."""
        tensor, fields, inputs = self.constant(1), self.fields, self.operator.inputs
        weights, bias = arrange(tensor.values), self.constant(2) if inputs[2:] > [-1] else None
        if not (given := self.x.step.coding):
            offsets = bias.values if bias else np.zeros(len(weights))
            return {"weights": weights, "bias": offsets.reshape(len(weights)), **fields}
        if tensor.type != "int8" or tensor.zeros.any() or (bias and bias.type != "int32"):
            raise UnsupportedError(f"whose weights are not symmetric int8 but {tensor.type}")
        if len(tensor.scales) not in (1, len(weights)) or not (tensor.scales >= 0).all():
            raise ValueError("a layer's scales are not one for each channel")
        codes = (
            (bias.codes if bias else np.zeros(len(weights))).astype(np.int64).reshape(len(weights))
        )
        quantised = Quantised(arrange(tensor.codes).astype(np.int64), tensor.scales, codes, **more)
        offsets = codes * tensor.scales * given.scale
        return {"weights": weights, "bias": offsets, "quantised": quantised, **fields}


def _convolution(call: _Call, arrange: Callable[[Array], Array] = np.asarray) -> View:
    fields = call.weighted(arrange)
    size, x = list(fields["weights"].shape[1:3]), call.x
    if (spacing := call.operator.spacing) is None:
        return building.convolution(x, call.window(size), **fields)
    spacing = np.r_[[[1, 0, 0]], spacing][-2:]
    window = Window(
        size=size, dilation=spacing[:, 0].tolist(), padding=spacing[:, 1:].ravel().tolist()
    )
    return building.convolution(x.reshaped([1, *[1, *x.shape[1:]][-3:]]), window, **fields)


def _dense(call: _Call) -> View:
    if call.options and call.options.WeightsFormat():
        raise UnsupportedError("with shuffled weights")
    return building.dense(call.x, **call.weighted(np.asarray, rescaling=Once.by))


def _pool(kind: type[steps.MaxPool], call: _Call) -> View:
    window = call.window([call.options.FilterHeight(), call.options.FilterWidth()])
    return building.pool(call.x, kind, window, **call.fields)


def _reduction(kind: type[steps.MaxPool], call: _Call) -> View:
    return building.reduction(call.x, kind, call.constant(1).codes.ravel().tolist(), **call.fields)


def _with_constant(call: _Call) -> tuple[View, Tensor]:
    is_first = call.operator.inputs[0] in call.views
    return call.views[call.operator.inputs[not is_first]], call.constant(is_first)


def _add(call: _Call) -> View:
    if all(it in call.views for it in call.operator.inputs):
        return building.addition(*(call.views[it] for it in call.operator.inputs), **call.fields)
    x, constant = _with_constant(call)
    if not (x.step.coding and (theirs := _coding(constant))):
        return building.scaling(x, offset=constant.values, **call.fields)
    x, shape, (codes,) = building.by_channel(x, constant.codes.astype(np.int64))
    own: dict[str, Any] = {"codes": codes, "their_coding": theirs, **call.fields}
    return x.following(steps.Offset(inputs=[x.step], shape=shape, **own))


def _subtract(call: _Call) -> View:
    (x, constant), sign = _with_constant(call), 1 if call.operator.inputs[0] in call.views else -1
    if x.step.coding:
        raise UnsupportedError("on int8 values")
    return building.scaling(x, sign, -sign * constant.values, **call.fields)


def _multiply(call: _Call) -> View:
    x, constant = _with_constant(call)
    scaled = building.scaling(x, constant.values, **call.fields)
    step = scaled.step
    if not (step.coding and (theirs := _coding(constant))):
        return scaled
    assert isinstance(step, steps.Convolution)
    codes = np.rint(step.weights / theirs.scale).astype(np.int64)
    quantised = Quantised(codes, np.array([theirs.scale]), 0 * codes.ravel())
    return scaled.following(replace(step, quantised=quantised))


def _clip(limits: Limits, call: _Call) -> View:
    given, own = call.x.step.coding, call.fields["coding"]
    in_steps = given and own and Twice.by(given.scale / own.scale)
    return building.activation(call.x, limits=limits, coding=own, in_steps=in_steps)


def _leaky_relu(call: _Call) -> View:
    given, own, slope = call.x.step.coding, call.fields["coding"], call.options.Alpha()
    if not 0 <= slope <= 1:
        raise UnsupportedError(f"with the slope {slope:g}")

    def in_steps(x: Array) -> Array:
        assert given
        above, below = (Twice.by(given.scale * it / own.scale) for it in (1, slope))
        return np.where(x >= 0, above(x), below(x))

    function = partial(steps.leaky_relu, slope)
    return building.activation(call.x, function=function, coding=own, in_steps=own and in_steps)


def _quantise(call: _Call) -> View:
    """At the start, it says how the readings are encoded."""
    step, own = call.x.step, _coding(call.result)
    if not (step.inputs or step.coding):
        step.coding = own
    if not (step.coding and own):
        raise UnsupportedError("after operators on floats")
    if step.coding.unsigned == own.unsigned:
        return call.x
    in_steps = Twice.by(step.coding.scale / own.scale)
    return building.activation(call.x, coding=own, in_steps=in_steps)


_READERS: dict[str, Callable[[_Call], View]] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": partial(_convolution, arrange=partial(np.swapaxes, axis1=0, axis2=3)),
    "FULLY_CONNECTED": _dense,
    "MAX_POOL_2D": partial(_pool, steps.MaxPool),
    "AVERAGE_POOL_2D": partial(_pool, steps.AveragePool),
    "REDUCE_MAX": partial(_reduction, steps.MaxPool),
    "MEAN": partial(_reduction, steps.Mean),
    "PAD": lambda call: building.padding(call.x, call.constant(1).codes, **call.fields),
    "ADD": _add,
    "SUB": _subtract,
    "MUL": _multiply,
    **{name: partial(_clip, limits) for name, limits in _CLIPS.items()},
    "LEAKY_RELU": _leaky_relu,
    "LOGISTIC": lambda call: building.activation(call.x, function=Sigmoid(), **call.fields),
    "TANH": lambda call: building.activation(call.x, function=Tanh(), **call.fields),
    "TRANSPOSE": lambda call: call.x.transposed(call.constant(1).codes),
    "QUANTIZE": _quantise,
    **dict.fromkeys((*_RESHAPING, "DEQUANTIZE", "SOFTMAX"), lambda call: call.x),
}


def _on_readings(file: TfliteFile) -> list[Operator]:
    """The operators from the input to the output. Others work out shapes, which the file states."""
    varying, needed = set(file.inputs), set(file.outputs)
    for it in file.operators:
        varying.update(it.outputs if it.name != "SHAPE" and varying & {*it.inputs} else ())
    operators = []
    for it in reversed(file.operators):
        if needed & varying & {*it.outputs}:
            needed.update(it.inputs)
            operators.append(it)
    return operators[::-1]


def _with_dilations(file: TfliteFile, operators: list[Operator]) -> list[Operator]:
    """The converter dilates a Conv1D by dealing its samples into batches, and back again."""
    kept: list[Operator] = []
    for it in operators:
        kept.append(it)
        starts = [i for i, other in enumerate(kept) if other.name == "SPACE_TO_BATCH_ND"]
        if it.name != "BATCH_TO_SPACE_ND" or not starts:
            continue
        first, *inner, last = run = kept[starts[-1] :]
        own = [other for other in inner if other.name not in _RESHAPING]
        is_chain = all(a.outputs[0] == b.inputs[0] for a, b in pairwise(run))
        if not (is_chain and len(own) == 1 and own[0].name.endswith("CONV_2D")):
            continue
        block, pads, crops = (file.tensor(i).codes for i in (*first.inputs[1:], last.inputs[2]))
        options = own[0].options
        if options.Padding() == Padding.VALID and options.StrideH() == options.StrideW() == 1:
            inputs, spacing = [first.inputs[0], *own[0].inputs[1:]], np.c_[block, pads - crops]
            kept[starts[-1] :] = [
                replace(own[0], inputs=inputs, outputs=last.outputs, spacing=spacing)
            ]
    return kept


def read_tflite(path: Path) -> Source:
    file = TfliteFile(path)
    with file.blamed():
        operators = _with_dilations(file, _on_readings(file))
    if unknown := [it for it in operators if it.name not in _READERS]:
        raise InputError(refusal(path, unknown[0].number, unknown[0].name))
    if (len(file.inputs), len(file.outputs)) != (1, 1) or not operators:
        counts = f"{len(file.inputs)} input(s) and {len(file.outputs)} output(s)"
        raise InputError(f"{path} has {counts}. It needs one of each, and operators between them.")
    with file.blamed():
        tensor, softmax, it = file.tensor(file.inputs[0]), None, operators[0]
        aliases = {o.outputs[0]: o.inputs[0] for o in file.operators if o.name == "DEQUANTIZE"}
        try:
            views = {file.inputs[0]: building.source(tensor.shape, _coding(tensor))}
            for it in operators:
                call = _Call(file, it, views, aliases)
                softmax = _softmax(call, softmax)
                view = call.x if softmax else _read(call)
                views[it.outputs[0]] = view.reshaped(call.result.shape)
            last = views[file.outputs[0]].in_order()
        except UnsupportedError as error:
            raise InputError(refusal(path, it.number, it.name, error)) from None
        return source_of(str(path), last, tensor.shape, softmax, takes_codes=bool(_coding(tensor)))


def _softmax(call: _Call, before: float | None) -> float | None:
    """The factor on the scores, from the softmax on."""
    name = call.operator.name
    if before and name not in (*_RESHAPING, "QUANTIZE", "DEQUANTIZE"):
        raise UnsupportedError("after a softmax")
    if name != "SOFTMAX":
        return before
    if call.x.shape[-1] != call.x.places.size or not 0 < call.options.Beta() < math.inf:
        raise UnsupportedError("along only part of its input")
    return float(call.options.Beta())


def _read(call: _Call) -> View:
    view = _READERS[call.operator.name](call)
    step = view.step
    given = step.inputs[0].coding if step.keeps_coding else None
    if given and step.coding and step.coding.unsigned != given.unsigned:
        raise UnsupportedError("that changes its input's scale")
    return view
