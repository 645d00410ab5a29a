import json
import pickle
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from graphs import Graph, as_gemms
from onnx import TensorProto, helper
from samples import classes, compiled_answers, quantities
from scipy.special import expit
from skl2onnx import to_onnx
from sklearn import linear_model as linear
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from neurogen import InputError, Model, from_onnx
from neurogen.cli.app import app
from neurogen.cli.importing import import_model

app.command("import")(import_model)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DATA = classes(seed=1)
X, Y = DATA.inputs * [0.1, 1, 5, 20] + [3, 0, -40, 100], DATA.targets[:, 0].astype(int)
NAMES = ["r", "g", "b", "clear"]
W = np.random.default_rng(0).normal(size=(4, 4))


def mlp(kind=MLPClassifier):
    network = kind(hidden_layer_sizes=(6,), solver="lbfgs", max_iter=50, random_state=0)
    return make_pipeline(StandardScaler(), network)


@pytest.fixture(scope="module")
def fitted():
    return mlp().fit(X, Y)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "net.onnx"


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [[-1, 1, 1], [5, 0, 2], ["温度", "b", "a"]])
@pytest.mark.parametrize(
    "estimator",
    [
        mlp(),
        make_pipeline(MinMaxScaler(), linear.LogisticRegression()),
        linear.Perceptron(),
        make_pipeline(MinMaxScaler(), linear.SGDClassifier("log_loss", alpha=0.01, random_state=0)),
    ],
)
def test_skl2onnx_classifiers_keep_their_labels(estimator, labels, zipmap, file):
    estimator.fit(X, np.array(labels)[Y])
    onnx.save(to_onnx(estimator, X[:1].astype("f4"), options={"zipmap": zipmap}), file)
    model = from_onnx(file, X)
    assert model.spec.labels == estimator.classes_.astype(str).tolist()
    assert (model.predict(X) == estimator.predict(X).astype(str)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("estimator", [mlp(MLPRegressor), linear.Ridge()])
def test_skl2onnx_regressors(estimator, dtype, file):
    data = quantities()
    estimator.fit(data.inputs, data.targets[:, 0])
    onnx.save(to_onnx(estimator, data.inputs[:1].astype(dtype)), file)
    expected = estimator.predict(data.inputs)
    assert from_onnx(file, data.inputs).predict(data.inputs) == pytest.approx(expected, abs=0.01)


def test_an_input_for_each_column_gives_the_names(file):
    table = pd.DataFrame(X, columns=NAMES)
    estimator = mlp().fit(table, Y)
    onnx.save(to_onnx(estimator, table[:1].astype("f4")), file)
    model = from_onnx(file, table[NAMES[::-1]])
    assert model.spec.inputs.names == NAMES
    assert (model.predict(table).astype(int) == estimator.predict(table)).all()


@pytest.mark.parametrize("batch", ["n", 1, 32])
@pytest.mark.parametrize("flattening", ["Flatten", "Reshape", "view"])
def test_pytorch_forms(flattening, batch, fitted, file):
    graph = Graph([batch, 1, 2, 2])
    if flattening == "view":
        size = graph.node("Unsqueeze", graph.node("Gather", graph.node("Shape", "x"), 0), [0])
        graph.then("Reshape", graph.node("Concat", size, [-1], axis=0))
    else:
        graph.then(flattening, *[[-1, 4]] * (flattening == "Reshape"))
    as_gemms(graph, fitted).then("LogSoftmax", axis=1)
    graph.save(file, save_as_external_data=True, location="net.onnx.data", size_threshold=50)
    model = from_onnx(file, X.reshape(-1, 1, 2, 2))
    assert (model.predict(X).astype(int) == fitted.predict(X)).all()


@pytest.mark.parametrize("opset", [11, 20])
def test_scaling_and_batch_normalisation_fold_wherever_they_stand(opset, file, host):
    x, (gain, bias, mean, root) = DATA.inputs, W
    graph = Graph([None, 4], opset).then("Mul", 0.25).then("MatMul", W).then("Add", bias)
    graph.then("BatchNormalization", gain, bias, mean, root**2, epsilon=0.01).then("Tanh")
    graph.then("Dropout").then("BatchNormalization", gain, bias, mean, root**2, epsilon=0.01)
    graph.then("Gemm", W[:, :1], [3.0], alpha=0.1, beta=0.2).then("Sigmoid")
    graph.last = graph.node("Sub", 100.0, graph.then("Mul", 50.0).last)

    def normalised(z):
        return (z - mean) / np.sqrt(root**2 + 0.01) * gain + bias

    hidden = normalised(np.tanh(normalised(x / 4 @ W + bias)))
    expected = 100 - 50 * expit(0.1 * hidden @ W[:, 0] + 0.6)
    answers = compiled_answers(from_onnx(graph.save(file), x), x)
    assert answers == pytest.approx(expected, abs=0.01 * expected.std())


def test_bare_scores_are_quantities_until_they_are_called_classes(fitted, file):
    as_gemms(Graph([None, 4]), fitted).save(file)
    assert (from_onnx(file, X).predict(X).argmax(axis=1) == fitted.predict(X)).all()
    assert (from_onnx(file, X, task="classify").predict(X).astype(int) == fitted.predict(X)).all()
    model = from_onnx(file, X, labels=[10, 2, 5])
    assert model.spec.labels == ["2", "5", "10"]
    assert (model.predict(X).astype(int) == np.array([10, 2, 5])[fitted.predict(X)]).all()
    with pytest.raises(InputError, match="has 3 classes"):
        from_onnx(file, X, labels=["a", "b"])


@pytest.mark.parametrize("labels", [["no", "yes"], ["off", "lit"]])
def test_a_lone_sigmoid_chooses_between_two_classes(labels, file):
    Graph([4]).then("MatMul", W[:, :1]).then("Add", [0.5]).then("Sigmoid").save(file)
    x = DATA.inputs - DATA.inputs.mean(axis=0)
    chance = expit(x @ W[:, 0] + 0.5)
    assert from_onnx(file, x).spec.labels == ["0", "1"]
    assert (from_onnx(file, x, labels=labels).predict(x) == np.take(labels, chance > 0.5)).all()
    assert from_onnx(file, x, task="regress").predict(x) == pytest.approx(chance, abs=0.002)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g: g.then("Clip", 0.0, 6.0).then("Gelu"), "operator 2.*'Gelu'"),
        (lambda g: g.then("Relu", domain="com.example"), "com.example.Relu"),
        (lambda g: g.then("Add", g.node("RandomNormal", shape=[4])), "'RandomNormal'"),
        (lambda g: g.then("Relu").then("Concat", "x", axis=1), "'Concat' of two branches"),
        (lambda g: g.then("Softmax").then("MatMul", W), "'MatMul' after its classes' scores"),
        (lambda g: g.then("Softmax", axis=0), "'Softmax' along only part of a row"),
        (lambda g: g.then("Cast", to=TensorProto.INT32), "'Cast' to int32"),
        (lambda g: g.then("Mul", [np.nan]), "NaN or infinite"),
        (lambda g: g.then("MatMul", W[:3]), "not a usable ONNX model"),
        (lambda g: g.then("MatMul", np.ones((4, 300))).then("Softmax"), "300 classes"),
        (lambda g: g.then("MatMul", np.ones((4, 300_000))), "The limit is 1,024"),
        (lambda g: [g.then("Tanh") for _ in range(61)], "61 hidden layers"),
    ],
)
def test_anything_else_is_refused_by_its_name(change, cause, file):
    graph = Graph([None, 4]).then("MatMul", W)
    change(graph)
    with pytest.raises(InputError, match=cause):
        from_onnx(graph.save(file), X)


