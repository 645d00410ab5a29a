"""The peers that can be installed or written out, run side by side with our C."""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from measuring import tools_for
from sklearn.neural_network import MLPClassifier
from workloads import CACHE, RATE, TAPS, Workload, cached

from neurogen.codegen.folder import write_folder
from neurogen.toolchains.host import ToolError

_PEERS = Path(__file__).with_name("peers")
_LEVELS = "-Os", "-O2", "-O3", "-O2 -flto"
_CMSIS, _BLOCK, _MAX_ROWS = "cmsisdsp-1.10.3", 32, 100
_PICOLIBC = "/usr/lib/picolibc/riscv64-unknown-elf"
_C_LIBRARY = {
    "avr": ([], ["-lm"]),
    "cortex-m0": ([], ["-lm", "-lc"]),
    "cortex-m4": ([], ["-lm", "-lc"]),
    "rv32": ([f"-isystem{_PICOLIBC}/include"], [f"-L{_PICOLIBC}/lib/rv32im/ilp32", "-lc"]),
}
_WITH_FPU = "cortex-m4", "esp32"


@dataclass(frozen=True)
class Rival:
    name: str
    files: dict[str, str]
    rows: np.ndarray
    expected: np.ndarray
    """What it should answer for each row, to within `tolerance` once it has settled."""
    tolerance: float = 0
    macros: dict[str, object] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    needs_libc: bool = False


def _ours(*names: str) -> dict[str, str]:
    return {name: (_PEERS / name).read_text() for name in names}


