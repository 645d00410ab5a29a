"""Frozen weights packed into 32-bit words, in the order in which a core's kernel reads them."""

from dataclasses import dataclass

import numpy as np

from neurogen.fixed import INT8, Codes, Integer
from neurogen.ir.linear import MatVec


@dataclass(frozen=True)
class Packing:
    """The C macro that makes a word, and how many `rows` and `inputs` have a weight in it."""

    macro: str
    rows: int
    inputs: int

    def words(self, rows: int) -> int:
        """How many words it takes to cover `rows`."""
        return -(-rows // self.rows)


HALVES_OF_INPUTS, HALVES_OF_ROWS = Packing("HALVES", 1, 2), Packing("HALVES", 2, 1)
BYTES, STACKED = Packing("BYTES", 2, 2), Packing("STACKED", 2, 2)
RAISED = Packing("RAISED", 4, 1)


def has_bytes(node: MatVec) -> bool:
    return INT8.holds(node.weights.low, node.weights.high) and not node.product_shift


def for_cortex_m4(node: MatVec) -> Packing | None:
    x, weights = node.operands[0], node.weights.codes
    if node.product_shift or x.size < 4:
        return None
    if not has_bytes(node):
        return HALVES_OF_INPUTS
    # A stacked weight is 256 times its size, and so is its sum.
    ends = np.stack([weights * x.low, weights * x.high, 0 * weights])
    least, most = int(ends.min(axis=0).sum(axis=1).min()), int(ends.max(axis=0).sum(axis=1).max())
    return STACKED if node.weights.low > INT8.low and Integer(24).holds(least, most) else BYTES


def for_xtensa(node: MatVec) -> Packing:
    """Raised bytes cost a pass to total the inputs, which a few rows would not repay."""
    return RAISED if has_bytes(node) and node.size > RAISED.rows else HALVES_OF_ROWS


def _in_fours(node: MatVec) -> Codes:
    """Order the inputs as a Cortex-M4 unpacks them, four at a time."""
    weights = node.weights.codes
    if rest := weights.shape[1] % 4:  # The last four overlap those before, and skip the repeats.
        weights = np.insert(weights, [-rest] * (4 - rest), 0, axis=1)
    fours = weights.reshape(len(weights), -1, 4)
    return fours[..., [0, 2, 1, 3]] if node.operands[0].storage.bits == 8 else fours


def pack(node: MatVec, packing: Packing, rows: int) -> list[Codes]:
    """For each pass over the inputs, which serves `rows`: the weights of each word in turn."""
    weights = _in_fours(node) if packing.inputs == 2 else node.weights.codes[..., None]
    passes = []
    for block in np.split(weights, range(rows, len(weights), rows)):
        padded = np.pad(block, [(0, -len(block) % packing.rows), (0, 0), (0, 0)])
        words, loads = packing.words(len(block)), block.shape[1]
        split = padded.reshape(words, packing.rows, loads, -1, packing.inputs)
        passes.append(split.transpose(2, 0, 3, 4, 1).reshape(-1, packing.rows * packing.inputs))
    return passes
