"""Plots. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Literal, Protocol

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from neurogen.api import Model
from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import INT32, Array, Reals, to_codes, to_reals
from neurogen.ir.function import Function
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Parameter
from neurogen.model.predictions import Predictions
from neurogen.network import Neuron
from neurogen.stages.activations import Tabulated, activation_named


class _Predicts(Protocol):
    def predict(self, X: ArrayLike) -> Array: ...


class _HasHistory(Protocol):
    history_: list[float]


def _axes(ax: Axes | None) -> Axes:
    return ax or pyplot.subplots(layout="constrained")[1]


def decision_boundary(
    model: _Predicts | Neuron, X: ArrayLike, y: ArrayLike, ax: Axes | None = None
) -> Axes:
    """Shade the class that a two-input Classifier or Model gives, under the rows of X and y."""
    rows, labels, ax = np.asarray(X, float), np.asarray(y).astype(str), _axes(ax)
    if rows.shape[1:] != (2,):
        raise InputError("A decision boundary can be drawn only for two inputs.")
    margin = 0.2 * np.ptp(rows, axis=0) + 1e-9
    across, up = np.linspace(rows.min(axis=0) - margin, rows.max(axis=0) + margin, 300).T
    grid: ArrayLike = np.column_stack([axis.ravel() for axis in np.meshgrid(across, up)])
    names = getattr(X, "columns", None)
    if names is not None:
        grid = pd.DataFrame(np.asarray(grid), columns=names)
    answers = np.char.mod("%g", model(grid)) if isinstance(model, Neuron) else model.predict(grid)
    predicted = answers.astype(str).reshape(len(up), len(across))
    for i, label in enumerate(np.unique(np.concatenate([labels, predicted.ravel()]))):
        ax.contourf(across, up, predicted == label, levels=[0.5, 1.5], colors=f"C{i}", alpha=0.25)
        ax.scatter(*rows[labels == label].T, color=f"C{i}", edgecolor="black", label=label)
    x_name, y_name = ("input 1", "input 2") if names is None else names
    ax.set(xlabel=x_name, ylabel=y_name)
    ax.legend(title="class")
    return ax


def learning_curve(estimator: _HasHistory, ax: Axes | None = None) -> Axes:
    """Draw the training loss of a fitted Classifier or Regressor."""
    if not getattr(estimator, "history_", None):
        raise InputError("There is no curve: the estimator is unfitted, or was solved in one go.")
    ax, losses = _axes(ax), estimator.history_
    ax.plot(range(1, len(losses) + 1), losses, marker="o" * (len(losses) < 30))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    by_rule = getattr(estimator, "rule", None)
    ax.set_xlabel("epoch" if by_rule else "step")
    ax.set_ylabel("mean squared error" if by_rule else "loss")
    return ax


def replay(model: Model, data: Dataset, learning: Predictions, ax: Axes | None = None) -> Axes:
    """Draw a running score of the first target, frozen and in what `Model.replay` gave."""
    spec, ax = model.spec, _axes(ax)
    ax.set_xlabel("row")
    if not data.target_names:
        values = learning.values[:, 0] if learning.novelty is None else learning.novelty
        if spec.head.sample_calls:
            ax.plot(data.inputs[:, 0], color="0.7", label="as it came")
            ax.legend()
        classes = values.dtype.kind == "U"
        ax.plot(values, "." if classes else "-")
        ax.set_ylabel("class" if classes else spec.outputs.names[0], parse_math=False)
        return ax
    rows, truths = max(len(data) // 50, min(len(data), 5)), data.targets[:, 0]

    def mean(values: Reals) -> Reals:
        return pd.Series(values).rolling(rows, min_periods=1).mean().to_numpy(float)

    for name, style, answers in (("frozen", "C7--", model.run(data)), ("learning", "C0", learning)):
        score = spec.head.metric.running(answers.values[:, 0], truths, spec.labels, mean)
        ax.plot(score, style, label=name)
    measure = spec.head.metric.heading.format(spec.targets[0])
    ax.set_ylabel(f"{measure}, over {rows:,} rows", parse_math=False)
    ax.legend()
    return ax


def fixed_point_activation(name: str, net: Reals, bits: Literal[8, 16, 32]) -> Reals:
    """Compute an activation as the generated C does, for net inputs within +-127."""
    if bits not in (8, 16, 32):
        raise InputError("Activations have 8, 16 or 32 bits.")
    function, source = activation_named(name), Parameter("net", 1, 24, INT32)
    output = function.apply(source, bits, function.output_frac_bits(bits))
    codes = Interpreter().call(Function("f", (source,), output), to_codes(net, 24)[:, None])
    return to_reals(codes[:, 0], output.frac_bits)


def activation(name: str, bits: Literal[8, 16, 32] = 8, ax: Axes | None = None) -> Axes:
    """Draw an activation such as `sigmoid:2` with its fixed-point version."""
    function, ax = activation_named(name), _axes(ax)
    reach = function.reach if isinstance(function, Tabulated) else 3 * (function.bound or 1)
    net = np.linspace(-1, 1, 4001) * min(reach, 127)
    fixed = fixed_point_activation(name, net, bits)
    worst = np.abs(fixed - function(net)).max()
    ax.plot(net, function(net), linewidth=3, alpha=0.4, label="float")
    label = f"{bits} bits, off by up to {worst:.2g}"
    ax.plot(net, fixed, color="black", linewidth=0.8, label=label)
    ax.set(title=name, xlabel="net input - threshold", ylabel="output")
    ax.legend()
    return ax
