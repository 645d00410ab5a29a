"""The package's own C, and writes that happen whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib import resources
from pathlib import Path

from neurogen.errors import InputError
from neurogen.interrupts import uninterrupted

FIRMWARE = resources.files("neurogen.firmware")


def firmware(name: str) -> str:
    return FIRMWARE.joinpath(name).read_text("utf-8")


def write_file(path: Path, content: bytes) -> None:
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace all of these files, in order, or none. No file changes until all are on the disk."""
    with uninterrupted(), ExitStack() as undo:
        drafts = {}
        for path, content in contents.items():
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a file.")
            _make_folder(path.parent, undo)
            with _blaming(path):
                drafts[path] = _draft(path, content, undo)
        for path, draft in drafts.items():
            with _blaming(path):
                _replace(path, draft, undo)
        undo.pop_all()
        for draft in drafts.values():
            shutil.rmtree(draft.parent, ignore_errors=True)


def append_lines(path: Path, lines: bytes) -> None:
    """If the disk takes only part of them, keep the lines that are whole."""
    with uninterrupted(), _blaming(path), path.open("ab", buffering=0) as file:
        start, written = file.tell(), 0
        try:
            while written < len(lines):
                written += file.write(lines[written:])
        except OSError:
            file.truncate(start + lines.rfind(b"\n", 0, written) + 1)
            raise
        os.fsync(file.fileno())


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """A failed write names no file, or else a draft that the user never heard of."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for missing in reversed([it for it in (folder, *folder.parents) if not it.exists()]):
        missing.mkdir(exist_ok=True)
        undo.callback(remove_if_empty, missing)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _draft(path: Path, content: bytes, undo: ExitStack) -> Path:
    draft = Path(tempfile.mkdtemp(prefix=".neurogen-", dir=path.resolve().parent), "new")
    undo.callback(shutil.rmtree, draft.parent, ignore_errors=True)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, draft)
        try:
            draft.with_name("old").hardlink_to(path.resolve())
        except OSError:  # FAT has no links.
            shutil.copy2(path, draft.with_name("old"))
    return draft


def _replace(path: Path, draft: Path, undo: ExitStack) -> None:
    """A rename can fail too, as on Windows when another program has the file open."""
    path, old = path.resolve(), draft.with_name("old")
    draft.replace(path)
    undo.callback(lambda: old.replace(path) if old.exists() else path.unlink())
