"""Replay a long log through the compiled C, which has the reference's bits at far more speed."""

import tempfile
from pathlib import Path

import numpy as np

from neurogen.codegen.render import render, source_files
from neurogen.fixed import Codes
from neurogen.model import reference
from neurogen.model.reference import Samples
from neurogen.model.spec import ModelSpec
from neurogen.toolchains.host import ToolError, UnavailableError
from neurogen.verifying.cpus import places, toolchain
from neurogen.verifying.protocol import Field, pack

_WORTH_COMPILING = 1500


def replay(spec: ModelSpec, samples: Samples, *, recalibrate: bool = False) -> Codes:
    if len(samples) >= _WORTH_COMPILING:
        try:
            return compiled_replay(spec, samples, recalibrate=recalibrate)
        except (UnavailableError, ToolError):
            pass  # The reference needs no compiler.
    return reference.replay(spec, samples, reference.recalibrated(spec) if recalibrate else None)


def compiled_replay(
    spec: ModelSpec, samples: Samples, cpu: str = "host", *, recalibrate: bool = False
) -> Codes:
    output = spec.outputs.integer.name
    rows = pack(
        [
            Field("taught", "uint8", samples.taught[:, None]),
            Field("in", spec.inputs.integer.name, samples.inputs),
            Field("target", output, spec.head.target_codes(samples.targets)),
        ]
    )
    with tempfile.TemporaryDirectory() as scratch:
        # The driver includes the model's source, which saves starting the compiler twice.
        library = Path(scratch, "library")
        library.mkdir()
        for name, code in source_files(spec, core_only=True).items():
            (library / name.replace(".c", ".inc")).write_bytes(code.encode())
        request = bytes([recalibrate]) + len(samples).to_bytes(4, "little") + rows
        _, board = places(spec, [cpu])[0]
        tools = toolchain(cpu, board.chip if board else "", Path(scratch))
        replies = tools.run(library, render("verify/replay.c", spec), request)
    answers = np.frombuffer(replies, output)
    return answers.reshape(len(samples), -1).astype(np.int64)
