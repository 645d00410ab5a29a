"""A sheet's cells as numbers and words, in rows that know their line numbers."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from neurogen.data.cells import Numbers, from_texts, from_values, split_unit
from neurogen.data.marks import EVERY_COLUMN, Marks, joined, marks_of
from neurogen.data.names import find_column
from neurogen.data.sheet import Sheet
from neurogen.data.states import state_numbers
from neurogen.errors import InputError
from neurogen.fixed import Array


class Table:
    def __init__(self, sheet: Sheet, missing: Marks | None = None, label: str = "") -> None:
        """`label` is the class that the file's name, or its folder's, stands for."""
        self.sheet, self.label = sheet, label
        self.path, self.lines, self.account = sheet.path, sheet.lines, sheet.account
        header = sheet.header or [""] * sheet.cells.shape[1]
        self.names = [name or f"column {i + 1}" for i, name in enumerate(header)]
        self.missing = joined(*({self._own_name(c): it} for c, it in (missing or {}).items()))
        self._numbers: dict[int, Numbers] = {}

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def short(self) -> Array:
        """Which rows have fewer cells than most."""
        cells = self.sheet.cells.notna().to_numpy().sum(axis=1)
        return np.asarray(cells < np.bincount(cells, minlength=1).argmax())

    def paragraphs(self) -> Array:
        """For each row, a number that changes at a blank line, unless nearly all rows have one."""
        blanks = np.searchsorted(self.account.blank, self.lines)
        double_spaced = np.count_nonzero(np.diff(blanks, prepend=-1)) > 0.9 * len(blanks)
        return np.zeros_like(blanks) if double_spaced else blanks

    def find(self, name: str) -> int | None:
        found = find_column(self.names, name)
        alias = self.sheet.aliases.get(name)
        return find_column(self.names, alias) if found is None and alias else found

    def column(self, name: str, advice: str = "") -> int:
        found = self.find(name)
        if found is None:
            known = ", ".join(self.names[:20]) + ", ..." * (len(self.names) > 20)
            raise InputError(
                f"{self.path} has no column {name!r}. Its columns are: {known}.{advice}"
            )
        return found

    def split_names(self, lists: Sequence[str]) -> list[str]:
        """Split comma-separated column names, unless the comma is part of a name."""
        split = ([text] if self.find(text) is not None else text.split(",") for text in lists)
        return [name for names in split for name in names if name.strip()]

    def columns(self, lists: Sequence[str]) -> list[int]:
        return list(dict.fromkeys(map(self.column, self.split_names(lists))))

    def is_unnamed(self, column: int) -> bool:
        return self.names[column] == f"column {column + 1}"

    def _own_name(self, name: str) -> str:
        found = None if name == EVERY_COLUMN else self.find(name)
        return name if found is None else self.names[found]

    def cells(self, column: int) -> "pd.Series[float] | pd.Series[str]":
        """As the reader gave them."""
        return self.sheet.cells.iloc[:, column]

    def is_plain(self, column: int) -> bool:
        """Whether each cell is empty or a number with nothing else, which needs no reading."""
        return self._kinds[column] in "iuf"

    @cached_property
    def _kinds(self) -> list[str]:
        return [dtype.kind for dtype in self.sheet.cells.dtypes]

    def _distinct(self, column: int) -> tuple[list[str], Array]:
        """The different cells, and which one each row has. Readings repeat, so this saves work."""
        rows, cells = pd.factorize(self.cells(column))
        texts = cells.tolist()
        if pd.api.types.infer_dtype(cells) != "string":
            if read_again := self.sheet.as_written:
                rows, cells = pd.factorize(read_again(self.sheet.cells.columns[column]))
            texts = list(map(_spelt, cells.tolist()))
        marks = marks_of(self.missing, self.names[column])
        texts = ["" if text in marks else text for text in map(str.strip, texts)]
        return [*texts, ""], rows  # An empty cell has the index -1.

    def texts(self, column: int) -> "pd.Series[str]":
        """The cells as they were written, and empty where there is no value."""
        distinct, rows = self._distinct(column)
        return pd.Series(np.array(distinct, object)[rows], dtype=object)

    def sample(self, column: int, count: int) -> list[str]:
        """About `count` cells from all over a column, unless it is plain. Quicker than `texts`."""
        if not 0 <= column < len(self.names) or self.is_plain(column):
            return []
        cells = self.cells(column)
        some = cells.iloc[:: len(cells) // count + 1].dropna()
        return [str(cell).strip() for cell in (some if len(some) else cells.dropna()[:count])]

    def is_mostly(self, column: int, test: Callable[[str], bool]) -> bool:
        cells = self.sample(column, 20)
        return 2 * sum(map(test, cells)) > len(cells)

    def numbers(self, column: int) -> Numbers:
        if column not in self._numbers:
            marks = marks_of(self.missing, self.names[column])
            self._numbers[column] = (
                from_values(np.asarray(self.cells(column), np.float64), marks)
                if self.is_plain(column)
                else from_texts(*self._distinct(column), self.sheet.decimal, marks)
            )
        return self._numbers[column]

    def states(self, column: int, known: Sequence[str]) -> Numbers:
        """A column of words, as their places among the `known`."""
        cells = self.texts(column)
        values, unknown = state_numbers(cells, known), (cells == "unknown").to_numpy()
        return Numbers(values, np.isnan(values) & self.numbers(column).unreadable & ~unknown)

    def is_numeric(self, column: int) -> bool:
        numbers = self.numbers(column)
        return bool(np.count_nonzero(~np.isnan(numbers.values)) > numbers.unreadable.sum())

    def refusal(self, column: int, row: int) -> InputError:
        """Say why a cell cannot be read as a number, and what to do."""
        cell, usual = self.texts(column)[row], self.numbers(column).unit
        unit = split_unit(cell)[1]
        if unit is not None and unit != usual:
            cause = f"differs in its unit from others ({usual or 'none'}). Convert them to one unit"
        elif unit is not None:
            mark = "," if "," in cell else "."
            cause = f"is not a plain number. If {mark!r} is its decimal mark, pass --decimal {mark}"
            cause += " and if not, remove thousands separators"
        elif re.search(r"\d", cell):
            cause = "is not a plain number. Remove thousands separators and other marks"
        else:
            cause = "is not a number. If it marks a missing reading, name it with --missing"
        return InputError(
            f"{self.path} line {self.lines[row]}: {cell[:60]!r} in {self.names[column]!r} {cause}, "
            "or --ignore the column."
        )


def _spelt(cell: object) -> str:
    """A value that never was text, as JSON has it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
