"""What a board learns is saved, pulled, pushed, reset and kept."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from samples import needs, samples, save
from simulated_board import LINE, MODELS, answer, board, drifted, sim, weights

from neurogen import InputError, Model, Options
from neurogen.device import ports
from neurogen.device.session import Device
from neurogen.device.simulator import Simulation
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Role
from neurogen.model import reference
from neurogen.training.pipeline import train

pytestmark = needs("avr-gcc")


@pytest.mark.parametrize("kind", ["nlms", "softmax", "prototype"])
def test_a_board_goes_on_after_a_power_cut_as_if_there_had_been_none(kind, project, cli):
    folder, data = project(kind), drifted(kind, 300)
    files = [save(data[:270], Path("before.csv")), save(data[270:], Path("after.csv"))]
    taught = [cli("device", "teach", folder, file, "--port", "sim").out for file in files]
    unbroken = cli("replay", folder, *files).out.splitlines()
    assert taught[0].splitlines() + taught[1].splitlines()[1:] == unbroken
    assert taught[1] != cli("replay", folder, files[1]).out

    assert cli("device", "pull", folder, "--port", "sim", "-o", "learned.json").status == 0
    model, pulled = Model.load(folder), Model.load("learned.json").spec
    interpreter = Interpreter(model.spec.program.state)
    reference.replay(model.spec, samples(model.spec, model.read(files)), interpreter)
    learned = (interpreter.memory[it].tolist() for it in model.spec.program.fields(Role.PARAMETER))
    assert pulled.layers[-1] == pulled.layers[-1].with_parameters(learned)
    assert pulled.layers != model.spec.layers


def teach(cli, folder, rows=30):
    assert sim(cli, "teach", folder, save(drifted("nlms", rows), Path("a.csv"))).status == 0


def retrain(folder):
    model = Model(train(MODELS["nlms"][0][:100], Options(name="co", learn="nlms", rate=0.1)).spec)
    with pytest.warns(UserWarning, match="changes the model's identity"):
        model.generate(folder)


def test_learned_weights_go_to_new_firmware_or_are_pushed_and_reset(project, cli):
    teacher, pupil = project("nlms"), project("nlms", "pupil")
    trained = weights(pupil)
    teach(cli, teacher)
    assert sim(cli, "pull", teacher, "-o", "now.json").status == 0
    learned = Model.load("now.json").spec.layers
    assert sim(cli, "push", pupil, "now.json").status == 0
    assert weights(pupil) == learned != trained
    assert sim(cli, "reset", pupil).status == 0
    assert weights(pupil) == trained

    assert cli("generate", "now.json", "-o", pupil).status == 0
    assert weights(pupil) == learned
    assert cli("generate", teacher, "--rate", 0.05, "-o", teacher).status == 0
    assert weights(teacher) == learned


def test_pull_replaces_other_weights_only_by_force_and_keeps_them(project, cli):
    folder = project("nlms")
    teach(cli, folder)
    for _ in range(2):
        assert sim(cli, "pull", folder, "-o", "now.json").status == 0
    teach(cli, folder, 5)
    for file in (Path("now.json"), folder / "model.json"):
        before = file.read_bytes()
        run = sim(cli, "pull", folder, "-o", file)
        assert (run.status, "--force" in run.err, file.read_bytes()) == (2, True, before)
        assert sim(cli, "pull", folder, "-o", file, "--force").status == 0
        assert [it.read_bytes() for it in file.parent.glob("previous/*")] == [before]


@pytest.mark.parametrize("storage", ["nothing is saved", "damaged", "other firmware"])
def test_starting_weights_are_not_pulled_as_learned(storage, project, cli):
    folder = project("nlms")
    teach(cli, folder)
    eeprom = Simulation.of(folder).eeprom
    if storage == "nothing is saved":
        # The firmware no longer starts from the weights in model.json.
        assert sim(cli, "pull", folder, "-o", folder / "model.json", "--force").status == 0
        shutil.rmtree(folder / "previous")
        eeprom.unlink()
    elif storage == "damaged":
        eeprom.write_bytes(eeprom.read_bytes()[:-30] + b"oops" + eeprom.read_bytes()[-26:])
    else:
        retrain(folder)
    run = sim(cli, "pull", folder, "-o", "now.json", "--force")
    assert (run.status, storage in run.err, Path("now.json").exists()) == (2, True, False)


def test_what_is_learned_but_not_saved_is_pulled(project):
    with board(project("nlms")) as (device, port):
        with pytest.raises(InputError, match="starting weights"):
            device.pull()
        device._link.request("B")
        answer(port, f"{LINE},30,40\n".encode())
        assert device.pull().spec.layers != device.model.spec.layers


def test_push_and_reset_keep_what_the_board_had_learned(project, cli):
    folder = project("nlms")
    for rows, command in enumerate(["push", "reset"], 5):
        teach(cli, folder, rows)
        learned = weights(folder)
        kept = json.loads(sim(cli, command, folder, "--json").out)["previous"]
        assert Model.load(kept).spec.layers == learned != weights(folder)
    assert "previous" not in json.loads(sim(cli, "push", folder, "--json").out)


def test_what_was_learned_outlives_a_retraining(project, cli):
    folder, rows = project("nlms"), MODELS["nlms"][0].inputs
    teach(cli, folder)
    flashed = Simulation.of(folder)
    retrain(folder)
    with ports.simulated_port(flashed) as port, Device.over(port, folder, 10) as device:
        learned = device.pull()
        with pytest.raises(InputError, match=r"still runs .*model-1\.json"):
            device.reset()
    assert "model-learned-1.json" in sim(cli, "check", folder).err
    assert Model.load(folder / "previous/model-learned-1.json").spec.layers == learned.spec.layers
    assert sim(cli, "push", folder, folder / "previous/model-learned-1.json").status == 0
    with Device.connect(folder, "sim") as device:
        assert device.pull().predict(rows) == pytest.approx(learned.predict(rows), abs=0.03)
    assert np.abs(Model.load(folder).predict(rows) - learned.predict(rows)).mean() > 0.3


def test_upload_first_keeps_what_the_board_has_learned(project, cli, monkeypatch):
    folder, other = project("nlms"), project("softmax", "other")
    teach(cli, folder)
    learned, flashed, flash = weights(folder), Simulation.of(folder), Mock(return_value=0)
    retrain(folder)
    monkeypatch.setattr("neurogen.device.upload._platformio", lambda: ["pio"])
    monkeypatch.setattr("neurogen.device.upload.subprocess.call", flash)
    monkeypatch.setattr(
        "neurogen.device.session.open_port", lambda *_: ports.simulated_port(flashed)
    )
    run = cli("upload", other, "--port", "board")
    assert (run.status, "--force" in run.err, flash.called) == (2, True, False)
    assert cli("upload", other, "--port", "board", "--force").status == 0
    kept = json.loads(cli("upload", folder, "--port", "board", "--json").out)["previous"]
    assert (Model.load(kept).spec.layers, flash.call_count) == (learned, 2)


def test_another_models_board_or_weights_are_refused(project, cli):
    folder, other = project("softmax"), project("nlms", "other")
    assert "do not suit" in cli("device", "push", folder, other, "--port", "sim").err
    shutil.copy(other / "model.json", folder)
    run = cli("device", "reset", folder, "--port", "sim")
    assert (run.status, "runs another model" in run.err) == (2, True)
