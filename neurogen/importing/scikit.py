"""Read a fitted scikit-learn estimator, with any scalers around it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model as linear
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.validation import check_is_fitted

from neurogen.errors import InputError
from neurogen.fixed import Array, Reals
from neurogen.importing.chain import Chain
from neurogen.importing.source import Source
from neurogen.stages.activations import LINEAR, Relu, Sigmoid, Tanh

_ACTIVATIONS = {"identity": LINEAR, "logistic": Sigmoid(), "tanh": Tanh(), "relu": Relu()}
_CURVED = (linear.PoissonRegressor, linear.GammaRegressor, linear.TweedieRegressor)


def read_estimator(estimator: Any) -> Source:
    title = type(estimator).__name__
    if not isinstance(estimator, BaseEstimator):
        raise _unsupported(title)
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"This {title} is not fitted. Call its fit first.") from None
    steps = _steps(estimator)
    width, names = steps[0].n_features_in_, list(getattr(steps[0], "feature_names_in_", ()))
    chain = _through(Chain.of(width), steps)
    classes = steps[-1].classes_ if is_classifier(steps[-1]) else ()

    if len(classes) == 1:
        raise InputError(f"This {title} has only one class. A classifier needs two or more.")

    def outputs(rows: Reals) -> Array:
        table = pd.DataFrame(rows, columns=names) if names else rows
        answers = np.asarray(estimator.predict(table))
        if len(classes) and answers.ndim > 1:
            raise InputError(f"This {title} is multilabel. A model gives one class for each row.")
        return np.asarray(answers[:, None] == classes) if len(classes) else answers

    return Source(title, chain, outputs, width, names, list(map(str, classes)), bool(len(classes)))


def _unsupported(what: str) -> InputError:
    return InputError(
        f"{what} cannot be imported. neurogen takes MLPs and linear models, alone or in a Pipeline "
        "after StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler or PCA."
    )


def _steps(estimator: Any) -> list[Any]:
    """Open pipelines and searches, down to the estimators that do the work."""
    if isinstance(estimator, Pipeline):
        return [step for _, inner in estimator.steps for step in _steps(inner)]
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    return [] if estimator in (None, "passthrough") else [estimator]


def _through(chain: Chain, steps: list[Any]) -> Chain:
    *transformers, last = steps
    for step in transformers:
        if isinstance(step, PCA):
            chain = chain.scaled(offset=-step.mean_).weighted(step.components_)
            chain = chain.scaled(step.explained_variance_**-0.5 if step.whiten else 1)
        else:
            centre, spread = _scaling(step)
            chain = chain.scaled(1 / spread, -centre / spread)
    return _predicted(chain, last)


def _scaling(step: Any) -> tuple[Reals, Reals]:
    """What a scaler takes away, and what it then divides by."""
    name = type(step).__name__
    if getattr(step, "clip", False):
        raise _unsupported(f"{name}(clip=True)")
    if isinstance(step, StandardScaler):
        centre, spread = step.mean_ if step.with_mean else None, step.scale_
    elif isinstance(step, RobustScaler | MaxAbsScaler):
        centre, spread = getattr(step, "center_", None), step.scale_
    elif isinstance(step, MinMaxScaler):
        centre, spread = -step.min_ / step.scale_, 1 / step.scale_
    else:
        raise _unsupported(name)
    centre, spread = 0 if centre is None else centre, 1 if spread is None else spread
    return np.asarray(centre, float), np.asarray(spread, float)


def _predicted(chain: Chain, model: Any) -> Chain:
    name = type(model).__name__
    if isinstance(model, TransformedTargetRegressor):
        centre, spread = _scaling(model.transformer_)
        return _through(chain, _steps(model.regressor_)).scaled(spread, centre)
    if isinstance(model, MLPClassifier | MLPRegressor):
        if model.out_activation_ == "exp":
            raise _unsupported(f"{name}(loss='poisson')")
        for weights, bias in zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True):
            chain = chain.weighted(weights.T, bias).activated(_ACTIVATIONS[model.activation])
        return chain.weighted(model.coefs_[-1].T, model.intercepts_[-1])
    if not _is_linear(model):
        raise _unsupported(name)
    weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    return chain.weighted(weights, model.intercept_)


def _is_linear(model: Any) -> bool:
    """Weights alone don't say so: a one-against-one SVC has them, and a model with a log link."""
    family = any(kind.__module__.startswith(linear.__name__) for kind in type(model).__mro__)
    others = LinearSVC | LinearSVR | LinearDiscriminantAnalysis
    has_weights = hasattr(model, "coef_") and hasattr(model, "intercept_")
    return (family or isinstance(model, others)) and has_weights and not isinstance(model, _CURVED)