def _c_value(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{{{', '.join(map(_c_value, value))}}}"
    return f"{value:.9e}f" if isinstance(value, float | np.floating) else str(value)


def _given(rival: Rival) -> str:
    shapes = {"ROW": rival.rows.shape[1], "ANSWERS": rival.expected.shape[1]}
    lines = ["#pragma once", "#include <stdint.h>"]
    for name, values in (("input_t", rival.rows), ("output_t", rival.expected)):
        lines.append(f"typedef {f'{values.dtype}_t'.replace('float32_t', 'float')} {name};")
    lines += [f"#define {name} {_c_value(it)}" for name, it in (shapes | rival.macros).items()]
    return "\n".join([*lines, ""])


@cached
def best_count(rival: Rival, cpu: str) -> tuple[int, str]:
    """Its mean count for one answer at its best optimisation level, and that level."""
    includes, libraries = _C_LIBRARY[cpu] if rival.needs_libc else ([], [])
    reply = [("count", "<u4", 2), ("out", rival.expected.dtype, rival.expected.shape[1:])]
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), rival.files | {"given.h": _given(rival)})
        for level in _LEVELS:
            flags = ["-std=gnu11", *level.split(), f"-I{folder}", *includes, *rival.flags]
            large = rival.rows.dtype == np.float32 and rival.rows.shape[1] > 32
            tools = tools_for(cpu, flags, large, libraries)
            replies = tools.run(Path(folder), _ours("driver.c")["driver.c"], rival.rows.tobytes())
            got = np.frombuffer(replies, reply)
            errors = np.abs(got["out"] - rival.expected.astype(float))[len(got) // 2 :]
            if (right := np.mean(errors <= rival.tolerance)) < 0.95:
                raise ToolError(f"only {right:.0%} of its answers are right at {level}")
            counts.append((round(got["count"][:, 0].mean() / got["out"].shape[1]), level))
    return min(counts)


def _cmsis_sources() -> Path:
    if not (CACHE / _CMSIS).exists():
        download = "download --no-deps --no-binary cmsisdsp --no-build-isolation -q"
        command = sys.executable, "-m", "pip", *download.split(), _CMSIS.replace("-", "==")
        subprocess.run([*command, "-d", CACHE], check=True)
        with tarfile.open(CACHE / f"{_CMSIS}.tar.gz") as archive:
            archive.extractall(CACHE, filter="data")
    return CACHE / _CMSIS


def filter_rivals(normalised: bool, cpu: str) -> Iterator[Rival]:
    """Identify a random system, from noise quiet enough for CMSIS's Q15 energy to hold."""
    random, floats = np.random.default_rng(0), cpu in _WITH_FPU
    x, system = random.normal(0, 1 / 9, 64 * _BLOCK), random.normal(size=TAPS)
    windows = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(TAPS - 1), x], TAPS)
    desired = windows @ (0.5 * system / np.linalg.norm(system))
    kind, one = (np.float32, 1.0) if floats else (np.int16, 32768)
    macros = {"TAPS": TAPS, "FLOATS": int(floats), "RATE": RATE if floats else int(RATE * one)}

    def rival(name: str, files: dict[str, str], inputs: np.ndarray, **rest: object) -> Rival:
        answers = desired.reshape(len(inputs), -1) * one
        rows = np.c_[inputs * one, answers].astype(kind)
        return Rival(name, files, rows, answers.astype(kind), 0.01 * one, **rest)

    if floats or not normalised:
        title = f"plain {'float' if floats else 'Q15'} loop"
        own = macros | {"NORMALISED": int(normalised)}
        yield rival(title, _ours("lms.c", "reciprocal.h"), windows, macros=own)
    if cpu not in _C_LIBRARY:
        return
    root, stem, suffix = (
        _cmsis_sources(),
        "arm_lms" + "_norm" * normalised,
        "f32" if floats else "q15",
    )
    names = {"INSTANCE": "instance_", "INIT": "init_", "FILTER": ""}
    macros |= {macro: f"{stem}_{part}{suffix}" for macro, part in names.items()}
    files = _ours("cmsis.c", "cmsis_compiler.h") | {
        f"{name}.c": (root / f"Source/FilteringFunctions/{name}.c").read_text()
        for name in (macros["INIT"], macros["FILTER"])
    }
    if normalised and not floats:
        tables = (root / "Source/CommonTables/arm_common_tables.c").read_text()
        start = tables.index("const q15_t", tables.index("armRecipTableQ15[") - 40)
        files["table.c"] = (
            '#include "arm_math_types.h"\n' + tables[start : tables.index(";", start) + 1]
        )
        # The real header declares tables that are too large for an AVR.
        files["arm_common_tables.h"] = "extern const int16_t armRecipTableQ15[64];\n"
    flags = [f"-I{root}/Include", f"-I{root}/PrivateInclude", *["-D__GNUC_PYTHON__"] * (not floats)]
    flags += ["-DARM_MATH_LOOPUNROLL"] * (cpu != "avr")  # It gives wrong results there.
    title, blocks = f"CMSIS-DSP {suffix}, blocks of {_BLOCK}", x.reshape(-1, _BLOCK)
    yield rival(title, files, blocks, macros=macros, flags=tuple(flags), needs_libc=True)


def _shape(source: MLPClassifier, *arrays: np.ndarray) -> dict[str, object]:
    sizes = *source.coefs_[0].shape, source.n_outputs_
    names = "INPUTS", "HIDDEN", "OUTPUTS", "W1", "W2", "B1", "B2"
    return dict(zip(names, (*sizes, *arrays), strict=True))


def _float_macros(source: MLPClassifier) -> dict[str, object]:
    weights = (it.T for it in source.coefs_)
    return _shape(source, *weights, *source.intercepts_) | {"ACTIVATION": source.activation}


def _int8(source: MLPClassifier, x: np.ndarray, classes: np.ndarray) -> Rival:
    (w1, w2), (b1, b2) = source.coefs_, source.intercepts_
    gain, gain1, gain2 = (127 / np.abs(it).max() for it in (x, w1, w2))
    shift = int(np.ceil(np.log2((x @ w1 + b1).max() * gain * gain1 / 126)))
    arrays = w1.T * gain1, w2.T * gain2, b1 * gain * gain1, b2 * gain * gain1 * gain2 / 2**shift
    macros = _shape(source, *(np.rint(it).astype(int) for it in arrays)) | {"SHIFT": shift}
    rows = np.rint(x * gain).astype(np.int8)
    return Rival("plain int8 loop", _ours("int8_network.c"), rows, classes, macros=macros)


