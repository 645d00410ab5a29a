"""`--hidden auto`: the smallest network that fits, and is about as good as the best that does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Array
from neurogen.model.frames import Frames
from neurogen.model.spec import ModelSpec
from neurogen.networks.activations import Step, activation_named
from neurogen.progress import progress
from neurogen.training.checks import count_weights
from neurogen.training.holdout import sample, spares_rows
from neurogen.training.options import MAX_WEIGHTS, Options
from neurogen.training.scoring import answers, compare_frozen, rms
from neurogen.training.sequences import at_most, parts, with_run_up
from neurogen.training.trained import Trained
from neurogen.training.widths import candidates

BLOCKS, POINTS, SHARE = 4, 0.5, 0.01
_MOST_ROWS, _MOST_VALUES = 8000, 600_000
_SIZES = {
    "dense": (0, 4, 8, 16, 32),
    "cascade": (1, 2, 4, 8),
    "ensemble": (4, 8),
    "elman": (2, 4, 8),
    "jordan": (2, 4, 8),
}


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
    score: float | None
    """Accuracy in percent or RMSE, of several targets in their spreads. None if it does not fit."""


def sizes_to_try(options: Options) -> list[tuple[int, ...]]:
    """Textbook controls, and a rule for one neuron, mean one layer."""
    rules = {options.rule, options.learn} - {None, "backprop"}
    textbook = options.stepwise or not (options.bias and options.scaled) or options.adapt == "bias"
    special = options.unit != "sum" or options.expand > 1 or options.activation == "linear"
    steps = isinstance(activation_named(options.activation or "linear"), Step)
    if not options.auto or (options.network == "dense" and (rules or textbook or special or steps)):
        return [tuple(options.hidden)]
    return [(size,) * (size > 0) for size in _SIZES[options.network]]


def _blocks(data: Dataset, by_class: bool) -> Array:
    """Number each row's block. Blocks are contiguous, and part no recording that they need not."""
    blocks = np.zeros(len(data), int)
    groups = data.targets[:, 0] if by_class else np.zeros(len(data))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        units = np.arange(len(members))
        if isinstance(data, Frames) and data.takes is not None:
            recordings = np.unique(data.takes[members], return_inverse=True)[1]
            units = recordings if recordings.max() + 1 >= BLOCKS else units
        blocks[members] = units * BLOCKS // (units.max() + 1)
    return blocks


def _in_runs(classes: Array, blocks: Array) -> bool:
    """Whether leaving a block out would leave out most of some class."""
    counts = (np.bincount(blocks[classes == label]) for label in np.unique(classes))
    return any(2 * each.max() > each.sum() for each in counts)


def _folds(data: Dataset, options: Options) -> Iterator[tuple[Dataset, Dataset]]:
    if data.labels and not spares_rows(data.inputs):
        yield data, data
        return
    most = max(min(_MOST_ROWS, _MOST_VALUES // len(data.input_names)), 1000)
    if options.feedback:
        data = at_most(data, most)
        for held in (parts(data, BLOCKS) == block for block in range(BLOCKS)):
            yield data.parted(~held), with_run_up(data, held)
        return
    data = data[sample(len(data), most, data.targets[:, 0] if data.labels else None)]
    blocks = _blocks(data, by_class=False)
    if data.labels and _in_runs(data.targets[:, 0], blocks):
        blocks = _blocks(data, by_class=True)
    for block in np.unique(blocks):
        yield data[blocks != block], data[blocks == block]


def _judge(
    data: Dataset, options: Options, folds: Sequence[tuple[Dataset, Dataset]], weigh: Weigh | None
) -> Candidate:
    # The rule only decides how the winner is trained. The quicker means finds as good a size.
    usual = "sigmoid" if options.rule == "backprop" else None
    options = replace(options, rule=None, activation=options.activation or usual)
    options = options if options.learning else replace(options, rate=None)
    first = Trained.on(folds[0][0], options)
    for width, spec in candidates(first):  # noqa: B007
        if compare_frozen(first, spec, first.measured_rows(), slack=1.6)[1]:
            break
    candidate = Candidate(
        tuple(options.hidden), spec.shape, spec.terms, weigh and weigh(spec), None
    )
    if candidate.size and candidate.size.excess:
        return candidate
    specs = [spec, *(Trained.on(rows, options).to_fixed_point(width) for rows, _ in folds[1:])]
    errors = np.vstack(
        [answers(it, exam) - exam.targets for it, (_, exam) in zip(specs, folds, strict=True)]
    )
    errors = errors[~np.isnan(errors[:, 0])]
    if data.labels:
        return replace(candidate, score=100 * float(np.mean(errors == 0)))
    spreads = data.targets.std(axis=0) if errors.shape[1] > 1 else 1
    return replace(candidate, score=float(rms((errors / spreads).ravel())))


def compare(data: Dataset, options: Options, weigh: Weigh | None = None) -> list[Candidate]:
    """Cross-validate each size in fixed point, on rows that the reported score is not from."""
    tries = [replace(options, hidden=hidden, auto=False) for hidden in sizes_to_try(options)]
    tries = [tries[0], *(it for it in tries[1:] if count_weights(data, it) <= MAX_WEIGHTS)]
    if len(tries) == 1 or len(data) < (4 if data.labels else 3 * BLOCKS):
        return []
    folds, found = list(_folds(data, options)), list[Candidate]()
    with progress("Choosing a size", len(tries)) as advance:
        for attempt in sorted(tries, key=lambda it: count_weights(data, it)):
            try:
                found.append(_judge(data, attempt, folds, weigh))
            except InputError:
                if attempt is tries[0]:
                    raise
            advance()
            if data.labels and any((it.score or 0) >= 100 - POINTS for it in found):
                break  # Nothing larger could win.
    return found


def winner(found: Sequence[Candidate], classifies: bool) -> tuple[Candidate, str]:
    scores = {it: it.score for it in found if it.score is not None}
    if not scores:
        least = min(found, key=lambda it: it.size.flash if it.size else 0)
        raise InputError(
            f"No candidate fits. The smallest, {least.shape}, {least.size and least.size.excess}."
        )
    best = (max if classifies else min)(scores, key=scores.__getitem__)
    margin = POINTS if classifies else SHARE * scores[best]
    close = [it for it, score in scores.items() if abs(score - scores[best]) <= margin]
    chosen = min(close, key=lambda it: it.weights)
    near = f"{POINTS} points" if classifies else f"{SHARE:.0%}"
    why = (
        "scores best"
        if chosen is best
        else f"is the smallest within {near} of the best, {best.shape}"
    )
    if len(found) == 1 and classifies and scores[best] >= 100 - POINTS:
        why = f"is within {near} of perfect, so nothing larger was tried"
    return chosen, f"{chosen.shape} {why}" + ", of those that fit" * (len(scores) < len(found))
