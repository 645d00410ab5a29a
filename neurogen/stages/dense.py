"""A dense layer whose weights stay in flash."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from neurogen.fixed import INT32, INT64, Codes, half, narrowest
from neurogen.ir.arranging import Concatenate
from neurogen.ir.elementwise import variable
from neurogen.ir.linear import MatVec
from neurogen.ir.node import Constant, Node
from neurogen.records import Record
from neurogen.stages.activations import Activation, activation_named
from neurogen.stages.product_unit import product_net
from neurogen.tensors import MAX_VALUES

Unit = Literal["sum", "product", "distance"]
_Row = Annotated[list[int], Field(min_length=1, max_length=MAX_VALUES, fail_fast=True)]


class Layer(Record):
    """Integer weights, a row per neuron, and the fraction bits of each quantity."""

    activation: str
    unit: Unit = "sum"
    weights: list[_Row] = Field(min_length=1, max_length=MAX_VALUES, fail_fast=True)
    bias: _Row
    weight_frac_bits: int = Field(ge=-32, le=62)
    bias_frac_bits: int = Field(ge=-32, le=94)
    output_frac_bits: int = Field(ge=-16, le=30)
    keeps_inputs: Literal[True] | None = None
    """Whether the next layer gets this one's inputs too, before its outputs."""

    @field_validator("activation")
    @classmethod
    def _known(cls, name: str) -> str:
        return str(activation_named(name))

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if len(self.bias) != len(self.weights) or len({len(row) for row in self.weights}) != 1:
            raise ValueError("each neuron needs one bias and the same number of weights")
        if any(max(max(row), -min(row)) >> 62 for row in (*self.weights, self.bias)):
            raise ValueError("a weight or a bias is so large that its sum would overflow")
        return self

    @property
    def function(self) -> Activation:
        return activation_named(self.activation)

    @property
    def outputs(self) -> int:
        return len(self.bias) + len(self.weights[0]) * bool(self.keeps_inputs)

    def arrays(self) -> tuple[Codes, Codes]:
        return np.array(self.weights, np.int64), np.array(self.bias, np.int64)


def weighted_sum(
    x: Node, weights: Codes, weight_frac_bits: int, bias: Codes, number: int, product_shift: int = 0
) -> Node:
    """Build weights x + bias. The bias is in the units of the sum."""
    table = Constant(weights, weight_frac_bits)
    table.named(f"weights_{number}", f"Layer {number}, one input after another")
    storage = narrowest(int(bias.min()), int(bias.max()), among=(INT32, INT64))
    offsets = Constant(bias, weight_frac_bits + x.frac_bits - product_shift, storage)
    offsets.named(f"bias_{number}", f"Layer {number}, in the units of its sums")
    product = MatVec(table, x, offsets, product_shift)
    return product.named(f"net_{number}", f"weights_{number} {x.name} + bias_{number}")


def net_input(x: Node, layer: Layer, number: int, rounding: int = 0) -> Node:
    weights, bias = layer.arrays()
    if layer.unit == "product":
        return product_net(x, weights, layer.weight_frac_bits, bias + rounding)
    if layer.bias_frac_bits != layer.weight_frac_bits + x.frac_bits:
        raise ValueError(f"the bias of layer {number} is not in the units of its sum")
    return weighted_sum(x, weights, layer.weight_frac_bits, bias + rounding, number)


def activate(net: Node, layer: Layer, number: int, bits: int, *, rounded: bool = True) -> Node:
    output = layer.function.apply(net, bits, layer.output_frac_bits, rounded=rounded)
    note = f"{layer.activation}({net.name})"
    return variable(output, f"hidden_{number}", note, layer.function.integer(bits))


def hidden_layer(x: Node, layer: Layer, number: int, bits: int) -> tuple[Node, Node]:
    """Build a layer's net input and its output."""
    # Half a step in the bias makes the shift that follows round to nearest, for free.
    frac_bits = layer.function.net_frac_bits(bits, layer.output_frac_bits)
    net = net_input(
        x, layer, number, 0 if frac_bits is None else half(layer.bias_frac_bits - frac_bits)
    )
    output = activate(net, layer, number, bits, rounded=False)
    if layer.keeps_inputs:
        note = f"{x.name}, then {output.name}"
        output = variable(Concatenate(x, output), f"joined_{number}", note, x.storage)
    return net, output
