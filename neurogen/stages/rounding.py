"""How finely a layer's weights are held, and how they are rounded."""

import math

import numpy as np

from neurogen.fixed import Array, Codes, Integer, Reals, clamp, half, to_codes
from neurogen.stages.formats import Encoded, Width

_MIN_WEIGHT_RANGE, _WEIGHT_ROOM = 32, 4
"""Learned weights can reach +-32, or four times the largest trained one if that is more."""
_ROUNDED_TOGETHER = 1024
"""The work grows with the cube of the inputs, so any more are rounded in groups."""


def finest(weights: Reals, bias: Reals, x: Encoded, width: Width) -> Array:
    """For each neuron, the most fraction bits at which its weights and its worst sum fit."""
    largest_input = max(-x.integer.low, x.integer.high)
    # Half of the sum's type is left for rounding, and for the difference of two scores.
    room = 2.0 ** (60 if x.integer.bits > 16 else 30) - weights.shape[1] * largest_input
    worst = np.abs(weights).sum(axis=1) * largest_input + np.ldexp(np.abs(bias), x.frac_bits)
    by_sum = 0.99 * room / (worst + 1e-30)
    by_weight = (Integer(width.weights).high - 0.5) / (np.abs(weights).max(axis=1) + 1e-30)
    return clamp(np.log2(np.minimum(by_sum, by_weight)), -32, 34 if x.integer.bits > 16 else 20)


def gains(finest: Array, shares: Reals) -> tuple[int, Reals]:
    """Scale each neuron to fill its output's range, or else its weights' range, at one shift.

    `shares` is how much of the output's range each neuron needs as it is.
    """
    gain, alive = 1 / (shares + 1e-9), shares > 0.01 * shares.max()
    frac_bits = round(np.median((finest - np.log2(gain))[alive] if alive.any() else 0))
    return frac_bits, np.minimum(gain, 2 ** (finest - frac_bits))


def round_together(weights: Reals, seen: Reals, integer: Integer) -> Codes:
    """Round one input's weights at a time, and let correlated inputs make up for the error."""
    if integer.bits > 8:
        return to_codes(weights, 0)
    if weights.shape[1] > _ROUNDED_TOGETHER:
        halves = zip(*(np.array_split(each, 2, axis=1) for each in (weights, seen)), strict=True)
        return np.hstack([round_together(part, its, integer) for part, its in halves])
    covariance = np.atleast_2d(np.cov(seen.T, bias=True))
    damping = 0.02 * np.trace(covariance) / len(covariance) + 1e-12
    shares = np.linalg.cholesky(np.linalg.inv(covariance + damping * np.eye(len(covariance))))
    weights = weights.copy()
    for i in range(weights.shape[1]):
        error = weights[:, i] - clamp(np.rint(weights[:, i]), integer.low, integer.high)
        weights[:, i:] -= np.outer(error, shares[i:, i] / shares[i, i])
    return to_codes(weights, 0)


def with_room_to_learn(weights: Reals, bias: Reals) -> int:
    """The fraction bits of weights in RAM."""
    needed = max(_MIN_WEIGHT_RANGE, _WEIGHT_ROOM * np.abs(weights).max(), np.abs(bias).max())
    return 31 - math.ceil(math.log2(needed))


def guard_bits_for(bits: int) -> int:
    """How many low bits of a learned weight only collect updates, for `bits`-wide inputs."""
    return 16 if bits <= 16 else 0


def stored_weights(weights: Reals, frac_bits: int, bits: int) -> Codes:
    """Convert real weights so that their top bits, which the product uses, are the nearest."""
    return np.floor(np.ldexp(weights, frac_bits)).astype(np.int64) + half(guard_bits_for(bits))
