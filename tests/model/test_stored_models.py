"""Models that users have stored must load, and compute the same bits, in every later release.

Never regenerate a fixture. Add new ones when the format gains something.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from fingerprints import fingerprints

from neurogen import Model
from neurogen.ir.interpreter import Interpreter
from neurogen.model.state import identity

FIXTURES = Path(__file__).parent.with_name("fixtures")


def fingerprint(spec):
    """A hash of what the model computes, and learns, on some fixed readings."""
    digest, interpreter = hashlib.sha256(), Interpreter(spec.program.state)

    def readings(tensor):
        waves = (
            np.arange(200 * len(tensor.columns)).reshape(200, -1) ** 2 * 7919 % 2001
        ) / 1000 - 1
        codes = [c.typical for c in tensor.columns] + waves * waves * waves * (
            tensor.high - tensor.low
        ) / 16
        return codes / [c.gain for c in tensor.columns] + [c.origin for c in tensor.columns]

    inputs, targets = (tensor.encode(readings(tensor))[0] for tensor in (spec.inputs, spec.outputs))
    predict = spec.program.functions.get("predict")
    outputs = interpreter.call(predict, inputs) if predict else inputs
    seen = [inputs, spec.outputs.decode_int(outputs), spec.outputs.decode(outputs).view("i4")]
    if spec.frontend:
        seen += spec.frames(spec.sensors.encode(readings(spec.sensors))[0])
    if spec.head.unsure_below:
        seen.append(interpreter.call(spec.program.functions["classify"], inputs))
    if spec.rule:
        for row in zip(inputs, np.clip(4 * targets, -32768, 32767), strict=True):
            seen.append(interpreter.call(spec.program.functions["learner_update"], *row))
        seen += interpreter.memory.values()
    for values in seen:
        digest.update(np.asarray(values, "<i8").tobytes())
    return digest.hexdigest()[:16]


EXPECTED = json.loads((FIXTURES / "fingerprints.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_keeps_its_bits(name):
    assert fingerprint(Model.load(FIXTURES / name).spec) == EXPECTED[name]


RELEASED = json.loads((FIXTURES / "entry_points.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_every_function_and_macro_of_a_stored_model_is_as_released(name, host, tmp_path):
    found = fingerprints(FIXTURES / name, tmp_path)
    assert {key: found.get(key) for key in RELEASED[name]} == RELEASED[name]


def test_a_stored_learner_keeps_the_identity_that_devices_have_saved():
    identities = json.loads((FIXTURES / "identities.json").read_text())
    found = {name: f"{identity(Model.load(FIXTURES / name).spec):08x}" for name in identities}
    assert found == identities != {}
