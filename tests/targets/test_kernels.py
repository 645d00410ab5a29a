"""The generated C equals the reference: at every width, shape and optimisation level."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import pytest
from samples import at_width, classes, library, needs, quantities

from neurogen.stages.formats import Width
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

BYTES, MIXED, WORDS, WIDE = Width(8, 8, 0.25), Width(16, 8, 1), Width(16, 16, 32), Width(32, 32, 32)
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]

ONCE = {"epochs": 1}
MODELS = {
    "one input": (lambda: quantities(1), WORDS, {}),
    "lms": (lambda: quantities(5, 2), WORDS, {"learn": "lms", "rate": 0.01}),
    "nlms": (lambda: quantities(8), WORDS, {"learn": "nlms", "rate": 0.3}),
    "tiny rate": (quantities, WORDS, {"learn": "nlms", "rate": 1e-6}),
    "huge rate": (quantities, WORDS, {"learn": "lms", "rate": 500}),
    "bias only": (quantities, WORDS, {"adapt": "bias", "hidden": [3]}),
    "deep tanh": (lambda: quantities(4, 3), WORDS, {"hidden": [7, 5], "activation": "tanh"}),
    "sigmoid nlms": (quantities, WORDS, {"hidden": [4], "activation": "sigmoid", "learn": "nlms"}),
    "wide lms": (lambda: quantities(2, 2), WIDE, {"learn": "lms", "rate": 0.01}),
    "wide nlms": (quantities, WIDE, {"hidden": [3], "learn": "nlms"}),
    "wide sigmoid": (quantities, WIDE, {"hidden": [3], "activation": "sigmoid"}),
    "two classes": (lambda: classes(1, 2), BYTES, {}),
    "relu bytes": (lambda: classes(24, 4), BYTES, {"hidden": [13]}),
    "sigmoid bytes": (classes, BYTES, {"hidden": [8], "activation": "sigmoid", "learn": "lms"}),
    "tanh bytes": (classes, BYTES, {"hidden": [6, 5], "activation": "tanh", "learn": "nlms"}),
    "linear bytes": (classes, MIXED, {"hidden": [5, 7], "activation": "linear"}),
    "relu nlms": (lambda: classes(7, 5), MIXED, {"hidden": [9], "learn": "nlms"}),
    "classes lms": (classes, WORDS, {"learn": "lms", "rate": 0.05}),
    "classes bias": (classes, WORDS, {"adapt": "bias"}),
    "wide classes": (classes, WIDE, {"hidden": [3], "activation": "tanh", "learn": "nlms"}),
    "relu that never clamps": (
        lambda: classes(2, 2),
        BYTES,
        {"hidden": [1], "activation": "relu", "weights": [1, 1, -50, 1, -1], "epochs": 0},
    ),
    "step": (lambda: classes(3, 2), BYTES, {"rule": "perceptron", **ONCE}),
    "perceptron": (classes, WORDS, {"rule": "perceptron", "learn": "perceptron", **ONCE}),
    "winner perceptron": (classes, BYTES, {"hidden": [5], "learn": "perceptron"}),
    "adaline": (
        lambda: classes(3, 2),
        WORDS,
        {"rule": "lms", "learn": "nlms", "bias": False, **ONCE},
    ),
    "ramp": (classes, WORDS, {"activation": "ramp:0.7,1.5", "rule": "lms", "learn": "lms", **ONCE}),
    "madaline": (classes, WORDS, {"hidden": [7], "learn": "madaline", **ONCE}),
    "gaussian": (
        lambda: classes(2, 2),
        WORDS,
        {"activation": "gaussian:1.5", "learn": "delta", **ONCE},
    ),
    "backprop": (classes, WORDS, {"hidden": [8], "rule": "backprop", "learn": "backprop", **ONCE}),
    "deep backprop": (
        quantities,
        WORDS,
        {"hidden": [4, 3], "activation": "tanh:0.7", "learn": "backprop"},
    ),
    "relu backprop": (classes, WORDS, {"hidden": [5], "learn": "backprop"}),
    "ramp backprop": (
        quantities,
        WORDS,
        {"hidden": [3], "activation": "ramp", "learn": "backprop"},
    ),
    "sloped backprop": (
        quantities,
        WORDS,
        {"hidden": [2], "activation": "linear:1.3", "learn": "backprop"},
    ),
    "wide backprop": (
        classes,
        WIDE,
        {"hidden": [3], "rule": "backprop", "learn": "backprop", **ONCE},
    ),
    "prototype": (classes, Width(16, 16, 4), {"learn": "prototype"}),
    "product": (lambda: quantities(2), WIDE, {"hidden": [2], "unit": "product", "learn": "nlms"}),
}
LONG = {
    "255 inputs": (lambda: quantities(255, rows=600), WORDS, {"learn": "nlms"}),
    "300 inputs": (lambda: quantities(300, rows=600), WORDS, {"learn": "nlms"}),
    "300 bytes": (lambda: classes(300), BYTES, {"hidden": [5]}),
    "256 neurons": (classes, BYTES, {"hidden": [256], "learn": "nlms"}),
}


@cache
def model(name):
    make, width, options = (MODELS | LONG)[name]
    data = make()
    spec = at_width(data, width, **options)
    return spec, Cases(spec, data[:60], 160).batches()


def difference(name, tools, folder):
    spec, batches = model(name)
    return first_difference(run_batches(spec, library(spec, folder), batches, tools))


@pytest.mark.parametrize("name", MODELS | LONG)
def test_host_matches_with_no_undefined_behaviour(name, host, tmp_path):
    flags = ["-O2", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    assert difference(name, replace(host, flags=flags), tmp_path) is None


OTHER_LEVELS = cycle(["-O0", "-Os -flto", "-O2", "-Os -DNEUROGEN_PORTABLE"])


@pytest.mark.parametrize(
    ("name", "flags"), [(name, flags) for name in MODELS for flags in ("-Os", next(OTHER_LEVELS))]
)
def test_avr_matches(name, flags, avr, tmp_path):
    chip = "ATmega2560" if flags == "-O0" else avr.chip
    assert difference(name, replace(avr, flags=flags.split(), chip=chip), tmp_path) is None


@pytest.mark.parametrize("name", LONG)
def test_avr_matches_past_a_byte_of_counting(name, avr, tmp_path):
    assert difference(name, replace(avr, chip="ATmega2560"), tmp_path) is None


@pytest.mark.parametrize(
    "shape", ["1-4", "5-4", "9-2", "12-1", "127-1", "128-1", "2-65", "70-2 means"]
)
def test_avr_matches_around_each_change_of_loop(shape, avr, tmp_path):
    sizes = map(int, shape.removesuffix(" means").split("-"))
    if shape.endswith("means"):
        spec = at_width(data := classes(*sizes), Width(16, 16, 4), learn="prototype")
    else:
        spec = at_width(data := quantities(*sizes), WORDS, learn="lms", rate=0.01)
    cases = Cases(spec, data[:20], 40)
    tools = replace(avr, chip="ATmega2560")
    replies = run_batches(spec, library(spec, tmp_path), cases.batches(), tools)
    assert first_difference(replies) is None


@needs("avr-gcc")
def test_an_attiny_gets_the_portable_code(shell, tmp_path):
    """It has no MUL, so it would refuse the tuned code."""
    spec = at_width(classes(), BYTES, hidden=[8], activation="sigmoid", epochs=1)
    (library(spec, tmp_path) / "main.c").write_text("""
        #include "model.h"
        float units[MODEL_INPUTS];
        model_input_t in[MODEL_INPUTS];
        model_output_t out[MODEL_OUTPUTS];
        int main(void) { model_encode(units, in); model_predict(in, out); }""")
    options = "-mmcu=attiny85", "-Os", "-ffunction-sections", "-Wl,--gc-sections"
    shell("avr-gcc", *options, *sorted(tmp_path.glob("*.c")), cwd=tmp_path)


def test_fused_multiplies_do_not_change_the_bits(host, tmp_path):
    flags = ["-O3", "-march=native", "-ffp-contract=fast"]
    assert difference("lms", replace(host, flags=flags), tmp_path) is None


PORTABLE_COMPILERS = cycle(["gcc", "clang", "avr-gcc -mmcu=attiny85"])


@pytest.mark.parametrize(
    ("name", "compiler"),
    [
        pytest.param(name, it.split(), marks=needs(it.split()[0]), id=f"{name}-{it}")
        for name in MODELS
        for it in ("avr-gcc -mmcu=atmega328p", next(PORTABLE_COMPILERS))
    ],
)
def test_compiles_without_a_warning(name, compiler, shell, tmp_path):
    sources = sorted(library(model(name)[0], tmp_path).glob("*.c"))
    assert shell(*compiler, "-std=c99", "-Os", *STRICT, "-c", *sources, cwd=tmp_path) == ""
