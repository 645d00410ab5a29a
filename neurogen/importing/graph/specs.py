"""A model around a quantised graph: its tensors, its head, and any last layer that learns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import INT16, INT32, Reals, to_codes
from neurogen.heads.graph import Outputs, Probabilities
from neurogen.importing.graph.coding import Coding
from neurogen.importing.graph.levelling import Levelling
from neurogen.importing.graph.quantising import Coded
from neurogen.importing.graph.source import GraphSource
from neurogen.model.spec import ModelSpec
from neurogen.stages.graph.affine import Affine
from neurogen.tensors import Column, TensorSpec
from neurogen.training.arrays import target_names
from neurogen.training.options import Options


def _tensor(
    coding: Coding,
    names: Sequence[str],
    levelling: Levelling,
    options: Options,
    shape: Sequence[int],
) -> TensorSpec:
    """`names` has one for each value. If they repeat, it takes the `shape`."""
    steps = coding.scale * levelling.units
    usual = np.where(steps == 1, 1, 10.0 ** np.ceil(1 - np.log10(steps)))
    largest = np.abs(levelling.origins) + steps * (coding.high - coding.low)
    usual = np.minimum(usual, 10.0 ** np.floor(np.log10(INT32.high / largest)))
    given = options.scale
    scales = [given.get(name, given.get("", it)) for name, it in zip(names, usual, strict=True)]
    lines = np.array([levelling.origins - coding.zero * steps, 1 / steps], np.float32)
    encodings = np.vstack([lines, scales]).T
    if len(set(names)) < len(names):
        periods = 1, shape[-1], len(names)
        count = next(n for n in periods if (encodings[n:] == encodings[:-n]).all())
        names = names[:1] if count == 1 else [f"{names[0]}{i}" for i in range(count)]
    else:
        shape = ()
    typical = min(max(coding.zero, coding.low), coding.high)
    columns = [
        Column(name=name, origin=origin, gain=gain, typical=typical, scale=scale)
        for name, (origin, gain, scale) in zip(names, encodings.tolist(), strict=False)
    ]
    bits = 8 if coding.high - coding.low < 256 else 16
    formats = {"bits": bits, "frac_bits": 0, "low": coding.low, "high": coding.high}
    return TensorSpec.model_validate(formats | {"shape": list(shape) or None, "columns": columns})


def sensors_of(
    source: GraphSource, coded: Coded, names: Sequence[str], levelling: Levelling, options: Options
) -> TensorSpec:
    tensor = _tensor(coded.given, names, levelling, options, source.shape)
    return tensor.replace(file_codes=source.takes_codes or None)


def _affine(coding: Coding, factors: Reals, offsets: Reals, **fields: object) -> Affine:
    """factors * value + offsets, with as many fraction bits as 30 hold."""
    gains = factors * coding.scale
    most = (
        np.abs(gains) * 2 * max(-coding.low, coding.high, abs(coding.zero)) + np.abs(offsets)
    ).max()
    frac_bits = math.floor(math.log2(INT32.high / 2 / most))
    frac_bits = min(frac_bits, math.floor(math.log2(INT16.high / np.abs(gains).max())), 40)
    codes = to_codes(gains, frac_bits)
    at_zero = to_codes(offsets, frac_bits) - codes * coding.zero
    own = {"gains": codes.tolist(), "offsets": at_zero.tolist()}
    return Affine.model_validate(own | {"frac_bits": frac_bits} | fields)


def frozen_model(
    source: GraphSource, coded: Coded, sensors: TensorSpec, data: Dataset, options: Options
) -> ModelSpec:
    """`coded` is the source's body if it classifies, and otherwise all of it."""
    context: dict[str, Any] = {"name": options.name, "boards": list(options.boards)}
    context |= {"sensors": sensors, "unnamed_columns": data.unnamed_columns}
    if not source.classifies:
        names, count = data.target_names, source.targets
        names = ["y"] * count if count > 1 and names == target_names(None, count) else names
        outputs = _tensor(coded.output, names, Levelling.none(count), options, [count])
        return ModelSpec(**context, layers=[coded.graph], head=Outputs(outputs=outputs))
    (scores,) = source.network.layers
    picks = np.abs(scores.weights).argmax(axis=1)
    picked = None if picks.tolist() == list(range(source.body.size)) else picks.tolist()
    factors = scores.weights[np.arange(len(picks)), picks]
    affine = _affine(coded.output, factors, scores.bias, picks=picked)
    head = Probabilities.quantise(data.target_names[0], list(source.labels), scores)
    return ModelSpec(**context, layers=[coded.graph, affine], head=head)


def behind(body: Coded, last: ModelSpec, sensors: TensorSpec) -> ModelSpec:
    """Put a graph before a model whose inputs are that graph's outputs."""
    tensor = last.sensors
    gains, origins = np.transpose([(it.gain, it.origin) for it in tensor.columns])
    factors = np.ldexp(gains, -tensor.frac_bits)
    affine = _affine(body.output, factors, -origins * factors, output_frac_bits=tensor.frac_bits)
    return last.replace(sensors=sensors, layers=[body.graph, affine, *last.layers])
