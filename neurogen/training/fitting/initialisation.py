"""From options to an untrained network: its activations and starting weights."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.heads.softmax import Softmax
from neurogen.heads.threshold import Threshold
from neurogen.network import UNITS, Network
from neurogen.rules.prototype import Prototype
from neurogen.rules.rule import Rule
from neurogen.stages.activations import LINEAR, Activation, Relu, Tabulated, Tanh, activation_named
from neurogen.stages.dense import FloatDense
from neurogen.stages.layer import FloatLayer
from neurogen.training.options import Options


def _activations(
    rule: type[Rule] | None, labels: Sequence[str], options: Options
) -> list[Activation]:
    given = activation_named(options.activation) if options.activation else None
    if options.topology.shares_format:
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


def untrained(data: Dataset, options: Options, rule: type[Rule] | None, start: int = 0) -> Network:
    """Make the network that training starts from. Each `start` has other random weights."""
    inputs, outputs, labels = len(data.input_names), len(data.target_names), data.labels
    activations = _activations(rule, labels, options)
    classifier = (rule.classifier if rule else Softmax) if labels else Threshold
    _check(rule, labels, options)
    for it in filter(None, (rule, options.learner)):
        it.check_network(activations, classifier)
    if labels:
        outputs = 1 if len(labels) == 2 and not classifier.gives_probabilities else len(labels)
    random, layers = np.random.default_rng([options.seed, start]), list[FloatLayer]()
    sizes = [options.first_layer_inputs(inputs, outputs), *options.hidden, outputs]
    first = rule.trains if rule else UNITS[options.unit]
    for (below, size), activation in zip(pairwise(sizes), activations, strict=True):
        # A lone layer has no symmetry to break, but a gaussian has no slope at zero.
        flat = options.one_layer_of_sums and activation.rises_through_zero
        weights, bias = random.normal(0, below**-0.5, (size, below)), random.normal(0, 0.3, size)
        matrix = np.column_stack([weights, bias * options.bias]) * (not flat)
        layers.append((FloatDense if layers else first)(matrix, activation))
    network = Network(rule.starting(layers) if rule else layers, classifier, options.feedback)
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
    if options.products:
        if rule or (learner and (not options.hidden or learner.trains_hidden)):
            raise InputError("No rule trains product units. Leave out --rule, --learn and --adapt.")
        if labels and not options.hidden:
            raise InputError("Product units classify through output weights. Use --hidden 1.")


def _with_weights(network: Network, options: Options) -> Network:
    """Take each neuron's weights, followed by its threshold unless every threshold is left out."""
    given = np.asarray(options.weights, float).ravel()
    shapes = (layer.matrix.shape for layer in network.layers)
    is_bias = np.concatenate([np.tile(np.arange(n) == n - 1, neurons) for neurons, n in shapes])
    flat, weights = np.zeros(len(is_bias)), (~is_bias).sum()
    if len(given) == weights:
        flat[~is_bias] = given
    elif len(given) == len(flat) and options.bias:
        flat = np.where(is_bias, -given, given)
    else:
        or_all = f", or {len(flat)} with each neuron's threshold after its weights" * options.bias
        raise InputError(f"--weights has {len(given)} numbers, and needs {weights}{or_all}.")
    if not (np.abs(flat) < 1e6).all():
        raise InputError("--weights must be numbers below a million.")
    return network.with_parameters(flat)
