"""Render a model's files."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment

from neurogen.boards import DEFAULT_BOARD, Board, find_board
from neurogen.codegen import sketch
from neurogen.codegen.api import Api
from neurogen.codegen.background import Background, samples_in_main
from neurogen.codegen.environment import NOTICE, environment, kernel_files
from neurogen.codegen.listing import listing_of
from neurogen.codegen.parts import Parts
from neurogen.codegen.units import Units
from neurogen.files import FIRMWARE
from neurogen.fixed import Codes
from neurogen.ir.interpreter import Interpreter
from neurogen.model import state
from neurogen.model.names import class_name, core_clashes
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.report import charts
from neurogen.report.description import description, title
from neurogen.report.heard import FeatureMap
from neurogen.report.verdict import recalls_of, verdict

USERS_FILES = ("platformio.ini", "src/main.cpp")
"""The files that users are expected to edit."""
_GOLDEN_CASES, _BYTES_PER_COLUMN = 4, 42
_WITHOUT_STORAGE = "console.hpp", "numbers.hpp", "serial.hpp", "sketch.hpp"
_FOR_STREAMS = "i2s.hpp", "microphone.hpp", "sampler.hpp"


@cache
def _environment() -> Environment:
    jinja = environment()
    jinja.filters["crc32"] = lambda name: zlib.crc32(name.encode())
    jinja.filters.update(identity=state.identity, storage_bytes=state.storage_bytes)
    jinja.filters.update(starting_checksum=state.starting_checksum, avr_table_bytes=avr_table_bytes)
    jinja.filters.update(
        description=description, title_of=title, verdict=verdict, recalls_of=recalls_of
    )
    jinja.globals.update(CHARTS=charts, FeatureMap=FeatureMap, BAUD=sketch.BAUD)
    return jinja


def render(template: str, spec: ModelSpec, **more: Any) -> str:
    listing, name = listing_of(spec.program), spec.name
    more |= {"name": name, "Name": class_name(name), "NAME": name.upper(), "notice": NOTICE}
    more |= {
        "spec": spec,
        "program": spec.program,
        "api": Api(spec.program, name),
        "listing": listing,
        "scopes": {scope.function.name: scope for scope in listing.entries},
        "learns": spec.rule is not None,
        "lines": sketch.TypedLines.of(spec),
    }
    more["parts"] = Parts(_environment(), spec.parts, more)
    return _environment().get_template(f"{template}.j2").render(more)


def boards_of(spec: ModelSpec) -> list[Board]:
    return [find_board(board) for board in spec.boards or [DEFAULT_BOARD]]


def avr_table_bytes(spec: ModelSpec) -> int:
    """At most how much of the flash that an AVR's pointers reach the model takes."""
    columns = spec.inputs.period + 2 * spec.outputs.period
    columns += spec.sensors.period * bool(spec.frontend)
    labels = len(spec.labels) * spec.head.label_size
    return listing_of(spec.program).table_bytes + _BYTES_PER_COLUMN * columns + labels


def source_folder(spec: ModelSpec) -> str:
    return f"lib/{spec.name}/src"


def source_files(spec: ModelSpec, *, core_only: bool = False) -> dict[str, str]:
    """The C that needs nothing but a compiler, by file name."""
    parts = {"units.c": True, "storage.c": spec.rule, "stream.c": spec.frontend}
    extras = [part for part, needed in parts.items() if needed and not core_only]
    units = Units(spec)
    own = spec.frontend.c_files if spec.frontend and not core_only else {}
    return {
        f"{spec.name}.h": render("library/header.h", spec),
        f"{spec.name}.c": render("library/source.c", spec),
        **{f"{spec.name}_{it}": render(f"library/{it}", spec, units=units) for it in extras},
        **{f"{spec.name}_{it}.c": render(f"library/{it}.c", spec, family=own[it]) for it in own},
        **({} if core_only else units.headers),
        **kernel_files(spec.name, listing_of(spec.program)),
    }


def _examples(spec: ModelSpec) -> list[str]:
    first, *teaching = spec.head.examples
    if spec.frontend or not spec.rule:
        return ["Stream" if spec.frontend else first]
    return [first, *([spec.rule.example] if spec.rule.example else teaching)]


