"""Cortex-M and RISC-V cores under unicorn, compiled by their GCC or else by zig."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from neurogen.fixed import Array
from neurogen.verifying.cross import NO_LIBRARY, SECTIONS, Cross
from neurogen.verifying.toolchains import (
    INSTALL_EMULATORS,
    ToolError,
    UnavailableError,
    host_compiler,
    run_tool,
    zig,
)


@dataclass(frozen=True)
class Core:
    title: str
    gcc: str
    zig: str


_ARM = "arm-none-eabi-gcc -mthumb -mcpu="
CORES = {
    "cortex-m0": Core(
        "Cortex-M0+", f"{_ARM}cortex-m0plus", "-target thumb-freestanding-eabi -mcpu=cortex_m0plus"
    ),
    "cortex-m3": Core(
        "Cortex-M3", f"{_ARM}cortex-m3", "-target thumb-freestanding-eabi -mcpu=cortex_m3"
    ),
    "cortex-m4": Core(
        "Cortex-M4F",
        f"{_ARM}cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard",
        "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp",
    ),
    "rv32": Core(
        "RV32IMC",
        "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32",
        "-target riscv32-freestanding -mcpu=generic_rv32+m+c",
    ),
}
_UNICORN_LIBRARIES = "libunicorn.so.2", "libunicorn.2.dylib"


@dataclass(frozen=True)
class Emulated(Cross):
    cpu: str = "cortex-m0"

    @property
    def _has_gcc(self) -> bool:
        return bool(shutil.which(CORES[self.cpu].gcc.split()[0]))

    @property
    def _compiler(self) -> list[str]:
        core = CORES[self.cpu]
        if self._has_gcc:
            return core.gcc.split()
        # Unlike GCC, zig would add checks for undefined behaviour, and frame pointers.
        return [*zig(), *core.zig.split(), "-fno-sanitize=undefined", "-fomit-frame-pointer"]

    @property
    def description(self) -> str:
        return f"emulated {CORES[self.cpu].title} ({'gcc' if self._has_gcc else 'zig'})"

    def prepare(self) -> None:
        if not self._has_gcc and not zig():
            gcc = CORES[self.cpu].gcc.split()[0]
            raise UnavailableError(f"neither {gcc} nor zig was found. Run {INSTALL_EMULATORS}")
        unicorn = find_spec("unicorn")
        if not unicorn or not unicorn.origin:
            raise UnavailableError(f"unicorn was not found. Run {INSTALL_EMULATORS}")
        package = Path(unicorn.origin).parent
        found = [it for name in _UNICORN_LIBRARIES if (it := package / "lib" / name).exists()]
        if not found:
            raise UnavailableError("unicorn's library can be used only on Linux and macOS")
        self._copy("instructions.h")
        sources = f"-I{package / 'include'}", self._copy("emulator.c"), found[0]
        search = f"-Wl,-rpath,{package / 'lib'}"
        try:
            run_tool(*host_compiler(), "-O2", *sources, search, "-o", self.scratch / "emulator")
        except ToolError as error:
            raise UnavailableError(f"unicorn's library could not be used: {error}") from error

    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None:
        options = *NO_LIBRARY, *SECTIONS, "-DPORT_UNICORN"
        run_tool(*self._compiler, *options, "-c", *arguments, "-o", output)

    def _link(self, arguments: Sequence[str | Path], output: Path) -> None:
        options: list[str | Path] = ["-T", self._copy("bare.ld"), "-Wl,--gc-sections"]
        if self._has_gcc:
            options += self.libraries or [self._support("runtime.c", self._compiler)]
            options += [*self.flags, "-nostdlib", "-lgcc"]
        else:  # zig builds its own runtime, once for each -O level.
            options += ["-Os", "-Wl,-e,main"]
        run_tool(*self._compiler, *arguments, *options, "-o", output)

    def _execute(self, program: Path, requests: bytes) -> bytes:
        with program.open("rb") as file:
            elf = ELFFile(file)
            sections = {name: elf.get_section_by_name(f".{name}") for name in ("flash", "data")}
            images = [self._write(name, it.data() if it else b"") for name, it in sections.items()]
        command = self.scratch / "emulator", self.cpu, str(elf["e_entry"])
        return self._exchange([*command, *images, self.scratch / "cycles"], requests)

    def modelled_cycles(self) -> Array | None:
        return None if self.cpu == "rv32" else np.fromfile(self.scratch / "cycles", np.uint32)
