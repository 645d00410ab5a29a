"""What a terminal or a logger puts among the rows: time stamps, messages and a cut last line."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Literal

import pandas as pd

from neurogen.data.cells import NO_VALUE, as_number, split_unit
from neurogen.data.files import first_lines
from neurogen.data.readers.layout import BOOT_MESSAGE, WHITESPACE, TextLayout, find_separator, split
from neurogen.data.sheet import STAMP

TIME = r"(?>(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?)"
_LOGGER_STAMP = rf"\[?({TIME})\]? (?![-+][01]\d:?[03]0\b) *(?=[-+.(\[]?\d)"
"""A logger's own time, with only a space between it and a reading that is no time zone."""
_STAMPS = {
    rf"({TIME}) -?> ?": STAMP,  # The Arduino IDE and PlatformIO.
    r"[IWE] \((\d+)\) [\w.-]+: ?": f"{STAMP} (ms)",  # ESP-IDF.
    r"\[ *(\d+)\]\[[EWIDV]\]\[[\w.]+:\d+\] \w+\(\): ?": f"{STAMP} (ms)",  # Arduino's log_i.
    _LOGGER_STAMP: STAMP,
}
_ANNOTATION = re.compile(r"(?m)^#(?:group|datatype|default),.*")
_NOT_READINGS = re.compile(rf"{TIME}|\d+([-.:])\d+(?:\1\d+){{2,}}|\d{{4}}-\d\d-\d\d|0x\w+")
_MIN_PASSED_OVER, _SAMPLE = 10, 2000
_VALUE = r'[ "]{0,32}+(?:[-+\u2212(]?[.,]?\d|(?i:nan|true|false)\b)'
_ENOUGH_ROWS = 15


def on_one_line(pattern: re.Pattern[str], text: str) -> tuple[str, list[int]]:
    """Join the lines of each match, and leave the later ones empty. Say which those are."""
    parts, continued = [], list[int]()
    done, line, owed = 0, 1, 0
    for match in pattern.finditer(text):
        if breaks := match[0].count("\n"):
            between = text[done : match.start()]
            line += between.count("\n")
            continued += range(line + 1, line + 1 + breaks)
            if "\n" in between:
                between, owed = between.replace("\n", "\n" * (1 + owed), 1), 0
            parts += [between, match[0].replace("\n", " ")]
            done, line, owed = match.end(), line + breaks, owed + breaks
    return "".join([*parts, text[done:].replace("\n", "\n" * (1 + owed), 1)]), continued


def without_annotations(text: str) -> str:
    """Empty the lines in which InfluxDB describes its columns."""
    return _ANNOTATION.sub("", text) if _ANNOTATION.match(text) else text


def without_stamps(text: str) -> tuple[str, "pd.Series[str] | None"]:
    """Remove a time that starts each line but is no cell of it, and return each line's."""
    stamps, lines = None, [line for line in first_lines(text) if line.strip()]
    for stamp, name in _STAMPS.items():
        rests = [it.string[it.end() :] for it in map(re.compile(stamp).match, lines) if it]
        if 2 * len(rests) < len(lines) or not rests:
            continue
        # Where spaces separate the cells, the logger's own date and time are cells like any other.
        if stamp != _LOGGER_STAMP or find_separator(rests) not in (WHITESPACE, None):
            stamps = pd.Series(re.findall(rf"(?m)^(?:{stamp})?.*\n", text), dtype=object, name=name)
            text, lines = re.sub(f"(?m)^{stamp}", "", text), rests
    return text, stamps


def count_numbers(line: str) -> int:
    """How many numbers in a line might be readings."""
    rest = "" if BOOT_MESSAGE.match(line) else _NOT_READINGS.sub("", line[:2000])
    return len(re.findall(r"\d+(?:\.\d+)?", rest))


def passed_over(path: Path, text: str, unread: list[int]) -> str:
    """If the lines that are `unread` have most of the text's numbers, say where and why."""
    if len(unread) < _MIN_PASSED_OVER or len(unread) < text.count("\n") / 50:
        return ""
    lines, others = text.split("\n"), set(unread)
    read = [number for number in range(1, len(lines) + 1) if number not in others]

    def numbers(some: list[int]) -> dict[int, float]:
        sample = some[:: len(some) // _SAMPLE + 1]
        return {it: count_numbers(lines[it - 1]) * len(some) / len(sample) for it in sample}

    lost = numbers(sorted(others))
    if sum(lost.values()) <= sum(numbers(read).values()):
        return ""
    usual = sorted(filter(None, lost.values()))[sum(map(bool, lost.values())) // 2]
    line = next(number for number, count in lost.items() if count == usual)
    return (
        f"{path} line {line}: {lines[line - 1][:60]!r} is one of {len(others):,} lines that do not "
        "fit the table, and they have most of the file's numbers"
    )


def without_messages(body: str, layout: TextLayout) -> tuple[str, dict[int, str]]:
    """Empty the lines that are not rows, and return them by their numbers too."""
    gap = "[ \t]" if layout.separator == WHITESPACE else f"[{layout.separator}]"
    # The pattern passes over ordinary rows, so that Python sees only the few in doubt.
    row = _VALUE if layout.starts_with_number else rf"(?:.*?{gap})??{_VALUE}"
    text, kept, messages = "\n" + body, [], {}
    done, counted, number = 1, 0, layout.start
    for line in re.finditer(rf"\n(?!{row})(.+)", text):
        cells = split(line[1], layout.separator)
        fits = len(cells) >= layout.width and any(re.match(_VALUE, cell) for cell in cells)
        if layout.separator == WHITESPACE and layout.starts_with_number:
            # Spaces cut a sentence into cells too, and `Starting in 9` may make just enough.
            fits &= not all(it.isalpha() and it.casefold() not in NO_VALUE for it in cells[:2])
        starts_empty = not any(cells[:1]) and cells != layout.header
        if starts_empty or (fits and not BOOT_MESSAGE.match(line[1])):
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
    if line.count('"') % 2:
        return body[:start] + line.rpartition('"')[0] + "\n"
    return body[:start] + line.removesuffix(split(line, separator)[-1]) + "\n"


def _shape(cell: str) -> str:
    """How a cell is printed, whatever its value. A cut after six decimals does no harm."""
    return re.sub(r"(?<=[.,]0{6})0+", "", re.sub(r"\d", "0", cell.lstrip("+-") or cell))


def _counts_down(cells: list[str]) -> bool:
    values = [as_number(split_unit(cell)[0]) or 0 for cell in cells]
    return all(a > b for a, b in pairwise(values))
