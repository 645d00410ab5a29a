"""What a 32-tap filter's call costs as it starts and once it has settled, on simulated signals."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import UNITS, print_heading, print_row, tools_for
from signals import Pickup, counts, identification

from neurogen import Model, adaptive_filter
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

CPUS = "avr", "cortex-m0", "cortex-m4", "rv32"
SAMPLES = 3000
PARTS = slice(200), slice(1000), slice(1000, None)


def signals() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    white, raw = identification(8192, 33, SAMPLES), Pickup.of(60, samples=SAMPLES)
    slow = 60 * np.sin(0.02 * np.arange(SAMPLES))
    return {
        "white noise": (white[0], white[2]),
        "raw counts": (raw.reference, raw.desired),
        "a slow tone": (counts(512 + slow), counts(raw.desired - raw.noise + 0.7 * slow)),
    }


def means(model: Model, reference: np.ndarray, desired: np.ndarray) -> list[str]:
    cases = Cases(model.spec, model.dataset(reference, desired), SAMPLES).batches()
    start = next(i for i, it in enumerate(cases) if it.name == "learner_init")
    batches, cells = [cases[start], replace(cases[start + 1], state=())], []
    with tempfile.TemporaryDirectory() as library:
        write_folder(Path(library), source_files(model.spec))
        for cpu in CPUS:
            replies = run_batches(
                model.spec, Path(library), batches, tools_for(cpu, ["-Os"], False)
            )
            assert not first_difference(replies)
            cells.append(" / ".join(f"{replies[1][1]['cycles'][it].mean():,.0f}" for it in PARTS))
    return cells


if __name__ == "__main__":
    print(UNITS, "Means of the first 200 / the first 1,000 / the next 2,000 samples.\n")
    print_heading("Filter", "Signal", *CPUS)
    for rule, rate in ("lms", None), ("nlms", None), ("lms", 0.01), ("nlms", 0.01):
        for name, pair in list(signals().items())[: 1 if rate else None]:
            print_row(f"{rule} {rate or ''}", name, *means(adaptive_filter(32, rule, rate), *pair))
