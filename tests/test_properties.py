"""Seeded random models, model files, logs and console input. NEUROGEN_SEEDS=0:500 runs more."""

import json
import os
import subprocess
from binascii import crc_hqx
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from samples import CONSOLE, dataset, library, needs

from neurogen import InputError, Model, Options, Selection, adaptive_filter, hum_canceller
from neurogen.codegen.render import source_files
from neurogen.data.dataset import read_training
from neurogen.ir.interpreter import Interpreter
from neurogen.training.pipeline import train
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

SEEDS = range(*map(int, os.environ.get("NEUROGEN_SEEDS", "0:10").split(":")))
SANITISED = ["-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover"]
STRICT = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-fsyntax-only"
CORES = "avr", "cortex_m0", "cortex_m4", "rv32", "esp32", "esp8266"
STORED = sorted(Path(__file__).with_name("fixtures").glob("format-1/*.json"))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def every_value_is_within_its_proven_bounds(monkeypatch):
    run = Interpreter._run

    def checked(interpreter, instructions, values):
        run(interpreter, instructions, values)
        for node, _, _ in () if interpreter.real else instructions:
            assert (node.lows <= values[node]).all(), node.name or node.kind
            assert (values[node] <= node.highs).all(), node.name or node.kind

    monkeypatch.setattr(Interpreter, "_run", checked)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_filter(random):
    if random.random() < 0.3:
        harmonics = int(random.integers(1, 8))
        return hum_canceller(
            50, random.uniform(70, 9000), harmonics, 10 ** random.uniform(-5, -0.9)
        )
    taps = int(random.integers(1, 140))
    return adaptive_filter(
        taps,
        pick(random, "lms", "nlms"),
        pick(random, None, 10 ** random.uniform(-6, 0.29)),
        leak=pick(random, 0, 10 ** random.uniform(-7, -0.61) / taps),
        epsilon=pick(random, 1, 256, 16384),
        max_weight=pick(random, 1, 3, 7),
    )


def random_data(random):
    rows, inputs = int(random.integers(40, 150)), pick(random, 1, 2, 3, 4, 5, 8, 9, 17)
    z = random.standard_t(pick(random, 2, 30), (rows, inputs))
    z = pick(random, z, z.round(), np.maximum(z, 0), z * (np.arange(inputs) != 1))
    y = np.tanh(z @ random.normal(size=(inputs, pick(random, 1, 2, 3, 7))))
    y += random.normal(0, pick(random, 1e-4, 0.2), y.shape)
    sizes = 10 ** random.uniform(-6, 7, inputs + 1)
    x = (z + random.normal(0, pick(random, 1, 200), inputs)) * sizes[1:]
    if random.random() < 0.4:
        return dataset(x, y * sizes[0])
    labels, indices = np.unique(np.c_[y, -y[:, 0]].argmax(axis=1), return_inverse=True)
    task = pick(random, None, None, None, None, "anomaly", "cluster")
    if task:
        return replace(dataset(x, 0 * indices, ["normal", "anomaly"]), task=task)
    return dataset(x, indices, map(str, labels))


