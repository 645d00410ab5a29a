"""Work out from a file's first lines how its table is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from neurogen.data.cells import as_number, is_number, split_unit
from neurogen.data.clocks.times import is_time
from neurogen.data.files import SAMPLE_LINES, first_lines
from neurogen.data.readers.lists import LIST
from neurogen.errors import InputError

WHITESPACE = r"\s+"
BOOT_MESSAGE = re.compile(
    r" ?ets |rst:|load[: ]0x|entry 0x|configsip:|clk_drv:|mode:[DQ]|[IWE] \(\d+\) |--- [A-Z]|=~=~"
)
"""A line from an ESP's boot loader, or from a terminal program."""
_PROSE = re.compile(
    r"(?i)\b(initiali\w+|(start|connect|boot)(ing|ed)|begin|ready|found)\b|(\.\.|!)$"
)
_SEPARATORS = ("\t", ";", ",", WHITESPACE, "|")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MAYBE_UNIT = re.compile(r"\d ?[^-+\d.,;|\t\n ]")
_GROUPED = re.compile(r"[-+]?\d{1,3}([.' \u00a0\u202f]\d{3})+,\d+|\d{1,3}(\s\d{3})+")
_NUMBER_CELL = re.compile(r'(?<![^\n,;\t]) ?"?[-+]?\d++(?:\.\d++)?"?(?![^\n,;\t])')
_NAME = re.compile(r"[^\W\d][\w.%°/-]*(?: ?[(\[].*[)\]])?")
_MAX_PREAMBLE = 1 << 21
"""In characters."""
Row = list[str]


@dataclass(frozen=True)
class TextLayout:
    separator: str
    decimal: str
    width: int
    header: Row | None
    start: int = 0
    """How many lines come before the data."""
    titles: tuple[int, ...] = ()
    """The numbers of the lines above the header that hold something."""
    starts_with_number: bool = True


def past_boot(text: str) -> list[str]:
    """The first lines that are not a boot loader's."""
    lines = first_lines(text, 10 * SAMPLE_LINES)
    return [line for line in lines if not BOOT_MESSAGE.match(line)][:SAMPLE_LINES]


def _sample_lines(text: str) -> list[str]:
    """The first lines and, if those have no numbers, the first that do. Any between are empty."""
    lines = first_lines(text)
    first = _NUMBER_CELL.search(text, 0, _MAX_PREAMBLE)
    at = text.count("\n", 0, first.end()) if first else 0
    if not first or at < len(lines):
        return lines
    *before, rest = text[: first.end() + (1 << 17)].split("\n", at)
    return [*lines, *[""] * (at - len(lines) - 1), *before[len(lines) :][-1:], *first_lines(rest)]


def find_separator(lines: list[str]) -> str | None:
    """What separates the cells, if there are several and some are numbers."""
    present = [s for s in _SEPARATORS if s in ("\t", WHITESPACE) or s in "".join(lines)]
    splits = {separator: _rows(lines, separator) for separator in present}
    separator = max(splits, key=lambda separator: _fitness(splits[separator]))
    if separator == ",":  # In `shed;21,5` a comma makes more of the cells numbers, but wrongly.
        others = (it for it in present if it not in (",", WHITESPACE))
        separator = next((it for it in others if _has_decimal_commas(splits[it])), separator)
    return separator if _body(splits[separator])[0] > 1 else None


def _has_decimal_commas(rows: list[Row]) -> bool:
    width, body = _body(rows)
    commas = [is_number(cell) for row in rows for cell in row if "," in cell]
    return width > 1 and 2 * len(body) > sum(map(any, rows)) and sum(commas) > 0.9 * len(commas)


