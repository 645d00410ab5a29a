"""The files that DATA stands for, and the class that each one's name or folder gives."""

import re
from collections.abc import Sequence
from pathlib import Path

from neurogen.data.files import STANDARD_INPUT, shown
from neurogen.data.names import SENSOR_WORD
from neurogen.errors import InputError

_NOT_DATA = re.compile(r"(?i)\.|~\$|readme(\.|$)|info\.labels$|thumbs\.db$|desktop\.ini$")
_PHONE_NOTES = ("Metadata.csv", "Annotation.csv")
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
        elif files := [entry for entry in _entries(path) if entry.is_file()] or _recordings(path):
            found += [(path.resolve().name, file) for file in files]
        else:
            raise InputError(f"{path} holds only folders. Name those that are the classes.")
    return found


def _recordings(folder: Path) -> list[Path]:
    """The files in a class's subfolders, if each is a recording with a file for each sensor."""
    files = [entry for inner in _entries(folder) for entry in _entries(inner) if entry.is_file()]
    return files if 2 * sum(bool(SENSOR_WORD.search(it.stem)) for it in files) > len(files) else []


def _is_folder(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_dir()


def _entries(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not _NOT_DATA.match(entry.name))
    if not entries:
        raise InputError(f"{folder} is an empty folder.")
    of_sensors = any(SENSOR_WORD.search(entry.stem) for entry in entries)
    return [entry for entry in entries if not (of_sensors and entry.name in _PHONE_NOTES)]


def _classes(stems: list[str], known: Sequence[str]) -> dict[str, str]:
    """Each file's class: its name, less the id if the files are named `label.id.csv`."""
    labels = {s: match[1] if (match := _LABEL_AND_ID.fullmatch(s)) else s for s in stems}
    if known:
        return {stem: stem if stem in known else label for stem, label in labels.items()}
    decimals = all(_DECIMAL.search(stem) for stem in stems if "." in stem)
    return {s: s for s in stems} if decimals or len(set(labels.values())) < 2 else labels
