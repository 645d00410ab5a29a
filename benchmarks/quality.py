"""Integer models against float ones, on public data. Usage: python benchmarks/quality.py FOLDER"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from backprop import backprop_accuracies
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from tables import Split, air_quality, iris, splits

from neurogen import Classifier, new
from neurogen.data.dataset import Dataset
from neurogen.ir.interpreter import Interpreter
from neurogen.metrics.rmse import rms
from neurogen.model.reference import Samples, replay
from neurogen.model.spec import ModelSpec
from neurogen.training.options import Options
from neurogen.training.pipeline import train
from neurogen.verifying.native import compiled_replay

FIRST_ROWS = 1000


def float_errors(data: Dataset, rule: str, rate: float, every: int) -> np.ndarray:
    """Least squares on the first rows, then the textbook's rule, sharing no code with neurogen."""
    x, y = data.inputs, data.targets[:, 0]
    z = np.c_[(x - x[:FIRST_ROWS].mean(0)) / x[:FIRST_ROWS].std(0), np.ones(len(x))]
    weights, errors = np.linalg.lstsq(z[:FIRST_ROWS], y[:FIRST_ROWS])[0], []
    covariance = (unit := np.eye(len(weights))) / 64
    for index, (row, target) in enumerate(zip(z[FIRST_ROWS:], y[FIRST_ROWS:], strict=True)):
        errors.append(target - weights @ row)
        if index % every:
            continue
        if rule == "rls":
            gain = covariance @ row / (1 + row @ covariance @ row)
            covariance = covariance - np.outer(gain, row @ covariance) + rate * unit
        else:
            gain = rate * row / (row @ row if rule == "nlms" else 1)
        weights += gain * errors[-1]
    return np.array(errors)


def drift(folder: Path) -> None:
    """rls with no rate is what `--learn auto` takes."""
    print("| Target | Rule | Float MAE | Compiled C | Every 23rd: float | Compiled C |")
    print("|---|---|---|---|---|---|")
    for target in ("CO(GT)", "NO2(GT)"):
        data = air_quality(folder, target)
        later = data[FIRST_ROWS:]
        for rule, rate in (("lms", 0.01), ("nlms", 0.3), ("rls", 0.03), ("rls", None)):
            cells = []
            for every in (1, 23):
                options = Options(learn=rule, rate=rate, reference_every=every)
                spec = train(data[:FIRST_ROWS], options).spec
                outputs = compiled_replay(spec, _samples(spec, later, every))
                ours = np.abs(spec.outputs.decode(outputs) - later.targets).mean()
                theirs = rate and np.abs(float_errors(data, rule, rate, every)).mean()
                cells += [f"{theirs:.4g}" if theirs else "", f"{ours:.4g}"]
            print(f"| {target} | {rule}{f' {rate}' * bool(rate)} | {' | '.join(cells)} |")


def calibration(folder: Path) -> None:
    print("| Curve | Degree | Points | Least squares | rls | Worst of 20 other orders |")
    print("|---|---|---|---|---|---|")
    for name, degree in (("thermistor", 3), ("infrared", 3), ("line", 1)):
        points, truth = (
            pd.read_csv(folder / f"calibration/{name}{it}.csv").to_numpy() for it in ("", "-truth")
        )
        ranges = {it: (own.min(), own.max()) for it, own in zip("xy", points.T, strict=True)}
        model = new(["x"], (), ["y"], Options(expand=degree, range=ranges))
        random, errors = np.random.default_rng(0), []
        for order in (points, *(random.permutation(points) for _ in range(20))):
            rows = _samples(model.spec, model.dataset(*np.vstack([order, truth]).T))
            rows.taught[len(order) :] = False
            found = model.spec.outputs.decode(compiled_replay(model.spec, rows))[len(order) :, 0]
            errors.append(rms(found - truth[:, 1]))
        best = rms(np.polynomial.Polynomial.fit(*points.T, degree)(truth[:, 0]) - truth[:, 1])
        cells = " | ".join(f"{it:.3g}" for it in (best, errors[0], max(errors[1:])))
        print(f"| {name} | {degree} | {len(points)} | {cells} |")


def _scikit_learn(data: Dataset, test: Dataset, seed: int) -> float:
    scaler, y = StandardScaler().fit(data.inputs), data.targets[:, 0]
    x, unseen = scaler.transform(data.inputs), scaler.transform(test.inputs)
    if data.labels:
        peer = MLPClassifier((16,), random_state=seed, max_iter=1000).fit(x, y)
        return 100 * peer.score(unseen, test.targets[:, 0])
    peer = MLPRegressor(hidden_layer_sizes=(16,), random_state=seed, max_iter=1000)
    predicted = peer.fit(x, (y - y.mean()) / y.std()).predict(unseen) * y.std() + y.mean()
    return np.sqrt(np.mean((predicted - test.targets[:, 0]) ** 2))


def frozen(tables: dict[str, Split]) -> None:
    print("| Table | Measure | scikit-learn | Float | Fixed point | Largest loss |")
    print("|---|---|---|---|---|---|")
    for name, (data, test) in tables.items():
        specs = [train(data, Options(hidden=[16], seed=seed), test).spec for seed in range(5)]
        scores = [spec.evaluation.frozen[0] for spec in specs]
        floats, fixed = np.transpose([(s.float_model, s.fixed_point) for s in scores])
        peer = np.median([_scikit_learn(data, test, seed) for seed in range(5)])
        loss = (
            f"{max(floats - fixed):.2f} points" if data.labels else f"{max(fixed / floats - 1):.2%}"
        )
        medians = " | ".join(
            f"{value:.4g}" for value in (peer, np.median(floats), np.median(fixed))
        )
        print(f"| {name} | {scores[0].metric} | {medians} | {loss} |")


