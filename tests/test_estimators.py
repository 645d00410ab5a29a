import matplotlib
import numpy as np
import pytest
from samples import classes, frame, quantities
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from neurogen import Classifier, InputError, Regressor, plots

matplotlib.use("Agg")


@pytest.mark.parametrize(
    "estimator",
    [Classifier(), Regressor(), Classifier(4, activation="tanh"), Regressor(rule="lms")],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_a_search_over_a_pipeline_in_other_processes():
    x = np.linspace(-2, 2, 60)[np.random.default_rng(0).permutation(60), None]
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), Regressor())
    grid = {"polynomialfeatures__degree": [1, 2], "regressor__rule": ["solve", "nlms"]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2).fit(x, x[:, 0] ** 2)
    assert search.best_params_["polynomialfeatures__degree"] == 2
    assert search.best_score_ > 0.999


def test_names_travel_from_a_dataframe_to_the_model(host):
    table = frame(classes()).rename(columns={"x0": "volts", "y0": "state"})
    inputs = table.drop(columns="state")
    estimator = Classifier(5).fit(inputs, table.state)
    model = estimator.to_model("pump", learn="nlms", range={"volts": (-90, 90)})
    assert (model.spec.inputs.names[0], model.spec.head.target) == ("volts", "state")
    assert model.spec.inputs.columns[0].value(model.spec.inputs.high) >= 90
    assert np.mean(model.predict(table) == estimator.predict(inputs)) > 0.99
    assert model.verify(on=["host"])


def test_partial_fit_in_pieces_is_one_epoch():
    data = quantities()
    x, y = data.inputs / 1000, data.targets[:, 0]
    options = {"hidden": 3, "rule": "backprop", "rate": 0.001, "scaled": False}
    whole, pieces = Regressor(epochs=1, shuffle=False, **options).fit(x, y), Regressor(**options)
    for part in np.array_split(np.arange(len(x)), 7):
        pieces.partial_fit(x[part], y[part])
    assert pieces.network_.parameters == pytest.approx(whole.network_.parameters)


@pytest.mark.parametrize("rule", [None, "prototype"])
def test_partial_fit_learns_classes(rule):
    data, estimator = classes(), Classifier(rule=rule)
    for part in np.array_split(np.arange(len(data)), 5):
        estimator.partial_fit(data.inputs[part], data.targets[part, 0], classes=[0.0, 1.0, 2.0])
    assert estimator.score(data.inputs, data.targets[:, 0]) > 0.95


def test_plots_draw_what_the_model_does():
    table = frame(classes(2))
    inputs = table[["x0", "x1"]]
    estimator = Classifier(rule="delta", epochs=5).fit(inputs, table.y0)
    for model in (estimator, estimator.to_model()):
        axes = plots.decision_boundary(model, inputs, table.y0)
        assert [text.get_text() for text in axes.get_legend().texts] == [*estimator.classes_]
    assert plots.learning_curve(estimator).lines[0].get_ydata().tolist() == estimator.history_
    smooth, stepped = (line.get_ydata() for line in plots.activation("tanh", bits=8).lines)
    assert 0.005 < np.abs(smooth - stepped).max() < 0.02
    with pytest.raises(InputError, match="two inputs"):
        plots.decision_boundary(estimator, np.zeros((3, 3)), [0, 1, 2])
