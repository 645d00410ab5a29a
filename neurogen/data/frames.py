"""A log cut into the rows that a stream gives: one for each set of lags, or each window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import compress
from typing import Any

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes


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
    horizon: int = 0
    """How many samples after a row's newest its answer is for."""
    noun: str = ""
    """What its rows are, unless each is just a sample."""
    of_one_unit: Sequence[slice] = ()
    """Runs of inputs that are to be scaled alike."""
    at_rest: Array | None = None
    """Which windows the board would not answer, if any such were kept."""
    live_inputs: Array | None = None
    """For recordings, what the board would make of each amid rest, with no button."""

    by_row = (*Dataset.by_row, "ends", "at_rest", "live_inputs")

    def to_fit(self) -> "Frames":
        """With each recording twice, so that the network knows it however it is ended."""
        if self.live_inputs is None:
            return self
        twice = self[np.arange(len(self)).repeat(2)]
        twice.inputs[1::2] = self.live_inputs
        return twice

    @property
    def forecasts(self) -> bool:
        return self.horizon > 0

    @property
    def last_targets(self) -> Array:
        """For each row, the last targets that are known when it is forecast."""
        return np.asarray(self.samples.targets[self.ends - self.horizon])


def cut_recordings(
    data: Dataset,
    length: int,
    option: str,
    frames: Callable[[Array], tuple[Codes, Array]],
    **more: Any,
) -> Frames:
    """`frames` takes one recording, and gives each sample that ends a row, and those rows."""
    recordings = data.recordings()
    sizes = np.array([recording.stop - recording.start for recording in recordings])
    if sizes.max() < length:
        longest = "it" if len(sizes) == 1 else f"the longest of its {len(sizes):,} recordings"
        raise InputError(
            f"{data.files[0] if len(data.files) == 1 else 'The data'} is too short: {option} needs "
            f"{length:,} samples in a row, and {longest} has {sizes.max():,}."
            + " A file, a blank line, a lost reading or a gap in the clock ends a recording."
            * (len(sizes) > 1)
        )
    long = compress(recordings, sizes >= length)
    parts = [(it.start, *frames(data.inputs[it])) for it in long]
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
