"""Names in C. A graph's names are wishes, and get a suffix only where two would clash."""

from collections.abc import Hashable, Iterable
from itertools import chain, count

from neurogen.fixed import INT64, Integer
from neurogen.ir.node import Node

_RESERVED = "self", "out", "arena", "i", "c", "coarsen", "divide", "logarithm"
"""The plain words that the templates and fixed.h use."""


class Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*_RESERVED, *taken}
        self.given: dict[Hashable, str] = {}

    def claim(self, wish: str, owner: Hashable) -> str:
        """Equal owners with one wish get one name."""
        if (wish, owner) not in self.given:
            options = chain([wish], (f"{wish}_v{n}" for n in count(2)))  # net_2 is layer 2's.
            self.given[wish, owner] = name = next(it for it in options if it not in self._taken)
            self._taken.add(name)
        return self.given[wish, owner]


def kernel_facts(node: Node) -> Hashable:
    """All that a kernel is planned from, but its tables. 64-bit sums take no notice of bounds."""
    numbers = (it for it in vars(node).items() if isinstance(it[1], int | Integer))
    settings = (it for it in numbers if it[0] not in ("frac_bits", "low", "high"))
    nodes = node, *node.operands
    bounds = ((it.low, it.high) for it in nodes if node.storage != INT64)
    return type(node), *settings, *((it.shape, it.storage) for it in nodes), *bounds
