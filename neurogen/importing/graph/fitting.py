"""The narrowest graph that keeps its source's answers, and a learner at its end."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cached_property, partial

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.graph.coding import Limits
from neurogen.importing.graph.learning import with_learner
from neurogen.importing.graph.levelling import Levelling, strays
from neurogen.importing.graph.quantising import (
    PRECISIONS,
    Coded,
    Precision,
    as_given,
    calibrated,
    ranges_on,
)
from neurogen.importing.graph.source import GraphSource
from neurogen.importing.graph.specs import frozen_model, sensors_of
from neurogen.importing.graph.steps import Step, leading_to
from neurogen.importing.judging import JUDGED_ROWS, Fitted, difference, gaps_of, spread
from neurogen.importing.rows import check_varied
from neurogen.metrics.rmse import MAX_ROUNDING_NOISE, rms
from neurogen.model.spec import ModelSpec
from neurogen.tensors import CLAMPED
from neurogen.training.arrays import input_names
from neurogen.training.evaluation import scoring
from neurogen.training.options import BY_COLUMN, Options

_TERMS, _MIN_ROWS = 3_000_000_000, 200
"""The multiply-adds in one run over the sample, unless that leaves too few rows."""
_MAX_CHANGED, _MAX_LOST = 0.03, 0.005
"""Of a classifier's answers; and of its accuracy, by its own chances for the classes chosen."""
_MAX_NOISE = 0.03
"""Of the quantities' spreads, where there are no true values."""
_CHECKED_ROWS, _MAX_CLAMPED = 4, 0.01


def _input_names(source: GraphSource, data: Dataset) -> list[str]:
    """For each value, its column's name. An array's are all "x"."""
    if source.frame and isinstance(data, Frames):
        return [data.samples.input_names[i] for i in source.frame.channels(source.width)]
    is_named = data.input_names != input_names(None, source.width) or source.width == 1
    return list(data.input_names) if is_named else ["x"] * source.width


class GraphFit:
    """Call it with the options of each rule that is tried. The graph is quantised once."""

    def __init__(self, source: GraphSource, data: Dataset, options: Options) -> None:
        self.source, self.options, self.knows_truth = source, options, bool(data.targets.size)
        if options.resolution or (options.range and not source.needs_sample):
            raise InputError(
                f"The first layer of {source.title} sets its inputs' steps. It takes no "
                "--resolution, and in int8 no --range."
            )
        self._names, self._warnings = _input_names(source, data), list[str]()
        for option in BY_COLUMN:
            known = self._names + data.target_names * (option == "scale")
            if unknown := set(getattr(options, option)) - {*known, ""}:
                raise InputError(f"--{option}: {unknown.pop()!r} is no input, as {known[0]} is.")
        terms = sum(it.terms for it in leading_to(source.last))
        rows = sample(len(data), min(JUDGED_ROWS, max(_TERMS // terms, _MIN_ROWS)))
        # Frames are now just rows.
        self.data = Dataset(**{it.name: getattr(data, it.name) for it in fields(Dataset)})[rows]
        self._ranges: dict[Step, tuple[Step, dict[Step, Limits]]] = {}
        self._levelling = Levelling.none(source.width)
        if source.needs_sample:
            check_varied(data)
            self._level()

    def _level(self) -> None:
        """Settle how far each input goes: by the sample less any glitches, and by --range."""
        ranges, rows = self.options.range, self.data.inputs
        for_all = ranges.get("", (np.inf, -np.inf))
        declared = np.transpose([ranges.get(it, for_all) for it in self._names])
        if (far := strays(self.source, rows, declared)).any():
            row, column = np.argwhere(far)[0]
            self.data = self.data[~np.asarray(far.any(axis=1))]
            self._warnings.append(
                f"{len(rows) - len(self.data):,} example(s) were left out for a value far from "
                f"all others, such as {self._names[column]} = {rows[row, column]:g}. Such values "
                "are clamped. If they are real, give their --range."
            )
        rows = self.data.inputs
        ends = np.minimum(rows.min(axis=0), declared[0]), np.maximum(rows.max(axis=0), declared[1])
        self._limits = np.array(ends)
        self._levelling = Levelling.of(self.source, self._limits)

    def _coded(self, last: Step, precision: Precision | None) -> Coded:
        if not precision:
            return as_given(last)
        rows = self._levelling(self.data.inputs)
        if last not in self._ranges:
            own, limits = self._levelling.applied(last), self._levelling(self._limits)
            given = {leading_to(own)[0]: (min(limits.min(), 0), max(limits.max(), 0))}
            self._ranges[last] = own, ranges_on(own, rows) | given
        return calibrated(*self._ranges[last], rows, precision)

    def _frozen_at(self, precision: Precision | None) -> tuple[ModelSpec, Array]:
        source, data = self.source, self.data
        coded = self._coded(source.body if source.classifies else source.last, precision)
        sensors = sensors_of(source, coded, self._names, self._levelling, self.options)
        spec = frozen_model(source, coded, sensors, data, self.options)
        return spec, scoring.answers(spec, data) if len(data) else np.empty((0, 1))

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
            rows = rows.astype(np.float32).astype(float)  # As the original takes them.
            ours, theirs = self.source.outputs(rows), self.source.original(rows)
            if not np.allclose(ours, theirs, rtol=1e-2, atol=1e-3 * np.abs(theirs).max()):
                raise InputError(
                    f"{self.source.title} does not answer as the network read from it does."
                )

    @cached_property
    def wanted(self) -> Array:
        if not self.source.needs_sample:
            return self._chosen[2]
        scores = self._scores
        return scores.argmax(axis=1, keepdims=True) if self.source.classifies else scores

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

    def _clamping(self) -> Iterator[str]:
        flags = self.frozen.sensors.encode(self.data.inputs)[1]
        if flags.size and (share := np.mean(flags == CLAMPED)) > _MAX_CLAMPED:
            hint = " An array of codes must have the input's own type." * self.source.takes_codes
            yield (
                f"{share:.0%} of the sample's values are beyond what {self.source.title} takes. "
                f"Check their units.{hint}"
            )

    def __call__(self, options: Options) -> Fitted:
        spec, answers, data = self.frozen, self._chosen[2], self.data
        warnings = [*self._warnings, *self._clamping()]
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
