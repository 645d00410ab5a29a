"""Choose the learning rate, by replaying the training rows at many rates at once.

A rate that diverges is refused.
"""

from decimal import ROUND_DOWN, Context

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import at_most, sample
from neurogen.errors import InputError
from neurogen.fixed import Array, to_reals
from neurogen.ir.interpreter import Interpreter
from neurogen.limits import MIN_RATE
from neurogen.model.probing import plausible_codes
from neurogen.model.reference import Samples, frozen, replay
from neurogen.model.spec import ModelSpec
from neurogen.training.evaluation.scoring import REPLAYED_ROWS
from neurogen.training.fitting.recurrence import MAX_STEPS
from neurogen.training.options import Options

_RATES = np.array([float(f"{d}e{power}") for power in range(0, -7, -1) for d in (5, 3, 2, 1)])
_DECADE = 1, 1.5, 2, 3, 4, 5, 7
_FINE_RATES = np.array([float(f"{d}e{power}") for power in range(-6, 3) for d in _DECADE])[:-1]
_HARMLESS_ERROR = 0.05
"""A share of a target's spread, or of the labels."""
_TRIED = 10
_MAX_EXTRA_ERROR = 1.02
_MAX_POINTS_LOST = 0.3
_BURST, _CHECKS, CHECKED_ROWS = 20, 8, 1000


def with_rate(
    spec: ModelSpec, data: Dataset, options: Options, tried_on: Dataset | None = None
) -> ModelSpec:
    """Give a learner a rate that is stable on `data`, or refuse the user's if it is not.

    Rates are compared on `tried_on`, which leaves out the rows that the learner is scored on.
    """
    assert spec.rule

    def samples_of(rows: Dataset) -> Samples:
        rows = spec.framed(at_most(rows, MAX_STEPS)) if spec.frontend else rows
        return Samples.of(spec, spec.encode(rows.inputs)[0], rows.targets, options.reference_every)

    samples, rate = samples_of(data), options.rate or 1.0
    if not spec.rate:
        return spec.with_rule(rate=rate)
    limit = stable_limit(spec, samples.inputs)
    if not options.rate:
        rate = choose_rate(spec, samples_of(tried_on or data), limit)
    always = f"{spec.rule.name} diverges on these rows at any rate. Use --learn nlms."
    if fault := divergence(spec := spec.with_rule(rate=rate), samples):
        raise InputError(fault if options.rate else always)
    return spec.with_rule(max_rate=_max_rate(spec, samples, limit))


def stable_limit(spec: ModelSpec, inputs: Array) -> float:
    """The rate below which no update on these inputs can make its own error grow."""
    assert spec.rule

    def energy() -> float:
        probe = spec.program.probes["last_inputs"]
        codes = Interpreter().call(probe, inputs[sample(len(inputs), 50_000)].astype(np.int64))
        return float((to_reals(codes, probe.result.frac_bits) ** 2).sum(axis=1).max())

    return spec.rule.stable_limit(spec.layers, energy)


@np.errstate(all="ignore")  # The fastest rates may overflow.
def choose_rate(spec: ModelSpec, samples: Samples, limit: float) -> float:
    """Take the fastest rate that costs next to nothing, since drift is why a learner exists.

    A quarter of the stable limit leaves room for inputs twice as far out as any seen.
    """
    rates = _RATES[limit / 4 >= _RATES][:_TRIED]
    if not len(rates):
        return MIN_RATE
    if spec.labels:
        harmless = _points_lost(spec, samples, rates) <= _MAX_POINTS_LOST
    else:
        errors = _errors(spec, samples[-REPLAYED_ROWS:], rates)
        harmless = errors <= _MAX_EXTRA_ERROR * errors.min(where=errors >= 0, initial=1e30)
    return float(rates[harmless.argmax() if harmless.any() else -1])


def check_without_data(spec: ModelSpec) -> None:
    assert spec.rule
    if fault := spec.rule.divergence(spec.layers, None, lambda: _fault_without_data(spec)):
        raise InputError(fault)


def _fault_without_data(spec: ModelSpec) -> str | None:
    """Go by what training found or, where the model does not say, by made-up rows."""
    assert spec.rule
    rule, rate, max_rate = spec.rule.name, spec.rule.rate, spec.rule.max_rate
    if max_rate is None:
        return divergence(spec, _made_up_samples(spec), "rows like its own")
    if rate <= max_rate:
        return None
    return (
        f"{rule} diverges at --rate {rate:g}, or comes close to it, on the rows that it was "
        f"trained on. Use at most {max_rate:g}, or leave --rate out."
    )


def _made_up_samples(spec: ModelSpec) -> Samples:
    inputs = plausible_codes(spec, 2 * REPLAYED_ROWS)
    outputs = Interpreter(spec.program.state).call(spec.program.functions["predict"], inputs)
    likely, truths = spec.head.made_up_truths(outputs, frozen(spec, inputs))
    return Samples(inputs, truths, np.ones(len(inputs), bool))[likely]


