"""Between sensor units and codes. This is the reference for the generated NAME_units.c."""

import math
from dataclasses import astuple, dataclass
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from neurogen.data.marks import MAX_MARKS
from neurogen.fixed import INT32, Array, Codes, Integer, clamp
from neurogen.records import Record

MAX_VALUES = 16_384
"""The most that go into a layer, or come out of one."""
MAX_SHAPED_VALUES = 1 << 17
"""The most in a tensor with a shape, such as an image."""
_MIN_ALIKE = 12
"""Fewer keep an encoding each. Setting up a loop over a shared one costs an AVR some cycles."""
CLAMPED, MISSING = 1, 2
FLOAT_MAX = 1e37
"""The largest magnitude that is safe in the board's 32-bit floats."""
_Number = TypeVar("_Number", float, Array)
Mark = Annotated[float, Field(ge=-FLOAT_MAX, le=FLOAT_MAX)]


class Column(Record):
    """code = round((value - origin) * gain), computed in 32-bit floats."""

    name: str
    origin: float = Field(ge=-FLOAT_MAX, le=FLOAT_MAX)
    gain: float = Field(ge=1 / FLOAT_MAX, le=FLOAT_MAX)
    typical: int
    """The code that stands in for a missing value."""
    scale: float = Field(gt=0)
    """The `_int` functions take and give value * scale."""
    missing: list[Mark] | None = Field(default=None, max_length=MAX_MARKS, fail_fast=True)
    """Readings that stand for none, such as a sensor's error code."""

    @property
    def step(self) -> float:
        return 1 / self.gain

    def named(self, name: str) -> Self:
        return self.model_copy(update={"name": name})

    def value(self, code: _Number) -> _Number:
        return self.origin + code / self.gain


@dataclass(frozen=True)
class Line:
    """A straight line from the integers [first, last] to integers, with a 32.32-bit slope."""

    first: int
    last: int
    base: int
    phase: int
    whole: int
    part: int

    @classmethod
    def through(cls, slope: Fraction, intercept: Fraction, x: Integer, y: tuple[int, int]) -> Self:
        """Round slope * x + intercept, over every x of its type that lands within y."""
        intercept += Fraction(1, 2)
        first = max(math.ceil((y[0] - intercept) / slope), x.low)
        last = min(math.ceil((y[1] + 1 - intercept) / slope) - 1, x.high)
        base, phase = divmod(math.floor((slope * first + intercept) * 2**32), 2**32)
        whole, part = divmod(math.floor(slope * 2**32), 2**32)
        if first > last or whole > INT32.high:
            raise ValueError("its scale puts every value out of range")
        return cls(first, last, base, phase, whole, part)

    def __call__(self, x: Codes) -> Codes:
        first, last, base, phase, whole, part = astuple(self)
        run = clamp(x, first, last) - first
        carry = (run.astype(np.uint64) * np.uint64(part) + np.uint64(phase)) >> np.uint64(32)
        return np.asarray(base + run * whole + carry.astype(np.int64))


