"""Frozen weights packed into 32-bit words, in the order in which a CPU's kernel reads them."""

from dataclasses import dataclass

import numpy as np

from neurogen.fixed import Codes


@dataclass(frozen=True)
class Packing:
    """The C macro that makes a word, and how many `rows` and `inputs` have a weight in it."""

    macro: str
    rows: int
    inputs: int

    def words(self, rows: int) -> int:
        """How many words it takes to cover `rows`."""
        return -(-rows // self.rows)

    def passes(self, weights: Codes, by: int) -> list[Codes]:
        """The weights of each word in turn, where a pass over the inputs serves `by` rows."""
        passes, rows, inputs = [], self.rows, self.inputs
        for block in np.split(weights, range(by, len(weights), by)):
            padded = np.pad(block, [(0, -len(block) % rows), (0, 0), (0, 0)])
            split = padded.reshape(-1, rows, block.shape[1], block.shape[2] // inputs, inputs)
            passes.append(split.transpose(2, 0, 3, 4, 1).reshape(-1, rows * inputs))
        return passes
