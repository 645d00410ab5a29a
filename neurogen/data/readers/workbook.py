"""Excel workbooks."""

from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from neurogen.data import files
from neurogen.data.readers.delimited import read_delimited
from neurogen.data.sheet import Sheet
from neurogen.errors import InputError


def read_workbook(path: Path, decimal: str | None) -> Sheet:
    """The longest sheet. It may have a title or a row of units, so it is read as text is."""
    files.check_limit(path, path.stat().st_size, files.MAX_WORKBOOK_BYTES, "bytes")
    try:
        sheets = pd.read_excel(
            path, None, engine="calamine", header=None, dtype=str, na_filter=False
        )
    except CalamineError as error:
        raise InputError(f"{path} cannot be opened as a workbook. Save it as CSV.") from error
    name = max(sheets, key=lambda name: len(sheets[name]))
    if sheets[name].empty:
        raise InputError(f"{path} is empty.")
    rows = sheets[name].replace(r"[\r\n]+", " ", regex=True)
    text = rows.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    sheet = read_delimited(path, text, decimal, separator="\t")
    if len(sheets) > 1:
        sheet.account.notes.insert(0, f"read only {name!r}, the longest of {len(sheets)} sheets")
    return sheet
