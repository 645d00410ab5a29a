"""Tuples and lists, as MicroPython prints them: on a line of their own, or in a cell."""

import re
from statistics import mode

import pandas as pd

from neurogen.data import files
from neurogen.data.sheet import Sheet

_ITEM = r"(?:[-+]?\.?\d[\w.+-]*+|nan|None|True|False|'[^']*+')"
LIST = re.compile(rf"[(\[<{{] *+{_ITEM}(?:(?:, *+| ++){_ITEM})*+,? *+[)\]>}}]")
_SEVERAL = re.compile(r'[(\[<{][^,()\[\]<>{}:"]*+,[^()\[\]<>{}]*+[)\]>}]|^\[[-+\d. e]+\]$')
_BRACKETS = re.compile(r"(?:^ *+|[ ,]{0,4}+)[()\[\]<>{}][ ,()\[\]<>{}]*+")
_WRAPPED = re.compile(r"(?m)^(?:b'(.*?)(?:\\r)?(?:\\n)?'|\{ ?(\w+ ?[:=].*?) ?\})$")


def unwrapped(text: str) -> str:
    """Undo `print(port.readline())`, and drop the braces of `{temp: 21.5, hum: 40}`."""
    lines = files.first_lines(text)
    if 2 * sum(bool(_WRAPPED.match(line)) for line in lines) <= len(lines):
        return text
    return _WRAPPED.sub(lambda line: (line[1] or line[2] or "").replace(r"\t", "\t"), text)


def without_brackets(text: str) -> str | None:
    """Make plain rows of lines such as `(21.5, 40)` or `12,[1,2,3]`, if most lines are such."""
    lines = [line for line in files.first_lines(text) if re.search(r"\d", line)]
    if 2 * sum(map(_has_tuple, lines)) <= len(lines):
        return None
    return "\n".join(map(_plain, text.split("\n")))


def _has_tuple(line: str) -> bool:
    """Brackets in a table that has other separators, or quoted cells, belong to a cell."""
    in_cell = "\t" in line or ";" in line or ('"' in line and line[0] not in "([")
    return not in_cell and bool(_SEVERAL.search(line))


def _plain(line: str) -> str:
    if not _has_tuple(line):
        return line
    gap = "," if "," in line else " "
    return _BRACKETS.sub(gap, line).strip(gap).replace("'", '"')


def split_lists(sheet: Sheet) -> None:
    """Give each place in a column of lists a column of its own."""
    for at in reversed(range(sheet.cells.shape[1])):
        cells = sheet.cells.iloc[:, at]
        sample = [] if cells.dtype.kind in "iufb" else list(map(str, cells.iloc[:50].dropna()))
        lists = sum(bool(LIST.fullmatch(it) and re.search("[, ]", it)) for it in sample)
        if 2 * lists <= len(sample):
            continue
        items = [re.findall(_ITEM, it) if LIST.fullmatch(it) else [] for it in map(str, cells)]
        width = mode(filter(None, map(len, items)))
        files.check_size(sheet.path, len(cells), sheet.cells.shape[1] + width)
        rows = [row if len(row) == width else [None] * width for row in items]
        parts = pd.DataFrame(rows, cells.index, [f"{at}[{i}]" for i in range(width)], object)
        before, after = sheet.cells.iloc[:, :at], sheet.cells.iloc[:, at + 1 :]
        sheet.cells = pd.concat([before, parts, after], axis=1)
        if sheet.header:
            name = sheet.header[at]
            sheet.header[at : at + 1] = [name and f"{name}[{i}]" for i in range(width)]
