"""Keep wrong labels and wild inputs out of a class's mean, and still follow a class that moves.

A sample is an outlier if it is beyond the usual reach of its class, or far nearer to another. It
moves nothing. But it is a vote against the mean, whose count falls, and the outlier that finds a
count of one takes the mean's place. So the majority wins, even over a wrong first sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import INT16, INT32, to_codes
from neurogen.heads.head import Answer, Head
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import (
    NO,
    Add,
    Clamp,
    Divide,
    Lookup,
    Multiply,
    Select,
    Subtract,
    fit,
    shifted,
    times,
    variable,
)
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Argmax, Largest, Ratio
from neurogen.stages.prototypes import REACH_BITS, STALE, has_mean

_MAX_REACH = 1 << 29
_MAX_VOTE = 8
"""The most that a count falls by. Where classes overlap, short runs of outliers are common."""
_RARITY = 3
"""Under exp(-this) of a Gaussian class is unfamiliar, by a loose bound on the chi-squared tail."""
_ZERO, _ONE = number(0, 0), number(1, 0)


@dataclass(frozen=True)
class Sample:
    label: Node
    is_taught: Node
    """Negative if nothing is to be learned from it."""
    is_own: Node
    """For each class, negative unless it is the sample's."""

    @classmethod
    def of(cls, target: Node) -> "Sample":
        """Take the class whose target says yes."""
        label = Argmax(target).named("label", "the class that is taught")
        midway = Constant(1 << max(target.frac_bits - 1, 0), target.frac_bits, real=0.5)
        return cls(label, Subtract(Gather(target, label), midway), Subtract(target, midway))


@dataclass(frozen=True)
class Verdict:
    """On one sample."""

    share: Node
    """How far its class's mean moves to it, from 0 to 1."""
    is_used: Node
    """Negative if that is not at all."""
    writes: Sequence[Node]


class Screen:
    """`closeness` is minus the squared distance to each mean, and lowest where there is none.

    However alike the samples are, a class is familiar as if it reached to `floor`.
    """

    def __init__(self, closeness: Node, counts: StateField, reach: int, floor: float) -> None:
        self.closeness, self.counts, frac_bits = closeness, counts, closeness.frac_bits
        note = f"{1 << REACH_BITS} times the usual squared distance of a sample from its mean"
        self.field = StateField("reach", note, np.array(reach), frac_bits, INT32, Role.PARAMETER)
        self.nearest = Largest(closeness).named("closest", "-distance to the nearest mean")
        self._reach = Clamp(Load(self.field), 0, _MAX_REACH).named("reach", "within its limits")
        self.usual = shifted(self._reach, -REACH_BITS).named("usual", "a sample's usual distance")
        least = min(max(round(floor * 2.0**frac_bits), 1), _MAX_REACH)
        self._floor = Constant(least, frac_bits)
        self._limit = Add(self._reach, Constant(-(-least // 8), frac_bits))

    def refusing(self, answer: Answer, head: Head, size: int) -> Answer:
        """Give no class if there is no mean or, where the head may be unsure, none that is near."""
        assert answer.label
        lowest = Constant(-self.closeness.low - 1, self.closeness.frac_bits, real=1e29)
        furthest = self._familiar(size) if head.unsure_below else lowest
        label = Select(Add(self.nearest, furthest), answer.label, NO)
        note = "that, or -1 with no mean" + " that is near" * bool(head.unsure_below)
        return replace(answer, label=variable(label, "familiar", note, INT16))

    def _familiar(self, size: int) -> Node:
        """The more dimensions, the closer a class's samples keep to their usual distance."""
        eighths = number(round(8 * (1 + 2 * (_RARITY / size) ** 0.5 + 2 * _RARITY / size)), 0)
        return Multiply(shifted(Add(self._reach, self._floor), -REACH_BITS - 3), eighths)

    def likelihoods(self, size: int) -> Node:
        """The classes' scores, were each a round Gaussian that scatters as the samples do."""
        variance = Add(self.usual, Constant(-(-self._floor.low // 256), self._floor.frac_bits))
        half_size = number(size / 2, 17 - size.bit_length())
        logs = Ratio(Subtract(self.closeness, self.nearest), half_size, variance)
        logs.named("logs", "(closeness - closest) / twice the variance of an input")
        return variable(
            fit(logs, 8, INT16, rounded=False), "likelihoods", "the logs, narrowed", INT32
        )

    def judge(self, sample: Sample, max_count: int) -> Verdict:
        """From `max_count` on, the oldest samples fade."""
        is_taught = variable(sample.is_taught, "is_taught", "negative if no class is")
        held = Gather(Load(self.counts), sample.label).named("held", "the class's count")
        count = Clamp(held, 0, max_count).named("count", "the samples in its mean")
        own = Clamp(times(Gather(self.closeness, sample.label), -1), 0, 2 * _MAX_REACH)
        own.named("own", "the distance to that mean")
        fits = self._fits(own)

        is_used = Select(is_taught, Select(fits, _ZERO, Subtract(_ONE, count)), NO)
        is_used.named("used", "negative unless it fits, or replaces a lone sample")
        kept = Select(fits, count, _ZERO).named("kept", "the samples that it joins")
        shares = Constant(to_codes(1 / np.arange(1, max_count + 2), 15), 15)
        share = Lookup(kept, shares.named("shares", "1 / (n + 1)"), 0, 0, lambda n: 1 / (n + 1))

        # Far from a mean that is still the nearest, it may only be more of the same class.
        lessened = Subtract(count, Clamp(Divide(count, number(2, 0)), 0, _MAX_VOTE))
        is_nearest = Subtract(times(self.nearest, -1), own)
        doubted = Select(is_nearest, count, lessened)
        after = Select(is_used, Add(kept, _ONE), Select(is_taught, doubted, held))
        after.named("after", "the class's new count")
        counts = Store(self.counts, Select(sample.is_own, after, Load(self.counts)))
        has_samples = Select(is_taught, Subtract(count, _ONE), NO)
        is_measured = Select(is_used, has_samples, Select(is_nearest, has_samples, NO))
        reach = self._follow(own, is_measured)
        writes = counts.named("counts", "counts[label] = after"), reach
        return Verdict(Select(is_used, share, number(0, share.frac_bits)), is_used, writes)

    def _fits(self, own: Node) -> Node:
        excess = Clamp(Subtract(own, self.usual), 0)
        is_nearer = Subtract(times(self.nearest, -1), shifted(excess, -1))
        fits = Select(Subtract(self._limit, own), Select(is_nearer, _ZERO, NO), NO)
        return fits.named("fits", "-1 if it is beyond reach, or twice as far as from another mean")

    def _follow(self, own: Node, is_measured: Node) -> Node:
        """An outlier counts as being at the limit, so the reach grows only while they last."""
        limited = Select(Subtract(self._limit, own), own, self._limit)
        reach = Add(Subtract(self._reach, self.usual), limited)
        write = Store(self.field, Select(is_measured, reach, Load(self.field)))
        return write.named("reach", "reach += own, up to the limit, less usual")

    def forget(self) -> Node:
        """Each mean still answers, until the next sample of its class replaces it."""
        stale = Select(has_mean(self.counts), number(STALE, 0), _ZERO)
        return Store(self.counts, stale).named("counts", "no mean counts for anything")
