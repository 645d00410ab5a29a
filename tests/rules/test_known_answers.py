"""Textbook results, in float and through the compiled C."""

import itertools

import numpy as np
import pytest
from samples import compiled_answers, dataset, samples
from sklearn.exceptions import ConvergenceWarning

from neurogen import Classifier, Model, Network, Neuron, Regressor
from neurogen.ir.interpreter import Interpreter
from neurogen.model.reference import replay
from neurogen.verifying.native import compiled_replay

BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
AND, OR, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]


def right_rows(estimator, rows, truth):
    """How many rows are right, which must be the same ones in float and in C."""
    in_float = estimator.predict(rows)
    assert compiled_answers(estimator.to_model(), rows).tolist() == in_float.astype(str).tolist()
    return int(np.sum(in_float == truth))


@pytest.mark.parametrize(("weights", "truth"), [([1, 1], AND), ([2, 2], OR)])
def test_hand_set_gates_fire_at_their_threshold(weights, truth, host):
    gate = Neuron(weights, threshold=2, activation="step")
    assert gate(BITS).tolist() == truth
    assert compiled_answers(Model.from_network(Network.of([gate]), BITS), BITS).tolist() == truth


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("rule", ["perceptron", "lms", "nlms", "solve", "delta"])
@pytest.mark.parametrize("truth", [AND, OR])
def test_one_neuron_learns_a_gate(truth, rule, scaled, host):
    gate = Classifier(rule=rule, scaled=scaled).fit(BITS, truth)
    assert gate.weights_[0].shape == (1, 2)
    assert right_rows(gate, BITS, truth) == 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rule", ["perceptron", "lms", "solve", "delta"])
def test_one_monotonic_neuron_cannot_learn_xor(rule, host):
    assert right_rows(Classifier(rule=rule, scaled=False).fit(BITS, XOR), BITS, XOR) <= 3


@pytest.mark.parametrize("bit", [0, 1])
def test_a_constant_function_is_learned_too(bit, cli):
    assert Classifier(rule="perceptron").fit(BITS, [bit] * 4).predict(BITS).tolist() == [bit] * 4
    np.savetxt("gate.csv", np.c_[BITS, [bit] * 4], "%d", ",")
    cli("train", "gate.csv", "--target", 3, "--rule", "perceptron", "-o", "m.json")
    assert Model.load("m.json").predict(BITS).tolist() == [str(bit)] * 4


def test_a_perceptron_says_that_it_cannot_separate_and_what_can():
    with pytest.warns(ConvergenceWarning, match="did not separate.*hidden layer"):
        Classifier(rule="perceptron").fit(BITS, XOR)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {"hidden": 2},
        {"hidden": 2, "activation": "sigmoid"},
        {"hidden": 2, "rule": "backprop"},
        {"hidden": 2, "rule": "backprop", "activation": "tanh"},
        {"hidden": 2, "rule": "madaline"},
        {"hidden": 1, "unit": "product"},
    ],
    ids=str,
)
def test_xor_needs_no_lucky_seed(options, seed, host):
    rows = 2 * BITS - 1
    assert right_rows(Classifier(seed=seed, **options).fit(rows, XOR), rows, XOR) == 4


@pytest.mark.parametrize(("inputs", "separable"), [(2, 14), (3, 104)])
def test_a_perceptron_learns_exactly_the_separable_functions(inputs, separable):
    rows = np.array(list(itertools.product([0, 1], repeat=inputs)))
    learned = []
    for truth in itertools.product([0, 1], repeat=len(rows)):
        # A rate that binary floats cannot hold leaves rows a hair either side of the threshold.
        neuron = Classifier(rule="perceptron", scaled=False, rate=0.1)
        for _ in range(2):
            neuron.partial_fit(np.tile(rows, (20, 1)), np.tile(truth, 20), classes=[0, 1])
        if (neuron.predict(rows) == truth).all():
            learned.append((neuron.network_, truth))
    assert len(learned) == separable
    for network, truth in learned:
        assert Model.from_network(network, rows, [0, 1]).predict(rows).astype(int).tolist() == [
            *truth
        ]


