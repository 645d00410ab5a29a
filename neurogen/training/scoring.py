"""Scores in float and in fixed point, and whether the two are close enough."""

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.fixed import Array
from neurogen.graph.machine import Machine
from neurogen.model.columns import FLOAT_MAX
from neurogen.model.evaluation import Score
from neurogen.model.frames import Frames, framed
from neurogen.model.reference import Lessons, frozen, replay
from neurogen.model.spec import ModelSpec
from neurogen.networks.activations import Step
from neurogen.training.trained import Trained

REPLAYED_ROWS = 2000
# Half of what is promised, so that the promise also holds on rows we have not seen.
_MOST_POINTS_LOST, _MOST_RMSE_GAINED = 0.25, 0.005
MOST_DISAGREEMENT, MOST_ROUNDING_NOISE = 0.005, 0.08


def rms(errors: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(errors, dtype=np.float64), axis=0)))


def scores_of(spec: ModelSpec, data: Dataset, in_float: Array, in_fixed: Array) -> list[Score]:
    if spec.classifies:
        values = [100 * np.mean(p == data.targets, axis=0) for p in (in_float, in_fixed)]
    else:
        values = [rms(p - data.targets) for p in (in_float, in_fixed)]
    return [
        Score(
            target=target,
            metric="accuracy" if spec.classifies else "rmse",
            float_model=float(f"{float_value:.6g}"),
            fixed_point=float(f"{fixed_value:.6g}"),
        )
        for target, float_value, fixed_value in zip(spec.targets, *values, strict=True)
    ]


def with_last_value(scores: list[Score], frames: Frames) -> list[Score]:
    """Add the score that any forecast must beat."""
    errors = rms(frames.last_targets - frames.targets)
    pairs = zip(scores, errors, strict=True)
    return [score.model_copy(update={"last_value": float(f"{e:.6g}")}) for score, e in pairs]


def _known(data: Dataset, in_float: Array, in_fixed: Array) -> tuple[Dataset, Array, Array]:
    scored = ~np.isnan(data.targets[:, 0])
    return data[scored], in_float[scored], in_fixed[scored]


def _in_units(spec: ModelSpec, results: Array) -> Array:
    values = results if spec.answers_by_class else spec.outputs.decode(results)
    return np.asarray(values >= 1, np.int64) if spec.anomaly else values


def answers(spec: ModelSpec, data: Dataset) -> Array:
    """Return the board's quantities in the user's units, or a column of class indices."""
    return _in_units(spec, frozen(spec, spec.encode(framed(data, spec).inputs)[0]))


def compare_frozen(
    trained: Trained, spec: ModelSpec, data: Dataset, slack: float = 1
) -> tuple[list[Score], bool]:
    """Score both models, and say whether fixed point is as good."""
    both = trained.predict(data.inputs, data.recordings()), answers(spec, data)
    data, in_float, in_fixed = _known(data, *both)
    scores = scores_of(spec, data, in_float, in_fixed)
    if spec.classifies:
        # A step neuron must keep the decision of every row that it was trained on.
        strict = slack == 1 and any(isinstance(layer.function, Step) for layer in spec.layers)
        alike = np.mean(in_float != in_fixed) <= (0 if strict else slack * MOST_DISAGREEMENT)
    else:
        alike = all(rms(in_fixed - in_float) <= MOST_ROUNDING_NOISE * rms(in_float - data.targets))
    return scores, bool(alike) and _as_good(scores, slack, np.zeros(len(scores)))


@np.errstate(over="ignore", invalid="ignore")  # Unlike integers, real weights can run away.
def compare_adapting(spec: ModelSpec, data: Dataset, every: int) -> tuple[list[Score], Array]:
    """Score the learner as it learns, in reals and in integers. Return the latter's answers."""
    data = framed(data[:REPLAYED_ROWS], spec)
    lessons = Lessons.of(spec, spec.encode(data.inputs)[0], data.targets, every)
    in_float = replay(spec, lessons, Machine(spec.program.state, real=True))
    in_fixed = _in_units(spec, replay(spec, lessons))
    if spec.anomaly:
        in_float = 1.0 * (in_float >= 1)
    elif not spec.classifies:
        codes, columns = np.ldexp(in_float, spec.outputs.fraction), spec.outputs.columns
        in_float = codes / [c.gain for c in columns] + [c.origin for c in columns]
    if not (np.abs(in_float) < FLOAT_MAX).all():
        return [], in_fixed
    return scores_of(spec, *_known(data, in_float, in_fixed)), in_fixed


def _as_good(scores: list[Score], slack: float, floors: Array) -> bool:
    """`floors` are errors too small to matter, one for each target."""
    return all(
        score.float_model - score.fixed_point <= slack * _MOST_POINTS_LOST
        if score.metric == "accuracy"
        else score.fixed_point <= max((1 + slack * _MOST_RMSE_GAINED) * score.float_model, floor)
        for score, floor in zip(scores, floors, strict=True)
    )


def falls_short(scores: list[Score], data: Dataset) -> bool:
    """Whether fixed point breaks its promise. Float fits exact data exactly; no board can."""
    floors = 1e-4 * data.targets.std(axis=0) + 1e-6 * np.abs(data.targets).max(axis=0)
    return not _as_good(scores, 2, floors)
