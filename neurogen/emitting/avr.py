"""Plan the AVR kernels: how a wide product is made of 8 x 8-bit multiplications."""

import math
from dataclasses import dataclass
from itertools import product

from neurogen.fixed import INT16, UINT8, Integer
from neurogen.graph.linear import LearnedProduct, Product, SumOfSquares, Update
from neurogen.graph.node import Node

_INT24 = Integer(24)
_SUM_REGISTERS = 12
"""How many registers the sums of one pass can have, at every optimisation level."""


@dataclass(frozen=True)
class _Byte:
    register: str
    place: int
    signed: bool


def _bytes(operand: str, integer: Integer) -> list[_Byte]:
    top = integer.bytes - 1
    return [_Byte(_register(operand, i), i, integer.signed and i == top) for i in range(top + 1)]


def _register(operand: str, place: int) -> str:
    return f"%{'ABCD'[place]}[{operand}]"


@dataclass(frozen=True)
class Plan:
    """A loop over `count` inputs `x`, each multiplied by a factor in the operand `factor`."""

    count: int
    x: Integer
    weight: Integer
    factor: str = "w"
    sum_bytes: int = 4
    dropped_bytes: int = 0
    accumulates: bool = True
    rows: int = 1

    @property
    def sum_type(self) -> str:
        return "__int24" if self.sum_bytes == 3 else "int32_t"

    @property
    def skips_zeros(self) -> bool:
        """Unsigned bytes are often pixels, counts or relu outputs, and so often zero."""
        return self.x == UINT8 and self.rows > 1

    @property
    def needs_zero(self) -> bool:
        return not self.accumulates or any("%[zero]" in i for g in self.multiply("") for i in g)

    def multiply(self, total: str) -> list[list[str]]:
        """Return the instructions for `total` += factor * x (or =), a list per multiplication."""
        pairs = list(product(_bytes(self.factor, self.weight), _bytes("x", self.x)))
        # The highest and the lowest do not overlap, so a fresh total can take them by moves.
        pairs = [pairs[-1], *pairs[:-1]]
        filled = set(range(self.sum_bytes)) if self.accumulates else set()
        return [self._partial(total, a, b, filled) for a, b in pairs]

    def _partial(self, total: str, a: _Byte, b: _Byte, filled: set[int]) -> list[str]:
        a, b = (b, a) if b.signed else (a, b)
        mnemonic = "muls" if b.signed else "mulsu" if a.signed else "mul"
        code = [f"{mnemonic} {a.register}, {b.register}"]
        place = a.place + b.place - self.dropped_bytes
        if a.signed and place + 2 < self.sum_bytes:
            code.append("sbc %[sign], %[sign]")  # A signed multiplication leaves its sign in carry.
        if place % 2 == 0 and not filled & {place, place + 1}:
            filled |= {place, place + 1}
            return [*code, f"movw {_register(total, place)}, r0"]
        carries = False
        for k in range(max(place, 0), self.sum_bytes):
            source = ("r0", "r1", "%[sign]" if a.signed else "%[zero]")[min(k - place, 2)]
            mnemonic = "mov" if k not in filled else "adc" if carries else "add"
            code.append(f"{mnemonic} {_register(total, k)}, {source}")
            carries = k in filled
            filled.add(k)
        return code


def plan(node: Node) -> Plan | None:
    """Plan a kernel, or return None where the portable one serves."""
    x = node.operands[-1]
    if isinstance(node, Update):
        return Plan(x.size, x.storage, INT16, accumulates=False) if node.by_mantissa else None
    assert isinstance(node, Product | LearnedProduct | SumOfSquares)
    if node.storage.bits > 32 or node.drop not in (0, 8):
        return None
    dropped = node.drop // 8
    if isinstance(node, SumOfSquares):
        return Plan(x.size, x.storage, x.storage, factor="x", dropped_bytes=dropped)
    if isinstance(node, LearnedProduct):
        return Plan(x.size, x.storage, INT16, dropped_bytes=dropped)
    weight = node.weights.storage
    if weight.bits > 16:
        return None
    sum_bytes = 3 if _INT24.holds(node.low, node.high) else 4
    # Four partial products a row: more than two rows would put the loop out of a branch's reach.
    most = 2 if weight.bytes * x.storage.bytes == 4 else _SUM_REGISTERS // sum_bytes
    rows = math.ceil(node.size / math.ceil(node.size / most))
    return Plan(x.size, x.storage, weight, "w", sum_bytes, dropped, rows=rows)
