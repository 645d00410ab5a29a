"""Neurons, layers and networks in floats: what training makes, and what can be set by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals, reaches_zero
from neurogen.stages.activations import Activation, activation_named
from neurogen.stages.dense import Unit
from neurogen.stages.product_unit import SMALLEST


@dataclass(frozen=True)
class Dense:
    """A layer with a row per neuron: its weights, then its bias, which is -threshold.

    Values have a column per case. A distance unit has a point, then its count of lessons.
    """

    matrix: Array
    activation: Activation
    unit: Unit = "sum"
    keeps_inputs: bool = False
    """Whether the next layer gets this one's inputs too, before its outputs."""

    @property
    def weights(self) -> Array:
        return self.matrix[:, :-1]

    @property
    def bias(self) -> Array:
        return self.matrix[:, -1]

    def taking(self, unit: Reals, origin: Reals | float = 0) -> "Dense":
        """Return the same sums, for inputs that are given as (x - origin) / unit."""
        bias = self.bias + (self.weights * origin).sum(axis=1)
        return replace(self, matrix=np.column_stack([self.weights * unit, bias]))

    def giving(self, unit: Reals, origin: Reals | float = 0) -> "Dense":
        """Return a layer whose sums are (sum - origin) / unit."""
        matrix = np.column_stack([self.weights, self.bias - origin])
        return replace(self, matrix=matrix / unit[:, None])

    def net(self, x: Array) -> Array:
        if self.unit == "distance":
            closeness = 2 * self.weights @ x - (self.weights**2).sum(axis=1, keepdims=True)
            return np.where(self.matrix[:, -1:] > 0, closeness, -1e30)
        if self.unit == "product":
            _, size, angle = self._polar(x)
            return np.asarray(size * np.cos(angle) + self.matrix[:, -1:])
        return np.asarray(self.weights @ x + self.matrix[:, -1:])

    def _polar(self, x: Array) -> tuple[Array, Array, Array]:
        logs = np.log(np.maximum(np.abs(x), SMALLEST))
        size = np.exp(np.clip(self.weights @ logs, np.log(SMALLEST), -np.log(2 * SMALLEST)))
        return logs, size, np.pi * self.weights @ (x < 0)

    def weight_gradient(self, x: Array, delta: Array) -> Array:
        """Carry a gradient with respect to the net inputs back to the weights."""
        if self.unit == "sum":
            return np.asarray(delta @ x.T)
        logs, size, angle = self._polar(x)
        by_size, by_angle = delta * size * np.cos(angle), -delta * size * np.sin(angle)
        return np.asarray(by_size @ logs.T + np.pi * by_angle @ (x < 0).T)


@dataclass(frozen=True)
class Neuron:
    """activation(net - threshold). The net input is a weighted sum, or a product of powers."""

    weights: Sequence[float]
    threshold: float = 0.0
    activation: str = "linear"
    unit: Unit = "sum"

    def __call__(self, X: ArrayLike) -> Reals:
        """Return the output for each row of X."""
        return Network.of([self])(X)[:, 0]


@dataclass(frozen=True)
class Network:
    """Layers of neurons. With `softmax`, the last layer's outputs are the scores of classes."""

    layers: Sequence[Dense]
    softmax: bool = False
    anomaly: bool = False
    """Whether its answer is the sum of their squares, which from 1 up is an anomaly."""
    feedback: Literal["hidden", "output"] | None = None
    """Which layer's last outputs follow the sample among the inputs."""

    @classmethod
    def of(cls, *layers: Sequence[Neuron]) -> "Network":
        """Compose a network from a list of neurons for each layer."""
        for number, neurons in enumerate(layers, 1):
            if len({(len(n.weights), n.activation, n.unit) for n in neurons}) != 1:
                raise InputError(
                    f"The neurons of layer {number} must differ only in their weights."
                )
            if neurons[0].unit not in (("sum", "product") if number == 1 else ("sum",)):
                raise InputError("A unit is 'sum' or, in the first layer, 'product'.")
        for number, (below, above) in enumerate(pairwise(layers), 2):
            if len(above[0].weights) != len(below):
                raise InputError(f"Each neuron of layer {number} needs {len(below)} weights.")
        matrices = [np.array([[*n.weights, -n.threshold] for n in each], float) for each in layers]
        kinds = [(activation_named(neurons[0].activation), neurons[0].unit) for neurons in layers]
        return cls([Dense(matrix, *kind) for matrix, kind in zip(matrices, kinds, strict=True)])

    def forward(self, inputs: Array) -> tuple[list[Array], list[Array]]:
        """Return each layer's net inputs, and the inputs followed by each layer's outputs."""
        nets, values = [], [inputs]
        for layer in self.layers:
            nets.append(layer.net(values[-1]))
            outputs = layer.activation(nets[-1])
            values.append(np.vstack([values[-1], outputs]) if layer.keeps_inputs else outputs)
        return nets, values

    def __call__(self, X: ArrayLike) -> Reals:
        """Return a row of outputs for each row of X."""
        rows, inputs = np.atleast_2d(np.asarray(X, float)), self.layers[0].weights.shape[1]
        if rows.shape[1:] != (inputs,):
            raise InputError(f"X must have {inputs} columns, one for each of a neuron's weights.")
        return self.forward(rows.T)[1][-1].T

    def evidence(self, inputs: Array) -> Array:
        """Return a row for each case: the largest wins, or a lone one says yes from zero up."""
        nets, values = self.forward(inputs.T)
        activation = self.layers[-1].activation
        if self.anomaly:
            return np.asarray((nets[-1].T ** 2).sum(axis=1, keepdims=True) - 1)
        if activation.rises_through_zero:
            return nets[-1].T
        return values[-1].T - sum(activation.levels) / 2

    def classify(self, inputs: Array) -> Array:
        """Return a column of class indices."""
        evidence = self.evidence(inputs)
        if evidence.shape[1] == 1:
            return reaches_zero(evidence).astype(np.int64)
        return np.asarray(evidence.argmax(axis=1, keepdims=True))

    def confidence(self, inputs: Array) -> Reals:
        """Return a column of how sure `classify` is, in whole percent."""
        outputs, (yes, no) = self(inputs), self.layers[-1].activation.levels
        if self.softmax:
            shares = 1 / np.exp(outputs - outputs.max(axis=1, keepdims=True)).sum(axis=1)
        else:
            shares = (outputs.max(axis=1) - no) / (yes - no)
            shares = np.maximum(shares, 1 - shares) if outputs.shape[1] == 1 else shares
        return np.asarray(np.floor(100 * shares[:, None] + 0.5))

    def goals(self, indices: Array) -> Reals:
        """Return the outputs to aim for, given a column of class indices."""
        last = self.layers[-1]
        wanted = indices == (np.arange(len(last.bias)) if len(last.bias) > 1 else 1)
        return np.where(wanted, *map(float, (1, 0) if self.softmax else last.activation.levels))

    @property
    def parameters(self) -> Array:
        return np.concatenate([layer.matrix.ravel() for layer in self.layers])

    def with_parameters(self, flat: Array) -> "Network":
        parts = np.split(flat, np.cumsum([layer.matrix.size for layer in self.layers])[:-1])
        pairs = zip(self.layers, parts, strict=True)
        layers = [replace(old, matrix=part.reshape(old.matrix.shape)) for old, part in pairs]
        return replace(self, layers=layers)