def test_a_second_output_is_not_dropped(file):
    graph = Graph([None, 4]).then("MatMul", W)
    with pytest.raises(InputError, match="several outputs"):
        from_onnx(graph.save(file, [graph.node("MatMul", "x", W.T)]), X)


def test_the_mean_that_keras_leaves_out_is_named(file):
    graph = Graph([None, 4]).then("Sub", "normalization/Sub/y:0").then("MatMul", W)
    graph.inputs += [helper.make_tensor_value_info("normalization/Sub/y:0", 1, [1, 4])]
    with pytest.raises(InputError, match="Use a Rescaling layer"):
        from_onnx(graph.save(file), X)


def test_a_graph_that_is_misread_is_caught_by_running_it(file):
    by_row = Graph([2, 4]).then("MatMul", W).then("Mul", [[1.0], [2.0]])
    with pytest.raises(InputError, match="does not answer as the dense network"):
        from_onnx(by_row.save(file), X)


@pytest.mark.parametrize("place", ["../weights", "absolute", "link", "folder/weights"])
def test_weights_outside_the_models_folder_are_not_read(place, tmp_path):
    outside, path = tmp_path / "weights", tmp_path / "model" / "net.onnx"
    outside.write_bytes(W.astype("f4").tobytes())
    path.parent.mkdir()
    (path.parent / "link").symlink_to(outside)
    (path.parent / "folder").symlink_to(tmp_path)
    model = onnx.load(Graph([None, 4]).then("MatMul", W).save(path))
    (tensor,) = model.graph.initializer
    onnx.external_data_helper.set_external_data(tensor, place.replace("absolute", str(outside)))
    tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match="not a usable ONNX model"):
        from_onnx(path, X)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_is_imported_or_refused_in_one_line(fitted, file):
    whole, random = (
        to_onnx(fitted, X[:1].astype("f4")).SerializeToString(),
        np.random.default_rng(0),
    )
    refusals = []
    for place in random.integers(len(whole), size=150):
        file.write_bytes(whole[:place] + random.bytes(1) + whole[place + 1 :] * bool(place % 9))
        try:
            from_onnx(file, X[:60])
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 30
    assert all(text.isprintable() and len(text) < 600 for text in refusals)


