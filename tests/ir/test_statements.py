"""What a graph means, and that its C means the same: state, names, tensors and buffers."""

import re

import numpy as np
import pytest
from harness import files_of, first_difference, prepared, program_of

from neurogen.codegen.listing import Listing
from neurogen.fixed import INT8, INT16, INT32, UINT16
from neurogen.ir.arranging import Gather, Reshape
from neurogen.ir.elementwise import Add, Select, Subtract, Wrap, fit, requantise, variable
from neurogen.ir.function import Call, Function, define
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.linear import Accumulate, MatVec, Store
from neurogen.ir.node import Constant, Load, Parameter, Role, StateField
from neurogen.ir.reductions import Argmax, Largest, Total


def given(name="x", shape=3, integer=INT16):
    return Parameter(name, shape, 0, integer)


def field(name, start=(0, 0, 0), integer=INT16):
    return StateField(name, "", np.array(start), 0, integer, Role.STREAM)


def table(*codes, name="table"):
    return Constant(np.array(codes), 0).named(name)


@pytest.fixture
def source(host, tmp_path):
    """The C of some functions, once it has been run and has agreed with Python."""

    def source(*functions):
        program = program_of(*functions)
        flags = "-O2 -pedantic -Wconversion -fsanitize=undefined -fno-sanitize-recover=all"
        assert first_difference(prepared(program, in_a_row=4), host, flags, tmp_path) is None
        return files_of(program)["cases.c"]

    return source


def answers(function, *rows):
    interpreter = Interpreter(function.fields)
    return [interpreter.call(function, np.atleast_1d(row)).tolist() for row in rows]


@pytest.mark.parametrize("order", [1, -1])
def test_a_delay_line_delays_in_any_order_and_with_no_copy(order, source):
    x, z1, z2 = given(shape=None), field("z1", 0), field("z2", 0)
    f = Function("f", (x,), Add(x, Load(z2)), (Store(z1, x), Store(z2, Load(z1)))[::order])
    assert answers(f, 100, 0, 0, 0) == [[100], [0], [100], [0]]
    assert "old_" not in source(f)


def test_a_swap_copies_one_field(source):
    x, a, b = given(), field("a", (1, 2, 3)), field("b", (4, 5, 6))
    f = Function("f", (x,), Load(a), (Store(a, Load(b)), Store(b, Load(a))))
    assert answers(f, *[[0, 0, 0]] * 3) == [[1, 2, 3], [4, 5, 6], [1, 2, 3]]
    assert len(set(re.findall(r"old_\w+", source(f)))) == 1


def test_a_field_can_be_stored_from_its_own_elements(source):
    x, line = given(), field("line", (1, 2, 3))
    f = Function("f", (x,), Load(line), (Store(line, Gather(Load(line), table(2, 0, 1))),))
    assert answers(f, *[[0, 0, 0]] * 2) == [[1, 2, 3], [3, 1, 2]]
    source(f)


def test_a_call_after_a_write_sees_the_state_from_before(source):
    x, inner, total = given(), given("inner"), field("total", integer=INT32)
    result = Call(define("plus_total", "", inner, Add(inner, Load(total))), x)
    f = Function("f", (x,), result, (Accumulate(total, x),))
    assert answers(f, [1, 2, 3], [0, 0, 0]) == [[1, 2, 3], [1, 2, 3]]
    assert "old_" not in source(f)


def test_the_result_may_take_the_place_of_the_target(source):
    target, error = given("target"), field("error", integer=INT32)
    guess = variable(Wrap(Load(error), 15), "guess", "", INT16)
    learns = Function("f", (target,), guess, (Accumulate(error, Subtract(target, guess)),))
    source(learns, Function("g", (target,), Gather(target, table(2, 0, 1))))


def test_tables_of_one_name_are_shared_only_if_they_are_equal(source):
    x = given()
    f = Function("f", (x,), Add(Add(Add(x, table(1, 2, 3)), table(4, 5, 6)), table(1, 2, 3)))
    assert re.findall(r"(\w+)\[3\] IN_FLASH", source(f)) == ["table", "table_v2"]


