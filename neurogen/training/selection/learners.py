"""`--learn auto`: the best rule for the task that also fits the boards."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.training.added_labels import check_added_labels
from neurogen.training.options import AUTO, Options

Made = TypeVar("Made")
_FOR_TASKS = {"anomaly": "lms", "cluster": "competitive"}


def rules_for(data: Dataset, options: Options) -> list[str]:
    """The best first."""
    if data.task in _FOR_TASKS:
        return [_FOR_TASKS[data.task]]
    return _for_classes(options) if data.labels else ["nlms"]


def _for_classes(options: Options) -> list[str]:
    """Class means keep the trained network whole, need few samples, and take them in any order.

    But sparse references are there to follow drift, and correcting errors does that sooner.
    """
    if (rule := options.named_rule) and rule.has_own_layers:
        return [rule.kind]
    by_named_rule = replace(options, learn="nlms").host_rule
    if by_named_rule or options.rate or options.adapt != "all" or options.feedback:
        return ["nlms"]
    if options.add_labels:
        return ["means"]
    return ["nlms", "means"] if options.reference_every > 1 else ["means", "nlms"]


def why(spec: ModelSpec, options: Options) -> list[str]:
    """The reason that `--learn auto` had for a classifier's rule, as lines of a summary."""
    if options.learn != AUTO or not (spec.labels and spec.rule) or spec.head.unsupervised:
        return []
    rule, rules = spec.rule.kind, _for_classes(options)
    if rule != rules[0]:
        reason = f"{rules[0]} would not fit"
    elif options.add_labels:
        reason = "an added class is taught by a few samples"
    elif rule == "means":
        reason = "it needs few samples, in any order. For drift, give --reference-every"
    else:
        reason = "sparse references are for drift" if rules[1:] else "the other options need it"
    return [f"--learn auto chose {rule}, since {reason}"]


def with_best_rule(
    data: Dataset, options: Options, make: Callable[[Options], Made], fits: Callable[[Made], bool]
) -> Made:
    """Return what `make` gives for the first rule with which it `fits`, or else for the best."""
    rules = rules_for(data, options) if options.learn == AUTO else []
    best, *others = [replace(options, learn=rule) for rule in rules] or [options]
    check_added_labels(data.labels, best)
    for candidate in [best, *others] * bool(others):
        with suppress(InputError):  # Such as for going over --max-ram.
            if fits(made := make(candidate)):
                return made
    return make(best)
