"""Anomaly models on simulated machines, through the compiled C. With FOLDER, on real fans too.

Usage: python benchmarks/anomalies.py [FOLDER]   (FOLDER holds the public data)
"""

import sys
from pathlib import Path

import numpy as np

import neurogen
from neurogen import Model, Options, Selection
from neurogen.data.dataset import FILE_NAME, VERDICTS, Dataset, read_training
from neurogen.training import pipeline

CENTRES = np.array([[5.0, 5], [45, 35], [80, 60]])
SPREADS = np.array([[[0.1, 0], [0, 0.1]], [[1, 0], [0.9, 0.3]], [[1.5, 0], [-1.2, 0.5]]])
"""Of three states, each with its own correlation."""


def machine(states: np.ndarray, seed: int = 0) -> np.ndarray:
    noise = np.random.default_rng(seed).normal(size=(len(states), 2))
    return CENTRES[states] + np.einsum("nij,nj->ni", SPREADS[states], noise)


def steady(count: int, seed: int = 0, spread: float = 1, inputs: int = 2) -> np.ndarray:
    return np.random.default_rng(seed).normal(40, spread, (count, inputs))


def trained(rows: np.ndarray, **options: object) -> Model:
    names = [f"x{i}" for i in range(rows.shape[1])]
    data = Dataset(names, [FILE_NAME], rows, np.zeros((len(rows), 1)), VERDICTS, task="anomaly")
    return Model(pipeline.train(data, Options(**options)).spec)


def untrained(inputs: int = 2, span: tuple[float, float] = (0, 100), **options: object) -> Model:
    names = [f"x{i}" for i in range(inputs)]
    return neurogen.new(names, options=Options(range={"": span}, **options), task="anomaly")


def alarms(model: Model, *parts: np.ndarray, recalibrate: bool = False) -> list[np.ndarray]:
    """Adapt to each part in turn. Return which of its rows, or windows, raised the alarm."""
    data = model.dataset(np.vstack(parts))
    raised = model.replay(data, on="host", recalibrate=recalibrate).novelty >= 1
    ends = data.ends if model.spec.frontend else np.arange(len(data))
    return np.split(raised, np.searchsorted(ends, np.cumsum([len(it) for it in parts])[:-1]))


def both_kinds(rows: np.ndarray) -> list[Model]:
    return [trained(rows, learn="auto"), untrained()]


def simulated() -> None:
    turns = np.arange(30_000) // 300 % 3
    normal, gaps = machine(turns, 1), np.repeat((CENTRES[1:] + CENTRES[:-1]) / 2, 500, axis=0)
    print("| Simulated | Trained, `--learn auto` | `new` |\n|---|---|---|")
    found = [
        alarms(it, normal[:1500], normal[1500:], gaps) for it in both_kinds(machine(turns[:3000]))
    ]
    for title, part in (("Three states: false alarms", 1), ("Midway between them: alarms", 2)):
        print(f"| {title} | {' | '.join(f'{it[part].mean():.2%}' for it in found)} |")
    rise = np.linspace(0, 25, 40_000)
    creep = steady(len(rise), 1) + rise[:, None] * [1, 0]
    found = [alarms(it, steady(500, 2), creep)[1] for it in both_kinds(steady(2000))]
    for title, share in (("1% alarms", 0.01), ("99% alarms", 0.99)):
        reached = (
            rise[np.argmax(np.convolve(it, np.ones(500), "same") >= 500 * share)] for it in found
        )
        print(f"| A creep: deviations to {title} | {' | '.join(f'{it:.1f}' for it in reached)} |")
    costs = (it.verify(on=["avr"]).costs["ATmega328P"] for it in both_kinds(machine(turns[:3000])))
    times = (f"{it['learner_adapt'].microseconds:,.0f}" for it in costs)
    print(f"| `learner_adapt` on an Uno, 2 inputs, us | {' | '.join(times)} |")


def fans(folder: Path) -> None:
    """Each fan with no weight on it is normal. A quarter of their recordings are held out."""
    logs = {
        it.name: read_training([it], Selection(task="anomaly"))
        for it in sorted((folder / "fan-vibration").iterdir())
    }
    own = {name: [log.inputs[it][:200] for it in log.recordings()] for name, log in logs.items()}
    normal = [name for name in own if name.endswith("_0_weight")]
    seen, unseen = (
        np.vstack([r for it in normal for r in own[it][part]]) for part in np.s_[:30, 30:]
    )
    faulty = np.vstack([r for name in own if name not in normal for r in own[name]])
    span = 2 * np.abs(seen).max()
    for title, model in (
        ("trained", trained(seen, window=200, learn="auto")),
        ("new", untrained(3, (-span, span), window=200, warm_up=40, boards=["megaatmega2560"])),
    ):
        _, passed, failed = alarms(model, seen, unseen, faulty)
        healthy, others = (f"{it.sum()} of {len(it)}" for it in (passed, failed))
        print(f"Fans, {title}: {healthy} healthy recordings flagged, and {others} with a weight.")


if __name__ == "__main__":
    simulated()
    if sys.argv[1:]:
        fans(Path(sys.argv[1]))
