"""Filters, windows, lags and anomalies, all through the compiled C.

Usage: python benchmarks/signals.py [FOLDER]   (FOLDER holds the public data)
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.linalg import solve_triangular
from scipy.signal import detrend, lfilter
from sklearn.linear_model import LinearRegression

import neurogen
from neurogen import Model, Options, Selection
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.data.dataset import Dataset, read_training
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference as integers
from neurogen.model.state import starting_from
from neurogen.toolchains.host import Host
from neurogen.training.pipeline import train

FILTERS = [
    ("lms", 0.1, 8192, 33),
    ("lms", 0.01, 8192, 33),
    ("lms", 0.002, 8192, 33),
    ("nlms", 0.1, 8192, 33),
    ("nlms", 0.01, 8192, 33),
    ("lms", 0.1, 512, 4),
    ("nlms", 0.01, 512, 4),
]
STREAM_DRIVER = """
#include "model.h"
#include "test-port.h"
PORT_MAIN {
    static model_stream_t stream;
    PORT_OPEN();
    for (;;) {
        float sample[MODEL_CHANNELS], answers[MODEL_OUTPUTS];
        model_input_t in[MODEL_INPUTS];
        model_output_t out[MODEL_OUTPUTS];
        receive(sample, sizeof sample);
        if (model_stream_push(&stream, sample, in)) {
            model_predict(in, out);
            model_decode(out, answers);
#ifdef MODEL_CLASSES
            answers[0] = (float)model_classify(in);
#endif
            reply(answers, sizeof *answers);
        }
    }
}
"""


def filtered(model: Model, reference: np.ndarray, desired: np.ndarray | None = None) -> np.ndarray:
    return model.replay(model.dataset(reference, desired), on="host").values[:, 0]


def streamed(model: Model, recordings: list[np.ndarray]) -> np.ndarray:
    """Push raw samples through the C. Return each class index, or each first output."""
    gap = np.full((1, recordings[0].shape[1]), np.nan)  # This starts the stream afresh.
    samples = np.vstack([part for recording in recordings for part in (recording, gap)])
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch, "library"), source_files(model.spec))
        driver = STREAM_DRIVER.replace("model", model.spec.name).replace(
            "MODEL", model.spec.name.upper()
        )
        request = samples.astype("f4").tobytes()
        return np.frombuffer(
            Host(Path(scratch)).run(Path(scratch, "library"), driver, request), "f4"
        )


def counts(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), -32768, 32767)


def decibels(part: np.ndarray, whole: np.ndarray) -> float:
    return float(10 * np.log10(np.mean(np.abs(part) ** 2) / np.mean(np.abs(whole) ** 2)))


def identification(
    level: float | np.ndarray, noise: float, samples: int, seed: int = 0
) -> list[np.ndarray]:
    """A reference, what a random 32-tap system of norm 0.5 makes of it, and that with noise."""
    random = np.random.default_rng(seed)
    system = random.normal(size=32)
    reference = counts(random.normal(0, level, samples))
    clean = lfilter(0.5 * system / np.linalg.norm(system), 1, reference)
    return [reference, clean, counts(clean + random.normal(0, noise, samples))]


def in_float(rule: str, rate: float, reference: np.ndarray, desired: np.ndarray) -> np.ndarray:
    """The same filter in float64, exactly, by a triangular solve for each block."""
    lines = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(31), reference] / 32768, 32)
    weights, estimates = np.zeros(32), []
    for start in range(0, len(lines), 64):
        x, d = lines[start : start + 64], desired[start : start + 64]
        energy = (
            32 * (256 / 32768) ** 2 + (x * x).sum(axis=1, keepdims=True) if rule == "nlms" else 1
        )
        steps = x * (rate / energy)
        errors = solve_triangular(x @ steps.T, d - x @ weights, lower=True, unit_diagonal=True)
        weights = weights + errors @ steps
        estimates.append(d - errors)
    return counts(np.concatenate(estimates))


def excess_errors(rule: str, rate: float, level: float, noise: float) -> tuple[float, float]:
    """In float64 and in the C, over the last 50,000 of 400,000 samples."""
    reference, clean, desired = identification(level, noise, 400_000)
    ours = filtered(neurogen.adaptive_filter(32, rule, rate), reference, desired)
    exact = in_float(rule, rate, reference, desired)
    return tuple(decibels((it - clean)[-50_000:], clean[-50_000:]) for it in (exact, ours))


def taught(model: Model, reference: np.ndarray, desired: np.ndarray) -> Model:
    """The filter with the weights that these samples leave, by the integer reference."""
    interpreter, codes = Interpreter(model.spec.program.state), reference.astype(int)[:, None]
    integers.replay(
        model.spec, integers.Samples.of(model.spec, codes, desired[:, None]), interpreter
    )
    return Model(starting_from(model.spec, interpreter.memory))


def after_a_lull(epsilon: int = 256) -> float:
    """nlms's error once 20,000 samples of noise have drowned a 2-count reference."""
    levels = np.repeat([8192, 2], [5000, 20_000])
    reference, clean, desired = identification(levels, 33, len(levels))
    model = taught(neurogen.adaptive_filter(32, "nlms", 0.1, epsilon=epsilon), reference, desired)
    return decibels(model.predict(reference[:5000]) - clean[:5000], clean[:5000])


