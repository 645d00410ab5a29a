"""What the stages between the inputs and the head share, in fixed point and in floats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from neurogen.fixed import INT32, Array, Codes, Reals, half, to_codes
from neurogen.ir.elementwise import variable
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Node, Parameter
from neurogen.records import Tagged
from neurogen.stages.activations import Activation, Step, activation_named
from neurogen.stages.formats import Calibration, Encoded, Width
from neurogen.tensors import MAX_VALUES

Row = Annotated[list[int], Field(min_length=1, max_length=MAX_VALUES, fail_fast=True)]
Matrix = Annotated[list[Row], Field(min_length=1, max_length=MAX_VALUES, fail_fast=True)]
_VALUES_AT_ONCE = 1 << 16


class Stage(Tagged):
    code_bytes: ClassVar[int] = 0
    """At most what its template's C takes on an AVR."""

    def identity(self) -> list[object]:
        """What it adds to the end of the model's identity."""
        return [self.model_dump()]


class Layer(Stage):
    output_limit: ClassVar[float] = math.inf
    """Where its outputs are clipped, as part of its mathematics."""
    weight_limit: ClassVar[int] = 1 << 31
    """How far a learner's weights can go."""
    is_trained_here: ClassVar[bool] = True
    """Whether options decide its size, as they cannot an imported graph's."""
    is_dense: ClassVar[bool] = False
    """Whether its outputs are those of weighted sums alone, so that errors can correct it."""

    def lower(self, x: Node, number: int) -> Node:
        """Build its outputs. Its `number`, from 1, keeps names apart."""
        raise ValueError(f"a layer of kind {self.kind} can only be the last")

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        """Build what a head takes from it, with `rounding` added to each bias."""
        raise ValueError(f"a layer of kind {self.kind} cannot be the last of a model with no rule")

    def without_learning(self, codes: Codes) -> Codes | None:
        """A whole log's outputs, if it has a quicker way to them than its operations."""
        return None

    def forward(self, rows: Reals) -> Reals:
        """Its outputs in floats: the real reading of its operations."""
        x, interpreter = Parameter("x", rows.shape[1], 24, INT32), Interpreter(real=True)
        function = Function("forward", (x,), self.lower(x, 1))
        blocks = np.array_split(rows, rows.size // _VALUES_AT_ONCE + 1)
        return np.vstack([interpreter.call(function, block) for block in blocks])

    @property
    def has_steps(self) -> bool:
        return False

    @property
    def terms(self) -> int:
        """How many weights an answer multiplies by."""
        return 0

    @property
    def weight_count(self) -> int:
        """Fewer than that, if it uses some more than once."""
        return self.terms

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return sizes

    @property
    def samples_per_second(self) -> float | None:
        """The rate that it was designed for."""
        return None

    @property
    def cautions(self) -> list[str]:
        """For one who runs it without learning."""
        return []

    def weights_identity(self, frozen: bool) -> list[object]:
        """Its entry, if it has one, in the identity's list of weighted layers."""
        return []

    def with_parameters(self, values: Iterator[Any]) -> Self:
        """Start from a learner's `values`, taking one for each of its parameter fields."""
        raise NotImplementedError


class Neurons(Layer):
    """Integer weights, a row per neuron, and the fraction bits of each quantity."""

    unit: ClassVar[str]
    """How a neuron combines its inputs."""
    activation: str
    weights: Matrix
    bias: Row
    weight_frac_bits: int = Field(ge=-32, le=62)
    bias_frac_bits: int = Field(ge=-32, le=94)
    output_frac_bits: int = Field(ge=-16, le=30)

    @field_validator("activation")
    @classmethod
    def _known(cls, name: str) -> str:
        return str(activation_named(name))

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        check_rows(self.weights, self.bias)
        return self

    @property
    def function(self) -> Activation:
        return activation_named(self.activation)

    def arrays(self, x: Node | None = None) -> tuple[Codes, Codes]:
        """The weights and the bias, which must suit any input `x` that is given."""
        if x and x.size != len(self.weights[0]):
            raise ValueError(f"neurons of {len(self.weights[0])} weights get {x.size} inputs")
        return np.array(self.weights, np.int64), np.array(self.bias, np.int64)

    def activate(self, net: Node, number: int, bits: int, *, rounded: bool = True) -> Node:
        output = self.function.apply(net, bits, self.output_frac_bits, rounded=rounded)
        note = f"{self.activation}({net.name})"
        return variable(output, f"hidden_{number}", note, self.function.integer(bits))

    def lower(self, x: Node, number: int) -> Node:
        # Half a step in the bias makes the shift that follows round to nearest, for free.
        kept = self.function.net_frac_bits(x.storage.bits, self.output_frac_bits)
        net = self.net(x, number, 0 if kept is None else half(self.bias_frac_bits - kept))
        return self.activate(net, number, x.storage.bits, rounded=False)

    @property
    def has_steps(self) -> bool:
        return isinstance(self.function, Step)

    @property
    def terms(self) -> int:
        return len(self.weights) * len(self.weights[0])

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes, len(self.bias)]

    def identity(self) -> list[object]:
        return []

    def weights_identity(self, frozen: bool) -> list[object]:
        formats = self.weight_frac_bits, self.bias_frac_bits, self.output_frac_bits
        values = (self.weights, self.bias) if frozen else None
        return [[self.activation, self.unit, formats, values]]

    def with_parameters(self, values: Iterator[Any]) -> Self:
        return self.replace(weights=next(values), bias=next(values))


def check_rows(matrix: list[list[int]], extras: list[int]) -> None:
    if len(extras) != len(matrix) or len({len(row) for row in matrix}) != 1:
        raise ValueError("each neuron needs one bias and the same number of weights")
    if any(max(max(row), -min(row)) >> 62 for row in (*matrix, extras)):
        raise ValueError("a weight or a bias is so large that its sum would overflow")


@dataclass(frozen=True)
class FloatLayer:
    """What training fits. A row per neuron has its weights, then its bias, which is -threshold.

    Values have a column per case.
    """

    matrix: Array
    activation: Activation
    scales_inputs: ClassVar[bool] = True
    """Whether its inputs may be standardised."""
    scales_outputs: ClassVar[bool] = False
    """Whether its weights can take on any scale and offset of its net inputs."""

    @property
    def weights(self) -> Array:
        return self.matrix[:, :-1]

    @property
    def bias(self) -> Array:
        return self.matrix[:, -1]

    def net(self, x: Array) -> Array:
        raise NotImplementedError

    def outputs(self, x: Array, net: Array) -> Array:
        """Its neurons' own come last."""
        return self.activation(net)

    def weight_gradient(self, x: Array, delta: Array) -> Array:
        """Carry a gradient with respect to the net inputs back to the weights."""
        raise NotImplementedError

    @property
    def penalised(self) -> Array:
        """What weight decay pulls to zero."""
        return self.weights

    def widths(self, has_data: bool) -> list[Width]:
        """The only ones that suit a network that starts with it. Empty if any does."""
        return []

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        """Return it in fixed point, and how its outputs are then held."""
        raise NotImplementedError

    def _fields(
        self, weights: Codes, frac_bits: int, bias: Reals, bias_frac_bits: int
    ) -> dict[str, Any]:
        return {
            "activation": str(self.activation),
            "weights": weights.tolist(),
            "bias": to_codes(bias, bias_frac_bits).tolist(),
            "weight_frac_bits": frac_bits,
            "bias_frac_bits": bias_frac_bits,
        }
