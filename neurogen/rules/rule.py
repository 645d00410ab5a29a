"""What every rule does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from neurogen.errors import InputError
from neurogen.fixed import Codes, Reals
from neurogen.heads.classifier import Classifier
from neurogen.heads.head import Answer, Head
from neurogen.heads.threshold import Threshold
from neurogen.ir.node import Node, Parameter, StateField
from neurogen.ir.program import EntryPoint
from neurogen.limits import MAX_RATE, MIN_RATE
from neurogen.metrics.evaluation import Trial
from neurogen.records import Tagged
from neurogen.rules.guard import Guard
from neurogen.stages.activations import Activation, Step
from neurogen.stages.dense import FloatDense
from neurogen.stages.layer import FloatLayer, Layer
from neurogen.tensors import MAX_VALUES, TensorSpec

Adapt = Literal["all", "bias", "weights"]
_RATES = [float(f"{d}e{power}") for power in range(0, -7, -1) for d in (5, 3, 2, 1)]


@dataclass(frozen=True)
class Learner:
    """A rule's operations."""

    frozen: Answer
    """From the starting weights."""
    live: Answer
    target: Parameter
    writes: Sequence[Node]
    """Those of one update."""
    state: Sequence[StateField]
    entry_points: Sequence[EntryPoint] = ()
    """Its own, beside those of the head."""
    recalibration: Sequence[Node] = ()
    """The writes after which it trusts the next samples over what it knows, if it can."""


class Rule(Tagged):
    """Its class attributes and class methods are how the host trains by it."""

    template = "rules/rule"
    selectable: ClassVar[bool] = True
    """Whether `--learn` takes its kind, rather than the task implying it."""
    trains: ClassVar[type[FloatLayer]] = FloatDense
    has_own_layers: ClassVar[bool] = False
    """Whether what it trains is not a layer of neurons."""
    heads: ClassVar[tuple[type[Head], ...]]
    classifier: ClassVar[type[Classifier]] = Threshold
    """The head that it gives classes, when it trains on the host."""
    needs_classes: ClassVar[bool] = False
    trains_hidden: ClassVar[bool] = False
    must_train_on_host: ClassVar[bool] = False
    """Whether it can go on only from a network of its own making."""
    in_one_go: ClassVar[bool] = False
    """Whether `solved` finds the weights on the host, with no epochs."""
    aims_at_net: ClassVar[bool] = False
    follows_slope: ClassVar[bool] = False
    stops_on_mistakes: ClassVar[str] = ""
    """If it learns only from mistakes, what to try when some remain."""
    usual_rate: ClassVar[float | None] = None
    """One that suits any inputs."""
    untaught_rate: ClassVar[float | None] = None
    """Where starting from nothing calls for another."""
    max_inputs: ClassVar[int] = MAX_VALUES
    """Of a neuron that it teaches."""
    is_normalised: ClassVar[bool] = False
    example: ClassVar[str] = ""
    """A sketch, in place of the head's."""

    rate: float = Field(default=1.0, ge=MIN_RATE, le=MAX_RATE)
    max_rate: float | None = Field(default=None, gt=0)
    """The highest rate that was found not to diverge on the training rows."""
    trial: Trial | None = None
    """How this rate did on the training rows."""
    adapt: Adapt = "all"
    save: bool = True
    """False if the user accepts a board that cannot save what is learned."""

    @classmethod
    def by_name(cls) -> dict[str, type["Rule"]]:
        return {kind: it for kind, it in sorted(Rule.kinds().items()) if it.selectable}

    @classmethod
    def seeded(cls, seed: int, **settings: Any) -> Self:
        return cls(**settings)

    @classmethod
    def called(cls) -> str:
        return cls.kind

    @classmethod
    def solved(cls, layer: Any, inputs: Reals, goals: Reals, bias: bool) -> Any:
        raise NotImplementedError

    @classmethod
    def usual_activation(cls, labels: Sequence[str]) -> Activation | None:
        """None if its classes are scored by linear neurons."""
        return Step(1, -1 if "-1" in labels else 0)

    @classmethod
    def starting(cls, layers: list[FloatLayer]) -> list[FloatLayer]:
        """Set any weights that training leaves alone."""
        return layers

    @classmethod
    def check_network(cls, activations: Sequence[Activation], head: type[Head]) -> None:
        """Refuse neurons that it cannot train, and name a rule that can."""

    @classmethod
    def refuse(cls, problem: str, way_out: str) -> None:
        raise InputError(f"{cls.called()} {problem}. {way_out}.")

    @property
    def name(self) -> str:
        """As in the textbooks."""
        return self.called()

    @property
    def must_save(self) -> bool:
        """Whether its boards need storage for it."""
        return self.save

    @property
    def textbook(self) -> Self:
        """The same rule with no guard."""
        return self

    def untaught(self, reach: float | None) -> Self:
        """The rule for weights that mean nothing yet. No quantity's range goes beyond `reach`."""
        return self

    def guarded(self, guard: Guard, layers: Sequence[Any], head: Head) -> Self:
        """The rule as it is set up by default, to shrug off samples unlike those expected."""
        return self

    def rates_to_try(self, limit: float) -> list[float]:
        """For a default, fastest first. A quarter of the stable `limit` allows for wider inputs."""
        return [it for it in _RATES if it <= limit / 4][:10] or [MIN_RATE]

    def code_bytes(self, outputs: TensorSpec) -> int:
        """What its C takes on an AVR, beyond the usual for its operations."""
        return 0

    def check(self, layers: Sequence[Layer], head: Head) -> None:
        if not isinstance(head, self.heads):
            raise ValueError(f"the rule {self.kind} cannot teach a head of kind {head.kind}")

    def first_trainable(self, layers: Sequence[Layer]) -> int:
        return len(layers) - 1

    def frozen_layers(self, layers: Sequence[Layer]) -> int:
        """How many, from the first, have none of their weights in the state."""
        return self.first_trainable(layers)

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        """`x` is what the first trainable of these layers gets."""
        raise NotImplementedError

    def resumed(self, layers: Sequence[Layer], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        """The rule and the layers that start from the `values` of a learner's parameters."""
        first = self.first_trainable(layers)
        return self, [*layers[:first], *(it.with_parameters(values) for it in layers[first:])]

    def stable_limit(self, layers: Sequence[Any], energy: Callable[[], float]) -> float:
        """Below this rate no update makes its own error grow. `energy` gives the most of z.z."""
        return 2.0

    def divergence(
        self, layers: Sequence[Any], inputs: Codes | None, by_trial: Callable[[], str | None]
    ) -> str | None:
        """How its rate fails, if it does: on these inputs, or with None on any that are likely."""
        return by_trial()

    def surely_stable_below(self, limit: float) -> float:
        return limit


def target_for(answer: Answer) -> Parameter:
    return Parameter("target", answer.output.size, answer.output.frac_bits, answer.output.storage)
