"""Read an ONNX graph as a dense network. An operation with no place in one is refused by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.chain import Chain
from neurogen.importing.onnx_file import OnnxFile, listed
from neurogen.importing.source import Source
from neurogen.stages.activations import Relu, Sigmoid, Tanh

_RESHAPING = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_ACTIVATIONS = {"Relu": Relu(), "Sigmoid": Sigmoid(), "Tanh": Tanh()}
_CHOOSING = {"Softmax", "LogSoftmax", "ArgMax", "ZipMap"}
_AFTER_CHOOSING = {*_RESHAPING, "ArgMax", "ZipMap", "Cast", "ArrayFeatureExtractor"}
_ON_CONSTANTS = {"Constant", "Shape", "Gather", "Slice", "Transpose", "Sqrt", "Reciprocal"}
"""Exporters also use these, to arrange weights and to work out a shape."""
_SIGMOID_SHARES = "Exp Add Reciprocal ReduceSum Cast Not Cast Add Mul Add Div"
"""How skl2onnx turns an SGDClassifier's scores, once negated, into chances."""


class _UnsupportedError(Exception):
    """Carries what it is about an operation that a dense network cannot do."""


@dataclass(frozen=True)
class _Operation:
    """A node, with the values of one trial batch. Those that no reading changes are constants."""

    node: onnx.NodeProto
    values: dict[str, Array]
    chains: dict[str, Chain]
    batch: int

    def setting(self, name: str, default: Any = None) -> Any:
        found = (each for each in self.node.attribute if each.name == name)
        return next(map(onnx.helper.get_attribute_value, found), default)

    @property
    def x(self) -> Chain:
        """The first operand, which must be the only one that comes from the readings."""
        if [name in self.chains for name in self.node.input].count(True) > 1:
            raise _UnsupportedError("of two branches")
        if self.node.input[0] not in self.chains:
            raise _UnsupportedError("with the readings on its right")
        return self.chains[self.node.input[0]]

    def constant(self, position: int) -> Reals:
        return np.asarray(self.values[self.node.input[position]], float)

    def each(self, constant: Array) -> Array:
        """Give each of a row's results its element of a constant."""
        shape = self.values[self.node.output[0]].shape
        return np.asarray(np.broadcast_to(constant, shape).reshape(self.batch, -1)[0])

    def across(self, axis: int) -> Chain:
        """The first operand, which must have all of a row's values along this axis."""
        if self.values[self.node.input[0]].shape[axis] != self.x.size:
            raise _UnsupportedError("along only part of a row")
        return self.x

    @property
    def labels(self) -> Array | None:
        if self.node.op_type == "ArrayFeatureExtractor":
            if self.node.input[0] in self.chains:
                raise _UnsupportedError("of the scores")
            return self.values[self.node.input[0]].ravel()
        names = (each.name for each in self.node.attribute if each.name.startswith("classlabels"))
        labels = [x.decode() if isinstance(x, bytes) else x for n in names for x in self.setting(n)]
        return np.array(labels) if labels else None


def _arithmetic(op: _Operation) -> Chain:
    kind, (left, right) = op.node.op_type, op.node.input
    on_left = left in op.chains
    x = op.x if on_left or kind == "Div" else op.chains[right]
    constant = op.each(op.constant(1 if on_left else 0))
    if len(constant) != x.size:
        raise _UnsupportedError("that repeats its operand")
    if kind in ("Mul", "Div"):
        return x.scaled(constant if kind == "Mul" else 1 / constant)
    if kind == "Add":
        return x.scaled(offset=constant)
    return x.scaled(offset=-constant) if on_left else x.scaled(-1, constant)


def _product(op: _Operation) -> Chain:
    if op.setting("transA"):
        raise _UnsupportedError("with transA")
    x, weights = op.across(-1), op.setting("alpha", 1) * op.constant(1)
    has_bias = len(op.node.input) > 2 and op.node.input[2]
    bias = op.setting("beta", 1) * op.each(op.constant(2)) if has_bias else 0
    return x.weighted(weights if op.setting("transB") else weights.T, bias)


def _convolution(op: _Operation) -> Chain:
    """MATLAB writes a dense layer so, with a kernel as large as its input."""
    x, kernels = op.x, op.constant(1)
    covers = kernels.shape[1:] == op.values[op.node.input[0]].shape[1:]
    once = op.values[op.node.output[0]][0].size == len(kernels)
    if not (covers and once) or any(op.setting("pads", ())):
        raise _UnsupportedError("that slides over its input")
    bias = op.constant(2) if len(op.node.input) > 2 and op.node.input[2] else 0
    return x.weighted(kernels.reshape(len(kernels), -1), bias)


def _batch_normalisation(op: _Operation) -> Chain:
    if op.setting("training_mode"):
        raise _UnsupportedError("in training mode")
    x, channel = op.x, (-1, *[1] * (op.values[op.node.input[0]].ndim - 2))
    gain, bias, mean, variance = (op.each(op.constant(i).reshape(channel)) for i in range(1, 5))
    gain = gain / np.sqrt(variance + op.setting("epsilon", 1e-5))
    return x.scaled(gain, bias - mean * gain)


def _linear_model(op: _Operation) -> Chain:
    transform = op.setting("post_transform", b"NONE").decode()
    if transform != "NONE" and op.node.op_type == "LinearRegressor":
        raise _UnsupportedError(f"with {transform}")
    weights = np.reshape(op.setting("coefficients"), (-1, op.x.size))
    return op.x.weighted(weights, op.setting("intercepts", 0))


def _scaler(op: _Operation) -> Chain:
    return op.x.scaled(offset=np.negative(op.setting("offset", 0))).scaled(op.setting("scale", 1))


