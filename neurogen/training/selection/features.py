"""`--features`: which families describe a stream's pieces."""

from neurogen.stages.cutting import Cutter, Examples
from neurogen.stages.features.family import Family
from neurogen.stages.features.stats import Stats
from neurogen.training.options import Options


def chosen_families(examples: Examples, cutter: Cutter, options: Options) -> list[Family]:
    return [Stats.suiting(cutter.fixed_length)]
