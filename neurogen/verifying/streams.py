"""Cases for what works a sample at a time: filters, lags and windows."""

from collections.abc import Iterator

import numpy as np

from neurogen.data.frames import Frames
from neurogen.fixed import INT16, INT32, Array, Codes, clamp
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.stages.dead_samples import dead_samples
from neurogen.tensors import MISSING
from neurogen.verifying.protocol import Batch, Field

_MAX_VALUES = 12_000
"""Samples of each kind, times channels."""


def typical_signals(count: int) -> tuple[Codes, Codes]:
    """White noise at a quarter of full scale, and that through a short, noisy system."""
    random = np.random.default_rng(0)
    reference = random.normal(0, 8192, count)
    desired = np.convolve(reference, [0.4, -0.25, 0.15])[:count] + random.normal(0, 33, count)
    both = clamp(np.rint([reference, desired]), INT16.low, INT16.high).astype(np.int64)
    return both[0, :, None], both[1, :, None]


def _recordings(spec: ModelSpec, data: Frames | None) -> Iterator[tuple[str, Array]]:
    assert spec.frontend
    tensor, length, random = spec.sensors, spec.frontend.length, np.random.default_rng(0)
    count = max(
        min(_MAX_VALUES // len(tensor.columns), 8 * length, 1000), length + length // 4, 100
    )
    if data is not None:
        log = data.samples
        usable = [it for it in log.recordings() if it.stop - it.start >= length]
        chosen = usable[:: -(-len(usable) * length // count)]
        yield from (("real", log.inputs[it][: max(count // len(chosen), length)]) for it in chosen)
    else:
        yield "typical", tensor.decode(typical_codes(tensor, count))
    # Bursts at every size of motion, with rest between them.
    sizes = np.repeat(random.integers(0, tensor.bits + 4, count), max(length // 5, 1))[:count, None]
    codes = random.integers(tensor.low, tensor.high, (count, len(tensor.columns))) >> sizes
    bursts = tensor.decode(codes)
    bursts[length // 5, -1] = np.nan
    if spec.inputs.missing_code is not None:
        bursts[-2:, 0] = np.nan
    yield "random", bursts
    ends = tensor.decode(np.array([[tensor.low], [tensor.high]]))
    steps = np.arange(length if length > 1 else 30)
    for pattern in (steps * 0, steps % 2, steps * 2 // len(steps)):
        yield "extreme", ends[pattern]


def _answers(spec: ModelSpec, codes: Codes, flags: Codes) -> tuple[Array, Codes]:
    """Return which samples fill the inputs, and with what."""
    assert spec.frontend
    filled, inputs = (
        np.zeros(len(codes), bool),
        np.zeros((len(codes), len(spec.inputs.columns)), int),
    )
    gaps = np.flatnonzero((flags == MISSING).any(axis=1))
    for start, stop in zip([0, *gaps + 1], [*gaps, len(codes)], strict=True):
        if stop - start >= spec.frontend.length:
            ends, rows = spec.frames(codes[start:stop])
            filled[start + ends], inputs[start + ends] = True, rows
    if (code := spec.inputs.missing_code) is not None:
        dead = dead_samples(gaps, np.flatnonzero(filled))
        filled[dead], inputs[dead] = True, code
    return filled, inputs


def stream_batches(spec: ModelSpec, data: Frames | None) -> Iterator[Batch]:
    tensor = spec.sensors
    for kind, values in _recordings(spec, data):
        scaled = np.rint(np.nan_to_num(values) * [column.scale for column in tensor.columns])
        ints = clamp(scaled, INT32.low, INT32.high).astype(np.int64)
        for name, sample, encode in (
            ("stream_push", Field("sample", "float32", values), tensor.encode),
            ("stream_push_int", Field("sample", "int32", ints), tensor.encode_int),
        ):
            filled, inputs = _answers(spec, *encode(sample.values))
            gives = (
                Field("result", "int16", filled[:, None], is_array=False),
                Field("in", spec.inputs.integer.name, inputs, written=filled),
            )
            yield Batch("stream_init", kind)
            yield Batch(name, kind, (sample,), gives, ordinary=kind in ("real", "typical"))
