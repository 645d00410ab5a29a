"""The Cortex-M0 and M0+, whose kernels are whole functions in assembly."""

from collections.abc import Iterator
from dataclasses import dataclass

from neurogen.fixed import INT16, Integer
from neurogen.ir.linear import Distances
from neurogen.ir.node import Node
from neurogen.ir.tensors.convolution import Convolution
from neurogen.targets.convolution import Passes, is_of_bytes
from neurogen.targets.generic32 import Generic32, Strided, Tiling, skips_zeros, unroll
from neurogen.targets.target import Cycles, Feature, Kernel, Unrolled, evenly


def _assign(register: str, value: int) -> list[str]:
    """Set a low register, a byte at a time."""
    if value < 256:
        return [f"movs {register}, #{value}"]
    return [*_assign(register, value // 256), f"lsls {register}, #8", *_add(register, value % 256)]


def _add(register: str, value: int) -> list[str]:
    """Add to a low register. It may use r3."""
    mnemonic = "adds" if value > 0 else "subs"
    if abs(value) > 255:
        return [*_assign("r3", abs(value)), f"{mnemonic} {register}, r3"]
    return [f"{mnemonic} {register}, #{abs(value)}"] if value else []


def _load(integer: Integer) -> str:
    return f"ldr{'s' * integer.signed}{'b' if integer.bits == 8 else 'h'}"


class MatVecPlan(Tiling):
    """The registers are as the legend in templates/targets/cortex_m0.j2 has them."""

    accumulators = "ip", "r8", "r10", "r11"

    @property
    def saved(self) -> dict[str, str]:
        """The accumulators that a caller keeps, by the low register that pushes each."""
        return {f"r{4 + n}": it for n, it in enumerate(self.accumulators[1 : self.rows.by])}

    @property
    def _spacing(self) -> int:
        """Of the offsets in r4 to r7. A lone row has them along it, so its pointers move less."""
        if self.node.size == 1:
            return min(self.weight.bytes, self.node.operands[-1].storage.bytes)
        return self.node.strides[0] * self.weight.bytes

    @property
    def offsets(self) -> list[str]:
        rest = (f"adds r{n}, r{n - 1}, r5" for n in range(6, 8))
        code = [*_assign("r5", self._spacing), *rest]
        unused = 4 - self.rows.by if self.node.size > 1 else 0
        return ["movs r4, #0", *code[: len(code) - unused]]

    @property
    def to_next_pass(self) -> list[str]:
        distance = self.rows.by * self.node.strides[0] - self.inputs.count * self.node.strides[1]
        return _add("r0", distance * self.weight.bytes)

    def _term(self, j: int, offset: int) -> list[str]:
        """Add to row `j` the term of the input in r2."""
        code = [f"{_load(self.weight if self.frozen else INT16)} r3, [r0, r{4 + offset}]"]
        shift = self.node.product_shift
        if isinstance(self.node, Distances):
            code += ["subs r3, r2", "muls r3, r3", f"lsrs r3, #{shift}"]
        else:
            code += ["muls r3, r2", *[f"asrs r3, #{shift}"] * (shift > 0)]
        return [*code, f"add {self.accumulators[j]}, r3"]

    def turn(self, rows: int, inputs: int) -> Iterator[list[str]]:
        x = self.node.operands[-1].storage
        if self.node.size == 1:
            yield from self._lone_turn(x, inputs)
            return
        for i in range(inputs):
            signed = [f"{_load(x)} r2, [r1, r4]", *_add("r1", x.bytes)]
            load = signed if x.signed else [f"{_load(x)} r2, [r1, #{i * x.bytes}]"]
            yield load + ["cmp r2, #0", "beq 3f"] * self.skips_zeros
            yield from (self._term(j, j) for j in range(rows))
            yield ["3:"] * self.skips_zeros + _add("r0", self.node.strides[1] * self.weight.bytes)
        if not x.signed:
            yield _add("r1", inputs * x.bytes)

    def _lone_turn(self, x: Integer, inputs: int) -> Iterator[list[str]]:
        sizes, span = {"r1": x.bytes, "r0": self.weight.bytes}, 4 * self._spacing
        for i in range(inputs):
            of_x, of_weight = (i * size % span // self._spacing for size in sizes.values())
            ended = [it for it, size in sizes.items() if (i + 1) * size % span == 0]
            moves = [f"adds {pointer}, #{span}" for pointer in ended]
            yield [f"{_load(x)} r2, [r1, r{4 + of_x}]", *self._term(0, of_weight), *moves]


@dataclass(frozen=True, kw_only=True)
class UpdatePlan(Unrolled):
    x: Node

    def change(self, i: int) -> list[str]:
        """r3 = r2 * x[i]"""
        width = "b" if self.x.storage.bits == 8 else "h"
        load = f"ldr{width} r3, [r1, #{i * self.x.storage.bytes}]"
        return [load, *[f"sxt{width} r3, r3"] * (self.x.low < 0), "muls r3, r2"]

    @property
    def parts(self) -> tuple[range, range]:
        """A number for each weight in the loop, and for each after it."""
        first = self.by if self.looped else 0
        return range(first), range(first, first + self.count - self.looped)

    def updates(self, numbers: range, rounds: bool) -> Iterator[list[str]]:
        """The shift's carry does the rounding."""
        for i, number in enumerate(numbers):
            registers = "{r4, r5}" if i | 1 < len(numbers) else "{r4}"
            add = ["asrs r3, #8"] * rounds + [f"{'adcs' if rounds else 'adds'} r{4 + i % 2}, r3"]
            code = [*self.change(i), *add, f"bvs {200 + number}f", f"{100 + number}:"]
            store = [f"stm r7!, {registers}"] * (i % 2 or number == numbers[-1])
            yield [f"ldm r0!, {registers}"] * (1 - i % 2) + code + store

    @property
    def saturations(self) -> Iterator[list[str]]:
        for number in range(self.parts[1].stop):
            weight, back = f"r{4 + number % 2}", f"b {100 + number}b"
            yield [f"{200 + number}: asrs {weight}, #31", f"eors {weight}, r6", back]


class CortexM0(Generic32):
    name, stem, boards = "cortex-m0", "cortex_m0", ("pico",)
    detection = "defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH >= 6"
    features = {
        Feature.SHORT_MULTIPLY: "defined(__ARM_ARCH_6M__)",
        Feature.SOFT_FLOAT: "defined(__SOFTFP__)",
    }
    helpers = "generic32/helpers.h", "generic32/interpolate.h", "cortex_m0/helpers.h"
    spectrum = "generic32", "cortex_m0"
    cycles = Cycles(
        byte_term=5,
        word_term=7,
        trainable_term=12,
        element=12,
        convolution_term=4.6,
        tensor_element=50,
    )
    stream_cycles = {"encode": 300, "move_lag": 30, "avr_cycle": 0.27, "avr_assembly_cycle": 0.52}
    accumulators, adds_bytes = len(MatVecPlan.accumulators), False
    fir, depthwise_group = ("cortex_m0", 8), 3
    assign, add = staticmethod(_assign), staticmethod(_add)
    title = "Cortex-M0+"
    gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m0plus"
    zig = "-target thumb-freestanding-eabi -mcpu=cortex_m0plus"

    def strided(self, node: Strided) -> Kernel:
        count, rows = node.operands[-1].size, evenly(node.size, self.accumulators)
        inputs = unroll(count, 4) if rows.by > 1 else Unrolled(count, min(count, 8))
        plan = MatVecPlan(node, rows, inputs, skips_zeros(node, rows))
        return Kernel("cortex_m0", "matvec", plan)

    def convolution(self, node: Convolution) -> Kernel:
        if not is_of_bytes(node) or len((plan := Passes.of(node, 8)).loops) > 1:
            return super().convolution(node)
        return Kernel("tensors/cortex_m0", "convolution", plan)

    def update(self, x: Node) -> Kernel:
        # Any longer, and a branch would not reach the code that saturates.
        return Kernel("cortex_m0", "update", UpdatePlan(x.size, 8 if x.size % 8 < 4 else 4, x=x))
