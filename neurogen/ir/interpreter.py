"""The interpreter. In integers, it is the reference for the generated C."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from neurogen.fixed import Array, to_reals
from neurogen.ir.function import Call, Function, ordered
from neurogen.ir.node import Load, Memory, Node, Parameter, Procedure, StateField

Values = dict[Node, Array]
_Instruction = tuple[Node, Callable[..., Array], tuple[Node, ...]]


class Interpreter:
    """Runs functions on one state: exactly as the C does, or in real numbers."""

    def __init__(self, state: Iterable[StateField] = (), *, real: bool = False) -> None:
        self.real = real
        self.memory: Memory = {
            field: np.atleast_1d(to_reals(field.start, field.frac_bits) if real else field.start)
            for field in state
        }
        self._at_entry: Memory = {}
        """The memory as the outermost call found it, which is what loads read."""
        self._compiled: dict[Function, list[_Instruction]] = {}

    def _source(self, node: Node) -> Node:
        """The node that has this one's value: real numbers need no change of format."""
        while self.real and node.only_reformats:
            node = node.operands[0]
        return node

    def _compile(self, nodes: Iterable[Node]) -> list[_Instruction]:
        return [
            (node, self._operation(node), tuple(map(self._source, node.operands)))
            for node in nodes
            if not isinstance(node, Parameter) and self._source(node) is node
        ]

    def _operation(self, node: Node) -> Callable[..., Array]:
        if isinstance(node, Load):
            return lambda: self._at_entry[node.field]
        if isinstance(node, Procedure):
            return partial(node.run, self.memory)
        if isinstance(node, Call):
            return partial(self._call, node.function)
        return node.real if self.real else node.exact

    def _run(self, instructions: Sequence[_Instruction], values: Values) -> None:
        for node, operation, operands in instructions:
            values[node] = operation(*[values[operand] for operand in operands])
            if node.writes:
                self.memory[node.writes] = values[node]

    def call(self, function: Function, *arguments: Array) -> Array:
        self._at_entry = dict(self.memory)
        return self._call(function, *arguments)

    def _call(self, function: Function, *arguments: Array) -> Array:
        if function not in self._compiled:
            self._compiled[function] = self._compile(function.nodes)
        values: Values = dict(zip(function.parameters, arguments, strict=True))
        self._run(self._compiled[function], values)
        return values[self._source(function.result)]

    def rows(
        self, function: Function, *arguments: Array, write: Array, return_value: bool = False
    ) -> Iterator[Array]:
        """Yield the result, or the return value, row by row. Effects happen where `write` is set.

        Whatever does not depend on state is computed first, for all rows at once.
        """
        answer = (return_value and function.return_value) or function.result
        stateful = function.stateful
        ahead: Values = dict(zip(function.parameters, arguments, strict=True))
        self._run(self._compile(n for n in function.nodes if n not in stateful), ahead)
        everything = self._compile(node for node in function.nodes if node in stateful)
        answer_only = self._compile(node for node in ordered(answer) if node in stateful)
        values, answer = dict(ahead), self._source(answer)
        needed = {answer, *(x for _, _, operands in everything for x in operands)} - stateful
        by_row = [node for node in needed if ahead[node].ndim > node.axes]
        for row, writes in enumerate(write):
            for node in by_row:
                values[node] = ahead[node][row]
            self._at_entry = dict(self.memory)
            self._run(everything if writes else answer_only, values)
            yield values[answer]
