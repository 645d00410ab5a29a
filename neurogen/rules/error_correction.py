"""The rules that find an error for some neurons: change = rate * error * input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, ClassVar, Self

from neurogen.heads.classifier import Doubting
from neurogen.heads.head import Answer, Head
from neurogen.heads.quantities import Quantities
from neurogen.heads.softmax import Softmax
from neurogen.ir.elementwise import Multiply, Subtract, fit, variable
from neurogen.ir.node import Load, Node, Parameter
from neurogen.ir.reductions import Ratio
from neurogen.records import Words
from neurogen.rules.rate import Rate, Surprise
from neurogen.rules.rule import Learner, Rule, target_for
from neurogen.stages.dense import Dense
from neurogen.stages.layer import Layer
from neurogen.stages.trainable import TrainableLayer


@dataclass(frozen=True)
class Pass:
    """What one layer took and gave."""

    layer: TrainableLayer
    x: Node
    net: Node
    output: Node

    def narrowed(self, value: Node, name: str, note: str, frac_bits: int) -> Node:
        """Make a variable that can multiply this layer's weights and inputs."""
        integer = self.layer.integer
        return variable(fit(value, frac_bits, integer), name + self.layer.tag, note, integer)

    def error(self, target: Node, output: Node) -> Node:
        note = f"target - {output.name or 'the decisions'}"
        return self.narrowed(Subtract(target, output), "error", note, target.frac_bits)


Errors = list[tuple[Pass, Node]]
"""The layers that learn, last first, each with its neurons' errors."""


class ErrorCorrection(Rule):
    heads: ClassVar[tuple[type[Head], ...]] = Quantities, Doubting
    boosts: ClassVar[bool] = False
    """Whether a softmax that is surprised raises its rate."""
    part: ClassVar[str] = "the last layer"
    """That learns."""

    offsets: list[int] | None = None
    """What a device that adapts only the bias has learned to add to it."""

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        raise NotImplementedError

    @property
    def words(self) -> Words:
        part = f"the bias of {self.part}" if self.adapt == "bias" else self.part
        return Words(summary=f"{part} learns by {self.name} at rate {self.rate:g}")

    def check(self, layers: Sequence[Any], head: Head) -> None:
        super().check(layers, head)
        if not (dense := _last_dense(layers)):
            raise ValueError(f"the rule {self.kind} teaches only dense layers")
        if any(it.is_frozen for it in layers[self.first_trainable(layers) :]):
            raise ValueError("its weights are in a frozen layer's format, which no rule can teach")
        self.check_network([it.function for it in dense], type(head))

    def first_trainable(self, layers: Sequence[Layer]) -> int:
        return len(layers) - (len(_last_dense(layers)) if self.trains_hidden else 1)

    def frozen_layers(self, layers: Sequence[Layer]) -> int:
        return len(layers) if self.adapt == "bias" else self.first_trainable(layers)

    def resumed(self, layers: Sequence[Layer], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        if self.adapt == "bias":
            return self.replace(offsets=next(values)), list(layers)
        return self.replace(offsets=None), super().resumed(layers, values)[1]

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        first, bits = self.first_trainable(layers), source.storage.bits
        several = len(layers) - first > 1
        trainable = [
            TrainableLayer(layer, first + n, bits, self.adapt, f"_{n}" * several, self.offsets)
            for n, layer in enumerate(layers[first:], 1)
        ]
        starting, passes = (_forward(trainable, x, bits, starting=it) for it in (True, False))
        frozen, live = head.lower(layers[-1], bits, [starting[-1].net, passes[-1].net])
        passes[-1] = replace(passes[-1], output=live.output)
        state = [field for layer in trainable for field in layer.state]
        return self._learn(Learner(frozen, live, target_for(live), (), state), source, passes, head)

    def _learn(
        self, learner: Learner, source: Parameter, passes: Sequence[Pass], head: Head
    ) -> Learner:
        """Add the rate and the update."""
        errors = self.errors(passes, head, learner.live, learner.target)
        surprise = Surprise() if self.boosts and isinstance(head, Softmax) else None
        rate = Rate.starting_at(self.rate, boosted=bool(surprise))
        pace, state = Load(rate.field), [*learner.state, rate.field]
        writes = self.writes(errors, surprise.boost(pace) if surprise else pace)
        if surprise:
            writes, state = [*writes, surprise.track(errors[0][1])], [*state, surprise.field]
        return replace(learner, writes=writes, state=state, entry_points=[rate.entry_point()])

    def writes(self, errors: Errors, rate: Node) -> list[Node]:
        """First layer first: its errors come through the later layers' weights."""
        found = []
        for at, error in reversed(errors):
            if self.is_normalised and at.layer.adapts_weights:
                change: Node = Ratio(error, rate, at.layer.energy(at.x))
                change.named("scaled", f"{error.name} * rate / energy")
            else:
                change = Multiply(error, rate)
            found += at.layer.adjust(at.x, change)
        return found


def _last_dense(layers: Sequence[Any]) -> list[Dense]:
    return list(takewhile(lambda it: it.is_dense, layers[::-1]))[::-1]


def _forward(layers: Sequence[TrainableLayer], x: Node, bits: int, *, starting: bool) -> list[Pass]:
    """The last pass has its net input in place of an output."""
    passes = []
    for it in layers:
        net = it.starting_net(x) if starting else it.net(x)
        output = net if it is layers[-1] else it.layer.activate(net, it.number, bits)
        passes.append(Pass(it, x, net, output))
        x = output
    return passes
