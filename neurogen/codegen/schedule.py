"""From a graph to C statements: which values get a variable, in what order, and in whose room."""

from copy import copy

from neurogen.codegen.arena import Layout
from neurogen.ir.arranging import Reshape
from neurogen.ir.elementwise import Copy, Elementwise, variable
from neurogen.ir.function import Call, Function, ordered
from neurogen.ir.node import Constant, Load, Node, Parameter, Procedure, StateField

_MIN_SHARED_BYTES = 128
"""A smaller array keeps its own room, so that a compiler can hold it in registers."""
Place = Node | StateField


def expression(node: Node) -> list[Node]:
    """The operations in one statement."""
    return [node, *(each for x in node.operands if not x.is_stored for each in expression(x))]


def _place(node: Node) -> Place:
    return node.field if isinstance(node, Load) else node


def _reads(statement: Node) -> set[Place]:
    called = statement.function.fields if isinstance(statement, Call) else ()
    return {*called, *(_place(x) for node in expression(statement) for x in node.operands)}


def _ends_apart(statement: Node) -> bool:
    """Whether it is a call that is done with its arguments before it writes its result."""
    if not isinstance(statement, Call):
        return False
    return _reads(statement.function.result).isdisjoint(statement.function.parameters)


def _copied(x: Node, name: str, note: str = "") -> Node:
    return variable(Copy(x), name, note, x.storage)


def _give_variable(node: Node) -> None:
    if not node.is_stored and not isinstance(node, Procedure):
        node.name = "value" if isinstance(node, Elementwise) else node.kind


def _answer(node: Node) -> Node:
    _give_variable(node)
    return node if node.operands else _copied(node, "value")


def _working_copy(function: Function) -> dict[Node, Node]:
    """Functions share nodes, so each names its own copies."""
    copies: dict[Node, Node] = {}
    for original in function.nodes:
        node = copies[original] = copy(original)
        operands = [copies[x] for x in node.operands]
        for i, x in enumerate(operands):
            if isinstance(x, Reshape) and not x.name and x.operands[0].shape:
                x = operands[i] = x.operands[0]  # In C, every array is flat.
            if i in range(len(operands))[node.whole]:
                _give_variable(x)
                if isinstance(x, Constant) and not isinstance(node, Elementwise):
                    operands[i] = _copied(x, "from_flash")
        node.operands = tuple(operands)
        if isinstance(node, Reshape) and len(operands[0].shape) > 1:
            _give_variable(operands[0])  # It may need a loop over its own channels.
        if not isinstance(node, Elementwise):
            _give_variable(node)
    return copies


class Schedule:
    """A function's statements. None overwrites what another has yet to read.

    The caller of an entry point may pass a parameter's array for the result too.
    """

    def __init__(self, function: Function, *, is_entry: bool) -> None:
        self.function, self.is_entry = function, is_entry
        copies = _working_copy(function)
        self.result = result = _answer(copies[function.result])
        return_value = function.return_value and _answer(copies[function.return_value])
        self.returned = return_value if result.shape or result.writes else result
        answers = result, self.returned or result
        effects = [copies[it] for it in function.effects]
        needed = set(ordered(*(it for it in effects if it.writes), *answers))
        self.nodes = [node for node in ordered(*effects, *answers) if node in needed]
        self.unused = [it for it in function.parameters if copies.get(it) not in needed]
        self.statements: list[Node] = []
        self._order([node for node in self.nodes if node.operands and node.name])
        in_out = result if result.shape else None
        self.variables = [it for it in self.statements if not it.writes and it is not in_out]
        self.arena = Layout({it: _reads(it) for it in self.statements}, self.variables)
        self._on_stack = [it for it in self.variables if it not in self.arena.offsets]

    def _overwrites(self, node: Node) -> set[Place]:
        if node.writes:
            return {node.writes}
        if node is self.result and node.shape and self.is_entry:
            arrays = (it for it in self.nodes if isinstance(it, Parameter) and it.shape)
            return {it for it in arrays if (it.storage, it.size) == (node.storage, node.size)}
        return set()

    def _order(self, statements: list[Node]) -> None:
        """Keep the order given, but let a store wait for its readers. In a cycle, one cannot."""
        waiting = {node: _reads(node) for node in statements}

        def spoils(node: Node) -> set[Place]:
            others = (reads for other, reads in waiting.items() if other is not node)
            return {it for reads in others for it in self._overwrites(node) & reads}

        saved: set[Place] = set()
        while waiting:
            ready = [node for node, reads in waiting.items() if reads.isdisjoint(waiting)]
            # A call reads the fields themselves, so stores are the last to stop waiting.
            harmless = (node for node in ready if not spoils(node))
            node = next(harmless, None) or min(ready, key=lambda it: bool(it.writes))
            anywhere = {_place(x) for it in expression(node) for x in it.operands[it.whole]}
            saved |= spoils(node) | self._overwrites(node) & (
                set() if _ends_apart(node) else anywhere
            )
            self.statements.append(node)
            del waiting[node]
        for source in {_place(it): it for it in self.nodes if _place(it) in saved}.values():
            self._save(source)

    def _save(self, source: Node) -> None:
        """Copy a field or a parameter first, and read the copy."""
        old = _copied(source, f"old_{source.name}", f"{source.name}, before it is overwritten")
        for node in self.nodes:
            node.operands = tuple(old if _place(x) is _place(source) else x for x in node.operands)
        self.statements.insert(0, old)

    @property
    def hosts(self) -> dict[Node, Node]:
        """For an array that needs no room of its own, a larger one that is not in use by then.

        Only arrays of one type share, since C's aliasing rules forbid the rest.
        """
        first = {node: i for i, node in enumerate(self.statements)}
        last = {it: i for i, node in enumerate(self.statements) for it in _reads(node)}
        large = (it for it in self._on_stack if it.bytes >= _MIN_SHARED_BYTES)
        rooms: list[list[Node]] = []
        for node in sorted(large, key=lambda it: -it.size):
            for room in rooms:
                apart = all(last[it] < first[node] or last[node] < first[it] for it in room)
                if apart and room[0].storage == node.storage:
                    room.append(node)
                    break
            else:
                rooms.append([node])
        return {guest: host for host, *guests in rooms for guest in guests}

    @property
    def stack_bytes(self) -> int:
        """The room for its variables and for those of its deepest call."""
        calls = (
            Schedule(it.function, is_entry=False) for it in self.statements if isinstance(it, Call)
        )
        kernels = (it.scratch_bytes for it in self.statements)
        deepest = max((*(call.stack_bytes for call in calls), *kernels), default=0)
        return sum(node.bytes for node in set(self._on_stack) - set(self.hosts)) + deepest
