"""The hand-written helpers and encoders equal the reference, on values that no model would try."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import at_width, library, quantities

import neurogen
from neurogen import Model, Options
from neurogen.codegen.render import source_files
from neurogen.fixed import INT16, INT32, UINT16, Integer, clamp, half
from neurogen.stages.formats import Width
from neurogen.tensors import Column, TensorSpec
from neurogen.verifying.protocol import Batch, Field
from neurogen.verifying.verify import first_difference, run_batches

UINT32 = Integer(32, signed=False)
COLUMNS = 48


@cache
def template():
    return at_width(quantities(COLUMNS), Width(16, 16, 32))


def coarsened(x):
    shift = 0 if INT16.holds(x, x) else 8 if Integer(24).holds(x, x) else 16
    return x >> shift << shift


def helpers():
    """Each call in C, its arguments' types, and what it gives."""
    yield "add_saturating(a, b)", (INT32, INT32), lambda a, b: clamp(a + b, INT32.low, INT32.high)
    yield "coarsen(a)", (INT32,), coarsened
    yield "multiply16(a, b)", (INT16, INT16), lambda a, b: a * b
    yield "multiply_unsigned16(a, b)", (INT16, UINT16), lambda a, b: a * b
    yield "high_word(a, b, c)", (UINT32,) * 3, lambda a, b, c: (a * b + c) >> 32
    yield "shift_right32(a, b)", (INT32, Integer(5, signed=False)), lambda a, b: a >> b
    for n in range(31):
        yield f"shift_right32(a, {n})", (INT32,), lambda a, n=n: a >> n
        yield f"shift_to16(a, {n})", (Integer(min(16 + n, 32)),), lambda a, n=n: a >> n
    for n in range(16):
        unsigned = Integer(16 + n, signed=False)
        yield f"shift_to_unsigned16(a, {n})", (unsigned,), lambda a, n=n: a >> n
        for ends in ((INT16.low, INT16.high), (-255, 0), (0, 255), (3, 1000)):
            call = f"shift_and_clamp16(a, {n}, {ends[0]}, {ends[1]})"
            yield call, (INT32,), lambda a, n=n, ends=ends: clamp(a >> n, *ends)
    for n in range(12, 17):
        call, types = f"multiply_and_round16(a, b, {n})", (INT16, Integer(n))
        yield call, types, lambda a, b, n=n: (a * b + half(n)) >> n


@cache
def helper_cases():
    random, rows = np.random.default_rng(0), []
    for number, (call, types, function) in enumerate(helpers()):
        columns = []
        for it in types:
            edges = [s * (1 << n) + d for n in range(33) for s in (-1, 1) for d in (-1, 0)]
            any_size = random.integers(it.low, it.high, 100) >> random.integers(0, it.bits, 100)
            values = clamp(np.r_[edges, any_size], it.low, it.high)
            columns.append(random.permutation(values).tolist())
        ends = [[it.low for it in types], [it.high for it in types]]
        for arguments in (*ends, *zip(*columns, strict=True)):
            rows.append((call, [number, *arguments, 0, 0][:4], int(function(*arguments))))
    return rows


@pytest.mark.parametrize("flags", ["-Os", "-O0", "-O2 -flto"])
def test_avr_helpers(flags, avr, tmp_path):
    for name in ("model_fixed.h", "model_fixed_avr.h"):
        (tmp_path / name).write_text(source_files(template())[name])
    calls = [call for call, _, _ in helpers()]
    cases = "\n".join(f"case {n}: a = {call}; break;" for n, call in enumerate(calls))
    driver = f"""
        #include "model_fixed.h"
        #include "test-port.h"
        PORT_MAIN {{
            for (int32_t given[4];;) {{
                receive(given, sizeof given);
                int32_t a = given[1], b = given[2], c = given[3];
                switch (given[0]) {{ {cases} }}
                reply(&a, sizeof a);
                START();
            }}
        }}"""
    requests = np.array([request for _, request, _ in helper_cases()]).astype("<u4").tobytes()
    tools = replace(avr, flags=flags.split(), chip="ATmega2560")
    results = np.frombuffer(tools.run(tmp_path, driver, requests), "<u4").tolist()
    pairs = zip(helper_cases(), results, strict=True)
    assert [(case, got) for case, got in pairs if got != case[2] % 2**32][:3] == []


