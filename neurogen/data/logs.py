"""What a terminal or a logger puts among the rows: time stamps, messages and a cut last line."""

import re
from itertools import pairwise
from typing import Literal

from neurogen.data.cells import as_number, split_unit
from neurogen.data.files import first_lines
from neurogen.data.layout import BOOT_MESSAGE, WHITESPACE, Layout, find_separator, split

_TIME = r"(?>(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?)"
_MONITOR_STAMP = re.compile(rf"(?m)^(?:{_TIME} -?>|[IWE] \(\d+\) [\w.-]+:) ?")
"""From the Arduino IDE, PlatformIO or ESP-IDF."""
_LOGGER_STAMP = re.compile(rf"(?m)^\[?{_TIME}\]? (?![-+][01]\d:?[03]0\b) *(?=[-+.]?\d)")
"""A logger's own time, with only a space between it and a reading that is no time zone."""
_VALUE = r'[ "]{0,32}+(?:[-+\u2212(]?[.,]?\d|(?i:nan|true|false)\b)'
_ENOUGH_ROWS = 15


def without_stamps(text: str) -> tuple[str, bool]:
    """Remove a time that starts each line but is no cell of it, and say whether there was one."""
    stamped = False
    for stamp in (_MONITOR_STAMP, _LOGGER_STAMP):
        lines = [line for line in first_lines(text) if line.strip()]
        rests = [line[match.end() :] for line in lines if (match := stamp.match(line))]
        if 2 * len(rests) < len(lines) or not rests:
            continue
        # Where spaces separate the cells, the logger's own date and time are cells like any other.
        if stamp is _MONITOR_STAMP or find_separator(rests) not in (WHITESPACE, None):
            text, stamped = stamp.sub("", text), True
    return text, stamped


def without_messages(body: str, layout: Layout) -> tuple[str, dict[int, str]]:
    """Empty the lines that are not rows, and return them by their numbers too."""
    gap = "[ \t]" if layout.separator == WHITESPACE else f"[{layout.separator}]"
    # The pattern passes over ordinary rows, so that Python sees only the few in doubt.
    row = _VALUE if layout.starts_with_number else rf"(?:.*?{gap})??{_VALUE}"
    text, kept, messages = "\n" + body, [], {}
    done, counted, number = 1, 0, layout.start
    for line in re.finditer(rf"\n(?!{row})(.+)", text):
        cells = split(line[1], layout.separator)
        fits = len(cells) >= layout.width and any(re.match(_VALUE, cell) for cell in cells)
        if not any(cells[:1]) or (fits and not BOOT_MESSAGE.match(line[1])):
            continue
        number += text.count("\n", counted, line.end())
        messages[number] = line[1]
        kept.append(text[done : line.start(1)])
        done = counted = line.end()
    return ("".join([*kept, text[done:]]) if messages else body), messages


def judge_last_line(body: str, separator: str) -> Literal["whole", "in doubt", "cut"]:
    """Compare a last line that has no line end with those before it."""
    *lines, line = body[-(1 << 17) :].split("\n")[-300:-1] or [""]
    last, rows = split(line, separator), [split(line, separator) for line in lines if line]
    if not rows or not line.strip():
        return "whole"
    fuller = sum(len(row) > len(last) for row in rows)
    if fuller > 0.9 * len(rows) or line.count('"') % 2:
        return "cut"
    earlier = [row[-1] for row in rows if len(row) == len(last)]
    shapes, shape = set(map(_shape, earlier)), _shape(last[-1])
    if not last[-1] or not any(other != shape and other.startswith(shape) for other in shapes):
        return "whole"
    if shape in shapes or len(earlier) < _ENOUGH_ROWS or _counts_down(earlier):
        return "in doubt"
    return "cut"


def without_last_cell(body: str, separator: str) -> str:
    start = body.rfind("\n", 0, -1) + 1
    line = body[start:].rstrip(" \n")
    line = (
        line.rpartition('"')[0]
        if line.count('"') % 2
        else line.removesuffix(split(line, separator)[-1])
    )
    return f"{body[:start]}{line}\n"


def _shape(cell: str) -> str:
    """How a cell is printed, whatever its value. A cut after six decimals does no harm."""
    return re.sub(r"(?<=[.,]0{6})0+", "", re.sub(r"\d", "0", cell.lstrip("+-") or cell))


def _counts_down(cells: list[str]) -> bool:
    values = [as_number(split_unit(cell)[0]) or 0 for cell in cells]
    return all(a > b for a, b in pairwise(values))
