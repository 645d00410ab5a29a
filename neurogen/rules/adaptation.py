"""What the rules that teach a layer of normal states share."""

from typing import Literal

from neurogen.heads.anomaly import THRESHOLD, Novelty
from neurogen.ir.elementwise import NO, YES, Select, Subtract
from neurogen.ir.node import Node, number
from neurogen.ir.reductions import Largest
from neurogen.rules.baseline import Baseline
from neurogen.rules.rule import Rule


class Adaptation(Rule):
    selectable, heads, usual_rate = False, (Novelty,), Baseline.usual_rate
    adapt: Literal["bias"] = "bias"

    @property
    def name(self) -> str:
        return "lms"


class Reading:
    """What is known of a reading, as tests for `Select`."""

    def __init__(self, dead: Node, level: Node, target: Node) -> None:
        doubt = Largest(target).named("doubt", "0 if normal, 2 if an anomaly, 1 if nobody knows")
        one = number(THRESHOLD, target.frac_bits)
        self.usable = Select(dead, NO, Select(Subtract(one, doubt), YES, NO))
        self.usable.named("usable", "0 unless a sensor is dead, or it is taught as an anomaly")
        self.vouched = Select(Subtract(doubt, one), NO, self.usable)
        self.vouched.named("vouched", "0 if it is usable and taught as normal")
        self.passes = Select(Subtract(level, one), NO, self.usable)
        self.passes.named("passes", "0 if it is usable and seems normal")
