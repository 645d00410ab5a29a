"""int8 TensorFlow Lite models beside their targets, on each CPU. Every output is checked.

python benchmarks/convolutions.py MODELS_FOLDER [MODEL...] [CPU...]

The folder has NAME.tflite, and perhaps NAME.codes.npy with inputs for it. Without those, and for
the worst case, the inputs are random.
"""

import argparse
from pathlib import Path

import numpy as np
from measuring import UNITS, chosen, measure, print_heading, print_row
from workloads import Workload

import neurogen
from neurogen.codegen.listing import listing_of
from neurogen.ir.interpreter import Interpreter
from neurogen.targets import TARGETS
from neurogen.verifying.protocol import Batch, Field

# For each CPU: CMSIS-NN, or on the AVR TinyMaix, as it was once recorded; and our target.
_GOALS = {
    "imu": {
        "avr": (2_682_976, 900_000),
        "cortex-m0": (673_812, 270_000),
        "cortex-m4": (205_637, 90_000),
        "rv32": (379_632, 180_000),
    },
    "mnist-tiny": {"avr": (503_196, 125_000)},
    "autoencoder": {
        "cortex-m0": (1_752_281, 870_000),
        "cortex-m4": (569_728, 340_000),
        "rv32": (1_469_956, 730_000),
    },
    "micro-speech": {
        "cortex-m0": (2_570_100, 1_280_000),
        "cortex-m4": (987_805, 490_000),
        "rv32": (1_681_862, 840_000),
    },
    "ds-cnn": {
        "cortex-m0": (28_000_000, 14_000_000),
        "cortex-m4": (7_180_000, 3_590_000),
        "rv32": (16_070_000, 8_030_000),
    },
    "resnet8": {
        "cortex-m0": (94_600_000, 47_300_000),
        "cortex-m4": (27_070_000, 13_500_000),
        "rv32": (64_560_000, 32_200_000),
    },
}
_TERMS, _MAX_ROWS = 40_000_000, 16


def workload_of(file: Path) -> Workload:
    spec = (model := neurogen.from_tflite(file, name="net")).spec
    call = "predict" if len(spec.outputs.columns) > 100 else "classify"
    size, count = len(spec.inputs.columns), min(max(_TERMS // spec.terms, 1), _MAX_ROWS)
    noise = np.random.default_rng(0).integers(-128, 128, (count, size))
    given = file.with_suffix(".codes.npy")
    real = np.load(given).reshape(-1, size).astype(np.int64) if given.exists() else noise
    entry, batches = spec.program.entry_points[call], []
    for kind, rows in (("real", real[:: -(-len(real) // count)]), ("random", noise[:1])):
        answers = entry.run(Interpreter(), rows)
        result = Field("out", spec.outputs.integer.name, answers)
        result = result if call == "predict" else Field("result", "int16", answers, is_array=False)
        takes = (Field("in", "int8", rows),)
        batches.append(Batch(call, kind, takes, (result,), ordinary=kind == "real"))
    return Workload(model, call, batches=batches)


def show(file: Path, cpus: list[str], flags: str) -> bool:
    workload, goals = workload_of(file), _GOALS.get(file.stem, {})
    arena = listing_of(workload.model.spec.program).arena
    costs = measure(workload, [it for it in cpus if it != "avr" or it in goals], flags)
    for cpu, it in costs.items():
        if isinstance(it, str):
            print_row(file.stem, cpu, f"FAILED: {it}")
            continue
        mean, worst = it.cycles or it.instructions, it.worst_cycles or it.worst_instructions
        peer, target = goals.get(cpu, (None, None))
        verdict = target and ("met" if mean <= target else f"{mean / target:.2f}x over")
        memory = it.flash, arena.bytes_on(TARGETS.get(cpu, TARGETS["xtensa"])), it.stack
        print_row(file.stem, cpu, peer, target, mean, verdict, worst, it.modelled_cycles, *memory)
    return not any(isinstance(it, str) for it in costs.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_known_args()[0].folder
    floats = {
        *folder.glob("*-float.tflite"),
        *folder.glob("*-hybrid.tflite"),
        folder / "sine.tflite",
    }
    given = chosen(parser, sorted(it.stem for it in set(folder.glob("*.tflite")) - floats))
    print(UNITS, end="\n\n")
    titles = "Model", "CPU", "Peer (recorded)", "Target", "Ours", "Verdict", "Worst"
    print_heading(*titles, "Modelled cycles", "Flash", "Arena", "Stack")
    passed = [show(folder / f"{it}.tflite", given.cpus, given.flags) for it in given.workloads]
    raise SystemExit(not all(passed))
