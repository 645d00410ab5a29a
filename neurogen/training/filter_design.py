"""Adaptive filters, which need no data."""

import math

import numpy as np

from neurogen.errors import InputError
from neurogen.heads.signal import Cleaned, Estimate, Signal, counts
from neurogen.limits import MIN_RATE
from neurogen.model.spec import ModelSpec
from neurogen.rules.filtering import Filtering
from neurogen.stages.adaptive_filter import AdaptiveFilter
from neurogen.stages.fir import MAX_LIMIT, MAX_RATE, MAX_TAPS, MIN_LIMIT, Fir
from neurogen.stages.hum import MAX_HARMONICS, Hum
from neurogen.training.selection.rates import check_without_data

_SETTLING_SECONDS = 0.2


def _within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must lie between {low:.3g} and {high:.6g}.")


def design_taps(
    taps: int,
    rule: str,
    rate: float | None,
    leak: float,
    epsilon: int,
    max_weight: float,
    sample_rate: float | None,
    name: str,
) -> ModelSpec:
    _within("--taps", taps, 1, MAX_TAPS)
    if rule not in ("lms", "nlms"):
        raise InputError("A filter's --learn is lms or nlms.")
    # lms is stable below 2 / taps even if every sample is at full scale.
    usual = 0.1 if rule == "nlms" else float(f"{0.6 / taps:.1g}")
    _within("--rate", usual if rate is None else rate, MIN_RATE, MAX_RATE)
    _within("--leak", leak or 1e-9, 1e-9, 0.25 / taps)
    _within("--epsilon", epsilon, 1, 16384)
    _within("--max-weight", max_weight, 0, MAX_LIMIT)
    _within("--sample-rate", 1 if sample_rate is None else sample_rate, 1e-3, 1e9)
    frac_bits = 30 - math.ceil(math.log2(max(max_weight / MIN_LIMIT, 1)))
    design = Fir(
        weights=[0] * taps,
        weight_frac_bits=frac_bits,
        leak=leak,
        epsilon=epsilon,
        sample_rate=sample_rate,
    )
    learning = Filtering(normalised=rule == "nlms", rate=rate or usual)
    return _filter(name, design, Estimate(outputs=counts("desired")), learning)


def design_hum(
    frequency: float, sample_rate: float, harmonics: int, rate: float | None, name: str
) -> ModelSpec:
    _within("--hum", frequency, 1e-3, 1e9)
    _within("--sample-rate", sample_rate, 1e-3, 1e9)
    _within("--harmonics", harmonics, 1, MAX_HARMONICS)
    usual = float(f"{min(2 / (_SETTLING_SECONDS * sample_rate), 0.1, 0.5 / harmonics):.2g}")
    rate = max(usual, MIN_RATE) if rate is None else rate
    hum = Hum(frequency=frequency, sample_rate=sample_rate, weights=[0] * 2 * harmonics)
    _within("--rate", rate, MIN_RATE, hum.max_rate)
    if (still := np.minimum(hum.turns, 1 - hum.turns) < rate / 8).any():
        raise InputError(
            f"At --sample-rate {sample_rate:g}, {frequency * (still.argmax() + 1):g} Hz looks "
            "constant. Sample at another rate, or use fewer --harmonics or a lower --rate."
        )
    return _filter(
        name, hum, Cleaned(outputs=counts("cleaned")), Filtering(normalised=False, rate=rate)
    )


def _filter(name: str, layer: AdaptiveFilter, head: Signal, rule: Filtering) -> ModelSpec:
    spec = ModelSpec(
        name=name, sensors=counts(head.signals[0]), layers=[layer], head=head, rule=rule
    )
    check_without_data(spec)
    return spec
