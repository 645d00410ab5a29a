"""Each kind of network, on a simulated task that needs it, through the compiled C."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from front_ends import SANITISED
from samples import classes, compiled_answers, dataset, library, save
from scipy.signal import lfilter
from signals import streamed

from neurogen import Classifier, InputError, Model, Options, Regressor, new
from neurogen.training.fitting.fit import Patterns
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.fitting.recurrence import unrolled
from neurogen.training.pipeline import train
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import first_difference, run_batches

pytestmark = pytest.mark.usefixtures("host")


def trained(data, **options):
    return Model(train(data, Options(**options)).spec)


def error(model, data):
    """The RMSE, or the share that is wrong."""
    if model.spec.frontend:
        answers = streamed(model, [data.inputs])
    else:
        answers = compiled_answers(model, data.inputs).astype(float)
    differences = answers - data.targets[:, 0]
    return np.mean(differences != 0) if data.labels else np.mean(differences**2) ** 0.5


def thermistor(rows, seed, ageing=0.0):
    counts = np.random.default_rng(seed).uniform(200, 800, (rows, 1))
    return dataset(
        counts,
        1 / (1 / 298.15 + np.log(counts / (1023 - counts)) / 3950)
        - 273.15
        + ageing * (counts / 500) ** 2,
    )


def gas_law(rows, seed):
    x = np.random.default_rng(seed).uniform([0.5, 0.5], [8, 8], (rows, 2))
    return dataset(x, 3 * x[:, 0] ** 1.5 / x[:, 1])


def latch(rows, seed):
    """Whether the last pulse, however long ago, was up or down."""
    random = np.random.default_rng(seed)
    pulses = random.choice([-1, 0, 1], rows, p=[0.03, 0.94, 0.03])
    pulses[0] = -1
    last = pulses[np.maximum.accumulate(np.arange(rows) * (pulses != 0))]
    return dataset((pulses + random.normal(0, 0.05, rows))[:, None], last > 0, "01")


def tank(rows, seed):
    inflow = np.random.default_rng(seed).normal(size=(rows, 1))
    return dataset(inflow, lfilter([1], [1, -0.9], inflow[:, 0]))


def parity(bits):
    x = np.array(list(product([0, 1], repeat=bits)))
    return dataset(x, x.sum(axis=1) % 2, "01")


def noisy(rows, seed, noise=0.5):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 3))
    return dataset(
        x, np.sin(1.5 * x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + random.normal(0, noise, rows)
    )


def blobs():
    random = np.random.default_rng(0)
    which, centres = random.integers(0, 4, 300), 4 * np.r_[np.eye(3), -np.ones((1, 3)) / 2]
    return dataset(centres[which] + random.normal(0, 0.6, (300, 3)), which, "0123")


def unlabelled(data):
    return replace(data, targets=0 * data.targets, task="cluster")


@cache
def model(kind):
    return {
        "links": lambda: trained(thermistor(200, 0), expand=3, learn="nlms", rate=0.5),
        "links of several": lambda: trained(classes(3), expand=3, hidden=[3]),
        "product": lambda: trained(gas_law(200, 0), unit="product", hidden=[1]),
        "elman": lambda: trained(latch(1500, 0), network="elman", hidden=[3], learn="nlms"),
        "jordan": lambda: trained(tank(600, 0), network="jordan", hidden=[3]),
        "jordan classes": lambda: trained(latch(1500, 0), network="jordan", hidden=[3]),
        "cascade": lambda: trained(parity(4), network="cascade", hidden=[2]),
        "ensemble": lambda: trained(noisy(60, 0), network="ensemble", hidden=[4], members=3),
        "clusters": lambda: trained(unlabelled(blobs())),
        "reward": lambda: new(
            ["a", "b"], "xyz", options=Options(learn="reward", range={"": (0, 1)})
        ),
    }[kind]()


def test_links_follow_a_curved_sensor_on_the_host_and_on_the_device():
    test = thermistor(300, 1)
    assert error(model("links"), test) < 0.15 < 0.8 < error(trained(thermistor(200, 0)), test)
    ranges = {"x0": (200, 800), "y0": (-10, 70)}
    samples, errors = thermistor(3000, 2, ageing=3), {}
    for degree in (1, 3):
        blank = new(["x0"], targets=["y0"], options=Options(expand=degree, range=ranges))
        errors[degree] = (blank.replay(samples, on="host").values - samples.targets)[-500:].std()
    assert errors[3] < 0.2 < 1 < errors[1]


def test_a_product_unit_finds_a_power_law():
    test = gas_law(300, 1)
    assert 20 * error(model("product"), test) < error(trained(gas_law(200, 0), hidden=[8]), test)


@pytest.mark.parametrize(
    ("kind", "task"), [("elman", latch), ("jordan classes", latch), ("jordan", tank)]
)
def test_a_context_remembers_what_lags_cannot(kind, task):
    test, log = task(1000, 1), task(1500, 0)
    plain, lagged = trained(log, hidden=[8]), trained(log, hidden=[8], lags=3)
    by_lags = (streamed(lagged, [test.inputs]) - test.targets[3:, 0]) ** 2
    by_lags = by_lags.mean() ** (1 if test.labels else 0.5)
    assert 5 * error(model(kind), test) < min(error(plain, test), by_lags)
    assert (
        model(kind).predict(test.inputs).astype("f4").tolist()
        == streamed(model(kind), [test.inputs]).tolist()
    )


@pytest.mark.parametrize("kind", ["elman", "jordan"])
@pytest.mark.parametrize("task", [latch, tank])
def test_gradients_through_time_match_finite_differences(kind, task):
    data = task(60, 0)
    network = untrained(data, Options(network=kind, hidden=[2]), None)
    goals = network.goals(data.targets) if data.labels else data.targets
    classes, recordings = data.targets[:, 0] if data.labels else None, [slice(0, 31), slice(31, 60)]
    patterns = Patterns(data.inputs, goals, classes, recordings)
    objective = unrolled(network, patterns).carried(network)
    flat = network.parameters
    losses = [
        [
            objective.loss_and_gradient(network.with_parameters(flat + sign * nudge), 0.3)[0]
            for sign in (1, -1)
        ]
        for nudge in 1e-6 * np.eye(len(flat))
    ]
    gradient = objective.loss_and_gradient(network, 0.3)[1]
    assert gradient == pytest.approx(-np.diff(losses)[:, 0] / 2e-6, abs=1e-4)


MILLION_STEPS = """
#include "model.h"
#include "test-port.h"
PORT_MAIN {
    static model_stream_t stream;
    int32_t extremes[2] = {0, 0};
    uint32_t noise = 1;
    PORT_OPEN();
    for (int32_t t = 0; t < 1000000; t++) { /* Noise of every size, then each limit. */
        model_input_t in[MODEL_INPUTS];
        const int32_t stretch = t / 20000, held[] = {INT32_MAX, INT32_MIN, 0};
        noise = 69069 * noise + 1;
        const int32_t sample = stretch < 32 ? (int32_t)noise >> stretch : held[stretch % 3];
        model_stream_push_int(&stream, &sample, in);
        for (int i = MODEL_CHANNELS; i < MODEL_INPUTS; i++) {
            extremes[0] = in[i] < extremes[0] ? in[i] : extremes[0];
            extremes[1] = in[i] > extremes[1] ? in[i] : extremes[1];
        }
    }
    reply(extremes, sizeof extremes);
    receive(extremes, 1);
}
"""


@pytest.mark.parametrize("kind", ["elman", "jordan", "jordan classes"])
def test_a_context_stays_within_its_proven_bounds_for_a_million_steps(kind, host, tmp_path):
    spec = model(kind).spec
    replies = replace(host, flags=SANITISED).run(library(spec, tmp_path), MILLION_STEPS, b"")
    (low, high), proven = np.frombuffer(replies, "<i4"), spec.program.functions["context"].result
    assert proven.low <= low < high <= proven.high
    assert kind == "jordan" or 0.9 * proven.high < high <= 2**proven.frac_bits


@pytest.mark.parametrize(("bits", "units"), [(4, 2), (5, 2), (7, 4)])
def test_a_cascade_solves_parity_with_fewer_neurons_than_a_layer_could(bits, units):
    table = parity(bits)
    assert error(trained(table, network="cascade", hidden=[units]), table) == 0
    assert error(trained(table, hidden=[units], activation="tanh"), table) > 0


def test_an_ensemble_beats_one_member_on_small_noisy_data():
    test = noisy(500, 99, noise=0)
    single, ensemble = np.mean(
        [
            [
                error(trained(noisy(80, seed), hidden=[8], network=kind), test)
                for kind in ("dense", "ensemble")
            ]
            for seed in range(4)
        ],
        axis=0,
    )
    assert ensemble < 0.95 * single


def agreement(found, truth):
    """The share of rows that are in their class's usual cluster, if no two classes share one."""
    table = np.array(
        [[np.sum((found == f) & (truth == t)) for f in np.unique(found)] for t in np.unique(truth)]
    )
    return table.max(axis=1).sum() / len(truth) * (len(set(table.argmax(axis=1))) == len(table))


