"""Read an ONNX graph as a dense network, or failing that as steps.

An operation with no place in either is refused by name.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing import onnx_steps
from neurogen.importing.chain import Chain
from neurogen.importing.onnx_file import OnnxFile
from neurogen.importing.onnx_nodes import ACTIVATIONS, RESHAPING, Node
from neurogen.importing.refusals import UnsupportedError
from neurogen.importing.source import Source
from neurogen.limits import MAX_INPUTS

_CHOOSING = {"Softmax", "LogSoftmax", "ArgMax", "ZipMap"}
_AFTER_CHOOSING = {*RESHAPING, "ArgMax", "ZipMap", "Cast", "ArrayFeatureExtractor"}
_ON_CONSTANTS = {"Constant", "Shape", "Gather", "Slice", "Transpose", "Sqrt", "Reciprocal"}
"""Exporters also use these, to arrange weights and to work out a shape."""
_SIGMOID_SHARES = "Exp Add Reciprocal ReduceSum Cast Not Cast Add Mul Add Div"
"""How skl2onnx turns an SGDClassifier's scores, once negated, into chances."""


@dataclass(frozen=True)
class _Operation(Node):
    chains: dict[str, Chain]
    batch: int

    @property
    def x(self) -> Chain:
        """The first operand, which must be the only one that comes from the readings."""
        if [name in self.chains for name in self.node.input].count(True) > 1:
            raise UnsupportedError("of two branches")
        if self.node.input[0] not in self.chains:
            raise UnsupportedError("with the readings on its right")
        return self.chains[self.node.input[0]]

    def each(self, constant: Array) -> Array:
        """Give each of a row's results its element of a constant."""
        shape = self.values[self.node.output[0]].shape
        return np.asarray(np.broadcast_to(constant, shape).reshape(self.batch, -1)[0])

    def across(self, axis: int) -> Chain:
        """The first operand, which must have all of a row's values along this axis."""
        if self.values[self.node.input[0]].shape[axis] != self.x.size:
            raise UnsupportedError("along only part of a row")
        return self.x

    @property
    def labels(self) -> Array | None:
        if self.node.op_type == "ArrayFeatureExtractor":
            if self.node.input[0] in self.chains:
                raise UnsupportedError("of the scores")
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
        raise UnsupportedError("that repeats its operand")
    if kind in ("Mul", "Div"):
        return x.scaled(constant if kind == "Mul" else 1 / constant)
    if kind == "Add":
        return x.scaled(offset=constant)
    return x.scaled(offset=-constant) if on_left else x.scaled(-1, constant)


def _product(op: _Operation) -> Chain:
    x, (weights, bias) = op.across(-1), op.product()
    return x.weighted(weights, op.each(bias))


def _convolution(op: _Operation) -> Chain:
    """MATLAB writes a dense layer so, with a kernel as large as its input."""
    x, kernels = op.x, op.constant(1)
    covers = kernels.shape[1:] == op.values[op.node.input[0]].shape[1:]
    once = op.values[op.node.output[0]][0].size == len(kernels)
    if not (covers and once) or any(op.setting("pads", ())):
        raise UnsupportedError("that slides over its input")
    return x.weighted(kernels.reshape(len(kernels), -1), op.optional(2, 0))


def _linear_model(op: _Operation) -> Chain:
    transform = op.setting("post_transform", b"NONE").decode()
    if transform != "NONE" and op.node.op_type == "LinearRegressor":
        raise UnsupportedError(f"with {transform}")
    weights = np.reshape(op.setting("coefficients"), (-1, op.x.size))
    return op.x.weighted(weights, op.setting("intercepts", 0))


def _scaler(op: _Operation) -> Chain:
    return op.x.scaled(offset=np.negative(op.setting("offset", 0))).scaled(op.setting("scale", 1))


def _cast(op: _Operation) -> Chain:
    op.check_cast()
    return op.x


def _join(op: _Operation) -> Chain:
    parts = [op.chains[name] for name in op.node.input if name in op.chains]
    if len(parts) < len(op.node.input) or any(it.layers is not parts[0].layers for it in parts):
        raise UnsupportedError("of two branches")
    weights = np.vstack([part.matrix for part in parts])
    return Chain(parts[0].layers, weights, np.concatenate([part.bias for part in parts]))


