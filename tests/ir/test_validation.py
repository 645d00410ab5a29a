"""A graph that has no one meaning is refused as it is built."""

import numpy as np
import pytest

from neurogen.fixed import INT16, INT32
from neurogen.ir.arranging import Concatenate, Reshape
from neurogen.ir.elementwise import Add, Clamp, Lookup
from neurogen.ir.function import Call, Function, define
from neurogen.ir.linear import Accumulate, MatVec, Store, TrainableMatVec, Update
from neurogen.ir.node import Constant, Load, Parameter, Role, StateField
from neurogen.ir.program import Program
from neurogen.ir.reductions import Total


def field(name, shape, integer=INT32):
    return StateField(name, "", np.zeros(shape, int), 0, integer, Role.STREAM)


def zeros(*shape):
    return Constant(np.zeros(shape, int), 0)


x, y, image = (Parameter(*it, 0, INT16) for it in (("x", 3), ("y", 2), ("image", (2, 3))))
z, weights = field("z", 3), field("weights", (2, 3))
store = Store(z, x)
reads_z = define("reads_z", "", x, Add(x, Load(z)))

MISTAKES = {
    r"y has the shape \(2,\), not \(3,\)": lambda: Add(x, y),
    r"y has the shape \(2,\), not \(2, 3\) or \(3,\)": lambda: Add(image, y),
    r"image has the shape \(2, 3\), not \(3,\)": lambda: Store(z, image),
    r"image has the shape \(2, 3\), not \(6,\)": lambda: Total(image),
    r"image has the shape": lambda: Concatenate(x, image),
    r"unlike \(5,\) in size": lambda: Reshape(image, (5,)),
    r"\(2, 3\), not \(2, 2\)": lambda: MatVec(zeros(2, 3), y, zeros(2)),
    r"weights has the shape \(2, 3\), not \(3, 2\)": lambda: TrainableMatVec(
        Load(weights), y, 16, 8
    ),
    r"update has the shape \(2, 3\), not \(3, 2\)": lambda: Update(weights, x, y),
    r"y has the shape": lambda: Call(reads_z, y),
    "short is not an int32": lambda: Accumulate(field("short", 3, INT16), x),
    "f reads x, which is not one of its parameters": lambda: Function("f", (y,), x),
    "f has two parameters called x": lambda: Function("f", (x, x), x),
    "f has two writes to z": lambda: Function("f", (x,), x, (store, Accumulate(z, x))),
    "f uses its write to z as a value": lambda: Function("f", (x,), Add(store, x)),
    "f can only return a scalar": lambda: Function("f", (x,), x, return_value=x),
    "f has effects": lambda: Call(Function("f", (x,), x, (store,)), x),
    "f must take and give only arrays": lambda: Call(Function("f", (x,), Total(x)), x),
    "f uses z, which is not in the state": lambda: Program(
        {"f": define("f", "", x, Call(reads_z, x))}
    ),
    "two fields called z": lambda: Program({}, (z, field("z", 3))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


def test_a_call_is_proven_for_each_channel():
    inner = Parameter("inner", 3, 0, INT16, (0, np.array([9, 9, 5])))
    with pytest.raises(OverflowError, match="not proven"):
        Call(define("f", "", inner, inner), Parameter("x", 3, 0, INT16, (0, 9)))


def test_a_table_too_steep_to_interpolate_is_refused():
    with pytest.raises(OverflowError, match="rises"):
        Lookup(Clamp(x, 0, 15), Constant(np.array([-30_000, 30_000]), 0), 0, 4, np.abs)
