"""From a dense source and sample rows to the narrowest fixed point that keeps its answers."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.judging import (
    FEW_ROWS,
    JUDGED_ROWS,
    JUDGED_TERMS,
    Fitted,
    difference,
    gaps_of,
    spread,
)
from neurogen.importing.rows import check_varied, with_drawn_classes, without_glitches
from neurogen.importing.source import Source
from neurogen.importing.units import standardised
from neurogen.metrics.accuracy import MAX_DISAGREEMENT
from neurogen.metrics.rmse import MAX_ROUNDING_NOISE, rms
from neurogen.model.spec import ModelSpec
from neurogen.stages.formats import Width
from neurogen.training.evaluation import scoring
from neurogen.training.options import Options
from neurogen.training.selection.rates import with_rate
from neurogen.training.selection.widths import narrowest
from neurogen.training.trained import Trained

_MAX_GAP = 1e-3
"""Of a quantity's spread. A model that is further from its source is not the same model."""
_LINEAR_NOISE, _NETWORK_NOISE = 2e-5, 1e-3
"""The rounding to allow, in spreads, with no true values to show how good the source is.

A straight line may be the calibration of a precise sensor. A network is seldom that exact.
"""


def fit_dense(source: Source, data: Dataset, options: Options) -> Fitted:
    network, knows_truth = source.network, bool(data.targets.size)
    if not knows_truth:
        guesses = network.classify(data.inputs) if source.labels else network(data.inputs)
        data = replace(data, targets=guesses.astype(float))
    data, glitches, options = without_glitches(data, options.for_columns(data))
    check_varied(data)
    trained = standardised(network, data, options)
    test_set = data[sample(len(data), min(JUDGED_ROWS, JUDGED_TERMS // network.parameters.size))]
    wanted = source.answers(test_set.inputs)
    spec, answers = _narrowest(trained, test_set, wanted, knows_truth, source.title)
    warnings = _changed_by_clamping(source, spec, glitches, _most_gap(data, wanted))
    if spec.rule:
        spec = with_rate(spec, data if knows_truth else with_drawn_classes(trained), options)
    return Fitted(spec, data, test_set, wanted, answers, warnings)


def _most_gap(data: Dataset, wanted: Array) -> Reals:
    if data.labels:
        return np.array([MAX_DISAGREEMENT])
    return np.asarray(_MAX_GAP * spread(wanted) + 1e-6 * np.abs(wanted).max(axis=0))


def _narrowest(
    trained: Trained, test_set: Dataset, wanted: Array, knows_truth: bool, title: str
) -> tuple[ModelSpec, Array]:
    """Return the model with its answers. `wanted` are the source's."""
    most = _most_gap(test_set, wanted)
    in_float = gaps_of(test_set, trained.predict(test_set.inputs), wanted)
    if not (in_float <= most).all():
        raise InputError(
            f"{title} does not answer as the dense network read from it does: "
            f"{difference(test_set, in_float)}. It does something more, or its own arithmetic is "
            "too coarse for these readings."
        )
    if test_set.labels:
        allowed = most / 2  # So that the promise also holds on rows that are not in the sample.
    elif knows_truth:
        allowed = in_float + MAX_ROUNDING_NOISE * rms(wanted - test_set.targets)
    else:
        noise = _LINEAR_NOISE if len(trained.network.layers) == 1 else _NETWORK_NOISE
        allowed = in_float + noise * spread(wanted)
    answers = {}

    def holds(width: Width, spec: ModelSpec) -> bool:
        answers[width] = scoring.answers(spec, test_set)
        close = all(gaps_of(test_set, answers[width], wanted) <= allowed)
        return close and (len(test_set) >= FEW_ROWS or width.reach >= 32)

    width, spec = narrowest(trained, holds)
    gaps = gaps_of(test_set, answers[width], wanted)
    if not (gaps <= np.maximum(most, allowed)).all():
        raise InputError(
            f"Even 32 bits do not keep the answers of {title}: {difference(test_set, gaps)}. "
            "Readings with over 7 significant digits, or a very wide --range, can cause that."
        )
    return spec, answers[width]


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
