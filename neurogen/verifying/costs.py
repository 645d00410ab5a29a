"""What each function costs on a simulated or emulated core. None of it is from real hardware."""

from dataclasses import dataclass, replace

import numpy as np

from neurogen.codegen.budget import Footprint
from neurogen.codegen.sketch import linked_functions
from neurogen.fixed import Array
from neurogen.model.spec import ModelSpec
from neurogen.model.state import state_bytes
from neurogen.toolchains.cross import Cross
from neurogen.verifying.protocol import Batch

Replies = list[tuple[Batch, Array]]

FIGURES = {
    "cycles": "exact cycles of a simulated chip",
    "instructions": "executed on an emulated core",
    "modelled_cycles": "from ARM's published timings, with no wait states",
}


@dataclass(frozen=True)
class Cost:
    """One function. A figure that its CPU does not give is None; `FIGURES` says what each is.

    Each is the mean over real rows, or over typical ones where there are none. Its worst is the
    most over all rows that were run, some of which have their arrays badly aligned.
    """

    stack: int
    flash: int
    """What linking this function alone adds to an empty program."""
    cycles: int | None = None
    worst_cycles: int | None = None
    microseconds: float | None = None
    instructions: int | None = None
    worst_instructions: int | None = None
    modelled_cycles: int | None = None
    worst_modelled_cycles: int | None = None
    worst_unfilled: int | None = None
    """For a push: `worst`, among the calls that gave no inputs."""

    @property
    def timed_by(self) -> str:
        """The figure that says most about time."""
        return next(it for it in ("cycles", "modelled_cycles", "instructions") if getattr(self, it))

    @property
    def mean(self) -> int:
        return int(getattr(self, self.timed_by))

    @property
    def worst(self) -> int:
        return int(getattr(self, f"worst_{self.timed_by}"))


def cost(spec: ModelSpec, name: str, replies: Replies, tools: Cross, megahertz: int) -> Cost:
    """Straight after the run that gave `replies`."""
    lengths = [len(batch) for batch, _ in replies]
    called = np.repeat([batch.name == name for batch, _ in replies], lengths)
    ordinary = called & np.repeat([batch.ordinary for batch, _ in replies], lengths)

    def column(field: str) -> Array:
        return np.concatenate([records[field] for _, records in replies])

    def mean_and_worst(counts: Array) -> tuple[int, int]:
        return round(counts[ordinary].mean()), int(counts[called].max())

    flash = tools.size([f"{spec.name}_{name}"])[0] - tools.size([])[0]
    found = Cost(int(column("stack")[called].max()), flash)
    counts = column("cycles")  # The stopwatch's count, whatever its unit.
    mean, worst = mean_and_worst(counts)
    if tools.counts_cycles:
        time = round(mean / megahertz, 1)
        found = replace(found, cycles=mean, worst_cycles=worst, microseconds=time)
    else:
        found = replace(found, instructions=mean, worst_instructions=worst)
        if (modelled := tools.modelled_cycles()) is not None:
            counts, (mean, worst) = modelled, mean_and_worst(modelled)
            found = replace(found, modelled_cycles=mean, worst_modelled_cycles=worst)
    unfilled = called & np.concatenate([batch.unfilled for batch, _ in replies])
    return replace(found, worst_unfilled=int(counts[unfilled].max())) if unfilled.any() else found


def footprint(spec: ModelSpec, replies: Replies, tools: Cross) -> Footprint:
    names = linked_functions(spec)
    empty_flash, empty_ram = tools.size([])
    flash, ram = tools.size([f"{spec.name}_{name}" for name in names])
    stack = max(int(records["stack"].max()) for batch, records in replies if batch.name in names)
    return Footprint(flash - empty_flash, ram - empty_ram + state_bytes(spec), stack)
