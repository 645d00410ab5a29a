"""From the last layer's net input to a model's outputs and its class."""

from collections.abc import Sequence

import numpy as np

from neurogen.fixed import INT16, Integer, to_codes
from neurogen.ir.elementwise import (
    Clamp,
    Lookup,
    Select,
    Subtract,
    fit,
    rescale,
    saturate,
    variable,
)
from neurogen.ir.function import Call, define
from neurogen.ir.linear import SumOfSquares
from neurogen.ir.node import Constant, Node, Parameter, number
from neurogen.ir.reductions import Argmax, Largest, Ratio, Total
from neurogen.stages.activations import Activation

PROBABILITY_FRAC_BITS = 14
CERTAIN = 1 << PROBABILITY_FRAC_BITS


def softmax(scores: Node) -> Node:
    """Turn class scores into probabilities."""
    frac_bits, start = 5, -255
    # A gap is rounded down, so each entry stands for the middle of its step. The last is exact,
    # and the first is zero so that a sure answer stops all learning.
    table = to_codes(np.exp(np.ldexp(np.arange(start, 1) + 0.5, -frac_bits)), PROBABILITY_FRAC_BITS)
    table[0], table[-1] = 0, CERTAIN
    exp = Constant(table, PROBABILITY_FRAC_BITS).named("exp_table", "exp, from -8 to 0")

    top = Largest(scores).named("top", "the best score")
    gap = saturate(rescale(Subtract(scores, top), frac_bits, rounded=False), start, 0)
    odds = Lookup(gap, exp, start, 0, np.exp).named("odds", "exp(score - top)")
    total = Clamp(Total(odds).named("total", "the sum of the odds"), CERTAIN)
    share = Ratio(odds, number(1, 15), total).named("share", "odds / total")
    probability = saturate(rescale(share, PROBABILITY_FRAC_BITS), 0, CERTAIN)
    return variable(probability, "probability", "the share, rounded", INT16)


def _best(evidence: Node) -> Node:
    if evidence.size > 1:
        return Argmax(evidence).named("best", "the class with the most evidence")
    fires = Select(evidence, number(1, 0), number(0, 0)).named("fires", "whether the neuron fires")
    return Largest(fires).named("best", "the second class if it fires, else the first")


class Softmax:
    """Outputs that are the probabilities of classes."""

    levels = 1.0, 0.0

    def __init__(self, nets: Sequence[Node]) -> None:
        """Define one C function that serves all of `nets`."""
        bounds = min(net.low for net in nets), max(net.high for net in nets)
        scores = Parameter("scores", nets[0].size, nets[0].frac_bits, nets[0].storage, bounds)
        self._function = define("softmax", "Scores to probabilities.", scores, softmax(scores))

    def output(self, net: Node) -> Node:
        return Call(self._function, net)

    def decide(self, net: Node, output: Node) -> Node:
        return _best(net)


class Activated:
    """Outputs that are the last neurons' own: quantities, or a yes or no for each class."""

    def __init__(self, activation: Activation, integer: Integer, frac_bits: int) -> None:
        self.activation, self.integer, self.frac_bits = activation, integer, frac_bits
        self.levels = activation.levels

    def output(self, net: Node) -> Node:
        output = self.activation.apply(net, self.integer.bits, self.frac_bits)
        return variable(output, "prediction", f"{self.activation}({net.name})", self.integer)

    def decide(self, net: Node, output: Node) -> Node:
        if self.activation.rises_through_zero:
            return _best(net)
        return _best(output if net.size > 1 else self.above_midway(output))

    def above_midway(self, output: Node) -> Node:
        return Subtract(output, number(sum(self.levels) / 2, self.frac_bits))


class Novelty:
    """One output, the sum of the squared net inputs. From 1 up, the input is an anomaly."""

    levels = 2.0, 0.0
    frac_bits = 8

    @staticmethod
    def residuals(net: Node) -> Node:
        return fit(net, 11, INT16)

    def output(self, net: Node) -> Node:
        residuals = variable(self.residuals(net), "residuals", f"{net.name}, rounded", INT16)
        product_shift = max((net.size - 1).bit_length(), 8)
        squares = SumOfSquares(residuals, product_shift).named(
            "squares_sum", "residuals . residuals"
        )
        score = variable(
            fit(squares, self.frac_bits, INT16, rounded=False), "score", "that sum", INT16
        )
        score.shape = (1,)  # Outputs are an array.
        return score

    def decide(self, net: Node, output: Node) -> Node:
        return _best(Subtract(output, number(1, self.frac_bits)))


Head = Softmax | Activated | Novelty


def unless_unsure(best: Node, output: Node, levels: tuple[float, float], percent: int) -> Node:
    """Make the class -1 where the best one's confidence, as the C API rounds it, is too low."""
    yes, no = (round(level * 2**output.frac_bits) for level in levels)
    lead = Largest(output).named("lead", "the best class's output")
    least = no - (((yes - no) // 2 - percent * (yes - no)) // 100)
    answer = Select(Subtract(lead, Constant(least, output.frac_bits)), best, number(-1, 0))
    if output.size == 1:  # A lone neuron is as sure of the first class when its output is low.
        answer = Select(Subtract(Constant(yes + no - least, output.frac_bits), lead), best, answer)
    return variable(answer, "answer", f"best, or -1 if under {percent}% sure", INT16)
