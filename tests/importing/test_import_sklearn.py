import numpy as np
import pandas as pd
import pytest
from samples import classes, compiled_answers, frame, quantities
from sklearn import linear_model as linear
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from neurogen import InputError, from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def mlp(kind=MLPClassifier, hidden=(8,), **options):
    return kind(hidden_layer_sizes=hidden, solver="lbfgs", max_iter=60, random_state=0, **options)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def readings(count=3):
    """Overlapping classes, in columns with scales and offsets of their own."""
    data = classes(count=count, rows=2000, seed=3)
    blur = np.random.default_rng(0).normal(size=data.inputs.shape)
    return (data.inputs + blur) * [0.1, 1, 5, 20] + [3, 0, -40, 100], data.targets[:, 0].astype(int)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2, axis=0))


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        scaled(mlp()),
        mlp(),
        make_pipeline(MinMaxScaler((-1, 2)), mlp(hidden=(6, 5), activation="tanh")),
        make_pipeline(RobustScaler(), "passthrough", mlp(activation="logistic")),
        make_pipeline(MaxAbsScaler(), scaled(mlp(activation="identity"))),
        make_pipeline(StandardScaler(with_mean=False), linear.LogisticRegression()),
        make_pipeline(PCA(3, whiten=True), linear.RidgeClassifier()),
        linear.Perceptron(),
        scaled(linear.SGDClassifier(loss="log_loss", fit_intercept=False, random_state=0)),
        GridSearchCV(scaled(LinearSVC()), {"linearsvc__C": [0.1, 1]}, cv=2),
    ],
)
def test_a_classifier_scores_as_its_source_on_new_rows(estimator, count):
    X, y = readings(count)
    model = from_sklearn(estimator.fit(X[:1000], y[:1000]), X[:1000])
    answers = model.predict(X[1000:]).astype(int)
    assert np.mean(answers == y[1000:]) >= estimator.score(X[1000:], y[1000:]) - 0.005
    assert np.mean(answers != estimator.predict(X[1000:])) <= 0.01


@pytest.mark.parametrize("tells_truth", [False, True])
@pytest.mark.parametrize(
    ("estimator", "outputs"),
    [
        (linear.LinearRegression(), 2),
        (make_pipeline(RobustScaler(with_scaling=False), linear.Lasso(0.001)), 1),
        (scaled(linear.SGDRegressor(random_state=0)), 1),
        (scaled(mlp(MLPRegressor)), 2),
        (TransformedTargetRegressor(scaled(mlp(MLPRegressor)), transformer=MinMaxScaler()), 1),
    ],
)
def test_a_regressor_scores_as_its_source_on_new_rows(estimator, outputs, tells_truth):
    data = quantities(outputs=outputs, rows=600)
    X, new, y, truth = train_test_split(data.inputs, data.targets.squeeze(), random_state=0)
    model = from_sklearn(estimator.fit(X, y), X, y if tells_truth else None)
    assert rmse(model, new, truth) == pytest.approx(rmse(estimator, new, truth), rel=0.01)
    assert bool(model.spec.evaluation) == tells_truth
    assert model.spec.inputs.bits == 16 or not tells_truth


def test_a_precise_calibration_stays_precise():
    random = np.random.default_rng(0)
    counts = random.integers(-(2**23), 2**23, (500, 1))
    grams = 2500 + counts[:, 0] * 2500 / 2**23 + random.normal(0, 0.05, 500)
    line = linear.LinearRegression().fit(counts, grams)
    assert rmse(from_sklearn(line, counts), counts, grams) <= 1.01 * rmse(line, counts, grams)


@pytest.mark.parametrize("table", ["digits", "iris"])
def test_the_usual_networks_take_eight_bits(table):
    X, y = (load_digits if table == "digits" else load_iris)(return_X_y=True)
    X = X / 16 if table == "digits" else StandardScaler().fit_transform(X)
    X, new, y, truth = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    size, activation = (16, "relu") if table == "digits" else (8, "logistic")
    source = MLPClassifier((size,), activation, random_state=0, max_iter=3000).fit(X, y)
    model = from_sklearn(source, X)
    assert model.spec.inputs.bits == 8
    assert max(np.abs(layer.weights).max() for layer in model.spec.layers) <= 128
    assert np.mean(model.predict(new).astype(int) == truth) >= source.score(new, truth) - 0.005


def test_a_tie_goes_to_the_first_class_as_in_scikit_learn(host):
    X = np.array([(a, b) for a in range(7) for b in range(7)], float)
    source = linear.Perceptron().fit(X, X[:, 0] > X[:, 1])
    source.coef_, source.intercept_ = np.array([[3.0, -1.0]]), np.array([-2.0])
    assert (source.decision_function(X) == 0).any()
    assert (compiled_answers(from_sklearn(source, X), X) == source.predict(X).astype(str)).all()


def test_names_are_kept_and_columns_are_matched_by_them():
    table = frame(quantities()).set_axis(["t", "rh", "raw", "ppm"], axis=1)
    X, y = table[["t", "rh", "raw"]], table["ppm"]
    source = scaled(linear.Ridge()).fit(X, y)
    model = from_sklearn(source, table[["raw", "ppm", "t", "rh"]], y, name="gas")
    assert (model.spec.name, model.spec.inputs.names, model.spec.targets) == ("gas", [*X], ["ppm"])
    assert model.predict(X) == pytest.approx(source.predict(X), abs=0.01)
    assert from_sklearn(source, X.to_numpy()).spec.inputs.names == [*X]
    with pytest.raises(InputError, match="no column 'rh'"):
        from_sklearn(source, X.rename(columns={"rh": "humidity"}))


