"""A model's answers in float and in fixed point: their scores, and whether the two are close."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array, Reals
from neurogen.ir.interpreter import Interpreter
from neurogen.model.evaluation import Baseline, Score
from neurogen.model.frames import Frames, framed
from neurogen.model.reference import Samples, frozen, replay
from neurogen.model.scores import best_constant, last_references, recalls, rms, score
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import Recurrent
from neurogen.stages.activations import Step
from neurogen.tensors import FLOAT_MAX
from neurogen.training.evaluation import chance
from neurogen.training.trained import Trained

REPLAYED_ROWS = 2000
# Half of what is promised, so that the promise also holds on rows we have not seen.
_MAX_POINTS_LOST, _MAX_RMSE_GAINED = 0.25, 0.005
MAX_DISAGREEMENT, MAX_ROUNDING_NOISE = 0.005, 0.08
SLACK = 1.6
"""How much further fixed point may stray in a model that only stands in for the final one."""
_MIN_POINTS_AHEAD, _MAX_SHARE_OF_BASELINE = 2, 0.98
_MAX_JUDGED_VALUES = 2_000_000


def _in_units(spec: ModelSpec, results: Array) -> Array:
    values = results if spec.answers_by_class else spec.outputs.decode(results)
    return np.asarray(values >= 1, np.int64) if spec.anomaly else values


def answers(spec: ModelSpec, data: Dataset) -> Array:
    """Return the board's quantities in the user's units, or a column of class indices."""
    return _in_units(spec, frozen(spec, spec.encode(framed(data, spec).inputs)[0]))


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
        in_float = trained.predict(data.inputs, data.recordings(), spec.unsure)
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
        data = framed(data, spec)
        samples = Samples.of(spec, spec.encode(data.inputs)[0], data.targets, every)
        in_float = replay(spec, samples, Interpreter(spec.program.state, real=True))
        in_fixed = _in_units(spec, replay(spec, samples))
        if spec.anomaly:
            in_float = 1.0 * (in_float >= 1)
        elif not spec.classifies:
            codes, columns = np.ldexp(in_float, spec.outputs.frac_bits), spec.outputs.columns
            in_float = codes / [c.gain for c in columns] + [c.origin for c in columns]
        in_float = np.nan_to_num(in_float, nan=FLOAT_MAX).clip(-FLOAT_MAX, FLOAT_MAX)
        return cls.of(
            data, in_float, in_fixed, last_references(data.targets, samples.taught, in_fixed)
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(it, f.name) for it in parts]) for f in fields(cls)))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(getattr(self, it.name)[rows] for it in fields(self)))

    def __len__(self) -> int:
        return len(self.truths)

    def holds(self, spec: ModelSpec, slack: float = 1) -> bool:
        """Whether fixed point is as good as float."""
        if spec.classifies:
            # A step neuron must keep the decision of every row that it was trained on.
            strict = slack == 1 and any(isinstance(layer.function, Step) for layer in spec.layers)
            differing = np.mean(self.in_float != self.in_fixed)
            alike = differing <= (0 if strict else slack * MAX_DISAGREEMENT)
        else:
            noise, error = rms(self.in_fixed - self.in_float), rms(self.in_float - self.truths)
            alike = all(noise <= MAX_ROUNDING_NOISE * error)
        return bool(alike) and self._loses_little(spec, slack, 0)

    def keeps_promise(self, spec: ModelSpec) -> bool:
        """Float fits exact data exactly. No board can, so some errors are too small to matter."""
        floors = 1e-4 * self.truths.std(axis=0) + 1e-6 * np.abs(self.truths).max(axis=0)
        if isinstance(spec.stream, Recurrent):  # A long memory adds up the steps of tanh's table.
            floors += rms(self.in_float - self.truths) + 0.01 * self.truths.std(axis=0)
        return self._loses_little(spec, 2, floors)

    def _loses_little(self, spec: ModelSpec, slack: float, floors: Reals | float) -> bool:
        in_float, in_fixed = (
            score(it, self.truths, spec.classifies) for it in (self.in_float, self.in_fixed)
        )
        if spec.classifies:
            return all(in_float - in_fixed <= slack * _MAX_POINTS_LOST)
        return all(in_fixed <= np.maximum((1 + slack * _MAX_RMSE_GAINED) * in_float, floors))

    def scores(self, spec: ModelSpec, last_is: Baseline | None = None) -> list[Score]:
        """`last_is` names the last answer, if the board has one."""
        return [self._score(spec, i, last_is) for i in range(len(spec.targets))]

    def _score(self, spec: ModelSpec, target: int, last_is: Baseline | None) -> Score:
        def of(answers: Array) -> float:
            return float(f"{score(answers, self.truths, spec.classifies)[target]:.6g}")

        own = {"float_model": of(self.in_float), "fixed_point": of(self.in_fixed)}
        if spec.classifies:
            trivial = {"the commonest class": of(best_constant(self.truths, classifies=True))}
        else:
            trivial = {"a constant": of(self.constant)}
            own["worst"] = float(f"{np.abs(self.in_fixed - self.truths)[:, target].max():.6g}")
        if last_is == "the last value":  # Of noise, the mean is the better forecast.
            own["last_value"] = trivial[last_is] = of(self.last)
        elif last_is:
            trivial = {last_is: of(self.last)}
        name = min(trivial, key=trivial.__getitem__)
        baseline = {} if spec.unsupervised else {"baseline": trivial[name], "baseline_is": name}
        metric = "accuracy" if spec.classifies else "rmse"
        return Score.model_validate(
            {"target": spec.targets[target], "metric": metric} | own | baseline
        )

    def judged(
        self, spec: ModelSpec, last_is: Baseline | None, unseen: bool, tries: int = 1
    ) -> list[Score]:
        """The scores, with whether each beats its baseline. Only `unseen` rows can show that.

        The best of several `tries` on these rows has had as many chances.
        """
        judged = []
        for i, own in enumerate(self.scores(spec, last_is)):
            if own.baseline is not None:
                # With one class to test on, or a target that never moves, there is no contest.
                contest = len(np.unique(self.truths[:, i])) > 1
                verdict = "no better" if contest and not self._leads(spec, own) else "untested"
                if unseen and contest and verdict != "no better":
                    odds = self._chance(spec, i, own.baseline_is == "the last value")
                    verdict = "could be chance" if tries * odds > chance.TOO_LIKELY else "useful"
                own = own.model_copy(update={"verdict": verdict})
            judged.append(own)
        return judged

    def _leads(self, spec: ModelSpec, own: Score) -> bool:
        if not spec.classifies:
            return own.fixed_point < _MAX_SHARE_OF_BASELINE * (own.baseline or 0)
        # Finding a rare class costs some accuracy, so every class counts alike here.
        found = list(recalls(self.in_fixed, self.truths).values())
        return sum(found) / len(found) > 100 / len(found) + _MIN_POINTS_AHEAD

    def _chance(self, spec: ModelSpec, target: int, of_change: bool) -> float:
        """A forecast that is set against the last value has to foresee the change."""
        rows = self[:: len(self) * max(len(spec.labels), 8) // _MAX_JUDGED_VALUES + 1]
        truths, given = (
            (it - of_change * rows.last)[:, target] for it in (rows.truths, rows.in_fixed)
        )
        return (chance.of_classes if spec.classifies else chance.of_quantity)(truths, given)
