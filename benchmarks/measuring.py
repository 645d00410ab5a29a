"""Run a workload on each CPU, check it bit for bit, and say what it costs."""

import argparse
import tempfile
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

from workloads import Workload

from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.model.state import struct_bytes
from neurogen.toolchains.cross import Cross
from neurogen.toolchains.host import ToolError, UnavailableError
from neurogen.verifying.cases import Cases
from neurogen.verifying.costs import Cost, cost
from neurogen.verifying.cpus import toolchain
from neurogen.verifying.verify import first_difference, run_batches

CPUS = {
    "avr": ("avr", "ATmega328P"),
    "cortex-m0": ("cortex-m0", ""),
    "cortex-m4": ("cortex-m4", ""),
    "rv32": ("rv32", ""),
    "esp32": ("xtensa", "ESP32"),
    "esp8266": ("xtensa", "ESP8266"),
}
UNITS = "AVR: exact simulated cycles. Others: instructions on an emulated core. No real hardware."
_UNO_STATE = 1400
_scratch = tempfile.TemporaryDirectory()


@cache
def _prepared(cpu: str) -> Cross:
    return toolchain(*CPUS[cpu], Path(tempfile.mkdtemp(dir=_scratch.name)))


def tools_for(cpu: str, flags: Sequence[str], large: bool, libraries: Sequence[str] = ()) -> Cross:
    """What is too `large` for an ATmega328P's RAM runs on an ATmega2560."""
    tools = replace(_prepared(cpu), flags=flags, libraries=libraries)
    return replace(tools, chip="ATmega2560") if cpu == "avr" and large else tools


def measure(workload: Workload, cpus: Sequence[str], flags: str) -> dict[str, Cost | str]:
    """The cost on each CPU, or what went wrong there."""
    spec = workload.model.spec
    batches = workload.batches or Cases(spec, workload.rows).batches()

    def on(cpu: str) -> Cost | str:
        try:
            tools = tools_for(cpu, flags.split(), struct_bytes(spec) > _UNO_STATE)
            replies = run_batches(spec, Path(library), batches, tools)
            return first_difference(replies) or cost(spec, workload.call, replies, tools, 16)
        except (ToolError, UnavailableError) as error:
            return str(error)

    with tempfile.TemporaryDirectory() as library, ThreadPoolExecutor() as pool:
        write_folder(Path(library), source_files(spec))
        return dict(zip(cpus, pool.map(on, cpus), strict=True))


def chosen(parser: argparse.ArgumentParser, workloads: Collection[str]) -> argparse.Namespace:
    """Parse the command line, whose words narrow down `workloads` and `cpus`."""
    known = [*workloads, *CPUS]
    parser.add_argument("only", nargs="*", help=f"any of: {' '.join(known)}")
    parser.add_argument("--flags", default="-Os", help="for our C, as in --flags=-O2")
    given = parser.parse_args()
    if unknown := set(given.only) - set(known):
        parser.error(f"{unknown.pop()} is not one of: {' '.join(known)}")
    given.workloads, given.cpus = (
        [name for name in names if name in given.only] or list(names) for names in (workloads, CPUS)
    )
    return given


def print_row(*cells: object) -> None:
    texts = ("" if it is None else f"{it:,}" if isinstance(it, int) else str(it) for it in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
