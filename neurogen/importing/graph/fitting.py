"""The narrowest graph that keeps its source's answers, and a learner at its end."""

from dataclasses import fields, replace
from functools import cached_property, partial

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.graph.learning import with_learner
from neurogen.importing.graph.quantising import (
    PRECISIONS,
    Coded,
    Precision,
    as_given,
    calibrated,
    ranges_on,
)
from neurogen.importing.graph.source import GraphSource
from neurogen.importing.graph.specs import frozen_model
from neurogen.importing.graph.steps import Step, leading_to
from neurogen.importing.judging import JUDGED_ROWS, Fitted, difference, gaps_of, spread
from neurogen.importing.rows import check_varied
from neurogen.metrics.rmse import MAX_ROUNDING_NOISE, rms
from neurogen.model.spec import ModelSpec
from neurogen.training.evaluation import scoring
from neurogen.training.options import Options

_TERMS, _MIN_ROWS = 3_000_000_000, 200
"""The multiply-adds in one run over the sample, unless that leaves too few rows."""
_MAX_CHANGED, _MAX_LOST = 0.03, 0.005
"""Of a classifier's answers; and of its accuracy, by its own chances for the classes chosen."""
_MAX_NOISE = 0.03
"""Of the quantities' spreads, where there are no true values."""
_CHECKED_ROWS = 4


class GraphFit:
    """Call it with the options of each rule that is tried. The graph is quantised once."""

    def __init__(self, source: GraphSource, data: Dataset, options: Options) -> None:
        self.source, self.options, self.knows_truth = source, options, bool(data.targets.size)
        if options.resolution or (options.range and not source.needs_sample):
            raise InputError(
                f"The inputs of {source.title} share one scale. It takes no --resolution, and in "
                "int8 no --range."
            )
        if source.needs_sample:
            check_varied(data)
        terms = sum(it.terms for it in leading_to(source.last))
        own = {
            it.name: getattr(data, it.name) for it in fields(Dataset)
        }  # Frames are now just rows.
        self.data = Dataset(**own)[
            sample(len(data), min(JUDGED_ROWS, max(_TERMS // terms, _MIN_ROWS)))
        ]

    def _coded(self, last: Step, precision: Precision | None) -> Coded:
        return (
            calibrated(last, self.data.inputs, self._ranges, precision)
            if precision
            else as_given(last)
        )

    @cached_property
    def _ranges(self) -> dict[Step, tuple[float, float]]:
        ranges, first = (
            ranges_on(self.source.last, self.data.inputs),
            leading_to(self.source.last)[0],
        )
        ends = [*ranges[first], *(end for it in self.options.range.values() for end in it)]
        return ranges | {first: (min(ends), max(ends))}

    def _frozen_at(self, precision: Precision | None) -> tuple[ModelSpec, Array]:
        last = self.source.body if self.source.classifies else self.source.last
        spec = frozen_model(self.source, self._coded(last, precision), self.data, self.options)
        return spec, scoring.answers(spec, self.data) if len(self.data) else np.empty((0, 1))

    @cached_property
    def _scores(self) -> Reals:
        """The source's: of its classes, or its quantities."""
        self._check_reading()
        if not self.source.classifies:
            return np.asarray(self.source.outputs(self.data.inputs))
        return self.source.network(self.source.features(self.data.inputs))

    def _check_reading(self) -> None:
        if self.source.original:
            rows = self.data.inputs[sample(len(self.data), _CHECKED_ROWS)]
            ours, theirs = self.source.outputs(rows), self.source.original(rows)
            if not np.allclose(ours, theirs, rtol=1e-2, atol=1e-3 * np.abs(theirs).max()):
                raise InputError(
                    f"{self.source.title} does not answer as the network read from it does."
                )

    @cached_property
    def wanted(self) -> Array:
        if not self.source.needs_sample:
            return self._chosen[2]
        return (
            self._scores.argmax(axis=1, keepdims=True) if self.source.classifies else self._scores
        )

    def _hold(self, answers: Array) -> bool:
        gaps = gaps_of(self.data, answers, self.wanted)
        if self.source.classifies:
            chances = self.source.network.classifier.float_outputs(self._scores.T).T
            lost = chances.max(axis=1) - np.take_along_axis(chances, answers, axis=1)[:, 0]
            return bool(gaps[0] <= _MAX_CHANGED and lost.mean() <= _MAX_LOST)
        if self.knows_truth:
            return bool((gaps <= MAX_ROUNDING_NOISE * rms(self.wanted - self.data.targets)).all())
        spreads = spread(self.wanted)
        return bool(rms(gaps / np.maximum(spreads, spreads.max() / 100 + 1e-30)) <= _MAX_NOISE)

    @cached_property
    def _chosen(self) -> tuple[Precision | None, ModelSpec, Array]:
        for precision in PRECISIONS if self.source.needs_sample else (None,):
            spec, answers = self._frozen_at(precision)
            if not precision or self._hold(answers):
                break
        return precision, spec, answers

    @property
    def frozen(self) -> ModelSpec:
        return self._chosen[1]

    @property
    def holds(self) -> bool:
        return not self.source.needs_sample or self._hold(self._chosen[2])

    def __call__(self, options: Options) -> Fitted:
        spec, answers, data, warnings = self.frozen, self._chosen[2], self.data, []
        if not self.holds:
            gaps = difference(data, gaps_of(data, answers, self.wanted))
            warnings.append(
                f"Even 16 bits do not quite keep the answers of {self.source.title}: {gaps}."
            )
        if not self.knows_truth:
            data = replace(data, targets=self.wanted.astype(float))
        if options.learner:
            code = partial(self._coded, precision=self._chosen[0])
            spec = with_learner(self.source, code, spec.sensors, data, self.knows_truth, options)
            answers = scoring.answers(spec, data) if len(data) else answers
        return Fitted(spec, data, data, self.wanted, answers, warnings)
