"""The inner loops of a program, and the tables that they read."""

from collections.abc import Iterable
from dataclasses import dataclass

from neurogen.fixed import Codes, Integer
from neurogen.ir.kalman import KalmanStep
from neurogen.ir.linear import Attract, MatVec, SumOfSquares, TransposedMatVec, Update
from neurogen.ir.node import Node
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.targets import TARGETS


@dataclass(frozen=True)
class FlashTable:
    name: str
    note: str
    frac_bits: int
    storage: Integer
    rows: Codes
    reader: MatVec | None = None
    in_kernel: bool = False
    """Whether every CPU's kernel has its own form of it."""

    @property
    def is_packed(self) -> bool:
        """Whether some CPU's kernel brings its own form of it."""
        return any(self.reader and it.kernel(self.reader).packing for it in TARGETS.values())

    @property
    def bytes(self) -> int:
        return self.rows.size * self.storage.bytes


def kernel_name(node: Node) -> str:
    if node.kernel:
        return node.kernel
    if isinstance(node, TensorOperation):
        return f"compute_{node.name}"
    source, *_ = node.tables or node.operands
    verb = "transposed_matvec" if isinstance(node, TransposedMatVec) else node.kind
    return f"{verb}_{source.name}"


def signature(node: Node, packed: bool = False, attribute: str = "") -> str:
    """A kernel's, which is the same on every CPU but for `packed` weights."""
    if isinstance(node, KalmanStep):
        return f"void {kernel_name(node)}({node.parameters})"
    x, out = f"const {node.operands[-1].storage.name}_t *x", f"{node.storage.name}_t"
    if isinstance(node, SumOfSquares):
        return f"{out} {kernel_name(node)}({x})"
    parameters = ["const int32_t *weights", x, f"{out} *accumulators"]
    if isinstance(node, MatVec):
        weights, bias = "uint32" if packed else node.weights.storage.name, node.bias.storage.name
        parameters[:1] = f"const {weights}_t *weights", f"const {bias}_t *bias"
    elif isinstance(node, Update | Attract):
        factors = "steps" if isinstance(node, Update) else "shares"
        parameters = ["int32_t *weights", f"const {node.operands[1].storage.name}_t *{factors}", x]
    return f"void {kernel_name(node)}({', '.join(attribute + it for it in parameters)})"


def across(items: Iterable[object], pattern: str, most: int) -> str:
    """A short statement for each item, several to a line. {0} is its place, and {1} the item."""
    statements = [pattern.format(*it) for it in enumerate(items)]
    return "\n".join(" ".join(statements[i : i + most]) for i in range(0, len(statements), most))


def assembly(groups: Iterable[list[str]]) -> str:
    """One line of C for each group of instructions."""
    return "\n".join('"   ' + "\\n ".join(group) + '\\n"' for group in groups)
