"""scikit-learn estimators. They compute in floats; `to_model` gives what a board computes."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from inspect import Parameter, Signature
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from neurogen.api import Model, model_of
from neurogen.data.dataset import Dataset
from neurogen.data.subsets import sample
from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.flags import flags
from neurogen.network import Network, TraceStep
from neurogen.options import ESTIMATOR
from neurogen.quantising.calibration import standardise
from neurogen.rules.least_squares import Solve
from neurogen.training.arrays import input_names, target_names
from neurogen.training.checks import both_bits, check_network
from neurogen.training.evaluation.folds import in_time_order
from neurogen.training.fitting.initialisation import untrained
from neurogen.training.fitting.methods import fit_further
from neurogen.training.options import Options
from neurogen.training.selection.sizes import compare, sizes_to_try, winner
from neurogen.training.trained import Trained

_KEPT_ROWS = 5000
_DEFAULTS = {name: it.default for name, it in flags(Options, ESTIMATOR).items()}
_DEFAULTS |= {"hidden": 0, "trace": False}
_KINDS = dict.fromkeys(["self", "hidden"], Parameter.POSITIONAL_OR_KEYWORD)
_SIGNATURE = Signature(
    [
        Parameter(name, _KINDS.get(name, Parameter.KEYWORD_ONLY), default=default)
        for name, default in ({"self": Parameter.empty} | _DEFAULTS).items()
    ]
)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Parameters are the training options of the same names, which docs/cli.md describes.

    After fitting: `network_` is the float network, which sees standardised values unless
    `scaled=False`; `weights_` and `thresholds_` have an array per layer; `history_` is the
    training loss over time; and with `trace=True`, `trace_` holds every step of a named rule.
    """

    hidden: int | Sequence[int] | Literal["auto"]
    trace: bool

    def __init__(self, hidden: int | Sequence[int] | Literal["auto"] = 0, **options: Any) -> None:
        _SIGNATURE.bind(self, hidden, **options)  # To refuse any other name.
        self.__dict__.update(_DEFAULTS | options, hidden=hidden)

    vars(__init__)["__signature__"] = _SIGNATURE  # scikit-learn finds the parameters there.

    def _options(self) -> Options:
        sizes = [size for size in np.atleast_1d(self.hidden).tolist() if size]
        hidden = self.hidden if isinstance(self.hidden, str) else sizes
        trace = self.trace_.append if self.trace else None
        return Options(**self.get_params() | {"hidden": hidden, "trace": trace})

    def _dataset(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> Dataset:
        raise NotImplementedError

    def _named(self, rows: Reals, targets: Array, y: object, labels: Sequence[str] = ()) -> Dataset:
        inputs = getattr(self, "feature_names_in_", input_names(rows, rows.shape[1]))
        targets = targets.reshape(len(rows), -1).astype(float)
        return Dataset(list(inputs), target_names(y, targets.shape[1]), rows, targets, list(labels))

    def _keep(self, trained: Trained) -> Self:
        """Hold on to enough rows to choose fixed-point formats by."""
        kept = sample(len(trained.data), _KEPT_ROWS)
        data = trained.data[slice(_KEPT_ROWS) if trained.network.feedback else kept]
        self._trained = replace(trained, data=data, options=replace(trained.options, trace=None))
        self.network_: Network = trained.network
        self.weights_ = [layer.weights for layer in trained.network.layers]
        self.thresholds_ = [0 - layer.bias for layer in trained.network.layers]
        self.history_ = trained.fit.history
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train from the start. A rule that fails to separate the classes gives a warning."""
        self.trace_: list[TraceStep] = []
        self.__dict__.pop("classes_", None)
        with threadpool_limits(1):
            data, options = self._dataset(X, y, first=True), self._options()
            hidden, *others = sizes_to_try(options)
            if others and (found := compare(data, options, None, in_time_order(data, options))):
                hidden = winner(found, bool(data.labels))[0].hidden
            trained = Trained.on(data, replace(options, hidden=hidden, auto=False))
        for warning in trained.fit.warnings:
            warnings.warn(warning, ConvergenceWarning, stacklevel=2)
        return self._keep(trained)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from these rows once, in order. The first call sets the scaling."""
        first = not hasattr(self, "_trained")
        self.trace_ = [] if first else self.trace_
        data, options = self._dataset(X, y, first=first), self._options()
        rule = options.host_rule
        if rule is Solve or options.products or options.topology.own_fit or options.auto:
            raise InputError("partial_fit needs a rule that takes one row at a time, such as lms.")
        if first:
            old = Trained.of(untrained(data, options, rule), data, options)
        else:
            old = self._trained
            inputs = np.vstack([old.data.inputs, data.inputs])
            targets = np.vstack([old.data.targets, data.targets])
            old = replace(old, data=replace(data, inputs=inputs, targets=targets))
        patterns = old.patterns(old.seen(standardise(data.inputs, old.inputs)), data)
        return self._keep(replace(old, fit=fit_further(old.fit, patterns, options)))

    def _rows(self, X: ArrayLike) -> Reals:
        check_is_fitted(self)
        rows: Reals = validate_data(self, X, reset=False, dtype=np.float64)
        return rows

    def to_model(self, name: str = "model", **options: Any) -> Model:
        """Convert to fixed point. `options` are those of `Options`, such as `learn` and `rate`."""
        check_is_fitted(self)
        if training := set(options) & set(self.get_params()) - {"rate"}:
            raise InputError(f"`{training.pop()}` is for training. Set it on the estimator.")
        trained = self._trained
        check_network(trained.network, f"This {type(self).__name__}")
        options = {"name": name, "rate": None} | options
        return model_of(replace(trained, options=replace(trained.options, **options)))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    __doc__ = f"A neuron or a dense network that predicts classes.\n\n    {_Estimator.__doc__}"

    def _dataset(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> Dataset:
        rows, labels = validate_data(self, X, y, reset=first, dtype=np.float64)
        check_classification_targets(labels)
        found = np.unique(labels)
        if found.dtype.kind in "iu":
            found = np.array(both_bits(found.astype(str).tolist(), self._options())).astype(int)
        self.classes_: Array = getattr(self, "classes_", found)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. Give two or more, or partial_fit's `classes`.")
        if not np.isin(labels, self.classes_).all():
            raise InputError(f"y has a label that is not one of the classes, {self.classes_}.")
        names = [str(label) for label in self.classes_]
        return self._named(rows, np.searchsorted(self.classes_, labels), y, names)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from these rows once, in order. The first call sets the scaling and the classes."""
        if classes is not None and not hasattr(self, "_trained"):
            self.classes_ = np.unique(classes)
        return super().partial_fit(X, y)

    def predict(self, X: ArrayLike) -> Array:
        rows = self._rows(X)
        return np.asarray(self.classes_[self._trained.predict(rows)[:, 0]])

    def predict_proba(self, X: ArrayLike) -> Reals:
        """Softmax of each class's logits. After a named rule it ranks, but is uncalibrated."""
        rows = self._rows(X)
        logits = self.network_.logits(self._trained.seen(standardise(rows, self._trained.inputs)))
        if logits.shape[1] == 1:
            logits = np.column_stack([np.zeros(len(rows)), logits])
        return np.asarray(softmax(logits, axis=1))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = f"A neuron or a dense network that predicts quantities.\n\n    {_Estimator.__doc__}"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _dataset(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> Dataset:
        rows, targets = validate_data(
            self, X, y, reset=first, dtype=np.float64, multi_output=True, y_numeric=True
        )
        self._flat = targets.ndim == 1
        return self._named(rows, targets, y)

    def predict(self, X: ArrayLike) -> Reals:
        rows = self._rows(X)
        values = self._trained.predict(rows)
        return values[:, 0] if self._flat else values
