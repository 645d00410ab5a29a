import csv
import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import classes, frame, quantities, save, snapshot
from tables import digits

from neurogen import Model


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, Path(path).read_text(), count=1)
    assert count
    Path(path).write_text(text)


@pytest.fixture
def project(cli, made_once):
    """A generated learner in ./co, from ./log.csv."""

    def make():
        save(quantities(), "log.csv")
        cli("train", "log.csv", "--target", "y0", "--hidden", 3, "--learn", "nlms", "-o", "co.json")
        assert cli("generate", "co.json", "-o", "co").status == 0

    made_once(make)


def test_build_prints_half_a_screen_that_opens_with_the_verdict(cli, avr):
    save(quantities(8), "log.csv")
    run = cli("build", "log.csv", "--target", "y0", "--learn", "nlms", "-o", "co")
    assert (run.status, run.out) == (0, "")
    for expected in ("held-out", "host: bit for bit", "simulated ATmega328P: bit for bit", "2,048"):
        assert expected in run.err
    lines = run.err.splitlines()
    assert (lines[0][:16], lines[-1][:4]) == ("Verdict   Useful", "Next")
    assert len(lines) <= 12
    assert max(map(len, lines)) <= 100
    assert "in steps of" not in run.err
    verbose = cli("build", "log.csv", "--target", "y0", "--learn", "nlms", "-o", "co", "-v").err
    assert ("in steps of" in verbose, "co_learner_update" in verbose) == (True, True)


def test_digits_meet_their_cycle_and_flash_budget(cli, avr):
    """Simulated cycles are exact, so this does not depend on the machine."""
    save(digits()[0], "digits.csv")
    command = "build digits.csv --target target --task classify --hidden 16 --json -o d"
    cost = json.loads(cli(*command.split()).out)["checks"][1]["costs"]["classify"]
    assert 5000 < cost["cycles"] <= cost["worst_cycles"] <= 15_000
    assert 1184 < cost["flash"] <= 2800
    learner = json.loads(cli(*command.split(), "--learn", "nlms", "--no-save").out)
    assert learner["verified"]
    assert 680 < learner["checks"][1]["footprint"]["ram"] < 700


def test_predict_writes_where_each_row_came_from_then_its_answer(cli):
    data = classes()
    table = frame(data)
    table.to_csv("log.csv", index=False)
    table.iloc[:, 3::-1].to_csv("new.csv", index=False)
    cli("train", "log.csv", "--target", "y0", "-o", "m.json")
    rows = list(csv.reader(cli("predict", "m.json", "new.csv").out.splitlines()))
    assert rows[0] == ["source", "y0"]
    assert [row[0] for row in rows[1:3]] == ["new.csv:2", "new.csv:3"]
    assert [row[1] for row in rows[1:]] == Model.load("m.json").predict(table).tolist()
    assert np.mean(table.y0 == [row[1] for row in rows[1:]]) > 0.95


def test_replay_predicts_every_row_and_learns_only_from_references(cli, project):
    table = frame(quantities())
    table.y0 += 3
    table.to_csv("all.csv", index=False)
    table.assign(y0=table.y0.where(table.index % 4 == 0)).to_csv("some.csv", index=False)

    def answers(*arguments):
        return [line.split(",")[1] for line in cli(*arguments).out.splitlines()[1:]]

    sparse = answers("replay", "co.json", "some.csv")
    assert sparse == answers("replay", "co.json", "all.csv", "--reference-every", 4)
    assert sparse != answers("replay", "co.json", "all.csv")
    assert sparse[0] == answers("predict", "co.json", "all.csv")[0]
    assert len(sparse) == len(table)


def test_text_does_not_become_a_formula(cli):
    data = classes()
    data.labels = ["-1", "=1+1", "@x"]
    save(data, "log.csv")
    cli("train", "log.csv", "--target", "y0", "-o", "m.json")
    rows = list(csv.reader(cli("predict", "m.json", "log.csv").out.splitlines()))
    assert {row[1] for row in rows[1:]} == {"-1", "'=1+1", "'@x"}


