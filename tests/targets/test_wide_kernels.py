"""Each kernel of the 32-bit cores equals the reference: at awkward shapes, values and addresses."""

import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from harness import files_of, first_difference, prepared, program_of
from samples import at_width, classes, library

from neurogen.fixed import INT8, INT16, INT32, UINT8
from neurogen.ir.elementwise import Coarsen, Rescale, Saturate, variable
from neurogen.ir.function import Function
from neurogen.ir.linear import (
    Accumulate,
    Attract,
    Distances,
    MatVec,
    Sum,
    SumOfSquares,
    TrainableMatVec,
    TransposedMatVec,
    Update,
)
from neurogen.ir.node import Constant, Load, Parameter, Role, StateField
from neurogen.stages.activations import Tanh
from neurogen.stages.formats import Width
from neurogen.targets import TARGETS
from neurogen.targets.generic32 import Generic32, Tiling, WrittenOut
from neurogen.toolchains.host import ToolError
from neurogen.verifying.tables import first_table_difference

CORES = "cortex_m0", "cortex_m3", "cortex_m4", "rv32", "esp32", "esp8266"
INPUTS = {
    "u8": (UINT8, None),
    "s8": (INT8, None),
    "s16": (INT16, None),
    "relu": (INT16, (0, INT16.high)),
    "s32": (INT32, None),
}


def inputs(kind, count, frac_bits=0):
    return Parameter("x", count, frac_bits, *INPUTS[kind])


def weights(name, *shape, frac_bits=0):
    return StateField(name, "", np.zeros(shape, int), frac_bits, INT32, Role.PARAMETER)


def giving(name, result, *parameters, effects=()):
    return Function(name, parameters, result.named("result"), effects)


def frozen(name, rows, count, kind, low=-127, high=127, product_shift=0):
    random = np.random.default_rng([rows, count])
    codes = random.integers(low, high + 1, (rows, count))
    codes[0], codes[-1, ::2] = high, low
    table = Constant(codes, 0).named(f"{name}_weights")
    bias = Constant(random.integers(-(2**24), 2**24, rows), 0, INT32).named(f"{name}_bias")
    x = inputs(kind, count)
    return giving(name, MatVec(table, x, bias, product_shift), x)


def learned(name, rows, count, kind, product_shift=8):
    x = inputs(kind, count)
    return giving(name, TrainableMatVec(Load(weights(name, rows, count)), x, 16, product_shift), x)


def back(name, rows, count, kind, product_shift=8):
    x = inputs(kind, count)
    return giving(name, TransposedMatVec(Load(weights(name, count, rows)), x, 16, product_shift), x)


def distances(name, rows, count, kind):
    x = inputs(kind, count)
    return giving(name, Distances(Load(weights(name, rows, count, frac_bits=16)), x), x)


def squares(name, count, kind):
    x = inputs(kind, count).named(f"{name}_x")
    return giving(name, SumOfSquares(x, 8), x)


def update(name, rows, count, kind):
    x, changes = inputs(kind, count), Parameter("changes", rows, 8, INT32)
    steps = Coarsen(changes)
    write = Update(weights(name, rows, count), steps, x).named(name)
    return giving(name, steps, x, changes, effects=(write,))


def learned_in_32(name, rows, count, product_shift):
    x = inputs("s32", count)
    product = TrainableMatVec(Load(weights(name, rows, count)), x, 0, product_shift)
    return giving(name, product, x)


def update_in_32(name, rows, count, shift):
    x, steps = inputs("s32", count), Parameter("steps", rows, shift, INT32)
    write = Update(weights(name, rows, count), steps, x).named(name)
    return giving(name, variable(steps, "result", ""), x, steps, effects=(write,))


def attract(name, rows, count):
    x, shares = inputs("s16", count), Parameter("shares", rows, 29, INT32, (0, 1 << 29))
    write = Attract(weights(name, rows, count), shares, x).named(name)
    return giving(name, variable(x, "result", ""), x, shares, effects=(write,))


