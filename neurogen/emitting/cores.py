"""Plan the kernels of the 32-bit cores: which form each takes, and how far it is unrolled."""

import math
from dataclasses import dataclass

from neurogen.emitting import packing
from neurogen.emitting.packing import Packing
from neurogen.fixed import INT16, INT32
from neurogen.graph.linear import LearnedProduct, Product, SumOfSquares, Update
from neurogen.graph.node import Node

M0, M3, M4, RISC_V, XTENSA = CORES = "CORTEX_M0", "CORTEX_M3", "CORTEX_M4", "RISC_V", "XTENSA"
"""Each ends the name of a macro that templates/kernels/cores.j2 defines."""
_FEW_TERMS = 48
"""Up to here, a loop would spend as long on starting and stopping as on multiplying."""


@dataclass(frozen=True)
class Plan:
    """A macro in templates/kernels, and the `rows` and `inputs` that a turn of its loop takes."""

    template: str
    macro: str
    rows: int = 1
    inputs: int = 1
    skips_zeros: bool = False
    inline: bool = False
    packing: Packing | None = None


def _even_share(count: int, most: int, multiple: int = 1) -> int:
    """How many to take at a time, so that the last turn is not left nearly empty."""
    share = math.ceil(count / math.ceil(count / most))
    return min(math.ceil(share / multiple) * multiple, count)


def _turn(count: int, most: int) -> int:
    """How many to take at a time, where a remainder would need code of its own."""
    if count <= most:
        return count
    return min(range(most, most // 2, -1), key=lambda by: count % by)


def _product(node: Product | LearnedProduct, core: str) -> Plan:
    x = node.operands[-1]
    few = node.size * x.size <= _FEW_TERMS
    if few and isinstance(node, Product):
        return Plan("words", "written_out", inline=True)

    def passes(template: str, macro: str, most: int, terms: int, packed: Packing | None) -> Plan:
        rows = _even_share(node.size, most, packed.rows if packed else 1)
        inputs = x.size if few and core != M0 else _turn(x.size, max(terms // rows, 1))
        # Inputs that start at zero are often pixels, counts or relu outputs, and so often zero.
        skips = x.low == 0 and rows >= 3 and not few
        return Plan(template, macro, rows, inputs, skips, few, packed)

    if isinstance(node, Product) and core == M4 and (packed := packing.for_cortex_m4(node)):
        rows = _even_share(node.size, 4, packed.rows)
        inputs = 4 * _turn(x.size // 4, 4)
        return Plan("cortex_m4", "packed_product", rows, inputs, packing=packed)
    if isinstance(node, Product) and core == XTENSA:
        return passes("xtensa", "packed_product", 8, 32, packing.for_xtensa(node))
    if core == M4 and (node.drop or isinstance(node, LearnedProduct)) and node.drop <= 16:
        return passes("cortex_m4", "product", 8, 32, None)
    if core == M0:
        return passes("cortex_m0", "product", 4, 16 if node.size > 2 else 8, None)
    most = {RISC_V: 16 if isinstance(node, Product) else 8, XTENSA: 4}.get(core, 8)
    return passes("words", "product", most, 32, None)


def _is_narrow(node: Node) -> bool:
    """Whether it multiplies signed 16-bit numbers, and has 32-bit results."""
    factors = [node.operands[-1], *([node.weights] if isinstance(node, Product) else [])]
    if isinstance(node, LearnedProduct) and node.spare != 16:
        return False
    return node.storage == INT32 and all(
        it.storage.bits <= 16 and INT16.holds(it.low, it.high) for it in factors
    )


def plan(node: Node, core: str) -> Plan | None:
    """Plan a kernel, or return None where the portable one serves."""
    if not _is_narrow(node):
        return None
    count = node.operands[-1].size
    if isinstance(node, Product | LearnedProduct):
        return _product(node, core)
    if isinstance(node, SumOfSquares):
        return Plan("words", "sum_of_squares", inputs=_turn(count, 8))
    if isinstance(node, Update) and node.by_mantissa:
        if core == M0:
            return Plan("cortex_m0", "update", inputs=8 if count % 8 < 4 else 4)
        if core == M4:
            return Plan("cortex_m4", "update", inputs=4 * _turn(max(count // 4, 1), 4))
        return Plan("words", "update", inputs=_turn(count, 16))
    return None


def plans(node: Node) -> dict[Plan, str]:
    """Each tuned form of a kernel, with the preprocessor's test for the cores that take it."""
    cores: dict[Plan, list[str]] = {}
    for core in CORES:
        if found := plan(node, core):
            cores.setdefault(found, []).append(core)
    return {
        found: " || ".join(f"defined(NEUROGEN_{it})" for it in (["TUNED"] if all_ else names))
        for found, names in cores.items()
        for all_ in [len(names) == len(CORES)]
    }
