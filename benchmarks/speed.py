"""Time on this computer. Usage: python benchmarks/speed.py"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import padasip
import pandas as pd
from sklearn.neural_network import MLPClassifier, MLPRegressor
from tables import dataset, digits

from neurogen import Classifier, Model, Options, Regressor
from neurogen.training.pipeline import train

KINDS = [
    "--target y",
    "--target y --lags 5 --hidden 0",
    "--task anomaly --window 100",
    "--task cluster",
    "--target y --network elman --hidden 4",
]
PEER = {"random_state": 0, "max_iter": 3000}


def simulated(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 8))
    y = np.tanh(x @ random.normal(size=8)) + 0.1 * random.normal(size=rows)
    return pd.DataFrame(np.c_[x, y].round(4), columns=[*"abcdefgh", "y"])


def write_log(path: Path, rows: int) -> None:
    simulated(rows).to_csv(path, index=False)


def best_time(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peers() -> None:
    print("| Job | neurogen | Peer |\n|---|---|---|")
    data, test = digits()
    readings = dataset(simulated(10_000))
    x, y = readings.inputs, readings.targets[:, 0]
    for title, estimator, peer, rows in (
        ("train digits 64-16-10", Classifier(16), MLPClassifier((16,), **PEER), (data, test)),
        (
            "train 8-16-1, 7,500 rows",
            Regressor(16),
            MLPRegressor(hidden_layer_sizes=(16,), **PEER),
            (readings[:7500], readings[7500:]),
        ),
    ):
        scale = 16 if rows[0].labels else 1
        known, unseen = ((d.inputs / scale, d.targets[:, 0]) for d in rows)
        cells = [
            f"{best_time(partial(e.fit, *known)):.2f} s, score {e.score(*unseen):.4f}"
            for e in (estimator, peer)
        ]
        print(f"| {title} | {cells[0]} | scikit-learn {cells[1]} |")
    ours = best_time(lambda: Regressor(rule="lms", rate=0.01, epochs=1).fit(x, y))
    theirs = best_time(lambda: padasip.filters.FilterLMS(8, mu=0.01).run(y, x))
    print(f"| train by lms, 10,000 rows | {ours:.3f} s | padasip {theirs:.3f} s |")
    for rows in (2000, 10_000, 50_000, 200_000):
        log = dataset(simulated(rows))
        model = Model(train(log[:1000], Options(learn="nlms", rate=0.1)).spec)
        z, filters = np.c_[log.inputs, np.ones(rows)], padasip.filters
        ours = best_time(lambda: model.replay(log))  # noqa: B023
        theirs = best_time(lambda: filters.FilterNLMS(9).run(log.targets[:, 0], z))  # noqa: B023
        print(f"| replay {rows:,} rows | {ours:.3f} s | padasip {theirs:.3f} s |")


def command(title: str, arguments: str, folder: str) -> None:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "neurogen", *arguments.split()], **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    # A child's peak starts at its parent's, so only a larger one is its own.
    known = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = f"{usage.ru_maxrss / 1024:.0f} MB" if known else ""
    print(f"| {title} | {time.perf_counter() - start:.2f} s | {memory} |")


def commands() -> None:
    print("| Command | Time | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        command("`--help`", "--help", folder)
        for rows in (10_000, 1_000_000):
            with ProcessPoolExecutor(1) as elsewhere:
                elsewhere.submit(write_log, Path(folder, "log.csv"), rows).result()
            build = "build log.csv --target y --hidden 16 --learn nlms -o m"
            command(f"`build` 8-16-1 with nlms, {rows:,} rows", build, folder)
            command(f"`predict`, {rows:,} rows", "predict m log.csv", folder)
            command(f"`replay`, {rows:,} rows", "replay m log.csv", folder)
            for options in KINDS:
                command(
                    f"`build {options}`, {rows:,} rows", f"build log.csv {options} -o k", folder
                )
                command("and its `predict`", "predict k log.csv", folder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's notes on convergence
    for benchmark in (commands, peers):
        benchmark()
        print()
