"""Least mean squares in an adaptive filter, which makes the update in its own way."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import INT16, Codes, to_reals
from neurogen.heads.head import Answer, Head
from neurogen.heads.signal import Signal
from neurogen.ir.node import Node, Parameter
from neurogen.records import Words
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner, Rule

_LOUD_RMS = 0.25


class Filtering(Rule):
    kind, selectable, heads = "filtering", False, (Signal,)
    normalised: bool
    adapt: Literal["all"] = "all"

    @property
    def name(self) -> str:
        return "nlms" if self.normalised else "lms"

    @property
    def words(self) -> Words:
        return Words(summary=f"it learns by {self.name} at rate {self.rate:g}")

    @property
    def must_save(self) -> bool:
        return False  # It learns afresh within moments.

    def check(self, layers: Sequence[Any], head: Head) -> None:
        super().check(layers, head)
        if self.rate > layers[-1].max_rate:
            raise InputError(f"This filter's --rate is at most {layers[-1].max_rate:.3g}.")

    def divergence(
        self, layers: Sequence[Any], inputs: Codes | None, by_trial: Callable[[], str | None]
    ) -> str | None:
        if fault := layers[-1].fault_at(self.rate):
            return str(fault)
        power, signal = _LOUD_RMS**2, "a reference of a quarter of full scale"
        if inputs is not None:
            power, signal = float(np.mean(to_reals(inputs, 15) ** 2)), "a reference this loud"
        if self.normalised or self.rate < (limit := layers[-1].lms_limit(power)):
            return None
        advice = f"Use nlms, or a --rate well below {limit:.2g}."
        return f"lms diverges at --rate {self.rate:g} on {signal}. {advice}"

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        if (x.size, x.frac_bits, x.storage) != (1, 0, INT16):
            raise ValueError("a filter takes one 16-bit input, in counts")
        target, rate = Parameter("target", 1, 0, INT16), Rate.starting_at(self.rate, boosted=False)
        made = layers[-1].adapt(x, target, rate.field, self.normalised)
        answer, state = Answer(made.output, made.output), [*made.state, rate.field]
        set_rate = rate.entry_point(made.held_over)
        return Learner(answer, answer, target, made.writes, state, [set_rate], made.recalibration)
