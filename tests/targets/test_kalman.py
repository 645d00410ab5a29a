"""The kernels of rls equal the reference on every CPU, whatever the covariance holds."""

from functools import cache

import numpy as np
import pytest
from harness import first_difference, prepared, program_of

from neurogen.fixed import INT16, INT32
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.kalman import INPUT, MAX_VARIANCE, Correct, Gain, Propagate, triangle
from neurogen.ir.node import Load, Parameter, Role, StateField


def field(name, shape, frac_bits):
    return StateField(name, "", np.zeros(shape, int), frac_bits, INT32, Role.PARAMETER)


def step(inputs, bias, frac_bits, outputs=1):
    terms, wide, tag = inputs + bias, frac_bits > 14, f"{inputs}_{bias:d}_{frac_bits}"
    limits = (INT32, (INPUT.low, INPUT.high)) if wide else (INT16,)
    x, errors = Parameter("x", inputs, frac_bits, *limits), Parameter("e", outputs, 26, INT32)
    covariance = field(f"p{tag}", terms * (terms + 1) // 2, 16)
    gain = Gain(Load(covariance), x, bias=bias).named("gain")
    taken = Parameter("taken", None, 0, INT32, (-1, 1))
    drift = [Parameter(f"drift{i}", None, 16, INT32, (0, 1 << 28)) for i in range(3)]
    writes = (
        Correct(field(f"w{tag}", (outputs, inputs), 26), errors, gain, 0, fine=wide),
        Propagate(covariance, gain, taken, *drift),
    )
    return Function(f"step{tag}", (x, errors, taken, *drift), gain, writes, note=tag)


@cache
def cases(*shapes):
    return prepared(program_of(*(step(*shape) for shape in shapes)), calls=48)


SMALL = (1, False, 7), (1, True, 14), (3, True, 10, 2), (2, True, 18)
LARGE = (8, True, 7), (9, False, 10), (9, True, 9), (17, True, 7)


@pytest.mark.parametrize("shapes", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize(
    ("cpu", "flags"),
    [
        ("host", "-O1 -fsanitize=address,undefined -fno-sanitize-recover"),
        ("avr", "-Os"),
        ("cortex_m0", "-Os"),
        ("cortex_m4", "-Os"),
        ("cortex_m4", "-O0"),
        ("rv32", "-O2"),
        ("esp32", "-Os"),
    ],
)
def test_they_match(cpu, flags, shapes, request, tmp_path):
    shapes = shapes[:3] if (cpu, shapes) == ("avr", LARGE) else shapes  # It has little RAM.
    assert first_difference(cases(*shapes), request.getfixturevalue(cpu), flags, tmp_path) is None


def test_the_avr_compiles_them_unoptimised(avr, tmp_path):
    assert first_difference(cases(SMALL[2]), avr, "-O0", tmp_path) is None


@pytest.mark.parametrize("variance", [0.01, 1, 100, MAX_VARIANCE])
@pytest.mark.parametrize("frac_bits", [7, 10, 18])
def test_the_gain_is_the_textbook_one_and_never_more(variance, frac_bits):
    random = np.random.default_rng(0)
    roots = random.normal(size=(200, 5, 5))
    roots /= np.linalg.norm(roots, axis=2, keepdims=True)
    matrices = np.rint(variance * 65536 * (roots @ roots.swapaxes(1, 2) + 9 * np.eye(5)) / 10)
    x = np.rint(
        random.normal(size=(200, 4)) * 2.0 ** random.integers(-3, 3, (200, 1)) * 2**frac_bits
    )
    function = step(4, True, frac_bits)
    function = Function("gain", function.parameters[:1], function.result)
    interpreter = Interpreter()
    interpreter.memory[function.fields[0]] = triangle(matrices).astype(np.int64)
    got = interpreter.call(function, x.astype(np.int64))

    z = np.c_[x / 2**frac_bits, np.ones(200)]
    product = np.einsum("nij,nj->ni", matrices / 65536, z)
    weight = (1 + (product * z).sum(axis=1, keepdims=True)) ** -0.5
    np.testing.assert_allclose(got[:, :-1] / 2**24, product * weight, rtol=1e-6, atol=1e-6)
    assert (
        (weight[:, 0] - 2e-7 <= got[:, -1] / 2**30) & (got[:, -1] / 2**30 <= weight[:, 0])
    ).all()
