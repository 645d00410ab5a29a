"""What sets each kind of `--network` apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from neurogen.limits import MAX_NEURONS
from neurogen.options import Declarations
from neurogen.training.fitting.composites import cascade, ensemble
from neurogen.training.fitting.fit import Fit, Patterns, Start
from neurogen.training.fitting.recurrence import fit_through_time


def _layered(inputs: int, hidden: Sequence[int], outputs: int) -> int:
    return sum(below * size for below, size in pairwise([inputs, *hidden, outputs]))


def _cascaded(inputs: int, hidden: Sequence[int], outputs: int) -> int:
    return (inputs + sum(hidden) // 2) * sum(hidden) + (inputs + sum(hidden)) * outputs


@dataclass(frozen=True)
class Topology:
    sizes: tuple[int, ...]
    """What `--hidden auto` tries."""
    own_fit: Callable[[Start, Patterns, Declarations], Fit] | None = None
    """Without one, it can have any hidden layers and any rule."""
    max_neurons: int = MAX_NEURONS
    count_weights: Callable[[int, Sequence[int], int], int] = _layered
    shares_format: bool = False
    """Whether its hidden outputs do so with the inputs, and so must have a fixed scale."""
    has_members: bool = False
    feedback: Literal["hidden", "output"] | None = None


_ELMAN = Topology((2, 4, 8), fit_through_time, 64, shares_format=True, feedback="hidden")
TOPOLOGIES = {
    "dense": Topology((0, 4, 8, 16, 32)),
    "cascade": Topology((1, 2, 4, 8), cascade, 32, _cascaded, shares_format=True),
    "ensemble": Topology((4, 8), ensemble, has_members=True),
    "elman": _ELMAN,
    "jordan": replace(_ELMAN, feedback="output"),
}
