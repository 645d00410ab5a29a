"""A model's answers in float and in fixed point: their scores, and whether the two are close."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Array, Reals
from neurogen.ir.interpreter import Interpreter
from neurogen.metrics import chance
from neurogen.metrics.evaluation import Baseline, Score
from neurogen.metrics.rmse import rms
from neurogen.model.reference import Samples, frozen, replay
from neurogen.model.spec import ModelSpec
from neurogen.model.turns import Turns
from neurogen.tensors import FLOAT_MAX
from neurogen.training.trained import Trained

REPLAYED_ROWS = 2000
SLACK = 1.6
"""How much further fixed point may stray in a model that only stands in for the final one."""
_MAX_JUDGED_VALUES = 2_000_000


def answers(spec: ModelSpec, data: Dataset) -> Array:
    """Return the board's quantities in the user's units, or a column of class indices."""
    return spec.head.answers(frozen(spec, spec.encode(spec.framed(data).inputs)[0]))


@dataclass(frozen=True)
class Comparison:
    """For some rows: the truth, both models' answers, and two trivial answers."""

    truths: Reals
    in_float: Array
    in_fixed: Array
    constant: Reals
    last: Reals
    """The target's last value or last reference. Where the board has neither, the constant."""

    @classmethod
    def of(
        cls,
        data: Dataset,
        in_float: Array,
        in_fixed: Array,
        constant: Reals,
        last: Reals | None = None,
    ) -> Self:
        """Keep the rows that have a target."""
        constant = np.broadcast_to(constant, data.targets.shape)
        whole = cls(data.targets, in_float, in_fixed, constant, constant if last is None else last)
        return whole[~np.isnan(data.targets[:, 0])]

    @classmethod
    def frozen(cls, trained: Trained, spec: ModelSpec, data: Dataset) -> Self:
        in_float = trained.predict(data.inputs, data.recordings(), spec.head)
        in_fixed, means = answers(spec, data), np.array([it.mean for it in trained.outputs] or [0])
        if isinstance(data, Frames) and data.forecasts:
            return cls.of(data, in_float, in_fixed, means, data.last_targets)
        if isinstance(data, Frames) and data.at_rest is not None and data.labels:
            in_float[data.at_rest] = in_fixed[data.at_rest] = -1
        return cls.of(data, in_float, in_fixed, means)

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")  # Unlike integers, real weights can run away.
    def adapting(cls, spec: ModelSpec, data: Dataset, every: int) -> Self:
        """A learner's answers as it learns, beside repeating the last reference."""
        data = spec.framed(data)
        samples = Samples.of(spec, spec.encode(data.inputs)[0], data.targets, every)
        turns = Turns.of(data, samples.taught)
        samples, in_reals = turns.through(samples), Interpreter(spec.program.state, real=True)
        in_float = replay(spec, samples, in_reals)[turns.answers]
        in_fixed = spec.head.answers(replay(spec, samples)[turns.answers])
        in_float = spec.head.real_answers(in_float)
        in_float = np.nan_to_num(in_float, nan=FLOAT_MAX).clip(-FLOAT_MAX, FLOAT_MAX)
        return cls.of(data, in_float, in_fixed, turns.last_references(data.targets, in_fixed))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(it, f.name) for it in parts]) for f in fields(cls)))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(getattr(self, it.name)[rows] for it in fields(self)))

    def __len__(self) -> int:
        return len(self.truths)

    def holds(self, spec: ModelSpec, slack: float = 1) -> bool:
        """Whether fixed point is as good as float."""
        # A step neuron must keep the decision of every row that it was trained on.
        leeway = 0 if slack == 1 and any(it.has_steps for it in spec.layers) else slack
        close = spec.head.metric.is_close(self.in_fixed, self.in_float, self.truths, leeway)
        return close and self._loses_little(spec, slack, 0)

    def keeps_promise(self, spec: ModelSpec, has_memory: bool) -> bool:
        """Float fits exact data exactly. No board can, so some errors are too small to matter."""
        floors = 1e-4 * self.truths.std(axis=0) + 1e-6 * np.abs(self.truths).max(axis=0)
        if has_memory:  # A long one adds up the steps of tanh's table.
            floors += rms(self.in_float - self.truths) + 0.01 * self.truths.std(axis=0)
        return self._loses_little(spec, 2, floors)

    def _loses_little(self, spec: ModelSpec, slack: float, floors: Reals | float) -> bool:
        metric, truths = spec.head.metric, self.truths
        in_fixed, in_float = (metric.score(it, truths) for it in (self.in_fixed, self.in_float))
        return metric.loses_little(in_fixed, in_float, slack, floors)

    def scores(self, spec: ModelSpec, last_is: Baseline | None = None) -> list[Score]:
        """`last_is` names the last answer, if the board has one."""
        return [self._score(spec, i, last_is) for i in range(len(spec.targets))]

    def _score(self, spec: ModelSpec, target: int, last_is: Baseline | None) -> Score:
        metric = spec.head.metric

        def of(answers: Array) -> float:
            return float(f"{metric.score(answers, self.truths)[target]:.6g}")

        own: dict[str, Any] = {"float_model": of(self.in_float), "fixed_point": of(self.in_fixed)}
        trivial = {metric.constant: of(metric.best_constant(self.truths, self.constant))}
        if spec.head.quantities:
            own["worst"] = float(f"{np.abs(self.in_fixed - self.truths)[:, target].max():.6g}")
        if last_is == "the last value":  # Of noise, the mean is the better forecast.
            own["last_value"] = trivial[last_is] = of(self.last)
        elif last_is:
            trivial = {last_is: of(self.last)}
        if not spec.head.unsupervised:
            name = min(trivial, key=trivial.__getitem__)
            own |= {"baseline": trivial[name], "baseline_is": name}
        return Score.model_validate({"target": spec.targets[target], "metric": metric.name} | own)

    def judged(
        self,
        spec: ModelSpec,
        last_is: Baseline | None,
        unseen: bool,
        tries: int = 1,
        few: bool = False,
        horizon: int = 0,
    ) -> list[Score]:
        """The scores, with whether each beats its baseline. Only `unseen` rows can show that.

        The best of several `tries` on these rows has had as many chances. A lead that `few` rows
        cannot tell from chance is untested.
        """
        judged = []
        for i, own in enumerate(self.scores(spec, last_is)):
            if own.baseline is not None:
                # With one class to test on, or a target that never moves, there is no contest.
                levels = len(np.unique(self.truths[:, i]))
                leads = spec.head.metric.leads(self.in_fixed, self.truths, own)
                verdict = "no better" if levels > 1 and not leads else "untested"
                if unseen and levels > 1 and leads:
                    odds = self._chance(spec, i, horizon * (own.baseline_is == "the last value"))
                    if few and spec.head.quantities and not last_is:
                        # The chance that an unrelated answer lands so close, at every point.
                        odds = min(odds, (own.fixed_point / own.baseline) ** levels)
                    in_doubt = "untested" if few else "could be chance"
                    verdict = in_doubt if tries * odds > chance.TOO_LIKELY else "useful"
                own = own.model_copy(update={"verdict": verdict})
            judged.append(own)
        return judged

    def _chance(self, spec: ModelSpec, target: int, horizon: int) -> float:
        """A forecast that is set against the last value has to foresee the change over a `horizon`.

        Both changes start from that value, so from row to row they move together whatever the
        model knows. Several steps ahead, where a lucky lead is common, that must not count.
        """
        rows = self[:: len(self) * max(len(spec.labels), 8) // _MAX_JUDGED_VALUES + 1]
        last = bool(horizon) * rows.last[:, target]
        truths, given = (it[:, target] - last for it in (rows.truths, rows.in_fixed))
        if horizon > 1:
            return chance.of_quantity(truths, given, second_hearing=False)
        return spec.head.metric.chance(truths, given)