def test_clusters_are_found_with_no_labels_on_the_host_and_on_the_device():
    data = blobs()
    truth = data.targets[:, 0]
    assert model("clusters").spec.labels == list("0123")
    assert agreement(compiled_answers(model("clusters"), data.inputs), truth) > 0.95
    blank = new(data.input_names, options=Options(clusters=4, range={"": (-10, 10)}))
    found = blank.replay(blank.dataset(np.tile(data.inputs, (3, 1))), on="host").values[-300:, 0]
    assert agreement(found, truth) > 0.95


def test_clusters_follow_drift_that_loses_a_frozen_model():
    data = blobs()
    drifting = np.tile(data.inputs, (10, 1)) + np.linspace([0] * 3, [6] * 3, 3000)
    clusters, truth = model("clusters"), data.targets[:, 0]
    followed = clusters.replay(clusters.dataset(drifting), on="host").values[-300:, 0]
    assert (
        agreement(followed, truth) > 0.9 > 0.7 > agreement(clusters.predict(drifting[-300:]), truth)
    )


BANDIT = """
#include "model.h"
#include "test-port.h"
PORT_MAIN {
    static model_learner_t learner;
    PORT_OPEN();
    model_learner_init(&learner);
    for (;;) {
        struct { float readings[2], rewards[3]; } trial;
        model_input_t in[2];
        receive(&trial, sizeof trial);
        model_encode(trial.readings, in);
        const int8_t action = (int8_t)model_learner_act(&learner, in);
        model_learner_reward(&learner, in, action, (int16_t)trial.rewards[action]);
        reply(&action, 1);
    }
}
"""


