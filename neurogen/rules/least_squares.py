"""Least squares: the weights that Widrow-Hoff approaches, found in one go."""

from dataclasses import replace
from typing import Any

import numpy as np

from neurogen.fixed import Reals
from neurogen.rules.widrow_hoff import WidrowHoff, net_goals


def least_squares(inputs: Reals, targets: Reals, bias: bool) -> Reals:
    design = np.column_stack([inputs, np.full(len(inputs), bias)])
    # Directions finer than the board's floats can carry would only get huge weights.
    return np.asarray(np.linalg.lstsq(design, targets, rcond=1e-7)[0].T, np.float64)


class Solve(WidrowHoff):
    """It has no kind, since no device can go on by it."""

    in_one_go = True

    @classmethod
    def called(cls) -> str:
        return "solve"

    @classmethod
    def solved(cls, layer: Any, inputs: Reals, goals: Reals, bias: bool) -> Any:
        matrix = least_squares(inputs, net_goals(layer.activation, goals), bias)
        return replace(layer, matrix=matrix)
