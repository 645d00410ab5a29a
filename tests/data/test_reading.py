import csv
import io
import re
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from neurogen import InputError, Selection
from neurogen.data import files
from neurogen.data.dataset import read_rows, read_training

ROWS = [[1.5, 20.25, 7.1], [-2.5, 21.5, 8.2], [0.5, 19.75, 9.3], [4.0, 22.0, 6.4], [3.5, 18.5, 5.5]]
CLEAN = "a,T °C,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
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
        CLEAN.replace("-", "\u2212"),
        f"day,{HEADER}\n" + re.sub(r"(?m)^(?=.)", "Monday,", BODY) + "Total,7,102,36.5\n",
        "Bench log;;\n" + EUROPEAN,
        EUROPEAN.replace("\n", ";it's dry (for now, at least)\n"),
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
        "day": "dates or times",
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
        ("a;y\n987;1.5\n1.234;0\n", "line 3: is the point in 1.234 a decimal mark"),
        ('a,b,y\n"1,234.5",1.5,0\n"2,345.5",2,1\n', "line 2: '1,234.5' in 'a' .* thousands"),
        ("a;b;y\n2,5;1 234,5;on\n3,5;2 345,5;off\n", "line 2: '1 234,5' in 'b' .* thousands"),
        ("a,y\n" + "1.5,0\n2.5,1\nERR,1\n" * 3, "line 4: 'ERR' in 'a' .* --missing"),
        ("a,y\n1,3\n2,4\n3,5\n4,3\n5,4\n6,5\n", "--task"),
        ("a,y,y\n1,2,3\n", "both called"),
        ("a,y\n5,1,0.5\n3,2,0.7\n4,1,0.1\n", "names 2 columns, but the rows have 3"),
        ('a,y\n1,"on\n2,off\n3,on\n4,off\n', "line 2 has a quote that is not closed"),
        ('a,y\n1,"on\n' + "2,off\n" * 100 + '3,on"\n', "line 2 has a quote that is not closed"),
        ("a,y\n5,1,0.5,7\n3,2,0.7,8\n4,1,0.1,9\n", "line 1 names 2 columns, but the rows have 4"),
        ("a,y\n" + "1.5,apple\n2,pear\n" * 5 + "3,Apple\n", "'Apple' and 'apple'"),
        ("a,y\n1.5,\n2.5,\n", "no values in 'y'"),
    ],
)
def test_what_cannot_be_read_names_its_cause(content, cause, write):
    with pytest.raises(InputError, match=cause):
        read_training([write(content)], Selection(targets=["y"]))


def test_a_workbook_keeps_its_row_numbers_and_says_which_sheet_was_read(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        [],
        ["Bench 2"],
        ["a", "T\n°C", "y", "kind"],
        *([*r, n % 2] for n, r in enumerate(ROWS)),
    ]:
        book.active.append([None, *row])
    book.create_sheet("Notes", 0).append(["Measured in March"])
    book.save(path := tmp_path / "log.XLSX")
    data = read_training([path], Selection(targets=["kind"]))
    assert (data.input_names, data.labels) == (["a", "T °C", "y"], ["0", "1"])
    assert data.inputs.tolist() == ROWS
    assert data.places()[0] == f"{path}:4"
    assert data.notes == ["read only 'Sheet', the longest of 2 sheets (in log.XLSX)"]


@pytest.mark.parametrize("content", ["", CLEAN, b"PK\x03\x04\x00"])
def test_a_damaged_workbook_is_refused(content, write):
    with pytest.raises(InputError, match="cannot be opened as a workbook"):
        read_training([write(content, "log.xlsx")], Selection(targets=["y"]))


def test_text_that_a_logger_called_xls_is_text(write):
    assert len(read_training([write(CLEAN, "log.xls")], Selection(targets=["y"]))) == 5


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    data = read_training([Path("-")], Selection(targets=["y"]))
    assert np.c_[data.inputs, data.targets].tolist() == ROWS
    assert data.places()[0] == "stdin:2"


@pytest.mark.parametrize(
    ("names", "given", "labels"),
    [
        ("idle.1.csv idle.2.csv wave.3fk2a9.csv", "*", ["idle", "wave"]),
        ("idle.1.csv wave.1.cbor.1q53q1.csv info.labels", "", ["idle", "wave"]),
        ("tap1.2fk3a9b1.csv tap2.1q53q102.csv", "*", ["tap1", "tap2"]),
        ("apple.csv pear.csv README.md", "", ["apple", "pear"]),
        ("off/1.csv off/2.csv on/1.csv", "*", ["off", "on"]),
        ("off/1.csv off/2.csv on/1.csv", "", ["off", "on"]),
        ("0.5kg.csv 1.5kg.csv empty.csv", "*", ["0.5kg", "1.5kg", "empty"]),
        ("fan.high.csv fan.low.csv pump.low.csv", "*", ["fan.high", "fan.low", "pump.low"]),
        ("speed.1.csv speed.2.csv", "*", ["speed.1", "speed.2"]),
    ],
)
def test_classes_from_files_and_folders(names, given, labels, write, tmp_path):
    for name in names.split():
        write(CLEAN if name.endswith("csv") else "Not a table.", name)
    paths = sorted(tmp_path.glob(given)) if given else [tmp_path]
    data = read_training(paths, Selection())
    assert (data.labels, len(data)) == (labels, 5 * names.count(".csv"))


