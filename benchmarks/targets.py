"""Our C beside its targets and its peers, on each CPU. Every output is checked.

python benchmarks/targets.py [WORKLOAD...] [CPU...] [--no-peers]

The peers need `pip install -e '.[benchmarks]'`, and on Debian libnewlib-arm-none-eabi and
picolibc-riscv64-unknown-elf. Their figures are cached, in ~/.cache/neurogen-benchmarks.
"""

import argparse
import sys
from functools import cache
from importlib.util import find_spec

from measuring import UNITS, chosen, measure, print_heading, print_row
from rivals import PACKAGES, best_count, filter_rivals, network_rivals
from workloads import WORKLOADS, Workload

from neurogen.toolchains.host import ToolError, UnavailableError
from neurogen.verifying.costs import Cost

_COLUMNS = "avr", "cortex-m0", "cortex-m4", "rv32"
# For each of those CPUs: the best peer as it was once recorded, and our target.
_GOALS: dict[str, tuple[tuple[int | None, int], ...]] = {
    "lms32": ((11_124, 3000), (1060, 450), (322, 161), (692, 346)),
    "nlms32": ((13_156, 3600), (1140, 540), (322, 161), (812, 406)),
    "digits": ((53_002, 15_000), (10_335, 5100), (3535, 1760), (6327, 3160)),
    "iris": ((12_287, 1500), (1209, 400), (786, 195), (453, 225)),
    "learn-small": ((100_111, 10_000), (74_929, 2000), (2731, 1000), (68_730, 1700)),
    "learn-large": ((1_231_005, 120_000), (819_708, 20_000), (27_244, 9000), (818_963, 16_000)),
    "rls": ((51_227, 20_000), (36_564, 6000), (669, 669), (34_555, 2500)),
    "wide": ((None, 4500), (None, 750), (None, 200), (None, 270)),
    "spectrum": ((65_587, 65_000), (37_425, 18_700), (12_425, 6200), (26_571, 13_200)),
    "spectrum, flash bytes": ((None, 5000),) * 4,
    "digits, flash bytes": ((5656, 2800), (3000, 3000), (2760, 2760), (2584, 2584)),
}


@cache
def _workload(name: str) -> Workload:
    return WORKLOADS[name]()


def _beside_goal(name: str, cpu: str, ours: int, *rest: int | None) -> None:
    goals = _GOALS[name.removesuffix("-raw").removesuffix("-new").removesuffix("-guarded")]
    peer, target = dict(zip(_COLUMNS, goals, strict=True)).get(cpu, (None, None))
    verdict = target and ("met" if ours <= target else f"{ours / target:.2f}x over")
    print_row(name, cpu, peer, target, ours, verdict, *rest)


def show_ours(names: list[str], cpus: list[str], flags: str) -> bool:
    """Return whether all of it ran, and matched the reference."""
    titles = "Workload", "CPU", "Best peer (recorded)", "Target", f"Ours, {flags}", "Verdict"
    print_heading(*titles, "Worst", "Modelled cycles", "Their worst")
    right = True
    for name in names:
        costs = measure(_workload(name), cpus, flags)
        for cpu, it in costs.items():
            if isinstance(it, str):
                right = False
                print_row(name, cpu, f"FAILED: {it}")
                continue
            mean, worst = it.cycles or it.instructions, it.worst_cycles or it.worst_instructions
            _beside_goal(name, cpu, mean, worst, it.modelled_cycles, it.worst_modelled_cycles)
        for cpu, it in costs.items():
            if (flash := f"{name}, flash bytes") in _GOALS and isinstance(it, Cost):
                _beside_goal(flash, cpu, it.flash, None, None, None)
    return right


def show_peers(names: list[str], cpus: list[str]) -> bool:
    print_heading("Workload", "CPU", "Peer, run on this machine", "Count", "At its best level")
    right = True
    for name in (it for it in names if it in ("lms32", "nlms32") or _workload(it).source):
        for cpu in cpus:
            if name in ("lms32", "nlms32"):
                rivals = filter_rivals(name == "nlms32", cpu)
            else:
                rivals = network_rivals(_workload(name), cpu)
            for rival in rivals:
                try:
                    print_row(name, cpu, rival.name, *best_count(rival, cpu))
                except (ToolError, UnavailableError) as error:
                    right = False
                    print_row(name, cpu, rival.name, f"FAILED: {error}")
    for package in PACKAGES:
        if not find_spec(package.replace("-", "_")):
            print(f"\n{package} is not installed, so it was not run.")
    return right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="run only our own C")
    given = chosen(parser, WORKLOADS)
    print(UNITS, end="\n\n")
    passed = show_ours(given.workloads, given.cpus, given.flags)
    if not given.no_peers:
        print()
        passed &= show_peers(given.workloads, given.cpus)
    sys.exit(not passed)
