"""Choose a curve's form by leaving out one point at a time."""

import numpy as np

from neurogen.fixed import Reals
from neurogen.metrics.rmse import rms
from neurogen.training.evaluation.folds import inner_parts
from neurogen.training.fitting.forms import LINE, MONOTONE_CUBIC, Form, are_counts, forms_for

STEPS = 128
"""From one point to the next, wherever a form is drawn."""
_FORESEEN, _NEARLY_STRAIGHT, _MAX_SWING = 0.01, 0.025, 1.25
"""In spans of the references."""
_FEW_POINTS, _BY_LUCK, _MAX_FAVOUR = 6, 0.01, 3
_ROUNDING, _MIN_COUNTS = 0.7, 200
"""Whole numbers that span fewer may be settings, which are exact."""


@np.errstate(all="ignore")  # A form that does not suit the points may overflow.
def best_form(x: Reals, y: Reals) -> Form:
    """For points in rising order of x. It turns no more often than they do."""
    if len(x) < LINE.min_points or _is_exact(LINE, x, y):
        return LINE
    suited = [it for it in forms_for(x, y) if it.min_points < len(x) and _keeps_shape(it, x, y)]
    errors = {form: _error(form, x, y) for form in suited or [MONOTONE_CUBIC]}
    if exact := [it for it in errors if not it.interpolates and _is_exact(it, x, y)]:
        return min(exact, key=lambda it: (it.min_points, errors[it]))
    if len(x) <= _FEW_POINTS and min(errors.values()) > _FORESEEN * np.ptp(y):
        # So few have not shown their form, and what a smooth one misses is seldom their noise.
        errors = {form: error for form, error in errors.items() if form.interpolates} or errors
    best = min(errors, key=errors.__getitem__)
    return LINE if _error(LINE, x, y) < _favour(x, y) * errors[best] else best


def _favour(x: Reals, y: Reals) -> float:
    """How many times the best curve's error a line may have, and still be taken."""
    spare = len(x) - 2
    noise = np.linalg.norm(LINE.table(x, y, 1)[1] - y) / np.sqrt(spare)
    if noise > _NEARLY_STRAIGHT * np.ptp(y):
        return 1 if spare > 2 else 0  # Three or four points cannot show that a bend is noise.
    # Of so many forms, one will follow a line's noise by luck, and the more so on few points.
    return float(min(_BY_LUCK ** (-1 / spare), _MAX_FAVOUR))


def _is_exact(form: Form, x: Reals, y: Reals) -> bool:
    """Whether it misses no point by more than an ADC's rounding would."""
    knots, values = form.table(x, y, STEPS)
    slopes = np.gradient(values, knots)[::STEPS]
    rounding = _ROUNDING * (are_counts(x) and np.ptp(x) >= _MIN_COUNTS)
    return all(abs(values[::STEPS] - y) <= rounding * abs(slopes) + 1e-9 * np.ptp(y))


def _error(form: Form, x: Reals, y: Reals) -> float:
    """The RMS error on points that it was not fitted to. Rounded, so that equal forms tie."""
    misses = [
        np.interp(x[held], *form.table(x[~held], y[~held], STEPS)) - y[held]
        for held in inner_parts(np.arange(len(x)))
    ]
    return float(f"{np.nan_to_num(rms(np.concatenate(misses)), nan=np.inf):.6g}")


def _keeps_shape(form: Form, x: Reals, y: Reals) -> bool:
    knots, values = form.table(x, y, STEPS)
    stays_near = np.ptp(np.r_[values, y]) <= _MAX_SWING * np.ptp(y)
    return bool((np.diff(knots) > 0).all() and stays_near and _turns(values) <= _turns(y))


def _turns(values: Reals) -> int:
    rises = np.diff(values)
    return int(np.count_nonzero(np.diff(rises[np.abs(rises) > 1e-12 * np.ptp(values)] > 0)))
