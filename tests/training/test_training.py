import numpy as np
import pytest
from samples import classes, dataset, quantities
from scipy.optimize import approx_fprime
from tables import digits

from neurogen import InputError, Model, Options
from neurogen.data.subsets import held_out
from neurogen.network import UNITS, Network
from neurogen.stages.activations import activation_named
from neurogen.tensors import CLAMPED, MISSING
from neurogen.training.fitting.descent import Objective
from neurogen.training.pipeline import train


def rmse(spec, data):
    return np.sqrt(np.mean((Model(spec).run(data).values - data.targets) ** 2))


@pytest.mark.parametrize("classifies", [True, False])
@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize(
    "name", ["linear:0.5", "relu", "ramp:2,2", "sigmoid:2", "tanh:0.5", "gaussian:2"]
)
def test_gradients_agree_with_finite_differences(name, unit, classifies):
    random = np.random.default_rng(1)
    shapes = [((4, 4), name, unit), ((3, 5), name, "sum"), ((2, 4), "linear", "sum")]
    network = Network(
        [UNITS[u](random.normal(0, 0.5, s), activation_named(f)) for s, f, u in shapes]
    )
    targets = np.eye(2)[:, random.integers(2, size=9)]
    objective = Objective(random.normal(size=(3, 9)), targets, classifies)

    def loss(flat):
        return objective.loss_and_gradient(network.with_parameters(flat), 0.3)[0]

    gradient = objective.loss_and_gradient(network, 0.3)[1]
    assert gradient == pytest.approx(approx_fprime(network.parameters, loss), abs=1e-4, rel=1e-4)


def test_a_single_layer_is_least_squares():
    data = quantities(4, 2)
    design = np.c_[data.inputs, np.ones(len(data))]
    expected = design @ np.linalg.lstsq(design, data.targets)[0]
    predicted = Model(train(data, Options()).spec).predict(data.inputs)
    assert predicted == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_a_hidden_layer_learns_a_curve_from_few_rows(activation):
    x = np.random.default_rng(0).uniform(-3, 3, (80, 1))
    data = dataset(x, np.sin(x))
    assert rmse(train(data, Options(hidden=[12], activation=activation)).spec, data) < 0.03


def test_digits_lose_little_in_eight_bits():
    data, test = digits()
    spec = train(data, Options(hidden=[16]), test).spec
    accuracy = 100 * np.mean(Model(spec).predict(test.inputs).astype(int) == test.targets[:, 0])
    (score,) = spec.evaluation.frozen
    assert accuracy == pytest.approx(score.fixed_point)
    assert accuracy >= max(score.float_model - 0.5, 96.7)
    assert spec.inputs.bits == 8
    assert max(np.abs(layer.weights).max() for layer in spec.layers) <= 128


@pytest.mark.parametrize("learn", [None, "nlms"])
@pytest.mark.parametrize("noise", [1e-4, 1e-6])
def test_a_precise_sensor_stays_precise(noise, learn):
    random = np.random.default_rng(0)
    counts = random.integers(-(2**23), 2**23, (1000, 1))
    grams = 2500 + counts * 2500 / 2**23
    data = dataset(counts, grams + random.normal(0, 5000 * noise, counts.shape))
    spec = train(data, Options(learn=learn)).spec
    assert rmse(spec, data) <= 1.01 * np.std(data.targets - grams)
    assert all(s.fixed_point <= 1.01 * s.float_model for s in spec.evaluation.adapting)


def test_columns_of_any_magnitude_share_a_model():
    z = np.random.default_rng(0).normal(size=(400, 3))
    inputs = np.c_[z * [1e-6, 2000, 5] + [1e-5, 8e6, 1013], np.full(400, 7)]
    data = dataset(inputs, z.sum(axis=1))
    assert rmse(train(data, Options()).spec, data) < 1e-3


