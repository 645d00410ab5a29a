"""Turn a float network's layers into integer ones, at a given width."""

import math
from collections.abc import Sequence

import numpy as np

from neurogen.fixed import Reals
from neurogen.network import Network
from neurogen.quantising.calibration import Statistics
from neurogen.rules.rule import Rule
from neurogen.stages.formats import Calibration, Encoded, Width
from neurogen.stages.layer import Layer
from neurogen.tensors import TensorSpec


def _encoded(tensor: TensorSpec, columns: Sequence[Statistics]) -> Encoded:
    pairs = list(zip(tensor.columns, columns, strict=True))
    unit = np.array([math.ldexp(c.step, tensor.frac_bits) / s.unit for c, s in pairs])
    zero = np.array([(c.origin - s.origin) / s.unit for c, s in pairs])
    return Encoded(tensor.integer, tensor.frac_bits, unit, zero)


def quantise(
    network: Network,
    rows: Reals,
    width: Width,
    inputs: tuple[TensorSpec, Sequence[Statistics]],
    outputs: tuple[TensorSpec, Sequence[Statistics]],
    rule: Rule | None,
    far: Reals,
) -> list[Layer]:
    """`rows` are standardised inputs, and `far` are more that must saturate no hidden neuron.

    A classifier's outputs have no statistics.
    """
    values, far_values = (network.forward(it.T)[1] for it in (rows, far))
    x, layers = _encoded(*inputs), []
    if rows.shape[1] > len(x.unit):  # Products of the inputs, whose codes are taken as they are.
        x = Encoded(x.integer, x.frac_bits, np.ones(rows.shape[1]))
    for n, layer in enumerate(network.layers):
        hidden = n < len(network.layers) - 1
        own = layer.activation.output_frac_bits(width.activations)
        frac_bits = own if hidden else outputs[0].frac_bits
        trainable = rule is not None and (rule.trains_hidden or not hidden)
        y = _encoded(*outputs) if outputs[1] and not hidden else None
        seen = values[n], values[n + 1], far_values[n + 1]
        fixed, x = layer.quantise(Calibration(width, x, *seen, frac_bits, hidden, trainable, y))
        layers.append(fixed)
    return layers
