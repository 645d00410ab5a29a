"""A last layer that learns on the device: change = rate * error * input."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from neurogen.fixed import INT32, UINT16, Codes, Integer, Reals, half
from neurogen.graph.elementwise import (
    Add,
    Clamp,
    Coarsen,
    Multiply,
    Scale,
    Subtract,
    fit,
    rescale,
    step,
)
from neurogen.graph.linear import Accumulate, LearnedProduct, SumOfSquares, Update
from neurogen.graph.node import Constant, Node, State
from neurogen.graph.reductions import Largest, Ratio
from neurogen.networks.dense import Layer, Record, weighted_sum

MIN_RATE, MAX_RATE = 1e-6, 500.0
EPSILON = 2.0**-10
"""What nlms adds to z.z, which the bias input already keeps at 1 or more."""
_MILLION = 1_000_000
_MOST_BOOST = 64


class Learning(Record):
    rule: Literal["lms", "nlms"]
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)
    adapt: Literal["all", "bias"] = "all"


@dataclass(frozen=True)
class Rate:
    """How a learner holds its rate, which the C API sets in millionths."""

    field: State

    @classmethod
    def starting_at(cls, rate: float, ceiling: float) -> "Rate":
        fraction = 16 - math.ceil(math.log2(max(ceiling, 1.001 * rate)))
        start = np.array(round(math.ldexp(rate, fraction)))
        return cls(State("rate", "the learning rate", start, fraction, UINT16))

    def code(self, millionths: int) -> int:
        return ((millionths << self.field.fraction) + _MILLION // 2) // _MILLION

    @property
    def least(self) -> int:
        return -(-_MILLION >> self.field.fraction)

    @property
    def most(self) -> int:
        return min((UINT16.high * _MILLION) >> self.field.fraction, INT32.high)


def spare_bits(bits: int) -> int:
    """How many low bits of a learned weight only collect updates, for `bits`-wide inputs."""
    return 16 if bits <= 16 else 0


def _drop(x: Node, factor: int) -> int:
    """Low bits to drop from each x * factor so that their sum leaves room for a bias."""
    room = 61 if x.storage.bits > 16 else 30
    needed = (x.size * factor * max(-x.low, x.high)).bit_length() - room
    return max(needed, 8) if needed > 0 else 0


class Adaline:
    """The state and steps of a Widrow-Hoff layer over the inputs `x`."""

    def __init__(
        self, x: Node, layer: Layer, number: int, learning: Learning, classifies: bool
    ) -> None:
        self.layer, self.number, self.learning = layer, number, learning
        self.wide = x.storage.bits > 16
        self.spare = spare_bits(x.storage.bits)
        self.drop = _drop(x, -INT32.low >> self.spare)
        self.sum_fraction = layer.weight_fraction - self.spare + x.fraction - self.drop
        self.adapts_weights = learning.adapt == "all"
        weights, bias = layer.arrays()
        self.weights = State("weights", "a row per output", weights, layer.weight_fraction, INT32)
        note = "one per output" if self.adapts_weights else "added to each output's trained bias"
        self.bias = State("bias", note, bias * self.adapts_weights, layer.bias_fraction, INT32)
        # The rate's format leaves room to raise it at run time, as far as can be stable.
        ceiling = 2 * _MOST_BOOST * learning.rate if classifies else min(32 * learning.rate, 2)
        self.rate = Rate.starting_at(learning.rate, ceiling)
        note = "the recent share of confident mistakes"
        self.surprise = State("surprise", note, np.array(0), 24, INT32) if classifies else None
        fields = self.weights if self.adapts_weights else None, self.bias, self.surprise
        self.state = (*filter(None, fields), self.rate.field)

    def starting_net(self, x: Node) -> Node:
        """Build what `net` gives before any update, from flash alone."""
        weights, bias = self.layer.arrays()
        shift = self.bias.fraction - self.sum_fraction
        bias = bias >> shift if shift > 0 else bias << -shift
        fraction = self.weights.fraction - self.spare
        return weighted_sum(x, weights >> self.spare, fraction, bias, self.number, self.drop)

    def net(self, x: Node) -> Node:
        if self.adapts_weights:
            total: Node = LearnedProduct(self.weights, x, self.spare, self.drop)
            total.named("weighted", f"weights {x.name}")
        else:
            total = self.starting_net(x)
        net = Add(total, rescale(self.bias, self.sum_fraction, rounded=False))
        return step(net, "net", f"{total.name} + bias", total.storage)

    def _energy(self, x: Node) -> Node:
        squares = SumOfSquares(x, _drop(x, max(-x.low, x.high)))
        squares.named("squares", f"{x.name} . {x.name}")
        fraction = min(max(squares.fraction, 0), 12)
        constant = Constant(round(math.ldexp(1 + EPSILON, fraction)), fraction)
        energy = fit(Add(rescale(squares, fraction, rounded=False), constant), fraction, INT32)
        return energy.named("energy", "squares + 1 for the bias input + epsilon")

    def learn(self, x: Node, target: Node, prediction: Node) -> tuple[Node, ...]:
        """Build the writes of one update."""
        error = fit(Subtract(target, prediction), target.fraction, Integer(target.storage.bits))
        error.named("error", "target - prediction")
        rate: Node = self.rate.field
        if self.surprise:
            rate = _boosted(rate, self.surprise)
        if self.learning.rule == "nlms" and self.adapts_weights:
            scaled: Node = Ratio(error, rate, self._energy(x))
            scaled.named("scaled", "error * rate / energy")
        else:
            scaled = Multiply(error, rate)

        writes: list[Node] = []
        if not self.adapts_weights:
            size = fit(scaled, self.bias.fraction, INT32)
        elif self.wide:
            size = step(fit(scaled, self.bias.fraction, INT32), "step", "the change per unit input")
            writes.append(Update(self.weights, size, x))
        else:
            # The bias takes the same coarse step, or the two would creep apart on steady input.
            size = Coarsen(fit(scaled, self.weights.fraction - x.fraction + 8, INT32))
            size.named("step", "the change per unit input, to 16 significant bits")
            writes.append(Update(self.weights, size, x))
        for write in writes:
            write.named("weights", f"weights += step {x.name}")
        bias = Accumulate(self.bias, fit(size, self.bias.fraction, INT32))
        writes.append(bias.named("bias", "bias += step"))
        if self.surprise:
            writes.append(_track_surprise(self.surprise, error))
        return tuple(writes)


def _boosted(rate: Node, surprise: State) -> Node:
    """Speed up while confident mistakes are common, which means that the classes have changed.

    A rate gentle enough to keep a good classifier good would take far too long to relearn.
    """
    one = 1 << 8
    extra = rescale(Scale(surprise, 10), 8, rounded=False)
    boost = Clamp(Add(extra, Constant(one, 8)), one, _MOST_BOOST * one)
    boost.named("boost", f"1 + 1024 surprise, up to {_MOST_BOOST}")
    boosted = fit(Multiply(boost, rate), rate.fraction, UINT16, rounded=False)
    return boosted.named("boosted", "boost * rate")


def _track_surprise(surprise: State, error: Node) -> Node:
    """Average, over about 128 lessons, how far the true class fell below a chance of 1/32."""
    certain = 1 << error.fraction
    worst = Largest(error).named("worst", "the error of the true class")
    excess = Clamp(
        Subtract(worst, Constant(certain - certain // 32, error.fraction)), 0, certain // 32
    )
    gained = rescale(Scale(excess, 5 - 7), surprise.fraction)
    lost = rescale(Scale(surprise, -7), surprise.fraction, rounded=False)
    return Accumulate(surprise, Subtract(gained, lost)).named("surprise", "surprise follows worst")


def stored_weights(weights: Reals, fraction: int, bits: int) -> Codes:
    """Convert real weights so that their top bits, which the product uses, are the nearest."""
    return np.floor(np.ldexp(weights, fraction)).astype(np.int64) + half(spare_bits(bits))
