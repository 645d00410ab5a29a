"""From a source and sample rows to the narrowest fixed point that keeps the source's answers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from neurogen.api import Model
from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.rows import with_drawn_classes, without_glitches
from neurogen.importing.source import Source
from neurogen.importing.units import standardised
from neurogen.metrics.accuracy import ACCURACY, MAX_DISAGREEMENT
from neurogen.metrics.rmse import MAX_ROUNDING_NOISE, RMSE, rms
from neurogen.model.spec import ModelSpec
from neurogen.report.verdict import shortcomings
from neurogen.sizing import suits_boards
from neurogen.stages.formats import Width
from neurogen.training.added_labels import with_added_labels
from neurogen.training.evaluation import scoring
from neurogen.training.evaluation.scoring import REPLAYED_ROWS, Comparison
from neurogen.training.evaluation.validation import evaluated
from neurogen.training.options import Options, check_unsure
from neurogen.training.provenance import with_provenance
from neurogen.training.regions import with_regions
from neurogen.training.selection.learners import with_best_rule
from neurogen.training.selection.rates import with_rate
from neurogen.training.selection.widths import narrowest
from neurogen.training.trained import Trained

_JUDGED_ROWS, _JUDGED_TERMS = 5000, 600_000_000
"""Fewer rows for a very large network, so that trying each width stays quick."""
_FEW_ROWS = 50
"""So few say too little of how far readings go, so only the widest limits are safe."""
_MAX_GAP = 1e-3
"""Of a quantity's spread. A model that is further from its source is not the same model."""
_LINEAR_NOISE, _NETWORK_NOISE = 2e-5, 1e-3
"""The rounding to allow, in spreads, with no true values to show how good the source is.

A straight line may be the calibration of a precise sensor. A network is seldom that exact.
"""


@dataclass(frozen=True)
class Imported:
    model: Model
    rows: int
    """How many rows of the sample it was compared with its source on."""
    gaps: list[float]
    """The share of them with another class, or each quantity's RMS difference."""
    warnings: list[str]


def convert(source: Source, data: Dataset, options: Options) -> Imported:
    """`data` may hold true answers. Without them, the source's own are all that there is."""
    if options.rate and not options.learner:
        raise InputError("--rate is for a model that goes on learning. Add --learn nlms.")
    try:
        with threadpool_limits(1), np.errstate(over="raise", invalid="raise"):
            make = partial(_convert, source, data)
            imported = with_best_rule(data, options, make, lambda it: suits_boards(it.model.spec))
    except FloatingPointError:
        raise InputError(
            f"{source.title} overflows on the sample. Check that it has the units that the model "
            "was trained in."
        ) from None
    if options.boards:
        imported.model.check_fit()
    return imported


