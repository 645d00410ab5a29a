"""What users should hear about a project that is still worth writing."""

from collections.abc import Iterator
from difflib import get_close_matches

from neurogen.boards import BOARDS, Board
from neurogen.codegen.background import samples_in_main
from neurogen.codegen.budget import console_fits
from neurogen.codegen.history import Replaced
from neurogen.codegen.render import boards_of
from neurogen.model.spec import ModelSpec
from neurogen.model.state import identity


def of_project(spec: ModelSpec, replaced: Replaced | None) -> Iterator[str]:
    yield from (_unlisted(board) for board in boards_of(spec) if not board.listed)
    if not (console_fits(spec) or all(samples_in_main(spec, it) for it in boards_of(spec))):
        yield (
            "There is no flash left for the console, so src/main.cpp is an example without it, "
            "and `neurogen device` needs a larger --board."
        )
    yield from of_replacing(spec, replaced)
    if replaced and replaced.spec.rule and _shares_storage(replaced.spec, spec):
        yield "Boards keep what they have saved. For these weights, `neurogen device push`."


def of_replacing(spec: ModelSpec, replaced: Replaced | None) -> Iterator[str]:
    if replaced and replaced.spec.rule and not _shares_storage(replaced.spec, spec):
        change = "name" if identity(replaced.spec) == identity(spec) else "identity"
        yield (
            f"This changes the model's {change}, so boards will start afresh once it is uploaded. "
            f"`neurogen device pull` reads them until then, by the old model in {replaced.copy}."
        )


def _shares_storage(one: ModelSpec, other: ModelSpec) -> bool:
    return (one.name, identity(one)) == (other.name, identity(other))


def _unlisted(board: Board) -> str:
    words = [f"{board.id} is not a listed board, so only its compiler will check that it fits."]
    near = get_close_matches(board.id, BOARDS, 1, 0.8)
    near += [it for it in BOARDS if it.startswith(board.id)]
    words += [f"Did you mean {known}?" for known in near[:1]]
    if not board.platform:
        words.append(f"Name its platform in platformio.ini, or as --board PLATFORM:{board.id}.")
    return " ".join(words)
