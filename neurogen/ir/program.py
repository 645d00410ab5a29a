"""A model as integer functions over one learner's state, and its C API as data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from neurogen.fixed import Array
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Role, StateField
from neurogen.ir.validation import check_distinct


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    """One of C's, or of the model's own, such as "input" for NAME_input_t."""
    length: str = ""
    """An array's, in the header's macros less their prefix."""
    is_written: bool = False
    limits: tuple[int, int] | None = None
    """The values of a number that mean something."""

    @property
    def written(self) -> "Argument":
        return replace(self, is_written=True)


IN, TARGET = Argument("in", "input", "INPUTS"), Argument("target", "output", "OUTPUTS")
OUT, SELF = Argument("out", "output", "OUTPUTS"), Argument("self", "learner")
FILTERS = Argument("self", "filters", is_written=True)
"""The state of a stream's filters, which is apart from the learner's."""


@dataclass(frozen=True)
class EntryPoint:
    """A public C function. The header, the class, the console and the verifier all read these.

    Its body is the template macro of its name if there is one, and otherwise its `function`.
    """

    name: str
    returns: str
    arguments: tuple[Argument, ...]
    doc: str = ""
    """With none, it shares that of the one before. `$name` and `$NAME` are the model's prefix."""
    function: Function | None = None
    reference: Callable[..., Array] | None = None
    """In place of a `function`: it takes an interpreter, then the arguments that are read."""
    method: str = ""
    """Its name in the C++ class, if it is to be there as it is."""
    learns: bool = False
    """Whether that method refuses a missing value, or a number beyond its limits."""

    def run(self, interpreter: Interpreter, *arguments: Array) -> Array:
        if self.function:
            return interpreter.call(self.function, *arguments)
        assert self.reference
        return self.reference(interpreter, *arguments)


@dataclass(frozen=True, eq=False)
class Program:
    functions: dict[str, Function]
    """By their names in the C API."""
    state: tuple[StateField, ...] = ()
    """In the order of their roles, so that those which are saved come first."""
    entry_points: dict[str, EntryPoint] = field(default_factory=dict)
    probes: dict[str, Function] = field(default_factory=dict)
    """Inner values, for training."""

    def __post_init__(self) -> None:
        check_distinct([it.name for it in self.state], "the state has two fields called")
        others = {name for name, it in self.entry_points.items() if FILTERS in it.arguments}
        for function in (it for it in self.functions.values() if it.name not in others):
            if missing := [it.name for it in function.fields if it not in self.state]:
                raise ValueError(f"{function.name} uses {missing[0]}, which is not in the state")

    def fields(self, *roles: Role) -> tuple[StateField, ...]:
        return tuple(it for it in self.state if it.role in roles)

    @property
    def saved(self) -> tuple[StateField, ...]:
        return self.fields(Role.PARAMETER, Role.OPTIMISER)

    @property
    def padded(self) -> bool:
        """Whether the struct needs a spare field to fill its last word."""
        return sum(it.bytes for it in self.state) % 4 > 0
