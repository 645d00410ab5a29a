"""Functions over nodes."""

from dataclasses import dataclass
from functools import cached_property

from neurogen.ir.node import Load, Node, Parameter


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
    """One C function. It computes its `effects` in order, then gives `result`.

    A `verdict` is a number that it returns beside a vector result.
    """

    name: str
    parameters: tuple[Parameter, ...]
    result: Node
    effects: tuple[Node, ...] = ()
    note: str = ""
    verdict: Node | None = None

    @cached_property
    def nodes(self) -> list[Node]:
        return ordered(*self.effects, self.result)

    @cached_property
    def stateful(self) -> set[Node]:
        """The nodes that depend on the learner."""
        found: set[Node] = set()
        for node in self.nodes:
            calls_stateful = isinstance(node, Call) and node.function.stateful
            if isinstance(node, Load) or calls_stateful or found.intersection(node.operands):
                found.add(node)
        return found


class Call(Node):
    """The result of a function that has no effects."""

    kind = "call"

    def __init__(self, function: Function, *arguments: Node) -> None:
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            within = parameter.low <= argument.low and argument.high <= parameter.high
            if not within or parameter.storage != argument.storage:
                raise OverflowError(f"{function.name} is not proven for {argument.name}")
        self.function = function
        result = function.result
        bounds = result.low, result.high
        super().__init__(arguments, result.shape, result.frac_bits, bounds, result.storage)
        self.named(result.name)


def define(name: str, note: str, parameter: Parameter, result: Node) -> Function:
    return Function(name, (parameter,), result, note=note)