def test_a_few_sample_rows_get_wide_limits():
    X, y = readings()
    source = scaled(mlp()).fit(X, y)
    assert np.mean(from_sklearn(source, X[:5]).predict(X).astype(int) != source.predict(X)) < 0.005


def test_a_long_tail_is_not_clamped():
    X = np.random.default_rng(0).normal(size=(1000, 1))
    X[:5, 0] = 200, 300, 400, 500, 600
    source = linear.LinearRegression().fit(X, 2 * X[:, 0])
    assert from_sklearn(source, X).predict(X) == pytest.approx(2 * X[:, 0], abs=0.01)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (DecisionTreeClassifier(), "DecisionTreeClassifier"),
        (SVC(kernel="linear"), "SVC"),
        (linear.PoissonRegressor(), "PoissonRegressor"),
        (make_pipeline(PolynomialFeatures(), linear.Ridge()), "PolynomialFeatures"),
        (make_pipeline(Normalizer(), linear.Ridge()), "Normalizer"),
        (make_pipeline(MinMaxScaler(clip=True), linear.Ridge()), r"MinMaxScaler\(clip=True\)"),
        (TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1), "FunctionTransformer"),
    ],
)
def test_what_is_not_a_dense_network_is_refused_by_name(estimator, name):
    data = classes()
    with pytest.raises(InputError, match=f"^{name} cannot be imported"):
        from_sklearn(estimator.fit(data.inputs, data.targets[:, 0]), data.inputs)


def test_an_estimator_that_does_more_than_its_weights_is_caught():
    class Rounding(linear.LinearRegression):
        def predict(self, X):
            return super().predict(X).round()

    data = quantities()
    with pytest.raises(InputError, match="Rounding does not answer as the dense network"):
        from_sklearn(Rounding().fit(data.inputs, data.targets), data.inputs)


def test_bad_arguments_are_named():
    X, y = readings()
    source = linear.Perceptron().fit(X, y)
    for arguments, options, cause in (
        ((linear.Perceptron(), X), {}, "not fitted"),
        (("model.pkl", X), {}, "str cannot be imported"),
        ((mlp().fit(X, np.eye(3)[y]), X), {}, "multilabel"),
        ((mlp().fit(X, 0 * y), X), {}, "one class"),
        ((mlp(hidden=(1025,)).set_params(max_iter=1).fit(X, y), X), {}, "limit is 1,024"),
        ((source, X[:, :3]), {}, "takes 4 inputs, and X has 3"),
        ((source, X[:1]), {}, "many different rows"),
        ((source, X[:0]), {}, "with some rows"),
        ((source, np.r_[X[:9], [[1, np.nan, 1, 1]]]), {}, r"X\[9, 1\] is nan"),
        ((source, pd.DataFrame(X).assign(note="ok")), {}, "table of numbers"),
        ((source, X, y[:5]), {}, "for each row of X"),
        ((source, X), {"hidden": [4]}, "not hidden"),
        ((source, X), {"rate": 0.1}, "Add --learn"),
        ((source, X), {"learn": "madaline"}, "madaline needs"),
        ((source, X), {"name": "2nd"}, "cannot name a C library"),
    ):
        with pytest.raises(InputError, match=cause):
            from_sklearn(*arguments, **options)


@pytest.mark.parametrize(
    ("estimator", "rule"),
    [(scaled(mlp()), "nlms"), (mlp(), "backprop"), (linear.Perceptron(), "lms")],
)
def test_an_imported_classifier_goes_on_learning_on_an_uno(estimator, rule, avr):
    X, y = readings()
    model = from_sklearn(estimator.fit(X, y), X[:300], learn=rule, boards=["uno"])

    def accuracies(rows):
        data = model.dataset(rows, y)
        runs = model.run(data), model.replay(data, on="avr")
        return [np.mean(run.values[1000:, 0].astype(int) == y[1000:]) for run in runs]

    frozen, steady = accuracies(X)
    assert steady >= frozen - 0.01
    drifted, recovered = accuracies(X + X.std(axis=0) * [1, -1, 1, 1])
    assert drifted < frozen - 0.05
    assert recovered - drifted > 0.6 * (frozen - drifted)


def test_an_imported_regressor_follows_drift_on_an_uno(avr):
    data = quantities(rows=1000)
    X, y = data.inputs, 1000 * data.targets[:, 0]
    source = TransformedTargetRegressor(scaled(mlp(MLPRegressor)), transformer=StandardScaler())
    model = from_sklearn(source.fit(X, y), X, learn="nlms", boards=["uno"])
    drifted = 1.1 * y
    answers = model.replay(model.dataset(X, drifted), on="avr").values[:, 0]
    assert np.sqrt(np.mean((answers - drifted)[500:] ** 2)) < 0.2 * rmse(source, X, drifted)
    assert model.verify(data=model.dataset(X[:20], y[:20]), on=["avr"])
