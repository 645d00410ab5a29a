"""Set up .venv, then run the example, the tests or the linters. Needs only Python.

python dev.py example | test [PYTEST OPTIONS] | lint
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if sys.platform == "win32" else "bin")
EXAMPLE = "build examples/simulated_gas_sensor.csv --target ppm --learn auto -o build/gas"
TASKS = {
    "example": (".", [["neurogen", *EXAMPLE.split()]]),
    "test": (".[test]", [["pytest", *sys.argv[2:]]]),
    "lint": (
        ".[test,lint]",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    package, commands = TASKS[sys.argv[1]]
    if not PROGRAMS.exists():
        venv.create(PROGRAMS.parent, with_pip=True)
    for program, *arguments in [["python", "-m", "pip", "install", "-qe", package], *commands]:
        print("$", program, *arguments, flush=True)
        if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
            sys.exit(status)


if __name__ == "__main__":
    main()
