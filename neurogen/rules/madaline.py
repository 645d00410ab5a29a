"""Madaline Rule I: of the hidden neurons that voted for a mistake, turn the least convinced."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from neurogen.errors import InputError
from neurogen.heads.head import Answer, Head
from neurogen.ir.elementwise import Add, Multiply, Select, Subtract, times
from neurogen.ir.node import Node, number
from neurogen.ir.reductions import Largest
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass
from neurogen.stages.activations import Activation, Step
from neurogen.stages.layer import FloatLayer


class Madaline(ErrorCorrection):
    kind, part, usual_rate = "madaline", "the hidden layer", 0.5
    needs_classes = trains_hidden = must_train_on_host = is_normalised = True
    stops_on_mistakes = "Try more --hidden neurons, or --rule backprop."
    adapt: Literal["all", "weights"] = "all"
    offsets: None = None

    @classmethod
    def usual_activation(cls, labels: Sequence[str]) -> Activation:
        return Step(1, -1)

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if len(activations) != 2 or not all(isinstance(it, Step) for it in activations):
            problem = "needs one hidden layer and a step activation"
            cls.refuse(problem, "Use --hidden 2 --activation step, or backprop")

    @classmethod
    def starting(cls, layers: list[FloatLayer]) -> list[FloatLayer]:
        """Deal the hidden neurons out to the outputs. Each output fires if half of its own do."""
        hidden, last = layers
        size, voters = last.weights.shape
        if voters < size:
            problem = "madaline needs a hidden neuron for each class"
            raise InputError(f"{problem}. Use --hidden {3 * size}.")
        weights = (np.arange(voters) % size == np.arange(size)[:, None]).astype(float)
        bias = -sum(hidden.activation.levels) / 2 * weights.sum(axis=1)
        return [hidden, replace(last, matrix=np.column_stack([weights, bias]))]

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        hidden, last = passes
        shares = last.layer.back(last.error(target, last.output))
        frac_bits = hidden.layer.integer.bits - 6
        net = hidden.narrowed(hidden.net, "level", f"{hidden.net.name}, rounded", frac_bits)
        sign = Select(hidden.net, number(1, 0), number(-1, 0))
        never = number(-(2.0 ** (30 - frac_bits)), frac_bits)
        doubt = Select(Multiply(sign, shares), never, times(Multiply(sign, net), -1))
        doubt.named("doubt", "-|net| for each neuron that voted for it")
        most = Largest(doubt).named("most", "the greatest doubt")
        zero = number(0, frac_bits)
        side = Select(hidden.net, number(1, frac_bits), number(-1, frac_bits))
        turn = times(Add(side, net), -1)
        error = Select(Multiply(sign, shares), zero, Select(Subtract(doubt, most), turn, zero))
        note = "for that neuron alone, the other of 1 and -1, less its net input"
        return [(hidden, hidden.narrowed(error, "error", note, frac_bits))]
