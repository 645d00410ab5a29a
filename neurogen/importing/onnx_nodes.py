"""An ONNX graph's nodes, as both of its readers see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from neurogen.fixed import Array, Reals
from neurogen.importing.refusals import UnsupportedError
from neurogen.stages.activations import Relu, Sigmoid, Tanh

RESHAPING = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
ACTIVATIONS = {"Relu": Relu(), "Sigmoid": Sigmoid(), "Tanh": Tanh()}


@dataclass(frozen=True)
class Node:
    """With the values of one trial batch. Those that no reading changes are constants."""

    node: onnx.NodeProto
    values: dict[str, Array]

    def setting(self, name: str, default: Any = None) -> Any:
        found = (each for each in self.node.attribute if each.name == name)
        return next(map(onnx.helper.get_attribute_value, found), default)

    def constant(self, position: int) -> Reals:
        return np.asarray(self.values[self.node.input[position]], float)

    def optional(self, position: int, default: Any) -> Any:
        is_given = len(self.node.input) > position and self.node.input[position]
        return self.constant(position) if is_given else default

    def product(self) -> tuple[Reals, Reals]:
        """A Gemm's or a MatMul's weights, with a row for each neuron, and its bias."""
        if self.setting("transA"):
            raise UnsupportedError("with transA")
        weights = self.setting("alpha", 1) * self.constant(1)
        bias = self.setting("beta", 1) * np.asarray(self.optional(2, 0))
        return weights if self.setting("transB") else weights.T, bias

    def normalisation(self) -> tuple[Reals, Reals]:
        """A BatchNormalization's factor and offset, shaped to go with its input."""
        if self.setting("training_mode"):
            raise UnsupportedError("in training mode")
        channel = (-1, *[1] * (self.values[self.node.input[0]].ndim - 2))
        gain, bias, mean, variance = (self.constant(i).reshape(channel) for i in range(1, 5))
        gain = gain / np.sqrt(variance + self.setting("epsilon", 1e-5))
        return gain, bias - mean * gain

    def check_cast(self) -> None:
        if (result := self.values[self.node.output[0]].dtype) not in (np.float32, np.float64):
            raise UnsupportedError(f"to {result}")
