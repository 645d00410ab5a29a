"""A graph whose last layer goes on learning. That layer is converted as a dense import is."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.importing.chain import Chain
from neurogen.importing.graph.coding import UNLIMITED
from neurogen.importing.graph.quantising import Coded
from neurogen.importing.graph.source import GraphSource
from neurogen.importing.graph.specs import behind
from neurogen.importing.graph.steps import Convolution, Step
from neurogen.importing.rows import check_varied, with_drawn_classes
from neurogen.importing.units import standardised
from neurogen.limits import MAX_INPUTS, MAX_WEIGHTS
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.rules.means import Means
from neurogen.stages.formats import NARROW
from neurogen.tensors import TensorSpec
from neurogen.training.arrays import input_names
from neurogen.training.class_means import with_class_means, with_unplaced_means
from neurogen.training.options import Options
from neurogen.training.selection.rates import with_rate
from neurogen.training.selection.widths import check_inputs

_PROBES, _MADE_UP_ROWS = 32, 500


def _parted(source: GraphSource) -> tuple[Step, Network]:
    """The steps that stay frozen, and the layer after them. If there is none, one is added."""
    last = source.body if source.classifies else source.last
    frozen, chain = last, Chain.of(last.size)
    if (
        isinstance(last, Convolution)
        and last.is_dense
        and last.limits == UNLIMITED
        and last.inputs[0].inputs
    ):
        frozen, chain = (
            last.inputs[0],
            Chain.of(last.shape[2]).weighted(last.weights[:, 0, 0], last.bias),
        )
    if frozen.size > MAX_INPUTS or frozen.size * chain.size > MAX_WEIGHTS:
        raise InputError(
            f"The last layer of {source.title} has {frozen.size:,} inputs and {chain.size:,} "
            f"outputs. A learner has up to {MAX_INPUTS:,} inputs and {MAX_WEIGHTS:,} weights."
        )
    if not source.classifies:
        return frozen, chain.network()
    (scores,) = source.network.layers
    return frozen, replace(
        source.network, layers=chain.weighted(scores.weights, scores.bias).network().layers
    )


def _made_up(body: Coded, sensors: TensorSpec) -> Reals:
    """Stand-ins for what the graph gives: noise shows roughly where that lies, and how widely.

    It cannot show which outputs matter, so all get the same spread.
    """
    random, coding = np.random.default_rng(0), body.output
    sizes = np.geomspace(2, 64, _PROBES)[:, None]
    noise = body.given.zero + sizes * random.normal(size=(_PROBES, len(sensors.columns)))
    seen = coding.decode(body.run(noise.clip(sensors.low, sensors.high).astype(np.int64)))
    spread = max(np.sqrt(seen.var(axis=0).mean()), coding.scale * (coding.high - coding.low) / 32)
    rows = random.normal(size=(_MADE_UP_ROWS, seen.shape[1]))
    return np.asarray(seen.mean(axis=0) + spread * (rows - rows.mean(axis=0)) / rows.std(axis=0))


def with_learner(
    source: GraphSource,
    quantised: Callable[[Step], Coded],
    sensors: TensorSpec,
    data: Dataset,
    knows_truth: bool,
    options: Options,
) -> ModelSpec:
    assert options.learner
    if options.learner.trains_hidden:
        raise InputError("Only the last layer of such a network can learn. Use --learn auto.")
    if options.learner is Means and not (len(data) or options.add_labels):
        raise InputError("Class means start from a sample. Give --data, or use --learn nlms.")
    frozen, network = _parted(source)
    body = quantised(frozen)
    values = (
        body.output.decode(body.run(sensors.encode(data.inputs)[0]))
        if len(data)
        else _made_up(body, sensors)
    )
    targets = (
        data.targets if len(data) else network.classify(values) if data.labels else network(values)
    )
    features = Dataset(
        input_names(None, frozen.size), data.target_names, values, targets, data.labels
    )
    check_varied(features)
    own = replace(options, range={}, scale={}).for_columns(features)
    if options.learner is Means:
        own = replace(own, learn=None, add_labels=(), reference_every=1)
        spec = behind(body, standardised(network, features, own).to_fixed_point(NARROW), sensors)
        return (
            with_class_means(spec, data, options)
            if len(data)
            else with_unplaced_means(spec, options)
        )
    check_inputs(trained := standardised(network, features, own))
    last = trained.to_fixed_point(NARROW)
    last = with_rate(last, features if knows_truth else with_drawn_classes(trained), own)
    return behind(body, last, sensors)
