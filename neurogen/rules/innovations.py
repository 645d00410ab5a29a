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
    times,
    variable,
)
from neurogen.ir.kalman import COVARIANCE_FRAC_BITS, MAX_VARIANCE, Energy
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.ir.reductions import Largest, Ratio, Total
from neurogen.records import Record

UNTAUGHT_ERROR = 0.25
_SIZE_BITS, _DRIFT_BITS = 13, 20
_TOLERANCE, _PATIENCE = 6, 3
"""In usual errors, and in outliers."""
_YES, _NO = number(0, 0), number(-1, 0)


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
    ceiling: Node
    """Up to here. Else a weight that no input exercises would be thrown by the next that did."""
    bias_noise: Node
    fresh_variance: Node = number(16, COVARIANCE_FRAC_BITS)
    """Of each weight, once the sensor has changed."""
    state: Sequence[StateField] = ()
    writes: Sequence[Node] = ()
    recalibration: Sequence[Node] = ()

    @classmethod
    def steady(cls, seen: Innovations, rate: Node) -> "Plan":
        taken = variable(_less_a_code(rate), "taken", "-1 at a rate of 0", INT32)
        noise = variable(_variance(rate), "noise", "the rate, as a variance", INT32)
        return cls(taken, noise, Add(_variance(noise, 6), number(2, COVARIANCE_FRAC_BITS)), noise)


class Watch(Record):
    error: float = Field(ge=0, lt=7)
    """The usual one at the start, in spreads."""
    reach: float | None = Field(default=None, gt=0, lt=32)
    """How far from its middle a true target can be, if that is known."""

    def plan(self, seen: Innovations, rate: Node) -> Plan:
        """An outlier is set aside. Several close together are a change, and raise P."""
        usual = _field("usual_error", "the mean size of recent innovations", self.error, _SIZE_BITS)
        strikes = _field("strikes", "the recent outliers, less the other samples", 0, 0)
        rounding = number(max(4 * seen.step, 2.0**-10), _SIZE_BITS)
        limit = Add(Multiply(Load(usual), number(_TOLERANCE, 0)), rounding)
        limit.named("limit", f"{_TOLERANCE} usual errors, and what rounding makes")
        room = Subtract(limit, _size(seen.error)).named("room", "how far the error is within that")
        expected = Select(room, _YES, self._is_new(seen))
        expected.named("expected", "0 if it is, or if the input is of a new kind; else -1")
        near = Select(Add(room, limit), _YES, _NO).named("near", "0 up to twice the limit")
        taken = Select(_less_a_code(rate), Select(expected, _YES, near), _NO)

        count = Add(Load(strikes), Select(expected, _NO, number(1, 0)))
        count.named("count", "the strikes, with this sample's")
        changed = Subtract(count, number(_PATIENCE + 1, 0))
        small, large, none = (number(it, COVARIANCE_FRAC_BITS) for it in (4, 256, 0))
        doubt = Select(changed, Select(near, small, large), none)
        doubt.named("doubt", "the variance that a change adds")

        size = Select(expected, _size(seen.weighted), Multiply(Load(usual), number(3, 0)))
        gap = rescale(Scale(Subtract(size, Load(usual)), -3), _SIZE_BITS, rounded=False)
        telling = Subtract(seen.weight, number(1 / 4, seen.weight.frac_bits))
        moved = Select(telling, Add(Load(usual), gap), Load(usual))
        drift = _Drift(seen.error)
        pace = Add(rescale(rate, _DRIFT_BITS), drift.now).named("pace", "rate + drift")
        writes = [
            _store(usual, moved, "usual_error moves 1/8 of the way, unless little is known of z"),
            _store(strikes, Select(changed, _YES, Clamp(count, 0))),
            *drift.writes,
        ]
        return Plan(
            variable(taken, "taken", "0 if it is expected or near, unless the rate is 0", INT32),
            Add(_variance(pace), doubt),
            Add(Add(_variance(pace, 8, 2), doubt), number(1 / 32, COVARIANCE_FRAC_BITS)),
            Add(_variance(pace, 4), _variance(doubt, 2)),
            _as_unsure_as(Add(Load(usual), Constant(1, _SIZE_BITS))),
            [usual, strikes, *drift.state],
            writes,
            [_store(usual, number(UNTAUGHT_ERROR, _SIZE_BITS), "Expect large errors")],
        )

    def _is_new(self, seen: Innovations) -> Node:
        """Whether P is over 16 along z. A wild input makes z P z large too, but so it does z z."""
        x = seen.x
        if x.storage != INT16:
            x = variable(fit(x, 7, INT16, rounded=False), "coarse", "z, in 16 bits", INT16)
        energy = Add(Energy(x), number(1, 7))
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


def _variance(x: Node, doublings: int = 0, most: float = MAX_VARIANCE / 8) -> Node:
    scaled = rescale(Scale(x, doublings), COVARIANCE_FRAC_BITS, rounded=False)
    limit = round(most * 2**COVARIANCE_FRAC_BITS)
    return scaled if scaled.high <= limit else Clamp(scaled, 0, limit)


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
