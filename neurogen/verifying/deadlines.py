"""Whether a board keeps up with the samples of a filter or a stream."""

from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass

from neurogen.boards import BOARDS, Board
from neurogen.codegen import budget, sketch
from neurogen.codegen.background import MAX_BUSY, Background
from neurogen.codegen.render import boards_of
from neurogen.codegen.timing import Pace, Work, polled_pace
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import Cost

_BASES = {
    "cycles": "simulated",
    "modelled_cycles": "modelled",
    "instructions": "at one instruction a cycle",
}
ESTIMATED = "estimated"
_FAST_BOARDS = "esp32dev", "blackpill_f411ce", "pico"
ESTIMATE_MARGIN = 2
"""An estimate errs on the slow side, so it refuses only what it finds this many times too slow."""
_RATES = range(1, 2**24)


@dataclass(frozen=True)
class Deadline:
    """A sketch's `Pace` on a board, in microseconds."""

    board: str
    period: float
    basis: str
    mean_microseconds: float
    worst_microseconds: float
    answer_microseconds: float
    load: float
    queue: int
    """The samples that can wait. It is 0 unless they are taken in the background."""

    @property
    def missed(self) -> bool:
        return self.load > (ESTIMATE_MARGIN if self.basis == ESTIMATED else 1)

    @property
    def busy(self) -> float:
        """The share of the CPU."""
        return self.mean_microseconds / self.period


def work_of(
    spec: ModelSpec, board: Board, costs: Mapping[str, Cost], in_blocks: bool = False
) -> Work:
    """With no `costs`, it is estimated."""
    if not costs:
        return Work.estimate(spec, board, in_blocks)
    assert spec.frontend
    push = costs["stream_push_pcm" if in_blocks else "stream_push"]
    inner = push.worst_unfilled or 0
    # No push that was run may have ended a recording at its slowest.
    ending = inner + costs["stream_finish"].worst if spec.frontend.finishes else 0
    answer = sum(costs[call].worst for call in sketch.calls_to_answer(spec))
    usual = push.mean / (sketch.block_length(spec) if in_blocks else 1)
    return Work(usual, inner, max(push.worst, ending), answer)


def _at(spec: ModelSpec, board: Board, costs: Mapping[str, Cost], rate: float) -> Deadline:
    """That of Stream.ino if it will do, since only it can read sensors on a bus."""

    def of(pace: Pace, queue: int = 0) -> Deadline:
        times = pace.usual, pace.slowest, pace.answer
        return Deadline(board.id, 1e6 / rate, basis_of(costs), *times, pace.load, queue)

    if not spec.frontend:
        time = sum(costs[call].worst for call in spec.head.sample_calls) / board.megahertz
        return of(Pace(time, time, time, time * rate / 1e6))
    polled = polled_pace(spec, board, work_of(spec, board, costs), rate)
    plan = Background.of(spec, board, rate)
    if not plan or (polled.load <= 1 and not plan.is_main):
        return of(polled)
    return of(plan.pace(work_of(spec, board, costs, plan.in_blocks)), plan.queue)


def basis_of(costs: Mapping[str, Cost]) -> str:
    return _BASES[next(iter(costs.values())).timed_by] if costs else ESTIMATED


def max_rate(spec: ModelSpec, board: Board, costs: Mapping[str, Cost]) -> int:
    return bisect(_RATES, False, key=lambda rate: _at(spec, board, costs, rate).load > 1)


def keeps_up(spec: ModelSpec, board: Board, rate: float) -> bool:
    """By the estimate. `budget.usage` counts the queue that it takes, at the model's own rate."""
    return _at(spec, board, {}, rate).load <= 1


def deadline(spec: ModelSpec, board: Board, costs: Mapping[str, Cost]) -> Deadline | None:
    """None if there is no rate to keep, or a filter that was not measured."""
    rate = sketch.sample_rate(spec)
    if not (rate and board.listed and (costs or spec.frontend)):
        return None
    return _at(spec, board, costs, rate)


def too_slow(
    spec: ModelSpec, costs: Mapping[str, Mapping[str, Cost]], *, estimates: bool = True
) -> list[str]:
    """What is wrong and what to do, for each of the model's boards that cannot keep up.

    `costs` are by chip. A board that has none is passed over, unless `estimates` count.
    """
    measured = ((board, costs.get(board.chip, {})) for board in boards_of(spec))
    return [
        _complaint(spec, board, its_costs, due)
        for board, its_costs in measured
        if (its_costs or estimates) and (due := deadline(spec, board, its_costs)) and due.missed
    ]


def _cause(due: Deadline) -> str:
    if not due.queue:
        slowest = due.worst_microseconds
        slowest = slowest if slowest > due.period else due.answer_microseconds
        return f"the slowest takes {slowest:,.0f} us"
    if due.busy > MAX_BUSY:
        return f"they would take {due.busy:.0%} of its time, of which {MAX_BUSY:.0%} can be spared"
    if (waiting := due.worst_microseconds / due.period) > due.queue / 2:
        return f"{waiting:,.0f} come during an answer, which is too many for its queue"
    return "its ADC is not that fast"


def _complaint(spec: ModelSpec, board: Board, costs: Mapping[str, Cost], due: Deadline) -> str:
    if not spec.frontend:
        return (
            f"{board.id} cannot keep up with this --sample-rate. Lower it, "
            "or use a faster --board or a smaller filter."
        )
    rate, others = 1e6 / due.period, (BOARDS[it] for it in _FAST_BOARDS if it != board.id)
    faster = [it.id for it in others if keeps_up(spec, it, rate)]
    if not faster and board.megahertz < BOARDS[_FAST_BOARDS[0]].megahertz:
        faster = [f"{_FAST_BOARDS[0]}, the fastest"]
    ways = [f"use --board {' or '.join(faster)}"] * bool(faster)
    ways += [
        f"use {budget.to_shrink(spec)}",
        f"record at up to {max_rate(spec, board, costs):,} Hz",
    ]
    own = " To sample in the background yourself, use `train` and then `generate`."
    return (
        f"{board.id} cannot keep up with {rate:,.6g} samples a second: one comes every "
        f"{due.period:,.4g} us, and {_cause(due)} ({due.basis}). Either {'; or '.join(ways)}. "
        f"If the log has another rate, give --sample-rate.{own * (not due.queue)}"
    )


def check_deadlines(spec: ModelSpec, costs: Mapping[str, Mapping[str, Cost]]) -> None:
    """Refuse a stream that one of its boards cannot keep up with."""
    if spec.frontend and (complaints := too_slow(spec, costs)):
        raise InputError(complaints[0])
