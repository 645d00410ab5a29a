"""Seeded random graphs give the same bits in Python and in C. NEUROGEN_SEEDS=0:500 runs more."""

import math
import os
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from harness import first_difference, prepared, program_of

from neurogen.fixed import INT16, INT32, STORAGE_TYPES, UINT16, narrowest
from neurogen.ir import arranging, elementwise, linear, reductions
from neurogen.ir.arranging import Concatenate, Gather, Reshape, Slice
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Coarsen,
    Divide,
    HighProduct,
    Log2,
    Lookup,
    Multiply,
    Rescale,
    Saturate,
    Scale,
    Select,
    Subtract,
    Wrap,
    requantise,
    rescale,
    saturate,
    variable,
)
from neurogen.ir.function import Call, Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.linear import (
    Accumulate,
    Attract,
    Distances,
    MatVec,
    Store,
    SumOfSquares,
    TrainableMatVec,
    TransposedMatVec,
    Update,
)
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField
from neurogen.ir.reductions import Argmax, Largest, Ratio, Total

FOUND_FAULTS = [1142, 1383, 2271]
SEEDS = [*range(*map(int, os.environ.get("NEUROGEN_SEEDS", "0:10").split(":"))), *FOUND_FAULTS]
NAMES = "a", "a", "a_v2", "a_gain", "x0", "most_yet", "i", "c", "out", "divide", "times_a", "old_z0"
SMALL = (), (1,), (2,), (3,), (3,), (6,), (2, 3), (3, 3), (2, 1, 3)
LARGE = (), (3,), (33,), (33,), (11, 3)
"""Shapes whose arrays share room."""