def _convert(source: Source, data: Dataset, options: Options) -> Imported:
    source, knows_truth = source.cut_for(data), bool(data.targets.size)
    network = source.network
    if not knows_truth:
        guesses = network.classify(data.inputs) if source.labels else network(data.inputs)
        data = replace(data, targets=guesses.astype(float))
    data, glitches, options = without_glitches(data, options.for_columns(data))
    if (data.inputs == data.inputs[:1]).all():
        raise InputError("The sample sets each input's range, so it needs many different rows.")
    trained = standardised(network, data, options)
    test_set = data[sample(len(data), min(_JUDGED_ROWS, _JUDGED_TERMS // network.parameters.size))]
    wanted = source.answers(test_set.inputs)
    spec, answers = _narrowest(trained, test_set, wanted, knows_truth, source.title)
    warnings = _changed_by_clamping(source, spec, glitches, _most_gap(data, wanted))
    if spec.rule:
        spec = with_rate(spec, data if knows_truth else with_drawn_classes(trained), options)
    spec = with_regions(spec, data, options.unsure)
    spec = spec.with_unsure(check_unsure(options.unsure, spec.labels))
    if knows_truth:
        constant = spec.head.metric.best_constant(test_set.targets)
        given = scoring.answers(spec, test_set) if options.unsure else answers
        frozen = Comparison.of(test_set, wanted, given, constant)
        scores = frozen.judged(spec, None, unseen=len(test_set) >= _FEW_ROWS)
        every = options.reference_every
        runs = [Comparison.adapting(spec, test_set[:REPLAYED_ROWS], every)] if spec.rule else []
        spec = evaluated(spec, frozen, runs, scored_on="the sample", frozen=scores)
        warnings += shortcomings(spec)
    spec = with_provenance(with_added_labels(spec, options), data)
    return Imported(Model(spec), len(test_set), _gaps(test_set, answers, wanted).tolist(), warnings)


def _gaps(data: Dataset, answers: Array, wanted: Array) -> Reals:
    return (ACCURACY if data.labels else RMSE).gaps(answers, wanted)


def _spread(values: Reals) -> Reals:
    """The standard deviation, less what a long tail would add to it."""
    clipped = np.clip(values, *np.quantile(values, [0.01, 0.99], axis=0)).std(axis=0)
    return np.asarray(np.where(clipped > 0, clipped, values.std(axis=0)))


def _most_gap(data: Dataset, wanted: Array) -> Reals:
    if data.labels:
        return np.array([MAX_DISAGREEMENT])
    return np.asarray(_MAX_GAP * _spread(wanted) + 1e-6 * np.abs(wanted).max(axis=0))


def _narrowest(
    trained: Trained, test_set: Dataset, wanted: Array, knows_truth: bool, title: str
) -> tuple[ModelSpec, Array]:
    """Return the model with its answers. `wanted` are the source's."""
    most = _most_gap(test_set, wanted)
    in_float = _gaps(test_set, trained.predict(test_set.inputs), wanted)
    if not (in_float <= most).all():
        raise InputError(
            f"{title} does not answer as the dense network read from it does: "
            f"{_difference(test_set, in_float)}. It does something more, or its own arithmetic is "
            "too coarse for these readings."
        )
    if test_set.labels:
        allowed = most / 2  # So that the promise also holds on rows that are not in the sample.
    elif knows_truth:
        allowed = in_float + MAX_ROUNDING_NOISE * rms(wanted - test_set.targets)
    else:
        noise = _LINEAR_NOISE if len(trained.network.layers) == 1 else _NETWORK_NOISE
        allowed = in_float + noise * _spread(wanted)
    answers = {}

    def holds(width: Width, spec: ModelSpec) -> bool:
        answers[width] = scoring.answers(spec, test_set)
        close = all(_gaps(test_set, answers[width], wanted) <= allowed)
        return close and (len(test_set) >= _FEW_ROWS or width.reach >= 32)

    width, spec = narrowest(trained, holds)
    gaps = _gaps(test_set, answers[width], wanted)
    if not (gaps <= np.maximum(most, allowed)).all():
        raise InputError(
            f"Even 32 bits do not keep the answers of {title}: {_difference(test_set, gaps)}. "
            "Readings with over 7 significant digits, or a very wide --range, can cause that."
        )
    return spec, answers[width]


def _difference(data: Dataset, gaps: Reals) -> str:
    if data.labels:
        return f"{gaps[0]:.1%} of the sample gets another class"
    return f"they differ by {gaps.max():.3g} RMS on the sample"


def _changed_by_clamping(
    source: Source, spec: ModelSpec, glitches: Dataset, most: Reals
) -> list[str]:
    if not len(glitches):
        return []
    clamped = spec.encode(glitches.inputs)[1] > 0
    differences = scoring.answers(spec, glitches) - source.answers(glitches.inputs)
    changed = clamped & (np.abs(differences) > 10 * most).any(axis=1, keepdims=True)
    if not changed.any():
        return []
    row, column = np.argwhere(changed)[0]
    return [
        f"{changed.any(axis=1).sum():,} row(s) with a value far from all others, such as "
        f"{glitches.input_names[column]} = {glitches.inputs[row, column]:g}, are clamped and get "
        "another answer. If such values are real, give their --range."
    ]
