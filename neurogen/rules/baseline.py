"""An anomaly model follows what is normal, by least mean squares on its bias alone."""

from collections.abc import Sequence
from typing import Literal

from neurogen.heads.anomaly import THRESHOLD, Anomaly, residuals
from neurogen.heads.head import Answer, Head
from neurogen.ir.elementwise import Select, Subtract, times
from neurogen.ir.node import Node, number
from neurogen.ir.reductions import Largest
from neurogen.records import Words
from neurogen.rules.error_correction import ErrorCorrection, Errors, Pass


class Baseline(ErrorCorrection):
    kind, selectable, heads = "baseline", False, (Anomaly,)
    usual_rate = 0.002
    """Slow enough that a fault which grows over a hundred readings is not taken for normal."""
    adapt: Literal["bias"] = "bias"

    @property
    def name(self) -> str:
        return "lms"

    @property
    def words(self) -> Words:
        return Words(summary=f"what is normal follows the readings at rate {self.rate:g}")

    def errors(self, passes: Sequence[Pass], head: Head, live: Answer, target: Node) -> Errors:
        """Pull the residuals to zero on a row that is taught as normal, or untaught seems so."""
        last, own, limit = passes[-1], residuals(live.net), number(THRESHOLD, target.frac_bits)
        pull, none = times(own, -1), number(0, own.frac_bits)
        doubt = Largest(target).named("doubt", "0 if normal, 2 if an anomaly, 1 if nobody knows")
        score = Largest(live.output).named("level", "the score")
        by_itself = Select(Subtract(score, limit), none, Select(Subtract(limit, doubt), pull, none))
        error = Select(Subtract(doubt, limit), by_itself, pull)
        note = "-residuals, or 0 on an anomaly"
        return [(last, last.narrowed(error, "error", note, own.frac_bits))]
