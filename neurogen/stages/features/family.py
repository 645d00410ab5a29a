"""What every family of features does."""

from dataclasses import dataclass
from itertools import compress
from typing import Annotated, ClassVar

from pydantic import Field

from neurogen.fixed import Array, Codes, Reals
from neurogen.records import Tagged
from neurogen.stages.features.pieces import Pieces
from neurogen.tensors import TensorSpec

Channels = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, fail_fast=True)]


@dataclass(frozen=True)
class FamilyCosts:
    """On an AVR, at most. Times are in cycles."""

    state_bytes: int
    stack_bytes: int
    flash_bytes: int
    usual_sample: float
    """The mean over all samples."""
    slowest_sample: float
    description: float
    """Less the encoding of its features."""


class Family(Tagged):
    """Its `template` has the macros that templates/stages/described.j2 lists.

    A `length` is that of every piece, or None if they are recordings of any length.
    """

    called: ClassVar[str]
    """In --features."""
    c_file: ClassVar[str] = ""
    """If it has a C file of its own, that file's template in templates/library."""
    in_assembly: ClassVar[bool] = False
    """Whether most of its time on an AVR is, so that other CPUs are less far ahead."""
    has_one_unit: ClassVar[bool] = False
    """Whether its features keep their sizes beside one another, when they are standardised."""

    def check(self, channels: int, length: int | None) -> None:
        """Raise a ValueError if it cannot describe such pieces."""
        used = self.channels_used(channels)
        if used != sorted(set(used)) or used[-1] >= channels:
            raise ValueError(f"the channels of {self.kind} must rise, and be among the sensors")

    @property
    def includes(self) -> list[str]:
        """What --features calls it, and any other family that it holds."""
        return [self.called]

    def sources(self, channels: int) -> list[list[int]]:
        """For each feature, the channels that it is made of."""
        labels = [str(it) for it in range(channels)]
        used = self.channels_used(channels)
        owners = {name: it for it in used for name in self.replace(channels=[it]).names(labels)}
        return [[owners[name]] for name in self.names(labels)]

    def keeping(self, kept: Array, channels: int) -> "Family":
        """With the features that are marked, and as few others as it can."""
        used = sorted({c for it in compress(self.sources(channels), kept) for c in it})
        return self if used == self.channels_used(channels) else self.replace(channels=used)

    def channels_used(self, channels: int) -> list[int]:
        raise NotImplementedError

    def names(self, channels: list[str]) -> list[str]:
        """Of its features."""
        raise NotImplementedError

    def describe(self, pieces: Pieces) -> Codes:
        """A row for each piece, of what the C gives. Each value fits an int32."""
        raise NotImplementedError

    def costs(self, channels: int, length: int | None) -> FamilyCosts:
        raise NotImplementedError

    def units(self, channels: TensorSpec, length: int | None) -> tuple[Reals, Reals] | None:
        """The gains and offsets from features in the sensors' own units, if there are such."""
        return None
