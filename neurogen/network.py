"""Neurons and networks in floats: what training makes, and what can be set by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.heads.classifier import Classifier, best_classes, marked
from neurogen.heads.threshold import Threshold
from neurogen.stages.activations import Activation, activation_named
from neurogen.stages.dense import FloatDense
from neurogen.stages.layer import FloatLayer
from neurogen.stages.product_unit import FloatProductUnits

UNITS: dict[str, type[FloatLayer]] = {"sum": FloatDense, "product": FloatProductUnits}


@dataclass(frozen=True)
class Neuron:
    """activation(net - threshold). The net input is a weighted sum, or a product of powers."""

    weights: Sequence[float]
    threshold: float = 0.0
    activation: str = "linear"
    unit: Literal["sum", "product"] = "sum"

    def __call__(self, X: ArrayLike) -> Reals:
        """Return the output for each row of X."""
        return Network.of([self])(X)[:, 0]


@dataclass(frozen=True)
class Network:
    layers: Sequence[FloatLayer]
    classifier: type[Classifier] = Threshold
    """The head by which it answers, if it is asked for a class."""
    feedback: Literal["hidden", "output"] | None = None
    """Which layer's last outputs follow the sample among the inputs."""

    @classmethod
    def of(cls, *layers: Sequence[Neuron]) -> "Network":
        """Compose a network from a list of neurons for each layer."""
        made = []
        for number, neurons in enumerate(layers, 1):
            if len({(len(n.weights), n.activation, n.unit) for n in neurons}) != 1:
                raise InputError(
                    f"The neurons of layer {number} must differ only in their weights."
                )
            if neurons[0].unit not in (UNITS if number == 1 else ("sum",)):
                raise InputError("A unit is 'sum' or, in the first layer, 'product'.")
            matrix = np.array([[*n.weights, -n.threshold] for n in neurons], float)
            made.append(UNITS[neurons[0].unit](matrix, activation_named(neurons[0].activation)))
        for number, (below, above) in enumerate(pairwise(layers), 2):
            if len(above[0].weights) != len(below):
                raise InputError(f"Each neuron of layer {number} needs {len(below)} weights.")
        return cls(made)

    @property
    def activations(self) -> list[Activation]:
        return [layer.activation for layer in self.layers]

    def forward(self, inputs: Array) -> tuple[list[Array], list[Array]]:
        """Return each layer's net inputs, and the inputs followed by each layer's outputs."""
        nets, values = [], [inputs]
        for layer in self.layers:
            nets.append(layer.net(values[-1]))
            values.append(layer.outputs(values[-1], nets[-1]))
        return nets, values

    def __call__(self, X: ArrayLike) -> Reals:
        """Return a row of the last layer's outputs for each row of X."""
        rows, inputs = np.atleast_2d(np.asarray(X, float)), self.layers[0].weights.shape[1]
        if rows.shape[1:] != (inputs,):
            raise InputError(f"X must have {inputs} columns, one for each of a neuron's weights.")
        return self.forward(rows.T)[1][-1].T

    def logits(self, inputs: Array) -> Array:
        return self.classifier.logits(self.activations[-1], self.forward(inputs.T)[0][-1])

    def classify(self, inputs: Array) -> Array:
        """Return a column of class indices."""
        return best_classes(self.logits(inputs))

    def goals(self, indices: Array) -> Reals:
        """Return the outputs to aim for, given a column of class indices."""
        levels = map(float, self.classifier.float_levels(self.activations[-1]))
        return marked(indices, len(self.layers[-1].bias), [*levels])

    @property
    def parameters(self) -> Array:
        return np.concatenate([layer.matrix.ravel() for layer in self.layers])

    def with_parameters(self, flat: Array) -> "Network":
        parts = np.split(flat, np.cumsum([layer.matrix.size for layer in self.layers])[:-1])
        pairs = zip(self.layers, parts, strict=True)
        layers = [replace(old, matrix=part.reshape(old.matrix.shape)) for old, part in pairs]
        return replace(self, layers=layers)


@dataclass(frozen=True)
class TraceStep:
    """One pattern of training by a rule. Weights are in the order of `Options.weights`."""

    epoch: int
    row: int
    output: Reals
    error: Reals
    change: Reals
    weights: Reals