class Graph:
    """Builds a random function from the top down, reusing some of the values made so far."""

    def __init__(self, random, fields, shapes, nesting=0):
        self.random, self.fields, self.shapes, self.nesting = random, fields, shapes, nesting
        self.parameters, self.made = [], []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, odds):
        return self.random.random() < odds

    def named(self, node, odds=0.3):
        return node.named(self.pick(*NAMES), "note") if self.chance(odds) else node

    def codes(self, shape, low, high):
        """Of a random magnitude."""
        codes = self.random.integers(low, high, shape, endpoint=True)
        return np.clip(codes >> self.pick(0, 0, 3, 8, 16, 24), low, high)

    def constant(self, shape, low, high, frac_bits=0, storage=None):
        storage = storage or self.pick(None, narrowest(low, high))
        return self.named(Constant(self.codes(shape, low, high), frac_bits, storage), 0.8)

    def vector(self):
        return self.pick(*(it for it in self.shapes if len(it) == 1))

    def leaf(self, shape):
        fields = [it for it in self.fields if it.shape == shape]
        if fields and self.chance(0.6):
            return Load(self.pick(*fields))
        integer, frac_bits = self.pick(*STORAGE_TYPES[:5], INT16, UINT16), self.pick(0, 0, 3, 8)
        if self.chance(0.2) or len(self.parameters) > 3 or (self.nesting and not shape):
            return self.constant(shape, integer.low, integer.high, frac_bits)
        ends = np.sort(self.codes((2, *shape[-1:]), integer.low, integer.high), axis=0)
        size = shape or None
        name, bounds = f"x{len(self.parameters)}", self.pick(None, (ends[0], ends[1]))
        self.parameters.append(Parameter(name, size, frac_bits, integer, bounds))
        return self.parameters[-1]

    def value(self, shape, depth):
        earlier = [it for it in (*self.made, *self.parameters) if it.shape == shape]
        if earlier and self.chance(0.25 if depth > 0 else 0.5):
            return self.pick(*earlier)
        makers = [self.unary, self.unary, self.binary, self.binary, self.select, self.reshape]
        if len(shape) < 2:
            makers += [self.gather, self.ratio]
            makers += [self.concatenate, self.product, self.product] if shape else [self.reduce] * 3
        makers += [self.call] * (bool(shape) and self.nesting < 2)
        while depth > 0:
            with suppress(OverflowError):  # The proof refuses it, so try another.
                self.made.append(self.named(self.pick(*makers)(shape, depth - 1)))
                return self.made[-1]
            depth -= 1
        return self.leaf(shape)

    def beside(self, shape, depth):
        """A value that goes with each element of a tensor."""
        return self.value(self.pick(shape, shape, shape[-1:], (), (1,) if shape else ()), depth)

    def within(self, x, low, high, frac_bits=None, storage=None):
        x = x if frac_bits is None else rescale(x, frac_bits, rounded=self.chance(0.5))
        x = saturate(x, low, high)
        if storage and x.storage != storage:
            return variable(elementwise.Copy(x), self.pick(*NAMES), "", storage)
        return x

    def factor(self, shape, depth, frac_bits=None):
        """An operand of a kernel."""
        integer = self.pick(*STORAGE_TYPES[:3], INT16, INT32)
        return self.within(self.value(shape, depth), integer.low, integer.high, frac_bits)

    def unary(self, shape, depth):
        x = self.value(shape, depth)
        low, high = sorted(self.codes(2, INT32.low, INT32.high).tolist())
        wider = self.pick(*STORAGE_TYPES)
        return self.pick(
            lambda: self.pick(Clamp, Saturate)(x, low, high),
            lambda: Clamp(x, 0),
            lambda: Saturate(rescale(x, x.frac_bits - self.pick(1, 7, 8, 15)), -32768, 32767),
            lambda: Rescale(x, x.frac_bits - self.shift(), rounded=self.chance(0.5)),
            lambda: Scale(x, self.pick(-2, 3)),
            lambda: Wrap(x, self.pick(1, 8, 15, 16, 20, 31)),
            lambda: Coarsen(self.within(x, INT32.low, INT32.high)),
            lambda: variable(elementwise.Copy(x), self.pick(*NAMES), "", wider),
            lambda: Divide(Clamp(x, 0), self.constant(shape[-1:], 1, 70_000, x.frac_bits)),
            lambda: requantise(x, 2.0 ** self.random.uniform(-12, 4, shape[-1:]), x.frac_bits),
            lambda: self.lookup(x),
            lambda: self.logarithm(x),
        )()

    def shift(self):
        return self.pick(-17, -8, -3, 1, 6, 8, 14, 16, 23)

    def lookup(self, x):
        gap, start, integer = self.pick(0, 0, 4, 8), self.pick(0, -3, -700), self.pick(INT16, INT32)
        table = self.constant(6, integer.low, integer.high, storage=integer)
        return Lookup(Saturate(x, start, start + (5 << gap) - 1), table, start, gap, np.abs)

    def logarithm(self, x):
        codes = np.rint(np.log2(1 + np.arange(257) / 256) * 2**24)
        return Log2(Clamp(x, 1, INT32.high), self.named(Constant(codes, 24, INT32)))

    def binary(self, shape, depth):
        a, b = self.value(shape, depth), self.beside(shape, depth)
        kind = self.pick(Add, Subtract, Multiply)
        if kind is Multiply and self.chance(0.2):
            return HighProduct(*(self.within(it, INT32.low, INT32.high) for it in (a, b)))
        b = b if kind is Multiply else Scale(b, b.frac_bits - a.frac_bits)
        return kind(*self.pick((a, b), (b, a)))

    def select(self, shape, depth):
        then, otherwise = self.value(shape, depth), self.beside(shape, depth)
        otherwise = Scale(otherwise, otherwise.frac_bits - then.frac_bits)
        return Select(self.beside(shape, depth), then, otherwise)

    def reshape(self, shape, depth):
        size = math.prod(shape)
        forms = [it for it in self.shapes if math.prod(it) == size]
        return Reshape(self.value(self.pick((size,), *forms), depth), shape)

    def gather(self, shape, depth):
        x = self.value((max(self.vector()[0], 2),), depth)
        if self.chance(0.3) and (spare := x.size - math.prod(shape)) >= 0:
            return Slice(x, self.pick(0, spare), *shape)
        indices = self.constant(shape, 0, x.size - 1)
        return Gather(
            x, self.pick(indices, Clamp(Wrap(self.value(shape, depth), 3), 0, x.size - 1))
        )

    def ratio(self, shape, depth):
        numerator = self.within(self.value((), depth), 0, UINT16.high)
        denominator = Clamp(self.value((), depth), self.pick(1, 300), INT32.high)
        return Ratio(self.value(shape, depth), numerator, denominator)

    def concatenate(self, shape, depth):
        first = self.value(shape if shape == (1,) else self.pick((), (shape[0] // 2,)), depth)
        rest = [self.value((shape[0] - first.size,), depth)] if first.size < shape[0] else []
        return Concatenate(first, *(rescale(it, first.frac_bits) for it in rest))

    def reduce(self, shape, depth):
        if self.chance(0.25):
            return SumOfSquares(self.factor(self.vector(), depth), self.pick(0, 8))
        return self.pick(Total, Largest, Argmax)(self.value(self.vector(), depth))

    def product(self, shape, depth):
        matrices = [it for it in self.fields if len(it.shape) == 2 and it.storage == INT32]
        rows = [it for it in matrices if it.shape[:1] == shape]
        columns = [it for it in matrices if it.shape[1:] == shape]
        if rows and self.chance(0.5):
            field = self.pick(*rows)
            x = self.factor(field.shape[1:], depth)
            if self.chance(0.3):
                x = self.within(x, INT16.low, INT16.high, field.frac_bits - 16, INT16)
                return Distances(Load(field), x)
            return TrainableMatVec(Load(field), x, 16, self.pick(0, 8))
        if columns and self.chance(0.4):
            field = self.pick(*columns)
            return TransposedMatVec(Load(field), self.factor(field.shape[:1], depth), 16, 8)
        x = self.factor(self.pick((1,), (2,), (3,)), depth)
        weights = self.constant(shape + x.shape, INT16.low, INT16.high)
        bias = self.constant(shape, -(2**24), 2**24, storage=INT32)
        return MatVec(weights, x, bias, self.pick(0, 8))

    def call(self, shape, depth):
        inner = Graph(self.random, self.fields, self.shapes, self.nesting + 1)
        inner.parameters.append(Parameter("x0", self.vector(), 0, INT16))
        result = inner.value(shape, depth)
        function = Function(self.pick(*NAMES), tuple(inner.parameters), result)
        arguments = (
            self.within(
                self.value(it.shape, depth - 1), it.lows.max(), it.highs.min(), 0, it.storage
            )
            for it in function.parameters
        )
        return Call(function, *arguments)

    def write(self, field):
        shape, frac_bits, integer = field.shape, field.frac_bits, field.storage
        if integer == INT32 and len(shape) == 2 and self.chance(0.4):
            x = self.within(self.value(shape[1:], 1), INT16.low, INT16.high, 0, INT16)
            if self.chance(0.4):
                shares = self.within(self.value(shape[:1], 1), 0, 1 << 29, 29, INT32)
                return Attract(field, shares, x)
            steps = self.within(self.value(shape[:1], 1), INT32.low, INT32.high, frac_bits + 8)
            return Update(field, self.pick(steps, Coarsen(steps)), x)
        if self.chance(0.4):  # Fields that read each other, or themselves, need copies.
            value = Load(self.pick(*(it for it in self.fields if it.shape == shape)))
            if len(shape) == 1 and self.chance(0.4):
                value = Gather(value, Constant(self.random.permutation(value.size), 0))
        else:
            value = self.beside(shape, self.pick(0, 1, 2))
        value = self.within(Scale(value, value.frac_bits - frac_bits), integer.low, integer.high)
        return (Accumulate if integer == INT32 and self.chance(0.4) else Store)(field, value)

    def function(self, name):
        shape = self.pick(*self.shapes)
        if in_place := shape and self.chance(0.6):
            self.parameters.append(Parameter("x0", shape, 0, INT16))
        result = self.value(shape, self.pick(0, 2, 3, 3))
        if in_place:
            result = self.within(Wrap(result, 15), 0, INT16.high, storage=INT16)
        self.made.append(result)
        return_value = self.value((), 2) if shape and self.chance(0.4) else None
        effects = [result, self.pick(*self.made)][: self.pick(0, 1, 2)]
        for field in self.fields:
            with suppress(OverflowError):
                effects += [self.named(self.write(field))] * self.chance(0.7)
        self.random.shuffle(effects)
        return Function(
            name, tuple(self.parameters), result, tuple(effects), return_value=return_value
        )


@cache
def random_program(seed):
    random = np.random.default_rng(seed)
    graph = Graph(random, [], LARGE if seed % 4 == 3 else SMALL)
    shape = graph.pick(*graph.shapes)
    for n, it in enumerate([shape, shape, graph.vector(), (), graph.pick((2, 3), (3, 3))]):
        integer = INT32 if n == 4 else graph.pick(*STORAGE_TYPES[:5])
        start, frac_bits = np.zeros(it, int), 16 if n == 4 else graph.pick(0, 4)
        graph.fields.append(StateField(f"z{n}", "", start, frac_bits, integer, Role.STREAM))
    return program_of(
        *(Graph(random, graph.fields, graph.shapes).function(f"f{n}") for n in range(5))
    )


@pytest.fixture(autouse=True)
def every_channel_is_within_its_proven_bounds(monkeypatch):
    run = Interpreter._run

    def checked(interpreter, instructions, values):
        run(interpreter, instructions, values)
        for node, _, _ in instructions:
            assert ((node.lows <= values[node]) & (values[node] <= node.highs)).all(), node.kind

    monkeypatch.setattr(Interpreter, "_run", checked)


@cache
def preparation(seed):
    return prepared(random_program(seed), calls=24, in_a_row=4)


# A random graph may test what its types already decide.
ALLOWED = "-Wno-type-limits"
SANITISED = "-fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_host_agrees_with_python(seed, host, tmp_path):
    flags = f"-O1 {SANITISED} -pedantic -Wconversion {ALLOWED}"
    assert first_difference(preparation(seed), host, flags, tmp_path) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_an_avr_agrees_with_python(seed, avr, tmp_path):
    # The barrier before a loop makes avr-gcc believe that the loop may be skipped.
    flags = f"-Os -Wno-maybe-uninitialized {ALLOWED}"
    assert first_difference(preparation(seed), avr, flags, tmp_path) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_many_cases_at_once_agree_with_one_at_a_time(seed):
    program, random = random_program(seed), np.random.default_rng(seed)
    for function in program.functions.values():
        rows = [
            random.integers(
                it.lows.tolist(), it.highs.tolist(), (4, *(it.shape or (1,))), endpoint=True
            )
            for it in function.parameters
        ]
        single, together = Interpreter(program.state), Interpreter(program.state)
        for n, got in enumerate(together.rows(function, *rows, write=[True] * 4)):
            assert np.array_equal(got, single.call(function, *(it[n] for it in rows)))


def test_the_graphs_reach_every_operation():
    functions = (it for seed in range(10) for it in random_program(seed).functions.values())
    reached = {type(node) for it in functions for each in (it, *it.callees) for node in each.nodes}
    modules = arranging, elementwise, linear, reductions
    kinds = {it for module in modules for it in vars(module).values() if isinstance(it, type)}
    assert {it for it in kinds if issubclass(it, Node) and hasattr(it, "kind")} <= reached