def divergence(spec: ModelSpec, samples: Samples, rows: str = "these rows") -> str | None:
    """Describe how the learner's rate fails on these rows, if it does."""
    assert spec.rule
    if not spec.rate or not samples.taught.any():
        return None
    return spec.rule.divergence(spec.layers, samples.inputs, lambda: _by_trial(spec, samples, rows))


def _by_trial(spec: ModelSpec, samples: Samples, rows: str) -> str | None:
    assert spec.rule
    rule, rate, limit = spec.rule.name, spec.rule.rate, stable_limit(spec, samples.inputs)
    if rate < spec.rule.surely_stable_below(limit):
        return None
    # Past the limit some updates overshoot, but the others may still make up for them.
    judged = not spec.head.unsupervised
    if judged and _converges(spec, samples, np.array([rate]), 10 * REPLAYED_ROWS)[0]:
        return None
    advice = f"Rates below {_rounded_down(limit):g} are stable" if rate >= limit else "Lower it"
    return (
        f"{rule} diverges at --rate {rate:g}: on {rows} it does far worse than not learning. "
        f"{advice}, or leave --rate out."
    )


@np.errstate(all="ignore")
def _converges(spec: ModelSpec, samples: Samples, rates: Array, max_rows: int) -> Array:
    """For each rate, whether learning does not do far worse than not learning."""
    taught = samples[samples.taught]
    taught = taught[np.arange(min(max(len(taught), REPLAYED_ROWS), max_rows)) % len(taught)]
    errors = _errors(spec, taught, np.r_[0.0, rates])
    spread = spec.head.spread(to_reals(taught.targets, spec.outputs.frac_bits)).max()
    return np.asarray(errors[1:] <= 2 * errors[0] + _HARMLESS_ERROR * (spread or 1))


def _errors(spec: ModelSpec, samples: Samples, rates: Array) -> Array:
    results = replay(spec, samples, _interpreter(spec, rates))
    return spec.head.learning_errors(results, samples.targets[:, None])


def _max_rate(spec: ModelSpec, samples: Samples, limit: float) -> float | None:
    """The last rate before the first that diverges, for commands that have no rows."""
    assert spec.rule
    rule, rate = spec.rule, spec.rule.rate
    same_on_any_rows = spec.head.unsupervised or (rule.is_normalised and not spec.labels)
    if same_on_any_rows or not samples.taught.any():
        return None
    sure = max(rate, _rounded_down(0.999 * rule.surely_stable_below(limit)))
    rates = _FINE_RATES[sure < _FINE_RATES]
    taught = samples[samples.taught]
    taught = taught[sample(len(taught), REPLAYED_ROWS)]
    holds = np.logical_and.accumulate(_converges(spec, taught, rates, REPLAYED_ROWS))
    return float(rates[holds].max(initial=sure))


def _rounded_down(rate: float) -> float:
    return float(Context(2, ROUND_DOWN).create_decimal(repr(rate)))


def _interpreter(spec: ModelSpec, rates: Array) -> Interpreter:
    """A learner in real numbers for each rate."""
    interpreter = Interpreter(spec.program.state, real=True)
    for field, start in interpreter.memory.items():
        interpreter.memory[field] = np.broadcast_to(start, (len(rates), *start.shape))
    if spec.rate:
        interpreter.memory[spec.rate.field] = rates[:, None]
    return interpreter


def _points_lost(spec: ModelSpec, samples: Samples, rates: Array) -> Array:
    """The most accuracy that correct samples cost, in the log's order or a class at a time."""
    samples = Samples(samples.inputs, samples.targets, np.ones(len(samples), bool))
    test_set = samples[sample(len(samples), CHECKED_ROWS)]
    questions = to_reals(test_set.inputs, spec.inputs.frac_bits)[:, None]

    def accuracy(interpreter: Interpreter) -> Array:
        answers = interpreter.call(spec.program.functions["learner_classify"], questions)
        return np.asarray(100 * np.mean(answers[..., 0] == test_set.targets, axis=0))

    interpreter = _interpreter(spec, rates)
    before, after = accuracy(interpreter), []
    for part in np.array_split(np.arange(2 * REPLAYED_ROWS) % len(samples), _CHECKS):
        replay(spec, samples[part], interpreter)
        after.append(accuracy(interpreter))
    for label in np.unique(samples.targets)[:_BURST]:
        members = np.flatnonzero(samples.targets == label)
        for burst in (members[:_BURST], members[sample(len(members), _BURST)]):
            interpreter = _interpreter(spec, rates)
            replay(spec, samples[burst], interpreter)
            after.append(accuracy(interpreter))
    return np.asarray(before - np.min(after, axis=0))
