"""Set a learner up with a guard and the best rate, and refuse a rate that diverges."""

from decimal import ROUND_DOWN, Context

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.data.subsets import at_most, sample
from neurogen.errors import InputError
from neurogen.fixed import Array, to_reals
from neurogen.heads.classifier import Classifier
from neurogen.ir.interpreter import Interpreter
from neurogen.model.probing import plausible_codes
from neurogen.model.reference import Samples, frozen, replay
from neurogen.model.spec import ModelSpec
from neurogen.rules.guard import UNLEARNED, Guard
from neurogen.training.evaluation.scoring import REPLAYED_ROWS
from neurogen.training.fitting.recurrence import MAX_STEPS
from neurogen.training.options import Options
from neurogen.training.selection.trials import CHECKED_ROWS, learners, try_rates

_DECADE = 1, 1.5, 2, 3, 4, 5, 7
_FINE_RATES = np.array([float(f"{d}e{power}") for power in range(-6, 3) for d in _DECADE])[:-1]
_HARMLESS_ERROR = 0.05
"""A share of a target's spread, or of the labels."""
_AS_GOOD = 1.05
"""Of rates whose regrets are this near the least, the fastest follows drift best."""


def with_rate(
    spec: ModelSpec, data: Dataset, options: Options, tried_on: Dataset | None = None
) -> ModelSpec:
    """Give a learner a rate that is stable on `data`, or refuse the user's if it is not.

    Rates are compared on `tried_on`, which leaves out the rows that the learner is scored on.
    """
    assert spec.rule

    def samples_of(rows: Dataset, every: int = 1) -> Samples:
        rows = spec.framed(at_most(rows, MAX_STEPS)) if spec.frontend else rows
        return Samples.of(spec, spec.encode(rows.inputs)[0], rows.targets, every)

    every = options.reference_every
    samples = samples_of(data, every)
    always = f"{spec.rule.name} diverges on these rows at any rate. Use --learn nlms."
    spec = spec.with_rule(rate=options.rate or 1.0)
    if not options.rate and not spec.head.unsupervised:
        spec = _guarded(spec, samples, every, data.horizon if isinstance(data, Frames) else 0)
    if not spec.rate:
        return spec
    limit = stable_limit(spec, samples.inputs)
    if not options.rate:
        tried = samples_of(tried_on or data)
        spec = _with_best_rate(spec, tried[tried.taught], limit, options)
    if fault := divergence(spec, samples):
        raise InputError(fault if options.rate else always)
    return spec.with_rule(max_rate=_max_rate(_textbook(spec), samples, limit))


def _guarded(spec: ModelSpec, samples: Samples, every: int, horizon: int) -> ModelSpec:
    """Have the rule expect the errors that the model makes on these rows."""
    assert spec.rule
    rows, head = samples[sample(len(samples), 5 * CHECKED_ROWS)], spec.head
    predict = spec.program.functions["predict"]
    outputs = Interpreter(spec.program.state).call(predict, rows.inputs.astype(np.int64))
    errors = to_reals(head.target_codes(rows.targets) - outputs, spec.outputs.frac_bits)
    if isinstance(head, Classifier):
        guard = Guard.of_classes(errors / np.subtract(*head.levels), every)
    else:
        guard = Guard.of_quantities(errors, overlapping=horizon >= every)
    return spec.replace(rule=spec.rule.guarded(guard, spec.layers, head))


def guarded_from_nothing(spec: ModelSpec, spreads: list[float], energy: float) -> ModelSpec:
    """Errors start as large as any quantities' `spreads`. No z.z up to `energy` is slowed."""
    assert spec.rule
    gain = spec.rule.rate * (1 if spec.rule.is_normalised else float(energy))
    unlearned = [UNLEARNED] * len(spec.labels)
    guard = Guard(scales=spreads or None, mistakes=unlearned, untrained=True, calm_gain=gain)
    return spec.replace(rule=spec.rule.guarded(guard, spec.layers, spec.head))


def _textbook(spec: ModelSpec) -> ModelSpec:
    """A rate that a user asks for must hold with no help from a guard."""
    assert spec.rule
    return spec.replace(rule=spec.rule.textbook)


def stable_limit(spec: ModelSpec, inputs: Array) -> float:
    """The rate below which no update on these inputs can make its own error grow."""
    assert spec.rule

    def energy() -> float:
        probe = spec.program.probes["last_inputs"]
        codes = Interpreter().call(probe, inputs[sample(len(inputs), 50_000)].astype(np.int64))
        return float((to_reals(codes, probe.result.frac_bits) ** 2).sum(axis=1).max())

    return spec.rule.stable_limit(spec.layers, energy)


def _with_best_rate(spec: ModelSpec, samples: Samples, limit: float, options: Options) -> ModelSpec:
    assert spec.rule
    rates = spec.rule.rates_to_try(limit)
    pace = options.reference_every, options.horizon
    trials = try_rates(spec.with_rule(rate=rates[0]), samples, np.array(rates), *pace)
    regrets = np.where(np.isfinite(trials.regrets), trials.regrets, np.inf)
    if np.isinf(regrets).all():
        return spec.with_rule(rate=rates[-1])
    best = int(np.argmax(regrets <= _AS_GOOD * regrets.min()))
    return spec.with_rule(rate=rates[best], trial=trials[best])


def check_without_data(spec: ModelSpec) -> None:
    assert spec.rule
    if fault := spec.rule.divergence(spec.layers, None, lambda: _fault_without_data(spec)):
        raise InputError(fault)


def _fault_without_data(spec: ModelSpec) -> str | None:
    """Go by what training found or, where the model does not say, by made-up rows."""
    assert spec.rule
    rule, rate, max_rate = spec.rule.name, spec.rule.rate, spec.rule.max_rate
    if max_rate is None:
        return divergence(_textbook(spec), _made_up_samples(spec), "rows like its own")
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
    results = replay(spec, samples, learners(spec, rates))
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
