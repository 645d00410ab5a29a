"""Open an ONNX file, keep the part that gives its answer, and run that as ONNX defines it."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.external_data_helper import load_external_data_for_model
from onnx.reference import ReferenceEvaluator

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.refusals import blaming, refusal
from neurogen.limits import MAX_ELEMENTS, MAX_STORED_WEIGHTS
from neurogen.tensors import MAX_SHAPED_VALUES

MAX_BYTES, MAX_NODES, MAX_BATCH = 64_000_000, 10_000, 4096
_DECIDING = {"ArgMax", "LinearClassifier"}
_CHANCES = {"ZipMap", "Normalizer", "Softmax", "Identity", "Cast", "ArrayFeatureExtractor"}
"""What a classifier's other outputs may do with its scores, and still tell nothing new."""


@dataclass(frozen=True)
class Input:
    name: str
    dtype: Any
    shape: tuple[int, ...]
    """With -1 for a batch of any size."""
    batch: int | None
    width: int


class OnnxFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
        with self.blamed():
            self._model = onnx.load(path, format="protobuf", load_external_data=False)
        graph = self._model.graph
        if not graph.output or not 0 < len(graph.node) <= MAX_NODES:
            raise InputError(f"{path} is not an ONNX model of 1 to {MAX_NODES:,} operations.")
        self.output = graph.output[0].name
        self.nodes = _leading_to(graph, [self.output])
        used = {name for node in self.nodes for name in node.input}
        used -= {tensor.name for tensor in graph.initializer}
        with self.blamed():
            self.inputs = [self._input(value) for value in graph.input if value.name in used]
        self.width = sum(each.width for each in self.inputs)
        if not 0 < self.width <= MAX_SHAPED_VALUES:
            raise InputError(
                f"{path} has {self.width:,} inputs. Give it 1 to {MAX_SHAPED_VALUES:,}."
            )
        self.batch = self.inputs[0].batch

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(f"{self.path} is not a usable ONNX model")

    def check_outputs(self) -> None:
        """Refuse any other output that tells more than the first."""
        graph = self._model.graph
        outputs = [output.name for output in graph.output]
        own = {name for node in self.nodes for name in node.output}
        others = [n for n in _leading_to(graph, outputs) if own.isdisjoint(n.output)]
        decides = any(node.op_type in _DECIDING for node in self.nodes)
        if len(outputs) > 1 and not (decides and {n.op_type for n in others} <= _CHANCES):
            raise InputError(
                f"{self.path} has several outputs: {listed(outputs)}. Export just one."
            )

    def _input(self, value: onnx.ValueInfoProto) -> Input:
        tensor = value.type.tensor_type
        first, *rest = [dimension.dim_value for dimension in tensor.shape.dim] or [0, 0]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if dtype.kind not in "fiub" or min(rest, default=1) <= 0 or (rest and first > MAX_BATCH):
            raise InputError(
                f"{self.path}: the input {value.name!r} must be numbers of a fixed shape, in "
                f"batches of any size or of up to {MAX_BATCH:,}."
            )
        if first > 0 and not rest:  # A bare vector, with no batch axis.
            return Input(value.name, dtype, (first,), 1, first)
        return Input(value.name, dtype, (-1, *rest), first if first > 0 else None, math.prod(rest))

    def load_weights(self) -> None:
        """Call this once the operations are known to be harmless. Until then nothing can run."""
        graph = self._model.graph
        if (count := sum(math.prod(it.dims) for it in graph.initializer)) > MAX_STORED_WEIGHTS:
            raise InputError(
                f"{self.path} has {count:,} weights. The limit is {MAX_STORED_WEIGHTS:,}."
            )
        with self.blamed():
            self._check_sizes()
            # This refuses any place outside the model's folder, by path or by link.
            load_external_data_for_model(self._model, str(self.path.parent))
            nodes = [_runnable(node) for node in self.nodes]
            part = onnx.helper.make_graph(nodes, "answer", [], [], graph.initializer)
            opsets = {each.domain: each.version for each in self._model.opset_import}
            self._evaluator = ReferenceEvaluator(part, opsets=opsets)

    def _check_sizes(self) -> None:
        """Before anything is run. Constants have the room that weights do."""
        most = max(MAX_STORED_WEIGHTS, MAX_ELEMENTS * (self.batch or 1))
        graph = onnx.shape_inference.infer_shapes(self._model).graph
        for it in (*graph.value_info, *graph.output):
            if (
                count := math.prod(max(n.dim_value, 1) for n in it.type.tensor_type.shape.dim)
            ) > most:
                raise InputError(
                    f"{self.path} makes {count:,} values at once. The limit is {MAX_ELEMENTS:,}."
                )

    def refusal(self, node: onnx.NodeProto, what: object = "") -> str:
        numbers = (i for i, it in enumerate(self._model.graph.node) if it.output == node.output)
        name = (
            f"{node.domain}.{node.op_type}"
            if node.domain not in ("", "ai.onnx.ml")
            else node.op_type
        )
        return refusal(self.path, next(numbers, 0), listed([name]), what)

    def values(self, rows: Reals) -> dict[str, Array]:
        """Run one batch, and return every value in the graph."""
        parts = np.split(rows, np.cumsum([each.width for each in self.inputs])[:-1], axis=1)
        with self.blamed():
            feeds = {
                each.name: part.reshape(each.shape).astype(each.dtype)
                for each, part in zip(self.inputs, parts, strict=True)
            }
            return dict(self._evaluator.run([self.output], feeds, intermediate=True))

    def run(self, rows: Reals, output: str = "") -> Array:
        """Return a row of outputs for each row, whatever batch the file was exported for."""
        size = self.batch or len(rows)
        batches = np.resize(rows, (-(-len(rows) // size), size, self.width))
        with self.blamed():
            outputs = [
                self.values(batch)[output or self.output].reshape(size, -1) for batch in batches
            ]
        return np.concatenate(outputs)[: len(rows)]


def listed(names: Sequence[str]) -> str:
    """Quote the first few. In a damaged file they can hold anything."""
    return ", ".join(repr(name[:40]) for name in list(dict.fromkeys(names))[:6])


def _leading_to(graph: onnx.GraphProto, outputs: Sequence[str]) -> list[onnx.NodeProto]:
    needed, nodes = set(outputs), []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


def _runnable(node: onnx.NodeProto) -> onnx.NodeProto:
    """Say the same in a way that onnx's evaluator gets right."""
    if node.op_type == "ZipMap":  # It only puts names to the columns, and the evaluator lacks it.
        return onnx.helper.make_node("Identity", node.input, node.output)
    if node.op_type == "BatchNormalization":
        # Before opset 14 it mixes in the batch's own statistics, unless the momentum is 1.
        kept = [each for each in node.attribute if each.name != "momentum"]
        node = onnx.helper.make_node(node.op_type, node.input, node.output, momentum=1.0)
        node.attribute.extend(kept)
    return node
