"""A dense layer whose weights are in RAM, and change by a step times its input."""

import numpy as np

from neurogen.fixed import INT32, Codes, Integer, Reals, half
from neurogen.graph.elementwise import Add, Coarsen, fit, rescale, step
from neurogen.graph.linear import Accumulate, BackProduct, LearnedProduct, SumOfSquares, Update
from neurogen.graph.node import Constant, Node, State, number
from neurogen.networks.dense import Layer, weighted_sum

EPSILON = 0.001
"""What nlms adds to z.z, so that it never divides by zero."""


def spare_bits(bits: int) -> int:
    """How many low bits of a learned weight only collect updates, for `bits`-wide inputs."""
    return 16 if bits <= 16 else 0


def stored_weights(weights: Reals, fraction: int, bits: int) -> Codes:
    """Convert real weights so that their top bits, which the product uses, are the nearest."""
    return np.floor(np.ldexp(weights, fraction)).astype(np.int64) + half(spare_bits(bits))


def _drop(x: Node, factor: int) -> int:
    """Low bits to drop from each x * factor so that their sum leaves room for a bias."""
    room = 61 if x.storage.bits > 16 else 30
    needed = (x.size * factor * max(-x.storage.low, x.storage.high)).bit_length() - room
    return max(needed, 8) if needed > 0 else 0


class PlasticLayer:
    """`adapt` says which of the weights and the bias learn. `tag` ends every name."""

    def __init__(
        self, layer: Layer, number: int, bits: int, adapt: str, tag: str, offsets: list[int] | None
    ) -> None:
        if offsets is not None and (tag or len(offsets) != len(layer.bias)):
            raise ValueError("the offsets are not one for each neuron of a single learning layer")
        self.layer, self.number, self.tag = layer, number, tag
        self.spare, self.integer = spare_bits(bits), Integer(max(bits, 16))
        self.adapts_weights, self.adapts_bias = adapt != "bias", adapt != "weights"
        weights, bias = layer.arrays()
        self.weights = State(
            f"weights{tag}", "a row per neuron", weights, layer.weight_fraction, INT32
        )
        note = "one per neuron" if self.adapts_weights else "added to each neuron's trained bias"
        start = bias * self.adapts_weights + np.array(offsets or 0, np.int64)
        self.bias = State(f"bias{tag}", note, start, layer.bias_fraction, INT32)
        self.state = (self.weights, self.bias) if self.adapts_weights else (self.bias,)

    def _drop(self, x: Node) -> int:
        return _drop(x, -INT32.low >> self.spare)

    def _in_sum(self, bias: Codes, x: Node) -> Codes:
        shift = self.bias.fraction - (self.weights.fraction - self.spare + x.fraction)
        shift += self._drop(x)
        return bias >> shift if shift > 0 else bias << -shift

    def _from_flash(self, x: Node, bias: Codes) -> Node:
        weights, fraction = self.weights.start >> self.spare, self.weights.fraction - self.spare
        return weighted_sum(x, weights, fraction, self._in_sum(bias, x), self.number, self._drop(x))

    def starting_net(self, x: Node) -> Node:
        """Build what `net` gives before any update, from flash alone."""
        if self.adapts_weights:
            return self._from_flash(x, self.bias.start)
        total = self._from_flash(x, self.layer.arrays()[1])
        if not self.bias.start.any():
            return total
        offsets = Constant(self._in_sum(self.bias.start, x), total.fraction)
        offsets.named("offsets", "What a device has learned to add to each bias")
        return step(Add(total, offsets), "net", f"{total.name} + offsets", total.storage)

    def net(self, x: Node) -> Node:
        if self.adapts_weights:
            total: Node = LearnedProduct(self.weights, x, self.spare, self._drop(x))
            total.named(f"weighted{self.tag}", f"{self.weights.name} {x.name}")
        else:
            total = self._from_flash(x, self.layer.arrays()[1])
        net = Add(total, rescale(self.bias, total.fraction, rounded=False))
        return step(net, f"net{self.tag}", f"{total.name} + {self.bias.name}", total.storage)

    def back(self, errors: Node) -> Node:
        """Build each input's share in the errors of this layer's neurons."""
        blame = BackProduct(self.weights, errors, self.spare, self._drop(errors))
        return blame.named(f"blame{self.tag}", f"{errors.name} {self.weights.name}")

    def energy(self, x: Node) -> Node:
        squares = SumOfSquares(x, _drop(x, max(-x.storage.low, x.storage.high)))
        squares.named("squares", f"{x.name} . {x.name}")
        fraction = 12 if squares.fraction >= 8 else max(squares.fraction, 0)
        constant = number(max(self.adapts_bias + EPSILON, 2.0**-fraction), fraction)
        energy = fit(Add(rescale(squares, fraction, rounded=False), constant), fraction, INT32)
        return energy.named("energy", f"squares{' + 1 for the bias' * self.adapts_bias} + epsilon")

    def adjust(self, x: Node, change: Node) -> list[Node]:
        """Build the writes that add `change`, which has an element per neuron, times each input."""
        writes: list[Node] = []
        name, note = f"step{self.tag}", "the change per unit of input"
        if self.adapts_weights and self.spare:
            # The bias takes the same coarse step, or the two would creep apart on steady input.
            change = Coarsen(fit(change, self.weights.fraction - x.fraction + 8, INT32))
            change.named(name, f"{note}, to 16 significant bits")
        else:
            change = step(fit(change, self.bias.fraction, INT32), name, note, INT32)
        if self.adapts_weights:
            update = Update(self.weights, change, x)
            writes.append(
                update.named(self.weights.name, f"{self.weights.name} += {name} {x.name}")
            )
        if self.adapts_bias:
            bias = Accumulate(self.bias, fit(change, self.bias.fraction, INT32))
            writes.append(bias.named(self.bias.name, f"{self.bias.name} += {name}"))
        return writes
