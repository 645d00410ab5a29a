"""Where each class's inputs lie, so that a classifier can refuse one that lies elsewhere.

A network is as sure of what it has never seen as of anything, so its confidence cannot tell.
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from neurogen.fixed import INT8, INT16, INT32
from neurogen.ir.arranging import Gather
from neurogen.ir.centres import NearestCentre
from neurogen.ir.elementwise import (
    Add,
    Clamp,
    Multiply,
    Select,
    Subtract,
    rescale,
    shifted,
    variable,
)
from neurogen.ir.function import Call, define
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.ir.reductions import Argmax
from neurogen.records import Record
from neurogen.stages.layer import Matrix, Row
from neurogen.stages.prototypes import Order, spread_out

MAX_RADIUS = 1 << 28
_GROWTH_BITS, _FADING_BITS = 2, 4
"""Of a squared radius, for one sample."""


class Regions(Record):
    """Inputs become a point of bytes: (code - origin) * gain, less `shift` bits."""

    origins: Row
    gains: Row
    shift: int = Field(ge=0, le=46)
    centres: Matrix
    """The same number for each class, one class after another."""
    radii: Row
    """For each class, the squared distance from its nearest centre that still counts as like it."""
    learned_radii: Row | None = None
    """Those that a device had arrived at."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        radii, sizes = self.learned_radii or self.radii, {*map(len, [self.gains, *self.centres])}
        uneven = len(self.centres) % len(radii) or len(radii) != len(self.radii)
        if uneven or sizes != {len(self.origins)}:
            raise ValueError("each class needs a radius, and as many centres of the inputs' size")
        for codes, low, high in (
            (self.origins + self.gains, INT32.low, INT32.high),
            ([it for centre in self.centres for it in centre], INT8.low, INT8.high),
            (self.radii + radii, 1, MAX_RADIUS),
        ):
            if min(codes) < low or max(codes) > high:
                raise ValueError(f"it has a number that is not from {low} to {high}")
        return self

    def with_classes(self, order: Order) -> Self:
        """A class that is added may lie anywhere."""
        centres = np.reshape(self.centres, (len(self.radii), -1, len(self.origins)))
        rows = np.vstack(spread_out(list(centres), order, 0 * centres[0]))
        return self.replace(centres=rows.tolist(), radii=spread_out(self.radii, order, MAX_RADIUS))


def placed(x: Node, origins: list[int], gains: list[int], shift: int) -> Node:
    offsets = Constant(np.array(origins), x.frac_bits).named("point_origins", "Of each input")
    factors = Constant(np.array(gains), shift - x.frac_bits).named("point_gains", "Of each input")
    point = Clamp(rescale(Multiply(Subtract(x, offsets), factors), 0), INT8.low, INT8.high)
    return variable(point, "point", f"({x.name} - origin) * gain", INT8)


class Familiarity:
    """The operations that hold one set of inputs against the `Regions`.

    `midway` is the output code between yes and no.
    """

    def __init__(self, regions: Regions, source: Parameter, refuses: bool, midway: int) -> None:
        point = placed(source, regions.origins, regions.gains, regions.shift)
        self.point = Call(define("place", "The inputs, as the centres are.", source, point), source)
        self.refuses, self.midway, self.classes = refuses, midway, len(regions.radii)
        centres = np.reshape(regions.centres, (self.classes, -1, source.size))
        self.centres = Constant(centres, 0, INT8)
        self.centres.named("centres", f"Where the classes lie, in {centres.shape[1]} rows each")
        self.trained = Constant(np.array(regions.radii), 0, INT32)
        self.trained.named("trained_radii", "How far each class lay from its centres, squared")
        start = np.array(regions.learned_radii or regions.radii)
        self.starting = Constant(start, 0, INT32).named("radii", "How far each class goes, squared")
        note = "how far each class goes from its centres, squared"
        self.field = StateField("radii", note, start, 0, INT32, Role.PARAMETER)

    def _distance(self, label: Node) -> Node:
        distance = NearestCentre(self.point, label, self.centres)
        return distance.named("distance", f"squared, to the nearest centre of {label.name}")

    def unless_strange(self, label: Node | None, *, learned: bool = False) -> Node | None:
        """Make the class -1 if the inputs lie beyond it."""
        if not (self.refuses and label):
            return label
        own = variable(Clamp(label, 0), "candidate", "the class, if there is one", INT16)
        radius = Gather(Load(self.field) if learned else self.starting, own)
        beyond = Subtract(Clamp(radius, 0), self._distance(own))
        note = f"{label.name}, or -1 if the inputs are unlike that class"
        return variable(Select(beyond, label, number(-1, 0)), "familiar", note, INT16)

    def learn(self, target: Node) -> Node:
        """Take in a sample of the class whose target says yes, wherever it lies.

        A radius at most doubles for one sample, and fades back, so a wrong one does little harm.
        """
        yes: Node = Subtract(target, Constant(self.midway + 1, target.frac_bits))
        if target.size == 1:  # A lone output says no to the first class.
            signs = Constant(np.array([-1, 1]), 0).named("signs", "Of each class's target")
            yes = Multiply(Add(yes, Constant(1, target.frac_bits)), signs)
        yes = variable(yes, "is_taught", "negative for a class that is not")
        label = Argmax(yes).named("taught", "the class that is")
        distance = self._distance(label)
        held = Clamp(Gather(Load(self.field), label), 1, MAX_RADIUS).named("held", "its radius")
        wanted = Clamp(Add(distance, shifted(distance, -1)), 0, MAX_RADIUS)
        wanted.named("wanted", "the distance, and half as much again")
        most = shifted(held, _GROWTH_BITS)
        grown = Select(Subtract(most, wanted), wanted, most)
        trained = Gather(self.trained, label).named("least", "its radius in training")
        floor = Select(Subtract(trained, distance), trained, wanted)
        faded = Subtract(held, shifted(Clamp(Subtract(held, floor), 0), -_FADING_BITS))
        moved = Clamp(Select(Subtract(held, distance), faded, grown), 1, MAX_RADIUS)
        radius = variable(moved, "radius", "more if the sample lies beyond it, else fading", INT32)
        radii = Select(yes, radius, Load(self.field))
        return Store(self.field, radii).named("radii", "the class that is taught takes that radius")
