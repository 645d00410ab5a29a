"""Run a model over many rows in Python, with the bits that the board will give."""

from dataclasses import dataclass

import numpy as np

from neurogen.fixed import Array, Codes, clamp, to_reals
from neurogen.graph.machine import Machine
from neurogen.model.columns import Port
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress

_TERMS_AT_ONCE = 1 << 21


def _blocks(spec: ModelSpec, rows: int) -> list[slice]:
    """Cut the rows so that memory does not grow with their number."""
    size = max(1, _TERMS_AT_ONCE // max(len(y.bias) * len(y.weights[0]) for y in spec.layers))
    size = min(size, 1 << 14)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def frozen(spec: ModelSpec, codes: Codes) -> Codes:
    """Return each row's output codes or, for a classifier, a column of class indices."""
    function = spec.program.functions["classify" if spec.classifies else "predict"]
    return np.concatenate(
        [Machine(spec.program.state).call(function, codes[b]) for b in _blocks(spec, len(codes))]
    )


def typical_codes(port: Port, rows: int) -> Codes:
    """Make up rows near each column's mean, always the same ones."""
    reach = (port.high - port.low) // (4 if port.bits == 8 else 32)
    scatter = (
        np.arange(1, rows * len(port.columns) + 1).reshape(rows, -1) ** 2 % 1000003 * 2654435761
    )
    codes = [column.typical for column in port.columns] + scatter % (2 * reach + 1) - reach
    return clamp(codes, port.low, port.high)


@dataclass(frozen=True)
class Lessons:
    """Rows for a learner, in order. It learns only from those that are `taught`."""

    inputs: Codes
    targets: Codes
    """Output codes or, for a classifier, a column of class indices."""
    taught: Array

    @classmethod
    def of(cls, spec: ModelSpec, inputs: Codes, targets: Array, every: int = 1) -> "Lessons":
        """Take targets in the user's units or as class indices, and NaN where there is none."""
        taught = ~np.isnan(targets).any(axis=1) & (np.arange(len(targets)) % every == 0)
        if spec.classifies:
            return cls(inputs, np.nan_to_num(targets).astype(np.int64), taught)
        return cls(inputs, spec.outputs.encode(targets)[0], taught)

    def __getitem__(self, rows: slice | Array) -> "Lessons":
        return Lessons(self.inputs[rows], self.targets[rows], self.taught[rows])

    def __len__(self) -> int:
        return len(self.inputs)


def target_codes(spec: ModelSpec, targets: Codes) -> Codes:
    """Return what `update` is to aim for: for a class, yes to it and no to the others."""
    if not spec.classifies:
        return targets
    outputs = spec.program.output.size
    return np.where(targets == (np.arange(outputs) if outputs > 1 else 1), *spec.levels)


def replay(spec: ModelSpec, lessons: Lessons, machine: Machine | None = None) -> Array:
    """Predict, then learn, row by row. Return what `frozen` would, from before each update."""
    program = spec.program
    machine = machine or Machine(program.state)
    results = []
    with progress("Replaying", len(lessons)) as advance:
        for block in _blocks(spec, len(lessons)):
            part = lessons[block]
            inputs: Array = part.inputs
            targets: Array = target_codes(spec, part.targets)
            if machine.real:
                inputs = to_reals(inputs, program.input.fraction)
                targets = to_reals(targets, program.output.fraction)
            outputs = []
            for output in machine.rows(
                program.functions["learner_update"], inputs, targets, write=part.taught
            ):
                outputs.append(output)
                advance()
            results.append(np.stack(outputs))
    return np.concatenate(results)
