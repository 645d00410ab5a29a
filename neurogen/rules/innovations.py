"""What a Kalman filter makes of its own errors: which samples are wrong, and how fast it drifts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from neurogen.fixed import INT16, INT32, UINT16, Integer, to_codes
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    HighProduct,
    Multiply,
    Scale,
    Select,
    Subtract,
    fit,
    rescale,
    saturate,
    times,
    variable,
)
from neurogen.ir.kalman import COVARIANCE_FRAC_BITS, MAX_VARIANCE
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest, Ratio, Total
from neurogen.records import Record

UNTAUGHT_ERROR = 0.25
_SIZE_BITS, _DRIFT_BITS, _DOUBT_BITS = 13, 20, 8
_TOLERANCE = 10
"""In usual errors."""
_NONE, _YES, _NO = number(0, COVARIANCE_FRAC_BITS), number(0, 0), number(-1, 0)


@dataclass(frozen=True)
class Innovations:
    x: Node
    error: Node
    weight: Node
    weighted: Node
    """error * weight, which is alike in size however much is known."""
    target: Node
    step: float
    """Of the outputs."""

    @classmethod
    def of(cls, x: Node, error: Node, weight: Node, target: Node) -> "Innovations":
        """An error counts up to 32 spreads."""
        integer = error.storage
        near = fit(error, integer.bits - 6, integer)
        near = near if near is error else variable(near, "miss", "the error, up to 32", integer)
        weighted = rescale(HighProduct(rescale(near, 26), weight), 26)
        weighted.named("innovations", "error * weight")
        return cls(x, near, weight, weighted, target, 2.0**-error.frac_bits)


@dataclass(frozen=True)
class Plan:
    taken: Node
    """Zero or more if the sample is to be learned."""
    noise: Node
    """The variance that a weight gains."""
    bias_noise: Node = _NONE
    """How much more the bias does."""
    doubt: Node = _NONE
    """More for all, which also lifts their ceiling."""
    fresh_variance: Node = number(16, COVARIANCE_FRAC_BITS)
    """Of each weight, once the sensor has changed."""
    state: Sequence[StateField] = ()
    writes: Sequence[Node] = ()
    recalibration: Sequence[Node] = ()

    @classmethod
    def steady(cls, seen: Innovations, rate: Node) -> "Plan":
        return cls(variable(_less_a_code(rate), "taken", "-1 at a rate of 0", INT32), rate)


class Watch(Record):
    error: float = Field(ge=0, lt=7)
    """The usual one at the start, in spreads."""
    reach: float | None = Field(default=None, gt=0, lt=32)
    """How far from its middle a true target can be, if that is known."""

    def plan(self, seen: Innovations, rate: Node) -> Plan:
        """A sample far out is set aside, and adds doubt. Enough doubt, and the next is believed."""
        usual = _field("usual_error", "the mean size of recent innovations", self.error, _SIZE_BITS)
        doubt = _field("doubt", "the variance that an outlier adds", 0, _DOUBT_BITS)
        rounding = number(max(4 * seen.step, 2.0**-10), _SIZE_BITS)
        half = Add(Multiply(Load(usual), number(_TOLERANCE / 2, 0)), rounding)
        half.named("half_limit", f"{_TOLERANCE // 2} usual errors, and what rounding makes")
        within = Subtract(Add(half, half), _size(seen.error))
        trusted = Select(within, _YES, self._is_new(seen))
        trusted.named("trusted", "0 if the error is usual or the input is of a new kind, else -1")
        taken = Select(_less_a_code(rate), trusted, _NO)

        more = Add(Multiply(Load(doubt), number(32, 0)), Constant(1, _DOUBT_BITS))
        added = Select(trusted, number(0, _DOUBT_BITS), Clamp(more, 0, UINT16.high))
        added.named("added", "32 times the doubt for an outlier, else none")
        size = _size(seen.weighted)
        gap = Subtract(Select(Subtract(half, size), size, half), Load(usual))
        telling = Subtract(seen.weight, number(1 / 4, seen.weight.frac_bits))
        gap = Select(telling, gap, number(0, _SIZE_BITS))  # Of the unknown, any error is usual.
        moved = Add(Load(usual), rescale(Scale(gap, -3), _SIZE_BITS, rounded=False))
        drift = _Drift(seen.error)
        noise = Add(rescale(rate, _DRIFT_BITS), drift.now)
        writes = [
            _store(usual, moved, "usual_error moves 1/8 of the way to this one's size"),
            _store(doubt, added),
            *drift.writes,
        ]
        return Plan(
            variable(taken, "taken", "the same, unless the rate is 0", INT32),
            noise,
            saturate(rescale(Scale(noise, 4), COVARIANCE_FRAC_BITS), 0, 1 << 26),
            rescale(added, COVARIANCE_FRAC_BITS),
            _as_unsure_as(Add(Load(usual), Constant(1, _SIZE_BITS))),
            [usual, doubt, *drift.state],
            writes,
            [_store(usual, number(UNTAUGHT_ERROR, _SIZE_BITS), "Expect large errors")],
        )

    def _is_new(self, seen: Innovations) -> Node:
        """Whether P is over 16 along z. A wild input makes z P z large too, but so it does z z."""
        x = fit(seen.x, 7, INT16, rounded=False)
        energy = Add(Total(rescale(Multiply(x, x), 7, rounded=False)), number(1, 7))
        known = HighProduct(HighProduct(seen.weight, seen.weight), energy)
        is_new = Select(Subtract(number(1 / 16, known.frac_bits), known), _YES, _NO)
        if not self.reach:
            return is_new
        return Select(Subtract(number(self.reach, _SIZE_BITS), _size(seen.target)), is_new, _NO)


class _Drift:
    """A filter that lags errs the same way twice running, and one that is hasty alternates."""

    def __init__(self, error: Node) -> None:
        level = _field("drift", "what lasting errors have added to the rate", 0, _DRIFT_BITS)
        last = _field("last_error", "the one before", 0, 10, INT16)
        this = fit(Total(error) if error.size > 1 else Largest(error), last.frac_bits, INT16)
        old, repeats = Load(level), _less_a_code(Multiply(this, Load(last)))
        up, more = (rescale(Scale(old, -it), _DRIFT_BITS, rounded=False) for it in (4, 6))
        up = Add(up, Constant(1, _DRIFT_BITS))
        moved = Select(repeats, Add(old, up), Subtract(Subtract(old, up), more))
        self.now = Clamp(moved, 0, UINT16.high)
        self.now.named("new_drift", "1/16 more if the error repeats its sign, else 5/64 less")
        self.state, self.writes = (level, last), (_store(level, self.now), _store(last, this))


def _field(
    name: str, note: str, start: float, frac_bits: int, integer: Integer = UINT16
) -> StateField:
    return StateField(
        name, note, to_codes(np.array(start), frac_bits), frac_bits, integer, Role.OPTIMISER
    )


def _store(field: StateField, value: Node, note: str = "") -> Node:
    return Store(field, fit(value, field.frac_bits, field.storage)).named(field.name, note)


def _less_a_code(x: Node) -> Node:
    """Zero or more only if x is above zero."""
    return Subtract(x, Constant(1, x.frac_bits))


def _size(values: Node) -> Node:
    """Of the largest."""
    values = rescale(values, _SIZE_BITS, rounded=False) if values.frac_bits > _SIZE_BITS else values
    return rescale(Largest(Select(values, values, times(values, -1))), _SIZE_BITS)


def _as_unsure_as(usual: Node) -> Node:
    """A new sensor's weights may be out by about a half. P counts that in usual errors."""
    ratio = Ratio(number(0.5, 14), number(1, 15), usual).named("ratio", "0.5 / usual_error")
    root = Clamp(rescale(ratio, 8), 2 << 8, int(MAX_VARIANCE**0.5) << 8)
    root.named("root", "that, within limits")
    return Multiply(root, root).named("variance", "its square")
