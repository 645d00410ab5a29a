"""ESPHome's log, as a long table of the states that its sensors publish."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from neurogen.data.files import first_lines
from neurogen.data.sheet import STAMP, Account, Sheet

_LINE = re.compile(r"(?:\[([\d:.]{8,15})\])?\[[EWICDVS]{1,2}\]\[[\w.]+(?::\d+)?\]")
_STATE = re.compile(
    rf"{_LINE.pattern}(?:\[\w+\])?: '([^']+)'(?:: Sending state| >>) '?(.*?)'?(?: +with \d+ dec.*)?"
)


def read_esphome(path: Path, text: str) -> Sheet | None:
    if sum(bool(_LINE.match(line)) for line in first_lines(text)) < 3:
        return None
    rows, lines, account = [], [], Account()
    for number, line in enumerate(text.split("\n")[:-1], 1):  # A line with no end may be cut.
        if match := _STATE.fullmatch(line[:400]):
            rows.append(match.groups(""))
            lines.append(number)
        elif line:
            account.skip(number)
    if not rows:
        return None
    cells = pd.DataFrame(rows, columns=[STAMP, "sensor", "value"], dtype=object)
    stamps, sensors = cells.pop(STAMP), cells["sensor"].unique().tolist()
    if len(sensors) == 1:
        cells = cells[["value"]].set_axis(sensors, axis=1)
    return Sheet(path, cells.columns.tolist(), cells, np.array(lines), account, stamps=stamps)
