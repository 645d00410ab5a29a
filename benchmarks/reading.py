"""Time and memory to read the same nine columns, saved in several ways. Linux only."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from neurogen.data.dataset import Selection, read_training

NAMES = [*"abcdefgh", "y"]
PLAIN = ",".join(["%.2f"] * 9)
FORMS = {
    "CSV": (PLAIN, ",".join(NAMES)),
    "Serial Monitor, a reset every 1,000 rows": ("12:01:02.345 -> " + PLAIN, ",".join(NAMES)),
    "units": (", ".join(["%.2f mV"] * 9), ",".join(NAMES)),
    "`label:value`": (" ".join(f"{name}:%.2f" for name in NAMES), ""),
}


def write(path: Path, title: str, rows: int) -> None:
    row_format, header = FORMS[title]
    values = np.random.default_rng(0).normal(500, 100, (rows, 9))
    with path.open("w") as file:
        for block in np.split(values, rows // 1000 if "reset" in title else 1):
            np.savetxt(file, block, row_format, header=header, comments="")


def read(path: Path, rows: int) -> str:
    start = time.perf_counter()
    assert read_training([path], Selection(targets=["y"])).inputs.shape == (rows, 8)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{time.perf_counter() - start:.2f} s, {memory:.0f} MB"


def elsewhere(function, *arguments):
    """Run in a new process, so that the peak memory is the function's own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    print("| Saved as | 100,000 rows | 1,000,000 rows |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.txt")
        for title in FORMS:
            cells = []
            for rows in (100_000, 1_000_000):
                elsewhere(write, log, title, rows)
                cells.append(elsewhere(read, log, rows))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
