"""Drop the channels that no input can change, or that nothing reads. No output changes."""

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.node import Node
from neurogen.ir.tensors import convolution
from neurogen.ir.tensors.operation import channel_bounds
from neurogen.stages.graph.graph import Graph
from neurogen.stages.graph.operators import (
    Convolution,
    Depthwise,
    Offset,
    Operator,
    Tensor,
    Transpose,
)

_WORD = 4
"""Kernels move a word of channels at a time, where each pixel has whole words."""


def pruned(graph: Graph, x: Node) -> Graph:
    tensors = graph.tensors(x)
    operators = [
        _without_constants(it, tensors[it.inputs[0]], own.node)
        if isinstance(it, Convolution)
        else it
        for it, own in zip(graph.operators, tensors[1:], strict=True)
    ]
    needed = _needed(operators, x.size)
    pairs = zip(operators, needed[1:], strict=True)
    return graph.replace(operators=[_keeping(it, needed[it.inputs[0]], own) for it, own in pairs])


def _without_constants(operator: Convolution, x: Tensor, node: Node) -> Convolution:
    """Make the weights zero of each input that is constant, and of each output."""
    assert isinstance(node, convolution.Convolution)
    weights, bias = operator.kernels, np.array(operator.bias)
    if not isinstance(operator, Depthwise):
        lows, highs = channel_bounds(x.node, operator.shape[2])
        constant = (lows == highs) & ((lows == x.zero) | (not any(operator.window.padding)))
        bias += (weights * (lows - x.zero) * constant).sum(axis=(1, 2, 3))
        weights[..., constant] = 0
    dead = node.lows == node.highs
    weights[dead], bias[dead] = 0, node.least_sums[dead]
    return operator.replace(weights=weights.reshape(len(bias), -1).tolist(), bias=bias.tolist())


def _is_channelwise(operator: Operator) -> bool:
    mixes = type(operator) in (Convolution, Transpose)
    return not mixes and operator.output[2] == operator.shape[2]


def _needed(operators: list[Operator], inputs: int) -> list[Array]:
    """For each tensor, which of its channels. Those that a channelwise operator links agree."""
    needed = [np.ones(inputs, bool), *(np.zeros(it.output[2], bool) for it in operators)]
    needed[-1][:], count = True, 0
    while count < (count := sum(map(np.count_nonzero, needed))):
        for operator, own in reversed(list(zip(operators, needed[1:], strict=True))):
            _round_up(own)
            for given in (needed[i] for i in operator.inputs):
                if type(operator) is Convolution and operator.shape[2] % len(given) == 0:
                    given |= operator.kernels[own].reshape(-1, len(given)).any(axis=0)
                elif _is_channelwise(operator) and len(own) == len(given):
                    given |= own
                    own |= given
                else:
                    given[:] = True
                    own |= type(operator) is not Convolution
    return needed


def _round_up(needed: Array) -> None:
    count = int(needed.sum())
    more = -max(count, 1) % (_WORD if len(needed) % _WORD == 0 else 1) + (not count)
    needed[np.flatnonzero(~needed)[:more]] = True


def _keeping(operator: Operator, given: Array, own: Array) -> Operator:
    if given.all() and own.all():
        return operator
    given = np.resize(given, operator.shape[2])
    changes: dict[str, object] = {"shape": [*operator.shape[:2], int(given.sum())]}
    if isinstance(operator, Convolution):
        weights = operator.kernels[own][
            ..., slice(None) if isinstance(operator, Depthwise) else given
        ]
        changes["weights"] = weights.reshape(len(weights), -1).tolist()
        changes["bias"] = np.array(operator.bias)[own].tolist()
        changes["rescaling"] = operator.rescaling.of_channels(own)
    if isinstance(operator, Offset):
        changes["offsets"] = np.array(operator.offsets)[own].tolist()
    return operator.replace(**changes)
