"""How a kernel goes through a convolution's windows and channels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from neurogen.fixed import INT8, Codes, Integer
from neurogen.ir.tensors.convolution import Convolution


class Loop(NamedTuple):
    turns: int
    skip: int
    """How many elements lie between the last that one turn reads and the first of the next."""


def is_of_bytes(node: Convolution) -> bool:
    return node.weights.storage == INT8 and node.operands[0].storage.bits == 8


@dataclass(frozen=True)
class Passes:
    """Each pass over a window sums `rows` channels. The last has zero weights for any it lacks.

    A window is `runs` of `length` neighbouring elements.
    """

    node: Convolution
    rows: int

    @classmethod
    def of(cls, node: Convolution, most: int, multiple: int = 1) -> Self:
        """Share the channels evenly, so that the last pass is not left nearly empty."""
        channels = node.output[2]
        share = -(-channels // -(-channels // most))
        return cls(node, -(-share // multiple) * multiple)

    @property
    def count(self) -> int:
        return -(-self.node.output[2] // self.rows)

    @cached_property
    def _walk(self) -> tuple[int, list[Loop]]:
        window, given = self.node.window, self.node.given
        length = covered = given[2]
        loops: list[Loop] = []
        for turns, step in zip(window.size[::-1], window.tap_steps(given)[::-1], strict=True):
            if step == length and not loops:
                length *= turns
            elif turns > 1:
                loops.append(Loop(turns, step - covered))
            covered = step * turns if turns > 1 else covered
        return length, loops[::-1]

    @property
    def length(self) -> int:
        return self._walk[0]

    @property
    def loops(self) -> list[Loop]:
        """Over the runs, outermost first."""
        return self._walk[1]

    @property
    def terms(self) -> int:
        return self.node.weights.shape[1]

    @property
    def runs(self) -> int:
        return self.terms // self.length

    @property
    def skips_zeros(self) -> bool:
        """About half of a relu's outputs are zero."""
        return self.node.is_after_relu and self.rows > 2

    @property
    def sum_bytes(self) -> int:
        return 3 if Integer(24).holds(*self.node.reach) else 4

    @property
    def weights(self) -> Codes:
        """A row for each pass: by input, and then by channel."""
        codes = self.node.weights.codes
        padded = np.pad(codes, [(0, -len(codes) % self.rows), (0, 0)])
        return padded.reshape(self.count, self.rows, -1).swapaxes(1, 2).reshape(self.count, -1)

    @property
    def raised_words(self) -> Codes:
        """The same in words of four, each raised by 128."""
        return (self.weights - INT8.low).astype(np.uint8).view("<u4").astype(np.int64)