@pytest.mark.parametrize("make", [quantities, classes])
def test_one_glitched_row_coarsens_nothing(make):
    clean, glitched = make(), make()
    glitched.inputs[17, 0] = 1e9
    specs = [train(data, Options(hidden=[8])).spec for data in (clean, glitched)]
    assert specs[1].inputs.bits == specs[0].inputs.bits
    assert specs[1].inputs.columns[0].step == pytest.approx(
        specs[0].inputs.columns[0].step, rel=0.1
    )


def test_the_same_seed_gives_the_same_model():
    texts = [train(classes(), Options(hidden=[5], seed=s)).spec.to_json() for s in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_held_out_rows_are_stretches_of_every_class():
    labels = np.repeat([0, 1, 2], [500, 100, 4])
    held = held_out(len(labels), labels)
    assert np.bincount(labels[held], minlength=3).tolist() == [100, 20, 0]
    assert np.count_nonzero(np.diff(held.astype(int)) == 1) == 8


@pytest.mark.parametrize(
    ("rows", "scored_on"), [(9, "rows left out in turn"), (12, "held-out rows")]
)
def test_every_row_of_a_tiny_table_is_scored_unseen(rows, scored_on):
    evaluation = train(quantities(rows=rows), Options()).spec.evaluation
    assert (evaluation.scored_on, evaluation.rows) == (scored_on, rows)
    assert evaluation.frozen[0].verdict == "useful"


def test_resolution_is_met_or_refused_with_one_that_is():
    data = quantities()
    assert train(data, Options(resolution={"x0": 1e-3})).spec.inputs.columns[0].step <= 1e-3
    with pytest.raises(InputError, match="best possible is x0=") as refusal:
        train(data, Options(resolution={"x0": 1e-12}))
    offered = float(str(refusal.value).split("=")[1].rstrip("."))
    assert train(data, Options(resolution={"x0": offered})).spec.inputs.columns[0].step <= offered


@pytest.mark.parametrize("make", [quantities, classes])
def test_a_declared_range_is_not_clamped(make):
    data = make()
    row = data.inputs[:1].copy()
    row[0, 0] = 9000
    plain, declared = (Options(range=r) for r in ({}, {"x0": (0, 9000)}))
    assert train(data, plain).spec.inputs.encode(row)[1].max() == CLAMPED
    assert train(data, declared).spec.inputs.encode(row)[1].max() == 0


def test_odd_readings_encode_as_documented():
    data = quantities(1)
    data.missing = {"": ["-200"]}
    tensor = train(data, Options()).spec.inputs
    codes, flags = tensor.encode(np.array([[np.nan], [-200], [np.inf], [-1e300]]))
    assert codes.ravel().tolist() == [0, 0, 32767, -32768]
    assert flags.ravel().tolist() == [MISSING, MISSING, CLAMPED, CLAMPED]


def test_scaled_integers_mean_the_same_as_floats():
    data = quantities()
    spec = train(data, Options(scale={"x0": 100, "x1": 1, "x2": 1000, "y0": 1000})).spec
    scales = np.array([100, 1, 1000])
    scaled = np.rint(data.inputs * scales).astype(np.int64)
    assert (
        np.abs(spec.inputs.encode_int(scaled)[0] - spec.inputs.encode(scaled / scales)[0]).max()
        <= 1
    )
    codes = np.arange(-32768, 32768)[:, None]
    assert spec.outputs.decode_int(codes) == pytest.approx(
        1000 * spec.outputs.decode(codes), abs=0.51
    )


def test_a_glitch_in_a_resting_column_is_left_out_and_repeated_events_are_not():
    data = quantities()
    data.inputs[:, 0] = 0
    data.inputs[[5, 50, 90, 200], 0] = 1, 1, 1, 65535
    assert "x0 = 65535" in train(data, Options()).data.skipped[0]

    data = quantities(1)
    data.inputs[[5, 50, 90], 0] += 1e4 * np.array([1, 2, 3])
    data.targets = data.inputs / 2
    outcome = train(data, Options())
    assert not outcome.data.skipped
    assert rmse(outcome.spec, data) < 0.01


def test_a_lone_product_unit_is_not_made_a_learner():
    with pytest.raises(InputError, match="No rule trains product units"):
        train(quantities(), Options(unit="product", adapt="bias"))