def test_without_onnx_the_message_says_what_to_install(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        from_onnx(file, X)


@pytest.fixture
def run_import(cli, fitted):
    as_gemms(Graph([None, 4]), fitted).save("scores.onnx")
    as_gemms(Graph([None, 4]), fitted).then("Softmax").save("net.onnx")

    def run(table, *options, network="net.onnx"):
        table.to_csv("log.csv", index=False)
        return cli("import", network, "--data", "log.csv", "-o", "colour.json", *options)

    return run


def log(**more):
    return pd.DataFrame(X, columns=NAMES).assign(**more)


def test_import_then_predict_generate_and_verify(run_import, cli, fitted, host):
    fruit = np.array(["apple", "lime", "plum"])
    options = "--target", "fruit", "--learn", "nlms", "--rate", "0.05", "--json"
    facts = json.loads(run_import(log(fruit=fruit[Y]), *options, network="scores.onnx").out)
    assert (facts["name"], facts["labels"]) == ("colour", [*fruit])
    assert (facts["learning"]["rate"], facts["source"]["agreement"]) == (0.05, 100)
    assert facts["evaluation"]["frozen"][0]["float_model"] == round(100 * fitted.score(X, Y), 4)
    lines = cli("predict", "colour.json", "log.csv").out.splitlines()[1:]
    assert [line.split(",")[-1] for line in lines] == [*fruit[fitted.predict(X)]]
    assert cli("generate", "colour.json", "-o", "out").status == 0
    assert cli("verify", "out", "--on", "host").status == 0


@pytest.mark.parametrize("place", [0, 4])
def test_a_spare_column_that_the_model_predicts_is_its_target(place, run_import):
    table = log()
    table.insert(place, "kind", np.array([0, 2, 5])[Y])
    assert run_import(table).status == 0
    spec = Model.load("colour.json").spec
    assert (spec.inputs.names, spec.targets, spec.labels) == (NAMES, ["kind"], ["0", "2", "5"])


def test_any_other_spare_column_must_be_named(run_import):
    table = log(volts=np.random.default_rng(0).integers(3, size=len(X)))
    run = run_import(table)
    assert (run.status, Path("colour.json").exists()) == (2, False)
    assert "takes 4 inputs, and the sample has 5" in run.err
    assert "the same class on 100.00%" in run_import(table, "--ignore", "volts").err
    assert "--task classify" in run_import(table, "--inputs", "1,2,3,4", network="scores.onnx").err


def test_labels_in_another_order_are_reported_and_can_be_given(run_import):
    table = log(fruit=np.array(["plum", "apple", "lime"])[Y])
    assert "no better than a constant" in run_import(table, "--target", "fruit").err
    run = run_import(table, "--target", "fruit", "--labels", "plum,apple,lime", "--json")
    facts = json.loads(run.out)
    assert facts["evaluation"]["frozen"][0]["fixed_point"] > 95
    assert not facts["warnings"]


def test_a_file_for_each_class_names_the_classes(run_import, cli):
    for i, name in enumerate("abc"):
        log()[i == Y].to_csv(f"{name}.csv", index=False)
    cli("import", "net.onnx", *(f"--data={name}.csv" for name in "abc"), "-o", "m.json")
    assert Model.load("m.json").spec.labels == [*"abc"]


def test_a_quantity_takes_its_targets_name(run_import):
    Graph([None, 4]).then("MatMul", W[:, :1]).save("line.onnx")
    table = log(lux=X @ W[:, 0] + np.random.default_rng(0).normal(size=len(X)))
    assert 'predicts "lux"' in run_import(table, network="line.onnx").err
    assert Model.load("colour.json").predict(X) == pytest.approx(X @ W[:, 0], abs=0.1)


def test_a_bare_logit_with_a_target_of_two_values_is_a_classifier(run_import):
    middle = np.median(X @ W[:, 0])
    Graph([None, 4]).then("MatMul", W[:, :1]).then("Sub", middle).save("logit.onnx")
    table = log(lit=np.where(X @ W[:, 0] > middle, 1, -1))
    facts = json.loads(run_import(table, "--target", "lit", "--json", network="logit.onnx").out)
    assert facts["labels"] == ["-1", "1"]
    assert facts["evaluation"]["frozen"][0]["fixed_point"] == 100


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1, 1)])
@pytest.mark.parametrize("options", ["--target lit", "--ignore lit --labels {},{}"])
def test_an_output_fitted_to_two_classes_is_cut_between_them(values, options, run_import):
    no, yes = values
    lit = X[:, 1] > np.median(X[:, 1])
    steep = Graph([None, 4]).then("MatMul", np.eye(4)[:, 1:2]).then("Sub", np.median(X[:, 1]))
    fitted = steep.then("Mul", 50.0).then("Sigmoid").then("MatMul", np.array([[0.9 * (yes - no)]]))
    fitted.then("Add", no + 0.05).save("fit.onnx")
    table = log(lit=np.where(lit, yes, no))
    assert run_import(table, *options.format(*values).split(), network="fit.onnx").status == 0
    assert np.mean(Model.load("colour.json").predict(X).astype(int) == table.lit) > 0.99


