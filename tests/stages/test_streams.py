"""Lags, windows, unsure answers and anomalies."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from front_ends import SANITISED, STRICT
from samples import classes, dataset, library
from signals import streamed
from simulate import AXES, gesture, greenhouse, motor, write

from neurogen import Model, Options, Selection, new, train
from neurogen.ir.interpreter import Interpreter
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.stats import Stats
from neurogen.stages.recurrent import unroll
from neurogen.training import pipeline
from neurogen.training.evaluation.folds import Split
from neurogen.training.framing import Framing
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return write(tmp_path_factory.mktemp("simulated"))


def gestures(logs, **options):
    return train([logs / "shake.csv", logs / "circle.csv"], Selection(), Options(**options))


def test_features_are_what_the_manual_says():
    x = np.random.default_rng(0).integers(-32768, 32768, (40, 1))
    window = x[3:36, 0].astype(float)
    change = np.abs(np.diff(window)).sum() / 33
    mean, trend = window.mean(), (window[17:].sum() - window[:16].sum()) / 33
    wanted = [mean, window.std(), window.max() - mean, mean - window.min(), trend, change]
    *got, frequency = Stats().describe(Pieces.windows(x, np.array([3]), 33))[0]
    assert np.array(got) / 33 == pytest.approx(wanted, abs=0.04)
    assert frequency / 4096 == pytest.approx(change / window.std(), abs=0.001)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 64},
        {"window": 33, "hop": 20, "learn": "nlms", "unsure": 80},
        {"window": 30, "hop": 1},
        {"window": 64, "trigger": True},
        {"lags": 3},
    ],
    ids=str,
)
def test_streams_have_the_same_bits_in_c(options, logs, host, avr, shell, tmp_path):
    training = gestures(logs, **options)
    spec, folder = training.model.spec, library(training.model.spec, tmp_path)
    batches = Cases(spec, training.data, 40).batches()
    filled = np.concatenate([b.gives[0].values for b in batches if b.name == "stream_push"])
    assert 0 < filled.mean() < 1
    for tools in (replace(host, flags=SANITISED), avr):
        assert first_difference(run_batches(spec, folder, batches, tools)) is None
    shell("gcc", *STRICT, *folder.glob("*.c"))


def test_the_longest_window_at_full_scale_does_not_overflow(host, tmp_path):
    options = Options(window=16384, range={"": (0, 1)})
    spec = new(["x"], ["a", "b"], options=options).spec
    batches = [b for b in Cases(spec, None).batches() if b.name.startswith("stream")]
    tools = replace(host, flags=SANITISED)
    assert first_difference(run_batches(spec, library(spec, tmp_path), batches, tools)) is None


def test_a_wrong_stream_fails_verify(logs, host, tmp_path):
    model = gestures(logs, window=64).model
    model.generate(tmp_path)
    source = tmp_path / "lib/model/src/model_stream.c"
    source.write_text(source.read_text().replace("WINDOW / 2 ?", "WINDOW / 3 ?", 1))
    assert "stream_push" in model.verify(tmp_path, on=["host"]).checks[0].detail


@pytest.mark.parametrize("trigger", [False, True])
def test_gestures_are_told_apart_and_rest_gives_none(trigger, logs, host):
    model, random = gestures(logs, window=64, trigger=trigger).model, np.random.default_rng(1)
    moves = [gesture(name, random).to_numpy() for name in ["circle", "shake"] * 10]
    assert streamed(model, moves).tolist() == [0, 1] * 10
    poses = [
        gesture("rest", random, 200).to_numpy()[:, random.permutation(3)] * s for s in (1, -1) * 9
    ]
    assert len(streamed(model, poses)) == len(model.predict(poses[0])) == 0
    assert len(streamed(gestures(logs, window=64, motion=0).model, poses)) == 3 * len(poses)


def test_a_trigger_finds_a_gesture_wherever_it_starts(logs, host):
    model, random = gestures(logs, window=64, trigger=True).model, np.random.default_rng(2)
    for wait in range(100, 117):
        move = gesture("shake", random).to_numpy()
        stream = np.vstack([np.tile(move[0], (wait, 1)), move, np.tile(move[-1], (5, 1))])
        (end,) = model.dataset(stream).ends
        assert wait - 8 <= end - 63 <= wait + 1
    assert streamed(model, [stream]).tolist() == [1]


def test_gestures_can_be_taught_from_nothing(host):
    options = Options(window=64, trigger=True, unsure=60, range={"": (-2, 2)})
    model, random = new(AXES, ["circle", "shake"], options=options), np.random.default_rng(0)
    names = ["circle"] * 3 + ["shake"] * 3 + ["circle", "shake"] * 10
    gap = np.full((1, 3), np.nan)
    samples = np.vstack([part for name in names for part in (gesture(name, random), gap)])
    labels = np.repeat(names[:6] + [""] * 20, 65)
    answers = model.replay(model.dataset(samples, labels), on="host").values[:, 0].tolist()
    assert (answers[0], answers[6:]) == ("unsure", names[6:])


def test_no_window_spans_two_recordings_and_no_recording_is_both_trained_and_scored(logs):
    frames = gestures(logs, window=20, hop=5).data
    recording_ids = frames.samples.recording_ids
    assert len(frames) == 40 * 9
    assert (recording_ids[frames.ends] == recording_ids[frames.ends - 19]).all()
    folds = Split.of(frames, Options(), in_order=True).folds(1, 1)
    assert [len(fold.test) for fold in folds] == [8 * 9] * 5
    assert not any(
        set(fold.training.recording_ids) & set(fold.test.recording_ids) for fold in folds
    )


def test_one_recording_a_class_is_scored_on_its_end_with_no_shared_sample():
    log = dataset(np.random.default_rng(0).normal(size=(1000, 1)), np.arange(1000) // 500, "ab")
    frames = Framing.of(log, Options(window=50, hop=10)).data
    assert len(frames) == 2 * 46  # A change of label ends a recording.
    (fold,) = Split.of(frames, Options(), in_order=True).folds(1, 1)
    assert fold.test.ends.min() > fold.training.ends[fold.training.targets[:, 0] == 0].max()
    trained, held = (
        {i for end in it.ends for i in range(end - 49, end + 1)}
        for it in (fold.training, fold.test)
    )
    assert not trained & held
    assert {499, 999} <= held


def test_gaps_end_a_recording_but_messages_and_double_spacing_do_not(cli):
    rows = [f"{i % 7},{i % 5}.5" for i in range(40)]
    texts = {
        "plain": rows,
        "message": [*rows[:18], "battery low", *rows[18:]],
        "double": [line for row in rows for line in (row, "")],
        "blank": [*rows[:18], "", *rows[18:]],
        "lost": [*rows[:18], "3,", *rows[18:]],
    }
    found = {}
    for name, lines in texts.items():
        Path("log.csv").write_text("\n".join(["x,y", *lines, ""]))
        run = cli(
            "train", "log.csv", "--target", "y", "--lags", 2, "--hidden", 0, "-o", "m", "--json"
        )
        found[name] = json.loads(run.out)["data"]["rows"]
    assert found == {"plain": 38, "message": 38, "double": 38, "blank": 36, "lost": 36}


def test_a_forecast_beats_the_last_value_on_later_rows(logs, host, cli):
    log = logs / "greenhouse.csv"
    facts = json.loads(cli("train", log, "--target", 2, "--lags", 4, "-o", "m.json", "--json").out)
    (score,) = facts["evaluation"]["frozen"]
    assert facts["evaluation"]["scored_on"] == "later rows"
    table = pd.read_csv(log)
    repeated = table.temperature.diff()[-facts["evaluation"]["rows"] :]
    assert score["last_value"] == pytest.approx((repeated**2).mean() ** 0.5, rel=1e-4)
    assert score["fixed_point"] < 0.05 < 0.3 < score["last_value"]

    model = Model.load("m.json")
    forecasts = streamed(model, [table.to_numpy()])
    assert forecasts.tolist() == model.predict(table).tolist()
    lines = [line.split(",") for line in cli("predict", "m.json", log).out.split()[1:]]
    assert lines[0][0].endswith(":6")
    assert [np.float32(value) for _, value in lines] == forecasts[:-1].tolist()


def test_lags_without_the_target_include_the_newest_sample(cli):
    table = greenhouse().assign(sum=lambda it: it.heater + it.heater.shift(2) / 2).dropna()
    table.to_csv("log.csv", index=False)
    cli("train", "log.csv", "--target", "sum", "--inputs", "heater", "--lags", 2, "-o", "m.json")
    assert Model.load("m.json").predict([10, 0, 40]) == pytest.approx([45], abs=0.05)


def test_a_lone_series_forecasts_itself(cli):
    np.savetxt("series.txt", np.sin(0.3 * np.arange(200)), "%.4f")
    assert cli("train", "series.txt", "--target", 1, "--lags", 2, "-o", "m.json").status == 0
    assert float(cli("predict", "m.json", "series.txt").out.split(",")[-1]) == pytest.approx(
        np.sin(0.3 * 199), abs=0.01
    )


@pytest.mark.parametrize("options", [{}, {"rule": "delta"}, {"rule": "prototype"}], ids=str)
def test_unsure_is_exactly_a_confidence_below_the_setting(options, host):
    data = classes(inputs=1, count=2, rows=200, seed=3)
    spec = pipeline.train(data, Options(**options)).spec
    sure = Model(spec.replace(head=spec.head.replace(regions=None)))
    model = sure.unsure_below(75)
    rows = np.linspace(data.inputs.min(), data.inputs.max(), 3000)[:, None]
    out = sure.spec.program.functions["predict"]
    share = Interpreter(sure.spec.program.state).call(out, sure.spec.encode(rows)[0]) / 2**14
    confidence = np.floor(100 * np.c_[share, 1 - share[:, 0]].max(axis=1) + 0.5)
    wanted = np.where(confidence < 75, "unsure", sure.predict(rows))
    assert model.predict(rows).tolist() == wanted.tolist()
    assert len(set(wanted)) == 3
    assert model.verify(on=["host"])


def test_anomalies_are_flagged_and_normal_windows_pass(logs, host, cli):
    run = cli("train", logs / "motor.csv", "--task", "anomaly", "--window", 100, "-o", "m.json")
    assert "taken as normal" in run.err
    model, random = Model.load("m.json"), np.random.default_rng(1)
    assert streamed(model, [motor(20_000, random).to_numpy()]).mean() <= 0.01
    assert streamed(model, [motor(2000, random, 0.05).to_numpy()]).all()
    header, row = cli("predict", "m.json", logs / "worn_motor.csv").out.split()[:2]
    assert header == "source,score,class"
    assert (float(row.split(",")[1]) > 1, row.split(",")[2]) == (True, "anomaly")


def test_an_anomaly_model_sees_broken_correlation_and_follows_drift_but_no_fault(host, avr, cli):
    def rows(count, seed):
        a, noise = np.random.default_rng(seed).normal(size=(2, count))
        return np.c_[a, a + 0.1 * noise]

    np.savetxt("normal.csv", rows(2000, 0), "%.3f", ",")
    cli(
        "train", "normal.csv", "--task", "anomaly", "--learn", "lms", "--rate", 0.01, "-o", "m.json"
    )
    model = Model.load("m.json")
    assert model.predict([[1.5, 1.5], [1, -1]]).tolist() == ["normal", "anomaly"]
    drifting = rows(6000, 1) + np.linspace([0, 0], [0, 2], 6000)
    drifting[-1000:, 1] += 1
    flagged = model.replay(model.dataset(drifting), on="host").values[:, 0] == "anomaly"
    assert flagged[:-1000].mean() < 0.005
    assert flagged[-1000:].all()
    assert (model.predict(drifting[4000:5000]) == "anomaly").all()
    assert model.verify()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("shake.csv circle.csv --window 65", "--window 65 needs 65 samples in a row"),
        ("shake.csv motor.csv --window 65", "'shake' has no recording"),
        ("motor.csv worn_motor.csv --window 900 --hop 1", "a longer --hop"),
        ("shake.csv circle.csv --window 3", "between 4"),
        ("shake.csv circle.csv --window 8 --hop 9", "--hop must"),
        ("shake.csv circle.csv --window 8 --lags 2", "not both"),
        ("shake.csv circle.csv --trigger", "need a --window"),
        ("greenhouse.csv --target 2 --lags 700", "--lags 700 needs 701"),
        ("greenhouse.csv --target 1 --target 2 --inputs 1 --lags 2", "every --target"),
        ("greenhouse.csv --target 2 --unsure 50", "for classifiers"),
        ("worn_motor.csv --task anomaly --window 200", "needs 10 rows or windows, and has 5"),
        ("motor.csv --task anomaly --target az", "no --target"),
    ],
)
def test_bad_input_is_refused(arguments, cause, logs, cli, tmp_path):
    words = [logs / word if word.endswith(".csv") else word for word in arguments.split()]
    run = cli("build", *words, "-o", "out")
    assert (run.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in run.err


def test_rest_among_the_recordings_does_not_set_the_trigger_off(logs, cli):
    gesture("rest", np.random.default_rng(0), 640).to_csv("rest.csv", index=False)
    moves, options = (
        [logs / "shake.csv", logs / "circle.csv"],
        ["--window", 64, "--trigger", "-o", "m.json"],
    )
    assert "needs no class for rest" in cli("train", *moves, "rest.csv", *options).err
    assert cli("train", *moves, *options).status == 0
    run = cli("predict", "m.json", "rest.csv")
    assert (run.status, run.out) == (0, "source,class\n")
    assert "1 recording(s) that did not trigger" in run.err


def test_predict_gives_the_forecast_after_the_last_line(logs, cli):
    cli("train", logs / "greenhouse.csv", "--target", 2, "--lags", 4, "--hidden", 0, "-o", "m.json")
    (last := greenhouse()[-4:].round(3)).to_csv("last.csv", index=False)
    following = json.loads(cli("predict", "m.json", "last.csv", "--json").out)["next"]
    assert [following["temperature"]] == pytest.approx(Model.load("m.json").predict(last))


def test_a_sample_cannot_pass_for_a_reading(logs, tmp_path):
    gestures(logs, window=64, name="moves").model.generate(tmp_path)
    sketch = "#include <moves.hpp>\nint f(Moves &m, float *x) { return m.push(x) + m.predict(%s); }"
    command = "g++", "-fsyntax-only", f"-I{tmp_path}/lib/moves/src", "-xc++", "-"
    runs = [
        subprocess.run(command, input=sketch % it, text=True, capture_output=True)
        for it in ("m.latest", "x")
    ]
    assert [run.returncode for run in runs] == [0, 1]


@pytest.mark.parametrize("keeps", [0, 1], ids=["forgets", "never forgets"])
@pytest.mark.parametrize("count", [1, 16, 17, 1000])
def test_unrolling_in_pieces_is_the_same_as_in_order(keeps, count):
    samples, context, wanted = np.random.default_rng(0).integers(-99, 99, (count, 1)), 0, []
    for (sample,) in samples:
        wanted.append([sample, context])
        context = sample + (context >> 1 - keeps)
    rows = unroll(samples, 1, lambda it: it[:, :1] + (it[:, 1:] >> 1 - keeps))
    assert rows.tolist() == wanted
