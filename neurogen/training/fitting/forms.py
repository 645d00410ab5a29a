"""The forms that a curve through a few points may have. Points are in rising order of x."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from neurogen.fixed import Reals

Function = Callable[[Reals], Reals]
_POLYNOMIALS = "a line", "a parabola", "a cubic", "a quartic"
_Y = {False: "{y}", True: "log({y})"}


@dataclass(frozen=True)
class Axis:
    """A rising function of a column, along which a sensor's curve may be straighter."""

    title: str
    forward: Function


@dataclass(frozen=True)
class Form:
    title: str
    """In it, {x} and {y} stand for the columns' names."""
    min_points: int
    table: Callable[[Reals, Reals, int], tuple[Reals, Reals]]
    """Fits points, and gives x and y along the fit, in so many steps from each to the next."""

    @property
    def interpolates(self) -> bool:
        """Whether it passes through any number of points. A fit needs one to spare."""
        return self.min_points == 2


def _steps(points: Reals, steps: int) -> Reals:
    return np.append(np.linspace(points[:-1], points[1:], steps, endpoint=False).T, points[-1])


def _polynomial(degree: int, axis: Axis, in_logs: bool) -> Form:
    def table(x: Reals, y: Reals, steps: int) -> tuple[Reals, Reals]:
        given, wanted = axis.forward(x), axis.forward(knots := _steps(x, steps))
        terms, at_knots = (
            np.vander((it - given.mean()) / np.ptp(given), degree + 1) for it in (given, wanted)
        )
        values = at_knots @ np.linalg.lstsq(terms, np.log(y) if in_logs else y)[0]
        return knots, np.exp(values) if in_logs else values

    return Form(_titled(_POLYNOMIALS[degree - 1], axis, in_logs), degree + 2, table)


def _hyperbola(x: Reals, y: Reals, steps: int) -> tuple[Reals, Reals]:
    """y = (a + b x) / (1 + c x), by Sanathanan and Koerner's reweighting."""
    knots, c = _steps(x, steps), 0.0
    given, wanted = ((it - x.mean()) / np.ptp(x) for it in (x, knots))
    terms = np.c_[np.ones(len(x)), given, -given * y]
    for _ in range(3):
        weights = 1 / (abs(1 + c * given) + 1e-9)
        a, b, c = np.linalg.lstsq(terms * weights[:, None], y * weights)[0]
    return knots, (a + b * wanted) / (1 + c * wanted)


def _spline(axis: Axis, in_logs: bool) -> Form:
    def table(x: Reals, y: Reals, steps: int) -> tuple[Reals, Reals]:
        knots = _steps(x, steps)
        values = _interpolated(axis.forward(x), np.log(y) if in_logs else y, axis.forward(knots))
        return knots, np.exp(values) if in_logs else values

    return Form(_titled("a cubic spline", axis, in_logs), 2, table)


def _inverse_spline(in_logs: bool) -> Form:
    """A reading is often the smoother function of the two, as where a sensor saturates."""

    def table(x: Reals, y: Reals, steps: int) -> tuple[Reals, Reals]:
        values = _steps(y, steps)
        given, wanted = (
            np.sign(y[-1] - y[0]) * (np.log(it) if in_logs else it) for it in (y, values)
        )
        return _interpolated(given, x, wanted), values

    return Form("a cubic spline of {x} against " + _Y[in_logs], 2, table)


def _interpolated(x: Reals, y: Reals, at: Reals) -> Reals:
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(x, y)(at))


def _monotone_cubic(x: Reals, y: Reals, steps: int) -> tuple[Reals, Reals]:
    """A spline, with its slopes held to Hyman's limits."""
    from scipy.interpolate import CubicHermiteSpline, CubicSpline

    knots, chords = _steps(x, steps), np.diff(y) / np.diff(x)
    before, after = np.r_[chords[0], chords], np.r_[chords, chords[-1]]
    most = 3 * np.minimum(abs(before), abs(after)) * (before * after > 0)
    slopes = np.sign(after) * np.clip(np.sign(after) * CubicSpline(x, y)(x, 1), 0, most)
    return knots, CubicHermiteSpline(x, y, slopes)(knots)


def _titled(shape: str, axis: Axis, in_logs: bool) -> str:
    return f"{shape} of {_Y[in_logs]} against {axis.title}"


_PLAIN = Axis("{x}", lambda x: x)
LINE = _polynomial(1, _PLAIN, in_logs=False)
MONOTONE_CUBIC = Form("a monotone cubic", 2, _monotone_cubic)
"""It turns only where the points do, so it suits any."""


def are_counts(x: Reals) -> bool:
    return not (x % 1).any()


def _axes(x: Reals) -> list[Axis]:
    if x[0] <= 0:
        return [_PLAIN]
    # An ADC that reads a divider shows the ratio of its two resistors.
    full = 2 ** int(x[-1] + 1).bit_length() - 1
    divider = Axis(f"log({{x}} / ({full} - {{x}}))", lambda x: np.log(x / (full - x)))
    return [
        _PLAIN,
        Axis("log({x})", np.log),
        Axis("1/{x}", lambda x: -1 / x),
        *[divider] * are_counts(x),
    ]


def forms_for(x: Reals, y: Reals) -> list[Form]:
    """All but the line that these points allow. Of two that do equally well, the first is safer."""
    logs = (False, True) if y.min() > 0 else (False,)
    scales, degrees = list(product(_axes(x), logs)), range(1, len(_POLYNOMIALS) + 1)
    has_inverse = abs(np.sign(np.diff(y)).sum()) == len(y) - 1
    forms = [
        MONOTONE_CUBIC,
        *(_spline(*scale) for scale in scales),
        *(_inverse_spline(it) for it in logs if has_inverse),
        Form("a hyperbola", 4, _hyperbola),
        *(_polynomial(degree, *scale) for degree in degrees for scale in scales),
    ]
    return [it for it in forms if it.title != LINE.title]
