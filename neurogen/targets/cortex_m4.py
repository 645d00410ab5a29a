"""The Cortex-M3, and the cores that add ARM's DSP extension to it: Cortex-M4, M7 and M33."""

from dataclasses import replace

import numpy as np

from neurogen.fixed import INT8, Codes, Integer
from neurogen.ir.linear import Distances, MatVec
from neurogen.ir.node import Node
from neurogen.ir.tensors.convolution import TILE, Convolution, Depthwise
from neurogen.targets.convolution import Passes, is_of_bytes
from neurogen.targets.generic32 import Generic32, Strided, Tiling, has_bytes, unroll
from neurogen.targets.packing import Packing
from neurogen.targets.target import MAX_WRITTEN_TAPS, Cycles, Feature, Kalman, Kernel, evenly

_DSP = "defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_UNALIGNED)"
_MAX_PAIRS = 1152
"""Any more would take over 18 KB to unpack."""
HALVES, BYTES, STACKED = Packing("HALVES", 1, 2), Packing("BYTES", 2, 2), Packing("STACKED", 2, 2)


def _packing(node: MatVec) -> Packing:
    x, weights = node.operands[0], node.weights.codes
    if not has_bytes(node):
        return HALVES
    # A stacked weight is 256 times its size, and so is its sum.
    ends = np.stack([weights * x.low, weights * x.high, 0 * weights])
    least, most = int(ends.min(axis=0).sum(axis=1).min()), int(ends.max(axis=0).sum(axis=1).max())
    return STACKED if node.weights.low > INT8.low and Integer(24).holds(least, most) else BYTES


def _in_fours(node: MatVec) -> Codes:
    """Order the inputs as a Cortex-M4 unpacks them, four at a time."""
    weights = node.weights.codes
    if rest := weights.shape[1] % 4:  # The last four overlap those before, and skip the repeats.
        weights = np.insert(weights, [-rest] * (4 - rest), 0, axis=1)
    fours = weights.reshape(len(weights), -1, 4)
    return fours[..., [0, 2, 1, 3]] if node.operands[0].storage.bits == 8 else fours


class PairedPasses(Passes):
    """SMLAD takes a pair of inputs, and a word has their weights for two channels."""

    @property
    def pairs(self) -> int:
        return self.runs * -(-self.length // 2)

    @property
    def is_stacked(self) -> bool:
        return self.node.weights.low > INT8.low and self.sum_bytes == 3

    def words(self, together: int) -> Codes:
        """A row for each pass. Two channels have up to `together` pairs before the next two do."""
        weights = self.weights.reshape(self.count, self.runs, self.length, self.rows)
        weights = np.pad(weights, [(0, 0), (0, 0), (0, self.length % 2), (0, 0)])
        order, fours = np.arange(weights.shape[2]), self.length - self.length % 4
        order[:fours] = order[:fours].reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
        a, b = weights[:, :, order, ::2], weights[:, :, order, 1::2]
        halves = (a if self.is_stacked else a & 0xFF) + 256 * b & 0xFFFF
        words = halves[:, :, ::2] | halves[:, :, 1::2] << 16
        whole = words[:, :, : fours // 2].reshape(
            self.count, self.runs, -1, together, self.rows // 2
        )
        parts = whole.swapaxes(3, 4), words[:, :, fours // 2 :]
        flat = [it.reshape(self.count, self.runs, it[0, 0].size) for it in parts]
        return np.concatenate(flat, axis=2).reshape(self.count, -1)


class CortexM3(Generic32):
    name, stem, boards = "cortex-m3", "cortex_m3", ("bluepill_f103c8",)
    detection = f"defined(__thumb2__) && !({_DSP})"
    features = {
        Feature.SOFT_FLOAT: "defined(__SOFTFP__)",
        Feature.COUNTS_ZEROS: "defined(__ARM_FEATURE_CLZ)",
    }
    helpers = "cortex_m4/saturate.h", *Generic32.helpers
    accumulators, load_reach = 8, 4096
    title = "Cortex-M3"
    gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3"
    zig = "-target thumb-freestanding-eabi -mcpu=cortex_m3"


class CortexM4(CortexM3):
    name, stem, boards = "cortex-m4", "cortex_m4", ("nano33ble",)
    detection = f"defined(__thumb2__) && {_DSP}"
    helpers = "cortex_m4/saturate.h", "generic32/helpers.h", "cortex_m4/helpers.h"
    tensor_helpers = ("cortex_m4/tensors.h",)
    spectrum = "generic32", "cortex_m4"
    cycles = Cycles(
        byte_term=2,
        word_term=3,
        trainable_term=6,
        element=8,
        convolution_term=1.4,
        tensor_element=22,
    )
    accumulators, fir = 4, ("cortex_m4", 32)
    title = "Cortex-M4F"
    gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"
    zig = "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp"

    def frozen(self, node: MatVec) -> Kernel:
        count = node.operands[0].size
        if node.product_shift or count < 4:
            return self.strided(node)
        packing = _packing(node)
        rows = evenly(node.size, self.accumulators, packing.rows)
        plan = Tiling(node, rows, unroll(count, 4, 4))
        return Kernel("cortex_m4", "packed_matvec", plan, packing, _in_fours(node))

    def strided(self, node: Strided) -> Kernel:
        # SMLAW drops 16 bits, so the inputs must have room to be scaled up to that.
        if isinstance(node, Distances) or node.product_shift > 16:
            return super().strided(node)
        return Kernel("cortex_m4", "matvec", self.tiling(node))

    def depthwise(self, node: Depthwise) -> Kernel:
        kernel = super().depthwise(node)
        is_tuned = is_of_bytes(node) and node.window.taps <= MAX_WRITTEN_TAPS
        return replace(kernel, template="tensors/cortex_m4") if is_tuned else kernel

    def convolution(self, node: Convolution) -> Kernel:
        """A lone pixel is read as it lies. Others are unpacked four at a time, for all channels."""
        if is_of_bytes(node):
            if node.pixels > 1 and (plan := PairedPasses.of(node, 2, 2)).pairs <= _MAX_PAIRS:
                scratch = plan.pairs * TILE * 4
                return Kernel("tensors/cortex_m4", "tiled", plan, scratch_bytes=scratch)
            if (plan := PairedPasses.of(node, 8, 2)).runs == 1:
                return Kernel("tensors/cortex_m4", "convolution", plan)
        return super().convolution(node)

    def kalman(self, terms: int) -> Kalman:
        """Up to nine inputs, or elements of the gain, stay in registers."""
        plan = super().kalman(terms)
        return replace(plan, template="cortex_m4_kalman") if terms <= 9 else plan

    def update(self, x: Node) -> Kernel:
        return Kernel("cortex_m4", "update", unroll(x.size, 4, 4))
