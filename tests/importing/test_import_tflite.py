"""int8 files are held to LiteRT's reference kernels, and float ones to its floats."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tflite_models import NONE, RELU, VALID, Net, litert, random_net

from neurogen import InputError, Model, from_tflite
from neurogen.codegen.listing import listing_of
from neurogen.ir.interpreter import Interpreter
from neurogen.model.reference import frozen


@pytest.fixture
def file(tmp_path):
    return tmp_path / "net.tflite"


def codes_for(net, rows=24):
    return np.random.default_rng(1).integers(-128, 128, (rows, *net.shape(0)[1:])).astype(np.int8)


def assert_exact(net, file):
    codes = codes_for(net)
    spec = from_tflite(net.save(file), task="regress").spec
    assert (frozen(spec, codes.reshape(len(codes), -1)) == litert(file, codes)).all()
    return spec


def operators(spec):
    return [it.kind for it in spec.layers[0].operators]


def gestures(kind="int8", classes=4):
    net = Net([1, 32, 3], kind=kind, zero=0)
    net.conv(8, (1, 5), padding=VALID)
    net.pool("MAX", (1, 2))
    net.conv(8, (1, 3))
    net.dense(classes, gain=0.3)
    net.softmax()
    return net


@pytest.mark.parametrize("seed", range(60))
def test_random_int8_models_equal_litert(seed, file):
    assert_exact(random_net(seed, layers=1 + seed % 6), file)


@pytest.mark.parametrize("seed", range(12))
def test_random_float_models_stay_near_litert(seed, file):
    net = random_net(seed, "float32", 1 + seed % 5)
    x = np.random.default_rng(0).normal(size=(200, math.prod(net.shape(0))))
    model, wanted = from_tflite(net.save(file), x, task="regress"), litert(file, x)
    errors = model.predict(x).reshape(wanted.shape) - wanted
    assert np.sqrt(np.mean(errors**2)) <= 0.04 * np.sqrt(wanted.var(axis=0).mean()) + 1e-4


@pytest.mark.parametrize("scale", [0.25, 1 / 6, 0.1, 1e-4, 3.0])
@pytest.mark.parametrize("name", ["FULLY_CONNECTED", "CONV_2D"])
def test_every_sum_is_rounded_as_litert_does(name, scale, file):
    net = Net([1, 2, 1], scale=1.0, zero=0)
    shape = [2, 2] if name == "FULLY_CONNECTED" else [2, 1, 2, 1]
    weights = net.tensor(shape, 1.0, data=np.reshape([1, 127, 1, 0], shape))
    inputs = [0, weights, net.tensor([2], 1.0, kind="int32", data=[0, 0])]
    window = {"options": "Conv2DOptions", "padding": VALID, "strideH": 1, "strideW": 1}
    net.operator(
        name, inputs, [1] * (len(shape) - 1) + [2], (1 / scale, 3), **window if shape[2:] else {}
    )
    codes = np.stack(np.meshgrid(range(-128, 128), range(-8, 8)), axis=-1).reshape(-1, 2)
    assert (frozen(from_tflite(net.save(file)).spec, codes) == litert(file, codes)).all()


def test_a_classifier_gives_the_largest_score_and_its_probability(file):
    net = gestures()
    codes, model = codes_for(net, 100), from_tflite(net.save(file))
    scores, flat = litert(file, codes, net.last - 1), codes.reshape(100, -1).astype(int)
    assert len(set(scores.argmax(axis=1))) > 1
    assert (model.predict(codes).astype(int) == scores.argmax(axis=1)).all()
    chances = Interpreter().call(model.spec.program.functions["predict"], flat) / 2**14
    assert chances == pytest.approx((litert(file, codes) + 128.0) / 256, abs=0.02)


def test_labels_name_the_outputs_in_order(file):
    net, labels = gestures(), np.array(["up", "down", "left", "right"])
    codes, model = codes_for(net, 100), from_tflite(net.save(file), labels=labels)
    scores = np.sort(litert(file, codes, net.last - 1))
    clear = scores[:, -1] > scores[:, -2]
    assert (model.predict(codes) == labels[litert(file, codes, net.last - 1).argmax(1)])[
        clear
    ].all()


def test_bare_scores_keep_their_codes_and_can_still_be_classified(file):
    net = Net([6])
    net.dense(5)
    spec, codes = assert_exact(net, file), codes_for(net)
    largest = Interpreter().call(spec.program.functions["classify"], codes.astype(int))
    assert (largest[:, 0] == litert(file, codes).argmax(axis=1)).all()
    scale, zero = net.coding()
    assert Model(spec).predict(codes) == pytest.approx(
        (litert(file, codes) - float(zero)) * scale, abs=1e-5
    )


def test_a_lone_sigmoid_is_two_classes(file):
    net = Net([6], zero=0)
    net.dense(1)
    logit, zero = net.last, net.coding()[1]
    net.activate("LOGISTIC")
    codes, model = codes_for(net, 100), from_tflite(net.save(file))
    assert (model.predict(codes).astype(int) == (litert(file, codes, logit)[:, 0] > zero)).all()
    assert_exact(net, file)


@pytest.mark.parametrize("kind", ["float32", "uint8"])
def test_an_int8_network_may_have_other_inputs_and_outputs(kind, file):
    net = Net([5], kind=kind, scale=0.02, zero=138)
    net.kind = "int8"
    net.operator("QUANTIZE", [0], [1, 5], (0.02, 10))
    net.dense(3)
    net.operator("DEQUANTIZE", [net.last], [1, 3], kind="float32")
    codes = np.random.default_rng(0).integers(0, 256, (50, 5))
    x = codes.astype(np.uint8) if kind == "uint8" else (codes - 138) * 0.02
    assert from_tflite(net.save(file)).predict(x) == pytest.approx(litert(file, x), abs=1e-5)
    if kind == "float32":  # Its inner codes are not its input's.
        whole = np.rint(x).astype(np.int8)
        assert from_tflite(file).predict(whole) == pytest.approx(litert(file, whole), abs=1e-5)


def test_a_dilation_by_batches_is_one_convolution(file):
    net = Net([10, 3])
    block = net.integers([3])
    net.operator("SPACE_TO_BATCH_ND", [0, block, net.integers([[6, 2]])], [3, 6, 3])
    net.operator("RESHAPE", [net.last, net.integers([3, 1, 6, 3])], [3, 1, 6, 3])
    net.conv(4, (1, 3), padding=VALID, activation=NONE)
    net.tensors[net.last].shape[0] = 3
    net.operator("RESHAPE", [net.last, net.integers([3, 4, 4])], [3, 4, 4])
    net.operator("BATCH_TO_SPACE_ND", [net.last, block, net.integers([[0, 2]])], [1, 10, 4])
    assert operators(assert_exact(net, file)) == ["convolution"]


def test_padding_and_pooling_are_fused_and_dead_channels_dropped(file):
    net = Net([12, 12, 3], zero=-128)
    net.pad([[0, 0], [1, 1], [1, 1], [0, 0]])
    net.conv(32, (3, 3), padding=VALID, dead=0.6)
    net.pool("MAX", (2, 2))
    net.conv(32, (3, 3), depthwise=True, padding=VALID)
    net.conv(8, (1, 1))
    spec = assert_exact(net, file)
    assert operators(spec) == ["convolution", "depthwise", "convolution"]
    assert len(spec.layers[0].operators[0].bias) == len(spec.layers[0].operators[1].bias) <= 20


def test_a_deep_chain_needs_little_more_than_its_largest_tensor(file):
    net = Net([20, 20, 16])
    for _ in range(20):
        net.conv(16, (3, 3), depthwise=True)
        net.conv(16, (1, 1))
    net.reduce("MEAN", [1, 2])
    listing = listing_of(assert_exact(net, file).program)
    assert listing.arena.bytes < 1.25 * 22 * 22 * 16
    assert max(it.stack_bytes for it in listing.entries) < 100


def test_a_hybrid_files_weights_keep_their_steps(file):
    net, random = Net([8, 8, 2], kind="float32"), np.random.default_rng(0)
    codes = random.integers(-90, 90, (4, 3, 3, 2))
    weights = net.tensor(codes.shape, 0.01, kind="int8", data=codes)
    window = {"padding": VALID, "strideH": 1, "strideW": 1, "fusedActivationFunction": RELU}
    net.operator(
        "CONV_2D",
        [0, weights, net.tensor([4], data=[0] * 4)],
        [1, 6, 6, 4],
        None,
        "Conv2DOptions",
        **window,
    )
    (first,) = from_tflite(net.save(file), random.normal(size=(100, 128))).spec.layers[0].operators
    assert first.weights == codes.reshape(4, -1).tolist()


def test_a_float_classifier_takes_eight_bits_and_a_precise_regressor_more(file):
    x = np.random.default_rng(0).normal(size=(400, 96))
    model = from_tflite(gestures("float32").save(file), x)
    assert model.spec.weight_bits == model.spec.inputs.bits == 8
    assert np.mean(model.predict(x).astype(int) == litert(file, x).argmax(axis=1)) >= 0.97
    net = Net([1, 32, 3], kind="float32")
    net.conv(8, (1, 5))
    net.dense(1)
    y = litert(net.save(file), x)[:, 0]
    y += np.random.default_rng(1).normal(0, 0.02 * y.std(), len(y))
    assert from_tflite(file, x, y).spec.weight_bits == 16


def test_dense_floats_take_the_path_that_onnx_does_and_may_be_deep(file):
    net, x = Net([4], kind="float32"), np.random.default_rng(0).normal(size=(300, 4))
    for _ in range(12):
        net.dense(6, RELU)
    net.dense(1)
    model, wanted = from_tflite(net.save(file), x), litert(file, x)[:, 0]
    assert [it.kind for it in model.spec.layers] == ["dense"] * 13
    assert model.predict(x) == pytest.approx(wanted, abs=0.01 * float(wanted.std()))


def test_a_large_dense_network_is_not_left_at_32_bits(file):
    net, x = Net([300], kind="float32"), np.random.default_rng(0).normal(size=(300, 300))
    for neurons in (64, 64):
        net.dense(neurons, RELU)
    net.dense(4)
    model, wanted = from_tflite(net.save(file), x), litert(file, x)
    assert model.spec.weight_bits == 8
    assert (model.predict(x) - wanted).std() < 0.03 * wanted.std()


def test_a_model_over_time_takes_a_log_or_whole_frames(cli, file, monkeypatch):
    net = gestures()
    codes, model = codes_for(net, 20), from_tflite(net.save(file), hop=16)
    whole, samples = model.predict(codes), codes.reshape(-1, 3) * 0.02
    assert (model.predict(samples)[::2] == whole).all()
    assert (model.predict(codes.reshape(20, -1) * 0.02) == whole).all()
    pd.DataFrame(samples, columns=["ax", "ay", "az"]).to_csv("log.csv", index=False)
    pd.DataFrame(samples.reshape(20, -1)).add_prefix("v").to_csv("rows.csv", index=False)
    np.save("codes.npy", codes)
    assert cli("import", file, "-o", "bare.json").status == 0
    assert cli("import", file, "--data", "log.csv", "-o", "named.json").status == 0
    assert Model.load("named.json").spec.sensors.names == ["ax", "ay", "az"]
    for name in ("bare.json", "named.json"):
        for data in ("log.csv", "rows.csv", "codes.npy"):
            lines = cli("predict", name, data).out.splitlines()[1:]
            assert [it.rpartition(",")[2] for it in lines] == whole.tolist()
    with Path("log.csv").open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        lines = cli("predict", "bare.json", "-").out.splitlines()[1:]
    assert [it.rpartition(",")[2] for it in lines] == whole.tolist()


def test_arrays_are_scored_by_a_target_or_by_their_files(cli, file):
    net = gestures(classes=2)
    codes = codes_for(net, 80)
    answers = from_tflite(net.save(file)).predict(codes).astype(int)
    answers[:8] = 1 - answers[:8]
    for name, array in {
        "x": codes,
        "y": answers,
        "no": codes[answers == 0],
        "yes": codes[answers == 1],
    }.items():
        np.save(f"{name}.npy", array)
    for data in ("--data x.npy --target y.npy", "--data no.npy --data yes.npy --labels no,yes"):
        facts = json.loads(
            cli("import", file, *data.split(), "-o", "m.json", "--force", "--json").out
        )
        assert facts["evaluation"]["frozen"][0]["fixed_point"] == 90


@pytest.mark.parametrize(
    ("array", "complaint"),
    [
        (np.zeros((5, 7)), "an example has 96 values"),
        (np.array([{}], object), "not a whole .npy file"),
        (np.full((60, 96), np.nan), "Example 0 of x.npy has a nan"),
        (np.zeros((60, 3, 32)), "the shape (3, 32), and the model takes (32, 3)"),
        (np.zeros((60, 96)), "many different rows"),
    ],
)
def test_a_bad_array_is_refused(array, complaint, cli, file):
    np.save("x.npy", array)
    run = cli("import", gestures("float32").save(file), "--data", "x.npy", "-o", "m.json")
    assert run.status and complaint in run.err


@pytest.mark.parametrize(
    ("written", "given", "labels"),
    [
        (np.array(list("abc")), [], "abc"),
        (np.array(list("abc"), "S"), [], "abc"),
        (np.arange(1.0, 4), [], "123"),
        (np.eye(3, dtype=bool), ["--task", "classify"], "012"),
        (np.arange(3), ["--labels", "z,y,x"], "xyz"),
    ],
)
def test_an_arrays_true_answers_name_the_classes(written, given, labels, cli, file):
    net = Net([6])
    net.dense(3)
    codes = codes_for(net, 200)
    np.save("x.npy", codes)
    answers = litert(net.save(file), codes).argmax(axis=1)
    np.save("y.npy", written[np.r_[0, 1, 2, answers[3:]]])
    run = cli(
        "import", file, "--data", "x.npy", "--target", "y.npy", "-o", "m.json", "--json", *given
    )
    assert not run.status, run.err
    facts = json.loads(run.out)
    assert facts["labels"] == list(labels)
    assert facts["evaluation"]["frozen"][0]["fixed_point"] > 97  # Ties may go either way.


def test_arrays_that_would_be_misread_are_refused_or_warned_of(cli, file, tmp_path):
    codes = codes_for(net := gestures())
    model = from_tflite(net.save(file))
    with pytest.raises(InputError, match="Put its axes in that order"):
        model.predict(codes.swapaxes(-1, -2))
    with pytest.warns(UserWarning, match="codes must have the input's own type"):
        from_tflite(file, codes.astype(int))
    np.save("x.npy", codes)
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes().replace(b"}", b" ", 1))
    with pytest.raises(InputError, match="not a whole"):
        model.read("x.npy")
    assert "Give that as --data" in cli("import", file, "--target", "y.npy", "-o", "m.json").err


def test_a_simulated_uno_refuses_what_it_cannot_hold(cli, file):
    net = Net([1, 1500, 3])
    net.conv(2, (1, 3), stride=(1, 50))
    from_tflite(net.save(file), boards=["nano33ble"]).generate("big")
    assert "Uno, which cannot hold" in cli("device", "check", "big", "--port", "sim").err


def test_a_float_file_needs_a_sample(file):
    with pytest.raises(InputError, match="needs --data"):
        from_tflite(gestures("float32").save(file))


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (
            lambda net: net.activate("HARD_SWISH"),
            "operator 1, counting from 0, is HARD_SWISH, which",
        ),
        (lambda net: net.combine("MUL", net.last), "operator 1.* MUL of two branches"),
        (lambda net: net.softmax(), "SOFTMAX along only part"),
        (lambda net: net.reduce("MEAN", [1, 3]), "MEAN over axes that are not neighbours"),
        (
            lambda net: net.operator("RELU", [net.last], net.shape(), kind="int16"),
            "on int16 values",
        ),
        (lambda net: net.pad([[0, 0], [900, 0], [900, 0], [0, 0]]), "PAD that makes over 524,288"),
    ],
)
def test_what_cannot_be_imported_is_named_with_its_position(make, complaint, file):
    net = Net([4, 4, 2])
    net.conv(3, (1, 1))
    make(net)
    with pytest.raises(InputError, match=complaint):
        from_tflite(net.save(file))


def test_sums_that_could_overflow_are_refused(file):
    net = Net([4], scale=1.0, zero=0)
    bias = net.tensor([1], 1.0, kind="int32", data=[2**31 - 9])
    net.operator(
        "FULLY_CONNECTED", [0, net.tensor([1, 4], 1.0, data=[[9] * 4]), bias], [1, 1], (2e7, 0)
    )
    with pytest.raises(InputError, match="could overflow"):
        from_tflite(net.save(file))


def test_an_oversized_network_is_refused(file):
    net = Net([100, 100, 8])
    net.conv(40, (7, 7))
    net.reduce("MEAN", [1, 2])
    with pytest.raises(InputError, match=r"multiply-adds\. The limit is 50,000,000"):
        from_tflite(net.save(file))


def test_a_damaged_file_gets_one_line_or_is_imported(file):
    whole, random, refused = gestures().save(file).read_bytes(), np.random.default_rng(0), 0
    for case in range(300):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=4)] = random.choice([0, 1, 127, 128, 255], 4)
        file.write_bytes(damaged.tobytes() if case % 10 else whole[: case * len(whole) // 300])
        try:
            from_tflite(file)
        except InputError as error:
            assert "\n" not in str(error) and str(file) in str(error)
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("seed", range(4))
def test_a_graph_is_saved_whole_and_a_damaged_one_refused(seed, file, tmp_path):
    model, path = from_tflite(random_net(seed).save(file)), tmp_path / "model.json"
    model.save(path)
    assert Model.load(path).spec.to_json() == model.spec.to_json()
    for field, value in [
        ("inputs", [9]),
        ("shape", [1, 1, 999]),
        ("bias", [2**40]),
        ("weights", [[1]]),
    ]:
        document = json.loads(model.spec.to_json())
        document["layers"][0]["operators"][0][field] = value
        path.write_text(json.dumps(document))
        with pytest.raises(InputError, match="is not a usable model"):
            Model.load(path)
