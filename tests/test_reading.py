import re

import numpy as np
import pytest

from neurogen import InputError, Selection
from neurogen.data.dataset import read_rows, read_training

ROWS = [[1.5, 20.25, 7.1], [-2.5, 21.5, 8.2], [0.5, 19.75, 9.3], [4.0, 22.0, 6.4], [3.5, 18.5, 5.5]]
CLEAN = "a,T °C,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("T °C", '"T °C"').replace(",", "   "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        EUROPEAN,
        EUROPEAN.replace("\n", ";;\n") + ";;;;\n" * 3,
        re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
        "Bench log, March\n\n" + CLEAN,
        "Bench log;;\n" + EUROPEAN,
        HEADER + "\nV,deg,ppm\n" + BODY,
        HEADER + "\n" + "".join(f'"{n}",{line}\n' for n, line in enumerate(BODY.split(), 1)),
        "," + HEADER + "\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.split())),
        f"millis,{HEADER}\n" + "".join(f"{n * n},{r}\n" for n, r in enumerate(BODY.split(), 40)),
    ],
)
def test_the_same_table_however_it_was_saved(content, write):
    data = read_training([write(content)], Selection(targets=["y"]))
    assert data.input_names == ["a", "T °C"]
    assert np.c_[data.inputs, data.targets].tolist() == ROWS


@pytest.mark.parametrize(("header", "target"), [("", "3"), ("0,1,2\n", "2"), ("0,1,y\n", "y")])
def test_columns_without_names(header, target, write):
    data = read_training([write(header + BODY)], Selection(targets=[target]))
    assert np.c_[data.inputs, data.targets].tolist() == ROWS


def test_every_skipped_line_is_counted_with_its_reason(write):
    path = write(CLEAN + "1,,2\n-200,1,2\n1,ERR,2\n1,2,3,4\n\n1,2\n9,9,9.5\n")
    data = read_training([path], Selection(targets=["y"], missing="-200"))
    assert data.skipped == [
        "1 line with too many cells (from log.csv:10)",
        "1 line with text for a number (from log.csv:9)",
        "3 lines missing a value (from log.csv:7)",
    ]
    assert data.places()[-1] == f"{path}:13"


def test_what_is_left_out_by_default_says_why(write):
    rows = "".join(
        f"{n},2024-03-{n:02},{n % 3},{'' if n > 1 else 5},{n / 7}\n" for n in range(1, 9)
    )
    data = read_training([write("n,day,a,rare,y\n" + rows)], Selection(targets=["y"]))
    assert data.input_names == ["a"]
    assert data.left_out == {
        "n": "a counter or clock",
        "day": "not numbers",
        "rare": "mostly missing",
    }


def test_a_sweep_is_an_input_when_there_is_no_other(write):
    path = write("adc,volts\n" + "".join(f"{n},{n / 3}\n" for n in range(9)))
    assert read_training([path], Selection(targets=["volts"])).input_names == ["adc"]


@pytest.mark.parametrize(
    ("written", "labels", "indices"),
    [
        ("10 2 5 2", ["2", "5", "10"], [2, 0, 1, 0]),
        ("1 -1 1.0 -1", ["-1", "1"], [1, 0, 1, 0]),
        ("on None NA on", ["NA", "None", "on"], [2, 1, 0, 2]),
        ("True False True True", ["False", "True"], [1, 0, 1, 1]),
        ("caf\u00e9 tea cafe\u0301 tea", ["caf\u00e9", "tea"], [0, 1, 0, 1]),
    ],
)
def test_labels_stay_as_written_and_sort_as_numpy_does(written, labels, indices, write):
    path = write("x,y\n" + "".join(f"{n / 3},{label}\n" for n, label in enumerate(written.split())))
    data = read_training([path], Selection(targets=["y"], task="classify"))
    assert (data.labels, data.targets.ravel().tolist()) == (labels, indices)


def test_file_names_are_classes(write):
    data = read_training([write(CLEAN, "pear.csv"), write(CLEAN, "apple.csv")], Selection())
    assert data.labels == ["apple", "pear"]
    assert data.targets.ravel().tolist() == [1] * 5 + [0] * 5


def test_a_models_columns_are_found_by_name(write):
    data = read_rows([write(CLEAN)], Selection(inputs=["t°c", "A"]))
    assert data.inputs.tolist() == [[b, a] for a, b, _ in ROWS]


def test_a_models_columns_are_never_guessed(write):
    with pytest.raises(InputError, match="Give the positions"):
        read_rows([write(BODY)], Selection(inputs=["a", "b"], targets=["y"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text table"),
        ("a;y\n1,234;1\n2,345;0\n", "--decimal"),
        ("a,b,y\n26.5C,1,0\n27.5C,2,1\n", "'26.5C' in 'a' is not a plain number"),
        ("a,y\n1,3\n2,4\n3,5\n", "--task"),
        ("a,y,y\n1,2,3\n", "both called"),
        ("a,y\n5,1,0.5\n3,2,0.7\n4,1,0.1\n", "names 2 columns, but the rows have 3"),
        ('a,y\n1,"on\n2,off"\n3,on\n4,off\n', "spans lines"),
        ("a,y\n" + "1.5,apple\n2,pear\n" * 5 + "3,Apple\n", "'Apple' and 'apple'"),
        ("a,y\n1.5,\n2.5,\n", "no values in 'y'"),
    ],
)
def test_what_cannot_be_read_names_its_cause(content, cause, write):
    with pytest.raises(InputError, match=cause):
        read_training([write(content)], Selection(targets=["y"]))