@pytest.mark.parametrize(("inputs", "separable"), [(2, 14), (3, 104)])
def test_a_compiled_perceptron_learns_exactly_the_separable_functions(
    inputs, separable, host, tmp_path, shell
):
    rows = np.array(list(itertools.product([0, 1], repeat=inputs)))
    blank = Network.of([Neuron([0] * inputs, activation="step")])
    Model.from_network(blank, rows, [0, 1], name="p", learn="perceptron", rate=0.125).generate(
        tmp_path
    )
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "p.h"
        enum { ROWS = 1 << P_INPUTS };
        int main(void) {
            int learned = 0;
            for (int truth = 0; truth < 1 << ROWS; truth++) {
                p_learner_t learner;
                int wrong = 1;
                p_learner_init(&learner);
                for (int epoch = 0; epoch < 200 && wrong; epoch++) {
                    wrong = 0;
                    for (int row = 0; row < ROWS; row++) {
                        float bits[P_INPUTS];
                        p_input_t in[P_INPUTS];
                        for (int i = 0; i < P_INPUTS; i++) bits[i] = row >> i & 1;
                        p_encode(bits, in);
                        const int label = truth >> row & 1;
                        wrong += p_learner_teach(&learner, in, label) != label;
                    }
                }
                learned += !wrong;
            }
            return printf("%d", learned) < 0;
        }
    """)
    source = tmp_path / "lib/p/src"
    shell("cc", "-I", source, tmp_path / "main.c", *source.glob("*.c"), "-o", tmp_path / "main")
    assert int(shell(tmp_path / "main")) == separable


def test_one_product_unit_fits_a_square(host):
    z = np.linspace(-3, 3, 25)[:, None]
    unit = Regressor(unit="product").fit(z, z[:, 0] ** 2)
    assert unit.weights_[0].item() == pytest.approx(2, abs=1e-3)
    unseen = np.array([[-2.6], [0], [0.1], [3.5]])
    model = unit.to_model()
    assert compiled_answers(model, unseen) == pytest.approx(unseen[:, 0] ** 2, abs=2e-3)


def test_a_product_unit_takes_the_real_part(host):
    rows = np.array([[2, 3], [-2, 3], [-2, -3], [0.5, -0.1], [0, 2]])
    unit = Neuron([0.7, -1.2], threshold=1, unit="product")
    complex_rows = np.where(rows == 0, 2.0**-16, rows).astype(complex)
    expected = (complex_rows ** [0.7, -1.2]).prod(axis=1).real - 1
    assert unit(rows) == pytest.approx(expected)
    model = Model.from_network(Network.of([unit]), rows)
    assert compiled_answers(model, rows) == pytest.approx(expected, abs=1e-3)


# Kantardzic, Data Mining, table 7.2, recomputed.
Z = np.array([[1, 1, 0.5], [-1, 0.7, -0.5], [0.3, 0.3, -0.3]])
T, START = [0.7, 0.2, 0.5], [0.5, -0.3, 0.8]
OUTPUTS, ERRORS = [0.6, -1.1155, -0.167607], [0.1, 1.3155, 0.667607]
AFTER = [[0.51, -0.29, 0.805], [0.37845, -0.197915, 0.739225], [0.398478, -0.177887, 0.719197]]


def test_the_worked_example_step_by_step(cli):
    np.savetxt("k.csv", np.c_[Z, T], delimiter=",", header="a,b,c,t", comments="")
    options = "--rule lms --rate 0.1 --weights 0.5,-0.3,0.8 --no-bias --no-scale --epochs 1 --trace"
    header, *lines = cli(
        "train", "k.csv", "--target", "t", *options.split(), "-o", "k.json"
    ).out.split()
    assert header == "epoch,row,output1,error1,dv1,dv2,dv3,v1,v2,v3"
    expected = np.c_[[1, 1, 1], [1, 2, 3], OUTPUTS, ERRORS, np.diff([START, *AFTER], axis=0), AFTER]
    assert np.loadtxt(lines, delimiter=",") == pytest.approx(expected, abs=1e-6)


def test_the_worked_example_in_compiled_c(host):
    options = {"learn": "lms", "rate": 0.1, "bias": False}
    spec = Model.from_network(Network.of([Neuron(START)]), Z, **options).spec
    rows, interpreter = samples(spec, dataset(Z, T)), Interpreter(spec.program.state)
    outputs = compiled_replay(spec, rows)
    assert spec.outputs.decode(outputs).ravel() == pytest.approx(OUTPUTS, abs=2e-3)
    assert (replay(spec, rows, interpreter) == outputs).all()
    weights, bias, _ = interpreter.memory.values()
    assert np.ldexp(weights[0], -spec.layers[0].weight_frac_bits) == pytest.approx(
        AFTER[-1], abs=2e-3
    )
    assert abs(np.ldexp(bias[0], -spec.layers[0].bias_frac_bits)) < 1e-6
