"""Plan the kernels of the 32-bit cores: which form each takes, and how far it is unrolled."""

import math
from dataclasses import dataclass

from neurogen.fixed import INT8, INT16, INT32
from neurogen.ir.linear import Attract, Distances, MatVec, SumOfSquares, TrainableMatVec, Update
from neurogen.ir.node import Node
from neurogen.targets import packing
from neurogen.targets.packing import Packing


@dataclass(frozen=True)
class Core:
    name: str
    """The end of a macro that templates/kernels/cores.j2 defines."""
    sums: int
    """How many sums stay in registers through a pass over the inputs."""
    reach: float
    """How many bytes past its pointer a load can read."""


M0, M3, M4, RISC_V, XTENSA = CORES = (
    Core("CORTEX_M0", 4, math.inf),
    Core("CORTEX_M3", 8, 4096),
    Core("CORTEX_M4", 4, 4096),
    Core("RISC_V", 16, 2048),
    Core("XTENSA", 8, 512),
)
FEW_TERMS = 48
"""Up to here, a loop would spend as long on starting and stopping as on multiplying."""
_TERMS_A_TURN = 32


@dataclass(frozen=True)
class Plan:
    """A macro in templates/kernels, and the `rows` and `inputs` that a turn of its loop takes."""

    template: str
    macro: str
    rows: int = 1
    inputs: int = 1
    skips_zeros: bool = False
    inline: bool = False
    far_rows: bool = False
    """Whether each row needs its own pointer, since a load does not reach the last."""
    holds_inputs: bool = False
    """Whether all the inputs stay in registers, from row to row."""
    packing: Packing | None = None


def _even_share(count: int, most: int, multiple: int = 1) -> int:
    """How many to take at a time, so that the last pass is not left nearly empty."""
    share = math.ceil(count / math.ceil(count / most))
    return min(math.ceil(share / multiple) * multiple, count)


def _turn(count: int, most: int) -> int:
    """How many to take at a time, so that few are left over to need code of their own."""
    if count <= most:
        return count
    return min(range(most, most // 2, -1), key=lambda by: count % by)


def strides(node: MatVec | TrainableMatVec | Distances) -> tuple[int, int]:
    """How far apart the weights of two sums are stored, and those of two terms."""
    return (node.operands[1].size, 1) if isinstance(node, Distances) else node.strides


def _skips_zeros(node: Node, rows: int) -> bool:
    """Inputs that start at zero are often pixels, counts or relu outputs, and so often zero."""
    return node.operands[-1].low == 0 and rows >= 3 and not isinstance(node, Distances)


def paired_bias(node: MatVec) -> list[int]:
    """Each bias, less the products of its row's weights in pairs."""
    weights = node.weights.codes
    return [int(it) for it in node.bias.codes - (weights[:, :-1:2] * weights[:, 1::2]).sum(axis=1)]


def _written_out(node: MatVec, core: Core) -> Plan:
    """Two terms can share a product if each weight fits in an addition, as on an M0 none does."""
    x = node.operands[0]
    reach = x.size * (max(-x.low, x.high) - INT8.low) ** 2 + max(map(abs, paired_bias(node)))
    pairs = packing.has_bytes(node) and min(node.size, x.size) > 1 and reach <= INT32.high
    return Plan("words", "written_in_pairs" if pairs and core != M0 else "written_out", inline=True)


def _frozen(node: MatVec, core: Core) -> Plan:
    count = node.operands[0].size
    if node.size * count <= FEW_TERMS:
        return _written_out(node, core)
    if core == M4 and (packed := packing.for_cortex_m4(node)):
        rows = _even_share(node.size, 4, packed.rows)
        return Plan("cortex_m4", "packed_product", rows, 4 * _turn(count // 4, 4), packing=packed)
    if core == XTENSA:
        packed = packing.for_xtensa(node)
        rows = _even_share(node.size, core.sums, packed.rows)
        inputs, skips = _turn(count, _TERMS_A_TURN // rows), _skips_zeros(node, rows)
        return Plan("xtensa", "packed_product", rows, inputs, skips, packing=packed)
    return _strided(node, core, node.weights.storage.bytes)


def _strided(node: MatVec | TrainableMatVec | Distances, core: Core, weight_bytes: int) -> Plan:
    """Plan a product over weights as they are stored."""
    count = node.operands[-1].size
    row_bytes, input_bytes = (weight_bytes * stride for stride in strides(node))
    few = node.size * count <= FEW_TERMS and core != M0
    most = core.sums if isinstance(node, MatVec) else min(core.sums, 8)
    rows = node.size if few else _even_share(node.size, most)
    if core == M0:
        inputs = _turn(count, 4) if rows > 1 else min(count, 8)
        return Plan("cortex_m0", "product", rows, inputs, _skips_zeros(node, rows))
    if far := (rows - 1) * row_bytes + _TERMS_A_TURN > core.reach:
        rows = _even_share(node.size, 4)
    most = max(min(_TERMS_A_TURN // rows, int(core.reach) // input_bytes), 1)
    inputs = count if few else _turn(count, most)
    # SMLAW drops 16 bits, so the inputs must have room to be scaled up to that.
    if core == M4 and not isinstance(node, Distances) and node.product_shift <= 16:
        return Plan("cortex_m4", "product", rows, inputs, inline=few, far_rows=far)
    return Plan("words", "product", rows, inputs, _skips_zeros(node, rows) and not few, few, far)


def _update(count: int, core: Core) -> Plan:
    if core == M0:  # Any longer, and a branch would not reach the code that saturates.
        return Plan("cortex_m0", "update", inputs=8 if count % 8 < 4 else 4)
    if core == M4:
        return Plan("cortex_m4", "update", inputs=4 * _turn(max(count // 4, 1), 4))
    return Plan("words", "update", inputs=_turn(count, 16), holds_inputs=2 * count <= core.sums)


def _is_narrow(node: Node) -> bool:
    """Whether it multiplies signed 16-bit numbers, and has 32-bit results."""
    factors = [node.operands[-1], *([node.weights] if isinstance(node, MatVec) else [])]
    if isinstance(node, TrainableMatVec) and node.guard_bits != INT16.bits:
        return False
    return node.storage == INT32 and all(
        it.storage.bits <= 16 and INT16.holds(it.low, it.high) for it in factors
    )


def plan(node: Node, core: Core) -> Plan | None:
    """Plan a kernel, or return None where the portable one serves."""
    count = node.operands[-1].size
    match node if _is_narrow(node) else None:
        case MatVec() as it:
            return _frozen(it, core)
        case TrainableMatVec() | Distances() as it:
            return _strided(it, core, INT32.bytes)
        case SumOfSquares():
            return Plan("words", "sum_of_squares", inputs=_turn(count, 8))
        case Update(by_mantissa=True):
            return _update(count, core)
        case Attract(shift=shift) if 16 < shift < 30:
            return Plan("words", "attract")
    return None


def plans(node: Node) -> dict[Plan, str]:
    """Each tuned form of a kernel, with the preprocessor's test for the cores that take it."""
    takers: dict[Plan, list[str]] = {}
    for core in CORES:
        if found := plan(node, core):
            takers.setdefault(found, []).append(f"defined(NEUROGEN_{core.name})")
    return {
        found: " || ".join(tests) if len(tests) < len(CORES) else "defined(NEUROGEN_TUNED)"
        for found, tests in takers.items()
    }
