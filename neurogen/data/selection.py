"""What the user asks of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from neurogen.flags import names, option

if TYPE_CHECKING:  # `--help` reads this file, and must not wait for pandas.
    from neurogen.data.marks import Marks
    from neurogen.data.states import States

TaskName = Literal["classify", "regress", "anomaly", "cluster"]
FILE_NAME = "class"
"""What the target is called when each file or folder is a class."""


@dataclass(frozen=True)
class Selection:
    """Which columns to read, and how."""

    # fmt: off
    targets: Sequence[str] = option(
        (), "COL", "Column to predict, by header or position from 1. Repeatable.",
        spelling="--target")
    inputs: Sequence[str] = option(
        (), "A,B", "Input columns. Default: all but clocks, ids and text.")
    ignore: Sequence[str] = option((), "A,B", "Columns to leave out.")
    task: TaskName | None = option(
        None, "", "Default: text, 0/1 and -1/1 are classes. The last two need no target.")
    missing: "str | Sequence[str] | Marks | None" = option(
        None, "[COL=]VALUE", "Treat this value as empty. Repeatable.", given_as=list[str])
    decimal: str | None = option(
        None, "", "The decimal mark, if a file leaves doubt.", given_as=Literal[".", ","])
    width: int | None = None
    """How many columns a file must have for positions in it to mean what they did in training."""
    history: bool = False
    """Whether a target's earlier values may be inputs."""
    ignore_labels: Sequence[str] = option(
        (), "A,B", "Leave out the rows of these classes.", read=lambda _, texts: names(texts))
    # fmt: on
    states: "States | None" = None
    """The words in the columns that have them. None is to find out."""
    sample_rate: float | None = None
    """A model's own, in hertz. A file whose header states another is refused."""
    keep_missing: bool = False
    """Whether a row that lacks a reading is kept, with NaN for it."""

    def __post_init__(self) -> None:
        for name in ("targets", "inputs", "ignore", "ignore_labels"):
            if isinstance(columns := getattr(self, name), str):
                object.__setattr__(self, name, [columns])
