"""One file as a table whose rows know their line numbers."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.cells import Numbers, from_texts, from_values, split_unit
from neurogen.data.cells import as_number as as_number
from neurogen.data.layout import WHITESPACE
from neurogen.data.marks import EVERY_COLUMN, Marks, joined, marks_of
from neurogen.data.states import state_numbers
from neurogen.data.tidying import tidy
from neurogen.errors import InputError
from neurogen.fixed import Array


def _loose(name: str) -> str:
    return "".join(name.casefold().split())


def find_column(header: list[str], name: str) -> int | None:
    """Find a column by its name, or by its position from 1."""
    for same in (str, _loose):
        matches = [i for i, own in enumerate(header) if same(own) == same(name)]
        if len(matches) > 1:
            positions = " and ".join(str(i + 1) for i in matches)
            raise InputError(f"Columns {positions} are both called {name!r}. Rename one.")
        if matches:
            return matches[0]
    position = re.fullmatch(r"(?:column )?([1-9][0-9]{0,5})", name.strip())
    return int(position[1]) - 1 if position and int(position[1]) <= len(header) else None


class Table:
    """A row for each line below the header: `filled`, `blank`, or skipped by the `account`."""

    def __init__(
        self, path: Path, missing: Marks | None = None, decimal: str | None = None
    ) -> None:
        self.path = files.shown(path)
        body, self.layout, self.account = tidy(path, decimal)
        width, count = self.layout.width, body.count("\n")
        files.check_limit(self.path, width, files.MAX_COLUMNS, "columns")
        files.check_limit(self.path, width * count, files.MAX_CELLS, "cells")
        header = self.layout.header or [""] * width
        self.names = [name or f"column {i + 1}" for i, name in enumerate(header)]
        self.missing = joined(*({self._own_name(c): it} for c, it in (missing or {}).items()))

        # One spare column catches the rows that have more cells than the header.
        gap = self.layout.separator.replace(WHITESPACE, " ")
        self._csv = (gap.join(map(str, range(width + 1))) + "\n" + body).encode()
        del body
        self._frame = self._parse(usecols=range(width + 1))
        if len(self._frame) != count:
            raise self._open_quote()
        self.lines: Array = np.arange(count) + self.layout.start + 1
        written = self._frame.notna().to_numpy()
        cells = written.sum(axis=1)
        self.filled: Array = cells > 0
        self.filled[-1:] |= self.account.cut
        skipped = list(chain(*self.account.skipped.values()))
        self.blank: Array = ~self.filled & ~np.isin(self.lines, skipped)
        self.short: Array = cells < np.bincount(cells, self.filled, 1).argmax()
        self.overlong: Array = written[:, -1].copy()
        self.sample_rate: float | None = None
        self.stamps: Array | None = None
        self._numbers: dict[int, Numbers] = {}

    def _own_name(self, name: str) -> str:
        found = None if name == EVERY_COLUMN else self.find(name)
        return name if found is None else self.names[found]

    def _marks(self, column: int) -> list[str]:
        return marks_of(self.missing, [*self.names, EVERY_COLUMN][column])

    def _parse(self, **options: Any) -> pd.DataFrame:
        try:
            # Parsing in blocks saves memory. A column whose blocks differ is read again as text.
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame: pd.DataFrame = pd.read_csv(
                    io.BytesIO(self._csv),
                    sep=self.layout.separator,
                    decimal=self.layout.decimal,
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=[""],
                    **options,
                )
        except pd.errors.ParserError as error:
            raise self._open_quote() from error
        return frame

    def _open_quote(self) -> InputError:
        odd = (n for n, line in enumerate(io.BytesIO(self._csv)) if line.count(b'"') % 2)
        return InputError(
            f"{self.path} line {next(odd, 1) + self.layout.start} has a quote that is not closed. "
            "Keep each row to one line."
        )

    def paragraphs(self) -> Array:
        """For each filled row, a number that changes at a blank line, unless most have one."""
        blanks = np.cumsum(self.blank)[self.filled]
        double_spaced = np.count_nonzero(np.diff(blanks, prepend=-1)) > 0.9 * len(blanks)
        return np.zeros_like(blanks) if double_spaced else blanks

    def find(self, name: str) -> int | None:
        return find_column(self.names, name)

    def is_unnamed(self, column: int) -> bool:
        return self.names[column] == f"column {column + 1}"

    def column(self, name: str, advice: str = "") -> int:
        found = self.find(name)
        if found is None:
            known = ", ".join(self.names[:20]) + ", ..." * (len(self.names) > 20)
            raise InputError(
                f"{self.path} has no column {name!r}. Its columns are: {known}.{advice}"
            )
        return found

    def _distinct(self, column: int) -> tuple[list[str], Array]:
        """The different cells, and which one each row has. Readings repeat, so this saves work."""
        rows, cells = pd.factorize(self._frame.iloc[:, column])
        if pd.api.types.infer_dtype(cells) != "string":
            rows, cells = pd.factorize(self._parse(usecols=[column], dtype=str).iloc[:, 0])
        marks = self._marks(column)
        texts = ["" if text in marks else text for text in map(str.strip, cells.tolist())]
        return [*texts, ""], rows  # An empty cell has the index -1.

    def texts(self, column: int) -> "pd.Series[str]":
        """The cells as they were written, and empty where there is no value."""
        distinct, rows = self._distinct(column)
        return pd.Series(np.array(distinct, object)[rows], dtype=object)

    def words(self, column: int, rows: slice) -> "pd.Series[str]":
        """A few rows of a column that is not all plain numbers. Quicker than `texts`."""
        cells = self._frame.iloc[rows, column].dropna()
        return cells[: 0 if cells.dtype.kind in "iuf" else None].astype(str).str.strip()

    def sample(self, column: int, count: int) -> list[str]:
        """About `count` cells from all over a column, or none if it is all plain numbers."""
        cells = self._frame.iloc[:, column]
        if cells.dtype.kind in "iuf":
            return []
        cells = cells.dropna()
        return [str(cell).strip() for cell in cells.iloc[:: len(cells) // count + 1]]

    def numbers(self, column: int) -> Numbers:
        if column not in self._numbers:
            cells, marks = self._frame.iloc[:, column], self._marks(column)
            self._numbers[column] = (
                from_texts(*self._distinct(column), self.layout.decimal, marks)
                if cells.dtype.kind not in "iuf"
                else from_values(cells.to_numpy(np.float64), cells.notna().to_numpy(), marks)
            )
        return self._numbers[column]

    def states(self, column: int, known: Sequence[str]) -> Numbers:
        """A column of words, as their places among the `known`."""
        cells = self.texts(column)
        values = state_numbers(cells, known)
        return Numbers(values, np.isnan(values) & self.numbers(column).unreadable)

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
            f"{self.path} line {self.lines[row]}: {cell!r} in {self.names[column]!r} {cause}, "
            "or --ignore the column."
        )