def test_so_is_one_that_was_fitted_to_words_as_0_and_1(run_import):
    lit = X[:, 1] > np.median(X[:, 1])
    steep = (
        Graph([None, 4]).then("MatMul", 50 * np.eye(4)[:, 1:2]).then("Sub", 50 * np.median(X[:, 1]))
    )
    steep.then("Sigmoid").then("MatMul", np.array([[0.9]])).then("Add", 0.05).save("fit.onnx")
    run_import(log(lit=np.where(lit, "on", "off")), "--target", "lit", network="fit.onnx")
    assert np.mean((Model.load("colour.json").predict(X) == "on") == lit) > 0.99


@pytest.mark.parametrize("kernel", [4, 2])
def test_a_convolution_is_a_dense_layer_if_it_covers_its_input(kernel, file):
    weights = W[:3, :kernel].reshape(3, 1, 1, kernel)
    Graph([None, 1, 1, 4]).then("Conv", weights, W[3, :3]).then("Flatten").save(file)
    if kernel == 4:
        assert from_onnx(file, X).predict(X) == pytest.approx(X @ W[:3].T + W[3, :3], abs=0.01)
    else:
        assert from_onnx(file, X).spec.layers[0].kind == "graph"


def test_a_tree_is_refused_for_being_one(file):
    onnx.save(to_onnx(DecisionTreeClassifier(max_depth=2).fit(X, Y), X[:1].astype("f4")), file)
    with pytest.raises(InputError, match="decision trees"):
        from_onnx(file, X)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("m.pkl", "from_sklearn"),
        ("m.joblib", "from_sklearn"),
        ("m.pt", "torch.onnx.export"),
        ("m.H5", "model.export"),
        ("m.onnx", "ONNX model"),
    ],
)
def test_a_pickle_is_never_opened(name, way_out, run_import):
    Path(name).write_bytes(pickle.dumps(Trap()))
    run = run_import(log(), network=name)
    assert (run.status, len(run.err.splitlines())) == (2, 1)
    assert way_out in run.err
    assert not Path("unpickled").exists()
