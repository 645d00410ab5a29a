"""Xtensa. It runs under QEMU, compiled by GCC for an ESP8266 and by LLVM for an ESP32."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from neurogen.ir.linear import MatVec
from neurogen.ir.tensors.convolution import Convolution
from neurogen.targets import generic32
from neurogen.targets.convolution import Passes, is_of_bytes
from neurogen.targets.generic32 import Generic32, Tiling
from neurogen.targets.packing import Packing
from neurogen.targets.target import Feature, Kernel, evenly
from neurogen.toolchains.cross import NO_LIBRARY, SECTIONS, Cross
from neurogen.toolchains.host import ToolError, UnavailableError, host_compiler, run_tool

_GCC, _QEMU = "xtensa-lx106-elf-gcc", "qemu-xtensa"
_LLVM = {"clang-22": "clang-22", "llc-22": "llvm-22", "llvm-mc-22": "llvm-22"}
HALVES, RAISED = Packing("HALVES", 2, 1), Packing("RAISED", 4, 1)


class Xtensa(Generic32):
    name, stem, boards = "xtensa", "xtensa", ("esp32dev", "d1_mini")
    detection, own_flash = "defined(__XTENSA__)", "defined(ARDUINO_ARCH_ESP8266)"
    features = {
        Feature.SHORT_MULTIPLY: "defined(__XTENSA_CALL0_ABI__)",
        Feature.SOFT_FLOAT: "defined(__XTENSA_CALL0_ABI__)",
        Feature.COUNTS_ZEROS: detection,
    }
    helpers = "xtensa/helpers.h", *Generic32.helpers
    accumulators, load_reach = 8, 512

    def toolchain(self, chip: str, scratch: Path) -> Cross:
        return Esp8266(scratch) if chip == "ESP8266" else Esp32(scratch)

    def frozen(self, node: MatVec) -> Kernel:
        # Raised bytes cost a pass to total the inputs, which a few rows would not repay.
        packing = RAISED if generic32.has_bytes(node) and node.size > RAISED.rows else HALVES
        rows = evenly(node.size, self.accumulators, packing.rows)
        inputs = generic32.unroll(node.operands[0].size, generic32.TERMS_A_TURN // rows.by)
        plan = Tiling(node, rows, inputs, generic32.skips_zeros(node, rows))
        return Kernel("xtensa", "packed_matvec", plan, packing, node.weights.codes[..., None])

    def convolution(self, node: Convolution) -> Kernel:
        if not is_of_bytes(node) or node.output[2] < 3:
            return super().convolution(node)
        return Kernel("tensors/xtensa", "convolution", Passes.of(node, self.accumulators, 4))


@dataclass(frozen=True)
class Esp8266(Cross):
    description = "emulated Xtensa LX106 (gcc)"
    harness = "xtensa"
    _MODEL: ClassVar = "lx106"
    _PACKAGES: ClassVar = {_GCC: "gcc-xtensa-lx106", _QEMU: "qemu-user"}

    def prepare(self) -> None:
        if missing := {tool: it for tool, it in self._PACKAGES.items() if not shutil.which(tool)}:
            first, packages = next(iter(missing)), " ".join(dict.fromkeys(missing.values()))
            raise UnavailableError(f"{first} was not found. On Debian: apt install {packages}")
        if b"-plugin" not in run_tool(_QEMU, "-h"):
            raise UnavailableError(f"this {_QEMU} was built without plugins. Debian's has them")
        version = 1 if re.search(rb"version [0-8]\.", run_tool(_QEMU, "-version")) else 2
        options = "-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={version}"
        meter = self._copy("xtensa/meter.c")
        run_tool(*host_compiler(), *options, meter, "-o", self.scratch / "meter.so")

    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None:
        options = *NO_LIBRARY, *SECTIONS, "-DARDUINO_ARCH_ESP8266"
        run_tool(_GCC, *options, "-c", *arguments, "-o", output)

    def _link(self, arguments: Sequence[str | Path], output: Path) -> None:
        ours = [self._support(it, [_GCC]) for it in ("xtensa/port.c", "xtensa/rom.c", "runtime.c")]
        options = *self.flags, "-nostdlib", "-Wl,--gc-sections,-e,main,-z,noexecstack"
        inputs = "-T", self._copy("xtensa/flash.ld"), *arguments, *ours, *self.libraries
        run_tool(_GCC, *options, *inputs, "-lgcc", "-o", output)

    def _execute(self, program: Path, requests: bytes) -> bytes:
        command = (
            _QEMU,
            "-cpu",
            self._MODEL,
            "-plugin",
            f"{self.scratch / 'meter.so'},runaway={self.runaway}",
            program,
        )
        try:
            return run_tool(*command, given=self._write("requests", requests))
        except ToolError as error:
            raise ToolError(str(error).replace("Bus error", "an unaligned access")) from error


@dataclass(frozen=True)
class Esp32(Esp8266):
    """LX6 instructions, with the ESP8266's calling convention, linker and runtime."""

    description = "emulated Xtensa LX6 (clang)"
    _MODEL: ClassVar = "de233_fpu"
    _PACKAGES: ClassVar = Esp8266._PACKAGES | _LLVM

    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None:
        code, assembly = output.with_suffix(".ll"), output.with_suffix(".s")
        options = "--target=xtensa", *NO_LIBRARY, "-fomit-frame-pointer", "-S", "-emit-llvm"
        run_tool("clang-22", *options, *arguments, "-o", code)
        # None of QEMU's cores has the high half of a product.
        target = "-mcpu=esp32", "-mattr=-windowed,-mul32high"
        run_tool("llc-22", *target, "-function-sections", "-data-sections", code, "-o", assembly)
        mended = _with_literals_in_place(assembly.read_text("utf-8"), output.stem)
        assembly.write_text(mended, "utf-8")
        run_tool("llvm-mc-22", "-triple=xtensa", *target, "-filetype=obj", assembly, "-o", output)


def _with_literals_in_place(assembly: str, unit: str) -> str:
    """LLVM 22 misplaces literal pools, so write each as words at the top of its function.

    It also miscounts the way to some of them. A weak symbol leaves that to the linker.
    """
    pool = r"\t\.literal_position\n((?:\t\.literal .*\n)*)"
    up_to_its_function = r"((?:.*\n)*?\t\.type\t.*@function\n)"
    assembly = re.sub(pool + up_to_its_function, r"\2.p2align 2\n\1", assembly)
    assembly = re.sub(r"\.literal ([^,]+),", r".weak \1\n\1: .long", assembly)
    return assembly.replace(".LCPI", f"literal_{unit}_")
