"""How a model did in training. These are summaries of the data, with no row of a long log."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from neurogen.records import Record

Count = Annotated[int, Field(ge=0, le=10**12)]
Envelope = Annotated[list[tuple[float, float]], Field(min_length=1, fail_fast=True)]
"""The least and the greatest value in each stretch of a channel."""
MAX_GROUPS = 16
Baseline = Literal["a constant", "the commonest class", "the last value", "the last reference"]
ScoredOn = Literal[
    "held-out rows",
    "held-out windows",
    "held-out recordings",
    "held-out files",
    "later rows",
    "rows left out in turn",
    "the test file",
    "its own training rows",
    "the sample",
]


class Score(Record):
    """Accuracy in percent, or one target's RMSE in its own units."""

    target: str
    metric: Literal["accuracy", "rmse"]
    float_model: float
    fixed_point: float
    last_value: float | None = None
    """For a forecast, the score of repeating the target's last value."""
    baseline: float | None = None
    """The score of a trivial answer, which `baseline_is` names."""
    baseline_is: Baseline | None = None
    verdict: Literal["useful", "could be chance", "no better", "untested"] | None = None
    worst: float | None = None
    """A quantity's largest error."""


class Trial(Record):
    """How a learner's rate did on the training rows, when nothing changed and when much did."""

    cost: float
    """Of learning when nothing changes: points of accuracy lost, or percent of RMSE gained."""
    recovers_in: Count | None = None
    """The references that it took to recover from a change, unless it needs more than `tried`."""
    tried: Count


class Histogram(Record):
    """Errors, counted in even steps from -reach to reach."""

    reach: float
    counts: list[Count] = Field(min_length=1, max_length=100, fail_fast=True)


class Curve(Record):
    """The first target against the only input."""

    answers: list[float] = Field(min_length=2, fail_fast=True)
    """At even steps across the input's range."""
    means: list[tuple[float, float]] = Field(min_length=1, fail_fast=True)
    """The mean input and target of the rows around each step."""


class Heard(Record):
    """The windows or recordings of one class, or of a third of a quantity's range."""

    group: str
    samples: Count
    example: list[Envelope] = Field(min_length=1, max_length=4)
    """The first channels of the most typical one, which has that many samples."""
    features: list[float] = Field(fail_fast=True)
    """Each one's mean, in standard deviations from that of all groups."""

    @field_validator("example")
    @classmethod
    def _in_step(cls, channels: list[Envelope]) -> list[Envelope]:
        if len(set(map(len, channels))) > 1:
            raise ValueError("its channels differ in length")
        return channels


class Evaluation(Record):
    scored_on: ScoredOn
    rows: Count
    frozen: list[Score] = Field(fail_fast=True)
    adapting: list[Score] = Field(default=[], fail_fast=True)
    confusion: list[list[Count]] | None = Field(default=None, fail_fast=True)
    """A row for each true class, and a column for each answer."""
    recalls: list[float | None] | None = Field(default=None, fail_fast=True)
    """For each class that was tested, the percentage of it that was found."""
    unanswered: Count | None = None
    """How many rows got no class. They count as wrong."""
    residuals: list[Histogram] | None = Field(default=None, fail_fast=True)
    losses: list[float] | None = Field(default=None, fail_fast=True)
    """The training loss, at even stages."""
    over_time: list[tuple[float, float]] | None = Field(default=None, fail_fast=True)
    """For stretches of the rows, the first score when frozen and while learning."""
    ranges: list[tuple[float, float]] | None = Field(default=None, fail_fast=True)
    """The least and the greatest training value of each column that a user supplies."""
    curve: Curve | None = None
    signals: list[Envelope] | None = None
    """A stream's first channels."""
    heard: list[Heard] | None = Field(default=None, min_length=1, max_length=MAX_GROUPS)

    def unscored(self) -> "Evaluation":
        """Keep only what it says of the data."""
        fields = "scored_on", "ranges", "curve", "signals", "heard"
        kept = {it: getattr(self, it) for it in fields}
        return Evaluation(rows=0, frozen=[], **kept)

    @property
    def is_on_itself(self) -> bool:
        return self.scored_on == "its own training rows"
