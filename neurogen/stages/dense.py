"""Neurons that take a weighted sum of all their inputs. These weights stay in flash."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from neurogen.fixed import INT32, INT64, Array, Codes, Integer, Reals, narrowest
from neurogen.ir.linear import MatVec
from neurogen.ir.node import Constant, Node
from neurogen.records import Words
from neurogen.stages import rounding
from neurogen.stages.formats import Calibration, Encoded
from neurogen.stages.layer import FloatLayer, Layer, Neurons


class Dense(Neurons):
    kind, unit, is_dense = "dense", "sum", True

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        if self.bias_frac_bits != self.weight_frac_bits + x.frac_bits:
            raise ValueError(
                f"no rule teaches layer {number}, so its bias_frac_bits must be those of its sum, "
                f"{self.weight_frac_bits + x.frac_bits}"
            )
        weights, bias = self.arrays(x)
        return weighted_sum(x, weights, self.weight_frac_bits, bias + rounding, number)

    @property
    def is_frozen(self) -> bool:
        """A learner's bias has fewer fraction bits than its weights."""
        return self.bias_frac_bits >= self.weight_frac_bits

    @property
    def words(self) -> Words:
        return Words(adjective=self.activation)


def weighted_sum(
    x: Node, weights: Codes, frac_bits: int, bias: Codes, number: int, product_shift: int = 0
) -> Node:
    """Build weights x + bias. The bias is in the units of the sum."""
    table = Constant(weights, frac_bits)
    table.named(f"weights_{number}", f"Layer {number}, one input after another")
    storage = narrowest(int(bias.min()), int(bias.max()), among=(INT32, INT64))
    offsets = Constant(bias, frac_bits + x.frac_bits - product_shift, storage)
    offsets.named(f"bias_{number}", f"Layer {number}, in the units of its sums")
    product = MatVec(table, x, offsets, product_shift)
    return product.named(f"net_{number}", f"weights_{number} {x.name} + bias_{number}")


@dataclass(frozen=True)
class FloatDense(FloatLayer):
    quantised_as: ClassVar[type[Dense]] = Dense
    scales_outputs = True

    def net(self, x: Array) -> Array:
        return np.asarray(self.weights @ x + self.matrix[:, -1:])

    def weight_gradient(self, x: Array, delta: Array) -> Array:
        return np.asarray(delta @ x.T)

    def taking(self, unit: Reals, origin: Reals | float = 0) -> Self:
        """Return the same sums, for inputs that are given as (x - origin) / unit."""
        bias = self.bias + (self.weights * origin).sum(axis=1)
        return replace(self, matrix=np.column_stack([self.weights * unit, bias]))

    def giving(self, unit: Reals, origin: Reals | float = 0) -> Self:
        """Return a layer whose sums are (sum - origin) / unit."""
        matrix = np.column_stack([self.weights, self.bias - origin])
        return replace(self, matrix=matrix / unit[:, None])

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        x, y, activation = calibration.x, calibration.y, self.activation
        folded, gain = self.taking(x.unit, x.zero), np.ones(len(self.bias))
        folded = folded.giving(y.unit, y.zero / activation.steepest) if y else folded
        if calibration.is_trainable:
            fields = folded._trainable(x)
        else:
            finest = rounding.finest(folded.weights, folded.bias, x, calibration.width)
            frac_bits = math.floor(finest.min())
            if calibration.is_hidden and activation.bound is None:
                frac_bits, gain = rounding.gains(finest, self._shares_of_range(calibration))
            scaled = replace(folded, matrix=folded.matrix * gain[:, None])
            fields = scaled._frozen(calibration, frac_bits)
        layer = self.quantised_as(**fields, output_frac_bits=calibration.frac_bits)
        integer = activation.integer(calibration.width.activations)
        return layer, Encoded(integer, calibration.frac_bits, 1 / gain)

    def _shares_of_range(self, calibration: Calibration) -> Reals:
        width = calibration.width
        peaks = np.abs(calibration.outputs).max(axis=1) * width.headroom
        top = math.ldexp(self.activation.integer(width.activations).high, -calibration.frac_bits)
        return np.asarray(np.abs(np.c_[peaks, calibration.far_outputs]).max(axis=1) / top)

    def _frozen(self, calibration: Calibration, frac_bits: int) -> dict[str, Any]:
        x, integer = calibration.x, Integer(calibration.width.weights)
        seen = (calibration.inputs.T - x.zero) / x.unit
        codes = rounding.round_together(np.ldexp(self.weights, frac_bits), seen, integer)
        # The bias takes up what rounding the weights loses on average.
        bias = self.bias + (self.weights - np.ldexp(codes, -frac_bits)) @ seen.mean(axis=0)
        return self._fields(codes, frac_bits, bias, frac_bits + x.frac_bits)

    def _trainable(self, x: Encoded) -> dict[str, Any]:
        frac_bits = rounding.with_room_to_learn(self.weights, self.bias)
        codes = rounding.stored_weights(self.weights, frac_bits, x.integer.bits)
        # A bias no finer than the step of a 16-bit layer takes that step with no shift to the left.
        coarser = max(2, x.frac_bits - 8 if x.integer.bits <= 16 else 0)
        return self._fields(codes, frac_bits, self.bias, frac_bits - coarser)
