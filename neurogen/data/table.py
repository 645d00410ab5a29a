"""One text file as a table whose rows know their line numbers."""

import io
import re
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from neurogen.data.layout import find_layout
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 1 << 17
_NOT_A_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-")
_LARGEST = 1e30
MAX_COLUMNS = 4096


def _read_text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=9)
    text = str(match.best() or "\0?").rstrip("\0")  # An SD card pads a log that was cut off.
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        raise InputError(f"{path} is not a text table. Save it as CSV.")
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"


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
    def __init__(self, path: Path, missing: str | None = None, decimal: str | None = None) -> None:
        self.path, self.missing = path, missing
        text = _read_text(path)
        sample = text[:_SAMPLE_CHARACTERS].split("\n")[:-1][:_SAMPLE_LINES]
        self.layout = layout = find_layout(str(path), sample, decimal)
        if layout.width > MAX_COLUMNS:
            raise InputError(f"{path} has {layout.width} columns. The limit is {MAX_COLUMNS}.")
        header = layout.header or [""] * layout.width
        self.names = [name or f"column {i + 1}" for i, name in enumerate(header)]

        # One spare column catches the rows that have more cells than the header.
        gap = layout.separator.replace(r"\s+", " ")
        body = text.split("\n", layout.start)[-1]
        self._csv = (gap.join(map(str, range(layout.width + 1))) + "\n" + body).encode()
        self._frame = self._parse(usecols=range(layout.width + 1))
        if len(self._frame) != body.count("\n"):
            raise InputError(f"{path} has a quoted cell that spans lines. Keep a row to a line.")
        self.lines: Array = np.arange(len(self._frame)) + layout.start + 1
        empty = self._frame.isna().to_numpy()
        self.blank = np.asarray(empty.all(axis=1))
        self.overlong: Array = ~empty[:, -1]
        self._numbers: dict[int, tuple[Reals, Array]] = {}

    def _parse(self, **options: Any) -> pd.DataFrame:
        try:
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(self._csv),
                sep=self.layout.separator,
                decimal=self.layout.decimal,
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"{self.path} has a quote that is never closed.") from error
        return frame

    def find(self, name: str) -> int | None:
        return find_column(self.names, name)

    def column(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            known = ", ".join(self.names[:20]) + ", ..." * (len(self.names) > 20)
            raise InputError(f"{self.path} has no column {name!r}. Its columns are: {known}.")
        return found

    def texts(self, column: int) -> "pd.Series[str]":
        """The cells as they were written, and empty where there is no value."""
        cells = self._parse(usecols=[column], dtype=str).iloc[:, 0].fillna("").str.strip()
        return cells.mask(cells == self.missing, "") if self.missing else cells

    def numbers(self, column: int) -> tuple[Reals, Array]:
        """The cells as numbers or NaN, and which of the NaNs stand for something unreadable."""
        if column not in self._numbers:
            cells = self._frame.iloc[:, column]
            written = cells.notna().to_numpy()
            if cells.dtype.kind not in "iuf":
                text = self.texts(column).str.lower()
                written = ~text.isin(_NOT_A_VALUE).to_numpy()
                if self.layout.decimal == ",":
                    text = text.str.replace(".", "?").str.replace(",", ".")
                text = text.replace({"true": "1", "false": "0"})
                cells = pd.to_numeric(text, errors="coerce")
            values = cells.to_numpy(np.float64, copy=True, na_value=np.nan)
            readable = np.abs(values) < _LARGEST
            missing = as_number(self.missing)
            values[~readable if missing is None else ~readable | (values == missing)] = np.nan
            self._numbers[column] = values, written & ~readable
        return self._numbers[column]

    def is_numeric(self, column: int) -> bool:
        values, unreadable = self.numbers(column)
        return bool(np.count_nonzero(~np.isnan(values)) > unreadable.sum())


def as_number(text: str | None) -> float | None:
    """Read the value of `--missing` as a number, if it is one."""
    value = float(pd.to_numeric((text or "").replace(",", "."), errors="coerce"))
    return value if abs(value) < _LARGEST else None
