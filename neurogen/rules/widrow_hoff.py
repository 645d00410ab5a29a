"""Least mean squares, plain and normalised. The error is taken before the activation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neurogen.fixed import INT32, Reals
from neurogen.heads.head import Answer, Head
from neurogen.ir.elementwise import Select, Subtract, fit
from neurogen.ir.node import Node, number
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass
from neurogen.stages.activations import LINEAR, Activation, Ramp, Step


class WidrowHoff(ErrorCorrection):
    boosts = aims_at_net = True

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if not ((last := activations[-1]) == LINEAR or isinstance(last, Step | Ramp)):
            cls.refuse(
                f"takes the error before the activation, so it cannot train a {last} neuron",
                "Use delta, or a step, a ramp or a linear activation of slope 1",
            )

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        last = passes[-1]
        if (activation := last.layer.layer.function) == LINEAR:
            return [(last, last.error(target, last.output))]
        frac_bits, note = last.layer.integer.bits - 6, f"target - {last.net.name}"
        if isinstance(activation, Step):
            # With targets of 0 and 1 rather than -1 and 1, AND would come out as OR.
            signs = number(1, frac_bits), number(-1, frac_bits)
            target = Select(activation.above_midway(target), *signs)
            note = f"the target as 1 or -1, less {last.net.name}"
        difference = Subtract(fit(target, frac_bits, INT32), fit(last.net, frac_bits, INT32))
        return [(last, last.narrowed(difference, "error", note, frac_bits))]


class Lms(WidrowHoff):
    kind = "lms"

    def stable_limit(self, layers: Sequence[Any], energy: Callable[[], float]) -> float:
        return 2.0 if self.adapt == "bias" else 2 / (1 + energy())


class Nlms(WidrowHoff):
    kind, is_normalised, usual_rate, untaught_rate = "nlms", True, 0.05, 0.25


def net_goals(activation: Activation, goals: Reals) -> Reals:
    """What the net input is aimed at, for least squares and for whole blocks of rows."""
    if isinstance(activation, Step):
        return np.where(goals >= sum(activation.levels) / 2, 1.0, -1.0)
    return goals
