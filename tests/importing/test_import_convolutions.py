"""ONNX's convolutions, as PyTorch and Keras export them, against onnx's own evaluator."""

import numpy as np
import pytest
from graphs import Graph
from onnx.reference import ReferenceEvaluator

from neurogen import InputError, from_onnx

RANDOM = np.random.default_rng(0)


def weights(*shape):
    return RANDOM.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)


def pytorch_conv1d(graph):
    graph.then("Conv", weights(6, 3, 5), weights(6), pads=[2, 2])
    graph.then("BatchNormalization", *RANDOM.uniform(0.5, 1, (4, 6))).then("Relu")
    skip = graph.then("MaxPool", kernel_shape=[2], strides=[2]).last
    graph.then("Conv", weights(6, 1, 3), pads=[4, 0], dilations=[2], group=6).then("Add", skip)
    graph.then("LeakyRelu").then("Conv", weights(4, 3, 3), strides=[2], group=2)
    graph.then("ReduceMean", [-1]).then("Flatten").then("Gemm", weights(3, 4), weights(3), transB=1)


def keras_conv2d(graph):
    graph.then("Mul", 0.5).then("Add", -0.2).then("Transpose", perm=[0, 3, 1, 2])
    graph.then("Conv", weights(4, 2, 3, 2), auto_pad="SAME_UPPER", strides=[2, 1]).then(
        "Clip", 0.0, 6.0
    )
    graph.then("AveragePool", kernel_shape=[2, 2], strides=[2, 2]).then(
        "Transpose", perm=[0, 2, 3, 1]
    )
    graph.then("Reshape", [-1, 24]).then("MatMul", weights(3, 24).T).then("Add", weights(3))


def pytorch_conv2d(graph):
    graph.then("Sub", RANDOM.normal(size=(2, 1, 1))).then("Pad", [0, 0, 1, 0, 0, 0, 0, 2])
    graph.then("Conv", weights(3, 2, 2, 2)).then("Tanh")
    graph.then("MaxPool", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    graph.then("AveragePool", kernel_shape=[2, 2], pads=[1, 0, 0, 1], count_include_pad=1)
    graph.then("AveragePool", kernel_shape=[2, 2], pads=[0, 1, 1, 0])


def skip_connection(graph):
    graph.then("Gemm", weights(5, 5)).then("Relu").then("Add", "x")


@pytest.mark.parametrize("batch", ["N", 4])
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (pytorch_conv1d, [3, 24]),
        (keras_conv2d, [8, 7, 2]),
        (pytorch_conv2d, [2, 6, 6]),
        (skip_connection, [5]),
    ],
)
def test_a_network_keeps_its_answers_and_its_inputs_order(make, shape, batch, tmp_path):
    make(graph := Graph([batch, *shape]))
    x, file = RANDOM.normal(size=(200, *shape)).astype("f4"), graph.save(tmp_path / "net.onnx")
    (wanted,) = ReferenceEvaluator(str(file)).run(None, {"x": x[:20]})
    wanted, model = wanted.reshape(20, -1), from_onnx(file, x)
    assert (model.predict(x[:20]) - wanted).std() < 0.05 * np.sqrt(wanted.var(axis=0).mean())


def test_a_conv1d_is_pushed_a_sample_at_a_time(host, tmp_path):
    pytorch_conv1d(graph := Graph([1, 3, 24]))
    x = RANDOM.normal(size=(100, 3, 24))
    model = from_onnx(graph.then("Softmax").save(tmp_path / "net.onnx"), x)
    assert (model.predict(x.swapaxes(1, 2).reshape(-1, 3)) == model.predict(x)).all()
    kinds = [it.kind for it in model.spec.layers[0].operators if it.kind != "max_pool"]
    assert kinds[:3] == ["transpose", "convolution", "depthwise"]  # The rest are fused into these.
    assert model.verify(on=["host"])


def loss(model, file, x):
    (wanted,) = ReferenceEvaluator(str(file)).run(None, {"x": x[:20].astype("f4")})
    return (model.predict(x[:20]) - wanted.reshape(20, -1)).std() / wanted.std()


@pytest.mark.parametrize("pads", [0, 1])
@pytest.mark.parametrize("channels_first", [True, False])
@pytest.mark.parametrize(
    ("middles", "sizes"), [(2048, 20), ([101325, 20, 0], [0.5, 0.1, 4000]), (0, [1, 300, 5000])]
)
def test_raw_readings_of_any_size_keep_their_precision(
    middles, sizes, channels_first, pads, host, tmp_path
):
    graph, shape = (Graph(["N", 3, 16]), (-1, 1)) if channels_first else (Graph(["N", 16, 3]), -1)
    middles, sizes = (np.reshape(it, shape if np.ndim(it) else ()) * 1.0 for it in (middles, sizes))
    graph.then("Sub", middles).then("Div", sizes)
    if not channels_first:
        graph.then("Transpose", perm=[0, 2, 1])
    file = graph.then("Conv", weights(2, 3, 3), pads=[pads] * 2).save(tmp_path / "net.onnx")
    x = middles + sizes * RANDOM.normal(size=(100, 3, 16) if channels_first else (100, 16, 3))
    model = from_onnx(file, x)
    assert model.spec.inputs.bits == 8
    assert loss(model, file, x) < 0.03
    assert "depthwise" not in [it.kind for it in model.spec.layers[0].operators]
    log = (x.swapaxes(1, 2) if channels_first else x).reshape(-1, 3)
    assert (model.predict(log) == model.predict(x)).all()
    if pads and middles.any() and middles.ndim:
        assert model.verify(on=["host"])


def test_a_glitch_does_not_set_the_scales_unless_it_is_declared(tmp_path):
    pytorch_conv1d(graph := Graph(["N", 3, 24]))
    file, x = graph.save(tmp_path / "net.onnx"), RANDOM.normal(size=(100, 3, 24))
    x[50, 1, 7] = 400
    with pytest.warns(UserWarning, match="1 example.* x = 400"):
        assert loss(from_onnx(file, x), file, x) < 0.05
    sensors = from_onnx(file, x, task="classify", range={"": (-400, 400)}).spec.sensors
    assert not sensors.encode(np.full((1, 3), 399.0))[1].any()
    with pytest.raises(InputError, match="'ax' is no input"):
        from_onnx(file, x, range={"ax": (-400, 400)})


@pytest.mark.parametrize(
    ("kind", "operands", "settings", "complaint"),
    [
        (
            "Pad",
            [[0, 0, 1, 0, 0, 1]],
            {"mode": "reflect"},
            "operator 1.*'Pad' with anything but zeros",
        ),
        ("MaxPool", [], {"kernel_shape": [2], "dilations": [2]}, "'MaxPool' with dilation"),
        ("Mul", ["x"], {}, "'Mul' of two branches"),
        ("ConvTranspose", [weights(2, 2, 1)], {}, "operator 1.*'ConvTranspose'"),
    ],
)
def test_what_cannot_be_imported_is_named(kind, operands, settings, complaint, tmp_path):
    graph = (
        Graph([1, 2, 8])
        .then("Conv", weights(2, 2, 3), pads=[1, 1])
        .then(kind, *operands, **settings)
    )
    with pytest.raises(InputError, match=complaint):
        from_onnx(graph.save(tmp_path / "net.onnx"), RANDOM.normal(size=(60, 16)))
