"""What every way of fitting takes, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.rules.rule import Rule

Start = Callable[..., Network]
"""Makes an untrained network from a number for its random weights, and any changes of options."""


@dataclass(frozen=True)
class Patterns:
    """Standardised rows, with the outputs to aim for."""

    inputs: Reals
    goals: Reals
    classes: Array | None
    recordings: Sequence[slice] = ()

    def __getitem__(self, rows: Array) -> "Patterns":
        classes = None if self.classes is None else self.classes[rows]
        return Patterns(self.inputs[rows], self.goals[rows], classes)

    def __len__(self) -> int:
        return len(self.inputs)


@dataclass(frozen=True)
class Fit:
    network: Network
    history: list[float] = field(default_factory=list)
    """The training loss after each epoch, or each step of descent."""
    warnings: list[str] = field(default_factory=list)
    rule: type[Rule] | None = None
    penalty: float | None = None
    """On the weights, if descent chose one."""
