"""Whether the boards have room for a model of some features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property

from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.stages.cutting import Cutter, Examples
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import Stats
from neurogen.training.added_labels import with_added_labels
from neurogen.training.checks import check_size
from neurogen.training.evaluation.folds import strata_of
from neurogen.training.options import Options
from neurogen.training.regions import with_regions
from neurogen.training.selection.sizes import sizes_to_try
from neurogen.training.selection.widths import narrowest
from neurogen.training.tasks import task_of
from neurogen.training.trained import Trained

_ROWS = 200


class Strain(Flag):
    """What is amiss with a model, on one of its boards."""

    NONE = 0
    LATE = auto()
    """It answers later than a person would like."""
    NO_CONSOLE = auto()
    TOO_SLOW = auto()
    """For the samples."""
    TOO_BIG = auto()
    """For the board, or for a limit."""


Appraise = Callable[[ModelSpec, bool], Strain]
"""The flag asks for the best case, since estimates err on the safe side. That may take seconds."""


def unstrained(spec: ModelSpec, at_best: bool) -> Strain:
    return Strain.NONE


@dataclass(frozen=True)
class Room:
    """It trains the smallest network that the options allow on a few rows, and appraises that."""

    examples: Examples
    cutter: Cutter
    options: Options
    appraise: Appraise
    bits: int = 16
    """The inputs may turn out to need this many."""
    _known: dict[str, Strain] = field(default_factory=dict, init=False)

    @cached_property
    def plain_strain(self) -> Strain:
        """That of statistics, at best."""
        stats = [Stats.suiting(self.cutter.fixed_length)]
        return replace(self, bits=8).strain(stats, at_best=True)

    def strain(self, families: Sequence[Family], at_best: bool = False) -> Strain:
        if (key := repr(families)) not in self._known:
            try:
                self._known[key] = self.appraise(self._model(families), at_best)
            except InputError:  # Such as for more inputs than its rule takes.
                self._known[key] = Strain.TOO_BIG
        return self._known[key]

    def _model(self, families: Sequence[Family]) -> ModelSpec:
        examples, options = self.examples, self.options
        rows = examples[sample(len(examples), _ROWS, strata_of(examples.rows))].described(families)
        options = replace(options, hidden=sizes_to_try(options)[0], auto=False)
        if (rule := options.host_rule) and not rule.in_one_go:
            options = replace(options, trace=None, epochs=1)
        check_size(data := task_of(rows).labelled(rows, options), options)
        trained = Trained.on(data, options, penalty=1)
        spec = narrowest(trained, lambda width, _: width.activations >= self.bits)[1]
        if options.unsure:
            spec = with_regions(spec.with_unsure(options.unsure), data, options.unsure)
        frontend = self.cutter.front_end(families, spec.inputs)
        spec = spec.replace(sensors=examples.channels, frontend=frontend)
        return with_added_labels(spec, options)
