"""The generated project in the hands of the tools that users have."""

import io
import shutil
import subprocess

import offline_platformio
import pytest
from samples import at_width, classes, frame, library, needs, quantities

from neurogen import InputError, Model, Options
from neurogen.codegen.budget import estimate
from neurogen.device.ports import simulated_port
from neurogen.device.simulator import Simulation
from neurogen.device.terminal import converse
from neurogen.model.names import name_from
from neurogen.stages.formats import Width
from neurogen.targets.avr import build_simulator
from neurogen.training.pipeline import train

AWKWARD = ["abs", "B1", "PI", "int", "2nd", "a-b", "a_b", "温度", "*/", '"', "??/", "end\\", "<b>"]
arduino = needs("avr-gcc", "arduino-builder")


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """Run a Python module with no network, and with PlatformIO's stand-in platforms."""
    python, environment = offline_platformio.prepare(tmp_path_factory.mktemp("core"))

    def run(*arguments):
        command = [*python, "-m", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def serial(tmp_path_factory, avr):
    uno = Simulation(tmp_path_factory.mktemp("uno"), "ATmega328P")
    build_simulator("board_simulator.c", uno.folder)

    def exchange(firmware, lines):
        shutil.copy(firmware, uno.firmware)
        uno.eeprom.unlink(missing_ok=True)
        screen = io.StringIO()
        with simulated_port(uno) as port:
            converse(port, lines, screen)
        return screen.getvalue().splitlines()

    return exchange


def with_upload(project, name, offline, shell):
    done = offline("neurogen", "upload", project, "--port", project / "flashed.elf")
    assert done.returncode == 0, done.stdout + done.stderr
    return project / "flashed.elf"


def arduino_ide(sketch, libraries, shell):
    build = sketch.with_name("build")
    build.mkdir()
    shell(
        *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-tools", "/usr/bin"),
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        *("-libraries", libraries, "-build-path", build, sketch),
    )
    return build / f"{sketch.name}.elf"


def from_the_zip(project, name, offline, shell, example="SerialAnswers"):
    libraries = project / "libraries"
    shutil.unpack_archive(project / f"{name}.zip", libraries)
    return arduino_ide(libraries / name / f"examples/{example}/{example}.ino", libraries, shell)


@arduino
@pytest.mark.parametrize("build", [with_upload, from_the_zip])
@pytest.mark.parametrize("learn", [None, "nlms"])
@pytest.mark.parametrize("classifies", [False, True])
def test_the_sketch_answers_over_the_uart(
    classifies, learn, build, offline, shell, serial, tmp_path
):
    data = classes() if classifies else quantities(outputs=2)
    data.inputs = data.inputs.round(3)
    options = Options(name="co", hidden=[4], learn=learn, rate=learn and 0.5)
    model = Model(train(data, options).spec)
    model.generate(tmp_path)
    firmware = build(tmp_path, "co", offline, shell)

    # Wrong references, so that the answers are right only if the sketch really learns.
    data = data[:40]
    data.targets = (data.targets + 1) % 3 if classifies else (data.targets + 2).round(3)
    table = frame(data) if learn else frame(data)[data.input_names]
    lines = table.to_csv(index=False, header=False).splitlines()
    nonsense = ["hello", "1,2", "9" * 100, ",".join("1" * 20)]
    answers = serial(firmware, nonsense + lines)

    assert all(answer.startswith("?") for answer in answers[:4])
    expected = (model.replay(data) if learn else model.run(data)).values
    assert not learn or (expected != model.run(data).values).any()
    if classifies:
        assert answers[4:] == expected.ravel().tolist()
    else:
        numbers = [float(cell) for answer in answers[4:] for cell in answer.split(",")]
        assert numbers == pytest.approx(expected.ravel(), abs=float(model.spec.outputs.steps.max()))


@arduino
@pytest.mark.parametrize(
    ("data", "example"), [(quantities(), "Calibrate"), (classes(), "TeachClasses")]
)
def test_the_examples_build_for_an_uno(data, example, shell, tmp_path):
    Model(train(data, Options(learn="nlms")).spec).generate(tmp_path)
    for name in (example, "Predict"):
        assert from_the_zip(tmp_path, "model", None, shell, name).is_file()


@arduino
def test_two_models_and_two_learners_from_a_sketch_and_from_c(shell, serial, tmp_path):
    for name in ("one", "two"):
        Model(train(quantities(), Options(name=name, learn="nlms", rate=0.1)).spec).generate(
            tmp_path / name
        )
        shutil.unpack_archive(tmp_path / name / f"{name}.zip", tmp_path / "libraries")
    sketch = tmp_path / "both"
    sketch.mkdir()
    (sketch / "plain.c").write_text("""
        #include <one.h>
        void from_c(one_learner_t *learner) { one_learner_init(learner); }
    """)
    (sketch / "both.ino").write_text("""
        #include <one.hpp>
        #include <two.hpp>
        extern "C" void from_c(one_learner_t *learner);
        One a, b;
        Two c;
        const float x[] = {100, 200, 300};
        void show() {
            const float answers[] = {a.predict(x), b.predict(x), c.predict(x)};
            for (float y : answers) Serial.print(y), Serial.print(" ");
        }
        void setup() { Serial.begin(115200); }
        void loop() {
            if (Serial.read() != '!') return;
            a.begin(), b.begin(), c.begin();
            a.learn(x, 10), b.learn(x, 20), c.learn(x, 30);
            a.save(), b.save(), c.save();
            show();
            from_c(&a.learner), from_c(&b.learner), two_learner_init(&c.learner);
            a.begin(), b.begin(), c.begin();
            show();
            Serial.println();
        }
    """)
    (line,) = serial(arduino_ide(sketch / "both.ino", tmp_path / "libraries", shell), ["!"])
    printed = line.split()
    assert printed[:3] == printed[3:]
    assert len(set(printed)) == 3


def test_upload_asks_which_board_and_reports_a_failure(offline, tmp_path):
    Model(train(classes(), Options(boards=["uno", "pico"])).spec).generate(tmp_path)
    assert "--board: uno, pico" in offline("neurogen", "upload", tmp_path).stderr
    (tmp_path / "src/main.cpp").write_text("not C++")
    assert offline("neurogen", "upload", tmp_path, "--board", "uno").returncode == 1


@needs("avr-gcc")
def test_tables_beyond_an_avrs_reach_are_refused_on_any_avr(tmp_path):
    spec = at_width(classes(), Width(8, 8, 8), hidden=[128] * 5, rule="backprop", epochs=0)
    model = Model(spec).for_boards(["megaatmega2560"])
    with pytest.raises(InputError, match="flash that pointers reach"):
        model.generate(tmp_path)
    with pytest.warns(UserWarning, match="not a listed board"):
        model.for_boards(["ATmega1284P"]).generate(tmp_path)
    command = "avr-gcc", "-mmcu=atmega1284p", "-E", tmp_path / "lib/model/src/model.c"
    assert b"reach beyond the flash" in subprocess.run(command, capture_output=True).stderr


@needs("g++")
def test_pio_test_runs_the_golden_vectors(offline, tmp_path):
    Model(train(classes(), Options(learn="lms")).spec).generate(tmp_path)
    assert "1 succeeded" in offline("platformio", "test", "-d", tmp_path, "-e", "native").stdout
    source = tmp_path / "lib/model/src/model.c"
    source.write_text(
        source.read_text().replace("= flash_int32(&starting_", "= -flash_int32(&starting_")
    )
    assert "[FAILED]" in offline("platformio", "test", "-d", tmp_path, "-e", "native").stdout


@arduino
def test_users_text_stays_text(offline, shell, tmp_path):
    data = classes(len(AWKWARD), len(AWKWARD))
    data.input_names, data.labels, data.target_names = AWKWARD, AWKWARD, ["*/ #error \\"]
    model = Model(train(data, Options(name="abs", learn="nlms", rate=0.1, save=False)).spec)
    model.generate(tmp_path)
    assert model.verify(tmp_path)
    assert from_the_zip(tmp_path, "abs", offline, shell).is_file()
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    assert Model.load(tmp_path).spec.labels == AWKWARD


@pytest.mark.parametrize(
    ("text", "name"),
    [("co", "co"), ("a-b", "a_b"), ("2nd", "model_2nd"), ("温度", "model"), ("Math", "model_Math")],
)
def test_any_folder_gives_a_usable_name(text, name):
    assert name_from(text) == name


@needs("gcc", "g++")
def test_two_models_and_two_learners_in_one_cpp_program(shell, tmp_path):
    for name in ("one", "two"):
        library(train(quantities(), Options(name=name, learn="lms")).spec, tmp_path / name)
        shell("gcc", "-std=c99", "-c", *(tmp_path / name).glob("*.c"), cwd=tmp_path)
    (tmp_path / "main.cpp").write_text("""
        #include "one/one.h"
        #include "two/two.h"
        int main() {
            one_learner_t a, b;
            one_learner_init(&a);
            one_learner_init(&b);
            int16_t in[3] = {100, 200, 300}, target[1] = {9000}, taught[1], untaught[1], other[1];
            one_learner_update(&a, in, target, taught);
            one_learner_predict(&a, in, taught);
            one_learner_predict(&b, in, untaught);
            two_predict(in, other);
            return !(taught[0] > untaught[0] && untaught[0] == other[0]);
        }
    """)
    flags = "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"
    shell("g++", *flags, "main.cpp", *tmp_path.glob("*.o"), "-o", "main", cwd=tmp_path)
    shell(tmp_path / "main")


def test_the_integer_path_links_no_float_code_and_tables_stay_in_flash(avr, shell, tmp_path):
    spec = train(classes(), Options(hidden=[8], activation="sigmoid", learn="nlms")).spec
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    sources = [tmp_path / "main.c", *library(spec, tmp_path / "lib").glob("*.c")]

    def symbols(*functions):
        kept = [f"-Wl,-u,model_{function}" for function in functions]
        flags = "-mmcu=atmega328p", "-Os", "-ffunction-sections", "-Wl,--gc-sections"
        shell("avr-gcc", *flags, *kept, *sources, "-o", tmp_path / "a.elf")
        return shell("avr-nm", tmp_path / "a.elf")

    integer_path = symbols("encode_int", "learner_init", "learner_teach", "decode_int", "label")
    assert "__mulsf3" in symbols("decode")
    assert "sf3" not in integer_path
    assert "malloc" not in integer_path
    assert "__do_copy_data" not in integer_path


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (quantities(8), Options(learn="nlms")),
        (quantities(noise=0), Options(learn="nlms")),
        (quantities(13), Options(learn="rls")),
        (classes(20, 6), Options(hidden=[12, 8], learn="lms")),
    ],
)
def test_the_estimate_without_a_compiler_is_on_the_safe_side(data, options, avr):
    spec = train(data, options).spec
    measured, guess = Model(spec).verify(on=["avr"]).checks[0].footprint, estimate(spec)
    assert measured.flash <= guess.flash < measured.flash + 2500
    assert measured.ram == guess.ram
    assert measured.stack <= guess.stack < measured.stack + 200
