"""Choose a trained network's formats and rate, and score it by models that had less to go on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.metrics import chance
from neurogen.metrics.evaluation import Baseline, Evaluation, Score, ScoredOn
from neurogen.model.spec import ModelSpec
from neurogen.quantising.calibration import standardise
from neurogen.report.verdict import shortcomings
from neurogen.stages.formats import Width
from neurogen.training.evaluation import figures
from neurogen.training.evaluation.folds import Fold
from neurogen.training.evaluation.scoring import REPLAYED_ROWS, SLACK, Comparison
from neurogen.training.regions import with_regions
from neurogen.training.selection.rates import with_rate
from neurogen.training.selection.widths import narrowest
from neurogen.training.trained import Trained


def as_good(trained: Trained, spec: ModelSpec, slack: float = 1) -> bool:
    """Whether fixed point is as good as float on the rows that it was trained on."""
    return Comparison.frozen(trained, spec, trained.measured_rows()).holds(spec, slack)


def evaluated(
    spec: ModelSpec, test: Comparison, runs: Sequence[Comparison] = (), **found: Any
) -> ModelSpec:
    """Add an `Evaluation` of these rows, and of any `runs` of a learner, to the fields `found`."""
    if runs:
        found["adapting"] = Comparison.joined(runs).scores(spec, "the last reference")
    if not spec.head.unsupervised:
        found |= spec.head.metric.charts(test.in_fixed, test.truths, len(spec.labels))
    return spec.replace(evaluation=Evaluation(rows=len(test), **found))


def _with_own_regions(spec: ModelSpec, trained: Trained) -> ModelSpec:
    """The rows of a network that was set by hand only give its ranges."""
    options = trained.options
    return spec if options.epochs == 0 else with_regions(spec, trained.data, options.unsure)


class Validation:
    """`tries` is how many sizes were compared on rows now scored. `trainer` made `final`."""

    def __init__(
        self,
        final: Trained,
        scored_on: ScoredOn,
        folds: Sequence[Fold],
        tries: int = 1,
        trainer: Callable[..., Trained] = Trained.on,
    ) -> None:
        self.final, self.scored_on, self.folds, self.tries = final, scored_on, folds, tries
        # Tracing changes the defaults of training, so the others are traced too, to no one.
        silent = replace(final.options, trace=final.options.trace and (lambda _: None))
        # With another weight penalty they would be another kind of model, more or less sure.
        alike = partial(trainer, options=silent, penalty=final.fit.penalty)
        self.models = [final if it.training is final.data else alike(it.training) for it in folds]
        """For each fold, one like the final model that saw only its training rows."""

    @classmethod
    def on_itself(cls, final: Trained) -> "Validation":
        return cls(final, "its own training rows", [Fold.of(final.data, final.data)])

    def finish(self, tuning: Dataset | None = None) -> tuple[ModelSpec, list[str]]:
        """Return the final model with its evaluation, and any warnings.

        A learner's rates are compared on the `tuning` rows, if not on all.
        """
        final, options = self.final, self.final.options
        spec, specs, frozen = self._narrowest()
        warnings = [
            "Fixed point scores worse than float even at 32 bits. Readings far beyond those of "
            "training (see --range), or with over 7 significant digits, can cause that."
        ] * (not frozen.keeps_promise(spec, bool(final.network.feedback)))
        if options.unsure:
            spec, *specs = (it.with_unsure(options.unsure) for it in (spec, *specs))
            specs, frozen = self._refusing(specs)
        found: dict[str, Any] = {"scored_on": self.scored_on, "frozen": self._judged(spec, frozen)}
        if spec.rule:
            spec = with_rate(spec, final.data, options, tuning)
            if not self._leaves_one_out:  # A learner shows nothing on a lone row.
                found |= self._while_learning([it.replace(rule=spec.rule) for it in specs])
        spec = _with_own_regions(spec, final)
        spec = evaluated(spec, frozen, **found, **figures.of_training(spec, final))
        # An untrained network is not meant to be useful, and a rule may have said why it is not.
        explained = options.epochs == 0 or final.fit.warnings
        return spec, warnings if explained else [*shortcomings(spec), *warnings]

    @property
    def _leaves_one_out(self) -> bool:
        return self.scored_on == "rows left out in turn"

    def _narrowest(self) -> tuple[ModelSpec, list[ModelSpec], Comparison]:
        """The first formats that are as good as float, or else the last."""
        final, tried = self.final, {}

        def at(width: Width, spec: ModelSpec) -> tuple[ModelSpec, list[ModelSpec], Comparison]:
            if width not in tried:
                specs = [spec if it is final else it.to_fixed_point(width) for it in self.models]
                tried[width] = spec, specs, self._compared(specs)
            return tried[width]

        def holds(width: Width, spec: ModelSpec) -> bool:
            return as_good(final, spec) and at(width, spec)[2].holds(spec, SLACK)

        return at(*narrowest(final, holds))

    def _compared(self, specs: Sequence[ModelSpec]) -> Comparison:
        """Every fold's test rows, in the order of the log."""
        parts = map(Comparison.frozen, self.models, specs, (fold.test for fold in self.folds))
        order = np.argsort(np.concatenate([fold.rows for fold in self.folds]))
        return Comparison.joined(list(parts))[order]

    def _refusing(self, specs: Sequence[ModelSpec]) -> tuple[list[ModelSpec], Comparison]:
        """Give each its regions. They have no float form, so both readings lose the same rows."""
        before = self._compared(specs)
        after = self._compared(specs := list(map(_with_own_regions, specs, self.models)))
        in_float = np.where(after.in_fixed == before.in_fixed, before.in_float, -1)
        return specs, replace(after, in_float=in_float)

    def _judged(self, spec: ModelSpec, frozen: Comparison) -> list[Score]:
        horizon = data.horizon if isinstance(data := self.final.data, Frames) else 0
        unseen = self.scored_on != "its own training rows"
        last_is: Baseline | None = "the last value" if horizon else None
        scores = frozen.judged(spec, last_is, unseen, self.tries, self._leaves_one_out, horizon)
        if self.scored_on == "later rows" and scores[0].verdict == "useful" and self._may_drift():
            return [scores[0].model_copy(update={"verdict": "could be chance"})]
        return scores

    def _may_drift(self) -> bool:
        """If each class was recorded once, a wandering sensor gets every later row right too.

        Its scores give it away, by wandering within a class nearly as far as between them.
        """
        final, data = self.final, self.final.measured_rows()
        classes = data.targets[:, 0]
        recorded_once = np.count_nonzero(np.diff(classes)) < len(data.labels)
        if not (recorded_once and final.network.classifier.gives_probabilities):
            return False
        rows = final.seen(standardise(data.inputs, final.inputs), data.recordings())
        scores = final.network(rows)[:, np.unique(classes).astype(int)]
        odds = chance.of_scores(classes, scores - scores.mean(axis=1, keepdims=True))
        return odds > chance.TOO_LIKELY

    def _while_learning(self, specs: Sequence[ModelSpec]) -> dict[str, Any]:
        tests = [fold.first(REPLAYED_ROWS // len(specs)) for fold in self.folds]
        every = self.final.options.reference_every
        runs = [Comparison.adapting(*pair, every) for pair in zip(specs, tests, strict=True)]
        frozen = Comparison.frozen(self.models[0], specs[0], tests[0])
        return {"runs": runs, "over_time": figures.over_time(specs[0], frozen, runs[0])}
