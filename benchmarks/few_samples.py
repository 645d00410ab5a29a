"""Classes taught from a few samples. Usage: python benchmarks/few_samples.py FOLDER"""

import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd

import neurogen
from neurogen import Model, Options, Selection
from neurogen.data.dataset import Dataset
from neurogen.model.reference import Samples
from neurogen.verifying.native import compiled_replay

WINDOW, FEW = 200, 5
AUTO = {"learn": "auto", "boards": ["uno"]}


def _samples(model: Model, data: Dataset, every: int = 1) -> Samples:
    return Samples.of(model.spec, model.spec.codes(data.inputs), data.targets, every)


def _joined(*parts: Samples) -> Samples:
    return Samples(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))


def _right(model: Model, taught: Samples, test: Samples, recalibrate: bool = False) -> np.ndarray:
    """100 for each test row that the compiled C has right, once it has been taught."""
    rows = _joined(taught, Samples(test.inputs, test.targets, np.zeros(len(test), bool)))
    answers = compiled_replay(model.spec, rows, recalibrate=recalibrate)
    return 100 * (answers == rows.targets)[len(taught) :, 0]


def _put_on_again(model: Model, taught: Samples, test: Samples) -> list[float]:
    ways = (taught[:0], False), (taught, False), (taught, True)
    return [_right(model, rows, test, recalibrate).mean() for rows, recalibrate in ways]


def _turned(model: Model, recording: Path, turn: int) -> tuple[Samples, Samples]:
    """The first windows of each class, and all the others, with the channels moved round."""
    table = pd.read_csv(recording, sep="\t").dropna()
    holds = table.groupby((table["class"].diff() != 0).cumsum())
    windows = _joined(
        *(
            _samples(
                model, model.dataset(np.roll(it.iloc[:, 1:9], turn, 1), it["class"].astype(int))
            )
            for _, it in holds
            if it["class"].iloc[0]
        )
    )
    first = np.concatenate([np.flatnonzero(windows.targets == c)[:FEW] for c in range(6)])
    return windows[first], windows[np.delete(np.arange(len(windows)), first)]


def band(folder: Path) -> None:
    print("| EMG | Frozen | Taught | Recalibrated and taught |\n|---|---|---|---|")
    options, turned = Options(window=WINDOW, hidden="auto", **AUTO), folder / "emg-turned"
    model = neurogen.train(turned / "first", Selection(), options).model
    parts = (_samples(model, model.read(turned / it, targets=True)) for it in ("teach", "rest"))
    rows = {"turned by one electrode": _put_on_again(model, *parts)}
    runs, marked = [], Selection(targets=["class"], task="classify", ignore_labels=["0"])
    for first, second in ("12", "21"):
        model = neurogen.train(folder / f"emg/{first}.txt", marked, options).model
        others = (_turned(model, folder / f"emg/{second}.txt", turn) for turn in range(1, 8))
        runs += [_put_on_again(model, *parts) for parts in others]
    rows["each recording and turn: mean"] = np.mean(runs, axis=0)
    rows["the same: least"] = np.min(runs, axis=0)
    for title, figures in rows.items():
        print(f"| {title} | {' | '.join(f'{it:.1f}' for it in figures)} |")


def added_digits(folder: Path) -> None:
    files = [folder / f"pendigits/pendigits.{it}" for it in ("tra", "tes")]
    random, runs = np.random.default_rng(0), []
    for pair in np.arange(10).reshape(5, 2):
        added = [*map(str, pair)]
        others = Selection(targets=["17"], task="classify", ignore_labels=added)
        model = neurogen.train(
            files[0], others, Options(hidden=[32], add_labels=added, **AUTO)
        ).model
        known, test = (_samples(model, model.read(it, targets=True)) for it in files)
        members, is_new = (
            [np.flatnonzero(known.targets == it) for it in pair],
            np.isin(test.targets[:, 0], pair),
        )
        draws = (np.ravel([random.permutation(it)[:FEW] for it in members]) for _ in range(5))
        before = _right(model, known[:0], test)
        after = np.mean([_right(model, known[it], test) for it in draws], axis=0)
        runs.append([before[~is_new].mean(), after[~is_new].mean(), after[is_new].mean()])
    print("| pendigits | Old, before | Old, after | Added |\n|---|---|---|---|")
    print(f"| two digits added | {' | '.join(f'{it:.1f}' for it in np.mean(runs, axis=0))} |")


def gas_drift(folder: Path) -> None:
    print("| gas-drift | Accuracy |\n|---|---|")
    options = Options(hidden="auto", **AUTO)
    model = neurogen.train(
        folder / "gas-drift/first.csv", Selection(targets=["gas"]), options
    ).model
    later = _samples(model, model.read(folder / "gas-drift/later.csv", targets=True), 20)
    accuracy = 100 * np.mean(compiled_replay(model.spec, later) == later.targets)
    print(f"| {model.spec.rule.name}, with a label on every 20th row | {accuracy:.1f} |")


if __name__ == "__main__":
    for job in (band, added_digits, gas_drift):
        job(Path(sys.argv[1]))
        print()