def test_a_choice_is_learned_from_unreliable_rewards_and_relearned_when_they_change(host, tmp_path):
    random = np.random.default_rng(0)
    x = random.uniform(size=(24_000, 2))
    best = np.where(x[:, 0] > 0.6, 0, np.where(x[:, 1] > 0.5, 1, 2))
    best[8000:] = (best[8000:] + 1) % 3
    pays = random.uniform(size=(len(x), 3)) < np.where(best[:, None] == np.arange(3), 0.9, 0.1)
    trials = np.c_[x, 200 * pays - 100].astype("f4").tobytes()

    def actions(learner, folder):
        return np.frombuffer(
            host.run(library(learner.spec, tmp_path / folder), BANDIT, trials), "i1"
        )

    right = actions(model("reward"), "first") == best
    assert right[:30].mean() < 0.6
    assert min(right[7000:8000].mean(), right[-1000:].mean()) > 0.8
    assert (actions(model("reward"), "again") == best).tolist() == right.tolist()
    other = model("reward").spec.rule.model_copy(update={"seed": 1})
    reseeded = Model(model("reward").spec.replace(rule=other))
    assert (actions(reseeded, "other") == best).tolist() != right.tolist()


def test_reward_trains_on_the_host_from_right_and_wrong_alone():
    data = replace(classes(), labels=list("012"))
    assert error(trained(data, rule="reward", epochs=10), data) < 0.03


