"""What neurogen must know of a CPU. The defaults are those of any CPU that runs plain C."""

import math
import sys
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from neurogen.fixed import INT32, Codes
from neurogen.ir.kalman import KalmanStep
from neurogen.ir.linear import MatVec, SumOfSquares, TrainableMatVec, Update
from neurogen.ir.node import Node
from neurogen.ir.tensors.convolution import Convolution, Depthwise
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.stages.fir import Filter
from neurogen.targets.convolution import Passes
from neurogen.targets.packing import Packing
from neurogen.toolchains.host import Host

_UNROLLED_BYTES, MAX_WRITTEN_TAPS = 600, 25


@dataclass(frozen=True)
class Kernel:
    """A macro in templates/targets, and the plan that it lays out."""

    template: str
    macro: str
    plan: object = None
    packing: Packing | None = None
    weights: Codes | None = None
    """To pack: by row, then by load of the inputs, then by input."""
    scratch_bytes: int = 0
    """What it needs of the arena, after the tensors."""

    @property
    def extra_flash(self) -> int:
        """Roughly: what unrolling adds to a convolution's code, and whole passes to its weights."""
        if not isinstance(self.plan, Passes):
            return 0
        weights = self.plan.node.weights
        return _UNROLLED_BYTES + self.plan.weights.size * weights.storage.bytes - weights.bytes


@dataclass(frozen=True)
class Unrolled:
    """A loop over `count` items that takes them `by` several a turn, and then the rest."""

    count: int
    by: int
    in_registers: bool = False
    """Whether the items stay there, from one run of the loop to the next."""

    @property
    def whole(self) -> int:
        return self.count - self.count % self.by

    @property
    def looped(self) -> int:
        """How many need a real loop. A single turn does not."""
        return self.whole if self.whole > self.by else 0


def evenly(count: int, most: int, multiple: int = 1) -> Unrolled:
    """Take several at a time, so that the last pass is not left nearly empty."""
    share = math.ceil(count / math.ceil(count / most))
    return Unrolled(count, min(math.ceil(share / multiple) * multiple, count))


@dataclass(frozen=True)
class Kalman:
    """How the steps of rls are laid out."""

    unrolled: bool = False
    """Whether the loops over the weights are."""
    written_out: bool = False
    """Whether the product with the covariance is."""
    template: str = "kalman"
    """Of any parts that the CPU has its own of."""


@dataclass(frozen=True)
class Cycles:
    """Rough costs, for where nothing has measured them."""

    byte_term: int
    word_term: int
    trainable_term: int
    element: int
    convolution_term: float = 3.5
    """With no zeros to skip."""
    tensor_element: int = 25


class Feature(Enum):
    """What shared C may ask of a CPU, as NEUROGEN_ and the name."""

    SHORT_MULTIPLY = "These have no instruction for the top half of a product. The library is slow."
    SOFT_FLOAT = "These do their float arithmetic in software."
    COUNTS_ZEROS = "These have an instruction that counts leading zeros."


def is_wide(node: Node) -> bool:
    """Whether it has 32-bit inputs, and shifts that suit the kernels for those."""
    x = node.operands[-1]
    if x.storage != INT32 or (isinstance(node, TrainableMatVec) and node.guard_bits):
        return False
    if isinstance(node, Update):
        return node.shift < INT32.bits
    if isinstance(node, MatVec | TrainableMatVec | SumOfSquares):
        bits = x.size.bit_length()
        return not node.product_shift or bits <= node.product_shift <= INT32.bits - bits
    return False


class Target:
    name = "host"
    stem = "portable"
    """Of its generated files, its template and its folder in firmware/targets."""
    detection = ""
    """The preprocessor's test for it, which no other target's CPUs pass."""
    features: dict[Feature, str] = {}
    """Each with the preprocessor's test for it."""
    helpers: tuple[str, ...] = ()
    """The files in firmware/targets that go before its kernels."""
    tensor_helpers: tuple[str, ...] = ()
    """And those that go before firmware/tensors.h, to replace parts of it."""
    own_flash = ""
    """The preprocessor's test for where its flash.h replaces the portable one."""
    own_fixed_point = False
    """Whether its fixed.h replaces the portable one."""
    spends_flash = False
    """Whether it has the flash to write out short loops and brief functions."""
    fir = "portable", 32
    """The template of the filter's pass, and how many taps a turn of its loop takes."""
    spectrum: tuple[str, ...] = ()
    """The folders in firmware/targets whose spectrum.h it takes, each over the one before."""
    cycles = Cycles(byte_term=3, word_term=5, trainable_term=7, element=7)
    stream_cycles = {"encode": 160, "move_lag": 16, "avr_cycle": 0.19, "avr_assembly_cycle": 0.38}
    """Rough costs of the jobs that a stream counts its work in."""
    depthwise_group = 1
    """How many outputs of a depthwise convolution share their loads."""
    tensor_stack = 200
    """The most bytes that the kernels for tensors take."""
    largest_table = table_reach = sys.maxsize
    """The most bytes in one table, and in all of them."""
    boards: tuple[str, ...] = ()
    """One for each kind of core, to verify on where none of a project's boards has this CPU."""

    @property
    def guard(self) -> str:
        return f"NEUROGEN_{self.stem.upper()}"

    def toolchain(self, chip: str, scratch: Path) -> Host:
        return Host(scratch)

    def tuned(self, node: Node) -> Kernel | None:
        """Plan a kernel, or return None where the portable one serves."""
        return None

    def kalman(self, terms: int) -> Kalman:
        return Kalman()

    def convolution(self, node: Convolution) -> Kernel:
        return Kernel("tensors/portable", "convolution", Passes.of(node, 8))

    def depthwise(self, node: Depthwise) -> Kernel:
        if node.window.taps > MAX_WRITTEN_TAPS:
            return Kernel("tensors/portable", "looped_depthwise")
        group = min(self.depthwise_group, max(2 * MAX_WRITTEN_TAPS // node.window.taps, 1))
        return Kernel("tensors/portable", "depthwise", group)

    def on_tensors(self, node: TensorOperation) -> Kernel:
        if isinstance(node, Depthwise):
            return self.depthwise(node)
        if isinstance(node, Convolution):
            return self.convolution(node)
        return Kernel("tensors/portable", node.kind)

    def kernel(self, node: Node) -> Kernel:
        if isinstance(node, TensorOperation):
            return self.on_tensors(node)
        if isinstance(node, Filter):
            return Kernel(self.fir[0], "fir", Unrolled(node.taps, self.fir[1]))
        if isinstance(node, KalmanStep):
            return Kernel("kalman", node.kind, self.kalman(node.terms))
        plain = "wide" if self.detection and is_wide(node) else "portable"
        return self.tuned(node) or Kernel(plain, node.kind)
