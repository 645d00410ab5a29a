"""Lay out the report's charts. templates/project/charts.html.j2 draws them as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 520, 160


@dataclass(frozen=True)
class Chart:
    ticks: list[tuple[float, str]]
    """The height and the label of each line across."""
    series: list[list[tuple[float, float]]]
    """Points, each in the middle of its share of the width."""


def chart(*series: Sequence[float], from_zero: bool = False) -> Chart:
    values = np.clip(series, -1e30, 1e30)
    low, high = (0 if from_zero else values.min()), values.max()
    span = max(high - low, 1e-3 * abs(high), 1e-30)
    decade = 10 ** np.floor(np.log10(span / 4))
    step = next(decade * size for size in (1, 2, 5, 10) if span / (decade * size) <= 4.001)
    levels = step * np.arange(
        np.floor(low / step), max(np.ceil(high / step), np.floor(low / step) + 1) + 1
    )

    def heights(numbers: Sequence[float]) -> list[float]:
        return [
            round(float(HEIGHT * (levels[-1] - it) / (levels[-1] - levels[0])), 1) for it in numbers
        ]

    across = ((np.arange(values.shape[1]) + 0.5) * WIDTH / values.shape[1]).round(1).tolist()
    ticks = list(zip(heights(levels), (f"{level + 0:.6g}" for level in levels), strict=True))
    return Chart(ticks, [list(zip(across, heights(each), strict=True)) for each in values])


def bands(envelopes: Sequence[Sequence[tuple[float, float]]]) -> Chart:
    """The outline of each, along its least values and back along its greatest."""
    plot = chart(*(ends for it in envelopes for ends in zip(*it, strict=True)))
    pairs = zip(plot.series[::2], plot.series[1::2], strict=True)
    return Chart(plot.ticks, [least + greatest[::-1] for least, greatest in pairs])


def curve(
    line: Sequence[float], dots: Sequence[tuple[float, float]], low: float, high: float
) -> Chart:
    """A line at even steps from `low` to `high`, and then dots at their own places."""
    places, values = np.transpose(dots)
    shares = np.r_[np.linspace(0, 1, len(line)), (places - low) / (high - low or 1)]
    plot = chart([*line, *values])
    across = (WIDTH * shares.clip(0, 1)).round(1).tolist()
    points = [(x, y) for x, (_, y) in zip(across, plot.series[0], strict=True)]
    return Chart(plot.ticks, [points[: len(line)], points[len(line) :]])
