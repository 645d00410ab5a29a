"""An untrained learner, from its columns' ranges alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from neurogen.data.dataset import FILE_NAME, VERDICTS, Dataset
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import Statistics
from neurogen.rules.prototype import Prototype
from neurogen.rules.rule import Rule
from neurogen.stages.cutting import feature_names
from neurogen.stages.polynomial import expand_rows
from neurogen.stages.prototypes import Prototypes
from neurogen.training.checks import check_size, for_task
from neurogen.training.features.guesses import Guess
from neurogen.training.fitting.epochs import default_rate
from neurogen.training.fitting.fit import Fit
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.framing import Features, Framing, sample_encoding
from neurogen.training.options import LIMITS, Options
from neurogen.training.scaling import scales_targets
from neurogen.training.selection.rates import guarded_from_nothing
from neurogen.training.selection.widths import candidates
from neurogen.training.trained import Trained
from neurogen.training.untrained_anomalies import untrained_anomalies

Ranges = dict[str, tuple[float, float]]


def from_ranges(
    inputs: Sequence[str], labels: Sequence[str], targets: Sequence[str], options: Options
) -> Iterator[ModelSpec]:
    """The best first, and then any that take less of a board."""
    options.refuse("lags", "auto", *LIMITS)
    if options.clusters:
        labels = labels or [str(i) for i in range(options.clusters)]
        options = replace(options, learn="competitive", clusters=None)
    if options.topology.own_fit:
        raise InputError(f"--network {options.network} needs data to train on.")
    if (not labels and not targets) or (labels and len(targets) > 1):
        raise InputError("Give --labels a,b for a classifier, or --target NAME for each quantity.")
    ranged = [*inputs, *([] if labels else targets)]
    _check_names(inputs, targets)
    name = options.learn or ("backprop" if options.hidden else "prototype")
    if not (rule := Rule.by_name()[name]).trains_hidden and options.hidden:
        raise InputError(f"{name} would leave --hidden layers untrained. Use --learn backprop.")
    empty = np.empty((0, len(inputs))), np.empty((0, len(targets) or 1))
    data = Dataset(list(inputs), list(targets or [FILE_NAME]), *empty, list(labels))
    check_size(data, for_task(data, options))

    options, ranges = _with_ranges(data, replace(options, learn=name), ranged)

    if not options.window:
        yield Framing(data, options).joined(_untrained(data, options, ranges))
        return
    channels = [Statistics.spanning(name, *ranges[name]) for name in inputs]
    sensors = sample_encoding(channels, options)
    guess = Guess.of_gestures(channels, sensors, options)
    for families in guess.families("shape" if labels and not options.window_length else "stats"):
        names = feature_names(families, sensors)
        rows = replace(data, input_names=names, inputs=np.empty((0, len(names))))
        whole = replace(options, scale=dict(options.scale) | dict.fromkeys(names, 1.0))
        spec = _untrained(
            rows, whole, ranges | dict(zip(names, guess.ranges(families), strict=True))
        )
        features = Features(guess.cutter(), sensors, families)
        yield (spec := Framing(rows, whole, features=features).joined(spec))
        if rule is Prototype and isinstance(it := spec.layers[-1], Prototypes) and it.can_shorten:
            yield spec.replace(layers=[it.shortened])


def _untrained(data: Dataset, options: Options, ranges: Ranges) -> ModelSpec:
    inputs, targets, rule = data.input_names, data.target_names, options.learner
    assert rule
    ranged = [*inputs, *([] if data.labels else targets)]
    network = untrained(data, options, rule)
    scaled = [options.scaled] * len(inputs) + [scales_targets(network, options)] * len(targets)
    columns = [
        Statistics.spanning(name, *ranges[name]).scaled(scale, options.bias)
        for name, scale in zip(ranged, scaled, strict=False)
    ]
    given, wanted = columns[: len(inputs)], columns[len(inputs) :]
    farthest = np.array([[*map(_reach, given)]])
    corner = (expand_rows(farthest, options.expand) ** 2).sum() + 1
    rate = rule.untaught_rate or float(f"{default_rate(rule, network, np.array([corner])):.1g}")
    chosen = replace(options, rate=options.rate or rate)
    spec = next(candidates(Trained(data, chosen, Fit(network), given, wanted)))[1]
    assert spec.rule
    spec = spec.replace(rule=spec.rule.untaught(max(map(_reach, wanted), default=None)))
    if not options.rate:
        spreads = [c.spread / c.unit for c in wanted]
        spec = guarded_from_nothing(spec, spreads, corner + sum(options.hidden))
    return spec


def anomalies_from_ranges(inputs: Sequence[str], options: Options) -> Iterator[ModelSpec]:
    options.refuse("lags", "auto", *LIMITS)
    if options.trigger or options.motion:
        raise InputError("This model takes every window. Leave out --trigger and --motion.")
    _check_names(inputs, ())
    empty = np.empty((0, len(inputs))), np.empty((0, 1))
    data = Dataset(list(inputs), [FILE_NAME], *empty, VERDICTS, task="anomaly")
    options, ranges = _with_ranges(data, for_task(data, options), inputs)
    return untrained_anomalies([Statistics.spanning(it, *ranges[it]) for it in inputs], options)


def _reach(column: Statistics) -> float:
    """How far from zero the network may see it."""
    return max(column.high - column.origin, column.origin - column.low) / column.unit


def _check_names(inputs: Sequence[str], targets: Sequence[str]) -> None:
    if not inputs or len({*inputs, *targets}) < len(inputs) + len(targets):
        raise InputError("Give --inputs, and a distinct name to each input and target.")


def _with_ranges(data: Dataset, options: Options, names: Sequence[str]) -> tuple[Options, Ranges]:
    """A range with no column stands for every column that has none of its own."""
    ranges = dict(options.range)
    common = ranges.pop("", None)
    options = replace(options, range=ranges).for_columns(data)
    ranges = (dict.fromkeys(names, common) if common else {}) | dict(options.range)
    if lacking := [name for name in names if name not in ranges]:
        raise InputError(f"Say what {lacking[0]!r} can reach, as in --range {lacking[0]}=0:1023.")
    return options, ranges
