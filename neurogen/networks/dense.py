"""A dense layer whose weights stay in flash."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from neurogen.fixed import INT32, INT64, Codes, half, narrowest
from neurogen.graph.arranging import Concatenate
from neurogen.graph.elementwise import step
from neurogen.graph.linear import Product
from neurogen.graph.node import Constant, Node
from neurogen.networks.activations import Activation, activation_named
from neurogen.networks.product_unit import product_net

Unit = Literal["sum", "product", "distance"]
MOST_VALUES = 16_384
"""The most that go into a layer, or come out of one."""
_Row = Annotated[list[int], Field(min_length=1, max_length=MOST_VALUES, fail_fast=True)]


class Record(BaseModel):
    """Part of a model file: plain data, checked when it is made."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Layer(Record):
    """Integer weights, a row per neuron, and the fraction bits of each quantity."""

    activation: str
    unit: Unit = "sum"
    weights: list[_Row] = Field(min_length=1, max_length=MOST_VALUES, fail_fast=True)
    bias: _Row
    weight_fraction: int = Field(ge=-32, le=62)
    bias_fraction: int = Field(ge=-32, le=94)
    output_fraction: int = Field(ge=-16, le=30)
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
    x: Node, weights: Codes, weight_fraction: int, bias: Codes, number: int, drop: int = 0
) -> Node:
    """Build weights x + bias. The bias is in the units of the sum."""
    table = Constant(weights, weight_fraction)
    table.named(f"weights_{number}", f"Layer {number}, one input after another")
    storage = narrowest(int(bias.min()), int(bias.max()), among=(INT32, INT64))
    offsets = Constant(bias, weight_fraction + x.fraction - drop, storage)
    offsets.named(f"bias_{number}", f"Layer {number}, in the units of its sums")
    product = Product(table, x, offsets, drop)
    return product.named(f"net_{number}", f"weights_{number} {x.name} + bias_{number}")


def net_input(x: Node, layer: Layer, number: int, rounding: int = 0) -> Node:
    weights, bias = layer.arrays()
    if layer.unit == "product":
        return product_net(x, weights, layer.weight_fraction, bias + rounding)
    if layer.bias_fraction != layer.weight_fraction + x.fraction:
        raise ValueError(f"the bias of layer {number} is not in the units of its sum")
    return weighted_sum(x, weights, layer.weight_fraction, bias + rounding, number)


def activate(net: Node, layer: Layer, number: int, bits: int, *, rounded: bool = True) -> Node:
    output = layer.function.apply(net, bits, layer.output_fraction, rounded=rounded)
    note = f"{layer.activation}({net.name})"
    return step(output, f"hidden_{number}", note, layer.function.integer(bits))


def hidden_layer(x: Node, layer: Layer, number: int, bits: int) -> tuple[Node, Node]:
    """Build a layer's net input and its output."""
    # Half a step in the bias makes the shift that follows round to nearest, for free.
    fraction = layer.function.net_fraction(bits, layer.output_fraction)
    net = net_input(
        x, layer, number, 0 if fraction is None else half(layer.bias_fraction - fraction)
    )
    output = activate(net, layer, number, bits, rounded=False)
    if layer.keeps_inputs:
        note = f"{x.name}, then {output.name}"
        output = step(Concatenate(x, output), f"joined_{number}", note, x.storage)
    return net, output