def _example(spec: ModelSpec, example: str) -> str:
    reads = {"sampling": sketch.Sampling.of(spec), "analog": sketch.analog_numbers(spec)}
    boards = boards_of(spec)
    plan = Background.for_example(spec, boards)
    return render(f"examples/{example}.ino", spec, boards=boards, plan=plan, **reads)


def library_files(spec: ModelSpec) -> dict[str, str]:
    """The Arduino library, PlatformIO library and ESP-IDF component, by relative path."""
    name, learns = spec.name, spec.rule is not None
    sources = source_files(spec)
    clashes = core_clashes(name, sources[f"{name}.h"])
    sources |= {
        f"{name}.hpp": render("arduino/class.hpp", spec, clashes=clashes),
        f"{name}_console.hpp": render("arduino/console.hpp", spec),
        **({f"{name}_board.h": render("arduino/board.h", spec)} if learns else {}),
        **{
            f"neurogen/{file.name}": file.read_text("utf-8")
            for file in sorted(FIRMWARE.joinpath("library").iterdir(), key=str)
            if (spec.frontend if file.name in _FOR_STREAMS else learns)
            or file.name in _WITHOUT_STORAGE
        },
        "neurogen/pins.hpp": render("arduino/pins.hpp", spec, known_pins=sketch.known_pins()),
    }
    manifests = ("library.json", "library.properties", "CMakeLists.txt")
    examples = _examples(spec) + ["Sampler"] * bool(Background.for_example(spec, boards_of(spec)))
    return {
        **{f"src/{file}": code for file, code in sources.items()},
        **{f"examples/{it}/{it}.ino": _example(spec, it) for it in examples},
        "examples/SerialAnswers/SerialAnswers.ino": render("project/main.cpp", spec),
        **{file: render(f"library/{file}", spec) for file in manifests},
    }


def _zipped(folder: str, files: dict[str, str]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, code in files.items():
            entry = zipfile.ZipInfo(f"{folder}/{name}")  # It has no date, so the bytes repeat.
            entry.external_attr = 0o100644 << 16
            zipped.writestr(entry, code, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _sketch(spec: ModelSpec, console: bool) -> str:
    """Only the compiler knows whether a board that is not listed can sample in the background."""
    boards = boards_of(spec)
    unlisted, plan = not all(it.listed for it in boards), Background.for_example(spec, boards)
    able = [samples_in_main(spec, it) for it in boards]
    samples = plan and plan.is_main and (unlisted or any(able))
    return render(
        "project/sketch.cpp",
        spec,
        plan=plan,
        sampler=samples and _example(spec, "Sampler"),
        all_sample=samples and all(able),
        console=console,
        example=_example(spec, _examples(spec)[-1]),
        unlisted=unlisted,
    )


def project_files(
    spec: ModelSpec, *, console: bool = True, **for_report: object
) -> dict[str, str | bytes]:
    """The whole project, by relative path. With no `console`, its sketch is an example."""
    library = library_files(spec)
    return {
        "model.json": spec.to_json(),
        "platformio.ini": render("project/platformio.ini", spec, boards=boards_of(spec)),
        "report.html": render("project/report.html", spec, boards=boards_of(spec), **for_report),
        "src/main.cpp": _sketch(spec, console),
        "test/test_custom_runner.py": render("project/test_custom_runner.py", spec),
        "test/test_golden/test_golden.cpp": render(
            "project/test_golden.cpp", spec, golden=_Golden.of(spec)
        ),
        f"{spec.name}.zip": _zipped(spec.name, library),
        **{f"lib/{spec.name}/{file}": code for file, code in library.items()},
    }


@dataclass(frozen=True)
class _Golden:
    """A few cases for `pio test`. A learner takes them in order."""

    inputs: Codes
    targets: Codes
    outputs: Codes

    @classmethod
    def of(cls, spec: ModelSpec) -> "_Golden":
        inputs, targets = (typical_codes(p, _GOLDEN_CASES) for p in (spec.inputs, spec.outputs))
        functions, interpreter = spec.program.functions, Interpreter(spec.program.state)
        if not spec.rule:
            return cls(inputs, targets, interpreter.call(functions["predict"], inputs))
        rows = zip(inputs, targets, strict=True)
        outputs = [interpreter.call(functions["learner_update"], *row) for row in rows]
        return cls(inputs, targets, np.stack(outputs))
