"""Refuse a graph that has no one meaning, as it is built."""

from neurogen.ir.node import Node


def check_shape(node: Node, *shapes: tuple[int, ...]) -> None:
    if node.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{node.name or node.kind} has the shape {node.shape}, not {wanted}")


def check_flat(*nodes: Node) -> None:
    for node in nodes:
        check_shape(node, (node.size,), ())


def check_distinct(names: list[str], problem: str) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{problem} {max(names, key=names.count)}")
