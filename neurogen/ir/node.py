"""What all operations share, and the leaves of a graph."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Self

import numpy as np

from neurogen.fixed import STORAGE_TYPES, Array, Codes, Integer, narrowest, to_reals

Bounds = tuple[int | Array, int | Array]
"""The least and the greatest code: of a whole tensor, or of each channel."""


class Node:
    """A fixed-point tensor whose codes stay within [low, high], whatever the inputs.

    Its last axis is its channels, which stay within `lows` and `highs`. Values are arrays that
    end in its shape, or in (1,) for a scalar; leading axes run many cases at once.
    """

    kind: ClassVar[str]
    """The name of the Jinja macro that writes this operation in C."""
    writes: "StateField | None" = None
    only_reformats: ClassVar[bool] = False
    """Whether its real value is its operand's, so that `real` is never called."""
    tables: "tuple[Constant, ...]" = ()
    """The constants that it reads from flash."""
    whole: ClassVar[slice] = slice(None)
    """The operands that it reads in any order, so that each needs a variable."""
    kernel = ""
    """The C function that computes it, if it has one, once a listing has named that."""
    scratch_bytes = 0
    """What that function's own arrays take of the stack."""
    exact: Callable[..., Array]
    """Computes the codes that the C computes, from those of its operands."""

    def __init__(
        self,
        operands: "tuple[Node, ...]",
        shape: tuple[int, ...],
        frac_bits: int,
        bounds: Bounds,
        storage: Integer | None = None,
    ) -> None:
        self.operands = operands
        self.shape, self.size = shape, math.prod(shape)
        self.axes = len(shape) or 1
        """How many its value has in one case."""
        self.frac_bits = frac_bits
        # Arrays of Python integers, which cannot wrap.
        self.lows, self.highs = (np.full(shape[-1:] or 1, end, object) for end in bounds)
        self.low, self.high = int(self.lows.min()), int(self.highs.max())
        self.storage = narrowest(self.low, self.high, (storage,) if storage else STORAGE_TYPES)
        self.name = ""
        self.note = ""

    @property
    def bytes(self) -> int:
        return self.size * self.storage.bytes

    @property
    def is_stored(self) -> bool:
        """Whether it is read, rather than computed where it is used."""
        return bool(self.name) or not self.operands

    def named(self, name: str, note: str = "") -> Self:
        """Make this a commented statement with its own variable, not part of an expression."""
        self.name, self.note = name, note
        return self

    def real(self, *operands: Any, **_: Any) -> Array:  # So typed, a subclass may name them.
        """Compute the mathematical value, with no rounding and no limits."""
        return self.exact(*operands)


class Parameter(Node):
    """An argument. The proof covers every value of its type unless `bounds` are given."""

    kind = "parameter"

    def __init__(
        self,
        name: str,
        size: int | tuple[int, ...] | None,
        frac_bits: int,
        storage: Integer,
        bounds: Bounds | None = None,
    ) -> None:
        shape = size if isinstance(size, tuple) else () if size is None else (size,)
        super().__init__((), shape, frac_bits, bounds or (storage.low, storage.high), storage)
        self.named(name)


class Role(Enum):
    PARAMETER = auto()
    """What is learned, such as weights. It is saved, and can start a new model."""
    OPTIMISER = auto()
    """What a rule keeps besides. It is saved."""
    SETTING = auto()
    """What a user sets, such as the rate."""
    STREAM = auto()
    """What one sample leaves for the next."""


@dataclass(frozen=True, eq=False)
class StateField:
    """A field of a struct that lasts between calls. The proof covers every value of its type."""

    name: str
    note: str
    start: Codes
    frac_bits: int
    storage: Integer
    role: Role

    def __post_init__(self) -> None:
        narrowest(int(self.start.min()), int(self.start.max()), among=(self.storage,))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    @property
    def bytes(self) -> int:
        return self.start.size * self.storage.bytes


class Load(Node):
    """A field as it was when the function was called, whatever the function has stored since."""

    kind = "load"

    def __init__(self, field: StateField) -> None:
        bounds = field.storage.low, field.storage.high
        super().__init__((), field.shape, field.frac_bits, bounds, field.storage)
        self.field = field
        self.named(field.name)


Memory = dict[StateField, Array]


class Procedure(Node):
    """An operation that is written by hand, here and in C, and keeps several fields in order."""

    def run(self, memory: Memory, *operands: Array) -> Array:
        raise NotImplementedError


class Constant(Node):
    """A table in flash or, with no dimensions, a literal."""

    kind = "constant"

    def __init__(
        self,
        codes: Codes | int,
        frac_bits: int,
        storage: Integer | None = None,
        real: float | None = None,
    ) -> None:
        self.codes = np.asarray(codes, np.int64)
        rows = self.codes.reshape(-1, self.exact().shape[-1])
        bounds = rows.min(axis=0), rows.max(axis=0)
        super().__init__((), self.codes.shape, frac_bits, bounds, storage)
        self.tables = (self,)
        self._real = to_reals(self.exact(), frac_bits) if real is None else np.array([real], float)

    def exact(self) -> Array:
        return np.atleast_1d(self.codes)

    def real(self) -> Array:
        return self._real


def number(value: float, frac_bits: int) -> Constant:
    """The nearest literal. Its real reading is the value itself."""
    return Constant(round(value * 2.0**frac_bits), frac_bits, real=value)
