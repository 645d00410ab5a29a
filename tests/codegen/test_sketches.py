"""The generated sketches on each board: its pins, its sockets, its names and its pace."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from host_boards import blank, build
from samples import classes, dataset, needs, save

import neurogen
from neurogen import Model, Options, adaptive_filter, new
from neurogen.boards import BOARDS, find_board
from neurogen.codegen.render import project_files
from neurogen.device.ports import simulated_port
from neurogen.device.simulator import Simulation
from neurogen.verifying.deadlines import deadline

pytestmark = [needs("gcc", "g++"), pytest.mark.filterwarnings("ignore::UserWarning")]
STORED = Path(__file__).parents[1] / "fixtures/format-1"


def reads(folder):
    """The pin and the time of each analogRead()."""
    return np.loadtxt(folder / "analog.log", np.int64, ndmin=2).T


def gestures(labels=("1", "2", "3"), **options):
    return new(["x"], labels, options=Options(name="co", range={"": (0, 1023)}, **options))


@pytest.mark.parametrize(
    "board", {it.pins: it for it in BOARDS.values()}.values(), ids=lambda b: b.id
)
def test_an_example_reads_each_of_the_boards_own_pins_once(board, boot, tmp_path):
    lines = boot(build(board.id, [blank("co", 12)], "Calibrate.ino"), RUN_SECONDS="0.1")
    pins = reads(tmp_path)[0].tolist()
    assert len(pins) == len(set(pins)) == min(len(board.pins.analog), 12)
    assert ("too few analog pins" in lines[0][0]) == (len(pins) < 12)


def test_a_state_takes_no_analog_pin(boot, tmp_path):
    rows = (f"{i % 7},{'ON' if i % 3 else 'OFF'},{i % 5},{i % 7 + i % 5 / 8}" for i in range(60))
    (log := tmp_path / "log.csv").write_text("\n".join(["a,fan,b,y", *rows]))
    model = neurogen.train(log, neurogen.Selection(["y"]), Options(hidden=[])).model
    assert model.spec.states
    boot(build("uno", [model], "Predict.ino"), RUN_SECONDS="0.1")
    assert reads(tmp_path)[0].tolist() == [14, 15]


@pytest.mark.parametrize(("board", "level", "bits"), [("uno", 1000, 10), ("esp32dev", 3000, 12)])
def test_the_filter_example_scales_from_the_boards_adc(board, level, bits, boot, tmp_path):
    program = build(board, [adaptive_filter(4, name="co")], "Filter.ino")
    first = int(boot(program, ANALOG=str(level), RUN_SECONDS="0.1")[0][0])
    assert first == (level + reads(tmp_path)[0][0] << 16 - bits) - 32768


@pytest.mark.parametrize("rate", [1 / 7200, 50, 12_000])
def test_a_stream_is_sampled_at_its_own_rate_and_does_not_drift(rate, boot, tmp_path):
    program = build("esp32dev", [gestures(window=4, hop=1, sample_rate=rate)], "Stream.ino")
    lines = boot(program, RUN_SECONDS=str(3000 / rate))
    times = reads(tmp_path)[1] * rate / 1e6
    assert times == pytest.approx(np.arange(3000), abs=0.02)
    assert 0 < len(lines) * len("1\r\n") * rate / 3000 < 11_520


def test_a_sketch_that_cannot_keep_its_period_says_so_once(boot):
    program = build("uno", [adaptive_filter(4, sample_rate=1e6, name="co")], "Filter.ino")
    assert sum("missed" in line[0] for line in boot(program, RUN_SECONDS="2")) == 1


@pytest.mark.parametrize("typed", ["1", " 3 ", "up, left"])
def test_what_is_typed_into_the_stream_example_is_a_label(typed, boot):
    program = build("uno", [gestures(["1", "2", "3", "up, left"], window=8)], "Stream.ino")
    lines = boot(program, text=f"0\n{'1' * 20}\n{typed}\r\n", ANALOG="300")
    assert sum(line[0].startswith("Wait for an answer") for line in lines) == 2
    assert ["Learned and saved."] in lines
    assert lines[-1] == [typed.strip()]


@pytest.mark.parametrize("board", ["esp32-s3-devkitc-1", "esp32-c3-devkitm-1"])
def test_the_console_answers_on_either_socket(board, boot):
    program = build(board, [blank("co")], "SerialAnswers.ino")
    for socket in ("uart", "usb"):
        assert boot(program, text="status\n", SOCKET=socket) == [["nothing is saved"]]


@pytest.mark.parametrize("board", ["leonardo", "adafruit_feather_nrf52840"])
def test_the_console_answers_on_a_boards_own_usb(board, boot):
    """The stand-in always has a byte waiting, which is a full buffer if that holds two."""
    options = ["-DSERIAL_RX_BUFFER_SIZE=2"]
    (line,) = boot(build(board, [blank("co")], "SerialAnswers.ino", *options), text="1,2,3\n")
    assert float(line[0]) == 5


def test_a_long_reply_goes_in_blocks_and_feeds_the_watchdog(boot, tmp_path):
    program = """
    #include <co_console.hpp>
    struct Talker : neurogen::Console<Talker, 32> {
        Talker() : Console(Serial) {}
        using Console::reply;
    };
    char state[20000];
    int main() { Serial.begin(115200); Talker().reply(state, sizeof state); }
    """
    assert boot(build("d1_mini", [blank("co")], program), PACKETS="1") == [["0" * 40_000]]
    assert (tmp_path / "packets.log").stat().st_size <= 40_000 / 32


def test_the_golden_test_is_heard_by_a_computer_that_opens_the_port_late(boot):
    golden = project_files(blank("co").spec, checks=[], usages=[])[
        "test/test_golden/test_golden.cpp"
    ]
    program = build("pico", [blank("co")], golden.replace("int main()", "int unused()"))
    assert boot(program, OPENED="3000")[0][-1] == "PASS"


def test_typed_numbers_are_read_as_the_nearest_float(boot):
    program = """
    #include <Arduino.h>
    #include <neurogen/numbers.hpp>
    int main() {
        for (char text[99]; scanf("%s", text) == 1;) {
            float value;
            neurogen::parseNumber(text, value) ? printf("%a\\n", value) : puts("refused");
        }
    }"""
    random = np.random.default_rng(0)
    exact = [f"{random.integers(-(10**7), 10**7) / 10**n:.{n}f}" for n in [*range(11)] * 200]
    exact += ["+.5", "5.", "-0", "1E3", "25e-2", "0.000000", "1e-999", "0e999", "0" * 30 + "7"]
    close = [
        repr(float(x)) for x in random.normal(size=500) * 10.0 ** random.integers(-30, 30, 500)
    ]
    bad = ["-", ".", "e5", "1e", "1e+", "1.2.3", "--1", "1x", "inf", "1e39", "nano", "0x10"]

    def parsed(texts):
        lines = boot(build("uno", [blank("co")], program), text="\n".join(texts))
        return [it if it == "refused" else float.fromhex(it) for (it,) in lines]

    assert parsed(exact) == np.array(exact, np.float32).tolist()
    assert parsed(close) == pytest.approx(list(map(float, close)), rel=4e-7, abs=0)
    assert parsed(bad) == ["refused"] * len(bad)
    assert np.isnan(parsed(["nan", "NaN", "-nan"])).all()
    files = project_files(blank("co").spec, checks=[], usages=[]).values()
    assert not any("strtod(" in it for it in files if isinstance(it, str))


def test_platformio_gets_each_boards_flags_and_what_flash_is_left(tmp_path):
    blank("co").for_boards(["uno", "bluepill_f103c8"]).generate(tmp_path)
    uno, pill = (tmp_path / "platformio.ini").read_text().split("[env:")[1:3]
    assert "build_flags = -DPIO_FRAMEWORK_ARDUINO_ENABLE_CDC\n" in pill
    assert "board_upload.maximum_size = 56320\n" in pill
    assert "build_flags" not in uno
    assert "maximum_size" not in uno


@pytest.mark.parametrize(
    ("platform", "boards"),
    [
        ("atmelmegaavr", "ATmega3208 ATmega3209 ATmega4809 ATtiny1614"),
        ("atmelavr", "ATmega32 ATmega328P ATmega3250 attiny85"),
        ("ststm32", "mkr_sharky giga_r1_m7"),
        ("atmelsam", "mkrzero"),
        ("espressif32", "nodemcu-32s wemos_d1_mini32"),
        ("espressif8266", "nodemcu d1_mini_pro"),
        ("renesas-ra", "nano_r4"),
    ],
)
def test_boards_are_found_on_their_own_platforms(platform, boards):
    assert {find_board(board).platform for board in boards.split()} == {platform}


TIMED = """
#include <Arduino.h>
#define loop sketchLoop
#define analogRead(pin) (analogRead(pin), (int)(samples * 2654435761UL >> 22))
unsigned long samples;
#include "../lib/%s/examples/Stream/Stream.ino"
#undef loop

