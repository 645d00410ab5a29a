"""Train, score on rows that training never saw, and keep the narrowest formats that hold."""

from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.model.spec import Evaluation, ModelSpec
from neurogen.training.checks import check_job, no_better_than_guessing, without_glitches
from neurogen.training.fitting import Fit
from neurogen.training.holdout import held_out
from neurogen.training.options import Options
from neurogen.training.rates import with_rate
from neurogen.training.scoring import compare_adapting, compare_frozen, falls_short
from neurogen.training.trained import Trained
from neurogen.training.widths import candidates


@dataclass(frozen=True)
class Outcome:
    spec: ModelSpec
    fit: Fit
    warnings: list[str]


def train(data: Dataset, options: Options, test: Dataset | None = None) -> Outcome:
    doubts = check_job(data, options)
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data, left_out = without_glitches(data, options)
        shipped = Trained.on(data, options)
        held = held_out(len(data), data.targets[:, 0] if data.labels else None)
        if test:
            outcome = finish(shipped, "the test file", shipped, test)
        elif held.any():
            # Tracing changes the defaults of training, so the twin is traced too, to no one.
            silent = replace(options, trace=options.trace and (lambda _: None))
            outcome = finish(shipped, "held-out rows", Trained.on(data[~held], silent), data[held])
        else:
            outcome = finish(shipped, "its own training rows", shipped, data)
    return replace(outcome, warnings=[*doubts, *left_out, *shipped.fit.warnings, *outcome.warnings])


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
        spec.replace(evaluation=Evaluation.model_validate(evaluation)), shipped.fit, warnings
    )
