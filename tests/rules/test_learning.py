"""Widrow-Hoff in compiled integer C, against independent float implementations."""

from pathlib import Path

import numpy as np
import padasip
import pytest
from samples import dataset, quantities, samples, save
from tables import digits

from neurogen import InputError, Model, Options
from neurogen.ir.interpreter import Interpreter
from neurogen.model.reference import Samples, frozen, replay
from neurogen.training.pipeline import train
from neurogen.verifying.native import compiled_replay

FIRST = 500


def drifting(shift=0.0, jump=0.0, rows=5000):
    """Weights that wander, inputs that move by `shift` deviations, and a target that jumps."""
    random = np.random.default_rng(0)
    age = np.maximum(np.arange(rows) - FIRST, 0)[:, None] / (rows - FIRST)
    z = random.normal(size=(rows, 3)) + shift * age
    y = (z * ([0.5, -0.7, 0.4] + age * [0.3, 0.5, -0.6])).sum(axis=1) + jump * (age[:, 0] > 0.5)
    return dataset(z * [30, 2, 0.01] + [500, 20, 1], y + random.normal(0, 0.05, rows))


def float_error(data, rule, rate):
    x, y = data.inputs, data.targets[:, 0]
    z = np.c_[(x - x[:FIRST].mean(axis=0)) / x[:FIRST].std(axis=0), np.ones(len(x))]
    kind = {"lms": padasip.filters.FilterLMS, "nlms": padasip.filters.FilterNLMS}[rule]
    peer = kind(4, mu=rate, w=np.linalg.lstsq(z[:FIRST], y[:FIRST])[0])
    return np.abs(peer.run(y[FIRST:], z[FIRST:])[1]).mean()


def compiled_errors(spec, data):
    return spec.outputs.decode(compiled_replay(spec, samples(spec, data))) - data.targets


@pytest.mark.parametrize(
    ("rule", "rate", "shift", "jump"),
    [
        ("lms", 0.01, 0, 0),
        ("lms", 0.0001, 0, 0),
        ("lms", 0.002, 12, 10),
        ("nlms", 0.3, 0, 0),
        ("nlms", 0.001, 0, 0),
        ("nlms", 0.3, 25, 0),
        ("nlms", 1.0, 0, 20),
    ],
)
def test_integer_learning_is_as_good_as_padasip(rule, rate, shift, jump, host):
    data = drifting(shift, jump)
    spec = train(data[:FIRST], Options(learn=rule, rate=rate)).spec
    error = np.abs(compiled_errors(spec, data[FIRST:])).mean()
    assert error == pytest.approx(float_error(data, rule, rate), rel=0.01)


def test_the_compiled_replay_has_the_references_bits(host):
    data = drifting(rows=1500)
    spec = train(data[:FIRST], Options(learn="nlms", hidden=[3])).spec
    rows = Samples.of(spec, spec.inputs.encode(data.inputs)[0], data.targets, every=3)
    assert (compiled_replay(spec, rows) == replay(spec, rows)).all()


@pytest.mark.parametrize("options", [{"learn": "nlms"}, {"adapt": "bias"}])
def test_an_untaught_learner_is_the_frozen_model(options):
    data = quantities(outputs=2)
    spec = train(data, Options(hidden=[4], **options)).spec
    rows = samples(spec, data)
    untaught = Samples(rows.inputs, rows.targets, np.zeros(len(rows), bool))
    assert (replay(spec, untaught) == frozen(spec, rows.inputs)).all()


def test_adapting_the_bias_follows_an_offset_and_nothing_else():
    data = quantities()
    spec = train(data, Options(adapt="bias", rate=0.1)).spec
    data.targets += 5
    errors = Model(spec).replay(data).values - data.targets
    assert abs(errors[0, 0]) > 4.5
    assert np.abs(errors[100:]).mean() < 0.1
    assert [field.name for field in spec.program.state] == ["bias", "rate"]


@pytest.mark.parametrize("rule", ["lms", "nlms"])
def test_the_default_rate_is_stable_and_follows_drift(rule, host):
    data = drifting(shift=3)
    outcome = train(data[:FIRST], Options(learn=rule))
    still = Model(outcome.spec).run(data).values - data.targets
    assert not outcome.warnings
    assert np.abs(compiled_errors(outcome.spec, data)).mean() < np.abs(still).mean() / 4


