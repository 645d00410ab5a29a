"""Activations: each as a real function with its slope, and as operations in fixed point."""

import math
from dataclasses import astuple, dataclass, fields
from functools import cache
from typing import ClassVar

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import INT8, UINT8, Array, Integer, clamp, reaches_zero, to_codes
from neurogen.ir.elementwise import (
    Clamp,
    Lookup,
    Multiply,
    Select,
    Subtract,
    fit,
    rescale,
    saturate,
    times,
)
from neurogen.ir.node import Constant, Node, number

_LEAST, _MOST = 1 / 64, 64
"""The limits of a parameter's magnitude."""


@dataclass(frozen=True)
class Activation:
    """f(a), where a is the net input less the threshold. Its fields are its parameters."""

    never_negative: ClassVar[bool] = False
    has_slope: ClassVar[bool] = True
    rises_through_zero: ClassVar[bool] = True
    """Whether a larger a is never a smaller f(a), and a = 0 lies midway between the levels."""

    def __post_init__(self) -> None:
        if not all(_LEAST <= value <= _MOST for value in astuple(self)):
            raise InputError(f"The parameters of {self.name} must lie between 1/64 and 64.")

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def __str__(self) -> str:
        values = ",".join(repr(float(value)).removesuffix(".0") for value in astuple(self))
        return self.name if self == type(self)() else f"{self.name}:{values}"

    def __call__(self, net: Array) -> Array:
        raise NotImplementedError

    def slope(self, net: Array, out: Array) -> Array | float:
        raise NotImplementedError

    @property
    def levels(self) -> tuple[float, float]:
        """The outputs that stand for yes and for no."""
        return 1.0, 0.0 if self.never_negative else -1.0

    def above_midway(self, output: Node) -> Node:
        return Subtract(output, number(sum(self.levels) / 2, output.frac_bits))

    @property
    def bound(self) -> float | None:
        """The largest magnitude of an output. With None, the scale of each neuron is free."""
        return None

    @property
    def steepest(self) -> float:
        return 1.0

    def integer(self, bits: int) -> Integer:
        return UINT8 if bits == 8 and self.never_negative else Integer(bits)

    def output_frac_bits(self, bits: int) -> int:
        if self.bound is None:
            return {8: 5, 16: 10, 32: 26}[bits]
        return {8: 6, 16: 14, 32: 26}[bits] - math.ceil(math.log2(self.bound))

    def net_frac_bits(self, bits: int, frac_bits: int) -> int | None:
        """The fraction bits to which `apply` first rounds the net input, if it does."""
        return frac_bits

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        """Build f(net). If not `rounded`, the net input already holds half a step."""
        raise NotImplementedError

    def derivative(self, net: Node, out: Node) -> Node:
        """Build f'(net). Both arguments have at most 32 bits."""
        raise NotImplementedError


@dataclass(frozen=True)
class Linear(Activation):
    gain: float = 1

    def __call__(self, net: Array) -> Array:
        return net if self.gain == 1 else self.gain * net

    def slope(self, net: Array, out: Array) -> Array | float:
        return self.gain

    @property
    def steepest(self) -> float:
        return self.gain

    def net_frac_bits(self, bits: int, frac_bits: int) -> int | None:
        return frac_bits if self.gain == 1 else None

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        if self.gain != 1:
            net, rounded = times(fit(net, frac_bits + 6, Integer(bits + 12)), self.gain), True
        return fit(net, frac_bits, self.integer(bits), rounded=rounded)

    def derivative(self, net: Node, out: Node) -> Node:
        return number(self.gain, 16)


@dataclass(frozen=True)
class Relu(Activation):
    never_negative = True
    rises_through_zero = False

    def __call__(self, net: Array) -> Array:
        return np.asarray(np.maximum(net, 0))

    def slope(self, net: Array, out: Array) -> Array | float:
        return out > 0

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        return fit(Clamp(net, 0), frac_bits, self.integer(bits), rounded=rounded)

    def derivative(self, net: Node, out: Node) -> Node:
        return Select(times(out, -1), number(0, 0), number(1, 0))


@dataclass(frozen=True)
class Step(Activation):
    has_slope = False
    high: float = 1
    low: float = 0

    def __post_init__(self) -> None:
        if not (self.high - self.low >= _LEAST and max(self.high, -self.low) <= _MOST):
            raise InputError("A step needs two levels within 64 of 0, the higher first: step:1,-1.")

    def __call__(self, net: Array) -> Array:
        return np.where(reaches_zero(net), float(self.high), float(self.low))

    @property
    def levels(self) -> tuple[float, float]:
        return self.high, self.low

    @property
    def bound(self) -> float:
        return max(self.high, -self.low)

    def net_frac_bits(self, bits: int, frac_bits: int) -> None:
        return None

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        return Select(net, number(self.high, frac_bits), number(self.low, frac_bits))


