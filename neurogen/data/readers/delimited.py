"""Text with a line for each reading: CSV, and what sketches print, line for line as a table."""

import io
import re
import warnings
from collections.abc import Hashable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.readers import lists, logs
from neurogen.data.readers.blocks import read_blocks, with_values_beside_labels
from neurogen.data.readers.layout import WHITESPACE, TextLayout, find_layout, layout_under, split
from neurogen.data.readers.pairs import read_pairs
from neurogen.data.sheet import Account, Sheet
from neurogen.errors import InputError
from neurogen.fixed import Array

MAX_CELL_LINES = 100
_QUOTED = r'(?:[^"\n]++|"")*+'
_QUOTED_CELL = re.compile(
    rf'(?<![^,;\t|\n]) ?"{_QUOTED}(?:"|(?:\n{_QUOTED}){{1,{MAX_CELL_LINES - 1}}}+"(?=[,;\t|\n]))'
)
_INFLUX_OWN = ("", "result", "table", "_start", "_stop")


def read_delimited(path: Path, text: str, decimal: str | None, separator: str = "") -> Sheet:
    """A `separator` says that the text is a table already, and not a log."""
    name, account, lines = str(path), Account(), None
    ended, continued = text.endswith("\n"), list[int]()
    text = text if ended else text + "\n"
    if _has_open_quotes(text):
        text, continued = logs.on_one_line(_QUOTED_CELL, text)
        account.notes += ["read quoted cells that span lines"] * bool(continued)
    text, stamps = logs.without_stamps(logs.without_annotations(text))
    account.notes += ["dropped the time stamp that starts each line"] * (stamps is not None)
    text, after_labels = with_values_beside_labels(lists.unwrapped(text))
    continued += after_labels

    if not separator and (pairs := read_blocks(text) or read_pairs(name, text)):
        account.notes.append("named the columns by the labels before the values")
        body, messages, lines = pairs.text, pairs.messages, pairs.lines
        layout = layout_under(pairs.names, name, body, decimal)
    else:
        if not separator and (plain := lists.without_brackets(text)):
            text, ended, separator = plain, ended or text[-2] in ")]>}", "," * ("," in plain)
        layout = find_layout(name, text, separator, decimal, stamps is not None)
        body, messages = logs.without_messages(text.split("\n", layout.start)[-1], layout)
    if layout.titles:
        account.skipped["above the header"] = list(layout.titles)
    for line, message in messages.items():
        account.skip(line, _kind(name, line, message, layout))

    last_line = "whole" if ended else logs.judge_last_line(body, layout.separator)
    if last_line == "cut":
        body, account.cut = logs.without_last_cell(body, layout.separator), True
    elif last_line == "in doubt":
        account.notes.append("kept a last line that has no line end and may be cut short")
    if lines is None:
        lines = np.arange(body.count("\n")) + layout.start + 1
    files.check_size(path, len(lines), layout.width)
    gap = layout.separator.replace(WHITESPACE, " ")
    # One spare column catches the rows that have more cells than the header.
    csv = (gap.join(map(str, range(layout.width + 1))) + "\n" + body).encode()
    del body
    sheet = _parse(path, csv, layout, lines, account)

    account.blank = np.setdiff1d(account.blank, continued)
    account.passed_over = logs.passed_over(path, text, _doubtful_lines(sheet))
    if stamps is not None:
        sheet.stamps = stamps.iloc[sheet.lines - 1].reset_index(drop=True)
    _drop_influx_columns(sheet)
    lists.split_lists(sheet)
    return sheet


def _has_open_quotes(text: str) -> bool:
    return '"' in text and any(line.count('"') % 2 for line in io.StringIO(text))


def _kind(name: str, line: int, message: str, layout: TextLayout) -> str:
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


def _parse(path: Path, csv: bytes, layout: TextLayout, lines: Array, account: Account) -> Sheet:
    """`csv` has a row of numbers for names, and then one for each of `lines`."""

    def read(**options: Any) -> pd.DataFrame:
        # Parsing in blocks saves memory. A column whose blocks differ is read again as text.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(csv),
                sep=layout.separator,
                decimal=layout.decimal,
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                **options,
            )
        return frame

    try:
        cells = read(usecols=range(layout.width + 1))
    except pd.errors.ParserError:
        cells = None
    if cells is None or len(cells) != len(lines):
        odd = (n for n, line in enumerate(io.BytesIO(csv)) if line.count(b'"') % 2)
        raise InputError(
            f"{path} line {lines[next(odd, 1) - 1]} has a quote that is not closed, at the end of "
            f"a cell, within {MAX_CELL_LINES} lines."
        )
    filled: Array = np.asarray(cells.notna().to_numpy().any(axis=1))
    account.blank = np.setdiff1d(lines[~filled], list(chain(*account.skipped.values())))
    if account.cut and not filled[-1]:
        account.skip(int(lines[-1]), "cut short")
        account.cut, account.blank = False, account.blank[:-1]

    def rows_of(frame: pd.DataFrame) -> pd.DataFrame:
        return frame if filled.all() else frame[filled].reset_index(drop=True)

    def as_written(column: Hashable) -> "pd.Series[str]":
        return rows_of(read(usecols=[column], dtype=str)).iloc[:, 0]

    cells = rows_of(cells)
    overlong = cells.pop(str(layout.width)).notna().to_numpy()
    sheet = Sheet(path, layout.header, cells, lines[filled], account, {}, layout.decimal)
    return replace(sheet, separator=layout.separator, as_written=as_written, overlong=overlong)


def _doubtful_lines(sheet: Sheet) -> list[int]:
    """The lines whose numbers may go unread: those that are not rows, or do not fit the table."""
    cells, misfits = sheet.cells, np.asarray(sheet.overlong)
    if cells.shape[1] > 1 and cells.dtypes.iloc[0].kind not in "iuf":
        misfits = misfits | np.asarray(cells.iloc[:, 0].notna() & (cells.count(axis=1) == 1))
    return [*chain(*sheet.account.skipped.values()), *sheet.lines[misfits].tolist()]


def _drop_influx_columns(sheet: Sheet) -> None:
    """InfluxDB adds columns about the query."""
    if sheet.header and {"result", "table", "_time"} <= set(sheet.header):
        kept = [i for i, name in enumerate(sheet.header) if name not in _INFLUX_OWN]
        sheet.header, sheet.cells = [sheet.header[i] for i in kept], sheet.cells.iloc[:, kept]
