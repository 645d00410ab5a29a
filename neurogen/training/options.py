"""What the user can ask of training, and which of it goes together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

from neurogen.data.dataset import Dataset
from neurogen.data.names import find_column
from neurogen.errors import InputError
from neurogen.flags import flags, names
from neurogen.limits import FAMILIES, MAX_LAYERS, MAX_NEURONS, MAX_WINDOW, MIN_WINDOW
from neurogen.model.names import check_name
from neurogen.options import Declarations
from neurogen.rules.backprop import Backprop, Delta
from neurogen.rules.least_squares import Solve
from neurogen.rules.madaline import Madaline
from neurogen.rules.perceptron import Perceptron
from neurogen.rules.rule import Rule
from neurogen.rules.widrow_hoff import Lms, Nlms
from neurogen.stages.activations import LINEAR, activation_named
from neurogen.stages.polynomial import count_terms
from neurogen.training.topologies import TOPOLOGIES, Topology

AUTO = "auto"
LIMITS = "max_flash", "max_ram", "max_time"
BY_COLUMN = "resolution", "scale", "range"


@dataclass(frozen=True)
class Options(Declarations):
    """Each field is the command-line option of the same name, which docs/cli.md describes."""

    names_rate: bool | None = None
    """Whether the user gave `rate`, which defaults fill in later. It is found out, not given."""

    def __post_init__(self) -> None:
        if self.names_rate is None:
            object.__setattr__(self, "names_rate", self.rate is not None)
        for name, flag in flags(Declarations).items():
            flag.check(getattr(self, name))
        named = isinstance(self.hidden, str) and self.hidden == "auto"
        if named or (self.topology.own_fit and not len(self.hidden)):
            object.__setattr__(self, "hidden", ())
            object.__setattr__(self, "auto", True)
        added = [self.add_labels] if isinstance(self.add_labels, str) else self.add_labels
        object.__setattr__(self, "add_labels", tuple(names([*map(str, added)])))
        families = names([self.features] if isinstance(self.features, str) else self.features)
        families = [] if families == [AUTO] else families
        implied = ["spectrum"] * bool(self.frame or self.bands)
        object.__setattr__(self, "features", tuple(families or implied))
        if self.add_labels and not self.learn:
            object.__setattr__(self, "learn", AUTO)
        for name, rules in (("rule", _host_rules()), ("learn", [AUTO, *Rule.by_name()])):
            if getattr(self, name) not in (None, *rules):
                raise InputError(f"--{name} must be one of: {', '.join(rules)}.")
        counts = *self.hidden, self.seed, self.epochs or 0, self.patience or 0
        if not all(isinstance(count, Integral) and count >= 0 for count in counts):
            raise InputError("--hidden, --seed, --epochs and --patience take whole numbers.")
        if len(self.hidden) > MAX_LAYERS or not all(0 < n <= MAX_NEURONS for n in self.hidden):
            raise InputError(
                f"--hidden takes up to {MAX_LAYERS} layers of 1 to {MAX_NEURONS} neurons."
            )
        if self.horizon > 1 and not self.lags:
            raise InputError("--horizon is for a forecast. Add --lags.")
        self._check_stream()
        self._check_network()
        if self.learner is None and self.reference_every > 1:
            raise InputError("--reference-every needs a learner. Add --learn auto.")
        if self.adapt == "bias" and (not self.bias or self._has_own_layers):
            raise InputError("--adapt bias needs a model that has a bias.")
        if self.adapt == "bias" and self.learner and self.learner.trains_hidden:
            raise InputError("--adapt bias is for the last layer alone. Use --learn lms or delta.")
        check_name(self.name)

    def _check_network(self) -> None:
        if self.expand > 1 and (self.products or self.feedback or self._has_own_layers):
            raise InputError("--expand does not go with product units, prototypes or a context.")
        if not self.topology.own_fit:
            return
        kind = f"--network {self.network}"
        if self.rule or self.stepwise or self.products or not (self.bias and self.scaled):
            raise InputError(
                f"{kind} has its own way of training. Leave out --rule and its options."
            )
        if self.learner and (self.learner.trains_hidden or self.learner.must_train_on_host):
            raise InputError(f"{kind} goes on learning only in its last layer. Use --learn nlms.")
        most = self.topology.max_neurons // self.copies
        if not self.auto and (len(self.hidden) != 1 or self.hidden[0] > most):
            raise InputError(f"{kind} takes one number for --hidden, from 1 to {most}, or auto.")
        if self.feedback == "output" and self.learner:
            raise InputError("Learning would change what a Jordan network feeds back. Use elman.")
        if self.feedback and (self.lags or self.window):
            raise InputError(f"{kind} keeps its own memory. Leave out --lags and --window.")

    @property
    def topology(self) -> Topology:
        return TOPOLOGIES[self.network]

    @property
    def feedback(self) -> Literal["hidden", "output"] | None:
        return self.topology.feedback

    @property
    def copies(self) -> int:
        """How many times the hidden layer stands in the finished network."""
        return self.members if self.topology.has_members else 1

    @property
    def products(self) -> bool:
        return self.unit == "product"

    @property
    def one_layer_of_sums(self) -> bool:
        return not (self.hidden or self.products)

    def first_layer_inputs(self, columns: int, outputs: int) -> int:
        """The columns with their products, and any context."""
        context = {"hidden": sum(self.hidden), "output": outputs, None: 0}[self.feedback]
        return count_terms(columns, self.expand) + context

    @property
    def window_length(self) -> int | None:
        """None for `--window auto` too."""
        return None if self.window == "auto" else self.window

    def _check_stream(self) -> None:
        if self.sample_rate is not None and not (self.lags or self.window or self.feedback):
            raise InputError("--sample-rate is for a stream: --lags, --window or a memory.")
        if self.window is None:
            if self.hop or self.trigger or self.motion is not None:
                raise InputError("--hop, --trigger and --motion need a --window.")
            if self.features:
                raise InputError("--features, --frame and --bands need a --window.")
        elif self.lags:
            raise InputError("Use --lags or --window, but not both.")
        elif not set(self.features) <= set(FAMILIES):
            raise InputError(f"--features takes auto, or any of: {', '.join(FAMILIES)}.")
        elif (self.frame or self.bands) and "spectrum" not in self.features:
            raise InputError("--frame and --bands are for --features spectrum.")
        elif self.window == "auto":
            if self.hop:
                raise InputError("--hop needs a --window of a fixed length.")
        elif self.window not in range(MIN_WINDOW, MAX_WINDOW + 1):
            raise InputError(
                f"--window must be auto, or lie between {MIN_WINDOW} and {MAX_WINDOW:,}."
            )
        elif self.hop is not None and (self.trigger or not 1 <= self.hop <= self.window):
            raise InputError(
                "--hop must lie between 1 and the --window, and not go with --trigger."
            )

    def refuse(self, *fields: str) -> None:
        if given := [name for name in fields if getattr(self, name)]:
            raise InputError(f"`{given[0]}` works only in training on files, by `neurogen.train`.")

    def for_columns(self, data: Dataset) -> "Options":
        """Return these options with every column under the name that the data has for it."""
        used = data.input_names + ([] if data.labels else data.target_names)
        header = data.header or used

        def renamed(option: str, name: str) -> str:
            if (i := find_column(header, name)) is None or header[i] not in used:
                raise InputError(f"--{option}: {name!r} is not an input or a numeric target.")
            return header[i]

        settings: dict[str, Any] = {
            option: {renamed(option, name): it for name, it in getattr(self, option).items()}
            for option in BY_COLUMN
        }
        return replace(self, **settings)

    @property
    def has_limits(self) -> bool:
        return any(getattr(self, limit) for limit in LIMITS)

    @property
    def stepwise(self) -> bool:
        """Whether an option asks for training pattern by pattern."""
        controls = self.epochs, self.weights, self.trace, self.goal, self.patience, self.shuffle
        return any(control is not None for control in controls)

    @property
    def named_rule(self) -> type[Rule] | None:
        return _host_rules()[self.rule] if self.rule else None

    @property
    def learner(self) -> type[Rule] | None:
        """The rule on the device, named or implied. Until one is chosen, nlms stands for it."""
        if self.learn:
            return Rule.by_name().get(self.learn, Nlms)
        if (named := self.named_rule) and named.has_own_layers:
            return named
        return (Delta if named and named.follows_slope else Lms) if self.adapt == "bias" else None

    @property
    def host_rule(self) -> type[Rule] | None:
        """The rule that trains on the host, named or implied. With None, any means will do."""
        learner = self.learner if self.learn else None
        if self.rule or (learner and learner.must_train_on_host):
            return self.named_rule or learner
        activation = activation_named(self.activation or "linear")
        if not activation.has_slope:
            return Madaline if self.hidden else learner or Perceptron
        if self.hidden:
            return Backprop if self.stepwise or not self.bias else None
        if learner and learner.follows_slope and self.activation:
            return learner
        if self.stepwise:
            return learner or (Lms if activation == LINEAR else Delta)
        return None if self.bias else Solve

    @property
    def _has_own_layers(self) -> bool:
        return any(it and it.has_own_layers for it in (self.named_rule, self.learner))

    def learning(self, rule: type[Rule] | None = None) -> Rule | None:
        """That rule or another, with a placeholder where the rate is still to be chosen."""
        settings = {"rate": self.rate or 0.1, "adapt": self.adapt if self.bias else "weights"}
        rule = self.learner and (rule or self.learner)
        return rule.seeded(self.seed, save=self.save, **settings) if rule else None


def _host_rules() -> dict[str, type[Rule]]:
    return Rule.by_name() | {Solve.called(): Solve}


def check_unsure(percent: int | None, labels: Sequence[str] = ()) -> int | None:
    flags(Declarations)["unsure"].check(percent)
    if percent and "unsure" in labels:
        raise InputError("With --unsure, no class may be called 'unsure'. Rename it.")
    return percent or None
