"""Compare the tables in the C source with the model's.

Running the code cannot show a change to a weight that no tested row happens to feel.
"""

import re
from itertools import product
from pathlib import Path

from neurogen.codegen.render import source_files
from neurogen.model.spec import ModelSpec

_TABLE = r"(\w+)\[[^\]]*\]\s*IN_FLASH\s*=\s*\{(.*?)\}"
# The kernel of a small layer has the weights in its code.
_WRITTEN_OUT = r"matvec_(\w+)\([^{]*\{[^{}]*?\(void\)bias;(.*?)\}"


def _tables(source: str, pattern: str) -> dict[str, list[str]]:
    source = re.sub(r"/\*.*?\*/|//[^\n]*", "", source, flags=re.DOTALL)
    found = re.findall(pattern, source, re.DOTALL)
    return {name: re.split("[,;]", "".join(body.split()).rstrip(",;")) for name, body in found}


def first_table_difference(spec: ModelSpec, library: Path) -> str | None:
    files = source_files(spec, core_only=True)
    for file, pattern in product(files, (_TABLE, _WRITTEN_OUT)):
        if not (library / file).exists():
            continue  # Then the CPU that needs it fails to compile.
        written = _tables((library / file).read_text("utf-8", "replace"), pattern)
        for name, expected in _tables(files[file], pattern).items():
            for i, (got, wanted) in enumerate(zip(written.get(name, ()), expected, strict=False)):
                if got != wanted:
                    place = f"{name}[{i}]" if file.endswith(".c") else f"part of {name}"
                    return f"{place} is {got} in {file} and {wanted} in model.json"
    return None
