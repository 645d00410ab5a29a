"""Work out from a file's first lines how its table is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from neurogen.errors import InputError

WHITESPACE = r"\s+"
_SEPARATORS = ("\t", ";", ",", WHITESPACE, "|")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    width: int
    header: Row | None
    start: int
    """How many lines come before the data."""
    titles: list[int]
    """The numbers of the lines above the header that hold something."""


def find_layout(name: str, lines: list[str], decimal: str | None) -> Layout:
    splits = {separator: [_split(line, separator) for line in lines] for separator in _SEPARATORS}
    separator = max(splits, key=lambda separator: _fitness(splits[separator]))
    rows = splits[separator]
    if not _fitness(rows)[0]:
        raise InputError(
            f"{name} has no rows of plain numbers. It needs a row per reading, with no units."
        )
    width, body = _body(rows)
    at = _header_line(rows, width, body)
    header = None if at is None else _aligned(name, at, rows[at], width, body)
    start = 0 if at is None else at + 1
    titles = [number + 1 for number in range(at or 0) if any(rows[number])]
    decimal = decimal or _decimal_mark(name, rows, start)
    return Layout(separator, decimal, max(width, len(header or ())), header, start, titles)


def _split(line: str, separator: str) -> Row:
    if separator == WHITESPACE:
        line, separator = line.replace("\t", " ").strip(), " "
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _body(rows: list[Row]) -> tuple[int, list[Row]]:
    """The usual width of the rows that hold a number, and the rows that have it."""
    numeric = [row for row in rows if any(map(_is_number, row))]
    widths = Counter(map(len, reversed(numeric)))
    width = max(widths, key=widths.__getitem__, default=0)
    return width, [row for row in numeric if len(row) == width]


def _fitness(rows: list[Row]) -> tuple[float, bool, int]:
    """Rank a separator by the share of cells that it makes numbers, then by the header's fit."""
    width, body = _body(rows)
    if not body:
        return 0, False, 0
    cells = [cell for row in rows for cell in row if cell and any(map(_is_number, row[:8]))]
    cells = cells or [cell for row in body for cell in row if cell]
    share = sum(map(_is_number, cells)) / len(cells) * len(body) / sum(map(any, rows))
    above = [row for row in rows[: rows.index(body[0])] if any(row)]
    return round(share, 2) or share, not above or len(above[-1]) == width, width


def _header_line(rows: list[Row], width: int, body: list[Row]) -> int | None:
    """Find the line that has words where the data has numbers."""
    numeric = [i for i in range(width) if 2 * sum(_is_number(row[i]) for row in body) > len(body)]
    candidates = []
    for at, row in enumerate(rows):
        cells = [row[i] for i in numeric if i < len(row) and row[i]]
        words = sum(not _is_number(cell) for cell in cells)
        if _counts_columns(row, body) or 2 * words >= max(len(cells), 1) * (1 + (row in body[:1])):
            candidates.append(at)
        elif len(row) == width and cells:
            break
    # A title can have words there too, but fills fewer cells.
    filled = {at: min(sum(map(bool, rows[at])), width) for at in candidates}
    best = max(filled, key=lambda at: (len(rows[at]) == width, filled[at]), default=None)
    return best if best is not None and len(rows[best]) >= width - 1 else None


def _counts_columns(row: Row, body: list[Row]) -> bool:
    """Whether this is a header of numbers, such as `0,1,2` from pandas or `410,435,label`."""
    numbers = [int(cell) if cell.isdecimal() else -1 for cell in row if _is_number(cell)]
    if row is not body[0] or len(numbers) < 2 or not all(0 <= a < b for a, b in pairwise(numbers)):
        return False
    for i, word in enumerate(row):
        others = [other[i] for other in body[1:]]
        if word and not _is_number(word) and word not in others:
            return all(map(_is_number, others)) or 2 * len(set(others)) < len(others)
    counts = numbers == list(range(len(numbers)))
    return counts and all(any("." in cell for cell in other) for other in body[1:])


def _aligned(name: str, at: int, header: Row, width: int, body: list[Row]) -> Row:
    """Give the header a cell for each column."""
    if len(header) >= width or not any(row[-1] for row in body):
        return header + [""] * (width - len(header))
    first = [float(row[0].replace(",", ".")) for row in body if _is_number(row[0])]
    if len(first) == len(body) and all(a < b for a, b in pairwise(first)):
        return ["", *header]
    raise InputError(
        f"{name} line {at + 1} names {len(header)} columns, but the rows have {width}. "
        "Add the missing name to the header."
    )


def _decimal_mark(name: str, rows: list[Row], start: int) -> str:
    numbers = [
        (n, c) for n, row in enumerate(rows[start:], start + 1) for c in row if _is_number(c)
    ]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    points = sum("." in cell for _, cell in numbers)
    if commas and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise InputError(
            f"{name} line {line}: is the comma in {cell} a decimal mark? If so, pass --decimal , "
            "and if not, save the file without thousands separators."
        )
    return "," if len(commas) > points else "."
