"""Elman and Jordan networks, trained by backpropagation through time.

Each recording is cut into pieces that run side by side. A piece starts from the context in which
the one before it ended, as of the last round, so a memory can outlast any number of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.fixed import Array, Reals
from neurogen.network import Network
from neurogen.options import Declarations
from neurogen.progress import progress
from neurogen.stages.recurrent import unroll
from neurogen.training.fitting.descent import Objective, backpropagate, minimise, penalised
from neurogen.training.fitting.fit import Fit, Patterns, Start
from neurogen.training.fitting.memories import with_memories

_PIECE, MAX_STEPS = 24, 20_000
_STARTS, _TRIAL_ROUNDS, _ROUNDS, _STEPS, _DECAY = 3, 2, 8, 20, 0.3
_Step = tuple[list[Array], list[Array], Array]


def _step(network: Network, z: Array, context: Array) -> _Step:
    """Return what `Network.forward` does, and the next context. A column is a case."""
    nets, values = network.forward(np.concatenate([z, context]))
    if network.feedback == "hidden":
        return nets, values, values[1]
    return nets, values, network.classifier.float_outputs(values[2])


def context_size(network: Network) -> int:
    return len(network.layers[network.feedback == "output"].bias)


def with_context(network: Network, rows: Reals, recordings: Sequence[slice]) -> Reals:
    """Add to each row what the network remembers when it arrives."""
    channels = rows.shape[1]

    def context_of(inputs: Array) -> Array:
        return _step(network, inputs.T[:channels], inputs.T[channels:])[-1].T

    return np.vstack([unroll(rows[it], context_size(network), context_of) for it in recordings])


@dataclass(frozen=True)
class _Unrolled(Objective):
    """`inputs` and `targets` have a column for each row of the log."""

    places: Array
    """Which row each piece has at each time, or -1 after its end."""
    continues: Array
    """Whether each piece follows on from the one before."""
    starts: Array

    def _run(self, network: Network) -> list[_Step]:
        steps = list[_Step]()
        for z in self.inputs.take(self.places, axis=1).swapaxes(0, 1):
            steps.append(_step(network, z, steps[-1][-1] if steps else self.starts))
        return steps

    def carried(self, network: Network) -> "_Unrolled":
        objective = self
        for _ in range(3):
            starts = np.roll(objective._run(network)[-1][-1], 1, axis=1) * self.continues
            objective = replace(self, starts=starts.astype("f4"))
        return objective

    def loss_and_gradient(self, network: Network, decay: float) -> tuple[float, Array]:
        steps, real = self._run(network), self.places.T >= 0
        *inputs, y = (np.stack(it, axis=1) for it in zip(*(it[1] for it in steps), strict=True))
        errors, later, deltas = np.zeros_like(y), np.zeros_like(self.starts), []
        loss, errors.swapaxes(1, 2)[:, real] = self.misfit(y.swapaxes(1, 2)[:, real])
        to_context = network.layers[0].weights[:, len(self.inputs) :].T
        for t, (nets, values, context) in reversed(list(enumerate(steps))):
            if network.feedback == "hidden":
                deltas.append(backpropagate(network, nets, values, errors[:, t], later))
            else:
                later = network.classifier.float_gradient(context, later)
                deltas.append(backpropagate(network, nets, values, errors[:, t] + later))
            later = to_context @ deltas[-1][0]
        by_layer = [np.hstack(it) for it in zip(*deltas[::-1], strict=True)]
        return penalised(network, [x.reshape(len(x), -1) for x in inputs], by_layer, loss, decay)


def unrolled(network: Network, patterns: Patterns) -> _Unrolled:
    recordings = patterns.recordings
    firsts, stops, continues = np.transpose(
        [(t, it.stop, t > it.start) for it in recordings for t in range(it.start, it.stop, _PIECE)]
    )
    places = firsts + np.arange(_PIECE)[:, None]
    places = np.where(places < stops, places, -1)
    starts = np.zeros((context_size(network), len(firsts)), "f4")
    return _Unrolled.of(patterns, places, continues, starts)


def fit_through_time(start: Start, patterns: Patterns, options: Declarations) -> Fit:
    starts = [start(number) for number in range(_STARTS)]
    whole, history = unrolled(starts[0], patterns), list[float]()
    with progress("Training", (len(starts) + 1) * _TRIAL_ROUNDS + _ROUNDS) as advance:

        def trained(network: Network, rounds: int) -> Network:
            objective = whole.carried(network)
            for _ in range(rounds):
                network = minimise(network, objective, _DECAY, _STEPS, history.append)
                objective = objective.carried(network)
                advance()
            return network

        def loss(network: Network) -> float:
            rows = with_context(network, patterns.inputs, patterns.recordings)
            return whole.misfit(network.forward(rows.T)[1][-1])[0]

        # A piece is too short for its gradient to lead to a long memory, or always to keep one.
        remembering = with_memories(starts[0], patterns)
        best = min((trained(it, _TRIAL_ROUNDS) for it in [*starts, *remembering]), key=loss)
        history.clear()
        return Fit(min([trained(best, _ROUNDS), best, *remembering], key=loss), history)
