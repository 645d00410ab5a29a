"""Cases for what works a sample at a time: filters and streams."""

from collections.abc import Iterator

import numpy as np

from neurogen.data.frames import Frames
from neurogen.fixed import INT16, INT32, Array, Codes, clamp
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.stages.dead_samples import dead_samples
from neurogen.tensors import MISSING
from neurogen.verifying.protocol import Batch, Field

_MAX_VALUES, _BLOCK_VALUES = 12_000, 32
"""Samples times channels: of each kind, and in a block."""


def typical_signals(count: int) -> tuple[Codes, Codes]:
    """White noise at a quarter of full scale, and that through a short, noisy system."""
    random = np.random.default_rng(0)
    reference = random.normal(0, 8192, count)
    desired = np.convolve(reference, [0.4, -0.25, 0.15])[:count] + random.normal(0, 33, count)
    both = clamp(np.rint([reference, desired]), INT16.low, INT16.high).astype(np.int64)
    return both[0, :, None], both[1, :, None]


def _recordings(spec: ModelSpec, data: Frames | None) -> Iterator[tuple[str, Array]]:
    assert spec.frontend
    tensor, length, random = spec.sensors, spec.frontend.span, np.random.default_rng(0)
    count = max(
        min(_MAX_VALUES // len(tensor.columns), 8 * length, 1000), length + length // 4, 100
    )
    if data is not None:
        log = data.samples
        usable = [it for it in log.recordings() if it.stop - it.start >= spec.frontend.length]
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
    # The same with a lively start, so that it is rest that ends the first recording.
    yield "random", np.r_[bursts[-length // 2 :], tensor.decode(0 * codes[:length]), bursts[:9]]
    ends = tensor.decode(np.array([[tensor.low], [tensor.high]]))
    steps = np.arange(length if length > 1 else 30)
    for pattern in (steps * 0, steps % 2, steps * 2 // len(steps)):
        yield "extreme", ends[pattern]


def _answers(spec: ModelSpec, codes: Codes, flags: Codes) -> tuple[Array, Codes, Codes]:
    """Return which samples fill the inputs, with what, and any row that finishing then gives."""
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
    return filled, inputs, spec.finished(codes[start:])


def _gives(spec: ModelSpec, filled: Array, inputs: Codes) -> tuple[Field, Field]:
    result = Field("result", "int16", filled[:, None], is_array=False)
    return result, Field("in", spec.inputs.integer.name, inputs, written=filled)


def _in_blocks(spec: ModelSpec, kind: str, ints: Codes) -> Iterator[Batch]:
    """A call takes up to a whole block, so that some start and end within one."""
    channels, random = ints.shape[1], np.random.default_rng(len(ints))
    size, pcm = max(_BLOCK_VALUES // channels, 1), clamp(ints, INT16.low, INT16.high)
    stops = np.cumsum(random.choice([0, 1, size // 2 + 1, size, size], len(pcm)).clip(0, size))
    stops = np.r_[stops[stops < len(pcm)], len(pcm)]
    starts = np.r_[0, stops[:-1]]
    filled, inputs, _ = _answers(spec, *spec.sensors.encode_int(pcm))
    latest = np.maximum.accumulate(np.r_[-1, np.where(filled, np.arange(len(pcm)), -1)])[stops]
    blocks = pcm[np.minimum(starts[:, None] + np.arange(size), len(pcm) - 1)]
    samples = Field("samples", "int16", blocks.reshape(len(starts), -1))
    count = Field("count", "uint16", (stops - starts)[:, None], is_array=False)
    gives = _gives(spec, latest >= starts, inputs[latest])
    yield Batch("stream_init", kind)
    yield Batch("stream_push_pcm", kind, (samples, count), gives)


def pushed_and_finished(spec: ModelSpec, push: str, kind: str, sample: Field) -> Iterator[Batch]:
    """One recording."""
    encode = spec.sensors.encode if push == "stream_push" else spec.sensors.encode_int
    filled, inputs, last = _answers(spec, *encode(sample.values))
    ordinary = kind in ("real", "typical")
    yield Batch("stream_init", kind)
    yield Batch(push, kind, (sample,), _gives(spec, filled, inputs), ordinary=ordinary)
    if "stream_finish" in spec.program.entry_points:
        gives = _gives(spec, np.array([len(last) > 0]), np.r_[last, inputs[:1]][:1])
        yield Batch("stream_finish", kind, (), gives, ordinary=ordinary)


def stream_batches(spec: ModelSpec, data: Frames | None) -> Iterator[Batch]:
    for kind, values in _recordings(spec, data):
        scaled = np.rint(np.nan_to_num(values) * [column.scale for column in spec.sensors.columns])
        ints = clamp(scaled, INT32.low, INT32.high).astype(np.int64)
        yield from pushed_and_finished(
            spec, "stream_push", kind, Field("sample", "float32", values)
        )
        yield from pushed_and_finished(
            spec, "stream_push_int", kind, Field("sample", "int32", ints)
        )
        yield from _in_blocks(spec, kind, ints)
