"""Train, score on rows that training never saw, and keep the narrowest formats that hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.model.evaluation import Evaluation, ScoredOn
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec
from neurogen.model.verdict import shortcomings
from neurogen.training import chance, evidence
from neurogen.training.checks import check_job, for_task
from neurogen.training.clusters import with_clusters
from neurogen.training.fitting import Fit
from neurogen.training.framing import Framing
from neurogen.training.holdout import MIN_ROWS, sample
from neurogen.training.novelty import LEAST_NORMAL_ROWS
from neurogen.training.options import LIMITS, Options
from neurogen.training.outliers import without_glitches
from neurogen.training.provenance import with_provenance
from neurogen.training.quantise import Width
from neurogen.training.rates import with_rate
from neurogen.training.scaling import standardise
from neurogen.training.scoring import REPLAYED_ROWS, Comparison
from neurogen.training.selection import Candidate, Weigh, compare, sizes_to_try, winner
from neurogen.training.shape import host_rule
from neurogen.training.splitting import Fold, Split, can_split, in_time_order, strata_of
from neurogen.training.trained import Trained
from neurogen.training.widths import candidates

_ENOUGH_ROWS, _ENOUGH_LATER_ROWS, _MIN_SPLIT_ROWS, _MAX_SPLIT_ROWS = 1000, 50, 12, 200_000
_SLACK = 1.6
Validation = Sequence[tuple[Trained, Fold]]
"""Models like the final one, each with the rows that it was trained on and those that it wasn't."""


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
    data, options = framing.data, framing.options
    joined = weigh and (lambda spec: weigh(framing.joined(spec)))
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data = with_clusters(data, options) if data.task == "cluster" else data
        sizes = sizes_to_try(options)
        first = replace(options, hidden=sizes[0], auto=False)
        doubts = check_job(data, options if len(sizes) > 1 else first)
        data = without_glitches(data, options.range)
        in_order = in_time_order(data, options)
        title, folds = _folds(data, first, in_order, test and framing.cut(test))
        found = compare(folds[0].training, options, joined, in_order)
        while True:
            chosen, why = winner(found, bool(data.labels)) if found else (None, "")
            sized = replace(first, hidden=chosen.hidden) if chosen else first
            # The first fold's training rows chose the size, and the others' tests are among them.
            outcome = _fit(data, sized, title, folds, len(found) if found and folds[1:] else 1)
            size = joined and joined(outcome.spec)
            if not chosen or not size or not size.excess:
                break
            # Trained on all the rows, it needed wider formats than it was judged at.
            found[found.index(chosen)] = replace(chosen, size=size, score=None)
    if size and size.excess and any(getattr(options, limit) for limit in LIMITS):
        raise InputError(f"The model {size.excess}.")
    spec = with_provenance(framing.joined(outcome.spec), log, options.sample_rate)
    warnings = [*outcome.warnings, *outcome.fit.warnings, *doubts]
    return Outcome(spec, outcome.fit, warnings, data, found, why)


def _folds(
    data: Dataset, options: Options, in_order: bool, test: Dataset | None
) -> tuple[ScoredOn, list[Fold]]:
    if test:
        return "the test file", [Fold.of(data, test)]
    # A small table under a named rule is an exercise, whose own rows are what it is about.
    by_rule, rows = host_rule(options) is not None, data
    if can_split(data, MIN_ROWS if by_rule and not isinstance(data, Frames) else _MIN_SPLIT_ROWS):
        if not options.feedback:
            rows = data[sample(len(data), _MAX_SPLIT_ROWS, strata_of(data))]
        least = LEAST_NORMAL_ROWS if data.task == "anomaly" else 0
        # The start of a log may hold nothing to learn, and then later rows cannot be the test.
        for split in (Split.of(rows, options, it) for it in dict.fromkeys([in_order, False])):
            folds = split.folds(1, 1) if by_rule else split.folds(_ENOUGH_ROWS, _ENOUGH_LATER_ROWS)
            if folds := [fold for fold in folds if len(fold.training) >= least]:
                return split.title, folds
    return "its own training rows", [Fold.of(data, data)]


