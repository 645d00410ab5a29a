"""What is said to fit a board, and to be saved by it, against real links with Arduino's core."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from samples import at_width, classes, dataset, quantities, save

from neurogen import Device, InputError, Model, Options
from neurogen.boards import BOARDS
from neurogen.codegen.budget import estimate, usage
from neurogen.device.link import Link
from neurogen.device.ports import simulated_port
from neurogen.device.simulator import Simulation
from neurogen.sizing import Sizer
from neurogen.stages.formats import Width
from neurogen.training.pipeline import train

STORED = Path(__file__).parents[1] / "fixtures/format-1"
INTERRUPT_STACK = 25
PAINTED_STACK = """
extern char __bss_end;
__attribute__((naked, used, section(".init3"))) void paint() {
    for (char *at = &__bss_end; at < (char *)RAMEND - 2; at++) *at = 0x5A;
}
void showStack() {
    static unsigned long shown;
    const char *at = &__bss_end;
    if (millis() - shown < 200) return;
    for (shown = millis(); *at == 0x5A;) at++;
    port.print(F("stack "));
    port.println((char *)RAMEND + 1 - at);
}
"""


@pytest.fixture(scope="module")
def link(avr, tmp_path_factory):
    """Return the flash and static RAM of a model's project."""
    folder = tmp_path_factory.mktemp("linked")

    def sizes(model):
        shutil.rmtree(folder / "src", ignore_errors=True)
        (folder / "model.json").unlink(missing_ok=True)
        model.generate(folder)
        firmware = Simulation.of(folder).firmware
        text, data, bss = map(int, subprocess.check_output(["avr-size", firmware]).split()[6:9])
        return text + data, data + bss

    return sizes


@pytest.mark.parametrize(
    ("kind", "board"),
    [
        *((kind, "uno") for kind in ("deep_tanh", "backprop", "lags", "windows", "filter_nlms")),
        ("windows", "megaatmega2560"),
        ("far lags", "uno"),
    ],
)
def test_the_figures_are_those_of_a_real_link(kind, board, link):
    model = Model.load(STORED / f"{kind.removeprefix('far ')}.json")
    if kind == "far lags":
        model = Model(model.spec.replace(frontend=model.spec.frontend.replace(horizon=100)))
        assert model.spec.learns_late
    model = model.for_boards([board]).without_saving()
    flash, static_ram = link(model)
    footprint = model.verify(on=["avr"]).checks[0].footprint
    measured, guess = (
        usage(model.spec, BOARDS[board], it) for it in (footprint, estimate(model.spec))
    )
    assert flash <= measured.flash < 1.1 * flash
    assert flash <= guess.flash < flash + 3000
    assert static_ram <= measured.ram == guess.ram < 1.1 * static_ram


@pytest.mark.parametrize("kind", ["deep_tanh", "lags"])
def test_the_stack_is_at_least_what_the_sketch_uses(kind, avr, tmp_path):
    model = Model.load(STORED / f"{kind}.json").for_boards(["uno"])
    model.generate(tmp_path)
    sketch = (main := tmp_path / "src/main.cpp").read_text()
    sketch = sketch.replace("console.poll();", "console.poll(); showStack();")
    main.write_text(sketch.replace("void setup", PAINTED_STACK + "void setup"))
    line = ",".join("1" * len(model.spec.sensors.columns))
    with simulated_port(Simulation.of(tmp_path)) as tensor:
        link = Link(tensor, 10)
        assert Device(model, link).check()
        link.request("B")
        tensor.timeout = 10
        for text in [*[line] * 5, "save", "status"]:
            tensor.write(f"{text}\n".encode())
            tensor.read_until(b"stack ")
        used = int(tensor.readline())
    said = usage(model.spec, BOARDS["uno"], model.verify(on=["avr"]).checks[0].footprint).stack
    assert used + INTERRUPT_STACK <= said < used + 100


def test_with_no_room_for_the_console_the_sketch_does_without(link):
    spec = at_width(classes(), Width(16, 16, 8), hidden=[105, 108], rule="backprop", epochs=0)
    with pytest.warns(UserWarning, match="no flash left for the console"):
        flash, _ = link(Model(spec))
    used = usage(spec, BOARDS["uno"], estimate(spec))
    assert (used.fits, used.console) == (True, False)
    assert flash <= used.flash <= BOARDS["uno"].flash


