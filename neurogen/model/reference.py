"""Run a model over many rows in Python, with the bits that the board will give."""

from dataclasses import dataclass

import numpy as np

from neurogen.fixed import Array, Codes, clamp, to_reals
from neurogen.ir.interpreter import Interpreter
from neurogen.model.interface import RECALIBRATE
from neurogen.model.spec import ModelSpec
from neurogen.progress import progress
from neurogen.tensors import TensorSpec

_TERMS_AT_ONCE = 1 << 21


def _blocks(spec: ModelSpec, rows: int) -> list[slice]:
    """Cut the rows so that memory does not grow with their number."""
    size = max(1, _TERMS_AT_ONCE // spec.terms)
    size = min(size, 1 << 14)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def _wide(codes: Array) -> Codes:
    return codes.astype(np.int64)  # numpy's smaller types would wrap.


def frozen(spec: ModelSpec, codes: Codes) -> Codes:
    """Return each row's result: output codes, or a column of class indices."""
    if (outputs := spec.layers[-1].without_learning(codes)) is not None:
        return outputs
    function = spec.program.functions[spec.head.result]
    return np.concatenate(
        [
            Interpreter(spec.program.state).call(function, _wide(codes[b]))
            for b in _blocks(spec, len(codes))
        ]
    )


def typical_codes(tensor: TensorSpec, rows: int) -> Codes:
    """Make up rows near each column's mean, always the same ones."""
    reach = (tensor.high - tensor.low) // (4 if tensor.bits == 8 else 32)
    scatter = (
        np.arange(1, rows * len(tensor.columns) + 1).reshape(rows, -1) ** 2 % 1000003 * 2654435761
    )
    codes = [column.typical for column in tensor.columns] + scatter % (2 * reach + 1) - reach
    return clamp(codes, tensor.low, tensor.high)


@dataclass(frozen=True)
class Samples:
    """Rows for a learner, in order. It learns only from those that are `taught`."""

    inputs: Codes
    targets: Codes
    """Output codes or, for a classifier, a column of class indices."""
    taught: Array

    @classmethod
    def of(cls, spec: ModelSpec, inputs: Codes, targets: Array, every: int = 1) -> "Samples":
        """Take targets in the user's units or as class indices, and NaN where there is none."""
        targets = targets if targets.shape[1] else np.full((len(targets), 1), np.nan)
        return cls(inputs, spec.head.encode_truths(targets), spec.head.taught(targets, every))

    def __getitem__(self, rows: slice | Array) -> "Samples":
        return Samples(self.inputs[rows], self.targets[rows], self.taught[rows])

    def __len__(self) -> int:
        return len(self.inputs)


def recalibrated(spec: ModelSpec) -> Interpreter:
    """A learner that starts by being told that its sensors have changed."""
    interpreter = Interpreter(spec.program.state)
    interpreter.call(spec.program.functions[RECALIBRATE.name])
    return interpreter


def replay(spec: ModelSpec, samples: Samples, interpreter: Interpreter | None = None) -> Array:
    """Predict, then learn, row by row. Return what `frozen` would, from before each update."""
    program = spec.program
    interpreter = interpreter or Interpreter(program.state)
    results = []
    with progress("Replaying", len(samples)) as advance:
        for block in _blocks(spec, len(samples)):
            part = samples[block]
            inputs: Array = _wide(part.inputs)
            targets: Array = spec.head.target_codes(part.targets)
            if interpreter.real:
                inputs = to_reals(inputs, spec.inputs.frac_bits)
                targets = to_reals(targets, spec.outputs.frac_bits)
            answers = []
            for output in interpreter.rows(
                program.functions["learner_update"],
                inputs,
                targets,
                write=part.taught,
                return_value=spec.head.returns_result,
            ):
                answers.append(output)
                advance()
            results.append(np.stack(answers))
    return np.concatenate(results)
