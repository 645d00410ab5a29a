"""Write generated files without losing anything of the user's."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from neurogen.errors import InputError
from neurogen.files import remove_if_empty, write_files
from neurogen.interrupts import uninterrupted

_MANIFEST = ".neurogen.json"
"""A fingerprint of each file as it was generated, which tells our files from edited ones."""


def _fingerprint(content: bytes) -> str:
    # Git and editors change line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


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
    folder: Path,
    files: Mapping[str, str | bytes],
    users: Collection[str] = (),
    force: bool = False,
    backups: Mapping[str, Path] | None = None,
) -> list[str]:
    """Write `files`, and remove our own stale ones. Return the `users` files left as edited.

    `backups` says where to copy a file before it is replaced, edited or not.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the project.")
    old, backups = _read_manifest(folder), backups or {}
    contents = {name: it.encode() if isinstance(it, str) else it for name, it in files.items()}
    new = {name: _fingerprint(content) for name, content in contents.items()}
    present = {
        name: _fingerprint((folder / name).read_bytes())
        for name in {*old, *new}
        if (folder / name).exists()
    }
    edited = [n for n in new if n in present and present[n] not in (old.get(n), new[n])]
    kept = [name for name in edited if name in users]
    if (refused := [name for name in edited if name not in (*users, *backups)]) and not force:
        raise InputError(
            f"{folder / refused[0]} has changes that are not neurogen's. "
            "Move it away, or pass --force to replace it."
        )

    writes = {copy: (folder / name).read_bytes() for name, copy in backups.items()}
    writes |= {folder / n: contents[n] for n in new if n not in kept and present.get(n) != new[n]}
    writes[folder / _MANIFEST] = json.dumps(new, indent=2).encode() + b"\n"
    with uninterrupted():
        write_files(writes)
        for name in old.keys() - new.keys():
            if present.get(name) == old[name]:
                (folder / name).unlink()
                for parent in Path(name).parents[:-1]:
                    remove_if_empty(folder / parent)
    return kept
