"""Rosenblatt's rule: correct the neurons whose decision was wrong."""

from collections.abc import Sequence
from typing import Any

from neurogen.heads.head import Answer, Head
from neurogen.heads.softmax import Softmax
from neurogen.ir.node import Node
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass
from neurogen.stages.activations import Activation, Step


class Perceptron(ErrorCorrection):
    kind, needs_classes, usual_rate = "perceptron", True, 1
    stops_on_mistakes = (
        "If no straight boundary separates them, more epochs will not help: add a hidden layer "
        "(--hidden 4, with --rule backprop or madaline), or use --rule delta for a compromise."
    )

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if not (isinstance(last := activations[-1], Step) or issubclass(head, Softmax)):
            cls.refuse(
                f"corrects a neuron that decides between classes, not a {last} one",
                "Use a step activation and classes, or lms or delta",
            )

    def max_gain(self, layers: Sequence[Any]) -> float:
        return 8  # No gain overshoots a step, so this only has to stop a wild input.

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        return [(passes[-1], passes[-1].error(target, head.decisions(live)))]
