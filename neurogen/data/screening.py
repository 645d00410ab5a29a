"""Which of a table's cells and rows can be trusted, and the account of those that cannot."""

import re
from collections.abc import Sequence

import numpy as np

from neurogen.data.cells import Numbers
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.fixed import Array

_MAX_UNREADABLE = 0.05
_SCALED_UNIT = re.compile(r"[numµμckhM]?(V|A|W|g|m|s|Pa|Hz|Ω|[Oo]hms?)")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum|average|mean")


def numbers(table: Table, column: int, *, may_be_empty: bool = False) -> Numbers:
    """A column that is to be used as numbers. A few odd cells are skipped, but many are refused."""
    found = table.numbers(column)
    if np.isnan(found.values).all() and not (found.unreadable.any() or may_be_empty):
        raise InputError(f"{table.path} has no values in {table.names[column]!r}.")
    odd = found.unreadable
    if odd.any() and table.is_numeric(column):
        odd = odd & ~table.short  # A line such as `1200,BUTTON` is an event.
    if odd.sum() > max(2, _MAX_UNREADABLE * len(odd)):
        raise table.refusal(column, int(odd.argmax()))
    _refuse_mixed_units_beside(table, column)
    return found


def states(table: Table, column: int, known: Sequence[str]) -> Numbers:
    """The same for a column of words."""
    found = table.states(column, known)
    if found.unreadable.sum() > max(2, _MAX_UNREADABLE * len(found.values)):
        row = int(found.unreadable.argmax())
        raise InputError(
            f"{table.path} line {table.lines[row]}: {table.texts(column)[row]!r} in "
            f"{table.names[column]!r} is not one of its states: {', '.join(known)}."
        )
    return found


def _refuse_mixed_units_beside(table: Table, column: int) -> None:
    """Stop if the next column gives this one's unit, and has both V and mV or the like."""
    if not any(map(_SCALED_UNIT.fullmatch, table.sample(column + 1, 10))):
        return
    cells = table.texts(column + 1).drop_duplicates()
    units = cells[cells != ""].head(3)
    bases = {match and match[1] for match in map(_SCALED_UNIT.fullmatch, units)}
    if len(units) > 1 and len(bases) == 1 and None not in bases:
        raise InputError(
            f"{table.path} line {table.lines[units.index[1]]}: {table.names[column]!r} changes "
            f"from {units.iloc[0]} to {units.iloc[1]}. Convert it to one unit."
        )


def usable_rows(
    table: Table, columns: list[Numbers], lacking: Array, unwanted: dict[str, Array]
) -> tuple[Array, list[str]]:
    """Which rows to keep, and an account of each kind of line that is skipped."""
    keep, skipped = np.ones(len(table), bool), dict(table.account.skipped)
    last = np.arange(len(table)) == len(table) - 1
    for reason, bad in (
        ("cut short", last & table.account.cut & lacking),
        ("of totals", last & _ends_in_totals(table)),
        ("with too many cells", ~keep if table.sheet.overlong is None else table.sheet.overlong),
        *unwanted.items(),
        *((_misreading(it.unit), it.unreadable) for it in columns),
        ("missing a value", lacking),
    ):
        if (bad & keep).any():
            skipped[reason] = sorted([*skipped.get(reason, ()), *table.lines[bad & keep].tolist()])
        keep &= ~bad
    return keep, [
        f"{len(lines):,} line{'s' * (len(lines) > 1)} {reason} (from {table.path.name}:{lines[0]})"
        for reason, lines in skipped.items()
    ]


def _misreading(unit: str) -> str:
    return f"with a value that is not in {unit}" if unit else "with text for a number"


def _ends_in_totals(table: Table) -> bool:
    """Whether the last row, and no other, starts with a word such as Total."""
    word = "" if table.is_plain(0) or not len(table) else str(table.cells(0).iloc[-1]).strip()
    return bool(_TOTAL.fullmatch(word) and (table.texts(0) == word).sum() == 1)
