"""From a log to a model: cut it into rows, hold some out, choose a size, train and validate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import MIN_ROWS, sample
from neurogen.errors import InputError
from neurogen.metrics.evaluation import ScoredOn
from neurogen.model.spec import ModelSpec
from neurogen.training.checks import check_job, for_task
from neurogen.training.evaluation.folds import Fold, Split, can_split, in_time_order, strata_of
from neurogen.training.evaluation.validation import Validation
from neurogen.training.fitting.fit import Fit
from neurogen.training.framing import Framing
from neurogen.training.options import Options
from neurogen.training.outliers import without_glitches
from neurogen.training.provenance import with_provenance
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


def train(
    log: Dataset, options: Options, test: Dataset | None = None, weigh: Weigh | None = None
) -> Outcome:
    """`weigh` says what a model takes of its boards, and whether that is too much."""
    framing = Framing.of(log, for_task(log, options))
    data, options = framing.data, framing.options
    joined = weigh and (lambda spec: weigh(framing.joined(spec)))
    # Small matrices are faster on one thread, and their sums then never depend on the core count.
    with threadpool_limits(1):
        data = task_of(data).labelled(data, options)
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
            tries = len(found) if found and folds[1:] else 1
            validation = Validation(Trained.on(data, sized), title, folds, tries)
            spec, warnings = validation.finish()
            size = joined and joined(spec)
            if not chosen or not size or not size.excess:
                break
            # Trained on all the rows, it needed wider formats than it was judged at.
            found[found.index(chosen)] = replace(chosen, size=size, score=None)
    if size and size.excess and options.has_limits:
        raise InputError(f"The model {size.excess}.")
    spec = with_provenance(framing.joined(spec), log, options.sample_rate)
    fit = validation.final.fit
    return Outcome(spec, fit, [*warnings, *fit.warnings, *doubts], data, found, why)


def _folds(
    data: Dataset, options: Options, in_order: bool, test: Dataset | None
) -> tuple[ScoredOn, list[Fold]]:
    if test:
        return "the test file", [Fold.of(data, test)]
    # A small table under a named rule is an exercise, whose own rows are what it is about.
    by_rule, rows = options.host_rule is not None, data
    if can_split(data, MIN_ROWS if by_rule and not isinstance(data, Frames) else _MIN_SPLIT_ROWS):
        if not options.feedback:
            rows = data[sample(len(data), _MAX_SPLIT_ROWS, strata_of(data))]
        least = task_of(data).min_rows
        # The start of a log may hold nothing to learn, and then later rows cannot be the test.
        for split in (Split.of(rows, options, it) for it in dict.fromkeys([in_order, False])):
            folds = split.folds(1, 1) if by_rule else split.folds(_ENOUGH_ROWS, _ENOUGH_LATER_ROWS)
            if folds := [fold for fold in folds if len(fold.training) >= least]:
                return split.title, folds
    return "its own training rows", [Fold.of(data, data)]
