"""`--learn auto`: the best rule for the task that also fits the boards."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from neurogen.data.dataset import Dataset
from neurogen.training.options import AUTO, Options

Made = TypeVar("Made")
_FOR_TASKS = {"anomaly": "lms", "cluster": "competitive"}


def rules_for(data: Dataset, options: Options) -> list[str]:
    """The best first. The last takes the least memory."""
    if data.task in _FOR_TASKS:
        return [_FOR_TASKS[data.task]]
    return ["nlms"]


def with_best_rule(
    data: Dataset, options: Options, make: Callable[[Options], Made], fits: Callable[[Made], bool]
) -> Made:
    """Return what `make` gives for the first rule with which it `fits`, or else for the last."""
    if options.learn != AUTO:
        return make(options)
    *better, last = (replace(options, learn=rule) for rule in rules_for(data, options))
    return next(filter(fits, map(make, better)), None) or make(last)
