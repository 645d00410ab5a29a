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
from neurogen.rules.baseline import Baseline
from neurogen.rules.prototype import Competitive
from neurogen.stages.cascade import FloatCascaded
from neurogen.stages.polynomial import count_terms
from neurogen.training.options import Options, check_unsure


def count_weights(data: Dataset, options: Options) -> int:
    outputs = len(data.labels or data.target_names)
    inputs = options.first_layer_inputs(len(data.input_names), outputs)
    if data.task == "anomaly":
        return inputs**2
    hidden = [size * options.copies for size in options.hidden]
    return options.topology.count_weights(inputs, hidden, outputs)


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
        advice = "Use fewer --inputs or --lags" if data.task == "anomaly" else "Cut --hidden"
        raise InputError(f"{weights:,} weights are over the limit, {MAX_WEIGHTS:,}. {advice}.")


def check_network(network: Network, title: str) -> None:
    """Refuse a finished network that is over the limits, or has weights that are not numbers."""
    *hidden, last = network.layers
    for what, count, limit in (
        ("inputs", network.layers[0].weights.shape[1], MAX_INPUTS),
        ("hidden layers", sum(not isinstance(it, FloatCascaded) for it in hidden), MAX_LAYERS),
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
    if options.unsure and (not data.labels or data.task == "anomaly"):
        raise InputError("--unsure is for classifiers.")
    check_unsure(options.unsure, data.labels)
    if options.members != Options.members and not options.topology.has_members:
        raise InputError("--members goes with --network ensemble.")
    if options.clusters and data.task != "cluster":
        raise InputError("--clusters finds its own classes, so takes no --target or other --task.")
    if "competitive" in (options.rule, options.learn) or data.task == "cluster":
        options = replace(options, rate=options.rate or Competitive.usual_rate)
    if data.task not in ("anomaly", "cluster"):
        return options
    special = options.hidden or options.activation or options.stepwise or options.expand > 1
    usual = options.bias and not (options.products or options.topology.own_fit)
    rules = (None, "competitive") if data.task == "cluster" else (None,)
    if special or not usual or options.rule not in rules or not (options.scaled or rules[-1]):
        raise InputError(f"--task {data.task} has one kind of model. Leave out --hidden and such.")
    options = replace(options, auto=False)
    if data.task == "cluster":
        if options.learn not in rules:
            raise InputError("Clusters go on learning by --learn competitive.")
        return replace(options, learn="competitive")
    if options.learn not in (None, "lms", "nlms"):
        raise InputError("An anomaly model adapts by --learn lms.")
    if not options.learner:
        return options
    return replace(options, learn="lms", adapt="bias", rate=options.rate or Baseline.usual_rate)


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
    if data.labels and len(data) >= 50 and data.task != "cluster":
        counts = np.bincount(data.targets[:, 0].astype(int))
        if rare := [repr(data.labels[i]) for i in np.flatnonzero(counts <= 2)[:9]]:
            warnings.append(f"Classes with only a row or two may be slips: {', '.join(rare)}.")
    return warnings
