"""Whether a board is done with each sample of a filter or a stream before the next."""

from collections.abc import Mapping
from dataclasses import dataclass

from neurogen.boards import BOARDS, Board
from neurogen.codegen import budget, sketch
from neurogen.codegen.render import boards_of
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import Cost

_BASES = {
    "cycles": "simulated",
    "modelled_cycles": "modelled",
    "instructions": "at one instruction a cycle",
}
ESTIMATED = "estimated"
_LOOP_CYCLES, _CYCLES_PER_CHARACTER, _CYCLES_PER_DIGIT = 700, 200, 1000
"""What Stream.ino spends around the model on an Uno, where it is slowest."""
_FAST_BOARDS = "esp32dev", "blackpill_f411ce", "pico"
ESTIMATE_MARGIN = 2
"""An estimate errs on the slow side, so it refuses only what it finds this many times too slow."""


@dataclass(frozen=True)
class Deadline:
    board: str
    worst_microseconds: float
    period: float
    basis: str

    @property
    def missed(self) -> bool:
        margin = ESTIMATE_MARGIN if self.basis == ESTIMATED else 1
        return self.worst_microseconds > margin * self.period


def _stream_microseconds(spec: ModelSpec, board: Board, model_cycles: float) -> float:
    """Stream.ino's slowest pass: it reads its pins, pushes, answers and prints."""
    line = sketch.line_length(spec)
    printing = line * _CYCLES_PER_CHARACTER + sketch.number_length(spec) * _CYCLES_PER_DIGIT
    waiting = max(line - board.serial_buffer, 0) * 1e6 / sketch.BYTES_PER_SECOND
    pins = min(len(sketch.analog_numbers(spec)), len(board.pins.analog))
    computing = (model_cycles + printing + _LOOP_CYCLES) / board.megahertz
    return pins * board.analog_read_microseconds + computing + waiting


def slowest_sample(spec: ModelSpec, board: Board, costs: Mapping[str, Cost]) -> float:
    """In microseconds. With no `costs`, a stream's is estimated, on the slow side."""
    if not spec.frontend:
        return sum(costs[call].worst for call in spec.head.sample_calls) / board.megahertz
    calls = sketch.calls_to_answer(spec)
    if costs:
        return _stream_microseconds(spec, board, sum(costs[call].worst for call in calls))
    runs = sum(call in spec.program.functions or call == "learner_adapt" for call in calls)
    passes = min(runs, 2)  # The estimate for a learner is already that of an update.
    cycles = budget.estimate_push_cycles(spec, board) + passes * budget.estimate_cycles(spec, board)
    return _stream_microseconds(spec, board, cycles)


def basis_of(costs: Mapping[str, Cost]) -> str:
    return _BASES[next(iter(costs.values())).timed_by] if costs else ESTIMATED


def max_rate(microseconds: float) -> int:
    return int(1e6 / microseconds)


def keeps_up(spec: ModelSpec, board: Board, rate: float) -> bool:
    """By the estimate."""
    return slowest_sample(spec, board, {}) * rate <= 1e6


def deadline(spec: ModelSpec, board: Board, costs: Mapping[str, Cost]) -> Deadline | None:
    """None if there is no rate to keep, or a filter that was not measured."""
    rate = sketch.sample_rate(spec)
    if not (rate and board.listed and (costs or spec.frontend)):
        return None
    return Deadline(board.id, slowest_sample(spec, board, costs), 1e6 / rate, basis_of(costs))


def missed_deadlines(spec: ModelSpec, costs: Mapping[str, Mapping[str, Cost]]) -> list[Deadline]:
    """Among the model's boards, given the costs that were measured on each chip."""
    found = (deadline(spec, board, costs.get(board.chip, {})) for board in boards_of(spec))
    return [it for it in found if it and it.missed]


def too_slow(spec: ModelSpec, missed: Deadline) -> str:
    """What is wrong, and what to do."""
    if not spec.frontend:
        return (
            f"{missed.board} cannot keep up with this --sample-rate. Lower it, "
            "or use a faster --board or a smaller filter."
        )
    faster = [
        board.id
        for board in map(BOARDS.__getitem__, _FAST_BOARDS)
        if board.id != missed.board and keeps_up(spec, board, 1e6 / missed.period)
    ]
    if not faster and BOARDS[missed.board].megahertz < BOARDS[_FAST_BOARDS[0]].megahertz:
        faster = [f"{_FAST_BOARDS[0]}, the fastest"]
    ways = [f"use --board {' or '.join(faster)}"] * bool(faster)
    ways += [
        f"use {budget.to_shrink(spec)}",
        f"record at up to {max_rate(missed.worst_microseconds):,} Hz",
    ]
    return (
        f"{missed.board} cannot keep up with {1e6 / missed.period:,.6g} samples a second: one "
        f"comes every {missed.period:,.4g} us, and one that ends in an answer takes "
        f"{missed.worst_microseconds:,.0f} us ({missed.basis}). Either {'; or '.join(ways)}. "
        "If the log has another rate, give --sample-rate. "
        "To sample in the background yourself, use `train` and then `generate`."
    )


def check_deadlines(spec: ModelSpec, costs: Mapping[str, Mapping[str, Cost]]) -> None:
    """Refuse a stream that one of its boards cannot keep up with."""
    if spec.frontend and (missed := missed_deadlines(spec, costs)):
        raise InputError(too_slow(spec, missed[0]))
