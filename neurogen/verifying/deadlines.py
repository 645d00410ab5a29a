"""Whether a filter is done with each sample before the next."""

from collections.abc import Mapping
from dataclasses import dataclass

from neurogen.emitting.render import boards_of
from neurogen.model.spec import ModelSpec
from neurogen.verifying.costs import Cost

BASES = {
    "cycles": "simulated",
    "modelled_cycles": "modelled",
    "instructions": "at one instruction a cycle",
}


@dataclass(frozen=True)
class Deadline:
    board: str
    worst_microseconds: float
    period: float
    basis: str

    @property
    def missed(self) -> bool:
        return self.worst_microseconds > self.period


def deadlines(spec: ModelSpec, chip: str, costs: Mapping[str, Cost]) -> list[Deadline]:
    """One for each of the model's boards that has this chip."""
    if not (costs and spec.filter and spec.filter.sample_rate):
        return []
    cost, period = costs.get("cancel") or costs["filter"], 1e6 / spec.filter.sample_rate
    return [
        Deadline(board.id, cost.worst / board.megahertz, period, BASES[cost.timed_by])
        for board in boards_of(spec)
        if board.chip == chip
    ]
