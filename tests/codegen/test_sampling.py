"""Sketches that sample in the background, whole: on simulated AVRs, and on an ESP32's stand-ins.

The words and signals are simulated.
"""

import json
import shutil
import subprocess

import numpy as np
import pytest
from host_boards import build
from samples import dataset, needs
from scipy.io import wavfile
from test_budget import INTERRUPT_STACK, PAINTED_STACK
from test_project import arduino_ide

import neurogen
from neurogen import Model, Options, Selection, new
from neurogen.boards import BOARDS
from neurogen.codegen.background import Background
from neurogen.codegen.budget import estimate, usage
from neurogen.codegen.render import library_files, project_files
from neurogen.device.playback import adc_counts, play
from neurogen.device.simulator import Simulation
from neurogen.training.pipeline import train
from neurogen.verifying.deadlines import deadline, keeps_up, max_rate

pytestmark = [needs("gcc", "g++"), pytest.mark.filterwarnings("ignore::UserWarning")]
RATE, UNO = 8000, BOARDS["uno"]
WORDS = {"low": (300, 350), "rising": (800, 1400), "high": (2400, 2300)}


def spoken(word, random):
    count = random.integers(900, 1300)
    hertz = np.linspace(*WORDS[word], count) * random.uniform(0.95, 1.05)
    swell = np.hanning(count) ** 0.25 * random.uniform(7000, 9000)
    return swell * np.sin(2 * np.pi * hertz.cumsum() / RATE)


def speech(spec, words):
    """With noise of a count of the ADC, and rest after each word."""
    random, rest = np.random.default_rng(1), np.zeros(spec.frontend.rest + 400)
    sound = np.concatenate([rest, *(np.r_[spoken(it, random), rest] for it in words)])
    return random.normal(sound, 64)[:, None]


def printed(heard):
    return [line for _, line in heard.lines]


