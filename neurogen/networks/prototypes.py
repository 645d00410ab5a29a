"""Classes as points, of which the nearest wins: the prototype and competitive rules."""

from neurogen.fixed import INT32
from neurogen.graph.arranging import one_hot
from neurogen.graph.elementwise import Add, Clamp, Multiply, Select, Subtract, rescale, step, times
from neurogen.graph.function import Call, define
from neurogen.graph.linear import Accumulate, Attract, Distances
from neurogen.graph.node import Constant, Node, Parameter, State, number
from neurogen.graph.reductions import Argmax, Largest, Ratio
from neurogen.networks.dense import Layer

MOST_LESSONS = 1 << 15
"""From here on, a lesson keeps this weight in the mean, and the oldest slowly fade."""
_FAR = 0.25
"""A squared distance per input, in standardised units."""


class Prototypes:
    """The layer's weights are the means, and its biases count each class's lessons."""

    def __init__(self, layer: Layer, x: Node) -> None:
        means, counts = layer.arrays()
        self.means = State("means", "a row per class", means, layer.weight_fraction, INT32)
        self.counts = State("counts", "each class's lessons", counts, 0, INT32)
        self.state = self.means, self.counts
        self._taught = Subtract(Clamp(self.counts, 0, 1), number(1, 0))
        self._distances = Distances(self.means, x).named("distances", f"|{x.name} - mean|^2")

    def scores(self) -> Node:
        distances = self._distances
        untaught = Constant(-distances.high - 1, distances.fraction, real=-1e30)
        score = Select(self._taught, times(distances, -1), untaught)
        return step(score, "scores", "-distance, or less for a class with no lessons", INT32)

    def or_none(self, best: Node) -> Node:
        """Make the class -1 until something has been taught."""
        taught = step(self._taught, "taught", "0 for a class with lessons, else -1")
        any_taught = Largest(taught).named("any", "0 if there is such a class")
        return Select(any_taught, best, number(-1, 0)).named("nearest", "the best class, or -1")

    def learn(self, x: Node, target: Node) -> list[Node]:
        half = number(0.5, target.fraction)
        chosen = Select(Subtract(target, half), number(1, 0), number(0, 0))
        chosen.named("chosen", "1 for the class that is taught")
        before = Multiply(chosen, Clamp(self.counts, 0, MOST_LESSONS - 1))
        before.named("before", "its lessons so far")
        lessons = Add(Largest(before).named("earlier", "that number"), number(1, 0))
        share = Ratio(Multiply(chosen, number(1, 14)), number(1, 15), lessons)
        return self._move(x, chosen, share.named("share", "this lesson's share in the mean"))

    def compete(self, x: Node, target: Node, rate: Node) -> list[Node]:
        """Move the class that is taught or, if none is, the nearest point.

        An unused point takes an input that is far from all the others, and starts there.
        """
        far = number(-_FAR * x.size, self._distances.fraction)
        bid = Select(self._taught, times(self._distances, -1), far)
        bids = step(bid, "bids", "-distance, or for an unused point what counts as far", INT32)
        offered = Parameter("bids", bids.size, bids.fraction, INT32)
        won = one_hot(Argmax(offered).named("highest", "the best bid"), bids.size, 0)
        nearest = Call(
            define("award", "The competition.", offered, step(won, "won", "1 for it")), bids
        )
        yes, maybe = (Subtract(target, number(level, target.fraction)) for level in (0.75, 0.25))
        chosen = Select(yes, number(1, 0), Select(maybe, nearest, number(0, 0)))
        chosen.named("chosen", "1 for the class that is taught, or else for the winner")
        pace = Select(self._taught, Clamp(rescale(rate, 29), 0, 1 << 29), number(1, 29))
        return self._move(
            x, chosen, step(Multiply(chosen, pace), "share", "how far each moves", INT32)
        )

    def _move(self, x: Node, chosen: Node, share: Node) -> list[Node]:
        move = Attract(self.means, share, x).named("means", f"means += share ({x.name} - means)")
        return [move, Accumulate(self.counts, chosen).named("counts", "counts += chosen")]
