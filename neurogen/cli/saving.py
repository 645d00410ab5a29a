"""Write a command's model, and say what became of the one that it replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurogen.api import Model
from neurogen.cli.summary import Summary
from neurogen.codegen.history import History


@contextmanager
def replacing(path: Path, model: Model, summary: Summary) -> Iterator[None]:
    """Put this around whatever writes `model` to the model.json at `path`."""
    replaced = History(path).replaced_by(model.spec)
    with summary.collecting_warnings():
        yield
    if replaced:
        summary.facts["previous"] = str(replaced.copy)
        summary.say("Kept", f"the model that this replaces, as {replaced.copy}")


def save(model: Model, path: Path, summary: Summary) -> None:
    with replacing(path, model, summary):
        model.save(path)
    summary.add_output(path)
