"""What a program needs in C: its tables, kernels, functions and variables."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from neurogen.codegen.kernels import FlashTable, kernel_name
from neurogen.codegen.text import literal
from neurogen.fixed import INT16, INT32, Integer
from neurogen.ir.elementwise import (
    Add,
    Divide,
    Elementwise,
    Lookup,
    Multiply,
    Rescale,
    Select,
    Wrap,
)
from neurogen.ir.function import Call, Function
from neurogen.ir.linear import Accumulate, Attract, MatVec, Sum, Update
from neurogen.ir.node import Constant, Load, Node
from neurogen.ir.program import Program
from neurogen.targets.generic32 import FEW_TERMS

_UNROLLED = 128
"""The most operations in a loop that is written out."""


def _expression(node: Node) -> list[Node]:
    """The operations in a step's own statement."""
    inner = (operand for operand in node.operands if not Scope.is_stored(operand))
    return [node, *(each for operand in inner for each in _expression(operand))]


def _by_element(node: Node) -> bool:
    """Whether each element of a step needs only the same element of other vectors."""
    gathers = any(each.kind == "gather" for each in _expression(node))
    # avr-gcc writes out a short loop of two turns, but not once it has been joined to another.
    return node.size > 2 and isinstance(node, Elementwise | Accumulate) and not gathers


class Scope:
    """One C function: which nodes are its statements, and what each is called."""

    def __init__(self, function: Function, out: str) -> None:
        self.function, self.out = function, out
        self.returned = function.verdict if function.result.shape else function.result
        self.steps = [node for node in function.nodes if node.operands and node.name]
        self.variables = [
            node for node in self.steps if not node.writes and self.name(node) == node.name
        ]
        if function.result.shape and function.result in self.variables:
            self.variables.remove(function.result)

    @property
    def operations(self) -> list[Node]:
        return [each for node in self.steps for each in _expression(node)]

    @property
    def loops(self) -> list[list[Node]]:
        """The steps, with neighbours together where one loop over the elements can do them all."""
        loops: list[list[Node]] = []
        for node in self.steps:
            last = loops[-1][-1] if loops else None
            if last and last.size == node.size and _by_element(last) and _by_element(node):
                loops[-1].append(node)
            else:
                loops.append([node])
        return loops

    def unrolls(self, size: int, steps: Iterable[Node]) -> bool:
        """Whether a loop is short enough to be written out, on a core that has the flash."""
        return size <= 8 and size * sum(len(_expression(node)) for node in steps) <= _UNROLLED

    def name(self, node: Node) -> str:
        if isinstance(node, Load):
            return f"self->{node.name}"
        return self.out if node is self.function.result and node.shape else node.name

    def names(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self.name, nodes))

    def element(self, node: Node, index: str | int) -> str:
        index = 0 if node.size == 1 else index  # A vector of one goes with each of another's.
        if isinstance(node, Constant):
            read = f"flash_{node.storage.name}(&{node.name}[{index}])"
            return read if node.shape else literal(int(node.codes))
        return f"{self.name(node)}[{index}]" if node.shape else self.name(node)

    @staticmethod
    def is_stored(node: Node) -> bool:
        return bool(node.name) or not node.operands

    def has_operator(self, node: Node) -> bool:
        if node.kind == "copy":
            return self.is_infix(node.operands[0])
        return isinstance(node, Add | Multiply | Divide | Select | Wrap) or (
            isinstance(node, Rescale) and node.shift < 0
        )

    def is_infix(self, node: Node) -> bool:
        return not self.is_stored(node) and self.has_operator(node)

    def _computed_type(self, node: Node) -> Integer:
        """The type of the expression that computes `node`, where C's `int` counts as 32 bits."""
        if isinstance(node, Lookup):
            return Integer(2 * node.table.storage.bits) if node.gap else node.table.storage
        if node.kind in ("copy", "gather"):
            return self._type(node.operands[0])
        if isinstance(node, Select):
            return max(INT32, *map(self._type, node.operands[1:]), key=lambda integer: integer.bits)
        assert isinstance(node, Elementwise)
        types = [
            node.work,
            INT32,
            *(map(self._type, node.operands) if self.has_operator(node) else ()),
        ]
        return max(types, key=lambda integer: integer.bits)

    def _type(self, node: Node) -> Integer:
        return node.storage if self.is_stored(node) else self._computed_type(node)

    def narrows(self, node: Node, to: Integer) -> bool:
        return self._type(node).bits > to.bits

    def widens(self, node: Node, to: Integer) -> bool:
        """Whether arithmetic on `node` needs a cast to be done in `to`, with a 16-bit `int`."""
        by_int = isinstance(node, Elementwise) and (node.work == INT16 or node.kind == "select")
        by_int = by_int and self.is_infix(node)
        return to != INT16 and (by_int or self._type(node).bits != to.bits)

    def assignment_narrows(self, node: Node) -> bool:
        computed = self._computed_type(node)
        return not node.storage.holds(computed.low, computed.high)

    @property
    def is_brief(self) -> bool:
        """Whether it is only layers so small that calling it would add much to its time."""
        sums = [node for node in self.steps if isinstance(node, Sum)]
        terms = sum(node.size * node.operands[-1].size for node in sums)
        return 0 < terms <= FEW_TERMS and not self.function.stateful

    @property
    def stack_bytes(self) -> int:
        """The size of its variables and of those of its deepest call."""
        calls = [Scope(node.function, "") for node in self.steps if isinstance(node, Call)]
        deepest = max((call.stack_bytes for call in calls), default=0)
        return sum(node.bytes for node in self.variables) + deepest


class Listing:
    def __init__(self, program: Program) -> None:
        self.entries = [Scope(function, "out") for function in program.functions.values()]
        helpers: dict[Function, None] = {}
        nodes = [node for entry in self.entries for node in _reach(entry.function, helpers)]
        self.helpers = [Scope(function, function.result.name) for function in helpers]
        self.kernels = list(
            {kernel_name(n): n for n in nodes if isinstance(n, Sum | Update | Attract)}.values()
        )

        # Kernels read a frozen matrix an input at a time, so it is stored that way.
        constants = {table.name: table for node in nodes for table in node.tables if table.shape}
        readers = {it.weights.name: it for it in self.kernels if isinstance(it, MatVec)}
        self.tables = [
            FlashTable(
                c.name,
                c.note,
                c.frac_bits,
                c.storage,
                np.atleast_2d(c.codes.T),
                readers.get(c.name),
            )
            for c in constants.values()
        ] + [
            FlashTable(
                f"starting_{field.name}",
                f"The learner's first {field.name}, {field.note}",
                field.frac_bits,
                field.storage,
                np.atleast_2d(field.start),
            )
            for field in program.state
            if field.shape and field.start.any()
        ]
        self.table_bytes = sum(table.bytes for table in self.tables)


listing_of = lru_cache(maxsize=1)(Listing)


def _reach(function: Function, helpers: dict[Function, None]) -> list[Node]:
    """List the nodes that `function` runs, and note the functions it calls, callees first."""
    nodes = []
    for node in function.nodes:
        if isinstance(node, Call):
            nodes += _reach(node.function, helpers)
            helpers[node.function] = None
        nodes.append(node)
    return nodes
