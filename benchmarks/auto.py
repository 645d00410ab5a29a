"""`build` with no model options, against scikit-learn. Usage: python benchmarks/auto.py FOLDER"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurogen import Model, Selection
from neurogen.data.dataset import Dataset, read_training

TABLES = {
    "occupancy": ("datatraining.txt", "Occupancy", "classify", "datatest.txt", "datatest2.txt"),
    "ccpp": ("Folds5x2_pp.csv", "PE", "regress"),
    "wine-quality": ("winequality-red.csv", "quality", "regress"),
    "banknote": ("banknote_authentication.csv", "5", "classify"),
    "wall-robot": ("sensor_readings_4.data", "5", "classify"),
    "pendigits": ("pendigits.tra", "17", "classify", "pendigits.tes"),
    "fruit-colour": ("", "", "classify"),
}


def score(answers: np.ndarray, test_set: Dataset) -> float:
    errors = answers.astype(float) - test_set.targets[:, 0]
    return 100 * np.mean(errors == 0) if test_set.labels else np.mean(errors**2) ** 0.5


def built(data: Dataset, task: str) -> tuple[Model, float]:
    with tempfile.TemporaryDirectory() as scratch:
        pd.DataFrame(np.c_[data.inputs, data.targets]).add_prefix("c").to_csv(
            Path(scratch, "log.csv"), index=False
        )
        target, start = str(len(data.input_names) + 1), time.perf_counter()
        command = "build", "log.csv", "--target", target, "--task", task, "-o", "out", "--json"
        done = subprocess.run(
            [sys.executable, "-m", "neurogen", *command],
            cwd=scratch,
            capture_output=True,
            check=True,
        )
        assert json.loads(done.stdout)["verified"]
        return Model.load(Path(scratch, "out")), time.perf_counter() - start


def main(folder: Path) -> None:
    print(
        "| Table | Linear | 16 hidden | neurogen | Its shape | Seconds |\n|---|---|---|---|---|---|"
    )
    for name, (file, target, task, *tests) in TABLES.items():
        selection = Selection([target] * bool(target), task=task)
        data, *test_sets = (read_training([folder / name / it], selection) for it in (file, *tests))
        if not test_sets:
            held = np.arange(len(data)) % 4 == 3
            data, test_sets = data[~held], [data[held]]
        peers = (
            LogisticRegression(max_iter=3000),
            MLPClassifier(16, random_state=0, max_iter=3000),
        )
        if task == "regress":
            peers = (
                LinearRegression(),
                MLPRegressor(hidden_layer_sizes=16, random_state=0, max_iter=3000),
            )
        ours, seconds = built(data, task)
        models = [
            *(
                make_pipeline(StandardScaler(), it).fit(data.inputs, data.targets[:, 0])
                for it in peers
            ),
            ours,
        ]
        cells = [
            " and ".join(
                f"{score(it.predict(test_set.inputs), test_set):.4g}" for test_set in test_sets
            )
            for it in models
        ]
        print(f"| {name} | {' | '.join(cells)} | {ours.spec.shape} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
