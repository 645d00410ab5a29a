"""What a cell's text means: a number, a number with a unit, or no value."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from neurogen.fixed import Array, Reals

_HEX = re.compile(r"0[xX][\da-fA-F]{1,13}")  # A float holds no longer one exactly.
_NUMBER = re.compile(rf"{_HEX.pattern}|[-+\u2212]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_SIGN = r"[^-+\u2212\d\s.,;:=|/\\\"()\[\]<>{}#$&@!_]"
"""Any character of a unit: a letter, or a sign that neither a number nor a table uses."""
_WORD = rf"(?:{_SIGN}|(?<={_SIGN})(?:[/.-](?={_SIGN})|-?[1-3](?!\d))){{1,20}}+"
_UNIT = rf"(?![*^'?]\d|[?~](?!\w))(?:1?/)?{_WORD}(?: {_WORD}){{0,2}}\.?|[(\[]{_WORD}[)\]]"
_READING = re.compile(rf"((?>{_NUMBER.pattern}))(?:(?<=\w)[ \u00a0]{{0,2}}({_UNIT}))?")
NO_VALUE = frozenset(
    ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "ovf", "unavailable")
)
_TRUTHS = {"true": "1", "false": "0"}
_LARGEST = 1e30
_SAMPLE = 1000


@dataclass(frozen=True)
class Numbers:
    values: Reals
    """NaN where a cell gives no number."""
    unreadable: Array
    """Which of the NaNs stand for text, or for a number in another unit."""
    unit: str = ""
    truths: bool = False
    """Whether some were written as true or false."""

    @property
    def known(self) -> Reals:
        absent = np.isnan(self.values)
        return self.values[~absent] if absent.any() else self.values


@lru_cache(1 << 12)  # Finding a layout asks about each cell many times.
def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def split_unit(cell: str) -> tuple[str, str | None]:
    """The number and its unit, which may be empty. Other text comes back whole, with None."""
    match = _READING.fullmatch(cell)
    return (match[1], match[2] or "") if match else (cell, None)


def as_number(text: str | None) -> float | None:
    """Read the value of `--missing` as a number, if it is one."""
    value = float(pd.to_numeric(_from_hex(text or "").replace(",", "."), errors="coerce"))
    return value if abs(value) < _LARGEST else None


def from_values(values: Reals, missing: Sequence[str]) -> Numbers:
    readable = np.abs(values) < _LARGEST
    absent = ~readable | np.isin(values, [it for it in map(as_number, missing) if it is not None])
    return Numbers(
        np.where(absent, np.nan, values) if absent.any() else values,
        np.isfinite(values) & ~readable,
    )


def from_texts(distinct: list[str], rows: Array, decimal: str, missing: Sequence[str]) -> Numbers:
    """Read `distinct[rows]`. A cell must have the column's usual unit, which may be none."""
    sample = Counter(distinct[i] for i in rows[:: len(rows) // _SAMPLE + 1])
    readings = [(split_unit(cell)[1], count) for cell, count in sample.items()]
    units = Counter(unit for unit, count in readings if unit is not None for _ in range(count))
    if not units and len(distinct) > _SAMPLE:  # Dates or messages, too many to look at each.
        return Numbers(np.full(len(rows), np.nan), np.array(distinct, object)[rows] != "")
    # In `1 fan on` and `2 fan off`, each number has words of its own, which are no unit.
    named = len(units) == len(readings) > 1 and any(re.search(r"[ (\[]", unit) for unit in units)
    unit = "" if named else max(units, key=units.__getitem__, default="")
    texts = [_plain(cell, unit, decimal) for cell in distinct]
    values = pd.to_numeric(np.array(texts, object), errors="coerce").astype(np.float64)
    is_text = np.isnan(values) & np.array([text not in NO_VALUE for text in texts], bool)
    numbers = from_values(values, missing)
    truths = not _TRUTHS.keys().isdisjoint(map(str.lower, distinct))
    return Numbers(numbers.values[rows], (numbers.unreadable | is_text)[rows], unit, truths)


def _plain(cell: str, unit: str, decimal: str) -> str:
    text = cell.removesuffix(unit).rstrip().lower().replace("\u2212", "-")
    if not cell.endswith(unit) and text not in NO_VALUE:
        return "no unit"
    if decimal == ",":
        text = text.replace(".", "x").replace(",", ".")
    return _from_hex(text) if text[:2] == "0x" else _TRUTHS.get(text, text)


def _from_hex(text: str) -> str:
    return str(int(text, 16)) if _HEX.fullmatch(text) else text