def clamped(name, count, low, high):
    x = Parameter("x", count, 0, INT32)
    write = Accumulate(weights(name, count), x).named(name)
    return giving(name, Saturate(x, low, high), x, effects=(write,))


def interpolated(name, count):
    x = Parameter("x", count, 20, INT32)
    return giving(name, Tanh().apply(Rescale(x, 14, rounded=False), 16, 14), x)


# The shapes lie around the rows of a pass, the inputs of a turn, and the reach of a load.
GROUPS = (
    (
        (frozen, 3, 5, "u8"),
        (frozen, 9, 7, "u8"),
        (frozen, 5, 33, "s16", -1900, 1900),
        (learned, 3, 4, "s16"),
        (learned, 7, 66, "relu"),
        (update, 5, 3, "s16"),
        (update, 4, 19, "u8"),
        (clamped, 8, INT16.low, INT16.high),
    ),
    (
        (frozen, 2, 4, "s16", -32768, 32767, 8),
        (frozen, 17, 6, "s8", -128, 127),
        (frozen, 7, 9, "relu", -32768, 32767, 8),
        (back, 70, 5, "s16"),
        (learned, 1, 65, "u8", 0),
        (update, 3, 33, "s16"),
        (attract, 3, 5),
        (clamped, 9, INT8.low, INT8.high),
    ),
    (
        (frozen, 1, 301, "u8"),
        (frozen, 6, 10, "u8", -32768, 32767),
        (frozen, 19, 3, "s8"),
        (back, 5, 3, "s16"),
        (learned, 4, 350, "s16", 9),
        (update, 6, 7, "s8"),
        (squares, 17, "s16"),
        (interpolated, 9),
    ),
    (
        (frozen, 4, 3, "s16"),
        (frozen, 3, 18, "s16"),
        (frozen, 260, 4, "u8", 0, 255),
        (learned, 9, 9, "s8", 0),
        (learned, 1, 23, "s16"),
        (distances, 5, 11, "s16"),
        (update, 1, 4, "relu"),
        (update, 2, 70, "s16"),
        (clamped, 5, -1000, 70000),
    ),
)


IN_32_BITS = (
    (frozen, 3, 5, "s32", -(2**24), 2**24),
    (frozen, 2, 4, "s32", -(2**31), 2**31 - 1, 8),
    (frozen, 2, 3, "s32"),
    (learned_in_32, 2, 7, 8),
    (learned_in_32, 1, 31, 5),
    (squares, 5, "s32"),
    (update_in_32, 3, 4, 21),
    (update_in_32, 2, 3, 31),
)


def program_for(cases):
    return program_of(
        *(
            replace(make(f"case{n}", *rest), note=f"{make.__name__}{tuple(rest)}")
            for n, (make, *rest) in enumerate(cases)
        )
    )


@cache
def preparation(cases):
    return prepared(program_for(cases))


def difference(cases, tools, flags, folder):
    return first_difference(preparation(cases), tools, flags, folder)


@pytest.fixture
def tools(request):
    return request.getfixturevalue(request.param)


def on(*names):
    return pytest.mark.parametrize("tools", names, indirect=True)


@on(*CORES)
@pytest.mark.parametrize("group", range(len(GROUPS)))
def test_kernels_match_as_arduino_builds_them(group, tools, tmp_path):
    assert difference(GROUPS[group], tools, "-Os", tmp_path) is None


@on(*CORES)
@pytest.mark.parametrize(
    ("flags", "cases"),
    [
        ("-O0", GROUPS[0][:4]),
        ("-O0", GROUPS[0][4:]),
        ("-O0", GROUPS[1][:4]),
        ("-O2", GROUPS[0]),
        ("-O2", GROUPS[1]),
        ("-O2 -flto", GROUPS[2]),
        ("-Os -flto", GROUPS[3]),
    ],
)
def test_kernels_match_at_other_levels(flags, cases, tools, tmp_path):
    assert difference(cases, tools, flags, tmp_path) is None