def filter_quality() -> None:
    print("| Rule, rate; input and noise RMS | float64, dB | Compiled C, dB |\n|---|---|---|")
    for rule, rate, level, noise in FILTERS:
        exact, ours = excess_errors(rule, rate, level, noise)
        print(f"| {rule} {rate}; {level}, {noise} | {exact:.1f} | {ours:.1f} |")
    print(
        f"\nAfter a lull: {after_a_lull():.1f} dB, and {after_a_lull(1):.1f} dB with --epsilon 1."
    )


@dataclass(frozen=True)
class Pickup:
    """Two simulated ADC inputs: noise alone, and a tone with some of that noise."""

    reference: np.ndarray
    desired: np.ndarray
    wanted: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(
        cls,
        swing: float | np.ndarray,
        offsets: tuple = (512, 512),
        samples: int = 10_000,
        tone: float | None = None,
    ) -> "Pickup":
        """`swing` is the reference's RMS. The tone's amplitude is half its most, unless given."""
        source = np.random.default_rng(0).normal(0, swing, samples)
        noise = lfilter([0.1, 0.55, -0.35, 0.15], 1, source)
        wanted = (tone or np.max(swing) / 2) * np.sin(2 * np.pi * np.arange(samples) / 170)
        return cls(counts(source + offsets[0]), counts(wanted + noise + offsets[1]), wanted, noise)

    def score(self, model: Model, part: slice = slice(-5000, None)) -> tuple[float, float]:
        """The share of the tone that survives, and the change in the noise in dB."""
        cleaned = (self.desired - filtered(model, self.reference, self.desired))[part]
        wanted = self.wanted[part]
        return np.polyfit(wanted, cleaned, 1)[0], decibels(
            detrend(cleaned - wanted), self.noise[part]
        )

    def centred(self) -> "Pickup":
        """As the textbook's filter needs it: with no offsets, and at a quarter of full scale."""
        reference, desired = detrend([self.reference, self.desired])
        signals = np.array([reference, desired, self.wanted, self.noise]) * 8192 / reference.std()
        return Pickup(*counts(signals))


RAW = {
    "10 bits, swing 60": Pickup.of(60),
    "12 bits, swing 4, unlike offsets": Pickup.of(4, (2048, 700)),
    "16 bits, swing 20, near both ends": Pickup.of(20, (32000, -32000)),
    "16 bits, swing 7,000": Pickup.of(7000, (3000, -3000)),
    "10 bits, swing 30, both drifting by 100": Pickup.of(
        30, np.linspace([400, 600], [500, 500], 10_000).T
    ),
}


def raw_counts() -> None:
    default, textbook = neurogen.adaptive_filter(32), neurogen.adaptive_filter(32, "nlms", 0.1)
    print("\n| Inputs | Default | nlms 0.1 | nlms 0.1, centred and scaled |\n|---|---|---|---|")
    for name, log in RAW.items():
        scores = log.score(default), log.score(textbook), log.centred().score(textbook)
        print(f"| {name} |", *(f"{share:.0%}, {noise:.1f} dB |" for share, noise in scores))


def band_change(before: np.ndarray, after: np.ndarray, low: float, high: float) -> float:
    """At 1,000 samples a second, once two seconds have passed."""
    spectra = [
        np.fft.rfft((it[2000:] - it[2000:].mean()) * np.hanning(len(it) - 2000))
        for it in (after, before)
    ]
    hertz = np.fft.rfftfreq(len(before) - 2000, 1e-3)
    return decibels(*(it[(hertz >= low) & (hertz <= high)] for it in spectra))


def hum(folder: Path) -> None:
    ecg = np.loadtxt(folder / "ecg-50hz/ecg50hz.dat")
    print("\n| Harmonics | 49 to 51 Hz, dB | 1 to 40 Hz, dB |\n|---|---|---|")
    for harmonics in (1, 3, 5):
        cleaned = filtered(neurogen.hum_canceller(50, 1000, harmonics, 0.01), ecg)
        mains, signal = band_change(ecg, cleaned, 49, 51), band_change(ecg, cleaned, 1, 40)
        print(f"| {harmonics} | {mains:.1f} | {signal:.3f} |")


