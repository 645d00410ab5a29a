"""The AVR, where a wide product is made of 8 x 8-bit multiplications. It runs under simavr."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from neurogen.files import firmware, write_file
from neurogen.fixed import INT8, INT16, INT32, UINT8, Integer
from neurogen.ir.elementwise import Lookup
from neurogen.ir.function import Call
from neurogen.ir.linear import (
    Attract,
    Distances,
    MatVec,
    Sum,
    SumOfSquares,
    TrainableMatVec,
    Update,
)
from neurogen.ir.node import Node
from neurogen.ir.tensors.convolution import Convolution
from neurogen.targets.convolution import Passes, is_of_bytes
from neurogen.targets.target import Cycles, Kalman, Kernel, Target, evenly, is_wide
from neurogen.toolchains.cross import SECTIONS, Cross
from neurogen.toolchains.host import ToolError, UnavailableError, host_compiler, run_tool

_INT24 = Integer(24)
_UNROLL = 4
_DISPLACEMENT = 63
"""The most that LDD and ADIW can add to a pointer."""
_ACCUMULATORS = [f"r{number}" for number in range(17, 5, -1)]
_HELD_REGISTERS = [f"r{number}" for number in range(4, 14)]
# These match the legend in firmware/targets/avr/helpers.h. Signed multiplications need r16 to r23.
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
class DotProduct:
    """A loop over `count` inputs `x`, each multiplied by a weight or, with None, by itself."""

    count: int
    x: Integer
    weight: Integer | None
    accumulator_bytes: int = 4
    dropped_bytes: int = 0
    rows: int = 1
    skips_zeros: bool = False
    holds_inputs: bool = False
    """Whether the inputs are loaded once, for all the rows, and their loop is written out."""

    @property
    def held(self) -> list[str]:
        return _HELD_REGISTERS[: self.count * self.x.bytes] if self.holds_inputs else []

    def fetch(self, term: int) -> list[str]:
        """Return the instructions that bring an input to r21:r20."""
        if self.holds_inputs:
            mnemonic = "movw" if self.x.bytes > 1 else "mov"
            return [f"{mnemonic} r20, {self.held[term * self.x.bytes]}"]
        return [f"ld {register}, X+" for register in _INPUT[: self.x.bytes]]

    def accumulators(self, rows: int) -> list[list[str]]:
        size = self.accumulator_bytes
        return [_ACCUMULATORS[row * size :][:size][::-1] for row in range(rows)]

    def multiply(self, total: Sequence[str], accumulates: bool = True) -> list[list[str]]:
        """Return the instructions for `total` += weight * x (or =), a list per multiplication."""
        x = _bytes(_INPUT, self.x)
        pairs = list(product(_bytes(_WEIGHT, self.weight) if self.weight else x, x))
        if self._doubles:
            pairs.remove((x[0], x[1]))
        # The highest and the lowest do not overlap, so a fresh total can take them by moves.
        pairs = [pairs[-1], *pairs[:-1]]
        filled = set(range(len(total))) if accumulates else set()
        return [self._partial(total, a, b, filled) for a, b in pairs]

    @property
    def _doubles(self) -> bool:
        """Whether a square's two middle products are made as one, by FMULSU, which doubles."""
        return self.weight is None and self.x == INT16

    def _partial(self, total: Sequence[str], a: _Byte, b: _Byte, filled: set[int]) -> list[str]:
        a, b = (b, a) if b.signed else (a, b)
        mnemonic = "muls" if b.signed else "mulsu" if a.signed else "mul"
        mnemonic = "fmulsu" if self._doubles and a != b else mnemonic
        code = [f"{mnemonic} {a.register}, {b.register}"]
        place = a.place + b.place - self.dropped_bytes
        if a.signed and place + 2 < len(total):
            code.append(f"sbc {_SIGN}, {_SIGN}")  # A signed product leaves its sign in the carry.
        if place % 2 == 0 and not filled & {place, place + 1}:
            filled |= {place, place + 1}
            return [*code, f"movw {total[place]}, r0"]
        carries = False
        for k in range(max(place, 0), len(total)):
            source = ("r0", "r1", _SIGN if a.signed else _ZERO)[min(k - place, 2)]
            mnemonic = "mov" if k not in filled else "adc" if carries else "add"
            code.append(f"{mnemonic} {total[k]}, {source}")
            carries = k in filled
            filled.add(k)
        return code