def test_verify_passes_and_changes_nothing(cli, project, avr):
    before = snapshot("co")
    run = cli("verify", "co", "--data", "log.csv", "--verbose")
    assert run.status == 0
    assert "300 real" in run.err
    assert "bit for bit" in cli("verify", "co/model.json", "--on", "host").err
    assert snapshot("co") == before


@pytest.mark.parametrize("table", ["weights_1", "bias_1", "weights_2", "starting_weights"])
def test_changing_one_weight_by_one_fails_verify(table, cli, project, host):
    pattern = rf"( {table}\[.*\n +)(-?\d+)"
    edit("co/lib/co/src/co.c", pattern, lambda match: f"{match[1]}{int(match[2]) + 1}")
    run = cli("verify", "co", "--on", "host")
    assert run.status == 1
    assert re.search(r"FAILED .*\[0\] is -?\d+ in ", run.err)


def test_a_mismatch_names_the_first_row_and_value(cli, project, host):
    edit("co/lib/co/src/co.c", r"add_saturating\(self->bias\[0\], [^;]*\)", r"\g<0> + 1")
    run = cli("verify", "co", "--data", "log.csv", "--on", "host")
    assert re.search(r"learner_update, log.csv:2: self.bias\[0\] is -?\d+ in C and", run.err)


@pytest.mark.parametrize("size", [r"times 2\^8", r"r19:r18\. ", r"times 2\^16"])
def test_an_avr_kernel_that_does_not_saturate_fails_only_there(size, cli, project, avr):
    edit("co/lib/co/src/co_kernels_avr.h", rf"(?s)(A step of [^*]*{size}.*?)rcall \df", r"\1nop")
    checks = json.loads(cli("verify", "co", "--json").out)["checks"]
    assert [check["status"] for check in checks] == ["passed", "failed"]


def test_with_no_compiler_build_says_so_and_verify_fails(cli, monkeypatch):
    save(quantities(), "log.csv")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setitem(sys.modules, "ziglang", None)
    run = cli("build", "log.csv", "--target", "y0", "-o", "co")
    assert run.status == 0
    assert "Install gcc" in run.err
    assert "gcc-avr" in run.err
    assert "bit for bit" not in run.err
    assert Path("co/lib/co/src/co.c").is_file()
    assert cli("verify", "co").status == 1
    assert not json.loads(cli("boards", "--json").out)["cpus"]["avr"]["available"]


def test_a_cpu_with_no_emulator_is_never_called_verified(cli, project, host, monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    cli("generate", "co.json", "-o", "co", "--board", "pico")
    run = cli("verify", "co")
    assert run.status == 1
    assert "RP2040: not verified" in run.err


def test_regenerating_keeps_edits_and_removes_only_its_own_files(cli, project):
    edit("co/src/main.cpp", "115200", "9600")
    Path("co/lib/co/notes.txt").write_text("mine")
    cli("train", "log.csv", "--target", "y0", "-o", "other.json")
    run = cli("generate", "other.json", "-o", "co")
    assert "kept your edited src/main.cpp" in run.err
    assert "9600" in Path("co/src/main.cpp").read_text()
    assert [path.name for path in Path("co/lib/co").iterdir()] == ["notes.txt"]
    assert Path("co/lib/other/src/other.c").is_file()


def test_an_edited_library_is_replaced_only_by_force(cli, project):
    generated = snapshot("co")
    edit("co/lib/co/src/co.c", "the weights", "my weights")
    edited = snapshot("co")
    run = cli("generate", "co.json", "-o", "co", "--board", "pico")
    assert (run.status, snapshot("co")) == (2, edited)
    assert "--force" in run.err
    cli("generate", "co.json", "-o", "co", "--force")
    assert snapshot("co") == generated


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv --target y0", "absent.csv: No such file"),
        ("log.csv --target z", "no column 'z'"),
        ("log.csv --target y0 --inputs x0,z", "no column 'z'"),
        ("log.csv", "--target"),
        ("empty.csv --target y0", "is empty"),
        ("one.csv --target y0", "only one class"),
        ("log.csv --target y0 --hidden 200,200", "too big for uno"),
        ("log.csv --target y0 --hidden 400 --learn nlms", "bytes of RAM"),
        ("log.csv --target y0 --hidden 150,150 --epochs 0 --board megaatmega2560", "in one array"),
        ("log.csv --target y0 --hidden many", "--hidden"),
        ("log.csv --target y0 --board a/b", "not a PlatformIO board id"),
        ("log.csv --target y0 --name 2nd", "--name model_2nd"),
        ("log.csv --target y0 --rate 0.1", "--learn"),
        ("log.csv --target y0 --missing nowhere=1", "no column 'nowhere'"),
        ("log.csv --target y0 --inputs x0 --ignore x0", "--ignore too"),
        ("log.csv --target y0 --learn lms --rate nan", "--rate"),
        ("log.csv --target y0 --range x0=5", "--range"),
        ("log.csv --target y0 --scale z=10", "--scale"),
        ("log.csv --target y0 --scale x0=1e12", "--scale"),
    ],
)
def test_bad_input_gets_a_short_message_and_no_output(arguments, cause, cli):
    save(quantities(rows=40), "log.csv")
    Path("empty.csv").touch()
    frame(classes()).assign(y0="on").to_csv("one.csv", index=False)
    run = cli("build", *arguments.split(), "-o", "out")
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert len(run.err.splitlines()) == 1
    assert not Path("out").exists()


