"""How a guard sets what an error-correcting rule learns, and how fast."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from neurogen.fixed import INT16, INT32, UINT16, Reals, to_codes
from neurogen.ir.arranging import Concatenate
from neurogen.ir.elementwise import (
    NO,
    YES,
    Add,
    Clamp,
    Divide,
    Multiply,
    Scale,
    Select,
    Subtract,
    fit,
    less_a_code,
    magnitude,
    rescale,
    saturate,
    shifted,
    times,
    variable,
)
from neurogen.ir.linear import Accumulate, Store
from neurogen.ir.node import Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest
from neurogen.rules.guard import (
    COUNT_FRAC_BITS,
    COUNTED_BITS,
    MAX_ERROR,
    PATIENCE,
    SHORTFALLS,
    UNLEARNED,
    ErrorGuard,
    Guard,
)
from neurogen.rules.rate import MAX_BOOST

Levels = tuple[float, float]
"""The outputs that stand for yes and for no."""
_RESPITE = 1000


class Watch:
    """A guard's operations: the `target` to learn, at what `pace`, and any `offset` to the bias."""

    guard: Guard
    target: Node
    rate: Node
    boost: Node | None = None
    offset: Node | None = None
    state: Sequence[StateField]
    writes: Sequence[Node]
    recalibration: Sequence[Node]

    def pace(self, max_pace: float, energies: Sequence[Callable[[int], Node]]) -> Node:
        """The boosted rate, lowered until no input can throw the weights.

        `energies` build each z.z that the rule does not divide by, with given fraction bits.
        """
        rate, bits = self.rate, self.rate.frac_bits
        calm, most = self.guard.calm_gain, self.guard.max_gain
        if self.boost:
            rate = rescale(Multiply(self.boost, rate), bits, rounded=False)
        rate = Clamp(rate, 0, min(math.ceil(math.ldexp(max_pace, bits)), UINT16.high))
        note = f"{'boost * rate' if self.boost else 'that'}, up to {max_pace:g}"
        rate = variable(rate, "boosted" if energies else "pace", note, UINT16)
        if not energies:
            return rate
        # In this format, an int16 spans the energies at which any rate meets the limit.
        energy_bits = 19 - bits - math.ceil(math.log2(most if self.boost else calm))
        energy, *others = (it(energy_bits) for it in energies)
        for other in others:
            energy = variable(fit(Add(energy, other), energy_bits, INT32), "energy", "their sum")
        limit: Node = number(calm, bits + energy_bits)
        if self.boost:
            boosted = Subtract(self.boost, number(2, self.boost.frac_bits))
            limit = Select(boosted, number(most, limit.frac_bits), limit)
            limit.named("limit", "the most of pace * energy, which is less with no boost")
        excess = Subtract(Multiply(rate, saturate(energy, 1, INT16.high)), limit)
        lowered = saturate(Scale(Divide(Scale(limit, bits), energy), -bits), 0, UINT16.high)
        note = f"{rate.name}, or if that is too much {limit.name or calm} / energy"
        return variable(Select(excess, lowered, rate), "pace", note, UINT16)


class QuantityWatch(Watch):
    """Drops outliers. When they last, or it recalibrates, it learns fast for a few samples.

    Most changes are mainly an offset, so the first error goes whole to the bias, if that `shifts`
    the outputs one for one.
    """

    def __init__(self, guard: Guard, target: Node, output: Node, rate: Node, shifts: bool) -> None:
        bits, integer = target.frac_bits, target.storage
        most = min(integer.high, MAX_ERROR)
        residual = saturate(Subtract(target, output), -most, most)
        residual = variable(residual, "residual", f"target - {output.name}")
        errors = ErrorGuard(residual, guard.scales or ())

        note, full = "what multiplies the rate, for a while after a change", number(MAX_BOOST, 8)
        field = StateField("haste", note, np.array(1 << 8), 8, INT32, Role.OPTIMISER)
        haste = Clamp(Load(field), 1 << 8, full.high)
        lasting: Node = number(-1, bits)
        if not guard.overlapping:
            lasts = variable(errors.lasts, "lasts", "zero or more if an outlier is believed")
            lasting = Largest(lasts).named("lasting", "the same of any output")
        changed = Select(Subtract(haste, full), number(0, bits), lasting)
        changed.named("changed", "that, or zero just after recalibrating")
        boost = Select(changed, full, haste).named("boost", f"{MAX_BOOST} on a change, else haste")
        faded = Subtract(boost, shifted(boost, -3))
        self.guard, self.rate, self.boost, self.state = guard, rate, boost, (*errors.state, field)
        self.writes = *errors.writes, Store(field, faded).named("haste", "haste = 7/8 boost")
        self.recalibration = *errors.recalibration, Store(field, full).named("haste", "Learn fast")

        error = errors.error
        if shifts:
            error = self._less_offset(error, changed, Subtract(haste, full))
        wanted = fit(Add(output, error), bits, integer)
        self.target = variable(wanted, "wanted", "the target, as far as it is trusted", integer)

    def _less_offset(self, error: Node, changed: Node, recalibrated: Node) -> Node:
        """Changes that recur come of wrong weights, which an offset would only hide."""
        note = "the samples until a change may go to the bias again"
        field = StateField("respite", note, np.array(0), 0, INT32, Role.OPTIMISER)
        left, zero = Clamp(Load(field), 0, _RESPITE), number(0, error.frac_bits)
        jumps = Select(recalibrated, YES, Select(less_a_code(left), NO, Select(changed, YES, NO)))
        jumps.named(
            "jumps", "0 after recalibrating, or for a change that ends a long calm; else -1"
        )
        self.offset = Select(jumps, Select(less_a_code(self.rate), error, zero), zero)
        self.offset.named("offset", "trusted, if it jumps and the rate is not 0")
        waiting = Store(field, Select(changed, number(_RESPITE, 0), less_a_code(left)))
        self.state = *self.state, field
        self.writes = *self.writes, waiting.named("respite", "respite counts down from a change")
        return Select(jumps, zero, error)


