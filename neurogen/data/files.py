"""A file or standard input as bytes or text, within the limits on size."""

import io
import re
import sys
from contextlib import nullcontext
from pathlib import Path

import charset_normalizer

from neurogen.errors import InputError

STANDARD_INPUT = Path("-")
MAX_COLUMNS, MAX_LINES, MAX_CELLS = 4096, 20_000_000, 200_000_000
MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_WAV_BYTES = 1_000_000_000, 100_000_000, 100_000_000
MAX_JSON_VALUES, MAX_DEPTH = 12_000_000, 32
MAX_CELLS_PER_VALUE, _SMALL_TABLE = 32, 5_000_000
SAMPLE_LINES = 300
_BLOCK = 1 << 22
_SAMPLE_CHARACTERS = 1 << 17
_CONTROL = r"[\x00-\x08\x0e-\x1a\x7f-\x9f]"


def shown(path: Path) -> Path:
    return Path("stdin") if path == STANDARD_INPUT else path


def past_limit(path: Path | str, limit: int, what: str) -> InputError:
    return InputError(f"{path} has more than {limit:,} {what}, the limit. Use a part of it.")


def check_limit(path: Path | str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise past_limit(path, limit, what)


def check_size(path: Path | str, rows: int, columns: int) -> None:
    check_limit(path, columns, MAX_COLUMNS, "columns")
    check_limit(path, rows * columns, MAX_CELLS, "cells")


def check_growth(path: Path | str, rows: int, columns: int, values: int) -> None:
    """Refuse a table that would be large and nearly empty, as each row has few of the columns."""
    check_size(path, rows, columns)
    if rows * columns > max(_SMALL_TABLE, MAX_CELLS_PER_VALUE * values):
        raise InputError(
            f"{path} would make {rows:,} rows of {columns:,} columns, which is more than "
            f"{MAX_CELLS_PER_VALUE} cells for each of its values, the limit. Use fewer sensors."
        )


def read_text(path: Path) -> str:
    """The file's lines, ended by LF. A last line that has no end is left so."""
    encodings = ["utf_8", "utf_16", "cp1252", "latin_1"]
    matches = charset_normalizer.from_bytes(_read_bytes(path), cp_isolation=encodings, threshold=9)
    text = str(min(matches, key=lambda match: match.encoding != "utf_8", default=""))
    text = text.rstrip("\0\x1a")  # An SD card pads a log that was cut off.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:  # A line that is not yet driven reads as NULs, at power-up and at each reset.
        text = re.sub(r"(?m)^[\0\xff ]*[\0\xff]", "", text)
    start = text[:_SAMPLE_CHARACTERS]
    if len(re.findall(_CONTROL, start)) > len(start) / 20:
        raise InputError(f"{shown(path)} is not a text table. Save it as CSV.")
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
            if content.tell() <= _BLOCK and not re.search(rb"[{\[]", block[:1000]):  # Not JSON.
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


def first_lines(text: str, count: int = SAMPLE_LINES) -> list[str]:
    """Enough lines to tell how a file is laid out."""
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:-1][:count]
    return lines if len(lines) >= 8 else text[:_BLOCK].split("\n", 8)[:-1]