def _cast(op: _Operation) -> Chain:
    if (result := op.values[op.node.output[0]].dtype) not in (np.float32, np.float64):
        raise _UnsupportedError(f"to {result}")
    return op.x


def _join(op: _Operation) -> Chain:
    parts = [op.chains[name] for name in op.node.input if name in op.chains]
    if len(parts) < len(op.node.input) or any(it.layers is not parts[0].layers for it in parts):
        raise _UnsupportedError("of two branches")
    weights = np.vstack([part.matrix for part in parts])
    return Chain(parts[0].layers, weights, np.concatenate([part.bias for part in parts]))


_READERS: dict[str, Callable[[_Operation], Chain]] = {
    **dict.fromkeys(_RESHAPING | {"ZipMap"}, lambda op: op.x),
    **dict.fromkeys(_ACTIVATIONS, lambda op: op.x.activated(_ACTIVATIONS[op.node.op_type])),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("LinearClassifier", "LinearRegressor"), _linear_model),
    **dict.fromkeys(("Concat", "FeatureVectorizer"), _join),
    **dict.fromkeys(("Softmax", "LogSoftmax"), lambda op: op.across(op.setting("axis", -1))),
    "ArgMax": lambda op: op.across(op.setting("axis", 0)),
    "Conv": _convolution,
    "BatchNormalization": _batch_normalisation,
    "Scaler": _scaler,
    "Cast": _cast,
}


def read_onnx(path: Path) -> Source:
    file = OnnxFile(path)
    nodes = _on_readings(file)
    file.check_outputs()
    file.load_weights()
    with file.blamed():
        chain, chooses, labels = _follow(file, nodes)
    gives_labels = any(node.op_type in ("ArgMax", "LinearClassifier") for node in nodes)
    classes = np.arange(max(chain.size, 2)) if labels is None else labels

    def outputs(rows: Reals) -> Array:
        return np.asarray(file.run(rows) == classes) if gives_labels else file.run(rows)

    by_column = file.width == len(file.inputs) > 1
    names = [each.name for each in file.inputs] if by_column else []
    named = [] if labels is None else list(map(str, labels))
    return Source(str(path), chain, outputs, file.width, names, named, chooses)


def _refusal(file: OnnxFile, what: str) -> InputError:
    return InputError(
        f"{file.path} has {what}, which cannot be imported. neurogen takes a chain of dense "
        "layers, with Relu, Sigmoid or Tanh, any scaling or batch normalisation, and a Softmax."
    )


def _on_readings(file: OnnxFile) -> list[onnx.NodeProto]:
    """Return the operations that the readings go through, having checked all by their names."""
    varying, nodes, others = {each.name for each in file.inputs}, [], []
    for node in file.nodes:
        if varying.isdisjoint(node.input) or node.op_type == "Shape":
            others.append(node)
        else:
            varying.update(node.output)
            nodes.append(node)
    nodes = _without_sigmoid_shares(nodes)
    unknown = [n for n in nodes if n.op_type not in {*_READERS, *_AFTER_CHOOSING}]
    unknown += [n for n in others if n.op_type not in {*_READERS, *_ON_CONSTANTS}]
    names = [node.op_type for node in unknown]
    names += [f"{n.domain}.{n.op_type}" for n in file.nodes if n.domain not in ("", "ai.onnx.ml")]
    if trees := [name for name in names if "TreeEnsemble" in str(name)]:
        raise _refusal(file, f"decision trees ({listed(trees)})")
    if names:
        raise _refusal(file, listed(names))
    return nodes


def _without_sigmoid_shares(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Skip from the scores to the choice among them, which those chances leave as it was."""
    kinds, idiom = [node.op_type for node in nodes], ["Mul", *_SIGMOID_SHARES.split(), "ArgMax"]
    start = kinds.index("Exp") - 1 if "Exp" in kinds else 0
    end = start + len(idiom) - 1
    if kinds[start : end + 1] != idiom:
        return nodes
    skip = onnx.helper.make_node("Identity", nodes[start].input[:1], nodes[end].input)
    return [*nodes[:start], skip, *nodes[end:]]


def _follow(file: OnnxFile, nodes: Sequence[onnx.NodeProto]) -> tuple[Chain, bool, Array | None]:
    """Return the network, whether it ends by choosing a class, and any names of the classes."""
    batch = file.batch or 1
    values, chains = file.values(np.zeros((batch, file.width))), _readings(file)
    chooses, labels = False, None
    for node in nodes:
        op = _Operation(node, values, chains, batch)
        try:
            if chooses and node.op_type not in _AFTER_CHOOSING:
                raise _UnsupportedError("after its classes' scores")
            if chooses:
                chain = next(chains[name] for name in node.input if name in chains)
            elif node.op_type in _READERS:
                chain = _READERS[node.op_type](op)
            else:
                raise _UnsupportedError("of the readings")
            labels = labels if op.labels is None else op.labels
        except _UnsupportedError as error:
            if lacking := [each.name for each in file.inputs[1:] if "/Sub/" in each.name]:
                raise InputError(
                    f"{file.path} lacks the values of {lacking[0]!r}: Keras leaves the mean of a "
                    "Normalization layer out of its export. Use a Rescaling layer instead."
                ) from None
            raise _refusal(file, f"{node.op_type} {error}") from None
        chains |= dict.fromkeys(node.output, chain)
        chooses |= node.op_type in {*_CHOOSING, "LinearClassifier"}
    return chains[file.output], chooses, labels


def _readings(file: OnnxFile) -> dict[str, Chain]:
    """Give each of the graph's inputs its columns of a row."""
    chains, start = {}, 0
    for each in file.inputs:
        chains[each.name] = Chain.of(file.width)
        if each.width < file.width:
            chains[each.name] = chains[each.name].weighted(np.eye(each.width, file.width, start))
        start += each.width
    return chains