@dataclass(frozen=True)
class Run:
    """Instructions in groups, after which the next weight is `ahead` bytes beyond Z."""

    groups: list[list[str]]
    ahead: int


@dataclass(frozen=True)
class Row:
    """Trainable weights `stride` bytes apart: some terms in line, then a loop of more."""

    terms: DotProduct
    stride: int
    defers_carries: bool
    """Whether r22 collects what the middle products carry into the accumulator's top half."""

    @property
    def passes(self) -> int:
        return 0 if self.terms.count <= 2 * _UNROLL else (self.terms.count - 1) // _UNROLL

    @property
    def carries_fit(self) -> bool:
        """Whether r22 can hold them to the end of the row. A term adds 1 at most, or takes 1."""
        return self.terms.count <= INT8.high

    @property
    def start(self) -> Run:
        return self._run(self.terms.count - _UNROLL * self.passes, fresh=True)

    @property
    def loop(self) -> Run:
        return self._run(_UNROLL, fresh=False)

    def _run(self, count: int, *, fresh: bool) -> Run:
        groups, offset = [], 0
        for term in range(count):
            loads = self.terms.fetch(term)
            if offset + 3 > _DISPLACEMENT:
                loads, offset = [*loads, *move(30, offset)], 0
            groups.append([*loads, f"ldd r18, Z+{offset + 2}", f"ldd r19, Z+{offset + 3}"])
            groups += self._term(fresh=fresh and term == 0)
            offset += self.stride
        return Run(groups, offset)

    def _term(self, *, fresh: bool) -> list[list[str]]:
        if not self.defers_carries:
            clear = [["clr r14", "clr r15", "movw r16, r14"]] * fresh
            return clear + self.terms.multiply(("r14", "r15", "r16", "r17"))
        # The highest product and what is kept of the lowest do not overlap, so they add as one.
        spare = "r25" if self.terms.holds_inputs else "r13"
        outer = ["mul r18, r20", f"mov {'r14' if fresh else spare}, r1", "muls r19, r21"]
        if fresh:
            outer += ["sbc r17, r17", "mov r15, r0", "mov r16, r1", "clr r22"]
        else:
            outer += ["sbc r17, r23", f"add r14, {spare}"]
            outer += ["adc r15, r0", "adc r16, r1", "adc r17, r23"]
        add, sign = ["add r14, r0", "adc r15, r1", "adc r22, r23"], "sbc r22, r23"
        by_input = ["mulsu r21, r18", sign] if self.terms.x.signed else ["mul r21, r18"]
        return [outer, ["mulsu r19, r20", sign, *add], [*by_input, *add]]


def move(pointer: int, distance: int) -> list[str]:
    """Return the instructions that move X (26) or Z (30)."""
    if abs(distance) > _DISPLACEMENT:
        return [f"subi r{pointer}, lo8({-distance})", f"sbci r{pointer + 1}, hi8({-distance})"]
    return [f"{'adiw' if distance > 0 else 'sbiw'} r{pointer}, {abs(distance)}"] if distance else []


def _often_zero(x: Node) -> bool:
    """Pixels, counts and relu outputs rest at a limit of zero. A sigmoid only nears it."""
    source = x.function.result if isinstance(x, Call) else x
    return x.low == 0 and not isinstance(source, Lookup)


def _holds_inputs(count: int, rows: int) -> bool:
    """It takes a few rows to pay for the registers, and one byte tells only 64 rows apart."""
    return 2 * count <= len(_HELD_REGISTERS) and 4 <= rows <= 64


