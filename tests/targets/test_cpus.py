"""Each emulated core runs the C, counts it rightly, and objects to what a real one would."""

import json
import shutil
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from samples import library

from neurogen import Model
from neurogen.toolchains.host import ToolError
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

STORED = Path(__file__).parents[1] / "fixtures/format-1"
CORES = "cortex_m0", "cortex_m3", "cortex_m4", "rv32", "esp32", "esp8266"


@pytest.fixture
def tools(request):
    return request.getfixturevalue(request.param)


def on(*cores):
    return pytest.mark.parametrize("tools", cores, indirect=True)


@cache
def stored(name):
    spec = Model.load(STORED / f"{name}.json").spec
    return spec, Cases(spec, None).batches()


def difference(name, tools, folder, before="", after=""):
    spec, batches = stored(name)
    source = library(spec, folder) / f"{spec.name}.c"
    source.write_text(before + source.read_text() + after)
    return first_difference(run_batches(spec, folder, batches, tools))


def with_predict(statement):
    """Source for either side of a model's, which runs `statement` after each prediction."""
    return (
        "#define model_predict original\n",
        f"""#undef model_predict
        void model_predict(const model_input_t *in, model_output_t *out)
        {{ original(in, out); {statement}; }}""",
    )


def run(tools, folder, body, functions="", requests=b""):
    """The replies of a program whose main() is `body`, as words."""
    driver = f"""#include "test-port.h"
        uint32_t words[4];
        {functions}
        PORT_MAIN {{ PORT_OPEN(); {body}; for (;;) receive(words, 1); }}"""
    return np.frombuffer(tools.run(folder, driver, requests), np.uint32).tolist()


def timed(assembly):
    lines = assembly.replace(";", r"\n")
    return f'START(); __asm__ volatile("{lines}"); STOP()'


@on(*CORES)
@pytest.mark.parametrize(
    ("name", "flags"), [("sigmoid_bytes", "-O2 -flto"), ("deep_tanh", "-O0"), ("relu_nlms", "-Os")]
)
def test_frozen_models_and_learners_match(name, flags, tools, tmp_path):
    assert difference(name, replace(tools, flags=flags.split()), tmp_path) is None


def test_clamps_survive_llvm_22(esp32, tmp_path):
    assert difference("nlms", esp32, tmp_path) is None


@on(*CORES)
def test_wrong_c_fails(tools, tmp_path):
    found = difference("sigmoid_bytes", tools, tmp_path, *with_predict("out[1] ^= 1"))
    assert found.startswith("predict, typical row 1: out[1] is")


@on("cortex_m0", "rv32", "esp32", "esp8266")
def test_a_kernel_that_assumes_aligned_arrays_fails(tools, tmp_path):
    word_load = "(void)*(const volatile uint32_t *)in"
    with pytest.raises(ToolError, match="unaligned"):
        difference("sigmoid_bytes", tools, tmp_path, *with_predict(word_load))


def test_an_esp8266_faults_on_a_narrow_read_of_its_tables(esp8266, tmp_path):
    narrow = '#include "model_fixed.h"\n#define flash_int16(at) (*(at))\n'
    with pytest.raises(ToolError, match="less than a word"):
        difference("deep_tanh", esp8266, tmp_path, narrow)


def test_timed_rows_are_aligned_and_half_of_the_others(host, tmp_path):
    spec, batches = stored("deep_tanh")
    before, after = with_predict("out[0] = (uintptr_t)in % 8")
    source = library(spec, tmp_path) / "model.c"
    source.write_text(before + source.read_text() + after)
    for batch, got in run_batches(spec, tmp_path, batches, host):
        if batch.name == "predict":
            offsets = got["out"][:, 0]
            assert set(offsets) == ({0} if batch.ordinary else {0, 2, 4, 6})
            assert np.mean(offsets == 0) > 0.5


def test_the_learner_has_the_least_alignment_of_its_type(host, tmp_path):
    before = "#define model_learner_init original\n"
    after = """#undef model_learner_init
        void model_learner_init(model_learner_t *it)
        { if ((uintptr_t)it % 8 == 4) original(it); }"""
    assert difference("relu_nlms", host, tmp_path, before, after) is None


