"""Default learners, on wrong samples and real changes. Usage: python benchmarks/guards.py FOLDER"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import measure, print_heading, print_row
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import scale
from tables import air_quality
from workloads import Workload, table

import neurogen
from neurogen import Model, Options, Selection
from neurogen.data.dataset import Dataset
from neurogen.model.reference import Samples
from neurogen.model.spec import ModelSpec
from neurogen.training.pipeline import train
from neurogen.verifying.native import compiled_replay

CPUS = "avr", "cortex-m0", "cortex-m4", "rv32"
DRAWS = 10


def score(spec: ModelSpec, taught: Dataset, test: Dataset, recalibrate: bool = False) -> float:
    """The accuracy or RMSE of the compiled C, after it is taught."""
    inputs, targets = np.r_[taught.inputs, test.inputs], np.r_[taught.targets, test.targets]
    rows = Samples.of(spec, spec.inputs.encode(inputs)[0], targets)
    rows.taught[len(taught) :] = False
    results = compiled_replay(spec, rows, recalibrate=recalibrate)[len(taught) :]
    return float(spec.head.metric.score(spec.head.answers(results), test.targets)[0])


def with_input(data: Dataset, column: int, values: np.ndarray | float) -> Dataset:
    inputs = data.inputs.copy()
    inputs[:, column] = values
    return replace(data, inputs=inputs)


def both(spec: ModelSpec) -> tuple[ModelSpec, ModelSpec]:
    return spec, spec.replace(rule=spec.rule.textbook)


def worst(spec: ModelSpec, cases: list[Dataset], test: Dataset) -> str:
    pick, digits = (min, 1) if spec.labels else (max, 2)
    ours, plain = (pick(score(it, case, test) for case in cases) for it in both(spec))
    return f"{ours:.{digits}f} ({plain:.{digits}f})"


def bursts(data: Dataset, length: int) -> list[Dataset]:
    return [data[i : i + length] for i in np.linspace(0, len(data) - length, DRAWS, dtype=int)]


def quantities(folder: Path) -> None:
    data = air_quality(folder, "CO(GT)")[:1000]
    shuffled = np.random.default_rng(0).permutation(len(data))
    shifted = replace(data, targets=data.targets + 3)
    replaced = with_input(data, 1, 1.2 * data.inputs[:, 1] + 200)
    titles = "A typo", "3 typos", "An input at -127", "3 of those", "A step, after 10"
    print_heading("Rule", "Before", *titles, "New sensor", "Recalibrated")
    for name, options in (
        ("nlms", Options(learn="nlms")),
        ("lms", Options(learn="lms")),
        ("bias", Options(adapt="bias")),
        ("backprop", Options(learn="backprop", hidden=[8])),
    ):
        spec, columns = train(data, options).spec, range(len(data.input_names))
        typos = [[replace(it, targets=10 * it.targets) for it in bursts(data, n)] for n in (1, 3)]
        wild = [[with_input(bursts(data, n)[c], c, -127) for c in columns] for n in (1, 3)]
        cells = [worst(spec, cases, data) for cases in (*typos, *wild)]
        cells.append(worst(spec, [shifted[shuffled[:10]]], shifted))
        cells += [
            f"{score(spec, replaced[shuffled[:5]], replaced, it):.2f}" for it in (False, True)
        ]
        print_row(f"{name} {spec.rule.rate:g}", f"{score(spec, data[:0], data):.2f}", *cells)


def classes(folder: Path) -> None:
    files = sorted((folder / "fruit-colour").glob("*.csv"))
    print_heading("Rule", "Before", "3 wrong labels", "An input at -127")
    for rule in ("nlms", "lms", "perceptron"):
        training = neurogen.train(files, Selection(), Options(learn=rule))
        spec, data = training.spec, training.data
        wrong = [replace(it, targets=(it.targets + 1) % 3) for it in bursts(data, 3)]
        wild = [with_input(it, i % 3, -127) for i, it in enumerate(bursts(data, 1))]
        cells = (worst(spec, cases, data) for cases in (wrong, wild))
        print_row(f"{rule} {spec.rule.rate:g}", f"{score(spec, data[:0], data):.1f}", *cells)


def rare_labels(folder: Path) -> None:
    options = Options(learn="nlms", reference_every=20)
    model = neurogen.train(
        folder / "gas-drift/first.csv", Selection(targets=["gas"]), options
    ).model
    spec, later = model.spec, model.read(folder / "gas-drift/later.csv", targets=True)
    inputs, found = spec.inputs.encode(later.inputs)[0], []
    for first in range(20):
        rows = Samples.of(spec, inputs[first:], later.targets[first:], 20)
        found.append(100 * np.mean(compiled_replay(spec, rows) == rows.targets))
    print_heading("gas-drift", "From the first row", "Mean of the 20 starts", "Least")
    figures = found[0], np.mean(found), min(found)
    print_row(f"nlms {spec.rule.rate:g}", *(f"{it:.1f}" for it in figures))


def speed() -> None:
    print_heading("Every label wrong", *CPUS)
    for load, hidden, scaled in ((load_iris, 8, scale), (load_digits, 16, np.asarray)):
        x, y = load(return_X_y=True)
        data = table(scaled(x), y)
        spec = train(data, Options(hidden=[hidden], activation="sigmoid", learn="backprop")).spec
        rows = data[np.random.default_rng(0).permutation(len(data))[:150]]
        wrong = replace(rows, targets=(rows.targets + 1) % len(data.labels))
        runs = [
            measure(Workload(Model(it), "learner_teach", wrong), CPUS, "-Os") for it in both(spec)
        ]
        counts = ([it[cpu].cycles or it[cpu].instructions for it in runs] for cpu in CPUS)
        print_row(spec.shape, *(f"{ours:,} ({plain:,})" for ours, plain in counts))


if __name__ == "__main__":
    for show in (quantities, classes, rare_labels):
        show(Path(sys.argv[1]))
        print()
    speed()
