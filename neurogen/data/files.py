"""A file, a workbook or standard input as text, within the limits on size."""

import io
import re
import sys
from contextlib import nullcontext
from pathlib import Path

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError

from neurogen.errors import InputError

STANDARD_INPUT = Path("-")
MAX_COLUMNS, MAX_LINES, MAX_CELLS = 4096, 20_000_000, 200_000_000
MAX_BYTES, MAX_WORKBOOK_BYTES = 1_000_000_000, 100_000_000
_BLOCK = 1 << 22
_SAMPLE_CHARACTERS = 1 << 17
_CONTROL = r"[\x00-\x08\x0e-\x1a\x7f-\x9f]"


def shown(path: Path) -> Path:
    return Path("stdin") if path == STANDARD_INPUT else path


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")  # Loggers call plain text .xls.


def check_limit(path: Path | str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{path} has more than {limit:,} {what}, the limit. Use a part of it.")


def read_text(path: Path) -> str:
    """The file's lines, ended by LF. A last line that has no end is left so."""
    encodings = ["utf_8", "utf_16", "cp1252", "latin_1"]
    matches = charset_normalizer.from_bytes(_read_bytes(path), cp_isolation=encodings, threshold=9)
    text = str(min(matches, key=lambda match: match.encoding != "utf_8", default=""))
    text = text.rstrip("\0\x1a")  # An SD card pads a log that was cut off.
    start = text[:_SAMPLE_CHARACTERS]
    if len(re.findall(_CONTROL, start)) > len(start) / 20:
        raise InputError(f"{shown(path)} is not a text table. Save it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _without_noise(text)


def _read_bytes(path: Path) -> bytes:
    name, content, lines = shown(path), io.BytesIO(), 0
    piped = path == STANDARD_INPUT
    check_limit(name, 0 if piped else path.stat().st_size, MAX_BYTES, "bytes")
    with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            content.write(block)
            ends = block.count(b"\n") or block.count(b"\r")
            lines += ends
            check_limit(name, content.tell(), MAX_BYTES, "bytes")
            check_limit(name, lines, MAX_LINES, "lines")
            if content.tell() <= _BLOCK:
                gaps = max(map(block.count, b",;\t|"))
                check_limit(name, gaps // (ends + 1), MAX_COLUMNS, "columns")
    return content.getvalue()


def _without_noise(text: str) -> str:
    """Disarm what a serial line adds: colour codes, and the bytes of a wrong baud rate."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if '"' in text and re.search(_CONTROL, text):  # A stray quote would swallow the next lines.
        text = re.sub(rf"(?m)^.*{_CONTROL}.*", lambda line: line[0].replace('"', "'"), text)
    return text.replace("\0", "\ufffd")  # The parser would end a number at a NUL.


def read_workbook(path: Path) -> tuple[str, list[str]]:
    """The longest sheet, as tab-separated lines, and a note if there were others."""
    check_limit(path, path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
    try:
        sheets = pd.read_excel(
            path, None, engine="calamine", header=None, dtype=str, na_filter=False
        )
    except CalamineError as error:
        raise InputError(f"{path} cannot be opened as a workbook. Save it as CSV.") from error
    name = max(sheets, key=lambda name: len(sheets[name]))
    rows = sheets[name].replace(r"[\r\n]+", " ", regex=True)
    notes = [f"read only {name!r}, the longest of {len(sheets)} sheets"] * (len(sheets) > 1)
    return rows.to_csv(sep="\t", header=False, index=False, lineterminator="\n"), notes


def first_lines(text: str) -> list[str]:
    """Enough lines to tell how a file is laid out."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:-1][:300]
    return lines if len(lines) >= 8 else text[:_BLOCK].split("\n", 8)[:-1]
