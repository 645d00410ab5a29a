"""Play spoken words to a project's sketch on a simulated Uno, as one stream with ADC noise.

Usage: python benchmarks/listening.py PROJECT FOLDER, where FOLDER has a folder of WAV files for
each word, and PROJECT came from `neurogen build TRAINING_FOLDER --window auto`.
"""

import sys
from pathlib import Path

import numpy as np

from neurogen import Model
from neurogen.device.playback import adc_counts, play
from neurogen.device.simulator import Simulation

SILENCE, NOISE = 512, 1.0
"""In counts of the ADC. The noise is its standard deviation."""


def main(project: Path, folder: Path) -> None:
    model = Model.load(project)
    spec, log = model.spec, model.read(folder, targets=True).samples
    rate, rest = spec.sample_rate, np.full((spec.frontend.rest + 1000, 1), SILENCE)
    words = [spec.labels[int(log.targets[it.start, 0])] for it in log.recordings()]
    clips = [np.r_[adc_counts(spec, log.inputs[it]), rest] for it in log.recordings()]
    signal = np.concatenate([rest, *clips])
    signal = np.rint(np.random.default_rng(0).normal(signal, NOISE)).clip(0, 1023).astype(int)
    heard = play(Simulation.of(project), signal, rate)

    ends = np.cumsum([len(rest), *map(len, clips)])[1:] / rate
    said = [[] for _ in words]
    for seconds, line in heard.lines:
        said[np.searchsorted(ends, seconds)].append(line)
    right = sum(lines == [word] for lines, word in zip(said, words, strict=True))
    silent, losses = said.count([]), sum("lost" in line for _, line in heard.lines)
    times = heard.seconds[1:]
    lateness = np.ptp(times - np.arange(len(times)) / rate)
    print(f"{right} of {len(words)} words named, once each; {silent} unanswered")
    print(f"{losses} losses in {len(times):,} samples, all within {lateness * 1e6:.1f} us of time")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
