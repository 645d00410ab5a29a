"""The values that stand for no reading, as `--missing` names them."""

from collections.abc import Mapping, Sequence

Marks = Mapping[str, Sequence[str]]
"""Each column's marks, by its name. Those under EVERY_COLUMN hold for all."""
EVERY_COLUMN = ""
MAX_MARKS = 8
"""Numbers for one column. The generated C compares each reading with each."""


def parse_marks(given: str | Sequence[str] | Marks | None) -> Marks:
    """Take VALUE or COL=VALUE, or several of them."""
    if isinstance(given, Mapping):
        return given
    entries = [given] if isinstance(given, str) else given or ()
    parts = (entry.rpartition("=") for entry in entries)
    return joined(*({column.strip(): [value.strip()]} for column, _, value in parts))


def joined(*several: Marks) -> dict[str, list[str]]:
    marks: dict[str, list[str]] = {}
    for column, values in (item for each in several for item in each.items()):
        marks[column] = list(dict.fromkeys([*marks.get(column, ()), *values]))
    return marks


def marks_of(marks: Marks, column: str) -> list[str]:
    return [*marks.get(EVERY_COLUMN, ()), *marks.get(column, ())]
