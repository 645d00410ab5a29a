"""With default settings, the score says what the board will do. Every log here is simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scored import KINDS, score, walks

import neurogen
from neurogen import InputError, Selection
from neurogen.metrics import chance


def test_a_sweep_is_scored_within_its_range(train, random):
    adc = np.arange(100, 900, 10)
    training = train({"adc": adc, "y": np.sqrt(adc) + random.normal(0, 0.02, 80)}, hidden=[4])
    assert (score(training).verdict, score(training).fixed_point < 0.25) == ("useful", True)


def test_so_is_one_whose_reference_is_noisy(train, random):
    heat = np.linspace(0, 80, 400)
    adc = (1023 / (1 + np.exp(-heat / 30)) + random.normal(0, 0.5, 400)).round()
    training = train({"adc": adc, "y": heat + random.normal(0, 0.2, 400)}, hidden=[8])
    assert (score(training).verdict, score(training).fixed_point < 0.6) == ("useful", True)


@pytest.mark.parametrize(
    ("hidden", "scored_on"), [([], "held-out recordings"), ("auto", "rows left out in turn")]
)
def test_a_setting_that_was_held_for_many_rows_is_held_out_whole(hidden, scored_on, train, random):
    grams = np.repeat(np.arange(8) * 50.5, 40)
    adc = 3 * grams + np.repeat(random.normal(0, 30, 8), 40) + random.normal(size=320)
    training = train({"adc": adc, "y": grams}, hidden=hidden)
    assert training.model.spec.evaluation.scored_on == scored_on
    assert (score(training).verdict, score(training).fixed_point > 3) == ("useful", True)


def write_days(folder, random, days, apart):
    for number, label in enumerate(("coffee", "tea")):
        (folder / label).mkdir(parents=True)
        for day in range(days):
            rows = random.normal(500 + apart * number, 30, 6) + random.normal(0, 2, (60, 6))
            pd.DataFrame(rows.round()).add_prefix("mq").to_csv(
                folder / label / f"{day}.csv", index=False
            )
    return folder


@pytest.mark.parametrize(
    ("apart", "verdicts"), [(0, {"no better", "could be chance"}), (150, {"useful"})]
)
def test_whole_files_are_held_out(apart, verdicts, random, tmp_path):
    training = neurogen.train(write_days(tmp_path / "days", random, 4, apart), Selection())
    model, others = training.model, write_days(tmp_path / "others", random, 20, apart)
    later = model.run(model.read(others)).scores["class"]["accuracy"]
    assert (model.spec.evaluation.scored_on, model.spec.evaluation.rows) == ("held-out files", 480)
    assert score(training).verdict in verdicts
    assert score(training).fixed_point < later + 25


@pytest.mark.parametrize("name", ["{}", "take {}"])
def test_recordings_that_a_column_numbers_are_held_out(name, train, random):
    rows = np.repeat(random.normal(0, 30, (12, 6)), 30, axis=0) + random.normal(size=(360, 6))
    numbers = [name.format(1 + row // 30) for row in range(360)]
    training = train(pd.DataFrame(rows).add_prefix("s").assign(q=numbers, y=KINDS))
    assert training.model.spec.evaluation.scored_on == "held-out recordings"
    assert score(training).fixed_point < 70


def test_whole_recordings_of_one_file_are_held_out(random, tmp_path):
    blocks = (
        "".join(f"{','.join(map(str, row.round(1)))},{label}\n" for row in rows)
        for label in "abababab"
        for rows in [random.normal(0, 30, 8) + random.normal(size=(40, 8))]
    )
    (tmp_path / "log.csv").write_text("\n".join(blocks))
    training = neurogen.train(tmp_path / "log.csv", Selection(["9"]))
    assert training.model.spec.evaluation.scored_on == "held-out recordings"
    assert score(training).verdict != "useful"


@pytest.mark.parametrize("clock", [True, False])
def test_a_log_in_time_order_is_scored_on_what_came_later(clock, train, random):
    x = lfilter([1], [1, -0.95], random.normal(size=1500))
    drift = np.linspace(0, 1, 1500) ** 3 * 4
    times = {"at": pd.date_range("2030-01-01", periods=1500, freq="min")} if clock else {}
    training = train(times | {"x": x, "y": x + drift})
    line = np.polyfit(x[:1200], (x + drift)[:1200], 1)
    later = np.sqrt(np.mean((np.polyval(line, x) - x - drift)[1200:] ** 2))
    assert training.model.spec.evaluation.scored_on == "later rows"
    assert score(training).fixed_point == pytest.approx(later, rel=0.01)
    constant = np.sqrt(np.mean(((x + drift)[1200:] - (x + drift)[:1200].mean()) ** 2))
    assert score(training).baseline == pytest.approx(constant, rel=0.01)


@pytest.mark.parametrize("kind", ["noise", "walks"])
def test_unrelated_columns_seldom_pass(kind, train, random):
    def table():
        if kind == "walks":
            return dict(zip("abcy", walks(random, 600, 4), strict=True))
        noise = dict(zip("abc", random.normal(size=(3, 120)), strict=True))
        return noise | {"y": random.choice(["p", "q"], 120)}

    assert sum(not train(table()).warnings for _ in range(30)) <= 2


def test_the_allowance_for_chance_is_about_right(random):
    pairs = [walks(random, 300, 2) for _ in range(300)]
    assert np.mean([abs(np.corrcoef(*it)[0, 1]) > 0.2 for it in pairs]) > 0.6
    assert np.mean([chance.of_quantity(*it) < 0.01 for it in pairs]) < 0.04
    assert np.mean([chance.of_quantity(a, a + b) < 0.01 for a, b in pairs]) == 1
    guesses = [chance.of_classes(*1.0 * random.integers(0, 3, (2, 90))) for _ in range(500)]
    assert 0.02 < np.mean(np.less(guesses, 0.05)) < 0.08


def test_a_forecast_of_a_random_walk_is_no_better_than_its_last_value(train, random):
    training = train({"y": walks(random, 1000, 1)[0]}, lags=3)
    assert "no better than repeating the last value" in training.warnings[0]


def test_a_forecast_of_noise_is_no_better_than_a_constant(train, random):
    training = train({"y": random.normal(size=1000)}, lags=3)
    assert score(training).fixed_point < 0.8 * score(training).last_value
    assert "no better than a constant" in training.warnings[0]


def test_classes_that_were_recorded_once_are_not_told_apart_by_a_wandering_sensor(train, random):
    tables = (dict(zip("abc", walks(random, 360, 3), strict=True)) for _ in range(30))
    assert sum(not train(it | {"y": KINDS}).warnings for it in tables) <= 2
    slow = 0.2 * walks(random, 360, 1)[0] + random.normal(size=360) + np.repeat([0, 40, 80], 120)
    at = pd.date_range("2030-01-01", periods=360, freq="s")
    assert score(train({"at": at, "a": slow, "y": KINDS})).verdict == "useful"


def test_a_forecast_goes_by_the_clock_and_not_by_the_file(train):
    saw = np.arange(600) % 30 * 1.5
    times = pd.date_range("2030-01-01", periods=600, freq="min")
    model = train(pd.DataFrame({"at": times, "y": saw})[::-1], lags=2, hidden=[8]).model
    assert model.predict([[15], [16.5]])[0] == pytest.approx(18, abs=0.5)


@pytest.mark.parametrize(("share", "apart"), [(0.02, 2.2), (0.005, 1.6)])
def test_a_rare_class_is_not_given_up(share, apart, train, random):
    def table():
        fault = random.random(6000) < share
        x = random.normal(size=(2, 6000))
        return pd.DataFrame(
            {"a": x[0] + apart * fault, "b": x[1], "y": np.where(fault, "bad", "ok")}
        )

    training, later = train(table()), table()
    assert np.mean(training.model.predict(later[later.y == "bad"]) == "bad") >= 0.5
    assert training.model.spec.evaluation.recalls[1] > 75
    assert not training.warnings


def test_a_rare_class_gets_the_hidden_layer_that_it_needs(train, random):
    x = random.uniform(-1, 1, (2, 4000))
    training = train({"a": x[0], "b": x[1], "y": np.hypot(*x) < 0.07}, hidden="auto")
    assert min(training.model.spec.evaluation.recalls) > 80


def test_a_learner_stands_beside_the_last_reference(cli, random):
    x, slow = walks(random, 1000, 2)
    y = (0.2 * x + slow).round(3)
    pd.DataFrame({"x": x.round(3), "y": y}).to_csv("log.csv", index=False)
    arguments = "log.csv", "--reference-every", 5, "--json"
    run = cli("train", *arguments, "--target", "y", "--learn", "nlms", "-o", "m.json")
    (learning,) = json.loads(run.out)["evaluation"]["adapting"]
    held = np.sqrt(np.mean((y[801:] - y[800::5].repeat(5)[:-1]) ** 2))
    assert learning["baseline_is"] == "the last reference"
    assert learning["baseline"] == pytest.approx(held, rel=0.2)
    scores = json.loads(cli("replay", "m.json", *arguments).out)["scores"]["y"]
    held = np.sqrt(np.mean((y[1:] - y[::5].repeat(5)[:-1]) ** 2))
    assert scores["last reference's rmse"] == pytest.approx(held, rel=0.02)


def test_an_unsure_answer_counts_as_wrong(train, random):
    def table():
        x = random.normal(size=3000)
        return pd.DataFrame({"x": x, "y": np.where(x + random.normal(0, 0.5, 3000) > 0, "p", "q")})

    training, later = train(table(), unsure=90), table()
    on_board = 100 * np.mean(training.model.predict(later) == later.y)
    assert on_board < 65
    assert score(training).fixed_point == pytest.approx(on_board, abs=6)
    assert score(training).float_model == pytest.approx(score(training).fixed_point, abs=1)
    assert training.model.unsure_below(50).spec.evaluation is None


@pytest.mark.parametrize("network", ["elman", "jordan"])
def test_a_recurrent_network_finds_a_long_memory(network, train, random):
    flow = random.uniform(0, 10, 3000)
    level = 50 + 20 * lfilter([1 / 80], [1, 1 / 80 - 1], flow - 5) + random.normal(0, 0.1, 3000)
    table = {"flow": flow, "y": level}
    lags = score(train(table, inputs=["flow"], lags=100)).fixed_point
    training = train(table, network=network, hidden=[2])
    assert score(training).fixed_point < lags
    assert not training.warnings


def test_an_anomaly_model_keeps_to_the_limit_on_weights(train, random):
    with pytest.raises(InputError, match=r"weights are over the limit.*--lags"):
        train({"a": random.normal(size=1200)}, None, "anomaly", lags=800)
