"""How a model did in training. These are summaries: none holds a row of the data."""

from typing import Annotated, Literal

from pydantic import Field

from neurogen.networks.dense import Record

Count = Annotated[int, Field(ge=0, le=10**12)]


class Score(Record):
    """Accuracy in percent, or one target's RMSE in its own units."""

    target: str
    metric: Literal["accuracy", "rmse"]
    float_model: float
    fixed_point: float
    last_value: float | None = None
    """With lags, the score of repeating the target's last value."""


class Histogram(Record):
    """Errors, counted in even steps from -reach to reach."""

    reach: float
    counts: list[Count] = Field(min_length=1, max_length=100, fail_fast=True)


class Evaluation(Record):
    scored_on: Literal[
        "held-out rows",
        "held-out windows",
        "later rows",
        "the test file",
        "its own training rows",
        "the sample",
    ]
    rows: Count
    frozen: list[Score] = Field(fail_fast=True)
    adapting: list[Score] = Field(default=[], fail_fast=True)
    confusion: list[list[Count]] | None = Field(default=None, fail_fast=True)
    """A row for each true class, and a column for each answer."""
    residuals: list[Histogram] | None = Field(default=None, fail_fast=True)
    losses: list[float] | None = Field(default=None, fail_fast=True)
    """The training loss, at even stages."""
    over_time: list[tuple[float, float]] | None = Field(default=None, fail_fast=True)
    """For stretches of the rows, the first score when frozen and while learning."""
    ranges: list[tuple[float, float]] | None = Field(default=None, fail_fast=True)
    """The least and the greatest training value of each column that a user supplies."""
