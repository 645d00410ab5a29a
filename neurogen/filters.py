"""Adaptive filters, which need no data."""

import math
from collections.abc import Sequence

from neurogen.api import Model
from neurogen.errors import InputError
from neurogen.heads.signal import Cleaned, Estimate, Signal, counts
from neurogen.limits import MIN_RATE
from neurogen.model.names import check_name
from neurogen.model.spec import ModelSpec
from neurogen.rules.filtering import Filtering
from neurogen.stages.adaptive_filter import AdaptiveFilter
from neurogen.stages.autoranging import AutorangingFir
from neurogen.stages.fir import MAX_LIMIT, MAX_RATE, MAX_TAPS, MIN_LIMIT, Fir
from neurogen.stages.hum import MAX_HARMONICS, Hum
from neurogen.training.selection.rates import check_without_data

_SETTLING_SECONDS = 0.2


def _within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must lie between {low:.3g} and {high:.6g}.")


def adaptive_filter(
    taps: int,
    rule: str = "nlms",
    rate: float | None = None,
    *,
    leak: float = 0,
    epsilon: int | None = None,
    max_weight: float = MIN_LIMIT,
    sample_rate: float | None = None,
    name: str = "model",
    boards: Sequence[str] = (),
) -> Model:
    """Make an LMS or NLMS filter on int16 samples. docs/signals.md describes the options.

    With no `rate` it finds each signal's offset and scale. With one, it is the textbook's.
    """
    _within("--taps", taps, 1, MAX_TAPS)
    if rule not in ("lms", "nlms"):
        raise InputError("A filter's --learn is lms or nlms.")
    # lms is stable below 2 / taps even if every sample is at full scale.
    usual = 0.1 if rule == "nlms" else float(f"{0.6 / taps:.1g}")
    _within("--rate", usual if rate is None else rate, MIN_RATE, MAX_RATE)
    _within("--leak", leak or 1e-9, 1e-9, 0.25 / taps)
    _within("--epsilon", 1 if epsilon is None else epsilon, 1, 16384)
    _within("--max-weight", max_weight, 0, MAX_LIMIT)
    _within("--sample-rate", 1 if sample_rate is None else sample_rate, 1e-3, 1e9)
    frac_bits = 30 - math.ceil(math.log2(max(max_weight / MIN_LIMIT, 1)))
    if rate is None:  # Its sum must have room for an offset.
        _within("With this --max-weight, --taps", taps, 1, 1 << frac_bits - 16)
    kind = AutorangingFir if rate is None else Fir
    design = kind(
        weights=[0] * taps,
        weight_frac_bits=frac_bits,
        leak=leak,
        epsilon=epsilon or kind.model_fields["epsilon"].default,
        sample_rate=sample_rate,
    )
    learning = Filtering(normalised=rule == "nlms", rate=rate or usual)
    return _filter(name, design, Estimate(outputs=counts("desired")), learning, boards)


def hum_canceller(
    frequency: float,
    sample_rate: float,
    harmonics: int = 1,
    rate: float | None = None,
    *,
    name: str = "model",
    boards: Sequence[str] = (),
) -> Model:
    """Make a canceller of `frequency`, and of its multiples up to the `harmonics`th."""
    _within("--hum", frequency, 1e-3, 1e9)
    _within("--sample-rate", sample_rate, 1e-3, 1e9)
    _within("--harmonics", harmonics, 1, MAX_HARMONICS)
    usual = float(f"{min(2 / (_SETTLING_SECONDS * sample_rate), 0.1, 0.5 / harmonics):.2g}")
    weights = [0] * 2 * harmonics
    hum = Hum(
        frequency=frequency, sample_rate=sample_rate, weights=weights, clips_errors=rate is None
    )
    rate = max(usual, MIN_RATE) if rate is None else rate
    _within("--rate", rate, MIN_RATE, hum.max_rate)
    learning = Filtering(normalised=False, rate=rate)
    return _filter(name, hum, Cleaned(outputs=counts("cleaned")), learning, boards)


def _filter(
    name: str, layer: AdaptiveFilter, head: Signal, rule: Filtering, boards: Sequence[str]
) -> Model:
    sensors = counts(head.signals[0])
    spec = ModelSpec(name=check_name(name), sensors=sensors, layers=[layer], head=head, rule=rule)
    check_without_data(spec)
    model = Model(spec).for_boards(boards)
    if boards:
        model.check_fit()
    return model
