"""A model around a quantised graph: its tensors, its head, and any last layer that learns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import INT16, INT32, Reals, to_codes
from neurogen.heads.graph import Outputs, Probabilities
from neurogen.importing.graph.coding import Coding
from neurogen.importing.graph.quantising import Coded
from neurogen.importing.graph.source import GraphSource
from neurogen.model.spec import ModelSpec
from neurogen.stages.graph.affine import Affine
from neurogen.tensors import Column, TensorSpec
from neurogen.training.arrays import input_names, target_names
from neurogen.training.options import Options


def _tensor(
    coding: Coding, names: Sequence[str], shape: list[int] | None, options: Options
) -> TensorSpec:
    """One name is enough for a whole shape."""
    scale = 1 if coding.scale == 1 else 10.0 ** math.ceil(1 - math.log10(coding.scale))
    origin, gain = (float(np.float32(it)) for it in (-coding.zero * coding.scale, 1 / coding.scale))
    typical = min(max(coding.zero, coding.low), coding.high)
    columns = [
        Column(
            name=it, origin=origin, gain=gain, typical=typical, scale=options.scale.get(it, scale)
        )
        for it in names
    ]
    bits = 8 if coding.high - coding.low < 256 else 16
    formats = {"bits": bits, "frac_bits": 0, "low": coding.low, "high": coding.high}
    return TensorSpec.model_validate(formats | {"shape": shape, "columns": columns})


def _sensors(source: GraphSource, coded: Coded, data: Dataset, options: Options) -> TensorSpec:
    if len(data.input_names) == source.width and data.input_names != input_names(
        None, source.width
    ):
        tensor = _tensor(coded.given, data.input_names, None, options)
    else:
        tensor = _tensor(coded.given, ["x"], source.shape, options)
    return tensor.replace(file_codes=not source.needs_sample or None)


def _affine(coding: Coding, factors: Reals, offsets: Reals, **fields: object) -> Affine:
    """factors * value + offsets, with as many fraction bits as 30 hold."""
    gains = factors * coding.scale
    most = (
        np.abs(gains) * 2 * max(-coding.low, coding.high, abs(coding.zero)) + np.abs(offsets)
    ).max()
    frac_bits = math.floor(math.log2(INT32.high / 2 / most))
    frac_bits = min(frac_bits, math.floor(math.log2(INT16.high / np.abs(gains).max())), 40)
    codes = to_codes(gains, frac_bits)
    own = {
        "gains": codes.tolist(),
        "offsets": (to_codes(offsets, frac_bits) - codes * coding.zero).tolist(),
    }
    return Affine.model_validate(own | {"frac_bits": frac_bits} | fields)


def frozen_model(source: GraphSource, coded: Coded, data: Dataset, options: Options) -> ModelSpec:
    """`coded` is the source's body if it classifies, and otherwise all of it."""
    sensors = _sensors(source, coded, data, options)
    context: dict[str, Any] = {
        "name": options.name,
        "boards": list(options.boards),
        "sensors": sensors,
    }
    context["unnamed_columns"] = data.unnamed_columns
    if not source.classifies:
        names, count = data.target_names, source.targets
        is_named = count == 1 or names != target_names(None, count)
        outputs = _tensor(
            coded.output, names if is_named else ["y"], None if is_named else [count], options
        )
        return ModelSpec(**context, layers=[coded.graph], head=Outputs(outputs=outputs))
    (scores,) = source.network.layers
    picks = np.abs(scores.weights).argmax(axis=1)
    is_as_given = picks.tolist() == list(range(source.body.size))
    factors = scores.weights[np.arange(len(picks)), picks]
    affine = _affine(
        coded.output, factors, scores.bias, picks=None if is_as_given else picks.tolist()
    )
    head = Probabilities.quantise(data.target_names[0], list(source.labels), scores)
    return ModelSpec(**context, layers=[coded.graph, affine], head=head)


def behind(body: Coded, last: ModelSpec, sensors: TensorSpec) -> ModelSpec:
    """Put a graph before a model whose inputs are that graph's outputs."""
    tensor = last.sensors
    gains, origins = np.transpose([(it.gain, it.origin) for it in tensor.columns])
    factors = np.ldexp(gains, -tensor.frac_bits)
    affine = _affine(body.output, factors, -origins * factors, output_frac_bits=tensor.frac_bits)
    return last.replace(sensors=sensors, layers=[body.graph, affine, *last.layers])