_READERS: dict[str, Callable[[_Operation], Chain]] = {
    **dict.fromkeys(RESHAPING | {"ZipMap"}, lambda op: op.x),
    **dict.fromkeys(ACTIVATIONS, lambda op: op.x.activated(ACTIVATIONS[op.node.op_type])),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("LinearClassifier", "LinearRegressor"), _linear_model),
    **dict.fromkeys(("Concat", "FeatureVectorizer"), _join),
    **dict.fromkeys(("Softmax", "LogSoftmax"), lambda op: op.across(op.setting("axis", -1))),
    "ArgMax": lambda op: op.across(op.setting("axis", 0)),
    "Conv": _convolution,
    "BatchNormalization": lambda op: op.x.scaled(*map(op.each, op.normalisation())),
    "Scaler": _scaler,
    "Cast": _cast,
}


def read_onnx(path: Path) -> Source:
    file = OnnxFile(path)
    nodes = _on_readings(file)
    file.check_outputs()
    file.load_weights()
    with file.blamed():
        values = file.values(np.zeros((file.batch or 1, file.width)))
        kinds = {node.op_type for node in nodes}
        can_be_graph = kinds <= {*onnx_steps.READERS} and len(file.inputs) == 1
        try:
            if can_be_graph and not (kinds <= {*_READERS} and file.width <= MAX_INPUTS):
                return onnx_steps.read_steps(file, nodes, values)
            chain, chooses, labels = _follow(file, nodes, values)
        except _NotDenseError:
            if not can_be_graph:
                raise
            return onnx_steps.read_steps(file, nodes, values)
    gives_labels = any(node.op_type in ("ArgMax", "LinearClassifier") for node in nodes)
    classes = np.arange(max(chain.size, 2)) if labels is None else labels

    def outputs(rows: Reals) -> Array:
        return np.asarray(file.run(rows) == classes) if gives_labels else file.run(rows)

    by_column = file.width == len(file.inputs) > 1
    names = [each.name for each in file.inputs] if by_column else []
    named = [] if labels is None else list(map(str, labels))
    return Source(str(path), chain, outputs, file.width, names, named, chooses)


class _NotDenseError(InputError):
    pass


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
    unknown = [n for n in file.nodes if n.domain not in ("", "ai.onnx.ml")]
    unknown += [
        n for n in nodes if n.op_type not in {*_READERS, *_AFTER_CHOOSING, *onnx_steps.READERS}
    ]
    unknown += [n for n in others if n.op_type not in {*_READERS, *_ON_CONSTANTS}]
    if trees := [n for n in unknown if "TreeEnsemble" in str(n.op_type)]:
        raise InputError(file.refusal(trees[0], "(decision trees)"))
    if unknown:
        raise InputError(file.refusal(unknown[0]))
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


def _follow(
    file: OnnxFile, nodes: Sequence[onnx.NodeProto], values: dict[str, Array]
) -> tuple[Chain, bool, Array | None]:
    """Return the network, whether it ends by choosing a class, and any names of the classes."""
    batch = file.batch or 1
    chains = _readings(file)
    chooses, labels = False, None
    for node in nodes:
        op = _Operation(node, values, chains, batch)
        try:
            if chooses and node.op_type not in _AFTER_CHOOSING:
                raise UnsupportedError("after its classes' scores")
            if chooses:
                chain = next(chains[name] for name in node.input if name in chains)
            elif node.op_type in _READERS:
                chain = _READERS[node.op_type](op)
            else:
                raise UnsupportedError(
                    "beside labels or named inputs"
                    if node.op_type in onnx_steps.READERS
                    else "of the readings"
                )
            labels = labels if op.labels is None else op.labels
        except UnsupportedError as error:
            if lacking := [each.name for each in file.inputs[1:] if "/Sub/" in each.name]:
                raise InputError(
                    f"{file.path} lacks the values of {lacking[0]!r}: Keras leaves the mean of a "
                    "Normalization layer out of its export. Use a Rescaling layer instead."
                ) from None
            raise _NotDenseError(file.refusal(node, error)) from None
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
