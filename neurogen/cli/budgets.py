"""The part of a summary that says whether a model fits each board, and how fast it is there."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from neurogen.boards import Board
from neurogen.cli.summary import Summary
from neurogen.codegen import budget
from neurogen.codegen.background import Background
from neurogen.codegen.render import boards_of
from neurogen.codegen.sketch import answer_calls, learn_calls
from neurogen.codegen.timing import estimate_cycles
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import Cost
from neurogen.verifying.deadlines import Deadline, basis_of, deadline, max_rate, work_of
from neurogen.verifying.verify import Check

_ENDING = "at most from a recording's end to its answer"


def add_boards(summary: Summary, spec: ModelSpec, checks: Sequence[Check] = ()) -> None:
    """By what `checks` measured, or else by estimates."""
    for board in (board for board in boards_of(spec) if board.listed):
        check = next((it for it in checks if it.footprint and it.chip == board.chip), None)
        used = budget.usage(
            spec, board, (check and check.footprint) or budget.estimate(spec, board)
        )
        times = _measured(spec, board, check) if check else _estimated(spec, board)
        costs = check.costs if check else {}
        basis, due = basis_of(costs), deadline(spec, board, costs)
        if spec.frontend and spec.frontend.rest:
            times[_ENDING] = round(_ending(spec, board, costs, due), 1)
        facts = {"id": board.id, **asdict(used), "microseconds": times, "basis": basis}
        summary.facts.setdefault("boards", []).append(facts)
        summary.say("Memory", _memory(board, used, measured=bool(check) and board.overhead.linked))
        speeds = [f"{_duration(time)} {job}" for job, time in times.items()]
        if due:
            summary.facts.setdefault("deadlines", []).append(asdict(due))
            speeds.append(_share(due, used))
        elif spec.frontend:
            speeds.append(f"up to {max_rate(spec, board, costs):,} Hz")
        if speeds:
            summary.say("Speed", f"{board.id}: {', '.join(speeds)} ({basis})")


def _ending(
    spec: ModelSpec, board: Board, costs: Mapping[str, Cost], due: Deadline | None
) -> float:
    if due:
        return due.answer_microseconds
    work = work_of(spec, board, costs)
    return (work.last + work.answer) / board.megahertz


def _share(due: Deadline, used: budget.Usage) -> str:
    if not due.queue:
        share = due.worst_microseconds / due.period
        return f"at worst {share:.0%} of the {_duration(due.period)} between samples"
    how = "sampling in the background" + " by the Sampler example" * used.console
    return f"{due.busy:.0%} of the CPU at {1e6 / due.period:,.6g} Hz, {how}"


def _memory(board: Board, used: budget.Usage, measured: bool) -> str:
    fit = f"fits {board.id}" if used.fits else f"too big for {board.id}"
    amounts = (
        f"flash {used.flash:,} of {used.max_flash:,} B, "
        f"RAM {used.ram:,} of {board.ram:,}, stack {used.stack:,}"
    )
    saving = "; it cannot save what it learns" * (used.can_save is False)
    return f"sketch {fit}{' by estimate' * (not measured)}: {amounts}{saving}"


def _measured(spec: ModelSpec, board: Board, check: Check) -> dict[str, float]:
    """From readings in their own units, as the Arduino class goes."""
    encoding = [] if spec.frontend else ["encode"]
    jobs = {"a sample": ["stream_push"] if spec.frontend else list(spec.head.sample_calls)}
    if answering := answer_calls(spec):
        jobs["an answer"] = encoding + answering
        jobs["to learn"] = (encoding + learn_calls(spec)) * bool(spec.rule)
    times = {
        job: round(sum(check.costs[call].mean for call in calls) / board.megahertz, 1)
        for job, calls in jobs.items()
        if calls and set(calls) <= set(check.costs)
    }
    if (plan := Background.of(spec, board, spec.sample_rate)) and plan.is_main:
        usual = work_of(spec, board, check.costs, plan.in_blocks).usual
        times["a sample"] = round(usual / board.megahertz, 1)
    return times


def _estimated(spec: ModelSpec, board: Board) -> dict[str, float]:
    job = "to learn" if spec.rule else "an answer"
    time = round(estimate_cycles(spec, board) / board.megahertz, 1)
    return {f"{job} once its inputs are encoded": time} if answer_calls(spec) else {}


def _duration(microseconds: float) -> str:
    return f"{microseconds:.3g} us" if microseconds < 999.5 else f"{microseconds / 1000:,.1f} ms"
