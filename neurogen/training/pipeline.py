"""Train, score on rows that training never saw, and keep the narrowest formats that hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.model.evaluation import Evaluation, Score
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec
from neurogen.training.checks import check_job, for_task, no_better_than_guessing, without_glitches
from neurogen.training.clusters import with_clusters
from neurogen.training.evidence import evidence
from neurogen.training.fitting import Fit
from neurogen.training.framing import Framing, split
from neurogen.training.holdout import LEAST_ROWS, held_out, spares_rows
from neurogen.training.novelty import LEAST_NORMAL_ROWS
from neurogen.training.options import LIMITS, Options
from neurogen.training.provenance import with_provenance
from neurogen.training.rates import with_rate
from neurogen.training.scoring import (
    compare_adapting,
    compare_frozen,
    falls_short,
    with_last_value,
)
from neurogen.training.selection import Candidate, Weigh, compare, sizes_to_try, winner
from neurogen.training.sequences import parts, with_run_up
from neurogen.training.trained import Trained
from neurogen.training.widths import candidates


@dataclass(frozen=True)
class Outcome:
    spec: ModelSpec
    fit: Fit
    warnings: list[str]
    data: Dataset
    """The rows as the network saw them."""
    candidates: Sequence[Candidate] = ()
    why: str = ""


def train(
    log: Dataset, options: Options, test: Dataset | None = None, weigh: Weigh | None = None
) -> Outcome:
    """`weigh` says what a model takes of its boards, and whether that is too much."""
    framing = Framing.of(log, for_task(log, options))
    data, options, exam = framing.data, framing.options, test and framing.cut(test)
    joined = weigh and (lambda spec: weigh(framing.joined(spec)))
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data = with_clusters(data, options) if data.task == "cluster" else data
        sizes = sizes_to_try(options)
        first = replace(options, hidden=sizes[0], auto=False)
        doubts = check_job(data, options if len(sizes) > 1 else first)
        rows, (data, left_out) = data, without_glitches(data, options)
        title, seen, exam = ("the test file", data, exam) if exam else _split(data, options)
        found, why = compare(seen, options, joined), ""
        while True:
            chosen, why = winner(found, bool(data.labels)) if found else (None, "")
            outcome = _fit(
                data, replace(first, hidden=chosen.hidden) if chosen else first, title, seen, exam
            )
            size = joined and joined(outcome.spec)
            if not chosen or not size or not size.excess:
                break
            # Trained on all the rows, it needed wider formats than it was judged at.
            found[found.index(chosen)] = replace(chosen, size=size, score=None)
    if size and size.excess and any(getattr(options, limit) for limit in LIMITS):
        raise InputError(f"The model {size.excess}.")
    spec = with_provenance(framing.joined(outcome.spec), log, options.sample_rate)
    warnings = [*doubts, *left_out, *outcome.fit.warnings, *outcome.warnings]
    return Outcome(spec, outcome.fit, warnings, rows, found, why)


def _split(data: Dataset, options: Options) -> tuple[str, Dataset, Dataset]:
    """Return what the score will be from, the rows to train on for it, and the rows to score."""
    if isinstance(data, Frames):
        title, (kept, held) = "later rows" if data.channels else "held-out windows", split(data)
    elif options.feedback and len(data) >= LEAST_ROWS:
        held = parts(data, 5) == 4
        return "later rows", data.parted(~held), with_run_up(data, held)
    else:
        held = held_out(len(data), data.targets[:, 0] if data.labels else None)
        title, held = "held-out rows", held & spares_rows(data.inputs)
        kept = ~held
    too_few = data.task == "anomaly" and kept.sum() < LEAST_NORMAL_ROWS
    if not held.any() or too_few or data.task == "cluster":
        return "its own training rows", data, data
    return title, data[kept], data[held]


def _fit(data: Dataset, options: Options, title: str, seen: Dataset, exam: Dataset) -> Outcome:
    shipped = Trained.on(data, options)
    # Tracing changes the defaults of training, so the twin is traced too, to no one.
    silent = replace(options, trace=options.trace and (lambda _: None))
    return finish(shipped, title, shipped if seen is data else Trained.on(seen, silent), exam)


def finish(shipped: Trained, scored_on: str, scored: Trained, exam: Dataset) -> Outcome:
    """Choose the formats and the rate. `scored` is the twin of `shipped` that never saw `exam`."""
    data, options, warnings = shipped.data, shipped.options, []
    for width, spec in candidates(shipped):
        twin = spec if scored is shipped else scored.to_fixed_point(width)
        frozen, holds = compare_frozen(scored, twin, exam, slack=1.6)
        if holds and compare_frozen(shipped, spec, shipped.measured_rows())[1]:
            break
    run, exam = exam, exam if exam is data else exam[~np.isnan(exam.targets[:, 0])]
    if falls_short(frozen, exam):
        warnings.append(
            "Fixed point scores worse than float even at 32 bits. Readings beyond a column's "
            "limits (see --range), or with over 7 significant digits, can cause that."
        )
    telling = options.epochs != 0 and (len(exam) >= 20 or exam is data)
    if telling and not shipped.fit.warnings and no_better_than_guessing(frozen, exam):
        warnings.append("The model is no better than a constant. Check --inputs, or try --hidden.")

    if isinstance(exam, Frames) and exam.channels and not exam.labels:
        frozen = with_last_value(frozen, exam)
        if all(score.fixed_point >= (score.last_value or 0) for score in frozen):
            warnings.append(
                "Repeating the target's last value does as well as this model, or better."
            )

    adapting, learning = list[Score](), None
    if spec.learning:
        spec = with_rate(spec, data, options, scored.data)
        twin = twin.replace(learning=spec.learning)
        adapting, learning = compare_adapting(twin, run, options.reference_every)
    evaluation = {"scored_on": scored_on, "rows": len(exam), "frozen": frozen, "adapting": adapting}
    evaluation |= evidence(twin, run, data, shipped.fit.history, learning)
    return Outcome(
        spec.replace(evaluation=Evaluation.model_validate(evaluation)), shipped.fit, warnings, data
    )
