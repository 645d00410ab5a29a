"""Curves from a few points, against interpolation. Usage: python benchmarks/curves.py FOLDER"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator
from workloads import table

from neurogen import Model, Options
from neurogen.metrics.rmse import rms
from neurogen.training.pipeline import train

Points = tuple[np.ndarray, np.ndarray]
Sensor = Callable[[np.ndarray], Points]
COUNTS, TRIES = (4, 5, 6, 8, 10), 3


def reading(counts: Callable, low: float, high: float, in_logs: bool = False) -> Sensor:
    """A sensor that is read at chosen references, at shares from 0 to 1 of their range."""

    def points(shares: np.ndarray) -> Points:
        values = low * (high / low) ** shares if in_logs else low + (high - low) * shares
        return counts(values), values

    return points


def measuring(value: Callable) -> Sensor:
    """A sensor whose reference is measured at chosen readings."""
    return lambda shares: (100 + 800 * shares, value(shares))


SENSORS = {
    "thermistor": reading(lambda t: 3900 / (1 + np.exp(3435 / (t + 273.15) - 11.52)), -10, 100),
    "LDR": reading(lambda lux: 1023 / (1 + 8 * lux**-0.7), 1, 1000, in_logs=True),
    "IR ranger": reading(lambda cm: 12000 * cm**-0.87, 20, 150),
    "gas sensor": reading(lambda ppm: 4095 / (1 + 30 * ppm**-0.4), 10, 1000, in_logs=True),
    "pH probe": reading(lambda ph: 2500 - 170 * (ph - 7) + 3 * (ph - 7) ** 2, 2, 12),
    "thermocouple": reading(lambda t: 38.7 * t + 0.033 * t**2 - 2e-5 * t**3, 0, 400),
    "saturating": reading(lambda force: 4000 * (1 - np.exp(-force / 40)), 0, 100),
    "spherical tank": measuring(lambda level: 300 * level**2 * (3 - 2 * level)),
    "S-shaped": measuring(lambda it: 100 / (1 + np.exp(3.6 - 8 * it))),
    "peaked": measuring(lambda it: 560 * it * np.exp(-2.6 * it)),
}


def errors(points: Points, truth: Points, verified: bool = False) -> list[float]:
    """The RMSE of the default model, of linear interpolation and of PCHIP."""
    x, y = (it[np.argsort(points[0])] for it in points)
    model = Model(train(table(x[:, None], y[:, None], False), Options(hidden="auto")).spec)
    assert not verified or model.verify().passed
    given = model.predict(truth[0]), np.interp(truth[0], x, y), PchipInterpolator(x, y)(truth[0])
    return [float(rms(it - truth[1])) for it in given]


def simulated(sensor: Sensor, count: int, random: np.random.Generator) -> float:
    shares = np.linspace(0, 1, count)
    shares[1:-1] += random.uniform(-0.3, 0.3, count - 2) / (count - 1)
    readings, values = sensor(shares)
    own, linear, _ = errors((readings.round(), values), sensor(np.linspace(0, 1, 101)))
    return own / linear


def main(folder: Path) -> None:
    print("| RMSE | Points | neurogen | Linear interpolation | PCHIP |\n|---|---|---|---|---|")
    for name in ("thermistor", "infrared", "line"):
        paths = (folder / "calibration" / f"{name}{end}.csv" for end in ("", "-truth"))
        points, truth = (np.loadtxt(it, delimiter=",", skiprows=1).T for it in paths)
        found = " | ".join(f"{it:.2g}" for it in errors(points, truth, verified=True))
        print(f"| {name} | {len(points[0])} | {found} |")
    random = np.random.default_rng(0)
    print(f"\n| Points | {' | '.join(map(str, COUNTS))} |\n{'|---' * (len(COUNTS) + 1)}|")
    for name, sensor in SENSORS.items():
        worst = (max(simulated(sensor, n, random) for _ in range(TRIES)) for n in COUNTS)
        print(f"| {name} | {' | '.join(f'{it:.2f}' for it in worst)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
