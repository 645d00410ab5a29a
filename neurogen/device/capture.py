"""Record what any sketch prints, as labelled rows."""

import csv
import io
import math
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from serial import Serial, SerialException

from neurogen.data.cells import is_number
from neurogen.data.dataset import Dataset, read_readings
from neurogen.data.readers import read_sheet
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.files import append_lines, write_file
from neurogen.progress import progress

LABEL = "label"
_QUIET_SECONDS = 0.1
"""After this much silence, the next byte is sure to start a line."""
_SECONDS_PER_SAVE = 0.1


def _checked_label(label: str) -> str:
    """Refuse what a spreadsheet would take for a formula, or a reader for no label."""
    label = label.strip()
    if not label.isprintable() or not label or (label[0] in "=+-@" and not is_number(label)):
        raise InputError("--label should be a word or a number, such as apple.")
    return label


def _reading_names(path: Path) -> list[str]:
    """Those in a file that is to be added to. Refuse any other file."""
    if not path.exists() or not path.stat().st_size:
        path.parent.mkdir(parents=True, exist_ok=True)
        return []
    table = Table(read_sheet(path))
    if table.names[-1] != LABEL or (table.sheet.separator, table.sheet.decimal) != (",", "."):
        raise InputError(f"{path} is not a capture: a CSV that ends in a {LABEL!r} column.")
    return table.names[:-1]


def _readings(heard: bytes) -> Dataset:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "serial")
        path.write_bytes(heard[: heard.rfind(b"\n") + 1])
        try:
            return read_readings(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "What the board printed")) from error


class Recording:
    """One recording at the end of a CSV, saved again and again as it grows."""

    def __init__(self, path: Path, label: str, max_rows: int | None = None) -> None:
        self.path, self._label, self._max_rows = path, _checked_label(label), max_rows
        self._names = _reading_names(path)
        self._spare = path.with_stem(f"{path.stem}-{time.strftime('%H%M%S')}")
        self._unended = bool(self._names) and not path.read_bytes().endswith(b"\n")
        self._file, self._written = path, b""
        self._failure: OSError | None = None
        self.data: Dataset | None = None

    @property
    def full(self) -> bool:
        return self.data is not None and len(self.data) == self._max_rows

    def save(self, heard: bytes) -> None:
        """Bring the file up to date with all that has been heard."""
        if self._failure:  # The file now ends earlier than `_written` says.
            raise self._failure
        data = _readings(heard)[: self._max_rows]
        unnamed = data.unnamed_columns is not None and len(self._names) == len(data.input_names)
        joins = unnamed or self._names == data.input_names
        file = self._spare if self._names and not joins else self.path
        text = b"\n" * (joins and self._unended) + _csv(data, self._label, header=not joins)
        if self._written and (file != self._file or not text.startswith(self._written)):
            self._rewrite(text if file == self._file else b"")  # More lines changed their reading.
        added, self._file, self._written = text.removeprefix(self._written), file, text
        try:
            append_lines(file, added)
        except OSError as error:
            self._failure = error
            raise
        self.data = data

    def _rewrite(self, text: bytes) -> None:
        if content := self._file.read_bytes().removesuffix(self._written) + text:
            write_file(self._file, content)
        else:
            self._file.unlink()
        self._written = text

    def finish(self) -> Dataset:
        if self.data is None:
            raise InputError("The board printed nothing. Check its sketch, --port and --baud.")
        if self._file != self.path:
            raise InputError(
                f"{self.path} has other columns than the board prints. Wrote {self._file} instead."
            )
        return self.data


def _csv(data: Dataset, label: str, header: bool) -> bytes:
    """A blank line comes before each recording but a file's first."""
    lines = io.StringIO()
    writer = csv.writer(lines, lineterminator="\n")
    for recording in data.recordings():
        writer.writerow([*data.input_names, LABEL] if header and not lines.tell() else [])
        for row in data.inputs[recording]:
            writer.writerow([*(np.format_float_positional(v, trim="-") for v in row), label])
    return lines.getvalue().encode()


def _listen(port: Serial, seconds: float | None, timeout: float) -> Iterator[bytes]:
    """Yield what arrives, or nothing after each pause, until the time is up or the port fails."""
    start, begun, in_first_line = time.monotonic(), False, False
    with suppress(SerialException, OSError):
        while (now := time.monotonic()) < start + ((seconds or math.inf) if begun else timeout):
            arrived = port.read(port.in_waiting or 1)
            if arrived and not begun:
                begun, in_first_line, start = True, now - start < _QUIET_SECONDS, now
            if in_first_line:
                _, end, arrived = arrived.partition(b"\n")
                in_first_line = not end
            yield arrived


def record(port: Serial, recording: Recording, seconds: float | None, timeout: float) -> Dataset:
    """Listen until the recording is full, `seconds` have passed, or something stops it."""
    heard, saved, due = bytearray(), 0, 0.0
    saving: Future[None] | None = None
    # A thread saves: no signal reaches it, and the port's buffer would overflow during a parse.
    with ThreadPoolExecutor(1) as saver:
        try:
            with suppress(KeyboardInterrupt), progress("Recording"):
                for arrived in _listen(port, seconds, timeout):
                    heard += arrived
                    if saving and saving.done():
                        with suppress(InputError):  # There may be only a banner so far.
                            saving.result()
                        saving = None
                    if recording.full:
                        break
                    if not saving and len(heard) > saved and time.monotonic() > due:
                        saving = saver.submit(recording.save, bytes(heard))
                        saved, due = len(heard), time.monotonic() + _SECONDS_PER_SAVE
        finally:
            if heard and not recording.full:
                saver.submit(recording.save, bytes(heard)).result()
    return recording.finish()
