"""`--unsure` refuses inputs that are unlike every class."""

import numpy as np
import pytest
from samples import compiled_answers, dataset, needs, samples
from sklearn.linear_model import LogisticRegression

import neurogen
from neurogen import Model, Options
from neurogen.fixed import INT8, INT16
from neurogen.ir.centres import NearestCentre
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Constant, Parameter
from neurogen.model.reference import replay
from neurogen.model.state import identity, starting_from
from neurogen.training.pipeline import train

PLACES = np.array([[0, 0, 0], [8, 0, 2], [0, 8, -2], [16, -6, 4.0]])
"""The last lies behind the second, where a network is surest."""


def rows_at(place, count, random):
    return 500 + 20 * (place + random.normal(size=(count, 3)))


def logged(random, classes=3, count=150):
    labels = random.permutation(np.arange(classes * count) % classes)
    return dataset(rows_at(PLACES[labels], len(labels), random), labels, list("abc"[:classes]))


def trained(random, classes=3, **options):
    return Model(train(logged(random, classes), Options(**options)).spec)


def refused(answers):
    return np.isin(answers, ["", "unsure"]).mean()


@pytest.mark.parametrize("options", [{}, {"hidden": [6]}, {"rule": "delta"}, {"learn": "nlms"}])
def test_a_class_that_it_never_saw_is_refused_and_the_others_are_not(options, random, host):
    model = trained(random, unsure=60, **options)
    unseen = rows_at(PLACES[3], 200, random)
    by_confidence = Model(model.spec.replace(head=model.spec.head.replace(regions=None)))
    assert refused(by_confidence.predict(unseen)) < 0.1
    assert refused(compiled_answers(model, unseen)) > 0.95
    assert refused(compiled_answers(model, logged(random).inputs)) < 0.04


def test_one_input_at_its_limit_is_refused(random):
    far = np.repeat(rows_at(PLACES[1], 1, random), 6, axis=0) + 1e6 * np.r_[np.eye(3), -np.eye(3)]
    assert refused(trained(random, unsure=60).predict(far)) == 1


def test_the_score_counts_what_is_refused(random):
    test = logged(random)
    test.inputs[test.targets[:, 0] == 1] += 20 * (PLACES[3] - PLACES[1])
    seen = train(logged(random), Options(unsure=60), test).spec.evaluation
    assert seen.unanswered >= 145
    assert seen.frozen[0].fixed_point == pytest.approx(seen.frozen[0].float_model, abs=0.5)


def test_it_can_be_asked_for_later_and_costs_nothing_until_then(random, tmp_path):
    trained(random).save(tmp_path / "model.json")
    model, unseen = Model.load(tmp_path / "model.json"), rows_at(PLACES[3], 100, random)
    assert not any(
        isinstance(it, NearestCentre) for it in model.spec.program.functions["classify"].nodes
    )
    assert refused(model.unsure_below(60).predict(unseen)) > 0.95


def test_an_import_learns_its_regions_from_the_sample(random):
    data = logged(random)
    source = LogisticRegression(max_iter=2000).fit(data.inputs, data.targets[:, 0].astype(int))
    model = neurogen.from_sklearn(source, data.inputs, unsure=60)
    assert refused(model.predict(rows_at(PLACES[3], 100, random))) > 0.95
    assert refused(model.predict(data.inputs)) < 0.04


def taught(model, rows, label):
    """The model that a board would have after these samples."""
    interpreter = Interpreter(model.spec.program.state)
    replay(model.spec, samples(model.spec, dataset(rows, [label] * len(rows))), interpreter)
    return Model(starting_from(model.spec, interpreter.memory))


@pytest.mark.parametrize(("classes", "rule"), [(3, "nlms"), (2, "perceptron")])
def test_a_class_that_is_taught_somewhere_new_is_answered_there(classes, rule, random):
    model = trained(random, classes, unsure=60, learn=rule)
    moved = rows_at(PLACES[3], 105, random)
    retaught = taught(model, moved[:5], 1)
    assert refused(model.predict(moved[5:])) > 0.95
    assert (retaught.predict(moved[5:]) == "b").mean() > 0.9
    assert refused(retaught.predict(rows_at(-PLACES[3], 50, random))) == 1
    assert identity(retaught.spec) == identity(model.spec) == identity(model.unsure_below(0).spec)


def test_a_wrong_label_widens_a_class_only_a_little_and_not_for_long(random):
    model = trained(random, unsure=60, learn="nlms")
    slipped = taught(model, rows_at(4 * PLACES[3], 1, random), 0)
    recovered = taught(slipped, rows_at(PLACES[0], 60, random), 0)
    radii = model.spec.head.regions.radii
    assert slipped.spec.head.regions.learned_radii == [4 * radii[0], *radii[1:]]
    assert recovered.spec.head.regions.learned_radii[0] < 1.5 * radii[0]


@needs("avr-gcc")
def test_a_learner_that_refuses_is_exact_on_an_uno(random, avr):
    model = trained(random, unsure=60, learn="nlms")
    model.check_fit()
    assert model.verify(data=logged(random, count=10)).passed


def test_the_operation_finds_the_nearest_centre_of_its_group(random):
    centres, x = random.integers(-128, 128, (3, 4, 5)), random.integers(-128, 128, (50, 5))
    groups = random.integers(0, 3, (50, 1))
    point, group = Parameter("x", 5, 0, INT8), Parameter("group", None, 0, INT16, (0, 2))
    node = NearestCentre(point, group, Constant(centres, 0, INT8))
    wanted = [
        min(sum((row - it) ** 2) for it in centres[g]) for row, (g,) in zip(x, groups, strict=True)
    ]
    assert node.exact(x, groups)[:, 0].tolist() == wanted
