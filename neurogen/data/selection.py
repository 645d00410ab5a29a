"""What the user asks of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from neurogen.data.marks import Marks
from neurogen.data.states import States

Task = Literal["classify", "regress", "anomaly", "cluster"]
FILE_NAME = "class"
"""What the target is called when each file or folder is a class."""


@dataclass(frozen=True)
class Selection:
    """Which columns to read, and how."""

    targets: Sequence[str] = ()
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    task: Task | None = None
    missing: str | Sequence[str] | Marks | None = None
    decimal: str | None = None
    width: int | None = None
    """How many columns a file must have for positions in it to mean what they did in training."""
    history: bool = False
    """Whether a target's earlier values may be inputs."""
    ignore_labels: Sequence[str] = ()
    states: States | None = None
    """The words in the columns that have them. None is to find out."""
    sample_rate: float | None = None
    """A model's own, in hertz. A file whose header states another is refused."""

    def __post_init__(self) -> None:
        for name in ("targets", "inputs", "ignore", "ignore_labels"):
            if isinstance(columns := getattr(self, name), str):
                object.__setattr__(self, name, [columns])
