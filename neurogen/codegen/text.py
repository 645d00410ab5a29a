"""Numbers and users' text as they are written in C. Text stays text, whatever it holds."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from neurogen.data.states import States, input_names
from neurogen.fixed import INT16, INT32, Codes
from neurogen.ir.linear import Write
from neurogen.ir.node import Node
from neurogen.ir.reductions import Argmax
from neurogen.model.names import slug
from neurogen.tensors import Column, TensorSpec

_NAMED = {
    limit: f"{integer.name.upper()}_{end}"
    for integer in (INT16, INT32)
    for limit, end in ((integer.low, "MIN"), (integer.high, "MAX"))
}
_LINE = 95


def literal(value: int) -> str:
    return _NAMED.get(value, str(value))


def float32(value: float) -> str:
    """Write the shortest literal that is exactly this 32-bit float."""
    return f"{np.float32(value)!s}f"


def float_bits(value: float) -> str:
    return f"0x{np.float32(value + 0).view(np.uint32):08X}u"  # Adding 0 takes the sign off a zero.


def numbers(rows: Codes) -> str:
    """Write a table's entries, starting a line with each row of a matrix."""
    rows = rows.T if rows.shape[1] == 1 else rows
    text = _lines([f"{it}," for it in row] for row in rows.tolist())
    return text.replace(str(INT32.low), "INT32_MIN")


def words(rows: Codes) -> str:
    """The same in hexadecimal, for packed weights."""
    return _lines([f"0x{it:08X}," for it in row] for row in rows.tolist())


def _lines(rows: Iterable[list[str]]) -> str:
    lines: list[str] = []
    for row in rows:
        each = max(_LINE // (max(map(len, row)) + 1), 1)
        lines += (" ".join(row[i : i + each]) for i in range(0, len(row), each))
    return "\n".join(lines)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def comment(text: str) -> str:
    """Break up whatever would end a comment, start one or make a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))


def c_string(text: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'


def macro_names(names: Sequence[str]) -> list[str]:
    """Make distinct macro suffixes. A name that cannot have its own gets its index."""
    slugs = [slug(re.sub(r"^-(?=\d)", "minus ", name)).upper() for name in names]
    # No slug has two underscores in a row or ends in one, so these cannot collide.
    return [
        s if s and slugs.count(s) == 1 else f"{s}_{i}_".lstrip("_") for i, s in enumerate(slugs)
    ]


def scale(value: float) -> str:
    return str(int(value)) if value == int(value) and value < 2**63 else repr(value)


def decimals(column: Column) -> int:
    """How many decimals it takes to tell one code from the next."""
    return max(math.ceil(-math.log10(column.step)), 0)


def limits(column: Column, tensor: TensorSpec) -> str:
    low, high = column.value(tensor.low), column.value(tensor.high)
    float_step = float(np.spacing(np.float32(abs(column.origin))))
    step = max(column.step, float_step)
    digits = max(math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))), 0) + 4
    digits += step == 1  # Counts are shown whole.
    low, high = (0 if abs(end) < column.step / 100 else end for end in (low, high))
    return f"{_figure(low, digits)} to {_figure(high, digits)} in steps of {step:.3g}"


def state_note(column: Column, states: States | None) -> str:
    """What to give an input whose column had words in the log. Empty for any other."""
    for source, words in (states or {}).items():
        if column.name in (names := input_names(source, {source: words})):
            if len(names) == 1:
                return f"0 for {words[0]}, 1 for {words[1]}"
            return f"1 if {source} is {words[names.index(column.name)]}, else 0"
    return ""


def state_macros(states: States | None) -> list[tuple[str, int]]:
    pairs = {column: words for column, words in (states or {}).items() if len(words) == 2}
    names = [f"{column} {word}" for column, words in pairs.items() for word in words]
    return [(macro, i % 2) for i, macro in enumerate(macro_names(names))]


def meaning(column: Column, tensor: TensorSpec, states: States | None) -> str:
    marks = " or ".join(f"{mark:.10g}" for mark in tensor.marks_of(column))
    missing = f"; {marks} is no reading" * bool(marks)
    return state_note(column, states) or limits(column, tensor) + missing


def _figure(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):.10g}"


def format_note(node: Node) -> str:
    if node.writes:
        return f"Q{node.frac_bits}{', saturating' * isinstance(node, Write)}."
    if isinstance(node, Argmax):
        return "The first wins a tie."
    return f"Q{node.frac_bits}, within [{node.low}, {node.high}]."
