"""Made-up rows for a model whose data is not at hand."""

import numpy as np

from neurogen.fixed import Codes, clamp
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec


def plausible_codes(spec: ModelSpec, rows: int) -> Codes:
    """Inputs with about the training rows' means and spreads, always the same ones."""
    tensor, random = spec.inputs, np.random.default_rng(0)
    ranges = (spec.evaluation and spec.evaluation.ranges) or []
    ranges = spec.frontend.ranges(ranges) if spec.frontend else ranges
    codes = typical_codes(tensor, rows).astype(float)
    for i, column in enumerate(tensor.columns):
        if tensor.bits > 8 and column.gain != 2.0**tensor.frac_bits:  # It is standardised.
            codes[:, i] = random.normal(column.typical, 2.0**tensor.frac_bits, rows)
        elif len(ranges) == len(tensor.columns):
            low, high = ranges[i]
            codes[:, i] = (low + (high - low) * random.random(rows) - column.origin) * column.gain
    return clamp(codes.round().astype(np.int64), tensor.low, tensor.high)
