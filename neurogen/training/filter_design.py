"""Adaptive filters, which need no data."""

import math

import numpy as np

from neurogen.errors import InputError
from neurogen.fixed import INT16
from neurogen.limits import MIN_RATE
from neurogen.model.spec import ModelSpec
from neurogen.rules.rule import Learning
from neurogen.stages.fir import MAX_LIMIT, MAX_TAPS, MIN_LIMIT, Taps
from neurogen.stages.hum import MAX_HARMONICS, Hum
from neurogen.tensors import Column, TensorSpec
from neurogen.training.selection.rates import check_without_data

_SETTLING_SECONDS = 0.2


def _within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must lie between {low:.3g} and {high:.6g}.")


def _counts(name: str) -> TensorSpec:
    column = Column(name=name, origin=0, gain=1, typical=0, scale=1)
    return TensorSpec(bits=16, frac_bits=0, low=INT16.low, high=INT16.high, columns=[column])


def design_taps(
    taps: int,
    rule: str,
    rate: float | None,
    leak: float,
    epsilon: int,
    max_weight: float,
    sample_rate: float | None,
) -> tuple[Taps, Learning]:
    _within("--taps", taps, 1, MAX_TAPS)
    if rule not in ("lms", "nlms"):
        raise InputError("A filter's --learn is lms or nlms.")
    # lms is stable below 2 / taps even if every sample is at full scale.
    usual = 0.1 if rule == "nlms" else float(f"{0.6 / taps:.1g}")
    _within("--rate", usual if rate is None else rate, MIN_RATE, Taps.most_rate)
    _within("--leak", leak or 1e-9, 1e-9, 0.25 / taps)
    _within("--epsilon", epsilon, 1, 16384)
    _within("--max-weight", max_weight, 0, MAX_LIMIT)
    _within("--sample-rate", 1 if sample_rate is None else sample_rate, 1e-3, 1e9)
    frac_bits = 30 - math.ceil(math.log2(max(max_weight / MIN_LIMIT, 1)))
    design = Taps(
        weights=[0] * taps,
        weight_frac_bits=frac_bits,
        leak=leak,
        epsilon=epsilon,
        sample_rate=sample_rate,
    )
    return design, Learning.model_validate({"rule": rule, "rate": rate or usual})


def design_hum(
    frequency: float, sample_rate: float, harmonics: int, rate: float | None
) -> tuple[Hum, Learning]:
    _within("--hum", frequency, 1e-3, 1e9)
    _within("--sample-rate", sample_rate, 1e-3, 1e9)
    _within("--harmonics", harmonics, 1, MAX_HARMONICS)
    usual = float(f"{min(2 / (_SETTLING_SECONDS * sample_rate), 0.1, 0.5 / harmonics):.2g}")
    rate = max(usual, MIN_RATE) if rate is None else rate
    hum = Hum(frequency=frequency, sample_rate=sample_rate, weights=[0] * 2 * harmonics)
    _within("--rate", rate, MIN_RATE, hum.most_rate)
    if (still := np.minimum(hum.turns, 1 - hum.turns) < rate / 8).any():
        raise InputError(
            f"At --sample-rate {sample_rate:g}, {frequency * (still.argmax() + 1):g} Hz looks "
            "constant. Sample at another rate, or use fewer --harmonics or a lower --rate."
        )
    return hum, Learning(rule="lms", rate=rate)


def filter_spec(design: Taps | Hum, learning: Learning, name: str) -> ModelSpec:
    taken, given = ("sample", "cleaned") if isinstance(design, Hum) else ("reference", "desired")
    tensors = _counts(taken), _counts(given)
    spec = ModelSpec(
        name=name, inputs=tensors[0], outputs=tensors[1], filter=design, learning=learning
    )
    check_without_data(spec)
    return spec
