"""Try a learner at many rates at once, in real numbers: as things are, and after a change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from neurogen.data.subsets import sample
from neurogen.fixed import Array, Reals, to_codes, to_reals
from neurogen.ir.interpreter import Interpreter
from neurogen.metrics.evaluation import Trial
from neurogen.metrics.rmse import rms
from neurogen.model.reference import Samples, replay
from neurogen.model.spec import ModelSpec
from neurogen.model.turns import Turns
from neurogen.rules.guard import PATIENCE
from neurogen.training.evaluation.scoring import REPLAYED_ROWS

CHECKED_ROWS = 1000
_CHECKS = np.array([3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000, REPLAYED_ROWS])
"""The numbers of references after which recovery is checked."""
_RECOVERED = 0.8
"""The share of a change that a learner must have made up for."""
_SHIFT, _REFERENCES_PER_SHIFT = 3, 4000
"""A quantity's change, in multiples of its RMSE, and how often one is expected."""
_HARMLESS_RATIO = 1.25
"""What a glitch may do to the RMSE."""
_GLITCHES, _GLITCH_ROWS, _GLITCH_SPREADS = 48, 3, (-4, 6, -9, 14, -24, 48)
_BURST, _STAGES = 20, np.linspace(0, REPLAYED_ROWS, 9, dtype=int)
_HARMLESS, _HARMLESS_IF_WRONG, _SLOW = 0.15, 1.5, 10
"""In points of accuracy: what right labels may cost, wrong ones, and the wait for recovery."""


@dataclass(frozen=True)
class Trials:
    """Each array has an element for each rate."""

    costs: Reals
    """Of learning when nothing changes."""
    recovered: Array
    """Whether it had, with a row for each check."""
    regrets: Reals
    """The cost and the wait for recovery, weighed together. The least is the best."""

    def __getitem__(self, index: int) -> Trial:
        counts = _CHECKS[self.recovered[:, index]].tolist()
        cost = round(float(self.costs[index]), 2)
        return Trial(cost=cost, recovers_in=min(counts, default=None), tried=REPLAYED_ROWS)


def learners(spec: ModelSpec, rates: Array) -> Interpreter:
    """A learner in real numbers for each rate."""
    interpreter = Interpreter(spec.program.state, real=True)
    for field, start in interpreter.memory.items():
        interpreter.memory[field] = np.broadcast_to(start, (len(rates), *start.shape))
    if spec.rate:
        interpreter.memory[spec.rate.field] = rates[:, None]
    return interpreter


@np.errstate(all="ignore")  # The fastest rates may overflow.
def try_rates(spec: ModelSpec, log: Samples, rates: Array, every: int, horizon: int) -> Trials:
    """References come with one row in `every`. The rarer they are, the more a wait costs."""
    latest = log[-REPLAYED_ROWS * every :]
    # Every row gets its turn, in passes that each take the log at the references' spacing.
    spaced = latest[np.argsort(np.arange(len(latest)) % every, kind="stable")[:REPLAYED_ROWS]]
    if spec.labels:
        return _of_classes(spec, log, spaced, rates, every)
    return _of_quantities(spec, spaced, rates, every, horizon)


def _of_quantities(
    spec: ModelSpec, rows: Samples, rates: Array, every: int, horizon: int
) -> Trials:
    """The change is an offset in the references.

    Forecasts within a `horizon` share their errors, so learning too soon would favour fast rates.
    """
    bits, rates = spec.outputs.frac_bits, np.r_[0, rates]
    repeated = _repeated(rows)
    turns = Turns.at(np.arange(len(repeated)) * every, horizon, repeated.taught)

    def answers(samples: Samples) -> Array:
        results = replay(spec, turns.through(samples), learners(spec, rates))
        return np.asarray(results[turns.answers])

    steady = answers(repeated)
    errors = rms(steady[: len(rows)] - to_reals(rows.targets, bits)[:, None])
    unit = np.maximum(errors[0], 2.0**-bits)
    shift = to_codes(_SHIFT * unit, bits)
    shifted = replace(repeated, targets=repeated.targets + shift)
    followed = (answers(shifted) - steady) / to_reals(shift, bits)
    lags = np.mean((1 - followed[:, 1:]) ** 2, axis=2)
    excess = np.mean((errors[1:] / unit) ** 2, axis=1)
    waits = _SHIFT**2 * lags.sum(axis=0) * math.sqrt(every) / _REFERENCES_PER_SHIFT
    # Each check looks at the next few answers, since any one may be lucky.
    left = np.sqrt([lags[min(it, len(lags) - 10) :][:10].mean(axis=0) for it in _CHECKS])
    harm = np.maximum(_after_glitches(spec, rows, rates[1:], unit) / _HARMLESS_RATIO**2, 1)
    return Trials(100 * (np.sqrt(excess) - 1), left <= 1 - _RECOVERED, (excess + waits) * harm)


