"""Refuse a graph that has no one meaning, as it is built."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from neurogen.ir.node import Node, Parameter, Procedure, StateField

if TYPE_CHECKING:
    from neurogen.ir.function import Function


def check_shape(node: Node, *shapes: tuple[int, ...]) -> None:
    if node.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{node.name or node.kind} has the shape {node.shape}, not {wanted}")


def check_flat(*nodes: Node) -> None:
    for node in nodes:
        check_shape(node, (node.size,), ())


def _check_distinct(names: list[str], problem: str) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{problem} {max(names, key=names.count)}")


def check_function(function: "Function") -> None:
    name, nodes = function.name, function.nodes
    _check_distinct([it.name for it in function.parameters], f"{name} has two parameters called")
    _check_distinct([it.writes.name for it in nodes if it.writes], f"{name} has two writes to")
    used = {function.result, function.return_value, *(x for node in nodes for x in node.operands)}
    for node in nodes:
        if isinstance(node, Parameter) and node not in function.parameters:
            raise ValueError(f"{name} reads {node.name}, which is not one of its parameters")
        if node.writes and node in used:
            raise ValueError(f"{name} uses its write to {node.writes.name} as a value")
    if function.return_value and (function.return_value.shape or not function.result.shape):
        raise ValueError(f"{name} can only return a scalar, beside a result that is an array")


def check_call(function: "Function", arguments: Iterable[Node]) -> None:
    if any(node.writes or isinstance(node, Procedure) for node in function.nodes):
        raise ValueError(f"{function.name} has effects, so it cannot be called")
    if function.return_value or not all(it.shape for it in (*function.parameters, function.result)):
        raise ValueError(f"{function.name} must take and give only arrays to be called")
    for parameter, argument in zip(function.parameters, arguments, strict=True):
        check_shape(argument, parameter.shape)
        within = (parameter.lows <= argument.lows) & (argument.highs <= parameter.highs)
        if not within.all() or parameter.storage != argument.storage:
            raise OverflowError(f"{function.name} is not proven for {argument.name}")


def check_state(functions: Iterable["Function"], state: tuple[StateField, ...]) -> None:
    _check_distinct([field.name for field in state], "the state has two fields called")
    for function in functions:
        if missing := [field.name for field in function.fields if field not in state]:
            raise ValueError(f"{function.name} uses {missing[0]}, which is not in the state")
