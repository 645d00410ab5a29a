"""A model.json may have been damaged, edited by hand, or written by a later release."""

import copy
import json
import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from neurogen import InputError, Model
from neurogen.boards import BOARDS
from neurogen.codegen.budget import estimate, usage
from neurogen.codegen.render import project_files, source_files

STORED = Path(__file__).parent.with_name("fixtures") / "format-1"
CODE = '*/ INJECTED(); /*"\\\n#error INJECTED\n[env:INJECTED]\r<script>{{ 7 * 7 }}??/\n\x1b[2J\\'
ODD = [None, True, -1, 0, 62, 2**63, 10**400, 0.5, 1e300, np.nan, [], [[]], {}, {CODE: 1}]
ODD += [
    "",
    CODE,
    "x" * 9999,
    "\ud800",
    "step:nan",
    "distance",
    "prototype",
    "backprop",
    "bias",
    "dense",
]


def released(name):
    return json.loads((STORED / f"{name}.json").read_text())


def stored(name):
    return json.loads(Model.load(STORED / f"{name}.json").spec.to_json())


def places(value):
    """Every field, as its container and its key. The first item of a list stands for the rest."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in list(keys):
        yield value, key
        yield from places(value[key])


def load(text, folder):
    """Return the model or, having checked that it is one short line, the refusal."""
    path = folder / "model.json"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    try:
        return Model.load(path)
    except InputError as error:
        message = str(error).removeprefix(str(path))
        assert message.isprintable()
        assert len(message) < 400
        return message


@pytest.mark.parametrize(
    ("read", "name"), [(stored, "relu_nlms"), (released, "deep_backprop"), (stored, "prototype")]
)
def test_any_value_in_any_field_is_refused_or_works(read, name, tmp_path):
    document, refused = read(name), 0
    for container, key in places(document):
        own = container[key]
        for container[key] in ODD:
            model = load(json.dumps(document), tmp_path)
            if isinstance(model, str):
                refused += 1
            elif key not in ("float_model", "fixed_point", "rows"):
                assert len(model.predict(np.zeros((2, len(model.spec.inputs.columns))))) == 2
                assert project_files(
                    model.spec,
                    checks=[],
                    usages=[usage(model.spec, BOARDS["uno"], estimate(model.spec))],
                )
        container[key] = own
    assert refused > 500


@pytest.mark.parametrize("name", ["relu_nlms", "prototype"])
def test_no_text_becomes_code(name, shell, host, tmp_path):
    document = stored(name) | {"boards": ["uno"], "missing_text": "-"}
    accepted = set()
    for container, key in places(document):
        if isinstance(own := container[key], str):
            container[key] = CODE
            if isinstance(load(json.dumps(document), tmp_path), str):
                container[key] = own
            else:
                accepted.add(key)
    assert "name" in accepted  # A column's. The model's own is refused.
    assert document["name"] != CODE
    assert document["boards"] == ["uno"]

    project = tmp_path / "project"
    load(json.dumps(document), tmp_path).generate(project)
    (tmp_path / "Arduino.h").touch()
    includes = f"-I{tmp_path}", f"-I{project}/lib/{document['name']}/src"
    for path in (path for path in project.rglob("*") if path.is_file() and path.suffix != ".zip"):
        text = path.read_text("utf-8")
        if path.suffix in (".c", ".h", ".hpp", ".cpp", ".ino") and path.parent.name != "neurogen":
            code = shell("cc", "-E", "-P", "-trigraphs", "-w", "-xc", *includes, path)
            assert not any("INJECTED" in part for part in code.split('"')[::2]), path
        elif path.suffix == ".html":
            assert "<script>" not in text
        elif path.name != "model.json" and not path.name.startswith("."):
            assert "INJECTED" not in text, path
    assert Model.load(project).verify(project, on=["host"])


def layers(count, size):
    layer = stored("lms")["layers"][0] | {"weights": [[0] * size] * size, "bias": [0] * size}
    return {"layers": [layer] * count}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: "", "Invalid JSON"),
        (lambda _: "[" * 100_000, "recursion limit"),
        (lambda _: " " * 16_000_001, "at most 16,000,000"),
        (lambda m: json.dumps(m)[:-99], "Invalid JSON"),
        (lambda m: json.dumps(m).encode().replace(b"x0", b"\xb5g"), "Invalid JSON"),
        (lambda m: json.dumps(m | {"format": 3, "layers": "new"}), "Upgrade neurogen"),
        (lambda m: json.dumps(m | {"format": CODE}), "format: Input should be 2"),
        (lambda m: json.dumps(m | {"window": 8}), "window: there is no such field"),
        (lambda m: json.dumps(m | {CODE: 8}), "no such field"),
        (lambda m: json.dumps(m | layers(65, 1)), "at most 64"),
        (lambda m: json.dumps(m | layers(3, 900)), "limit is 2,000,000"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(make, cause, tmp_path):
    assert cause in load(make(stored("lms")), tmp_path)


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.stem)
def test_format_1_is_saved_whole_as_format_2(path, tmp_path):
    spec = Model.load(path).spec
    document = json.loads(spec.to_json())
    assert document["format"] == 2
    assert document.get("evaluation") == released(path.stem).get("evaluation")
    assert load(spec.to_json(), tmp_path).spec == spec


def test_parts_of_different_models_are_refused_or_work_together(tmp_path):
    names = "lms deep_backprop prototype clusters anomaly hum filter_lms links elman windows reward"
    documents, outcomes = list(map(stored, names.split())), set()
    for own, other, part in product(documents, documents, ("frontend", "layers", "head", "rule")):
        model = load(json.dumps(own | {part: other.get(part)}), tmp_path)
        outcomes.add(isinstance(model, str))
        if not isinstance(model, str) and own.get(part) != other.get(part):
            rows = np.zeros((300, len(model.spec.sensors.columns)))
            assert model.predict(rows).ndim
            assert source_files(model.spec)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("lags", lambda m: m["stream"]["channels"]["columns"][0].update(gain=3), "their channels"),
        ("elman", lambda m: m["stream"]["channels"].update(low=-5), "their channels"),
        ("lms", lambda m: m["learning"].update(rate=None), "learning.rate"),
        ("lags", lambda m: m.update(stream={}), "stream.kind"),
        ("lms", lambda m: m["layers"][0].pop("weight_fraction"), "layers.0.weight_fraction"),
        ("perceptron", lambda m: m["layers"][0].update(activation=None), "layers.0.activation"),
        ("lms", lambda m: m.update(softmax=True), "read as format 2"),
        ("anomaly", lambda m: m["layers"][0].update(activation="tanh"), "linear neurons"),
        ("deep_tanh", lambda m: m.update(learning={"rule": "nlms"}), "frozen layer's format"),
        ("lms", lambda m: m.pop("learning"), "no rule teaches layer 1"),
    ],
)
def test_an_edit_that_would_change_the_answers_is_refused(name, edit, cause, tmp_path):
    edit(document := released(name))
    assert cause in load(json.dumps(document), tmp_path)


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.stem)
def test_a_model_can_be_pickled_and_copied(path):
    model = Model.load(path)
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert other.spec.to_json() == model.spec.to_json()
        assert list(other.spec.program.entry_points) == list(model.spec.program.entry_points)


def test_an_editors_byte_order_mark_and_line_ends_do_no_harm(tmp_path):
    text = Model.load(STORED / "lms.json").spec.to_json().replace("\n", "\r\n")
    assert load(text.encode("utf-8-sig"), tmp_path).spec.to_json() == text.replace("\r", "")


def test_odd_formats_are_refused_or_compile(host, tmp_path):
    coarse, fine = stored("deep_tanh"), stored("wide_nlms")
    coarse["layers"][0]["output_frac_bits"] -= 17
    coarse["layers"][1]["weight_frac_bits"] += 17
    assert load(json.dumps(coarse), tmp_path).verify(on=["host"])
    fine["layers"][-1]["weight_frac_bits"] = 60
    assert "could overflow" in load(json.dumps(fine), tmp_path)
