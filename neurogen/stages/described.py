"""What the front ends share whose inputs are the features of pieces of a stream."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import permutations

import numpy as np
from pydantic import Field, SerializeAsAny

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import INT16, Array, Codes, Reals
from neurogen.ir.node import Node, Parameter
from neurogen.ir.program import IN, EntryPoint, Program
from neurogen.records import Words
from neurogen.stages.cutting import Cutter, feature_names, features_of
from neurogen.stages.features.family import Family, FamilyCosts
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.stats import Stats
from neurogen.stages.stream import STREAM, Stream
from neurogen.tensors import TensorSpec

ENCODING_CYCLES, WATCHING_CYCLES = 250, 100
"""On an AVR: of a feature, and of a channel's motion."""


class Described(Cutter, Stream):
    template = "stages/described"
    features: TensorSpec
    families: list[SerializeAsAny[Family]] = Field(
        default=[Stats()], min_length=1, max_length=8, fail_fast=True
    )

    def output(self, channels: TensorSpec) -> TensorSpec:
        if channels.bits != 16:
            raise ValueError("features are made of 16-bit channels")
        # Kernels hold a shape's C, whether or not they give its features.
        if any(isinstance(a, type(b)) for a, b in permutations(self.families, 2)):
            raise ValueError("it has a family of features twice")
        for family in self.families:
            family.check(len(channels.columns), self.fixed_length)
        if len(self.features.columns) != len(feature_names(self.families, channels)):
            raise ValueError("its families give another number of features")
        return self.features

    @property
    def c_files(self) -> dict[str, object]:
        return {it.c_file: it for it in self.families if it.c_file}

    @property
    def family_names(self) -> list[str]:
        return [name for it in self.families for name in it.includes]

    def channels_used(self, channels: TensorSpec) -> list[int]:
        return sorted({c for it in self.families for c in it.channels_used(len(channels.columns))})

    def takes_raw(self, channels: TensorSpec) -> bool:
        """Whether every int16 sample is its own code."""
        lines = {(it.first, it.last, it.base, it.whole, it.part) for it in channels.encoders}
        return lines == {(INT16.low, INT16.high, INT16.low, 1, 0)} and not channels.marks.size

    def inputs_of(self, pieces: Pieces) -> Codes:
        return self.encode(features_of(self.families, pieces), self.features)[0]

    def frames(self, codes: Codes, channels: TensorSpec, program: Program) -> tuple[Codes, Codes]:
        pieces = self.pieces(codes)
        return pieces.ends, self.inputs_of(pieces)

    def cut(self, log: Dataset, channels: TensorSpec, program: Program) -> Frames:
        return self.examples(log, channels).described(self.families)

    def encode(self, rows: Array, inputs: TensorSpec) -> tuple[Codes, Codes]:
        return inputs.encode_int(rows.astype(np.int64))

    def _units(self, channels: TensorSpec) -> Iterator[tuple[Reals, Reals]]:
        for family in self.families:
            ones = np.ones(len(family.names(channels.names)))
            yield family.units(channels, self.fixed_length) or (ones, 0 * ones)

    def units(self, channels: TensorSpec) -> tuple[Reals, Reals]:
        gains, offsets = np.hstack(list(self._units(channels)))
        return gains, offsets

    def likeness(self, channels: TensorSpec) -> object:
        """A feature with no units means the same only if its samples are encoded alike."""
        convertible = all(it.units(channels, self.fixed_length) for it in self.families)
        encodings = [] if convertible else [(it.origin, it.gain) for it in channels.columns]
        return super().likeness(channels), self.families, encodings

    def family_costs(self, channels: TensorSpec) -> FamilyCosts:
        """Of them all, for one piece, with the encoding of their features."""
        each = [astuple(it.costs(len(channels.columns), self.fixed_length)) for it in self.families]
        state, _, flash, usual, slowest, description = map(sum, zip(*each, strict=True))
        description += ENCODING_CYCLES * len(self.features.columns)
        return FamilyCosts(state, max(it[1] for it in each), flash, usual, slowest, description)

    def work(self, avr_cycles: float) -> dict[str, float]:
        is_tuned = any(it.in_assembly for it in self.families)
        return {"avr_assembly_cycle" if is_tuned else "avr_cycle": avr_cycles}

    def lower(
        self, channels: TensorSpec, source: Parameter, hidden: Node, output: Node
    ) -> list[EntryPoint]:
        note = (
            "Ends a recording, as when a button is released, and starts the stream afresh. Returns "
            "true when it has filled `in`, which it never does for part of a fixed window."
        )
        finish = EntryPoint("stream_finish", "bool", (STREAM, IN.written), note)
        return [*super().lower(channels, source, hidden, output), finish]

    def identity(self) -> list[object]:
        return [it.model_dump() for it in self.families if self.families != [Stats()]]

    def _features_of(self, pieces: str, **more: str) -> Words:
        what = " and ".join(it.words.summary for it in self.families)
        words = self._words(f"{what} of {pieces}", **more)
        words.facts["stream"]["families"] = self.family_names  # type: ignore[index]
        return words
