"""Normal states that were trained on the host. A score is a squared Mahalanobis distance."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT16, INT32, Array, Reals, to_codes
from neurogen.ir.arranging import Reshape
from neurogen.ir.elementwise import fit, times, variable
from neurogen.ir.function import Call, Function, define
from neurogen.ir.node import Node, Parameter
from neurogen.ir.reductions import Largest
from neurogen.ir.rows import SquaredNorms
from neurogen.records import Words
from neurogen.stages import rounding
from neurogen.stages.dense import weighted_sum
from neurogen.stages.formats import FAR, NARROW, Calibration, Encoded, Width
from neurogen.stages.layer import FloatLayer, Layer, Matrix
from neurogen.stages.normality import Normality, at_limits, unless_dead

_RESIDUAL_FRAC_BITS, _CODES_IN_RADIUS = 11, 16


class Ellipsoids(Normality):
    """A state scores |weights (x - centre)|^2."""

    kind, code_bytes = "ellipsoids", 600
    centres: Matrix
    """In the inputs' codes."""
    weights: Matrix
    """A square for each state, one below another."""
    weight_frac_bits: int = Field(ge=-32, le=30)

    @model_validator(mode="after")
    def _a_square_for_each_state(self) -> Self:
        size, rows = len(self.centres[0]), (*self.centres, *self.weights)
        if {*map(len, rows)} != {size} or len(self.weights) != size * len(self.centres):
            raise ValueError("each state needs a centre, and a square of weights as wide")
        if not all(INT16.holds(min(row), max(row)) for row in rows):
            raise ValueError("its centres and weights must fit int16")
        return self

    @property
    def terms(self) -> int:
        return len(self.weights) * len(self.weights[0])

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [*sizes, len(self.centres)]

    @property
    def words(self) -> Words:
        count = len(self.centres)
        remark = f", with {count} normal states" * (count > 1)
        return Words(remark=remark, facts={"normal_states": count})

    @property
    def least_radius(self) -> float:
        """The shortest way from a centre to a score of 1, in standardised units."""
        squares = np.reshape(self.weights, (len(self.centres), -1, len(self.weights[0])))
        return math.ldexp(_least_radius(squares), self.weight_frac_bits)

    def scoring(self, frac_bits: int) -> Function:
        """The function that gives each state's score."""
        centres, weights = np.array(self.centres), np.array(self.weights)
        x = Parameter("x", centres.shape[1], frac_bits, INT16)
        bias = -(weights * np.repeat(centres, x.size, axis=0)).sum(axis=1)
        net = weighted_sum(x, weights, self.weight_frac_bits, bias, 1)
        residuals = fit(Reshape(net, centres.shape), _RESIDUAL_FRAC_BITS, INT16)
        scores = SquaredNorms(residuals, max((x.size - 1).bit_length() + 1, 8))
        scores.named("scores", f"the sum of the squares of each state's part of {net.name}")
        return define("score_states", "How far x is from each normal state.", x, scores)

    def net(self, x: Node, number: int, rounding: int = 0) -> Node:
        return nearest_level(at_limits(x), nearness(Call(self.scoring(x.frac_bits), x)))


def _least_radius(squares: Array) -> float:
    return float(1 / np.linalg.norm(squares, 2, axis=(1, 2)).max())


def nearness(scores: Node) -> Node:
    return variable(times(scores, -1), "nearness", f"-{scores.name}", INT32)


def nearest_level(dead: Node, each: Node) -> Node:
    return unless_dead(dead, times(Largest(each).named("nearest", "that of the nearest state"), -1))


@dataclass(frozen=True)
class FloatEllipsoids(FloatLayer):
    """Its matrix has each state's square of weights, with its centre in the last column."""

    @property
    def _states(self) -> tuple[Reals, Reals]:
        size = self.weights.shape[1]
        return self.weights.reshape(-1, size, size), self.bias.reshape(-1, size)

    def net(self, x: Array) -> Array:
        states = zip(*self._states, strict=True)
        scores = [((it @ (x - centre[:, None])) ** 2).sum(axis=0) for it, centre in states]
        return np.asarray(np.min(scores, axis=0, keepdims=True))

    def widths(self, has_data: bool) -> list[Width]:
        """As far as the tightest state allows, since a new sensor may read far from the old."""
        stretch = 2**15 * _least_radius(self._states[0]) / _CODES_IN_RADIUS
        return [replace(NARROW, stretch=min(2 ** math.floor(math.log2(stretch)), FAR))]

    def quantise(self, calibration: Calibration) -> tuple[Layer, Encoded]:
        x, centres = calibration.x, self._states[1]
        weights, centres = self.weights * x.unit, (centres - x.zero) / x.unit
        bias = (weights * np.repeat(centres, centres.shape[1], axis=0)).sum(axis=1)
        frac_bits = math.floor(rounding.finest(weights, bias, x, calibration.width).min())
        return Ellipsoids(
            centres=to_codes(centres, x.frac_bits).tolist(),
            weights=to_codes(weights, frac_bits).tolist(),
            weight_frac_bits=frac_bits,
        ), x
