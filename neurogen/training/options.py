"""What the user can ask of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Literal, TypeVar, get_args

from numpy.typing import ArrayLike

from neurogen.data.dataset import Dataset
from neurogen.data.names import find_column
from neurogen.errors import InputError
from neurogen.fixed import Reals
from neurogen.heads.head import MAX_CLASSES
from neurogen.model.streams import MAX_LAGS, MAX_WINDOW, MIN_WINDOW
from neurogen.rules.rate import MAX_RATE, MIN_RATE
from neurogen.rules.rule import BY_DISTANCE, THROUGH_EVERY_LAYER, DeviceRule, Learning
from neurogen.stages.polynomial import MAX_DEGREE, count_terms

T = TypeVar("T")
MAX_INPUTS, MAX_NEURONS, MAX_LAYERS, MAX_WEIGHTS = 4096, 1024, 8, 500_000
MAX_VALUES, MAX_CASCADED = 200_000_000, 32
LIMITS = "max_flash", "max_ram", "max_time"

HostRule = Literal[DeviceRule, "solve"]
Kind = Literal["dense", "cascade", "ensemble", "elman", "jordan"]


@dataclass(frozen=True)
class TraceStep:
    """One pattern of training by a rule. Weights are in the order of `Options.weights`."""

    epoch: int
    row: int
    output: Reals
    error: Reals
    change: Reals
    weights: Reals


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of the same name, which docs/cli.md describes."""

    name: str = "model"
    hidden: Sequence[int] = ()
    auto: bool = False
    """Choose `hidden`, as `hidden="auto"` also asks."""
    network: Kind = "dense"
    members: int = 5
    expand: int = 1
    clusters: int | None = None
    activation: str | None = None
    unit: Literal["sum", "product"] = "sum"
    lags: int = 0
    window: int | None = None
    hop: int | None = None
    trigger: bool = False
    motion: float | None = None
    sample_rate: float | None = None
    unsure: int | None = None
    seed: int = 0
    rule: HostRule | None = None
    weights: ArrayLike | None = None
    bias: bool = True
    scaled: bool = True
    epochs: int | None = None
    goal: float | None = None
    patience: int | None = None
    shuffle: bool | None = None
    trace: Callable[[TraceStep], None] | None = None
    learn: DeviceRule | None = None
    rate: float | None = None
    adapt: Literal["all", "bias"] = "all"
    reference_every: int = 1
    boards: Sequence[str] = ()
    max_flash: float | None = None
    max_ram: float | None = None
    max_time: float | None = None
    resolution: Mapping[str, float] = field(default_factory=dict)
    scale: Mapping[str, float] = field(default_factory=dict)
    range: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    save: bool = True
    """False is `--no-save`."""

    def __post_init__(self) -> None:
        named = isinstance(self.hidden, str) and self.hidden == "auto"
        if named or (self.network != "dense" and not len(self.hidden)):
            object.__setattr__(self, "hidden", ())
            object.__setattr__(self, "auto", True)
        for option, value, choices in (
            ("--network", self.network, get_args(Kind)),
            ("--rule", self.rule, get_args(HostRule)),
            ("--learn", self.learn, get_args(DeviceRule)),
            ("--unit", self.unit, ("sum", "product")),
        ):
            if value not in (None, *choices):
                raise InputError(f"{option} must be one of: {', '.join(choices)}.")
        counts = *self.hidden, self.seed, self.epochs or 0, self.patience or 0
        if not all(isinstance(count, Integral) and count >= 0 for count in counts):
            raise InputError("--hidden, --seed, --epochs and --patience take whole numbers.")
        if len(self.hidden) > MAX_LAYERS or not all(0 < n <= MAX_NEURONS for n in self.hidden):
            raise InputError(
                f"--hidden takes up to {MAX_LAYERS} layers of 1 to {MAX_NEURONS} neurons."
            )
        self._check_stream()
        self._check_network()
        check_unsure(self.unsure)
        if self.rate is not None:
            check_rate(self.rate)
        if self.learning is None and self.reference_every > 1:
            raise InputError("--reference-every needs a learner. Add --learn nlms.")
        if self.adapt == "bias" and (not self.bias or {self.learn, self.rule} & {*BY_DISTANCE}):
            raise InputError("--adapt bias needs a model that has a bias.")
        if self.adapt == "bias" and self.learn in THROUGH_EVERY_LAYER:
            raise InputError("--adapt bias is for the last layer alone. Use --learn lms or delta.")

    def _check_network(self) -> None:
        for option, value, least, most in (
            ("--expand", self.expand, 1, MAX_DEGREE),
            ("--members", self.members, 2, 64),
            ("--clusters", 2 if self.clusters is None else self.clusters, 2, MAX_CLASSES),
        ):
            if value not in range(least, most + 1):
                raise InputError(f"{option} must be a whole number from {least} to {most}.")
        by_distance = {self.rule, self.learn} & {*BY_DISTANCE}
        if self.expand > 1 and (self.unit != "sum" or self.feedback or by_distance):
            raise InputError("--expand does not go with product units, prototypes or a context.")
        if self.network == "dense":
            return
        kind = f"--network {self.network}"
        if self.rule or self.stepwise or self.unit != "sum" or not (self.bias and self.scaled):
            raise InputError(
                f"{kind} has its own way of training. Leave out --rule and its options."
            )
        if self.learn in (*THROUGH_EVERY_LAYER, *BY_DISTANCE):
            raise InputError(f"{kind} goes on learning only in its last layer. Use --learn nlms.")
        most = {"cascade": MAX_CASCADED, "ensemble": MAX_NEURONS // self.members}.get(
            self.network, 64
        )
        if not self.auto and (len(self.hidden) != 1 or self.hidden[0] > most):
            raise InputError(f"{kind} takes one number for --hidden, from 1 to {most}, or auto.")
        if self.network == "jordan" and self.learning:
            raise InputError("Learning would change what a Jordan network feeds back. Use elman.")
        if self.feedback and (self.lags or self.window):
            raise InputError(f"{kind} keeps its own memory. Leave out --lags and --window.")

    @property
    def feedback(self) -> Literal["hidden", "output"] | None:
        return (
            "hidden" if self.network == "elman" else "output" if self.network == "jordan" else None
        )

    def first_layer_inputs(self, columns: int, outputs: int) -> int:
        """The columns with their products, and any context."""
        context = {"hidden": sum(self.hidden), "output": outputs, None: 0}[self.feedback]
        return count_terms(columns, self.expand) + context

    def _check_stream(self) -> None:
        if not 0 <= self.lags <= MAX_LAGS:
            raise InputError(f"--lags must lie between 0 and {MAX_LAGS:,}.")
        if self.sample_rate is not None and not (self.lags or self.window or self.feedback):
            raise InputError("--sample-rate is for a stream: --lags, --window or a memory.")
        if self.sample_rate is not None and not 0 < self.sample_rate <= 1e9:
            raise InputError("--sample-rate is a number of samples a second, above zero.")
        if self.window is None:
            if self.hop or self.trigger or self.motion is not None:
                raise InputError("--hop, --trigger and --motion need a --window.")
        elif self.lags:
            raise InputError("Use --lags or --window, but not both.")
        elif not MIN_WINDOW <= self.window <= MAX_WINDOW:
            raise InputError(f"--window must lie between {MIN_WINDOW} and {MAX_WINDOW:,}.")
        elif self.hop is not None and (self.trigger or not 1 <= self.hop <= self.window):
            raise InputError(
                "--hop must lie between 1 and the --window, and not go with --trigger."
            )
        elif not 0 <= (self.motion or 0) <= 1:
            raise InputError("--motion is a share of the training data's, from 0 to 1.")

    def refuse(self, *fields: str) -> None:
        if given := [name for name in fields if getattr(self, name)]:
            raise InputError(f"`{given[0]}` works only in training on files, by `neurogen.train`.")

    def for_columns(self, data: Dataset) -> "Options":
        """Return these options with every column under the name that the data has for it."""
        used = data.input_names + ([] if data.labels else data.target_names)
        header = data.header or used

        def renamed(option: str, settings: Mapping[str, T]) -> dict[str, T]:
            found = {name: find_column(header, name) for name in settings}
            for name, i in found.items():
                if i is None or header[i] not in used:
                    raise InputError(f"{option}: {name!r} is not an input or a numeric target.")
            return {header[i]: settings[name] for name, i in found.items() if i is not None}

        return replace(
            self,
            resolution=renamed("--resolution", self.resolution),
            scale=renamed("--scale", self.scale),
            range=renamed("--range", self.range),
        )

    @property
    def stepwise(self) -> bool:
        """Whether an option asks for training pattern by pattern."""
        controls = self.epochs, self.weights, self.trace, self.goal, self.patience, self.shuffle
        return any(control is not None for control in controls)

    @property
    def learning(self) -> Learning | None:
        """The learner, with a placeholder rate where the rate is still to be chosen."""
        rule = self.learn
        if rule is None and self.rule in ("prototype", "competitive"):
            rule = self.rule
        elif rule is None and self.adapt == "bias":
            rule = "delta" if self.rule in ("delta", "backprop") else "lms"
        adapt = self.adapt if self.bias else "weights"
        seed = self.seed if rule == "reward" else None
        if rule is None:
            return None
        save: Literal[False] | None = None if self.save else False
        return Learning(rule=rule, rate=self.rate or 0.1, adapt=adapt, seed=seed, save=save)


def check_rate(rate: float) -> float:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"--rate must lie between {MIN_RATE:g} and {MAX_RATE:g}.")
    return rate


def check_unsure(percent: int | None, labels: Sequence[str] = ()) -> int | None:
    if percent not in (None, *range(101)):
        raise InputError("--unsure is a whole percentage, from 0 to 100.")
    if percent and "unsure" in labels:
        raise InputError("With --unsure, no class may be called 'unsure'. Rename it.")
    return percent or None
