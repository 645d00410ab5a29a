"""A learner's state: whose it is, its bytes in the C struct, and its way back into a model."""

import json
import zlib
from collections.abc import Mapping

import numpy as np

from neurogen.fixed import Array
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Role, StateField
from neurogen.model.spec import ModelSpec
from neurogen.tensors import TensorSpec

Memory = Mapping[StateField, Array]
_HEADER_BYTES = 16


def learned_bytes(spec: ModelSpec) -> int:
    """The size of the struct up to its rate."""
    return sum(field.bytes for field in spec.program.saved)


def struct_bytes(spec: ModelSpec) -> int:
    return sum(field.bytes for field in spec.program.state) + 2 * spec.program.padded


def state_bytes(spec: ModelSpec) -> int:
    """The RAM of one learner and one stream."""
    stream = spec.frontend.costs(spec.sensors).struct_bytes if spec.frontend else 0
    stream += spec.frontend.learner_bytes(spec.sensors) if spec.frontend and spec.rule else 0
    return struct_bytes(spec) + stream


def storage_bytes(spec: ModelSpec) -> int:
    return 2 * (_HEADER_BYTES + learned_bytes(spec))


def identity(spec: ModelSpec) -> int:
    """Hash what gives saved state its meaning. Devices hold this number: never change it."""

    def tensor(it: TensorSpec) -> list[object]:
        return [it.bits, it.frac_bits, [(c.name, c.origin, c.gain) for c in it.columns]]

    frozen = spec.rule.frozen_layers(spec.layers) if spec.rule else len(spec.layers)
    facts: list[object] = [
        [tensor(spec.inputs), tensor(spec.outputs), *spec.head.identity()],
        [fact for i, it in enumerate(spec.layers) for fact in it.weights_identity(i < frozen)],
        [(field.name, field.shape) for field in spec.program.state],
    ]
    if stream := spec.frontend:
        facts.append([stream.kind, stream.length, tensor(spec.sensors)])
    facts += (fact for stage in spec.stages for fact in stage.identity())
    return zlib.crc32(json.dumps(facts).encode())


def same_weights(one: ModelSpec, other: ModelSpec) -> bool:
    """Whether two models differ at most in their settings, such as the name, boards and rate."""

    def starts(spec: ModelSpec) -> list[object]:
        return [field.start.tolist() for field in spec.program.fields(Role.PARAMETER)]

    return identity(one) == identity(other) and starts(one) == starts(other)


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
    assert spec.rule
    values = (memory[field].tolist() for field in spec.program.fields(Role.PARAMETER))
    head = spec.head.with_parameters(values)
    rule, layers = spec.rule.resumed(spec.layers, values)
    return spec.replace(layers=layers, head=head, rule=rule, evaluation=None)
