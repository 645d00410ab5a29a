"""A series of any length in a fixed amount of RAM. Its C is templates/stages/features/course.j2."""

import numpy as np

from neurogen.fixed import Codes

MAX_CAPACITY, MAX_HALVINGS = 1024, 15
"""The sum of 2^15 int16s fits an int32."""


def course_bytes(capacity: int, columns: int) -> int:
    return (2 * capacity + 4) * columns + 5


def held(values: Codes, own: int, capacity: int) -> Codes:
    """The rows that stand for the first `own` of these values, once it has heard them all.

    Whenever its even `capacity` is full, neighbours are averaged, and later rows take in twice as
    many values. Any left over are dropped.
    """
    rows, halvings = values[:capacity], 0
    while len(values) > capacity << halvings and halvings < MAX_HALVINGS:
        later, halvings = values[capacity << halvings : 2 * capacity << halvings], halvings + 1
        count = len(later) >> halvings
        sums = later[: count << halvings].reshape(count, 1 << halvings, rows.shape[1]).sum(axis=1)
        rows = np.r_[(rows[::2] + rows[1::2]) >> 1, sums >> halvings]
    return rows[: max(own >> halvings, 1)]


def resampled(rows: Codes, points: int) -> Codes:
    """At two or more even steps from the first row to the last, along straight lines."""
    places = np.arange(points) * (((len(rows) - 1) << 16) // (points - 1))
    before, share = places >> 16, (places >> 8 & 255)[:, None]
    after = np.minimum(before + 1, len(rows) - 1)
    return np.asarray(rows[before] + ((rows[after] - rows[before]) * share >> 8))
