"""Tell two simulated gestures apart in a stream, and write the firmware to build/gesture."""

from pathlib import Path

import numpy as np
from simulate import gesture, write

import neurogen

logs, random = write(Path("build/simulated")), np.random.default_rng(1)
options = neurogen.Options(name="gesture", window=64, trigger=True)
files = [logs / "shake.csv", logs / "circle.csv"]
model = neurogen.train(files, neurogen.Selection(), options).model

pause = gesture("rest", random, 203)
moves = [gesture(name, random) for name in ("circle", "shake")]
# Each starts from how the sensor lay, so that only the gesture moves it.
moves = [move - move.mean() + pause.mean() for move in moves]
stream = np.vstack([pause, moves[0], pause, moves[1], pause])
print("Seen in the simulated stream:", *model.predict(stream))
model.generate("build/gesture")
