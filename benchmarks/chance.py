"""How often a model of unrelated columns is called useful. Usage: python benchmarks/chance.py"""

import numpy as np
from workloads import table

from neurogen import Options
from neurogen.data.dataset import Dataset
from neurogen.training.pipeline import train

TABLES = 60


def tables() -> None:
    random = np.random.default_rng(0)
    print(f"| Four inputs, and a target | Rows | Called useful, of {TABLES} |\n|---|---|---|")
    for title, rows, walks, classes in (
        ("Noise, three classes", 150, False, True),
        ("Noise, a quantity", 150, False, False),
        ("Random walks, a quantity", 2000, True, False),
        ("Random walks, three classes", 2000, True, True),
    ):
        useful = 0
        for _ in range(TABLES):
            values = random.normal(size=(rows, 5))
            x, y = np.hsplit(values.cumsum(axis=0) if walks else values, [4])
            y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3])) if classes else y
            evaluation = train(table(x, y, classes), Options(hidden="auto")).spec.evaluation
            useful += evaluation.frozen[0].verdict == "useful"
        print(f"| {title} | {rows:,} | {useful} |", flush=True)


def forecasts() -> None:
    random = np.random.default_rng(0)
    for rows, horizon in (300, 10), (2000, 100):
        useful = 0
        for _ in range(TABLES):
            x = random.normal(size=(rows, 5)).cumsum(axis=0)
            log = Dataset([*"abcd", "y"], ["y"], x, x[:, 4:])
            evaluation = train(log, Options(hidden=(), lags=3, horizon=horizon)).spec.evaluation
            useful += evaluation.frozen[0].verdict == "useful"
        title = f"Random walks, `--hidden 0 --lags 3 --horizon {horizon}`"
        print(f"| {title} | {rows:,} | {useful} |", flush=True)


if __name__ == "__main__":
    tables()
    forecasts()