def find_layout(
    name: str, text: str, separator: str, decimal: str | None, stamped: bool
) -> TextLayout:
    """`stamped` says that the rows have lost a leading time, which the header may still name."""
    lines = _sample_lines(text)
    separator = separator or find_separator(lines) or "\t"
    rows = _rows(lines, separator)
    width, body = _body(rows)
    if not body:
        raise InputError(
            f"{name} has no rows of numbers. It needs a line for each reading, such as 21.5,40 "
            "or temp:21.5,hum:40, with no thousands separators."
        )
    at = _header_line(rows, width, body)
    if at is not None and len(rows[at]) < width - 1 and not _lists_names(lines[at], separator):
        at = None
    header = None
    if at is not None:
        header = split(lines[at], separator)
        while stamped and len(header) > width and re.search("(?i)date|time|^t$", header[0]):
            del header[0]
        if stamped and any(header[width:]):
            raise _misfit(name, at, header, width)
        header = _aligned(name, at, header, width, body)
    start = at + 1 if at is not None and header else 0
    if header is None and separator != WHITESPACE:
        header = _late_header(rows, width, body)
    decimal = decimal or _decimal_mark(name, rows, start)
    titles = tuple(at + 1 for at in range(start - 1) if any(split(lines[at], separator)))
    number_first = all(is_number(row[0]) for row in body[len(body) // 2 :])
    width = max(width, len(header or ()))
    return TextLayout(separator, decimal, width, header, start, titles, number_first)


def layout_under(header: Row, name: str, text: str, decimal: str | None) -> TextLayout:
    """The layout of tab-separated lines whose names are known."""
    decimal = decimal or _decimal_mark(name, _rows(first_lines(text), "\t"), 0)
    return TextLayout("\t", decimal, len(header), header)


def split(line: str, separator: str) -> Row:
    if separator == WHITESPACE:
        line, separator = line.replace("\t", " ").strip(), " "
    if line and '"' not in line:  # Most lines need no CSV reader.
        return [cell.strip() for cell in line.split(separator) if cell or separator != " "]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A very long line, which this separator does not divide.
        return [line]
    return [cell.strip() for cell in cells]


def _rows(lines: list[str], separator: str) -> list[Row]:
    """The lines' cells, less boot messages and units."""
    rows = [[] if BOOT_MESSAGE.match(line) else split(line, separator) for line in lines]
    text = "\n".join(lines)
    if separator == ";":  # 1 234,5 is refused later, but must not pass for two cells and a comma.
        rows = [["0" if _GROUPED.fullmatch(cell) else cell for cell in row] for row in rows]
    if "[" in text or "(" in text:  # A list is divided later, and is as good as a number.
        rows = [["0" if LIST.fullmatch(c) and "," in c else c for c in row] for row in rows]
    # Neither the line `1.5 on`, nor the cell `5kg load` between tabs, holds a reading with a unit.
    if _MAYBE_UNIT.search(text) and not (separator == WHITESPACE and "\t" in text):
        _remove_units([row for row in rows if len(row) > 1 or " " not in "".join(row)])
    return rows


def _remove_units(rows: list[Row]) -> None:
    """Only from columns that mostly have one, since a name such as `410nm` must stay a word."""
    parts = [(row, i, *split_unit(cell)) for row in rows for i, cell in enumerate(row)]
    lead = Counter(i for _, i, _, unit in parts if unit)
    lead.subtract(i for _, i, _, unit in parts if unit == "")
    for row, i, number, _ in parts:
        if lead[i] > 0:
            row[i] = number


def _body(rows: list[Row]) -> tuple[int, list[Row]]:
    """The usual width of the rows that hold a number, and the rows that have it."""
    numeric = [row for row in rows if any(map(is_number, row))]
    widths = Counter(map(len, reversed(numeric)))
    width = max(widths, key=widths.__getitem__, default=0)
    return width, [row for row in numeric if len(row) == width]


def _fitness(rows: list[Row]) -> tuple[float, bool, int]:
    """Rank a separator by the share of cells that it makes numbers, then by the header's fit."""
    width, body = _body(rows)
    if not body:
        return 0, False, 0
    cells = [cell for row in rows for cell in row if cell and any(map(is_number, row[:8]))]
    cells = cells or [cell for row in body for cell in row if cell]
    share = sum(map(is_number, cells)) / len(cells) * len(body) / sum(map(any, rows))
    above = [row for row in rows[: rows.index(body[0])] if any(row)]
    return round(share, 2) or share, not above or len(above[-1]) == width, width


def _header_line(rows: list[Row], width: int, body: list[Row]) -> int | None:
    """Find the line that has words where the data has numbers."""
    numeric = [i for i in range(width) if 2 * sum(is_number(row[i]) for row in body) > len(body)]
    candidates = []
    for at, row in enumerate(rows):
        cells = [row[i] for i in numeric if i < len(row) and row[i]]
        words = sum(not is_number(cell) for cell in cells)
        if _counts_columns(row, body) or 2 * words >= max(len(cells), 1) * (1 + (row in body[:1])):
            candidates.append(at)
        elif len(row) == width and cells:
            break

    # A title can have words there too, but fills fewer cells, or reads as a sketch's greeting.
    def fit(at: int) -> tuple[bool, int, bool]:
        row = rows[at]
        return len(row) == width, min(sum(map(bool, row)), width), not _PROSE.search(" ".join(row))

    return max(candidates, key=fit, default=None)


def _lists_names(line: str, separator: str) -> bool:
    """Whether a line with too few cells is a header all the same, and not a title."""
    names = split(line, separator)
    if len(names) < 2 or not all(name[:1].isalpha() for name in names):
        return False
    if separator == WHITESPACE:
        return all(name[0].islower() and _NAME.fullmatch(name) for name in names)
    return ", " not in line or all(map(_NAME.fullmatch, names))


def _late_header(rows: list[Row], width: int, body: list[Row]) -> Row | None:
    """A terminal may catch a few rows before the board resets and prints its header."""
    first = body[:10]
    for row, following in pairwise(rows):
        if any(following is early for early in first):
            names = {cell for cell in row if cell[:1].isalpha() and not _PROSE.search(cell)}
            if len(names) == len(row) == width > 1 and "nan" not in names:
                return row
    return None


def _counts_columns(row: Row, body: list[Row]) -> bool:
    """Whether this is a header of numbers, such as `0,1,2` from pandas or `410,435,label`."""
    numbers = [int(cell) if cell.isdecimal() else -1 for cell in row if is_number(cell)]
    if row is not body[0] or len(numbers) < 2 or not all(0 <= a < b for a, b in pairwise(numbers)):
        return False
    for i, word in enumerate(row):
        others = [other[i] for other in body[1:]]
        if word and not is_number(word) and word not in others:
            return all(map(is_number, others)) or 2 * len(set(others)) < len(others)
    counts = numbers == list(range(len(numbers)))
    return counts and all(any("." in cell for cell in other) for other in body[1:])


def _aligned(name: str, at: int, header: Row, width: int, body: list[Row]) -> Row | None:
    """Give the header a cell for each column, unless it turns out to be a greeting."""
    if len(header) >= width or not any(row[-1] for row in body):
        return header + [""] * (width - len(header))
    grouped = any(re.match(r"0\d\d", cell) for row in body for cell in row[1:])  # 1,023
    unnamed = width - len(header)
    if all(_is_clock([row[i] for row in body]) for i in range(unnamed)) and not grouped:
        return [""] * unnamed + header
    if _PROSE.search(" ".join(header)):
        return None
    raise _misfit(name, at, header, width)


def _is_clock(cells: list[str]) -> bool:
    if not all(map(is_number, cells)):
        return all(map(is_time, cells))
    restarts = sum((a or 0) >= (b or 0) for a, b in pairwise(map(as_number, cells)))
    return restarts <= len(cells) // 30


def _misfit(name: str, at: int, header: Row, width: int) -> InputError:
    return InputError(
        f"{name} line {at + 1} names {len(header)} columns, but the rows have {width}. "
        "Give the header a name for each, or remove any thousands separators."
    )


def _decimal_mark(name: str, rows: list[Row], start: int) -> str:
    numbers = [(n, c) for n, row in enumerate(rows[start:], start + 1) for c in row if is_number(c)]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    if commas and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise _doubtful_mark(name, *commas[0])
    # A column may have both 987 and 1.234, and no point that is surely a decimal mark.
    for column in zip_longest(*rows[start:], fillvalue=""):
        points = [cell for cell in column if "." in cell and is_number(cell)]
        hundreds = (re.fullmatch(r"[1-9]\d\d", cell) for cell in column)
        if points and all(map(_MAYBE_THOUSANDS.fullmatch, points)) and any(hundreds):
            raise _doubtful_mark(name, start + column.index(points[0]) + 1, points[0])
    return "," if len(commas) > sum("." in cell for _, cell in numbers) else "."


def _doubtful_mark(name: str, line: int, cell: str) -> InputError:
    word, mark = ("comma", ",") if "," in cell else ("point", ".")
    return InputError(
        f"{name} line {line}: is the {word} in {cell} a decimal mark? If so, pass --decimal {mark} "
        "and if not, save the file without thousands separators."
    )
