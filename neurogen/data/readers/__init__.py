"""A reader for each kind of file. Each yields a `Sheet`."""

from pathlib import Path

from neurogen.data import files
from neurogen.data.readers.delimited import read_delimited
from neurogen.data.readers.esphome import read_esphome
from neurogen.data.readers.json_text import read_json
from neurogen.data.readers.wav import read_wav
from neurogen.data.readers.workbook import read_workbook
from neurogen.data.sheet import Sheet
from neurogen.errors import InputError


def read_sheet(path: Path, decimal: str | None = None) -> Sheet:
    if path.suffix.lower() in (".xlsx", ".xlsm"):  # Loggers call plain text .xls.
        return read_workbook(path, decimal)
    if path.suffix.lower() in (".wav", ".wave"):
        return read_wav(path)
    path, text = files.shown(path), files.read_text(path)
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    sheet = read_json(path, text, decimal) or read_esphome(path, text)
    return sheet or read_delimited(path, text, decimal)