def _fit(
    data: Dataset, options: Options, title: ScoredOn, folds: Sequence[Fold], tries: int
) -> Outcome:
    final = Trained.on(data, options)
    # Tracing changes the defaults of training, so the others are traced too, to no one.
    silent = replace(options, trace=options.trace and (lambda _: None))
    # With another weight penalty they would be another kind of model, more or less sure.
    alike = partial(Trained.on, options=silent, penalty=final.fit.penalty)
    others = (final if it.training is data else alike(it.training) for it in folds)
    return finish(final, title, list(zip(others, folds, strict=True)), tries)


def _may_be_drift(final: Trained) -> bool:
    """If each class was recorded once, a wandering sensor gets every later row right too.

    Its scores give it away, by wandering within a class nearly as far as between them.
    """
    data = final.measured_rows()
    classes = data.targets[:, 0]
    if not final.network.softmax or np.count_nonzero(np.diff(classes)) >= len(data.labels):
        return False
    scores = final.network(final.seen(standardise(data.inputs, final.inputs), data.recordings()))
    scores = scores[:, np.unique(classes).astype(int)]
    return (
        chance.of_scores(classes, scores - scores.mean(axis=1, keepdims=True)) > chance.TOO_LIKELY
    )


def finish(final: Trained, scored_on: ScoredOn, validation: Validation, tries: int = 1) -> Outcome:
    """Choose the formats and the rate, and score the model at those."""
    data, options = final.data, final.options
    order = np.argsort(np.concatenate([fold.rows for _, fold in validation]))

    def compared(specs: Sequence[ModelSpec]) -> Comparison:
        pairs = zip(validation, specs, strict=True)
        parts = [Comparison.frozen(trained, it, fold.test) for (trained, fold), it in pairs]
        return Comparison.joined(parts)[order]

    def like(spec: ModelSpec, width: Width) -> list[ModelSpec]:
        return [spec if it is final else it.to_fixed_point(width) for it, _ in validation]

    for width, spec in candidates(final):
        if Comparison.frozen(final, spec, final.measured_rows()).holds(spec) and (
            frozen := compared(specs := like(spec, width))
        ).holds(spec, _SLACK):
            break
    else:
        frozen = compared(specs := like(spec, width))
    warnings = [
        "Fixed point scores worse than float even at 32 bits. Readings far beyond those of "
        "training (see --range), or with over 7 significant digits, can cause that."
    ] * (not frozen.keeps_promise(spec))
    if options.unsure and spec.answers_by_class:
        spec, *specs = (it.replace(unsure=options.unsure) for it in (spec, *specs))
        frozen = compared(specs)

    forecasts = isinstance(data, Frames) and data.forecasts
    unseen = scored_on != "its own training rows"
    scores = frozen.judged(spec, "the last value" if forecasts else None, unseen, tries)
    if scored_on == "later rows" and scores[0].verdict == "useful" and _may_be_drift(final):
        scores = [scores[0].model_copy(update={"verdict": "could be chance"})]
    evaluation = {"scored_on": scored_on, "rows": len(frozen), "frozen": scores}
    if spec.learning:
        spec = with_rate(spec, data, options, validation[0][1].training)
        share, every = REPLAYED_ROWS // len(specs), options.reference_every
        runs = [
            Comparison.adapting(it.replace(learning=spec.learning), fold.first(share), every)
            for it, (_, fold) in zip(specs, validation, strict=True)
        ]
        evaluation["adapting"] = Comparison.joined(runs).scores(spec, "the last reference")
        fixed = Comparison.frozen(validation[0][0], specs[0], validation[0][1].first(share))
        evaluation["over_time"] = evidence.over_time(spec, fixed, runs[0])
    evaluation |= evidence.of_test(spec, frozen) | evidence.of_training(spec, final)
    spec = spec.replace(evaluation=Evaluation.model_validate(evaluation))
    if options.epochs != 0 and not final.fit.warnings:
        warnings = [*shortcomings(spec), *warnings]
    return Outcome(spec, final.fit, warnings, data)