@pytest.mark.parametrize(
    ("tools", "flags"),
    [*((it, "-Os") for it in CORES), *(("avr", it) for it in ("-Os -flto", "-O0", "-O2"))],
    indirect=["tools"],
)
def test_kernels_of_32_bit_inputs_match(tools, flags, tmp_path):
    assert difference(IN_32_BITS, tools, flags, tmp_path) is None


@on("cortex_m0", "cortex_m4")
def test_a_frame_pointer_and_r9_may_be_reserved(tools, tmp_path):
    assert difference(GROUPS[0], tools, "-O1 -fno-omit-frame-pointer -ffixed-r9", tmp_path) is None


@on("cortex_m0", "cortex_m4", "rv32")
def test_kernels_match_under_clang(tools, tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert difference(GROUPS[0] + GROUPS[1], tools, "-Os", tmp_path) is None


def test_the_tuned_c_has_no_undefined_behaviour(host, tmp_path):
    """RISC-V's kernels have no instructions of their own, so the host can run them."""
    flags = "-O1 -D__riscv -fsanitize=undefined -fno-sanitize-recover=all"
    assert difference(sum(GROUPS, ()), host, flags, tmp_path) is None


def test_the_cases_reach_every_kernel_and_packing():
    functions = [make("it", *rest) for group in GROUPS for make, *rest in group]
    nodes = [
        node for it in functions for node in it.nodes if isinstance(node, Sum | Update | Attract)
    ]
    wide = [it for it in TARGETS.values() if isinstance(it, Generic32)]
    kernels = [kernel for it in wide for node in nodes if (kernel := it.tuned(node))]
    plans = [(it.template, it.plan) for it in kernels]
    assert len({(it.template, it.macro) for it in kernels}) == 11
    assert len({it.packing for it in kernels if it.packing}) == 5
    assert {bool(plan.paired) for _, plan in plans if isinstance(plan, WrittenOut)} == {True, False}
    far = {template for template, plan in plans if isinstance(plan, Tiling) and plan.far_rows}
    assert far == {"generic32", "cortex_m4"}


@on("avr", *CORES)
def test_each_compiler_takes_its_own_kernels(tools, tmp_path):
    """The portable ones give the same bits, so no other test would notice a wrong choice."""
    spec = at_width(classes(), Width(8, 8, 0.25), hidden=[6])
    for path in library(spec, tmp_path).glob("*_kernels_*.h"):
        path.write_text(f"#error took {path.stem}\n")
    with pytest.raises(ToolError) as refusal:
        tools.run(tmp_path, "", b"")
    target = TARGETS[tools.core.name if tools.harness == "unicorn" else tools.harness]
    assert str(refusal.value).endswith(f"took model_kernels_{target.stem}")


def test_the_code_does_not_grow_with_the_layer():
    def lines(size):
        cases = (
            (frozen, size, size, "u8"),
            (learned, size, size, "s8", 0),
            (update, size, size, "s8"),
        )
        headers = (
            code for name, code in files_of(program_for(cases)).items() if "_kernels_" in name
        )
        return sum(re.sub(r"(?s)IN_FLASH = \{.*?\}", "", code).count("\n") for code in headers)

    assert lines(512) <= 1.2 * lines(64)


@pytest.mark.parametrize(
    ("file", "before"),
    [
        ("model.c", r"int8_t weights_1\[[^{]*\{\s*-?"),
        ("model_kernels_cortex_m4.h", r"STACKED\(-?"),
        ("model_kernels_xtensa.h", r"RAISED\(-?"),
        ("model_kernels_cortex_m0.h", r"accumulators\[1\] = -?\d+ [-+] "),
        ("model_kernels_riscv.h", r"crossed \+ \(x0 [-+] "),
    ],
)
def test_an_edit_to_any_form_of_the_weights_is_found(file, before, tmp_path):
    spec = at_width(classes(12), Width(8, 8, 0.25), hidden=[6])
    path = library(spec, tmp_path) / file
    assert first_table_difference(spec, tmp_path) is None
    path.write_text(re.sub(rf"({before})(?=\d)", r"\g<1>1", path.read_text(), count=1))
    assert f"in {file} and" in first_table_difference(spec, tmp_path)
