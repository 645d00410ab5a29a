"""A float network with its scaling: the model that fixed point is measured against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.subsets import at_most, sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.heads.classifier import Doubting
from neurogen.heads.head import Head
from neurogen.heads.quantities import Quantities
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.quantising.calibration import Statistics, byte_tensor, standard_tensor, standardise
from neurogen.quantising.layers import quantise
from neurogen.quantising.thresholds import keep_decisions
from neurogen.rules.means import Means
from neurogen.stages.formats import Width
from neurogen.stages.polynomial import Polynomial, expand_rows
from neurogen.stages.prototypes import Prototypes
from neurogen.stages.recurrent import Recurrent, context_names
from neurogen.training.class_means import with_class_means
from neurogen.training.fitting.fit import Fit, Patterns
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.fitting.methods import fit
from neurogen.training.fitting.recurrence import MAX_STEPS, context_size, with_context
from neurogen.training.options import Options
from neurogen.training.scaling import describe
from neurogen.training.tasks import task_of

_MEASURED_ROWS, _MEASURED_STEPS, _PROBED_ROWS = 20_000, 2000, 200


@dataclass(frozen=True)
class Trained:
    data: Dataset
    options: Options
    fit: Fit
    inputs: list[Statistics]
    outputs: list[Statistics]
    """Empty for a classifier."""

    @classmethod
    def of(cls, network: Network, data: Dataset, options: Options) -> "Trained":
        """Take a network as it stands."""
        return cls(data, options, Fit(network), *describe(data, network, options))

    @classmethod
    def on(cls, data: Dataset, options: Options, penalty: float | None = None) -> "Trained":
        start = cls.of(untrained(data, options, options.host_rule), data, options)
        if own_fit := task_of(data).own_fit:
            return replace(start, fit=Fit(own_fit(_clipped(data, start.inputs))))
        activation = start.network.activations[-1]
        for column in start.outputs:
            if (activation.bound and max(column.high, -column.low) > activation.bound) or (
                activation.never_negative and column.low < 0
            ):
                raise InputError(
                    f"A {activation} neuron cannot reach {column.name!r}, which runs from "
                    f"{column.low:g} to {column.high:g}. Use a linear one, or a hidden layer."
                )
        taught = at_most(data, MAX_STEPS) if options.feedback else data.to_fit()
        rows = expand_rows(_clipped(taught, start.inputs), options.expand)
        return replace(start, fit=fit(start.patterns(rows, taught), taught, options, penalty))

    def patterns(self, rows: Reals, data: Dataset) -> Patterns:
        """Give what the first layer gets of `data` its goals."""
        targets, recordings = data.targets, data.recordings()
        if data.labels:
            return Patterns(rows, self.network.goals(targets), targets[:, 0], recordings)
        return Patterns(rows, standardise(targets, self.outputs), None, recordings)

    def with_options(self, options: Options) -> "Trained":
        """Return the same network, to be converted for other ranges or another learner."""
        if learner := options.learner:
            learner.check_network(self.network.activations, self.network.classifier)
            if not isinstance(self.network.layers[-1], learner.trains):
                raise InputError(
                    "Only a model of prototypes learns by prototype, and by nothing else."
                )
        inputs, outputs = (
            [replace(c, declared=options.range.get(c.name, c.declared)) for c in columns]
            for columns in (self.inputs, self.outputs)
        )
        return Trained(self.data, options, self.fit, inputs, outputs)

    @property
    def network(self) -> Network:
        return self.fit.network

    def seen(self, rows: Reals, recordings: Sequence[slice] = ()) -> Reals:
        """What the first layer makes of standardised rows: with their terms, or their context."""
        if self.network.feedback:
            return with_context(self.network, rows, recordings or [slice(0, len(rows))])
        return expand_rows(rows, self.options.expand)

    def predict(
        self, inputs: Reals, recordings: Sequence[slice] = (), head: Head | None = None
    ) -> Array:
        """Return quantities in the user's units, or a column of classes, as sure as `head` asks."""
        rows = self.seen(standardise(inputs, self.inputs), recordings)
        if isinstance(head, Doubting) and head.unsure:
            outputs = head.float_outputs(self.network(rows).T).T
            return head.doubted(outputs, self.network.classify(rows))
        if self.data.labels:
            return self.network.classify(rows)
        units, origins = np.transpose([(column.unit, column.origin) for column in self.outputs])
        return np.asarray(self.network(rows) * units + origins)

    def measured_rows(self) -> Dataset:
        if self.network.feedback:
            return at_most(self.data, _MEASURED_STEPS)
        return self.data[sample(len(self.data), _MEASURED_ROWS)]

    def _probes(self, data: Dataset, sensors: Sequence[Statistics]) -> Reals:
        """Rows moved as far as their sensors may go: one sensor at a time, and all together."""
        rows = data.inputs[sample(len(data), _PROBED_ROWS)]
        ends = np.transpose([column.limits(0) for column in sensors])
        moves = ends - np.transpose([(column.low, column.high) for column in sensors])
        alone = np.resize(rows, (len(sensors),) * 2)
        singly = [np.where(np.eye(len(sensors)), end, alone) for end in ends]
        return np.vstack([*singly, *(rows + move for move in moves)]).clip(ends[0], ends[1])

    def _reaching(self, probes: Reals | None, spreads: float) -> list[Statistics]:
        """The outputs, with room for the answers to those."""
        if probes is None or not self.outputs:
            return self.outputs
        given = self.predict(probes)
        return [
            replace(column, plausible=(own.min(), own.max())).stretched(spreads)
            for column, own in zip(self.outputs, given.T, strict=True)
        ]

    def to_fixed_point(self, width: Width) -> ModelSpec:
        if self.options.learner is not Means:
            return self._quantised(width, self.options)
        if self.options.rate or self.options.adapt != "all" or self.network.feedback:
            raise InputError("means takes no --rate, --adapt or context. Use --learn nlms.")
        frozen = replace(self.options, learn=None, add_labels=(), reference_every=1)
        return with_class_means(self._quantised(width, frozen), self.data, self.options)

    def _quantised(self, width: Width, options: Options) -> ModelSpec:
        data, network = self.data, self.network
        bits, last, feedback = width.activations, network.layers[-1], network.feedback
        fed_back = context_names(context_size(network) if feedback else 0)
        sensors = [column.stretched(width.stretch) for column in self.inputs]
        measured = self.measured_rows()
        probes = self._probes(measured, sensors) if width.stretch else None
        quantities = self._reaching(probes, width.stretch)
        columns = [*sensors, *(Statistics.spanning(name, -2, 2) for name in fed_back)]
        if bits == 8:
            inputs = byte_tensor(columns, width.reach, options)
        else:
            inputs = standard_tensor(columns, bits, width.reach, options)
        rule = options.learning(task_of(data).rule)
        if data.labels:
            kind = rule.classifier if rule and rule.must_train_on_host else network.classifier
            head: Head = kind.quantise(data.target_names[0], data.labels, last)
        else:
            outputs = standard_tensor(quantities, bits, width.reach, options, predicted=True)
            head = Quantities(outputs=outputs)
        rows = self.seen(_clipped(measured, self.inputs), measured.recordings())
        far = rows[:0] if probes is None or options.learner else standardise(probes, sensors)
        tensors, count = ((inputs, columns), (head.outputs, self.outputs)), len(data.input_names)
        terms = [Polynomial(degree=options.expand)] if options.expand > 1 else []
        layers = quantise(network, rows, width, *tensors, rule, far)
        if options.names_rate and isinstance(points := layers[-1], Prototypes):
            layers[-1] = points.unscreened  # As in the textbooks.
        spec = ModelSpec(
            name=options.name,
            boards=list(options.boards),
            unnamed_columns=data.unnamed_columns,
            sensors=inputs.first(data.input_names) if fed_back else inputs,
            frontend=feedback and Recurrent(feedback=feedback, context=inputs.columns[count:]),
            layers=[*terms, *layers],
            head=head,
            rule=rule,
        )
        spec = task_of(data).finished(spec, options)
        return keep_decisions(spec, network, rows, measured.inputs)


def _clipped(data: Dataset, columns: list[Statistics]) -> Reals:
    """Standardise the inputs, with outliers pulled in to about where the board will clamp them."""
    low, high = np.transpose([column.limits(0.25) for column in columns])
    return standardise(np.clip(data.inputs, low, high), columns)
