"""Apply a named rule pattern by pattern, in real numbers, by the definition that the C has."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from neurogen.fixed import INT32, Array, Reals
from neurogen.ir.function import Function, ordered
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter, Role
from neurogen.network import Network, TraceStep
from neurogen.rules.rule import Rule
from neurogen.rules.widrow_hoff import net_goals
from neurogen.stages.dense import Dense
from neurogen.stages.layer import FloatLayer
from neurogen.stages.trainable import EPSILON
from neurogen.training.fitting.fit import Patterns

_BLOCK = 48


def _format_only(layer: FloatLayer) -> Dense:
    """A layer of the right shape, whose weights a real run then replaces."""
    zeros = np.zeros(layer.matrix.shape, int)
    shape = {"weights": zeros[:, :-1].tolist(), "bias": zeros[:, -1].tolist()}
    formats = {"weight_frac_bits": 26, "bias_frac_bits": 24, "output_frac_bits": 8}
    return Dense.model_validate({"activation": str(layer.activation)} | shape | formats)


class Learners:
    """Networks of one shape, which learn side by side from the same rows."""

    def __init__(
        self, networks: Sequence[Network], rule: type[Rule], rate: float, bias: bool
    ) -> None:
        self.first = first = networks[0]
        self.rule, self.rate, self.bias, self.count = rule, rate, bias, len(networks)
        rule.check_network(first.activations, first.classifier)
        x = Parameter("in", first.layers[0].weights.shape[1], 24, INT32)
        layers = [_format_only(layer) for layer in first.layers]
        head = first.classifier.model_construct()  # Its operations need no labels or columns.
        learner = rule(adapt="all" if bias else "weights").lower(x, x, layers, head)
        given, output = (x, learner.target), learner.live.output
        self._update = Function("update", given, output, (output, *learner.writes))
        error = next(it for it in ordered(*learner.writes) if it.name.startswith("error"))
        self._error = Function("error", given, error)

        self.interpreter = Interpreter(learner.state, real=True)
        fields = [it for it in learner.state if it.role is Role.PARAMETER]
        self._fields = list(zip(fields[::2], fields[1::2], strict=True))
        for number, (weights, biases) in enumerate(self._fields):
            stacked = np.stack([network.layers[number].matrix for network in networks])
            self.interpreter.memory |= {weights: stacked[..., :-1], biases: stacked[..., -1]}
        settings = (it for it in learner.state if it.role is Role.SETTING)
        self.interpreter.memory[next(settings)] = np.array([rate])

    def network(self, index: int = 0) -> Network:
        memory = self.interpreter.memory
        layers = [
            replace(layer, matrix=np.column_stack([memory[weights][index], memory[bias][index]]))
            for layer, (weights, bias) in zip(self.first.layers, self._fields, strict=True)
        ]
        return replace(self.first, layers=layers)

    def learn(
        self, patterns: Patterns, rows: Array, epoch: int, trace: Callable[[TraceStep], None] | None
    ) -> None:
        """Take `rows` once, in that order."""
        inputs, goals = patterns.inputs[rows], patterns.goals[rows]
        if trace:
            for row, *pattern in zip(rows, inputs, goals, strict=True):
                before = _textbook(self.network(), self.bias)
                error = self.interpreter.call(self._error, *pattern)
                output = self.interpreter.call(self._update, *pattern)
                after = _textbook(self.network(), self.bias)
                trace(TraceStep(epoch, int(row) + 1, output[0], error[0], after - before, after))
        elif self.rule.aims_at_net and not self.first.classifier.gives_probabilities:
            self._learn_in_blocks(inputs, goals)
        else:
            write = np.ones(len(rows), bool)
            deque(self.interpreter.rows(self._update, inputs, goals, write=write), maxlen=0)

    def _learn_in_blocks(self, inputs: Reals, goals: Reals) -> None:
        """Widrow-Hoff, exactly: a block's errors depend on each other by a triangular system."""
        from scipy.linalg.lapack import dtrtrs

        (layer,) = self.network().layers
        z, matrix = np.column_stack([inputs, np.full(len(inputs), self.bias)]), layer.matrix
        energy = EPSILON + (z * z).sum(axis=1, keepdims=True) if self.rule.is_normalised else 1
        steps, goals = z * (self.rate / energy), net_goals(layer.activation, goals)
        for start in range(0, len(z), _BLOCK):
            block = slice(start, start + _BLOCK)
            coupling, errors = z[block] @ steps[block].T, goals[block] - z[block] @ matrix.T
            matrix = matrix + dtrtrs(coupling, errors, lower=1, unitdiag=1)[0].T @ steps[block]
        weights, bias = self._fields[0]
        self.interpreter.memory |= {weights: matrix[None, :, :-1], bias: matrix[None, :, -1]}


def _textbook(network: Network, bias: bool) -> Reals:
    """The weights in the order of `--weights`: each neuron's, then its threshold."""
    rows = [np.column_stack([d.weights, *[0 - d.bias] * bias]) for d in network.layers]
    return np.concatenate([row.ravel() for row in rows])
