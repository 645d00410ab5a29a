"""From a log to a model: cut it into rows, hold some out, choose a size, train and validate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import MIN_ROWS, is_truth_table, sample
from neurogen.errors import InputError
from neurogen.metrics.evaluation import ScoredOn
from neurogen.model.spec import ModelSpec
from neurogen.training.checks import check_job, for_task
from neurogen.training.curves import leaves_form_open, points_of, trained_curve
from neurogen.training.evaluation.folds import (
    Fold,
    Split,
    can_split,
    each_row,
    in_time_order,
    inner_parts,
    leaving_out,
    strata_of,
)
from neurogen.training.evaluation.validation import Validation
from neurogen.training.features.room import Appraise, unstrained
from neurogen.training.fitting.fit import Fit
from neurogen.training.framing import Framing
from neurogen.training.options import Options
from neurogen.training.outliers import without_glitches
from neurogen.training.provenance import with_provenance
from neurogen.training.selection.features import Choice
from neurogen.training.selection.sizes import Candidate, Weigh, compare, sizes_to_try, winner
from neurogen.training.tasks import task_of
from neurogen.training.trained import Trained

_ENOUGH_ROWS, _ENOUGH_LATER_ROWS, _MIN_SPLIT_ROWS, _MAX_SPLIT_ROWS = 1000, 50, 12, 200_000


@dataclass(frozen=True)
class Outcome:
    spec: ModelSpec
    fit: Fit
    """The float network, in standardised units unless `Options.scaled` is off."""
    warnings: list[str]
    data: Dataset
    """The rows as the network saw them."""
    candidates: Sequence[Candidate]
    """The sizes that `hidden="auto"` compared."""
    why: str
    features: Choice | None


def train(
    log: Dataset,
    options: Options,
    test: Dataset | None = None,
    weigh: Weigh | None = None,
    appraise: Appraise = unstrained,
) -> Outcome:
    """`weigh` says what a model takes of its boards, and `appraise` what is amiss on them."""
    options = for_task(log, options)
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        return _trained(log, Framing.of(log, options, appraise), test, weigh)


def _trained(log: Dataset, framing: Framing, test: Dataset | None, weigh: Weigh | None) -> Outcome:
    data, options = framing.data, framing.options
    joined = weigh and (lambda spec: weigh(framing.joined(spec)))
    data = task_of(data).labelled(data, options)
    sizes = sizes_to_try(options)
    first = replace(options, hidden=sizes[0], auto=False)
    doubts = check_job(data, options if len(sizes) > 1 else first)
    data = without_glitches(data, options.range)
    in_order = in_time_order(data, options)
    curve = points_of(data) if leaves_form_open(options) else None
    title, folds = _folds(data, first, in_order, bool(curve), test and framing.cut(test))
    # A row that is left out in turn is too little to keep from the choice of a size.
    choosing = data if title == "rows left out in turn" else folds[0].training
    found = [] if curve else compare(choosing, options, joined, in_order)
    tuning, is_unseen = folds[0].training, not test and title != "its own training rows"
    folds = framing.unbiased(folds) if is_unseen else folds
    trainer = trained_curve if curve else Trained.on
    while True:
        chosen, why = winner(found, bool(data.labels)) if found else (None, "")
        sized = replace(first, hidden=chosen.hidden) if chosen else first
        # The first fold's training rows chose the size, and the others' tests are among them.
        tries = len(found) if found and folds[1:] else 1
        validation = Validation(trainer(data, sized), title, folds, tries, trainer)
        spec, warnings = validation.finish(tuning)
        size = joined and joined(spec)
        if not chosen or not size or not size.excess:
            break
        # Trained on all the rows, it needed wider formats than it was judged at.
        found[found.index(chosen)] = replace(chosen, size=size, score=None)
    if size and size.excess and options.has_limits:
        raise InputError(f"The model {size.excess}.")
    if spec.evaluation and spec.evaluation.is_on_itself and not _is_about_its_rows(data, first):
        spec = spec.replace(evaluation=spec.evaluation.unscored())
    if curve:
        data = replace(data, notes=[*data.notes, curve.note(data)])
    spec = with_provenance(framing.joined(spec), log, options.sample_rate)
    fit = validation.final.fit
    return Outcome(spec, fit, [*warnings, *fit.warnings, *doubts], data, found, why, framing.choice)


def _folds(
    data: Dataset, options: Options, in_order: bool, is_curve: bool, test: Dataset | None
) -> tuple[ScoredOn, list[Fold]]:
    if test:
        return "the test file", [Fold.of(data, test)]
    is_exercise = _is_exercise(options) and not isinstance(data, Frames)
    if not is_curve and can_split(data, MIN_ROWS if is_exercise else _MIN_SPLIT_ROWS):
        rows, by_rule = data, options.host_rule is not None
        if not options.feedback:
            rows = data[sample(len(data), _MAX_SPLIT_ROWS, strata_of(data))]
        least = task_of(data).min_rows
        # The start of a log may hold nothing to learn, and then later rows cannot be the test.
        for split in (Split.of(rows, options, it) for it in dict.fromkeys([in_order, False])):
            # A rule is slow, so it gets one part, unless that has hardly any rows.
            one = by_rule and (_is_exercise(options) or len(data) >= MIN_ROWS)
            folds = split.folds(1, 1) if one else split.folds(_ENOUGH_ROWS, _ENOUGH_LATER_ROWS)
            if folds := [fold for fold in folds if len(fold.training) >= least]:
                return split.title, folds
    if not _is_about_its_rows(data, options):
        points = points_of(data)
        parts = inner_parts(points.of_rows) if points else each_row(data)
        if folds := leaving_out(data, parts, bool(options.feedback)):
            return "rows left out in turn", folds
    return "its own training rows", [Fold.of(data, data)]


def _is_exercise(options: Options) -> bool:
    """Whether it is asked for in a textbook's terms: by a rule, or by a neuron's own settings."""
    return bool(options.host_rule and (options.rule or options.stepwise or not options.learn))


def _is_about_its_rows(data: Dataset, options: Options) -> bool:
    """Whether how well it fits them is the very question, so that they may give its score."""
    task, is_logic = task_of(data), bool(data.labels or np.isin(data.targets, (-1, 0, 1)).all())
    has_truths = task.holds_out and not task.one_class
    return _is_exercise(options) or not has_truths or (is_logic and is_truth_table(data.inputs))
