"""The rules that move prototypes: to the mean of each class, or by competition."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from neurogen.fixed import INT32, Reals
from neurogen.heads.head import Head
from neurogen.heads.nearest import Clusters, Nearest
from neurogen.ir.arranging import one_hot
from neurogen.ir.elementwise import Add, Clamp, Multiply, Select, Subtract, rescale, variable
from neurogen.ir.function import Call, define
from neurogen.ir.node import Load, Node, Parameter, number
from neurogen.ir.reductions import Argmax, Largest, Ratio
from neurogen.records import Words
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner, Rule, target_for
from neurogen.stages.prototypes import FloatPrototypes, Points

MAX_SAMPLES = 1 << 15
"""From here on, a sample keeps this weight in the mean, and the oldest slowly fade."""
_FAR = 0.25
"""A squared distance per input, in standardised units."""


class Attraction(Rule):
    trains, has_own_layers = FloatPrototypes, True
    needs_classes = must_train_on_host = in_one_go = True
    adapt: Literal["all", "weights"] = "all"

    @classmethod
    def usual_activation(cls, labels: Sequence[str]) -> None:
        return None

    @classmethod
    def solved(cls, layer: Any, inputs: Reals, goals: Reals, bias: bool) -> Any:
        return layer.with_samples(inputs, goals)

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        points = Points(layers[-1], x)
        (answer,) = head.lower(layers[-1], source.storage.bits, [points.scores()])
        assert answer.label
        answer = replace(answer, label=points.or_none(answer.label))
        state = points.means, points.counts
        return self._learn(Learner(answer, answer, target_for(answer), (), state), points)

    def _learn(self, learner: Learner, points: Points) -> Learner:
        raise NotImplementedError

    def surely_stable_below(self, limit: float) -> float:
        return math.inf


class Prototype(Attraction):
    kind, heads, classifier, usual_rate = "prototype", (Nearest,), Nearest, 1.0

    @property
    def words(self) -> Words:
        return Words(summary="each class learns the mean of its samples")

    def _learn(self, learner: Learner, points: Points) -> Learner:
        yes = Subtract(learner.target, number(0.5, learner.target.frac_bits))
        chosen = Select(yes, number(1, 0), number(0, 0))
        chosen.named("chosen", "1 for the class that is taught")
        before = Multiply(chosen, Clamp(Load(points.counts), 0, MAX_SAMPLES - 1))
        before.named("before", "its samples so far")
        samples = Add(Largest(before).named("earlier", "that number"), number(1, 0))
        share = Ratio(Multiply(chosen, number(1, 14)), number(1, 15), samples)
        share.named("share", "this sample's share in the mean")
        return replace(learner, writes=points.move(chosen, share))


class Competitive(Attraction):
    kind, heads, classifier, usual_rate = "competitive", (Clusters,), Clusters, 0.02

    @property
    def words(self) -> Words:
        return Words(summary=f"the nearest point moves toward each input, at rate {self.rate:g}")

    def _learn(self, learner: Learner, points: Points) -> Learner:
        """Move the class that is taught or, if none is, the nearest point.

        An unused point takes an input that is far from all the others, and starts there.
        """
        target, rate = learner.target, Rate.starting_at(self.rate, boosted=False)
        bid = points.closeness(number(-_FAR * points.x.size, points.distances.frac_bits))
        bids = variable(bid, "bids", "-distance, or for an unused point what counts as far", INT32)
        offered = Parameter("bids", bids.size, bids.frac_bits, INT32)
        won = one_hot(Argmax(offered).named("highest", "the best bid"), bids.size, 0)
        award = define("award", "The competition.", offered, variable(won, "won", "1 for it"))
        yes, maybe = (Subtract(target, number(level, target.frac_bits)) for level in (0.75, 0.25))
        chosen = Select(yes, number(1, 0), Select(maybe, Call(award, bids), number(0, 0)))
        chosen.named("chosen", "1 for the class that is taught, or else for the winner")
        pace = Select(
            points.taught, Clamp(rescale(Load(rate.field), 29), 0, 1 << 29), number(1, 29)
        )
        share = variable(Multiply(chosen, pace), "share", "how far each moves", INT32)
        writes, state = points.move(chosen, share), [*learner.state, rate.field]
        return replace(learner, writes=writes, state=state, entry_points=[rate.entry_point()])
