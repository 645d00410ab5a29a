"""Lay out the report's picture of each class's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurogen.metrics.evaluation import Heard
from neurogen.model.spec import ModelSpec

_SHADES, _FULL_SHADE, _TELLING = 4, 2.0, 8


@dataclass(frozen=True)
class FeatureMap:
    """A row for each group, and a column for each feature."""

    count: int
    shades: dict[float, list[tuple[int, int]]]
    """The cells of each shade, from -1 to 1."""
    telling: list[tuple[str, str, str]]
    """The features whose means differ most, each with its lowest group and its highest."""

    @classmethod
    def of(cls, spec: ModelSpec, groups: Sequence[Heard]) -> "FeatureMap | None":
        names = spec.inputs.names
        if len(groups) < 2 or any(len(it.features) != len(names) for it in groups):
            return None
        means = np.array([it.features for it in groups])
        levels = np.rint(means.clip(-_FULL_SHADE, _FULL_SHADE) / _FULL_SHADE * _SHADES) / _SHADES
        shades = {
            float(level): [(x, y) for y, x in np.argwhere(levels == level).tolist()]
            for level in np.unique(levels[levels != 0])
        }
        best = np.argsort(-means.clip(-1e6, 1e6).std(axis=0), kind="stable")[:_TELLING]
        ends = np.c_[best, means.argmin(axis=0)[best], means.argmax(axis=0)[best]].tolist()
        telling = [(names[it], groups[low].group, groups[high].group) for it, low, high in ends]
        return cls(len(names), shades, telling)
