"""A front end whose inputs are a sample, then a context that the model made of the last inputs."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames, cut_recordings
from neurogen.fixed import Array, Codes
from neurogen.ir.elementwise import fit, variable
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, Argument, EntryPoint, Program
from neurogen.records import Words
from neurogen.stages.stream import Costs, Stream
from neurogen.tensors import MAX_VALUES, Column, TensorSpec


class Recurrent(Stream):
    kind, template = "recurrent", "stages/recurrent"
    feedback: Literal["hidden", "output"]
    context: list[Column] = Field(min_length=1, max_length=MAX_VALUES, fail_fast=True)

    @property
    def words(self) -> Words:
        summary = f"each sample, with the {self.feedback} layer's last {len(self.context)} value(s)"
        return self._words(summary, adjective="Elman" if self.feedback == "hidden" else "Jordan")

    def output(self, channels: TensorSpec) -> TensorSpec:
        return channels.replace(columns=[*channels.columns, *self.context])

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        context_of = partial(Interpreter().call, program.functions["context"])
        return np.arange(len(codes)), unroll(codes, len(self.context), context_of)

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        def frames(samples: Array) -> tuple[Codes, Array]:
            ends, rows = self.frames(channels.encode(samples)[0], channels, program)
            return ends, np.c_[samples, rows[:, -len(self.context) :]]

        return cut_recordings(log, 1, "", frames, input_names=self.output(channels).names)

    def encode(self, rows: Array, inputs: TensorSpec) -> tuple[Codes, Codes]:
        """The context is in codes already."""
        channels = inputs.first(inputs.names[: -len(self.context)])
        codes, flags = channels.encode(rows[:, : -len(self.context)])
        return np.hstack([codes, rows[:, -len(self.context) :].astype(np.int64)]), flags

    def costs(self, channels: TensorSpec) -> Costs:
        work = {"move_lag": len(channels.columns) + len(self.context), "answer": 1}
        return Costs((len(self.context) + 1) * channels.integer.bytes, work)

    def lower(
        self, channels: TensorSpec, source: Parameter, hidden: Node, output: Node
    ) -> list[EntryPoint]:
        fed = hidden if self.feedback == "hidden" else output
        context = fit(fed, source.frac_bits, source.storage)
        context = variable(context, "context", f"{fed.name}, as inputs", source.storage)
        function = Function("context", (source,), context)
        if function.stateful or context.size != len(self.context):
            raise ValueError("its context is not the outputs of a frozen layer")
        out = Argument("out", "input", "INPUTS - CHANNELS", is_written=True)
        doc = "The inputs are a sample, and then a context. This makes the next context of them."
        own = EntryPoint("context", "void", (IN, out), doc, function)
        return [own, *super().lower(channels, source, hidden, output)]


def unroll(samples: Array, size: int, context_of: Callable[[Array], Array]) -> Array:
    """Add to each sample the context that the row before it gives, starting from zero.

    Pieces of the log run side by side, and one is run again if the piece before it hands over
    another context than it assumed. A network soon forgets how it started, so few are.
    """
    length = max(math.isqrt(len(samples)), 16)
    rows = np.pad(samples, ((0, -len(samples) % length), (0, size)))
    pieces = rows.reshape(-1, length, rows.shape[1])
    stale, passes = np.ones(len(pieces), bool), 0
    while stale.any():
        # One that never forgets is quicker in order.
        chosen = np.flatnonzero(stale)[: None if (passes := passes + 1) <= 8 else 1]
        for t in range(length - 1):
            pieces[chosen, t + 1, -size:] = context_of(pieces[chosen, t])
        stale[chosen] = False
        if len(later := chosen[chosen < len(pieces) - 1] + 1):
            handed = context_of(pieces[later - 1, -1])
            stale[later] |= (np.abs(pieces[later, 0, -size:] - handed) > 1e-9).any(axis=1)
            pieces[later, 0, -size:] = handed
    return rows[: len(samples)]


def context_names(size: int) -> list[str]:
    return [f"context {i + 1}" for i in range(size)]
