"""Forecasts of more than one step, on simulated logs."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import lfilter
from simulate import greenhouse

from neurogen import InputError, Model, Options
from neurogen.codegen.budget import DoesNotFitError
from neurogen.data.dataset import Dataset
from neurogen.model import state
from neurogen.model.rescaling import UnconvertibleError, rescaled
from neurogen.model.spec import ModelSpec
from neurogen.model.turns import Turns
from neurogen.stages.lags import Lags
from neurogen.training.evaluation.folds import Split
from neurogen.training.pipeline import train

SKETCH = """
#include <stdio.h>
#include <co.hpp>
int main()
{
    Co model;
    float sample[CO_CHANNELS];
    printf("%d %d\\n", CO_HORIZON, (int)sizeof model.stream);
    while (scanf("%f %f", sample, sample + 1) == 2) {
        model.learnFrom(sample);
        printf("%.9g\\n", model.push(sample) ? model.predict(model.latest) : -1.0);
    }
}
"""


def log_of(samples):
    samples = np.asarray(samples, float)
    return Dataset(["heater", "temperature"], ["temperature"], samples, samples[:, 1:])


def forecaster(samples=None, **options):
    log = log_of(greenhouse() if samples is None else samples)
    return Model(train(log, Options(**{"name": "co", "lags": 3, "hidden": ()} | options)).spec)


def rmse(model, samples, learning=False):
    data = model.dataset(samples, samples[:, 1])
    return (model.replay if learning else model.run)(data).scores["temperature"]["rmse"]


def test_it_is_the_least_squares_forecast():
    x = greenhouse().to_numpy()
    terms = np.c_[x[2:], x[1:-1], x[:-2], np.ones(len(x) - 2)]
    wanted = terms @ np.linalg.lstsq(terms[:-5], x[7:, 1])[0]
    assert forecaster(horizon=5).predict(x) == pytest.approx(wanted, abs=0.05)


def test_the_commands_say_what_each_answer_is_for(cli):
    (table := greenhouse().round(3)).to_csv("log.csv", index=False)
    options = "--target", 2, "--lags", 4, "--horizon", 3, "--hidden", 0
    facts = json.loads(cli("train", "log.csv", *options, "-o", "m.json", "--json").out)
    (score,), rows = facts["evaluation"]["frozen"], facts["evaluation"]["rows"]
    changes = table.temperature.diff(3)
    assert (facts["stream"]["horizon"], score["verdict"]) == (3, "useful")
    assert score["last_value"] == pytest.approx((changes[-rows:] ** 2).mean() ** 0.5, rel=1e-4)

    forecasts, run = Model.load("m.json").predict(table), cli("predict", "m.json", "log.csv")
    lines = [line.split(",") for line in run.out.split()[1:]]
    assert (lines[0][0], lines[-1][0]) == ("log.csv:8", "log.csv:601")
    assert [np.float32(value) for _, value in lines] == forecasts[:-3].tolist()
    assert f"{(changes[6:] ** 2).mean() ** 0.5:.4g} for the last value" in run.err
    assert f"temperature: {forecasts[-1]!s}, 3 samples after the last line" in run.err

    table[-5:].to_csv("few.csv", index=False)  # Enough to forecast from, but not to score.
    few = json.loads(cli("predict", "m.json", "few.csv", "--json").out)
    assert (few["data"]["rows"], np.float32(few["next"]["temperature"])) == (0, forecasts[-1])


def test_the_forecasts_before_a_gap_are_given_too():
    model, x = forecaster(horizon=4), greenhouse(40).to_numpy().copy()
    x[20, 0] = np.nan
    assert model.predict(x).tolist() == [*model.predict(x[:20]), *model.predict(x[21:])]


@pytest.mark.parametrize("horizon", [1, 9])
def test_training_knows_only_what_had_come_by_the_first_test(horizon):
    log = log_of(greenhouse())
    folds = Split.of(Lags.of(log, 3, horizon).rows(log), Options(), True).folds(1000, 1000)
    assert [it.test.ends[0] - it.training.ends[-1] for it in folds] == [horizon] * 3


def test_random_walks_are_seldom_called_useful():
    walks = np.random.default_rng(0).normal(size=(40, 1000, 2)).cumsum(axis=1)
    verdicts = [forecaster(it, horizon=30).spec.evaluation.frozen[0].verdict for it in walks]
    assert verdicts.count("useful") <= 1 < verdicts.count("could be chance")


def test_a_reference_comes_a_horizon_late():
    ends, taught = np.array([5, 6, 7, 8, 9, 20, 21]), np.array([1, 0, 1, 1, 1, 1, 1], bool)
    last = Turns.at(ends, 2, taught).last_references(ends[:, None], np.zeros((7, 1)))
    assert last.ravel().tolist() == [0, 0, 5, 5, 7, 9, 9]


@pytest.mark.parametrize(
    ("learn", "lags", "horizon"), [("rls", 3, 7), ("nlms", 4, 2), ("lms", 1, 2), ("nlms", 2, 1)]
)
def test_the_class_learns_as_replay_does(learn, lags, horizon, host, tmp_path):
    model = forecaster(lags=lags, horizon=horizon, learn=learn)
    x = greenhouse(100).to_numpy().astype(np.float32) + np.float32([0, 1])
    x[[40, 43]] = np.nan
    model.generate(tmp_path)
    source = tmp_path / "lib/co/src"
    warnings = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"
    flags = *warnings, "-fsanitize=address,undefined", "-fno-sanitize-recover", f"-I{source}"
    subprocess.run(["gcc", *flags, "-c", *source.glob("*.c")], cwd=tmp_path, check=True)
    command = "g++", *flags, *tmp_path.glob("*.o"), "-xc++", "-"
    subprocess.run(command, input=SKETCH, text=True, cwd=tmp_path, check=True)
    typed = " ".join(map(str, x.ravel()))
    printed = subprocess.check_output([tmp_path / "a.out"], input=typed, text=True).split()
    stream_bytes = state.state_bytes(model.spec) - state.struct_bytes(model.spec)
    assert list(map(int, printed[:2])) == [horizon, stream_bytes]

    data, answers = model.dataset(x, x[:, 1]), np.array(printed[2:], np.float32)
    asked = np.flatnonzero(~np.isnan(x[:, 0]))[data.ends] - horizon
    assert answers[asked].tolist() == model.replay(data).values[:, 0].tolist()
    assert answers[asked].tolist() != model.run(data).values[:, 0].tolist()


@pytest.mark.parametrize("learn", ["rls", "nlms"])
def test_a_learner_follows_a_change_but_not_its_own_runs_of_errors(learn):
    random = np.random.default_rng(0)
    surprises = random.normal(size=2400) * np.where(random.random(2400) < 0.02, 30, 1)
    x = np.c_[random.normal(size=2400), lfilter([1], [1, -0.9], surprises)]
    model, later = forecaster(x[:1200], horizon=10, learn=learn), x[1200:]
    hasty = Model(model.spec.with_rule(guard=model.spec.rule.guard.replace(overlapping=None)))
    assert rmse(model, later, learning=True) < 0.9 * rmse(hasty, later, learning=True)
    assert model.spec.rule.trial.cost > 0  # Told the truth at once, it would seem to gain.
    moved = later + np.array([0, 40])
    assert rmse(model, moved, learning=True) < 0.5 * rmse(model, moved)
    data = model.dataset(moved[:60], moved[:60, 1])
    slow, quick = (model.replay(data, recalibrate=it).scores["temperature"] for it in (False, True))
    assert quick["mae"] < slow["mae"]


def test_verify_finds_a_wrong_recall(host, tmp_path):
    model = forecaster(horizon=5, learn="auto")
    model.generate(tmp_path)
    assert model.verify(tmp_path, on=["host"])
    source = tmp_path / "lib/co/src/co_stream.c"
    source.write_text(source.read_text().replace("(stream) + LAGS;", "(stream) + LAGS + 1;"))
    assert model.verify(tmp_path, on=["host"]).checks[0].detail.startswith("stream_recall")


def test_only_a_learner_pays_for_its_horizon():
    x = greenhouse(1200)
    near, far = (forecaster(x, horizon=it).spec for it in (1, 500))
    assert state.state_bytes(far) <= state.state_bytes(near) + 6
    with pytest.raises(DoesNotFitError, match=r"RAM.*a shorter --horizon"):
        forecaster(x, horizon=500, learn="nlms").check_fit()


def test_the_horizon_is_stored_and_is_part_of_the_identity():
    one, two = (forecaster(horizon=it, learn="nlms").spec for it in (1, 2))
    assert "horizon" not in one.to_json()
    assert ModelSpec.model_validate_json(two.to_json()).horizon == 2
    assert state.identity(two.replace(frontend=two.frontend.replace(horizon=3))) != state.identity(
        two
    )
    with pytest.raises(UnconvertibleError, match="horizons differ"):
        rescaled(one, two)
    for damage in {"horizon": 0}, {"horizon": 1 << 20}, {"forecasts": False}:
        with pytest.raises(ValidationError, match="horizon"):
            two.frontend.replace(**damage)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--target 2 --horizon 2", "Add --lags"),
        ("--target 2 --window 8 --horizon 2", "Add --lags"),
        ("--target 2 --inputs 1 --lags 2 --horizon 2", "Name it there too"),
        ("--task anomaly --lags 2 --horizon 2", "--horizon is for a forecast"),
        ("--target 2 --lags 2 --horizon 599", "--lags 2 with --horizon 599 needs 601 samples"),
        ("--target 2 --lags 2 --horizon 0", "from 1 to 4096"),
        ("--target 2 --lags 2 --horizon 4097", "from 1 to 4096"),
    ],
)
def test_bad_input_is_refused(arguments, cause, cli):
    greenhouse().to_csv("log.csv", index=False)
    run = cli("build", "log.csv", *arguments.split(), "-o", "out")
    assert (run.status, Path("out").exists()) == (2, False)
    assert cause in run.err


def test_a_horizon_is_a_whole_number():
    with pytest.raises(InputError, match="--horizon"):
        Options(lags=2, horizon=2.5)
