"""Replay a long log through the compiled C, which has the reference's bits at far more speed."""

import tempfile
from pathlib import Path

import numpy as np

from neurogen.emitting.folder import write_folder
from neurogen.emitting.render import render, source_files
from neurogen.fixed import Codes
from neurogen.model import reference
from neurogen.model.reference import Lessons
from neurogen.model.spec import ModelSpec
from neurogen.verifying.protocol import Field, pack
from neurogen.verifying.toolchains import Host, ToolError, UnavailableError

_WORTH_COMPILING = 3000


def replay(spec: ModelSpec, lessons: Lessons) -> Codes:
    if len(lessons) >= _WORTH_COMPILING:
        try:
            return compiled_replay(spec, lessons)
        except (UnavailableError, ToolError):
            pass  # The reference needs no compiler.
    return reference.replay(spec, lessons)


def compiled_replay(spec: ModelSpec, lessons: Lessons, tools: Host | None = None) -> Codes:
    """Run on this computer, or with the given tools."""
    output = spec.outputs.integer.name
    rows = pack(
        [
            Field("taught", "uint8", lessons.taught[:, None]),
            Field("in", spec.inputs.integer.name, lessons.inputs),
            Field("target", output, reference.target_codes(spec, lessons.targets)),
        ]
    )
    sources = {name: code for name, code in source_files(spec).items() if "_units." not in name}
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "library")
        write_folder(library, sources)
        request = len(lessons).to_bytes(4, "little") + rows
        tools = tools or Host(Path(scratch))
        replies = tools.run(library, render("verify/replay.c", spec), request)
    answers = np.frombuffer(replies, "int32" if spec.classifies else output)
    return answers.reshape(len(lessons), -1).astype(np.int64)
