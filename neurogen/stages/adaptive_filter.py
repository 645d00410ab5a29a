"""What the filters that learn from every sample share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from neurogen.fixed import INT32, Array, Integer
from neurogen.ir.node import Node, Role, StateField
from neurogen.records import Words
from neurogen.stages.layer import Layer


@dataclass(frozen=True)
class Adaptation:
    """What a filter makes of one sample."""

    output: Node
    writes: Sequence[Node]
    state: Sequence[StateField]
    held_over: Sequence[StateField] = ()
    """An update that is still to be made, which a rate of zero cancels."""
    recalibration: Sequence[Node] = ()


def stream_field(
    name: str, note: str, integer: Integer = INT32, start: int | Array = 0, frac_bits: int = 0
) -> StateField:
    return StateField(name, note, np.array(start), frac_bits, integer, Role.STREAM)


class AdaptiveFilter(Layer):
    weights: list[int]
    sample_rate: float | None = Field(default=None, gt=0, le=1e9)

    def adapt(self, x: Node, desired: Node, rate: StateField, normalised: bool) -> Adaptation:
        raise NotImplementedError

    @property
    def max_rate(self) -> float:
        raise NotImplementedError

    def lms_limit(self, power: float) -> float:
        """The rate from which it diverges on an input of this mean square."""
        return math.inf

    def fault_at(self, rate: float) -> str | None:
        """Why it would spoil any signal at this rate, if it would."""
        return None

    @property
    def terms(self) -> int:
        return len(self.weights)

    def add_to_shape(self, sizes: list[int]) -> list[int]:
        return [self.terms, 1]

    @property
    def samples_per_second(self) -> float | None:
        return self.sample_rate

    @property
    def cautions(self) -> list[str]:
        return [] if any(self.weights) else ["This filter has learned nothing yet. Try `replay`."]

    def _words(self, title: str, option: str) -> Words:
        facts = {"filter": self.model_dump(exclude={"weights"})}
        return Words(title, smaller=f"fewer {option}", facts=facts)
