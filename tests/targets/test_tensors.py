"""Each CPU's kernels for convolutions and pools, in the arena that they share."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from samples import library
from tflite_models import NONE, RELU6, VALID, Net, random_net

from neurogen import Device, from_tflite
from neurogen.codegen.budget import estimate
from neurogen.codegen.render import boards_of
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

CORES = "host", "avr", "cortex_m0", "cortex_m3", "cortex_m4", "rv32", "esp32", "esp8266"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wno-unused-parameter", "-Werror"]


def every_loop():
    """Long runs, several passes, sums past 24 bits, weights of -128, a wide depthwise window."""
    net = Net([8, 9, 3], seed=3, zero=-128)
    skip = net.conv(20, (3, 3))
    net.conv(20, (3, 3), depthwise=True, activation=RELU6)
    net.conv(20, (1, 2), activation=NONE)
    net.combine("ADD", skip)
    net.conv(20, (6, 5), depthwise=True)
    net.conv(17, (2, 2), dilation=(2, 2), padding=VALID)
    net.pool("MAX", (2, 1))
    net.conv(40, (1, 1), activation=NONE)
    net.dense(9, each=True, gain=0.5)
    weights = net.buffers[net.tensors[net.operators[-1].inputs[1]].buffer]
    weights.data = np.where(weights.data < 128, np.uint8(127), np.uint8(128))
    return net


NETS = {"every loop": every_loop, "floats": lambda: random_net(4, "float32")}
NETS |= {f"random {seed}": lambda seed=seed: random_net(seed, layers=8) for seed in (1, 12, 27)}


@cache
def prepared(name):
    net = NETS[name]()
    with TemporaryDirectory() as scratch:
        file, sample = net.save(Path(scratch, "net.tflite")), []
        if net.kind == "float32":  # True values that only 16 bits can keep.
            x = np.random.default_rng(0).normal(size=(60, *net.shape(0)[1:]))
            sample = [x, from_tflite(file, x, task="regress").predict(x)]
        spec = from_tflite(file, *sample, task="regress").spec
    batches = [it[:6] for it in Cases(spec, None, 40).batches() if it.name == "predict"]
    assert np.ptp(np.vstack([it.gives[0].values for it in batches]), axis=0).any()
    return spec, batches


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("name", NETS)
def test_each_cpu_has_the_references_bits(name, core, request, tmp_path):
    (spec, batches), tools = prepared(name), request.getfixturevalue(core)
    flags = {"random 1": "-O0", "random 12": "-O2"}.get(name, "-Os").split()
    if core == "host":
        flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover", "-pedantic"]
    tools = replace(
        tools, flags=flags + WARNINGS, **{"chip": "ATmega2560"} if core == "avr" else {}
    )
    assert first_difference(run_batches(spec, library(spec, tmp_path), batches, tools)) is None


def test_the_plain_c_converts_nothing_silently(shell, tmp_path):
    for name in ("every loop", "floats"):
        source = library(prepared(name)[0], tmp_path / name) / "model.c"
        shell("gcc", "-std=c99", "-Wconversion", *WARNINGS, "-fsyntax-only", source)


def imported(shape, tmp_path, **options):
    net = Net(shape)
    net.conv(4, (min(shape[0], 3), 3), stride=(2, 2), padding=VALID)
    net.pool("MAX", (1, 2))
    net.conv(6, (1, 3))
    net.reduce("MEAN", [1, 2])
    net.dense(3)
    net.softmax()
    return from_tflite(net.save(tmp_path / "net.tflite"), **options)


@pytest.mark.parametrize("board", ["uno", "nano33ble"])
def test_the_arena_is_static_and_the_estimate_safe(board, avr, cortex_m4, tmp_path):
    model = imported([1, 128, 3], tmp_path, boards=[board])
    verification, guess = model.verify(on=[boards_of(model.spec)[0].cpu]), estimate(model.spec)
    measured = verification.checks[0].footprint
    assert verification.passed and measured.ram == guess.ram
    assert measured.flash <= guess.flash and measured.stack <= guess.stack < 400


@pytest.mark.parametrize(("shape", "learn"), [([26, 26, 1], "nlms"), ([1, 100, 3], None)])
def test_an_image_and_a_stream_run_on_an_uno(shape, learn, avr, shell, tmp_path):
    model = imported(shape, tmp_path, learn=learn)
    model.generate(tmp_path / "project")
    with Device.connect(tmp_path / "project", "sim") as board:
        assert board.check()
        if learn:
            rows = np.random.default_rng(0).integers(-128, 128, (3, *shape)).astype(np.int8)
            data = model.dataset(rows, [0, 1, 2])
            assert (board.teach(data).values == model.replay(data).values).all()
    stand_ins, library = (
        Path(__file__).parent.with_name("stand_ins"),
        tmp_path / "project/lib/model",
    )
    includes = f"-I{stand_ins}", f"-I{library}/src", "-include", "Arduino.h"
    shell("g++", "-fsyntax-only", *includes, "-xc++", *library.glob("examples/*/*.ino"))
