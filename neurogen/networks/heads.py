"""From the last layer's net input to a model's outputs and its class."""

from collections.abc import Sequence

import numpy as np

from neurogen.fixed import INT16, Integer, to_codes
from neurogen.graph.elementwise import Clamp, Lookup, Select, Subtract, fit, rescale, saturate, step
from neurogen.graph.function import Call, define
from neurogen.graph.linear import SumOfSquares
from neurogen.graph.node import Constant, Node, Parameter, number
from neurogen.graph.reductions import Argmax, Largest, Ratio, Total
from neurogen.networks.activations import Activation

PROBABILITY_FRACTION = 14
CERTAIN = 1 << PROBABILITY_FRACTION
MAX_CLASSES = 200
"""Up to here, the best class is sure to get a larger probability code than any worse one."""


def softmax(scores: Node) -> Node:
    """Turn class scores into probabilities."""
    fraction, start = 5, -255
    # A gap is rounded down, so each entry stands for the middle of its step. The last is exact,
    # and the first is zero so that a sure answer stops all learning.
    table = to_codes(np.exp(np.ldexp(np.arange(start, 1) + 0.5, -fraction)), PROBABILITY_FRACTION)
    table[0], table[-1] = 0, CERTAIN
    exp = Constant(table, PROBABILITY_FRACTION).named("exp_table", "exp, from -8 to 0")

    top = Largest(scores).named("top", "the best score")
    gap = saturate(rescale(Subtract(scores, top), fraction, rounded=False), start, 0)
    odds = Lookup(gap, exp, start, 0, np.exp).named("odds", "exp(score - top)")
    total = Clamp(Total(odds).named("total", "the sum of the odds"), CERTAIN)
    share = Ratio(odds, number(1, 15), total).named("share", "odds / total")
    probability = saturate(rescale(share, PROBABILITY_FRACTION), 0, CERTAIN)
    return step(probability, "probability", "the share, rounded", INT16)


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
        scores = Parameter("scores", nets[0].size, nets[0].fraction, nets[0].storage, bounds)
        self._function = define("softmax", "Scores to probabilities.", scores, softmax(scores))

    def output(self, net: Node) -> Node:
        return Call(self._function, net)

    def decide(self, net: Node, output: Node) -> Node:
        return _best(net)


class Activated:
    """Outputs that are the last neurons' own: quantities, or a yes or no for each class."""

    def __init__(self, activation: Activation, integer: Integer, fraction: int) -> None:
        self.activation, self.integer, self.fraction = activation, integer, fraction
        self.levels = activation.levels

    def output(self, net: Node) -> Node:
        output = self.activation.apply(net, self.integer.bits, self.fraction)
        return step(output, "prediction", f"{self.activation}({net.name})", self.integer)

    def decide(self, net: Node, output: Node) -> Node:
        if self.activation.rises_through_zero:
            return _best(net)
        return _best(output if net.size > 1 else self.above_midway(output))

    def above_midway(self, output: Node) -> Node:
        return Subtract(output, number(sum(self.levels) / 2, self.fraction))


class Novelty:
    """One output, the sum of the squared net inputs. From 1 up, the input is an anomaly."""

    levels = 2.0, 0.0
    fraction = 8

    @staticmethod
    def residuals(net: Node) -> Node:
        return fit(net, 11, INT16)

    def output(self, net: Node) -> Node:
        residuals = step(self.residuals(net), "residuals", f"{net.name}, rounded", INT16)
        drop = max((net.size - 1).bit_length(), 8)
        squares = SumOfSquares(residuals, drop).named("squares_sum", "residuals . residuals")
        score = step(fit(squares, self.fraction, INT16, rounded=False), "score", "that sum", INT16)
        score.shape = (1,)  # Outputs are an array.
        return score

    def decide(self, net: Node, output: Node) -> Node:
        return _best(Subtract(output, number(1, self.fraction)))


Head = Softmax | Activated | Novelty


def unless_unsure(best: Node, output: Node, levels: tuple[float, float], percent: int) -> Node:
    """Make the class -1 where the best one's confidence, as the C API rounds it, is too low."""
    yes, no = (round(level * 2**output.fraction) for level in levels)
    lead = Largest(output).named("lead", "the best class's output")
    least = no - (((yes - no) // 2 - percent * (yes - no)) // 100)
    answer = Select(Subtract(lead, Constant(least, output.fraction)), best, number(-1, 0))
    if output.size == 1:  # A lone neuron is as sure of the first class when its output is low.
        answer = Select(Subtract(Constant(yes + no - least, output.fraction), lead), best, answer)
    return step(answer, "answer", f"best, or -1 if under {percent}% sure", INT16)
