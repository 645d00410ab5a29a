"""What a cell's text means: a number, a number with a unit, or no value."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from neurogen.fixed import Array, Reals

_HEX = re.compile(r"0[xX][\da-fA-F]{1,13}")  # A float holds no longer one exactly.
_NUMBER = re.compile(rf"{_HEX.pattern}|[-+\u2212]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_UNIT = r"(?:[^\W\d]|[%°℃℉*](?!\d))(?:[^\W\d]|[%°/]|(?<=[ms])\^?[23]){0,7}"
_READING = re.compile(rf"((?>{_NUMBER.pattern}))(?:(?<=\w)[ \u00a0]?({_UNIT}))?")
_NOT_A_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-")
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


def from_values(values: Reals, written: Array, missing: Sequence[str]) -> Numbers:
    readable = np.abs(values) < _LARGEST
    absent = ~readable | np.isin(values, [it for it in map(as_number, missing) if it is not None])
    values = np.where(absent, np.nan, values) if absent.any() else values
    return Numbers(values, written & ~readable)


def from_texts(distinct: list[str], rows: Array, decimal: str, missing: Sequence[str]) -> Numbers:
    """Read `distinct[rows]`. A cell must have the column's usual unit, which may be none."""
    units = Counter(split_unit(distinct[i])[1] for i in rows[:: len(rows) // _SAMPLE + 1])
    del units[None]
    if not units and len(distinct) > _SAMPLE:  # Dates or messages, too many to look at each.
        return Numbers(np.full(len(rows), np.nan), np.array(distinct, object)[rows] != "")
    unit = max(units, key=units.__getitem__, default="") or ""
    texts = [_plain(cell, unit, decimal) for cell in distinct]
    values = pd.to_numeric(np.array(texts, object), errors="coerce").astype(np.float64)
    written = np.array([text not in _NOT_A_VALUE for text in texts], bool)
    truths = not _TRUTHS.keys().isdisjoint(map(str.lower, distinct))
    return replace(from_values(values[rows], written[rows], missing), unit=unit, truths=truths)


def _plain(cell: str, unit: str, decimal: str) -> str:
    text = cell.removesuffix(unit).rstrip().lower().replace("\u2212", "-")
    if not cell.endswith(unit) and text not in _NOT_A_VALUE:
        return "no unit"
    if decimal == ",":
        text = text.replace(".", "x").replace(",", ".")
    return _from_hex(text) if text[:2] == "0x" else _TRUTHS.get(text, text)


def _from_hex(text: str) -> str:
    return str(int(text, 16)) if _HEX.fullmatch(text) else text
