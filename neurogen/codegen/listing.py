"""What a program needs in C: its tables, kernels, functions and variables."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache

from neurogen.codegen.arena import Arena
from neurogen.codegen.kernels import FlashTable, kernel_name
from neurogen.codegen.naming import Names, kernel_facts
from neurogen.codegen.schedule import Schedule, expression
from neurogen.codegen.text import literal
from neurogen.fixed import INT16, INT32, INT64, Integer, narrowest
from neurogen.ir.elementwise import Broadcast, Elementwise, Lookup, Rescale, Select
from neurogen.ir.function import Call, Function
from neurogen.ir.kalman import KalmanStep
from neurogen.ir.linear import Accumulate, Attract, MatVec, Store, Sum, Update
from neurogen.ir.node import Constant, Load, Node, StateField
from neurogen.ir.program import Program
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.targets.generic32 import FEW_TERMS

_UNROLLED = 128
"""The most operations in a loop that is written out."""
_OPERATORS = "add", "subtract", "multiply", "divide", "select", "wrap"


def _can_share_loop(node: Node) -> bool:
    """Whether each element of a statement needs only the same element of other arrays."""
    moves = any(each.kind in ("gather", "slice", "row", "broadcast") for each in expression(node))
    # avr-gcc writes out a short loop of two turns, but not once it has been joined to another.
    return node.size > 2 and isinstance(node, Elementwise | Accumulate) and not moves


class Scope(Schedule):
    """One C function: its loops, what each value is called, and the type of each expression."""

    def name_variables(self, outer: Names) -> None:
        """They must not hide anything that stands outside the functions."""
        self._names = Names([*outer.given.values(), *(it.name for it in self.function.parameters)])
        self.out = "out" if self.is_entry else self._names.claim(self.result.name, self.result)
        for node in self.variables:
            node.name = self._names.claim(node.name, node)

    @property
    def operations(self) -> list[Node]:
        return [each for node in self.statements for each in expression(node)]

    @property
    def loops(self) -> list[list[Node]]:
        """The statements, with neighbours together where one loop can do them all."""
        loops: list[list[Node]] = []
        for node in self.statements:
            last = loops[-1][-1] if loops else None
            if last and last.size == node.size and _can_share_loop(last) and _can_share_loop(node):
                loops[-1].append(node)
            else:
                loops.append([node])
        return loops

    @staticmethod
    def by_element(node: Node) -> bool:
        """Whether its macro writes one element, and so goes in a loop."""
        return isinstance(node, Elementwise | Accumulate | Store)

    @staticmethod
    def channels(node: Node) -> int:
        """The length of the inner loop that a statement needs for values given by channel."""
        given = (it.operands[0].size for it in expression(node) if isinstance(it, Broadcast))
        return max(given, default=1)

    def unrolls(self, size: int, statements: Iterable[Node]) -> bool:
        """Whether a loop is short enough to be written out, on a core that has the flash."""
        return size <= 8 and size * sum(len(expression(node)) for node in statements) <= _UNROLLED

    def temporary(self, wish: str, node: Node) -> str:
        return self._names.claim(wish, (node, "temporary"))

    def name(self, node: Node) -> str:
        if field := node.field if isinstance(node, Load) else node.writes:
            return f"self->{field.name}"
        return self.out if node is self.result and node.shape else node.name

    def names(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self.name, nodes))

    def element(self, node: Node, index: str | int) -> str:
        """A vector of one goes with each of another's."""
        return self.at(node, 0 if node.size == 1 else index)

    def at(self, node: Node, index: str | int) -> str:
        if isinstance(node, Constant):
            read = f"flash_{node.storage.name}(&{node.tables[0].name}[{index}])"
            return read if node.shape else literal(int(node.codes))
        return f"{self.name(node)}[{index}]" if node.shape else self.name(node)

    def has_operator(self, node: Node) -> bool:
        if node.kind in ("copy", "broadcast"):
            return self.is_infix(node.operands[0])
        return node.kind in _OPERATORS or (isinstance(node, Rescale) and node.shift < 0)

    def is_infix(self, node: Node) -> bool:
        return not node.is_stored and self.has_operator(node)

    def _computed_type(self, node: Node) -> Integer:
        """The type of the expression that computes `node`, where C's `int` counts as 32 bits."""
        if isinstance(node, Lookup):
            return Integer(2 * node.table.storage.bits) if node.gap else node.table.storage
        if node.kind in ("copy", "broadcast", "gather", "slice", "row"):
            return self.type_of(node.operands[0])
        if isinstance(node, Select):
            return max(INT32, *map(self.type_of, node.operands[1:]))
        assert isinstance(node, Elementwise)
        # A left operand is cast to the working type, except in 16-bit arithmetic on two.
        uncast = node.operands[(node.work, len(node.operands)) != (INT16, 2) :]
        return max(node.work, INT32, *map(self.type_of, uncast if self.has_operator(node) else ()))

    def type_of(self, node: Node) -> Integer:
        if isinstance(node, Constant) and not node.shape:  # C types a literal by its value.
            return narrowest(node.low, node.high, among=(INT16, INT32, INT64))
        return node.storage if node.is_stored else self._computed_type(node)

    def narrows(self, node: Node, to: Integer) -> bool:
        is_literal, source = isinstance(node, Constant) and not node.shape, self.type_of(node)
        return not is_literal and not to.holds(source.low, source.high)

    def widens(self, node: Node, to: Integer) -> bool:
        """Whether arithmetic on `node` needs a cast to be done in `to`, with a 16-bit `int`."""
        by_int = isinstance(node, Elementwise) and (node.work == INT16 or node.kind == "select")
        by_int = by_int and self.is_infix(node)
        bits = self.type_of(node).bits
        return bits == 64 if to == INT16 else by_int or bits != to.bits

    def assignment_narrows(self, node: Node) -> bool:
        computed = self._computed_type(node)
        return not node.storage.holds(computed.low, computed.high)

    @property
    def is_brief(self) -> bool:
        """Whether it is only layers so small that calling it would add much to its time."""
        sums = [node for node in self.statements if isinstance(node, Sum)]
        terms = sum(node.size * node.operands[-1].size for node in sums)
        return 0 < terms <= FEW_TERMS and not self.function.stateful


