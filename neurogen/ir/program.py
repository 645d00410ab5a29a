"""A model as integer functions over one learner's state."""

from dataclasses import dataclass

from neurogen.ir.function import Function
from neurogen.ir.node import StateField


@dataclass(frozen=True, eq=False)
class Program:
    functions: dict[str, Function]
    """By their names in the C API."""
    state: tuple[StateField, ...] = ()
