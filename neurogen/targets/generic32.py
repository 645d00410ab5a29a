"""What the 32-bit CPUs share: kernels in C, how far each is unrolled, and its addresses."""

from dataclasses import dataclass, replace
from pathlib import Path

from neurogen.fixed import INT8, INT16, INT32, UINT8, Integer
from neurogen.ir.linear import Attract, Distances, MatVec, SumOfSquares, TrainableMatVec, Update
from neurogen.ir.node import Node
from neurogen.ir.tensors.convolution import Convolution
from neurogen.ir.tensors.moving import Pad
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.targets.convolution import Passes
from neurogen.targets.target import Kalman, Kernel, Target, Unrolled, evenly
from neurogen.toolchains.emulated import Core, Emulated
from neurogen.toolchains.host import Host

FEW_TERMS = 48
"""Up to here, a loop would spend as long on starting and stopping as on multiplying."""
TERMS_A_TURN = 32
Strided = MatVec | TrainableMatVec | Distances


@dataclass(frozen=True)
class Tiling:
    """Passes over the `inputs`, each of which serves several `rows`."""

    node: Strided
    rows: Unrolled
    inputs: Unrolled
    skips_zeros: bool = False
    inline: bool = False
    far_rows: bool = False
    """Whether each row needs its own pointer, since a load does not reach the last."""

    @property
    def frozen(self) -> bool:
        return isinstance(self.node, MatVec)

    @property
    def weight(self) -> Integer:
        return self.node.weights.storage if isinstance(self.node, MatVec) else INT32

    def pointers(self, rows: int) -> dict[str, int]:
        """The pointers to a pass's weights, and where each starts."""
        return (
            {f"w{j}": j * self.node.strides[0] for j in range(rows)} if self.far_rows else {"w": 0}
        )

    def moves(self, rows: int) -> dict[str, int]:
        """How far each pointer moves for an input."""
        return dict.fromkeys(self.pointers(rows), self.node.strides[1]) | {"next": 1}

    def at(self, j: int, i: int) -> str:
        """The weight of a turn's row `j` and input `i`."""
        row, column = j * self.node.strides[0], i * self.node.strides[1]
        return f"w{j}[{column}]" if self.far_rows else f"w[{row + column}]"

    def terms(self, rows: int, i: int) -> list[str]:
        """Of input `i`, for each row."""
        weights, shift = [self.at(j, i) for j in range(rows)], self.node.product_shift
        if isinstance(self.node, Distances):
            return [f"(int32_t)(squared(x{i} - top_half(&{it})) >> {shift})" for it in weights]
        read = "{}" if self.frozen else "top_half(&{})"
        return [shifted(f"{read.format(it)} * x{i}", shift) for it in weights]


@dataclass(frozen=True)
class WrittenOut:
    """A small frozen layer, with its weights in the instructions."""

    node: MatVec
    paired: int
    """How many inputs share a product with their neighbour."""

    @property
    def biases(self) -> list[int]:
        """Each less the products of its row's weights in pairs."""
        weights = self.node.weights.codes[:, : self.paired]
        crossed = (weights[:, ::2] * weights[:, 1::2]).sum(axis=1)
        return [int(it) for it in self.node.bias.codes - crossed]

    def terms(self, j: int) -> list[str]:
        row, shift = self.node.weights.codes[j], self.node.product_shift
        pairs = [f"(x{i} + {row[i + 1]}) * (x{i + 1} + {row[i]})" for i in range(0, self.paired, 2)]
        rest = [shifted(f"{row[i]} * x{i}", shift) for i in range(self.paired, len(row))]
        return pairs + [f"({it})" if shift else it for it in rest]


def shifted(product: str, shift: int) -> str:
    return f"({product}) >> {shift}" if shift else product


