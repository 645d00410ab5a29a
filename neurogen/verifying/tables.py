"""Compare the tables in the C source with the model's.

Running the code cannot show a change to a weight that no tested row happens to feel.
"""

import re
from pathlib import Path

from neurogen.emitting.render import render
from neurogen.model.spec import ModelSpec


def _tables(source: str) -> dict[str, list[str]]:
    source = re.sub(r"/\*.*?\*/|//[^\n]*", "", source, flags=re.DOTALL)
    found = re.findall(r"(\w+)\[[^\]]*\]\s*IN_FLASH\s*=\s*\{(.*?)\}", source, re.DOTALL)
    return {name: "".join(body.split()).rstrip(",").split(",") for name, body in found}


def first_table_difference(spec: ModelSpec, library: Path) -> str | None:
    written = _tables((library / f"{spec.name}.c").read_text("utf-8", "replace"))
    for name, expected in _tables(render("library/source.c", spec)).items():
        for i, (got, wanted) in enumerate(zip(written.get(name, ()), expected, strict=False)):
            if got != wanted:
                return f"{name}[{i}] is {got} in {spec.name}.c and {wanted} in model.json"
    return None
