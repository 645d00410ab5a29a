"""Outputs that are the last neurons' own, each a yes or a no to its class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from neurogen.fixed import INT16, Array
from neurogen.heads.classifier import Doubting, best_class, class_tensor
from neurogen.heads.head import Answer, activated
from neurogen.ir.node import Node
from neurogen.stages.activations import Activation
from neurogen.stages.layer import FloatLayer


class Threshold(Doubting):
    kind = "threshold"
    meaning = "An output is a neuron's yes or no to a class; a lone one, to the second"
    yes: float
    no: float

    @classmethod
    def float_levels(cls, activation: Activation) -> tuple[float, float]:
        return activation.levels

    @classmethod
    def logits(cls, activation: Activation, net: Array) -> Array:
        midway = sum(activation.levels) / 2
        return net.T if activation.rises_through_zero else np.asarray(activation(net).T - midway)

    @classmethod
    def quantise(cls, target: str, labels: list[str], last: FloatLayer) -> Self:
        (yes, no), frac_bits = last.activation.levels, last.activation.output_frac_bits(16)
        outputs = class_tensor(labels[-len(last.bias) :], frac_bits)
        return cls(target=target, labels=labels, outputs=outputs, yes=yes, no=no)

    @property
    def levels(self) -> tuple[float, float]:
        return self.yes, self.no

    def check(self, layers: Sequence[Any], has_frontend: bool) -> None:
        super().check(layers, has_frontend)
        if layers[-1].function.levels != self.levels or not INT16.holds(*self.level_codes[::-1]):
            raise ValueError(f"its yes and no are not those of {layers[-1].function}, in 16 bits")

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        activation, answers = last.function, []
        for net in nets:
            logits = output = activated(last, net, INT16)
            if activation.rises_through_zero:
                logits = net
            elif net.size == 1:
                logits = activation.above_midway(output)
            answers.append(Answer(net, output, self.unless_unsure(best_class(logits), output)))
        return answers
