"""A dense layer whose weights are in RAM, and change by a step times its input."""

import numpy as np

from neurogen.fixed import INT32, Codes, Integer
from neurogen.ir.elementwise import Add, Coarsen, fit, rescale, saturate, variable
from neurogen.ir.linear import Accumulate, SumOfSquares, TrainableMatVec, TransposedMatVec, Update
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.stages.dense import Dense, weighted_sum
from neurogen.stages.rounding import guard_bits_for

EPSILON = 0.001
"""What nlms adds to z.z, so that it never divides by zero."""


def _product_shift(x: Node, factor: int) -> int:
    """Low bits to drop from each x * factor so that their sum leaves room for a bias."""
    room = 61 if x.storage.bits > 16 else 30
    needed = (x.size * factor * max(-x.storage.low, x.storage.high)).bit_length() - room
    return max(needed, 8) if needed > 0 else 0


def _plus(change: Node, offset: Node) -> Node:
    """Each is kept to 31 bits in the units of `change`, so that nothing needs 64."""
    half, bits = Integer(31), change.frac_bits
    most = half.high >> max(bits - offset.frac_bits, 0)
    return Add(fit(change, bits, half), rescale(saturate(offset, -most, most), bits))


class TrainableLayer:
    """`adapt` says which of the weights and the bias learn. `tag` ends every name."""

    def __init__(
        self, layer: Dense, number: int, bits: int, adapt: str, tag: str, offsets: list[int] | None
    ) -> None:
        if offsets is not None and len(offsets) != len(layer.bias):
            raise ValueError("the offsets are not one for each neuron")
        self.layer, self.number, self.tag = layer, number, tag
        self.guard_bits, self.integer = guard_bits_for(bits), Integer(max(bits, 16))
        self.adapts_weights, self.adapts_bias = adapt != "bias", adapt != "weights"
        weights, bias = layer.arrays()
        self.weights = StateField(
            f"weights{tag}",
            "a row per neuron",
            weights,
            layer.weight_frac_bits,
            INT32,
            Role.PARAMETER,
        )
        note = "one per neuron" if self.adapts_weights else "added to each neuron's trained bias"
        start = bias * self.adapts_weights + np.array(offsets or 0, np.int64)
        self.bias = StateField(
            f"bias{tag}", note, start, layer.bias_frac_bits, INT32, Role.PARAMETER
        )
        self.state = (self.weights, self.bias) if self.adapts_weights else (self.bias,)

    def _product_shift(self, x: Node) -> int:
        return _product_shift(x, -INT32.low >> self.guard_bits)

    def _in_sum(self, bias: Codes, x: Node) -> Codes:
        shift = self.bias.frac_bits - (self.weights.frac_bits - self.guard_bits + x.frac_bits)
        shift += self._product_shift(x)
        return bias >> shift if shift > 0 else bias << -shift

    def _from_flash(self, x: Node, bias: Codes) -> Node:
        weights, frac_bits = (
            self.weights.start >> self.guard_bits,
            self.weights.frac_bits - self.guard_bits,
        )
        return weighted_sum(
            x, weights, frac_bits, self._in_sum(bias, x), self.number, self._product_shift(x)
        )

    def starting_net(self, x: Node) -> Node:
        """Build what `net` gives before any update, from flash alone."""
        _, trained_bias = self.layer.arrays(x)
        if self.adapts_weights:
            return self._from_flash(x, self.bias.start)
        total = self._from_flash(x, trained_bias)
        if not self.bias.start.any():
            return total
        offsets = Constant(self._in_sum(self.bias.start, x), total.frac_bits)
        offsets.named("offsets", "What a device has learned to add to each bias")
        return variable(Add(total, offsets), "net", f"{total.name} + offsets", total.storage)

    def net(self, x: Node) -> Node:
        if self.adapts_weights:
            total: Node = TrainableMatVec(
                Load(self.weights), x, self.guard_bits, self._product_shift(x)
            )
            total.named(f"weighted{self.tag}", f"{self.weights.name} {x.name}")
        else:
            total = self._from_flash(x, self.layer.arrays()[1])
        net = Add(total, rescale(Load(self.bias), total.frac_bits, rounded=False))
        return variable(net, f"net{self.tag}", f"{total.name} + {self.bias.name}", total.storage)

    def back(self, errors: Node) -> Node:
        """Backpropagate: build each input's share in the errors of this layer's neurons."""
        shares = TransposedMatVec(
            Load(self.weights), errors, self.guard_bits, self._product_shift(errors)
        )
        return shares.named(f"backpropagated{self.tag}", f"{errors.name} {self.weights.name}")

    def energy(self, x: Node, frac_bits: int | None = None) -> Node:
        squares = SumOfSquares(x, _product_shift(x, max(-x.storage.low, x.storage.high)))
        squares.named("squares", f"{x.name} . {x.name}")
        if frac_bits is None:
            frac_bits = 12 if squares.frac_bits >= 8 else max(squares.frac_bits, 0)
        constant = number(max(self.adapts_bias + EPSILON, 2.0**-frac_bits), frac_bits)
        energy = fit(Add(rescale(squares, frac_bits, rounded=False), constant), frac_bits, INT32)
        return energy.named("energy", f"squares{' + 1 for the bias' * self.adapts_bias} + epsilon")

    def adjust(self, x: Node, change: Node, offset: Node | None = None) -> list[Node]:
        """Build the writes that add `change`, which has an element per neuron, times each input.

        The bias also gains any `offset`.
        """
        writes: list[Node] = []
        name, note = f"step{self.tag}", "the change per unit of input"
        if self.adapts_weights and self.guard_bits:
            # The bias takes the same coarse step, or the two would creep apart on steady input.
            change = Coarsen(fit(change, self.weights.frac_bits - x.frac_bits + 8, INT32))
            change.named(name, f"{note}, to 16 significant bits")
        else:
            change = variable(fit(change, self.bias.frac_bits, INT32), name, note, INT32)
        if self.adapts_weights:
            update = Update(self.weights, change, x)
            writes.append(
                update.named(self.weights.name, f"{self.weights.name} += {name} {x.name}")
            )
        if self.adapts_bias:
            change = fit(change, self.bias.frac_bits, INT32)
            if offset:
                change, name = _plus(change, offset), f"{name} + {offset.name}"
            bias = Accumulate(self.bias, change)
            writes.append(bias.named(self.bias.name, f"{self.bias.name} += {name}"))
        return writes
