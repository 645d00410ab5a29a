"""Apply a named rule pattern by pattern, in real numbers, by the definition that the C has."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from neurogen.fixed import INT32, Array, Reals
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.model.lowering import Blueprint, compose
from neurogen.rules.rule import Learning
from neurogen.stages.activations import Step
from neurogen.stages.dense import Layer
from neurogen.stages.trainable import EPSILON
from neurogen.training.network import Dense, Network
from neurogen.training.options import TraceStep

_BLOCK = 48


def _format_only(dense: Dense) -> Layer:
    """A layer of the right shape, whose weights a real run then replaces."""
    return Layer(
        activation=str(dense.activation),
        unit=dense.unit,
        weights=np.zeros(dense.weights.shape, int).tolist(),
        bias=[0] * len(dense.bias),
        weight_frac_bits=26,
        bias_frac_bits=24,
        output_frac_bits=8,
    )


class Learners:
    """Networks of one shape, which learn side by side from the same rows."""

    def __init__(self, networks: Sequence[Network], rule: str, rate: float, bias: bool) -> None:
        self.first = first = networks[0]
        self.rule, self.rate, self.bias = rule, rate, bias
        source = Parameter("in", first.layers[0].weights.shape[1], 24, INT32)
        learning = Learning.model_validate({"rule": rule, "adapt": "all" if bias else "weights"})
        layers = [_format_only(layer) for layer in first.layers]
        self.program = compose(Blueprint(source, layers, first.softmax, first.softmax, learning))
        self.interpreter = Interpreter(self.program.state, real=True)
        self._fields = list(zip(self.program.state[::2], self.program.state[1::2], strict=False))
        for number, (weights, biases) in enumerate(self._fields[: len(layers)]):
            stacked = np.stack([network.layers[number].matrix for network in networks])
            self.interpreter.memory |= {weights: stacked[..., :-1], biases: stacked[..., -1]}
        self.interpreter.memory[self.program.state[-1]] = np.array([rate])
        self.count = len(networks)

    def network(self, index: int = 0) -> Network:
        memory = self.interpreter.memory
        layers = [
            replace(layer, matrix=np.column_stack([memory[weights][index], memory[bias][index]]))
            for layer, (weights, bias) in zip(self.first.layers, self._fields, strict=False)
        ]
        return Network(layers, self.first.softmax)

    def learn(
        self,
        inputs: Reals,
        goals: Reals,
        rows: Array,
        epoch: int,
        trace: Callable[[TraceStep], None] | None,
    ) -> None:
        """Take `rows` once, in that order."""
        update = self.program.functions["learner_update"]
        if trace:
            for row in rows:
                before = _textbook(self.network(), self.bias)
                error = self.interpreter.call(self.program.probes["error"], inputs[row], goals[row])
                output = self.interpreter.call(update, inputs[row], goals[row])
                after = _textbook(self.network(), self.bias)
                trace(TraceStep(epoch, int(row) + 1, output[0], error[0], after - before, after))
        elif self.rule in ("lms", "nlms") and not self.first.softmax:
            self._learn_in_blocks(inputs[rows], goals[rows])
        else:
            write = np.ones(len(rows), bool)
            deque(self.interpreter.rows(update, inputs[rows], goals[rows], write=write), maxlen=0)

    def _learn_in_blocks(self, inputs: Reals, goals: Reals) -> None:
        """Widrow-Hoff, exactly: a block's errors depend on each other by a triangular system."""
        from scipy.linalg.lapack import dtrtrs

        (layer,) = self.network().layers
        z, matrix = np.column_stack([inputs, np.full(len(inputs), self.bias)]), layer.matrix
        energy = EPSILON + (z * z).sum(axis=1, keepdims=True) if self.rule == "nlms" else 1
        steps, goals = z * (self.rate / energy), net_goals(layer, goals)
        for start in range(0, len(z), _BLOCK):
            block = slice(start, start + _BLOCK)
            coupling, errors = z[block] @ steps[block].T, goals[block] - z[block] @ matrix.T
            matrix = matrix + dtrtrs(coupling, errors, lower=1, unitdiag=1)[0].T @ steps[block]
        weights, bias = self._fields[0]
        self.interpreter.memory |= {weights: matrix[None, :, :-1], bias: matrix[None, :, -1]}


def net_goals(layer: Dense, goals: Reals) -> Reals:
    """What a rule that looks before the activation aims the net input at."""
    if isinstance(layer.activation, Step):
        return np.where(goals >= sum(layer.activation.levels) / 2, 1.0, -1.0)
    return goals


def _textbook(network: Network, bias: bool) -> Reals:
    """The weights in the order of `--weights`: each neuron's, then its threshold."""
    rows = [np.column_stack([d.weights, *[0 - d.bias] * bias]) for d in network.layers]
    return np.concatenate([row.ravel() for row in rows])
