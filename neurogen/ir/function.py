"""Functions over nodes."""

from dataclasses import dataclass
from functools import cached_property

from neurogen.ir.node import Load, Node, Parameter, Procedure, StateField
from neurogen.ir.validation import check_distinct, check_shape


def ordered(*roots: Node) -> list[Node]:
    """Every node that the roots need, each after its operands."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for operand in node.operands:
                visit(operand)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


@dataclass(frozen=True, eq=False)
class Function:
    """One C function. Its `effects` are its writes, at most one to a field.

    Their order changes no value; the C follows it where it can, and computes any other node that
    is listed there at that point. A `return_value` is a scalar, given beside an array result.
    A function whose `result` is one of its writes gives nothing.
    """

    name: str
    parameters: tuple[Parameter, ...]
    result: Node
    effects: tuple[Node, ...] = ()
    note: str = ""
    return_value: Node | None = None

    def __post_init__(self) -> None:
        name, nodes = self.name, self.nodes
        check_distinct([it.name for it in self.parameters], f"{name} has two parameters called")
        check_distinct([it.writes.name for it in nodes if it.writes], f"{name} has two writes to")
        used = {self.return_value, *(x for node in nodes for x in node.operands)}
        for node in nodes:
            if isinstance(node, Parameter) and node not in self.parameters:
                raise ValueError(f"{name} reads {node.name}, which is not one of its parameters")
            if node.writes and node in used:
                raise ValueError(f"{name} uses its write to {node.writes.name} as a value")
        if self.return_value and (self.return_value.shape or not self.result.shape):
            raise ValueError(f"{name} can only return a scalar, beside a result that is an array")

    @cached_property
    def nodes(self) -> list[Node]:
        return ordered(*self.effects, self.result, self.return_value or self.result)

    @cached_property
    def callees(self) -> "list[Function]":
        """The functions that it needs, each after those that it calls."""
        called = (node.function for node in self.nodes if isinstance(node, Call))
        return list(dict.fromkeys(each for it in called for each in (*it.callees, it)))

    @cached_property
    def fields(self) -> list[StateField]:
        """The state that it or its callees use."""
        nodes = (node for function in (self, *self.callees) for node in function.nodes)
        return list(dict.fromkeys(node.field for node in nodes if isinstance(node, Load)))

    @cached_property
    def stateful(self) -> set[Node]:
        """The nodes that depend on state."""
        found: set[Node] = set()
        for node in self.nodes:
            calls_stateful = isinstance(node, Call) and node.function.stateful
            if isinstance(node, Load) or calls_stateful or found.intersection(node.operands):
                found.add(node)
        return found


class Call(Node):
    """The result of a function that has no effects. It sees the state as its caller found it."""

    kind = "call"

    def __init__(self, function: Function, *arguments: Node) -> None:
        if any(node.writes or isinstance(node, Procedure) for node in function.nodes):
            raise ValueError(f"{function.name} has effects, so it cannot be called")
        result = function.result
        if function.return_value or not all(it.shape for it in (*function.parameters, result)):
            raise ValueError(f"{function.name} must take and give only arrays to be called")
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            check_shape(argument, parameter.shape)
            within = (parameter.lows <= argument.lows) & (argument.highs <= parameter.highs)
            if not within.all() or parameter.storage != argument.storage:
                raise OverflowError(f"{function.name} is not proven for {argument.name}")
        self.function = function
        bounds = result.lows, result.highs
        super().__init__(arguments, result.shape, result.frac_bits, bounds, result.storage)
        self.named(result.name)


def writing(name: str, *writes: Node) -> Function:
    """A function that takes nothing and gives nothing, but changes the state."""
    return Function(name, (), writes[-1], writes)


def define(name: str, note: str, parameter: Parameter, result: Node) -> Function:
    return Function(name, (parameter,), result, note=note)
