"""An anomaly model that knows only its columns' ranges, and learns the rest on the board."""

from collections.abc import Iterator, Sequence

import numpy as np

from neurogen.boards import find_board
from neurogen.data.dataset import FILE_NAME, VERDICTS
from neurogen.heads.anomaly import Novelty
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import Statistics, check_resolution, standard_tensor
from neurogen.rules.warm_up import WarmUp
from neurogen.stages.boxes import Boxes
from neurogen.stages.cutting import feature_names
from neurogen.stages.described import Described
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import Stats
from neurogen.tensors import TensorSpec
from neurogen.training.features.guesses import Guess, Range
from neurogen.training.options import Options

_END = 30_720
"""The code of a range's end. A value much further out is clamped, and counts as a dead sensor's."""
_MAX_STATES, _MAX_FREQUENCY = 4, 8192
_MINOR_FEATURES = "peak", "dip", "trend", "change"
"""Those that it does not watch, if a board cannot save two states of them all."""
_FOR_ROWS, _FOR_WINDOWS = (384, 6), (80, 8)
"""The warm-up and the deviations. A window tells more, and its peaks have longer tails."""


def untrained_anomalies(columns: Sequence[Statistics], options: Options) -> Iterator[ModelSpec]:
    """The best first, and then any that take less of a board."""
    sensors = _filled(columns, options)
    check_resolution(sensors.columns, columns, options)
    if not options.window:
        yield _model(sensors.replace(missing_code=sensors.low), None, options)
        return
    guess = Guess(len(columns), 0, _END / 2, options)
    gestures = Guess.of_gestures(columns, sensors, options)
    for families in guess.families("stats"):
        names = feature_names(families, sensors)
        spans = (it for family in families for it in _spans(family, guess))
        described = [Statistics.spanning(name, *it) for name, it in zip(names, spans, strict=True)]
        features = _filled(described, Options(scale=dict.fromkeys(names, 1.0)))
        features = features.replace(missing_code=features.low)
        yield _model(sensors, gestures.cutter().front_end(families, features), options)


def _model(sensors: TensorSpec, frontend: Described | None, options: Options) -> ModelSpec:
    names = (frontend.features if frontend else sensors).names
    inputs, watched = range(len(names)), None
    if frontend and "stats" in frontend.family_names and _states(len(inputs), options) < 2:
        watched = [i for i in inputs if names[i].rpartition(" ")[2] not in _MINOR_FEATURES]
    size = len(watched or inputs)
    readings, deviations = _FOR_WINDOWS if frontend else _FOR_ROWS
    readings, rate = options.warm_up or readings, options.rate or WarmUp.usual_rate
    return ModelSpec(
        name=options.name,
        boards=list(options.boards),
        sensors=sensors,
        frontend=frontend,
        layers=[Boxes.empty(_states(size, options), size, readings).replace(watched=watched)],
        head=Novelty.of(FILE_NAME, VERDICTS),
        rule=WarmUp(rate=rate, save=options.save, readings=readings, deviations=deviations),
    )


def _states(inputs: int, options: Options) -> int:
    """As many as its boards can save."""
    storages = (find_board(it).storage for it in options.boards or ["uno"])
    fitting = (Boxes.most_states(inputs, it.room) for it in storages if it)
    return max(min([_MAX_STATES, *fitting]), 1)


def _filled(columns: Sequence[Statistics], options: Options) -> TensorSpec:
    """Spread each range over all 16 bits, since a sensor's noise may be tiny beside it."""
    tensor = standard_tensor([it.scaled(scale=True, centre=True) for it in columns], 16, 1, options)
    gains = (2 * _END / (it.high - it.low) for it in columns)
    pairs = zip(tensor.columns, gains, strict=True)
    return tensor.replace(columns=[it.replace(gain=float(np.float32(gain))) for it, gain in pairs])


def _spans(family: Family, guess: Guess) -> list[Range]:
    """All that each statistic can reach. A sensor that stays beyond its range clamps its mean."""
    if not isinstance(family, Stats):
        return guess.ranges([family])
    most = (_END - 1) * family.multiple(guess.options.window_length)
    both, half, whole = (-most, most), (0, most), (0, 2 * most)
    return [both, half, whole, whole, both, whole, (0, _MAX_FREQUENCY)] * guess.channels