def _after_glitches(spec: ModelSpec, rows: Samples, rates: Array, rmse: Reals) -> Reals:
    """The squared error, in `rmse`, after the worst of them."""
    predict = spec.program.functions["learner_predict"]
    inputs = to_reals(_test_set(spec, rows).inputs, spec.inputs.frac_bits)[:, None]
    before, moves = learners(spec, rates).call(predict, inputs), []
    for glitch in _glitches(spec, rows):
        replay(spec, glitch, learner := learners(spec, rates))
        moves.append(np.mean(((learner.call(predict, inputs) - before) / rmse) ** 2, axis=(0, 2)))
    return np.asarray(1 + np.max(moves, axis=0))


def _of_classes(spec: ModelSpec, log: Samples, rows: Samples, rates: Array, every: int) -> Trials:
    """The change is that the two commonest classes swap their labels."""
    test_set, count = _test_set(spec, log), len(spec.labels)
    questions = to_reals(test_set.inputs, spec.inputs.frac_bits)[:, None]
    classify, same = spec.program.functions["learner_classify"], np.arange(count)

    def accuracies(taught: Samples, checks: Array, truths: Array = test_set.targets) -> Reals:
        """After each of those numbers of samples."""
        interpreter, found = learners(spec, rates), []
        for part in np.split(np.arange(checks[-1]), checks[:-1]):
            if len(part):
                replay(spec, taught[part], interpreter)
            found.append(100 * np.mean(interpreter.call(classify, questions)[..., 0] == truths, 0))
        return np.array(found)

    def after(taught: Samples, labels: Array) -> Reals:
        return accuracies(_relabelled(taught, labels), np.array([len(taught)])).ravel()

    before, *later = accuracies(_repeated(rows), _STAGES)
    costs = before - np.mean(later, axis=0)
    classes = [log[log.targets[:, 0] == it] for it in np.unique(log.targets)[:_BURST]]
    bursts = [after(it[:_BURST:every], same) for it in classes]
    bursts += [after(it[sample(len(it), _BURST)][::every], same) for it in classes]
    wrong = [after(it[: PATIENCE - 1], np.roll(same, by)) for it in classes for by in (1, -1)]
    wrong += [after(it, same) for it in _glitches(spec, log)]

    swap, pair = same.copy(), np.argsort(np.bincount(log.targets[:, 0], minlength=count))[-2:]
    swap[pair] = pair[::-1]
    shuffled = log[np.random.default_rng(0).integers(len(log), size=REPLAYED_ROWS)]
    changed = accuracies(_relabelled(shuffled, swap), np.r_[0, _CHECKS], swap[test_set.targets])
    lost, lags = before - changed[0], before - changed[1:]

    one_row = 100 / len(test_set)
    # The worst moment costs about twice the mean. A model that often errs can spare more.
    harm = np.maximum(2 * costs, before - np.min(bursts, axis=0))
    harm /= max(_HARMLESS * min(every, _BURST), (100 - before[0]) ** 2 / 100, one_row)
    harm = np.maximum(harm, (before - np.min(wrong, axis=0)) / max(_HARMLESS_IF_WRONG, one_row))
    # What counts is the accuracy that is still missing 100 to 2,000 rows after the change.
    elapsed = _CHECKS * min(every, _BURST)
    waits = lags[(elapsed >= 100) & (elapsed <= REPLAYED_ROWS)].mean(axis=0)
    waits = np.maximum(waits, max(1.2 * waits.min(), 0))  # Any closer to the best is luck.
    regrets = _at_least_slower_ones(np.maximum(harm, 1)) + waits / _SLOW
    return Trials(costs, lags <= (1 - _RECOVERED) * lost, regrets)


def _test_set(spec: ModelSpec, rows: Samples) -> Samples:
    """Fewer rows for a large network, since each trial scores them all."""
    return rows[sample(len(rows), min(max(2_000_000 // spec.terms, 200), CHECKED_ROWS))]


def _glitches(spec: ModelSpec, rows: Samples) -> Iterator[Samples]:
    """A few rows on end, in which one input is far out."""
    random, tensor = np.random.default_rng(0), spec.inputs
    means, spreads = rows.inputs.mean(axis=0), rows.inputs.std(axis=0)
    cases = list(product(range(len(means)), _GLITCH_SPREADS))
    for column, far in (cases[it] for it in np.resize(random.permutation(len(cases)), _GLITCHES)):
        glitch = rows[(random.integers(len(rows)) + np.arange(_GLITCH_ROWS)) % len(rows)]
        value = means[column] + far * spreads[column]
        glitch.inputs[:, column] = np.clip(value, tensor.low, tensor.high)
        yield glitch


def _at_least_slower_ones(harm: Reals) -> Reals:
    """If a rate did less harm than a slower one, it was lucky."""
    return np.asarray(np.maximum.accumulate(harm[::-1])[::-1])


def _repeated(rows: Samples) -> Samples:
    return rows[np.arange(REPLAYED_ROWS) % len(rows)]


def _relabelled(rows: Samples, labels: Array) -> Samples:
    return replace(rows, targets=labels[rows.targets])