ARM_LOOP = (
    ".syntax unified; push {r4, r5}; movs r4, #3;1: ldr r5, [sp]; subs r4, #1; bne 1b; pop {r4, r5}"
)
XTENSA_LOOP = (
    "addi a1, a1, -16; movi a8, 3; 1: s32i a8, a1, 0; addi a8, a8, -1; bnez a8, 1b; addi a1, a1, 16"
)


@pytest.mark.parametrize(
    ("tools", "assembly", "instructions", "stack", "cycles"),
    [
        ("cortex_m0", ARM_LOOP, 12, 8, 3 + 1 + 3 * 4 + 2 * 1 + 3),
        ("cortex_m4", ARM_LOOP, 12, 8, 3 + 1 + 3 * 4 + 2 * 2 + 3),
        ("cortex_m4", "cmp r0, r0; itet ne; ldrne r0, [sp]; moveq r1, r1; ldrne r0, [sp]", 5, 0, 5),
        ("cortex_m4", "sub sp, #16; ldm sp, {r0-r3}; ldrd r0, r1, [sp]; add sp, #16", 4, 16, 10),
        ("cortex_m4", "smlad r0, r1, r2, r0; mla r0, r1, r2, r0; vfma.f32 s0, s1, s2", 3, 0, 5),
        ("cortex_m3", "mul r0, r1, r2; mla r0, r1, r2, r0; smull r0, r1, r2, r3", 3, 0, 7),
        (
            "rv32",
            "addi sp, sp, -16; li t0, 3; 1: addi t0, t0, -1; bnez t0, 1b; addi sp, sp, 16",
            9,
            16,
            None,
        ),
        ("esp32", XTENSA_LOOP, 12, 16, None),
        ("esp8266", XTENSA_LOOP, 12, 16, None),
    ],
    indirect=["tools"],
)
def test_known_routines_are_counted_exactly(tools, assembly, instructions, stack, cycles, tmp_path):
    assert run(tools, tmp_path, timed(assembly)) == [instructions, stack]
    assert tools.modelled_cycles() == cycles


@pytest.mark.parametrize(
    ("tools", "assembly", "complaint"),
    [
        ("cortex_m0", ".inst.w 0xFB010002", "lacks"),  # MLA
        ("cortex_m0", ".inst.n 0xB100; nop; nop", "lacks"),  # CBZ
        ("cortex_m0", ".inst.n 0xBF08; nop", "lacks"),  # IT
        ("cortex_m3", ".inst.w 0xFB210002", "lacks"),  # SMLAD
        ("cortex_m3", ".inst.w 0xFA2FF080", "lacks"),  # SXTB16
        ("rv32", ".word 0x00000053", "lacks"),  # FADD.S
        ("rv32", ".word 0x0001202F", "lacks"),  # AMOADD.W
        ("cortex_m0", "mov r0, sp; sub r0, #7; ldrh r0, [r0]", "unaligned"),
        ("cortex_m4", "sub r0, sp, #14; ldrd r0, r1, [r0]", "unaligned"),
        ("cortex_m4", "sub r0, sp, #14; ldm r0!, {r1, r2}", "unaligned"),
        ("cortex_m4", "sub r0, sp, #14; stm r0, {r1, r8}", "unaligned"),
        ("cortex_m4", "sub r0, sp, #14; vldr s0, [r0]", "unaligned"),
        ("rv32", "sh zero, -7(sp)", "unaligned"),
        ("cortex_m4", "movs r0, #0; ldr r0, [r0]", "Invalid memory read"),
    ],
    indirect=["tools"],
)
def test_a_core_faults_where_a_real_one_would(tools, assembly, complaint, tmp_path):
    with pytest.raises(ToolError, match=complaint):
        run(tools, tmp_path, timed(assembly))


def test_an_m4_may_load_one_unaligned_word(cortex_m4, tmp_path):
    assert run(cortex_m4, tmp_path, timed("sub r0, sp, #7; ldr r0, [r0]")) == [2, 0]


