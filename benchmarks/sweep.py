"""The cost of one multiply-add, on shapes and rules that the targets leave out.

python benchmarks/sweep.py [WORKLOAD...] [CPU...]
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from measuring import UNITS, chosen, measure, print_heading, print_row
from workloads import Workload, adaptive_filter, table

from neurogen import Model, Options
from neurogen.stages.formats import Width
from neurogen.training.trained import Trained

BYTES, WORDS = Width(8, 8, 0.25), Width(16, 16, 32)
Counted = tuple[Workload, int]
"""A workload, and the multiply-adds of one call."""


def network(shape: str, width: Width, call: str = "", **options: object) -> Counted:
    """One output is a quantity, and more are classes."""
    sizes = [int(size) for size in shape.split("-")]
    random, classes = np.random.default_rng(0), sizes[-1] > 1
    x = random.normal(size=(200, sizes[0]))
    if classes:
        y = np.arange(200) % sizes[-1]
        x += random.normal(size=(sizes[-1], sizes[0]))[y]
    else:
        y = x @ random.normal(size=sizes[0]) + random.normal(0, 0.1, 200)
    rows = table(x, y, classes)
    spec = Trained.on(rows, Options(hidden=sizes[1:-1], **options)).to_fixed_point(width)
    layers = [layer.terms for layer in spec.layers]
    terms = {
        None: sum(layers),
        "backprop": 2 * sum(layers) + sum(layers[1:]),
        "madaline": sum(layers) + layers[0],
    }.get(options.get("learn"), sum(layers) + layers[-1])
    calls = ("classify", "learner_teach") if classes else ("predict", "learner_update")
    workload = Workload(Model(spec), call or calls["learn" in options], rows)
    return workload, sizes[0] if call else terms


def taps(rule: str, count: int) -> Counted:
    return adaptive_filter(rule, count), 2 * count


_SHAPES = "7-5-2", "24-16-4", "100-32-8"
SWEEP: dict[str, Callable[[], Counted]] = {
    "3-1": partial(network, "3-1", WORDS),  # A quantity is never in bytes.
    **{shape: partial(network, shape, BYTES) for shape in _SHAPES},
    **{f"{shape}-int16": partial(network, shape, WORDS) for shape in _SHAPES},
    **{rule: partial(network, "24-1", WORDS, learn=rule) for rule in ("lms", "nlms")},
    "delta": partial(network, "24-4", WORDS, activation="sigmoid", learn="delta", epochs=1),
    "perceptron": partial(network, "24-4", WORDS, rule="perceptron", learn="perceptron", epochs=1),
    "prototype": partial(network, "24-4", Width(16, 16, 4), learn="prototype"),
    "madaline": partial(network, "24-7-2", WORDS, learn="madaline", epochs=1),
    "backprop": partial(network, "24-16-4", WORDS, rule="backprop", learn="backprop", epochs=1),
    **{call: partial(network, "24-1", WORDS, call) for call in ("encode", "encode_int")},
    **{f"{rule}{n}": partial(taps, rule, n) for rule in ("lms", "nlms") for n in (5, 33, 128)},
}


def main() -> int:
    given = chosen(argparse.ArgumentParser(description=__doc__), SWEEP)
    print(UNITS, "Modelled cycles are in brackets. A step of zero may skip some terms.\n")
    print_heading("Workload", "Call", "Multiply-adds", *given.cpus)
    failures = []
    for name in given.workloads:
        workload, terms = SWEEP[name]()
        cells = []
        for cpu, it in measure(workload, given.cpus, given.flags).items():
            if isinstance(it, str):
                failures.append(f"{name} on {cpu}: {it}")
                cells.append("FAILED")
            else:
                modelled = f" ({it.modelled_cycles / terms:.1f})" if it.modelled_cycles else ""
                cells.append(f"{(it.cycles or it.instructions) / terms:.1f}{modelled}")
        print_row(name, workload.call, terms, *cells)
    print("", *failures, sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
