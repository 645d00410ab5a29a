"""From options to an untrained network: which rule, which activations, which starting weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from neurogen.errors import InputError
from neurogen.rules.rule import BY_DISTANCE, check_rule
from neurogen.stages.activations import (
    LINEAR,
    Activation,
    Relu,
    Sigmoid,
    Step,
    Tabulated,
    Tanh,
    activation_named,
)
from neurogen.training.network import Dense, Network
from neurogen.training.options import Options

_SINGLE_LAYER_RULES = ("lms", "nlms", "delta", "perceptron", "solve", "reward", *BY_DISTANCE)
_BY_PROBABILITY = (None, "reward", *BY_DISTANCE)


def host_rule(options: Options) -> str | None:
    """The rule that trains on the host, named or implied. With None, any means will do."""
    if options.rule or options.learn in ("madaline", *BY_DISTANCE):
        return options.rule or options.learn
    activation = activation_named(options.activation or "linear")
    if options.hidden:
        if isinstance(activation, Step):
            return "madaline"
        return "backprop" if options.stepwise or not options.bias else None
    if isinstance(activation, Step):
        return options.learn or "perceptron"
    if options.learn in ("delta", "backprop") and options.activation:
        return options.learn
    if options.stepwise:
        return options.learn or ("lms" if activation == LINEAR else "delta")
    return None if options.bias else "solve"


def _activations(rule: str | None, labels: Sequence[str], options: Options) -> list[Activation]:
    given = activation_named(options.activation) if options.activation else None
    if options.network in ("cascade", "elman", "jordan"):
        # Their hidden outputs share a format with the inputs, so must have a fixed scale.
        if given and not isinstance(given, Tabulated):
            raise InputError(
                f"--network {options.network} needs tanh, sigmoid or gaussian neurons."
            )
        return [given or Tanh(), LINEAR]
    if rule in _BY_PROBABILITY:
        return [*[given or Relu()] * len(options.hidden), LINEAR]
    usual: Activation = Step(1, -1 if "-1" in labels or rule == "madaline" else 0)
    if rule in ("delta", "backprop"):
        usual = Sigmoid()
    activation = given or (usual if labels or options.hidden or rule == "perceptron" else LINEAR)
    last = activation if labels or not options.hidden else LINEAR
    return [*[activation] * len(options.hidden), last]


def untrained(
    inputs: int,
    outputs: int,
    labels: Sequence[str],
    options: Options,
    rule: str | None,
    start: int = 0,
) -> Network:
    """Make the network that training starts from. Each `start` has other random weights."""
    activations = _activations(rule, labels, options)
    softmax = bool(labels) and rule in _BY_PROBABILITY
    _check(rule, activations, softmax, labels, options)
    if labels:
        outputs = 1 if len(labels) == 2 and not softmax else len(labels)
    random, layers = np.random.default_rng([options.seed, start]), []
    sizes = [options.first_layer_inputs(inputs, outputs), *options.hidden, outputs]
    for (below, size), activation in zip(pairwise(sizes), activations, strict=True):
        # A lone layer has no symmetry to break, but a gaussian has no slope at zero.
        flat = not options.hidden and options.unit == "sum" and activation.rises_through_zero
        weights, bias = random.normal(0, below**-0.5, (size, below)), random.normal(0, 0.3, size)
        layers.append(
            Dense(np.column_stack([weights, bias * options.bias]) * (not flat), activation)
        )
    layers[0] = replace(layers[0], unit="distance" if rule in BY_DISTANCE else options.unit)
    if rule == "madaline":
        layers[-1] = _vote(layers[0], layers[-1])
    network = Network(layers, softmax, feedback=options.feedback)
    return network if options.weights is None else _with_weights(network, options)


def _check(
    rule: str | None,
    activations: list[Activation],
    softmax: bool,
    labels: Sequence[str],
    options: Options,
) -> None:
    if rule in _SINGLE_LAYER_RULES and options.hidden:
        raise InputError(
            f"{rule} trains a single layer. Use --hidden 0, or the rule backprop or madaline."
        )
    if rule in ("solve", *BY_DISTANCE) and options.stepwise:
        raise InputError(f"{rule} finds its weights in one go. For --weights or epochs, use lms.")
    if rule == "prototype" and (
        options.activation or (options.rate and options.learn != "competitive")
    ):
        raise InputError("Prototypes have no activation and no rate. Try --learn delta.")
    if options.rate and not options.learning and rule in (None, "solve"):
        raise InputError("--rate is for learning step by step. Add --learn nlms, or --rule lms.")
    if not labels and {rule, options.learn} & {"perceptron", "madaline", "reward", *BY_DISTANCE}:
        raise InputError(
            f"{rule or options.learn} learns classes. Use --task classify, or lms for a quantity."
        )
    if (rule in BY_DISTANCE) != (options.learn in BY_DISTANCE) and options.learn:
        raise InputError("Prototypes go on learning only by --learn prototype or competitive.")
    if options.unit == "product":
        learns_exponents = options.learn and (not options.hidden or options.learn == "backprop")
        if rule or learns_exponents:
            raise InputError("No rule trains product units. Leave out --rule and its options.")
        if labels and not options.hidden:
            raise InputError("Product units classify through output weights. Use --hidden 1.")
    for name in filter(None, (rule, options.learning.rule if options.learning else None)):
        check_rule(name, activations, softmax)


def _vote(hidden: Dense, last: Dense) -> Dense:
    """Deal the hidden neurons out to the outputs. Each output fires if half of its own do."""
    size, voters = last.weights.shape
    if voters < size:
        raise InputError(f"madaline needs a hidden neuron for each class. Use --hidden {3 * size}.")
    weights = (np.arange(voters) % size == np.arange(size)[:, None]).astype(float)
    midway = sum(hidden.activation.levels) / 2
    return replace(last, matrix=np.column_stack([weights, -midway * weights.sum(axis=1)]))


def _with_weights(network: Network, options: Options) -> Network:
    """Take each neuron's weights, followed by its threshold unless every threshold is left out."""
    given = np.asarray(options.weights, float).ravel()
    is_bias = np.concatenate(
        [
            np.tile(np.arange(d.matrix.shape[1]) == d.weights.shape[1], len(d.bias))
            for d in network.layers
        ]
    )
    flat = np.zeros(len(is_bias))
    if len(given) == (~is_bias).sum():
        flat[~is_bias] = given
    elif len(given) == len(flat) and options.bias:
        flat = np.where(is_bias, -given, given)
    else:
        thresholds = (
            f", or {len(flat)} with each neuron's threshold after its weights" * options.bias
        )
        raise InputError(
            f"--weights has {len(given)} numbers, and needs {(~is_bias).sum()}{thresholds}."
        )
    if not (np.abs(flat) < 1e6).all():
        raise InputError("--weights must be numbers below a million.")
    return network.with_parameters(flat)
