"""Build a driver for a CPU and run it there."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from neurogen.emitting.render import firmware

_TIME_LIMIT = 300


class UnavailableError(Exception):
    """A tool is missing. The message says what to install."""


class ToolError(Exception):
    """A compiler refused the code, or the code did not run to its end."""


def run_tool(*command: str | Path) -> None:
    tool = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, timeout=_TIME_LIMIT, check=False)
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{tool} did not finish in {_TIME_LIMIT} s") from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        errors = [line for line in lines if "error" in line or "undefined" in line] or lines
        raise ToolError(f"{tool} failed: {errors[0] if errors else f'status {done.returncode}'}")


def host_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    for command in (chosen, ["cc"], ["gcc"], ["clang"]):
        if command and shutil.which(command[0]):
            return command
    raise UnavailableError("no C compiler was found. Install gcc or clang, or set CC")


def build_simulator(source: str, folder: Path) -> None:
    """Build one of our programs around simavr, in `folder`."""
    advice = "On Debian or Ubuntu: apt install gcc gcc-avr avr-libc libsimavr-dev libelf-dev"
    if not shutil.which("avr-gcc"):
        raise UnavailableError(f"avr-gcc was not found. {advice}")
    path = folder / source
    path.write_bytes(firmware(source).encode())
    try:
        run_tool(*host_compiler(), "-O1", path, "-lsimavr", "-o", path.with_suffix(""))
    except (ToolError, UnavailableError) as error:
        raise UnavailableError(f"simavr's library could not be used. {advice}") from error


@dataclass(frozen=True)
class Host:
    """This computer. `scratch` is a folder for everything that is built."""

    scratch: Path
    flags: Sequence[str] = ("-O1",)

    def prepare(self) -> None:
        """Get the tools ready, or say what is missing."""
        host_compiler()

    def _write(self, name: str, content: str | bytes) -> Path:
        path = self.scratch / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def _sources(self, library: Path, driver: str) -> list[str | Path]:
        self._write("test-port.h", firmware("port.h"))  # No model's header can have this name.
        # The library is searched last, so that it cannot hide a header of ours or the system's.
        return ["-std=c99", *self.flags, "-idirafter", library, self._write("driver.c", driver)]

    def _exchange(self, command: Sequence[str | Path], requests: bytes) -> bytes:
        replies = self._write("replies", b"")
        run_tool(*command, self._write("requests", requests), replies)
        return replies.read_bytes()

    def run(self, library: Path, driver: str, requests: bytes) -> bytes:
        """Link `driver` with the C in the folder `library`, and return its replies."""
        program = self.scratch / "driver.exe"
        sources = [*self._sources(library, driver), *sorted(library.glob("*.c"))]
        run_tool(*host_compiler(), *sources, "-o", program)
        return self._exchange([program], requests)


@dataclass(frozen=True)
class Avr(Host):
    """An AVR under simavr, which counts exact cycles."""

    flags: Sequence[str] = ("-Os",)
    chip: str = "ATmega328P"

    def prepare(self) -> None:
        build_simulator("simulator.c", self.scratch)

    def _gcc(self, *arguments: str | Path) -> None:
        sections = "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
        run_tool("avr-gcc", f"-mmcu={self.chip.lower()}", *sections, *arguments)

    def run(self, library: Path, driver: str, requests: bytes) -> bytes:
        for stale in self._objects:
            stale.unlink()
        for number, source in enumerate(sorted(library.glob("*.c"))):
            self._gcc(
                "-std=c99", *self.flags, "-c", source, "-o", self.scratch / f"model{number}.o"
            )
        program = self.scratch / "driver.elf"
        self._gcc(*self._sources(library, driver), *self._objects, "-o", program)
        return self._exchange([self.scratch / "simulator", self.chip.lower(), program], requests)

    @property
    def _objects(self) -> list[Path]:
        return sorted(self.scratch.glob("model*.o"))

    def size(self, functions: Sequence[str]) -> tuple[int, int]:
        """After `run`: the flash and static RAM of an empty program linked with these functions."""
        empty, program = self.scratch / "empty.o", self.scratch / "size.elf"
        if not empty.exists():
            self._gcc(
                "-Os", "-c", self._write("empty.c", "int main(void) { for (;;); }"), "-o", empty
            )
        self._gcc(*(f"-Wl,-u,{name}" for name in functions), empty, *self._objects, "-o", program)
        with program.open("rb") as file:
            used = [s for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        flash = sum(s["sh_size"] for s in used if s["sh_type"] != "SHT_NOBITS")
        return flash, sum(s["sh_size"] for s in used if s["sh_flags"] & SH_FLAGS.SHF_WRITE)
