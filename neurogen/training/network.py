"""A dense network in floats, and how the host fits it when no rule is named."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.networks.activations import Activation
from neurogen.progress import progress
from neurogen.training.holdout import held_out, sample

_MOST_ROWS = 40_000
"""A network that fits a microcontroller gains nothing from more."""
_DECAYS = {True: (0.1, 1.0, 10.0), False: (0.3, 3.0, 30.0)}
"""Weight penalties to try, for classes and for quantities."""
_FIRST_STEPS, _LATER_STEPS = 150, 80


@dataclass(frozen=True)
class Network:
    """Each layer has a row per neuron: its weights, then its bias. The last layer is linear."""

    layers: list[Array]
    activation: Activation

    def activations(self, inputs: Array) -> list[Array]:
        """Return the inputs and each layer's outputs, all with a column per case."""
        values = [inputs]
        for layer in self.layers:
            net = layer[:, :-1] @ values[-1] + layer[:, -1:]
            values.append(net if layer is self.layers[-1] else self.activation.function(net))
        return values

    def __call__(self, inputs: Array) -> Array:
        return self.activations(inputs.T)[-1].T

    def with_parameters(self, flat: Array) -> "Network":
        parts = np.split(flat, np.cumsum([layer.size for layer in self.layers])[:-1])
        layers = [part.reshape(old.shape) for part, old in zip(parts, self.layers, strict=True)]
        return Network(layers, self.activation)

    @property
    def parameters(self) -> Array:
        return np.concatenate([layer.ravel() for layer in self.layers])


@dataclass(frozen=True)
class Objective:
    """The negative log likelihood of the targets, which have a column per case."""

    inputs: Array
    targets: Array
    classifies: bool

    def misfit(self, outputs: Array) -> tuple[float, Array]:
        """Return the loss and its gradient with respect to the outputs."""
        if self.classifies:
            outputs = outputs - outputs.max(axis=0)
            odds = np.exp(np.maximum(outputs, -50))  # Smaller floats are slow, and add nothing.
            total = odds.sum(axis=0)
            loss = np.log(total).sum(dtype=float) - (outputs * self.targets).sum(dtype=float)
            return float(loss), odds / total - self.targets
        # Estimating the noise makes the weight penalty bite on noisy data and spare precise data.
        errors = outputs - self.targets
        noise = (errors**2).mean(axis=1, keepdims=True, dtype=float) + 1e-12
        return errors.shape[1] / 2 * float(np.log(noise).sum()), errors / noise.astype(errors.dtype)

    def loss_and_gradient(self, network: Network, decay: float) -> tuple[float, Array]:
        *values, outputs = network.activations(self.inputs)
        loss, delta = self.misfit(outputs)
        gradients = []
        for layer, below in zip(reversed(network.layers), reversed(values), strict=True):
            weights = layer[:, :-1]
            loss += decay / 2 * float((weights**2).sum())
            gradients.append(
                np.column_stack([delta @ below.T + decay * weights, delta.sum(axis=1)])
            )
            if below is not self.inputs:
                delta = np.dot(weights.T, delta) * network.activation.slope(below)
        return loss, np.concatenate([gradient.ravel() for gradient in reversed(gradients)])

    def __getitem__(self, cases: Array) -> "Objective":
        parts = (np.ascontiguousarray(part[:, cases]) for part in (self.inputs, self.targets))
        return Objective(next(parts), next(parts), self.classifies)


def fit(
    inputs: Reals,
    targets: Reals,
    classes: int,
    hidden: Sequence[int],
    activation: Activation,
    seed: int,
) -> Network:
    """Fit standardised inputs to standardised quantities, or to indices of `classes` classes."""
    if not hidden and not classes:
        return Network([_least_squares(inputs, targets)], activation)
    indices = targets[:, 0] if classes else None
    rows = sample(len(inputs), _MOST_ROWS, indices)
    wanted = targets[rows] == np.arange(classes) if classes else targets[rows]
    objective = Objective(inputs[rows].T.astype("f4", "C"), wanted.T.astype("f4", "C"), classes > 0)
    network = _random_network([inputs.shape[1], *hidden, wanted.shape[1]], activation, seed)
    network.layers[0][:, :-1] *= np.ptp(inputs, axis=0) > 0
    held = held_out(len(rows), None if indices is None else indices[rows])
    # A flatter activation needs larger weights for the same curve.
    steepness = float(np.mean(activation.slope(activation.function(np.array([1e-9])))))
    decays = [decay * steepness for decay in _DECAYS[classes > 0]]
    with progress("Training", 2 * _FIRST_STEPS + 2 * _LATER_STEPS) as advance:
        decay = decays[0]
        if held.any():
            network, decay = _choose_decay(network, objective, held, decays, advance)
        return _descend(network, objective, decay, _FIRST_STEPS, advance)


def _choose_decay(
    network: Network,
    objective: Objective,
    held: Array,
    decays: Sequence[float],
    advance: Callable[[], None],
) -> tuple[Network, float]:
    """Raise the weight penalty for as long as that helps on unseen rows."""
    training, unseen = objective[~held], objective[held]
    best, least = (network, decays[0]), np.inf
    for decay in decays:
        steps = _FIRST_STEPS if decay == decays[0] else _LATER_STEPS
        network = _descend(network, training, decay, steps, advance)
        loss, _ = unseen.misfit(network.activations(unseen.inputs)[-1])
        if loss >= least:
            break
        best, least = (network, decay), loss
    return best


def _descend(
    start: Network, objective: Objective, decay: float, steps: int, advance: Callable[[], None]
) -> Network:
    from scipy.optimize import minimize

    cases = objective.inputs.shape[1]

    def evaluate(flat: Reals) -> tuple[float, Reals]:
        loss, gradient = objective.loss_and_gradient(
            start.with_parameters(flat.astype("f4")), decay
        )
        return loss / cases, gradient.astype(np.float64) / cases

    found = minimize(
        evaluate,
        start.parameters,
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: advance(),
        options={"maxiter": steps},
    )
    return start.with_parameters(found.x)


def _random_network(sizes: Sequence[int], activation: Activation, seed: int) -> Network:
    random = np.random.default_rng(seed)
    layers = [
        np.column_stack([random.normal(0, below**-0.5, (size, below)), random.normal(0, 0.3, size)])
        for below, size in pairwise(sizes)
    ]
    return Network(layers, activation)


def _least_squares(inputs: Reals, targets: Reals) -> Reals:
    design = np.column_stack([inputs, np.ones(len(inputs))])
    # Directions finer than the board's floats can carry would only get huge weights.
    return np.asarray(np.linalg.lstsq(design, targets, rcond=1e-7)[0].T, np.float64)
