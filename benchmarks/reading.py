"""CPU time and memory to read the same nine columns, saved in several ways. Linux only.

With arguments, only the forms whose titles have one of them are run.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from neurogen.data.dataset import Selection, read_training

NAMES = [*"abcdefgh", "y"]
HEADER, PLAIN = ",".join(NAMES) + "\n", ",".join(["%.2f"] * 9)
PAIRS = ", ".join(f'"{name}": %.2f' for name in NAMES)


def text(path: Path, values, row: str, header: str = "", repeat: int = 0, end: str = "") -> None:
    """`row` may have DATE and CLOCK in it. The header comes again every `repeat` rows."""
    dates = np.datetime64("2024-03-01") + np.arange(len(values)) * np.timedelta64(20, "ms")
    with path.open("w") as file:
        for number, (date, own) in enumerate(zip(map(str, dates), values, strict=True)):
            file.write(header * (number % (repeat or len(values)) == 0))
            file.write((row % tuple(own)).replace("DATE", date).replace("CLOCK", date[11:]) + "\n")
        file.write(end)


def wav(path: Path, values) -> None:
    wavfile.write(path, 8000, values.astype(np.int16))


FORMS = {
    "CSV": partial(text, row=PLAIN, header=HEADER),
    "CSV with dates": partial(text, row="DATE," + PLAIN, header="time," + HEADER),
    "Serial Monitor, a reset every 1,000 rows": partial(
        text, row="CLOCK -> " + PLAIN, header=HEADER, repeat=1000
    ),
    "units": partial(text, row=", ".join(["%.2f mV"] * 9), header=HEADER),
    "tuples": partial(text, row=f"({PLAIN})", header=HEADER),
    "`label:value`": partial(text, row=" ".join(f"{name}:%.2f" for name in NAMES)),
    "`label: value`, on three lines": partial(
        text, row="".join(f"{name}: %.2f" + "  \n"[i % 3] for i, name in enumerate(NAMES))[:-1]
    ),
    "a long table, on nine lines": partial(
        text, row="\n".join(f"DATE,{name},%.2f" for name in NAMES), header="time,sensor,value\n"
    ),
    "JSON lines": partial(text, row=f"{{{PAIRS}}}"),
    "JSON lines, nested, after a time and a topic": partial(
        text, row=f'CLOCK MQT: tele/a/SENSOR = {{"Time": "DATE", "BOX": {{{PAIRS}}}}}'
    ),
    "one JSON document": partial(text, row=f"{{{PAIRS}}},", header="[\n", end="{}]"),
    "WAV": wav,
}


def write(path: Path, title: str, rows: int) -> None:
    FORMS[title](path, np.random.default_rng(0).normal(500, 100, (rows, 9)))


def read(path: Path, rows: int) -> str:
    start = time.process_time()
    data = read_training([path], Selection(targets=["9" if path.suffix == ".wav" else "y"]))
    assert data.inputs.shape == (rows, 8)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{time.process_time() - start:.2f} s, {memory:.0f} MB"


def elsewhere(function, *arguments):
    """Run in a new process, so that the peak memory is the function's own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    print("| Saved as | 100,000 rows | 1,000,000 rows |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title in (it for it in FORMS if any(word in it for word in sys.argv[1:] or [""])):
            log, cells = Path(folder, "log.wav" if title == "WAV" else "log.txt"), []
            for rows in (100_000, 1_000_000):
                elsewhere(write, log, title, rows)
                cells.append(elsewhere(read, log, rows))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
