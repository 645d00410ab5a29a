"""A trained anomaly model follows its sensors' offsets, which move all of its states together."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from neurogen.fixed import INT16, INT32
from neurogen.heads.head import Head
from neurogen.ir.elementwise import (
    NO,
    Add,
    Clamp,
    Divide,
    Multiply,
    Saturate,
    Scale,
    Select,
    Subtract,
    fit,
    rescale,
    times,
    variable,
)
from neurogen.ir.extremes import Maximum, Minimum
from neurogen.ir.function import Call
from neurogen.ir.linear import Accumulate, Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.reductions import Argmax
from neurogen.ir.rows import Row
from neurogen.records import Words
from neurogen.rules.adaptation import Adaptation, Reading
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner, target_for
from neurogen.stages.ellipsoids import Ellipsoids, nearest_level, nearness
from neurogen.stages.layer import Layer
from neurogen.stages.normality import at_limits

_GUARD_BITS = 15
_VOTES, _AGREES = 32, 2
"""The readings that end a recalibration, and the score below which one agrees with the others."""


class Drift(Adaptation):
    """With no `reach` and no `max_gap`, it is plain least mean squares."""

    kind = "drift"
    reach: float | None = Field(default=None, ge=1, le=10)
    """A reading this many radii from the anchored states is an anomaly, however slowly it came."""
    max_gap: int | None = Field(default=None, ge=1, le=INT16.high)
    """The most codes by which one reading pulls."""
    offsets: list[int] | None = None
    anchors: list[int] | None = None
    """What a board has learned, and the part of that which it was told to."""

    @property
    def words(self) -> Words:
        limit = f", but only within {self.reach:.2g} times its first extent" if self.reach else ""
        return Words(summary=f"what is normal follows the readings at rate {self.rate:g}{limit}")

    def check(self, layers: Sequence[Layer], head: Head) -> None:
        super().check(layers, head)
        if not isinstance(layer := layers[-1], Ellipsoids):
            raise ValueError(f"the rule {self.kind} teaches only ellipsoids")
        if any(len(it) != len(layer.centres[0]) for it in (self.offsets, self.anchors) if it):
            raise ValueError("the offsets and the anchors are not one for each input")

    def frozen_layers(self, layers: Sequence[Layer]) -> int:
        return len(layers)

    def resumed(self, layers: Sequence[Layer], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        return self.replace(offsets=next(values), anchors=next(values)), list(layers)

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        layer, state = layers[-1], _State(self, x)
        scoring, dead = layer.scoring(x.frac_bits), at_limits(x)
        shifted = _less(x, state.whole_offsets, "shifted", "offsets")
        scores: Node = Call(scoring, shifted).named("shifted_scores")
        if self.reach:
            anchored = _less(x, Load(state.anchors), "anchored", "anchors")
            scores = _limited(scores, Call(scoring, anchored).named("anchored_scores"), self.reach)
        each = nearness(scores)
        level = nearest_level(dead, each)
        (answer,) = head.lower(layer, source.storage.bits, [level])
        target = target_for(answer)

        centres = Constant(np.array(layer.centres), x.frac_bits, INT16)
        centres.named("centres", "A row per normal state")
        centre = Row(centres, Argmax(each).named("state", "the nearest one"))
        gap = _less(shifted, centre, "gap", "that state's centre")
        writes = self._writes(state, gap, level, Reading(dead, level, target))
        fields = state.offsets, state.anchors, state.votes, state.rate.field
        restart = Store(state.votes, number(0, 0)).named("votes", "Trust the next readings")
        own = [state.rate.entry_point()]
        return Learner(answer, answer, target, writes, fields, own, [restart])

    def _writes(self, state: "_State", gap: Node, level: Node, reading: Reading) -> list[Node]:
        """While it recalibrates, a majority vote keeps glitches out of the readings' mean."""
        votes, zero, one = Clamp(Load(state.votes), 0, _VOTES), number(0, 0), number(1, 0)
        settled = Subtract(votes, number(_VOTES, 0))
        settled.named("settled", "0 unless it is recalibrating")
        agrees = Select(times(votes, -1), one, Select(_over(level, _AGREES), NO, one))
        vote = Select(settled, zero, Select(reading.usable, agrees, zero))
        vote.named("vote", "1 for a reading like those since recalibration, -1 for one unlike them")
        parts = Divide(Multiply(Clamp(vote, 0), number(1 << _GUARD_BITS, 0)), Add(votes, one))
        share = variable(Scale(parts, -_GUARD_BITS), "share", "its share in their mean")

        rate, fine = Load(state.rate.field), state.offsets.frac_bits
        pace = Select(Maximum(reading.vouched, reading.passes), rate, Constant(0, rate.frac_bits))
        pace.named("pace", "the rate, or 0 for an anomaly")
        pull = Clamp(gap, -self.max_gap, self.max_gap) if self.max_gap else gap
        either = Select(settled, fit(Multiply(pull, pace), fine, INT32), Multiply(gap, share))
        step = variable(either, "step", "the change of the offsets", INT32)

        anchors, moved = Load(state.anchors), rescale(Add(Load(state.offsets), step), gap.frac_bits)
        moved = variable(Saturate(moved, INT16.low, INT16.high), "moved", "offsets + step", INT16)
        along = fit(Add(anchors, Subtract(moved, state.whole_offsets)), gap.frac_bits, INT16)
        told = Select(settled, Select(reading.vouched, along, anchors), moved)
        return [
            Store(state.anchors, told).named("anchors", "The anchors move only when told to"),
            Accumulate(state.offsets, step).named("offsets", "offsets += step"),
            Store(state.votes, Add(votes, vote)).named("votes", "votes += vote"),
        ]


class _State:
    def __init__(self, rule: Drift, x: Node) -> None:
        offsets, anchors = (np.array(it or [0] * x.size) for it in (rule.offsets, rule.anchors))
        fine, role = x.frac_bits + _GUARD_BITS, Role.PARAMETER
        self.offsets = StateField("offsets", "taken from each input", offsets, fine, INT32, role)
        note = "the part of those that was taught"
        self.anchors = StateField("anchors", note, anchors, x.frac_bits, INT16, role)
        note = f"under {_VOTES} while it recalibrates"
        self.votes = StateField("votes", note, np.array(_VOTES), 0, INT16, Role.OPTIMISER)
        self.rate = Rate.starting_at(rule.rate, boosted=False)
        whole = fit(Clamp(Load(self.offsets), -(1 << 30), 1 << 30), x.frac_bits, INT16)
        self.whole_offsets = variable(whole, "rounded", "offsets, to a code", INT16)


def _less(x: Node, other: Node, name: str, called: str) -> Node:
    difference = fit(Subtract(x, other), x.frac_bits, INT16)
    return variable(difference, name, f"{x.name} - {called}", INT16)


def _over(score: Node, level: float) -> Node:
    return Subtract(score, number(level, score.frac_bits))


def _limited(shifted: Node, anchored: Node, reach: float) -> Node:
    """What is near the anchors stays normal, and what is beyond their reach never becomes so."""
    most = Saturate(anchored, 0, 1 << 22)
    floor = rescale(Multiply(most, number(reach**-2, 8)), anchored.frac_bits, rounded=False)
    note = f"{shifted.name}, kept between {anchored.name} and that over {reach:g}^2"
    return variable(Minimum(anchored, Maximum(shifted, floor)), "scores", note, INT32)
