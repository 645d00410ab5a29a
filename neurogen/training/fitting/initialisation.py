"""From options to an untrained network: which rule, which activations, which starting weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from neurogen.errors import InputError
from neurogen.heads.softmax import Softmax
from neurogen.heads.threshold import Threshold
from neurogen.network import UNITS, Network
from neurogen.rules.backprop import Backprop, Delta, Gradient
from neurogen.rules.madaline import Madaline
from neurogen.rules.perceptron import Perceptron
from neurogen.rules.prototype import Prototype
from neurogen.rules.rule import Rule
from neurogen.rules.widrow_hoff import Lms
from neurogen.stages.activations import (
    LINEAR,
    Activation,
    Relu,
    Step,
    Tabulated,
    Tanh,
    activation_named,
)
from neurogen.stages.dense import FloatDense
from neurogen.stages.layer import FloatLayer
from neurogen.training.fitting.solve import Solve
from neurogen.training.options import Options


def host_rule(options: Options) -> type[Rule] | None:
    """The rule that trains on the host, named or implied. With None, any means will do."""
    learner = options.learner if options.learn else None
    if options.rule or (learner and learner.must_train_on_host):
        return options.named_rule or learner
    activation = activation_named(options.activation or "linear")
    if options.hidden:
        if isinstance(activation, Step):
            return Madaline
        return Backprop if options.stepwise or not options.bias else None
    if isinstance(activation, Step):
        return learner or Perceptron
    if learner and issubclass(learner, Gradient) and options.activation:
        return learner
    if options.stepwise:
        return learner or (Lms if activation == LINEAR else Delta)
    return None if options.bias else Solve


def _activations(
    rule: type[Rule] | None, labels: Sequence[str], options: Options
) -> list[Activation]:
    given = activation_named(options.activation) if options.activation else None
    if options.network in ("cascade", "elman", "jordan"):
        # Their hidden outputs share a format with the inputs, so must have a fixed scale.
        if given and not isinstance(given, Tabulated):
            raise InputError(
                f"--network {options.network} needs tanh, sigmoid or gaussian neurons."
            )
        return [given or Tanh(), LINEAR]
    if not (usual := rule and rule.usual_activation(labels)):
        return [*[given or Relu()] * len(options.hidden), LINEAR]
    activation = given or (usual if labels or options.hidden else LINEAR)
    last = activation if labels or not options.hidden else LINEAR
    return [*[activation] * len(options.hidden), last]


def untrained(
    inputs: int,
    outputs: int,
    labels: Sequence[str],
    options: Options,
    rule: type[Rule] | None,
    start: int = 0,
) -> Network:
    """Make the network that training starts from. Each `start` has other random weights."""
    activations = _activations(rule, labels, options)
    shape = Network([], (rule.classifier if rule else Softmax) if labels else Threshold)
    _check(rule, labels, options)
    for it in filter(None, (rule, options.learner)):
        it.check_network(activations, shape.classifier)
    if labels:
        outputs = 1 if len(labels) == 2 and not shape.softmax else len(labels)
    random, layers = np.random.default_rng([options.seed, start]), list[FloatLayer]()
    sizes = [options.first_layer_inputs(inputs, outputs), *options.hidden, outputs]
    first = rule.trains if rule else UNITS[options.unit]
    for (below, size), activation in zip(pairwise(sizes), activations, strict=True):
        # A lone layer has no symmetry to break, but a gaussian has no slope at zero.
        flat = not options.hidden and options.unit == "sum" and activation.rises_through_zero
        weights, bias = random.normal(0, below**-0.5, (size, below)), random.normal(0, 0.3, size)
        matrix = np.column_stack([weights, bias * options.bias]) * (not flat)
        layers.append((FloatDense if layers else first)(matrix, activation))
    layers = rule.starting(layers) if rule else layers
    network = replace(shape, layers=layers, feedback=options.feedback)
    return network if options.weights is None else _with_weights(network, options)


def _check(rule: type[Rule] | None, labels: Sequence[str], options: Options) -> None:
    learner, name = options.learner, rule.called() if rule else options.learn
    if rule and not rule.trains_hidden and options.hidden:
        raise InputError(
            f"{name} trains a single layer. Use --hidden 0, or the rule backprop or madaline."
        )
    if rule and rule.in_one_go and options.stepwise:
        raise InputError(f"{name} finds its weights in one go. For --weights or epochs, use lms.")
    if rule is Prototype and (options.activation or (options.rate and learner is rule)):
        raise InputError("Prototypes have no activation and no rate. Try --learn delta.")
    if options.rate and not learner and (not rule or rule.in_one_go):
        raise InputError("--rate is for learning step by step. Add --learn nlms, or --rule lms.")
    if not labels and any(it and it.needs_classes for it in (rule, learner)):
        raise InputError(f"{name} learns classes. Use --task classify, or lms for a quantity.")
    if learner and learner.trains is not (rule or Rule).trains:
        raise InputError("Prototypes go on learning only by --learn prototype or competitive.")
    if options.unit == "product":
        if rule or (learner and options.learn and (not options.hidden or learner.trains_hidden)):
            raise InputError("No rule trains product units. Leave out --rule and its options.")
        if labels and not options.hidden:
            raise InputError("Product units classify through output weights. Use --hidden 1.")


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
