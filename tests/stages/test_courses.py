"""Shapes and kernels: against SciPy, on every CPU, and from damaged files."""

import json
from dataclasses import replace

import numpy as np
import pytest
from front_ends import SANITISED, STRICT, difference, hearing
from scipy import ndimage

from neurogen import InputError, Model
from neurogen.fixed import INT16
from neurogen.stages.features.kernels import LIMIT, Kernel, Kernels
from neurogen.stages.features.pieces import Pieces
from neurogen.stages.features.shape import Shape, duration
from neurogen.stages.recordings import Gate
from neurogen.stages.windows import Windowing
from neurogen.training.features.courses import segments, with_kernels
from neurogen.verifying.protocol import Field
from neurogen.verifying.streams import pushed_and_finished, stream_batches

GATE = Gate(block=5, trigger=300, pause=20, shortest=3, limit=900, trims=False)


def whole(codes):
    return Pieces.windows(codes, np.array([0]), len(codes))


def shape_of(channels, points, capacity, **more):
    own = segments(channels, points, {"level": [1, 4], "travel": [1, 3]})
    return Shape(channels=channels, capacity=capacity, points=points, segments=own, **more)


def kernels_of(channels, points, capacity, count=40):
    codes = np.random.default_rng(0).integers(-9000, 9000, (2000, 3))
    pieces = Pieces.windows(codes, np.arange(10) * 200, 200)
    return with_kernels(shape_of(channels, points, capacity), pieces, count, seed=points)


FRONT_ENDS = {
    "a shape": (GATE, shape_of([0, 2], 12, 20, duration=True), 3),
    "overlapping windows": (Windowing(length=50, hop=20), shape_of([0], 25, 26), 1),
    "kernels": (GATE, kernels_of([0, 1, 2], 30, 40), 3),
    "the most points": (GATE, kernels_of([1], 128, 128), 2),
    "more than an Uno's RAM in floats": (GATE, kernels_of([0, 1, 2], 9, 10, 600), 20),
    "the fewest points": (Windowing(length=4, hop=1), kernels_of([0, 1], 2, 2, 12), 2),
}


def test_a_gesture_has_one_shape_at_any_speed():
    def features(count):
        turn = np.linspace(0, 2 * np.pi, count)[:, None]
        return shape_of([0], 16, 64).describe(whole(np.rint(9000 * np.sin(turn)).astype(int)))[0]

    points = 9000 * np.sin(np.linspace(0, 2 * np.pi, 16))
    exact = [it.of(points) for it in shape_of([0], 16, 64).segments]
    for count in (40, 64, 65, 129, 5000):
        np.testing.assert_allclose(features(count), exact, atol=0.1 * max(exact))


def test_the_duration_is_a_logarithm():
    lengths = np.array([1, 2, 3, 100, 4096, 4_000_000])
    assert abs(duration(lengths) - 16 * np.log2(lengths)).max() < 2.5


def test_each_kernel_is_scipys_convolution_pooled():
    family = kernels_of([0, 1, 2], 64, 64, 300).replace(segments=[], centre=0, shift=0)
    codes = np.random.default_rng(1).integers(-LIMIT, LIMIT, (64, 3))
    assert len({(it.pool, it.trace[2], bool(it.taps)) for it in family.kernels}) > 15
    for kernel, ours in zip(family.kernels, family.describe(whole(codes))[0], strict=True):
        first, second, weight = kernel.trace
        outputs = codes[:, first] + weight * codes[:, second]
        if kernel.taps:
            weights = np.zeros(8 * kernel.dilation + 1)
            weights[:: kernel.dilation] = np.where(np.isin(range(9), kernel.taps), 2, -1)
            outputs = ndimage.correlate1d(outputs, weights, mode="nearest")
        own = outputs[kernel.start : kernel.stop]
        pools = {"count": sum(own > kernel.threshold), "highest": max(own), "lowest": min(own)}
        assert ours == pools[kernel.pool]


@pytest.mark.parametrize("which", FRONT_ENDS)
def test_each_front_end_is_exact_sanitised_and_free_of_warnings(which, host, avr, shell, tmp_path):
    spec = hearing(*FRONT_ENDS[which])
    for tools in (replace(host, flags=SANITISED), avr):
        assert not difference(spec, stream_batches(spec, None), tools, tmp_path)
    shell("gcc", *STRICT, *tmp_path.glob("*.c"))


@pytest.mark.parametrize(
    ("cpu", "flags"),
    [
        ("host", " ".join(SANITISED)),
        ("avr", "-Os -flto"),
        ("avr", "-O0"),
        ("avr", "-Os -DNEUROGEN_PORTABLE"),
        ("cortex_m0", "-Os"),
        ("cortex_m4", "-O2"),
        ("rv32", "-Os"),
        ("esp32", "-Os"),
    ],
)
def test_the_largest_outputs_overflow_on_no_cpu(cpu, flags, request, tmp_path):
    both = {"channels": [0, 1], "taps": [1, 4, 8], "start": 0, "stop": 18}
    kernels = [Kernel(**both, dilation=n, pool=it) for n in (1, 2) for it in ("highest", "lowest")]
    family = Kernels(**dict(shape_of([0, 1], 18, 18)), shift=0, kernels=kernels)
    heavy = np.tile(np.isin(range(9), both["taps"]), 2)
    codes = np.where(np.r_[heavy, ~heavy], INT16.high, INT16.low)[:, None].repeat(2, axis=1)
    features = family.describe(Pieces.windows(codes, np.array([0, 18]), 18))[:, -4:]
    assert (features.min(), features.max()) == (-24 * LIMIT, 24 * LIMIT)
    spec = hearing(Windowing(length=18, hop=18), family, 2)
    batches = pushed_and_finished(spec, "stream_push_int", "real", Field("sample", "int32", codes))
    tools = replace(request.getfixturevalue(cpu), flags=flags.split())
    assert not difference(spec, batches, tools, tmp_path)


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        (None, {"capacity": 28}),
        (None, {"capacity": 41}),
        (None, {"points": 20}),
        (None, {"channels": [0, 1]}),
        (None, {"channels": [0, 1, 2, 3]}),
        (None, {"shift": 16}),
        (None, {"kernels": []}),
        ("segments", {"stop": 31}),
        ("segments", {"start": 9, "stop": 9}),
        ("kernels", {"taps": [1, 1, 2]}),
        ("kernels", {"taps": [1, 2, 9]}),
        ("kernels", {"dilation": 17}),
        ("kernels", {"channels": [3]}),
        ("kernels", {"threshold": 2**15}),
    ],
    ids=str,
)
def test_a_damaged_model_file_is_refused(part, damage, tmp_path):
    model = json.loads(hearing(*FRONT_ENDS["kernels"]).to_json())
    (file := tmp_path / "model.json").write_text(json.dumps(model))
    assert Model.load(file).spec.frontend
    family = model["frontend"]["families"][0]
    (family[part][0] if part else family).update(damage)
    file.write_text(json.dumps(model))
    with pytest.raises(InputError):
        Model.load(file)