// Prints the longest pass of the sketch's loop(), and how long 200 samples took.
void loop()
{
    static unsigned long longest, first;
    const unsigned long start = micros();
    readings[0] = NAN;
    sketchLoop();
    longest = max(longest, micros() - start);
    first = samples ? first : start;
    if (!isnan(readings[0]) && ++samples == 201) {
        Serial.print(F("timed "));
        Serial.print(longest);
        Serial.print(' ');
        Serial.println(start - first);
    }
}
"""


@pytest.mark.parametrize("kind", ["windows", "lags"])
def test_an_uno_keeps_up_at_the_highest_rate_that_build_allows(kind, avr, tmp_path):
    spec = Model.load(STORED / f"{kind}.json").spec.replace(sample_rate=1.0, boards=["uno"])
    costs = Model(spec).verify(on=["avr"]).costs["ATmega328P"]
    worst = deadline(spec, BOARDS["uno"], costs).worst_microseconds
    Model(spec.replace(sample_rate=1e6 / worst)).generate(tmp_path)
    (tmp_path / "src/main.cpp").write_text(TIMED % spec.name)
    with simulated_port(Simulation.of(tmp_path)) as tensor:
        tensor.timeout = 30
        assert b"missed" not in tensor.read_until(b"timed ")
        longest, total = map(int, tensor.readline().split())
    assert 0.7 * worst < longest <= worst
    assert total == pytest.approx(200 * worst, abs=100)


@pytest.mark.parametrize("clock", [False, True])
def test_build_refuses_a_stream_that_is_too_fast_and_says_what_to_do(clock, avr, cli):
    def build_at(rate, *options):
        data = classes(2, 2, 1200)
        order = np.argsort(data.targets[:, 0], kind="stable")
        data = dataset(data.inputs[order], data.targets[order], data.labels)
        if clock:
            data.input_names = ["time_us", *data.input_names]
            data.inputs = np.c_[np.arange(1200) * 1e6 / rate, data.inputs]
        given = [] if clock else ["--sample-rate", rate]
        command = "build", save(data, "log.csv"), "--target", "y0", "--window", 20, "--hidden", 0
        return cli(*command, "-o", "co", *given, *options)

    run = build_at(4000)
    assert (run.status, Path("co").exists()) == (2, False)
    assert "uno cannot keep up with 4,000 samples a second" in run.err
    board, rate = re.search(r"--board (\w+).* up to ([\d,]+) Hz", run.err).groups()
    advised = ["--board", board] if clock else []
    run = build_at(4000 if clock else int(rate.replace(",", "")), *advised, "--json")
    (due,) = json.loads(run.out)["deadlines"]
    assert (run.status, due["load"] <= 1) == (0, True)


def test_generate_does_not_advise_flashing_a_sketch_that_is_too_slow(cli):
    for rate, advice in ((80_000, "its sketch is too slow"), (50, "flash it")):
        gestures(window=64, sample_rate=rate).save(f"{rate}.json")
        assert advice in cli("generate", f"{rate}.json", "-o", f"at{rate}").err.splitlines()[-1]


def test_with_no_simulator_a_stream_that_is_far_too_fast_is_still_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(neurogen.InputError, match=r"cannot keep up .*\(estimated\)"):
        gestures(window=64, sample_rate=80_000).build(tmp_path / "co")
    gestures(window=64, sample_rate=50).build(tmp_path / "co")
