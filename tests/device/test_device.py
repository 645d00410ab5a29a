"""The real sketch on a simulated Uno, over a pty. Closing the port cuts the board's power."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from samples import classes, needs, quantities, samples, save
from simulate import write

import neurogen
from neurogen import InputError, Model, Options, Selection, adaptive_filter, hum_canceller
from neurogen.device import ports
from neurogen.device.link import Link
from neurogen.device.session import Device
from neurogen.device.simulator import Simulation
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference, state
from neurogen.training.pipeline import train

pytestmark = needs("avr-gcc")
MODELS = {
    "nlms": (quantities(8, 2), {"learn": "nlms", "rate": 0.2}),
    "softmax": (classes(), {"learn": "lms", "hidden": [4]}),
    "prototype": (classes(rows=600, count=8), {"learn": "prototype", "boards": ["megaatmega2560"]}),
    "frozen": (classes(), {"hidden": [4]}),
}
LINE = "1,2,3,4,5,6,7,8"
SLOW_AND_CHATTY = """
#include <co_console.hpp>
Co model;
CoConsole console(model, Serial);
void setup() {
    delay(700);  // A bootloader, which hears nothing.
    Serial.begin(115200);
    Serial.print(F("\\xfe\\x02 rst:0x1 (POWERON_RESET)\\r\\nboot 12,34"));
    model.begin();
}
void loop() { Serial.print(millis()); delay(300); console.poll(); }
"""


@pytest.fixture(scope="session")
def built(avr, tmp_path_factory):
    projects = {}

    def get(kind):
        if kind not in projects:
            projects[kind] = tmp_path_factory.mktemp(kind)
            data, options = MODELS[kind]
            Model(train(data, Options(name="co", **options)).spec).generate(projects[kind])
            Simulation.of(projects[kind])
        return projects[kind]

    return get


@pytest.fixture
def project(built, tmp_path):
    return lambda kind, name="co": shutil.copytree(built(kind), tmp_path / name)


def drifted(kind, rows):
    data = MODELS[kind][0][:rows]
    data.targets = (data.targets + 1) % len(data.labels) if data.labels else data.targets + 1
    return data


@contextmanager
def board(folder):
    """A device, and the port under it for typing into."""
    with ports.open_port("sim", ports.BAUD, folder) as port:
        yield Device(Model.load(folder), Link(port, 10)), port


def answer(port, text):
    port.timeout = 5
    port.write(text)
    return port.readline().decode().strip()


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
    *_, weights, bias = (v.tolist() for field, v in interpreter.memory.items() if field.shape)
    assert pulled.layers[-1] == pulled.layers[-1].with_parameters(iter([weights, bias]))
    assert pulled.layers != model.spec.layers


def sim(cli, *arguments):
    return cli("device", *arguments, "--port", "sim")


def teach(cli, folder, rows=30):
    assert sim(cli, "teach", folder, save(drifted("nlms", rows), Path("a.csv"))).status == 0


def weights(folder):
    with Device.connect(folder, "sim") as device:
        return device.weights().spec.layers


def retrain(folder):
    model = Model(train(MODELS["nlms"][0][:100], Options(name="co", learn="nlms")).spec)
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


def test_garbage_long_and_half_lines_change_no_weight_and_never_hang(project):
    lesson, noise = f"{LINE},30,40".encode(), random.Random(0)
    with board(project("nlms")) as (device, port):
        before = device.weights().spec
        device._link.request("B")
        for bad in (
            *(b"hello", b"save me", lesson[:-3], lesson + b",1", b"x" + lesson, lesson + b"\0"),
            *(lesson[:-2] + b"inf", lesson[:-2] + b"4 0", lesson + b"0" * 40, b"1," * 3000),
            lesson[:9] + lesson,
        ):
            assert answer(port, bad + b"\n").startswith("?")
        assert "missing" in answer(port, lesson[:-2] + b"\n")
        # The start of a lesson, whose end comes only much later.
        assert "did not end" in answer(port, lesson[:-1])
        assert answer(port, b"\n").startswith("? Send")
        for _ in range(20):
            port.write(noise.randbytes(200) + b"\x02" + noise.randbytes(20).hex().encode() + b"\n")
        port.write(lesson[:-1])  # The link must not complete this one.
        assert device.weights().spec == before

        device._link.request("B")
        assert not answer(port, lesson + b"\r\n").startswith("?")
        assert device.weights().spec != before


def test_lines_that_overflowed_the_buffer_are_not_spliced_into_a_lesson(project):
    folder = project("nlms")
    (folder / "src/main.cpp").write_text(SLOW_AND_CHATTY)
    with board(folder) as (device, port):
        before = device.weights().spec
        device._link.request("B")
        # The buffer keeps 63 bytes: eight inputs, the first target, and the second's first digit.
        port.write(b"1.000,2.000,3.000,4.000,5.000,6.000,7.000,8.000,30.0000000000,45\n")
        time.sleep(0.8)
        port.write(b"\n")
        time.sleep(0.5)
        assert device.weights().spec == before


def test_a_slow_chatty_sketch_that_boots_late_is_taught_every_row(project):
    folder, data = project("nlms"), drifted("nlms", 40)
    (folder / "src/main.cpp").write_text(SLOW_AND_CHATTY)
    with Device.connect(folder, "sim") as device:
        assert (device.teach(data).values == device.model.replay(data).values).all()


def test_a_lost_reply_or_a_damaged_request_teaches_its_row_exactly_once(project, monkeypatch):
    monkeypatch.setattr("neurogen.device.link._RESEND_SECONDS", 0.05)
    data, noise = drifted("nlms", 30), random.Random(1)

    def damaged(passing):
        at = noise.randrange(8 * len(passing) + 1)
        return passing[:at] + b"7" * (at < len(passing)) + passing[at + 1 :]

    with board(project("nlms")) as (device, port):
        read, write = port.read, port.write
        port.read, port.write = lambda n: damaged(read(n)), lambda line: write(damaged(line))
        assert (device.teach(data).values == device.model.replay(data).values).all()


def test_half_a_push_is_undone_and_the_computer_is_told(project):
    with board(project("nlms")) as (device, _):
        device.teach(drifted("nlms", 5))
        saved = device.weights().spec
        device._link.request("S", bytes(state.learned_bytes(saved) // 2))
        device._link.request("B")
        with pytest.raises(InputError, match="restarted, or the link stalled"):
            device._link.request("K")
        assert device.weights().spec == saved


def test_the_console_by_hand(project):
    typed = f"status\n{LINE}\n{LINE},30,40\n\n{LINE}9\b\nsave\nforget\n{LINE}\n"
    command = sys.executable, "-m", "neurogen", "device", "console", project("nlms"), "--port=sim"
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=60)
    blank, trained, before, learned, saved, forgotten, again = done.stdout.splitlines()
    assert (blank, saved, forgotten) == ("nothing is saved", "saved", "nothing is saved")
    assert trained == again != learned
    assert before.split()[0] == trained.split()[0]


def test_another_models_board_or_weights_are_refused(project, cli):
    folder, other = project("softmax"), project("nlms", "other")
    assert "do not suit" in cli("device", "push", folder, other, "--port", "sim").err
    shutil.copy(other / "model.json", folder)
    run = cli("device", "reset", folder, "--port", "sim")
    assert (run.status, "runs another model" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("printed", "message"),
    [(b"", "said nothing"), (b"\xfe\x80\x00" * 9, "--baud 115200"), (b"21.5\n", "'21.5', but no")],
)
def test_a_board_with_no_console_times_out_with_the_likely_cause(printed, message):
    far, near = os.openpty()
    with ports.open_port(os.ttyname(near), ports.BAUD, Path(), listen_only=True) as port:
        os.write(far, printed)
        with pytest.raises(InputError, match=message):
            Link(port, 0.2).request("H")
    os.close(far)
    os.close(near)


def test_a_megas_bootloader_stays_while_it_is_spoken_to(built, monkeypatch):
    """That it gives way after the usual silence, every other test of a Mega shows."""
    monkeypatch.setattr(ports, "BOOT_SECONDS", 0.2)
    with (
        ports.simulated_port(Simulation.of(built("prototype"))) as port,
        pytest.raises(InputError, match="said nothing"),
    ):
        Link(port, 2.5).request("H")


def test_a_real_port_hears_nothing_until_the_bootloader_is_done(monkeypatch):
    monkeypatch.setattr(ports.time, "sleep", sleep := Mock())
    far, near = os.openpty()
    usb = SimpleNamespace(device=os.ttyname(near), vid=0x303A, pid=0x1001)
    monkeypatch.setattr(ports, "comports", lambda: [usb])
    with ports.open_port(None, ports.BAUD, Path()) as port:
        sleep.assert_called_once_with(2)
        with pytest.raises(InputError, match="-DARDUINO_USB_CDC_ON_BOOT=1"):
            Link(port, 0.1).request("H")
    os.close(far)
    os.close(near)


def test_the_port_is_found_when_there_is_one(monkeypatch, built, cli):
    def plugged(*vendors):
        found = [
            SimpleNamespace(device=f"./port{i}", vid=vendor, description="Uno")
            for i, vendor in enumerate(vendors)
        ]
        monkeypatch.setattr(ports, "comports", lambda: found)
        run = cli("device", "check", built("frozen"))
        assert run.status == 2
        return run.err

    assert "--port sim" in plugged(None)
    assert "./port0 (Uno), ./port1 (Uno)" in plugged(0x2341, 0x1A86)
    assert "The port ./port1 failed: No such file" in plugged(None, 0x2341)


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
        "anomaly": (["motor"], Selection(task="anomaly"), {"window": 16, "learn": "lms"}),
    }[kind]
    paths = [logs / f"{name}.csv" for name in files]
    return neurogen.train(paths, selection, Options(name="co", **options)).model, paths[0], []


@pytest.mark.parametrize("kind", ["echo", "hum", "gesture", "forecast", "anomaly"])
def test_filters_and_streams_on_the_board(kind, built, cli, shell, tmp_path):
    model, log, columns = signal_model(kind, write(tmp_path / "logs"))
    lines = log.read_text().splitlines()[:49]
    log.write_text("\n".join([*lines, ""]))
    model.generate("co")
    shutil.copytree(built("frozen") / ".sim", "co/.sim")  # Arduino's core, already compiled.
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
    assert unchanged == (kind == "gesture")  # That one was sure of each lesson, and right.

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
def forecaster(built, cli, tmp_path):
    """A project in the folder `co`. Returns a log that has a gap."""
    model, log, _ = signal_model("forecast", write(tmp_path / "logs"))
    lines = log.read_text().splitlines()
    log.write_text("\n".join([*lines[:12], "", *lines[12:24], ""]))
    model.generate("co")
    shutil.copytree(built("frozen") / ".sim", "co/.sim")
    return log


def test_check_and_teach_run_the_boards_own_push(forecaster, cli):
    replayed = cli("replay", "co", forecaster).out
    assert sim(cli, "teach", "co", forecaster).out == replayed
    source = Path("co/lib/co/src/co_stream.c")
    source.write_text(source.read_text().replace("in[i] = stream->history[i]", "in[i] = codes[0]"))
    assert sim(cli, "reset", "co").status == 0
    run = sim(cli, "check", "co")
    assert (run.status, "stream_push made other inputs" in run.err + run.out) == (1, True)
    assert sim(cli, "teach", "co", forecaster).out != replayed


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
