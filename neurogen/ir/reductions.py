"""Operations that make one number of a vector, or scale a vector by one."""

import numpy as np

from neurogen.fixed import INT16, INT32, INT64, UINT16, Array, narrowest
from neurogen.ir.node import Node
from neurogen.ir.validation import check_flat, check_shape


class Total(Node):
    kind = "total"
    whole = slice(0)

    def __init__(self, x: Node) -> None:
        check_flat(x)
        bounds = x.size * min(x.low, 0), x.size * max(x.high, 0)
        super().__init__((x,), (), x.frac_bits, bounds, narrowest(*bounds, among=(INT32, INT64)))

    def exact(self, x: Array) -> Array:
        return np.asarray(x.sum(axis=-1, keepdims=True))


class Largest(Node):
    kind = "largest"

    def __init__(self, x: Node) -> None:
        check_flat(x)
        super().__init__((x,), (), x.frac_bits, (x.low, x.high), x.storage)

    def exact(self, x: Array) -> Array:
        return np.asarray(x.max(axis=-1, keepdims=True))


class Argmax(Node):
    """The index of the largest element. The first one wins a tie."""

    kind = "argmax"

    def __init__(self, x: Node) -> None:
        check_flat(x)
        super().__init__((x,), (), 0, (0, x.size - 1), INT16)

    def exact(self, x: Array) -> Array:
        return np.asarray(x.argmax(axis=-1, keepdims=True))


class Ratio(Node):
    """x * numerator / denominator, for one short division however long x is.

    The denominator is cut to its 16 leading bits, and its exponent becomes a shift.
    """

    kind = "ratio"
    whole = slice(0)

    def __init__(self, x: Node, numerator: Node, denominator: Node) -> None:
        check_flat(x)
        for scalar in (numerator, denominator):
            check_shape(scalar, (), (1,))
        narrowest(numerator.low, numerator.high, among=(UINT16,))
        narrowest(denominator.low, denominator.high, among=(INT32,))
        if denominator.low < 1:
            raise OverflowError("the denominator may be zero")
        self.shortest = denominator.low.bit_length()
        """The bit length of the least denominator, for which the shift is zero."""
        frac_bits = x.frac_bits + numerator.frac_bits - denominator.frac_bits + self.shortest - 1
        bounds = min(x.low, 0) * numerator.high, max(x.high, 0) * numerator.high
        storage = narrowest(*bounds, among=(INT32, INT64))
        super().__init__((x, numerator, denominator), x.shape, frac_bits, bounds, storage)

    def exact(self, x: Array, numerator: Array, denominator: Array) -> Array:
        length = np.frexp(denominator)[1]
        gain = (numerator << 15) // (denominator << 16 >> length)
        return np.asarray(x * gain >> (length - self.shortest))

    def real(self, x: Array, numerator: Array, denominator: Array) -> Array:
        return np.asarray(x * (numerator / denominator))
