"""The models and rows that benchmarks/targets.py times."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory
from signals import Pickup
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from spectra import DECIBELS, KINDS, extreme_frames, in_blocks, typical_frames

import neurogen
from neurogen.data.dataset import Dataset
from neurogen.training.pipeline import train
from neurogen.verifying.protocol import Batch

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "neurogen-benchmarks")
cached = Memory(CACHE, verbose=0).cache
TAPS, RATE = 32, 0.5


@dataclass(frozen=True)
class Workload:
    model: neurogen.Model
    call: str
    rows: Dataset | None = None
    source: MLPClassifier | None = None
    """A float network of the same shape, for the peers."""
    batches: list[Batch] | None = None
    """The calls to time, if not those of `verify`."""


def table(x: np.ndarray, y: np.ndarray, classes: bool = True) -> Dataset:
    y = np.c_[y].astype(float)
    names = [f"x{i}" for i in range(x.shape[1])], [f"y{i}" for i in range(y.shape[1])]
    return Dataset(*names, x, y, [str(int(it)) for it in np.unique(y)] if classes else [])


@cached
def _fitted(name: str, hidden: int, activation: str) -> tuple[MLPClassifier, list[np.ndarray]]:
    x, y = (load_digits if name == "digits" else load_iris)(return_X_y=True)
    x = x / 16 if name == "digits" else scale(x)
    split = train_test_split(x, y, test_size=0.3, stratify=y, random_state=0)
    network = MLPClassifier((hidden,), activation=activation, random_state=0, max_iter=3000)
    return network.fit(split[0], split[2]), split


def _imported(name: str, hidden: int, activation: str) -> Workload:
    """Only scikit-learn's fit is cached, so that a change to importing shows at once."""
    source, (x, x_test, _, y_test) = _fitted(name, hidden, activation)
    model = neurogen.from_sklearn(source, x)
    lost = source.score(x_test, y_test) - np.mean(model.predict(x_test).astype(int) == y_test)
    assert lost <= 0.005, f"{name} lost {lost:.2%} of its accuracy"
    return Workload(model, "classify", table(x_test, y_test), source)


def _learner(name: str, hidden: int) -> Workload:
    source, (x, x_test, y, y_test) = _fitted(name, hidden, "logistic")
    options = neurogen.Options(
        hidden=[hidden],
        activation="sigmoid",
        rule="backprop",
        learn="backprop",
        rate=RATE,
        epochs=1,
    )
    model = neurogen.Model(train(table(x, y), options).spec)
    return Workload(model, "learner_teach", table(x_test, y_test), source)


def _least_squares(*, trained: bool) -> Workload:
    """Eight correlated inputs, whose weights drift."""
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, 8)) @ (np.eye(8) + 0.3)
    weights = random.normal(size=8) + np.cumsum(random.normal(0, 0.01, x.shape), axis=0)
    log = table(x, (x * weights).sum(axis=1) + random.normal(0, 0.3, len(x)), classes=False)
    if trained:
        model = neurogen.Model(train(log[:500], neurogen.Options(learn="rls")).spec)
    else:
        options = neurogen.Options(range={"": (-8, 8), "y0": (-30, 30)})
        model = neurogen.new(log.input_names, targets=log.target_names, options=options)
    return Workload(model, "learner_update", log[500:])


def _on_24_bits(rate: float | None) -> Workload:
    """Six inputs whose every count matters, so that the formats have 32 bits."""
    random = np.random.default_rng(0)
    x = np.rint(random.normal(0, 200_000, (600, 6)))
    log = table(x + 8e6, x @ random.normal(size=6) / 1e5 + random.normal(0, 1e-4, len(x)), False)
    options = neurogen.Options(
        learn="nlms", rate=rate, resolution=dict.fromkeys(log.input_names, 1)
    )
    return Workload(neurogen.Model(train(log[:500], options).spec), "learner_update", log[500:])


def adaptive_filter(rule: str, taps: int = TAPS) -> Workload:
    return Workload(neurogen.adaptive_filter(taps=taps, rule=rule, name="co"), "filter")


def _on_raw_counts(rule: str) -> Workload:
    model, log = adaptive_filter(rule).model, Pickup.of(60)
    return Workload(model, "filter", model.dataset(log.reference, log.desired))


def _spectrum() -> Workload:
    """Blocks of 256 samples, to 16 bands. The worst case is also over extreme ones."""
    typical = np.vstack([typical_frames(kind, it, 256) for kind in KINDS for it in DECIBELS])
    log = table(typical.reshape(-1, 1).astype(float), np.arange(2).repeat(typical.size // 2))
    options = neurogen.Options(window=256, features=["spectrum"], frame=256, bands=16, hidden=[])
    spec, each = train(log, options).spec, {"typical": typical, "extreme": extreme_frames(256)}
    calls = [
        it for kind in each for it in in_blocks(spec, kind, each[kind].reshape(-1, 1), 256, 256)
    ]
    return Workload(neurogen.Model(spec), "stream_push_pcm", batches=calls)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "lms32": partial(adaptive_filter, "lms"),
    "nlms32": partial(adaptive_filter, "nlms"),
    "lms32-raw": partial(_on_raw_counts, "lms"),
    "nlms32-raw": partial(_on_raw_counts, "nlms"),
    "digits": partial(_imported, "digits", 16, "relu"),
    "iris": partial(_imported, "iris", 8, "logistic"),
    "learn-small": partial(_learner, "iris", 8),
    "learn-large": partial(_learner, "digits", 16),
    "rls": partial(_least_squares, trained=True),
    "rls-new": partial(_least_squares, trained=False),
    "wide": partial(_on_24_bits, 0.1),
    "wide-guarded": partial(_on_24_bits, None),
    "spectrum": _spectrum,
}
