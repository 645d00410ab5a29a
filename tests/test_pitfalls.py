"""Faults of similar tools, each ruled out in the compiled C, for trained and imported models."""

import numpy as np
import onnx
import pandas as pd
import pytest
from samples import compiled_answers, library
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurogen
from neurogen import InputError, Selection

Z = np.random.default_rng(0).normal(size=(400, 3))


@pytest.fixture(params=["train", "from_sklearn", "from_onnx"])
def make(request, tmp_path, host):
    """Make a linear model from X and y. An import's source learns from `clean` rows, if given."""

    def model(X, y, task, clean=None):
        if request.param == "train":
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "log.csv", index=False)
            return neurogen.train([tmp_path / "log.csv"], Selection(["y"], task=task)).model
        last = LinearRegression() if task == "regress" else LogisticRegression(C=100)
        source = make_pipeline(StandardScaler(), last).fit(X if clean is None else clean, y)
        if request.param == "from_sklearn":
            return neurogen.from_sklearn(source, X)
        onnx.save(to_onnx(source, X[:1].astype("f4")), tmp_path / "net.onnx")
        return neurogen.from_onnx(tmp_path / "net.onnx", X)

    return model


@pytest.mark.parametrize("labels", [[0, 2, 5], [-1, 1], ["dim", "bright"], ["b", "温度", 'a"']])
def test_from_adc_counts_to_the_users_label_with_only_the_header(labels, make, shell, tmp_path):
    kinds = np.arange(len(Z)) % len(labels)
    counts = np.rint(20 * Z + 200 + 300 * kinds[:, None])
    folder = library(make(counts, np.array(labels)[kinds], "classify").spec, tmp_path / "lib")
    (folder / "main.c").write_text("""
        #include <stdio.h>
        #include "model.h"
        int main(void) {
            for (int32_t count = 200; count < 200 + 300 * MODEL_CLASSES; count += 300) {
                const int32_t counts[MODEL_INPUTS] = {count, count, count};
                model_input_t in[MODEL_INPUTS];
                char text[MODEL_LABEL_SIZE];
                model_encode_int(counts, in);
                printf("%d %s\\n", model_classify(in), model_label(model_classify(in), text));
            }
            return 0;
        }
    """)
    shell("cc", "-std=c99", *folder.glob("*.c"), "-o", folder / "main")
    expected = [f"{sorted(labels).index(label)} {label}" for label in labels]
    assert shell(folder / "main", encoding="utf-8").splitlines() == expected


def test_one_class_is_refused(tmp_path):
    pd.DataFrame(Z).add_prefix("x").assign(y="on").to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match="only one class"):
        neurogen.train([tmp_path / "log.csv"], Selection(["y"]))
    with pytest.raises(InputError, match="only one class"):
        neurogen.from_sklearn(MLPClassifier((2,), solver="lbfgs").fit(Z, ["on"] * len(Z)), Z)


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_tiny_huge_offset_and_constant_columns_all_count(task, make):
    X = np.c_[Z * [1e-6, 2000, 5] + [1e-5, 8e6, 1013], np.full(len(Z), 1013.0)]
    total = Z.sum(axis=1)
    if task == "regress":
        assert compiled_answers(make(X, total, task), X) == pytest.approx(total, abs=0.005)
    else:
        y = np.where(total > 0, "up", "down")
        assert np.mean(compiled_answers(make(X, y, task), X) == y) > 0.98


@pytest.mark.filterwarnings("ignore:1 row.s. with a value far from all others")
@pytest.mark.parametrize("task", ["regress", "classify"])
def test_one_glitched_row_coarsens_nothing(task, make):
    glitched, y = Z.copy(), Z.sum(axis=1) if task == "regress" else (Z.sum(axis=1) > 0).astype(int)
    glitched[17, 0] = 1e9
    model = make(glitched, y, task, clean=Z)
    assert model.spec.inputs.columns[0].step < 0.05
    answers = compiled_answers(model, Z).astype(float)
    assert np.mean(np.abs(answers - y) < 0.005) > 0.98


def test_an_import_clamps_repeated_glitches_and_says_so():
    glitches = [[0, value, 0] for value in (1e9, 2e9, 3e9)]
    with pytest.warns(UserWarning, match=r"3 row.* x1 = 1e\+09, are clamped"):
        model = neurogen.from_sklearn(LinearRegression().fit(Z, Z[:, 1]), np.r_[Z, glitches])
    assert model.predict(Z) == pytest.approx(Z[:, 1], abs=1e-3)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_no_layer_loses_its_activation(activation, host):
    """No straight boundary gets exclusive or right."""
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1)) * 1023.0
    y = (X[:, 0] != X[:, 1]).astype(int)
    network = MLPClassifier((8, 8), activation, solver="lbfgs", random_state=1)
    model = neurogen.from_sklearn(make_pipeline(StandardScaler(), network).fit(X, y), X)
    assert (compiled_answers(model, X).astype(int) == y).all()
