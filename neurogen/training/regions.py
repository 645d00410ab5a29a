"""Find where each class's inputs lie: a few centres by k-means, and how far its rows stray."""

import math
import warnings

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import at_most, sample
from neurogen.fixed import INT8, INT16, Array, Codes, Reals
from neurogen.heads.regions import MAX_RADIUS, Regions, placed
from neurogen.ir.function import define
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.model.spec import ModelSpec
from neurogen.training.fitting.recurrence import MAX_STEPS

_MIN_ROWS_PER_CLASS, _MAX_VALUES = 4, 200_000
_MAX_CENTRES, _MAX_BYTES, _ROWS_PER_CENTRE = 12, 2048, 10
_STEPS, _MAX_STRAY = 8, 4
"""A point's codes in a spread, and the most spreads that a usual row lies from its class's mean."""
_MIN_SPREAD, _MIN_RADIUS = 0.25, 0.75
"""A class may sit very still on the day that it is recorded. These are in the input's whole
deviation, and in spreads."""
_PASSED, _FEW_ROWS = 0.985, 8


def with_regions(spec: ModelSpec, data: Dataset, unsure: int | None) -> ModelSpec:
    """Let a classifier know its classes' regions, should it be told to be unsure now or later.

    A learner gets them only now, since they add to its state.
    """
    rewarded = "learner_reward" in spec.program.entry_points  # No label would ever widen them.
    enough = len(data) >= _MIN_ROWS_PER_CLASS * len(spec.labels)
    if not (spec.head.takes_regions and enough) or rewarded or (spec.rule and not unsure):
        return spec
    data = spec.framed(at_most(data, MAX_STEPS)) if spec.frontend else data
    data = data.to_fit()
    classes = data.targets[:, 0].astype(int)
    some = sample(len(data), max(_MAX_VALUES // len(spec.inputs.columns), 1000), classes)
    regions = _regions(spec, spec.encode(data.inputs[some])[0], classes[some])
    return spec.replace(head=spec.head.replace(regions=regions))


def _regions(spec: ModelSpec, codes: Codes, classes: Array) -> Regions:
    size = codes.shape[1]
    origins, gains, shift = _scaling(spec, codes, classes)
    x = Parameter("in", size, spec.inputs.frac_bits, spec.inputs.integer)
    points = Interpreter().call(define("place", "", x, placed(x, origins, gains, shift)), codes)
    # An imported sample may lack a class, which may then lie wherever any does.
    members = [
        own if len(own := points[classes == it]) else points for it in range(len(spec.labels))
    ]
    affordable = _MAX_BYTES // (size * len(members))
    count = max(min(_MAX_CENTRES, affordable, max(map(len, members)) // _ROWS_PER_CENTRE), 1)
    centres, distances = zip(*(_centres(own, count) for own in members), strict=True)
    rows, radii = np.vstack(centres).tolist(), _radii(distances, size)
    return Regions(origins=origins, gains=gains, shift=shift, centres=rows, radii=radii)


def _scaling(spec: ModelSpec, codes: Codes, classes: Array) -> tuple[list[int], list[int], int]:
    """Count each input in its spread within a class, but so that nearly every row fits a byte."""
    low, high = np.quantile(codes, [0.001, 0.999], axis=0)
    usual = codes.clip(low, high)
    within = np.vstack([(own := usual[classes == it]) - own.mean(axis=0) for it in set(classes)])
    # An input that seldom moves, but then far, would otherwise decide every distance.
    spreads = np.maximum(within.std(axis=0), np.abs(within).max(axis=0) / _MAX_STRAY)
    spreads = np.hypot(spreads, _MIN_SPREAD * usual.std(axis=0))
    spreads = np.maximum(spreads, (high - low) * _STEPS / (1.5 * INT8.high))
    # An input that hardly ever moved has only its format to say what a large move would be.
    spreads = np.where(high > low, np.maximum(spreads, 0.5), 2.0**spec.inputs.frac_bits).clip(0.5)
    shift = math.floor(math.log2(INT16.high / 2 * spreads.min() / _STEPS))
    gains = np.rint(np.ldexp(_STEPS / spreads, shift)).astype(int)
    return np.rint((low + high) / 2).astype(int).tolist(), gains.tolist(), shift


def _centres(points: Codes, count: int) -> tuple[Codes, Reals]:
    """Return `count` of them, and each point's squared distance had it been left out."""
    from scipy.cluster.vq import kmeans2
    from scipy.spatial.distance import cdist

    wanted = min(count, len(points) // _ROWS_PER_CENTRE, len(np.unique(points, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # Of a cluster that is left empty.
        means, own = kmeans2(points.astype(float), max(wanted, 1), minit="++", seed=0)
    sizes, distances = np.bincount(own, minlength=len(means)), cdist(points, means, "sqeuclidean")
    kept = sizes >= min(sizes.max(), 3)  # A glitch or two are no place for the class.
    distances[np.arange(len(points)), own] *= (sizes / (sizes - 1).clip(1))[own] ** 2
    centres = np.resize(np.rint(means[kept]).astype(np.int64), (count, points.shape[1]))
    return centres, distances[:, kept].min(axis=1)


def _radii(distances: tuple[Reals, ...], size: int) -> list[int]:
    """Each class has its own usual distance. How far beyond that rows go is taken from them all."""
    every = np.concatenate(distances)
    usual = [
        (own.sum() + _FEW_ROWS * every.mean()) / (len(own) + _FEW_ROWS) + 1 for own in distances
    ]
    ratios = np.concatenate([own / it for own, it in zip(distances, usual, strict=True)])
    margins = 1 + _FEW_ROWS / np.array([len(own) for own in distances])
    radii = np.quantile(ratios, _PASSED) * margins * usual
    return [int(it) for it in np.clip(radii, size * (_MIN_RADIUS * _STEPS) ** 2, MAX_RADIUS)]
