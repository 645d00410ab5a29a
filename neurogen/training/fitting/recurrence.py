"""Elman and Jordan networks, trained by backpropagation through time.

Each recording is cut into pieces that run side by side. A piece starts from the context in which
the one before it ended, as of the last round, so a memory can outlast any number of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.model.streams import unroll
from neurogen.progress import progress
from neurogen.training.fitting.descent import Objective, minimise
from neurogen.training.fitting.memories import with_memories
from neurogen.training.network import Network

_PIECE, MAX_STEPS = 24, 20_000
_TRIAL_ROUNDS, _ROUNDS, _STEPS, _DECAY = 2, 8, 20, 0.3


def _step(network: Network, z: Array, context: Array) -> tuple[list[Array], Array]:
    """Return the inputs and each layer's outputs, and the next context. A column is a case."""
    values = network.forward(np.vstack([z, context]))[1]
    if network.feedback == "hidden":
        return values, values[1]
    if not network.softmax:
        return values, values[2]
    odds = np.exp(values[2] - values[2].max(axis=0))
    return values, odds / odds.sum(axis=0)


def context_size(network: Network) -> int:
    return len(network.layers[network.feedback == "output"].bias)


def with_context(network: Network, rows: Reals, recordings: Sequence[slice]) -> Reals:
    """Add to each row what the network remembers when it arrives."""
    channels = rows.shape[1]

    def context_of(inputs: Array) -> Array:
        return _step(network, inputs.T[:channels], inputs.T[channels:])[1].T

    return np.vstack([unroll(rows[it], context_size(network), context_of) for it in recordings])


@dataclass(frozen=True)
class _Unrolled(Objective):
    """`inputs` and `targets` have a column for each row of the log."""

    places: Array
    """Which row each piece has at each time, or -1 after its end."""
    continues: Array
    """Whether each piece follows on from the one before."""
    starts: Array

    def _run(self, network: Network) -> tuple[list[Array], list[Array]]:
        steps, contexts = [], [self.starts]
        for rows in self.places:
            values, context = _step(network, self.inputs[:, rows], contexts[-1])
            steps.append(values)
            contexts.append(context)
        return [np.stack(each, axis=1) for each in zip(*steps, strict=True)], contexts[1:]

    def carried(self, network: Network) -> "_Unrolled":
        objective = self
        for _ in range(3):
            ends = objective._run(network)[1][-1]
            objective = replace(
                self, starts=(np.roll(ends, 1, axis=1) * self.continues).astype("f4")
            )
        return objective

    def loss_and_gradient(self, network: Network, decay: float) -> tuple[float, Array]:
        (hidden, last), ((x, h, y), contexts) = network.layers, self._run(network)
        real, by_output, by_net = self.places.T >= 0, np.zeros_like(y), np.zeros_like(h)
        loss, by_output.swapaxes(1, 2)[:, real] = self.misfit(y.swapaxes(1, 2)[:, real])
        slopes = (
            hidden.activation.slope(
                np.tensordot(hidden.weights, x, 1) + hidden.bias[:, None, None], h
            )
            + 0 * h
        )
        later = np.zeros_like(self.starts)
        for t in reversed(range(len(self.places))):
            if network.feedback == "output":
                if network.softmax:
                    later = contexts[t] * (later - (later * contexts[t]).sum(axis=0))
                by_output[:, t] += later
            by_hidden = last.weights.T @ by_output[:, t] + (
                later if network.feedback == "hidden" else 0
            )
            by_net[:, t] = by_hidden * slopes[:, t]
            later = hidden.weights[:, len(self.inputs) :].T @ by_net[:, t]
        gradients = []
        for layer, taken, delta in ((hidden, x, by_net), (last, h, by_output)):
            by_weight = np.tensordot(delta, taken, ((1, 2), (1, 2))) + decay * layer.weights
            gradients.append(np.column_stack([by_weight, delta.sum(axis=(1, 2))]).ravel())
            loss += decay / 2 * float((layer.weights**2).sum())
        return loss, np.concatenate(gradients)


def unrolled(
    network: Network, inputs: Reals, goals: Reals, recordings: Sequence[slice]
) -> _Unrolled:
    firsts, stops, continues = np.transpose(
        [(t, it.stop, t > it.start) for it in recordings for t in range(it.start, it.stop, _PIECE)]
    )
    places = firsts + np.arange(_PIECE)[:, None]
    places = np.where(places < stops, places, -1)
    starts = np.zeros((context_size(network), len(firsts)), "f4")
    columns = (np.ascontiguousarray(it.T, "f4") for it in (inputs, goals))
    return _Unrolled(next(columns), next(columns), network.softmax, places, continues, starts)


def fit_through_time(
    starts: Sequence[Network], inputs: Reals, goals: Reals, recordings: Sequence[slice]
) -> tuple[Network, list[float]]:
    whole, history = unrolled(starts[0], inputs, goals, recordings), list[float]()
    with progress("Training", (len(starts) + 1) * _TRIAL_ROUNDS + _ROUNDS) as advance:

        def trained(network: Network, rounds: int) -> Network:
            objective = whole.carried(network)
            for _ in range(rounds):
                network = minimise(network, objective, _DECAY, _STEPS, history.append)
                objective = objective.carried(network)
                advance()
            return network

        def loss(network: Network) -> float:
            outputs = network.forward(with_context(network, inputs, recordings).T)[1][-1]
            return whole.misfit(outputs)[0]

        # A piece is too short for its gradient to lead to a long memory, or always to keep one.
        remembering = with_memories(starts[0], inputs, goals, recordings)
        best = min((trained(start, _TRIAL_ROUNDS) for start in [*starts, *remembering]), key=loss)
        history.clear()
        return min([trained(best, _ROUNDS), best, *remembering], key=loss), history
