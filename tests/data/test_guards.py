"""The checks that hold for every format, and the options that leave rows and values out."""

import numpy as np
import pytest

from neurogen import InputError, Selection
from neurogen.data.dataset import read_rows, read_training

N = 60
A, B = np.random.default_rng(0).normal(50, 9, (2, N)).round(1)


def table(cells, name="b"):
    rows = zip(A, cells, B, strict=True)
    return f"a,{name},y\n" + "".join(f"{a},{cell},{y}\n" for a, cell, y in rows)


@pytest.mark.parametrize(
    "form", ["{}}}", "{})", "${}", "<{}", "T{}", "T{0}H{0}", "{0}/{0}", "{}#!"]
)
@pytest.mark.parametrize(
    "options", [{}, {"targets": ["b"]}, {"targets": ["b"], "task": "classify"}]
)
def test_a_column_of_numbers_never_becomes_text_or_classes(form, options, read):
    with pytest.raises(InputError, match=r"line 2: '.*' in 'b' is not a plain number"):
        read(table(map(form.format, B)), **options)


@pytest.mark.parametrize(
    "form",
    [
        "S{:03}",
        "#{}",
        "img_{}.jpg",
        "10.0.0.{}",
        "A{}",
        "2024-03-01_{:02}",
        "v1.2",
        "12:{:02}",
        "3/1 123:{:02}:00",
        "{}/2024",
    ],
)
def test_names_with_numbers_in_them_are_text(form, read):
    reason = "dates or times" if form == "12:{:02}" else "not numbers"
    assert read(table(map(form.format, range(N)))).left_out == {"b": reason}


@pytest.mark.parametrize("form", ["Got T{}/H{}/G{}", "{}/{}/{}", "T{}H{}G{}"])
@pytest.mark.parametrize("countdown", ["Starting in,{}", "left: {}", "Wait\t{}\ts"])
def test_a_reading_that_passes_over_most_numbers_is_not_used_unasked(form, countdown, read):
    lines = [*map(countdown.format, range(15, 0, -1)), *map(form.format, A, B, A)]
    with pytest.raises(InputError, match=r"log\.csv line \d+: "):
        read("\n".join(lines) + "\n", targets=[], task="anomaly")


def test_naming_the_inputs_asks_for_such_a_reading(read):
    text = "".join(f"a:{a} y:{y}\nRadio sent #12/40@868MHz\n" for a, y in zip(A, B, strict=True))
    with pytest.raises(
        InputError, match=r"line 2: 'Radio .* 60 lines .* most of the file's numbers"
    ):
        read(text)
    assert len(read(text, inputs=["a"])) == N


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("level", ["INFO", "INFO", "WARN"]),
        ("message", ["sent", "sent", "queued"]),
        ("b", ["all of it went well", "all of it went well", "retry"]),
        ("b", ["ERR", "ERR", "timeout"]),
        ("b", ["AM", "AM", "PM"]),
        ("b", ["°C", "°C", "°F"]),
        ("device", ["red", "green", "blue"]),
    ],
)
def test_words_about_the_log_are_not_states(name, cells, read):
    assert read(table(cells * (N // 3), name)).input_names == ["a"]
    assert len(read(table(cells * (N // 3), name), inputs=["a", name]).input_names) > 1


def test_a_sensor_that_mostly_fails_is_not_states(read):
    assert read(table(["busy", "dead"] * 28 + ["busy", 1.5, 2.5, 3.5])).input_names == ["a"]


def test_no_value_is_not_a_state(read):
    data = read(table(["on", "off", "on", "unavailable", "off", "unknown"] * 10))
    assert (data.states, len(data)) == ({"b": ["off", "on"]}, 40)


def runs(*labels, length=100):
    cells = [label for label in labels for _ in range(length)]
    return "a,y\n" + "".join(f"{n * 7 % 5},{label}\n" for n, label in enumerate(cells))


def test_ignored_classes_end_a_recording(read):
    data = read(runs(0, 1, 0, 1, 2, "0.0"), ignore_labels=["0"])
    assert (data.labels, data.recordings()) == (["1", "2"], [slice(0, 100), slice(100, 300)])
    assert data.skipped == ["300 lines of an ignored class (from log.csv:2)"]
    later = read_rows(data.files, Selection(["y"], ["a"], ignore_labels=["0"]), data.labels)
    assert len(later) == 300


def test_a_file_may_be_of_an_ignored_class(tmp_path):
    for name in ("apple", "pear", "unsure"):
        (tmp_path / f"{name}.csv").write_text(table(B))
    data = read_training([tmp_path], Selection(ignore_labels="unsure"))
    assert (data.labels, len(data)) == (["apple", "pear"], 2 * N)
    assert (
        len(read_rows([tmp_path], Selection("class", "a", ignore_labels="unsure"), data.labels))
        == 2 * N
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ignore_labels": "7"}, "names '7', but the classes are: 0, 1, 2"),
        ({"ignore_labels": "0", "task": "regress"}, "is for classes"),
        ({"ignore_labels": ["0", "1", "2"]}, "no usable rows"),
        ({"missing": "0", "task": "classify"}, "empty a sensor in 20% .* --ignore-labels 0"),
        ({"missing": [f"a={n}" for n in range(90, 99)], "task": "classify"}, "more than 8"),
        ({"missing": "b=0", "task": "classify"}, "no column 'b'"),
    ],
)
def test_an_option_that_would_not_do_what_was_meant_is_refused(options, cause, read):
    with pytest.raises(InputError, match=cause):
        read(runs(0, 1, 2), **options)


def test_zero_may_be_missing_in_one_column_or_in_a_few_rows(read):
    assert len(read(runs(0, 1, 2), missing="y=0", task="classify")) == 200
    assert len(read(table([0, 1.5, 2.5] * 20), missing="0")) == 40
    with pytest.raises(InputError, match=r"in 67% of the rows.* --missing 'b=0'"):
        read(table([0, 0, 2.5] * 20), missing="0")


def test_a_stray_label_costs_only_its_row(read):
    data = read(runs("rest", "fist", "wave") + "1,fi\n")
    assert data.labels == ["fist", "rest", "wave"]
    assert data.skipped == ["1 line with a stray label (from log.csv:302)"]
    assert len(read_rows(data.files, Selection(["y"], ["a"]), data.labels)) == 300


def test_a_rare_class_is_no_stray(read):
    assert read(runs("ok", length=900) + "1,fault\n" * 5).labels == ["fault", "ok"]
    assert read(runs("ok", length=900) + "1,fault\n" * 2).labels == ["fault", "ok"]


def test_with_no_target_only_a_switch_is_an_input(read):
    for words, inputs in ((["ON", "OFF"], ["a", "b", "y"]), (["apple", "pear"], ["a", "y"])):
        assert read(table(words * 30), targets=[], task="anomaly").input_names == inputs


def test_a_reading_with_a_counters_name_is_not_left_out_with_it(read):
    rows = "".join(f"{n},{n * 7 % 13},{n * 5 % 11},{n * 3 % 17}.5\n" for n in range(N))
    with pytest.raises(InputError, match="both called 'n'"):
        read("n,n,a,y\n" + rows)


def test_a_countdown_with_as_many_words_as_the_rows_have_cells_is_skipped(read):
    rows = "".join(f"{n * 7 % 13} {n * 5 % 11} {n * 3 % 17}.5\n" for n in range(N))
    countdown = "".join(f"Starting in {n}\n" for n in range(15, 0, -1))
    data = read(countdown + rows, targets=[], task="anomaly")
    assert (len(data), data.skipped[0][:16]) == (N, "15 lines of text")
