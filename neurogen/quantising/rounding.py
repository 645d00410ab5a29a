"""Turn a float network into integer layers at a given width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import Array, Codes, Integer, Reals, clamp, to_codes
from neurogen.quantising.calibration import Statistics
from neurogen.rules.rule import THROUGH_EVERY_LAYER, Learning
from neurogen.stages.dense import Layer
from neurogen.stages.product_unit import NET_FRAC_BITS
from neurogen.stages.trainable import stored_weights
from neurogen.tensors import TensorSpec
from neurogen.training.network import Dense, Network

_MIN_WEIGHT_RANGE, _WEIGHT_ROOM = 32, 4
"""Learned weights can reach +-32, or four times the largest trained one if that is more."""
_ROUNDED_TOGETHER = 1024
"""The work grows with the cube of the inputs, so any more are rounded in groups."""


@dataclass(frozen=True)
class Width:
    weights: int
    activations: int
    reach: float
    """How far formats extend: in spans beyond the data for 8 bits, else in spreads."""
    stretch: float = 0
    """How many spreads they go beyond that, at most, to take in what is plausible."""

    @property
    def headroom(self) -> float:
        """How many times its largest training value a hidden neuron can give."""
        return 1 + self.reach if self.activations == 8 else self.reach / 4 + 1


@dataclass(frozen=True)
class _Signal:
    """A layer's input. The float network's value is `unit` * the fixed-point one + `zero`."""

    integer: Integer
    frac_bits: int
    unit: Reals
    zero: Reals | float = 0.0


def _tensor_signal(tensor: TensorSpec, columns: Sequence[Statistics]) -> _Signal:
    pairs = list(zip(tensor.columns, columns, strict=True))
    unit = np.array([math.ldexp(c.step, tensor.frac_bits) / s.unit for c, s in pairs])
    zero = np.array([(c.origin - s.origin) / s.unit for c, s in pairs])
    return _Signal(tensor.integer, tensor.frac_bits, unit, zero)


def quantise(
    network: Network,
    rows: Reals,
    width: Width,
    inputs: tuple[TensorSpec, Sequence[Statistics]],
    outputs: tuple[TensorSpec, Sequence[Statistics]],
    learning: Learning | None,
    far: Reals,
) -> list[Layer]:
    """`rows` are standardised inputs, and `far` are more that must saturate no hidden neuron.

    A classifier's outputs have no statistics.
    """
    values, far_values = (network.forward(it.T)[1] for it in (rows, far))
    x, layers = _tensor_signal(*inputs), []
    if rows.shape[1] > len(
        x.unit
    ):  # Products of the inputs, which their codes stand for as they are.
        x = _Signal(x.integer, x.frac_bits, np.ones(rows.shape[1]))
    for number, dense in enumerate(network.layers):
        is_last, activation = dense is network.layers[-1], dense.activation
        frac_bits = (
            outputs[0].frac_bits if is_last else activation.output_frac_bits(width.activations)
        )
        frac_bits = x.frac_bits if dense.keeps_inputs else frac_bits
        seen, gain = (values[number].T - x.zero) / x.unit, np.ones(len(dense.bias))
        if dense.unit != "sum":
            if dense.unit == "product" and not is_last and activation.bound is None:
                peak = np.abs(values[number + 1]).max(initial=1) * width.headroom
                frac_bits = min(frac_bits, 31 - math.ceil(math.log2(peak)))
            layer = _unfolded(dense, x, frac_bits)
        else:
            dense = _folded(dense, x, _tensor_signal(*outputs) if is_last and outputs[1] else None)
            if learning and (is_last or learning.rule in THROUGH_EVERY_LAYER):
                layer = _learned(dense, x, frac_bits)
            else:
                finest = _finest(dense.weights, dense.bias, x, width)
                weight_frac_bits = math.floor(finest.min())
                if not is_last and activation.bound is None:
                    peaks = np.abs(values[number + 1]).max(axis=1) * width.headroom
                    peaks = np.abs(np.c_[peaks, far_values[number + 1]]).max(axis=1)
                    top = math.ldexp(activation.integer(width.activations).high, -frac_bits)
                    weight_frac_bits, gain = _gains(finest, peaks / top)
                    dense = replace(dense, matrix=dense.matrix * gain[:, None])
                layer = _frozen(dense, x, seen, width, weight_frac_bits, frac_bits)
        layers.append(layer)
        unit, zero = 1 / gain, np.zeros_like(gain)
        if dense.keeps_inputs:
            unit, zero = np.r_[x.unit, unit], np.r_[x.zero + 0 * x.unit, zero]
        x = _Signal(activation.integer(width.activations), frac_bits, unit, zero)
    return layers


def _folded(dense: Dense, x: _Signal, y: _Signal | None) -> Dense:
    """Take the scaling of the input, and of any output, into the weights."""
    dense = dense.taking(x.unit, x.zero)
    return dense.giving(y.unit, y.zero / dense.activation.steepest) if y else dense


def _gains(finest: Array, shares: Reals) -> tuple[int, Reals]:
    """Scale each neuron to fill its output's range, or else its weights' range, at one shift.

    `shares` is how much of the output's range each neuron needs as it is.
    """
    gain, alive = 1 / (shares + 1e-9), shares > 0.01 * shares.max()
    frac_bits = round(np.median((finest - np.log2(gain))[alive] if alive.any() else 0))
    return frac_bits, np.minimum(gain, 2 ** (finest - frac_bits))


def _layer(
    dense: Dense,
    weights: Codes,
    weight_frac_bits: int,
    bias: Reals,
    bias_frac_bits: int,
    output_frac_bits: int,
) -> Layer:
    return Layer(
        activation=str(dense.activation),
        unit=dense.unit,
        keeps_inputs=dense.keeps_inputs or None,
        weights=weights.tolist(),
        bias=to_codes(bias, bias_frac_bits).tolist(),
        weight_frac_bits=weight_frac_bits,
        bias_frac_bits=bias_frac_bits,
        output_frac_bits=output_frac_bits,
    )


def _unfolded(dense: Dense, x: _Signal, output_frac_bits: int) -> Layer:
    """Exponents and points, which take their inputs as they are."""
    if dense.unit == "product":
        return _layer(
            dense, to_codes(dense.weights, 20), 20, dense.bias, NET_FRAC_BITS, output_frac_bits
        )
    means = stored_weights((dense.weights - x.zero) / x.unit, x.frac_bits + 16, x.integer.bits)
    # Few enough lessons that those on the device still count.
    return _layer(dense, means, x.frac_bits + 16, np.minimum(dense.bias, 255), 0, output_frac_bits)


def _finest(weights: Reals, bias: Reals, x: _Signal, width: Width) -> Array:
    """For each neuron, the most fraction bits at which its weights and its worst sum fit."""
    largest_input = max(-x.integer.low, x.integer.high)
    # Half of the sum's type is left for rounding, and for the difference of two scores.
    room = 2.0 ** (60 if x.integer.bits > 16 else 30) - weights.shape[1] * largest_input
    worst = np.abs(weights).sum(axis=1) * largest_input + np.ldexp(np.abs(bias), x.frac_bits)
    by_sum = 0.99 * room / (worst + 1e-30)
    by_weight = (Integer(width.weights).high - 0.5) / (np.abs(weights).max(axis=1) + 1e-30)
    return clamp(np.log2(np.minimum(by_sum, by_weight)), -32, 34 if x.integer.bits > 16 else 20)


def _frozen(
    dense: Dense, x: _Signal, seen: Reals, width: Width, frac_bits: int, output_frac_bits: int
) -> Layer:
    codes = _round_together(np.ldexp(dense.weights, frac_bits), seen, Integer(width.weights))
    # The bias takes up what rounding the weights loses on average.
    bias = dense.bias + (dense.weights - np.ldexp(codes, -frac_bits)) @ seen.mean(axis=0)
    return _layer(dense, codes, frac_bits, bias, frac_bits + x.frac_bits, output_frac_bits)


def _round_together(weights: Reals, seen: Reals, integer: Integer) -> Codes:
    """Round one input's weights at a time, and let correlated inputs make up for the error."""
    if integer.bits > 8:
        return to_codes(weights, 0)
    if weights.shape[1] > _ROUNDED_TOGETHER:
        halves = zip(*(np.array_split(each, 2, axis=1) for each in (weights, seen)), strict=True)
        return np.hstack([_round_together(part, its, integer) for part, its in halves])
    covariance = np.atleast_2d(np.cov(seen.T, bias=True))
    damping = 0.02 * np.trace(covariance) / len(covariance) + 1e-12
    shares = np.linalg.cholesky(np.linalg.inv(covariance + damping * np.eye(len(covariance))))
    weights = weights.copy()
    for i in range(weights.shape[1]):
        error = weights[:, i] - clamp(np.rint(weights[:, i]), integer.low, integer.high)
        weights[:, i:] -= np.outer(error, shares[i:, i] / shares[i, i])
    return to_codes(weights, 0)


def _learned(dense: Dense, x: _Signal, output_frac_bits: int) -> Layer:
    weights, bias = dense.weights, dense.bias
    needed = max(_MIN_WEIGHT_RANGE, _WEIGHT_ROOM * np.abs(weights).max(), np.abs(bias).max())
    frac_bits = 31 - math.ceil(math.log2(needed))
    codes = stored_weights(weights, frac_bits, x.integer.bits)
    # A bias no finer than the step of a 16-bit layer takes that step with no shift to the left.
    bias_frac_bits = frac_bits - max(2, x.frac_bits - 8 if x.integer.bits <= 16 else 0)
    return _layer(dense, codes, frac_bits, bias, bias_frac_bits, output_frac_bits)
