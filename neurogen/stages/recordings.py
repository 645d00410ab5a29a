"""A front end whose inputs are the features of a recording of any length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from neurogen.data.dataset import Dataset
from neurogen.data.frames import cut_recordings
from neurogen.fixed import Array, Codes
from neurogen.ir.program import Program
from neurogen.limits import MAX_RECORDING, MAX_WINDOW
from neurogen.records import Words
from neurogen.stages.cutting import Cutter, Examples
from neurogen.stages.described import WATCHING_CYCLES, Described
from neurogen.stages.features.family import Family
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.stream import Costs
from neurogen.tensors import TensorSpec

LIMIT_IN_LONGEST = 4
"""How many times longer than any that was trained on a recording may be."""


def moving_blocks(codes: Codes, block: int, trigger: int) -> list[bool]:
    """Motion adds up until it is enough, so that a slow gesture counts and noise does not."""
    starts = np.arange(0, len(codes), block)
    moves: list[bool] = []
    lows, highs = (it.reduceat(codes, starts) for it in (np.minimum, np.maximum))
    for low, high in zip(lows, highs, strict=True):
        if moves and not moves[-1]:
            np.minimum(low, lows[len(moves) - 1], out=low)
            np.maximum(high, highs[len(moves) - 1], out=high)
        moves.append(bool((high - low).sum() >= trigger))
    return moves


class Gate(Cutter):
    """A recording runs from a block of samples that moves to the last such before a pause."""

    block: int = Field(ge=2, le=MAX_WINDOW)
    trigger: int = Field(ge=0, lt=2**31)
    """A block moves if the channels' ranges since the last that did, in codes, add up to this."""
    pause: int = Field(ge=1, le=MAX_RECORDING)
    shortest: int = Field(ge=1, le=MAX_RECORDING)
    """One that ends by itself with fewer samples is a knock, and gives no inputs."""
    limit: int = Field(ge=1, le=MAX_RECORDING - MAX_WINDOW)
    """One ends with the block that makes it this long."""
    trims: bool = True
    """If not, rest that is shorter than a pause counts, at a stream's start and at its finish."""
    splits: bool = False
    """Whether each that a log's recording holds is an example, rather than only the longest."""

    @property
    def fixed_length(self) -> None:
        return None

    def _cut(self, codes: Codes) -> tuple[Pieces, Pieces]:
        """Those that end by themselves, and any that finishing then gives."""
        moves = moving_blocks(codes, self.block, self.trigger) if len(codes) else []
        ended, start, length, closed, trims = [], 0, 0, False, self.trims
        for first, moved in zip(range(0, len(codes), self.block), moves, strict=True):
            if closed:
                start, closed, trims = first, False, True
            heard = min(first + self.block, len(codes)) - start
            length = heard if moved else length
            if heard % self.block:
                break
            closed = heard - length >= self.pause or heard >= self.limit or (trims and not length)
            if closed:
                ended += [(start, length, start + heard - 1)] * (length >= self.shortest)
                length = 0
        whole = len(codes) - start
        length = (length if self.trims else whole) if length else whole * (not ended)
        last = [(start, length, len(codes) - 1)] * bool(length)
        own, finished = (Pieces(codes, *np.array(it, int).reshape(-1, 3).T) for it in (ended, last))
        return own, finished

    def pieces(self, codes: Codes) -> Pieces:
        return self._cut(codes)[0]

    def examples(self, log: Dataset, channels: TensorSpec) -> Examples:
        found: list[Pieces] = []
        parted: list[bool] = []

        def frames(samples: Array) -> tuple[Codes, Array]:
            own, finished = self._cut(channels.encode(samples)[0])
            every = own.followed_by(finished)
            found.append(every if self.splits else every[np.argmax(every.lengths, keepdims=True)])
            parted.append(len(found[-1]) < len(every))
            return found[-1].ends, np.empty((len(found[-1]), 0))

        log = log.parted_by_class()
        cut = cut_recordings(log, 1, "--window auto", frames, input_names=[], noun="recordings")
        note = f"took the longest part of {sum(parted):,} recording(s) that the board would part"
        cut = replace(cut, notes=[*cut.notes, *[note] * any(parted)])
        return Examples(cut, Pieces.joined(found), channels)

    def trained_on(self, log: Dataset, channels: TensorSpec) -> Examples:
        examples = self.examples(log, channels)
        if self.splits:  # They were cut from a stream.
            return examples
        leads = np.random.default_rng(0).integers(self.block, size=len(examples)).tolist()
        each = map(self._amid_rest, (heard for heard, _ in examples.pieces), leads)
        return replace(examples, live=Pieces.joined([*each]))

    def _amid_rest(self, codes: Codes, lead: int) -> Pieces:
        """It starts `lead` samples into a block, and ends by itself."""
        padded = np.pad(codes, ((lead, self.pause + 2 * self.block), (0, 0)), "edge")
        every = Pieces.followed_by(*self.replace(trims=True, shortest=1)._cut(padded))
        return every[np.argmax(every.lengths, keepdims=True)]

    def front_end(self, families: Sequence[Family], features: TensorSpec) -> "Recordings":
        return Recordings(**dict(self), families=list(families), features=features)


class Recordings(Gate, Described):
    kind, template, finishes = "recordings", "stages/recordings", True

    @property
    def words(self) -> Words:
        return self._features_of(f"each recording, which {self.pause:,} samples of rest end")

    @property
    def spacing(self) -> int:
        return min(self.shortest + self.pause, self.limit)

    @property
    def span(self) -> int:
        return min(self.limit // LIMIT_IN_LONGEST + self.pause + self.block, MAX_WINDOW)

    @property
    def rest(self) -> int:
        return self.pause + 2 * self.block

    def finished(self, codes: Codes, channels: TensorSpec, program: Program) -> Codes:
        return self.inputs_of(self._cut(codes)[1])

    def costs(self, channels: TensorSpec) -> Costs:
        one, count = self.family_costs(channels), len(channels.columns)
        watching = WATCHING_CYCLES * (count + 1)
        return Costs(
            one.state_bytes + 4 * (count + 1) + 13 - self.trims + self.flag_bytes(channels),
            self.work(watching + one.slowest_sample + one.description),
            one.stack_bytes,
            self.features.period,
            flash_bytes=one.flash_bytes + 900,
            usual_work=self.work(watching + one.usual_sample),
            inner_work=self.work(watching + one.slowest_sample),
        )
