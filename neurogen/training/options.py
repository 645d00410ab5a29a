"""What the user can ask of training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from neurogen.data.dataset import Dataset
from neurogen.data.table import find_column
from neurogen.errors import InputError
from neurogen.networks.activations import ACTIVATIONS
from neurogen.networks.widrow_hoff import MAX_RATE, MIN_RATE, Learning

T = TypeVar("T")
MAX_NEURONS, MAX_LAYERS, MAX_WEIGHTS = 1024, 8, 500_000


@dataclass(frozen=True)
class Options:
    name: str = "model"
    hidden: Sequence[int] = ()
    activation: str = "relu"
    seed: int = 0
    learn: Literal["lms", "nlms"] | None = None
    rate: float | None = None
    adapt: Literal["all", "bias"] = "all"
    reference_every: int = 1
    boards: Sequence[str] = ()
    resolution: Mapping[str, float] = field(default_factory=dict)
    scale: Mapping[str, float] = field(default_factory=dict)
    range: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise InputError(f"--activation must be one of: {', '.join(ACTIVATIONS)}.")
        if len(self.hidden) > MAX_LAYERS or not all(0 < n <= MAX_NEURONS for n in self.hidden):
            raise InputError(
                f"--hidden takes up to {MAX_LAYERS} layers of 1 to {MAX_NEURONS} neurons."
            )
        if self.learning is None and (self.rate is not None or self.reference_every > 1):
            raise InputError("--rate and --reference-every need a learner. Add --learn nlms.")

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
    def learning(self) -> Learning | None:
        """The learner, with a placeholder rate where the rate is still to be chosen."""
        if self.learn is None and self.adapt == "all":
            return None
        rate = 0.1 if self.rate is None else check_rate(self.rate)
        return Learning(rule=self.learn or "lms", rate=rate, adapt=self.adapt)


def check_rate(rate: float) -> float:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"--rate must lie between {MIN_RATE:g} and {MAX_RATE:g}.")
    return rate