def _samples(spec: ModelSpec, data: Dataset, every: int = 1) -> Samples:
    return Samples.of(spec, spec.inputs.encode(data.inputs)[0], data.targets, every)


def _accuracy_after(spec: ModelSpec, taught: Samples, test_set: Samples) -> float:
    interpreter = Interpreter(spec.program.state)
    if len(taught):
        replay(spec, taught, interpreter)
    answers = interpreter.call(spec.program.functions["learner_classify"], test_set.inputs)
    return 100 * np.mean(answers == test_set.targets)


def _swapped(samples: Samples) -> Samples:
    labels = np.where(samples.targets < 2, 1 - samples.targets, samples.targets)
    return Samples(samples.inputs, labels, samples.taught)


def teaching(tables: dict[str, Split]) -> None:
    print("| Table | Hidden | Rule | Before | 5,000 rows | 20 of a class | Labels swapped |")
    print("|---|---|---|---|---|---|---|")
    for name, (data, test) in tables.items():
        for hidden, rule in [(h, r) for h in (0, 16) for r in ("lms", "nlms") if data.labels]:
            spec = train(data, Options(hidden=[hidden] * bool(hidden), learn=rule), test).spec
            known, test_set = _samples(spec, data), _samples(spec, test)
            in_order = known[np.arange(5000) % len(known)]
            shuffled = known[np.random.default_rng(1).integers(len(known), size=5000)]
            bursts = [known[known.targets[:, 0] == c][-20:] for c in range(len(data.labels))]
            figures = (
                _accuracy_after(spec, known[:0], test_set),
                min(_accuracy_after(spec, rows, test_set) for rows in (in_order, shuffled)),
                min(_accuracy_after(spec, rows, test_set) for rows in bursts),
                _accuracy_after(spec, _swapped(shuffled), _swapped(test_set)),
            )
            cells = " | ".join(f"{figure:.1f}" for figure in figures)
            print(f"| {name} | {hidden} | {rule} {spec.rule.rate:g} | {cells} |")


def sonar(folder: Path) -> None:
    table = pd.read_csv(folder / "sonar/sonar.csv", header=None)
    x, y = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy(str)
    folds = [np.arange(len(x)) % 13 == fold for fold in range(13)]
    print("| Sonar | Float | Integers |\n|---|---|---|")
    for title, options in (
        ("no hidden layer", {}),
        ("12 hidden", {"hidden": 12}),
        ("12 hidden, by backprop", {"hidden": 12, "rule": "backprop"}),
    ):
        right = np.zeros(2)
        for held in folds:
            fitted = Classifier(**options).fit(x[~held], y[~held])
            right += [np.sum(m.predict(x[held]) == y[held]) for m in (fitted, fitted.to_model())]
        print(f"| {title} | {' | '.join(f'{100 * n / len(x):.1f}' for n in right)} |")


def backprop(tables: dict[str, Split]) -> None:
    print(
        "| Table | Shape | Epochs | Float | Compiled C | Largest gap |\n|---|---|---|---|---|---|"
    )
    for name, split, hidden, epochs in (
        ("digits", tables["digits"], 16, 3),
        ("iris", iris(), 8, 30),
        ("pendigits", tables["pendigits"], 16, 3),
    ):
        runs = np.array([backprop_accuracies(*split, hidden, epochs, seed) for seed in range(5)])
        shape = f"{len(split[0].input_names)}-{hidden}-{len(split[0].labels)}"
        means = " | ".join(f"{mean:.2f}" for mean in runs.mean(axis=0))
        print(f"| {name} | {shape} | {epochs} | {means} | {np.abs(np.diff(runs)).max():.2f} |")


def prototypes(folder: Path) -> None:
    files = sorted((folder / "fruit-colour").glob("*.csv"))
    options = Options(range={"": (0, 1)})
    model = new(["Red", "Green", "Blue"], [file.stem for file in files], (), options)
    rows = _samples(model.spec, model.read(files, targets=True))
    members = [np.flatnonzero(rows.targets == c) for c in range(len(files))]

    def accuracy(taught: np.ndarray) -> float:
        ordered = rows[np.r_[taught, np.delete(np.arange(len(rows)), taught)]]
        ordered.taught[len(taught) :] = False
        return 100 * np.mean(
            (compiled_replay(model.spec, ordered) == ordered.targets)[len(taught) :]
        )

    random = np.random.default_rng(0)
    draws = [accuracy(np.ravel([random.permutation(m)[:10] for m in members])) for _ in range(20)]
    print("| Ten rows of each fruit | Accuracy on the rest |\n|---|---|")
    print(f"| at random, 20 draws | median {np.median(draws):.1f}, least {min(draws):.1f} |")
    print(f"| the first of each file | {accuracy(np.ravel([m[:10] for m in members])):.1f} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's notes on convergence
    data_folder = Path(sys.argv[1])
    for on_files in (drift, calibration, sonar, prototypes):
        on_files(data_folder)
        print()
    for on_tables in (backprop, teaching, frozen):
        on_tables(splits(data_folder))
        print()
