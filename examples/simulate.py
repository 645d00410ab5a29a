"""Simulated logs for the recipes, never measured. Usage: python examples/simulate.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import wavfile
from scipy.signal import lfilter

AXES = ["ax", "ay", "az"]
GRIPS = {"fist": [9, 6, 2, 1], "open": [2, 8, 6, 1], "point": [1, 2, 7, 6], "rest": [1, 1, 1, 1]}
COLOURS = {"apple": [600, 250, 200], "banana": [550, 520, 220], "lime": [300, 500, 210]}
SPELLS = {"up": [0, 1], "down": [0, -1], "loop": [0, 1, 1 + 1j, 1j, 0], "zed": [0, 1j, -1, -1 + 1j]}
"""The corners of each stroke: up is real, and right is imaginary."""
WORDS = {
    "on": [(500, 900), (250, 1500)],
    "no": [(250, 1500), (500, 900)],
    "eye": [(750, 1200), (350, 2200)],
}
"""The two formants, in hertz, with which each starts and ends."""
FAULTS = {"healthy": 0, "bearing": 0.36, "gear": 0.22}
"""The pitch at which each rings, in cycles a sample."""


def pulse_with_hum(seconds=10):
    """A heartbeat on a 12-bit ADC at 1,000 samples a second: as it is, and with 50 Hz hum."""
    t = np.arange(1000 * seconds) / 1000
    clean = 2048 + 600 * np.exp(-(((t % 0.8 - 0.4) / 0.03) ** 2))
    hum = 300 * np.sin(2 * np.pi * 50 * t + 1) + 80 * np.sin(2 * np.pi * 150 * t)
    return pd.DataFrame({"clean": clean, "adc": clean + hum}).round().astype(int)


def pickup(samples=5000):
    """Two 10-bit inputs: noise alone, and a slow wave that has picked some of it up."""
    noise = np.random.default_rng(0).normal(0, 40, samples)
    noisy = 480 + 25 * np.sin(np.arange(samples) / 25) + lfilter([0, 0.7, -0.3], 1, noise)
    return pd.DataFrame({"noise": 512 + noise, "noisy": noisy}).round().astype(int)


def gesture(name, random, samples=64):
    """An accelerometer, in g, that is shaken, circled, chopped or at rest, with a slight tilt."""
    turn = 2 * np.pi * np.linspace(0, random.uniform(0.9, 1.1), samples)
    moves = {
        "shake": [np.sin(5 * turn), 0 * turn, 0.2 * np.sin(5 * turn)],
        "circle": [0.6 * np.sin(turn), 0.6 * np.sin(turn + 1.5), 0 * turn],
        "chop": [0 * turn, 0.3 * np.sin(2 * turn), 1.5 * np.sin(2 * turn)],
        "rest": [0 * turn] * 3,
    }
    motion = random.uniform(0.7, 1.3) * np.transpose(moves[name])
    gravity = random.normal([0, 0, 1], 0.1)
    return pd.DataFrame(motion + gravity + random.normal(0, 0.01, motion.shape), columns=AXES)


def spell(name, random):
    """A wand's stroke, of any size and speed: its acceleration in g, and a thermometer's noise."""
    corners, samples = SPELLS[name], random.integers(40, 120)
    sides, progress = np.divmod(np.linspace(0, len(corners) - 1, samples, endpoint=False), 1)
    pushes = np.diff(corners)[sides.astype(int)] * np.sin(2 * np.pi * progress)
    pushes = pushes * random.uniform(0.6, 1.4) * np.exp(1j * random.normal(0, 0.2))
    readings = np.c_[pushes.imag, 0.2 * abs(pushes), 1 + pushes.real, np.full(samples, 21)]
    return pd.DataFrame(random.normal(readings, 0.02), columns=[*AXES, "celsius"])


def word(name, random, rate=8000):
    """A voice's harmonics, through formants that glide. Its pitch, length and loudness vary."""
    samples, pitch = random.integers(rate // 4, rate // 2), random.uniform(100, 220)
    formants = np.linspace(*WORDS[name], samples) * random.uniform(0.9, 1.1)
    harmonics = np.arange(pitch, rate / 2, pitch)
    gains = (1 / (1 + ((harmonics - formants[..., None]) / 100) ** 2)).sum(axis=1)
    voice = (gains * np.sin(2 * np.pi * harmonics * np.arange(samples)[:, None] / rate)).sum(axis=1)
    voice *= np.hanning(samples) ** 0.5 * random.uniform(6000, 20_000) / abs(voice).max()
    return random.normal(np.pad(voice, random.integers(100, 800, 2)), 40).astype(np.int16)


def vibration(fault, random, samples=8192):
    """A motor at some speed and load. A fault knocks once a turn, and the casing rings."""
    turns = np.arange(samples) * random.uniform(0.011, 0.013)
    knocks = np.diff(np.floor(turns), prepend=0) * 3000 * bool(FAULTS[fault])
    ringing = lfilter([1], [1, -1.8 * np.cos(2 * np.pi * FAULTS[fault]), 0.81], knocks)
    shaking = random.normal(2000 * np.sin(2 * np.pi * turns) + ringing, 400)
    return (shaking * random.uniform(0.8, 1.2)).astype(np.int16)


def thermistor():
    """Seven points of an NTC in a divider, on a 10-bit ADC."""
    celsius = np.array([-10, 5, 20, 40, 60, 80, 100])
    ratio = np.exp(3950 / (celsius + 273.15) - 3950 / 298.15)
    return pd.DataFrame({"adc": (1023 / (1 + ratio)).round().astype(int), "celsius": celsius})


def greenhouse(rows=600):
    """A temperature that follows a heater three samples late."""
    random = np.random.default_rng(0)
    heater = np.repeat(random.integers(0, 101, rows // 4), 4)
    warmth = lfilter([0, 0, 0, 0.02], [1, -0.85], heater - 50) + random.normal(0, 0.03, rows)
    return pd.DataFrame({"heater": heater, "temperature": 22 + warmth})


def probe(rows=300):
    random = np.random.default_rng(0)
    celsius = random.uniform(5, 35, rows)
    return pd.DataFrame({"adc": np.rint(random.normal(100 + 20 * celsius, 2)), "celsius": celsius})


def motor(samples, random, rattle=0.0):
    """A motor's vibration in g. A worn bearing adds a rattle."""
    turn = 2 * np.pi * 0.05 * np.arange(samples)[:, None] + [0, 1.5, 0.7]
    shaking = [0.2, 0.15, 0.05] * np.sin(turn) + rattle * np.sin(7.3 * turn)
    return pd.DataFrame(shaking + random.normal([0, 0, 1], 0.02, turn.shape), columns=AXES)


def band(grip, random, windows, turn=0):
    """Muscle noise at four electrodes round an arm, in counts. The band may be turned by some."""
    effort = np.repeat(random.lognormal(0, 0.15, (windows, 4)), 100, axis=0)
    counts = 512 + 10 * np.roll(GRIPS[grip], turn) * effort * random.normal(size=effort.shape)
    return pd.DataFrame(counts.round(), columns=["e1", "e2", "e3", "e4"])


def fruit(name, random, rows):
    """A colour sensor's counts, in light that varies."""
    counts = random.normal(1, 0.08, (rows, 1)) * random.normal(COLOURS[name], 15, (rows, 3))
    return pd.DataFrame(counts.round(), columns=["red", "green", "blue"])


def write(folder):
    """Write logs as FOLDER/NAME.csv, with a blank line between recordings, and sounds as WAV."""
    random = np.random.default_rng(0)
    logs = {
        "pulse": [pulse_with_hum()[["adc"]]],
        "pickup": [pickup()],
        "shake": [gesture("shake", random) for _ in range(20)],
        "circle": [gesture("circle", random) for _ in range(20)],
        "greenhouse": [greenhouse()],
        "probe": [probe()],
        "motor": [motor(10_000, random)],
        "worn_motor": [motor(1000, random, rattle=0.05)],
        "chop": [gesture("chop", random) for _ in range(5)],
        "thermistor": [thermistor()],
        "apple": [fruit("apple", random, 100)],
        "banana": [fruit("banana", random, 100)],
        "lime": [fruit("lime", random, 10)],
    }
    for grip in GRIPS:
        logs[f"band/{grip}"] = [band(grip, random, 10) for _ in range(3)]
        logs[f"band_again/{grip}"] = [band(grip, random, 5, turn=1)]
    logs |= {f"wand/{it}": [spell(it, random) for _ in range(15)] for it in SPELLS}
    sounds = {f"words/{it}/{i}": (8000, word(it, random)) for it in WORDS for i in range(20)}
    sounds |= {f"faults/{it}/{i}": (4000, vibration(it, random)) for it in FAULTS for i in range(4)}
    for name, sound in sounds.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(folder / f"{name}.wav", *sound)
    for name, recordings in logs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        texts = (it.round(3).to_csv(index=False, header=not i) for i, it in enumerate(recordings))
        (folder / f"{name}.csv").write_bytes("\n".join(texts).encode())
    return folder


if __name__ == "__main__":
    print("Wrote simulated logs to", write(Path(sys.argv[1] if sys.argv[1:] else "simulated")))
