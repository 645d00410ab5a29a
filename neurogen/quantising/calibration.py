"""What the data says of each column, and the integer format that follows from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import INT32, UINT8, Integer, Reals
from neurogen.options import Declarations
from neurogen.tensors import Column, TensorSpec

_BYTE_FRAC_BITS = 5
_MIN_COUNTS, _BRIGHTER, _FULL_SCALE = 32, 16, 65535


class TooNarrowError(InputError):
    """A width cannot hold this model."""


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
    plausible: tuple[float, float]
    """What its sensor may give one day, though the data does not show it."""
    origin: float = 0.0
    unit: float = 1.0
    """The network sees (value - origin) / unit."""

    @classmethod
    def spanning(cls, name: str, low: float, high: float) -> "Statistics":
        """Describe values that are only known to lie in a range, as if they filled it evenly."""
        span = high - low
        decimals = max(math.ceil(2.5 - math.log10(span)), 0)
        ends = low, high
        return cls(name, low + span / 2, span / 12**0.5, low, high, 0, decimals, False, ends, ends)

    def scaled(self, scale: bool, centre: bool) -> "Statistics":
        """Standardise. Centring would be a bias in disguise, so a model with none goes without."""
        if not scale:
            return self
        if centre:
            return replace(self, origin=self.mean, unit=self.spread)
        return replace(self, unit=math.hypot(self.mean, self.spread))

    @classmethod
    def of(cls, name: str, values: Reals, options: Declarations) -> "Statistics":
        low, high = float(values.min()), float(values.max())
        spread = max(float(values.std()), (high - low) / 16) if high > low else abs(low) or 1.0
        distinct = np.unique(values[sample(len(values), 20_000)])
        decimals = _decimals(distinct, least=_decimals(distinct[:1], least=0))
        mean, grid = float(values.mean()), float(np.diff(distinct).min(initial=spread * 16))
        spread, rests = max(spread, 1e-28), low == 0 and np.mean(values == 0) > 0.05
        declared, plausible = options.range.get(name), _plausible(values, low, high, decimals == 0)
        return cls(name, mean, spread, low, high, grid, decimals, rests, declared, plausible)

    def stretched(self, spreads: float) -> "Statistics":
        """Unless a range was declared, take the plausible one, up to this far from the mean."""
        if self.declared or not spreads:
            return self
        low, high = self.plausible
        far = spreads * self.spread
        return replace(self, declared=(max(low, self.mean - far), min(high, self.mean + far)))

    def limits(self, margin: float) -> tuple[float, float]:
        """What must be representable: `margin` spans beyond the data, and any declared range."""
        extra = margin * (self.high - self.low or self.spread)
        low, high = 0 if self.rests_at_zero else self.low - extra, self.high + extra
        real_low, real_high = self.declared or (low, high)
        return min(low, real_low), max(high, real_high)


def _decimals(values: Reals, least: int) -> int:
    slack = 1e-12 * abs(values)
    return next((d for d in range(least, 30) if (abs(values.round(d) - values) <= slack).all()), 30)


def _plausible(values: Reals, low: float, high: float, whole: bool) -> tuple[float, float]:
    """From nothing to twice the most that was seen, and far more of an ADC's counts."""
    span = high - low
    least, most = min(0, 2 * low, low - span), max(0, 2 * high, high + span)
    if whole and low >= 0:
        least, most = 0, max(most, min(_BRIGHTER * high, _FULL_SCALE) * (high > _MIN_COUNTS))
    # Readings that pile up at an end have met the sensor's own limit.
    piled = [np.count_nonzero(values == end) > max(len(values) / 50, 2) for end in (low, high)]
    return low if piled[0] and low == 0 else least, high if piled[1] and _is_limit(high) else most


def _is_limit(value: float) -> bool:
    powers = (value, 2), (value + 1, 2), (value, 10)
    return value > 0 and any(math.log(it, base) % 1 < 1e-9 for it, base in powers)


Columns = Sequence[Statistics]


def standardise(values: Reals, columns: Columns) -> Reals:
    return np.asarray((values - [c.origin for c in columns]) / [c.unit for c in columns])


def byte_tensor(columns: Columns, margin: float, options: Declarations) -> TensorSpec:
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
    return TensorSpec(bits=8, frac_bits=_BYTE_FRAC_BITS, low=0, high=UINT8.high, columns=made)


def standard_tensor(
    columns: Columns, bits: int, reach: float, options: Declarations, predicted: bool = False
) -> TensorSpec:
    """Count each column from its origin, out to at least `reach` spreads."""
    ends = ((c, [*c.limits(0.5), c.mean + reach * c.spread]) for c in columns)
    needs = {c.name: max(abs(end - c.origin) for end in own) / c.unit for c, own in ends}
    widest = max(needs, key=needs.__getitem__)
    usable = Integer(min(bits, 30))  # Encoding counts half steps in an int32.
    frac_bits = usable.bits - 1 - math.ceil(math.log2(max(needs[widest], reach)) - 1e-9)
    if frac_bits < 4:
        raise TooNarrowError(
            f"{widest!r} reaches too far for {bits} bits. Scale it, or narrow its --range."
        )
    made = []
    for column in columns:
        # A prediction has decimals even where the targets were whole numbers.
        decimals = max(column.decimals, predicted * math.ceil(2 - math.log10(column.spread)))
        step = math.ldexp(column.unit, -frac_bits)
        typical = round((column.mean - column.origin) / step)
        reached = abs(column.origin) - usable.low * step if predicted else 0
        made.append(_column(column, column.origin, step, typical, decimals, options, reached))
    formats = {"bits": bits, "frac_bits": frac_bits, "low": usable.low, "high": usable.high}
    return TensorSpec.model_validate(formats | {"columns": made})


def check_resolution(columns: Sequence[Column], seen: Columns, options: Declarations) -> None:
    for column, values in zip(columns, seen, strict=False):
        step = max(column.step, float(np.spacing(np.float32(max(-values.low, values.high)))))
        if step > options.resolution.get(column.name, step):
            best = f"{column.name}={1.05 * step:.2g}"
            raise TooNarrowError(f"That --resolution is too fine. The best possible is {best}.")


def _column(
    column: Statistics,
    origin: float,
    step: float,
    typical: int,
    decimals: int,
    options: Declarations,
    reached: float = 0,
) -> Column:
    """`reached` is the largest value that the model can give, which an int32 must hold."""
    largest = max(reached, *map(abs, column.limits(0.5)))
    # Keep the data's decimals, but none that the step cannot show or an int32 cannot hold.
    decimals = min(decimals, max(math.ceil(1 - math.log10(step)), 0))
    if wanted := options.resolution.get(column.name):
        decimals = max(decimals, math.ceil(-math.log10(wanted)))
    decimals = min(decimals, math.floor(math.log10(INT32.high / largest)))
    scale = options.scale.get(column.name, float(f"1e{decimals}"))
    if column.name in options.scale and not 1e-3 / column.spread <= scale <= INT32.high / largest:
        raise InputError(
            f"--scale {column.name}={scale:g} does not suit an int32. Try {10.0**decimals:g}."
        )
    origin, gain = (float(np.float32(value)) for value in (origin, 1 / step))
    return Column(name=column.name, origin=origin, gain=gain, typical=typical, scale=scale)
