"""The output of `--trace`."""

import numpy as np

from neurogen.network import TraceStep


class TracePrinter:
    """Prints each step of training as a line of CSV."""

    def __init__(self) -> None:
        self._started = False

    def __call__(self, step: TraceStep) -> None:
        parts = {"output": step.output, "error": step.error, "dv": step.change, "v": step.weights}
        if not self._started:
            numbered = (f"{name}{i + 1}" for name, part in parts.items() for i in range(len(part)))
            print("epoch", "row", *numbered, sep=",")
            self._started = True
        values = (f"{value + 0:.6g}" for value in np.concatenate(list(parts.values())))
        print(step.epoch, step.row, *values, sep=",")
