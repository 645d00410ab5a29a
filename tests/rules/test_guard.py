"""Learners that are set up by default shrug off wrong samples, and follow a change that lasts."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import classes, dataset, quantities, samples, save

import neurogen
from neurogen import Model, Options
from neurogen.fixed import INT16
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.model import state
from neurogen.model.reference import Samples, recalibrated, replay
from neurogen.rules.guard import PATIENCE, ErrorGuard
from neurogen.training.pipeline import train
from neurogen.verifying.native import compiled_replay

NUMBERS, CLASSES = quantities(inputs=5), classes()
FOR_NUMBERS = {
    "nlms": Options(learn="nlms"),
    "lms": Options(learn="lms"),
    "bias": Options(adapt="bias"),
    "backprop": Options(learn="backprop", hidden=[4]),
}
FOR_CLASSES = {
    "softmax": Options(learn="nlms"),
    "perceptron": Options(learn="perceptron", rule="perceptron"),
    "madaline": Options(learn="madaline", hidden=[6], epochs=10),
}


@cache
def trained(name):
    data = NUMBERS if name in FOR_NUMBERS else CLASSES
    return train(data, (FOR_NUMBERS | FOR_CLASSES)[name]).spec


def textbook(spec, rate=None):
    return spec.replace(rule=spec.rule.textbook.replace(rate=rate or spec.rule.rate))


def score(spec, taught, test, learner=None):
    """The accuracy or RMSE after being taught."""
    learner = learner or Interpreter(spec.program.state)
    if len(taught):
        replay(spec, samples(spec, taught), learner)
    function = spec.program.functions[spec.current(spec.head.result)]
    answers = spec.head.answers(learner.call(function, samples(spec, test).inputs))
    return spec.head.metric.score(answers, test.targets)[0]


def glitched(data, column, value):
    inputs = data.inputs.copy()
    inputs[:, column] = value
    return replace(data, inputs=inputs)


def relabelled(data):
    return replace(data, targets=(data.targets + 1) % len(data.labels))


def test_the_bounded_error_is_that_of_a_plain_float_version():
    error = Parameter("error", 1, 10, INT16)
    guard = ErrorGuard(error, [0.1])
    function = Function("guard", (error,), guard.error, (guard.error, *guard.writes))
    learner, scale, streak, believed = Interpreter(guard.state), 0.1, 0, 0
    random = np.random.default_rng(0)
    sizes = np.repeat(random.choice([0.1, 0.1, 0.1, 0.5, 8], 60), random.integers(1, 12, 60))
    for code in np.rint(1024 * sizes * random.uniform(0.5, 1, len(sizes))).astype(int):
        size, limit = code / 1024, 4 * scale
        trusted = size < limit or streak >= PATIENCE
        sign = random.choice([-1, 1])
        expected = sign * (size if trusted else max(2 * limit - size, limit / 8))
        assert learner.call(function, np.array([sign * code]))[0] / 1024 == pytest.approx(
            expected, abs=0.02
        )
        scale += (size - scale) / 8 if trusted else 0 if streak else (limit - scale) / 8
        believed += streak >= PATIENCE and size >= limit
        streak = streak + 1 if size >= limit else 0
    assert believed


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_typos_are_shrugged_off_from_the_first_sample(name):
    spec = trained(name)
    before = score(spec, NUMBERS[:0], NUMBERS)
    for count in (1, PATIENCE):
        typos = replace(NUMBERS[:count], targets=10 * NUMBERS.targets[:count])
        assert score(spec, typos, NUMBERS) < 1.3 * before
        assert score(textbook(spec), typos, NUMBERS) > 3 * before


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_wrong_inputs_are_shrugged_off(name):
    spec = trained(name)
    before = score(spec, NUMBERS[:0], NUMBERS)
    for column in range(5):
        for value in (-127, 1e9):
            assert score(spec, glitched(NUMBERS[:3], column, value), NUMBERS) < 1.3 * before


def test_a_wild_input_that_the_answer_ignores_does_not_throw_the_weights():
    data = dataset(np.c_[NUMBERS.inputs, 900 + np.arange(300) % 7], NUMBERS.targets)
    spec = train(data, Options(learn="lms")).spec
    before, stuck = score(spec, data[:0], data), glitched(data, 5, 840)
    assert score(spec, stuck[:3], data) < 1.3 * before < score(textbook(spec), stuck[:3], data)
    assert score(spec, stuck, stuck) < 2 * before


@pytest.mark.parametrize("name", FOR_NUMBERS)
@pytest.mark.parametrize("size", [6, 100])
def test_a_step_that_lasts_is_followed_about_as_fast_as_with_no_guard(name, size):
    spec = trained(name)
    before = score(spec, NUMBERS[:0], NUMBERS)
    moved = replace(NUMBERS, targets=NUMBERS.targets + size * before)
    assert score(spec, moved[:40], moved) < 1.5 * score(textbook(spec), moved[:40], moved)
    assert score(spec, moved, moved) < 1.5 * before


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_three_references_make_up_for_a_new_sensor_after_recalibrating(name):
    spec = trained(name)
    replaced = replace(NUMBERS, inputs=NUMBERS.inputs + NUMBERS.inputs.std(axis=0) * np.eye(5)[1])
    wrong = score(spec, replaced[:3], replaced)
    assert score(spec, replaced[:3], replaced, recalibrated(spec)) < wrong / 2


@pytest.mark.parametrize("name", FOR_CLASSES)
def test_wrong_labels_and_glitches_are_shrugged_off_and_new_labels_learned(name):
    spec = trained(name)
    before = score(spec, CLASSES[:0], CLASSES)
    for label in range(3):
        rows = CLASSES[CLASSES.targets[:, 0] == label][:3]
        for wrong in (relabelled(rows), *(glitched(rows, it, -127) for it in range(4))):
            assert score(spec, wrong, CLASSES) > before - 2
    changed = relabelled(CLASSES)
    assert score(spec, changed[np.arange(900) % 300], changed) > before - 5


def test_a_few_of_each_class_in_turn_make_up_for_a_new_sensor_after_recalibrating():
    spec = trained("softmax")
    order = np.ravel([np.flatnonzero(CLASSES.targets == it)[:4] for it in range(3)])
    found = []
    for offsets in np.random.default_rng(0).normal(0, 1.5, (12, 4)) * CLASSES.inputs.std(axis=0):
        moved = replace(CLASSES, inputs=CLASSES.inputs + offsets)
        found.append([score(spec, moved[order], moved, it) for it in (None, recalibrated(spec))])
    plain, told = np.mean(found, axis=0)
    assert told > max(plain + 3, 90)


@pytest.mark.parametrize("rule", ["nlms", "lms", "perceptron"])
def test_a_guard_does_not_slow_learning_from_nothing(rule):
    data = CLASSES if rule == "perceptron" else NUMBERS
    names, table = [*data.input_names, *data.target_names], np.c_[data.inputs, data.targets]
    ranges = {name: (it.min(), it.max()) for name, it in zip(names, table.T, strict=True)}
    if data.labels:
        del ranges["y0"]
    options = Options(learn=rule, range=ranges)
    spec = neurogen.new(data.input_names, data.labels, data.target_names, options).spec
    for count in (20, 300):
        ours, theirs = (score(it, data[:count], data) for it in (spec, textbook(spec)))
        assert ours == pytest.approx(theirs, rel=0.05)
    targets = (data.targets + 1) % 3 if data.labels else 10 * data.targets
    wrong = replace(data, targets=np.r_[data.targets[:-3], targets[-3:]])
    assert score(spec, wrong, data) == pytest.approx(ours, rel=0.1)
    assert score(textbook(spec), wrong, data) != pytest.approx(ours, rel=0.1)


def compiled_accuracy(spec, data, every=1):
    rows = Samples.of(spec, spec.inputs.encode(data.inputs)[0], data.targets, every)
    return 100 * (compiled_replay(spec, rows) == rows.targets)[:, 0]


def test_rare_labels_keep_up_with_sensors_that_wander(host):
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(60) % 4, 100)
    wander = np.r_[np.zeros((1200, 8)), random.normal(0, 0.06, (4800, 8)).cumsum(axis=0)]
    inputs = 1.5 * random.normal(size=(4, 8))[labels] + random.normal(size=(6000, 8)) + wander
    data = dataset(inputs, labels, "abcd")
    rare, frequent = (
        train(data[:1200], Options(learn="nlms", reference_every=it)).spec for it in (20, 1)
    )
    found = compiled_accuracy(rare, data[1200:], 20).mean()
    assert found > 87
    assert found > compiled_accuracy(frequent, data[1200:], 20).mean()
    assert found > compiled_accuracy(textbook(rare, 0.003), data[1200:], 20).mean() + 10


def test_backprop_relearns_labels_that_change(host):
    random = np.random.default_rng(0)
    inputs = random.exponential(size=(3000, 24))
    data = dataset(inputs, inputs[:, :12].reshape(-1, 4, 3).min(axis=2).argmax(axis=1), "abcd")
    spec = train(data, Options(hidden=[16], learn="backprop")).spec
    before = compiled_accuracy(spec, data, len(data)).mean()
    changed = relabelled(data)[random.integers(3000, size=80_000)]
    assert compiled_accuracy(spec, changed)[-3000:].mean() > before - 5


@pytest.mark.parametrize("name", ["lms", "backprop", "perceptron"])
def test_the_c_has_the_references_bits(name, host):
    assert Model(trained(name)).verify().passed


@pytest.mark.parametrize("name", ["lms", "bias", "softmax"])
def test_another_rate_and_what_is_pulled_keep_the_identity_and_the_guard(name):
    spec, data = trained(name), NUMBERS if name in FOR_NUMBERS else relabelled(CLASSES)
    slower = Model(spec).learning_by(spec.rule.rate / 3).spec
    assert (slower.rule.guard, slower.rule.trial) == (spec.rule.guard, None)
    learner = Interpreter(spec.program.state)
    replay(spec, samples(spec, data[:20]), learner)
    pulled = state.starting_from(spec, learner.memory)
    assert state.identity(spec) == state.identity(slower) == state.identity(pulled)
    for old, new in zip(spec.program.saved, pulled.program.saved, strict=True):
        if old.name in ("scale", "mistakes"):
            assert old.start != learner.memory[old] == new.start


def test_the_summary_gives_the_wait_and_the_cost_and_a_named_rate_has_no_guard(cli):
    save(NUMBERS, "log.csv")
    command = "train", "log.csv", "--target", "y0", "--learn", "nlms", "-o", "m.json"
    often, seldom, named = (
        json.loads(cli(*command, "--json", *more).out)["learning"]
        for more in ((), ("--reference-every", "30"), ("--rate", "0.1"))
    )
    assert seldom["rate"] > often["rate"]
    assert seldom["trial"]["recovers_in"] < often["trial"]["recovers_in"]
    # For nlms on steady data, the excess of the squared error is about rate / (2 - rate).
    excess = 100 * ((2 / (2 - often["rate"])) ** 0.5 - 1)
    assert often["trial"]["cost"] == pytest.approx(excess, rel=0.6)
    assert (named["guard"], named["trial"]) == (None, None)
    assert f"in {often['trial']['recovers_in']} references" in cli(*command).err


def test_a_rare_class_is_learned_from_nothing():
    data = classes(rows=6000)
    data = data[(data.targets[:, 0] < 2) | (np.arange(6000) % 30 == 0)]
    options = Options(learn="perceptron", range={"": (-12, 12)})
    spec = neurogen.new(data.input_names, data.labels, (), options).spec
    rare = data[data.targets[:, 0] == 2]
    assert score(spec, data[:1500], rare) >= score(textbook(spec), data[:1500], rare) - 5


def test_a_rate_of_zero_stops_all_learning():
    spec = trained("nlms")
    learner = recalibrated(spec)
    spec.program.entry_points["learner_set_rate"].run(learner, np.array([0]))
    moved = replace(NUMBERS, targets=NUMBERS.targets + 9)
    assert score(spec, moved, NUMBERS, learner) == score(spec, moved[:0], NUMBERS)
