"""The rules that move prototypes: to the mean of each class, or by competition."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from neurogen.fixed import INT32, Reals
from neurogen.heads.head import Head
from neurogen.heads.nearest import Clusters, Nearest
from neurogen.ir.arranging import Gather, one_hot
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Multiply,
    Select,
    Subtract,
    less_a_code,
    rescale,
    shifted,
    times,
    variable,
)
from neurogen.ir.function import Call, define
from neurogen.ir.node import Constant, Load, Node, Parameter, number
from neurogen.ir.reductions import Argmax, Largest, Ratio
from neurogen.records import Words
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner, Rule, target_for
from neurogen.rules.screening import Sample, Screen
from neurogen.stages.prototypes import MAX_COUNT, FloatPrototypes, Points

MAX_SAMPLES = 1 << 15
"""From here on, a sample keeps this weight in the mean, and the oldest slowly fade."""
_FAR, _NEVER_FAR = 0.25, 1
"""Squared distances in standardised units: for each input, and for them all."""
_FREE_INPUTS = 4
"""Inputs that are not whitened move together, so many stray no less than this few do."""
_SHARE_BITS = 29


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
        points = Points(layer := layers[-1], x)
        scores, state = points.scores(), [points.means, points.counts]
        if layer.reach is None:
            (answer,) = head.lower(layer, source.storage.bits, [scores])
            assert answer.label
            answer = replace(answer, label=points.or_none(answer.label))
            return self._learn(Learner(answer, answer, target_for(answer), (), state), points)
        screen = Screen(scores, points.counts, layer.reach, _NEVER_FAR)
        scores = screen.likelihoods(x.size) if layer.by_scatter else scores
        (answer,) = head.lower(layer, source.storage.bits, [scores])
        answer = screen.refusing(answer, head, min(x.size, _FREE_INPUTS))
        state = [screen.field, *state] if layer.short else [*state, screen.field]  # No padding.
        learner = Learner(answer, answer, target_for(answer), (), state)
        learner = replace(learner, recalibration=[screen.forget()])
        return self._learn_screened(learner, points, screen)

    def _learn(self, learner: Learner, points: Points) -> Learner:
        """From every sample, as in the textbooks."""
        raise NotImplementedError

    def _learn_screened(self, learner: Learner, points: Points, screen: Screen) -> Learner:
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
        return replace(learner, writes=[points.move(share), points.count(chosen)])

    def _learn_screened(self, learner: Learner, points: Points, screen: Screen) -> Learner:
        verdict = screen.judge(sample := Sample.of(learner.target), MAX_COUNT)
        if points.means.storage != INT32:
            move = points.move_row(sample.label, verdict.share)
            return replace(learner, writes=[move, *verdict.writes])
        share = rescale(verdict.share, 24)  # Whole bytes are the quickest on an AVR.
        return replace(learner, writes=[_move(points, sample, share), *verdict.writes])


class Competitive(Attraction):
    kind, heads, classifier, usual_rate = "competitive", (Clusters,), Clusters, 0.02

    @property
    def words(self) -> Words:
        return Words(summary=f"the nearest point moves toward each input, at rate {self.rate:g}")

    def _learn(self, learner: Learner, points: Points) -> Learner:
        rate, chosen = self._rate(), _chosen(learner.target, _bids(points))
        pace = Select(points.taught, _pace(rate), number(1, _SHARE_BITS))
        share = variable(Multiply(chosen, pace), "share", "how far each moves", INT32)
        return _at_rate(learner, rate, [points.move(share), points.count(chosen)])

    def _learn_screened(self, learner: Learner, points: Points, screen: Screen) -> Learner:
        """A point starts as the mean of its labelled samples, until the rate is the faster."""
        rate, chosen = self._rate(), _chosen(learner.target, _bids_of_lone_points(points))
        is_on = less_a_code(Load(rate.field))
        sample = Sample.of(variable(Select(is_on, chosen, number(0, 0)), "learns", "if any does"))
        verdict = screen.judge(sample, MAX_COUNT)
        pace = _pace(rate).named("pace", "the rate")
        by_count = variable(rescale(verdict.share, _SHARE_BITS), "by_count", "1 / samples")
        faster = Select(Subtract(by_count, pace), by_count, pace)
        # With no label, a point that moved fast would settle between clusters that have none yet.
        yes = number(0.75, learner.target.frac_bits)
        is_named = Subtract(Gather(learner.target, sample.label), yes)
        is_first = Subtract(by_count, number(1, _SHARE_BITS))
        own = Select(is_named, faster, Select(is_first, by_count, pace))
        share = Select(verdict.is_used, own, number(0, _SHARE_BITS))
        return _at_rate(learner, rate, [_move(points, sample, share), *verdict.writes])

    def _rate(self) -> Rate:
        return Rate.starting_at(self.rate, boosted=False)


def _move(points: Points, sample: Sample, share: Node) -> Node:
    share = variable(share, "step", "the sample's share in its mean")
    own = Select(sample.is_own, share, number(0, share.frac_bits))
    return points.move(variable(own, "share", "how far each mean moves", INT32))


def _pace(rate: Rate) -> Node:
    return Clamp(rescale(Load(rate.field), _SHARE_BITS), 0, 1 << _SHARE_BITS)


def _at_rate(learner: Learner, rate: Rate, writes: Sequence[Node]) -> Learner:
    state = *learner.state, rate.field
    return replace(learner, writes=writes, state=state, entry_points=[rate.entry_point()])


def _unused_bid(points: Points) -> Node:
    return number(-_FAR * points.x.size, points.distances.frac_bits)


def _bids(points: Points) -> Node:
    """An unused point takes an input that is far from all the others, and starts there."""
    return points.closeness(_unused_bid(points))


def _bids_of_lone_points(points: Points) -> Node:
    """A point of one sample may be of a glitch. With none unused, the farthest is taken again."""
    distances, own = points.distances, _bids(points)
    short = Subtract(distances, Constant(distances.high + 1, distances.frac_bits))
    spare = Add(_unused_bid(points), shifted(short, -16))
    more = Subtract(Clamp(Load(points.counts), 0, 2), number(1, 0))
    is_lone = times(Multiply(more, more), -1)
    return Select(is_lone, Select(Subtract(own, spare), own, spare), own)


def _chosen(target: Node, bid: Node) -> Node:
    """1 for the class that is taught or, if none is, for the point with the best bid."""
    bids = variable(bid, "bids", "-distance, or for an unused point what counts as far", INT32)
    offered = Parameter("bids", bids.size, bids.frac_bits, INT32)
    won = one_hot(Argmax(offered).named("highest", "the best bid"), bids.size, 0)
    award = define("award", "The competition.", offered, variable(won, "won", "1 for it"))
    yes, maybe = (Subtract(target, number(level, target.frac_bits)) for level in (0.75, 0.25))
    chosen = Select(yes, number(1, 0), Select(maybe, Call(award, bids), number(0, 0)))
    return chosen.named("chosen", "1 for the class that is taught, or else for the winner")
