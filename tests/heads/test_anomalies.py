"""Anomaly models: several states, dead sensors, bounded drift, and starting from nothing."""

from pathlib import Path

import numpy as np
import pytest
from anomalies import CENTRES, alarms, machine, steady, trained, untrained
from host_boards import build
from scipy.signal import lfilter
from scipy.spatial.distance import mahalanobis
from signals import streamed

from neurogen import Model
from neurogen.device.ports import simulated_port
from neurogen.device.simulator import Simulation
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference, state
from neurogen.training.fitting.normal_states import normal_states

TURNS = np.arange(3000) // 300 % 3
GAPS = (CENTRES[1:] + CENTRES[:-1]) / 2


def scores(model, rows):
    return model.run(model.dataset(rows)).novelty


def taught(model, rows, labels=None, *, recalibrate=False):
    """The model that starts from what these rows teach."""
    spec, data = model.spec, model.dataset(rows, labels)
    interpreter = reference.recalibrated(spec) if recalibrate else Interpreter(spec.program.state)
    reference.replay(
        spec, reference.Samples.of(spec, spec.codes(data.inputs), data.targets), interpreter
    )
    return Model(state.starting_from(spec, interpreter.memory))


def vibration(count, size, seed=0):
    noise = np.random.default_rng(seed).normal(50, 0.02, (count, 2))
    return noise + size * np.sin(0.7 * np.arange(count)[:, None] + [0, 1])


@pytest.fixture(scope="module")
def three_states():
    return trained(machine(TURNS), learn="auto")


@pytest.fixture(scope="module", params=["trained", "new"])
def learner(request):
    rows = steady(1000)
    return (
        trained(rows, learn="lms")
        if request.param == "trained"
        else taught(untrained(), rows[:420])
    )


def test_the_gap_between_states_is_an_anomaly(three_states):
    assert three_states.spec.shape == "2-3"
    assert (scores(three_states, machine(TURNS, 1)) >= 1).mean() < 0.003
    against_its_correlation = CENTRES[1] + [1.5, -1.5]
    assert (scores(three_states, [*GAPS, [100, 75], against_its_correlation]) >= 1).all()


def test_a_score_is_the_nearest_states_mahalanobis_distance(three_states):
    rows = machine(TURNS)
    own, probes = rows[TURNS == 1], machine(np.ones(50, int), 1)
    precision = np.linalg.inv(np.cov(own.T))
    squares = np.array([mahalanobis(it, own.mean(axis=0), precision) ** 2 for it in probes])
    assert np.corrcoef(squares, scores(three_states, probes))[0, 1] > 0.99
    assert 12 < squares.sum() / scores(three_states, probes).sum() < 25


@pytest.mark.parametrize(
    ("sizes", "inputs"), [((2985, 15), 3), ((400,) * 5, 1), ((600, 350, 50), 30)], ids=str
)
def test_rare_states_and_many_are_found(sizes, inputs):
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(15 * i, 1, (size, inputs)) for i, size in enumerate(sizes)])
    states = normal_states(random.permutation(rows - rows.mean(axis=0)) / rows.std(axis=0), 8)
    assert tuple(len(it.rows) for it in states) == sizes


@pytest.mark.parametrize("kind", ["gaussian", "uniform", "skewed", "coarse", "wandering"])
def test_one_state_where_one_will_do(kind):
    noise = np.random.default_rng(0).normal(size=(3000, 8))
    rows = {
        "gaussian": noise,
        "uniform": np.sin(99 * noise),
        "skewed": np.exp(noise),
        "coarse": np.round(noise / 2),
        "wandering": lfilter([1], [1, -0.998], noise, axis=0),
    }[kind]
    assert len(normal_states((rows - rows.mean(axis=0)) / rows.std(axis=0), 8)) == 1


def test_a_rare_state_is_no_glitch_if_it_lasts():
    rows = steady(4000)
    rows[1000:1020] += 200
    rows[[500, 2500], 0] = -300
    answers = trained(rows).predict([[240, 240], [140, 140], [-300, 40]])
    assert answers.tolist() == ["normal", "anomaly", "anomaly"]


