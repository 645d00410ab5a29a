"""One output, a score. From 1 up, the input is an anomaly."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import INT16, Array, Codes, Reals
from neurogen.heads.classifier import Classifier, best_class, class_tensor
from neurogen.heads.head import Answer, Finding
from neurogen.ir.elementwise import Subtract, fit, variable
from neurogen.ir.linear import SumOfSquares
from neurogen.ir.node import Node, number
from neurogen.metrics.accuracy import Accuracy
from neurogen.metrics.evaluation import Evaluation
from neurogen.records import Words
from neurogen.stages.activations import LINEAR, Activation
from neurogen.stages.layer import FloatLayer
from neurogen.stages.normality import SCORE_FRAC_BITS, Normality

THRESHOLD = 1.0
_MAX_FALSE_ALARMS = 5
"""In percent."""


class _TakenAsNormal(Accuracy):
    heading = "Taken as normal, %"


class _Scoring(Classifier):
    template, metric, hit = "heads/anomaly", _TakenAsNormal(), "taken as normal"
    result, returns_result, examples = "predict", False, ("Predict",)
    meaning, number_length = "The score says which", len("127.99")
    exception = ", unless it is an anomaly"

    @classmethod
    def of(cls, target: str, labels: list[str]) -> Self:
        return cls(target=target, labels=labels, outputs=class_tensor(["score"], SCORE_FRAC_BITS))

    @property
    def levels(self) -> tuple[float, float]:
        return 2 * THRESHOLD, 0.0

    @property
    def words(self) -> Words:
        title, facts = "an anomaly detector on {inputs} inputs", {"threshold": THRESHOLD}
        return Words(title, summary="a score; the threshold for an anomaly is 1", facts=facts)

    def novelty(self, results: Codes) -> Array:
        return self.outputs.decode(results)[:, 0]

    def answers(self, results: Codes) -> Array:
        return self.real_answers(self.outputs.decode(results))

    def real_answers(self, results: Array) -> Array:
        return (results >= THRESHOLD).astype(np.int64)

    def cautions(self, results: Codes, clamped: str, log: Dataset) -> Iterator[str]:
        return iter(())  # A value beyond the limits is just what is looked for.

    def findings(self, inputs: Reals, values: Array, novelty: Any) -> list[Finding]:
        found = int((novelty >= THRESHOLD).sum())
        line = f"{found:,} of {len(novelty):,} score 1 or more"
        return [Finding("anomalies", found, "Anomalies", line)]

    def faults(self, seen: Evaluation) -> list[str]:
        alarms = 100 - seen.frozen[0].fixed_point
        advice = "Record for longer, in every state that is normal."
        fault = f"It gives false alarms on {alarms:.1f}% of {seen.scored_on}. {advice}"
        return [fault] * (alarms > _MAX_FALSE_ALARMS)

    def verdict(self, seen: Evaluation) -> str:
        tested = "It knows what is normal. It has seen no fault, so try one with `predict`."
        return "" if seen.is_on_itself else tested


class Novelty(_Scoring):
    """The score of a layer of normal states."""

    kind, follows = "novelty", Normality

    @classmethod
    def logits(cls, activation: Activation, net: Array) -> Array:
        return np.asarray(net.T - THRESHOLD)

    @classmethod
    def quantise(cls, target: str, labels: list[str], last: FloatLayer) -> Self:
        return cls.of(target, labels)

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        return [_answer(net, net, "that, as an array") for net in nets]


class Anomaly(_Scoring):
    """The sum of the squared net inputs. Stored models have it, and training no longer makes it."""

    kind = "anomaly"

    def check(self, layers: Sequence[Any], has_frontend: bool) -> None:
        super().check(layers, has_frontend)
        if layers[-1].function != LINEAR:
            raise ValueError("an anomaly's score is of linear neurons")

    def lower(self, last: Any, bits: int, nets: Sequence[Node]) -> list[Answer]:
        return [_answer(net, _squared(net), "that sum") for net in nets]


def residuals(net: Node) -> Node:
    return fit(net, 11, INT16)


def _squared(net: Node) -> Node:
    rounded = variable(residuals(net), "residuals", f"{net.name}, rounded", INT16)
    squares = SumOfSquares(rounded, max((net.size - 1).bit_length(), 8))
    squares.named("squares_sum", "residuals . residuals")
    return fit(squares, SCORE_FRAC_BITS, INT16, rounded=False)


def _answer(net: Node, level: Node, note: str) -> Answer:
    score = variable(level, "score", note, INT16)
    score.shape = (1,)  # Outputs are an array.
    return Answer(net, score, best_class(Subtract(score, number(THRESHOLD, SCORE_FRAC_BITS))))
