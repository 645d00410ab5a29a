"""Features for anomalies and clusters, which have no answers to compare any by."""

from itertools import chain

import numpy as np

from neurogen.data.subsets import sample
from neurogen.stages.cutting import feature_names
from neurogen.stages.features.family import Family
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.stats import Stats
from neurogen.training.features.guesses import Guess
from neurogen.training.features.room import Room, Strain
from neurogen.training.features.spectra import SOUND_RATE
from neurogen.training.tasks import task_of

_MEASURED_PIECES, _ROWS_PER_FEATURE = 100, 4
_MIN_WINDOW, _MIN_RECORDING = 64, 256
"""Of a vibration. A shorter recording that swings as fast is a gesture."""
_ROUGH = 0.3
"""A mean step, in spreads: that of a tone of 19 samples to a cycle, and a quarter of noise's."""


def unlabelled(room: Room) -> tuple[list[Family], str]:
    """With the reason. What the signal calls for joins statistics or, to fit, replaces them."""
    examples, options, length = room.examples, room.options, room.cutter.fixed_length
    pieces = examples.pieces[sample(len(examples), _MEASURED_PIECES)]
    guess, plain = Guess.of_pieces(pieces, options), [Stats.suiting(length)]
    if options.features or options.frame or options.bands:
        named = list(guess.families("stats"))
        fitting = (it for it in named if Strain.TOO_BIG not in room.strain(it))
        return next(fitting, named[-1]), "these were named"
    is_long = np.median(pieces.lengths) >= (_MIN_WINDOW if length else _MIN_RECORDING)
    is_sound = (options.sample_rate or 0) >= SOUND_RATE
    # A longer window holds as many cycles of a slower tone.
    rough = _ROUGH * _MIN_WINDOW / length if length else _ROUGH
    if is_long and (is_sound or _roughness(pieces) > rough):
        more, why = "spectrum", "the signal vibrates"
    elif not length:
        more, why = "shape", "each recording has a course"
    else:
        return [*plain], "the signal does not vibrate"
    # An ellipsoid needs several rows for each feature.
    most = len(examples) / _ROWS_PER_FEATURE if task_of(examples.rows).one_class else np.inf
    borne = room.plain_strain & ~Strain.TOO_BIG | Strain.LATE
    for families in chain(guess.named(["stats", more]), guess.named([more])):
        are_few = len(feature_names(families, examples.channels)) <= most
        if are_few and room.strain(families) in borne:
            return families, why
    return [*plain], f"there are too few rows, or there is too little room, for a {more}"


def _roughness(pieces: Pieces) -> float:
    """That of a usual channel, since an idle one is all noise."""
    each = [
        abs(np.diff(heard[:length], axis=0)).sum(axis=0) / length / (heard[:length].std(axis=0) + 1)
        for heard, length in pieces
    ]
    return float(np.median(np.median(each, axis=0)))
