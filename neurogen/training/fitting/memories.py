"""A start for a recurrent network in which its context is a running mean of the inputs."""

from dataclasses import replace

import numpy as np

from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.rules.least_squares import least_squares
from neurogen.stages.activations import Tanh
from neurogen.training.fitting.fit import Patterns

_TIMES = np.geomspace(1, 1000, 49)
"""Time constants to try, in samples."""
_SWING = 0.15
"""Small enough that tanh is nearly straight. Its bend would shorten a long memory."""


def with_memories(network: Network, patterns: Patterns) -> list[Network]:
    """Give each neuron in turn the running mean that best explains what is left, if they can."""
    (hidden, last), goals = network.layers, patterns.goals
    by_output = network.feedback == "output"
    if hidden.activation != Tanh() or (by_output and goals.shape[1] > 1):
        return []
    count, channels = len(hidden.bias), patterns.inputs.shape[1]
    matrix, states, left = np.zeros_like(hidden.matrix), [], goals - goals.mean(axis=0)
    for neuron in range(1 if by_output else count):
        tries = (_explained(patterns, left, time) for time in _TIMES)
        _, time, weights, state = max(tries, key=lambda it: it[0])
        scale = _SWING / np.sqrt(time) / (state.std() + 1e-9)
        matrix[neuron, :channels] = scale * weights / time
        matrix[neuron, channels + neuron] = 1 - 1 / time
        states.append(scale * state)
        line = least_squares(np.column_stack(states), goals, bias=True)
        left = goals - np.column_stack([*states, np.ones(len(goals))]) @ line.T
    outputs = np.zeros_like(last.matrix)
    outputs[:, : len(states)], outputs[:, -1] = line[:, :-1], line[:, -1]
    if by_output:  # The neuron gets its own last value back through the output.
        matrix[0, channels] /= line[0, 0] or 1
        matrix[0, -1] = -matrix[0, channels] * line[0, 1]
    layers = [replace(hidden, matrix=matrix), replace(last, matrix=outputs)]
    return [replace(network, layers=layers)]


def _explained(patterns: Patterns, left: Reals, time: float) -> tuple[float, float, Reals, Reals]:
    """How much of the largest error one mean can explain: with its time, weights and values."""
    from scipy.signal import lfilter

    recordings, gain = (patterns.inputs[it] for it in patterns.recordings), 1 / time
    means = np.vstack([lfilter([gain], [1, gain - 1], it, axis=0) for it in recordings])
    weights = least_squares(means, left[:, [left.var(axis=0).argmax()]], bias=True)[0, :-1]
    return float((means @ weights).var()), time, weights, means @ weights
