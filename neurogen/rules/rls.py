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
from neurogen.ir.elementwise import (
    Add,
    Multiply,
    Scale,
    Select,
    fit,
    variable,
)
from neurogen.ir.kalman import COVARIANCE_FRAC_BITS, MAX_VARIANCE, Correct, Gain, Propagate
from neurogen.ir.linear import Store
from neurogen.ir.node import Constant, Load, Node, Parameter, Role, StateField, number
from neurogen.records import Words
from neurogen.rules.error_correction import Pass
from neurogen.rules.innovations import Innovations, Plan, Watch
from neurogen.rules.least_squares import Solve
from neurogen.rules.rate import Rate
from neurogen.rules.rule import Learner
from neurogen.stages.layer import Layer

UNKNOWN, TRAINED = float(MAX_VARIANCE), 1 / 64
"""The variance of each weight at the start."""


class Rls(Solve):
    kind, usual_rate = "rls", 6e-5

    variance: float = Field(default=TRAINED, gt=0, le=MAX_VARIANCE)
    covariance: list[int] | None = None
    """What a device has made of that."""
    watch: Watch | None = None
    """With none, it is the textbook's filter."""

    @classmethod
    def called(cls) -> str:
        return cls.kind

    @property
    def words(self) -> Words:
        words = super().words
        more = ", or faster while its errors show drift" * bool(self.watch)
        return replace(words, summary=words.summary + more)

    def divergence(
        self, layers: Sequence[Any], inputs: Codes | None, by_trial: Callable[[], str | None]
    ) -> str | None:
        return None  # No update overshoots, at any rate.

    def surely_stable_below(self, limit: float) -> float:
        return math.inf

    def resumed(self, layers: Sequence[Layer], values: Iterator[Any]) -> tuple[Self, list[Layer]]:
        rule, layers = super().resumed(layers, values)
        return rule.replace(covariance=next(values)), layers

    def _learn(
        self, learner: Learner, source: Parameter, passes: Sequence[Pass], head: Head
    ) -> Learner:
        ((at, error),) = self.errors(passes, head, learner.live, learner.target)
        layer, rate = at.layer, self._rate()
        x, bias = _inputs(at)
        covariance = self._covariance(x.size + bias)
        gain = Gain(Load(covariance), x, bias=bias)
        gain.named("gain", f"P z, and then 1, over sqrt(1 + z P z); z is {x.name}{' and 1' * bias}")
        weight = Scale(Slice(gain, gain.terms), kalman.GAIN_FRAC_BITS - kalman.WEIGHT_FRAC_BITS)
        weight.named("weight", "1 / sqrt(1 + z P z)")
        seen = Innovations.of(x, error, weight, learner.target)
        plan = (self.watch.plan if self.watch else Plan.steady)(seen, Load(rate.field))
        step = Select(plan.taken, seen.weighted, number(0, seen.weighted.frac_bits))
        steps = variable(step, "steps", "the innovations, if the sample is taken", INT32)
        fields = [layer.weights] * layer.adapts_weights + [layer.bias] * layer.adapts_bias
        writes = [
            Correct(it, steps, gain, first, fine=not layer.guard_bits).named(
                it.name, f"{it.name} += steps gain"
            )
            for it, first in zip(fields, (0, x.size), strict=False)
        ]
        drift = Propagate(covariance, gain, plan.taken, *_noises(plan, gain.terms))
        drift.named(covariance.name, "P -= gain gain, and then the weights may drift")
        diagonal = Constant(kalman.triangle(np.eye(gain.terms)), 0).named("diagonal", "P's")
        doubt = Store(covariance, Multiply(diagonal, plan.fresh_variance))
        return replace(
            learner,
            writes=[*writes, *plan.writes, drift],
            state=[*learner.state, covariance, *plan.state, rate.field],
            entry_points=[rate.entry_point()],
            recalibration=[doubt.named(covariance.name, "Doubt every weight"), *plan.recalibration],
        )

    def _rate(self) -> Rate:
        frac_bits = min(20, 16 - math.ceil(math.log2(32 * min(self.rate, 1 / 32) + self.rate)))
        start = np.array(round(math.ldexp(self.rate, frac_bits)))
        note = "the variance that a weight gains with each sample"
        return Rate(StateField("rate", note, start, frac_bits, UINT16, Role.SETTING))

    def _covariance(self, size: int) -> StateField:
        if size > kalman.MAX_TERMS:
            raise ValueError(f"rls takes up to {kalman.MAX_TERMS} weights a neuron, not {size}")
        start = kalman.triangle(to_codes(self.variance * np.eye(size), COVARIANCE_FRAC_BITS))
        if self.covariance is not None:
            if len(self.covariance) != len(start):
                raise ValueError(f"the covariance of {size} weights has {len(start)} elements")
            start = np.array(self.covariance)
        note = "P, the weights' covariance, as its lower triangle"
        return StateField("covariance", note, start, COVARIANCE_FRAC_BITS, INT32, Role.PARAMETER)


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


def _noises(plan: Plan, terms: int) -> list[Node]:
    """Each variance also gains what rounding may take from P, which therefore stays positive."""
    rounding = Constant((terms + 1) // 2, COVARIANCE_FRAC_BITS)
    return [
        variable(Add(plan.noise, rounding), "gained", "the variance that a weight gains", INT32),
        variable(plan.ceiling, "ceiling", "up to this", INT32),
        variable(Add(plan.bias_noise, rounding), "bias_gained", "what the bias gains", INT32),
    ]