@pytest.mark.parametrize(
    ("options", "diverges", "converges"),
    [
        ({"learn": "lms"}, 1.0, 0.2),
        ({"learn": "nlms"}, 2.5, 1.9),
        ({"learn": "lms", "adapt": "bias"}, 2.5, 1.0),
        ({"learn": "backprop", "hidden": [4], "activation": "tanh"}, 2.0, 0.02),
    ],
)
def test_a_rate_is_refused_only_if_it_diverges(options, diverges, converges):
    data = quantities()
    with pytest.raises(InputError, match="diverges"):
        train(data, Options(rate=diverges, **options))
    spec = train(data, Options(rate=converges, **options)).spec
    released = spec.replace(rule=spec.rule.model_copy(update={"max_rate": None}))
    for model in (Model(spec), Model(released)):
        assert not model.learning_by(converges).replay(data).warnings
        with pytest.raises(InputError, match="diverges"):
            model.learning_by(diverges)


def test_every_command_refuses_a_rate_that_diverges(cli):
    data = quantities()
    save(data, "log.csv")
    data.inputs += 5 * (data.inputs - data.inputs.mean(axis=0))
    save(data, "wider.csv")
    cli("train", "log.csv", "--target", "y0", "--learn", "lms", "-o", "m.json")
    cli("train", "log.csv", "--target", "y0", "--learn", "lms", "--rate", "0.05", "-o", "own.json")
    for command in (
        "build log.csv --target y0 --learn lms --rate 1 -o out",
        "generate m.json --rate 1 -o out",
        "replay m.json log.csv --rate 1",
        "replay own.json wider.csv --rate 0.1",
        "new --inputs a,b --target y --range 0:9 --rate 3 -o out",
        "filter --taps 64 --learn lms --rate 1 -o out",
    ):
        run = cli(*command.split())
        assert (run.status, run.out, "diverges" in run.err) == (2, "", True), command
        assert not Path("out").exists()


def test_a_million_steady_rows_leave_the_weights_where_they_were(host):
    """Rounding must not push the weights along directions that the input never excites."""
    data = quantities(noise=0.05)
    spec = train(data, Options(learn="nlms", rate=0.5)).spec
    steady = data[np.zeros(1_000_000, int)]
    steady.targets += np.random.default_rng(0).normal(0, 0.3, steady.targets.shape)
    inputs, targets = np.r_[steady.inputs, data.inputs], np.r_[steady.targets, data.targets]
    rows = samples(spec, dataset(inputs, targets))
    rows.taught[-len(data) :] = False
    errors = spec.outputs.decode(compiled_replay(spec, rows))[-len(data) :] - data.targets
    assert np.abs(errors).mean() < 0.3


@pytest.fixture(scope="module", params=["lms 0", "nlms 0", "lms 16", "nlms 16"])
def classifier(request):
    rule, hidden = request.param.split()
    data, test = digits()
    spec = train(data, Options(learn=rule, hidden=[16] * (hidden != "0")), test).spec
    return spec, samples(spec, data), samples(spec, test)


def accuracy(spec, taught, test_set):
    interpreter = Interpreter(spec.program.state)
    replay(spec, taught, interpreter)
    answers = interpreter.call(spec.program.functions["learner_classify"], test_set.inputs)
    return 100 * np.mean(answers == test_set.targets)


def test_teaching_keeps_a_classifier_good_and_can_change_its_mind(classifier):
    spec, known, test_set = classifier
    before = spec.evaluation.frozen[0].fixed_point
    many = known[np.arange(5000) % len(known)]
    assert accuracy(spec, many, test_set) > before - 1
    for label in range(10):
        assert accuracy(spec, known[known.targets[:, 0] == label][:20], test_set) > before - 1

    def swapped(rows):
        labels = np.where(rows.targets < 2, 1 - rows.targets, rows.targets)
        return Samples(rows.inputs, labels, rows.taught)

    assert accuracy(spec, swapped(many), swapped(test_set)) > before - 3
