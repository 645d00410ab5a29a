"""What a command did: half a screen for people, more if they ask, or every fact as JSON."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from textwrap import wrap
from typing import Any
from warnings import catch_warnings, simplefilter

from neurogen.api import Model
from neurogen.codegen import text
from neurogen.codegen.history import History
from neurogen.codegen.render import boards_of
from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.model.spec import ModelSpec

_MARGIN, _WIDTH = 10, 90
_FIRST, _LAST = ("Verdict", "FAILED", "Score"), ("Kept", "Wrote", "Warning", "Next")
_MAX_ACCOUNTS = 4


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lay out a table whose first `left` columns are text, and whose others are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


class Summary:
    def __init__(self, verbose: bool = False, json: bool = False) -> None:
        self.verbose, self.as_json, self.failed = verbose, json, False
        self.warnings: list[str] = []
        self.facts: dict[str, Any] = {}
        self._sections: dict[str, list[str]] = {}

    def say(self, heading: str, *lines: str) -> None:
        self._sections.setdefault(heading, []).extend(lines)

    def detail(self, heading: str, *lines: str) -> None:
        """Say it only under --verbose."""
        if self.verbose:
            self.say(heading, *lines)

    @contextmanager
    def collecting_warnings(self) -> Iterator[None]:
        with catch_warnings(record=True) as caught:
            simplefilter("always", UserWarning)
            yield
        self.warnings += [str(warning.message) for warning in caught]

    def show(self) -> None:
        if self.as_json:
            print(json.dumps(self.facts | {"warnings": self.warnings}, indent=2))
            self._sections = {}
        verdict = " ".join(self._sections.get("Verdict", ()))
        self.say("Warning", *(it for it in self.warnings if it not in verdict))
        others = [it for it in self._sections if it not in (*_FIRST, *_LAST)]
        for heading in (*_FIRST, *others, *_LAST):
            lines = map(text.printable, self._sections.get(heading, ()))
            for i, line in enumerate(chain.from_iterable(map(_folded, lines))):
                print(f"{'' if i else heading:<{_MARGIN}}{line}", file=sys.stderr)

    def add_data(self, data: Dataset) -> None:
        account = {"skipped": data.skipped, "left_out": data.left_out, "notes": data.notes}
        self.facts["data"] = {"rows": len(data), **account}
        source = data.files[0].name if len(data.files) == 1 else f"{len(data.files)} files"
        left_out = ", ".join(f"{name} ({reason})" for name, reason in data.left_out.items())
        skipped, notes = [f"skipped {account}" for account in data.skipped], data.notes
        if not self.verbose and len(skipped) > _MAX_ACCOUNTS:
            more = len(skipped) - _MAX_ACCOUNTS + 1
            skipped[_MAX_ACCOUNTS - 1 :] = [f"skipped more in {more} places; --json lists them"]
        amount = f"{len(data):,} rows"
        if isinstance(data, Frames) and (data.noun or data.channels):
            self.facts["data"]["samples"] = len(data.samples)
            kind = data.noun or "rows of lags"
            amount = f"{len(data):,} {kind}, of {len(data.samples):,} samples"
        left = [f"left out {left_out}"] * bool(left_out)
        self.say("Data", f"{amount} from {source}", *left, *skipped, *notes)

    def add_output(self, path: Path) -> None:
        self.facts["output"] = str(path)
        self.say("Wrote", str(path))

    def add_kept(self, what: str, path: Path | None) -> None:
        if path:
            self.facts["previous"] = str(path)
            self.say("Kept", f"{what}, as {path}")

    @contextmanager
    def replacing(self, path: Path, model: Model) -> Iterator[None]:
        """Put this around whatever writes `model` to the model.json at `path`."""
        replaced = History(path).replaced_by(model.spec)
        with self.collecting_warnings():
            yield
        self.add_kept("the model that this replaces", replaced.copy if replaced else None)

    def save(self, model: Model, path: Path) -> None:
        with self.replacing(path, model):
            model.save(path)
        self.add_output(path)

    def add_project(self, spec: ModelSpec, folder: Path, kept: Sequence[str]) -> None:
        self.facts |= {"output": str(folder), "kept": list(kept)}
        self.say("Wrote", f"{folder}, with the details in its report.html")
        for name in kept:
            self.say("Wrote", f"kept your edited {name}")
            boards = [board.id for board in boards_of(spec)]
            needed = [f"{spec.name}.h"] if name.endswith(".cpp") else boards
            if absent := [n for n in needed if n.encode() not in (folder / name).read_bytes()]:
                advice = "Add it, or delete the file and regenerate."
                self.warnings.append(f"{name} does not mention {absent[0]}. {advice}")


def _folded(line: str) -> list[str]:
    """A terminal would break a long line in a word. A program that reads it wants it whole."""
    if not sys.stderr.isatty() or len(line) <= _WIDTH:
        return [line]
    return wrap(
        line, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