class ClassWatch(Watch):
    """Counts recent mistakes. A few are wrong labels, and more mean that the classes have changed.

    The rate is too gentle for a few to matter, and rises with any more.
    """

    def __init__(self, guard: Guard, target: Node, error: Node, rate: Node, levels: Levels) -> None:
        bits, self.guard, self.target, self.rate = COUNT_FRAC_BITS, guard, target, rate
        field = _mistakes(np.array(guard.mistakes).reshape(()), "among about the last 128 samples")
        mistaken, confident = _judged(error, levels)
        one, zero, mistakes = number(1, bits), number(0, bits), Load(field)
        count = one if guard.sparse else Select(confident, one, number(guard.slip, bits))
        count = Select(mistaken, count, zero)
        count.named("count", f"1 for a confident mistake, and {guard.slip:g} for another")
        alarm, slope = guard.usual + PATIENCE - 1 - guard.sparse, 32 if guard.sparse else 8
        lost = shifted(mistakes, -COUNTED_BITS)
        if guard.sparse:  # A lucky stretch must not put off the next alarm.
            lost = Select(Subtract(Clamp(mistakes, 0), number(guard.usual, bits)), lost, zero)
        elif guard.lingers:  # Or the last mistakes would be left to the gentle rate.
            alarmed = Subtract(Clamp(mistakes, 0), number(alarm, bits))
            slower = Add(shifted(lost, -1), number(guard.usual / (2 << COUNTED_BITS), bits))
            lost = Select(alarmed, slower, lost)
        write = Accumulate(field, Subtract(count, lost))

        rise = rescale(times(mistakes, slope), 0, rounded=False)
        excess = Subtract(rise, number(slope * alarm, 0))
        note = f"{slope} for each mistake beyond {alarm:g}, from 1 to {MAX_BOOST}"
        self.boost, self.state = Clamp(excess, 1, MAX_BOOST).named("boost", note), (field,)
        self.writes = (write.named("mistakes", "mistakes += count, and the oldest fade"),)
        raised = Store(field, number(alarm + MAX_BOOST / 4, bits))
        self.recalibration = (raised.named("mistakes", "As if the classes had changed"),)


class NewClassWatch(Watch):
    """A rate for learning from nothing is high, so it is lowered for what may be a wrong label.

    That is a confident mistake in a class that has lately had few. Each class has its own count,
    or a rare one would never be learned.
    """

    def __init__(self, guard: Guard, target: Node, error: Node, rate: Node, levels: Levels) -> None:
        bits, self.guard, self.target = COUNT_FRAC_BITS, guard, target
        field = _mistakes(np.array(guard.mistakes), "among about the last 32 samples of each class")
        mistaken, confident = _judged(error, levels)
        yes: Node = Subtract(target, number(sum(levels) / 2, target.frac_bits))
        if target.size == 1:
            yes = Concatenate(times(yes, -1), yes)
        yes = variable(yes, "taught", "zero or more for the class that is taught")
        zero, mistakes = number(0, bits), Load(field)
        own = Select(yes, Clamp(mistakes, 0), zero).named("own", "its mistakes, and 0 for others")
        many = Subtract(Largest(own).named("lately", "that number"), number(PATIENCE - 1, bits))
        damped = Select(confident, rescale(Scale(rate, -4), rate.frac_bits), rate)
        self.rate, self.state = Select(many, rate, damped), (field,)
        self.rate.named("damped", "rate, or 1/16 of it for a confident mistake among few")

        count = Select(yes, Select(mistaken, number(1, bits), zero), zero)
        write = Accumulate(field, Subtract(count, shifted(own, -5)))
        self.writes = (write.named("mistakes", "mistakes += 1 for a mistake, less own / 32"),)
        unlearned = Store(field, number(UNLEARNED, bits))
        self.recalibration = (unlearned.named("mistakes", "As if no class were known"),)


def watch_classes(guard: Guard, target: Node, error: Node, rate: Node, levels: Levels) -> Watch:
    """`error` is the target less the output."""
    if len(guard.mistakes) != (max(target.size, 2) if guard.untrained else 1):
        raise ValueError("the guard has the wrong number of counts of mistakes")
    return (NewClassWatch if guard.untrained else ClassWatch)(guard, target, error, rate, levels)


def _mistakes(start: Reals, note: str) -> StateField:
    codes = to_codes(start, COUNT_FRAC_BITS)
    return StateField("mistakes", note, codes, COUNT_FRAC_BITS, INT32, Role.PARAMETER)


def _judged(error: Node, levels: Levels) -> list[Node]:
    """Zero or more for a mistake, and the same for a confident one."""
    if error.size == 1:
        error = variable(magnitude(error), "size", f"|{error.name}|")
    worst, (yes, no) = Largest(error).named("worst", "the error of the true class"), levels
    return [Subtract(worst, number(it * (yes - no), error.frac_bits)) for it in SHORTFALLS]
