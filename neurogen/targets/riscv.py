"""RISC-V, which runs the 32-bit CPUs' C."""

from neurogen.targets.generic32 import Generic32
from neurogen.targets.target import Feature


class RiscV(Generic32):
    name, stem, boards = "rv32", "riscv", ("esp32-c3-devkitm-1",)
    detection = "defined(__riscv)"
    features = {Feature.SOFT_FLOAT: "(defined(__riscv) && !defined(__riscv_flen))"}
    accumulators, load_reach = 16, 2048
    fir = "riscv", 32
    title = "RV32IMC"
    gcc = "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32"
    zig = "-target riscv32-freestanding -mcpu=generic_rv32+m+c"
    has_timings = False
