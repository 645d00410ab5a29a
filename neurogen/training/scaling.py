"""What the data says of each column, and the integer format that follows from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import INT32, UINT8, Array, Integer, Reals
from neurogen.model.columns import Column, Port
from neurogen.networks.activations import CERTAIN, PROBABILITY_FRACTION
from neurogen.training.holdout import sample
from neurogen.training.options import Options

_WILD = 5
"""A value is wild if it lies this many times the span of the other 98% beyond them."""
_BYTE_FRACTION = 5


def wild_values(values: Reals, names: Sequence[str], options: Options) -> Array:
    """Mark the values that are too far out to be allowed to set a scale."""
    if len(values) < 20:
        return np.zeros(values.shape, bool)
    low = np.quantile(values, 0.01, axis=0, method="higher")
    high = np.quantile(values, 0.99, axis=0, method="lower")
    margin = np.where(high > low, _WILD * (high - low), np.inf)
    real_low, real_high = np.transpose([options.range.get(n, (np.inf, -np.inf)) for n in names])
    low, high = np.minimum(low - margin, real_low), np.maximum(high + margin, real_high)
    return np.asarray((values < low) | (values > high))


@dataclass(frozen=True)
class Statistics:
    """One column's training values."""

    name: str
    mean: float
    spread: float
    """The standard deviation, but at least 1/16 of the span, so that rare values stay in reach."""
    low: float
    high: float
    grid: float
    """The least difference between two values."""
    decimals: int
    rests_at_zero: bool
    declared: tuple[float, float] | None

    @classmethod
    def of(cls, name: str, values: Reals, options: Options) -> "Statistics":
        low, high = float(values.min()), float(values.max())
        spread = max(float(values.std()), (high - low) / 16) if high > low else abs(low) or 1.0
        distinct = np.unique(values[sample(len(values), 20_000)])
        whole = (d for d in range(30) if np.allclose(distinct.round(d), distinct, 1e-12, 0))
        return cls(
            name,
            float(values.mean()),
            max(spread, 1e-28),
            low,
            high,
            float(np.diff(distinct).min(initial=spread * 16)),
            next(whole, 30),
            low == 0 and np.mean(values == 0) > 0.05,
            options.range.get(name),
        )

    def limits(self, margin: float) -> tuple[float, float]:
        """What must be representable: `margin` spans beyond the data, and any declared range."""
        extra = margin * (self.high - self.low or self.spread)
        low, high = 0 if self.rests_at_zero else self.low - extra, self.high + extra
        real_low, real_high = self.declared or (low, high)
        return min(low, real_low), max(high, real_high)


def standardise(values: Reals, columns: Sequence[Statistics]) -> Reals:
    return np.asarray((values - [c.mean for c in columns]) / [c.spread for c in columns])


def byte_port(
    columns: Sequence[Statistics], margin: float, missing: float | None, options: Options
) -> Port:
    """Spread each column's own range over 0..255."""
    made = []
    for column in columns:
        low, high = column.limits(margin)
        step = (high - low) / (UINT8.high - 1)
        if column.grid > step:  # Put the values of a coarse sensor exactly on codes.
            step = column.grid / math.floor(column.grid / step)
        origin = column.low - step * math.ceil((column.low - low) / step)
        typical = min(max(round((column.mean - origin) / step), 0), UINT8.high)
        made.append(_column(column, origin, step, typical, column.decimals, options))
    return Port(
        bits=8, fraction=_BYTE_FRACTION, low=0, high=UINT8.high, missing=missing, columns=made
    )


def standard_port(
    columns: Sequence[Statistics],
    bits: int,
    reach: float,
    missing: float | None,
    options: Options,
    *,
    predicted: bool = False,
) -> Port:
    """Count each column from its mean, out to at least `reach` spreads."""
    for column in columns:
        reach = max(reach, *(abs(end - column.mean) / column.spread for end in column.limits(0.5)))
    usable = Integer(min(bits, 30))  # Encoding counts half steps in an int32.
    fraction = usable.bits - 1 - math.ceil(math.log2(reach))
    if fraction < 0:
        raise InputError("A --range is over 30,000 times wider than its column's data. Narrow it.")
    made = []
    for column in columns:
        # A prediction has decimals even where the targets were whole numbers.
        decimals = max(column.decimals, predicted * math.ceil(2 - math.log10(column.spread)))
        step = math.ldexp(column.spread, -fraction)
        made.append(_column(column, column.mean, step, 0, decimals, options))
    return Port.model_validate(
        {"bits": bits, "fraction": fraction, "low": usable.low, "high": usable.high}
        | {"missing": missing, "columns": made}
    )


def probability_port(labels: Sequence[str]) -> Port:
    columns = [Column(name=name, origin=0, gain=CERTAIN, typical=0, scale=1e4) for name in labels]
    return Port(bits=16, fraction=PROBABILITY_FRACTION, low=0, high=CERTAIN, columns=columns)


def _column(
    column: Statistics, origin: float, step: float, typical: int, decimals: int, options: Options
) -> Column:
    largest = max(map(abs, column.limits(0.5)))
    # Keep the data's decimals, but none that the step cannot show or an int32 cannot hold.
    decimals = min(decimals, max(math.ceil(1 - math.log10(step)), 0))
    if wanted := options.resolution.get(column.name):
        decimals = max(decimals, math.ceil(-math.log10(wanted)))
    decimals = min(decimals, math.floor(math.log10(INT32.high / (largest + 8 * column.spread))))
    scale = options.scale.get(column.name, float(f"1e{decimals}"))
    if not 1e-3 / column.spread <= scale <= INT32.high / largest:
        raise InputError(
            f"--scale {column.name}={scale:g} does not suit an int32. Try {10.0**decimals:g}."
        )
    origin, gain = (float(np.float32(value)) for value in (origin, 1 / step))
    return Column(name=column.name, origin=origin, gain=gain, typical=typical, scale=scale)
