"""A learner's state: whose it is, its bytes in the C struct, and its way back into a model."""

import json
import zlib
from collections.abc import Mapping

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import StateField
from neurogen.model.spec import ModelSpec
from neurogen.stages.dense import Layer
from neurogen.stages.fir import Taps
from neurogen.tensors import TensorSpec

Memory = Mapping[StateField, Array]
_HEADER_BYTES = 16


def learned_bytes(spec: ModelSpec) -> int:
    """The size of the struct up to its rate."""
    return sum(field.bytes for field in spec.program.learned)


def struct_bytes(spec: ModelSpec) -> int:
    return sum(field.bytes for field in spec.program.state) + 2 * spec.program.padded


def state_bytes(spec: ModelSpec) -> int:
    """The RAM of one learner and one stream."""
    return struct_bytes(spec) + (spec.stream.bytes if spec.stream else 0)


def storage_bytes(spec: ModelSpec) -> int:
    return 2 * (_HEADER_BYTES + learned_bytes(spec))


def first_learning_layer(spec: ModelSpec) -> int:
    """Each layer from here on has its weights and its biases in the state."""
    return len(spec.layers) - sum(len(field.shape) == 2 for field in spec.program.state)


def identity(spec: ModelSpec) -> int:
    """Hash what gives saved state its meaning. Devices hold this number: never change it."""

    def tensor(it: TensorSpec) -> list[object]:
        return [it.bits, it.frac_bits, [(c.name, c.origin, c.gain) for c in it.columns]]

    def layer(it: Layer, frozen: bool) -> list[object]:
        formats = it.weight_frac_bits, it.bias_frac_bits, it.output_frac_bits
        return [it.activation, it.unit, formats, (it.weights, it.bias) if frozen else None]

    first = first_learning_layer(spec)
    facts: list[object] = [
        [tensor(spec.inputs), tensor(spec.outputs), spec.classes_of, spec.labels, spec.softmax],
        [layer(it, number < first) for number, it in enumerate(spec.layers)],
        [(field.name, field.shape) for field in spec.program.state],
    ]
    if stream := spec.stream:
        facts.append([stream.kind, stream.length, tensor(stream.channels)])
    if spec.degree:
        facts.append(spec.degree)
    if design := spec.filter:
        facts.append([design.kind, spec.program.state[0].frac_bits])
    return zlib.crc32(json.dumps(facts).encode())


def same_weights(one: ModelSpec, other: ModelSpec) -> bool:
    """Whether two models differ at most in their settings, such as the name, boards and rate."""

    def weights(spec: ModelSpec) -> tuple[object, ...]:
        offsets = (spec.learning and spec.learning.offsets) or []
        return spec.layers, spec.filter and spec.filter.weights, any(offsets) and offsets

    return identity(one) == identity(other) and weights(one) == weights(other)


def checksum(spec: ModelSpec, struct: bytes) -> int:
    """Of the bytes that are learned."""
    return zlib.crc32(struct[: learned_bytes(spec)])


def starting_checksum(spec: ModelSpec) -> int:
    return checksum(spec, pack(spec, Interpreter(spec.program.state).memory))


def _layout(spec: ModelSpec) -> np.dtype[np.void]:
    fields = [(f.name, f.storage.name, f.shape or (1,)) for f in spec.program.state]
    return np.dtype(fields).newbyteorder("<")


def pack(spec: ModelSpec, memory: Memory) -> bytes:
    record = np.array(tuple(memory[field] for field in spec.program.state), _layout(spec))
    return record.tobytes().ljust(struct_bytes(spec), b"\0")


def unpack(spec: ModelSpec, struct: bytes) -> dict[StateField, Array]:
    (record,) = np.frombuffer(struct, _layout(spec), 1)
    return {field: record[field.name].astype(np.int64) for field in spec.program.state}


def starting_from(spec: ModelSpec, memory: Memory) -> ModelSpec:
    """Return the model that starts from these weights. Its identity is the same."""
    assert spec.learning
    arrays = [memory[field].tolist() for field in spec.program.learned if field.shape]
    if design := spec.filter:
        weights = arrays[0][:: -1 if isinstance(design, Taps) else 1]
        return spec.replace(filter=type(design)(**design.model_dump() | {"weights": weights}))
    offsets = arrays.pop() if spec.learning.adapt == "bias" else None
    first = first_learning_layer(spec)
    learned = [
        layer.model_copy(update={"weights": weights, "bias": bias})
        for layer, weights, bias in zip(spec.layers[first:], arrays[::2], arrays[1::2], strict=True)
    ]
    learning = spec.learning.model_copy(update={"offsets": offsets})
    return spec.replace(layers=spec.layers[:first] + learned, learning=learning, evaluation=None)