def test_one_file_or_folder_is_scored_as_the_class_that_it_names(write):
    selection, labels = Selection(inputs=["a"], targets=["class"]), ["idle", "wave"]
    for path in (write(CLEAN, "wave.7.csv"), write(CLEAN, "wave/idle.csv").parent):
        assert read_rows([path], selection, labels).targets.ravel().tolist() == [1] * 5


def test_a_column_that_counts_up_is_asked_about_only_if_the_target_needs_it(write):
    heat = np.random.default_rng(0).normal(20, 2, 40)
    sweep = write("".join(f"{5 * n},{t:.1f},{n * n / 9 + t:.2f}\n" for n, t in enumerate(heat)))
    with pytest.raises(InputError, match=r"pass --inputs 1,2, .* --ignore 1"):
        read_training([sweep], Selection(targets=["3"]))
    assert read_training([sweep], Selection(["3"], inputs=["1,2"])).inputs.shape == (40, 2)
    clock = write("".join(f"{5 * n},{t:.1f},{t * t:.2f}\n" for n, t in enumerate(heat)))
    assert read_training([clock], Selection(["3"])).left_out == {"column 1": "a counter or clock"}


@pytest.mark.parametrize("what", ["bytes", "lines", "columns", "cells"])
def test_a_file_past_a_limit_is_refused(what, write, monkeypatch):
    monkeypatch.setattr(files, f"MAX_{what.upper()}", 2)
    with pytest.raises(InputError, match=f"more than 2 {what}"):
        read_training([write(CLEAN)], Selection(targets=["y"]))


@pytest.mark.parametrize(
    ("line", "what"), [("1,2\n", "lines"), ("1," * 5000 + "\n", "columns")], ids=["long", "wide"]
)
def test_a_stream_past_a_limit_is_not_read_to_its_end(line, what, monkeypatch):
    stream = io.BytesIO(line.encode() * (10_000_000 // len(line)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    monkeypatch.setattr(files, "MAX_LINES", 100_000)
    with pytest.raises(InputError, match=f"stdin has more than .* {what}"):
        read_training([Path("-")], Selection(targets=["1"]))
    assert stream.read(1)


def test_a_table_as_wide_as_the_limit(write):
    rows = np.random.default_rng(0).normal(size=(4, files.MAX_COLUMNS))
    path = write("".join(",".join(f"{value:.32f}" for value in row) + "\n" for row in rows))
    assert read_training([path], Selection(targets=["1"])).inputs == pytest.approx(rows[:, 1:])


def test_a_folder_of_numbered_logs_is_not_a_class_each(write):
    folder = write(CLEAN, "day1.csv").parent
    write(CLEAN, "day2.csv")
    with pytest.raises(InputError, match="--target"):
        read_training([folder], Selection())
    assert len(read_training([folder], Selection(targets=["y"]))) == 10


def test_true_and_false_are_said_to_be_numbers(write):
    data = read_training([write("door,y\nTRUE,1.5\nFALSE,2.5\n")], Selection(targets=["y"]))
    assert data.inputs.tolist() == [[1], [0]]
    assert data.notes == ["read true and false as 1 and 0 in door"]


def test_hexadecimal_cells_are_numbers(write):
    path = write("raw,y\n0x393,1.5\n0X1e9,2.5\n0xFFFF,0.5\n0x2B,3.5\n")
    data = read_training([path], Selection(targets=["y"], missing="0xffff"))
    assert data.inputs.tolist() == [[0x393], [0x1E9], [0x2B]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_every_valid_csv(separator, quoting, write):
    notes = ['a 5" pipe, bent', "two\r\nlines", "1,2,3,4\n5,6,7,8\n", '"\n"', "x: 1 y: 2 {}"]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["a", "note", "T\n°C", "y", "more"])
    writer.writerows([a, note, b, y, note] for (a, b, y), note in zip(ROWS, notes, strict=True))
    data = read_training([write(text.getvalue())], Selection(targets=["y"]))
    assert data.input_names == ["a", "T °C"]
    assert np.c_[data.inputs, data.targets].tolist() == ROWS
    assert (data.origins[:, 1].tolist(), len(data.recordings())) == ([3, 4, 7, 12, 15], 1)


def test_folders_for_training_and_testing_are_not_classes(write):
    write(CLEAN, "training/idle.csv")
    with pytest.raises(InputError, match="not classes"):
        read_training([write(CLEAN, "testing/idle.csv").parents[1]], Selection())
