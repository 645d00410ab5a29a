"""Choose the learning rate, by replaying the training rows at many rates at once.

A rate that diverges is refused.
"""

from decimal import ROUND_DOWN, Context

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import at_most, sample
from neurogen.errors import InputError
from neurogen.fixed import Array, clamp, to_reals
from neurogen.ir.interpreter import Interpreter
from neurogen.limits import MIN_RATE
from neurogen.model.probing import plausible_codes
from neurogen.model.reference import Samples, frozen, replay
from neurogen.model.spec import ModelSpec
from neurogen.rules.filtering import Filtering
from neurogen.training.evaluation.scoring import REPLAYED_ROWS
from neurogen.training.fitting.recurrence import MAX_STEPS
from neurogen.training.options import Options

_RATES = np.array([float(f"{d}e{power}") for power in range(0, -7, -1) for d in (5, 3, 2, 1)])
_DECADE = 1, 1.5, 2, 3, 4, 5, 7
_FINE_RATES = np.array([float(f"{d}e{power}") for power in range(-6, 3) for d in _DECADE])[:-1]
_NOISE, _HARMLESS_ERROR = 0.1, 0.05
"""Shares of a target's spread, or of the labels."""
_LOUD_RMS = 0.25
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
    """Go by what training found or, where the model does not say, by made-up rows."""
    assert spec.rule
    rule, rate, max_rate = spec.rule.name, spec.rule.rate, spec.rule.max_rate
    fault = None
    if isinstance(spec.rule, Filtering):
        signal = "a reference of a quarter of full scale"
        fault = spec.rule.overshoot(spec.layers[-1], _LOUD_RMS**2, signal)
    elif max_rate is None:
        fault = divergence(spec, _made_up_samples(spec), "rows like its own")
    elif rate > max_rate:
        fault = (
            f"{rule} diverges at --rate {rate:g}, or comes close to it, on the rows that it was "
            f"trained on. Use at most {max_rate:g}, or leave --rate out."
        )
    if fault:
        raise InputError(fault)


def _made_up_samples(spec: ModelSpec) -> Samples:
    """The targets are the model's own answers: quantities with noise, or its surer classes."""
    inputs, tensor = plausible_codes(spec, 2 * REPLAYED_ROWS), spec.outputs
    targets = Interpreter(spec.program.state).call(spec.program.functions["predict"], inputs)
    if spec.labels:  # Made-up rows crowd the borders between classes, as real ones do not.
        sureness = np.abs(targets - np.mean(spec.head.target_codes(np.array([-1])))).min(axis=1)
        inputs = inputs[sureness >= np.median(sureness)]
        targets = np.maximum(frozen(spec, inputs), 0)
    else:
        noise = np.random.default_rng(1).normal(0, _NOISE * 2.0**tensor.frac_bits, targets.shape)
        targets = clamp(targets + noise.astype(np.int64), tensor.low, tensor.high)
    return Samples(inputs, targets, np.ones(len(inputs), bool))


def divergence(spec: ModelSpec, samples: Samples, rows: str = "these rows") -> str | None:
    """Describe how the learner's rate fails on these rows, if it does."""
    assert spec.rule
    if not spec.rate or not samples.taught.any():
        return None
    if isinstance(spec.rule, Filtering):
        power = float(np.mean(to_reals(samples.inputs, 15) ** 2))
        return spec.rule.overshoot(spec.layers[-1], power, "a reference this loud")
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
    spread = 1 if spec.labels else to_reals(taught.targets, spec.outputs.frac_bits).std(0).max()
    return np.asarray(errors[1:] <= 2 * errors[0] + _HARMLESS_ERROR * (spread or 1))


def _errors(spec: ModelSpec, samples: Samples, rates: Array) -> Array:
    """While learning at each rate: the share of classes that are wrong, or the RMS error."""
    outputs, targets = replay(spec, samples, _interpreter(spec, rates)), samples.targets[:, None]
    if spec.labels:
        return np.asarray(np.mean(outputs != targets, axis=(0, 2)))
    misses = outputs - to_reals(targets, spec.outputs.frac_bits)
    return np.asarray(np.sqrt(np.mean(misses**2, axis=(0, 2))))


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
    """The most accuracy that correct lessons cost, in the log's order or a class at a time."""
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
