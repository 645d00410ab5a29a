"""Outputs that are the probabilities of classes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from neurogen.fixed import INT16, Array, to_codes
from neurogen.heads.classifier import Doubting, best_class, class_tensor
from neurogen.heads.head import Answer
from neurogen.ir.elementwise import Clamp, Lookup, Select, Subtract, rescale, saturate, variable
from neurogen.ir.function import Call, define
from neurogen.ir.node import Constant, Node, Parameter, number
from neurogen.ir.reductions import Largest, Ratio, Total
from neurogen.stages.layer import FloatLayer

_FRAC_BITS = 14
CERTAIN = 1 << _FRAC_BITS


def softmax(scores: Node) -> Node:
    """Turn class scores into probabilities."""
    frac_bits, start = 5, -255
    # A gap is rounded down, so each entry stands for the middle of its step. The last is exact,
    # and the first is zero so that a sure answer stops all learning.
    table = to_codes(np.exp(np.ldexp(np.arange(start, 1) + 0.5, -frac_bits)), _FRAC_BITS)
    table[0], table[-1] = 0, CERTAIN
    exp = Constant(table, _FRAC_BITS).named("exp_table", "exp, from -8 to 0")

    top = Largest(scores).named("top", "the best score")
    gap = saturate(rescale(Subtract(scores, top), frac_bits, rounded=False), start, 0)
    odds = Lookup(gap, exp, start, 0, np.exp).named("odds", "exp(score - top)")
    total = Clamp(Total(odds).named("total", "the sum of the odds"), CERTAIN)
    share = Ratio(odds, number(1, 15), total).named("share", "odds / total")
    probability = saturate(rescale(share, _FRAC_BITS), 0, CERTAIN)
    return variable(probability, "probability", "the share, rounded", INT16)


class Softmax(Doubting):
    kind, meaning = "softmax", "An output is a class's probability"
    gives_probabilities = True

    @classmethod
    def float_outputs(cls, values: Array) -> Array:
        odds = np.exp(values - values.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    @classmethod
    def float_gradient(cls, outputs: Array, gradient: Array) -> Array:
        return np.asarray(outputs * (gradient - (gradient * outputs).sum(axis=0)))

    @classmethod
    def quantise(cls, target: str, labels: list[str], last: FloatLayer) -> Self:
        return cls(target=target, labels=labels, outputs=class_tensor(labels, _FRAC_BITS))

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        """One C function serves all of `nets`."""
        if nets[0].size < 2:
            raise ValueError("a softmax needs a score for each class")
        bounds = min(net.low for net in nets), max(net.high for net in nets)
        scores = Parameter("scores", nets[0].size, nets[0].frac_bits, nets[0].storage, bounds)
        function = define("softmax", "Scores to probabilities.", scores, softmax(scores))
        pairs = ((net, Call(function, net)) for net in nets)
        return [Answer(net, it, self.unless_unsure(best_class(net), it)) for net, it in pairs]

    def decisions(self, answer: Answer) -> Node:
        lead = Subtract(answer.net, Largest(answer.net).named("highest", "the best score"))
        return Select(lead, number(1, _FRAC_BITS), number(0, _FRAC_BITS))

    def identity(self) -> list[object]:
        return [self.target, self.labels, True]
