"""The operations against mathematics, since C and Python could share a wrong formula."""

import numpy as np
import pytest
from scipy.special import softmax as true_softmax

from neurogen.fixed import INT16, INT32, UINT8, UINT16, to_reals
from neurogen.heads.softmax import softmax
from neurogen.ir.arranging import Gather
from neurogen.ir.elementwise import Coarsen, Divide, Multiply, fit
from neurogen.ir.function import Function, ordered
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.linear import MatVec, Update
from neurogen.ir.node import Constant, Parameter, Role, StateField
from neurogen.ir.reductions import Ratio
from neurogen.limits import MAX_CLASSES
from neurogen.stages.activations import activation_named

random = np.random.default_rng(0)


def run(result, **arguments):
    parameters = tuple(node for node in ordered(result) if isinstance(node, Parameter))
    codes = [np.asarray(arguments[parameter.name]) for parameter in parameters]
    return Interpreter().call(Function("f", parameters, result), *codes)


def test_a_products_bounds_are_reached_and_not_passed():
    weights = Constant(np.array([[3, -7, 2], [1, 1, -1]]), 0)
    total = MatVec(weights, Parameter("x", 3, 0, UINT8), Constant(np.array([0, 0]), 0))
    corners = 255 * np.array(list(np.ndindex(2, 2, 2)))
    values = run(total, x=corners)
    assert (total.low, total.high) == (values.min(), values.max()) == (-7 * 255, 5 * 255)


def test_the_proof_refuses_what_could_overflow():
    x = Parameter("x", 1, 0, INT32)
    with pytest.raises(OverflowError):
        Multiply(Multiply(x, x), x)
    with pytest.raises(OverflowError, match="zero"):
        Ratio(x, Constant(1, 0), Parameter("d", 1, 0, UINT16))


def test_narrowing_rounds_to_nearest_and_saturates():
    narrowed = fit(Parameter("x", 1, 2, INT32), 0, INT16)
    codes = [[-7], [-6], [-5], [1], [2], [INT32.low], [INT32.high]]
    assert run(narrowed, x=codes).ravel().tolist() == [-2, -1, -1, 0, 1, -32768, 32767]


def test_a_gather_takes_an_index_that_is_only_known_at_run_time():
    x, at = Parameter("x", 3, 0, INT16), Parameter("at", None, 0, INT16, (0, 2))
    assert run(Gather(x, at), x=[[5, 6, 7], [8, 9, 10]], at=[[2], [0]]).tolist() == [[7], [8]]
    with pytest.raises(OverflowError, match="outside"):
        Gather(x, Parameter("at", None, 0, INT16, (0, 3)))


def test_a_division_gives_a_whole_number_rounded_down():
    quotient = Divide(Parameter("x", 4, 3, UINT8), Constant(12, 3))
    assert run(quotient, x=[0, 11, 12, 255]).tolist() == [0, 0, 1, 21]
    assert (quotient.frac_bits, quotient.low, quotient.high) == (0, 0, 21)
    with pytest.raises(OverflowError, match="x >= 0"):
        Divide(Parameter("x", 4, 3, INT16), Constant(12, 3))


def test_a_coarse_step_has_a_16_bit_mantissa_and_keeps_7_bits():
    steps = random.integers(INT32.low, INT32.high, (5000, 1)) >> random.integers(0, 31, (5000, 1))
    coarse = run(Coarsen(Parameter("x", 1, 0, INT32)), x=steps)
    fits = [(coarse % 2**k == 0) & (np.abs((coarse >> k) + 0.5) < 2**15) for k in (0, 8, 16)]
    assert np.any(fits, axis=0).all()
    assert (np.abs(coarse - steps) <= np.abs(steps) / 128).all()


def test_updates_have_no_rounding_bias():
    weights = StateField("weights", "", np.zeros((1, 20_000), np.int64), 26, INT32, Role.PARAMETER)
    update = Update(weights, Parameter("step", 1, 24, INT32), Parameter("x", 20_000, 10, INT16))
    x = random.integers(-2000, 2000, 20_000)
    assert abs(np.mean(update.exact(weights.start, np.array([37]), x) - 37 * x / 256)) < 0.01


def test_a_ratio_is_close_to_the_quotient():
    denominator = Parameter("d", 1, 12, INT32, bounds=(4096, INT32.high))
    ratio = Ratio(Parameter("x", 1, 10, INT16), Constant(30_000, 15), denominator)
    d = np.geomspace(4096, 2**25, 3000).astype(np.int64)[:, None]
    got = to_reals(run(ratio, x=np.full_like(d, -20_000), d=d), ratio.frac_bits)
    assert got == pytest.approx(-20_000 / 2**10 * (30_000 / 2**15) / (d / 2**12), rel=2e-4)


@pytest.mark.parametrize(
    ("name", "bits", "worst"),
    [
        ("sigmoid", 8, 0.011),
        ("tanh", 8, 0.020),
        ("sigmoid", 16, 0.0004),
        ("tanh", 16, 0.0007),
        ("sigmoid", 32, 0.00002),
        ("tanh", 32, 0.00003),
        ("gaussian", 8, 0.016),
        ("gaussian", 16, 0.0004),
        ("gaussian", 32, 0.00007),
    ],
)
def test_tables_keep_their_stated_error(name, bits, worst):
    activation = activation_named(name)
    frac_bits = activation.output_frac_bits(bits)
    output = activation.apply(Parameter("net", 1, 24, INT32), bits, frac_bits)
    net = np.linspace(-20, 20, 400_001)[:, None]
    got = to_reals(run(output, net=np.rint(net * 2**24).astype(int)), frac_bits)
    true = {"tanh": np.tanh(net), "sigmoid": 1 / (1 + np.exp(-net)), "gaussian": np.exp(-(net**2))}[
        name
    ]
    assert worst / 2 < np.abs(got - true).max() <= worst


@pytest.mark.parametrize("count", [2, 10, MAX_CLASSES])
def test_softmax_is_close_and_keeps_the_winner(count):
    scores = random.integers(-4000, 4000, (2000, count)) >> random.integers(0, 12, (2000, 1))
    got = run(softmax(Parameter("scores", count, 10, INT16)), scores=scores)
    assert np.abs(to_reals(got, 14) - true_softmax(scores / 2**10, axis=1)).max() < 0.01
    assert (got.argmax(axis=1) == scores.argmax(axis=1)).all()
