"""Write simulated_gas_sensor.csv: a made-up sensor that ages, logged beside a reference."""

from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
hour = np.arange(1200)
day = np.sin(2 * np.pi * hour / 24)


def wander(spread: float) -> np.ndarray:
    return spread * np.convolve(random.normal(size=len(hour)), np.ones(9) / 3, "same")


celsius = 18 + 5 * day + wander(2)
humidity = 55 - 10 * day + wander(6)
ppm = np.exp(1 + 0.3 * np.roll(day, 5) + wander(0.35))
age = hour / len(hour)
adc = 150 + 90 * age + (60 - 15 * age) * ppm + 4 * celsius + 0.8 * humidity
log = {
    "hour_index": hour,
    "adc": np.rint(adc + random.normal(0, 3, len(hour))).astype(int),
    "celsius": celsius.round(1),
    "humidity": humidity.round(1),
    "ppm": ppm.round(2),
}
pd.DataFrame(log).to_csv(Path(__file__).with_name("simulated_gas_sensor.csv"), index=False)
