"""rls gives least squares from a few points, follows drift, and is not thrown by a wrong sample."""

import json

import numpy as np
import pytest
from samples import classes, dataset, needs, quantities, save

import neurogen
from neurogen import InputError, Model, Options
from neurogen.ir.interpreter import Interpreter
from neurogen.model import reference, state
from neurogen.training.pipeline import train

NOISE = 0.02


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def thermistor(counts):
    return 1 / (1 / 298.15 + np.log((1023 - counts) / counts) / 3435) - 273.15


def blank(inputs=1, **options):
    options.setdefault("range", {"": (-4, 4)})
    names = [f"x{i}" for i in range(inputs)]
    return neurogen.new(names, targets=["y0"], options=Options(**options))


def curve(degree=3, **options):
    return blank(expand=degree, range={"x0": (0, 1023), "y0": (-30, 130)}, **options)


def taught(model, x, y):
    """The model that a board holds after those samples."""
    spec, interpreter = model.spec, Interpreter(model.spec.program.state)
    samples = reference.Samples.of(spec, spec.codes(np.c_[x]), np.c_[y])
    reference.replay(spec, samples, interpreter)
    return Model(state.starting_from(spec, interpreter.memory))


def misses(model, x, given, truth, **more):
    return model.replay(model.dataset(x, given), **more).values[:, 0] - truth


def plane(rows, inputs=4, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, inputs))
    truth = x @ random.normal(size=inputs) / inputs**0.5
    return x, truth, truth + NOISE * random.normal(size=rows)


def trained(x, y, **options):
    return Model(train(dataset(x, y), Options(**{"learn": "rls"} | options)).spec)


def test_it_is_the_default_for_a_new_quantity_where_the_board_can_save_it():
    assert blank(8).spec.rule.kind == blank(8, learn="auto").spec.rule.kind == "rls"
    assert blank(30).spec.rule.kind == "nlms"
    assert blank(30, boards=["esp32dev"]).spec.rule.kind == "rls"


def test_auto_takes_it_for_a_quantity_where_it_fits():
    kinds = [train_by_auto(inputs).rule.kind for inputs in (8, 30, 70)]
    assert kinds == ["rls", "nlms", "nlms"]


def train_by_auto(inputs):
    network = neurogen.Network.of([neurogen.Neuron(np.ones(inputs), 0, "linear")])
    return Model.from_network(network, plane(300, inputs)[0], learn="auto").spec


def test_a_layer_of_too_many_weights_is_refused_by_name():
    with pytest.raises(InputError, match=r"rls.* 62 .*nlms"):
        blank(70, learn="rls")


@pytest.mark.parametrize("count", [5, 8, 20])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_a_few_points_in_any_order_give_least_squares(degree, count):
    x, everywhere = np.linspace(120, 950, count).round(), np.arange(120, 951)
    best = np.polynomial.Polynomial.fit(x, thermistor(x), degree)(everywhere)
    for order in (x, x[::-1], np.random.default_rng(count).permutation(x)):
        found = taught(curve(degree), order, thermistor(order)).predict(everywhere)
        assert rms(found - thermistor(everywhere)) < 1.05 * rms(best - thermistor(everywhere))


@pytest.mark.parametrize("resolution", [{}, {"y0": 0.01}], ids=["16 bits", "32 bits"])
def test_two_points_make_a_line_however_often_each_is_repeated(resolution):
    model = blank(range={"x0": (0, 1e6), "y0": (0, 5000)}, resolution=resolution)
    x = np.repeat([8000.0, 908_000], [60, 1])
    found = taught(model, x, (x - 8000) / 200).predict([8000, 458_000, 908_000])
    allowed = 0.1 if resolution else 2 * model.spec.outputs.steps[0]
    np.testing.assert_allclose(found, [0, 2250, 4500], atol=allowed)


