"""The delta rule, and backpropagation, which is the same through every dense layer.

The host's descent has its own backward pass. That takes all rows at once, in floats, and through
layers that no device trains. The tests hold both to finite differences.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from neurogen.heads.head import Answer, Head
from neurogen.ir.elementwise import Multiply
from neurogen.ir.node import Node
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass
from neurogen.stages.activations import LINEAR, Activation, Sigmoid, Step


class Gradient(ErrorCorrection):
    follows_slope = True

    @classmethod
    def usual_activation(cls, labels: Sequence[str]) -> Activation:
        return Sigmoid()

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if any(isinstance(it, Step) for it in activations[0 if cls.trains_hidden else -1 :]):
            others = "madaline" if len(activations) > 1 else "perceptron or lms"
            problem = "needs the activation's slope, and a step has none"
            cls.refuse(problem, f"Use {others}, or a sigmoid activation")

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        error = passes[-1].error(target, live.output)
        errors = [(passes[-1], _times_slope(passes[-1], error))]
        frac_bits = min(error.frac_bits, 13) if passes[-1].layer.guard_bits else 24
        for below in reversed(passes[:-1]):
            above, delta = errors[-1]
            shares = above.layer.back(delta)
            error = below.narrowed(shares, "error", f"{shares.name}, rounded", frac_bits)
            errors.append((below, _times_slope(below, error)))
        return errors

    def max_gain(self, layers: Sequence[Any]) -> float:
        return float(1 / layers[-1].function.steepest ** 2)

    def stable_limit(self, layers: Sequence[Any], energy: Callable[[], float]) -> float:
        if self.adapt == "bias":
            return 2.0
        return float(2 / layers[-1].function.steepest ** 2 / (1 + energy()))


class Delta(Gradient):
    kind, boosts = "delta", True


class Backprop(Gradient):
    kind, trains_hidden, part = "backprop", True, "every layer"
    adapt: Literal["all", "weights"] = "all"
    offsets: None = None

    def max_gain(self, layers: Sequence[Any]) -> float:
        return super().max_gain(layers) / 2  # Later layers may amplify what an earlier one learns.

    def surely_stable_below(self, limit: float) -> float:
        return 0  # Through several layers there is no simple limit.


def _times_slope(at: Pass, error: Node) -> Node:
    activation, bits = at.layer.layer.function, at.layer.integer.bits
    if activation == LINEAR:
        return error
    frac_bits = min(bits - 2, 24) - max(math.ceil(math.log2(activation.steepest)), 0)
    slope = activation.derivative(at.net, at.output)
    if slope.shape:
        slope = at.narrowed(slope, "slope", f"{activation}'({at.net.name})", frac_bits)
    return at.narrowed(Multiply(error, slope), "delta", f"{error.name} * slope", error.frac_bits)
