"""Classes as points, of which the nearest wins: the prototype and competitive rules."""

from neurogen.fixed import INT32
from neurogen.ir.arranging import one_hot
from neurogen.ir.elementwise import Add, Clamp, Multiply, Select, Subtract, rescale, times, variable
from neurogen.ir.function import Call, define
from neurogen.ir.linear import Accumulate, Attract, Distances
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.reductions import Argmax, Largest, Ratio
from neurogen.stages.dense import Layer

MAX_SAMPLES = 1 << 15
"""From here on, a lesson keeps this weight in the mean, and the oldest slowly fade."""
_FAR = 0.25
"""A squared distance per input, in standardised units."""


class Prototypes:
    """The layer's weights are the means, and its biases count each class's lessons."""

    def __init__(self, layer: Layer, x: Node) -> None:
        means, counts = layer.arrays()
        self.means = StateField(
            "means", "a row per class", means, layer.weight_frac_bits, INT32, Role.PARAMETER
        )
        self.counts = StateField("counts", "each class's lessons", counts, 0, INT32, Role.PARAMETER)
        self.state = self.means, self.counts
        self._taught = Subtract(Clamp(Load(self.counts), 0, 1), number(1, 0))
        self._distances = Distances(Load(self.means), x).named("distances", f"|{x.name} - mean|^2")

    def scores(self) -> Node:
        distances = self._distances
        untaught = Constant(-distances.high - 1, distances.frac_bits, real=-1e30)
        score = Select(self._taught, times(distances, -1), untaught)
        return variable(score, "scores", "-distance, or less for a class with no lessons", INT32)

    def or_none(self, best: Node) -> Node:
        """Make the class -1 until something has been taught."""
        taught = variable(self._taught, "taught", "0 for a class with lessons, else -1")
        any_taught = Largest(taught).named("any", "0 if there is such a class")
        return Select(any_taught, best, number(-1, 0)).named("nearest", "the best class, or -1")

    def learn(self, x: Node, target: Node) -> list[Node]:
        half = number(0.5, target.frac_bits)
        chosen = Select(Subtract(target, half), number(1, 0), number(0, 0))
        chosen.named("chosen", "1 for the class that is taught")
        before = Multiply(chosen, Clamp(Load(self.counts), 0, MAX_SAMPLES - 1))
        before.named("before", "its lessons so far")
        samples = Add(Largest(before).named("earlier", "that number"), number(1, 0))
        share = Ratio(Multiply(chosen, number(1, 14)), number(1, 15), samples)
        return self._move(x, chosen, share.named("share", "this lesson's share in the mean"))

    def compete(self, x: Node, target: Node, rate: Node) -> list[Node]:
        """Move the class that is taught or, if none is, the nearest point.

        An unused point takes an input that is far from all the others, and starts there.
        """
        far = number(-_FAR * x.size, self._distances.frac_bits)
        bid = Select(self._taught, times(self._distances, -1), far)
        bids = variable(bid, "bids", "-distance, or for an unused point what counts as far", INT32)
        offered = Parameter("bids", bids.size, bids.frac_bits, INT32)
        won = one_hot(Argmax(offered).named("highest", "the best bid"), bids.size, 0)
        nearest = Call(
            define("award", "The competition.", offered, variable(won, "won", "1 for it")), bids
        )
        yes, maybe = (Subtract(target, number(level, target.frac_bits)) for level in (0.75, 0.25))
        chosen = Select(yes, number(1, 0), Select(maybe, nearest, number(0, 0)))
        chosen.named("chosen", "1 for the class that is taught, or else for the winner")
        pace = Select(self._taught, Clamp(rescale(rate, 29), 0, 1 << 29), number(1, 29))
        return self._move(
            x, chosen, variable(Multiply(chosen, pace), "share", "how far each moves", INT32)
        )

    def _move(self, x: Node, chosen: Node, share: Node) -> list[Node]:
        move = Attract(self.means, share, x).named("means", f"means += share ({x.name} - means)")
        return [move, Accumulate(self.counts, chosen).named("counts", "counts += chosen")]
