"""An anomaly model that knows only its columns' ranges, and learns the rest on the board."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from neurogen.boards import find_board
from neurogen.data.dataset import FILE_NAME, VERDICTS
from neurogen.heads.anomaly import Novelty
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import Statistics, check_resolution, standard_tensor
from neurogen.rules.warm_up import WarmUp
from neurogen.stages.boxes import Boxes
from neurogen.stages.features.stats import STATISTICS, Stats
from neurogen.tensors import TensorSpec
from neurogen.training.framing import plain_windows
from neurogen.training.options import Options

_END = 30_720
"""The code of a range's end. A value much further out is clamped, and counts as a dead sensor's."""
_MAX_STATES, _MAX_FREQUENCY = 4, 8192
_MAIN_FEATURES = "mean", "spread", "frequency"
"""Those that it watches, if a board cannot save two states of them all."""
_FOR_ROWS, _FOR_WINDOWS = (384, 6), (80, 8)
"""The warm-up and the deviations. A window tells more, and its peaks have longer tails."""


def untrained_anomalies(columns: Sequence[Statistics], options: Options) -> ModelSpec:
    sensors, frontend = _filled(columns, options), None
    check_resolution(sensors.columns, columns, options)
    if length := options.window_length:
        features = _filled(*_features(sensors, length))
        features = features.replace(missing_code=features.low)
        frontend = plain_windows(options).front_end([Stats()], features)
    else:
        sensors = sensors.replace(missing_code=sensors.low)
    inputs = range(len((frontend.features if frontend else sensors).columns))
    watched = None
    if frontend and _states(len(inputs), options) < 2:
        watched = [i for i in inputs if STATISTICS[i % len(STATISTICS)] in _MAIN_FEATURES]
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


def _features(sensors: TensorSpec, length: int) -> tuple[list[Statistics], Options]:
    """All that each can reach. A sensor that stays beyond its range clamps its mean."""
    most = (_END - 1) * length
    both, half, whole = (-most, most), (0, most), (0, 2 * most)
    spans = both, half, whole, whole, both, whole, (0, _MAX_FREQUENCY)
    names = Stats().names(sensors.names)
    columns = [Statistics.spanning(name, *span) for name, span in zip(names, cycle(spans))]
    return columns, Options(scale=dict.fromkeys(names, 1.0))