@cache
def awkward_readings(rows=150, seed=0):
    """Columns of every scale, and readings on which each rounding of a float decides the code."""
    random, shape = np.random.default_rng(seed), (rows, COLUMNS)
    gains = np.r_[1e-37, 1e37, 1e37, 1, 0.5, 1024, 10 ** random.uniform(-25, 25, COLUMNS - 6)]
    codes = random.choice([-1, 1], COLUMNS) * 2 ** random.uniform(-15, 24, COLUMNS)
    origins = np.r_[-1e37, 3e-39, 0, 0, 2**24, 2**-18, (codes / gains)[6:]]
    scales = gains * np.r_[[1] * 6, 2 ** random.uniform(-8, 6, COLUMNS - 6)]
    columns = [
        Column(name=f"x{i}", origin=origin, gain=gain, typical=i, scale=scale)
        for i, (origin, gain, scale) in enumerate(zip(origins, gains, scales, strict=True))
    ]
    tensor = TensorSpec.model_validate(template().inputs.model_dump() | {"columns": columns})

    halves = random.integers(-70_000, 70_000, shape) >> random.choice([0, 0, 1, 5, 14], shape) | 1
    values = origins + halves / 2 / gains
    with np.errstate(over="ignore"):
        near = values.astype(np.float32).view(np.int32) + random.integers(-2, 3, shape)
    any_bits = random.integers(0, 2**32, (rows // 3, COLUMNS))
    odd = np.float32([np.nan, np.inf, -np.inf, 3.4e38, -3.4e38, 0, -0.0, 1e-42, 1.2e-38])
    odd = np.vstack([np.tile(odd[:, None], COLUMNS), origins]).astype(np.float32).view(np.int32)
    floats = np.vstack([near, any_bits, odd]).astype(np.uint32).view(np.float32)
    ends = np.array(
        [(line.first - 1, line.first, line.last, line.last + 1) for line in tensor.encoders]
    )
    ints = clamp(np.vstack([np.rint(values * scales), ends.T]), INT32.low, INT32.high)

    batches = []
    for name, units, encode in (
        ("encode", Field("units", "float32", floats), tensor.encode),
        ("encode_int", Field("units", "int32", ints.astype(np.int64)), tensor.encode_int),
    ):
        codes, flags = encode(units.values)
        result = Field("result", "int16", np.bitwise_or.reduce(flags, axis=1)[:, None], False)
        batches.append(Batch(name, "awkward", (units,), (Field("in", "int16", codes), result)))
    return template().model_copy(update={"inputs": tensor}), batches


@pytest.mark.parametrize("cpu", ["host", "avr", "cortex_m0", "rv32"])
def test_encoders_round_as_floats_do(cpu, request, tmp_path):
    spec, batches = awkward_readings()
    tools = request.getfixturevalue(cpu)
    assert first_difference(run_batches(spec, library(spec, tmp_path), batches, tools)) is None


def test_the_integer_encoder_has_no_undefined_behaviour(host, tmp_path):
    spec, batches = awkward_readings()
    flags = ["-O2", "-DNEUROGEN_SOFT_FLOAT", "-DNEUROGEN_SHORT_MULTIPLY", "-fsanitize=undefined"]
    tools = replace(host, flags=[*flags, "-fno-sanitize-recover=all"])
    assert first_difference(run_batches(spec, library(spec, tmp_path), batches, tools)) is None


def sharing(tensor, shape, channels):
    """The tensor with only its first few encodings, of which the first has an error code."""
    first, *rest = tensor.columns[:channels]
    return tensor.replace(shape=shape, columns=[first.replace(missing=[-99]), *rest])


@pytest.mark.parametrize("cpu", ["host", "avr"])
@pytest.mark.parametrize(("shape", "channels"), [([2, 3], 1), ([2, 3], 3), ([3, 1, 2], 2)])
def test_shared_encodings(shape, channels, cpu, request, tmp_path):
    request.getfixturevalue(cpu)
    spec = at_width(quantities(6, 6), Width(16, 16, 32))
    inputs, outputs = (sharing(it, shape, channels) for it in (spec.inputs, spec.outputs))
    Model(spec.replace(sensors=inputs, head=spec.head.replace(outputs=outputs))).save(
        tmp_path / "model.json"
    )
    model = Model.load(tmp_path / "model.json")
    assert model.spec.inputs == inputs
    assert inputs.names[channels : channels + 1] == ["x0[1]"]
    assert [it.gain for it in inputs.columns] == [it.gain for it in inputs.stated] * (6 // channels)
    assert model.verify(on=[cpu])


def test_a_large_image_takes_no_more_lines_than_a_small_one():
    def lines(shape):
        spec = at_width(quantities(np.prod(shape)), Width(16, 16, 32))
        spec = spec.replace(sensors=sharing(spec.inputs, shape, 1))
        files = source_files(spec) | {"json": spec.to_json()}
        return [files[it].count("\n") for it in ("model.h", "model_units.c", "json")]

    assert lines([28, 28]) == lines([9, 9])


def test_named_columns_that_are_alike_share_a_row_and_keep_their_macros():
    options = Options(range={"": (0, 255)})
    model = neurogen.new([f"x{i}" for i in range(20)], ["off", "on"], options=options)
    files = source_files(model.spec)
    assert "#define MODEL_IN_X19 19" in files["model.h"]
    assert '"x0"' in files["model_units.c"]
    assert '"x1"' not in files["model_units.c"]


@pytest.mark.parametrize(("shape", "problem"), [([4, 12], "each channel"), ([2**40, 4], "over")])
def test_a_shape_must_suit_its_columns(shape, problem):
    with pytest.raises(ValueError, match=problem):
        sharing(template().inputs, shape, 4)
