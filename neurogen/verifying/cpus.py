"""Where a project is verified, and with which tools."""

from collections.abc import Sequence
from pathlib import Path

from neurogen.boards import BOARDS, Board
from neurogen.codegen.render import boards_of
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.targets import TARGETS
from neurogen.toolchains.host import Host

Place = tuple[str, Board | None]
"""A CPU, and a board that has it unless it is the host."""


def toolchain(cpu: str, chip: str, scratch: Path) -> Host:
    """Return the tools for a CPU, ready to use."""
    tools = TARGETS[cpu].toolchain(chip, scratch)
    tools.prepare()
    return tools


def stand_ins(cpu: str) -> list[Place]:
    return [(cpu, BOARDS[it]) for it in TARGETS[cpu].boards] or [(cpu, None)]


def places(spec: ModelSpec, cpus: Sequence[str]) -> list[Place]:
    """Pair each CPU with each of the project's chips that has it, or else with stand-ins."""
    if unknown := set(cpus) - set(TARGETS):
        raise InputError(f"--on {unknown.pop()!r} is unknown. Choose from: {', '.join(TARGETS)}.")
    chips = {board.chip: board for board in reversed(boards_of(spec)) if board.listed}.values()
    found: list[Place] = []
    for cpu in dict.fromkeys(cpus or ["host", *(board.cpu for board in chips)]):
        found += [(cpu, board) for board in chips if board.cpu == cpu] or stand_ins(cpu)
    return found
