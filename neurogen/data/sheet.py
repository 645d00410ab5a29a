"""What every reader yields: a file's cells, and an account of how they were got."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from neurogen.fixed import Array

STAMP = "the time stamp"


@dataclass
class Account:
    notes: list[str] = field(default_factory=list)
    """What was done to the file, other than skipping lines."""
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """The numbers of the lines that hold something other than a row, by what that is."""
    blank: Array = field(default_factory=lambda: np.zeros(0, int))
    """The numbers of the lines that hold nothing."""
    cut: bool = False
    """Whether the last row lost its end. The cell that it stopped in is then empty."""
    passed_over: str = ""
    """Where and why, if most of the file's numbers are in none of its rows."""

    def skip(self, line: int, kind: str = "of text") -> None:
        self.skipped.setdefault(kind, []).append(line)


@dataclass
class Sheet:
    path: Path
    header: list[str] | None
    cells: pd.DataFrame
    """A column of numbers or of text for each name, with NaN where a cell is empty."""
    lines: Array
    """Each row's line, or its place from 1 in a format that has no lines."""
    account: Account = field(default_factory=Account)
    aliases: dict[str, str] = field(default_factory=dict)
    """Longer names that columns also go by, and their names in the header."""
    decimal: str = "."
    separator: str = ""
    """Only delimited text has one."""
    as_written: "Callable[[Hashable], pd.Series[str]] | None" = None
    """Reads one of `cells` again as text, where 1.50 and 1.5 can differ."""
    overlong: Array | None = None
    """Which rows have more cells than the header."""
    stamps: "pd.Series[str] | None" = None
    """Each row's time, where that is not a column. The name gives any unit."""
    sample_rate: float | None = None
    """In hertz, if the file states it."""