def test_a_few_rows_on_the_way_between_states_do_not_make_it_normal():
    rows = machine(np.arange(4000) // 400 % 2)
    rows[400::400] = GAPS[0] + steady(9, spread=0.1) - 40
    assert scores(trained(rows), GAPS[:1]) >= 1


def test_windows_have_states_and_see_a_stuck_sensor(host):
    sizes = np.tile([0.1, 1], 4)
    model = trained(np.vstack([vibration(1613, it, i) for i, it in enumerate(sizes)]), window=32)
    stuck = vibration(320, 0.1, 9)
    stuck[:, 0] = 50
    assert streamed(model, [vibration(3200, it, 9) for it in sizes[:2]]).mean() < 0.02
    assert streamed(model, [vibration(320, 0.5, 9), stuck]).tolist() == [1] * 20


_SCORING = """#include <model.hpp>
#include <math.h>
#include <stdio.h>
int main() {
    static Model model;
    for (float value : {NAN, -127.f}) {
        float readings[MODEL_INPUTS];
        for (float &each : readings) each = 40;
        readings[1] = value;
        model_input_t in[MODEL_INPUTS];
        model_encode(readings, in);
        printf("%d:%d\\n", model.score(readings) >= 1, model_classify(in));
    }
}"""


def test_a_missing_value_is_an_anomaly_in_c_and_in_predict(cli, boot):
    np.savetxt("log.csv", steady(300), "%.2f", ",", header="a,b", comments="")
    cli(
        "train",
        "log.csv",
        "--task",
        "anomaly",
        "--missing",
        40.005,
        "--missing",
        -127,
        "-o",
        "model.json",
    )
    Path("dead.csv").write_text("a,b\n40,40\nnan,nan\n40,\n40.005,40\n")
    answers = [it.split(",")[-1] for it in cli("predict", "model.json", "dead.csv").out.split()[1:]]
    assert answers == ["normal", *["anomaly"] * 3]
    model = Model.load("model.json")
    assert model.predict([[40, np.nan], [40.005, 40]]).tolist() == ["anomaly"] * 2
    program = build("uno", [model], "#include <initializer_list>\n" + _SCORING)
    assert boot(program) == [["1", "1"]] * 2


@pytest.mark.parametrize("options", [{"window": 8}, {"lags": 2}], ids=str)
def test_a_stream_passes_one_gap_and_reports_a_dead_sensor(options, host):
    model, samples = trained(steady(800), **options), steady(80, 1)
    samples[20, 0] = samples[50:53, 1] = samples[54, 0] = np.nan
    answers = streamed(model, [samples])
    assert answers.sum() == 3
    assert (model.predict(samples) == "anomaly").tolist() == answers.tolist()
    assert model.predict(np.full((4, 2), np.nan)).tolist() == ["anomaly"] * 3


def test_drift_is_followed_and_a_creep_raises_the_alarm_for_good(learner, host):
    rise = np.r_[np.linspace(0, 25, 40_000), np.full(20_000, 25)]
    rows = steady(len(rise), 1) + rise[:, None] * [1, 0]
    raised, mended = alarms(learner, rows, steady(500, 2))
    assert raised[rise < 7].mean() < 0.003
    assert raised[rise > 17].all()
    assert mended.mean() < 0.01


def test_a_dead_sensor_or_a_wrong_label_does_no_harm(learner):
    wrong = taught(
        learner, [[40, np.nan], [-127, 40], [60, 20], [40, 40]], ["normal"] * 3 + ["anomaly"]
    )
    rows = steady(200, 3)
    assert np.abs(scores(wrong, rows) - scores(learner, rows)).max() < 0.05
    assert scores(wrong, [[60, 20]]) >= 1
    unmoved = taught(learner, [[40, np.nan]] * 40, ["normal"] * 40)
    assert state.same_weights(unmoved.spec, learner.spec)


def test_a_change_that_is_taught_becomes_normal(learner):
    rows = steady(1500, 4) + np.array([16, 0])
    assert (scores(taught(learner, rows, ["normal"] * len(rows)), rows) >= 1).mean() < 0.01


@pytest.mark.parametrize("glitch", [0, 5])
def test_recalibrate_takes_the_next_readings_as_normal(learner, glitch, host):
    rows = steady(2000, 5) + np.array([20, -9])
    rows[glitch] = 15, 60
    _, later, old = alarms(learner, rows[:420], rows[420:], steady(50), recalibrate=True)
    assert later.mean() < 0.005
    assert old.all()


def test_recalibrate_reaches_a_hundred_deviations(host):
    model, rows = trained(steady(1000, 0, 0.2), learn="auto"), steady(500, 1, 0.2) + 20
    assert alarms(model, rows, recalibrate=True)[0][1:].mean() < 0.02


def test_recalibrate_moves_every_trained_state(three_states):
    moved = taught(three_states, machine(np.ones(60, int), 1) + 6, recalibrate=True)
    assert (scores(moved, machine(TURNS[300:900], 2) + 6) >= 1).mean() < 0.01
    assert state.identity(moved.spec) == state.identity(three_states.spec)


def test_a_given_rate_is_plain_least_mean_squares():
    model, rows = trained(steady(1000), learn="lms", rate=0.05), steady(100, 1, 0.5) + 1
    mean = steady(1000).mean(axis=0)
    for row in rows:
        mean += 0.05 * (row - mean)
    column, offsets = model.spec.inputs.columns[0], taught(model, rows).spec.rule.offsets
    assert column.value(offsets[0] / 2**15) == pytest.approx(mean[0], abs=0.002)


@pytest.mark.parametrize("spread", [0.003, 0.2, 6])
def test_from_nothing_with_any_noise(spread, host):
    rows = steady(3000, 0, spread)
    rows[1] = 95, 5
    faults = steady(500, 1, spread) + np.array([9 * spread, 0])
    first, warm, later, faulty = alarms(untrained(), rows[:16], rows[16:420], rows[420:], faults)
    assert not first.any()
    assert max(warm.mean(), later.mean()) < 0.005
    assert faulty.mean() > 0.99


def test_from_nothing_a_flicker_of_one_count_is_normal(host):
    counts = np.round(steady(3000, 0, 0.2))
    _, later, faulty = alarms(untrained(span=(0, 1023)), counts[:420], counts[420:], counts + 5)
    assert not later.any()
    assert faulty.all()


@pytest.mark.parametrize("stay", [1, 300])
def test_from_nothing_with_several_states(stay, host):
    rows = machine(np.arange(4000) // stay % 3)
    _, later, gaps = alarms(untrained(), rows[:1500], rows[1500:], np.repeat(GAPS, 100, axis=0))
    assert later.mean() < 0.005
    assert gaps.all()


@pytest.mark.parametrize("channels", [1, 6])
def test_from_nothing_on_windows_fits_an_uno(channels, host):
    model = untrained(channels, window=32, boards=["uno"])
    quiet, loud, between = (np.tile(vibration(6400, it), 3)[:, :channels] for it in (0.1, 1, 0.4))
    *_, later, faulty = alarms(model, quiet[:1600], loud, quiet, between)
    assert later.mean() < 0.02
    assert faulty.all()


def test_the_c_has_the_same_bits(three_states, avr):
    assert three_states.verify(on=["avr"])
    assert untrained(1, window=8, warm_up=5).verify(on=["avr"])


_WATCHING = """#include <Arduino.h>
#include <model.hpp>
Model model;
void setup() {
    Serial.begin(115200);
    Serial.print(model.begin());
    for (int i = 0; model.warmingUp(); i++) {
        const float readings[] = {40 + i % 7 * 0.01f, 20 + i % 5 * 0.01f};
        model.adapt(readings);
    }
    Serial.print(model.saveNow());
    const float cases[][2] = {{40.03f, 20.02f}, {41, 20.02f}, {NAN, NAN}};
    for (const float *readings : cases) Serial.print(model.score(readings) >= 1);
    Serial.println();
}
void loop() {}
"""


def test_a_simulated_uno_learns_from_nothing_and_remembers(avr, cli):
    cli("new", "--task", "anomaly", "--inputs", "a,b", "--range", "0:100", "-o", "model.json")
    Model.load("model.json").generate("model")
    Path("model/src/main.cpp").write_text(_WATCHING)
    for wanted in (b"01011", b"11011"):
        with simulated_port(Simulation.of(Path("model"))) as port:
            port.timeout = 30
            assert port.readline().strip() == wanted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--task anomaly --labels x,y", "no --labels"),
        ("--task anomaly --hidden 4", "one kind of model"),
        ("--task anomaly --window 16 --trigger", "every window"),
        ("--labels x,y --warm-up 50", "--warm-up is for"),
    ],
)
def test_new_refuses_what_it_cannot_use(arguments, cause, cli):
    run = cli("new", "--inputs", "a", "--range", "0:1", "-o", "m.json", *arguments.split())
    assert run.status and cause in run.err
