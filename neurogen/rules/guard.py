"""What lets a learner shrug off a wrong sample, and still follow a change that lasts."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from neurogen.fixed import INT32, Reals, clamp, to_codes, to_reals
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Scale,
    Select,
    Subtract,
    less_a_code,
    magnitude,
    rescale,
    saturate,
    shifted,
    times,
    variable,
)
from neurogen.ir.linear import Accumulate, Store
from neurogen.ir.node import Constant, Load, Node, Role, StateField, number
from neurogen.records import Record

PATIENCE = 5
"""How many wrong samples in a row are shrugged off. Any more are a change."""
UNLEARNED = 6.0
"""The count of mistakes of a class that is still to be learned."""
_AVERAGED_BITS, _LIMIT_BITS = 3, 2
"""An error scale is a mean over about 8 errors, and an outlier is beyond 4 times that."""
_LEAST_LIMIT, MAX_ERROR = 8, INT32.high >> 1
"""In codes: rounding alone makes no outlier, and two errors fit an int32."""
COUNTED_BITS, COUNT_FRAC_BITS = 7, 16
"""Mistakes are counted over about 128 samples."""
SHORTFALLS = 1 / 2, 15 / 16
"""Of the true class's output, as shares of the way from no to yes: a mistake, a confident one."""
_SPARSE = 8
"""References are sparse if they come with at most one row in so many."""
_Gain = Annotated[float, Field(ge=1e-12, le=1e12)]
_Count = Annotated[float, Field(ge=0, le=1 << COUNTED_BITS)]


class Guard(Record):
    """What a learner expects of its samples, when it starts."""

    scales: list[Annotated[float, Field(ge=0)]] | None = Field(default=None, fail_fast=True)
    """Each quantity's mean absolute error, in standardised units. Classes have none."""
    usual: _Count = 0
    """A classifier's count of recent mistakes, when nothing is wrong."""
    mistakes: list[_Count] = Field(default=[], fail_fast=True)
    """That count to start from or, if it is untrained, one for each class."""
    sparse: bool = False
    """Whether references are so rare that a classifier must heed every mistake."""
    lingers: bool = False
    """Whether a classifier's boost fades slowly. Hidden layers would err, and keep it up."""
    untrained: bool = False
    """Whether its rate is one for learning from nothing, with no room to raise it."""
    calm_gain: _Gain = 1
    """The most of rate * z.z, which is how far an update moves its own sample's answer."""
    max_gain: _Gain = 1
    """The same while the rate is boosted."""
    overlapping: bool | None = None
    """Whether errors come in runs though nothing has changed, as a forecast's do during an
    event. A run is then believed, but is no reason to learn faster."""

    @classmethod
    def of_quantities(cls, errors: Reals, *, overlapping: bool = False) -> Self:
        scales = [float(f"{it:.3g}") for it in np.abs(errors).mean(axis=0)]
        return cls(scales=scales, overlapping=overlapping or None)

    @classmethod
    def of_classes(cls, errors: Reals, reference_every: int) -> Self:
        """`errors` are shares of the way from no to yes."""
        guard = cls(sparse=reference_every >= _SPARSE)
        worst = errors.max(axis=1) if errors.shape[1] > 1 else np.abs(errors)
        counts = np.select([worst < it for it in SHORTFALLS], [0, guard.slip], 1)
        usual = round(float(counts.mean()) * 2**COUNTED_BITS, 2)
        return guard.replace(usual=usual, mistakes=[usual])

    @property
    def slip(self) -> float:
        """What a mistake counts for if it is not confident. A good model makes those in runs."""
        return 1 if self.sparse else 1 / 4

    def resumed(self, learned: Any, frac_bits: int) -> Self:
        """Start from a learner's own field. `frac_bits` are those of its outputs."""
        if self.scales is None:
            counts = to_reals(learned, COUNT_FRAC_BITS).clip(0, 1 << COUNTED_BITS)
            return self.replace(mistakes=counts.tolist())
        unit = 2.0 ** -(frac_bits + _AVERAGED_BITS)
        return self.replace(scales=[max(it, 0) * unit for it in learned])


class ErrorGuard:
    """Bounds each quantity's error by its recent scale, as a redescending M-estimator does.

    An error counts in full up to a limit, and then for less, down to an eighth of that. `scales`
    are the mean absolute errors to start from, in the real units of `error`.
    """

    def __init__(self, error: Node, scales: Sequence[float]) -> None:
        if len(scales) != error.size:
            raise ValueError("the guard's error scales are not one for each output")
        bits, fine = error.frac_bits, error.frac_bits + _AVERAGED_BITS
        start = to_codes(clamp(np.array(scales), 0, INT32.high * 2.0**-fine), fine)
        note = "each output's recent mean absolute error"
        scale = StateField("scale", note, start, fine, INT32, Role.PARAMETER)
        streak = StateField("streak", "its outliers in a row", 0 * start, 0, INT32, Role.OPTIMISER)
        self.state = scale, streak

        most, zero = min(error.high, MAX_ERROR), number(0, bits)
        size = magnitude(saturate(error, -most, most))
        size = variable(saturate(size, 0, most), "size", f"|{error.name}|", INT32)
        limit = Clamp(rescale(Scale(Load(scale), _LIMIT_BITS), bits, rounded=False), _LEAST_LIMIT)
        beyond = variable(Subtract(size, limit), "beyond", "size - 4 scale", INT32)
        so_far = variable(Clamp(Load(streak), 0, PATIENCE), "outliers", "those just before")
        believed = Subtract(so_far, number(PATIENCE, 0))
        note = f"beyond, unless {PATIENCE} outliers came before"
        excess = variable(Select(believed, zero, Clamp(beyond, 0)), "excess", note, INT32)
        clipped = variable(saturate(Subtract(size, excess), 0, most), "clipped", "size - excess")
        least = shifted(clipped, -3)
        kept: Node = Add(least, Clamp(Subtract(Subtract(clipped, excess), least), 0))
        note = "clipped - excess, but at least clipped / 8"
        kept = variable(saturate(kept, 0, most), "kept", note, INT32)
        signed = Select(error, kept, times(kept, -1))
        self.error = variable(signed, "trusted", f"{error.name}, less any outlier", error.storage)
        self.lasts = Select(believed, beyond, number(-1, bits))
        """Zero or more for an outlier that is believed."""

        mean = rescale(Clamp(Load(scale), 0), bits, rounded=False)
        gap = saturate(Subtract(clipped, mean), -most, most).named("gap", "clipped - scale")
        # Only the first outlier of a streak widens the limit, or the next few would get through.
        later = Select(less_a_code(excess), zero, gap)
        change = Scale(Select(Subtract(so_far, number(1, 0)), later, gap), -_AVERAGED_BITS)
        counted = Store(streak, Select(beyond, Add(so_far, number(1, 0)), number(0, 0)))
        self.writes = (
            Accumulate(scale, change).named("scale", "scale += gap / 8, once in a streak"),
            counted.named("streak", "streak counts an outlier, or starts again"),
        )
        unknown = Constant(min(2 * most, MAX_ERROR), fine)
        self.recalibration = (
            Store(scale, unknown).named("scale", "Expect large errors"),
            Store(streak, number(PATIENCE, 0)).named("streak", "Believe the next, however large"),
        )
