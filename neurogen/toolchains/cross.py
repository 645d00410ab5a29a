"""What every microcontroller's toolchain shares: compile, link, run and weigh."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from neurogen.fixed import Array
from neurogen.toolchains.host import Host, run_tool

SECTIONS = "-ffunction-sections", "-fdata-sections"
NO_LIBRARY = "-ffreestanding", "-fbuiltin"
"""Needs no C library's headers, yet optimises as a build with them does."""


@dataclass(frozen=True)
class Cross(Host, ABC):
    flags: Sequence[str] = ("-Os",)
    libraries: Sequence[str] = ()
    """Linker arguments for code that needs a C library, which a model never does."""
    counts_cycles: ClassVar = False
    """Whether its stopwatch counts exact cycles, rather than instructions."""

    @abstractmethod
    def _compile(self, arguments: Sequence[str | Path], output: Path) -> None: ...

    @abstractmethod
    def _link(self, arguments: Sequence[str | Path], output: Path) -> None: ...

    @abstractmethod
    def _execute(self, program: Path, requests: bytes) -> bytes: ...

    def modelled_cycles(self) -> Array | None:
        """After `run`: a figure for each call, if this core has a model of its timing."""
        return None

    def run(self, library: Path, driver: str, requests: bytes) -> bytes:
        for stale in (*self._objects, self.scratch / "empty.o"):
            stale.unlink(missing_ok=True)
        for number, source in enumerate(sorted(library.glob("*.c"))):
            self._compile(["-std=c99", *self.flags, source], self.scratch / f"model{number}.o")
        main, program = self.scratch / "driver.o", self.scratch / "driver.elf"
        self._compile(self._sources(library, driver), main)
        self._link([main, *self._objects], program)
        return self._execute(program, requests)

    @property
    def _objects(self) -> list[Path]:
        return sorted(self.scratch.glob("model*.o"))

    def size(self, functions: Sequence[str]) -> tuple[int, int]:
        """After `run`: the flash and static RAM of an empty program linked with these functions."""
        empty, program = self.scratch / "empty.o", self.scratch / "size.elf"
        if not empty.exists():
            self._compile(["-Os", self._write("empty.c", "int main(void) { for (;;); }")], empty)
        kept = [f"-Wl,-u,{name}" for name in functions]
        self._link([*kept, empty, *self._objects], program)
        with program.open("rb") as file:
            used = [s for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        flash = sum(s["sh_size"] for s in used if s["sh_type"] != "SHT_NOBITS")
        return flash, sum(s["sh_size"] for s in used if s.name in (".data", ".bss"))

    def _support(self, source: str, compiler: Sequence[str]) -> Path:
        """One of our own files, compiled once. Loops in it must not become calls of itself."""
        output = (self.scratch / Path(source).name).with_suffix(".o")
        if not output.exists():
            options = "-Os", "-ffreestanding", "-fno-tree-loop-distribute-patterns", *SECTIONS
            run_tool(*compiler, *options, "-c", self._copy(source), "-o", output)
        return output