def unroll(count: int, most: int, multiple: int = 1) -> Unrolled:
    """Take up to `most` groups of `multiple` at a time, so that few are left over."""
    groups = max(count // multiple, 1)
    best = min(range(most, most // 2, -1), key=lambda by: groups % by)
    return Unrolled(count, multiple * (groups if groups <= most else best))


def has_bytes(node: MatVec) -> bool:
    return INT8.holds(node.weights.low, node.weights.high) and not node.product_shift


def skips_zeros(node: Node, rows: Unrolled) -> bool:
    """Inputs that start at zero are often pixels, counts or relu outputs, and so often zero."""
    return node.operands[-1].low == 0 and rows.by >= 3 and not isinstance(node, Distances)


def _is_narrow(node: Node) -> bool:
    """Whether it multiplies signed 16-bit numbers, and has 32-bit results."""
    factors = [node.operands[-1], *([node.weights] if isinstance(node, MatVec) else [])]
    if isinstance(node, TrainableMatVec) and node.guard_bits != INT16.bits:
        return False
    return node.storage == INT32 and all(
        it.storage.bits <= 16 and INT16.holds(it.low, it.high) for it in factors
    )


def _pads_words(node: Node) -> bool:
    """Whether every pixel of both its tensors starts at a word."""
    if not isinstance(node, Pad) or not isinstance(node.operands[0], TensorOperation):
        return False
    return node.storage == node.operands[0].storage == UINT8 and node.given[2] % 4 == 0


class Generic32(Target, Core):
    helpers = tuple(f"generic32/{it}.h" for it in ("helpers", "interpolate", "update"))
    spectrum: tuple[str, ...] = ("generic32",)
    spends_flash, fir = True, ("generic32", 32)
    depthwise_group = 5
    accumulators: int
    """How many stay in registers through a pass over the inputs."""
    load_reach: int
    """How many bytes past its pointer a load can read."""
    adds_bytes = True
    """Whether one instruction adds a signed byte to a register, into another."""

    def toolchain(self, chip: str, scratch: Path) -> Host:
        return Emulated(scratch, core=self)

    def tuned(self, node: Node) -> Kernel | None:
        count = node.operands[-1].size
        match node if _is_narrow(node) else None:
            case MatVec() as it:
                return self.written_out(it) if it.size * count <= FEW_TERMS else self.frozen(it)
            case TrainableMatVec() | Distances() as it:
                return self.strided(it)
            case SumOfSquares():
                return Kernel("generic32", "sum_of_squares", unroll(count, 8))
            case Update(by_mantissa=True) as it:
                return self.update(it.operands[-1])
            case Attract(shift=shift) if 16 < shift < 30:
                return Kernel("generic32", "attract")
        return None

    def written_out(self, node: MatVec) -> Kernel:
        """Two terms can share a product if each weight fits in an addition."""
        x = node.operands[0]
        plan = WrittenOut(node, x.size - x.size % 2)
        reach = x.size * (max(-x.low, x.high) - INT8.low) ** 2 + max(map(abs, plan.biases))
        pairs = self.adds_bytes and has_bytes(node) and node.size > 1 and reach <= INT32.high
        return Kernel("generic32", "written_out", plan if pairs else WrittenOut(node, 0))

    def frozen(self, node: MatVec) -> Kernel:
        return self.strided(node)

    def strided(self, node: Strided) -> Kernel:
        """Plan for weights as they are stored."""
        return Kernel("generic32", "matvec", self.tiling(node))

    def tiling(self, node: Strided) -> Tiling:
        count = node.operands[-1].size
        few = node.size * count <= FEW_TERMS
        most = self.accumulators if isinstance(node, MatVec) else min(self.accumulators, 8)
        rows = evenly(node.size, node.size if few else most)
        whole = Tiling(node, rows, Unrolled(count, count))
        row_bytes, input_bytes = (whole.weight.bytes * stride for stride in node.strides)
        if far := (rows.by - 1) * row_bytes + TERMS_A_TURN > self.load_reach:
            rows = evenly(node.size, 4)
        most = max(min(TERMS_A_TURN // rows.by, self.load_reach // input_bytes), 1)
        inputs = unroll(count, count if few else most)
        return Tiling(node, rows, inputs, skips_zeros(node, rows) and not few, few, far)

    def on_tensors(self, node: TensorOperation) -> Kernel:
        return Kernel("tensors/generic32", "pad") if _pads_words(node) else super().on_tensors(node)

    def convolution(self, node: Convolution) -> Kernel:
        return Kernel("tensors/generic32", "convolution", Passes.of(node, self.accumulators))

    def kalman(self, terms: int) -> Kalman:
        return Kalman(unrolled=terms <= 16, written_out=terms <= 10)

    def update(self, x: Node) -> Kernel:
        plan = replace(unroll(x.size, 16), in_registers=2 * x.size <= self.accumulators)
        return Kernel("generic32", "update", plan)
