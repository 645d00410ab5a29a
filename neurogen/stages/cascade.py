"""A dense layer that passes its inputs on too, before its own outputs."""

from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.arranging import Concatenate
from neurogen.ir.elementwise import variable
from neurogen.ir.node import Node
from neurogen.records import Words
from neurogen.stages.dense import Dense, FloatDense
from neurogen.stages.formats import NARROW, WIDE, Calibration, Encoded, Width
from neurogen.stages.layer import Layer


class Cascaded(Dense):
    kind, is_dense = "cascaded", False

    def lower(self, x: Node, number: int) -> Node:
        own = super().lower(x, number)
        note = f"{x.name}, then {own.name}"
        return variable(Concatenate(x, own), f"joined_{number}", note, x.storage)

    @property
    def words(self) -> Words:
        return replace(super().words, noun="cascade")

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [sizes[0], sum(sizes[1:]) + len(self.bias)]


@dataclass(frozen=True)
class FloatCascaded(FloatDense):
    quantised_as = Cascaded

    def outputs(self, x: Array, net: Array) -> Array:
        return np.vstack([x, self.activation(net)])

    def widths(self, has_data: bool) -> list[Width]:
        return [NARROW, WIDE]  # Its outputs share the inputs' format.

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        x = calibration.x
        layer, own = super().quantise(replace(calibration, frac_bits=x.frac_bits))
        zero = np.r_[x.zero + 0 * x.unit, 0 * own.unit]
        return layer, replace(own, unit=np.r_[x.unit, own.unit], zero=zero)
