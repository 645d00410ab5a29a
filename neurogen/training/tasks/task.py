"""What every task does. As it stands, this one learns the true answers that the rows come with."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.model.spec import ModelSpec
from neurogen.network import Network
from neurogen.rules.rule import Rule
from neurogen.training.options import Options


class Task:
    smaller = "Cut --hidden"
    min_rows = 0
    """That it can train on."""
    holds_out = True
    """Whether rows that it has not seen can test it."""
    has_answers = True
    one_class = False
    rule: type[Rule] | None = None
    """What learns on the device, in place of the rule that `--learn` names."""
    own_fit: Callable[[Reals], Network] | None = None
    """Of standardised rows."""

    def options(self, data: Dataset, options: Options) -> Options:
        """Refuse options that it has no use for, and fill in those that it implies."""
        if options.clusters:
            raise InputError(
                "--clusters finds its own classes, so takes no --target or other --task."
            )
        return options

    def check_test_file(self, data: Dataset) -> None:
        """Refuse one if it has no use for it."""

    def labelled(self, data: Dataset, options: Options) -> Dataset:
        return data

    def finished(self, spec: ModelSpec, options: Options) -> ModelSpec:
        """Add the settings that are its own to a model in fixed point."""
        return spec

    def count_weights(self, data: Dataset, options: Options) -> int:
        outputs = len(data.labels or data.target_names)
        inputs = options.first_layer_inputs(len(data.input_names), outputs)
        hidden = [size * options.copies for size in options.hidden]
        return options.topology.count_weights(inputs, hidden, outputs)

    def doubts(self, data: Dataset) -> list[str]:
        """What may not be meant in the true answers."""
        if data.labels and len(data) >= 50:
            counts = np.bincount(data.targets[:, 0].astype(int))
            if rare := [repr(data.labels[i]) for i in np.flatnonzero(counts <= 2)[:9]]:
                return [f"Classes with only a row or two may be slips: {', '.join(rare)}."]
        return []


class Unsupervised(Task):
    has_answers = False

    def check_test_file(self, data: Dataset) -> None:
        raise InputError(f"--task {data.task} takes no --test. Try other files with `predict`.")

    def doubts(self, data: Dataset) -> list[str]:
        return []

    def _for_its_model(self, data: Dataset, options: Options, *, suited: bool) -> Options:
        special = options.hidden or options.activation or options.stepwise or options.expand > 1
        usual = options.bias and not (options.products or options.topology.own_fit)
        if special or not (usual and suited):
            raise InputError(
                f"--task {data.task} has one kind of model. Leave out --hidden and such."
            )
        return replace(options, auto=False)
