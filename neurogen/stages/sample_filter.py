"""Stages that filter each channel of a stream, a sample at a time, in its 16-bit codes."""

from collections.abc import Sequence

import numpy as np

from neurogen.fixed import INT16, Codes
from neurogen.ir.elementwise import fit, variable
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import Argument, EntryPoint, Program
from neurogen.stages.layer import Stage

_NAME = "stream_filter"


class SampleFilter(Stage):
    def lower(self, x: Node, number: int) -> tuple[Node, list[Node]]:
        """Build its output, and the writes to its state, which must start from zero."""
        raise NotImplementedError


def chained(filters: Sequence[SampleFilter], channels: int) -> Program:
    """One function for them all, or none. Its state is part of the stream's struct."""
    source, writes = Parameter("codes", channels, 0, INT16), list[Node]()
    x: Node = source
    for number, it in enumerate(filters, 1):
        y, own = it.lower(x, number)
        x = variable(fit(y, 0, INT16), f"filtered_{number}", f"{y.name}, as codes", INT16)
        writes += own
    if not writes:
        return Program({})
    function = Function(_NAME, (source,), variable(x, "out", "the filtered sample"), (x, *writes))
    codes, out = (Argument(name, "sample", "CHANNELS") for name in ("codes", "out"))
    arguments = Argument("self", "filters", is_written=True), codes, out.written
    entry = EntryPoint(_NAME, "void", arguments, "And what they do next.", function)
    return Program(
        {_NAME: function}, tuple(it.writes for it in writes if it.writes), {_NAME: entry}
    )


def filtered(filters: Sequence[SampleFilter], samples: Codes, *, real: bool = False) -> Codes:
    """Run one recording through them."""
    if not (program := chained(filters, samples.shape[1])).functions:
        return samples
    interpreter, every = Interpreter(program.state, real=real), np.ones(len(samples), bool)
    return np.stack(list(interpreter.rows(program.functions[_NAME], samples, write=every)))
