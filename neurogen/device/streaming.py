"""Feeding samples to the board's own push()."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurogen.data.frames import Frames
from neurogen.device.link import Link
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.model.reference import typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.model.turns import Turns
from neurogen.tensors import TensorSpec

_MAX_VALUES = 10_000
"""In one request, whose offsets have 16 bits."""
_CHECKED_ANSWERS, _MAX_STOPS = 4, 8
"""A long horizon has many answers, so only those at each end of a recording are read."""


@dataclass(frozen=True)
class Pushed:
    """Since the recording began."""

    worst_microseconds: int
    answers: int
    """How many samples filled the inputs, modulo 2**16."""
    filled: bool
    """Whether the last one did."""


def as_floats(values: Array) -> bytes:
    with np.errstate(over="ignore"):
        return values.astype("<f4").tobytes()


def as_codes(reply: bytes, tensor: TensorSpec) -> Codes:
    return np.frombuffer(reply, np.dtype(tensor.integer.name).newbyteorder("<")).astype(np.int64)


class BoardStream:
    def __init__(self, spec: ModelSpec, link: Link) -> None:
        assert spec.frontend
        self._spec, self._stream, self._link = spec, spec.frontend, link

    def _push(self, samples: Array) -> Pushed:
        for part in np.array_split(samples.ravel(), max(-(-samples.size // _MAX_VALUES), 1)):
            reply = self._link.request("U", as_floats(part))
        return Pushed(*struct.unpack("<IH?x", reply))

    def _pushes(self, samples: Array, stops: Codes) -> Iterator[Pushed]:
        """Start a recording, and pause after each of the samples `stops`."""
        self._link.request("I")
        for first, last in zip([0, *stops + 1], stops, strict=False):
            yield self._push(samples[first : last + 1])

    def _inputs(self) -> Codes:
        tensor = self._spec.inputs
        reply = self._link.request("R", reply=len(tensor.columns) * tensor.integer.bytes)
        return as_codes(reply, tensor)

    def _recall(self) -> bool:
        """Have the board go back to the inputs of the forecast that is due, if there is one."""
        return self._link.request("D") == b"\0"

    def _finish(self) -> bool:
        """End a recording, if the model has such. Return whether that filled the inputs."""
        return self._stream.finishes and self._link.request("F") == b"\1"

    def turns(self, data: Frames, turns: Turns) -> Iterator[int]:
        """Push the log's samples, and yield each turn once the board has its row's inputs."""
        log, fills = data.samples, data.ends[turns.rows] - np.where(turns.answers, data.horizon, 1)
        starts = np.array([recording.start for recording in log.recordings()])
        owners = starts[np.searchsorted(starts, fills, side="right") - 1]
        # Rows that were reordered need their recording again from its start. Only a recall may
        # follow another turn with no push between them.
        steps_back = np.diff(fills) < turns.answers[1:]
        breaks = np.flatnonzero((np.diff(owners) != 0) | steps_back) + 1
        for run in filter(len, np.split(np.arange(len(fills)), breaks)):
            start = owners[run[0]]
            pushes = self._pushes(log.inputs[start:], fills[run] - start)
            for turn, pushed in zip(run.tolist(), pushes, strict=True):
                if not (pushed.filled or self._finish() if turns.answers[turn] else self._recall()):
                    (place,) = data[turns.rows[turn : turn + 1]].places()
                    raise InputError(
                        f"The board's push() gave no answer for {place}, "
                        "where the model does. Run `neurogen device check`."
                    )
                yield turn

    def check(self) -> tuple[str | None, int, int]:
        """Return the first difference from the reference, the pushes and the slowest one's time."""
        count = slowest = 0
        for samples in self._golden_recordings():
            ends, rows = self._spec.frames(codes := self._spec.sensors.encode(samples)[0])
            wanted = dict(zip(ends.tolist(), rows.tolist(), strict=True))
            stops = np.unique([*wanted, len(samples) - 1])
            stops = np.union1d(stops[:_MAX_STOPS], stops[-_MAX_STOPS:])
            for stop, pushed in zip(stops.tolist(), self._pushes(samples, stops), strict=True):
                slowest = max(slowest, pushed.worst_microseconds)
                got = self._inputs().tolist() if pushed.filled else None
                if got != wanted.get(stop) or pushed.answers != np.count_nonzero(ends <= stop):
                    difference = f"stream_push made other inputs by sample {stop + 1}"
                    return difference, count + stop + 1, slowest
                if self._spec.learns_late:
                    got = self._inputs().tolist() if self._recall() else None
                    if got != wanted.get(stop + 1 - self._spec.horizon):
                        difference = f"stream_recall gave other inputs after sample {stop + 1}"
                        return difference, count + stop + 1, slowest
            count += len(samples)
            last = [self._inputs().tolist()] if self._finish() else []
            if last != self._spec.finished(codes).tolist():
                return "stream_finish made other inputs", count, slowest
        return None, count, slowest

    def _golden_recordings(self) -> Iterator[Array]:
        """A quiet one, and one with motion enough to trigger any window."""
        tensor, stream = self._spec.sensors, self._stream
        more = min(_CHECKED_ANSWERS * stream.hop, max(stream.length, _CHECKED_ANSWERS))
        more += self._spec.horizon * self._spec.learns_late
        quiet = typical_codes(tensor, stream.span + more)
        yield tensor.decode(quiet)
        yield tensor.decode(np.random.default_rng(0).integers(tensor.low, tensor.high, quiet.shape))
