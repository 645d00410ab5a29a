"""The stretches of a log that are each described by one row of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from neurogen.fixed import Array, Codes


@dataclass(frozen=True)
class Pieces:
    codes: Codes
    """A row for each sample, and a column for each channel."""
    starts: Codes
    lengths: Codes
    ends: Codes
    """The last sample that each has heard. Those beyond its length are the rest that ended it."""

    @classmethod
    def windows(cls, codes: Codes, starts: Codes, length: int) -> "Pieces":
        return cls(codes, starts, np.full(len(starts), length), starts + length - 1)

    @classmethod
    def joined(cls, parts: Sequence["Pieces"]) -> "Pieces":
        """Those of several recordings, laid end to end."""
        firsts = np.cumsum([0, *(len(it.codes) for it in parts)])
        pairs = zip(parts, firsts, strict=False)
        moved = [(it.starts + first, it.lengths, it.ends + first) for it, first in pairs]
        return cls(np.concatenate([it.codes for it in parts]), *np.hstack(moved))

    def followed_by(self, later: "Pieces") -> "Pieces":
        """Of the same recording."""
        places = [(it.starts, it.lengths, it.ends) for it in (self, later)]
        return Pieces(self.codes, *np.hstack(places))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Array | slice) -> "Pieces":
        return Pieces(self.codes, self.starts[which], self.lengths[which], self.ends[which])

    def __iter__(self) -> Iterator[tuple[Codes, int]]:
        """The samples that each has heard, and how many of those are its own."""
        for start, length, end in np.c_[self.starts, self.lengths, self.ends].tolist():
            yield self.codes[start : end + 1], length


def extremes(codes: Codes, length: int) -> tuple[Array, Array]:
    """The least and the greatest of the `length` samples from each one on."""
    low = high = codes.astype(np.int32)
    reach = 1
    while reach < length:
        more = min(reach, length - reach)
        low, high = np.minimum(low[:-more], low[more:]), np.maximum(high[:-more], high[more:])
        reach += more
    return low, high


def motion(codes: Codes, length: int) -> Codes:
    """The sum of the channels' ranges, over the `length` samples from each one on."""
    low, high = extremes(codes, length)
    return np.asarray((high - low).sum(axis=1))
