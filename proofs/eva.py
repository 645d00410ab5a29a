"""A second opinion on the overflow proof, from Frama-C's Eva. Usage: python proofs/eva.py

It analyses the portable C for every input and every state, with a 16-bit and a 32-bit int. Then it
breaks one bound on purpose, to show that this would be noticed. Needs: apt install frama-c-base
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import neurogen
from neurogen import Model, Options
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files

STORED = Path(__file__).parent.parent / "tests/fixtures/format-1"
DRIVER = Path(__file__).with_name("driver.c")
MACHINES = {"16-bit int": "x86_16", "32-bit int": "x86_32"}


def stored(name: str) -> Model:
    return Model(Model.load(STORED / f"{name}.json").spec.replace(name="model"))


def untrained(rule: str) -> Model:
    return neurogen.new(["a", "b"], targets=["y"], options=Options(range={"": (-4, 4)}, learn=rule))


MODELS = {
    "frozen, 8-bit sigmoid": stored("sigmoid_bytes"),
    "frozen, 16-bit tanh": stored("deep_tanh"),
    "learner, nlms": stored("nlms"),
    "learner, nlms with a guard": untrained("nlms"),
    "learner, backprop": stored("backprop"),
    "stream, lags": stored("lags"),
    "stream, windows": stored("windows"),
    "filter, lms": neurogen.adaptive_filter(32, "lms", 0.02),
    "filter, nlms with a leak": neurogen.adaptive_filter(32, "nlms", 0.1, leak=1e-4),
    "hum canceller": neurogen.hum_canceller(50, 1000, 3),
}
BROKEN = "frozen, 16-bit tanh", r"(bias_1\[[^=]*= \{\s*)-?\d+", r"\g<1>2147000000"
BEYOND_EVA = re.compile(r"round_float\.h.*\bhalves\b")
"""A test of a float's bits guards this one conversion, and Eva cannot relate those to its value."""


def alarms(model: Model, machine: str, edit: tuple[str, str] | None = None) -> list[str]:
    spec, files = model.spec, source_files(model.spec)
    # Windows have too many branches to keep apart, so only the turns of their loops are.
    is_long = spec.frontend and spec.frontend.kind == "windows"
    apart = ("-eva-min-loop-unroll", "400") if is_long else ("-eva-slevel", "2000")
    if edit:
        files["model.c"], count = re.subn(*edit, files["model.c"])
        assert count == 1
    macros = [
        "NEUROGEN_PORTABLE",
        *["LEARNS"] * bool(spec.rule),
        *["FILTERS"] * bool(spec.head.sample_calls),
        *([f"PUSHES={3 * spec.frontend.length}"] if spec.frontend else []),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), files)
        command = [
            *("frama-c", "-machdep", machine, "-eva", *apart, "-eva-no-print"),
            *("-eva-split-limit", "300", "-eva-subdivide-non-linear", "40"),
            "-no-warn-right-shift-negative",  # C leaves it to the compiler, and fixed.h checks it.
            f"-cpp-extra-args=-I{scratch} {' '.join(f'-D{macro}' for macro in macros)}",
            *("-warn-special-float", "none"),  # NaN is a reading, and stands for none.
            *(*Path(scratch).glob("*.c"), DRIVER),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    # It exits with 0 whatever it finds, and finds nothing in code that it never reached.
    total = re.search(r"(\d+) alarms? generated", done.stdout)
    if done.returncode or not total or (not edit and "NON TERMINATING" in done.stdout):
        sys.exit(done.stdout + done.stderr)
    found = re.findall(r"\[eva:alarm\] (.*?)(?=\n\[)", done.stdout, re.DOTALL)
    assert bool(found) >= bool(int(total[1]))
    return [it for alarm in found if not BEYOND_EVA.search(it := " ".join(alarm.split()))]


def main() -> int:
    clean = True
    for title, model in MODELS.items():
        for width, machine in MACHINES.items():
            found = alarms(model, machine)
            print(f"{title}, {width}: {len(found)} alarms", *found[:5], sep="\n  ", flush=True)
            clean &= not found
    title, *edit = BROKEN
    found = alarms(MODELS[title], "x86_32", tuple(edit))
    print(
        f"{title}, with a bias too large for its sum: {len(found)} alarms", *found[:1], sep="\n  "
    )
    return 0 if clean and found else 1


if __name__ == "__main__":
    sys.exit(main())
