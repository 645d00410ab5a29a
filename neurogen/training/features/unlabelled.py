"""Features for anomalies and clusters, which have no answers to compare any by."""

import numpy as np

from neurogen.data.subsets import sample
from neurogen.stages.cutting import feature_names
from neurogen.stages.features.family import Family
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.stats import Stats
from neurogen.training.features.guesses import Guess
from neurogen.training.features.room import Room, Strain
from neurogen.training.tasks import task_of

_MEASURED_PIECES, _MIN_VIBRATION, _ROWS_PER_FEATURE = 100, 64, 4
_ROUGH = 0.3
"""A mean step, in spreads: that of a tone of 19 samples to a cycle, and a quarter of noise's."""


def unlabelled(room: Room) -> tuple[list[Family], str]:
    """With the reason. Statistics are joined by what the signal calls for, if that fits."""
    examples, options, length = room.examples, room.options, room.cutter.fixed_length
    pieces = examples.pieces[sample(len(examples), _MEASURED_PIECES)]
    guess, plain = Guess.of_pieces(pieces, options), [Stats.suiting(length)]
    if options.features or options.frame or options.bands:
        named = list(guess.families("stats"))
        fitting = (it for it in named if Strain.TOO_BIG not in room.strain(it))
        return next(fitting, named[-1]), "these were named"
    if np.median(pieces.lengths) >= _MIN_VIBRATION and _roughness(pieces) > _ROUGH:
        more, why = "spectrum", "the signal vibrates"
    elif not length:
        more, why = "shape", "each recording has a course"
    else:
        return [*plain], "the signal does not vibrate"
    # An ellipsoid needs several rows for each feature.
    most = len(examples) / _ROWS_PER_FEATURE if task_of(examples.rows).one_class else np.inf
    borne = room.plain_strain & ~Strain.TOO_BIG | Strain.LATE
    for families in guess.named(["stats", more]):
        if (
            len(feature_names(families, examples.channels)) <= most
            and room.strain(families) in borne
        ):
            return families, why
    return [*plain], f"there are too few rows, or there is too little room, for a {more}"


def _roughness(pieces: Pieces) -> float:
    """That of the channel that has most."""
    each = [
        abs(np.diff(heard[:length], axis=0)).sum(axis=0) / length / (heard[:length].std(axis=0) + 1)
        for heard, length in pieces
    ]
    return float(np.median(each, axis=0).max())
