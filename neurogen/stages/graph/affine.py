"""From a graph's codes to fixed point: the scores of classes, or the inputs of a learner."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import Add, Multiply, fit, variable
from neurogen.ir.node import Constant, Node
from neurogen.stages.layer import Layer, Row, check_rows


class Affine(Layer):
    """y[j] = x[picks[j]] * gains[j] + offsets[j]"""

    kind = "affine"
    picks: Row | None = None
    """Without them, each input has its own output."""
    gains: Row
    offsets: Row
    frac_bits: int = Field(ge=-32, le=62)
    """Of the gains and the offsets."""
    output_frac_bits: int = Field(default=0, ge=-16, le=30)
    """For a layer after it, which gets 16 bits."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        check_rows([self.gains, self.offsets, self.picks or self.gains], [0] * 3)
        return self

    def _constant(self, codes: list[int], name: str) -> Constant:
        if len(set(codes)) == 1:
            return Constant(codes[0], self.frac_bits)
        return Constant(np.array(codes), self.frac_bits).named(name, "One for each of the graph's")

    def _scaled(self, x: Node) -> Node:
        if self.picks:
            x = Gather(x, Constant(np.array(self.picks), 0).named("picks", "Each class's output"))
        if x.size != len(self.gains):
            raise ValueError(f"it has {len(self.gains)} gains for {x.size} values")
        product = Multiply(x, self._constant(self.gains, "gains"))
        return Add(product, self._constant(self.offsets, "offsets"))

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        return variable(self._scaled(x), "scores", "the graph's outputs, in real units", INT32)

    def lower(self, x: Node, number: int) -> Node:
        output = fit(self._scaled(x), self.output_frac_bits, INT16)
        return variable(output, f"hidden_{number}", "the graph's outputs, standardised", INT16)

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes[:-1], len(self.gains)]
