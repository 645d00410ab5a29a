"""A stream that raises the alarm when missing values keep it from giving any other answer."""

from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import Codes
from neurogen.ir.program import Program
from neurogen.stages.stream import Stream
from neurogen.tensors import MISSING, TensorSpec


def dead_samples(lost: Codes, answered: Codes) -> Codes:
    """The lost samples that follow another, with no answer between them."""
    answers_so_far = np.searchsorted(answered, lost, "right")
    return np.asarray(lost[np.diff(answers_so_far, prepend=-1) == 0])


def cut_with_dead_samples(
    stream: Stream, log: Dataset, channels: TensorSpec, program: Program
) -> Frames:
    """A lost sample ends a recording. A dead one gives a row that is below every limit."""
    lost = np.asarray((channels.encode(log.inputs)[1] == MISSING).any(axis=1))
    if not lost.any():
        return stream.cut(log, channels, program)
    sound, inputs = log.parted(~lost), stream.output(channels)
    if max(it.stop - it.start for it in sound.recordings()) >= stream.length:
        frames = stream.cut(sound, channels, program)
    else:  # There are no other rows, and it takes some samples to learn their form.
        blank = log[np.zeros(stream.length, int)]
        blank.inputs = np.zeros(blank.inputs.shape)
        frames = stream.cut(blank, channels, program)[:0]
    ends = np.flatnonzero(~lost)[frames.ends]
    starts = np.array([it.start for it in log.recordings()])
    dead = dead_samples(np.flatnonzero(lost), np.union1d(ends, starts))
    below_limits = [np.floor(it.value(2 * inputs.low)) for it in inputs.columns]
    rows, ends = np.r_[frames.inputs, np.tile(below_limits, (len(dead), 1))], np.r_[ends, dead]
    order = np.argsort(ends)
    at_ends = replace(log[ends[order]], inputs=rows[order])
    by_row = {name: getattr(at_ends, name) for name in Dataset.by_row}
    return replace(frames, **by_row, samples=log, ends=ends[order])
