"""The distance to the nearest of a few points in flash."""

import numpy as np

from neurogen.fixed import INT8, INT32, UINT8, Array
from neurogen.ir.node import Constant, Node
from neurogen.ir.validation import check_shape


class NearestCentre(Node):
    """The least squared distance from x to the centres of one group. All are int8."""

    kind = "nearest_centre"

    def __init__(self, x: Node, group: Node, centres: Constant) -> None:
        groups, self.count, size = centres.shape
        check_shape(x, (size,))
        check_shape(group, ())
        if x.storage != INT8 or centres.storage != INT8 or x.frac_bits != centres.frac_bits:
            raise ValueError("the centres and x are not int8 of one format")
        if group.low < 0 or group.high >= groups:
            raise OverflowError(f"[{group.low}, {group.high}] reaches outside the groups")
        self.centres, self.tables = centres, (centres,)
        super().__init__((x, group), (), 2 * x.frac_bits, (0, size * UINT8.high**2), INT32)

    def exact(self, x: Array, group: Array) -> Array:
        return _nearest(x, group, self.centres.codes)

    def real(self, x: Array, group: Array) -> Array:
        return _nearest(x, group, self.centres.real())


def _nearest(x: Array, group: Array, centres: Array) -> Array:
    gaps = x[..., None, :] - centres[group[..., 0].astype(np.int64)]
    return np.asarray((gaps**2).sum(axis=-1).min(axis=-1, keepdims=True))
