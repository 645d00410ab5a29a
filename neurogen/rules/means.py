"""Class means beside a frozen network, for classes that are taught from a few samples.

The network answers until the means prove the better on what is taught. A class that was added has
only its mean, and wins wherever that is the nearest.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from neurogen.fixed import INT16, INT32
from neurogen.heads.head import Head
from neurogen.heads.nearest import NetworkOrNearest
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Scale,
    Select,
    Subtract,
    rescale,
    saturate,
    shifted,
    times,
    variable,
)
from neurogen.ir.extremes import Maximum
from neurogen.ir.function import Call, define
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.points import MoveRow, RowDistances
from neurogen.ir.reductions import Largest
from neurogen.records import Words
from neurogen.rules.rule import Learner, Rule, target_for
from neurogen.rules.screening import Sample, Screen
from neurogen.stages.activations import Activation
from neurogen.stages.class_means import ADDED, FRAC_BITS, MAX_COUNT, ClassMeans
from neurogen.stages.prototypes import has_mean

WIN = 4
"""What the trust gains when only the means are right, and loses when only the network is."""
_MOST_TRUST = 8 * WIN
_MAX_GAP = 16
"""A class that scores this far below the best has no probability left."""


class Means(Rule):
    kind, heads, needs_classes = "means", (NetworkOrNearest,), True
    adapt: Literal["all"] = "all"

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        if not getattr(head, "gives_probabilities", False):
            cls.refuse(
                "goes beside a trained network that ends in a softmax",
                "Leave out --rule and its options, or use --learn prototype",
            )

    @property
    def words(self) -> Words:
        return Words(
            summary="each class learns the mean of its samples, of which a few are enough; the "
            "trained network answers until the means do better"
        )

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        layer: ClassMeans = layers[-1]
        means = _field("means", "a row per class", layer.means, FRAC_BITS)
        counts = _field("counts", "each class's samples, or -1 if its mean is stale", layer.counts)
        trust = _field("trust", "above 0 the means answer, else the network", layer.trust)
        point = layer.projection.lower(source, x, len(layers) + 1)
        closeness = _closeness(means, counts, point)
        screen = Screen(closeness, counts, layer.reach, floor=point.size)

        network = _Network(layer, layer.network.net(x, len(layers)), screen)
        # Half of a squared distance is a Gaussian's log-likelihood.
        chosen = Select(Subtract(Load(trust), number(1, 0)), closeness, network.scores)
        scores = variable(Scale(chosen, -1), "scores", "by whichever is trusted", INT32)
        (answer,) = head.lower(layer, source.storage.bits, [scores])
        answer = answer if layer.unplaced else screen.refusing(answer, head, point.size)

        target = target_for(answer)
        sample = Sample.of(target)
        verdict = screen.judge(sample, MAX_COUNT)
        share = variable(rescale(verdict.share, MoveRow.shift), "share", "how far the mean moves")
        move = MoveRow(means, sample.label, share, point)
        move.named("means", "the class's mean += share (point - mean)")
        writes = move, *verdict.writes, network.weigh(trust, sample)
        undecided = Store(trust, Clamp(Load(trust), 0)).named("trust", "one win is now enough")
        state = screen.field, means, counts, trust
        return Learner(answer, answer, target, writes, state, (), [screen.forget(), undecided])


def _field(name: str, note: str, start: object, frac_bits: int = 0) -> StateField:
    return StateField(name, note, np.array(start), frac_bits, INT16, Role.PARAMETER)


def _closeness(means: StateField, counts: StateField, point: Node) -> Node:
    given = Parameter("point", point.size, FRAC_BITS, INT16)
    distances = RowDistances(Load(means), given).named("distances", "|point - mean|^2")
    never = Constant(-2 * distances.high - (1 << 16), distances.frac_bits, real=-1e30)
    negated = Select(has_mean(counts), times(distances, -1), never)
    closeness = variable(negated, "closeness", "-distance, or less with no samples", INT32)
    return Call(define("compare", "How near a point is to each mean.", given, closeness), point)


class _Network:
    """The trained layer's scores, in the units of the distances."""

    def __init__(self, layer: ClassMeans, net: Node, screen: Screen) -> None:
        self.screen, closeness = screen, screen.closeness
        self.trusts = layer.least_trust, 0 if layer.unplaced else _MOST_TRUST
        frac_bits = closeness.frac_bits
        lead = Subtract(net, Largest(net).named("highest", "the network's best score"))
        gaps = rescale(Scale(lead, 1), frac_bits, rounded=False)
        gaps = saturate(gaps, -2 * _MAX_GAP << frac_bits, 0)
        self.gaps = variable(gaps, "gaps", "twice each score's gap to that")
        self.neurons = Constant(np.array(layer.neurons), 0)
        self.neurons.named("neurons", "The neuron that scores each class, or -1 for none")
        own = Gather(self.gaps, Clamp(self.neurons, 0))
        if ADDED not in layer.neurons:
            self.scores: Node = own
            return
        # Its best class stands in for the nearest of its classes' means. That counts as a little
        # further than it is, since the projection was not made to keep an added class together.
        lowest = Constant(closeness.low // 2, frac_bits, real=-1e29)
        trained = variable(Select(self.neurons, closeness, lowest), "trained", "of its classes")
        best = saturate(Largest(trained).named("best_trained", "the nearest"), lowest.low, 0)
        level: Node = Add(best, shifted(best, -2)).named("level", "that, a quarter further")
        if layer.unplaced:
            edge = Subtract(shifted(screen.usual, -2), shifted(screen.usual, 1))
            level = Maximum(level, edge).named(
                "edge", "or 7/4 of a sample's usual distance, if nearer"
            )
        self.scores = Select(self.neurons, Add(level, own), closeness)

    def weigh(self, trust: StateField, sample: Sample) -> Node:
        """Move the trust toward whichever of the two alone has this sample right."""
        screen, win, zero = self.screen, number(WIN, 0), number(0, 0)
        neuron = Gather(self.neurons, sample.label).named("neuron", "the class's")
        by_network = Gather(self.gaps, Clamp(neuron, 0)).named("by_network", "0 if it is right")
        is_nearest = Subtract(Gather(screen.closeness, sample.label), screen.nearest)
        # A mean that this sample starts will have it right.
        has_samples = Subtract(Gather(Load(screen.counts), sample.label), number(1, 0))
        by_means = Select(has_samples, Select(is_nearest, win, zero), win)
        # While one class is taught the means seldom lose, so a network that is right wins a little.
        reward = Select(Load(trust), win, number(WIN + 1, 0))
        lead = Subtract(by_means, Select(by_network, reward, zero))
        change = Select(sample.is_taught, Select(neuron, lead, zero), zero)
        change.named("change", "above 0 if only the means are right")
        write = Store(trust, Clamp(Add(Load(trust), change), *self.trusts))
        return write.named("trust", "trust += change")
