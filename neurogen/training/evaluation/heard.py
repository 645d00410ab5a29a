"""What a model hears of each class: a typical piece of the stream, and the mean features."""

from collections.abc import Iterator

import numpy as np

from neurogen.data.frames import Frames
from neurogen.data.subsets import sample
from neurogen.fixed import Array, Reals
from neurogen.metrics.evaluation import MAX_GROUPS, Heard
from neurogen.training.evaluation.envelopes import envelope, rounded

_ROWS, _POINTS, _MAX_CHANNELS = 5000, 48, 4


def heard_in(data: Frames) -> list[Heard]:
    rows = data[sample(len(data), _ROWS)]
    features = (rows.inputs - rows.inputs.mean(axis=0)) / np.maximum(rows.inputs.std(axis=0), 1)
    found = []
    for title, members in list(_groups(rows))[:MAX_GROUPS]:
        mean = features[members].mean(axis=0)
        typical = members[np.argmin(((features[members] - mean) ** 2).sum(axis=1))]
        samples = _samples(data, int(rows.ends[typical]))
        example = [envelope(it, _POINTS, 4) for it in samples.T[:_MAX_CHANNELS]]
        means = rounded(mean.round(1) + 0)
        found.append(Heard(group=title, samples=len(samples), example=example, features=means))
    return found


def _groups(rows: Frames) -> Iterator[tuple[str, Array]]:
    """The classes, or the thirds of the first quantity."""
    truths = rows.targets[:, 0]
    if rows.labels:
        for index in np.unique(truths):
            yield rows.labels[int(index)], np.flatnonzero(truths == index)
    else:
        for third in filter(len, np.array_split(np.argsort(truths, kind="stable"), 3)):
            yield f"{rows.target_names[0]} near {np.median(truths[third]):.4g}", third


def _samples(data: Frames, end: int) -> Reals:
    """Those of the window that ends there, or all since the last answer in its recording."""
    start = end + 1 - data.length
    if data.length == 1:
        firsts = np.r_[[it.start for it in data.samples.recordings()], data.ends + 1]
        start = int(firsts[firsts <= end].max())
    return np.asarray(data.samples.inputs[start : end + 1])
