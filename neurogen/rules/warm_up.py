"""An anomaly model that starts from nothing takes its first readings as normal.

After them it follows drift, only so far, and learns more states only when it is taught them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from neurogen.fixed import INT16, INT32, UINT16
from neurogen.heads.head import Head
from neurogen.ir.arranging import Gather, one_hot
from neurogen.ir.elementwise import (
    NO,
    Add,
    Clamp,
    Divide,
    Multiply,
    Scale,
    Select,
    Subtract,
    fit,
    magnitude,
    rescale,
    times,
    variable,
)
from neurogen.ir.extremes import Maximum, Minimum, within
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.reductions import Argmax, Largest
from neurogen.ir.rows import Row, StoreRow
from neurogen.records import Words
from neurogen.rules.adaptation import Adaptation, Reading
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner, target_for
from neurogen.stages.boxes import (
    GUARD_BITS,
    MAX_COUNT,
    MAX_RATIO,
    MIN_COUNT,
    RATIO_FRAC_BITS,
    Boxes,
    LiveBoxes,
)
from neurogen.stages.layer import Layer
from neurogen.stages.normality import at_limits, unless_dead

_NEAR, _REACH = 1.5, 1.5
"""In tolerances: how far out a reading still belongs to a state, and how far a mean may drift."""
_FIRST_TOLERANCE, _COARSEST_STEP = 1024, 1280
"""In codes, of which a range has 61,440."""
_FADING, _SHARE_FRAC_BITS, _MIN_MEMORY = 4, 15, 1024
"""The nth reading has a share of 4 / (n + 3), so that the first guesses soon count for nothing."""
_LARGEST, _WEIGHT_FRAC_BITS = 1 << 15 + GUARD_BITS, 24


class WarmUp(Adaptation):
    kind, template = "warm_up", "rules/warm_up"
    readings: int = Field(ge=1, le=MAX_COUNT)
    """It ends when this many have shown no new state."""
    deviations: int = Field(ge=1, le=16)
    """A tolerance, in mean absolute deviations."""

    @property
    def words(self) -> Words:
        return Words(
            summary=f"it takes what it is given as normal, until {self.readings:,} readings show "
            f"no new state, then follows drift at rate {self.rate:g}"
        )

    def check(self, layers: Sequence[Layer], head: Head) -> None:
        super().check(layers, head)
        if not isinstance(layers[-1], Boxes):
            raise ValueError(f"the rule {self.kind} teaches only boxes")

    def lower(self, source: Parameter, x: Node, layers: Sequence[Any], head: Head) -> Learner:
        dead, x = at_limits(x), layers[-1].watching(x)
        boxes, steps = LiveBoxes(layers[-1], x), _SensorSteps(x)
        any_known = Largest(variable(boxes.known, "known", f"counts - {MIN_COUNT}"))
        any_known.named("any_known", "from 0 up if a state is known")
        level = unless_dead(dead, _score(boxes, any_known))
        (answer,) = head.lower(layers[-1], source.storage.bits, [level])
        target, rate = target_for(answer), Rate.starting_at(self.rate, boosted=False)
        reading, left = Reading(dead, level, target), Load(boxes.warm_up_left)

        warming = Select(times(left, -1), NO, reading.usable)
        warming.named("warming", "0 if it is usable, and the warm-up goes on")
        trains = Maximum(warming, reading.vouched).named("trains", "0 if it shapes a state")
        pace = Select(reading.passes, Load(rate.field), Constant(0, rate.field.frac_bits))
        chosen = _Chosen(boxes, x, trains, most=max(self.readings, _MIN_MEMORY))
        countdown = Select(warming, self._left(left, chosen, any_known), left)
        writes = [
            *chosen.moved(pace.named("pace", "the rate, or 0 for an anomaly")),
            chosen.resized(self.deviations, steps.floor),
            *steps.measured(trains),
            Store(boxes.warm_up_left, countdown).named("left", "A new state starts it again"),
            chosen.counted(),
        ]
        recalibration = [
            Store(boxes.counts, number(0, 0)).named("counts", "Forget every state"),
            Store(boxes.warm_up_left, number(self.readings, 0)),
            *steps.forgotten(),
        ]
        state = *boxes.state, rate.field, steps.previous, steps.least
        return Learner(answer, answer, target, writes, state, [rate.entry_point()], recalibration)

    def _left(self, left: Node, chosen: "_Chosen", any_known: Node) -> Node:
        fewer = Select(any_known, Subtract(Clamp(left, 1), number(1, 0)), left)
        fewer.named("fewer", "warm_up_left - 1, once a state is known")
        was, now = (Subtract(it, number(MIN_COUNT, 0)) for it in (chosen.count, chosen.new_count))
        return Select(was, fewer, Select(now, number(self.readings, 0), fewer))


def _score(boxes: LiveBoxes, any_known: Node) -> Node:
    """The square of the least ratio of a known state, or 0 if there is none."""
    each = times(Select(boxes.known, boxes.ratios, _ratio(MAX_RATIO)), -1)
    nearest = Largest(variable(each, "nearness", "-ratios, for the states that are known"))
    nearest.named("nearest", "that of the nearest")
    return Select(any_known, Clamp(Multiply(nearest, nearest), 0), number(0, 2 * RATIO_FRAC_BITS))


def _ratio(value: float) -> Node:
    return number(value, RATIO_FRAC_BITS)


def _bids(boxes: LiveBoxes) -> Node:
    """A reading goes to the first of these that there is: a known state that is near, another
    that is near, an empty one, the nearest that is not known, and the nearest."""
    ratios, is_empty = boxes.ratios, times(Load(boxes.counts), -1)
    known = Select(Subtract(_ratio(_NEAR), ratios), ratios, Add(ratios, _ratio(2 * MAX_RATIO)))
    young = Select(is_empty, _ratio(2 * _NEAR), Add(ratios, _ratio(_NEAR)))
    note = "-ratios, less for a state that is far, new or empty"
    return variable(times(Select(boxes.known, known, young), -1), "bids", note)


class _Chosen:
    """The state that a reading goes to. It `trains` that state, or else can only make it drift."""

    def __init__(self, boxes: LiveBoxes, x: Node, trains: Node, most: int) -> None:
        self.boxes, self.x, self.trains = boxes, x, trains
        self.index = index = Argmax(_bids(boxes)).named("state", "the highest bidder")
        self.count = count = Clamp(Gather(Load(boxes.counts), index), 0, most)
        count.named("count", "its readings so far")
        self.founds = Minimum(trains, times(count, -1)).named("founds", "0 if this is its first")
        share = Divide(number(_FADING << _SHARE_FRAC_BITS, 0), Add(count, number(_FADING, 0)))
        self.share = variable(Scale(share, -_SHARE_FRAC_BITS), "share", "this reading's share")

        near = Select(Subtract(_ratio(_NEAR), Gather(boxes.ratios, index)), trains, NO)
        more = Select(Maximum(self.founds, near), number(1, 0), number(0, 0))
        self.new_count = Clamp(Add(count, more), 0, most)
        self.new_count.named("new_count", "count + 1, unless the reading is far out")

        self.mean = Clamp(Row(Load(boxes.means), index), -_LARGEST, _LARGEST)
        self.tolerance = Clamp(Row(Load(boxes.tolerances), index), 0, _LARGEST)
        self.tolerance.named("tolerance", "that state's")
        gap = within(Subtract(self._fine(x), self.mean), Multiply(self.tolerance, number(2, 0)))
        self.gap = variable(gap, "gap", f"{x.name} - its mean, up to two tolerances", INT32)

    def _fine(self, x: Node) -> Node:
        return rescale(x, self.mean.frac_bits)

    def _step(self, gap: Node, share: Node) -> Node:
        return fit(Multiply(gap, share), self.mean.frac_bits, INT32)

    def moved(self, pace: Node) -> list[Node]:
        """The anchor goes with the mean in training, and holds it back in drift."""
        boxes, x, anchor = self.boxes, self.x, Row(Load(self.boxes.anchors), self.index)
        pace = Clamp(fit(pace, _WEIGHT_FRAC_BITS, INT32), 0, 1 << _WEIGHT_FRAC_BITS)
        weight = Select(self.trains, rescale(self.share, _WEIGHT_FRAC_BITS), pace)
        weight.named("weight", "share in training, and else pace")
        free = Select(self.founds, self._fine(x), Add(self.mean, self._step(self.gap, weight)))
        pulled = Clamp(free, -_LARGEST, _LARGEST).named("pulled", "its mean + weight * gap")

        reach = self._fine(Multiply(self.tolerance, number(_REACH, 1)))
        held = Add(self._fine(anchor), within(Subtract(pulled, self._fine(anchor)), reach))
        means = StoreRow(boxes.means, self.index, Select(self.trains, pulled, held))
        means.named("means", f"Drift stops {_REACH} tolerances from the anchor")
        rise = Subtract(rescale(pulled, x.frac_bits), rescale(self.mean, x.frac_bits))
        along = Select(self.trains, fit(Add(anchor, rise), x.frac_bits, INT16), anchor)
        moved = variable(Select(self.founds, x, along), "anchor", "moved only in training", INT16)
        return [moved, means, StoreRow(boxes.anchors, self.index, moved)]

    def resized(self, deviations: int, floor: Node) -> Node:
        old, size = self.tolerance, Clamp(magnitude(self.gap), 0, _LARGEST // deviations)
        wanted = Multiply(size, number(deviations, 0))
        new = Maximum(Add(old, self._step(Subtract(wanted, old), self.share)), Minimum(floor, old))
        first = Constant(_FIRST_TOLERANCE << GUARD_BITS, old.frac_bits)
        row = Select(self.founds, first, Select(self.trains, new, old))
        note = f"Its tolerance moves toward {deviations} |gap|, but not below the sensor's step"
        return StoreRow(self.boxes.tolerances, self.index, row).named("tolerances", note)

    def counted(self) -> Node:
        counts = Load(self.boxes.counts)
        is_own = Subtract(one_hot(self.index, counts.size, 0), number(1, 0))
        write = Store(self.boxes.counts, Select(is_own, self.new_count, counts))
        return write.named("counts", "counts[state] = new_count")


class _SensorSteps:
    """The least change that each input has made. A quiet sensor may flicker by that much."""

    def __init__(self, x: Node) -> None:
        self.x, role = x, Role.STREAM
        lowest, coarsest = (np.full(x.size, it) for it in (INT16.low, _COARSEST_STEP))
        self.previous = StateField("previous", "the last inputs", lowest, x.frac_bits, INT16, role)
        self.least = StateField("steps", "their least changes", coarsest, x.frac_bits, UINT16, role)
        steps = Add(Multiply(Load(self.least), number(1.5, 1)), Constant(2, x.frac_bits + 1))
        self.floor = rescale(steps, x.frac_bits + GUARD_BITS)
        """Of a tolerance."""

    def measured(self, trains: Node) -> list[Node]:
        least, previous = Load(self.least), Load(self.previous)
        change = Clamp(magnitude(Subtract(self.x, previous)), 0, _COARSEST_STEP)
        change.named("change", f"|{self.x.name} - previous|")
        less = Select(times(change, -1), least, Minimum(least, change))
        return [
            Store(self.least, Select(trains, less, least)).named("steps", "Keep the least"),
            Store(self.previous, Select(trains, self.x, previous)),
        ]

    def forgotten(self) -> list[Node]:
        fields = self.previous, self.least
        return [Store(it, Constant(int(it.start[0]), it.frac_bits)) for it in fields]
