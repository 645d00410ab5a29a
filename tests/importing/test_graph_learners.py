"""An imported graph whose last layer learns, on simulated patterns."""

import numpy as np
import pytest
from tflite_models import NONE, VALID, Net, litert

from neurogen import InputError, from_tflite

RANDOM = np.random.default_rng(0)
PATTERNS = RANDOM.normal(0, 40, (5, 1, 24, 2))


def examples(classes, count):
    y = RANDOM.choice(classes, count)
    return (PATTERNS[y] + RANDOM.normal(0, 14, (count, 1, 24, 2))).clip(-128, 127).astype(
        np.int8
    ), y


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Its last layer is the nearest mean of the first three patterns."""
    net, path = Net([1, 24, 2], zero=0), tmp_path_factory.mktemp("net") / "net.tflite"
    net.conv(6, (1, 4), stride=(1, 3), padding=VALID, gain=1.5)
    (x, y), (scale, zero) = examples([0, 1, 2], 300), net.coding()
    features = litert(net.save(path), x) - float(zero)
    means = np.array([features[y == it].mean(axis=0) for it in range(3)])
    codes = np.rint((means - means.mean(axis=0)) / 2)
    bias = -(codes * (means + means.mean(axis=0))).sum(axis=1) / 2
    step = 8 / (means @ codes.T + bias).max() / scale
    inputs = [
        net.last,
        net.tensor(codes.shape, step, data=codes),
        net.tensor([3], step * scale, kind="int32", data=bias),
    ]
    net.operator("FULLY_CONNECTED", inputs, [1, 3], (0.15, 0))
    net.softmax()
    return net.save(path)


def after_teaching(model, taught, tested):
    """Its accuracy on the rows `tested`."""
    data = model.dataset(*(np.concatenate(it) for it in zip(taught, tested, strict=True)))
    data.targets[len(taught[1]) :] = np.nan
    return np.mean(model.replay(data).values[len(taught[1]) :, 0].astype(int) == tested[1])


@pytest.mark.parametrize("rows", [0, 200])
def test_added_classes_are_taught_and_the_others_kept(rows, file, host):
    sample = [examples([0, 1, 2], rows)[0]] if rows else []
    model = from_tflite(file, *sample, add_labels=["3", "4"], boards=["nano33ble"])
    (x, y), taught = examples(range(5), 200), examples([3, 4], 20)
    assert np.mean(model.predict(x).astype(int)[y < 3] == y[y < 3]) > 0.97
    assert model.predict(x).astype(int).max() == 2
    assert after_teaching(model, taught, examples([3, 4], 100)) > (0.9 if rows else 0.75)
    assert after_teaching(model, taught, examples([0, 1, 2], 100)) > 0.97
    assert model.verify(on=["host"])


@pytest.mark.parametrize(("learn", "rows"), [("auto", 200), ("nlms", 200), ("auto", 0)])
def test_swapped_classes_are_learned(learn, rows, file):
    model = from_tflite(file, *([examples([0, 1, 2], rows)[0]] if rows else []), learn=learn)
    (x, y), (later, truths) = examples([0, 1, 2], 400), examples([0, 1, 2], 100)
    assert np.mean(model.predict(x).astype(int) == y) > 0.97
    assert after_teaching(model, (x, (y + 1) % 3), (later, (truths + 1) % 3)) > 0.9


def test_a_quantity_is_recalibrated(host, tmp_path):
    net = Net([1, 24, 2], zero=0)
    net.conv(4, (1, 6), stride=(1, 6), padding=VALID)
    net.dense(1, NONE)
    x, file = examples(range(5), 300)[0], net.save(tmp_path / "net.tflite")
    given, model = from_tflite(file).predict(x), from_tflite(file, x, learn="auto")
    assert model.predict(x) == pytest.approx(given, abs=net.coding()[0])
    truths = 1.3 * given + given.std()
    errors = model.replay(model.dataset(x, truths)).values[200:, 0] - truths[200:]
    assert np.sqrt(np.mean(errors**2)) < 0.2 * given.std()
    assert model.verify(on=["host"])


def test_only_the_last_layer_learns(file):
    with pytest.raises(InputError, match="Only the last layer"):
        from_tflite(file, learn="backprop")
