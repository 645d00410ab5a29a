"""Write generated files without losing anything of the user's."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from neurogen.errors import InputError

_MANIFEST = ".neurogen.json"
"""A fingerprint of each file as it was generated, which tells our files from edited ones."""


def _fingerprint(content: bytes) -> str:
    # Git and editors change line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def write_file(path: Path, content: bytes) -> None:
    """Replace a file whole, or not at all."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        draft.replace(path)


def _read_manifest(folder: Path) -> dict[str, str]:
    try:
        listed = TypeAdapter(dict[str, str]).validate_json((folder / _MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return {}  # Then no file counts as ours, so none is replaced unasked.
    inside = folder.resolve()
    return {
        name: mark for name, mark in listed.items() if inside in (folder / name).resolve().parents
    }


def write_folder(
    folder: Path, files: Mapping[str, str | bytes], users: Collection[str] = (), force: bool = False
) -> list[str]:
    """Write `files`, and remove our own stale ones. Return the `users` files left as edited."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the project.")
    old = _read_manifest(folder)
    contents = {name: it.encode() if isinstance(it, str) else it for name, it in files.items()}
    new = {name: _fingerprint(content) for name, content in contents.items()}
    present = {
        name: _fingerprint((folder / name).read_bytes())
        for name in {*old, *new}
        if (folder / name).exists()
    }
    edited = [n for n in new if n in present and present[n] not in (old.get(n), new[n])]
    kept = [name for name in edited if name in users]
    if (refused := [name for name in edited if name not in users]) and not force:
        raise InputError(
            f"{folder / refused[0]} has changes that are not neurogen's. "
            "Move it away, or pass --force to replace it."
        )

    fresh = not folder.exists()
    try:
        for name, content in contents.items():
            if name not in kept and present.get(name) != new[name]:
                write_file(folder / name, content)
        write_file(folder / _MANIFEST, json.dumps(new, indent=2).encode() + b"\n")
    except BaseException:
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    for name in old.keys() - new.keys():
        if present.get(name) == old[name]:
            _remove(folder / name, folder)
    return kept


def _remove(path: Path, root: Path) -> None:
    path.unlink()
    for parent in path.parents:
        if parent == root or any(parent.iterdir()):
            return
        parent.rmdir()