def _plan(node: Node) -> DotProduct | Row | None:
    inputs = node.operands[-1]
    count, x = inputs.size, Integer(inputs.storage.bits, signed=inputs.low < 0)
    if isinstance(node, Update):
        holds = _holds_inputs(count, node.shape[0])
        return DotProduct(count, x, INT16, holds_inputs=holds) if node.by_mantissa else None
    if isinstance(node, Distances | Attract):
        return DotProduct(count, x, None)
    if not isinstance(node, MatVec | TrainableMatVec | SumOfSquares):
        return None
    if node.storage.bits > 32 or node.product_shift not in (0, 8):
        return None
    dropped = node.product_shift // 8
    if isinstance(node, SumOfSquares):
        return DotProduct(count, inputs.storage, None, dropped_bytes=dropped)
    if isinstance(node, TrainableMatVec):
        holds = _holds_inputs(count, node.size)
        terms = DotProduct(count, x, INT16, dropped_bytes=dropped, holds_inputs=holds)
        return Row(terms, 4 * node.strides[1], inputs.storage == INT16 and dropped == 1)
    weight = node.weights.storage
    if weight.bits > 16:
        return None
    accumulator_bytes = 3 if _INT24.holds(node.low, node.high) else 4
    # Four partial products a row: more than two rows would put the loop out of a branch's reach.
    most = 2 if weight.bytes * x.bytes == 4 else len(_ACCUMULATORS) // accumulator_bytes
    rows = evenly(node.size, most).by
    skips_zeros = _often_zero(inputs) and rows * weight.bytes * x.bytes > 1
    return DotProduct(count, x, weight, accumulator_bytes, dropped, rows, skips_zeros)


def _is_wide_sum(node: Node) -> bool:
    if not (is_wide(node) and isinstance(node, Sum) and node.product_shift in (0, 8)):
        return False
    return node.operands[-1].size <= UINT8.high and all(
        it.storage == INT32 for it in node.tables[:1]
    )


def build_simulator(source: str, folder: Path) -> None:
    """Build one of our programs around simavr, in `folder`."""
    advice = "On Debian or Ubuntu: apt install gcc gcc-avr avr-libc libsimavr-dev libelf-dev"
    if not shutil.which("avr-gcc"):
        raise UnavailableError(f"avr-gcc was not found. {advice}")
    path = folder / source
    write_file(path, firmware(f"harness/avr/{source}").encode())
    try:
        run_tool(*host_compiler(), "-O1", path, "-lsimavr", "-o", path.with_suffix(""))
    except (ToolError, UnavailableError) as error:
        raise UnavailableError(f"simavr's library could not be used. {advice}") from error


@dataclass(frozen=True)
class Simavr(Cross):
    chip: str = "ATmega328P"
    harness, counts_cycles = "avr", True

    @property
    def description(self) -> str:
        return f"simulated {self.chip}"

    def prepare(self) -> None:
        build_simulator("simulator.c", self.scratch)

    @property
    def _gcc(self) -> list[str]:
        return ["avr-gcc", f"-mmcu={self.chip.lower()}", *SECTIONS]

    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None:
        run_tool(*self._gcc, "-c", *arguments, "-o", output)

    def _link(self, arguments: Sequence[str | Path], output: Path) -> None:
        options = *self.flags, "-Wl,--gc-sections,--defsym=__stack=0x7FFF"  # See simulator.c.
        run_tool(*self._gcc, *options, *arguments, *self.libraries, "-o", output)

    def _execute(self, program: Path, requests: bytes) -> bytes:
        return self._exchange([self.scratch / "simulator", self.chip.lower(), program], requests)


class Avr(Target):
    name, stem, boards = "avr", "avr", ("uno",)
    detection = "defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && !defined(__clang__)"
    helpers, own_flash, own_fixed_point = ("avr/helpers.h",), "defined(__AVR__)", True
    spectrum = ("avr",)
    cycles = Cycles(
        byte_term=11,
        word_term=32,
        trainable_term=42,
        element=28,
        convolution_term=11.5,
        tensor_element=200,
    )
    tensor_stack = 0
    stream_cycles = {"encode": 1200, "move_lag": 60, "avr_cycle": 1.0, "avr_assembly_cycle": 1.0}
    largest_table, table_reach = 32 * 1024 - 1, 60 * 1024
    """avr-gcc's largest array, and how much of flash a 16-bit pointer is sure to reach."""
    fir = "avr", 1
    move = staticmethod(move)

    def toolchain(self, chip: str, scratch: Path) -> Simavr:
        return Simavr(scratch, chip=chip)

    def kalman(self, terms: int) -> Kalman:
        return Kalman(template="avr_kalman")

    def convolution(self, node: Convolution) -> Kernel:
        plan = Passes.of(node, 4)
        suits = is_of_bytes(node) and len(plan.loops) <= 1 and plan.runs <= UINT8.high
        return Kernel("tensors/avr", "convolution", plan) if suits else super().convolution(node)

    def tuned(self, node: Node) -> Kernel | None:
        if _is_wide_sum(node):
            return Kernel("avr_wide", node.kind)
        plan = _plan(node)
        return Kernel("avr", node.kind, plan) if plan else None
