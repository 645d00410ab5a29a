"""Functions over nodes, and the interpreter that is the reference for the generated C."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurogen.fixed import Array, to_reals
from neurogen.graph.node import Node, Parameter, State

Memory = dict[State, Array]


def _ordered(*roots: Node) -> list[Node]:
    """Every node that the roots need, each after its operands."""
    ordered: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in ordered:
            for operand in node.operands:
                visit(operand)
            ordered[node] = None

    for root in roots:
        visit(root)
    return list(ordered)


@dataclass(frozen=True, eq=False)
class Function:
    """One C function. It makes its `effects` in order, then yields `result`."""

    name: str
    parameters: tuple[Parameter, ...]
    result: Node
    effects: tuple[Node, ...] = ()
    note: str = ""

    @cached_property
    def nodes(self) -> list[Node]:
        return _ordered(*self.effects, self.result)

    @cached_property
    def stateful(self) -> set[Node]:
        """The nodes that depend on the learner."""
        found: set[Node] = set()
        for node in self.nodes:
            calls_stateful = isinstance(node, Call) and node.function.stateful
            if isinstance(node, State) or calls_stateful or found.intersection(node.operands):
                found.add(node)
        return found

    @cached_property
    def _computed(self) -> list[Node]:
        return [node for node in self.nodes if not isinstance(node, Parameter)]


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
        super().__init__(arguments, result.shape, result.fraction, bounds, result.storage)
        self.named(result.name)


def define(name: str, note: str, parameter: Parameter, result: Node) -> Function:
    return Function(name, (parameter,), result, note=note)


def like(node: Node, name: str) -> Parameter:
    """A parameter that can stand for `node`."""
    bounds = node.low, node.high
    return Parameter(name, node.size, node.fraction, node.storage, bounds)


class Machine:
    """Runs functions on one learner's state: exactly as the C does, or in real numbers."""

    def __init__(self, state: Iterable[State] = (), *, real: bool = False) -> None:
        self.real = real
        self.memory: Memory = {
            field: np.atleast_1d(to_reals(field.start, field.fraction) if real else field.start)
            for field in state
        }

    def call(self, function: Function, *arguments: Array) -> Array:
        values: dict[Node, Array] = dict(zip(function.parameters, arguments, strict=True))
        self._compute(function._computed, values)
        return values[function.result]

    def _compute(self, nodes: Sequence[Node], values: dict[Node, Array]) -> None:
        for node in nodes:
            operands = [values[operand] for operand in node.operands]
            if isinstance(node, State):
                values[node] = self.memory[node]
            elif isinstance(node, Call):
                values[node] = self.call(node.function, *operands)
            else:
                values[node] = node.real(*operands) if self.real else node.exact(*operands)
                if node.writes:
                    self.memory[node.writes] = values[node]

    def rows(self, function: Function, *arguments: Array, write: Array) -> Iterable[Array]:
        """Yield the result for one row after another, making effects only where `write` is set.

        Whatever does not depend on the learner is computed first, for all rows at once.
        """
        ahead: dict[Node, Array] = dict(zip(function.parameters, arguments, strict=True))
        self._compute([node for node in function._computed if node not in function.stateful], ahead)
        everything = [node for node in function.nodes if node in function.stateful]
        result_only = [node for node in _ordered(function.result) if node in function.stateful]
        needed = {operand for node in everything for operand in node.operands} - function.stateful
        for row, writes in enumerate(write):
            values = {n: ahead[n][row] if ahead[n].ndim > 1 else ahead[n] for n in needed}
            self._compute(everything if writes else result_only, values)
            yield values[function.result]