class TensorSpec(Record):
    """The inputs or the outputs: columns that share one integer format."""

    bits: Literal[8, 16, 32]
    frac_bits: int = Field(ge=-16, le=30)
    low: int = Field(ge=-(2**29))
    high: int = Field(le=2**29)
    missing: Mark | None = None
    """One that all the columns have."""
    missing_code: int | None = None
    """What a missing value gives, if not its column's typical code. It can only be `low`."""
    pcm: bool | None = None
    """Whether the values are a WAV file's: 16-bit counts, centred on 0."""
    file_codes: bool | None = None
    """Whether the codes are an imported file's own, so that arrays of their type hold them."""
    shape: list[Annotated[int, Field(ge=1)]] | None = Field(
        default=None, min_length=1, max_length=8
    )
    """Without one, it is a vector."""
    columns: list[Column] = Field(min_length=1, max_length=MAX_SHAPED_VALUES, fail_fast=True)
    """One for each element, row by row.

    With a shape, give one for them all, or one for each channel along the last axis, if they share
    encodings. The elements of "red" are then "red[0]", "red[1]" and so on.
    """

    @field_validator("columns")
    @classmethod
    def _for_each_element(cls, given: list[Column], info: ValidationInfo) -> list[Column]:
        shape = info.data.get("shape") or [len(given)]
        most = MAX_SHAPED_VALUES if info.data.get("shape") else MAX_VALUES
        if (size := math.prod(shape)) > most:
            raise ValueError(f"it has over {most:,} elements")
        if len(given) not in (1, shape[-1], size):
            raise ValueError("it needs one column, or one for each channel or each element")
        return _repeated(given, size)

    @field_serializer("columns")
    def _as_stated(self, _: list[Column]) -> list[Column]:
        return self.stated

    @cached_property
    def stated(self) -> list[Column]:
        """The fewest columns from which all follow."""
        for count in (1, self.shape[-1]) if self.shape else ():
            few = [it.named(it.name.removesuffix("[0]")) for it in self.columns[:count]]
            if _repeated(few, len(self.columns)) == self.columns:
                return few
        return self.columns

    @cached_property
    def period(self) -> int:
        """How many encodings the C holds: they repeat after that, whatever their names."""
        first, count = self.columns[0].named(""), len(self.stated)
        alike = count >= _MIN_ALIKE and all(it.named("") == first for it in self.stated)
        return 1 if alike else count

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        codes = [self.low, self.high, *(column.typical for column in self.columns)]
        if self.low >= self.high or not self.integer.holds(min(codes), max(codes)):
            raise ValueError(f"its codes do not fit {self.integer.name}")
        if self.missing_code not in (None, self.low):
            raise ValueError("the code of a missing value must be the lowest")
        _ = self.encoders
        return self

    @property
    def integer(self) -> Integer:
        return Integer(self.bits, signed=self.bits > 8 or self.low < 0)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def first(self, names: list[str]) -> "TensorSpec":
        """Return the first few columns, under these names."""
        return self.replace(shape=None, columns=list(map(Column.named, self.columns, names)))

    def _each(self, field: str, dtype: type) -> Array:
        return self._to_all(np.array([getattr(column, field) for column in self.stated], dtype))

    def _to_all(self, of_stated: Array) -> Array:
        return np.concatenate([of_stated] * (len(self.columns) // len(self.stated)))

    def encode(self, values: Array) -> tuple[Codes, Codes]:
        """Return the codes, and each value's flags."""
        with np.errstate(over="ignore", invalid="ignore"):
            values = values.astype(np.float32)
            missing = np.isnan(values)
            for marks in self.marks.T:
                missing |= values == marks.astype(np.float32)
            gain = 2 * self._each("gain", np.float32)
            halves = np.where(missing, 0, (values - self._each("origin", np.float32)) * gain)
        # Counting half steps rounds with no float addition that a compiler could fuse.
        whole = clamp(halves, -(1.5 * 2**30), 1.5 * 2**30).astype(np.int64)
        codes = (whole + (whole >= 0)) >> 1
        return self._finish(codes, missing)

    def encode_int(self, values: Codes) -> tuple[Codes, Codes]:
        codes, count = np.empty_like(values), len(self.stated)
        for i, line in enumerate(self.encoders):
            x, beyond = values[:, i::count], [self.low - 1, self.high + 1]
            codes[:, i::count] = np.select([x < line.first, x > line.last], beyond, line(x))
        return self._finish(codes, (values[..., None] == self.int_marks).any(axis=-1))

    def _finish(self, codes: Codes, missing: Array) -> tuple[Codes, Codes]:
        kept = clamp(codes, self.low, self.high)
        flags = np.where(missing, MISSING, CLAMPED * (kept != codes))
        stand_ins = self._to_all(np.array([self.stand_in(it) for it in self.stated]))
        return np.where(missing, stand_ins, kept), flags

    def stand_in(self, column: Column) -> int:
        """The code for a missing value."""
        return column.typical if self.missing_code is None else self.missing_code

    def decode(self, codes: Codes) -> Array:
        with np.errstate(over="ignore"):
            offsets = codes.astype(np.float32) * self.steps
            return np.asarray(offsets + self._each("origin", np.float32))

    def values_in(self, array: Array) -> Array:
        """An array as a user gives it, with the columns last, in their own units."""
        if not (self.file_codes and array.dtype == self.integer.name):
            return array
        return self.columns[0].value(array.astype(np.int64))

    def decode_int(self, codes: Codes) -> Codes:
        each = codes.reshape(len(codes), -1, len(self.stated))
        values = [line(each[..., i]) for i, line in enumerate(self.decoders)]
        return np.stack(values, axis=-1).reshape(codes.shape)

    @property
    def steps(self) -> Array:
        return self._each("step", np.float32)

    def marks_of(self, column: Column) -> list[float]:
        return [it for it in (self.missing, *(column.missing or ())) if it is not None]

    @property
    def marks(self) -> Array:
        """A row for each column of the readings that stand for none, filled up with NaN."""
        rows = [self.marks_of(column) for column in self.stated]
        most = max(map(len, rows))
        return self._to_all(np.array([row + [np.nan] * (most - len(row)) for row in rows]))

    @property
    def int_marks(self) -> Codes:
        """The same at each column's scale, or INT32_MIN where there is no such form."""
        ints = np.full((len(self.stated), self.marks.shape[1]), INT32.low, np.int64)
        for row, column in zip(ints, self.stated, strict=True):
            for i, mark in enumerate(self.marks_of(column)):
                scaled = _decimal(mark) * _decimal(column.scale)
                if scaled.denominator == 1 and abs(scaled) <= INT32.high:
                    row[i] = int(scaled)
        return self._to_all(ints)

    def _rationals(self) -> list[tuple[Fraction, Fraction, Fraction]]:
        return [(Fraction(it.gain), Fraction(it.origin), _decimal(it.scale)) for it in self.stated]

    @cached_property
    def encoders(self) -> list[Line]:
        """One for each column that is stated, as are the decoders."""
        return [
            Line.through(gain / scale, -origin * gain, INT32, (self.low, self.high))
            for gain, origin, scale in self._rationals()
        ]

    @cached_property
    def decoders(self) -> list[Line]:
        return [
            Line.through(scale / gain, origin * scale, self.integer, (INT32.low, INT32.high))
            for gain, origin, scale in self._rationals()
        ]


def _repeated(columns: list[Column], size: int) -> list[Column]:
    if (times := size // len(columns)) == 1:
        return columns
    return [it.named(f"{it.name}[{i}]") for i in range(times) for it in columns]


def _decimal(value: float) -> Fraction:
    """The number as it was typed, so that 0.1 is one tenth."""
    return Fraction(str(value))
