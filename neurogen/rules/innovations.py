"""What a Kalman filter makes of its own errors: which samples are wrong, and how fast it drifts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from neurogen.fixed import INT16, INT32, UINT16, Integer, to_codes
from neurogen.ir.elementwise import (
    NO,
    YES,
    Add,
    Clamp,
    HighProduct,
    Multiply,
    Scale,
    Select,
    Subtract,
    fit,
    less_a_code,
    magnitude,
    rescale,
    shifted,
    variable,
)
from neurogen.ir.kalman import COVARIANCE_FRAC_BITS, MAX_VARIANCE, Energy
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest, Total

UNTAUGHT_ERROR = 0.25
"""In spreads. It lets through the misfit of a curve, but not a slip of the decimal point."""
SIZE_BITS, _DRIFT_BITS = 13, 20
_TOLERANCE, _PATIENCE = 6, 3
"""In usual errors, and in errors beyond that. One that is twice as far out is set aside."""


@dataclass(frozen=True)
class Innovations:
    x: Node
    target: Node
    error: Node
    weight: Node
    weighted: Node
    """error * weight, which is alike in size however much is known."""

    @classmethod
    def of(cls, x: Node, target: Node, error: Node, weight: Node) -> Self:
        """An error counts up to 32 spreads."""
        integer = error.storage
        miss = fit(error, integer.bits - 6, integer)
        miss = miss if miss is error else variable(miss, "miss", "the error, up to 32", integer)
        weighted = fit(HighProduct(rescale(miss, 26), weight), 26, INT32)
        return cls(x, target, miss, weight, weighted.named("innovations", "error * weight"))

    def is_new(self, reach: float | None) -> Node:
        """Whether P is over 16 along z. A wild input makes z P z large too, but so it does z z.

        A target beyond `reach` cannot be true, however little is known.
        """
        x = self.x
        if x.storage != INT16:
            x = variable(fit(x, 7, INT16, rounded=False), "coarse", "z, in 16 bits", INT16)
        known = HighProduct(HighProduct(self.weight, self.weight), Add(Energy(x), number(1, 7)))
        is_new = Select(Subtract(number(1 / 16, known.frac_bits), known), YES, NO)
        if not reach:
            return is_new
        return Select(Subtract(number(reach, SIZE_BITS), _size(self.target)), is_new, NO)


class Plan:
    """Whether a sample is `taken`, and the `noise`: the variance that a weight then gains.

    That stops at the `ceiling`, or a weight that no input exercises would be thrown by the next
    that did. The bias is always exercised.
    """

    taken: Node
    noise: Node
    ceiling: Node
    bias_noise: Node
    state: Sequence[StateField] = ()
    writes: Sequence[Node] = ()
    recalibration: Sequence[Node] = ()


class Textbook(Plan):
    def __init__(self, rate: Node) -> None:
        self.taken = variable(less_a_code(rate), "taken", "-1 at a rate of 0", INT32)
        self.noise = self.bias_noise = variable(_variance(rate), "noise", "the rate", INT32)
        self.ceiling = Add(_variance(self.noise, 6), number(2, COVARIANCE_FRAC_BITS))


class Guarded(Plan):
    """An outlier is set aside. Several large errors close together are a change, and raise P.

    `error` is the usual one to start from. Unless it `hastens`, a change only widens the limit.
    """

    def __init__(
        self, seen: Innovations, rate: Node, error: float, reach: float | None, hastens: bool
    ) -> None:
        note, most = "the mean size of recent innovations", UINT16.high / 2**SIZE_BITS
        usual = _field("usual_error", note, min(error, most), SIZE_BITS, role=Role.PARAMETER)
        rounding = number(2.0 ** max(1 - seen.target.frac_bits, -10), SIZE_BITS)
        limit = Add(Multiply(Load(usual), number(_TOLERANCE, 0)), rounding)
        limit.named("limit", f"{_TOLERANCE} usual errors, and what rounding makes")
        size = variable(_size(seen.error), "size", "of the largest error")
        expected = Select(Subtract(limit, size), YES, seen.is_new(reach))
        expected.named("expected", "0 within the limit, or for an input of a new kind; else -1")
        near = Select(Subtract(shifted(limit, 1), size), YES, NO)
        near.named("near", "0 up to twice the limit")
        taken = Select(less_a_code(rate), Select(expected, YES, near), NO)
        self.taken = variable(taken, "taken", "0 for either, unless the rate is 0", INT32)

        strikes = _field("strikes", "2 for each large error of late, less 1 for any other", 0, 0)
        count = Add(Load(strikes), Select(expected, number(-1, 0), number(2, 0)))
        count.named("count", "the strikes, with this sample's")
        changed = Subtract(count, number(2 * (_PATIENCE + 1), 0))
        small, large, none = (number(it, COVARIANCE_FRAC_BITS) for it in (1, 256, 0))
        doubt: Node = none
        pace, drift = rescale(rate, _DRIFT_BITS), _Drift(seen.error)
        if hastens:
            doubt = Select(changed, Select(near, small, large), none)
            doubt.named("doubt", "the variance that a change adds")
            pace = Add(pace, drift.now).named("pace", "rate + drift")

        # A sensor's offset drifts far more than its gains do.
        self.noise = Add(_variance(pace), doubt)
        self.bias_noise = Add(_variance(pace, 4), _variance(doubt, 2))
        self.ceiling = Add(Add(_variance(pace, 8, 2), doubt), number(1 / 32, doubt.frac_bits))

        # While there are strikes it stays, or a change would soon pass for noise.
        moved = Add(Load(usual), shifted(Subtract(_size(seen.weighted), Load(usual)), -3))
        is_telling = Subtract(seen.weight, number(1 / 4, seen.weight.frac_bits))
        is_calm = Select(less_a_code(count), NO, Select(is_telling, YES, NO))
        doubled = Add(shifted(Load(usual), 1), rounding)
        note = "usual_error doubles at a change, and in a calm moves 1/8 of the way"
        self.state = usual, strikes, *drift.state * hastens
        self.writes = (
            _store(usual, Select(changed, doubled, Select(is_calm, moved, Load(usual))), note),
            _store(strikes, Select(changed, number(0, 0), Clamp(count, 0))),
            *drift.writes * hastens,
        )
        self.recalibration = (_store(usual, number(UNTAUGHT_ERROR, SIZE_BITS), "Expect errors"),)


class _Drift:
    """A filter that lags errs the same way twice running, and one that is hasty alternates."""

    def __init__(self, error: Node) -> None:
        level = _field("drift", "what lasting errors have added to the rate", 0, _DRIFT_BITS)
        last = _field("last_error", "the one before", 0, 10, INT16)
        this = fit(Total(error) if error.size > 1 else Largest(error), last.frac_bits, INT16)
        old, repeats = Load(level), less_a_code(Multiply(this, Load(last)))
        up = Add(shifted(old, -4), Constant(1, _DRIFT_BITS))
        moved = Select(repeats, Add(old, up), Subtract(Subtract(old, up), shifted(old, -6)))
        self.now = Clamp(moved, 0, UINT16.high)
        self.now.named("new_drift", "1/16 more if the error repeats its sign, else 5/64 less")
        self.state, self.writes = (level, last), (_store(level, self.now), _store(last, this))


def _field(
    name: str,
    note: str,
    start: float,
    frac_bits: int,
    integer: Integer = UINT16,
    role: Role = Role.OPTIMISER,
) -> StateField:
    """Of 16 bits, whose type is all the bound that it needs."""
    return StateField(name, note, to_codes(np.array(start), frac_bits), frac_bits, integer, role)


def _store(field: StateField, value: Node, note: str = "") -> Node:
    return Store(field, fit(value, field.frac_bits, field.storage)).named(field.name, note)


def _variance(x: Node, doublings: int = 0, most: float = MAX_VARIANCE / 8) -> Node:
    scaled = rescale(Scale(x, doublings), COVARIANCE_FRAC_BITS, rounded=False)
    limit = round(most * 2**COVARIANCE_FRAC_BITS)
    return scaled if scaled.high <= limit else Clamp(scaled, 0, limit)


def _size(values: Node) -> Node:
    """Of the largest."""
    values = rescale(values, min(values.frac_bits, SIZE_BITS), rounded=False)
    return rescale(Largest(magnitude(values)), SIZE_BITS)
