"""Learn a simulated motor's normal vibration, and write the firmware to build/motor."""

from pathlib import Path

from simulate import write

import neurogen

logs = write(Path("build/simulated"))
options = neurogen.Options(name="motor", window=100)
model = neurogen.train([logs / "motor.csv"], neurogen.Selection(task="anomaly"), options).model
for name in ("motor", "worn_motor"):
    scores = model.run(model.read([logs / f"{name}.csv"])).novelty
    print(f"Simulated {name}: {(scores >= 1).sum()} of {len(scores)} windows are anomalies.")
model.generate("build/motor")
