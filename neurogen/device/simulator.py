"""Build a project's sketch for its AVR, and run it under simavr."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from neurogen.boards import BOARDS, DEFAULT_BOARD
from neurogen.codegen import budget
from neurogen.codegen.render import boards_of
from neurogen.errors import InputError
from neurogen.files import write_file
from neurogen.model.loading import load
from neurogen.progress import progress
from neurogen.targets.avr import build_simulator
from neurogen.toolchains.host import ToolError, UnavailableError, run_tool

_CORES = (
    (Path("/usr/share"), "arduino/hardware/arduino/avr"),
    (Path.home(), ".platformio/packages/framework-arduino-avr"),
    (Path.home(), ".arduino15/packages/arduino/hardware/avr/*"),
    (Path.home(), "Library/Arduino15/packages/arduino/hardware/avr/*"),
)
_BOOTLOADERS = {"ATmega2560": "bootloaders/stk500v2/stk500boot_v2_mega2560.hex"}
"""An Uno's gives way to the sketch whatever it hears, so it is left out."""
_START_ADDRESS = re.compile(rb":04000003\w+\s+")
"""A record of a hex file that simavr would complain of."""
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


def _source_folders(project: Path) -> list[Path]:
    return [project / "src", *sorted(project.glob("lib/*/src"))]


def _digest(project: Path) -> bytes:
    sources = _files(_source_folders(project))
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, sources))).digest()


class Simulation:
    """A simulated board. Its firmware and its EEPROM are kept in `folder`."""

    def __init__(self, folder: Path, chip: str) -> None:
        self.folder, self.chip, self._stamp = folder, chip, folder / "built-from"
        self.firmware, self.eeprom = folder / "firmware.elf", folder / "eeprom.bin"
        self.bootloader = folder / "bootloader.hex"
        """Only some boards have this file."""

    @classmethod
    def _for(cls, project: Path) -> "Simulation":
        if not (project / "src").is_dir():
            raise InputError(
                f"--port sim runs a project's sketch, and {project} is not a project's folder. "
                "Run `neurogen generate` first."
            )
        spec, uno = load(project / "model.json"), BOARDS[DEFAULT_BOARD]
        own = [board for board in boards_of(spec) if board.cpu == "avr"]
        if not (own or budget.usage(spec, uno, budget.estimate(spec, uno)).fits):
            raise InputError(
                f"--port sim is a simulated Uno, which cannot hold {spec.name}. "
                "`neurogen verify` runs its C on its own CPU."
            )
        chip = (own[0] if own else uno).chip
        return cls(project.resolve() / ".sim" / chip, chip)

    @classmethod
    def outdated(cls, project: Path) -> "Simulation | None":
        """The project's board, if it has been run and its sources have changed since."""
        simulation = cls._for(project)
        has_run = simulation.firmware.is_file() and simulation.eeprom.is_file()
        return simulation if has_run and not simulation._is_built(project.resolve()) else None

    @classmethod
    def of(cls, project: Path) -> "Simulation":
        """Build the project's src/ and lib/ as they are now, for its first AVR or else an Uno."""
        simulation = cls._for(project)
        try:
            with progress("Building the firmware"):
                simulation._build(project.resolve())
        except (UnavailableError, ToolError) as error:
            raise InputError(f"--port sim cannot run {project}: {error}") from error
        return simulation

    def _is_built(self, project: Path) -> bool:
        return self._stamp.is_file() and self._stamp.read_bytes() == _digest(project)

    def _build(self, project: Path) -> None:
        if self._is_built(project):
            return
        folders, digest = _source_folders(project), _digest(project)
        sources, archive = _files(folders), self.folder / "core.a"
        write_file(self.folder.parent / ".gitignore", b"*\n")
        write_file(self._stamp, b"")
        build_simulator("board_simulator.c", self.folder)

        core = _arduino_core()
        if self.chip in _BOOTLOADERS:
            records = (core / _BOOTLOADERS[self.chip]).read_bytes()
            write_file(self.bootloader, _START_ADDRESS.sub(b"", records))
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
        write_file(self._stamp, digest)

    @contextmanager
    def powered(self, terminal: int) -> Iterator[None]:
        """Run the board with its serial port on this file descriptor, then cut the power."""
        files = [self.firmware, self.eeprom, *[self.bootloader] * self.bootloader.is_file()]
        command = list(map(str, (self.folder / "board_simulator", self.chip.lower(), *files)))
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
