"""Score scikit-learn models beside their imports, on rows that neither has seen.

python benchmarks/imports.py DATA_FOLDER [SEEDS]
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import linear_model as linear
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from tables import splits

import neurogen


def sources(classifies: bool, seed: int) -> dict[str, object]:
    mlp = {"hidden_layer_sizes": (16,), "random_state": seed, "max_iter": 300}
    if not classifies:
        return {
            "relu": make_pipeline(StandardScaler(), MLPRegressor(**mlp, solver="lbfgs")),
            "linear": linear.LinearRegression(),
        }
    return {
        "relu": make_pipeline(StandardScaler(), MLPClassifier(**mlp)),
        "tanh": make_pipeline(MinMaxScaler(), MLPClassifier(**mlp, activation="tanh")),
        "unscaled relu": MLPClassifier(**mlp),
        "logistic": make_pipeline(StandardScaler(), linear.LogisticRegression()),
        "perceptron": linear.Perceptron(random_state=seed),
    }


def score(answers: np.ndarray, truth: np.ndarray, classifies: bool) -> float:
    errors = answers.astype(float) - truth
    return 100 * np.mean(errors == 0) if classifies else np.sqrt(np.mean(errors**2))


def main(folder: str, seeds: str = "1") -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("table, model, seed, source, imported, input bits, seconds")
    for table, (train, test) in splits(Path(folder)).items():
        classifies = bool(train.labels)
        for seed in range(int(seeds)):
            for name, source in sources(classifies, seed).items():
                source.fit(train.inputs, train.targets[:, 0])
                start = time.perf_counter()
                model = neurogen.from_sklearn(source, train.inputs)
                seconds = time.perf_counter() - start
                before, after = (
                    score(each.predict(test.inputs), test.targets[:, 0], classifies)
                    for each in (source, model)
                )
                bits = model.spec.inputs.bits
                print(f"{table}, {name}, {seed}, {before:.4f}, {after:.4f}, {bits}, {seconds:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
