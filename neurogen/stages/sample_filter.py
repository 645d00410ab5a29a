"""Stages that filter each channel of a stream, a sample at a time, in its 16-bit codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurogen.fixed import INT16, Codes
from neurogen.ir.elementwise import fit, variable
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import FILTERS, Argument, EntryPoint, Program
from neurogen.stages.layer import Stage

_NAME, _CODES = "stream_filter", Argument("codes", "sample", "CHANNELS")


class SampleFilter(Stage):
    def lower(self, x: Node, place: int) -> tuple[Node, list[Node]]:
        """Build its output, in any format, and the writes to its state, which starts from zero."""
        raise NotImplementedError


def chained(filters: Sequence[SampleFilter], channels: int) -> Program:
    """One function for them all, or none. Its state is part of the stream's struct."""
    if not filters:
        return Program({})
    source, writes = Parameter("codes", channels, 0, INT16), list[Node]()
    x: Node = source
    for place, it in enumerate(filters, 1):
        x, own = it.lower(x, place)
        writes += own
    result = variable(fit(x, 0, INT16), "out", "the filtered sample", INT16)
    function = Function(_NAME, (source,), result, (x, *writes))
    state = tuple(write.writes for write in writes if write.writes)
    arguments = *[FILTERS] * bool(state), _CODES, replace(_CODES, name="out").written
    entry = EntryPoint(_NAME, "void", arguments, "What a push does with those codes.", function)
    return Program({_NAME: function}, state, {_NAME: entry})


def filtered(filters: Sequence[SampleFilter], samples: Codes, *, real: bool = False) -> Codes:
    """Run one recording through them."""
    if not (program := chained(filters, samples.shape[1])).functions:
        return samples
    interpreter, every = Interpreter(program.state, real=real), np.ones(len(samples), bool)
    return np.stack(list(interpreter.rows(program.functions[_NAME], samples, write=every)))
