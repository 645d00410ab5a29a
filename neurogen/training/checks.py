"""What is wrong with a training set or its result: refusals, and warnings."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.limits import (
    MAX_CLASSES,
    MAX_INPUTS,
    MAX_LAYERS,
    MAX_NEURONS,
    MAX_VALUES,
    MAX_WEIGHTS,
)
from neurogen.network import Network
from neurogen.rules.prototype import Competitive
from neurogen.stages.cascade import FloatCascaded
from neurogen.stages.polynomial import count_terms
from neurogen.training.options import Options, check_unsure
from neurogen.training.tasks import task_of


def count_weights(data: Dataset, options: Options) -> int:
    return task_of(data).count_weights(data, options)


def both_bits(labels: list[str], options: Options) -> list[str]:
    """Let a named rule learn a Boolean function that is constant, by supplying the other bit."""
    pairs = {"0": ["0", "1"], "1": ["0", "1"], "-1": ["-1", "1"]}
    return pairs.get(labels[0], labels) if len(labels) == 1 and options.rule else labels


def check_size(data: Dataset, options: Options) -> None:
    target = repr(data.target_names[0])
    if len(data.labels) == 1:
        raise InputError(
            f"{target} has only one class, {data.labels[0]!r}. A classifier needs two or more."
        )
    if len(data.labels) > MAX_CLASSES:
        raise InputError(
            f"{target} has {len(data.labels):,} classes, and the limit is {MAX_CLASSES}. "
            "If it is a quantity, use --task regress."
        )
    terms = count_terms(len(data.input_names), options.expand)
    if options.expand > 1 and (terms > MAX_INPUTS or terms * len(data) > MAX_VALUES):
        raise InputError(
            f"--expand {options.expand} makes {terms:,} terms. The limits are {MAX_INPUTS:,}, and "
            f"{MAX_VALUES:,} over all rows. Lower it, or use fewer --inputs."
        )
    if options.expand > 1 and not options.scaled and np.abs(data.inputs).max(initial=0) > 2:
        raise InputError("--expand with --no-scale needs inputs between -2 and 2.")
    if (weights := count_weights(data, options)) > MAX_WEIGHTS:
        advice = task_of(data).smaller
        raise InputError(f"{weights:,} weights are over the limit, {MAX_WEIGHTS:,}. {advice}.")


def check_network(network: Network, title: str, max_layers: int = MAX_LAYERS) -> None:
    """Refuse a finished network that is over the limits, or has weights that are not numbers."""
    *hidden, last = network.layers
    for what, count, limit in (
        ("inputs", network.layers[0].weights.shape[1], MAX_INPUTS),
        ("hidden layers", sum(not isinstance(it, FloatCascaded) for it in hidden), max_layers),
        ("neurons in a layer", max(len(layer.bias) for layer in network.layers), MAX_NEURONS),
        ("classes", len(last.bias) * network.classifier.gives_probabilities, MAX_CLASSES),
        ("weights", sum(layer.weights.size for layer in network.layers), MAX_WEIGHTS),
    ):
        if count > limit:
            raise InputError(f"{title} has {count:,} {what}. The limit is {limit:,}.")
    if not np.isfinite(network.parameters).all():
        raise InputError(f"{title} has weights that are NaN or infinite. Train it again.")


def for_task(data: Dataset, options: Options) -> Options:
    """Refuse options that the task has no use for, and fill in those that it implies."""
    if options.unsure and not data.labels:
        raise InputError("--unsure is for classifiers.")
    check_unsure(options.unsure, data.labels)
    if options.warm_up and (len(data) or data.task != "anomaly"):
        raise InputError("--warm-up is for `new --task anomaly`.")
    if options.members != Options.members and not options.topology.has_members:
        raise InputError("--members goes with --network ensemble.")
    if "competitive" in (options.rule, options.learn):
        options = replace(options, rate=options.rate or Competitive.usual_rate)
    return task_of(data).options(data, options)


def check_job(data: Dataset, options: Options) -> list[str]:
    """Refuse what cannot be trained, and return warnings of what may not be meant."""
    check_size(data, options)
    rule, warnings = options.host_rule, []
    for name, span in zip(data.target_names, np.ptp(data.targets, axis=0), strict=True):
        if not span and not data.labels:
            raise InputError(f"{name!r} has only one value, so there is nothing to learn.")
    if options.weights is not None and options.scaled:
        warnings.append("--weights apply to standardised values. For raw units, add --no-scale.")
    if options.activation not in (None, "linear") and not (options.hidden or rule or options.auto):
        warnings.append("--activation had no effect. Add --hidden 8, or --rule delta.")
    return warnings + task_of(data).doubts(data)
