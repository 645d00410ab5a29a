"""A network read one operation at a time. Whatever is linear folds into the next layer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.stages.activations import LINEAR, Activation, Sigmoid
from neurogen.stages.dense import FloatDense


@dataclass(frozen=True)
class Chain:
    """`weights` x + `bias`, where x is the output of `layers`, or with none the raw readings."""

    layers: tuple[FloatDense, ...]
    weights: Reals
    """A row per value or, while each value has only been scaled, a vector of their factors."""
    bias: Reals

    @classmethod
    def of(cls, size: int, layers: tuple[FloatDense, ...] = ()) -> "Chain":
        return cls(layers, np.ones(size), np.zeros(size))

    @property
    def size(self) -> int:
        return len(self.bias)

    @property
    def matrix(self) -> Reals:
        return np.diag(self.weights) if self.weights.ndim == 1 else self.weights

    def scaled(self, factor: ArrayLike = 1, offset: ArrayLike = 0) -> "Chain":
        factor, offset = np.asarray(factor, float), np.asarray(offset, float)
        return Chain(self.layers, (self.weights.T * factor).T, self.bias * factor + offset)

    def weighted(self, weights: ArrayLike, bias: ArrayLike = 0) -> "Chain":
        """`weights` has a row per neuron."""
        weights = np.atleast_2d(np.asarray(weights, float))
        folded = weights * self.weights if self.weights.ndim == 1 else weights @ self.weights
        return Chain(self.layers, folded, weights @ self.bias).scaled(offset=bias)

    def activated(self, activation: Activation) -> "Chain":
        if activation == LINEAR:
            return self
        return Chain.of(self.size, (*self.layers, self._layer(activation)))

    def _layer(self, activation: Activation) -> FloatDense:
        return FloatDense(np.column_stack([self.matrix, self.bias]), activation)

    @property
    def ends_in(self) -> Activation:
        """The activation that comes last, with nothing done to its outputs."""
        untouched = self.weights.ndim == 1 and (self.weights == 1).all() and not self.bias.any()
        return self.layers[-1].activation if self.layers and untouched else LINEAR

    def _is_both_chances(self) -> bool:
        """Whether this is 1 - p beside p, for the p of a lone sigmoid."""
        both = self.weights.tolist() == [[-1], [1]] and self.bias.tolist() == [1, 0]
        return both and bool(self.layers) and self.layers[-1].activation == Sigmoid()

    def scores(self) -> "Chain":
        """Return a score for each class, whose softmax keeps the winner and a sigmoid's chances."""
        chain = self
        if self._is_both_chances() or (self.ends_in.bound and self.ends_in.rises_through_zero):
            last = self.layers[-1]
            chain = Chain(self.layers[:-1], last.weights, last.bias)
        return chain.weighted([[-0.5], [0.5]]) if chain.size == 1 else chain

    def network(self) -> Network:
        """The last layer is always linear, since only such a layer can take on any scale."""
        return Network([*self.layers, self._layer(LINEAR)])
