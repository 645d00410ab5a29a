"""A learner's rate, and how a classifier raises it by itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurogen.fixed import INT32, UINT16, Array
from neurogen.ir.elementwise import Add, Clamp, Multiply, Scale, Subtract, fit, rescale, shifted
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.linear import Accumulate
from neurogen.ir.node import Load, Node, Role, StateField, number
from neurogen.ir.program import SELF, Argument, EntryPoint
from neurogen.ir.reductions import Largest

MAX_BOOST = 64
_MILLION = 1_000_000


@dataclass(frozen=True)
class Rate:
    """How a learner holds its rate, which the C API sets in millionths."""

    field: StateField

    @classmethod
    def starting_at(cls, rate: float, *, boosted: bool, max_pace: float = 0) -> "Rate":
        """`max_pace` is as far as a guard may boost it."""
        # The format leaves room to raise the rate at run time, as far as can be stable.
        ceiling = 2 * MAX_BOOST * rate if boosted else max(min(32 * rate, 2), 1.001 * rate)
        ceiling = max(ceiling, min(MAX_BOOST * rate, max_pace))
        frac_bits = 16 - math.ceil(math.log2(ceiling))
        start = np.array(round(math.ldexp(rate, frac_bits)))
        return cls(StateField("rate", "the learning rate", start, frac_bits, UINT16, Role.SETTING))

    def entry_point(self, held_over: Sequence[StateField] = ()) -> EntryPoint:
        def reference(interpreter: Interpreter, given: Array) -> Array:
            millionths = int(given[0])
            if accepted := self.least <= millionths <= self.most or millionths == 0:
                code = ((millionths << self.field.frac_bits) + _MILLION // 2) // _MILLION
                interpreter.memory[self.field] = np.array([code])
            for field in () if millionths else held_over:
                interpreter.memory[field] = 0 * interpreter.memory[field]
            return np.array([accepted])

        doc = (
            "Sets the rate, in millionths: 100000 is 0.1, and 0 stops learning. Returns false, and "
            "changes nothing, for any other rate outside ${NAME}_RATE_MIN to ${NAME}_RATE_MAX."
        )
        arguments = SELF.written, Argument("millionths", "uint32_t")
        return EntryPoint("learner_set_rate", "bool", arguments, doc, reference=reference)

    @property
    def least(self) -> int:
        return -(-_MILLION >> self.field.frac_bits)

    @property
    def most(self) -> int:
        return min((UINT16.high * _MILLION) >> self.field.frac_bits, INT32.high)


class Surprise:
    """Speeds a classifier up while confident mistakes are common, since its classes have changed.

    A rate gentle enough to keep a good classifier good would take far too long to relearn.
    """

    def __init__(self) -> None:
        note = "the recent share of confident mistakes"
        self.field = StateField("surprise", note, np.array(0), 24, INT32, Role.OPTIMISER)

    def boost(self, rate: Node) -> Node:
        extra = rescale(Scale(Load(self.field), 10), 8, rounded=False)
        boost = Clamp(Add(extra, number(1, 8)), 1 << 8, MAX_BOOST << 8)
        boost.named("boost", f"1 + 1024 surprise, up to {MAX_BOOST}")
        boosted = fit(Multiply(boost, rate), rate.frac_bits, UINT16, rounded=False)
        return boosted.named("boosted", "boost * rate")

    def track(self, error: Node) -> Node:
        """Average, over about 128 samples, how far the true class fell below a chance of 1/32."""
        worst = Largest(error).named("worst", "the error of the true class")
        beyond = Subtract(worst, number(31 / 32, error.frac_bits))
        excess = Clamp(beyond, 0, 1 << error.frac_bits - 5)
        gained = rescale(Scale(excess, 5 - 7), self.field.frac_bits)
        lost = shifted(Load(self.field), -7)
        write = Accumulate(self.field, Subtract(gained, lost))
        return write.named("surprise", "surprise moves 1/128 of the way to this sample's")
