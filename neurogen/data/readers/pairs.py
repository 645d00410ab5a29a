"""Logs of `label:value` pairs, rewritten line for line as a table."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from string import ascii_letters

from neurogen.data.cells import split_unit
from neurogen.data.files import MAX_COLUMNS, check_limit
from neurogen.data.readers.layout import past_boot
from neurogen.data.readers.lists import LIST
from neurogen.fixed import Array

_GAPS = "\t,;| "
_WORD = r"[\w.()\[\]/%°^*-]"
# In `5 V load:3` the V is a unit, so after a value and one space, a phrase needs a capital.
_FIRST_WORDS = rf"(?:(?<![^{_GAPS}] )|(?=[A-Z][a-z]{{2}}))(?:{_WORD}++ (?={_WORD})){{0,4}}"
_LABEL = re.compile(
    rf"(?:^>?|(?<![{_GAPS}]{{32}})[{_GAPS}]++)(?=[^\W\d])((?:{_FIRST_WORDS})?{_WORD}++)"
    r"(?<! \d\d) *+[:=]"  # `March 10:30` has no label.
    r"(?: *+(?![^\W\d]+[:=]))?"  # In `Gyro: x=1`, the space is left to start the next one.
)
_PLAIN = rf'([^{_GAPS}:="]++)'
_NEXT_NUMBER = re.compile(rf"(?<![{_GAPS}])[{_GAPS}]++(?=[-+]?\d)")
_LINE_PROTOCOL = re.compile(r"(?m)^([^\s=,]++(?:,\S++)?) (\w++=.*) (\d{10,19})$")
"""InfluxDB's: a measurement with its tags, the fields, and a time."""
_GROUPED = re.compile(r"[-+]?\d{1,3}([ ,]\d{3})+([.,]\d+)?|[-+]?\d+,\d+")
"""Perhaps one number, with thousands separators or a decimal comma."""
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    text: str
    """Tab-separated values with no header. A line that is not a row is left empty."""
    messages: dict[int, str]
    """Those lines, by their numbers."""
    lines: Array | None = None
    """The number of each line of `text` in the log, where they differ."""


def split_pairs(line: str) -> tuple[Labels, list[str]]:
    """A line's labels and values. What comes before the first label is a value with none."""
    parts = ["", *_LABEL.split(line.replace('"', "").strip(_GAPS))]
    parts = parts if parts[1] else parts[2:]
    pairs = [
        (label, reading)
        for label, value in zip(parts[::2], parts[1::2], strict=True)
        for reading in (_readings(value) if label else [value])
    ]
    return tuple(label for label, _ in pairs), [value for _, value in pairs]


def _readings(value: str) -> list[str]:
    """Divide `21.5C 70.7F`, `0.1,0.2` or `3, 4, 5`, but not what might be one number."""
    if not _NEXT_NUMBER.search(value) or split_unit(value)[1] is not None:
        return [value]
    if listed := LIST.match(value):
        return [listed[0]]  # Any unit after it is that of every item.
    parts = _NEXT_NUMBER.split(value)
    grouped = _GROUPED.fullmatch(value.rstrip(ascii_letters + " %°"))
    several = not grouped or all("." in part for part in parts)
    return parts if several and all(map(is_reading, parts)) else [value]


def simple_line(labels: Labels) -> re.Pattern[str]:
    """Most lines are just their usual labels with a word each, which one match takes apart."""
    return re.compile(f"[{_GAPS}]+".join(rf"{re.escape(label)}[:=] *{_PLAIN}" for label in labels))


def is_reading(value: str) -> bool:
    return split_unit(value)[1] is not None or bool(LIST.fullmatch(value))


def numbered(labels: Iterable[str]) -> list[str]:
    """A second `x` is `x 2`."""
    seen, names = Counter[str](), []
    for label in labels:
        seen[label] += 1
        names.append(f"{label} {seen[label]}" if seen[label] > 1 else label)
    return names


def _usual_labels(lines: list[str]) -> Labels | None:
    """The labels that most rows have, if this is a log of pairs."""
    counts = Counter[Labels]()
    plain = 0
    for labels, values in map(split_pairs, lines):
        readings = list(map(is_reading, values))
        # One cell, such as a clock, may come before the labels. More make an ordinary table.
        if "" not in labels[:1] or (len(labels) > 2 and not re.search("[\t,;|]", values[0])):
            counts[labels] += any(readings)
        else:
            plain += bool(re.search(rf"(^|[{_GAPS}])[-+]?\d[\d.]*($|[{_GAPS}])", values[0]))
    usual, most = max(counts.items(), key=lambda item: item[1], default=((), 0))
    return usual if most > plain else None


def read_pairs(name: str, text: str) -> Pairs | None:
    sample = past_boot(text)
    if sample and all(map(_LINE_PROTOCOL.match, sample)):
        text = _LINE_PROTOCOL.sub(r"measurement=\1 \2 time=\3", text)
        sample = past_boot(text)
    usual = _usual_labels(sample) if re.search("[:=]", "".join(sample)) else None
    if usual is None:
        return None
    columns: dict[str, int] = {}

    @cache
    def positions(labels: Labels) -> list[int]:
        """Each label's column, or none if the line is a message."""
        if 2 * len(set(labels) & set(usual) - {""}) < len(set(usual) - {""}):
            return []
        found = [columns.setdefault(own, len(columns)) for own in numbered(labels)]
        check_limit(name, len(columns), MAX_COLUMNS, "different labels")
        return found

    positions(usual)
    lines, messages = text.split("\n"), {}
    simple = simple_line(usual)
    for at, line in enumerate(lines):
        if match := simple.fullmatch(line):
            lines[at] = "\t".join(match.groups())
            continue
        labels, values = split_pairs(line)
        if labels != usual:
            if labels and not positions(labels):
                messages[at + 1] = line
            cells = dict(zip(positions(labels), values, strict=False))
            values = [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]
        lines[at] = "\n".join(values).replace("\t", " ").replace("\n", "\t")
    return Pairs(list(columns), "\n".join(lines), messages)
