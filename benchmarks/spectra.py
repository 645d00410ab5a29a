"""x"""

from collections.abc import Iterator

import numpy as np

import neurogen
from neurogen.fixed import INT16, Codes
from neurogen.model.spec import ModelSpec
from neurogen.stages.cutting import Cutter
from neurogen.stages.features.spectrum import Spectrum
from neurogen.tensors import Column, TensorSpec
from neurogen.verifying.protocol import Batch, Field


def simulated_frames(frame: int, count: int = 8) -> dict[str, Codes]:
    random, times = np.random.default_rng(frame), np.arange(frame)
    tones = np.sin(random.uniform(0.02, 3.1, (count, 1)) * times + random.uniform(0, 7, (count, 1)))
    both = np.r_[tones, random.normal(size=(count, frame))]
    both = both / abs(both).max(axis=1, keepdims=True) * INT16.high
    waves = [
        np.cos(2 * np.pi * k * times / frame + 0.1)
        for k in (1, 3, frame // 8, frame // 4, frame // 2 - 1, frame // 2)
    ]
    signs = [*waves, random.normal(size=frame), times == frame // 2, times != 1, 0 * times]
    squares = np.where(np.array(signs) > 0, INT16.high, INT16.low)
    ramps = np.linspace(INT16.low, INT16.high, frame) * [[1], [-1 + 2**-15]]
    quiet = random.integers(0, 2 ** np.arange(1, 16)[:, None], (15, frame)) - 700
    return {
        "typical": np.rint(np.r_[both, both / 100]).astype(np.int64),
        "extreme": np.r_[squares, squares >> 2, ramps, quiet].astype(np.int64),
    }


def hearing(cutter: Cutter, family: Spectrum, channels: int = 1, frames: int = 1) -> ModelSpec:
    """An untrained model of raw samples, whose inputs keep every bit of the features."""
    raw = [Column(name=f"x{it}", origin=0, gain=1, typical=0, scale=1) for it in range(channels)]
    sensors = TensorSpec(bits=16, frac_bits=0, low=INT16.low, high=INT16.high, columns=raw)
    names = family.names(sensors.names)
    ranges = {name: (-11_000 * frames - i, 11_000 * frames) for i, name in enumerate([*names, "y"])}
    options = neurogen.Options(range=ranges, learn="lms")
    spec = neurogen.new(names, targets=["y"], options=options).spec
    return spec.replace(sensors=sensors, frontend=cutter.front_end([family], spec.inputs))


def in_blocks(spec: ModelSpec, kind: str, codes: Codes, size: int) -> Iterator[Batch]:
    blocks = codes.reshape(len(codes) // size, -1)
    given = (
        Field("samples", "int16", blocks),
        Field("count", "uint16", np.full((len(blocks), 1), size), is_array=False),
    )
    ends, inputs = spec.frames(codes)
    filled = np.isin(np.arange(len(blocks)), ends // size)
    latest = inputs[np.searchsorted(ends // size, np.arange(len(blocks)), "right") - 1]
    gives = (
        Field("result", "int16", filled[:, None], is_array=False),
        Field("in", spec.inputs.integer.name, latest, written=filled),
    )
    yield Batch("stream_init", kind)
    yield Batch("stream_push_pcm", kind, given, gives, ordinary=kind == "typical")
