"""A function of one input, as straight segments between knots. The outermost go on for ever."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import model_validator

from neurogen.fixed import INT16, INT32, Array, Codes, to_codes
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import Add, Multiply, Select, Subtract, fit, rescale, variable
from neurogen.ir.node import Constant, Node, number
from neurogen.records import Words
from neurogen.stages.formats import WIDE, Calibration, Encoded, Width
from neurogen.stages.layer import FloatLayer, Layer, Row

_SLOPE_BITS = 30
"""Their product with the difference of two int32 then fits an int64."""


class Curve(Layer):
    kind = "curve"
    knots: Row
    values: Row
    """At each knot. Both are in the format of its input."""

    @model_validator(mode="after")
    def _a_function(self) -> Self:
        if not INT32.holds(min(codes := self.knots + self.values), max(codes)):
            raise ValueError("its knots and values do not fit an int32")
        if not 2 <= len(self.knots) == len(self.values) or min(np.diff(self.knots)) <= 0:
            raise ValueError("a curve has two or more knots in rising order, each with a value")
        return self

    def _slopes(self) -> tuple[Codes, int]:
        """They are rounded toward zero, so that no segment passes the start of the next."""
        rises, runs = np.diff(self.values), np.diff(self.knots)
        frac_bits = max(_SLOPE_BITS - int(max(abs(rises) // runs)).bit_length(), 0)
        return np.sign(rises) * ((abs(rises) << frac_bits) // runs), frac_bits

    def lower(self, x: Node, number: int) -> Node:
        if x.size != 1:
            raise ValueError(f"a curve takes one input, and gets {x.size}")
        knots = Constant(np.array(self.knots[:-1]), x.frac_bits)
        knots.named("knots", "Where each of the curve's segments starts")
        values = Constant(np.array(self.values[:-1]), x.frac_bits)
        values.named("knot_values", "The curve at each knot")
        slopes = Constant(*self._slopes()).named("slopes", "Of each segment")
        segment = _search(knots, x)
        run = variable(Subtract(x, Gather(knots, segment)), "run", f"{x.name} - its segment's knot")
        rise = variable(Multiply(run, Gather(slopes, segment)), "rise", "run * the segment's slope")
        value = fit(
            Add(rescale(rise, x.frac_bits), Gather(values, segment)), x.frac_bits, x.storage
        )
        return variable(value, f"hidden_{number}", "the knot's value + rise", x.storage)

    @property
    def words(self) -> Words:
        return Words(remark=f" through a curve of {len(self.knots) - 1} segments")


def _search(knots: Constant, x: Node) -> Node:
    """Bisect for the last knot that x has reached, or else the first."""
    found: Node = number(0, 0)
    left = knots.size
    while left > 1:
        later = Add(found, number(left // 2, 0)) if found.name else number(left // 2, 0)
        left -= left // 2
        found = Select(Subtract(x, Gather(knots, later)), later, found)
        note = f"the first of {left} segments that it may be in" if left > 1 else "the one it is in"
        found = variable(found, f"among_{left}" if left > 1 else "segment", note, INT16)
    return found


@dataclass(frozen=True)
class FloatCurve(FloatLayer):
    """Each row of its matrix is a knot, and then the value there."""

    def net(self, x: Array) -> Array:
        knots, values = self.matrix.T
        segment = np.searchsorted(knots[1:-1], x, "right")
        slopes = np.diff(values) / np.diff(knots)
        return np.asarray(values[segment] + (x - knots[segment]) * slopes[segment])

    def widths(self, has_data: bool) -> list[Width]:
        """A sensor's curve is often a hundred times as steep at one end as at the other."""
        return [WIDE]

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        x, (knots, values) = calibration.x, self.matrix.T
        codes, kept = np.unique(to_codes((knots - x.zero) / x.unit, x.frac_bits), return_index=True)
        layer = Curve(knots=codes.tolist(), values=to_codes(values[kept], x.frac_bits).tolist())
        return layer, Encoded(x.integer, x.frac_bits, np.ones(1))
