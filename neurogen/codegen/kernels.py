"""The inner loops of a program, and the tables that they read."""

from dataclasses import dataclass

from neurogen.fixed import Codes, Integer
from neurogen.ir.linear import MatVec, TransposedMatVec
from neurogen.ir.node import Node
from neurogen.targets import cores
from neurogen.targets.packing import pack


@dataclass(frozen=True)
class Packed:
    """A table as some cores have it, where the preprocessor's `test` holds."""

    test: str
    macro: str
    passes: list[Codes]

    @property
    def size(self) -> int:
        return sum(map(len, self.passes))


@dataclass(frozen=True)
class Table:
    name: str
    note: str
    frac_bits: int
    storage: Integer
    rows: Codes
    reader: MatVec | None = None

    @property
    def packed(self) -> list[Packed]:
        if not self.reader:
            return []
        return [
            Packed(test, plan.packing.macro, pack(self.reader, plan.packing, plan.rows))
            for plan, test in cores.plans(self.reader).items()
            if plan.packing
        ]

    @property
    def dimensions(self) -> str:
        return " * ".join(str(n) for n in self.rows.shape if n > 1) or "1"

    @property
    def bytes(self) -> int:
        return self.rows.size * self.storage.bytes


def kernel_name(node: Node) -> str:
    if isinstance(node, MatVec):
        return f"times_{node.weights.name}"
    verb = "back_through" if isinstance(node, TransposedMatVec) else node.kind
    return f"{verb}_{node.operands[0].name}"
