"""A second-order section, in direct form I. With a high-pass, it takes out an offset or gravity."""

from functools import reduce
from typing import Annotated

import numpy as np
from pydantic import Field

from neurogen.fixed import INT32
from neurogen.ir.elementwise import Add, Multiply, fit, variable
from neurogen.ir.linear import Store
from neurogen.ir.node import Load, Node, Role, StateField, number
from neurogen.stages.sample_filter import SampleFilter

_COEFFICIENT_BITS, _GUARD_BITS = 28, 14
"""Past values keep guard bits, or a pole near 1 would magnify their rounding."""
_Coefficient = Annotated[float, Field(ge=-2, le=2)]


class Biquad(SampleFilter):
    """SciPy's b and a, less a's leading 1."""

    kind = "biquad"
    b: list[_Coefficient] = Field(min_length=3, max_length=3)
    a: list[_Coefficient] = Field(min_length=2, max_length=2)

    def lower(self, x: Node, place: int) -> tuple[Node, list[Node]]:
        zeros, x = np.zeros(x.size, int), fit(x, _GUARD_BITS, INT32)
        x1, x2, y1, y2 = (
            StateField(f"{it}_{place}", "a past value", zeros, _GUARD_BITS, INT32, Role.STREAM)
            for it in ("x1", "x2", "y1", "y2")
        )
        factors = (number(it, _COEFFICIENT_BITS) for it in (*self.b, -self.a[0], -self.a[1]))
        terms: list[Node] = [*map(Multiply, (x, *map(Load, (x1, x2, y1, y2))), factors)]
        total = fit(reduce(Add, terms), _GUARD_BITS, INT32)
        y = variable(total, f"y_{place}", "b . x - a . y", INT32)
        return y, [Store(x2, Load(x1)), Store(x1, x), Store(y2, Load(y1)), Store(y1, y)]
