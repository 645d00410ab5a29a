"""Operations on a matrix's rows, and the greater and lesser of two values."""

import numpy as np
import pytest
from harness import first_difference, prepared, program_of

from neurogen.fixed import INT8, INT16, INT32, UINT16
from neurogen.ir.elementwise import Clamp, Subtract, magnitude, variable
from neurogen.ir.extremes import within
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Load, Parameter, Role, StateField
from neurogen.ir.rows import Row, RowMaxima, SquaredNorms, StoreRow

MATRIX = np.array([[3, -4, 0], [-9, 1, 2]])
FIELD = StateField("matrix", "", MATRIX, 0, INT16, Role.STREAM)
X, CHOICE = Parameter("x", 3, 0, UINT16), Parameter("choice", None, 0, INT8)


def functions():
    index, matrix = Clamp(CHOICE, 0, 1), Load(FIELD)
    limited = within(Row(matrix, index), X)
    write = StoreRow(FIELD, index, Clamp(limited, INT16.low, INT16.high))
    return [
        Function("norms", (X,), SquaredNorms(matrix, 2)),
        Function("maxima", (X,), RowMaxima(magnitude(Subtract(matrix, X)))),
        Function("limit", (X, CHOICE), variable(limited, "limited", "", INT32), (write,)),
    ]


def test_what_they_mean():
    (norms, maxima, limit), interpreter, x = functions(), Interpreter([FIELD]), np.array([5, 0, 7])
    assert interpreter.call(norms, x).tolist() == [2 + 4, 20 + 1]
    assert interpreter.call(maxima, x).tolist() == [7, 14]
    assert interpreter.call(limit, x, np.array([1])).tolist() == [-5, 0, 2]
    assert interpreter.memory[FIELD].tolist() == [[3, -4, 0], [-5, 0, 2]]


@pytest.mark.parametrize("cpu", ["host", "avr"])
def test_the_c_agrees(cpu, request, tmp_path):
    cases = prepared(program_of(*functions()), in_a_row=4)
    assert first_difference(cases, request.getfixturevalue(cpu), "-Os", tmp_path) is None


def test_an_index_outside_the_matrix_is_refused():
    with pytest.raises(OverflowError, match="outside"):
        Row(Load(FIELD), Clamp(CHOICE, 0, 2))
