"""What `--unsure 60` refuses of a class left out. Usage: python benchmarks/unsure.py FOLDER"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from workloads import table

import neurogen
from neurogen import Model, Options, Selection
from neurogen.data.dataset import Dataset, read_training
from neurogen.training.pipeline import train


def halves(data: Dataset) -> tuple[Dataset, Dataset]:
    """The first 70% of each class, and the rest."""
    classes, first = data.targets[:, 0], np.zeros(len(data), bool)
    for rows in (np.flatnonzero(classes == it) for it in np.unique(classes)):
        first[rows[: round(0.7 * len(rows))]] = True
    return data[first], data[~first]


def sets(folder: Path) -> Iterator[tuple[str, Dataset, Dataset]]:
    def read(pattern: str, *targets: str) -> Dataset:
        return read_training(sorted(folder.glob(pattern)), Selection(targets, task="classify"))

    yield "pendigits", read("pendigits/*.tra", "17"), read("pendigits/*.tes", "17")
    pixels, digits = load_digits(return_X_y=True)
    yield "scikit-learn's digits", *halves(table(pixels, digits[:, None], True))
    yield "wall-robot", *halves(read("wall-robot/*_4.data", "5"))
    yield "fruit-colour", *halves(read("fruit-colour/*.csv"))
    fans = neurogen.train(folder / "fan-vibration", Selection(), Options(window=200))
    yield "fan-vibration", *halves(fans.data)


def refused(training: Dataset, test: Dataset, unseen: int) -> list[float]:
    """The share of that class and of the others: as it is, and by confidence alone."""
    known = training[training.targets[:, 0] != unseen]
    data = table(known.inputs, known.targets - (known.targets > unseen), True)
    spec = train(data, Options(hidden="auto", unsure=60)).spec
    assert unseen or Model(spec).verify(data=data).passed
    is_new, shares = test.targets[:, 0] == unseen, []
    for it in (spec, spec.replace(head=spec.head.replace(regions=None))):
        none = Model(it).predict(test.inputs) == "unsure"
        shares += [none[is_new].mean(), none[~is_new].mean()]
    return shares


def main(folder: Path) -> None:
    print("| Refused, % | Unseen class | Others | By confidence alone: unseen | Others |")
    print("|---|---|---|---|---|")
    for name, training, test in sets(folder):
        shares = [refused(training, test, it) for it in range(len(training.labels))]
        found = " | ".join(f"{100 * it:.1f}" for it in np.mean(shares, axis=0))
        print(f"| {name} | {found} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
