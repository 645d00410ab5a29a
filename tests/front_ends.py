"""Bare front ends, and the comparison of their C with the reference."""

from samples import library

import neurogen
from neurogen import Options
from neurogen.fixed import INT16
from neurogen.tensors import Column, TensorSpec
from neurogen.verifying.verify import first_difference, run_batches

SANITISED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-std=c99", "-fsyntax-only"]


def hearing(cutter, family, channels=1):
    """An untrained model of raw samples, whose inputs keep every bit of the features."""
    raw = [Column(name=f"x{it}", origin=0, gain=1, typical=0, scale=1) for it in range(channels)]
    sensors = TensorSpec(bits=16, frac_bits=0, low=INT16.low, high=INT16.high, columns=raw)
    names = family.names(sensors.names)
    spec = neurogen.new(names, targets=["y"], options=Options(range={"": (0, 1)}, learn="lms")).spec
    columns = [it.model_copy(update={"origin": 0, "gain": 1}) for it in spec.inputs.columns]
    frontend = cutter.front_end([family], spec.inputs.replace(columns=columns))
    return spec.replace(sensors=sensors, frontend=frontend)


def difference(spec, batches, tools, folder):
    return first_difference(run_batches(spec, library(spec, folder), list(batches), tools))
