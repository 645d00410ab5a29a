"""Gestures and waveforms of any length: accuracy and time, through the compiled C.

FOLDER has a folder for each set, with train/ and test/. Those have a CSV file for each class, with
a blank line between recordings.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import print_heading, print_row

import neurogen
from neurogen import Model, Options, Selection
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.data.dataset import Dataset, read_training
from neurogen.model.reference import Samples, frozen
from neurogen.model.spec import ModelSpec
from neurogen.verifying.cpus import toolchain
from neurogen.verifying.native import compiled_replay
from neurogen.verifying.protocol import Batch, Field
from neurogen.verifying.streams import pushed_and_finished
from neurogen.verifying.verify import first_difference, run_batches

FEW, DRAWS, NOISE = 5, 20, 0.005


def _run(model: Model, batches: list[Batch]) -> list:
    with tempfile.TemporaryDirectory() as library, tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(library), source_files(model.spec))
        replies = run_batches(
            model.spec, Path(library), batches, toolchain("host", "", Path(scratch))
        )
    if difference := first_difference(replies):
        raise SystemExit(difference)
    return replies


def _heard(model: Model, log: Dataset) -> Samples:
    """The last inputs that the C makes of each recording. One that gives none is left out."""
    spec, recordings, inputs, classes = model.spec, log.recordings(), [], []
    samples = (Field("sample", "float32", log.inputs[it]) for it in recordings)
    each = [[*pushed_and_finished(spec, "stream_push", "real", it)] for it in samples]
    _run(model, [batch for batches in each for batch in batches])
    for recording, (_, *calls) in zip(recordings, each, strict=True):
        if rows := [row for it in calls for row in it.gives[1].values[it.gives[1].written]]:
            inputs.append(rows[-1])
            classes.append(log.targets[recording.start].astype(int))
    return Samples(np.array(inputs), np.array(classes), np.ones(len(inputs), bool))


def _live_accuracy(spec: ModelSpec, log: Dataset) -> float:
    """By the reference, amid simulated rest. Each must end by itself, with one right answer."""
    random, right, noise = np.random.default_rng(0), [], NOISE * log.inputs.std(axis=0)
    for it in log.recordings():
        rest = spec.frontend.rest + random.integers(spec.frontend.block)
        stream = random.normal(np.pad(log.inputs[it], ((rest, rest), (0, 0)), "edge"), noise)
        inputs = spec.frames(spec.sensors.encode(stream)[0])[1]
        right.append(len(inputs) == 1 and frozen(spec, inputs).item() == log.targets[it.start, 0])
    return 100 * np.mean(right)


def _built(folder: Path, board: str, seed: int) -> list[float]:
    """Its accuracies, features, cycles from the end of a recording, flash, RAM and seconds."""
    start = time.perf_counter()
    options = Options(window="auto", hidden="auto", boards=[board], seed=seed)
    training = neurogen.train(folder / "train", Selection(), options)
    with tempfile.TemporaryDirectory() as project:
        check = (model := training.model).build(Path(project), training.data)[0].checks[-1]
    seconds, log = time.perf_counter() - start, read_training([folder / "test"], Selection())
    test = _heard(model, log)
    answers = frozen(model.spec, test.inputs)
    takes, gives = (
        Field("in", model.spec.inputs.integer.name, test.inputs),
        Field("result", "int16", answers, False),
    )
    _run(model, [Batch("classify", "real", (takes,), (gives,))])
    accuracy = 100 * np.sum(answers == test.targets) / len(log.recordings())
    cycles = check.costs["stream_finish"].worst + check.costs["classify"].worst
    used, reported = check.footprint, model.spec.evaluation.frozen[0].fixed_point
    return [
        accuracy,
        _live_accuracy(model.spec, log),
        reported,
        len(test.inputs[0]),
        cycles,
        used.flash,
        used.ram + used.stack,
        seconds,
    ]


def _taught(folder: Path, board: str, reach: float | None) -> list[float]:
    """The accuracy after a few recordings of each class, for each draw of those."""
    logs = [read_training([folder / it], Selection()) for it in ("train", "test")]
    reach = reach or float(np.ceil(np.abs(logs[0].inputs).max()))
    options = Options(window="auto", boards=[board], range={"": (-reach, reach)})
    model = neurogen.new(logs[0].input_names, logs[0].labels, options=options)
    (known, test), found = (_heard(model, it) for it in logs), []
    for random in map(np.random.default_rng, range(DRAWS)):
        classes = (np.flatnonzero(known.targets == it) for it in np.unique(known.targets))
        few = known[random.permutation(np.ravel([random.permutation(it)[:FEW] for it in classes]))]
        both = (np.r_[getattr(few, it), getattr(test, it)] for it in ("inputs", "targets"))
        rows = Samples(*both, np.arange(len(few) + len(test)) < len(few))
        right = (compiled_replay(model.spec, rows) == rows.targets)[len(few) :]
        found.append(100 * right.sum() / len(logs[1].recordings()))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="if not all")
    parser.add_argument("--board", default="uno")
    parser.add_argument("--seeds", type=int, default=1, help="the mean of this many builds")
    parser.add_argument("--new", action="store_true", help=f"teach {FEW} of each class instead")
    parser.add_argument("--reach", type=float, help="the --range of --new, if not the data's")
    given = parser.parse_args()
    folders = [given.folder / it for it in given.sets] or sorted(given.folder.iterdir())
    if given.new:
        print_heading("Set", f"Median of {DRAWS} draws", "Worst")
        for folder in folders:
            found = _taught(folder, given.board, given.reach)
            print_row(folder.name, f"{np.median(found):.1f}", f"{min(found):.1f}")
        return
    print("Time is the worst in simulated cycles on an AVR, and otherwise in instructions.")
    print_heading("Set", "Test", "Live", "Reported", "Features", "Time", "Flash", "RAM", "Build, s")
    means = []
    for folder in folders:
        means.append(
            np.mean([_built(folder, given.board, it) for it in range(given.seeds)], axis=0)
        )
        print_row(folder.name, *(f"{it:.1f}" for it in means[-1][:3]), *map(round, means[-1][3:]))
    print_row("mean", *(f"{it:.1f}" for it in np.mean(means, axis=0)[:3]), *[None] * 5)


if __name__ == "__main__":
    main()
