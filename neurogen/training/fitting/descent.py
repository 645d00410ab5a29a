"""How the host fits a network when no rule is named: least squares, or L-BFGS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from neurogen.data.subsets import held_out, sample, spares_rows
from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.progress import progress
from neurogen.training.fitting.fit import Fit, Patterns
from neurogen.training.fitting.rare_classes import copies, favouring_rare

_MAX_ROWS = 40_000
"""A network that fits a microcontroller gains nothing from more."""
_DECAYS = {True: (0.1, 1.0, 10.0), False: (0.3, 3.0, 30.0)}
"""Weight penalties to try, for classes and for quantities."""
_TRIAL_STEPS, _FIRST_STEPS, _LATER_STEPS = 30, 150, 80
_Record = Callable[[float], None]


def backpropagate(
    network: Network, nets: list[Array], values: list[Array], error: Array, fed: Array | None = None
) -> list[Array]:
    """Carry a gradient with respect to the outputs back to each layer's net inputs.

    `fed` is what a lone hidden layer's outputs also get, for being fed back.
    """
    deltas = list[Array]()
    for number, layer in reversed(list(enumerate(network.layers))):
        own = -len(layer.bias)
        passed = error[:own] if len(error) > -own else fed  # A layer may pass its inputs on.
        deltas.append(error[own:] * layer.activation.slope(nets[number], values[number + 1][own:]))
        if number:
            error = np.dot(layer.weights.T, deltas[-1])
            error = error if passed is None else error + passed
    return deltas[::-1]


def penalised(
    network: Network, inputs: list[Array], deltas: list[Array], loss: float, decay: float
) -> tuple[float, Array]:
    """Return the loss with the weight penalty, and its gradient with respect to the parameters."""
    gradients = []
    for layer, x, delta in reversed(list(zip(network.layers, inputs, deltas, strict=False))):
        weights = layer.penalised
        loss += decay / 2 * float((weights**2).sum())
        by_weight = layer.weight_gradient(x, delta) + decay * weights
        gradients.append(np.column_stack([by_weight, delta.sum(axis=1)]).ravel())
    return loss, np.concatenate(gradients[::-1])


@dataclass(frozen=True)
class Objective:
    """The negative log likelihood of the targets, which have a column per case."""

    inputs: Array
    targets: Array
    classifies: bool

    @classmethod
    def of(cls, patterns: Patterns, *more: Array) -> Self:
        inputs, goals = (it.T.astype("f4", "C") for it in (patterns.inputs, patterns.goals))
        return cls(inputs, goals, patterns.classes is not None, *more)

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
        nets, values = network.forward(self.inputs)
        loss, error = self.misfit(values[-1])
        return penalised(network, values, backpropagate(network, nets, values, error), loss, decay)

    def __getitem__(self, cases: Array) -> "Objective":
        inputs, targets = (np.ascontiguousarray(it[:, cases]) for it in (self.inputs, self.targets))
        return Objective(inputs, targets, self.classifies)


def _counted_rows(patterns: Patterns) -> Array:
    rows = sample(len(patterns), _MAX_ROWS, patterns.classes)
    return rows if patterns.classes is None else np.repeat(rows, copies(patterns.classes[rows]))


def _most_promising(starts: Sequence[Network], objective: Objective, decay: float) -> Network:
    if len(starts) == 1:
        return starts[0]
    tried = [minimise(start, objective, decay, _TRIAL_STEPS) for start in starts]
    return min(tried, key=lambda network: objective.loss_and_gradient(network, decay)[0])


def improved(starts: Sequence[Network], patterns: Patterns) -> Network:
    """Take the most promising of `starts` some way, at the least weight penalty."""
    objective = Objective.of(patterns[_counted_rows(patterns)])
    decay = _DECAYS[objective.classifies][0] / (1 if spares_rows(patterns.inputs) else 10)
    return minimise(_most_promising(starts, objective, decay), objective, decay, _TRIAL_STEPS)


def descend(starts: Sequence[Network], patterns: Patterns, penalty: float | None = None) -> Fit:
    """Fit the most promising of `starts`, at a given weight `penalty` or else the best."""
    inputs, classes, rows = patterns.inputs, patterns.classes, _counted_rows(patterns)
    objective = Objective.of(patterns[rows])
    held = held_out(len(rows), None if classes is None else classes[rows]) & spares_rows(inputs)
    # A flatter activation needs larger weights for the same curve.
    decays = [decay * starts[0].activations[0].steepest for decay in _DECAYS[objective.classifies]]
    decay, history = decays[0] if held.any() else decays[0] / 10, list[float]()
    for start in starts:
        start.layers[0].weights[:, np.ptp(inputs, axis=0) == 0] = 0
    network = _most_promising(starts, objective, decay)
    with progress("Training", 2 * _FIRST_STEPS + 2 * _LATER_STEPS) as advance:

        def record(loss: float) -> None:
            history.append(loss)
            advance()

        if penalty is not None:
            network, decay = minimise(network, objective, decay, _FIRST_STEPS, record), penalty
        elif held.any():
            network, decay = _choose_decay(network, objective, held, decays, record)
        network = minimise(network, objective, decay, _FIRST_STEPS, record)
    if classes is not None:
        rows = np.unique(rows)
        network = favouring_rare(network, inputs[rows], classes[rows])
    return Fit(network, history, penalty=decay)


def _choose_decay(
    network: Network, objective: Objective, held: Array, decays: Sequence[float], record: _Record
) -> tuple[Network, float]:
    """Raise the weight penalty for as long as that helps on unseen rows."""
    training, unseen = objective[~held], objective[held]
    best, least = (network, decays[0]), np.inf
    for decay in decays:
        steps = _FIRST_STEPS if decay == decays[0] else _LATER_STEPS
        network = minimise(network, training, decay, steps, record)
        loss, _ = unseen.misfit(network.forward(unseen.inputs)[1][-1])
        if loss >= least:
            break
        best, least = (network, decay), loss
    return best


@cache
def _on_one_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    """SciPy brings its own BLAS, which a limit that was set before its import does not reach."""
    limited: Callable[..., Any] = ThreadpoolController().wrap(limits=1)(function)
    return limited


def minimise(
    start: Network, objective: Objective, decay: float, steps: int, record: _Record = lambda _: None
) -> Network:
    from scipy.optimize import minimize

    cases = objective.inputs.shape[1]

    @np.errstate(over="ignore", invalid="ignore")  # The line search backs off from such a step.
    def evaluate(flat: Reals) -> tuple[float, Reals]:
        network = start.with_parameters(flat.astype("f4"))
        loss, gradient = objective.loss_and_gradient(network, decay)
        return loss / cases, gradient.astype(np.float64) / cases

    found = _on_one_thread(minimize)(
        evaluate,
        start.parameters,
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: record(float(intermediate_result.fun)),
        options={"maxiter": steps},
    )
    return start.with_parameters(found.x)
