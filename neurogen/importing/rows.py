"""Which of the sample's rows set the formats, and what a learner's rate is tried on."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.quantising.calibration import standardise
from neurogen.training.options import Options
from neurogen.training.outliers import outliers
from neurogen.training.selection.trials import CHECKED_ROWS
from neurogen.training.trained import Trained

_FEW_STRAYS, _ABSURD_SPANS = 2, 300
_NOISE = 0.1
"""A share of a quantity's spread."""


def without_glitches(data: Dataset, options: Options) -> tuple[Dataset, Dataset, Options]:
    """Return the sound rows, the others, and options whose ranges take in all of the first.

    An outlier or two are glitches. More are a tail that the source answers for, unless absurd.
    """
    far = outliers(data.inputs, data.input_names, options.range)
    stray = np.asarray(far.any(axis=1))
    if stray.sum() > _FEW_STRAYS:
        absurd = outliers(data.inputs, data.input_names, options.range, _ABSURD_SPANS)
        stray = np.asarray(absurd.any(axis=1))
    sound, ranges = data[~stray], dict(options.range)
    for i in np.flatnonzero(far[~stray].any(axis=0)):
        name, values = data.input_names[i], sound.inputs[:, i]
        ends = [values.min(), values.max(), *ranges.get(name, ())]
        ranges[name] = min(ends), max(ends)
    return sound, data[stray], replace(options, range=ranges)


def check_varied(data: Dataset) -> None:
    if (data.inputs == data.inputs[:1]).all():
        raise InputError("The sample sets each input's range, so it needs many different rows.")


def with_drawn_classes(trained: Trained) -> Dataset:
    """Draw each row's class by the model's own chances, to choose a rate by.

    Its best guesses would never prove it wrong, so would make any rate look safe, or none.
    For the same reason a quantity gets noise, which also tells a guard what errors to expect.
    """
    data = trained.data
    if not data.labels:
        noise = np.random.default_rng(0).normal(0, _NOISE, data.targets.shape)
        return replace(data, targets=data.targets + noise * data.targets.std(axis=0))
    # A small sample is repeated, each row with its classes in proportion, so luck counts for less.
    copies, random = max(CHECKED_ROWS // len(data), 1), np.random.default_rng(0)
    draws = (np.arange(copies)[:, None] + random.random((copies, len(data)))) / copies
    data = data[np.tile(np.arange(len(data)), copies)]
    chances = softmax(trained.network(standardise(data.inputs, trained.inputs)), axis=1)
    passed = chances[:, :-1].cumsum(axis=1) < random.permuted(draws, axis=0).reshape(-1, 1)
    return replace(data, targets=passed.sum(axis=1, keepdims=True, dtype=float))
