"""The CPUs, by the names that `--on` and the boards use. Each has a module of its own."""

from neurogen.targets.avr import Avr
from neurogen.targets.cortex_m0 import CortexM0
from neurogen.targets.cortex_m4 import CortexM3, CortexM4
from neurogen.targets.riscv import RiscV
from neurogen.targets.target import Target
from neurogen.targets.xtensa import Xtensa

TARGETS = {
    it.name: it for it in (Target(), Avr(), CortexM0(), CortexM3(), CortexM4(), RiscV(), Xtensa())
}
ROUNDINGS = {Avr().guard: Avr.stem, "NEUROGEN_SOFT_FLOAT": "soft_float"}
"""The folders in firmware/targets that have a round_float.h, by their guards."""
