"""What the search may take of a family."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurogen.fixed import Array
from neurogen.stages.features.family import Family


@dataclass(frozen=True, eq=False)
class Offer:
    family: Family
    essential: Array
    """For each feature, whether it stays for as long as its channel does."""
    max_channels: int | None = None
    """How many there is RAM for, if not for all."""

    @classmethod
    def whole(cls, family: Family, channels: int) -> Self:
        return cls(family, np.ones(len(family.sources(channels)), bool))
