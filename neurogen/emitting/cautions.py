"""What users should hear about a project that is still worth writing."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from neurogen.boards import BOARDS, Board
from neurogen.emitting.budget import console_fits
from neurogen.emitting.render import boards_of
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.model.state import identity, learned_bytes


def cautions(spec: ModelSpec, folder: Path) -> Iterator[str]:
    """Call this before `folder` is written over."""
    for board in boards_of(spec):
        if not board.listed:
            yield _unlisted(board)
        elif spec.learning and (why := _cannot_save(learned_bytes(spec), board)):
            yield f"{board.id} will forget at power-off: {why}, or give begin() your own storage."
        if not console_fits(spec, board):
            yield f"The console may not fit {board.id} too. If not, delete it from src/main.cpp."
    with suppress(InputError, OSError):
        before = ModelSpec.load(folder / "model.json")
        if not before.learning:
            return
        if identity(before) != identity(spec):
            change = "columns, labels, formats or frozen layers"
            yield f"The {change} have changed, so devices will start afresh from these weights."
        elif before.name != spec.name:
            yield f"Boards keep their learning under the name {before.name}, so will start afresh."
        elif before.layers != spec.layers:
            yield "Devices keep what they have saved. For these weights, `neurogen device reset`."


def _cannot_save(needed: int, board: Board) -> str | None:
    if not board.storage:
        return "it has no storage that is safe against a power cut. Use another --board"
    if needed <= board.storage.room:
        return None
    return (
        f"the model learns {needed:,} bytes, and its {board.storage.kind} has room to save "
        f"{board.storage.room:,}. Use fewer --inputs or --hidden neurons, or a larger --board"
    )


def _unlisted(board: Board) -> str:
    words = [f"{board.id} is not a listed board, so its memory and storage were not checked."]
    words += [f"Did you mean {known}?" for known in get_close_matches(board.id, BOARDS, 1, 0.8)]
    if not board.platform:
        words.append(f"Name its platform in platformio.ini, or as --board PLATFORM:{board.id}.")
    return " ".join(words)
