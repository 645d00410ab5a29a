"""Recursive least squares, as a Kalman filter whose state is the weights.

A reference has a variance of 1. The rate is the variance that each weight gains between two
references, so that old samples fade.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from neurogen.fixed import INT16, INT32, UINT16, Codes, to_codes
from neurogen.heads.head import Head
from neurogen.ir import kalman
from neurogen.ir.arranging import Slice
from neurogen.ir.elementwise import Add, Scale, Select, fit, variable
from neurogen.ir.kalman import COVARIANCE_FRAC_BITS, MAX_VARIANCE, Correct, Gain, Propagate
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.limits import MAX_RATE
from neurogen.records import Words
from neurogen.rules.error_correction import Pass
from neurogen.rules.guard import Guard
from neurogen.rules.innovations import (
    SIZE_BITS,
    UNTAUGHT_ERROR,
    Guarded,
    Innovations,
    Plan,
    Textbook,
)
from neurogen.rules.least_squares import Solve
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner
from neurogen.stages.layer import Layer
from neurogen.tensors import TensorSpec

_BIAS_DOUBT = 16
"""A new sensor's offset is so much less sure than its gains, so one reference mends the offset."""
_LEAST_DOUBT, _LIKELY_CHANGE = 4, 0.5
"""Of a new sensor's gains: as a variance, and in spreads."""
_BEYOND_RANGE = 1.5