KINDS = [
    "links",
    "links of several",
    "product",
    "elman",
    "jordan",
    "jordan classes",
    "cascade",
    "ensemble",
    "clusters",
    "reward",
]


@pytest.mark.parametrize("kind", KINDS)
def test_the_c_has_the_same_bits(kind, request, shell, tmp_path):
    spec = model(kind).spec
    assert Model.load(save_model(spec, tmp_path)).spec.to_json() == spec.to_json()
    batches, folder = Cases(spec, None, 40).batches(), library(spec, tmp_path / "library")
    of_32_bits = ["cortex_m0", "esp32", "cortex_m4", "rv32", "esp8266"] * 2
    for name in ("host", "avr", *of_32_bits[KINDS.index(kind) % 5 :][:2]):  # They take turns.
        tools = request.getfixturevalue(name)
        tools = replace(tools, flags=SANITISED) if name == "host" else tools
        assert first_difference(run_batches(spec, folder, batches, tools)) is None, name
    strict = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-std=c99", "-fsyntax-only"
    shell("gcc", *strict, *folder.glob("*.c"))
    stand_ins = request.path.parent.with_name("stand_ins")
    for sketch in tmp_path.glob("project/lib/model/examples/*/*.ino"):
        includes = (
            "-isystem",
            stand_ins,
            f"-I{tmp_path}/project/lib/model/src",
            "-include",
            "Arduino.h",
        )
        shell("g++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *includes, "-xc++", sketch)


def save_model(spec, folder):
    Model(spec).generate(folder / "project")
    return folder / "project"


def test_the_estimators_have_each_kind():
    for data, estimator in (
        (thermistor(100, 0), Regressor(expand=3)),
        (tank(300, 0), Regressor(2, network="elman")),
        (parity(3), Classifier("auto", network="cascade")),
        (classes(), Classifier(2, network="ensemble", members=2)),
    ):
        X, y = data.inputs, data.targets[:, 0]
        assert estimator.fit(X, y).score(X, y) > 0.95
        assert estimator.to_model().predict(X).astype(float) == pytest.approx(
            estimator.predict(X), abs=0.05
        )
    with pytest.raises(InputError, match="one row at a time"):
        Regressor(2, network="elman").partial_fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--target y0 --expand 2", "to degree 2"),
        ("--target y0 --network elman --hidden 2", "Elman"),
        ("--target y0 --network jordan --hidden 2", "Jordan"),
        ("--target y0 --network cascade", "cascade of shape"),
        ("--target y0 --network ensemble --hidden 2 --members 3", "4-6-3"),
        ("--target y0 --learn reward", "learns by reward"),
        ("--task cluster", "competitive layer of 3"),
        ("--clusters 5", "competitive layer of 5"),
    ],
)
def test_the_command_line_has_each_kind(arguments, says, cli):
    log = save(classes(rows=90), "log.csv")
    run = cli("build" if "elman" in arguments else "train", log, *arguments.split(), "-o", "m.json")
    assert (run.status, says in run.err) == (0, True), run.err
    assert len(cli("predict", "m.json", log).out.splitlines()) == 91
    if "learns" in run.err or "moves" in run.err:
        assert len(cli("replay", "m.json", log).out.splitlines()) == 91


def test_a_recurrent_classifier_learns_and_is_scored_on_every_file_of_a_long_log(monkeypatch):
    monkeypatch.setattr("neurogen.training.trained.MAX_STEPS", 300)
    which = np.repeat([0, 1, 2], [900, 100, 100])
    log = dataset(np.random.default_rng(0).normal(3 * which, 0.3)[:, None], which, "012")
    evaluation = trained(
        replace(log, recording_ids=which), network="elman", hidden=[2]
    ).spec.evaluation
    assert np.diag(evaluation.confusion).tolist() == [180, 20, 20]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Options(network="jordan", hidden=[2], learn="nlms"), "Use elman"),
        (lambda: Regressor().fit([[0], [1]], [0, 1]).to_model(lags=2), "`lags` works only"),
        (lambda: new(["x"], "ab", options=Options(max_flash=10)), "`max_flash` works only"),
    ],
)
def test_what_cannot_work_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