def test_a_misplaced_point_among_the_first_few_is_left_out():
    x = np.linspace(120, 950, 9).round()
    y = thermistor(x) * np.where(np.arange(9) == 5, 10, 1)
    assert rms(taught(curve(), x, y).predict(x) - thermistor(x)) < 4


@pytest.mark.parametrize("rate", [1e-4, 0.03, 1])
def test_at_a_named_rate_it_is_the_textbook_kalman_filter(rate):
    x, _, y = plane(2500)
    y[500:] += np.cumsum(np.random.default_rng(1).normal(0, 0.02, 2000)) * x[500:, 0]
    y[1500] += 5
    z = np.c_[(x - x[:500].mean(0)) / x[:500].std(0), np.ones(len(x))]
    weights, p, errors = np.linalg.lstsq(z[:500], y[:500])[0], np.eye(5) / 64, []
    for row, target in zip(z[500:], y[500:], strict=True):
        errors.append(weights @ row - target)
        gain = p @ row / (1 + row @ p @ row)
        weights, p = weights - gain * errors[-1], p - np.outer(gain, row @ p) + rate * np.eye(5)
    ours = misses(trained(x[:500], y[:500], rate=rate), x[500:], y[500:], y[500:])
    assert rms(ours) == pytest.approx(rms(errors), rel=0.03 if rate > 1e-3 else 0.15)
    assert rms(ours - errors) < (0.1 if rate > 1e-3 else 0.2) * rms(errors)


def test_by_default_it_is_near_the_best_rate_whether_or_not_the_sensor_drifts():
    x, _, y = plane(3000)
    for pace in (0, 0.01):
        drift = np.r_[np.zeros(500), np.cumsum(np.random.default_rng(2).normal(0, pace, 2500))]
        own, *named = (
            rms(misses(trained(x[:500], y[:500], rate=it), x[500:], *[(y + drift)[500:]] * 2))
            for it in (None, 1e-5, 1e-3, 1e-1)
        )
        assert own < 1.05 * min(named) < max(named)


@pytest.mark.parametrize("fault", ["typo", "three typos", "glitch", "every tenth"])
@pytest.mark.parametrize("after", [0, 300])
def test_wrong_samples_do_no_harm(fault, after):
    x, truth, y = plane(1000)
    model, x, y, truth = trained(x[:300], y[:300]), x[300:], y[300:], truth[300:]
    wrong = {"three typos": [after, after + 1, after + 2], "every tenth": slice(after, None, 10)}
    if fault == "glitch":
        x[after, 1] = -127
    else:
        y[wrong.get(fault, after)] = 10 * y[wrong.get(fault, after)] + 2
    assert rms(misses(model, x, y, truth)[after + 3 :][:100]) < NOISE / 2


def test_a_lone_error_near_the_limit_moves_it_no_further_than_one_at_the_limit():
    x, _, y = plane(300)
    model = trained(x, y)
    (answer,), usual = model.predict(x[:1]), np.abs(model.predict(x) - y).mean()
    small, at_limit, large = (
        taught(model, x[:1], [answer + it * usual]).predict(x[:1])[0] - answer for it in (3, 6, 11)
    )
    assert large == pytest.approx(at_limit, rel=0.25)
    assert large > 1.5 * small


def test_a_noisy_target_does_not_hide_a_typo_in_an_exact_one():
    x, truth, _ = plane(300)
    y = truth[:, None] + np.random.default_rng(1).normal(0, [0.005, 0.5], (300, 2))
    model = trained(x, y)
    after = taught(model, x[:1], y[:1] + np.array([1, 0]))
    assert rms(after.predict(x)[:, 0] - y[:, 0]) < 1.1 * rms(model.predict(x)[:, 0] - y[:, 0])