def main_of(model):
    return project_files(model.spec, checks=[], usages=[])["src/main.cpp"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("words"), np.random.default_rng(0)
    for word in WORDS:
        (folder / word).mkdir()
        for i in range(16):
            sound = random.normal(np.pad(spoken(word, random), random.integers(1, 70, 2)), 64)
            wavfile.write(folder / word / f"{i}.wav", RATE, sound.astype(np.int16))
    return folder


@pytest.fixture(scope="module")
def listener(clips):
    options = Options(name="co", window="auto", hidden=[], features="stats")
    return neurogen.train(clips, Selection(), options).model


@pytest.fixture(scope="module")
def project(avr, tmp_path_factory):
    """Write a model's project, with a changed main.cpp if need be. The core is built only once."""
    folder = tmp_path_factory.mktemp("project")

    def write(model, change=lambda main: main):
        for part in ("src", "lib"):
            shutil.rmtree(folder / part, ignore_errors=True)
        (folder / "model.json").unlink(missing_ok=True)
        model.generate(folder)
        (folder / "src/main.cpp").write_text(change(main_of(model)))
        return Simulation.of(folder)

    return write


def test_an_uno_names_words_and_loses_no_sample(listener, project):
    words = ["rising", "low", "high", "low"]
    counts = adc_counts(listener.spec, speech(listener.spec, words))
    heard = play(project(listener), counts, RATE)
    assert printed(heard) == words
    times = heard.seconds[1:]
    assert np.ptp(times - np.arange(len(times)) / RATE) < 15e-6
    assert len(counts) - len(times) < 5


def test_the_figures_cover_the_whole_sketch(listener, project):
    (check,) = listener.verify(on=["avr"]).checks
    used, guess = (
        usage(listener.spec, UNO, it) for it in (check.footprint, estimate(listener.spec))
    )
    sizes = subprocess.check_output(["avr-size", project(listener).firmware]).split()[6:9]
    text, data, bss = map(int, sizes)
    assert text + data <= used.flash <= guess.flash
    assert data + bss <= used.ram < 1.1 * (data + bss)

    def measuring(main):
        main = main.replace("void setup", PAINTED_STACK + "void setup")
        return main + "void serialEventRun() { showStack(); }"

    counts = adc_counts(listener.spec, speech(listener.spec, ["low", "high"]))
    lines = printed(play(project(listener, measuring), counts, RATE))
    stack = max(int(it.split()[1]) for it in lines if it.startswith("stack"))
    assert "high" in lines
    assert stack + INTERRUPT_STACK <= used.stack


ECHO = """
#include <neurogen/sampler.hpp>
neurogen::Sampler<%d, 40> sampler;
int16_t samples[3 * %d];
uint16_t hash, blocks;
void setup() { Serial.begin(115200); Serial.println(sampler.begin(%r)); }
void loop() {
    if (const uint32_t lost = sampler.lost()) Serial.println(-(long)lost);
    if (!sampler.read(samples, 3)) return;
    for (int16_t it : samples) hash = hash * 31 + it;
    if (++blocks %% 20 == 0) Serial.println(hash), delayMicroseconds(2000);
    if (blocks == 60 && %d) delay(20);
}
"""


def hashes(counts, each):
    values, now = [], 0
    for count in counts.tolist():
        values.append(now := (now * 31 + count) % 65536)
    return [str(it) for it in values[each - 1 :: each]]


@pytest.mark.parametrize(
    ("board", "channels", "rate"),
    [("uno", 1, 12_000), ("uno", 3, 2500), ("uno", 1, 200.5), ("megaatmega2560", 8, 500)],
)
def test_every_sample_comes_once_in_order_and_on_time(board, channels, rate, listener, project):
    simulation = project(listener.for_boards([board]), lambda _: ECHO % (*[channels] * 2, rate, 0))
    heard = play(simulation, np.random.default_rng(0).integers(0, 1024, (200, channels)), rate)
    assert heard.pins.tolist() == np.resize(range(channels), len(heard.pins)).tolist()
    assert printed(heard) == ["1", *hashes(heard.counts, 60 * channels)[:3]]
    slope = np.polyfit(range(len(heard.seconds) - 1), heard.seconds[1:], 1)[0]
    assert slope * rate * channels == pytest.approx(1, abs=4e-4)


def test_a_full_queue_is_counted_and_the_channels_stay_in_step(listener, project):
    simulation = project(listener, lambda _: ECHO % (2, 2, 4000, 1))
    heard = play(simulation, np.random.default_rng(0).integers(0, 1024, (420, 2)), 4000)
    _, *before, lost, after, _ = printed(heard)[:7]
    kept = np.r_[heard.counts[: 2 * 180], heard.counts[2 * (180 - int(lost)) :]]
    assert 80 <= -int(lost) <= 95
    assert [*before, after] == hashes(kept, 120)[:4]


@pytest.mark.parametrize("rate", [30_000, 0.1])
def test_a_rate_beyond_the_chip_is_refused(rate, listener, project):
    heard = play(project(listener, lambda _: ECHO % (1, 1, rate, 0)), np.zeros((9, 1), int), 1000)
    assert (printed(heard), len(heard.counts)) == (["0"], 0)


def stalled(main, at, milliseconds):
    stall = f"static bool done; if (!done && millis() > {at}) done = true, delay({milliseconds});"
    return main.replace("void loop()\n{", "void loop()\n{" + stall)


def test_a_loss_is_reported_and_the_broken_word_is_not_answered(listener, project):
    spec = listener.spec
    middle = (spec.frontend.rest + 400 + 700) * 1000 // RATE
    stalling = project(listener, lambda main: stalled(main, middle, 90))
    loss, word = printed(play(stalling, adc_counts(spec, speech(spec, ["low", "high"])), RATE))
    assert (loss.split(": ")[0], word) == ("Samples were lost", "high")
    assert int(loss.split(": ")[1]) == pytest.approx(0.09 * RATE, abs=30)


def test_a_word_is_taught_by_typing_its_label(project):
    options = Options(
        name="co", window="auto", features="stats", sample_rate=RATE, range={"": (-32768, 32767)}
    )
    model = new(["mic"], ["high", "low"], options=options)
    gap = np.zeros((RATE // 2, 1))
    parts = [np.r_[speech(model.spec, [it]), gap] for it in ("low", "high", "low", "high")]
    starts = np.cumsum([len(it) for it in parts]) / RATE - 0.5
    counts = adc_counts(model.spec, np.concatenate(parts))
    lines = printed(play(project(model), counts, RATE, {starts[0]: "low\n", starts[1]: "high\n"}))
    assert lines[1::2][:2] == ["Learned and saved."] * 2
    assert lines[4:] == ["low", "high"]


def hum(channels, rate, scale=1, **options):
    """A model of two tones about the middle of an ADC's range, and a signal that has both."""
    ticks = np.arange(1280)[:, None] + range(channels)
    counts = np.rint(500 + 200 * np.sin(np.r_[0.3 * ticks, 1.7 * ticks])).astype(int)
    data = dataset(counts * scale, np.repeat([0, 1], 1280), ["slow", "fast"])
    options = Options(name="co", features="stats", hidden=[], sample_rate=rate, **options)
    return Model(train(data, options).spec), counts


@pytest.mark.parametrize(("channels", "scale"), [(1, 1), (2, 0.005)])
def test_counts_go_in_as_they_are_and_other_units_are_converted(channels, scale, project):
    model, counts = hum(channels, 2000, scale, window=128)
    assert ("void convert(" in main_of(model)) == (scale != 1)
    simulation = project(model, lambda main: main.replace("= counts[", f"= {scale} * counts["))
    lines = printed(play(simulation, counts[640:1940], 2000))
    assert lines == ["slow"] * 5 + ["fast"] * 5


@pytest.mark.parametrize(("channels", "hop"), [(1, 64), (1, 16), (3, 64)])
def test_an_uno_loses_nothing_at_the_highest_rate_that_build_allows(channels, hop, project):
    model, counts = hum(channels, 2000, window=64, hop=hop)
    costs = model.verify(on=["avr"]).costs["ATmega328P"]
    rate = max_rate(model.spec, UNO, costs)
    spec = model.spec.replace(sample_rate=rate)
    example = library_files(spec)["examples/Sampler/Sampler.ino"]
    heard = play(project(Model(spec), lambda _: "#include <Arduino.h>\n" + example), counts, rate)
    assert set(printed(heard)[:-1]) == {"slow", "fast"}
    assert len(heard.lines) >= (len(counts) - 200) // hop
    # Nor is that rate needlessly low.
    faster = example.replace(f"rate = {rate};", f"rate = {2.5 * rate};")
    heard = play(
        project(Model(spec), lambda _: "#include <Arduino.h>\n" + faster), counts, 2.5 * rate
    )
    assert any("lost" in it or "Could not" in it for it in printed(heard))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("board", ["esp32dev", "esp32-s3-devkitc-1", "esp32-c3-devkitm-1"])
def test_an_esp32_hears_an_i2s_microphone(board, version, listener, boot, tmp_path):
    words, spec = ["high", "rising", "low"], listener.spec
    speech(spec, words).astype(np.int16).tofile(tmp_path / "microphone.raw")
    main = stalled(main_of(listener), 5000, 700)
    program = build(board, [listener], main, f"-DESP_ARDUINO_VERSION_MAJOR={version}")
    for slot in "01":
        *said, (loss, count) = boot(program, SLOT=slot, RUN_SECONDS="7")
        assert (said, loss) == ([[it] for it in words], "Samples were lost")
        assert int(count) == pytest.approx(0.7 * RATE, abs=260)


def test_a_board_with_no_sampler_keeps_the_console(listener, boot):
    both = listener.for_boards(["uno", "pico"])
    assert boot(build("pico", [both], main_of(both)), text="100\n") == [["."]]
    assert "Microphone" not in main_of(listener.for_boards(["pico"]))
    assert "Microphone" in main_of(listener.for_boards(["leonardo"]))


@needs("avr-gcc", "arduino-builder")
@pytest.mark.parametrize(("example", "interrupts"), [("Sampler", True), ("Stream", False)])
def test_only_a_sketch_that_includes_it_has_the_interrupt(
    example, interrupts, listener, shell, tmp_path
):
    listener.generate(tmp_path)
    shutil.unpack_archive(tmp_path / "co.zip", libraries := tmp_path / "libraries")
    firmware = arduino_ide(libraries / f"co/examples/{example}/{example}.ino", libraries, shell)
    assert ("T __vector_12" in shell("avr-nm", firmware)) == interrupts


def test_it_compiles_for_a_32u4(listener, avr, shell, tmp_path):
    listener.generate(tmp_path)
    core = "/usr/share/arduino/hardware/arduino/avr"
    folders = f"{core}/cores/arduino", f"{core}/variants/leonardo", tmp_path / "lib/co/src"
    shell(
        *("avr-g++", "-mmcu=atmega32u4", "-std=gnu++11", "-Os", "-Wall", "-Wextra", "-Werror"),
        *("-DF_CPU=16000000L", "-DARDUINO_ARCH_AVR", "-DUSB_VID=1", "-DUSB_PID=1"),
        *(f"-I{it}" for it in folders),
        *("-c", tmp_path / "src/main.cpp", "-o", tmp_path / "main.o"),
    )
    assert "T __vector_18" in shell("avr-nm", tmp_path / "main.o")


def test_build_says_what_it_takes_and_listen_plays_a_clip(clips, avr, cli):
    options = "--window", "auto", "--features", "stats", "--hidden", 0
    run = cli("build", clips, *options, "-o", "co")
    assert "% of the CPU at 8,000 Hz, sampling in the background" in run.err
    assert "device listen co DATA" in run.err
    run = cli("device", "listen", "co", clips / "high/0.wav", clips / "low/0.wav", "--json")
    assert [it["printed"] for it in json.loads(run.out)["lines"]] == ["high", "low"]


def slow_gestures(**options):
    """Its answer takes an Uno several samples' time."""
    options = Options(
        name="co", features="stats", range={"": (0, 1023)}, sample_rate=100, learn="backprop",
        hidden=[64, 64], save=False, **options,
    )  # fmt: skip
    return new(["x", "y", "z"], ["a", "b"], options=options).spec


@pytest.mark.parametrize("options", [{"window": "auto"}, {"window": 64, "trigger": True}], ids=str)
def test_a_slow_answer_at_rest_needs_no_queue(options):
    spec = slow_gestures(**options)
    due = deadline(spec, UNO, {})
    assert (due.queue, due.answer_microseconds > 2 * due.period) == (0, True)
    assert all(keeps_up(spec, board, 100) for board in BOARDS.values())
    assert "examples/Sampler/Sampler.ino" not in library_files(spec)


def test_a_slow_answer_amid_windows_needs_one():
    spec = slow_gestures(window=64, hop=32)
    due = deadline(spec, UNO, {})
    assert (due.missed, due.queue * due.period > due.worst_microseconds) == (False, True)
    assert not Background.of(spec, UNO, 100).is_main
    assert "examples/Sampler/Sampler.ino" in library_files(spec)


def test_a_polled_sketch_lets_the_rest_go_by_without_a_burst(project):
    model = new(["x"], ["a", "b"], options=Options(
        name="co", window="auto", features="stats", range={"": (0, 1023)}, sample_rate=200
    ))  # fmt: skip
    example = library_files(model.spec)["examples/Stream/Stream.ino"]
    slowed = example.replace("    const int answer", "    delay(52);\n    const int answer")
    counts = np.r_[500 + 400 * np.sin(np.arange(60)), np.full(150, 500)].astype(int)[:, None]
    heard = play(project(model, lambda _: "#include <Arduino.h>\n" + slowed), counts, 200)
    gaps = np.diff(heard.seconds[1:]) * 200
    assert len(heard.lines) == 1
    usual, pause = np.unique(gaps.round())
    assert (usual, 11 <= pause <= 13) == (1, True)
