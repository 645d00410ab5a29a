"""The search for features, and what it leaves the rest of the tool. All signals are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from simulate import AXES, FAULTS, SPELLS, WORDS, spell, vibration, word, write

from neurogen import Device, Options, Selection, new, train
from neurogen.codegen.budget import console_fits, estimate
from neurogen.ir.interpreter import Interpreter
from neurogen.model import state
from neurogen.sizing import suits_boards
from neurogen.training.scaling import describe_inputs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return write(tmp_path_factory.mktemp("simulated"))


def save(folder, recordings):
    """A file for each class."""
    for name, each in recordings.items():
        texts = (it.round(3).to_csv(index=False, header=not i) for i, it in enumerate(each))
        (folder / f"{name}.csv").write_text("\n".join(texts))
    return folder


def trained(folder, task=None, **options):
    return train(folder, Selection(task=task), Options(**{"window": "auto"} | options))


def score(training):
    return training.spec.evaluation.frozen[0].fixed_point


def accuracy(model, make, names, count=10):
    """On new recordings."""
    random = np.random.default_rng(9)
    said = [(model.predict(make(it, random)), it) for it in names for _ in range(count)]
    return np.mean([answer == name for answers, name in said for answer in answers])


def column(make):
    return lambda name, random: make(name, random)[:, None]


def test_a_wands_strokes_are_told_apart_without_its_thermometer(logs, cli):
    run = cli("train", logs / "wand", "--window", "auto", "-o", "wand.json", "--json")
    features = json.loads(run.out)["features"]
    assert "celsius" in features["unneeded_sensors"]
    assert accuracy(trained(logs / "wand").model, spell, SPELLS) > 0.9


def test_courses_with_the_same_statistics_are_told_apart(tmp_path):
    corners = {"inner": [0, 1, 0, 2, 0, 2, 0, 1, 0], "outer": [0, 2, 0, 1, 0, 1, 0, 2, 0]}

    def course(name, random):
        times = np.linspace(0, 8, random.integers(40, 200))
        return pd.DataFrame({"x": random.normal(np.interp(times, range(9), corners[name]), 0.1)})

    random = np.random.default_rng(0)
    save(tmp_path, {it: [course(it, random) for _ in range(15)] for it in corners})
    assert accuracy(trained(tmp_path).model, course, corners) == 1
    assert accuracy(trained(tmp_path, features="stats").model, course, corners) < 0.85


def test_words_that_differ_only_in_order_are_told_apart_on_an_uno(logs):
    model = trained(logs / "words", boards=["uno"]).model
    assert model.spec.frontend.family_names == ["spectrum"]
    assert accuracy(model, column(word), WORDS) > 0.9


def test_a_motors_faults_are_named_at_other_speeds_and_loads(logs):
    training = trained(logs / "faults", window=1024)
    assert accuracy(training.model, column(vibration), FAULTS, 3) > 0.97


def test_a_spectrums_bands_are_scaled_alike(logs):
    """A band that was steady in training must not be magnified."""
    training = trained(logs / "faults", window=1024, features="stats,spectrum")
    columns = describe_inputs(training.data, Options(), scale=True)
    assert [len({it.unit for it in own}) for own in (columns[:7], columns[7:])] == [7, 1]


def walks(folder, seed):
    random = np.random.default_rng(seed)
    each = random.normal(size=(2, 15, 60, 3)).cumsum(axis=2)
    tables = ([pd.DataFrame(it, columns=AXES) for it in own] for own in each)
    return save(folder, dict(zip(("left", "right"), tables, strict=True)))


@pytest.mark.parametrize("seed", range(3))
def test_noise_gets_no_score_from_the_search(seed, tmp_path):
    assert score(trained(walks(tmp_path, seed), features="kernels")) < 75


def test_a_quantity_of_each_recording_is_learned(tmp_path):
    random, parts = np.random.default_rng(0), []
    for place in random.uniform(0.2, 0.8, 80):
        times = np.linspace(0, 1, random.integers(50, 100))
        pulse = random.normal(np.interp(times, [0, place, 1], [0, 1, 0]), 0.02)
        parts.append(pd.DataFrame({"x": pulse, "place": place}))
    file = save(tmp_path, {"pulses": parts}) / "pulses.csv"
    assert score(train(file, Selection(targets=["place"]), Options(window="auto"))) < 0.03


@pytest.mark.parametrize("rule", ["auto", "nlms", "perceptron", "prototype", "backprop"])
def test_every_learner_gets_features_that_an_uno_can_save(rule, tmp_path):
    """Seven statistics of four channels, for eight classes, are too many."""
    random = np.random.default_rng(0)
    strokes = {
        f"{name}{sign}": [sign * spell(name, random) for _ in range(8)]
        for name in SPELLS
        for sign in (1, -1)
    }
    training = trained(save(tmp_path, strokes), learn=rule, boards=["uno"])
    assert suits_boards(training.spec)
    assert score(training) > 85


def test_a_learner_can_be_taught_a_stroke_that_statistics_would_miss(logs, avr, tmp_path):
    known = [logs / f"wand/{it}.csv" for it in ("up", "loop", "zed")]
    model = trained(known, add_labels=["down"]).model
    model.generate(tmp_path / "wand")
    with Device.connect(tmp_path / "wand", port="sim") as board:
        board.teach(model.read(logs / "wand/down.csv", targets=True)[:5])
        assert accuracy(board.pull(), spell, SPELLS) > 0.9


@pytest.mark.parametrize(("limit", "microseconds"), [(None, 50_000), (20_000, 20_000)])
def test_kernels_fill_the_time_that_an_uno_has(limit, microseconds, avr, tmp_path):
    """Nothing tells the classes apart, so no kernel is shown to be needless."""
    training = trained(walks(tmp_path, 0), features="kernels", max_time=limit)
    costs = training.model.build(tmp_path / "co", training.data)[0].checks[-1].costs
    taken = (costs["stream_finish"].worst + costs["classify"].worst) / 16
    assert 0.6 * microseconds < taken < microseconds


def test_an_anomaly_model_hears_a_vibration_change(logs):
    random = np.random.default_rng(1)
    model = trained(logs / "faults/healthy", "anomaly", window=256).model
    assert "spectrum" in model.spec.frontend.family_names
    assert set(model.predict(vibration("gear", random)[:, None])) == {"anomaly"}


@pytest.mark.parametrize(("rate", "cycle", "window"), [(44_100, 900, 1024), (1000, 100, 512)])
def test_a_slow_shaft_counts_as_a_vibration(rate, cycle, window, tmp_path):
    shaft = pd.DataFrame({"x": np.sin(2 * np.pi * np.arange(200 * window) / cycle)})
    save(tmp_path, {"healthy": [shaft + np.random.default_rng(0).normal(0, 0.01, shaft.shape)]})
    training = trained(tmp_path, "anomaly", window=window, sample_rate=rate, boards=["esp32dev"])
    assert "spectrum" in training.spec.frontend.family_names


def test_clusters_of_strokes_go_by_their_shape(logs):
    training = trained(logs / "wand", "cluster", clusters=4)
    assert "shape" in training.spec.frontend.family_names
    assert "the most typical ends at" in training.data.notes[-1]


@pytest.mark.parametrize("learn", [None, "means"])
def test_unsure_passes_new_strokes_however_they_end_and_refuses_others(learn, avr, tmp_path):
    random, (*known, other) = np.random.default_rng(0), SPELLS
    save(tmp_path, {it: [spell(it, random)[AXES] for _ in range(10)] for it in known})
    model = trained(tmp_path, features="kernels", learn=learn, unsure=50).model

    def amid_rest(name, random):
        return np.pad(spell(name, random)[AXES], ((80, 80), (0, 0)), "edge")

    assert accuracy(model, lambda *it: spell(*it)[AXES], known) > 0.85
    assert accuracy(model, amid_rest, known) > 0.85
    assert {model.predict(spell(other, random)[AXES]).item() for _ in range(5)} == {"unsure"}
    measured = model.without_saving().verify(on=["avr"]).checks[0].footprint
    assert measured.flash <= estimate(model.spec).flash


def test_an_added_class_keeps_the_console_that_teaches_it(tmp_path):
    """Statistics of nine channels would leave no room for it."""
    each = np.random.default_rng(0).normal(size=(2, 10, 60, 9)).cumsum(axis=2)
    each[0] += 10 * np.sin(np.linspace(0, 9, 60))[:, None]
    tables = ([pd.DataFrame(it, columns=list("abcdefghi")) for it in own] for own in each)
    save(tmp_path, dict(zip(("wave", "walk"), tables, strict=True)))
    assert console_fits(trained(tmp_path, add_labels=["jab"]).spec)


def test_short_means_of_an_odd_size_need_no_padding(host):
    options = Options(window="auto", range={"": (-4, 4)})
    model = new(list("abcdef"), ["u", "v", "w"], options=options)
    layer, memory = model.spec.layers[-1], Interpreter(model.spec.program.state).memory
    assert layer.short
    assert state.starting_from(model.spec, memory).layers == [layer]
    assert model.verify(on=["host"])


@pytest.mark.parametrize("features", ["auto", "shape,kernels"])
def test_an_uno_learns_strokes_from_nothing(features, avr, tmp_path):
    random, options = np.random.default_rng(0), {"window": "auto", "range": {"": (-4, 4)}}
    few = save(tmp_path, {it: [spell(it, random)[AXES] for _ in range(5)] for it in SPELLS})
    model = new(AXES, list(SPELLS), options=Options(**options, features=features))
    data = model.read(few, targets=True)
    model.generate(tmp_path / "wand")
    with Device.connect(tmp_path / "wand", port="sim") as board:
        assert board.check()
        board.teach(data)
        taught = board.pull()
    assert accuracy(taught, lambda *it: spell(*it)[AXES], SPELLS) > 0.9
