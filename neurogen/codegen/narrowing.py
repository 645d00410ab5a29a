"""Choose the fixed-point helpers that do in 16 bits what the bounds show needs no more."""

from collections.abc import Callable
from dataclasses import dataclass

from neurogen.codegen.listing import Scope
from neurogen.fixed import INT16, INT32, UINT16, Integer
from neurogen.ir.elementwise import Clamp, Elementwise, Lookup, Multiply, Rescale
from neurogen.ir.node import Constant, Node


@dataclass(frozen=True)
class Helper:
    """A call of `name`, on `operands` and then on `numbers`. It gives an int32_t."""

    name: str
    operands: tuple[Node, ...]
    numbers: tuple[int, ...] = ()
    rounding: int = 0
    """What is added to the operand first."""
    table: Constant | None = None
    """A table, which goes before the operands."""


def _fits(node: Node, integer: Integer = INT16) -> bool:
    return integer.holds(node.low, node.high)


def _product(node: Multiply) -> Helper | None:
    for signed, other in (node.operands, node.operands[::-1]):
        if _fits(signed) and _fits(other):
            return Helper("multiply16", (signed, other))
        if _fits(signed) and _fits(other, UINT16):
            return Helper("multiply_unsigned16", (signed, other))
    return None


def _rescale(node: Rescale) -> Helper | None:
    (x,) = node.operands
    if node.shift < 0:
        factor = 1 << -node.shift
        pays = _fits(x) and 4 < factor <= INT16.high and factor != 256
        return Helper("multiply16", (x,), (factor,)) if pays else None
    if not _fits(node):
        unsigned = Helper("shift_to_unsigned16", (x,), (node.shift,), node.rounding)
        return unsigned if _fits(node, UINT16) else None
    is_product = isinstance(x, Multiply) and not x.name and all(map(_fits, x.operands))
    if is_product and node.rounding and 12 <= node.shift <= 16:
        return Helper("multiply_and_round16", x.operands, (node.shift,))
    return Helper("shift_to16", (x,), (node.shift,), node.rounding)


def _clamp(node: Clamp) -> Helper | None:
    (x,) = node.operands
    if not _fits(node):
        return None
    source, shift, rounding = x, 0, 0
    if isinstance(x, Rescale) and not x.name and 0 < x.shift < 16 and x.work == INT32:
        (source,), shift, rounding = x.operands, x.shift, x.rounding
        # A relu. Its limit is the result's too, so one test serves both.
        if isinstance(source, Clamp) and not source.name and source.operands[0].high == source.high:
            (source,) = source.operands
    least, most = ((end + rounding) >> shift for end in (source.low, source.high))
    if least >= node.low or most <= node.high or not _fits(source, INT32):
        return None
    if shift:
        return Helper("shift_and_clamp16", (source,), (shift, node.low, node.high), rounding)
    return Helper("clamp16", (source,), (node.low, node.high))


def _lookup(node: Lookup) -> Helper | None:
    (x,) = node.operands
    if node.gap == 8 and node.table.storage == INT16 and x.high - node.start <= UINT16.high:
        return Helper("interpolate_bytes", (x,), (node.start,), table=node.tables[0])
    return None


def helper(node: Elementwise, scope: Scope) -> Helper | None:
    """The call that computes `node`, or None where its plain expression serves."""
    choose: dict[str, Callable[..., Helper | None]]
    choose = {"multiply": _product, "rescale": _rescale, "clamp": _clamp, "lookup": _lookup}
    found = choose[node.kind](node) if node.kind in choose and node.work == INT32 else None
    # An expression that is done in 64 bits must stay so, for what is done with it next.
    return None if not found or any(scope.narrows(x, INT32) for x in found.operands) else found
