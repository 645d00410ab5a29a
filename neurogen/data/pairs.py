"""Logs of `label:value` pairs, rewritten line for line as a table."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from neurogen.data.cells import split_unit
from neurogen.data.files import MAX_COLUMNS, check_limit, first_lines
from neurogen.errors import InputError

_GAPS = "\t,;| "
_WORD = r"[\w.()\[\]/%°-]"
# In `5 V load:3` the V is a unit, so after a value and one space, a phrase needs a capital.
_FIRST_WORDS = rf"(?:(?<![^{_GAPS}] )|(?=[A-Z][a-z]{{2}}))(?:{_WORD}++ (?={_WORD})){{0,4}}"
_LABEL = re.compile(
    rf"(?:^>?|[{_GAPS}]++)(?=[^\W\d])((?:{_FIRST_WORDS})?{_WORD}++)"
    r"(?<! \d\d) *+[:=]"  # `March 10:30` has no label.
    r"(?: *+(?![^\W\d]+[:=]))?"  # In `Gyro: x=1`, the space is left to start the next one.
)
_PLAIN = rf'([^{_GAPS}:="]++)'
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    text: str
    """Tab-separated values with no header. A line that is not a row is left empty."""
    messages: dict[int, str]
    """Those lines, by their numbers."""


def _split(line: str) -> tuple[Labels, list[str]]:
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
    """Divide `21.5C 70.7F` or `0.1,0.2`. Without their points, the parts might be one number."""
    parts = re.split(f"[{_GAPS}]+", value) if value.count(".") > 1 else []
    several = parts and all("." in part and split_unit(part)[1] is not None for part in parts)
    return parts if several else [value]


def _usual_labels(name: str, lines: list[str]) -> Labels | None:
    """The labels that most rows have, if this is a log of pairs."""
    counts = Counter[Labels]()
    plain = 0
    for labels, values in map(_split, lines):
        readings = [split_unit(value)[1] is not None for value in values]
        # One cell, such as a clock, may come before the labels. More make an ordinary table.
        if "" not in labels[:1] or (len(labels) > 2 and not re.search("[\t,;|]", values[0])):
            counts[labels] += any(readings)
        else:
            plain += bool(re.search(rf"(^|[{_GAPS}])[-+]?\d[\d.]*($|[{_GAPS}])", values[0]))
    (usual, most), *others = counts.most_common() or [((), 0)]
    if most <= plain:
        return None
    for labels, count in others:
        apart = set(labels) - set(usual) and set(usual) - set(labels)
        if apart and count >= max(2, most / 2, len(lines) / 10):
            raise InputError(
                f"{name} is not a table: it spreads a reading over several lines, such as "
                f"{next(filter(None, usual))!r} and {next(filter(None, labels))!r}. "
                "Print all the values of a reading on one line."
            )
    return usual


def read_pairs(name: str, text: str) -> Pairs | None:
    sample = first_lines(text)
    usual = _usual_labels(name, sample) if re.search("[:=]", "".join(sample)) else None
    if usual is None:
        return None
    columns: dict[str, int] = {}

    @cache
    def positions(labels: Labels) -> list[int]:
        """Each label's column, or none if the line is a message. A second `x` is `x 2`."""
        if 2 * len(set(labels) & set(usual) - {""}) < len(set(usual) - {""}):
            return []
        seen = Counter[str]()
        found = []
        for label in labels:
            seen[label] += 1
            own = f"{label} {seen[label]}" if seen[label] > 1 else label
            found.append(columns.setdefault(own, len(columns)))
        check_limit(name, len(columns), MAX_COLUMNS, "different labels")
        return found

    positions(usual)
    lines, messages = text.split("\n"), {}
    # Most lines are just the usual labels with a word each, which one match takes apart.
    simple = re.compile(f"[{_GAPS}]+".join(rf"{re.escape(label)}[:=] *{_PLAIN}" for label in usual))
    for at, line in enumerate(lines):
        if match := simple.fullmatch(line):
            lines[at] = "\t".join(match.groups())
            continue
        labels, values = _split(line)
        if labels != usual:
            if labels and not positions(labels):
                messages[at + 1] = line
            cells = dict(zip(positions(labels), values, strict=False))
            values = [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]
        lines[at] = "\n".join(values).replace("\t", " ").replace("\n", "\t")
    return Pairs(list(columns), "\n".join(lines), messages)
