"""Train, score on rows that training never saw, and keep the narrowest formats that hold."""

from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.model.frames import Frames
from neurogen.model.spec import Evaluation, ModelSpec
from neurogen.training.checks import check_job, for_task, no_better_than_guessing, without_glitches
from neurogen.training.fitting import Fit
from neurogen.training.framing import Framing, split
from neurogen.training.holdout import held_out
from neurogen.training.novelty import LEAST_NORMAL_ROWS
from neurogen.training.options import Options
from neurogen.training.rates import with_rate
from neurogen.training.scoring import compare_adapting, compare_frozen, falls_short, with_last_value
from neurogen.training.trained import Trained
from neurogen.training.widths import candidates


@dataclass(frozen=True)
class Outcome:
    spec: ModelSpec
    fit: Fit
    warnings: list[str]
    data: Dataset
    """The rows as the network saw them."""


def train(log: Dataset, options: Options, test: Dataset | None = None) -> Outcome:
    framing = Framing.of(log, for_task(log, options))
    data, options = framing.data, framing.options
    doubts = check_job(data, options)
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data, left_out = without_glitches(data, options)
        shipped = Trained.on(data, options)
        if test:
            outcome = finish(shipped, "the test file", shipped, framing.cut(test))
        else:
            outcome = finish(shipped, *_exam(shipped))
    spec = framing.joined(outcome.spec).replace(unsure=options.unsure or None)
    warnings = [*doubts, *left_out, *shipped.fit.warnings, *outcome.warnings]
    return Outcome(spec, outcome.fit, warnings, framing.data)


def _exam(shipped: Trained) -> tuple[str, Trained, Dataset]:
    """Hold some rows out. Return what they are, a twin that never saw them, and those rows."""
    data, options = shipped.data, shipped.options
    if isinstance(data, Frames):
        title, (kept, held) = "later rows" if data.channels else "held-out windows", split(data)
    else:
        held = held_out(len(data), data.targets[:, 0] if data.labels else None)
        title, kept = "held-out rows", ~held
    if not held.any() or (data.task == "anomaly" and kept.sum() < LEAST_NORMAL_ROWS):
        return "its own training rows", shipped, data
    # Tracing changes the defaults of training, so the twin is traced too, to no one.
    silent = replace(options, trace=options.trace and (lambda _: None))
    return title, Trained.on(data[kept], silent), data[held]


def finish(shipped: Trained, scored_on: str, scored: Trained, exam: Dataset) -> Outcome:
    """Choose the formats and the rate. `scored` is the twin of `shipped` that never saw `exam`."""
    data, options, warnings = shipped.data, shipped.options, []
    for width, spec in candidates(shipped):
        twin = spec if scored is shipped else scored.to_fixed_point(width)
        frozen, holds = compare_frozen(scored, twin, exam, slack=1.6)
        if holds and compare_frozen(shipped, spec, shipped.measured_rows())[1]:
            break
    if falls_short(frozen, exam):
        warnings.append(
            "Fixed point scores worse than float even at 32 bits. Readings beyond a column's "
            "limits (see --range), or with over 7 significant digits, can cause that."
        )
    telling = options.epochs != 0 and (len(exam) >= 20 or exam is data)
    if telling and not shipped.fit.warnings and no_better_than_guessing(frozen, exam):
        warnings.append("The model is no better than a constant. Check --inputs, or add --hidden.")

    if isinstance(exam, Frames) and exam.channels and not exam.labels:
        frozen = with_last_value(frozen, exam)
        if all(score.fixed_point >= (score.last_value or 0) for score in frozen):
            warnings.append("Repeating the target's last value does as well as this model.")

    adapting = []
    if spec.learning:
        spec, diverges = with_rate(spec, data, options)
        if diverges:
            warnings.append(diverges)
        else:
            twin = twin.replace(learning=spec.learning)
            adapting = compare_adapting(twin, exam, options.reference_every)
    evaluation = {"scored_on": scored_on, "rows": len(exam), "frozen": frozen, "adapting": adapting}
    return Outcome(
        spec.replace(evaluation=Evaluation.model_validate(evaluation)), shipped.fit, warnings, data
    )
