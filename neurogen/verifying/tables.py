"""Compare the tables in the C source with the model's.

Running the code cannot show a change to a weight that no tested row happens to feel.
"""

import re
from pathlib import Path

from neurogen.codegen.render import render
from neurogen.model.spec import ModelSpec

_TABLE = r"(\w+)\[[^\]]*\]\s*IN_FLASH\s*=\s*\{(.*?)\}"
# The kernel of a small layer has the weights in its code.
_WRITTEN_OUT = r"times_(\w+)\([^{]*\{[^{}]*?\(void\)bias;(.*?)\}"
_FILES = ("library/source.c", ".c", _TABLE), ("library/kernels.h", "_kernels.h", _WRITTEN_OUT)


def _tables(source: str, pattern: str) -> dict[tuple[str, int], list[str]]:
    """The entries of each table. Cores may have their own forms of one, counted from the last."""
    source = re.sub(r"/\*.*?\*/|//[^\n]*", "", source, flags=re.DOTALL)
    tables: dict[tuple[str, int], list[str]] = {}
    for name, body in reversed(re.findall(pattern, source, re.DOTALL)):
        form = sum(name == known for known, _ in tables)
        tables[name, form] = re.split("[,;]", "".join(body.split()).rstrip(",;"))
    return tables


def first_table_difference(spec: ModelSpec, library: Path) -> str | None:
    for template, ending, pattern in _FILES:
        file = spec.name + ending
        written = _tables((library / file).read_text("utf-8", "replace"), pattern)
        for (name, form), expected in _tables(render(template, spec), pattern).items():
            entries = zip(written.get((name, form), ()), expected, strict=False)
            for i, (got, wanted) in enumerate(entries):
                if got != wanted:
                    place = f"{name}[{i}]" if pattern == _TABLE and not form else f"part of {name}"
                    return f"{place} is {got} in {file} and {wanted} in model.json"
    return None
