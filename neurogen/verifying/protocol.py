"""The calls that a test driver makes, and their requests and replies as bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import Array


@dataclass(frozen=True)
class Field:
    """An argument, a result or part of the learner, with a row of values for each call."""

    name: str
    type: str
    values: Array
    is_array: bool = True
    written: Array | None = None
    """The calls that give it a value, if not all do."""

    def __getitem__(self, calls: slice) -> "Field":
        written = None if self.written is None else self.written[calls]
        return replace(self, values=self.values[calls], written=written)

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    @property
    def c_type(self) -> str:
        return {"float32": "float", "S1": "char"}.get(self.type, f"{self.type}_t")

    @property
    def layout(self) -> tuple[str, np.dtype[np.generic], tuple[int]]:
        return self.name, np.dtype(self.type).newbyteorder("<"), (self.size,)


@dataclass(frozen=True)
class Batch:
    """Calls of one function, in order, with what the reference says each must give."""

    name: str
    rows: str
    """What kind of rows these are."""
    takes: tuple[Field, ...] = ()
    gives: tuple[Field, ...] = ()
    state: tuple[Field, ...] = ()
    places: Sequence[str] = ()
    ordinary: bool = False
    """Whether these rows are like those that the device will see, and so fit for timing."""

    def __len__(self) -> int:
        return next((len(it.values) for it in (*self.takes, *self.gives, *self.state)), 1)

    def __getitem__(self, calls: slice) -> "Batch":
        fields = self.takes, self.gives, self.state
        takes, gives, state = (tuple(it[calls] for it in each) for each in fields)
        return replace(self, takes=takes, gives=gives, state=state, places=self.places[calls])

    @property
    def returns(self) -> bool:
        return any(field.name == "result" for field in self.gives)

    @property
    def unfilled(self) -> Array:
        """The calls that leave an array of theirs untouched."""
        written = (it.written for it in self.gives if it.written is not None)
        return ~next(written, np.ones(len(self), bool))

    @property
    def shows_state(self) -> bool:
        return bool(self.state)

    def request(self, number: int) -> bytes:
        return pack([Field("request", "uint8", np.full((len(self), 1), number)), *self.takes])

    @property
    def reply_type(self) -> np.dtype[np.void]:
        fields = [field.layout for field in (*self.gives, *self.state)]
        return np.dtype([("cycles", "<u4"), ("stack", "<u4"), *fields])

    def first_difference(self, replies: Array) -> str | None:
        found = []
        for field in (*self.gives, *self.state):
            got = np.ascontiguousarray(replies[field.name])
            expected = np.ascontiguousarray(field.values, got.dtype)
            bits = f"u{got.itemsize}"
            differs = got.view(bits) != expected.view(bits)
            differs &= True if field.written is None else field.written[:, None]
            for row, i in np.argwhere(differs)[:1]:
                place = self.places[row] if self.places else f"{self.rows} row {row + 1}"
                what = f"{field.name}[{i}]" if field.is_array else field.name
                text = f"{what} is {got[row, i]!s} in C and {expected[row, i]!s} in the reference"
                found.append((row, f"{self.name}, {place}: {text}"))
        return min(found, key=lambda difference: difference[0])[1] if found else None


def pack(fields: Sequence[Field]) -> bytes:
    records = np.empty(len(fields[0].values), [field.layout for field in fields])
    for field in fields:
        records[field.name] = field.values
    return records.tobytes()


def distinct_calls(batches: Sequence[Batch]) -> list[Batch]:
    return list({batch.name: batch for batch in batches}.values())


def reply_bytes(batches: Sequence[Batch]) -> int:
    return sum(len(batch) * batch.reply_type.itemsize for batch in batches)


def split_replies(batches: Sequence[Batch], replies: bytes) -> Iterator[tuple[Batch, Array]]:
    offset = 0
    for batch in batches:
        records = np.frombuffer(replies, batch.reply_type, len(batch), offset)
        offset += records.nbytes
        yield batch, records
