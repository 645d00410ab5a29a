"""The greater or the lesser of two values, where `Clamp` has only constants."""

import numpy as np

from neurogen.fixed import INT32
from neurogen.ir.elementwise import Add, times
from neurogen.ir.node import Node


class Maximum(Add):
    kind, least_work = "maximum", INT32
    exact = staticmethod(np.maximum)


class Minimum(Maximum):
    kind = "minimum"
    exact = staticmethod(np.minimum)


def within(x: Node, reach: Node) -> Node:
    """Limit x to [-reach, reach]."""
    return Minimum(Maximum(x, times(reach, -1)), reach)
