"""Curves from a few points, and the scores of small tables."""

import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from samples import compiled_answers, needs
from scipy.interpolate import CubicSpline
from scored import score
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from neurogen import Model
from neurogen.metrics.rmse import rms
from neurogen.stages.curve import Curve
from neurogen.training.fitting.forms import MONOTONE_CUBIC


def thermistor(celsius):
    return 4095 / (1 + 2.2 * np.exp(3435 / (celsius + 273.15) - 3435 / 298.15))


SENSORS = {
    "thermistor": (thermistor, np.linspace(-15, 95, 7)),
    "infrared": (lambda cm: 9000 / (cm + 2) + 31, np.array([8, 12, 20, 35, 60.0])),
    "gas": (lambda ppm: 30_000 * ppm**-0.45, np.geomspace(200, 10_000, 6).round()),
    "saturating": (lambda kg: 3000 * (1 - np.exp(-kg / 4)), np.linspace(0, 9, 10)),
    "S-shaped": (lambda deg: 2000 - 1700 * np.tanh(deg / 35), np.linspace(-60, 60, 8)),
}


@pytest.fixture
def curve(train):
    return lambda x, y, **options: train({"adc": x, "y": y}, hidden="auto", **options)


@pytest.mark.parametrize("name", SENSORS)
def test_a_curve_has_half_the_error_of_interpolation(name, curve, random, host):
    sensor, references = SENSORS[name]
    shuffled = random.permutation(references)
    training = curve(sensor(shuffled).round(), shuffled)
    truths = np.linspace(references[0], references[-1], 100)
    readings, x = sensor(truths), sensor(references).round()
    interpolated = np.interp(readings, np.sort(x), references[np.argsort(x)])
    given = compiled_answers(training.model, readings[:, None])
    assert rms(given - truths) < 0.5 * rms(interpolated - truths)
    assert (len(training.data), score(training).verdict) == (len(references), "useful")


def test_a_peak_is_followed(curve):
    x, grid = np.linspace(0, 3, 7), np.linspace(0, 3, 100)
    errors = curve(x, 50 * np.sin(x)).model.predict(grid) - 50 * np.sin(grid)
    assert rms(errors) < 0.1 * rms(np.interp(grid, x, 50 * np.sin(x)) - 50 * np.sin(grid))


@pytest.mark.parametrize("seed", range(6))
def test_monotone_points_give_a_monotone_curve_within_and_beyond_them(seed, curve):
    random, sign = np.random.default_rng(seed), (-1) ** seed
    x = random.integers(5, 200, 8).cumsum()
    y = sign * (random.exponential(3, 8) ** 2 * (random.random(8) > 0.3)).cumsum() + 0.5
    answers = curve(x, y).model.predict(np.linspace(-500, 2000, 20_000))
    assert (sign * np.diff(answers) >= 0).all()


def test_beyond_its_points_it_goes_straight_on(curve):
    x = np.arange(1, 8) * 100.0
    answers = curve(x, x**2 / 1000 + 0.5).model.predict([700, 800, 900, 1000])
    assert np.diff(answers) == pytest.approx([140] * 3, rel=0.01)


def test_the_monotone_cubic_is_a_spline_where_that_is_monotone():
    x = np.array([0, 1, 2.5, 3, 5.0])
    knots, values = MONOTONE_CUBIC.table(x, np.exp(x / 3), 5)
    assert values == pytest.approx(CubicSpline(x, np.exp(x / 3))(knots))


def test_a_line_stays_a_line_to_the_last_bit_of_its_input(cli, host):
    grams = np.array([0, 50, 200, 500, 1000])
    pd.DataFrame({"adc": 9100 + 243 * grams, "g": grams}).to_csv("scale.csv", index=False)
    assert cli("train", "scale.csv", "--target", "g", "-o", "scale.json").status == 0
    adc = np.arange(0, 500_000, 4999.0)
    given = compiled_answers(Model.load("scale.json"), adc[:, None])
    assert np.abs(given - (adc - 9100) / 243).max() < 0.1 / 243


def test_noise_on_a_line_is_seldom_followed(curve, random):
    y = np.linspace(0.5, 70.5, 8)
    models = [curve(40 * y + random.normal(0, 12, 8), y).spec for _ in range(10)]
    assert sum(len(it.layers) == 1 for it in models) >= 8


def test_repeated_readings_are_one_point_and_none_is_an_error_code(curve, random):
    lux = np.repeat([1, 3, 10, 30, 100, 1000, 10_000], 6)
    training = curve((4095 / (1 + 8 * lux**-0.5)).round() + random.integers(-1, 2, 42), lux)
    assert (len(training.data), training.data.notes[-1][:15]) == (42, "fitted 7 points")
    assert training.model.predict([4095 / (1 + 8 * 300**-0.5)])[0] == pytest.approx(300, rel=0.05)


def test_a_curves_score_is_from_points_that_it_was_not_fitted_to(curve):
    x, y = np.array([1, 2, 3, 4, 5, 6.0]), np.array([0.5, 1, 9, 10, 19, 20])
    training = curve(x, y)
    assert rms(training.model.predict(x) - y) < 3 < score(training).fixed_point
    assert training.spec.evaluation.scored_on == "rows left out in turn"


def test_a_small_table_is_scored_as_scikit_learn_leaves_one_out(train, random):
    x = random.normal(size=(7, 3)).round(3)
    y = (x @ [1, 2, 3] + random.normal(size=7)).round(3)
    training = train(dict(zip("abc", x.T, strict=True)) | {"y": y}, hidden="auto")
    wanted = rms(cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut()) - y)
    assert score(training).fixed_point == pytest.approx(wanted, rel=0.01)


def test_two_points_have_no_score_but_an_exercise_has_its_own(cli):
    pd.DataFrame({"adc": [100, 900], "y": [0, 50]}).to_csv("two.csv", index=False)
    facts = json.loads(cli("train", "two.csv", "--target", "y", "-o", "a.json", "--json").out)
    assert (facts["evaluation"]["frozen"], facts["verdict"][:8]) == ([], "Untested")
    assert cli("generate", "a.json", "-o", "two").status == 0
    by_rule = cli("train", "two.csv", "--target", "y", "--rule", "lms", "-o", "b.json")
    assert "on its own training rows (2)" in by_rule.err


@needs("avr-gcc")
def test_a_learner_finds_a_new_gain_and_offset_on_top_of_the_curve(curve, random, avr):
    references = np.linspace(-15, 95, 7)
    model = curve(thermistor(references).round(), references, learn="nlms", rate=0.5).model
    celsius = random.uniform(-15, 95, 60)
    replayed = model.replay(model.dataset(thermistor(celsius), 1.05 * celsius + 3))
    assert rms(replayed.values[40:, 0] - (1.05 * celsius + 3)[40:]) < 0.1
    assert model.verify().passed


@pytest.mark.parametrize("count", [2, 3, 4, 7, 33])
def test_the_layer_interpolates_between_its_knots(count, random):
    knots, values = random.integers(1 << 20, 1 << 24, (2, count)).cumsum(axis=1)
    x = random.uniform(knots[0], knots[-1], (200, 1))
    given = Curve(knots=knots.tolist(), values=values.tolist()).forward(x / 2**24)
    assert given * 2**24 == pytest.approx(np.interp(x, knots, values), abs=1)


@pytest.mark.parametrize("knots", [[1], [2, 1], [1, 1], [1, 2, 3], [1, 1 << 40]])
def test_a_table_that_is_no_function_is_refused(knots):
    with pytest.raises(ValidationError):
        Curve(knots=knots, values=[0, 1])