def centred(log):
    return replace(
        log,
        inputs=np.vstack([log.inputs[it] - log.inputs[it].mean(axis=0) for it in log.recordings()]),
    )


def held_out_accuracy(log, window: int) -> tuple[float, Model]:
    """Train without every fourth recording, and push those through the C."""
    held = log.recording_ids % 4 == 3
    model = Model(train(log[~held], Options(window=window)).spec)
    recordings = log[held].recordings()
    answers = streamed(model, [log[held].inputs[it] for it in recordings])
    truths = [log[held].targets[it.start, 0] for it in recordings]
    return 100 * float(np.mean(answers == truths)) if len(answers) == len(truths) else 0, model


def windows(folder: Path) -> None:
    gestures = read_training([folder / "imu-punch-uppercut"], Selection())
    accuracy, model = held_out_accuracy(gestures, 119)
    random = np.random.default_rng(0)
    poses = random.normal(size=(200, 3))
    poses = np.c_[
        poses / np.linalg.norm(poses, axis=1, keepdims=True), random.normal(0, 3, (200, 3))
    ]
    rest = [pose + random.normal(0, [0.01] * 3 + [1] * 3, (238, 6)) for pose in poses]
    false = len(streamed(model, rest))
    print(f"\nGestures: {accuracy:.1f}%, and {false} in 200 simulated poses at rest.")
    fans = read_training([folder / "fan-vibration"], Selection())
    as_saved, without_mean = (held_out_accuracy(log, 200)[0] for log in (fans, centred(fans)))
    print(f"Fans: {as_saved:.1f}%, and {without_mean:.1f}% with each recording's mean removed.")


def anomalies(folder: Path) -> None:
    logs = {
        it.name: read_training([it], Selection(task="anomaly"))
        for it in sorted((folder / "fan-vibration").iterdir())
    }
    normal, columns = "fan_0_low_0_weight", []
    for prepare in (lambda log: log, centred):
        test_sets = {name: prepare(log) for name, log in logs.items()}
        first = test_sets[normal].recording_ids <= 30
        model = Model(train(test_sets[normal][first], Options(window=200)).spec)
        test_sets[normal] = test_sets[normal][~first]
        flags = (
            streamed(model, [log.inputs[it] for it in log.recordings()])
            for log in test_sets.values()
        )
        columns.append([f"{it.sum():.0f} of {len(it)}" for it in flags])
    print("\n| Flagged | As saved | Mean removed |\n|---|---|---|")
    for row in zip(logs, *columns, strict=True):
        print(f"| {' | '.join(row)} |")


def forecast(folder: Path) -> None:
    log = read_training([folder / "gas-furnace/gas-furnace.csv"], Selection(["CO2"], history=True))
    model = Model(train(log[:148], Options(lags=5, hidden=())).spec)
    errors = streamed(model, [log.inputs[143:-1]]) - log.targets[148:, 0]
    ours, repeated = (np.mean(it**2) ** 0.5 for it in (errors, np.diff(log.targets[147:, 0])))
    print(f"\nGas furnace: RMSE {ours:.3f}, and {repeated:.3f} by the last value.")


def horizons(folder: Path) -> None:
    def read(file: str, target: str, *inputs: str) -> Dataset:
        return read_training([folder / file], Selection([target], inputs, history=True))

    furnace = read("gas-furnace/gas-furnace.csv", "CO2")
    jobs = [("Gas furnace", furnace[:148], furnace[143:], (3, 5, 10))]
    for target in "Temperature", "CO2":
        files = "occupancy/datatraining.txt", "occupancy/datatest2.txt"
        early, late = (read(it, target, "Temperature,Humidity,Light,CO2") for it in files)
        jobs.append((f"Office {target}", early, late, (10, 60)))
    print("\n| RMSE | Horizon | Last value | Least squares | Frozen | Learning | Verdict |")
    print("|---" * 7 + "|")
    for title, early, late, steps in jobs:
        for horizon in steps:
            options = Options(lags=5, horizon=horizon, hidden=(), learn="rls")
            model = Model(train(early, options).spec)
            seen, test = (model.spec.framed(it) for it in (early, late))
            line = LinearRegression().fit(seen.inputs, seen.targets)
            answers = test.last_targets, line.predict(test.inputs)
            answers += model.run(test).values, model.replay(test, on="host").values
            errors = (f"{np.mean((it - test.targets) ** 2) ** 0.5:#.4g}" for it in answers)
            verdict = model.spec.evaluation.frozen[0].verdict
            print(f"| {title} | {horizon} | {' | '.join(errors)} | {verdict} |")


if __name__ == "__main__":
    filter_quality()
    raw_counts()
    for part in (hum, windows, anomalies, forecast, horizons) if sys.argv[1:] else ():
        part(Path(sys.argv[1]))