@on("avr", "rv32", "esp8266")
def test_a_runaway_is_stopped(tools, tmp_path):
    with pytest.raises(ToolError, match="did not return"):
        run(tools, tmp_path, "for (;;) words[0] = *(volatile uint32_t *)words")


@on("host", "esp8266")
def test_a_crash_is_called_one(tools, tmp_path):
    with pytest.raises(ToolError, match="Segmentation fault"):
        run(tools, tmp_path, "*(volatile int *)(uintptr_t)(words[0] + 8) = 1")


def test_our_stand_in_for_the_esp8266s_rom_rounds_floats_as_ieee_does(esp8266, tmp_path):
    random = np.random.default_rng(0)
    edges = np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-45, 3.4e38]).view(np.uint32)
    anything = random.integers(0, 2**32, (4000, 2), np.uint32)
    close = anything[:, :1] ^ (anything & 0x81800003)
    pairs = np.vstack([anything, close, np.dstack(np.meshgrid(edges, edges)).reshape(-1, 2)])
    body = """for (;;) {
        union { float f[2]; int32_t i; } x;
        receive(&x, 8);
        const float y[] = {x.f[0] + x.f[1], x.f[0] - x.f[1], x.f[0] * x.f[1], (float)x.i};
        reply(y, sizeof y);
    }"""
    got = np.uint32(run(esp8266, tmp_path, body, requests=pairs.tobytes())).reshape(-1, 4)
    a, b = pairs.view(np.float32).T
    with np.errstate(all="ignore"):
        expected = np.c_[a + b, a - b, a * b, a.view(np.int32).astype(np.float32)]
    known = ~np.isnan(expected)
    assert (got == expected.view(np.uint32))[known].all()
    assert np.isnan(got.view(np.float32)[~known]).all()


@pytest.fixture
def project(cli):
    def generate(*options):
        assert cli("generate", STORED / "relu_nlms.json", "-o", "co", *options).status == 0

    return generate


def test_a_boards_own_core_is_measured_and_its_figures_are_named(cli, project, cortex_m3):
    project("--board", "bluepill_f103c8")
    check = json.loads(cli("verify", "co", "--json").out)["checks"][1]
    cost = check["costs"]["learner_update"]
    assert (check["ran_on"], check["status"]) == (cortex_m3.description, "passed")
    assert list(check["figures"]) == ["instructions", "modelled_cycles"]
    assert cost["cycles"] is None
    assert 50 < cost["instructions"] < cost["modelled_cycles"] <= cost["worst_modelled_cycles"]
    assert 100 < cost["flash"] < check["footprint"]["flash"]
    text = cli("verify", "co").err
    assert "emulated Cortex-M3" in text
    assert "sketch fits bluepill_f103c8: " in text
    assert max(map(len, text.splitlines())) <= 100


def test_pip_installs_alone_are_enough(cli, project, monkeypatch):
    pytest.importorskip("ziglang")
    pytest.importorskip("unicorn")
    project()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.delenv("CC", raising=False)
    checks = json.loads(cli("verify", "co", "--on", "host,cortex-m0,rv32", "--json").out)["checks"]
    assert [(check["ran_on"], check["status"]) for check in checks] == [
        ("host", "passed"),
        ("emulated Cortex-M0+ (zig)", "passed"),
        ("emulated RV32IMC (zig)", "passed"),
    ]
    assert "apt install gcc-xtensa-lx106" in cli("boards").out


def test_xtensa_runs_the_cores_it_can_unless_a_board_needs_another(
    cli, project, esp8266, monkeypatch
):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda tool: None if tool == "llc-22" else which(tool))
    project()
    ran = cli("verify", "co", "--on", "xtensa")
    assert ran.status == 0
    assert "for ESP8266: bit for bit" in ran.err
    assert "ESP32: not verified, because llc-22" in ran.err
    project("--board", "esp32dev", "--board", "d1_mini")
    assert cli("verify", "co", "--on", "xtensa").status == 1
