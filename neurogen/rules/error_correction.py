"""The rules that find an error for some neurons: change = rate * error * input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, ClassVar, Self

from neurogen.heads.classifier import Classifier, Doubting
from neurogen.heads.head import Answer, Head
from neurogen.heads.quantities import Quantities
from neurogen.heads.softmax import Softmax
from neurogen.ir.elementwise import Multiply, Subtract, fit, variable
from neurogen.ir.node import Load, Node, Parameter
from neurogen.ir.reductions import Ratio
from neurogen.records import Words
from neurogen.rules.guard import Guard
from neurogen.rules.rate import Rate, Surprise
from neurogen.rules.rule import Learner, Rule, target_for
from neurogen.rules.watches import QuantityWatch, watch_classes
from neurogen.stages.activations import LINEAR
from neurogen.stages.dense import Dense
from neurogen.stages.layer import Layer
from neurogen.stages.trainable import TrainableLayer
from neurogen.tensors import TensorSpec

_MAX_SCORE_GAIN = 8
"""A softmax is sure once a score leads by about this much."""
_MAX_DEEP_PACE = 1 / 40
"""Any faster, and a softmax's errors drive unbounded hidden neurons to where they never fire."""


@dataclass(frozen=True)
class Pass:
    """What one layer took and gave."""

    layer: TrainableLayer
    x: Node
    net: Node
    output: Node
    _errors: dict[tuple[Node, Node], Node] = field(default_factory=dict)
    """So that a rule and its guard share one."""

    def narrowed(self, value: Node, name: str, note: str, frac_bits: int) -> Node:
        """Make a variable that can multiply this layer's weights and inputs."""
        integer = self.layer.integer
        return variable(fit(value, frac_bits, integer), name + self.layer.tag, note, integer)

    def error(self, target: Node, output: Node) -> Node:
        note = f"{target.name or 'target'} - {output.name or 'the decisions'}"
        error = self.narrowed(Subtract(target, output), "error", note, target.frac_bits)
        return self._errors.setdefault((target, output), error)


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
    guard: Guard | None = None
    """With none, it is the textbook's rule."""

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        raise NotImplementedError

    @property
    def words(self) -> Words:
        part = f"the bias of {self.part}" if self.adapt == "bias" else self.part
        guarded = ", guarded against wrong samples" * bool(self.guard)
        return Words(summary=f"{part} learns by {self.name} at rate {self.rate:g}{guarded}")

    def guarded(self, guard: Guard, layers: Sequence[Any], head: Head) -> Self:
        most = _MAX_SCORE_GAIN if isinstance(head, Softmax) else self.max_gain(layers)
        # A class's error says nothing of how wild an input is, so it needs the tighter limit.
        calm = guard.calm_gain if guard.untrained else most / (8 if head.classes else 3)
        calm, most = (float(f"{it:.2g}") for it in (calm, max(calm, most)))
        lingers = not (self.trains_hidden or guard.sparse)
        return self.replace(guard=guard.replace(calm_gain=calm, max_gain=most, lingers=lingers))

    @property
    def textbook(self) -> Self:
        return self.replace(guard=None)

    def code_bytes(self, outputs: TensorSpec) -> int:
        """A guard's loop over quantities runs out of registers, and for two it is unrolled."""
        count = len(self.guard.scales or ()) if self.guard else 0
        return outputs.bits * {0: 0, 1: 0, 2: 120}.get(count, 40)

    def rates_to_try(self, limit: float) -> list[float]:
        """A guard caps each update, so the widest input need not slow all the others."""
        return super().rates_to_try(4 * limit if self.guard and self._steps_grow else limit)

    @property
    def _steps_grow(self) -> bool:
        """With the size of the input."""
        return not self.is_normalised and self.adapt != "bias"

    def max_gain(self, layers: Sequence[Any]) -> float:
        """The rate * z.z at which an update takes away all of its own error."""
        return 1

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

    def resumed(self, layers: Sequence[Any], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        offsets = next(values) if self.adapt == "bias" else None
        resumed = list(layers) if offsets else super().resumed(layers, values)[1]
        guard = self.guard and self.guard.resumed(next(values), layers[-1].output_frac_bits)
        return self.replace(offsets=offsets, guard=guard), resumed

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
        state = [it for layer in trainable for it in layer.state]
        return self._learn(Learner(frozen, live, target_for(live), (), state), source, passes, head)

    def _learn(
        self, learner: Learner, source: Parameter, passes: Sequence[Pass], head: Head
    ) -> Learner:
        """Add the rate and the update."""
        if self.guard:
            return self._learn_guarded(learner, passes, head, self.guard)
        errors = self.errors(passes, head, learner.live, learner.target)
        surprise = Surprise() if self.boosts and isinstance(head, Softmax) else None
        rate = Rate.starting_at(self.rate, boosted=bool(surprise))
        pace, state = Load(rate.field), [*learner.state, rate.field]
        writes = self.writes(errors, surprise.boost(pace) if surprise else pace)
        if surprise:
            writes, state = [*writes, surprise.track(errors[0][1])], [*state, surprise.field]
        return replace(learner, writes=writes, state=state, entry_points=[rate.entry_point()])

    def _learn_guarded(
        self, learner: Learner, passes: Sequence[Pass], head: Head, guard: Guard
    ) -> Learner:
        unbounded = any(not at.layer.layer.function.bound for at in passes[:-1])
        fragile = unbounded and isinstance(head, Softmax)
        max_pace = max(_MAX_DEEP_PACE if fragile else guard.max_gain, self.rate)
        rate = Rate.starting_at(self.rate, boosted=False, max_pace=max_pace)
        last, target, usual = passes[-1], learner.target, Load(rate.field)
        if isinstance(head, Classifier):
            error = last.error(target, last.output)
            watch = watch_classes(guard, target, error, usual, head.levels)
            # A class's error is bounded, so only a wild input can make an update large.
            watched = passes[:1]
        else:
            shifts = last.layer.adapts_bias and last.layer.layer.function == LINEAR
            watch, watched = QuantityWatch(guard, target, last.output, usual, shifts), passes
        energies = [partial(at.layer.energy, at.x) for at in watched if self._steps_grow]
        pace = watch.pace(max_pace, energies)
        errors = self.errors(passes, head, learner.live, watch.target)
        return replace(
            learner,
            writes=[*self.writes(errors, pace, watch.offset), *watch.writes],
            state=[*learner.state, *watch.state, rate.field],
            entry_points=[rate.entry_point()],
            recalibration=watch.recalibration,
        )

    def writes(self, errors: Errors, rate: Node, offset: Node | None = None) -> list[Node]:
        """First layer first: its errors come through the later layers' weights.

        Any `offset` is added to the last layer's bias besides.
        """
        found = []
        for at, error in reversed(errors):
            if self.is_normalised and at.layer.adapts_weights:
                change: Node = Ratio(error, rate, at.layer.energy(at.x))
                change.named("scaled", f"{error.name} * rate / energy")
            else:
                change = Multiply(error, rate)
            found += at.layer.adjust(at.x, change, offset if at is errors[0][0] else None)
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
