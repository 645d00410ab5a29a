"""Run tools, and build and run a driver on this computer. Other CPUs extend `Host`."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from neurogen.files import firmware
from neurogen.interrupts import raise_if_stopped, uninterrupted

_TIME_LIMIT = 300
_COMPLAINT = re.compile("error:|ERROR|undefined|relocation|overflow|will not fit")
_NO_ROOM = re.compile("File size limit exceeded|File too large|No space left|quota exceeded")
INSTALL_EMULATORS = "pip install unicorn ziglang"


class UnavailableError(Exception):
    """A tool is missing. The message says what to install."""


class ToolError(Exception):
    """A compiler refused the code, or the code did not run to its end."""


def run_tool(*command: str | Path, given: Path | None = None, seconds: int = _TIME_LIMIT) -> bytes:
    """Return a program's standard output. The file `given` is its standard input."""
    tool = "zig" if "ziglang" in command else Path(command[0]).name
    raise_if_stopped()
    try:
        # A compiler that is killed leaves its own children and files behind.
        with uninterrupted(), (given or Path(os.devnull)).open("rb") as stdin:
            done = subprocess.run(
                command, stdin=stdin, capture_output=True, timeout=seconds, check=False
            )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{tool} did not finish in {seconds} s") from error
    if status := done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        errors = [line for line in lines if _COMPLAINT.search(line)] or lines
        ending = f"it crashed ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        if cause := _NO_ROOM.search("\n".join([ending, *lines])):  # No fault of the code's.
            raise OSError(f"{tool} could not write its files: {cause[0]}.")
        raise ToolError(f"{tool} failed: {errors[0] if errors else ending}")
    return done.stdout


def zig() -> list[str]:
    """The C compiler that pip can install, or nothing."""
    return [sys.executable, "-m", "ziglang", "cc"] if find_spec("ziglang") else []


def host_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    for command in (chosen, ["cc"], ["gcc"], ["clang"], zig()):
        if command and shutil.which(command[0]):
            return command
    raise UnavailableError(
        f"no C compiler was found. Install gcc or clang, set CC, or {INSTALL_EMULATORS}"
    )


@dataclass(frozen=True)
class Host:
    """This computer. `scratch` is a folder for everything that is built."""

    scratch: Path
    flags: Sequence[str] = ("-O1",)
    runaway: int = field(default=100_000_000, kw_only=True)
    """An emulator stops a call that takes more instructions."""
    harness: ClassVar = "host"
    """Its folder in firmware/harness."""

    @property
    def description(self) -> str:
        """What really runs the code."""
        return "host"

    def prepare(self) -> None:
        """Get the tools ready, or say what is missing."""
        host_compiler()

    def _write(self, name: str, content: str | bytes) -> Path:
        path = self.scratch / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def _copy(self, name: str) -> Path:
        return self._write(Path(name).name, firmware(f"harness/{name}"))

    def _sources(self, library: Path, driver: str) -> list[str | Path]:
        port = firmware("harness/port.h") + firmware(f"harness/{self.harness}/port.h")
        self._write("test-port.h", port)  # No model's header can have this name.
        # The library is searched last, so that it cannot hide a header of ours or the system's.
        return ["-std=c99", *self.flags, "-idirafter", library, self._write("driver.c", driver)]

    def _exchange(
        self, command: Sequence[str | Path], requests: bytes, seconds: int = _TIME_LIMIT
    ) -> bytes:
        replies = self._write("replies", b"")
        run_tool(*command, self._write("requests", requests), replies, seconds=seconds)
        return replies.read_bytes()

    def run(self, library: Path, driver: str, requests: bytes) -> bytes:
        """Link `driver` with the C in the folder `library`, and return its replies."""
        program = self.scratch / "driver.exe"
        sources = [*self._sources(library, driver), *sorted(library.glob("*.c"))]
        run_tool(*host_compiler(), *sources, "-o", program)
        # Nothing counts instructions here, so only a clock can stop a runaway.
        return self._exchange([program], requests, seconds=30 + len(requests) // 100_000)
