"""Choose the learning rate, by replaying the training rows at many rates at once."""

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Array, to_reals
from neurogen.graph.machine import Machine
from neurogen.model.frames import framed
from neurogen.model.reference import Lessons, replay
from neurogen.model.spec import ModelSpec
from neurogen.networks.filters import Taps
from neurogen.networks.rate import MIN_RATE
from neurogen.networks.rules import BY_DISTANCE, NORMALISED
from neurogen.training.holdout import sample
from neurogen.training.options import Options
from neurogen.training.recurrence import MOST_STEPS
from neurogen.training.scoring import REPLAYED_ROWS
from neurogen.training.sequences import at_most

_RATES = np.array(
    [float(f"{digit}e{power}") for power in range(0, -7, -1) for digit in (5, 3, 2, 1)]
)
_TRIED = 10
_MOST_EXTRA_ERROR = 1.02
_MOST_POINTS_LOST = 0.3
_BURST, _CHECKS, CHECKED_ROWS = 20, 8, 1000


def with_rate(
    spec: ModelSpec, data: Dataset, options: Options, tried_on: Dataset | None = None
) -> ModelSpec:
    """Give a learner a rate that is stable on `data`, or refuse the user's if it is not.

    Rates are compared on `tried_on`, which leaves out the rows that the learner is scored on.
    """
    assert spec.learning

    def lessons_of(rows: Dataset) -> Lessons:
        rows = framed(at_most(rows, MOST_STEPS), spec) if spec.stream else rows
        return Lessons.of(spec, spec.encode(rows.inputs)[0], rows.targets, options.reference_every)

    lessons, rate = lessons_of(data), options.rate or 1.0
    if spec.program.rate and not options.rate:
        rate = choose_rate(spec, lessons_of(tried_on or data), stable_limit(spec, lessons.inputs))
    spec = spec.replace(learning=spec.learning.model_copy(update={"rate": rate}))
    if fault := divergence(spec, lessons):
        raise InputError(fault)
    return spec


def stable_limit(spec: ModelSpec, inputs: Array) -> float:
    """The rate below which no update on these inputs can make its own error grow."""
    assert spec.learning
    limit = 2.0
    if (
        spec.learning.rule in (*NORMALISED, "perceptron", *BY_DISTANCE)
        or spec.learning.adapt == "bias"
    ):
        return limit
    if spec.learning.rule in ("delta", "backprop"):
        limit /= spec.layers[-1].function.steepest ** 2
    features = spec.program.probes["features"]
    codes = Machine().call(features, inputs[sample(len(inputs), 50_000)].astype(np.int64))
    return limit / float(1 + (to_reals(codes, features.result.fraction) ** 2).sum(axis=1).max())


@np.errstate(all="ignore")  # The fastest rates may overflow.
def choose_rate(spec: ModelSpec, lessons: Lessons, limit: float) -> float:
    """Take the fastest rate that costs next to nothing, since drift is why a learner exists.

    A quarter of the stable limit leaves room for inputs twice as far out as any seen.
    """
    rates = _RATES[limit / 4 >= _RATES][:_TRIED]
    if not len(rates):
        return MIN_RATE
    if spec.classifies:
        harmless = _points_lost(spec, lessons, rates) <= _MOST_POINTS_LOST
    else:
        recent = lessons[-REPLAYED_ROWS:]
        targets = to_reals(recent.targets, spec.outputs.fraction)
        outputs = replay(spec, recent, _machine(spec, rates))
        errors = np.sqrt(np.mean((outputs - targets[:, None]) ** 2, axis=(0, 2)))
        harmless = errors <= _MOST_EXTRA_ERROR * errors.min(where=errors >= 0, initial=1e30)
    return float(rates[harmless.argmax() if harmless.any() else -1])


def divergence(spec: ModelSpec, lessons: Lessons) -> str | None:
    """Describe how the learner's rate fails on these rows, if it does."""
    assert spec.learning
    if spec.filter:
        return _overshoot(spec, lessons.inputs)
    rate, limit = spec.learning.rate, stable_limit(spec, lessons.inputs)
    # Through several layers there is no simple limit, so backprop is always tried.
    if (
        not spec.program.rate
        or spec.unsupervised
        or (rate < limit and spec.learning.rule != "backprop")
    ):
        return None
    # Past the limit some updates overshoot, but the others may still make up for them.
    taught = lessons[lessons.taught]
    if not len(taught):
        return None
    rows = min(max(len(taught), REPLAYED_ROWS), 10 * REPLAYED_ROWS)
    taught = taught[np.arange(rows) % len(taught)]
    with np.errstate(all="ignore"):
        outputs = replay(spec, taught, _machine(spec, np.array([rate, 0.0])))
        if spec.classifies:
            errors = np.mean(outputs != taught.targets[:, None], axis=(0, 2)) + 0.01
        else:
            targets = to_reals(taught.targets, spec.outputs.fraction)
            errors = np.sqrt(np.mean((outputs - targets[:, None]) ** 2, axis=(0, 2))) + 0.001
    if errors[0] <= 2 * errors[1]:
        return None
    advice = f"Rates below {limit:.2g} are stable" if rate >= limit else "Lower it"
    return (
        f"{spec.learning.rule} diverges at --rate {rate:g}: on these rows it does far worse than "
        f"not learning. {advice}, or leave --rate out."
    )


def _overshoot(spec: ModelSpec, samples: Array) -> str | None:
    assert spec.learning
    if not isinstance(spec.filter, Taps) or spec.learning.rule != "lms":
        return None
    limit = 2 / (spec.terms * np.mean(to_reals(samples, 15) ** 2) + 1e-30)
    if spec.learning.rate < limit:
        return None
    return f"lms diverges on a reference this loud. Use nlms, or a --rate well below {limit:.2g}."


def _machine(spec: ModelSpec, rates: Array) -> Machine:
    """A learner in real numbers for each rate."""
    machine = Machine(spec.program.state, real=True)
    for field, start in machine.memory.items():
        repeated = np.broadcast_to(start, (len(rates), *start.shape))
        machine.memory[field] = (
            rates[:, None] if spec.program.rate and field is spec.program.rate.field else repeated
        )
    return machine


def _points_lost(spec: ModelSpec, lessons: Lessons, rates: Array) -> Array:
    """The most accuracy that correct lessons cost, in the log's order or a class at a time."""
    lessons = Lessons(lessons.inputs, lessons.targets, np.ones(len(lessons), bool))
    exam = lessons[sample(len(lessons), CHECKED_ROWS)]
    questions = to_reals(exam.inputs, spec.inputs.fraction)[:, None]

    def accuracy(machine: Machine) -> Array:
        answers = machine.call(spec.program.functions["learner_classify"], questions)
        return np.asarray(100 * np.mean(answers[..., 0] == exam.targets, axis=0))

    machine = _machine(spec, rates)
    before, after = accuracy(machine), []
    for part in np.array_split(np.arange(2 * REPLAYED_ROWS) % len(lessons), _CHECKS):
        replay(spec, lessons[part], machine)
        after.append(accuracy(machine))
    for label in np.unique(lessons.targets)[:_BURST]:
        members = np.flatnonzero(lessons.targets == label)
        for burst in (members[:_BURST], members[sample(len(members), _BURST)]):
            machine = _machine(spec, rates)
            replay(spec, lessons[burst], machine)
            after.append(accuracy(machine))
    return np.asarray(before - np.min(after, axis=0))
