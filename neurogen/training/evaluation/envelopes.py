"""Numbers for the report's charts, in few enough digits to keep in a model's file."""

from typing import Any

import numpy as np

from neurogen.fixed import Array, Reals


def rounded(values: Array, digits: int = 5) -> Any:
    return np.char.mod(f"%.{digits}g", values).astype(float).tolist()


def envelope(channel: Reals, points: int, digits: int) -> list[tuple[float, float]]:
    """The least and the greatest value in each stretch."""
    stretches = np.array_split(channel, min(len(channel), points))
    ends = np.array([(it.min(), it.max()) for it in stretches])
    return [(low, high) for low, high in rounded(ends, digits)]
