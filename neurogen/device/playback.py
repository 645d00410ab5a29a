"""Play a signal to the analog pins of a simulated board, and hear what its sketch prints."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from neurogen.codegen import sketch
from neurogen.device.simulator import Simulation
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes, Reals
from neurogen.model.spec import ModelSpec
from neurogen.targets.avr import build_simulator

_HERTZ, _SERIAL, _PINS, _FULL_SCALE = 16_000_000, -1, 8, 1023
_EVENT = np.dtype([("cycle", np.int64), ("pin", np.int32), ("value", np.int32)])
_SILENCE, _WAV_COUNTS_PER_COUNT = 512, 64
_REST_SECONDS = 0.25
"""Time enough to start, and to answer."""


@dataclass(frozen=True)
class Heard:
    lines: list[tuple[float, str]]
    """Each with the second at which it began."""
    seconds: Reals
    """When each conversion began."""
    pins: Codes
    counts: Codes


def _events(seconds: Array, pins: Array | int, values: Array) -> Array:
    events = np.empty(values.size, _EVENT)
    for name, column in zip(_EVENT.names or (), (seconds * _HERTZ, pins, values), strict=True):
        events[name] = np.broadcast_to(column, values.shape).ravel()
    return events


def _lines(printed: Array) -> list[tuple[float, str]]:
    each = np.split(printed, np.flatnonzero(printed["value"] == ord("\n")) + 1)
    return [
        (
            float(it["cycle"][0] / _HERTZ),
            bytes(it["value"].tolist()).decode(errors="replace").strip(),
        )
        for it in each
        if len(it)
    ]


def play(
    simulation: Simulation, counts: Codes, rate: float, typed: Mapping[float, str] | None = None
) -> Heard:
    """From power-up. `counts` has a column for each pin from A0 on, and `typed` is by second."""
    if counts.shape[1] > _PINS:
        raise InputError(f"The simulator has {_PINS} analog pins, and this needs more.")
    parts = [_events(np.arange(len(counts))[:, None] / rate, np.arange(counts.shape[1]), counts)]
    for start, text in (typed or {}).items():
        sent = np.frombuffer(text.encode(), np.uint8)
        parts.append(_events(start + np.arange(len(sent)) / sketch.BYTES_PER_SECOND, _SERIAL, sent))
    events = np.sort(np.concatenate(parts), order="cycle", kind="stable")
    build_simulator("player.c", simulation.folder)
    command = simulation.folder / "player", simulation.chip.lower(), simulation.firmware
    done = subprocess.run(command, input=events.tobytes(), capture_output=True)
    if done.returncode:
        raise InputError(f"The simulation failed: {done.stderr.decode(errors='replace').strip()}.")
    events = np.frombuffer(done.stdout, _EVENT)
    read, printed = events[events["pin"] != _SERIAL], events[events["pin"] == _SERIAL]
    return Heard(_lines(printed), read["cycle"] / _HERTZ, read["pin"], read["value"].astype(int))


def adc_counts(spec: ModelSpec, samples: Reals) -> Codes:
    """What the ADC must read for the generated sketch to get these samples, as nearly as it can."""
    analog = samples[:, [spec.sensors.names.index(it) for it in sketch.analog_numbers(spec)]]
    if sketch.is_sound(spec, spec.sample_rate):
        analog = (analog / _WAV_COUNTS_PER_COUNT + _SILENCE).clip(0, _FULL_SCALE)
    if not ((analog >= 0) & (analog <= _FULL_SCALE)).all():
        raise InputError(f"Only sound, or an ADC's counts from 0 to {_FULL_SCALE}, can be played.")
    return np.rint(analog).astype(np.int64)


def listen(simulation: Simulation, spec: ModelSpec, samples: Reals) -> list[tuple[float, str]]:
    """The lines for one recording, amid rest, with their seconds from its start."""
    assert spec.frontend
    rate, counts = sketch.Sampling.of(spec).rate, adc_counts(spec, samples)
    rest = round(_REST_SECONDS * rate) + spec.frontend.rest
    before = rest * bool(spec.frontend.rest)
    heard = play(simulation, np.pad(counts, ((before, rest), (0, 0)), "edge"), rate)
    if not len(heard.counts):
        raise InputError(
            "src/main.cpp reads no analog pin. Put the Stream example in its place, or use "
            "`neurogen device check` for a console."
        )
    return [(seconds - before / rate, line) for seconds, line in heard.lines]
