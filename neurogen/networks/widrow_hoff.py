"""A last layer that learns on the device: change = rate * error * input."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from neurogen.fixed import INT32, UINT16, Codes, Integer, Reals, half
from neurogen.graph.elementwise import Add, Coarsen, Multiply, Subtract, fit, rescale, step
from neurogen.graph.linear import Accumulate, LearnedProduct, SumOfSquares, Update
from neurogen.graph.node import Constant, Node, State
from neurogen.graph.reductions import Ratio
from neurogen.networks.dense import Layer, Record, weighted_sum

MIN_RATE, MAX_RATE = 1e-6, 1000.0
EPSILON = 2.0**-10
"""What nlms adds to z.z, which the bias input already keeps at 1 or more."""
MILLION = 1_000_000


class Learning(Record):
    rule: Literal["lms", "nlms"]
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)
    adapt: Literal["all", "bias"] = "all"

    @property
    def rate_fraction(self) -> int:
        """Fraction bits that leave 32-fold room to raise the rate, where that can be stable."""
        ceiling = max(min(32 * self.rate, 2.0), 1.001 * self.rate)
        return 16 - math.ceil(math.log2(ceiling))

    def rate_code(self, millionths: int) -> int:
        return ((millionths << self.rate_fraction) + MILLION // 2) // MILLION

    @property
    def min_millionths(self) -> int:
        return -(-MILLION >> self.rate_fraction)

    @property
    def max_millionths(self) -> int:
        return (UINT16.high * MILLION) >> self.rate_fraction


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

    def __init__(self, x: Node, layer: Layer, number: int, learning: Learning) -> None:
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
        rate = np.array(round(math.ldexp(learning.rate, learning.rate_fraction)))
        self.rate = State("rate", "the learning rate", rate, learning.rate_fraction, UINT16)
        self.state = (*([self.weights] if self.adapts_weights else []), self.bias, self.rate)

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
        if self.learning.rule == "nlms" and self.adapts_weights:
            scaled: Node = Ratio(error, self.rate, self._energy(x))
            scaled.named("scaled", "error * rate / energy")
        else:
            scaled = Multiply(error, self.rate)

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
        return (*writes, bias.named("bias", "bias += step"))


def stored_weights(weights: Reals, fraction: int, bits: int) -> Codes:
    """Convert real weights so that their top bits, which the product uses, are the nearest."""
    return np.floor(np.ldexp(weights, fraction)).astype(np.int64) + half(spare_bits(bits))
