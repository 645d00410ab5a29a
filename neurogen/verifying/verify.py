"""Run a library's C on each CPU, and compare everything it does with the reference."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from neurogen.boards import Board
from neurogen.codegen.budget import Footprint
from neurogen.codegen.render import boards_of, render
from neurogen.data.dataset import Dataset
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress
from neurogen.toolchains.cross import Cross
from neurogen.toolchains.host import Host, ToolError, UnavailableError
from neurogen.verifying import protocol
from neurogen.verifying.cases import MAX_ROWS, Cases
from neurogen.verifying.costs import Cost, Replies, cost, footprint
from neurogen.verifying.cpus import places, toolchain
from neurogen.verifying.deadlines import too_slow
from neurogen.verifying.protocol import Batch
from neurogen.verifying.tables import first_table_difference

_INSTANCES = {"learner", "stream"}
_MOST_A_TERM = 40
"""Instructions, in the slowest kernel."""
_MAY_SKEW = 0x80
"""Added to a request whose arrays the driver may put at the least alignment of their types."""


@dataclass(frozen=True)
class Check:
    cpu: str
    chip: str
    status: Literal["passed", "failed", "not run"]
    detail: str
    calls: int = 0
    costs: dict[str, Cost] = field(default_factory=dict)
    footprint: Footprint | None = None
    ran_on: str = ""
    """The simulated chip or emulated core that stood for `chip`."""


@dataclass(frozen=True)
class Verification:
    checks: list[Check]
    left_out: list[Check] = field(default_factory=list)
    """Stand-ins whose tools are missing, where another ran for the same CPU."""

    @property
    def passed(self) -> bool:
        return all(check.status == "passed" for check in self.checks)

    @property
    def failed(self) -> bool:
        """A check that could not run has neither passed nor failed."""
        return any(check.status == "failed" for check in self.checks)

    @property
    def costs(self) -> dict[str, dict[str, Cost]]:
        """By chip, and then by function."""
        return {check.chip: check.costs for check in self.checks if check.costs}

    def __bool__(self) -> bool:
        return self.passed


def verify(
    spec: ModelSpec,
    library: Path,
    data: Dataset | None = None,
    cpus: Sequence[str] = (),
    rows: int = MAX_ROWS,
) -> Verification:
    """Check the C in the folder `library`, by default on the host and the boards' CPUs."""
    wanted = places(spec, cpus)
    with progress("Verifying"), ThreadPoolExecutor() as pool:
        batches = Cases(spec, data, rows).batches()
        checks = list(pool.map(lambda place: _check(spec, library, batches, *place), wanted))
    if any(c.status == "passed" for c in checks) and (
        edit := first_table_difference(spec, library)
    ):
        checks.append(Check("source", "", "failed", edit))
    complaints = too_slow(spec, Verification(checks).costs, estimates=False)
    checks += [Check("deadline", "", "failed", it) for it in complaints]
    covered = {c.cpu for c in checks if c.status != "not run"} - {b.cpu for b in boards_of(spec)}
    left_out = [c for c in checks if c.status == "not run" and c.cpu in covered]
    return Verification([c for c in checks if c not in left_out], left_out)


def _check(
    spec: ModelSpec, library: Path, batches: list[Batch], cpu: str, board: Board | None
) -> Check:
    check = Check(cpu, board.chip if board else "", "passed", _coverage(batches))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            tools = toolchain(cpu, check.chip, Path(scratch))
            check = replace(check, ran_on=tools.description)
            replies = run_batches(spec, library, batches, tools)
            if difference := first_difference(replies):
                return replace(check, status="failed", detail=difference)
            check = replace(check, calls=sum(map(len, batches)))
            if board and isinstance(tools, Cross):
                timed = dict.fromkeys(batch.name for batch in batches if batch.ordinary)
                costs = {name: cost(spec, name, replies, tools, board.megahertz) for name in timed}
                return replace(check, costs=costs, footprint=footprint(spec, replies, tools))
        except UnavailableError as error:
            return replace(check, status="not run", detail=str(error))
        except ToolError as error:
            return replace(check, status="failed", detail=str(error))
    return check


def run_batches(spec: ModelSpec, library: Path, batches: list[Batch], tools: Host) -> Replies:
    calls = protocol.distinct_calls(batches)
    numbers = {call.name: number for number, call in enumerate(calls)}
    entries = (it for name, it in spec.program.entry_points.items() if name in numbers)
    instances = sorted({it.type for entry in entries for it in entry.arguments} & _INSTANCES)
    driver = render("verify/driver.c", spec, calls=calls, instances=instances, may_skew=_MAY_SKEW)
    requests = (b.request(numbers[b.name] + (0 if b.ordinary else _MAY_SKEW)) for b in batches)
    tools = replace(tools, runaway=tools.runaway + _MOST_A_TERM * spec.terms)
    replies = tools.run(library, driver, b"".join(requests))
    if len(replies) != protocol.reply_bytes(batches):
        raise ToolError("the C does not have the shape that model.json describes")
    return list(protocol.split_replies(batches, replies))


def first_difference(replies: Replies) -> str | None:
    return next(filter(None, (batch.first_difference(got) for batch, got in replies)), None)


def _coverage(batches: list[Batch]) -> str:
    name = "predict" if any(b.name == "predict" for b in batches) else "decode"
    kinds = ", ".join(f"{len(b):,} {b.rows}" for b in batches if b.name == name)
    return f"{sum(map(len, batches)):,} calls on {kinds} rows"
