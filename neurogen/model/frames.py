"""A log cut into the rows that a stream gives: one for each set of lags, or each window."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import Lags, Recurrent, Windows, lag_names, lagged


@dataclass(kw_only=True)
class Frames(Dataset):
    samples: Dataset
    """The log itself."""
    ends: Codes
    """For each row, the sample that its answer is for."""
    length: int
    """How many samples a row spans."""
    channels: int = 0
    """If the inputs are lags, how many of them are the newest sample."""
    forecasts: bool = False
    at_rest: Array | None = None
    """Which windows the board would not answer, if any such were kept."""

    by_row = (*Dataset.by_row, "ends", "at_rest")

    @property
    def last_targets(self) -> Array:
        """For each row, the targets of the sample before its own."""
        return np.asarray(self.samples.targets[self.ends - 1])


def _cut(
    data: Dataset,
    length: int,
    option: str,
    frames: Callable[[slice], tuple[Codes, Array]],
    **more: Any,
) -> Frames:
    recordings = data.recordings()
    sizes = np.array([recording.stop - recording.start for recording in recordings])
    if sizes.max() < length:
        longest = (
            f"the longest of its {len(sizes):,} recordings has" if len(sizes) > 1 else "it has"
        )
        raise InputError(
            f"{data.files[0] if len(data.files) == 1 else 'The data'} is too short: {option} needs "
            f"{length:,} samples in a row, and {longest} {sizes.max():,}."
            + " A file, a blank line, a lost reading or a gap in the clock ends a recording."
            * (len(sizes) > 1)
        )
    parts = [
        (it.start, *frames(it))
        for it, size in zip(recordings, sizes, strict=True)
        if size >= length
    ]
    ends = np.concatenate([start + own for start, own, _ in parts])
    at_ends = data[ends]
    kept = {it.name: getattr(at_ends, it.name) for it in fields(Dataset)}
    blocks = [rows.astype(np.float64, copy=False) for _, _, rows in parts]
    kept["inputs"] = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
    if short := np.count_nonzero(sizes < length):
        first = data[recordings[np.argmax(sizes < length)]][:1].places()[0]
        account = f"{short:,} recording(s) of under {length:,} samples (from {first})"
        kept["skipped"] = [*data.skipped, account]
    return Frames(**kept | more, samples=data, ends=ends, length=length)


def lag_frames(data: Dataset, length: int, forecasts: bool, *, scored: bool = True) -> Frames:
    """A forecast is paired with the row that it is for. Unless `scored`, there may be none yet."""
    span = length + forecasts

    def frames(recording: slice) -> tuple[Codes, Array]:
        samples = data.inputs[recording]
        return np.arange(span - 1, len(samples)), lagged(
            samples[: len(samples) - forecasts], length
        )

    names = lag_names(data.input_names, length, forecasts)
    option = f"--lags {span - 1}"
    needed = span if scored else length
    lags = {"channels": len(data.input_names), "forecasts": forecasts}
    return _cut(data, needed, option, frames, input_names=names, **lags)


def window_frames(data: Dataset, windows: Windows) -> Frames:
    def frames(recording: slice) -> tuple[Codes, Array]:
        return windows.frames(windows.channels.encode(data.inputs[recording])[0])

    option = f"--window {windows.length}"
    cut = _cut(data, windows.length, option, frames, input_names=windows.names)
    sizes = np.array([it.stop - it.start for it in data.recordings()])
    possible = ((sizes - windows.length) // windows.hop + 1).clip(0).sum()
    if windows.trigger is not None:
        if idle := np.count_nonzero(sizes >= windows.length) - len(cut.recordings()) * bool(cut):
            cut.skipped = [
                *cut.skipped,
                f"{idle:,} recording(s) that did not trigger a whole window",
            ]
    elif still := possible - len(cut):
        cut.skipped = [*cut.skipped, f"{still:,} window(s) at rest; see --motion"]
    return cut


def framed(data: Dataset, spec: ModelSpec) -> Dataset:
    """The rows that a model's stream, if it has one, makes of a log."""
    stream = None if isinstance(data, Frames) else spec.stream
    if not isinstance(stream, Recurrent):
        if isinstance(stream, Lags):
            return lag_frames(data, stream.length, stream.forecasts, scored=False)
        return window_frames(data, stream) if stream else data

    def frames(recording: slice) -> tuple[Codes, Array]:
        samples = data.inputs[recording]
        ends, rows = spec.frames(stream.channels.encode(samples)[0])
        return ends, np.c_[samples, rows[:, -stream.size :]]

    return _cut(data, 1, "", frames, input_names=stream.names)
