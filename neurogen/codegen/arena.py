"""Where each tensor lies in the one static array that they all share."""

from collections.abc import Collection, Mapping, Sequence

from neurogen.fixed import Integer
from neurogen.ir.node import Node
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.targets import TARGETS
from neurogen.targets.target import Target

_WORD = Integer(32, signed=False)


def _in_words(size: int) -> int:
    return -(-size // _WORD.bytes) * _WORD.bytes


def _bytes(node: TensorOperation) -> int:
    return _in_words(node.room * node.storage.bytes)


class Layout:
    """One function's tensors. A result may overlap an operand that nothing reads after it.

    Most kernels must write behind where they read, so tensors are placed from the last one back,
    each as low as it can go.
    """

    def __init__(self, reads: Mapping[Node, Collection[object]], variables: Sequence[Node]) -> None:
        """`reads` has each statement, in order, with what it reads."""
        self.operations = [it for it in reads if isinstance(it, TensorOperation)]
        self._made = {node: i for i, node in enumerate(reads)}
        self._last_read = {it: i for i, each in enumerate(reads.values()) for it in each}
        self.offsets: dict[TensorOperation, int] = {}
        for node in (it for it in reversed(self.operations) if it in variables):
            self.offsets[node] = self._lowest(node)
        self.bytes = max((at + _bytes(it) for it, at in self.offsets.items()), default=0)

    def _lowest(self, node: TensorOperation) -> int:
        rivals = {
            it: at for it, at in self.offsets.items() if self._made[it] <= self._last_read[node]
        }
        after = (at + _bytes(it) for it, at in rivals.items())
        behind = (at + _in_words((it.lead or 0) * it.storage.bytes) for it, at in rivals.items())
        offsets = sorted({0, *after, *behind})
        return next(at for at in offsets if all(self._suit(node, at, *it) for it in rivals.items()))

    def _suit(self, node: TensorOperation, at: int, rival: TensorOperation, rival_at: int) -> bool:
        if at + _bytes(node) <= rival_at or rival_at + _bytes(rival) <= at:
            return True
        is_last_reader = self._made[rival] == self._last_read[node]
        gap, width = at - rival_at, node.storage.bytes
        return is_last_reader and width == rival.storage.bytes and rival.may_overwrite(gap // width)


class Arena:
    """That of a whole library. No function with tensors calls another."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        self.operations = [node for it in layouts for node in it.operations]
        self.bytes = max((it.bytes for it in layouts), default=0)
        self.integers = sorted({_WORD, *(node.storage for it in layouts for node in it.offsets)})

    def bytes_on(self, target: Target) -> int:
        """With what its kernels need besides."""
        return self.bytes + max(
            (target.kernel(it).scratch_bytes for it in self.operations), default=0
        )

    @property
    def most_bytes(self) -> int:
        return max(map(self.bytes_on, TARGETS.values()))

    @property
    def is_used(self) -> bool:
        return self.bytes > 0