@pytest.mark.parametrize(("inputs", "board"), [(130, "uno"), (311, "pico")])
def test_a_learner_that_cannot_be_saved_is_refused_unless_it_need_not_be(inputs, board, cli):
    names = ",".join(f"x{i}" for i in range(inputs))
    new = f"new --inputs {names} --target y --range 0:9 -o m.json"
    assert "--no-save" in cli(*new.split(), "--board", board).err
    assert cli(*new.split()).status == 0
    run = cli("generate", "m.json", "--board", board, "-o", "co")
    assert (run.status, "--no-save" in run.err, Path("co").exists()) == (2, True, False)
    assert cli("generate", "m.json", "--board", board, "-o", "co", "--no-save").status == 0
    assert "Warning" not in cli("generate", "co", "-o", "again").err
    assert Path("again/model.json").is_file()


@pytest.mark.parametrize(
    ("board", "inputs", "hidden", "memory"),
    [("bluepill_f103c8", 300, [128], "flash"), ("d1_mini", 2000, [], "stack")],
)
def test_each_board_has_its_own_limits(board, inputs, hidden, memory):
    data = quantities(inputs, rows=20)
    model = Model(at_width(data, Width(16, 16, 8), hidden=hidden, rule="backprop", epochs=0))
    model.for_boards(["pico"]).check_fit()
    with pytest.raises(InputError, match=f"bytes of {memory} with a sketch"):
        model.for_boards([board]).check_fit()


@pytest.mark.parametrize("layers", [2, 3])
def test_two_models_on_a_mega_answer_rightly_or_do_not_link(layers, avr, tmp_path):
    spec = at_width(
        quantities(), Width(16, 16, 8), hidden=[100] * layers, rule="backprop", epochs=0
    )
    for name in ("left", "right"):
        Model(spec.replace(name=name)).for_boards(["megaatmega2560"]).generate(tmp_path / name)
    project = tmp_path / "left"
    shutil.copytree(tmp_path / "right/lib/right", project / "lib/right")
    (project / "src/main.cpp").write_text("""
        #include <Arduino.h>
        #include <left.hpp>
        #include <right.hpp>
        const char own[2][16000] PROGMEM = {"a", "b"};
        const float x[] = {1, 2, 3};
        void setup() {
            Serial.begin(115200);
            Serial.println(Left().predict(x) + (pgm_read_byte(&own[0][0] + millis()) > 200), 4);
            Serial.println(Right().predict(x), 4);
        }
        void loop() {}
    """)
    if layers == 3:
        with pytest.raises(InputError, match="too_big_together"):
            Simulation.of(project)
        return
    with simulated_port(Simulation.of(project)) as tensor:
        tensor.timeout = 20
        answers = [float(tensor.readline()) for _ in range(2)]
    assert answers == pytest.approx([Model(spec).predict([[1, 2, 3]])[0]] * 2, abs=1e-3)


def test_a_larger_network_is_not_chosen_if_it_would_miss_the_deadline():
    def lagged(hidden):
        options = Options(lags=3, hidden=hidden, rule="backprop", epochs=0)
        return train(quantities(), options).spec

    for rate, too_slow in ((10, False), (400, True)):
        sizer = Sizer(Options(), rate)
        assert not sizer(lagged([])).excess
        assert bool(sizer(lagged([64])).excess) == too_slow


def test_on_an_unlisted_board_the_compiler_refuses_it(host, tmp_path):
    model = Model.load(STORED / "nlms.json").for_boards(["teensy40"])

    def complaints(model):
        with pytest.warns(UserWarning, match="not a listed board"):
            model.generate(tmp_path)
        folders = Path(__file__).parent.with_name("stand_ins"), *tmp_path.glob("lib/*/src")
        command = "g++", "-fsyntax-only", *(f"-I{it}" for it in folders), tmp_path / "src/main.cpp"
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "--no-save" in complaints(model)
    assert not complaints(model.without_saving())


def test_train_chooses_a_size_that_generate_takes(cli):
    x = np.random.default_rng(0).normal(size=(300, 14))
    save(dataset(x, np.abs(x[:, :6]).sum(axis=1)), "log.csv")
    train = "train log.csv --target y0 --learn backprop --rate 0.001 --json -o m.json"
    unbound = json.loads(cli(*train.split(), "--board", "esp32dev").out)["shape"]
    assert cli("generate", "m.json", "-o", "co", "--board", "uno").status == 2
    assert json.loads(cli(*train.split()).out)["shape"] != unbound
    assert cli("generate", "m.json", "-o", "co").status == 0


def test_what_fits_no_uno_is_still_trained_for_a_larger_board(cli):
    save(classes(400, rows=60), "log.csv")
    assert cli("train", "log.csv", "--target", "y0", "-o", "m.json").status == 0
    assert cli("generate", "m.json", "-o", "co").status == 2
    assert cli("generate", "m.json", "-o", "co", "--board", "pico").status == 0