def random_options(random):
    def some(share, **options):
        return options if random.random() < share else {}

    activations = "relu", "sigmoid", "tanh:3", "gaussian:0.5", "linear:0.3", "ramp:1,2", "step:1,-1"
    rules = "lms", "nlms", "delta", "perceptron", "backprop", "backprop", "madaline", "prototype"
    window, rate = int(random.integers(4, 12)), pick(random, None, 10 ** random.uniform(-5, 0.5))
    windows = [{"window": it, "trigger": on} for it in (window, "auto") for on in (False, True)]
    windows.append({"window": window, "hop": window // 3})
    return Options(
        **some(0.6, hidden=random.integers(1, 19, pick(random, 1, 1, 1, 2, 3)).tolist()),
        **some(0.5, activation=pick(random, *activations)),
        **some(0.7, learn=pick(random, *rules, "reward", "rls", "rls", "means"), rate=rate),
        **some(0.25, rule=pick(random, *rules), epochs=1),
        **some(0.2, network=pick(random, "cascade", "ensemble", "elman", "jordan"), members=2),
        **some(0.1, expand=pick(random, 2, 3)),
        **some(0.05, unit="product"),
        **some(0.1, unsure=int(random.integers(1, 101))),
        **some(0.08, bias=False),
        **some(0.08, adapt="bias"),
        **some(0.08, scaled=False),
        **some(0.1, lags=int(random.integers(1, 4))),
        **some(0.2, **pick(random, *windows)),
    )


def random_model(random):
    """Draw until the options go together. Anything but a clear refusal fails the test."""
    if random.random() < 0.12:
        with suppress(InputError):
            return random_filter(random).spec
    data = random_data(random)
    for attempt in range(1, 10_000):
        data = data if attempt % 300 else random_data(random)
        with suppress(InputError):
            return train(data, random_options(random)).spec
    raise AssertionError("nothing could be trained")


def check(spec, folder, *toolchains):
    batches, folder = Cases(spec, None, 48).batches(), library(spec, folder)
    for tools in toolchains:
        assert first_difference(run_batches(spec, folder, batches, tools)) is None, tools


@needs("gcc", "clang")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model_is_exact_sanitised_and_free_of_warnings(
    seed, host, shell, request, tmp_path
):
    spec, name = random_model(np.random.default_rng(seed)), CORES[seed % len(CORES)]
    core = request.getfixturevalue(name)
    too_big = name == "avr" and (spec.terms > 200 or len(spec.inputs.columns) > 60)
    portable = ["-DNEUROGEN_PORTABLE"] * (seed % 2)
    check(spec, tmp_path, replace(host, flags=[*SANITISED, *portable]), *[core] * (not too_big))
    for compiler in ("gcc", "clang"):
        shell(compiler, "-std=c99", *STRICT, *portable, *tmp_path.glob("*.c"))
        shell(compiler, "-std=c++11", *STRICT, "-xc++", tmp_path / "model.h")
    (tmp_path / "model.json").write_text(spec.to_json())
    assert source_files(Model.load(tmp_path).spec) == source_files(spec)


def numbers_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            yield from numbers_in(item)
        elif type(item) in (int, float):
            yield value, key


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edited_model_file_is_refused_or_still_cannot_overflow(seed, host, tmp_path):
    random, path = np.random.default_rng(seed), tmp_path / "model.json"
    document, spec = json.loads(pick(random, *STORED).read_text()), None
    document.pop("evaluation", None)
    places = list(numbers_in(document))
    formats = [(where, key) for where, key in places if isinstance(key, str)]
    for _ in range(40):
        where, key = pick(random, *pick(random, places, formats))
        own = where[key]
        step = int(random.integers(-9, 10))
        where[key] = pick(
            random,
            own + step,
            type(own)(own * 2.0 ** (3 * step)),
            -own,
            2 ** (7 + 3 * abs(step)) - 1,
        )
        path.write_text(json.dumps(document))
        try:
            spec = Model.load(path).spec
        except InputError:
            where[key] = own
    check(spec, tmp_path / "library", replace(host, flags=SANITISED))


JUNK = [
    b"",
    b"\0",
    b'"',
    b",",
    b";",
    b"\t",
    b" ",
    b"\r",
    b"-",
    b".",
    b"e",
    b":",
    b"\xff\xfe",
    b"nan",
    b"rst:0x1",
    b"9" * 400,
]


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_on_some_lines_of_a_log_never_changes_the_others(seed, tmp_path):
    random, path = np.random.default_rng(seed), tmp_path / "log.txt"
    for _ in range(10):
        values = random.normal(50, 30, (60, 3)).round(2)
        form, header = pick(
            random,
            ("{},{},{}", "a,b,y"),
            ("{}\t{}\t{}", "a\tb\ty"),
            ("{} {} {}", "a b y"),
            ("12:01:02.345 -> {}; {}; {}", "12:01:02.345 -> a; b; y"),
            ("a:{} b:{} y:{}", "Ready"),
            ("{}V,{}%,{}C", "a,b,y"),
        )
        lines = [header.encode(), *(form.format(*row).encode() for row in values)]
        hit = random.choice(np.arange(1, 61), pick(random, 1, 2, 3), replace=False)
        for number in hit:
            line, at = lines[number], random.integers(len(lines[number]))
            junk = pick(random, *JUNK, random.bytes(8).replace(b"\n", b""))
            lines[number] = line[:at] + junk + line[at + random.integers(4) :]
        path.write_bytes(b"\n".join([*lines, b""]))
        with suppress(InputError):
            data = read_training([path], Selection(["y"], ["a", "b"], task="regress"))
            read = set(map(tuple, np.c_[data.inputs, data.targets].tolist()))
            assert read >= set(map(tuple, np.delete(values, hit - 1, axis=0).tolist())), lines


@pytest.fixture(scope="module")
def console(shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    Model(Model.load(STORED[0].with_name("relu_nlms.json")).spec.replace(name="model")).generate(
        folder
    )
    source = folder / "lib/model/src"
    shell("gcc", *SANITISED, "-c", *source.glob("*.c"), cwd=folder)
    includes = f"-I{source}", f"-I{Path(__file__).with_name('stand_ins')}"
    shell(
        "g++", *SANITISED, *includes, *folder.glob("*.o"), "-xc++", "-", input=CONSOLE, cwd=folder
    )
    return folder / "a.out"


def frame(sequence, body):
    body = bytes([sequence]) + body
    return b"\2%s\n" % (body + crc_hqx(body, 0xFFFF).to_bytes(2)).hex().encode()


@needs("g++")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_console_survives_anything_and_still_answers(seed, console):
    random, pieces = np.random.default_rng(seed), []
    for _ in range(3000):
        offset = int(pick(random, 0, 0, random.integers(400), 65535)).to_bytes(2, "little")
        body = bytes([pick(random, *b"HHWPLGSKVXB?")]) + offset + random.bytes(random.integers(24))
        whole = frame(random.integers(256), body)
        typed = pick(random, b"1,", b"1e38,", b"save", b"forget", b"\b", b"\n", b"\n", *JUNK)
        pieces.append(
            pick(random, whole, whole, whole[: random.integers(9)], typed, typed, random.bytes(5))
        )
    ending = b"\n" + frame(0, b"B\0\0") + b"status\n"
    done = subprocess.run(console, input=b"".join(pieces) + ending, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.endswith(b"this board cannot save this model\n")
