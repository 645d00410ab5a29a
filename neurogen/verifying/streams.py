"""Cases for what works a sample at a time: filters and streams."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurogen.codegen.sketch import BLOCK_VALUES, block_length, takes_blocks
from neurogen.data.frames import Frames
from neurogen.fixed import INT16, INT32, Array, Codes, clamp
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.stages.dead_samples import dead_samples
from neurogen.tensors import MISSING
from neurogen.verifying.protocol import Batch, Field

_MAX_VALUES = 12_000
"""Samples times channels, of each kind."""
_ORDINARY, _MIN_TIMED = ("real", "typical"), 64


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
    sizes = random.integers(0, tensor.bits + 4, (count, 1))[np.arange(count) // max(length // 5, 1)]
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


def _integers(spec: ModelSpec, values: Array) -> Codes:
    scaled = np.rint(np.nan_to_num(values) * [column.scale for column in spec.sensors.columns])
    return clamp(scaled, INT32.low, INT32.high).astype(np.int64)


def pushed_and_finished(spec: ModelSpec, push: str, kind: str, sample: Field) -> Iterator[Batch]:
    """One recording."""
    encode = spec.sensors.encode if push == "stream_push" else spec.sensors.encode_int
    filled, inputs, last = _answers(spec, *encode(sample.values))
    ordinary = kind in _ORDINARY
    yield Batch("stream_init", kind)
    yield Batch(push, kind, (sample,), _gives(spec, filled, inputs), ordinary=ordinary)
    if "stream_finish" in spec.program.entry_points:
        gives = _gives(spec, np.array([len(last) > 0]), np.r_[last, inputs[:1]][:1])
        yield Batch("stream_finish", kind, (), gives, ordinary=ordinary)


def _in_blocks(spec: ModelSpec, kind: str, values: Array, length: int = 0) -> Batch:
    """With no `length`, calls take any number, so that some answers fall within a block."""
    channels, random = values.shape[1], np.random.default_rng(len(values))
    # Where blocks are timed, none is longer than a sketch's.
    size = max(BLOCK_VALUES * (1 if takes_blocks(spec) else 2) // channels, 1)
    pcm = clamp(_integers(spec, values), INT16.low, INT16.high)
    lengths = [length] if length else [0, 1, size // 2 + 1, size, size]
    stops = np.cumsum(np.resize(random.permutation(lengths * 20), 5 * len(pcm)).clip(0, size))
    stops = np.r_[stops[stops < len(pcm)], len(pcm)]
    starts = np.r_[0, stops[:-1]]
    filled, inputs, _ = _answers(spec, *spec.sensors.encode_int(pcm))
    latest = np.maximum.accumulate(np.r_[-1, np.where(filled, np.arange(len(pcm)), -1)])[stops]
    blocks = pcm[np.minimum(starts[:, None] + np.arange(size), len(pcm) - 1)]
    samples = Field("samples", "int16", blocks.reshape(len(starts), -1))
    count = Field("count", "uint16", (stops - starts)[:, None], is_array=False)
    gives = _gives(spec, latest >= starts, inputs[latest])
    return Batch("stream_push_pcm", kind, (samples, count), gives)


def _steadily(spec: ModelSpec, name: str, kind: str, values: Array) -> Iterator[Batch]:
    """The calls that are timed come once every window is open, and take a whole number of hops."""
    assert spec.frontend
    blocks, hop = name == "stream_push_pcm", spec.frontend.hop
    each = block_length(spec) if blocks else 1
    lead = math.ceil((spec.frontend.length - hop) / each)
    timed = math.ceil(math.ceil(max(spec.frontend.span, _MIN_TIMED) / hop) * hop / each)
    values = np.resize(values, ((lead + timed) * each, values.shape[1]))
    if blocks:
        calls = _in_blocks(spec, kind, values, each)
    else:
        _, calls, *_ = pushed_and_finished(spec, name, kind, Field("sample", "float32", values))
    yield Batch("stream_init", kind)
    yield from [replace(calls[:lead], ordinary=False)] * bool(lead)
    yield replace(calls[lead:], ordinary=True)


def stream_batches(spec: ModelSpec, data: Frames | None) -> Iterator[Batch]:
    assert spec.frontend
    recordings = list(_recordings(spec, data))
    overlaps = spec.frontend.length > spec.frontend.hop
    steady = ["stream_push"] * overlaps + ["stream_push_pcm"] * takes_blocks(spec)
    for kind, values in recordings:
        for push, sample in (
            ("stream_push", Field("sample", "float32", values)),
            ("stream_push_int", Field("sample", "int32", _integers(spec, values))),
        ):
            for batch in pushed_and_finished(spec, push, kind, sample):
                yield replace(batch, ordinary=False) if batch.name in steady else batch
        yield Batch("stream_init", kind)
        yield _in_blocks(spec, kind, values)
    kinds, usual = zip(*(it for it in recordings if it[0] in _ORDINARY), strict=True)
    for name in steady:
        yield from _steadily(spec, name, kinds[0], np.concatenate(usual))
