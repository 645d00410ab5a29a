"""Cortex-M and RISC-V cores under unicorn, compiled by their GCC or else by zig."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from neurogen.fixed import Array
from neurogen.toolchains import host
from neurogen.toolchains.cross import NO_LIBRARY, SECTIONS, Cross
from neurogen.toolchains.host import ToolError, UnavailableError, host_compiler, run_tool, zig


class Core:
    """How to compile for a CPU, and emulate it."""

    name: str
    """As emulator.c knows it."""
    title: str
    gcc: str
    zig: str
    has_timings = True


_UNICORN_LIBRARIES = "libunicorn.so.2", "libunicorn.2.dylib"


@dataclass(frozen=True, kw_only=True)
class Emulated(Cross):
    core: Core
    harness = "unicorn"

    @property
    def _has_gcc(self) -> bool:
        return bool(shutil.which(self.core.gcc.split()[0]))

    @property
    def _compiler(self) -> list[str]:
        if self._has_gcc:
            return self.core.gcc.split()
        # Unlike GCC, zig would add checks for undefined behaviour, and frame pointers.
        return [*zig(), *self.core.zig.split(), "-fno-sanitize=undefined", "-fomit-frame-pointer"]

    @property
    def description(self) -> str:
        return f"emulated {self.core.title} ({'gcc' if self._has_gcc else 'zig'})"

    def prepare(self) -> None:
        if not self._has_gcc and not zig():
            gcc = self.core.gcc.split()[0]
            raise UnavailableError(f"neither {gcc} nor zig was found. Run {host.INSTALL_EMULATORS}")
        unicorn = find_spec("unicorn")
        if not unicorn or not unicorn.origin:
            raise UnavailableError(f"unicorn was not found. Run {host.INSTALL_EMULATORS}")
        package = Path(unicorn.origin).parent
        found = [it for name in _UNICORN_LIBRARIES if (it := package / "lib" / name).exists()]
        if not found:
            raise UnavailableError("unicorn's library can be used only on Linux and macOS")
        self._copy("unicorn/instructions.h")
        sources = f"-I{package / 'include'}", self._copy("unicorn/emulator.c"), found[0]
        search = f"-Wl,-rpath,{package / 'lib'}"
        try:
            run_tool(*host_compiler(), "-O2", *sources, search, "-o", self.scratch / "emulator")
        except ToolError as error:
            raise UnavailableError(f"unicorn's library could not be used: {error}") from error

    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None:
        run_tool(*self._compiler, *NO_LIBRARY, *SECTIONS, "-c", *arguments, "-o", output)

    def _link(self, arguments: Sequence[str | Path], output: Path) -> None:
        options: list[str | Path] = ["-T", self._copy("unicorn/bare.ld"), "-Wl,--gc-sections"]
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
        command = self.scratch / "emulator", self.core.name, str(elf["e_entry"])
        return self._exchange(
            [*command, *images, self.scratch / "cycles", str(self.runaway)], requests
        )

    def modelled_cycles(self) -> Array | None:
        return np.fromfile(self.scratch / "cycles", np.uint32) if self.core.has_timings else None
