"""The models that a model.json has held, and what its boards had learned, kept beside it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from neurogen.errors import InputError
from neurogen.files import write_file
from neurogen.model.loading import load
from neurogen.model.spec import ModelSpec
from neurogen.model.state import same_weights

_LEARNED = "-learned"


def model_file(path: Path) -> Path:
    return path / "model.json" if path.is_dir() else path


def model_at(path: Path) -> ModelSpec | None:
    with suppress(InputError, OSError):
        return load(path)
    return None


@dataclass(frozen=True)
class Replaced:
    spec: ModelSpec
    copy: Path


@dataclass(frozen=True)
class History:
    """For NAME.json: previous/NAME-1.json and so on, and previous/NAME-learned-1.json."""

    file: Path

    @property
    def folder(self) -> Path:
        return self.file.parent / "previous"

    def _numbered(self, suffix: str = "") -> dict[int, Path]:
        pattern = re.compile(rf"{re.escape(self.file.stem)}{suffix}-(\d+)\.json")
        files = self.folder.iterdir() if self.folder.is_dir() else ()
        return {int(found[1]): file for file in files if (found := pattern.fullmatch(file.name))}

    def _place(self, content: bytes, suffix: str = "") -> Path:
        """The copy that there already is of this, or else the next free name."""
        files = self._numbered(suffix)
        free = self.folder / f"{self.file.stem}{suffix}-{max(files, default=0) + 1}.json"
        return next((file for file in files.values() if file.read_bytes() == content), free)

    def models(self) -> list[Replaced]:
        """Those that were replaced, newest first."""
        files = sorted(self._numbered().items(), reverse=True)
        return [Replaced(spec, file) for _, file in files if (spec := model_at(file))]

    def replaced_by(self, spec: ModelSpec) -> Replaced | None:
        """The model that writing `spec` would replace, if it has other weights."""
        old = model_at(self.file)
        if old is None or (same_weights(old, spec) and old.name == spec.name):
            return None
        return Replaced(old, self._place(self.file.read_bytes()))

    def last_learned(self) -> Path | None:
        files = self._numbered(_LEARNED).values()
        return max(files, key=lambda file: file.stat().st_mtime_ns, default=None)

    def keep_learned(self, spec: ModelSpec) -> Path:
        content = spec.to_json().encode()
        write_file(path := self._place(content, _LEARNED), content)
        return path
