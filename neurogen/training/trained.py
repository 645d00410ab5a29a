"""A float network with its scaling: the model that fixed point is measured against."""

from dataclasses import dataclass

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.table import as_number
from neurogen.fixed import Array, Reals
from neurogen.model.spec import ModelSpec
from neurogen.networks.activations import ACTIVATIONS
from neurogen.training.holdout import sample
from neurogen.training.network import Network, fit
from neurogen.training.options import Options
from neurogen.training.quantise import Width, quantise
from neurogen.training.scaling import (
    Statistics,
    byte_port,
    probability_port,
    standard_port,
    standardise,
    wild_values,
)

_MEASURED_ROWS = 20_000


@dataclass(frozen=True)
class Trained:
    data: Dataset
    options: Options
    network: Network
    inputs: list[Statistics]
    outputs: list[Statistics]
    """Empty for a classifier."""

    @classmethod
    def on(cls, data: Dataset, options: Options) -> "Trained":
        def describe(names: list[str], values: Reals, keep: Array) -> list[Statistics]:
            return [Statistics.of(n, values[keep[:, i], i], options) for i, n in enumerate(names)]

        tame = ~wild_values(data.inputs, data.input_names, options)
        inputs = describe(data.input_names, data.inputs, tame)
        outputs, targets = [], data.targets
        if not data.labels:
            outputs = describe(data.target_names, targets, np.ones(targets.shape, bool))
            targets = standardise(targets, outputs)
        rows = standardise(_tamed(data.inputs, inputs), inputs)
        activation = ACTIVATIONS[options.activation]
        network = fit(rows, targets, len(data.labels), options.hidden, activation, options.seed)
        return cls(data, options, network, inputs, outputs)

    def predict(self, inputs: Reals) -> Array:
        """Return quantities in the user's units, or a column of class indices."""
        outputs = self.network(standardise(inputs, self.inputs))
        if self.data.labels:
            return np.asarray(outputs.argmax(axis=1, keepdims=True))
        spreads, means = np.transpose([(column.spread, column.mean) for column in self.outputs])
        return np.asarray(outputs * spreads + means)

    def measured_rows(self) -> Dataset:
        return self.data[sample(len(self.data), _MEASURED_ROWS)]

    def to_fixed_point(self, width: Width) -> ModelSpec:
        data, options = self.data, self.options
        missing, bits = as_number(data.missing), width.activations
        if bits == 8:
            inputs = byte_port(self.inputs, width.reach, missing, options)
        else:
            inputs = standard_port(self.inputs, bits, width.reach, missing, options)
        if data.labels:
            outputs = probability_port(data.labels)
        else:
            outputs = standard_port(
                self.outputs, bits, width.reach, missing, options, predicted=True
            )
        rows = standardise(_tamed(self.measured_rows().inputs, self.inputs), self.inputs)
        ports = (inputs, self.inputs), (outputs, self.outputs)
        return ModelSpec(
            name=options.name,
            boards=list(options.boards),
            classes_of=data.target_names[0] if data.labels else None,
            missing_text=data.missing if missing is None else None,
            inputs=inputs,
            outputs=outputs,
            layers=quantise(self.network, rows, width, *ports, learns=bool(options.learning)),
            learning=options.learning,
        )


def _tamed(values: Reals, columns: list[Statistics]) -> Reals:
    """Pull wild values in to about where the board will clamp them."""
    low, high = np.transpose([column.limits(0.25) for column in columns])
    return np.asarray(np.clip(values, low, high))
