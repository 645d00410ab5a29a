"""Cases for a forecast that learns late, and so recalls the inputs that it answered."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from neurogen.fixed import Array
from neurogen.model.spec import ModelSpec
from neurogen.stages.lags import RECALL
from neurogen.verifying.protocol import Batch, Field

_LAPS, _STOPS = 3, 12


def _gives(spec: ModelSpec, rows: Array, wanted: Array) -> tuple[Field, ...]:
    """The `wanted` rows. There is none before the first."""
    filled = wanted >= 0
    return (
        Field("result", "int16", filled[:, None], is_array=False),
        Field("in", spec.inputs.integer.name, rows[wanted.clip(0)], written=filled),
    )


def recall_batches(spec: ModelSpec) -> Iterator[Batch]:
    """Recall as the stream fills, as it goes round, and after a missing value."""
    assert spec.frontend
    tensor, length, random = spec.sensors, spec.frontend.length, np.random.default_rng(0)
    kept = length + spec.horizon - 1
    shape = _LAPS * kept, len(tensor.columns)
    samples = tensor.decode(random.integers(tensor.low, tensor.high, shape))
    rows = spec.frames(tensor.encode(samples)[0])[1]
    edges = np.arange(1, _LAPS)[:, None] * kept + [-1, 0, 1]
    stops = np.union1d(edges, np.linspace(0, len(samples), _STOPS, dtype=int))

    def pushing(values: Array, wanted: Array) -> Batch:
        sample = Field("sample", "float32", values)
        return Batch("stream_push", "random", (sample,), _gives(spec, rows, wanted))

    def recalling(row: int) -> Batch:
        gives = _gives(spec, rows, np.array([row]))
        return Batch(RECALL.name, "random", (), gives, ordinary=row >= 0)

    yield Batch("stream_init", "random")
    for start, stop in pairwise(stops.tolist()):
        yield pushing(samples[start:stop], np.arange(start, stop) - length + 1)
        yield recalling(stop - kept)
    yield pushing(np.nan * samples[:1], np.array([-1]))
    yield recalling(-1)