_CALL = """#include "given.h"
void setup(void) {}
__attribute__((noinline)) void call(input_t *in, output_t *out)"""


def _emlearn(source: MLPClassifier) -> tuple[str, tuple[str, ...]]:
    # Importing it changes numpy's error mode, and converting leaves files in the current folder.
    with np.errstate(), tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        import emlearn

        code = emlearn.convert(source, method="loadable").save(name="net")
    return f"{code}\n{_CALL} {{ *out = net_predict(in, ROW); }}", (f"-I{emlearn.includedir}",)


@cached
def _emx(source: MLPClassifier) -> tuple[str, tuple[str, ...]]:
    import onnx
    import onnx.parser

    (w1, w2), (b1, b2) = source.coefs_, source.intercepts_
    activation = "Relu" if source.activation == "relu" else "Sigmoid"
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        net (float[1, {len(w1)}] x) => (int64[1] best) {{
            a = Gemm(x, w1, b1)  h = {activation}(a)  y = Gemm(h, w2, b2)
            best = ArgMax<axis = 1, keepdims = 0>(y)
        }}""")
    for name, values in {"w1": w1, "w2": w2, "b1": b1, "b2": b2}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/net.onnx")
        command = sys.executable, "-m", "emx_onnx_cgen", "compile", "net.onnx", "net.c"
        subprocess.run([*command, "--model-name=net"], cwd=folder, check=True, capture_output=True)
        code = Path(folder, "net.c").read_text()
    return f"{code}\n{_CALL} {{ int64_t best; net((void *)in, &best); *out = best; }}", ()


def _taught_classes(source: MLPClassifier, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The class before each step of backpropagation."""
    w1, w2, b1, b2 = (it.copy() for it in (*source.coefs_, *source.intercepts_))
    classes = []
    for row, label in zip(x, labels, strict=True):
        hidden = 1 / (1 + np.exp(-(row @ w1 + b1)))
        y = 1 / (1 + np.exp(-(hidden @ w2 + b2)))
        classes.append([y.argmax()])
        step = RATE * ((np.arange(len(y)) == label) - y) * y * (1 - y)
        hidden_step = w2 @ step * hidden * (1 - hidden)
        w1, w2, b1, b2 = (
            w1 + np.outer(row, hidden_step),
            w2 + np.outer(hidden, step),
            b1 + hidden_step,
            b2 + step,
        )
    return np.int16(classes)


def network_rivals(workload: Workload, cpu: str) -> Iterator[Rival]:
    source, rows = workload.source, workload.rows[:_MAX_ROWS]
    x, files = np.float32(rows.inputs), _ours("float_network.c", "reciprocal.h")
    if workload.call == "learner_teach":
        if cpu in _WITH_FPU:
            classes = _taught_classes(source, x, rows.targets)
            taught, macros = (
                np.float32(np.c_[x, rows.targets]),
                _float_macros(source) | {"RATE": RATE},
            )
            yield Rival("plain float loop", files, taught, classes, macros=macros)
        return
    classes = np.int16(source.predict(x))[:, None]
    if cpu in _WITH_FPU:
        yield Rival("plain float loop", files, x, classes, macros=_float_macros(source))
    if source.activation == "relu":
        yield _int8(source, x, classes)
    for package, convert in PACKAGES.items():
        if cpu in _C_LIBRARY and find_spec(package.replace("-", "_")):
            code, flags = convert(source)
            yield Rival(package, {"net.c": code}, x, classes, flags=flags, needs_libc=True)


PACKAGES = {"emlearn": _emlearn, "emx-onnx-cgen": _emx}
