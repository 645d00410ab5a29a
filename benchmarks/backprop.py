"""Backpropagation in compiled integers against the same rule in float. The tests use it too."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from neurogen import Classifier
from neurogen.model.reference import Samples
from neurogen.verifying.native import compiled_replay


def float_backprop(layers, z, labels, rate):
    """Sigmoid layers, squared error and a row at a time, sharing no code with neurogen."""
    (w1, b1), (w2, b2) = [(layer.weights.copy(), layer.bias.copy()) for layer in layers]
    for row, label in zip(z, labels, strict=True):
        hidden = expit(w1 @ row + b1)
        out = expit(w2 @ hidden + b2)
        d2 = ((np.arange(len(out)) == label) - out) * out * (1 - out)
        d1 = d2 @ w2 * hidden * (1 - hidden)
        for w, b, d, x in ((w1, b1, d1, row), (w2, b2, d2, hidden)):
            w += rate * np.outer(d, x)
            b += rate * d
    return lambda z: (expit(z @ w1.T + b1) @ w2.T + b2).argmax(axis=1)


def backprop_accuracies(data, test, hidden, epochs, seed, cpu="host"):
    """Accuracy in float and in compiled C, from the same random weights and row order."""
    mean, spread = (
        data.inputs.mean(axis=0),
        np.where(data.inputs.std(axis=0), data.inputs.std(axis=0), 1),
    )
    data, test = (replace(d, inputs=(d.inputs - mean) / spread) for d in (data, test))
    start = Classifier(hidden, rule="backprop", epochs=0, scaled=False, seed=seed)
    start.fit(data.inputs, data.targets[:, 0].astype(int))
    random = np.random.default_rng(seed)
    taught = data[np.concatenate([random.permutation(len(data)) for _ in range(epochs)])]
    in_float = float_backprop(start.network_.layers, taught.inputs, taught.targets[:, 0], 0.5)

    spec = start.to_model(learn="backprop", rate=0.5).spec
    codes = spec.inputs.encode(np.r_[taught.inputs, test.inputs])[0]
    both = Samples.of(spec, codes, np.r_[taught.targets, np.full_like(test.targets, np.nan)])
    in_c = compiled_replay(spec, both, cpu)[len(taught) :, 0]
    return [100 * np.mean(p == test.targets[:, 0]) for p in (in_float(test.inputs), in_c)]
