"""The operations on 16-bit points, over the whole of their types."""

import numpy as np
import pytest
from harness import first_difference, prepared, program_of

from neurogen.fixed import INT16
from neurogen.ir.elementwise import Clamp
from neurogen.ir.function import Function
from neurogen.ir.node import Load, Parameter, Role, StateField
from neurogen.ir.points import MoveRow, RowDistances

ENDS = np.array([[INT16.low] * 5, [INT16.high] * 5, [0, 1, -1, 300, -20_000]])
POINTS = StateField("points", "", ENDS, 0, INT16, Role.PARAMETER)
X = Parameter("x", 5, 0, INT16)
ROW, SHARE = Parameter("row", None, 0, INT16), Parameter("share", None, 14, INT16)


@pytest.mark.parametrize(
    ("cpu", "flags"), [("host", "-fsanitize=undefined -Wconversion"), ("avr", "-Os")]
)
def test_the_c_agrees_with_python(cpu, flags, request, tmp_path):
    move = MoveRow(POINTS, Clamp(ROW, 0, 2), Clamp(SHARE, 0, 1 << 14), X).named("points")
    distances = RowDistances(Load(POINTS), X).named("distances")
    program = program_of(Function("f", (X, ROW, SHARE), distances, (move,)))
    cases = prepared(program, calls=48, in_a_row=4)
    assert first_difference(cases, request.getfixturevalue(cpu), flags, tmp_path) is None


def test_a_move_that_could_overshoot_or_miss_its_row_is_refused():
    for row, share in ((ROW, Clamp(SHARE, 0, 1 << 14)), (Clamp(ROW, 0, 2), Clamp(SHARE, 0))):
        with pytest.raises(OverflowError):
            MoveRow(POINTS, row, share, X)
