"""Record what any sketch prints, as labelled rows."""

import csv
import io
import math
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from serial import Serial, SerialException

from neurogen.data.cells import is_number
from neurogen.data.dataset import Dataset, read_readings
from neurogen.data.table import Table
from neurogen.errors import InputError
from neurogen.progress import progress

LABEL = "label"
_QUIET_SECONDS = 0.1
"""After this much silence, the next byte is sure to start a line."""
_SECONDS_PER_COUNT = 0.25


def check_label(label: str) -> str:
    """Refuse what a spreadsheet would take for a formula, or a reader for no label."""
    label = label.strip()
    if not label.isprintable() or not label or (label[0] in "=+-@" and not is_number(label)):
        raise InputError("--label should be a word or a number, such as apple.")
    return label


def check_destination(path: Path) -> list[str] | None:
    """Return the readings' names in a file that is to be added to. Refuse any other file."""
    if not path.exists() or not path.stat().st_size:
        path.parent.mkdir(parents=True, exist_ok=True)
        return None
    table = Table(path)
    if table.names[-1] != LABEL or (table.layout.separator, table.layout.decimal) != (",", "."):
        raise InputError(f"{path} is not a capture: a CSV that ends in a {LABEL!r} column.")
    return table.names[:-1]


def _readings(heard: bytes, source: str) -> Dataset:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, source)
        path.write_bytes(heard[: heard.rfind(b"\n") + 1])
        try:
            return read_readings(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "What the board printed")) from error


def record(port: Serial, rows: int | None, seconds: float | None, timeout: float) -> Dataset:
    """Listen until there are `rows` readings, `seconds` have passed, or the user stops it."""
    heard, source = bytearray(), "serial"
    start = counted = time.monotonic()
    cut_first_line = False
    # Whatever ends the recording, what has arrived is kept.
    with suppress(KeyboardInterrupt, SerialException, OSError), progress("Recording"):
        while (now := time.monotonic()) < start + (seconds if seconds and heard else math.inf):
            arrived = port.read(port.in_waiting or 1)
            if not heard:
                if arrived:
                    cut_first_line, start = now - start < _QUIET_SECONDS, now
                elif now > start + timeout:
                    break
            heard += arrived
            if rows and now > counted + _SECONDS_PER_COUNT and heard.count(b"\n") >= rows:
                with suppress(InputError):
                    if len(_readings(_whole(heard, cut_first_line), source)) >= rows:
                        break
                counted = time.monotonic()
    if not heard:
        raise InputError("The board printed nothing. Check its sketch, --port and --baud.")
    return _readings(_whole(heard, cut_first_line), source)[:rows]


def _whole(heard: bytearray, cut_first_line: bool) -> bytes:
    return bytes(heard.partition(b"\n")[2] if cut_first_line else heard)


def append(path: Path, data: Dataset, label: str) -> None:
    """Add the rows to a CSV, with a blank line before each recording."""
    names, lines = check_destination(path), io.StringIO()
    unnamed = data.unnamed_columns is not None and len(names or ()) == len(data.input_names)
    if names not in (None, data.input_names) and not unnamed:
        spare = path.with_stem(f"{path.stem}-{time.strftime('%H%M%S')}")
        append(spare, data, label)
        raise InputError(f"{path} has other columns than the board prints. Wrote {spare} instead.")
    writer = csv.writer(lines, lineterminator="\n")
    if names is None:
        writer.writerow([*data.input_names, LABEL])
    elif not path.read_bytes().endswith(b"\n"):
        writer.writerow([])
    for recording in data.recordings():
        writer.writerows([[]] * (names is not None or recording.start > 0))
        for row in data.inputs[recording]:
            writer.writerow([*(np.format_float_positional(v, trim="-") for v in row), label])
    with path.open("ab") as file:
        file.write(lines.getvalue().encode())
