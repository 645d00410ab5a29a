"""`--hidden auto`: the smallest network that fits, and is about as good as the best that does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import MIN_ROWS, at_most, sample
from neurogen.errors import InputError
from neurogen.limits import MAX_WEIGHTS
from neurogen.metrics.accuracy import recalls
from neurogen.metrics.rmse import rms
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress
from neurogen.stages.activations import activation_named
from neurogen.training.checks import count_weights
from neurogen.training.evaluation.folds import Fold, Split, can_split, strata_of
from neurogen.training.evaluation.scoring import SLACK, answers
from neurogen.training.evaluation.validation import as_good
from neurogen.training.options import Options
from neurogen.training.regions import with_regions
from neurogen.training.selection.widths import narrowest
from neurogen.training.trained import Trained

POINTS, SHARE = 0.5, 0.01
_MIN_ROWS, _ENOUGH_ROWS, _MIN_OF_CLASS, _RECALL_POINTS = 12, 4000, 5, 25
_MAX_ROWS, _MAX_VALUES = 8000, 600_000


@dataclass(frozen=True)
class Size:
    """On the first board. The time is that of the call that answers, or that learns."""

    flash: int
    ram: int
    microseconds: float
    measured: bool
    excess: str | None = None
    """What it needs, if that is more than a board or a limit allows, and what to do."""


Weigh = Callable[[ModelSpec], Size]


@dataclass(frozen=True)
class Candidate:
    hidden: tuple[int, ...]
    shape: str
    weights: int
    size: Size | None
    score: float | None = None
    """Accuracy in percent or RMSE, of several targets in their spreads. None if it does not fit."""
    least_recall: float = 100


def sizes_to_try(options: Options) -> list[tuple[int, ...]]:
    """Textbook controls, and a rule for one neuron, mean one layer."""
    named = filter(None, (options.named_rule, options.learner))
    rules = any(it.must_train_on_host or not it.trains_hidden for it in named)
    textbook = options.stepwise or not (options.bias and options.scaled) or options.adapt == "bias"
    special = options.products or options.expand > 1 or options.activation == "linear"
    steps = not activation_named(options.activation or "linear").has_slope
    one_layer = (rules or textbook or special or steps) and not options.topology.own_fit
    if one_layer or not options.auto:
        return [tuple(options.hidden)]
    return [(size,) * (size > 0) for size in options.topology.sizes]


def _folds(data: Dataset, options: Options, in_order: bool) -> list[Fold]:
    if can_split(data, MIN_ROWS if data.labels else _MIN_ROWS):
        most = max(min(_MAX_ROWS, _MAX_VALUES // len(data.input_names)), 1000)
        few = sample(len(data), most, strata_of(data))
        rows = at_most(data, most) if options.feedback else data[few]
        if folds := Split.of(rows, options, in_order).folds(_ENOUGH_ROWS, len(rows)):
            return folds
    return [Fold.of(data, data)] * bool(data.labels)


def _judge(options: Options, folds: Sequence[Fold], weigh: Weigh | None) -> Candidate:
    # The rule only decides how the winner is trained. The quicker means finds as good a size.
    usual = str(rule.usual_activation(())) if (rule := options.named_rule) else None
    options = replace(options, rule=None, activation=options.activation or usual)
    options = options if options.learner else replace(options, rate=None)
    first = Trained.on(folds[0].training, options)
    width, spec = narrowest(first, lambda _, spec: as_good(first, spec, SLACK))
    whole = with_regions(spec, first.data, options.unsure) if options.unsure else spec
    candidate = Candidate(tuple(options.hidden), spec.shape, spec.terms, weigh and weigh(whole))
    if candidate.size and candidate.size.excess:
        return candidate
    specs = [spec, *(Trained.on(it.training, options).to_fixed_point(width) for it in folds[1:])]
    given = np.vstack([answers(it, fold.test) for it, fold in zip(specs, folds, strict=True)])
    truths = np.vstack([fold.test.targets for fold in folds])
    given, truths = (it[~np.isnan(truths[:, 0])] for it in (given, truths))
    scores = spec.head.metric.score(given, truths)
    if first.data.labels:
        counts = np.bincount(truths[:, 0].astype(int))
        found = [it for c, it in recalls(given, truths).items() if counts[c] >= _MIN_OF_CLASS]
        return replace(candidate, score=float(scores[0]), least_recall=min(found, default=100))
    spreads = first.data.targets.std(axis=0) if len(scores) > 1 else 1
    return replace(candidate, score=float(rms(scores / spreads)))


def compare(
    data: Dataset, options: Options, weigh: Weigh | None, in_order: bool
) -> list[Candidate]:
    """Cross-validate each size in fixed point, on rows that the reported score is not from."""
    tries = [replace(options, hidden=hidden, auto=False) for hidden in sizes_to_try(options)]
    tries = [tries[0], *(it for it in tries[1:] if count_weights(data, it) <= MAX_WEIGHTS)]
    if len(tries) == 1 or len(data) < 4 or not (folds := _folds(data, options, in_order)):
        return []
    found = list[Candidate]()
    with progress("Choosing a size", len(tries)) as advance:
        for attempt in sorted(tries, key=lambda it: count_weights(data, it)):
            try:
                found.append(_judge(attempt, folds, weigh))
            except InputError:
                if attempt is tries[0]:
                    raise
            advance()
            if data.labels and any(map(_is_near_perfect, found)):
                break  # Nothing larger could win.
    return found


def _is_near_perfect(candidate: Candidate) -> bool:
    return (candidate.score or 0) >= 100 - POINTS and candidate.least_recall >= 100 - _RECALL_POINTS


def winner(found: Sequence[Candidate], classifies: bool) -> tuple[Candidate, str]:
    scores = {it: it.score for it in found if it.score is not None}
    if not scores:
        least = min(found, key=lambda it: it.size.flash if it.size else 0)
        raise InputError(
            f"No candidate fits. The smallest, {least.shape}, {least.size and least.size.excess}."
        )
    fitting = len(scores)
    # Giving up a rare class costs hardly any accuracy.
    if (fairest := max(it.least_recall for it in scores)) >= 2 * _RECALL_POINTS:
        scores = {it: scores[it] for it in scores if it.least_recall >= fairest - _RECALL_POINTS}
    best = (max if classifies else min)(scores, key=scores.__getitem__)
    margin = POINTS if classifies else SHARE * scores[best]
    close = [it for it, score in scores.items() if abs(score - scores[best]) <= margin]
    chosen = min(close, key=lambda it: it.weights)
    near = f"{POINTS} points" if classifies else f"{SHARE:.0%}"
    why = f"is the smallest within {near} of the best, {best.shape}"
    if len(found) == 1 and classifies and _is_near_perfect(best):
        why = f"is within {near} of perfect, so nothing larger was tried"
    elif chosen is best:
        why = "scores best"
    among = ["fit"] * (fitting < len(found)) + ["give up no class"] * (len(scores) < fitting)
    return chosen, f"{chosen.shape} {why}" + f", of those that {' and '.join(among)}" * bool(among)