def test_variables_functions_and_temporaries_of_one_name_stay_apart(source):
    x, y = given(), given("y")
    shifts = (define("shift", "", x, Add(x, Constant(n, 0)).named("x")) for n in (1, 2))
    bests = (Argmax(Call(it, a)).named("most_yet") for it, a in zip(shifts, (x, y), strict=True))
    assert "shift_v2(y, " in source(Function("f", (x, y), Subtract(*bests)))


def test_one_matrix_gets_a_kernel_for_each_type_of_input(source):
    weights, bias = table((1, -2, 3), (4, 5, -6)), Constant(np.array([7, 8]), 0, INT32)
    x, y = given(), given("y", integer=INT8)
    source(Function("f", (x, y), Add(MatVec(weights, x, bias), MatVec(weights, y, bias))))


def test_nothing_needs_a_name(source):
    x = given()
    source(Function("f", (x,), Largest(Add(x, Constant(np.array([3, 1, 2]), 0)))))


def test_an_unsigned_16_bit_value_keeps_an_avr_signed(avr, tmp_path):
    x, small = given(), Parameter("small", 3, 0, UINT16, (0, 100))
    results = Subtract(Constant(5, 0), small), Select(x, small, Constant(-1, 0))
    functions = (Function(f"f{n}", (x, small), Total(it)) for n, it in enumerate(results))
    assert first_difference(prepared(program_of(*functions)), avr, "-Os", tmp_path) is None


def test_each_channel_of_an_image_has_its_own_offset_and_scale(source):
    x, scales, offsets = given(shape=(4, 2, 3)), np.array([0.5, 3e-3, 1.7]), (-5, 0, 900)
    f = Function("f", (x,), requantise(Add(x, table(*offsets)), scales, 2))
    images = np.random.default_rng(0).integers(INT16.low, INT16.high, (50, 4, 2, 3))
    exact = (images + offsets) * scales
    assert np.abs(Interpreter().call(f, images) - 4 * exact).max() <= 0.5001
    assert Interpreter(real=True).call(f, images) == pytest.approx(exact)
    assert f.result.highs.tolist() == [65524, 393, 228936]
    assert "for (int c = 0; c < 3; c++)" in source(f)


def test_a_kernel_reads_a_flattened_tensor_where_it_lies(source):
    x, bias = given(shape=(2, 3)), Constant(np.array([0]), 0, INT32)
    f = Function("f", (x,), MatVec(table(range(6)), Reshape(x, (6,)), bias))
    assert answers(f, [[0, 0, 1], [1, 0, 0]]) == [[2 + 3]]
    assert "(table, table_v2, x, out);" in source(f)


def test_the_bounds_of_each_channel_can_spare_a_sum_64_bits():
    weights, bias = table((2**20, 1)), Constant(np.array([0]), 0, INT32)
    each = Parameter("x", 2, 0, INT16, (0, np.array([1, 30_000])))
    assert MatVec(weights, each, bias).high == 2**20 + 30_000
    assert MatVec(weights, Parameter("x", 2, 0, INT16, (0, 30_000)), bias).storage.bits == 64


@pytest.mark.parametrize("mixes", [False, True])
@pytest.mark.parametrize(("size", "arrays"), [(1024, 2), (8, 5)])
def test_large_arrays_in_a_chain_share_room(size, arrays, mixes, source):
    x = value = given(shape=size)
    for n in range(5):
        value = Gather(value, table(*np.roll(np.arange(size), 3))) if mixes else value
        value = variable(fit(Add(value, Constant(n, 0)), 0, INT16), f"stage_{n}", "", INT16)
    f = Function("f", (x,), Total(value))
    assert Listing(program_of(f)).entries[0].stack_bytes == arrays * 2 * size + INT32.bytes
    assert len(re.findall(r"int16_t stage_\d\[", source(f))) == arrays
