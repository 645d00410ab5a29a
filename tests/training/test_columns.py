"""Which columns and readings count: giveaways, error codes, events, words and far values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scored import KINDS, score

import neurogen
from neurogen import InputError, Model, Selection

GIVEAWAYS = {
    "a clock in another language": lambda r: 7000 + r.integers(45, 55, 360).cumsum(),
    "a countdown": lambda r: 9000 - 3 * np.arange(360),
    "an uneven clock": lambda r: r.exponential(40, 360).cumsum(),
    "the label's number": lambda r: np.repeat([7, 3, 5], 120),
    "the label's abbreviation": lambda r: np.repeat(["B", "N", "W"], 120),
    "a group of labels": lambda r: np.repeat([0, 1, 1], 120),
    "a session": lambda r: np.repeat([11, 14, 12, 19, 15, 13, 18, 17, 16], 40),
}


@pytest.mark.parametrize("kind", GIVEAWAYS)
def test_a_column_that_gives_the_class_away_is_no_input(kind, train, random):
    noise = {name: random.normal(50, 5, 360) for name in "ab"}
    training = train(noise | {"q": GIVEAWAYS[kind](random), "y": KINDS})
    assert training.model.spec.inputs.names == ["a", "b"]
    assert score(training).fixed_point < 45
    assert "no better than a constant" in training.warnings[0]


def test_nor_is_a_subject_once_the_rows_are_shuffled(train, random):
    subjects = np.repeat(random.permutation(36), 10)
    table = pd.DataFrame({"who": subjects, "a": random.normal(size=360), "y": KINDS})
    assert list(train(table.sample(frac=1, random_state=0)).data.left_out) == ["who"]


@pytest.mark.parametrize("share", [1, 0.7])
def test_nor_is_an_id_once_the_rows_are_shuffled(share, train, random):
    table = pd.DataFrame({"serie": 500 + np.arange(360), "a": random.normal(size=360), "y": KINDS})
    table = table.sample(frac=share, random_state=0)
    assert list(train(table).data.left_out) == ["serie"]
    assert score(train(table, inputs=["serie", "a"])).fixed_point > 85


def test_a_sensor_that_separates_the_classes_is_no_giveaway(train, random):
    coarse = np.repeat([10, 20, 30], 120) + random.integers(0, 3, 360)
    training = train({"coarse": coarse, "a": random.normal(size=360), "y": KINDS})
    assert (training.data.left_out, score(training).fixed_point) == ({}, 100)
    lit = np.repeat([0, 1, 0, 0, 1, 0], 500)
    light = np.where(lit, random.integers(400, 440, 3000), 0)
    light[:12] = 405, 411, 417, 423, 429, 435, 402, 408, 414, 420, 426, 432
    assert not train({"q": light, "a": random.normal(size=3000), "y": lit}).data.left_out


@pytest.mark.parametrize("recode", [lambda y: 1.8 * y + 32, lambda y: (100 * y).round(), np.log])
def test_nor_is_a_quantity_in_other_units(recode, train, random):
    y = random.uniform(10, 30, 300).round(2)
    training = train({"adc": (20 * y + random.normal(0, 9, 300)).round(), "q": recode(y), "y": y})
    assert training.model.spec.inputs.names == ["adc"]


def test_an_id_that_a_quantity_follows_is_asked_about(train, random):
    number = random.permutation(200)
    with pytest.raises(InputError, match="'q' numbers the rows"):
        train({"a": random.normal(size=200), "q": number, "y": number**1.1})


@pytest.mark.parametrize("codes", [[-127], [85], [-127, 85], [0], [6553.5], [-1]])
def test_an_error_code_is_no_reading(codes, train, random):
    temp = random.normal(35, 1, 2000).round(2)
    temp[random.choice(2000, 40, replace=False)] = np.resize(codes, 40)
    training = train({"temp": temp, "amps": random.normal(2, 0.1, 2000)}, None, "anomaly")
    assert training.model.spec.inputs.columns[0].missing == codes
    assert training.model.predict([[50, 2], [35, 2]]).tolist() == ["anomaly", "normal"]
    assert f"error code {codes[0]}" in training.data.skipped[0]


@pytest.mark.parametrize(("code", "share"), [(255, 0.2), (-40, 0.03), (0, 0.05)])
def test_nor_is_any_other_that_the_target_does_not_show(code, share, random, tmp_path):
    for name in ("train", "test"):
        x = random.uniform(10, 25, 600).round(1)
        table = pd.DataFrame({"x": x, "y": 2 * x + random.normal(0, 0.5, 600)})
        table.loc[random.random(600) < share, "x"] = code if name == "train" else -127
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    training = neurogen.train(tmp_path / "train.csv", Selection(["y"]), test=tmp_path / "test.csv")
    assert score(training).fixed_point < 0.6
    assert training.model.spec.inputs.columns[0].missing == [code, -127]


def test_one_code_for_all_sensors_is_missing_on_the_board_too(cli, random, host):
    x = random.uniform(1, 1500, (3, 500)).round()
    table = pd.DataFrame({"a": x[0], "b": x[1], "dead": x[2], "y": (x[0] + x[1]) / 100})
    table.loc[::7, "a"] = table.loc[::5, "y"] = table.loc[40:, "dead"] = -200
    table.to_csv("log.csv", index=False)
    facts = json.loads(
        cli("build", "log.csv", "--target", "y", "--hidden", 0, "-o", "m", "--json").out
    )
    assert facts["evaluation"]["frozen"][0]["fixed_point"] < 0.01
    assert (facts["data"]["left_out"], facts["checks"][0]["status"]) == (
        {"dead": "mostly -200"},
        "passed",
    )
    assert Path("m/lib/m/src/m.h").read_text().count("-200 is no reading") == 3


def test_the_advice_on_a_recoding_in_words_can_be_followed(cli, random):
    kinds = random.permutation(KINDS)
    bins = pd.Series(kinds).map({"bolt": "red", "nut": "green", "washer": "blue"})
    table = pd.DataFrame({"bin": bins, "a": random.normal(size=360), "y": kinds})
    table.to_csv("log.csv", index=False)
    command = "train", "log.csv", "--target", "y", "--hidden", 0, "-o", "m.json"
    text = cli(*command).err
    assert "left out bin (the target in another form)" in text
    assert "accuracy 100.00%" in cli(*command, *text.split()[-2:]).err


def test_a_dead_sensor_costs_no_rows(cli, random):
    a, dead = random.uniform(1, 40, (2, 500)).round(1)
    dead[60:] = -127
    pd.DataFrame({"a": a, "dead": dead, "y": a + random.normal(size=500)}).to_csv("log.csv")
    run = cli("train", "log.csv", "--target", "y", "--hidden", 0, "-o", "m.json")
    assert "dead (mostly -127)" in run.err
    assert "500 rows" in run.err
    assert "skipped" not in run.err


def test_a_state_that_other_columns_show_is_no_error_code(train, random):
    on = random.random(1000) < 0.95
    amps = np.where(on, random.normal(5, 0.1, 1000), 0)
    assert len(train({"amps": amps, "y": 20 + 8 * amps + random.normal(size=1000)}).data) == 1000
    assert len(train({"amps": amps, "y": 230 * amps + on * random.normal(size=1000)}).data) == 1000
    throttle = np.where(on, random.integers(0, 256, 1000), -255)
    assert len(train({"pwm": throttle, "y": 9 * throttle + random.normal(size=1000)}).data) == 1000
    echo = np.where(np.arange(1000) < 8, 5, random.uniform(0.4, 3, 1000))
    assert len(train({"m": echo, "y": np.where(echo < 1, "turn", "go")}).data) == 1000
    readings = np.where(on, random.normal(20, 1, 1000), -127)
    assert len(train({"t": readings, "y": np.where(on, "ok", "unplugged")}).data) == 1000
    declared = train({"t": readings, "y": random.normal(size=1000)}, range={"t": (-130, 50)})
    assert len(declared.data) == 1000


@pytest.mark.parametrize("together", [True, False])
def test_an_event_that_the_inputs_explain_is_learned(together, train, random):
    y = random.uniform(3, 8, 2500)
    y[np.arange(900, 918) if together else random.choice(2500, 18)] = np.linspace(90, 800, 18)
    y[50] = 5000
    adc = 200 + 50 * np.log(np.where(y > 4000, 5, y)) + random.normal(0, 3, 2500)
    training = train({"adc": adc, "y": y}, hidden="auto")
    assert len(training.data) == 2499
    assert training.model.predict([[200 + 50 * np.log(600)]])[0] == pytest.approx(600, rel=0.2)
    assert score(training).worst > 2 * score(training).fixed_point


def test_words_and_hexadecimal_are_inputs_with_names_in_the_c(cli, random, host, shell):
    fan, mode = random.integers(2, size=300), random.integers(3, size=300)
    raw = random.integers(1024, size=300)
    table = pd.DataFrame(
        {
            "raw": map(hex, raw),
            "fan": np.array(["LOW", "HIGH"])[fan],
            "mode": np.array(["eco", "Boost", "night */"])[mode],
            "y": raw / 100 + 3 * fan + np.array([4, 0, 1])[mode] + random.normal(0, 0.01, 300),
        }
    )
    table.to_csv("log.csv", index=False)
    assert cli("build", "log.csv", "--target", "y", "--hidden", 0, "-o", "m").status == 0
    Path("main.c").write_text("""
        #include <stdio.h>
        #include "m.h"
        int main(void) {
            float units[M_INPUTS] = {0}, y;
            m_input_t in[M_INPUTS];
            m_output_t out;
            units[M_IN_RAW] = 200, units[M_IN_FAN] = M_STATE_FAN_HIGH, units[M_IN_MODE_ECO] = 1;
            m_encode(units, in), m_predict(in, &out), m_decode(&out, &y);
            return printf("%.1f %d", y, M_STATE_FAN_HIGH) < 0;
        }
    """)
    shell("cc", "-Im/lib/m/src", "main.c", *Path("m/lib/m/src").glob("*.c"), "-o", "main")
    assert shell("./main") == "9.0 1"

    later = pd.DataFrame({"mode": ["BOOST"], "fan": ["low"], "raw": [100]})
    assert Model.load("m").predict(later)[0] == pytest.approx(1, abs=0.02)
    table.assign(mode="turbo").to_csv("later.csv", index=False)
    assert "'turbo' in 'mode' is not one of its states" in cli("predict", "m", "later.csv").err


@pytest.mark.parametrize("hidden", [(), (6,)])
@pytest.mark.parametrize(
    ("centre", "spread", "far"),
    [(500, 20, (150, 900)), (2000, 25, (300, 3900)), (700, 60, (100, 3900)), (21.5, 0.5, (5, 38))],
)
def test_a_plausible_reading_gets_the_float_models_answer(hidden, centre, spread, far, random):
    x = random.normal(centre, spread, (600, 2)).round(0 if centre > 100 else 2)
    later = np.linspace(*far, 9)[:, None] + [[spread * 4, 0]]
    later = np.r_[later, later[:, ::-1]]
    classifier = neurogen.Classifier(hidden).fit(x, x[:, 0] > x[:, 1])
    assert (classifier.to_model().predict(later) == classifier.predict(later).astype(str)).all()
    regressor = neurogen.Regressor(hidden).fit(x, x.sum(axis=1) + random.normal(0, spread, 600))
    assert regressor.to_model().predict(later) == pytest.approx(regressor.predict(later), rel=0.02)