def test_the_data_is_never_overwritten(cli, project):
    before = Path("log.csv").read_bytes()
    assert cli("train", "log.csv", "--target", "y0", "-o", "log.csv").status == 2
    assert Path("log.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        ('"format": 2', '"novelty": 0, "format": 99', "Upgrade neurogen"),
        ('"name": "co"', '"name": "x; int y"', "cannot name a C library"),
        (r'"bias": \[', '"bias": [1, ', "one bias"),
        (r'"bias": \[-?\d+', '"bias": [99999999999999999999999', "overflow"),
        (r'"gain": [\d.]+', '"gain": "1);"', "gain"),
        ('"relu"', '"exec"', "should be one of"),
        (r"\}\s*$", "", "not a usable model"),
    ],
)
def test_a_damaged_model_is_refused(pattern, replacement, cause, cli, project):
    edit("co.json", pattern, replacement)
    run = cli("generate", "co.json", "-o", "out")
    assert run.status == 2
    assert cause in run.err


def test_positions_learned_without_a_header_need_a_file_as_wide(cli):
    table = frame(quantities(2))
    table.to_csv("log.csv", header=False)
    table.to_csv("no_counter.csv", header=False, index=False)
    table.iloc[:, :2].to_csv("inputs.csv", header=False, index=False)
    cli("train", "log.csv", "--target", 4, "-o", "m.json")

    def answers(*arguments):
        lines = cli("predict", "m.json", *arguments).out.splitlines()
        return [line.split(",")[1] for line in lines]

    assert cli("predict", "m.json", "no_counter.csv").status == 2
    assert len(answers("log.csv")) == len(table) + 1
    assert (
        answers("log.csv") == answers("inputs.csv") == answers("no_counter.csv", "--inputs", "1,2")
    )


def test_the_same_table_gives_the_same_model_however_it_arrives(cli, monkeypatch):
    table = frame(quantities(2)).round(3)
    rows = table.to_numpy().tolist()
    table.to_csv("log.csv", index=False)
    table.to_csv("log.tsv", sep="\t", encoding="utf-16", lineterminator="\r")
    table.to_excel("log.xlsx", startrow=2)
    Path("pairs.txt").write_text(
        "".join(f"12:01:02.345 -> x0:{a} x1:{b} y0:{y}\n" for a, b, y in rows)
    )
    Path("units.txt").write_text("x0,x1,y0\n" + "".join(f"{a}V, {b} %, {y}C\n" for a, b, y in rows))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("log.csv").read_bytes())))
    models = set()
    for data in ("log.csv", "log.tsv", "log.xlsx", "pairs.txt", "units.txt", "-"):
        assert cli("train", data, "--target", "y0", "--hidden", 2, "-o", "m.json").status == 0
        models.add(Path("m.json").read_text())
    assert len(models) == 1
