"""Plan the AVR kernels: how a wide product is made of 8 x 8-bit multiplications."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from neurogen.fixed import INT16, UINT8, Integer
from neurogen.graph.linear import LearnedProduct, Product, SumOfSquares, Update
from neurogen.graph.node import Node

LARGEST_TABLE, REACH = 32 * 1024 - 1, 60 * 1024
"""avr-gcc's largest array, and how much of flash a 16-bit pointer is sure to reach."""
_INT24 = Integer(24)
_SUM_REGISTERS = [f"r{number}" for number in range(17, 5, -1)]
# These match the legend in templates/kernels/avr.j2. Signed multiplications need r16 to r23.
_WEIGHT, _INPUT, _SIGN, _ZERO = ("r18", "r19"), ("r20", "r21"), "r22", "r23"


@dataclass(frozen=True)
class _Byte:
    register: str
    place: int
    signed: bool


def _bytes(registers: Sequence[str], integer: Integer) -> list[_Byte]:
    top = integer.bytes - 1
    return [_Byte(registers[i], i, integer.signed and i == top) for i in range(top + 1)]


@dataclass(frozen=True)
class Plan:
    """A loop over `count` inputs `x`, each multiplied by a weight or, with None, by itself."""

    count: int
    x: Integer
    weight: Integer | None
    sum_bytes: int = 4
    dropped_bytes: int = 0
    accumulates: bool = True
    rows: int = 1

    @property
    def skips_zeros(self) -> bool:
        """Unsigned bytes are often pixels, counts or relu outputs, and so often zero."""
        return self.x == UINT8 and self.rows > 1

    def sum_registers(self, rows: int) -> list[list[str]]:
        size = self.sum_bytes
        return [_SUM_REGISTERS[row * size :][:size][::-1] for row in range(rows)]

    def multiply(self, total: Sequence[str]) -> list[list[str]]:
        """Return the instructions for `total` += weight * x (or =), a list per multiplication."""
        x = _bytes(_INPUT, self.x)
        pairs = list(product(_bytes(_WEIGHT, self.weight) if self.weight else x, x))
        # The highest and the lowest do not overlap, so a fresh total can take them by moves.
        pairs = [pairs[-1], *pairs[:-1]]
        filled = set(range(self.sum_bytes)) if self.accumulates else set()
        return [self._partial(total, a, b, filled) for a, b in pairs]

    def _partial(self, total: Sequence[str], a: _Byte, b: _Byte, filled: set[int]) -> list[str]:
        a, b = (b, a) if b.signed else (a, b)
        mnemonic = "muls" if b.signed else "mulsu" if a.signed else "mul"
        code = [f"{mnemonic} {a.register}, {b.register}"]
        place = a.place + b.place - self.dropped_bytes
        if a.signed and place + 2 < self.sum_bytes:
            code.append(f"sbc {_SIGN}, {_SIGN}")  # A signed product leaves its sign in the carry.
        if place % 2 == 0 and not filled & {place, place + 1}:
            filled |= {place, place + 1}
            return [*code, f"movw {total[place]}, r0"]
        carries = False
        for k in range(max(place, 0), self.sum_bytes):
            source = ("r0", "r1", _SIGN if a.signed else _ZERO)[min(k - place, 2)]
            mnemonic = "mov" if k not in filled else "adc" if carries else "add"
            code.append(f"{mnemonic} {total[k]}, {source}")
            carries = k in filled
            filled.add(k)
        return code


def plan(node: Node) -> Plan | None:
    """Plan a kernel, or return None where the portable one serves."""
    x = node.operands[-1]
    if isinstance(node, Update):
        return Plan(x.size, x.storage, INT16, accumulates=False) if node.by_mantissa else None
    if not isinstance(node, Product | LearnedProduct | SumOfSquares):
        return None
    if node.storage.bits > 32 or node.drop not in (0, 8):
        return None
    dropped = node.drop // 8
    if isinstance(node, SumOfSquares):
        return Plan(x.size, x.storage, None, dropped_bytes=dropped)
    if isinstance(node, LearnedProduct):
        return Plan(x.size, x.storage, INT16, dropped_bytes=dropped)
    weight = node.weights.storage
    if weight.bits > 16:
        return None
    sum_bytes = 3 if _INT24.holds(node.low, node.high) else 4
    # Four partial products a row: more than two rows would put the loop out of a branch's reach.
    most = 2 if weight.bytes * x.storage.bytes == 4 else len(_SUM_REGISTERS) // sum_bytes
    rows = math.ceil(node.size / math.ceil(node.size / most))
    return Plan(x.size, x.storage, weight, sum_bytes, dropped, rows=rows)


def multiply_words(total: Sequence[str], accumulates: bool = True) -> list[list[str]]:
    """Return the instructions for `total` += r19:r18 * r21:r20 (or =), with both signed."""
    return Plan(1, INT16, INT16, len(total), accumulates=accumulates).multiply(total)
