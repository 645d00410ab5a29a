"""From a file as it was saved to plain rows, line for line, with an account of each change."""

from dataclasses import dataclass, field
from pathlib import Path

from neurogen.data import files, logs
from neurogen.data.layout import Layout, find_layout, find_separator, layout_under, split
from neurogen.data.pairs import read_pairs
from neurogen.errors import InputError


@dataclass
class Account:
    notes: list[str] = field(default_factory=list)
    """What was done to the file, other than skipping lines."""
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """The numbers of the lines that hold something other than a row, by what that is."""
    cut: bool = False
    """Whether the last line lost its end. The cell that it stopped in is then empty."""


def tidy(path: Path, decimal: str | None) -> tuple[str, Layout, Account]:
    """Return the lines below the header, with those that are not rows emptied."""
    name, workbook = str(files.shown(path)), files.is_workbook(path)
    text, notes = files.read_workbook(path) if workbook else (files.read_text(path), [])
    account = Account(notes)
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    ended = text.endswith("\n")
    text, stamped = logs.without_stamps(text if ended else text + "\n")
    if stamped:
        account.notes.append("dropped the time stamp that starts each line")

    if not workbook and (pairs := read_pairs(name, text)):
        account.notes.append("named the columns by the labels before the values")
        text, messages = pairs.text, pairs.messages
        layout = layout_under(pairs.names, name, files.first_lines(text), decimal)
    else:
        lines = files.first_lines(text)
        separator = "\t" if workbook else find_separator(lines) or "\t"
        layout = find_layout(name, lines, separator, decimal, stamped)
        text, messages = logs.without_messages(text.split("\n", layout.start)[-1], layout)
    if layout.titles:
        account.skipped["above the header"] = list(layout.titles)
    for line, message in messages.items():
        account.skipped.setdefault(_kind(name, line, message, layout), []).append(line)

    verdict = "whole" if ended else logs.judge_last_line(text, layout.separator)
    if verdict == "cut":
        text, account.cut = logs.without_last_cell(text, layout.separator), True
    elif verdict == "in doubt":
        account.notes.append("kept a last line that has no line end and may be cut short")
    return text, layout, account


def _kind(name: str, line: int, message: str, layout: Layout) -> str:
    """What to call a line that is not a row. A new header would change what the rows mean."""
    cells, header = (
        [cell.casefold() for cell in row if cell]
        for row in (split(message, layout.separator), layout.header or [])
    )
    if header and "".join(cells).endswith("".join(header)):
        return "repeating the header"
    moved = any(cell in header and cell != own for cell, own in zip(cells, header, strict=False))
    if moved and len(cells) >= len(header) and 2 * len(set(cells) & set(header)) > len(cells):
        raise InputError(
            f"{name} line {line} is a header with the columns in another order. "
            "Split the file there, and give both parts."
        )
    return "of text"
