"""Forecast a simulated greenhouse's temperature, and write the firmware to build/forecast."""

from pathlib import Path

from simulate import greenhouse, write

import neurogen

log = write(Path("build/simulated")) / "greenhouse.csv"
options = neurogen.Options(name="forecast", lags=4, learn="nlms")
model = neurogen.train([log], neurogen.Selection(targets=["temperature"]), options).model
(score,) = model.spec.evaluation.frozen
print(f"RMSE on later simulated rows: {score.fixed_point:.2f}, against {score.last_value:.2f}.")
print(f"The next temperature: {model.predict(greenhouse())[-1]:.2f}")
model.generate("build/forecast")
