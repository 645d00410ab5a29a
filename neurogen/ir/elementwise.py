"""Operations on one element at a time. In C, a chain of them is one expression in one loop."""

import math
import operator
from collections.abc import Callable
from itertools import product

import numpy as np

from neurogen.fixed import INT16, INT32, INT64, Array, Integer, clamp, half, narrowest, reaches_zero
from neurogen.ir.node import Bounds, Constant, Node, number
from neurogen.ir.validation import check_shape

YES, NO = number(0, 0), number(-1, 0)
"""As `Select` tests them."""


class Elementwise(Node):
    """An operation that is monotonic in each operand, so its extremes lie at the corners."""

    least_work = INT16
    whole = slice(0)

    def __init__(
        self,
        *operands: Node,
        frac_bits: int | None = None,
        bounds: Bounds | None = None,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        if shape is None:
            shape = max((x.shape for x in operands), key=lambda it: (len(it), math.prod(it)))
            operands = tuple(broadcast(x, shape) for x in operands)
        if bounds is None:
            corners = [self.exact(*it) for it in product(*((x.lows, x.highs) for x in operands))]
            bounds = np.min(corners, axis=0), np.max(corners, axis=0)
        frac_bits = operands[0].frac_bits if frac_bits is None else frac_bits
        super().__init__(operands, shape, frac_bits, bounds)
        reach = [*self.intermediates(), self.least_work.high]
        reach += [limit for node in (self, *operands) for limit in (node.low, node.high)]
        self.work = narrowest(min(reach), max(reach), (INT16, INT32, INT64))
        """The type in which the C must compute."""

    def intermediates(self) -> tuple[int, ...]:
        """The extremes of what the C holds on its way to the result."""
        return ()


def _same_frac_bits(a: Node, b: Node) -> None:
    if a.frac_bits != b.frac_bits:
        raise ValueError(f"operands have {a.frac_bits} and {b.frac_bits} fraction bits")


class Add(Elementwise):
    kind = "add"
    exact = staticmethod(operator.add)

    def __init__(self, a: Node, b: Node) -> None:
        _same_frac_bits(a, b)
        super().__init__(a, b)


class Subtract(Add):
    kind = "subtract"
    exact = staticmethod(operator.sub)


class Multiply(Elementwise):
    kind = "multiply"
    exact = staticmethod(operator.mul)

    def __init__(self, a: Node, b: Node) -> None:
        super().__init__(a, b, frac_bits=a.frac_bits + b.frac_bits)


def multiply_high(a: Array, b: Array) -> Array:
    return np.asarray(a * b + half(32) >> 32)


class HighProduct(Elementwise):
    """The top word of the product of two int32s, rounded. The C needs no 64-bit type for it."""

    kind = "high_product"
    least_work = INT32
    exact, real = staticmethod(multiply_high), staticmethod(operator.mul)

    def __init__(self, a: Node, b: Node) -> None:
        narrowest(min(a.low, b.low), max(a.high, b.high), among=(INT32,))
        super().__init__(a, b, frac_bits=a.frac_bits + b.frac_bits - 32)


class Divide(Elementwise):
    """How many whole times a positive divisor goes into x, which is never negative."""

    kind = "divide"

    def __init__(self, x: Node, divisor: Node) -> None:
        _same_frac_bits(x, divisor)
        if x.low < 0 or divisor.low < 1:
            raise OverflowError("a division needs x >= 0 and a positive divisor")
        super().__init__(x, divisor, frac_bits=0)

    def exact(self, x: Array, divisor: Array) -> Array:
        return np.asarray(x // divisor)

    def real(self, x: Array, divisor: Array) -> Array:
        return np.asarray(np.floor(x / divisor))


class Clamp(Elementwise):
    """Limit x as part of the mathematics."""

    kind = "clamp"
    least_work = INT32

    def __init__(self, x: Node, low: int = INT64.low, high: int = INT64.high) -> None:
        self.limits = low, high
        super().__init__(x)

    def exact(self, x: Array) -> Array:
        return clamp(x, *self.limits)

    def real(self, x: Array) -> Array:
        unit = 2.0**-self.frac_bits
        return clamp(x, self.limits[0] * unit, self.limits[1] * unit)


class Saturate(Clamp):
    """Limit x only because its format must."""

    only_reformats = True


class Select(Elementwise):
    """`then` where `test` is zero or more, and `otherwise` where it is negative."""

    kind = "select"

    def __init__(self, test: Node, then: Node, otherwise: Node) -> None:
        _same_frac_bits(then, otherwise)
        bounds = np.minimum(then.lows, otherwise.lows), np.maximum(then.highs, otherwise.highs)
        super().__init__(test, then, otherwise, frac_bits=then.frac_bits, bounds=bounds)

    def exact(self, test: Array, then: Array, otherwise: Array) -> Array:
        return np.where(test >= 0, then, otherwise)

    def real(self, test: Array, then: Array, otherwise: Array) -> Array:
        return np.where(reaches_zero(test), then, otherwise)


class Wrap(Elementwise):
    """The lowest `bits` of a code: where it lies within a period."""

    kind = "wrap"

    def __init__(self, x: Node, bits: int) -> None:
        super().__init__(x, bounds=(0, (1 << bits) - 1))

    def exact(self, x: Array) -> Array:
        return np.asarray(x & self.high)

    def real(self, x: Array) -> Array:
        return np.asarray(x % ((self.high + 1) * 2.0**-self.frac_bits))


class Copy(Elementwise):
    """The same value. Its subclasses change only how the value is held."""

    kind = "copy"
    only_reformats = True

    def exact(self, x: Array) -> Array:
        return x


class Broadcast(Copy):
    """A scalar, or a value for each channel, at every position of a tensor."""

    kind = "broadcast"
    only_reformats = False

    def __init__(self, x: Node, shape: tuple[int, ...]) -> None:
        super().__init__(x, bounds=(x.lows, x.highs), shape=shape)

    def exact(self, x: Array) -> Array:
        return np.expand_dims(x, tuple(range(-len(self.shape), -1)))


def broadcast(x: Node, shape: tuple[int, ...]) -> Node:
    check_shape(x, shape, shape[-1:], (1,), ())
    return Broadcast(x, shape) if len(shape) > 1 and x.shape != shape else x


class Rescale(Copy):
    """Move the binary point, rounding to nearest (ties upward) or down."""

    kind = "rescale"
    least_work = INT32

    def __init__(self, x: Node, frac_bits: int, *, rounded: bool) -> None:
        self.shift = x.frac_bits - frac_bits
        self.rounding = half(self.shift) if rounded else 0
        super().__init__(x, frac_bits=frac_bits)

    def intermediates(self) -> tuple[int, ...]:
        return self.operands[0].high + self.rounding, 1 << abs(self.shift)

    def exact(self, x: Array) -> Array:
        if self.shift < 0:
            return x * (1 << -self.shift)
        return np.asarray((x + self.rounding) >> self.shift)


class RoundingShift(Elementwise):
    """x / 2^counts, rounded to nearest (ties upward), where each channel may have its own count."""

    kind = "rounding_shift"
    least_work = INT32

    def __init__(self, x: Node, counts: Constant) -> None:
        if counts.low < 1 or counts.frac_bits:
            raise ValueError("a shift is a whole number of bits, from 1 up")
        super().__init__(x, counts)

    def intermediates(self) -> tuple[int, ...]:
        return self.operands[0].high + 1, (1 << self.operands[1].high) - 1

    def exact(self, x: Array, counts: Array) -> Array:
        return np.asarray((x >> counts - 1) + 1 >> 1)

    def real(self, x: Array, counts: Array) -> Array:
        return np.asarray(x / 2.0**counts)


class Scale(Copy):
    """x * 2^power, which is the same code read with another binary point."""

    only_reformats = False

    def __init__(self, x: Node, power: int) -> None:
        self.power = power
        super().__init__(x, frac_bits=x.frac_bits - power)

    def real(self, x: Array) -> Array:
        return np.asarray(np.ldexp(x, self.power))


class Coarsen(Copy):
    """Round an int32 down to a 16-bit mantissa times 1, 2^8 or 2^16.

    Narrow CPUs can then multiply by it in 16 bits, and get the same product as wide ones.
    """

    kind = "coarsen"
    least_work = INT32

    def __init__(self, x: Node) -> None:
        super().__init__(x, bounds=(INT32.low, INT32.high))
        narrowest(x.low, x.high, among=(INT32,))

    def exact(self, x: Array) -> Array:
        magnitude = x ^ (x >> 63)
        shift = 8 * (magnitude >= 1 << 15) + 8 * (magnitude >= 1 << 23)
        return np.asarray(x >> shift << shift)


def _interpolate(table: Constant, position: Array, gap: int) -> Array:
    below: Array = table.codes[position >> gap]
    if not gap:
        return below
    rise = table.codes[(position >> gap) + 1] - below
    return np.asarray(below + ((rise * (position & ((1 << gap) - 1)) + half(gap)) >> gap))


class Lookup(Elementwise):
    """A function read from a table with an entry every 2^gap codes from `start`.

    Between entries it interpolates, so the result stays within the table's extremes.
    """

    kind = "lookup"

    def __init__(
        self, x: Node, table: Constant, start: int, gap: int, function: Callable[[Array], Array]
    ) -> None:
        self.table, self.start, self.gap, self.function = table, start, gap, function
        self.tables = (table,)
        if x.low < start or ((x.high - start) >> gap) + bool(gap) >= table.size:
            raise OverflowError(f"[{x.low}, {x.high}] reaches outside the table")
        self._steepest = int(np.abs(np.diff(table.codes)).max())
        if gap and (table.storage not in (INT16, INT32) or self._steepest > table.storage.high):
            raise OverflowError("to interpolate, a table's rises must fit its int16 or int32")
        super().__init__(x, frac_bits=table.frac_bits, bounds=(table.low, table.high))

    def intermediates(self) -> tuple[int, ...]:
        return self.operands[0].high - self.start, (self._steepest + 1) << self.gap

    def exact(self, x: Array) -> Array:
        return _interpolate(self.table, x - self.start, self.gap)

    def real(self, x: Array) -> Array:
        return self.function(x)


class Log2(Elementwise):
    """log2 of a positive int32: its bit length, plus a 257-entry table of log2 from 1 to 2."""

    kind = "log2"

    def __init__(self, x: Node, table: Constant) -> None:
        if not 0 < x.low <= x.high <= INT32.high:
            raise OverflowError("a logarithm needs a positive int32")
        self.table, self.tables = table, (table,)
        bounds = -x.frac_bits << table.frac_bits, (31 - x.frac_bits) << table.frac_bits
        super().__init__(x, frac_bits=table.frac_bits, bounds=bounds)

    def exact(self, x: Array) -> Array:
        octave = np.frexp(x)[1].astype(np.int64) - 1
        within = _interpolate(self.table, (x << (30 - octave)) - (1 << 30), 22)
        return np.asarray(within + ((octave - self.operands[0].frac_bits) << self.frac_bits))

    def real(self, x: Array) -> Array:
        return np.asarray(np.log2(x))


def times(x: Node, factor: float) -> Node:
    """Multiply by a number, of which 15 significant bits are kept."""
    if factor == -1:
        return Subtract(number(0, x.frac_bits), x)
    mantissa, exponent = math.frexp(factor)
    if mantissa == 0.5:
        return x if factor == 1 else Scale(x, exponent - 1)
    return Multiply(x, number(factor, 15 - exponent))


def shifted(x: Node, bits: int) -> Node:
    """x * 2^bits in the same format, rounded down."""
    return rescale(Scale(x, bits), x.frac_bits, rounded=False)


def magnitude(x: Node) -> Node:
    return Select(x, x, times(x, -1))


def less_a_code(x: Node) -> Node:
    """Zero or more only if x is above zero."""
    return Subtract(x, Constant(1, x.frac_bits))


def requantise(x: Node, scales: Array, frac_bits: int) -> Node:
    """Multiply each channel by its own scale, as a 31-bit multiplier and a shift."""
    mantissas, exponents = np.frexp(np.ldexp(scales, frac_bits - x.frac_bits))
    codes = np.minimum(np.rint(mantissas * 2**31), INT32.high)
    multipliers = Constant(codes, frac_bits - x.frac_bits).named("multipliers", "One per channel")
    shifts = Constant(31 - exponents, 0).named("shifts", "One per channel")
    return RoundingShift(Multiply(x, multipliers), shifts)


def rescale(x: Node, frac_bits: int, *, rounded: bool = True) -> Node:
    return x if x.frac_bits == frac_bits else Rescale(x, frac_bits, rounded=rounded)


def saturate(x: Node, low: int, high: int) -> Node:
    return x if low <= x.low and x.high <= high else Saturate(x, low, high)


def fit(x: Node, frac_bits: int, integer: Integer, *, rounded: bool = True) -> Node:
    """Convert to another format, at no cost where the bounds show that nothing is needed."""
    return saturate(rescale(x, frac_bits, rounded=rounded), integer.low, integer.high)


def variable(x: Node, name: str, note: str, storage: Integer | None = None) -> Node:
    """Give a value its own variable, without renaming one that already has."""
    x = Copy(x) if x.name else x
    x.storage = narrowest(x.low, x.high, among=(storage or x.storage,))
    return x.named(name, note)
