"""Checking a board against Python, and teaching it filters and streams."""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import needs
from simulate import write
from simulated_board import MODELS, answer, board, sim, weights

import neurogen
from neurogen import InputError, Model, Options, Selection, adaptive_filter, hum_canceller
from neurogen.device.simulator import Simulation
from neurogen.ir.interpreter import Interpreter
from neurogen.model import state

pytestmark = needs("avr-gcc")


@pytest.mark.parametrize("kind", MODELS)
def test_check_passes_times_the_calls_and_changes_nothing(kind, project):
    folder = project(kind)
    with board(folder) as (device, _):
        before = kind != "frozen" and device.weights().spec
        found = device.check()
        assert found
        assert all(10 < time < 5000 for time in found.microseconds.values())
        assert kind == "frozen" or device.weights().spec == before
    assert set(Simulation.of(folder).eeprom.read_bytes()) == {0xFF}


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("frozen", "return best;", "return 0;"), ("nlms", "add_saturating(self->bias[i], ", "(0, ")],
)
def test_check_fails_on_firmware_that_computes_otherwise(kind, old, new, project, cli):
    source = project(kind) / "lib/co/src/co.c"
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    run = cli("device", "check", "co", "--port", "sim", "--json")
    assert (run.status, json.loads(run.out)["verified"]) == (1, False)


def signal_model(kind, logs):
    if kind in ("echo", "hum"):
        log = logs / "pulse.csv"
        if kind == "hum":
            return hum_canceller(50, 1000, name="co"), log, []
        return (
            adaptive_filter(9, name="co"),
            logs / "greenhouse.csv",
            ["--inputs", 1, "--target", 2],
        )
    files, selection, options = {
        "gesture": (["shake", "circle"], Selection(), {"window": 16, "learn": "nlms"}),
        "forecast": (["greenhouse"], Selection(["2"]), {"lags": 2, "learn": "nlms"}),
        "far": (["greenhouse"], Selection(["2"]), {"lags": 2, "horizon": 4, "learn": "rls"}),
        "anomaly": (["motor"], Selection(task="anomaly"), {"window": 16, "learn": "lms"}),
    }[kind]
    paths = [logs / f"{name}.csv" for name in files]
    return neurogen.train(paths, selection, Options(name="co", **options)).model, paths[0], []


@pytest.mark.parametrize("kind", ["echo", "hum", "gesture", "forecast", "far", "anomaly"])
def test_filters_and_streams_on_the_board(kind, cli, shell, tmp_path):
    model, log, columns = signal_model(kind, write(tmp_path / "logs"))
    lines = log.read_text().splitlines()[:49]
    log.write_text("\n".join([*lines, ""]))
    model.generate("co")
    replayed = cli("replay", "co", log, *columns).out
    assert len(replayed.split()) > 3
    if kind != "anomaly":  # Typed lines are samples. Unlike `teach`, these leave nothing saved.
        with board(Path("co")) as (device, port):
            device._link.request("B")
            typed = [answer(port, f"{line}\n".encode()) for line in lines[1:]]
        wanted = [line.split(",")[-1] for line in replayed.split()[1:]]
        typed = [it for it in typed if it != "."][: len(wanted)]
        assert typed == wanted or np.array(typed, float) == pytest.approx(
            np.array(wanted, float), abs=0.006
        )
    assert cli("device", "check", "co", "--port", "sim").status == 0
    assert cli("device", "teach", "co", log, *columns, "--port", "sim").out == replayed
    assert cli("device", "pull", "co", "--port", "sim", "-o", "pulled.json").status == 0
    pulled = Model.load("pulled.json").spec
    assert state.identity(pulled) == state.identity(model.spec)
    unchanged = pulled.to_json() == model.spec.replace(evaluation=None).to_json()
    assert unchanged == (kind == "gesture")  # That one was sure of each sample, and right.

    if kind == "echo":
        with board(Path("co")) as (device, _):
            with pytest.raises(InputError, match="desired value"):
                device.teach(model.dataset([1, 2, 3]))
            device.teach(model.dataset([9000] * 5, [9000] * 5))
            device.push(model)
            assert device._get() == state.pack(
                model.spec, Interpreter(model.spec.program.state).memory
            )

    (sketch,) = Path("co/lib/co/examples").glob("[FS][it]*/*.ino")
    flags = "-Wall", "-Wextra", "-Werror", "-isystem", Path(__file__).parent.with_name("stand_ins")
    shell(
        "g++", "-fsyntax-only", *flags, "-Ico/lib/co/src", "-include", "Arduino.h", "-xc++", sketch
    )


@pytest.fixture
def forecaster(request, cli, tmp_path):
    """A project in the folder `co`. Returns a log that has a gap."""
    model, log, _ = signal_model(getattr(request, "param", "forecast"), write(tmp_path / "logs"))
    lines = log.read_text().splitlines()
    log.write_text("\n".join([*lines[:12], "", *lines[12:24], ""]))
    model.generate("co")
    return log


@pytest.mark.parametrize(
    ("forecaster", "old", "new", "fault"),
    [
        ("forecast", "*in++ = sample[c]", "*in++ = sample[0]", "stream_push made other inputs"),
        ("far", "(stream) + LAGS;", "(stream) + LAGS + 1;", "stream_recall gave other inputs"),
    ],
    indirect=["forecaster"],
)
def test_check_and_teach_run_the_boards_own_stream(forecaster, old, new, fault, cli):
    replayed = cli("replay", "co", forecaster, "--reference-every", 2).out
    teach = "teach", "co", forecaster, "--reference-every", 2
    assert sim(cli, *teach).out == replayed
    source = Path("co/lib/co/src/co_stream.c")
    source.write_text(source.read_text().replace(old, new))
    assert sim(cli, "reset", "co").status == 0
    run = sim(cli, "check", "co")
    assert (run.status, fault in run.err + run.out) == (1, True)
    assert sim(cli, *teach).out != replayed


def test_firmware_that_cannot_push_is_refused_but_still_pulled(forecaster, cli):
    console = Path("co/lib/co/src/co_console.hpp")
    newer = console.read_text()
    older = newer.replace("reply(facts, sizeof facts)", "reply(facts, 12)")
    console.write_text(older)
    for run in sim(cli, "check", "co"), sim(cli, "teach", "co", forecaster):
        assert (run.status, "too old to take samples" in run.err) == (2, True)
    assert "starting weights" in sim(cli, "pull", "co", "-o", "old.json").err

    console.write_text(newer)
    assert sim(cli, "teach", "co", forecaster).status == 0
    learned = weights("co")
    console.write_text(older)
    assert sim(cli, "pull", "co", "-o", "old.json").status == 0
    assert Model.load("old.json").spec.layers == learned != Model.load("co").spec.layers
