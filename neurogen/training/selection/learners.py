"""`--learn auto`: the best rule for the task that also fits the boards."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.model.spec import ModelSpec
from neurogen.training.added_labels import check_added_labels
from neurogen.training.options import AUTO, Options

Made = TypeVar("Made")
_FOR_TASKS = {"anomaly": "lms", "cluster": "competitive"}
_REASONS = {
    "rls": "it needs the fewest references, and finds its own pace",
    "means": "it needs few samples, in any order. For drift, give --reference-every",
    "nlms": "it follows drift soonest when references are rare",
}


def rules_for(data: Dataset, options: Options) -> list[str]:
    """The best first."""
    if data.task in _FOR_TASKS:
        return [_FOR_TASKS[data.task]]
    if data.labels and not len(data) and not options.add_labels:
        return ["nlms"]  # Class means start from the rows of each class.
    return _for_classes(options) if data.labels else for_quantities(options)


def for_quantities(options: Options) -> list[str]:
    """rls needs the fewest references, but its state grows with the square of its inputs."""
    by_epochs = options.stepwise and options.epochs != 0
    return ["nlms"] if options.rate or by_epochs else ["rls", "nlms"]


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


def why(spec: ModelSpec, options: Options, has_data: bool = True) -> list[str]:
    """The reason that `--learn auto` had for its rule, as lines of a summary."""
    if options.learn != AUTO or not spec.rule or spec.head.unsupervised:
        return []
    rule, rules = spec.rule.kind, (_for_classes if spec.labels else for_quantities)(options)
    if not has_data and rule != "means" and spec.labels:
        reason = "class means would need --data"
    elif rule != rules[0]:
        reason = f"{rules[0]} would not fit"
    elif options.add_labels:
        reason = "an added class is taught by a few samples"
    elif rule == "rls" and spec.learns_late:
        reason = "it needs the fewest references"
    else:
        reason = _REASONS[rule] if rules[1:] else "the other options need it"
    return [f"--learn auto chose {rule}, since {reason}"]


def with_best_rule(
    data: Dataset, options: Options, make: Callable[[Options], Made], fits: Callable[[Made], bool]
) -> Made:
    rules = rules_for(data, options) if options.learn == AUTO else []
    candidates = [replace(options, learn=rule) for rule in rules] or [options]
    check_added_labels(data.labels, candidates[0])
    return first_that_fits(candidates, make, fits)


def first_that_fits(
    candidates: Sequence[Options], make: Callable[[Options], Made], fits: Callable[[Made], bool]
) -> Made:
    """If none does, return the first that can be made, since it may be for a larger board."""
    if len(candidates) == 1:
        return make(candidates[0])
    made, refusals = [], []
    for candidate in candidates:
        try:
            made.append(make(candidate))
        except InputError as error:  # Such as for going over --max-ram.
            refusals.append(error)
            continue
        if fits(made[-1]):
            return made[-1]
    if not made:
        raise refusals[-1]
    return made[0]
