"""Spoken digits and bearing faults, with the default options, on an Uno's budget.

python benchmarks/sounds.py DATA

DATA has spoken-digits/, with train/ and test/, and bearings/, with a folder for each speed.
The answers are the integer reference's, which `verify` holds equal to the C's.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measuring import print_heading, print_row
from scipy.io import wavfile

import neurogen
from neurogen.fixed import Codes
from neurogen.model.reference import frozen

_ADC_COUNTS, _ADC_NOISE, _REPEATS = 1024, 0.7, 3


def through_adc(clip: Codes, gain: float, random: np.random.Generator) -> Codes:
    """Simulated: with silence around it, an offset and noise, in 10 bits, then at full scale."""
    before, after = np.zeros(random.integers(2000, 4000)), np.zeros(8000)
    counts = np.r_[before, clip * gain, after] * _ADC_COUNTS / 2**16 + random.uniform(470, 550)
    counts = np.rint(random.normal(counts, _ADC_NOISE)).clip(0, _ADC_COUNTS - 1)
    return (counts.astype(np.int64)[:, None] - _ADC_COUNTS // 2) * (2**16 // _ADC_COUNTS)


def live_accuracy(model: neurogen.Model, folder: Path, gain: float) -> float:
    """A clip is right only if the stream gives one answer by itself, and the right one."""
    spec, random, right = model.spec, np.random.default_rng(0), []
    for file in sorted(folder.glob("*/*.wav")) * _REPEATS:
        inputs = spec.frames(through_adc(wavfile.read(file)[1], gain, random))[1]
        right.append(
            len(inputs) == 1 and spec.labels[frozen(spec, inputs)[0, 0]] == file.parent.name
        )
    return float(np.mean(right))


def accuracy(model: neurogen.Model, folder: Path) -> float:
    rows = model.read([folder])
    answers = frozen(model.spec, model.spec.encode(rows.inputs)[0])
    return float(np.mean(answers == rows.targets))


def show(job: str, model: neurogen.Model, scores: dict[str, float]) -> None:
    assert model.spec.frontend
    for tested, score in scores.items():
        print_row(
            job, model.spec.frontend.words.summary.split(")")[0] + ")", tested, f"{score:.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    warnings.simplefilter("ignore", UserWarning)
    print_heading("Job", "Features", "Tested on", "Accuracy")
    digits, bearings = data / "spoken-digits", data / "bearings"
    model = neurogen.train(
        digits / "train", neurogen.Selection(), neurogen.Options(window="auto")
    ).model
    live = {
        f"live, at {it:g} times": live_accuracy(model, digits / "test", it)
        for it in (0.25, 0.5, 1, 2)
    }
    show("spoken digits", model, {"the clips": accuracy(model, digits / "test"), **live})
    model = neurogen.train(
        bearings / "1772", neurogen.Selection(), neurogen.Options(window=1024)
    ).model
    show(
        "bearings", model, {f"{it} rpm": accuracy(model, bearings / it) for it in ("1750", "1730")}
    )
