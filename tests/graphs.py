"""ONNX graphs in the forms that PyTorch and Keras export, and the same networks in numpy."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """A chain of operations. Each takes the last one's result, and then any constants."""

    def __init__(self, shape, opset=20):
        self.inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
        self.nodes, self.constants, self.last, self.opset = [], [], "x", opset

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        values = np.asarray(operand)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind, *operands, **attributes):
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, map(self.name, operands), [result], **attributes))
        return result

    def then(self, kind, *operands, **attributes):
        self.last = self.node(kind, self.last, *operands, **attributes)
        return self

    def save(self, path, others=(), **options):
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (self.last, *others)
        ]
        graph = helper.make_graph(self.nodes, "net", self.inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets), path, **options)
        return path


def as_gemms(graph, pipeline):
    """A fitted scaler and relu MLP as PyTorch would export them, up to the bare scores."""
    scaler, mlp = pipeline
    graph.then("Sub", scaler.mean_).then("Div", scaler.scale_)
    graph.then("Gemm", mlp.coefs_[0].T, mlp.intercepts_[0], transB=1).then("Relu")
    return graph.then("Gemm", mlp.coefs_[1].T, mlp.intercepts_[1], transB=1)
