"""Read a model.json of any format, or say in one line what is wrong with it."""

import json
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from neurogen.errors import InputError
from neurogen.model.format_1 import migrated
from neurogen.model.spec import ModelSpec

FORMAT, MAX_BYTES = 2, 16_000_000
_DOCUMENT = TypeAdapter(dict[str, Any])


def load(path: Path) -> ModelSpec:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes. A model has at most {MAX_BYTES:,}.")
    text: str | bytes = path.read_bytes().removeprefix(BOM_UTF8)
    form = ""
    try:
        document = _DOCUMENT.validate_json(text)
        found = document.get("format", FORMAT if "head" in document else 1)
        if found in range(FORMAT + 1, 1000):
            known = f"this neurogen reads up to format {FORMAT}"
            raise InputError(f"{path} has format {found}, and {known}. Upgrade neurogen.")
        if found == 1:
            text, form = json.dumps(migrated(document)), f", read as format {FORMAT}"
        return ModelSpec.model_validate_json(text, strict=True)
    except ValidationError as error:
        advice = "Restore it from a copy, or make it again."
        raise InputError(f"{path} is not a usable model{form}: {fault(error)}. {advice}") from error


def fault(error: ValidationError) -> str:
    """One short line, whatever text the file holds."""
    first = min(error.errors(include_url=False), key=lambda found: found["loc"] != ("format",))
    place = ".".join(map(str, first["loc"])) or "the file"
    problem = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        problem = "there is no such field, unless in a newer neurogen"
    line = "".join(c if c.isprintable() else " " for c in f"{place}: {problem}".rstrip("."))
    return line if len(line) <= 300 else f"{line[:100]}...{line[-200:]}"
