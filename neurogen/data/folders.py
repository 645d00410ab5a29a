"""The files that DATA stands for, and the class that each one's name or folder gives."""

import re
from collections.abc import Sequence
from pathlib import Path

from neurogen.data.files import STANDARD_INPUT, shown
from neurogen.errors import InputError

_NOT_DATA = re.compile(r"(?i)\.|~\$|readme(\.|$)|info\.labels$|thumbs\.db$|desktop\.ini$")
# Edge Impulse's ids are a number or a hash. A short word, as in fan.low.csv, is part of the class.
_LABEL_AND_ID = re.compile(r"([^.]+)\.(.*\d.*|[a-z]{8})")
_DECIMAL = re.compile(r"\d\.\d{1,3}[^\W\d]*([-_ ]|$)")  # 0.5kg.csv


def files_by_class(paths: Sequence[Path], known: Sequence[str] = ()) -> list[tuple[str, Path]]:
    """`known` are a model's classes. A folder is one class, unless it is all that was given."""
    if len(paths) == 1 and _is_folder(paths[0]) and paths[0].resolve().name not in known:
        entries = _entries(paths[0])
        files = [entry for entry in entries if entry.is_file()]
        numbered = len({re.sub(r"\d", "", file.stem) for file in files}) == 1  # day1, day2
        paths = paths if numbered and not known else files or entries
    classes = _classes([shown(path).stem for path in paths if not _is_folder(path)], known)
    found = []
    for path in paths:
        if not _is_folder(path):
            found.append((classes[shown(path).stem], path))
        elif files := [entry for entry in _entries(path) if entry.is_file()]:
            found += [(path.resolve().name, file) for file in files]
        else:
            raise InputError(f"{path} holds only folders. Name those that are the classes.")
    return found


def _is_folder(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_dir()


def _entries(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not _NOT_DATA.match(entry.name))
    if not entries:
        raise InputError(f"{folder} is an empty folder.")
    return entries


def _classes(stems: list[str], known: Sequence[str]) -> dict[str, str]:
    """Each file's class: its name, less the id if the files are named `label.id.csv`."""
    labels = {s: match[1] if (match := _LABEL_AND_ID.fullmatch(s)) else s for s in stems}
    if known:
        return {stem: stem if stem in known else label for stem, label in labels.items()}
    decimals = all(_DECIMAL.search(stem) for stem in stems if "." in stem)
    return {s: s for s in stems} if decimals or len(set(labels.values())) < 2 else labels
