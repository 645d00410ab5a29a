"""Keep a classifier from giving up a rare class, which would cost it hardly any accuracy."""

from dataclasses import replace

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.network import Network

_RARE = 5
"""A class is rare if the commonest has more than this many times its rows."""
_MIN_ROWS, _MIN_RECALL = 3, 0.7


def copies(classes: Array) -> Array:
    """How often each row is to count in training, for no class to be rare."""
    _, indices, counts = np.unique(classes, return_inverse=True, return_counts=True)
    enough = min(counts.max() // _RARE, len(classes) // len(counts))
    return np.asarray(np.where(counts < _MIN_ROWS, 1, np.maximum(enough // counts, 1))[indices])


def favouring_rare(network: Network, inputs: Reals, classes: Array) -> Network:
    """Raise a rare class's bias until most of it is found, or it counts as the commonest does."""
    *hidden, last = network.layers
    matrix, scores = last.matrix.copy(), network(inputs)
    counts = np.bincount(classes.astype(int), minlength=len(last.bias))
    counted = np.bincount(classes.astype(int), copies(classes), len(last.bias))
    for label in np.flatnonzero((counts >= _MIN_ROWS) & (_RARE * counts < counts.max())):
        own = scores[classes == label]
        gaps = np.delete(own, label, axis=1).max(axis=1) - own[:, label]
        evening = np.log(counts.max() / counted[label])
        matrix[label, -1] += np.clip(np.quantile(gaps, _MIN_RECALL), 0, evening)
    return replace(network, layers=[*hidden, replace(last, matrix=matrix)])