class Listing:
    def __init__(self, program: Program) -> None:
        entries = program.functions.values()
        functions = (function for entry in entries for function in (entry, *entry.callees))
        self._names = Names(it.name for function in functions for it in function.parameters)
        starting = [self._starting(it) for it in program.state if it.shape and it.start.any()]
        self._tables: dict[str, FlashTable] = {}
        self._kernels: dict[str, Node] = {}
        self._helpers: dict[Function, Scope] = {}
        self.entries = [self._scope(function, is_entry=True) for function in entries]
        self.helpers, self.kernels = list(self._helpers.values()), list(self._kernels.values())
        for scope in self.helpers + self.entries:
            scope.name_variables(self._names)
        self.tables = [*self._tables.values(), *starting]
        self.table_bytes = sum(table.bytes for table in self.tables)
        self.arena = Arena([scope.arena for scope in self.helpers + self.entries])

    def _starting(self, field: StateField) -> FlashTable:
        name = self._names.claim(f"starting_{field.name}", field)
        rows = field.start.reshape(-1, field.shape[-1])
        note = f"The learner's first {field.name}, {field.note}"
        return FlashTable(name, note, field.frac_bits, field.storage, rows)

    def _scope(self, function: Function, *, is_entry: bool) -> Scope:
        """Schedule a function, and name the tables, kernels and functions that it needs."""
        scope = Scope(function, is_entry=is_entry)
        for node in scope.nodes:
            node.tables = tuple(self._table(it, node) if it.shape else it for it in node.tables)
            if isinstance(node, Call):
                node.function = self._helper(node.function)
            elif isinstance(node, Sum | Update | Attract | KalmanStep | TensorOperation):
                facts = kernel_facts(node), *(table.name for table in node.tables)
                node.kernel = self._names.claim(kernel_name(node), facts)
                self._kernels[node.kernel] = node
        return scope

    def _helper(self, function: Function) -> Function:
        if function not in self._helpers:
            renamed = replace(function, name=self._names.claim(function.name, function))
            self._helpers[function] = self._scope(renamed, is_entry=False)
        return self._helpers[function].function

    def _table(self, constant: Constant, node: Node) -> Constant:
        """A kernel has its weights an input at a time, and packed to suit its plan."""
        reader = node if isinstance(node, MatVec) and constant is node.weights else None
        rows = constant.codes.T if reader else constant.codes.reshape(-1, constant.shape[-1])
        form = constant.frac_bits, constant.storage
        facts = form, rows.shape, rows.tobytes(), reader and kernel_facts(reader)
        name = self._names.claim(constant.name or "table", facts)
        in_kernel = isinstance(node, TensorOperation) and constant is node.weights
        self._tables[name] = FlashTable(name, constant.note, *form, rows, reader, in_kernel)
        return copy(constant).named(name)


listing_of = lru_cache(maxsize=1)(Listing)
