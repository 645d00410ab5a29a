"""Recordings of any length, blocks of raw samples, and the buffer that holds a course."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from front_ends import SANITISED, STRICT
from samples import CONSOLE, library, needs
from scipy.io import wavfile
from simulate import AXES, gesture

from neurogen import Device, InputError, Model, Options, Selection, new, train
from neurogen.model.reference import frozen
from neurogen.stages.features.course import held, resampled
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.stats import RecordingStats, Stats
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

NAMES = "circle", "shake"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rest(random, samples, at=(0, 0, 1)):
    return pd.DataFrame(random.normal(at, 0.01, (samples, 3)), columns=AXES)


def recording(name, random, margin=0):
    """Simulated, of 20 to 120 samples, with up to `margin` of rest on each side."""
    moves = gesture(name, random, int(random.integers(20, 121)))
    before, after = (rest(random, random.integers(margin + 1), moves.iloc[at]) for at in (0, -1))
    return pd.concat([before, moves, after])


def write(folder, margin=0, count=15, between="\n"):
    random = np.random.default_rng(0)
    for name in NAMES:
        parts = [recording(name, random, margin) for _ in range(count)]
        texts = (it.round(3).to_csv(index=False, header=not i) for i, it in enumerate(parts))
        (folder / f"{name}.csv").write_text(between.join(texts))
    return [folder / f"{name}.csv" for name in NAMES]


def trained(folder, margin=0, **options):
    options = Options(**{"window": "auto", "features": "stats"} | options)
    return train(write(folder, margin), Selection(), options).model


def live(model, samples):
    """What the board answers by itself."""
    spec = model.spec
    inputs = spec.frames(spec.sensors.encode(np.asarray(samples))[0])[1]
    return [spec.labels[it] for it in frozen(spec, inputs).ravel()] if len(inputs) else []


def is_exact(model, folder, tools, data=None):
    batches = Cases(model.spec, data, 40).batches()
    assert {"stream_finish", "stream_push_pcm"} <= {it.name for it in batches}
    found = run_batches(model.spec, library(model.spec, folder), batches, tools)
    return first_difference(found) is None


def test_each_recording_is_one_example_and_gets_one_answer(cli):
    files = write(Path())
    with files[0].open("a") as file:
        file.write("\n0.1,0.2,1.0\n")  # A recording of one sample.
    run = cli("train", *files, "--window", "auto", "-o", "m.json", "--json")
    assert json.loads(run.out)["data"]["rows"] == 31
    answers = [it.split(",")[-1] for it in cli("predict", "m.json", *files).out.split()[1:]]
    assert answers[:15] + answers[16:] == ["circle"] * 15 + ["shake"] * 15


@pytest.mark.parametrize("margin", [0, 40])
def test_in_a_live_stream_each_gesture_ends_by_itself(margin, tmp_path):
    model, random = trained(tmp_path, margin), np.random.default_rng(1)
    assert model.spec.frontend.trims == bool(margin)
    names, parts = random.choice(NAMES, 12).tolist(), []
    for name in names:
        moves = recording(name, random)
        moves += parts[-1].iloc[-1] - moves.iloc[0] if parts else 0
        parts += [moves, rest(random, 150, moves.iloc[-1])]
    assert len(live(model, pd.concat(parts))) == len(names)
    assert live(model, rest(random, 2000)) == []


def test_rest_around_a_recording_does_not_change_its_inputs(tmp_path):
    spec, random = trained(tmp_path, 40).spec, np.random.default_rng(2)
    moves = spec.sensors.encode(gesture("shake", random, 64).to_numpy())[0]
    before, after = (np.tile(moves[at], (25 * spec.frontend.block, 1)) for at in (0, -1))
    little = np.r_[before[: spec.frontend.block], moves, after[:20]]
    by_button = spec.frontend.finished(little, spec.sensors, spec.program)
    assert spec.frames(np.r_[before, moves, after])[1].tolist() == by_button.tolist()


def test_each_recording_is_also_fitted_as_a_stream_would_cut_it_but_scored_once(tmp_path):
    training = train(write(tmp_path), Selection(), Options(window="auto", features="shape"))
    own, live = (training.data.to_fit().inputs[it::2] for it in (0, 1))
    np.testing.assert_array_equal(own, training.data.inputs)
    assert (own != live).any(axis=1).mean() > 0.8
    assert np.corrcoef(own.ravel(), live.ravel())[0, 1] > 0.9
    assert training.spec.evaluation.rows == len(own) == 30


def test_a_knock_gives_no_answer_and_endless_motion_is_cut(tmp_path):
    model, random = trained(tmp_path, 40), np.random.default_rng(3)
    knock = rest(random, 400).to_numpy(copy=True)
    knock[201] += 2
    assert live(model, knock) == []
    assert len(live(model, random.normal(size=(3 * model.spec.frontend.limit + 20, 3)))) == 3


def test_with_a_trigger_one_long_log_is_parted_at_its_rests(tmp_path):
    files = write(tmp_path, margin=0, count=1)
    random = np.random.default_rng(4)
    for name, file in zip(NAMES, files, strict=True):
        moves = [gesture(name, random, 64) for _ in range(14)]
        parts = [
            it
            for own in moves
            for it in (own - own.iloc[0], rest(random, 90, own.iloc[-1] - own.iloc[0]))
        ]
        pd.concat(parts).round(3).to_csv(file, index=False)
    assert len(train(files, Selection(), Options(window="auto", trigger=True)).data) == 28


@pytest.mark.parametrize("margin", [0, 40])
def test_the_c_is_exact_sanitised_and_free_of_warnings(margin, host, avr, shell, tmp_path):
    model = trained(tmp_path, margin)
    data = model.read([tmp_path / "shake.csv"])
    for tools in (replace(host, flags=SANITISED), avr):
        assert is_exact(model, tmp_path / "c", tools, data)
    shell("gcc", *STRICT, *(tmp_path / "c").glob("*.c"))


@pytest.mark.parametrize(
    "options",
    [
        {"window": "auto"},
        {"window": 100},
        {"window": 100, "hop": 30},
        {"window": 16, "hop": 1},
        {"window": 100, "trigger": True},
    ],
    ids=str,
)
def test_a_block_of_sound_needs_no_encoding(options, host, shell, tmp_path):
    random = np.random.default_rng(0)
    for i in range(14):
        (folder := tmp_path / "sounds" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        tone = 3000 * np.sin(np.arange(random.integers(300, 500)) * (0.2 + i % 2))
        wavfile.write(folder / f"{i}.wav", 8000, np.c_[tone, tone[::-1]].astype(np.int16))
    model = train(tmp_path / "sounds", Selection(), Options(features="stats", **options)).model
    assert model.spec.frontend.takes_raw(model.spec.sensors)
    assert is_exact(model, tmp_path / "c", replace(host, flags=SANITISED))
    shell("gcc", *STRICT, *(tmp_path / "c").glob("*.c"))


@pytest.mark.parametrize("window", [16, "auto"])
def test_some_statistics_of_some_channels(window, host, tmp_path):
    spec = trained(tmp_path, window=window, hidden=[]).spec
    (family,) = spec.frontend.families
    some = family.replace(channels=[0, 2], statistics=["mean", "peak", "change"])
    pieces = Pieces.windows(np.random.default_rng(0).integers(-99, 99, (16, 3)), np.array([0]), 16)
    assert (
        some.describe(pieces)[0].tolist()
        == family.describe(pieces)[0, [0, 2, 5, 14, 16, 19]].tolist()
    )
    features = spec.inputs.replace(columns=spec.inputs.columns[:6])
    layers = [spec.layers[0].replace(weights=[it[:6] for it in spec.layers[0].weights])]
    frontend = spec.frontend.replace(families=[some], features=features)
    spec = spec.replace(frontend=frontend, layers=layers, head=spec.head.replace(regions=None))
    assert is_exact(Model(spec), tmp_path / "c", host)


def test_a_recordings_statistics_are_those_of_a_window_as_long():
    codes = (np.random.default_rng(0).normal(0, 300, (400, 1)) + np.c_[20_000:24_000:10]).astype(
        int
    )
    pieces = Pieces.windows(codes, np.array([0]), 400)
    own, fixed = RecordingStats().describe(pieces)[0], Stats().describe(pieces)[0]
    np.testing.assert_allclose(own / ([16] * 6 + [1]), fixed / ([400] * 6 + [1]), rtol=0.02)


@pytest.mark.parametrize("count", [1, 2, 31, 32, 33, 64, 65, 1000, 5000])
def test_a_course_keeps_the_shape_of_a_series_of_any_length(count):
    times = np.linspace(0, 1, count)[:, None]
    rows = held(np.rint(30_000 * np.sin(3 * times)).astype(int), count, 32)
    assert min(count, 16) <= len(rows) <= 32
    wanted = np.interp(np.linspace(0, 1, 8), times[:, 0], 30_000 * np.sin(3 * times[:, 0]))
    np.testing.assert_allclose(resampled(rows, 8)[:, 0], wanted, atol=6000 if count > 32 else 200)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"window": "auto", "hop": 4}, "--hop needs a --window of a fixed length"),
        ({"window": 2}, "--window must be auto, or lie between 4 and"),
        ({"features": "stats"}, "need a --window"),
        ({"window": 8, "features": "mfcc"}, "auto, or any of: stats"),
        ({"window": 8, "features": "stats", "bands": 4}, "for --features spectrum"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, says):
    with pytest.raises(InputError, match=says):
        Options(**options)


@needs("avr-gcc")
def test_a_simulated_uno_is_checked_and_taught_its_recordings(avr, tmp_path):
    model = trained(tmp_path, learn="nlms", name="wand")
    model.generate(tmp_path / "wand")
    data = model.read([tmp_path / "shake.csv", tmp_path / "circle.csv"], targets=True)[12:18]
    with Device.connect(tmp_path / "wand", port="sim") as board:
        assert board.check()
        assert board.teach(data).values.tolist() == model.replay(data).values.tolist()
        assert board.pull().spec.layers != model.spec.layers


@needs("g++")
def test_the_console_ends_a_recording_on_a_word_and_learns_its_label(shell, tmp_path):
    options = Options(window="auto", range={"": (-4, 4)})
    new(AXES, ["circle", "big shake"], options=options).generate(tmp_path)
    source, random = tmp_path / "lib/model/src", np.random.default_rng(0)
    shell("gcc", "-c", *source.glob("*.c"), cwd=tmp_path)
    includes = f"-I{source}", f"-I{Path(__file__).parent.with_name('stand_ins')}"
    shell("g++", *includes, *tmp_path.glob("*.o"), "-xc++", "-", input=CONSOLE, cwd=tmp_path)
    turns = ("circle", ",circle"), ("shake", ",big shake"), ("circle", ""), ("shake", "")
    typed = "".join(
        gesture(name, random).round(2).to_csv(index=False, header=False) + f"finish{label}\n"
        for name, label in turns
    )
    replies = shell(tmp_path / "a.out", input=typed + "finish\n").splitlines()
    assert [it.partition(" (")[0] for it in replies if it != "."][2:] == ["circle", "big shake"]
    assert replies[-1] == "."
