"""Run a library's C on each CPU, and compare everything it does with the reference."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from neurogen.boards import BOARDS, CPUS, DEFAULT_BOARD, Board
from neurogen.data.dataset import Dataset
from neurogen.emitting.budget import Footprint
from neurogen.emitting.render import boards_of, render
from neurogen.errors import InputError
from neurogen.fixed import Array
from neurogen.model.spec import ModelSpec
from neurogen.model.state import struct_bytes
from neurogen.progress import progress
from neurogen.verifying import protocol
from neurogen.verifying.cases import Cases
from neurogen.verifying.protocol import Batch
from neurogen.verifying.tables import first_table_difference
from neurogen.verifying.toolchains import Avr, Host, ToolError, UnavailableError


@dataclass(frozen=True)
class Cost:
    """One function on a simulated chip."""

    cycles: int
    """The mean over real rows, or over typical ones where there are none."""
    worst_cycles: int
    """The most over all rows that were run."""
    microseconds: float
    stack: int
    flash: int
    """What linking this function alone adds to an empty program."""


@dataclass(frozen=True)
class Check:
    cpu: str
    chip: str
    status: Literal["passed", "failed", "not run"]
    detail: str
    calls: int = 0
    costs: dict[str, Cost] = field(default_factory=dict)
    footprint: Footprint | None = None


@dataclass(frozen=True)
class Verification:
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status == "passed" for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed


def toolchain(cpu: str, chip: str, scratch: Path) -> Host:
    """Return the tools for a CPU, ready to use."""
    if cpu not in ("host", "avr"):
        raise UnavailableError(f"neurogen has no emulator for {cpu}")
    tools = Host(scratch) if cpu == "host" else Avr(scratch, chip=chip)
    tools.prepare()
    return tools


def places(spec: ModelSpec, cpus: Sequence[str]) -> list[tuple[str, Board | None]]:
    """Pair each CPU with each of the project's chips that has it."""
    if unknown := set(cpus) - set(CPUS):
        raise InputError(f"--on {unknown.pop()!r} is unknown. Choose from: {', '.join(CPUS)}.")
    chips = {board.chip: board for board in reversed(boards_of(spec)) if board.listed}.values()
    found: list[tuple[str, Board | None]] = []
    for cpu in dict.fromkeys(cpus or ["host", *(board.cpu for board in chips)]):
        spare = BOARDS[DEFAULT_BOARD] if cpu == "avr" else None
        found += [(cpu, board) for board in chips if board.cpu == cpu] or [(cpu, spare)]
    return found


def verify(
    spec: ModelSpec, library: Path, data: Dataset | None = None, cpus: Sequence[str] = ()
) -> Verification:
    """Check the C in the folder `library`, by default on the host and the boards' CPUs."""
    wanted = places(spec, cpus)
    with progress("Verifying"), ThreadPoolExecutor() as pool:
        batches = Cases(spec, data).batches()
        checks = list(pool.map(lambda place: _check(spec, library, batches, *place), wanted))
    if any(c.status == "passed" for c in checks) and (
        edit := first_table_difference(spec, library)
    ):
        checks.append(Check("source", "", "failed", edit))
    return Verification(checks)


def _check(
    spec: ModelSpec, library: Path, batches: list[Batch], cpu: str, board: Board | None
) -> Check:
    chip = board.chip if board else ""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            tools = toolchain(cpu, chip, Path(scratch))
            replies = run_batches(spec, library, batches, tools)
            if difference := first_difference(replies):
                return Check(cpu, chip, "failed", difference)
            check = Check(cpu, chip, "passed", _coverage(batches), sum(map(len, batches)))
            if board and isinstance(tools, Avr):
                return _measured(check, spec, replies, tools, board)
        except UnavailableError as error:
            return Check(cpu, chip, "not run", str(error))
        except ToolError as error:
            return Check(cpu, chip, "failed", str(error))
    return check


Replies = list[tuple[Batch, Array]]


def run_batches(spec: ModelSpec, library: Path, batches: list[Batch], tools: Host) -> Replies:
    driver = render("verify/driver.c", spec, calls=protocol.distinct_calls(batches))
    replies = tools.run(library, driver, protocol.requests(batches))
    if len(replies) != protocol.reply_bytes(batches):
        raise ToolError("the C does not have the shape that model.json describes")
    return list(protocol.split_replies(batches, replies))


def first_difference(replies: Replies) -> str | None:
    return next(filter(None, (batch.first_difference(got) for batch, got in replies)), None)


def _coverage(batches: list[Batch]) -> str:
    kinds = ", ".join(f"{len(b):,} {b.rows}" for b in batches if b.name == "predict")
    return f"{sum(map(len, batches)):,} calls on {kinds} rows"


def _measured(check: Check, spec: ModelSpec, replies: Replies, tools: Avr, board: Board) -> Check:
    costs = {}
    empty_flash, empty_ram = tools.size([])
    for name in dict.fromkeys(batch.name for batch, _ in replies if batch.ordinary):
        ordinary = np.concatenate([r for b, r in replies if b.name == name and b.ordinary])
        every = np.concatenate([records for batch, records in replies if batch.name == name])
        cycles = round(ordinary["cycles"].mean())
        costs[name] = Cost(
            cycles,
            int(every["cycles"].max()),
            round(cycles / board.megahertz, 1),
            int(every["stack"].max()),
            tools.size([f"{spec.name}_{name}"])[0] - empty_flash,
        )
    flash, ram = tools.size([f"{spec.name}_{batch.name}" for batch, _ in replies])
    stack = max(int(records["stack"].max()) for _, records in replies)
    footprint = Footprint(flash - empty_flash, ram - empty_ram + struct_bytes(spec), stack)
    return replace(check, costs=costs, footprint=footprint)
