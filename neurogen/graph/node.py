"""What all operations share, and the leaves of a graph."""

from typing import ClassVar, Self

import numpy as np

from neurogen.fixed import Array, Codes, Integer, narrowest, to_reals


class Node:
    """A fixed-point vector whose codes stay within [low, high], whatever the inputs.

    Values are arrays whose last axis is the vector; leading axes run many cases at once.
    """

    kind: ClassVar[str]
    """The name of the Jinja macro that writes this operation in C."""
    writes: "State | None" = None
    only_reformats: ClassVar[bool] = False
    """Whether its real value is its operand's."""
    tables: "tuple[Constant, ...]" = ()
    """The constants that it reads from flash."""

    def __init__(
        self,
        operands: "tuple[Node, ...]",
        shape: tuple[int, ...],
        fraction: int,
        bounds: tuple[int, int],
        storage: Integer | None = None,
    ) -> None:
        self.operands = operands
        self.shape = shape
        self.fraction = fraction
        self.low, self.high = bounds
        self.storage = narrowest(*bounds, among=(storage,)) if storage else narrowest(*bounds)
        self.name = ""
        self.note = ""

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def bytes(self) -> int:
        return self.size * self.storage.bytes

    def named(self, name: str, note: str = "") -> Self:
        """Make this a commented step with its own variable, rather than part of an expression."""
        self.name, self.note = name, note
        return self

    def exact(self, *operands: Array) -> Array:
        """Compute the codes that the C computes."""
        raise NotImplementedError

    def real(self, *operands: Array) -> Array:
        """Compute the mathematical value, with no rounding and no limits."""
        return self.exact(*operands)


class Parameter(Node):
    """An argument. The proof covers every value of its type unless `bounds` are given."""

    kind = "parameter"

    def __init__(
        self,
        name: str,
        size: int | None,
        fraction: int,
        storage: Integer,
        bounds: tuple[int, int] | None = None,
    ) -> None:
        shape = () if size is None else (size,)
        super().__init__((), shape, fraction, bounds or (storage.low, storage.high), storage)
        self.named(name)


class State(Node):
    """A field of the learner. The proof covers every value of its type."""

    kind = "state"

    def __init__(self, name: str, note: str, start: Codes, fraction: int, storage: Integer) -> None:
        super().__init__((), start.shape, fraction, (storage.low, storage.high), storage)
        narrowest(int(start.min()), int(start.max()), among=(storage,))
        self.start = start
        self.named(name, note)


Memory = dict[State, Array]


class Procedure(Node):
    """A step that is written by hand, here and in C, and that keeps several fields in order."""

    def run(self, memory: Memory, *operands: Array) -> Array:
        raise NotImplementedError


class Constant(Node):
    """A table in flash or, with no dimensions, a literal."""

    kind = "constant"

    def __init__(
        self,
        codes: Codes | int,
        fraction: int,
        storage: Integer | None = None,
        real: float | None = None,
    ) -> None:
        self.codes = np.asarray(codes, np.int64)
        bounds = int(self.codes.min()), int(self.codes.max())
        super().__init__((), self.codes.shape, fraction, bounds, storage)
        self.tables = (self,)
        self._real = to_reals(self.exact(), fraction) if real is None else np.array([real], float)

    def exact(self, *operands: Array) -> Array:
        return np.atleast_1d(self.codes)

    def real(self, *operands: Array) -> Array:
        return self._real


def number(value: float, fraction: int) -> Constant:
    """The nearest literal. Its real reading is the value itself."""
    return Constant(round(value * 2.0**fraction), fraction, real=value)
