"""Each rule against an independent statement of it, in float and in compiled integers."""

import numpy as np
import padasip
import pytest
from backprop import backprop_accuracies
from samples import classes, compiled_answers, dataset, frame, quantities, samples, save
from scipy.optimize import approx_fprime
from scipy.special import expit
from tables import digits, iris

import neurogen
from neurogen import Classifier, Model, Network, Neuron, Options, Regressor
from neurogen.verifying.native import compiled_replay

random = np.random.default_rng(0)
X = random.normal(size=(200, 3))
Y = X @ [1, -2, 0.5] + 3 + random.normal(0, 0.1, 200)


@pytest.mark.parametrize("trace", [False, True], ids=["in blocks", "row by row"])
@pytest.mark.parametrize(("rule", "rate"), [("lms", 0.03), ("nlms", 0.5)])
def test_widrow_hoff_agrees_with_padasip(rule, rate, trace):
    ours = Regressor(rule=rule, rate=rate, epochs=2, scaled=False, trace=trace).fit(X, Y)
    peer = padasip.filters.AdaptiveFilter(rule, n=4, mu=rate, w="zeros")
    peer.run(np.tile(Y, 2), np.tile(np.c_[X, -np.ones(200)], (2, 1)))
    assert np.r_[ours.weights_[0][0], ours.thresholds_[0]] == pytest.approx(peer.w, abs=1e-10)


@pytest.mark.parametrize("bias", [True, False])
def test_solve_is_least_squares(bias):
    design = np.c_[X, np.full(200, bias)]
    expected = design @ np.linalg.lstsq(design, Y)[0]
    assert Regressor(rule="solve", bias=bias).fit(X, Y).predict(X) == pytest.approx(expected)


@pytest.mark.parametrize("hidden", [0, (4, 2)])
@pytest.mark.parametrize(
    "name", ["linear:0.7", "relu", "ramp:2,3", "sigmoid:1.5", "tanh:0.7", "gaussian:1.5"]
)
def test_a_step_of_delta_or_backprop_follows_the_gradient(name, hidden):
    rule = "backprop" if hidden else "delta"
    options = {"hidden": hidden, "activation": name, "rule": rule, "scaled": False, "rate": 0.1}
    count = len(Classifier(epochs=0, **options).fit(X[:3], [0, 1, 2]).network_.parameters)
    weights = np.random.default_rng(2).normal(0.2, 0.5, count)
    before = Classifier(weights=weights, epochs=0, **options).fit(X[:3], [0, 1, 2]).network_
    after = Classifier(weights=weights, **options).partial_fit(X[:1], [1], [0, 1, 2]).network_

    def half_squared_error(flat):
        return (
            np.sum((before.goals(np.array([[1]])) - before.with_parameters(flat)(X[:1])) ** 2) / 2
        )

    gradient = approx_fprime(before.parameters, half_squared_error)
    assert np.abs(gradient).max() > 0.01
    assert after.parameters - before.parameters == pytest.approx(-0.1 * gradient, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "outputs"),
    [
        ("linear:2", [-4, -1, 0, 1, 4]),
        ("step", [0, 0, 1, 1, 1]),
        ("step:1,-1", [-1, -1, 1, 1, 1]),
        ("ramp:0.5,3", [-3, -3, 0, 3, 3]),
        ("ramp:1,0.25", [-0.25, -0.5, 0, 0.5, 0.25]),
        ("sigmoid:2", expit([-4, -1, 0, 1, 4])),
        ("tanh:0.5", np.tanh([-1, -0.25, 0, 0.25, 1])),
        ("gaussian:2", np.exp([-1, -1 / 16, 0, -1 / 16, -1])),
        ("relu", [0, 0, 0, 0.5, 2]),
    ],
)
@pytest.mark.filterwarnings("ignore:Fixed point")
def test_each_activation_with_its_parameters(name, outputs, host):
    rows, neuron = np.array([[-1], [0.5], [1], [1.5], [3]]), Neuron([1], 1, name)
    assert neuron(rows) == pytest.approx(outputs)
    model = Model.from_network(Network.of([neuron]), rows)
    assert compiled_answers(model, rows) == pytest.approx(outputs, abs=1e-4)


@pytest.mark.parametrize(("load", "hidden", "epochs"), [(digits, 16, 3), (iris, 8, 30)])
def test_integer_backprop_is_as_good_as_float(load, hidden, epochs, host):
    runs = [backprop_accuracies(*load(), hidden, epochs, seed) for seed in range(5)]
    in_float, in_c = np.mean(runs, axis=0)
    assert in_float > 92
    assert in_c == pytest.approx(in_float, abs=1)


