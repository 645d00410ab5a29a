"""Where the pieces of a stream lie. Training knows that before it knows their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, pairwise, starmap
from typing import TYPE_CHECKING

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Codes
from neurogen.records import Record
from neurogen.stages.features.family import Family
from neurogen.stages.features.pieces import Pieces
from neurogen.tensors import TensorSpec

if TYPE_CHECKING:
    from neurogen.stages.described import Described


def feature_names(families: Sequence[Family], channels: TensorSpec) -> list[str]:
    return [name for family in families for name in family.names(channels.names)]


def features_of(families: Sequence[Family], pieces: Pieces) -> Codes:
    return np.hstack([family.describe(pieces) for family in families])


@dataclass(frozen=True)
class Examples:
    """A log's pieces, each with a row that has no inputs yet."""

    rows: Frames
    pieces: Pieces
    channels: TensorSpec
    live: Pieces | None = None
    """The same, as the board would cut them from an endless stream, if that differs."""

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, which: Array | slice) -> "Examples":
        live = self.live and self.live[which]
        return Examples(self.rows[which], self.pieces[which], self.channels, live)

    def described(self, families: Sequence[Family]) -> Frames:
        inputs = features_of(families, self.pieces).astype(np.float64)
        ends = accumulate((len(it.names(self.channels.names)) for it in families), initial=0)
        alike = compress(starmap(slice, pairwise(ends)), (it.has_one_unit for it in families))
        names = feature_names(families, self.channels)
        rows = replace(self.rows, input_names=names, inputs=inputs, of_one_unit=[*alike])
        return replace(rows, live_inputs=features_of(families, self.live)) if self.live else rows


class Cutter(Record):
    @property
    def fixed_length(self) -> int | None:
        """Of every piece, if they are alike."""
        raise NotImplementedError

    def pieces(self, codes: Codes) -> Pieces:
        """Those of one recording that end by themselves."""
        raise NotImplementedError

    def examples(self, log: Dataset, channels: TensorSpec) -> Examples:
        raise NotImplementedError

    def trained_on(self, log: Dataset, channels: TensorSpec) -> Examples:
        """With any other cuts of them that the board may make."""
        return self.examples(log, channels)

    def tested_on(self, log: Dataset, channels: TensorSpec) -> Examples:
        """With any that the board would not answer, to count as missed."""
        return self.examples(log, channels)

    def front_end(self, families: Sequence[Family], features: TensorSpec) -> "Described":
        raise NotImplementedError
