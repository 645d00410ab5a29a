"""An untrained learner, from its columns' ranges alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from neurogen.data.dataset import FILE_NAME, Dataset
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import Windows
from neurogen.quantising.calibration import Statistics
from neurogen.quantising.widths import candidates
from neurogen.stages.polynomial import expand_rows
from neurogen.training.checks import check_size, for_task
from neurogen.training.fitting.epochs import default_rate
from neurogen.training.fitting.fit import Fit
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.framing import plain_windows
from neurogen.training.options import LIMITS, Options
from neurogen.training.trained import Trained, scales_targets

Ranges = dict[str, tuple[float, float]]


def from_ranges(
    inputs: Sequence[str], labels: Sequence[str], targets: Sequence[str], options: Options
) -> ModelSpec:
    options.refuse("lags", "auto", *LIMITS)
    if options.clusters:
        labels = labels or [str(i) for i in range(options.clusters)]
        options = replace(options, learn="competitive", clusters=None)
    if options.network != "dense":
        raise InputError(f"--network {options.network} needs data to train on.")
    if (not labels and not targets) or (labels and len(targets) > 1):
        raise InputError("Give --labels a,b for a classifier, or --target NAME for each quantity.")
    ranged = [*inputs, *([] if labels else targets)]
    if not inputs or len({*inputs, *targets}) < len(inputs) + len(targets):
        raise InputError("Give --inputs, and a distinct name to each input and target.")
    rule = options.learn or ("backprop" if options.hidden else "prototype" if labels else "nlms")
    if options.hidden and rule not in ("backprop", "madaline"):
        raise InputError(f"{rule} would leave --hidden layers untrained. Use --learn backprop.")
    empty = np.empty((0, len(inputs))), np.empty((0, len(targets) or 1))
    data = Dataset(list(inputs), list(targets or [FILE_NAME]), *empty, list(labels))
    check_size(data, for_task(data, options))

    # A range with no column stands for every column that has none of its own.
    ranges = dict(options.range)
    common = ranges.pop("", None)
    options = replace(options, learn=rule, range=ranges).for_columns(data)
    ranges = (dict.fromkeys(ranged, common) if common else {}) | dict(options.range)
    if lacking := [name for name in ranged if name not in ranges]:
        raise InputError(f"Say what {lacking[0]!r} can reach, as in --range {lacking[0]}=0:1023.")

    windows = None
    if options.window:
        channels = [Statistics.spanning(name, *ranges[name]) for name in inputs]
        windows, ranges = _untrained_windows(channels, options, ranges)
        data = replace(data, input_names=windows.names, inputs=np.empty((0, len(windows.names))))
        inputs, ranged = windows.names, [*windows.names, *ranged[len(inputs) :]]
        options = replace(options, scale=dict(options.scale) | dict.fromkeys(inputs, 1.0))

    network = untrained(len(inputs), len(targets), labels, options, rule)
    scaled = [options.scaled] * len(inputs) + [scales_targets(network, options)] * len(targets)
    columns = [
        Statistics.spanning(name, *ranges[name]).scaled(scale, options.bias)
        for name, scale in zip(ranged, scaled, strict=False)
    ]
    given, wanted = columns[: len(inputs)], columns[len(inputs) :]
    farthest = np.array([[max(c.high - c.origin, c.origin - c.low) / c.unit for c in given]])
    corner = (expand_rows(farthest, options.expand) ** 2).sum() + 1
    rate = 1.0 if rule == "prototype" else default_rate(rule, network, np.array([corner]))
    options = replace(
        options, rate=options.rate or (0.25 if rule == "nlms" else float(f"{rate:.1g}"))
    )
    spec = next(candidates(Trained(data, options, Fit(network), given, wanted)))[1]
    return spec.replace(stream=windows, unsure=options.unsure or None)


def _untrained_windows(
    channels: list[Statistics], options: Options, ranges: Ranges
) -> tuple[Windows, Ranges]:
    """Guess that a gesture swings each channel through a quarter of its range."""
    windows = plain_windows(channels, options)
    swing = (channels[0].high - channels[0].low) * windows.channels.columns[0].gain / 4
    share = 0.25 * options.trigger if options.motion is None else options.motion
    level = int(share * swing * len(channels) / (8 if options.trigger else 1))
    windows = windows.model_copy(update={"trigger" if options.trigger else "least_motion": level})
    # Prototypes weigh each feature by its range. Frequency is noisy at rest, so it gets a wide one.
    whole = swing * windows.length
    spans = [
        (-2 * whole, 2 * whole),
        (0, whole),
        *[(0, 3 * whole)] * 2,
        (-whole, whole),
        (0, whole),
    ]
    features = zip(windows.names, cycle([*spans, (0, 32768)]))
    return windows, ranges | dict(features)
