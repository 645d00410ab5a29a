"""The widths to try for a model, cheapest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import Statistics, TooNarrowError
from neurogen.quantising.rounding import Width
from neurogen.rules.rule import THROUGH_EVERY_LAYER
from neurogen.tensors import Column
from neurogen.training.options import Options
from neurogen.training.trained import Trained

FAR, _NEAR = 256, 32
"""In spreads. Where 16 bits cannot both go far and keep a sensor's precision, near will do."""


def _widths(trained: Trained) -> list[Width]:
    """Learners get room to drift, and quantities and confidences at least 16 bits."""
    learning, layers = trained.options.learning, trained.network.layers
    words, wide = Width(16, 16, 32), Width(32, 32, 32)
    if layers[0].unit == "product":
        return [wide]
    if trained.network.anomaly:
        return [words]
    if layers[0].unit == "distance":
        return [Width(16, 16, 8, _NEAR), Width(16, 16, 8)] if trained.data else [Width(16, 16, 4)]
    if trained.options.expand > 1 or trained.network.feedback or layers[0].keeps_inputs:
        return [words, wide]  # What they compute shares the inputs' format.
    if not trained.data:
        return [words, wide]
    widths = [
        replace(words, stretch=FAR),
        words if learning else Width(16, 16, 4, _NEAR),
        replace(wide, stretch=FAR),
    ]
    first_learns = learning and (len(layers) == 1 or learning.rule in THROUGH_EVERY_LAYER)
    if first_learns or not trained.data.labels or trained.options.unsure:
        return widths
    margin = 1.0 if learning else 0.25
    return [Width(8, 8, margin, FAR), Width(16, 8, margin, FAR), *widths]


def check_resolution(
    columns: Sequence[Column], seen: Sequence[Statistics], options: Options
) -> None:
    for column, values in zip(columns, seen, strict=False):
        step = max(column.step, float(np.spacing(np.float32(max(-values.low, values.high)))))
        if step > options.resolution.get(column.name, step):
            best = f"{column.name}={1.05 * step:.2g}"
            raise TooNarrowError(f"That --resolution is too fine. The best possible is {best}.")


def candidates(trained: Trained) -> Iterator[tuple[Width, ModelSpec]]:
    """Yield the model at each width that holds it. If even the widest does not, say why."""
    for width in _widths(trained):
        try:
            spec = trained.to_fixed_point(width)
            columns = *spec.inputs.columns, *spec.outputs.columns
            check_resolution(columns, (*trained.inputs, *trained.outputs), trained.options)
        except TooNarrowError as error:
            problem = str(error)
        except ValidationError:
            problem = "The weights are too large for fixed point. Scale the data, or lower --rate."
        else:
            problem = ""
            yield width, spec
    if problem:
        raise InputError(problem)