class Rls(Solve):
    kind, usual_rate, untaught_rate = "rls", 6e-5, 1e-6
    max_inputs = kalman.MAX_TERMS - 1

    variance: float = Field(default=1 / 64, gt=0, le=MAX_VARIANCE)
    """Of each weight, at the start."""
    covariance: list[int] | None = Field(default=None, fail_fast=True)
    """What a device has made of that."""
    reach: float | None = Field(default=None, gt=0, lt=1 << 15)
    """How far from zero a true target can be, if that is known."""

    @classmethod
    def called(cls) -> str:
        return cls.kind

    @property
    def words(self) -> Words:
        words = super().words
        hastens = self.guard is not None and not self.guard.overlapping
        more = "; it raises that while its errors show drift" * hastens
        return replace(words, summary=words.summary + more)

    def untaught(self, reach: float | None) -> Self:
        return self.replace(variance=MAX_VARIANCE, reach=reach and round(_BEYOND_RANGE * reach, 2))

    def guarded(self, guard: Guard, layers: Sequence[Any], head: Head) -> Self:
        """A class's error is bounded, and the gain shrinks for a wild input, so it needs none."""
        if not guard.scales:
            return self
        share = UNTAUGHT_ERROR if guard.untrained else 1
        return self.replace(
            guard=Guard(scales=[share * max(guard.scales)], overlapping=guard.overlapping)
        )

    def rates_to_try(self, limit: float) -> list[float]:
        """With a guard it finds its own pace, and the rate is only the least."""
        return [self.usual_rate] if self.guard else super().rates_to_try(0.04)

    def code_bytes(self, outputs: TensorSpec) -> int:
        return 1500 if outputs.bits == 16 else 3000

    def divergence(
        self, layers: Sequence[Any], inputs: Codes | None, by_trial: Callable[[], str | None]
    ) -> str | None:
        return None  # No update overshoots, at any rate.

    def stable_limit(self, layers: Sequence[Any], energy: Callable[[], float]) -> float:
        return MAX_RATE

    def resumed(self, layers: Sequence[Layer], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        rule, layers = super(Rls, self.textbook).resumed(layers, values)
        covariance = next(values)
        guard = self.guard and self.guard.replace(scales=[math.ldexp(next(values)[0], -SIZE_BITS)])
        return rule.replace(covariance=covariance, guard=guard), layers

    def _learn(
        self, learner: Learner, source: Parameter, passes: Sequence[Pass], head: Head
    ) -> Learner:
        ((at, error),) = self.errors(passes, head, learner.live, learner.target)
        x, has_bias = _inputs(at)
        covariance, rate = self._covariance(x.size + has_bias), self._rate()
        gain = Gain(Load(covariance), x, bias=has_bias)
        gain.named("gain", f"P z, then 1, over sqrt(1 + z P z); z is {x.name}{' and 1' * has_bias}")
        weight = Scale(Slice(gain, gain.terms), kalman.GAIN_FRAC_BITS - kalman.WEIGHT_FRAC_BITS)
        seen = Innovations.of(x, learner.target, error, weight.named("weight", "1 over that root"))
        plan: Plan = Textbook(Load(rate.field))
        if self.guard:
            hastens = not self.guard.overlapping
            plan = Guarded(seen, Load(rate.field), self._usual_error, self.reach, hastens)
        return replace(
            learner,
            writes=[
                *_corrections(at, gain, seen, plan),
                *plan.writes,
                _drift(covariance, gain, plan),
            ],
            state=[*learner.state, covariance, *plan.state, rate.field],
            entry_points=[rate.entry_point()],
            recalibration=[self._doubt(covariance, gain), *plan.recalibration],
        )

    @property
    def _usual_error(self) -> float:
        return max((self.guard and self.guard.scales) or [UNTAUGHT_ERROR])

    def _rate(self) -> Rate:
        """Its format has room for 1/16, where a guard stops, or for 32 times a larger rate."""
        frac_bits = min(20, 16 - math.ceil(math.log2(min(32 * self.rate, 1) + self.rate)))
        start = np.array(round(math.ldexp(self.rate, frac_bits)))
        note = "the variance that a weight gains with each sample"
        return Rate(StateField("rate", note, start, frac_bits, UINT16, Role.SETTING))

    def _covariance(self, size: int) -> StateField:
        start = _diagonal(np.full(size, self.variance))
        if self.covariance is not None:
            if len(self.covariance) != len(start):
                raise ValueError(f"the covariance of {size} weights has {len(start)} elements")
            start = np.array(self.covariance)
        note = "P, the weights' covariance, as its lower triangle"
        return StateField("covariance", note, start, COVARIANCE_FRAC_BITS, INT32, Role.PARAMETER)

    def _doubt(self, covariance: StateField, gain: Gain) -> Node:
        """P counts in usual errors, so the more exact the model was, the more it must doubt."""
        likely = (_LIKELY_CHANGE / max(self._usual_error, 1e-3)) ** 2
        own = min(max(likely, self.variance, _LEAST_DOUBT), MAX_VARIANCE / _BIAS_DOUBT)
        variances = np.full(gain.terms, own)
        variances[-1] *= _BIAS_DOUBT if gain.one else 1
        fresh = Constant(_diagonal(variances), COVARIANCE_FRAC_BITS, INT32)
        fresh.named("fresh_covariance", "P, for a sensor that has changed")
        return Store(covariance, fresh).named(covariance.name, "Doubt every weight")


def _diagonal(variances: Any) -> Codes:
    return kalman.triangle(to_codes(np.diag(variances), COVARIANCE_FRAC_BITS))


def _inputs(at: Pass) -> tuple[Node, bool]:
    """What the weights that learn multiply, and whether a bias is beside them."""
    x, allowed, layer = at.x, kalman.INPUT_FRAC_BITS, at.layer
    narrow = x.storage.bits <= 16
    frac_bits = min(x.frac_bits, 14) if narrow else x.frac_bits - 6
    frac_bits = min(max(frac_bits, allowed[0]), allowed[-1])
    if not layer.adapts_weights:
        x = Constant(np.array([1 << frac_bits]), frac_bits).named("one", "The bias's input")
    if (x.storage, x.frac_bits) != (INT16, frac_bits) or not layer.adapts_weights:
        x = fit(x, frac_bits, INT16 if narrow else kalman.INPUT)
        x = variable(x, "terms", "the inputs, as P takes them", INT16 if narrow else INT32)
    return x, layer.adapts_weights and layer.adapts_bias


def _corrections(at: Pass, gain: Gain, seen: Innovations, plan: Plan) -> Iterator[Node]:
    layer, first = at.layer, 0
    taken = Select(plan.taken, seen.weighted, number(0, seen.weighted.frac_bits))
    steps = variable(taken, "steps", "the innovations, if the sample is taken", INT32)
    for field in [layer.weights] * layer.adapts_weights + [layer.bias] * layer.adapts_bias:
        write = Correct(field, steps, gain, first, fine=not layer.guard_bits)
        yield write.named(field.name, f"{field.name} += steps gain")
        first += write.terms


def _drift(covariance: StateField, gain: Gain, plan: Plan) -> Node:
    """Each variance also gains what rounding may take from P, which therefore stays positive."""
    rounding = Constant((gain.terms + 1) // 2, COVARIANCE_FRAC_BITS)
    write = Propagate(
        covariance,
        gain,
        plan.taken,
        variable(Add(plan.noise, rounding), "gained", "the variance that a weight gains", INT32),
        variable(plan.ceiling, "ceiling", "up to this", INT32),
        variable(Add(plan.bias_noise, rounding), "bias_gained", "what the bias gains", INT32),
    )
    return write.named(covariance.name, "P -= gain gain, and then the weights may drift")