def test_iris_is_learned_on_a_simulated_uno(avr):
    on_host = backprop_accuracies(*iris(), 8, 30, seed=0)
    assert backprop_accuracies(*iris(), 8, 30, seed=0, cpu="avr") == on_host


@pytest.mark.parametrize(
    "options",
    [{}, {"learn": "perceptron"}, {"learn": "lms"}, {"learn": "nlms"}, {"learn": "delta"}]
    + [{"hidden": [6], "learn": rule} for rule in ("backprop", "madaline")],
    ids=str,
)
def test_a_new_classifier_learns_in_the_field(options, host):
    data = classes(rows=1500, seed=1)
    ranges = {"": (-15, 15)}
    spec = neurogen.new(data.input_names, data.labels, (), Options(range=ranges, **options)).spec
    assert np.mean(compiled_replay(spec, samples(spec, data))[-300:] == data.targets[-300:]) > 0.93


def test_a_new_regressor_learns_in_the_field(cli):
    frame(dataset(X, Y)).to_csv("log.csv", index=False)
    cli(
        *[
            "new",
            "--inputs",
            "x0,x1,x2",
            "--range",
            "-4:4",
            "--target",
            "y0",
            "--range",
            "y0=-10:15",
            "-o",
            "m.json",
        ]
    )
    answers = np.loadtxt(
        cli("replay", "m.json", "log.csv").out.split()[1:], delimiter=",", usecols=1
    )
    assert np.abs(answers - Y)[-50:].mean() < 0.15


def test_prototypes_are_the_means_whatever_the_order_of_teaching(host):
    data = classes(count=4)
    model = neurogen.new(data.input_names, data.labels, (), Options(range={"": (-15, 15)}))
    assert compiled_answers(model, data.inputs[:2]).tolist() == ["", ""]

    taught = np.concatenate([np.flatnonzero(data.targets == c)[:10] for c in range(3)])
    rows = samples(model.spec, data[np.r_[taught, : len(data)]])
    rows.taught[30:] = False
    answers = compiled_replay(model.spec, rows)[:, 0]
    means = data.inputs[taught].reshape(3, 10, -1).mean(axis=1)
    nearest = ((data.inputs[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
    assert answers[:2].tolist() == [-1, 0]
    assert answers[30:].tolist() == nearest.tolist()


def test_each_stopping_criterion():
    def epochs(**options):
        return len(Regressor(rule="lms", rate=0.001, **options).fit(X, Y).history_)

    assert epochs(epochs=7) == 7
    stopped = Regressor(rule="lms", rate=0.001, epochs=500, goal=0.1).fit(X, Y).history_
    assert stopped[-1] <= 0.1 < stopped[-2]
    assert len(stopped) < epochs(epochs=500, patience=3) < 100


@pytest.mark.parametrize(
    ("arguments", "way_out"),
    [
        ("classes.csv --rule delta --activation step", "Use perceptron or lms"),
        ("classes.csv --rule backprop --hidden 3 --activation step", "Use madaline"),
        ("classes.csv --rule perceptron --activation sigmoid", "Use a step activation"),
        ("classes.csv --rule lms --activation tanh", "Use delta"),
        ("classes.csv --rule solve --activation gaussian", "Use delta"),
        ("classes.csv --rule madaline", "--hidden 2"),
        ("classes.csv --rule madaline --hidden 2", "--hidden 9"),
        ("classes.csv --rule lms --hidden 3", "backprop or madaline"),
        ("classes.csv --rule delta --learn perceptron", "Use a step activation"),
        ("classes.csv --rule lms --weights 1,2", "needs 12, or 15"),
        ("classes.csv --activation sigmoid:0", "between 1/64 and 64"),
        ("classes.csv --activation ramp:a", "ramp:EDGE,LEVEL"),
        ("classes.csv --rule hebb", "must be one of"),
        ("numbers.csv --rule perceptron", "lms for a quantity"),
        ("numbers.csv --rule delta --activation sigmoid", "cannot reach 'y0'"),
        ("numbers.csv --rule lms --rate 5", "diverges"),
    ],
)
def test_a_rule_that_cannot_work_names_the_way_out(arguments, way_out, cli):
    save(classes(), "classes.csv")
    save(quantities(), "numbers.csv")
    run = cli("train", *arguments.split(), "--target", "y0", "-o", "m.json")
    assert run.status == 2
    assert way_out in run.err
