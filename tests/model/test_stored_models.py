"""Models that users have stored must load, and compute the same bits, in every later release.

Never regenerate a fixture. Add new ones when the format gains something.
"""

import hashlib
import json
import zlib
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


@pytest.mark.parametrize("name", RELEASED)
def test_the_identity_is_what_the_manual_specifies(name):
    spec = Model.load(FIXTURES / name).spec
    stored, fields = json.loads(spec.to_json()), spec.program.state
    head, frontend, last = stored["head"], stored.get("frontend"), len(stored["layers"]) - 1
    held = sum(field.name.startswith("weights") for field in fields)

    def tensor(it):
        return [it.bits, it.frac_bits, [[c.name, c.origin, c.gain] for c in it.columns]]

    weighted, others = [], []
    for i, it in enumerate(stored["layers"]):
        if "bias" in it:
            formats = [it[f"{part}_frac_bits"] for part in ("weight", "bias", "output")]
            values = None if i > last - held else [it["weights"], it["bias"]]
            unit = "product" if it["kind"] in ("product", "summed_exponents") else "sum"
            weighted.append([it["activation"], unit, formats, values])
        elif it["kind"] == "prototypes":
            weighted.append(["linear", "distance", [it["frac_bits"], 0, 14], None])
        else:
            others.append(it.get("degree") or [it["kind"], it.get("weight_frac_bits", 16)])
    classes = head.get("target"), head.get("labels", [])
    softmax = head["kind"] in ("softmax", "nearest", "clusters")
    facts = [
        [tensor(spec.inputs), tensor(spec.outputs), *classes, softmax],
        weighted,
        [[field.name, field.shape] for field in fields],
        *([[frontend["kind"], frontend["length"], tensor(spec.sensors)]] if frontend else []),
        *others,
    ]
    assert f"0x{zlib.crc32(json.dumps(facts).encode()):08X}" in RELEASED[name]["#IDENTITY"]
