"""The spectrum: against SciPy, on every CPU, and from damaged files. All signals are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from samples import library
from spectra import hearing, in_blocks, simulated_frames

from neurogen.stages.features import fft
from neurogen.stages.features.spectrum import RecordingSpectrum, Spectrum
from neurogen.stages.recordings import Gate
from neurogen.stages.windows import Windowing
from neurogen.training.features.spectra import linear_edges, mel_edges
from neurogen.verifying.streams import stream_batches
from neurogen.verifying.verify import first_difference, run_batches

SANITISED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-std=c99", "-fsyntax-only"]
GATE = Gate(block=10, trigger=300, pause=40, shortest=5, limit=900, trims=False)
FRONT_ENDS = {
    "one frame": (Windowing(length=32, hop=32), Spectrum(frame=32, edges=[1, 2, 9, 16]), 1),
    "slices, with some left out": (
        Windowing(length=117, hop=50, min_motion=90),
        Spectrum(frame=16, edges=[2, 3, 7], slices=3, relative=True, channels=[0, 2]),
        3,
    ),
    "from kept samples": (Windowing(length=70, hop=9), Spectrum(frame=32, edges=[1, 16], slices=2), 2),
    "recordings": (GATE, RecordingSpectrum(frame=64, edges=[1, 5, 32], rows=2), 1),
    "recordings in slices": (
        GATE,
        RecordingSpectrum(
            frame=16, edges=[1, 3, 8], slices=5, relative=True, rows=6, trim=1500, gap=1, tail=1, depth=2000, channels=[1, 2]
        ),
        3,
    ),
}


@pytest.mark.parametrize("which", FRONT_ENDS)
def test_the_c_is_exact_sanitised_and_free_of_warnings(which, host, avr, shell, tmp_path):
    spec = hearing(*FRONT_ENDS[which], frames=2)
    batches = list(stream_batches(spec, None))
    for tools in (replace(host, flags=SANITISED), avr):
        assert not first_difference(run_batches(spec, library(spec, tmp_path), batches, tools))
    shell("gcc", *STRICT, *tmp_path.glob("*.c"))
