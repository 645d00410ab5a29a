"""What a model would take of a board, set against the board and the user's own limits."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import compress
from operator import or_
from pathlib import Path

from neurogen.boards import Board
from neurogen.codegen import budget
from neurogen.codegen.budget import DoesNotFitError, Footprint
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import boards_of, source_files
from neurogen.codegen.sketch import answer_calls, learn_calls
from neurogen.codegen.timing import Work
from neurogen.model.spec import ModelSpec
from neurogen.training.features.room import Strain
from neurogen.training.options import Options
from neurogen.training.selection.sizes import Size
from neurogen.verifying.cases import MAX_ROWS
from neurogen.verifying.deadlines import ESTIMATE_MARGIN, keeps_up
from neurogen.verifying.verify import verify

_CANDIDATE_ROWS = 40
_PROMPT_MICROSECONDS = 50_000
"""An answer that comes this soon after a gesture seems to come at once."""
_TIME_MARGIN = 1.03
"""For the sketch's own reading and printing."""


def _measure(spec: ModelSpec, board: Board) -> tuple[Footprint, float] | None:
    """The footprint and the slowest call's cycles, if this machine can run the board's CPU."""
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), source_files(spec))
        rows = MAX_ROWS if spec.evaluation else _CANDIDATE_ROWS
        alone = spec.replace(boards=[board.name])
        check = verify(alone, Path(scratch), None, [board.cpu], rows).checks[0]
    if not check.footprint:
        return None
    calls = (learn_calls(spec)[-1:] or answer_calls(spec))[0], "stream_push"
    return check.footprint, sum(check.costs[call].worst for call in calls if call in check.costs)


def _excess(spec: ModelSpec) -> str | None:
    """Why `generate` would refuse it."""
    try:
        for board in boards_of(spec):
            budget.check_fit(spec, board, budget.estimate(spec, board))
    except DoesNotFitError as error:
        return error.excess
    return None


def suits_boards(spec: ModelSpec) -> bool:
    """Whether it fits its boards, by default an Uno, and they can save it and keep up with it."""
    return not _excess(spec) and _keeps_up(spec, spec.sample_rate)


def first_that_suits(specs: Iterable[ModelSpec]) -> ModelSpec:
    """With a console to teach it by, if any has room. If none suits, the first may suit a larger
    board."""
    tried = []
    for spec in specs:
        if suits_boards(spec) and budget.console_fits(spec):
            return spec
        tried.append(spec)
    return next(filter(suits_boards, tried), tried[0])


def _keeps_up(spec: ModelSpec, rate: float | None, slack: float = 1) -> bool:
    boards = (board for board in boards_of(spec) if board.listed and spec.frontend)
    return not rate or all(keeps_up(spec, board, rate / slack) for board in boards)


def _drawback(spec: ModelSpec) -> str | None:
    return _excess(spec) or (None if budget.console_fits(spec) else "leaves no room for a console")


def _over_limits(
    used: Footprint, microseconds: float, options: Options
) -> list[tuple[float, str, str, float]]:
    needs = (
        (used.flash, "bytes of flash", "--max-flash", options.max_flash),
        (used.ram + used.stack, "bytes of RAM", "--max-ram", options.max_ram),
        (microseconds, "us a call", "--max-time", options.max_time),
    )
    return [
        (needed, unit, option, limit)
        for needed, unit, option, limit in needs
        if limit and needed > limit
    ]


def _on(spec: ModelSpec, board: Board, options: Options, excess: str | None) -> Size:
    used, cycles, measured = budget.estimate(spec, board), budget.estimate_cycles(spec, board), None
    # Running each candidate takes seconds, so it is done only to hold one to a limit.
    if options.has_limits and not excess and board.listed and (measured := _measure(spec, board)):
        used, cycles = measured
    time, about = cycles / (board.megahertz or 16), "" if measured else "about "
    size = Size(used.flash, used.ram + used.stack, round(time, 1), bool(measured))
    overs = [
        f"needs {about}{needed:,.0f} {unit} on {board.id}, and {option} is {limit:,.0f}"
        for needed, unit, option, limit in _over_limits(used, time, options)
    ]
    if overs and not excess:
        excess = f"{'; it '.join(overs)}. Use {budget.to_shrink(spec)}, or allow it more"
    return replace(size, excess=excess)


class Sizer:
    """Weighs the candidates for one job, of which the smallest must come first.

    If that one suits the boards, by default an Uno, so must the others. If it does not, only
    boards that the user named bind them, since the model may be meant for a larger one.
    """

    def __init__(self, options: Options, log_rate: float | None = None) -> None:
        self._options, self._rate = options, options.sample_rate or log_rate
        self._smallest: ModelSpec | None = None

    def strain(self, spec: ModelSpec, at_best: bool) -> Strain:
        """What is amiss with a stream's model, on any of its boards."""
        spec = spec.model_copy(update={"sample_rate": self._rate})
        options, boards = self._options, [it for it in boards_of(spec) if it.listed]
        used = budget.estimate(spec)
        works = [(Work.estimate(spec, it), it.megahertz) for it in boards]
        time = max(((it.last + it.answer) / megahertz for it, megahertz in works), default=0)
        is_over = bool(_over_limits(used, time, options))
        if is_over and at_best:
            is_over = any(_on(spec, it, options, None).excess for it in boards_of(spec))
        found = {
            Strain.LATE: time * _TIME_MARGIN > (options.max_time or _PROMPT_MICROSECONDS),
            Strain.NO_CONSOLE: not budget.console_fits(spec),
            Strain.TOO_SLOW: not _keeps_up(spec, self._rate, ESTIMATE_MARGIN if at_best else 1),
            Strain.TOO_BIG: is_over or _excess(spec),
        }
        return reduce(or_, compress(found, found.values()), Strain.NONE)

    def __call__(self, spec: ModelSpec) -> Size:
        self._smallest = self._smallest or spec
        spec = spec.model_copy(update={"sample_rate": self._rate})  # The queue follows from it.
        larger = spec.shape != self._smallest.shape
        if larger and not _drawback(self._smallest):
            excess = _drawback(spec)
        else:
            excess = _excess(spec) if self._options.boards else None
        could_keep_up = larger and _keeps_up(self._smallest, self._rate, ESTIMATE_MARGIN)
        if could_keep_up and not _keeps_up(spec, self._rate):
            excess = excess or "could not keep up with the samples"
        sizes = [_on(spec, board, self._options, excess) for board in boards_of(spec)]
        return replace(sizes[0], excess=next((it.excess for it in sizes if it.excess), None))