@pytest.mark.parametrize("change", ["offset", "gains"])
def test_a_change_that_lasts_is_followed(change):
    x, truth, y = plane(400)
    moved = 1.5 if change == "offset" else x @ [0.5, -0.5, 0.3, 0]
    found = misses(trained(x[:300], y[:300]), x[300:], (y + moved)[300:], (truth + moved)[300:])
    assert rms(found[:3]) > 10 * NOISE > 5 * rms(found[25:])


def test_recalibrating_takes_the_next_samples_at_their_word():
    x, truth, y = plane(320, inputs=1)
    model, new = trained(x[:300], y[:300]), 0.7 * truth[300:] + 1
    slow, fast = (misses(model, x[300:], new, new, recalibrate=it)[2:5] for it in (False, True))
    assert rms(fast) < NOISE < rms(slow) / 10


def test_a_long_stretch_of_one_input_does_not_unsettle_it():
    x, truth, y = plane(600)
    held = np.r_[np.zeros(200_000, int), np.arange(300, 600)]
    noisy = truth[held] + np.random.default_rng(3).normal(0, NOISE, len(held))
    found = misses(trained(x[:300], y[:300]), x[held], noisy, truth[held], on="host")
    assert max(rms(found[-600:-300]), rms(found[-300:-280])) < NOISE / 2


def test_a_rate_of_zero_stops_it():
    spec = blank(2).spec
    interpreter, entries = Interpreter(spec.program.state), spec.program.entry_points
    entries["learner_set_rate"].run(interpreter, np.array([0]))
    entries["learner_update"].run(interpreter, np.array([500, -300]), np.array([900]))
    assert state.starting_from(spec, interpreter.memory).layers == spec.layers


def test_what_a_board_has_learned_goes_on_in_a_pulled_model():
    x = np.linspace(120, 950, 8).round()
    at_once = taught(curve(), x, thermistor(x))
    halves = taught(taught(curve(), x[:5], thermistor(x[:5])), x[5:], thermistor(x[5:]))
    assert state.identity(halves.spec) == state.identity(curve().spec)
    np.testing.assert_allclose(halves.predict(x), at_once.predict(x), atol=0.2)


def test_classes_can_be_taught_one_after_another():
    data = classes(rows=300)
    first = np.argsort(data.targets[:30, 0], kind="stable")
    options = Options(learn="rls", range={"": (-10, 10)})
    spec = neurogen.new(data.input_names, data.labels, options=options).spec
    interpreter = Interpreter(spec.program.state)
    samples = reference.Samples.of(spec, spec.codes(data.inputs), data.targets)
    reference.replay(spec, samples[first], interpreter)
    found = interpreter.call(spec.program.functions["learner_classify"], samples.inputs.astype(int))
    assert np.mean(found == data.targets) > 0.95


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (quantities(3, 2), {}),
        (quantities(3), {"hidden": [5], "rate": 0.01}),
        (quantities(3), {"adapt": "bias"}),
        (quantities(2), {"bias": False}),
        (quantities(2, noise=1e-5), {}),
        (classes(), {"hidden": [4]}),
    ],
)
def test_the_c_matches(data, options, host):
    model = Model(train(data, Options(learn="rls", **options)).spec)
    assert model.verify(data=data[:60], on=["host"]).passed


@needs("avr-gcc")
def test_a_simulated_uno_is_calibrated_and_then_recalibrated(cli, avr):
    x = np.linspace(120, 950, 8).round()
    curve(name="co").generate("co")
    for offset, options in ((0, []), (6, ["--recalibrate"])):
        save(dataset(x[:, None], thermistor(x) + offset), "points.csv")
        assert cli("device", "teach", "co", "points.csv", "--port", "sim", *options).status == 0
        assert cli("device", "pull", "co", "-o", "m.json", "--force", "--port", "sim").status == 0
        found = json.loads(cli("predict", "m.json", "points.csv", "--json").out)["scores"]["y0"]
        best = np.polynomial.Polynomial.fit(x, thermistor(x), 3)(x)
        assert found["rmse"] < 1.1 * rms(best - thermistor(x))
