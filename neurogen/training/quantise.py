"""Turn a float network into integer layers at a given width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurogen.fixed import INT32, Array, Codes, Integer, Reals, clamp, to_codes
from neurogen.model.columns import Port
from neurogen.networks.activations import Squashing
from neurogen.networks.dense import Layer
from neurogen.networks.widrow_hoff import stored_weights
from neurogen.training.network import Network
from neurogen.training.scaling import Statistics

_LEAST_WEIGHT_RANGE, _WEIGHT_ROOM = 32, 4
"""Learned weights can reach +-32, or four times the largest trained one if that is more."""


@dataclass(frozen=True)
class Width:
    weights: int
    activations: int
    reach: float
    """How far formats extend: in spans beyond the data for 8 bits, else in spreads."""

    @property
    def headroom(self) -> float:
        """How many times its largest training value a hidden neuron can give."""
        return 1 + self.reach if self.activations == 8 else self.reach / 4 + 1


@dataclass(frozen=True)
class _Signal:
    """A layer's input. The float network's value is `unit` * the fixed-point one + `zero`."""

    integer: Integer
    fraction: int
    unit: Reals
    zero: Reals | float = 0.0


def _port_signal(port: Port, columns: Sequence[Statistics]) -> _Signal:
    pairs = list(zip(port.columns, columns, strict=True))
    unit = np.array([math.ldexp(c.step, port.fraction) / s.spread for c, s in pairs])
    zero = np.array([(c.origin - s.mean) / s.spread for c, s in pairs])
    return _Signal(port.integer, port.fraction, unit, zero)


def quantise(
    network: Network,
    rows: Reals,
    width: Width,
    inputs: tuple[Port, Sequence[Statistics]],
    outputs: tuple[Port, Sequence[Statistics]],
    learns: bool,
) -> list[Layer]:
    """`rows` are standardised inputs. A classifier's outputs have no statistics."""
    values = network.activations(rows.T)
    x, layers = _port_signal(*inputs), []
    for number, matrix in enumerate(network.layers):
        weights = matrix[:, :-1] * x.unit
        bias = matrix[:, -1] + (matrix[:, :-1] * x.zero).sum(axis=1)
        seen = (values[number].T - x.zero) / x.unit
        if matrix is not network.layers[-1]:
            peaks = np.abs(values[number + 1]).max(axis=1)
            layer, x = _hidden(network, weights, bias, x, seen, peaks, width)
            layers.append(layer)
            continue
        if outputs[1]:
            y = _port_signal(*outputs)
            weights, bias = weights / y.unit[:, None], (bias - y.zero) / y.unit
        if learns:
            layers.append(_learned(weights, bias, x, outputs[0].fraction))
        else:
            fraction = math.floor(_finest(weights, bias, x, width).min())
            layers.append(
                _frozen("linear", weights, bias, x, seen, width, fraction, outputs[0].fraction)
            )
    return layers


def _hidden(
    network: Network,
    weights: Reals,
    bias: Reals,
    x: _Signal,
    seen: Reals,
    peaks: Reals,
    width: Width,
) -> tuple[Layer, _Signal]:
    activation = network.activation
    integer = activation.integer(width.activations)
    output_fraction = activation.output_fraction(width.activations)
    finest = _finest(weights, bias, x, width)
    if isinstance(activation, Squashing):
        gain, fraction = np.ones(len(bias)), math.floor(finest.min())
    else:
        # Scale each neuron to fill its output range, or else its weights' range, at one shift.
        gain = math.ldexp(integer.high, -output_fraction) / (width.headroom * peaks + 1e-9)
        alive = peaks > 0.01 * peaks.max()
        fraction = round(np.median((finest - np.log2(gain))[alive] if alive.any() else 0))
        gain = np.minimum(gain, 2 ** (finest - fraction))
    weights, bias = weights * gain[:, None], bias * gain
    layer = _frozen(activation.name, weights, bias, x, seen, width, fraction, output_fraction)
    return layer, _Signal(integer, output_fraction, 1 / gain)


def _finest(weights: Reals, bias: Reals, x: _Signal, width: Width) -> Array:
    """For each neuron, the most fraction bits at which its weights and its worst sum fit."""
    largest_input = max(-x.integer.low, x.integer.high)
    # Half of the sum's type is left for rounding, and for the difference of two scores.
    room = 2.0 ** (60 if x.integer.bits > 16 else 30) - weights.shape[1] * largest_input
    worst = np.abs(weights).sum(axis=1) * largest_input + np.ldexp(np.abs(bias), x.fraction)
    by_sum = 0.99 * room / (worst + 1e-30)
    by_weight = (Integer(width.weights).high - 0.5) / (np.abs(weights).max(axis=1) + 1e-30)
    return clamp(np.log2(np.minimum(by_sum, by_weight)), -32, 34 if x.integer.bits > 16 else 20)


def _frozen(
    activation: str,
    weights: Reals,
    bias: Reals,
    x: _Signal,
    seen: Reals,
    width: Width,
    fraction: int,
    output_fraction: int,
) -> Layer:
    codes = _round_together(np.ldexp(weights, fraction), seen, Integer(width.weights))
    # The bias takes up what rounding the weights loses on average.
    bias = bias + (weights - np.ldexp(codes, -fraction)) @ seen.mean(axis=0)
    return Layer(
        activation=activation,
        weights=codes.tolist(),
        bias=to_codes(bias, fraction + x.fraction).tolist(),
        weight_fraction=fraction,
        bias_fraction=fraction + x.fraction,
        output_fraction=output_fraction,
    )


def _round_together(weights: Reals, seen: Reals, integer: Integer) -> Codes:
    """Round one input's weights at a time, and let correlated inputs make up for the error."""
    if integer.bits > 8:
        return to_codes(weights, 0)
    covariance = np.atleast_2d(np.cov(seen.T, bias=True))
    damping = 0.02 * np.trace(covariance) / len(covariance) + 1e-12
    shares = np.linalg.cholesky(np.linalg.inv(covariance + damping * np.eye(len(covariance))))
    weights = weights.copy()
    for i in range(weights.shape[1]):
        error = weights[:, i] - clamp(np.rint(weights[:, i]), integer.low, integer.high)
        weights[:, i:] -= np.outer(error, shares[i:, i] / shares[i, i])
    return to_codes(weights, 0)


def _learned(weights: Reals, bias: Reals, x: _Signal, output_fraction: int) -> Layer:
    needed = max(_LEAST_WEIGHT_RANGE, _WEIGHT_ROOM * np.abs(weights).max(), np.abs(bias).max())
    fraction = 31 - math.ceil(math.log2(needed))
    codes = stored_weights(weights, fraction, x.integer.bits)
    return Layer(
        activation="linear",
        weights=clamp(codes, INT32.low, INT32.high).tolist(),
        bias=to_codes(bias, fraction - 2).tolist(),
        weight_fraction=fraction,
        bias_fraction=fraction - 2,
        output_fraction=output_fraction,
    )