@dataclass(frozen=True)
class Ramp(Activation):
    """Passes on an a within +-edge, and gives +-level from there on."""

    edge: float = 1
    level: float = 1

    def __call__(self, net: Array) -> Array:
        return np.where(np.abs(net) >= self.edge, np.sign(net) * self.level, net)

    def slope(self, net: Array, out: Array) -> Array | float:
        return np.asarray(np.abs(net) < self.edge)

    @property
    def levels(self) -> tuple[float, float]:
        return self.level, -self.level

    @property
    def bound(self) -> float:
        return max(self.edge, self.level)

    def net_frac_bits(self, bits: int, frac_bits: int) -> None:
        return None

    def _choose(self, net: Node, above: Node, between: Node, below: Node) -> Node:
        top, bottom = number(self.edge, net.frac_bits), number(-self.edge, net.frac_bits)
        return Select(Subtract(net, top), above, Select(Subtract(bottom, net), below, between))

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        between = fit(net, frac_bits, self.integer(bits))
        return self._choose(
            net, number(self.level, frac_bits), between, number(-self.level, frac_bits)
        )

    def derivative(self, net: Node, out: Node) -> Node:
        return self._choose(net, number(0, 0), number(1, 0), number(0, 0))


@dataclass(frozen=True)
class Tabulated(Activation):
    """A smooth function within [-1, 1], read from a table."""

    @property
    def reach(self) -> float:
        """How far from zero the function still changes. 32-bit tables go twice as far."""
        raise NotImplementedError

    @property
    def bound(self) -> float:
        return 1.0

    def output_frac_bits(self, bits: int) -> int:
        return 7 + self.never_negative if bits == 8 else super().output_frac_bits(bits)

    def net_frac_bits(self, bits: int, frac_bits: int) -> int:
        return {8: 7, 16: 15, 32: 23}[bits] - math.ceil(math.log2(self.reach))

    def apply(self, net: Node, bits: int, frac_bits: int, *, rounded: bool = True) -> Node:
        table, start, gap = _table(self, bits, frac_bits)
        net = rescale(net, self.net_frac_bits(bits, frac_bits), rounded=rounded)
        return Lookup(saturate(net, start, -start - 1), table, start, gap, self)


@cache
def _table(activation: Tabulated, bits: int, frac_bits: int) -> tuple[Constant, int, int]:
    start, gap = {8: (INT8.low, 0), 16: (-(1 << 15), 8), 32: (-(1 << 24), 15)}[bits]
    codes = np.arange(start, -start + bool(gap), 1 << gap)
    values = activation(np.ldexp(codes, -activation.net_frac_bits(bits, frac_bits)))
    integer = activation.integer(bits)
    entries = clamp(to_codes(values, frac_bits), integer.low, integer.high)
    name = f"{activation}_q{frac_bits}".translate(str.maketrans(":.-", "_pm"))
    table = Constant(entries, frac_bits, integer)
    return table.named(name, f"{activation}, evenly sampled"), start, gap


@dataclass(frozen=True)
class Sigmoid(Tabulated):
    gain: float = 1
    never_negative = True

    def __call__(self, net: Array) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * self.gain * net))

    def slope(self, net: Array, out: Array) -> Array | float:
        return np.asarray(self.gain * out * (1 - out))

    @property
    def steepest(self) -> float:
        return self.gain / 4

    @property
    def reach(self) -> float:
        return 8 / self.gain

    def derivative(self, net: Node, out: Node) -> Node:
        spread = Multiply(out, Subtract(number(1, out.frac_bits), out))
        return spread if self.gain == 1 else times(rescale(spread, out.frac_bits + 1), self.gain)


@dataclass(frozen=True)
class Tanh(Tabulated):
    gain: float = 1

    def __call__(self, net: Array) -> Array:
        return np.asarray(np.tanh(self.gain * net))

    def slope(self, net: Array, out: Array) -> Array | float:
        return np.asarray(self.gain * (1 - out * out))

    @property
    def steepest(self) -> float:
        return self.gain

    @property
    def reach(self) -> float:
        return 4 / self.gain

    def derivative(self, net: Node, out: Node) -> Node:
        square = rescale(Multiply(out, out), out.frac_bits)
        return times(Subtract(number(1, out.frac_bits), square), self.gain)


@dataclass(frozen=True)
class Gaussian(Tabulated):
    width: float = 1
    never_negative = True
    rises_through_zero = False

    def __call__(self, net: Array) -> Array:
        return np.asarray(np.exp(-np.minimum((net / self.width) ** 2, 60)))

    def slope(self, net: Array, out: Array) -> Array | float:
        return np.asarray(-2 / self.width**2 * net * out)

    @property
    def steepest(self) -> float:
        return 1 / self.width

    @property
    def reach(self) -> float:
        return 4 * self.width

    def derivative(self, net: Node, out: Node) -> Node:
        a = fit(net, self.net_frac_bits(16, 0), Integer(16))
        return times(rescale(Multiply(a, out), a.frac_bits + 2), -2 / self.width**2)


ACTIVATIONS = {
    kind.__name__.lower(): kind for kind in (Linear, Step, Ramp, Sigmoid, Tanh, Gaussian, Relu)
}
LINEAR = Linear()


def activation_named(text: str) -> Activation:
    """Read an activation such as `tanh`, `sigmoid:2` or `step:1,-1`."""
    name, _, values = text.partition(":")
    if name not in ACTIVATIONS:
        raise InputError(f"The activation {text!r} should be one of: {', '.join(ACTIVATIONS)}.")
    kind = ACTIVATIONS[name]
    try:
        parameters = [float(value) for value in values.split(",") if values]
    except ValueError:
        parameters = None
    if parameters is None or len(parameters) > len(fields(kind)):
        form = ",".join(field.name.upper() for field in fields(kind))
        raise InputError(
            f"The activation {text!r} should look like {name}{':' * bool(form)}{form}."
        )
    return kind(*parameters)
