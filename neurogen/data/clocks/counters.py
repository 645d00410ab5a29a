"""Telling a clock or a counter from a sensor, by its values and by its name."""

import numpy as np

from neurogen.data.names import has_counter_name, has_quantity_name
from neurogen.fixed import Reals

_MIN_TICKS, _MIN_COARSE_TICKS, _MIN_UNEVEN_TICKS = 8, 4, 40
_MAX_JITTER = 0.35
"""The deviation of a clock's steps, as a share of their mean."""
_LAST_DAY = 31
EPOCH = 9e8, 4.2e9
"""Seconds from 1970 to the years 1998 and 2103."""


def is_counter(name: str, values: Reals, leading: bool) -> bool:
    """Whether a column only marks time or counts rows. `leading` says that it is the first."""
    steps = _forwards(np.diff(values[:200]))
    if len(steps) < 4 or np.mean(steps < 0) > 0.2:  # As most sensors do, and quickly seen.
        return False
    steps = _forwards(np.diff(values))
    # A clock may restart at a reset, or stand still while it is coarser than the samples.
    one_way = np.mean(steps >= 0) > 0.98 and np.mean(steps > 0) > 0.05
    # A lone T that falls is a temperature, unless it does so evenly.
    named = has_counter_name(name) and (len(name) > 1 or np.median(np.diff(values)) >= 0)
    if counts_rows(values) or (one_way and (named or np.median(values) > EPOCH[0])):
        return True
    return not has_quantity_name(name) and keeps_pace(values, leading)


def counts_rows(values: Reals) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def has_exact_steps(values: Reals) -> bool:
    """Whether the values were set and not measured, as in a sweep."""
    steps = np.abs(np.diff(values))
    steps = steps[steps > 0]
    return len(steps) > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.9


def keeps_pace(values: Reals, leading: bool = True) -> bool:
    """Whether the values move one way, as fast at the end as at the start, but for restarts.

    A sensor that merely rises slows down, or flickers, or moves in fits and starts.
    """
    steps = _forwards(np.diff(values))
    ticks, backs = np.flatnonzero(steps > 0), -steps[steps < 0]
    coarse, whole = 4 * len(ticks) < 3 * len(steps), not (values % 1).any()
    if len(ticks) < (_MIN_COARSE_TICKS if coarse else _MIN_TICKS):
        return False
    flickers = np.count_nonzero(backs < 3 * np.median(steps[ticks])) > len(ticks) / 200
    calendar = whole and len(backs) > 1 and 0 <= values.min() <= values.max() <= _LAST_DAY
    if flickers or calendar or len(backs) > min(len(ticks) / 4, len(steps) / 15):
        return False
    pace = steps[ticks[1:]] / np.diff(ticks)
    usual = np.median(pace)
    pace = pace[(pace < 5 * usual) & (pace > 0.6 * usual * coarse)]  # Less gaps and restarts.
    jitter = pace.std() / pace.mean()
    parts = [part.mean() for part in np.array_split(pace, min(4, len(pace)))]
    by_chance = 7 * jitter / np.sqrt(len(pace))
    if len(pace) < 0.75 * (len(ticks) - 1) or max(parts) / min(parts) > 1.05 + by_chance:
        return False
    if whole:
        uneven = len(ticks) >= _MIN_UNEVEN_TICKS and steps.all()
        return bool(jitter < _MAX_JITTER or uneven)
    if jitter < 0.02:
        return True
    # Seconds with decimals look like a sensor on a ramp, and need more in their favour.
    first = leading and values[-1] > values[0]
    if coarse:
        return bool(first and np.ptp(np.diff(ticks)) <= 1)
    from_nothing = abs(values.min()) < 0.05 * np.ptp(values)
    # A sensor's noise is taken back at the next step, and a loop's delay is not.
    lasting = np.corrcoef(pace[1:], pace[:-1])[0, 1] > -0.25 if pace[1:-1].std() else False
    return bool(jitter < _MAX_JITTER and (from_nothing or (first and lasting)))


def _forwards(steps: Reals) -> Reals:
    return -steps if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0) else steps
