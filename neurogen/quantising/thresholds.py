"""Keep every training row's decision at a step neuron, which rounding alone would not."""

from typing import cast

import numpy as np

from neurogen.fixed import Reals, clamp, reaches_zero
from neurogen.ir.interpreter import Interpreter
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.stages.layer import Neurons


def keep_decisions(spec: ModelSpec, network: Network, rows: Reals, inputs: Reals) -> ModelSpec:
    """Move each step's threshold by the least that makes it fire on the rows that it did in float.

    Learned weights often leave a row exactly at the threshold, where any rounding could flip it.
    """
    if not any(layer.has_steps for layer in spec.layers) or not len(rows):
        return spec
    codes, first = spec.inputs.encode(inputs)[0], len(spec.layers) - len(network.layers)
    for number, net in enumerate(network.forward(rows.T)[0], first):
        layer = cast(Neurons, spec.layers[number])
        if not layer.has_steps:
            continue
        probe = spec.program.probes[f"net_{number + 1}"]
        sums, fires, far = Interpreter().call(probe, codes), reaches_zero(net.T), 1 << 62
        least = -sums.min(axis=0, where=fires, initial=far)
        most = -1 - sums.max(axis=0, where=~fires, initial=-far)
        move = np.where(least <= most, clamp(np.zeros_like(least), least, most), 0)
        # A learner's bias has its own format. If it is the coarser, round the move away from zero.
        coarser = np.ceil(np.ldexp(np.abs(move), layer.bias_frac_bits - probe.result.frac_bits))
        moved = layer.replace(bias=(layer.bias + np.sign(move) * coarser.astype(int)).tolist())
        spec = spec.replace(layers=[*spec.layers[:number], moved, *spec.layers[number + 1 :]])
    return spec
