"""Build a project's sketch for its AVR, and run it under simavr."""

import hashlib
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from neurogen.boards import BOARDS, DEFAULT_BOARD
from neurogen.emitting.render import boards_of
from neurogen.errors import InputError
from neurogen.files import write_file
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress
from neurogen.verifying.toolchains import ToolError, UnavailableError, build_simulator, run_tool

_CORES = (
    (Path("/usr/share"), "arduino/hardware/arduino/avr"),
    (Path.home(), ".platformio/packages/framework-arduino-avr"),
    (Path.home(), ".arduino15/packages/arduino/hardware/avr/*"),
    (Path.home(), "Library/Arduino15/packages/arduino/hardware/avr/*"),
)
_CPP = ("-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics", "-fpermissive")
_LANGUAGES = {".c": ("-std=gnu11",), ".cpp": _CPP, ".S": ()}


def _arduino_core() -> Path:
    for root, pattern in _CORES:
        if found := sorted(root.glob(pattern)):
            return found[-1]
    raise UnavailableError(
        "Arduino's AVR core was not found. On Debian or Ubuntu: apt install arduino-core-avr"
    )


def _files(folders: Sequence[Path]) -> list[Path]:
    return sorted(file for folder in folders for file in folder.rglob("*") if file.is_file())


@dataclass(frozen=True)
class Simulation:
    """A simulated board. Its firmware and its EEPROM are kept in `folder`."""

    folder: Path
    chip: str

    @classmethod
    def of(cls, project: Path) -> "Simulation":
        """Build the project's src/ and lib/ as they are now, for its first AVR or else an Uno."""
        if not (project / "src").is_dir():
            raise InputError(
                f"--port sim runs a project's sketch, and {project} is not a project's folder. "
                "Run `neurogen generate` first."
            )
        boards = [*boards_of(ModelSpec.load(project / "model.json")), BOARDS[DEFAULT_BOARD]]
        chip = next(board.chip for board in boards if board.cpu == "avr")
        simulation = cls(project.resolve() / ".sim" / chip, chip)
        try:
            with progress("Building the firmware"):
                simulation._build(project.resolve())
        except (UnavailableError, ToolError) as error:
            raise InputError(f"--port sim cannot run {project}: {error}") from error
        return simulation

    @property
    def firmware(self) -> Path:
        return self.folder / "firmware.elf"

    @property
    def eeprom(self) -> Path:
        return self.folder / "eeprom.bin"

    def _build(self, project: Path) -> None:
        folders = [project / "src", *sorted(project.glob("lib/*/src"))]
        sources = _files(folders)
        digest = hashlib.sha256(b"\0".join(map(Path.read_bytes, sources))).digest()
        stamp, archive = self.folder / "built-from", self.folder / "core.a"
        if stamp.is_file() and stamp.read_bytes() == digest:
            return
        write_file(self.folder.parent / ".gitignore", b"*\n")
        write_file(stamp, b"")
        build_simulator("board_simulator.c", self.folder)

        core = _arduino_core()
        bundled = [core / "cores/arduino", *sorted(core.glob("libraries/*/src"))]
        variant = core / "variants" / ("mega" if self.chip == "ATmega2560" else "standard")
        flags = [
            *(f"-mmcu={self.chip.lower()}", "-Os", "-flto", "-Wl,--gc-sections"),
            *("-DF_CPU=16000000L", "-DARDUINO=10808", "-DARDUINO_ARCH_AVR"),
            "-DDECIMAL_DIG=__DECIMAL_DIG__",  # Debian's core needs this of Debian's compiler.
            *(f"-I{folder}" for folder in (*bundled, variant)),
        ]
        with tempfile.TemporaryDirectory() as scratch:
            if not archive.exists():
                draft = Path(scratch, "core.a")
                run_tool("avr-gcc-ar", "rcs", draft, *_compile(_files(bundled), flags, scratch))
                write_file(archive, draft.read_bytes())
            objects = _compile(sources, [*flags, *(f"-I{folder}" for folder in folders)], scratch)
            run_tool("avr-gcc", *flags, *objects, archive, "-lm", "-o", self.firmware)
        write_file(stamp, digest)

    @contextmanager
    def powered(self, terminal: int) -> Iterator[None]:
        """Run the board with its serial port on this file descriptor, then cut the power."""
        command = self.folder / "board_simulator", self.chip.lower(), self.firmware, self.eeprom
        with subprocess.Popen(command, stdin=terminal, stdout=terminal) as board:
            try:
                yield
            finally:
                board.kill()


def _compile(files: Sequence[Path], flags: Sequence[str], scratch: str) -> list[Path]:
    def compile_one(source: Path) -> Path:
        made = Path(scratch, f"{files.index(source)}-{source.name}.o")
        run_tool("avr-gcc", *flags, *_LANGUAGES[source.suffix], "-c", source, "-o", made)
        return made

    with ThreadPoolExecutor() as pool:
        return list(pool.map(compile_one, (f for f in files if f.suffix in _LANGUAGES)))
