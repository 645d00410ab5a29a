"""What a clock's readings say of the rows: their order, where recordings end, and their rate."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neurogen.data.clocks.counters import keeps_pace
from neurogen.data.clocks.times import DAY, Times
from neurogen.fixed import Array, Reals

_MIN_GAP, _MIN_LEAP = 4, 2.5
"""A gap is over so many usual steps, and so many times the longest step that is no gap."""
_MAX_LATE = 50
"""In steps. One reading that is further out of place was garbled."""
_MIN_RECORDING, _MAX_BUFFER, _MIN_ROUTINE = 16, 128, 8


@dataclass(frozen=True)
class Timeline:
    order: Array
    """The rows, earliest first."""
    recordings: Array
    """For each of those, a number that changes at a gap or a restart."""
    runs: Array
    """The same, for restarts alone."""
    sample_rate: float | None = None
    start: float | None = None
    """The first time, if it has a date."""
    notes: list[str] = field(default_factory=list)


def find_timeline(name: str, times: Times, min_gap: float = 0) -> Timeline | None:
    """None if these times are not the rows' clock. No pause under `min_gap` is a gap."""
    values = times.values
    if 2 * np.isnan(values).sum() >= len(values):
        return None
    values = _filled(values)
    steps = np.diff(values)
    forwards, backwards = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if not forwards and backwards <= 1 - times.dated:
        return None
    order = np.arange(len(values))
    # Among a few steps, one back is a restart, and not a sign that the newest is first.
    if backwards > max(forwards, 1 - times.dated):
        order, values, steps = order[::-1], values[::-1], -steps[::-1]
        forwards, backwards = backwards, forwards
    runs = np.zeros(len(values), int)
    if backwards > max(2, forwards / 3):  # Shuffled.
        distinct = np.unique(values)
        if not (times.dated or (len(distinct) == len(values) and keeps_pace(distinct))):
            return None
    elif backwards:
        values, runs = _runs(values, times.dated)
    if backwards:
        by_time = np.lexsort((values, runs))
        order, values, runs = order[by_time], values[by_time], runs[by_time]

    steps, restarts = np.diff(values), np.diff(runs) != 0
    gaps = steps > max(min_gap, _longest_step(steps[~restarts]))
    notes = [times.note] * bool(times.note)
    notes += [f"put the rows in the order of {name}"] * bool((np.diff(order) < 0).any())
    for ends, where in ((gaps & ~restarts, "has a gap"), (restarts, "starts again")):
        notes += [f"ended a recording wherever {name} {where}"] * bool(ends.any())
    ends = gaps | restarts
    rate = _rate(steps[~ends]) if times.in_seconds else None
    start = float(values[0]) if times.dated else None
    return Timeline(order, np.r_[0, np.cumsum(ends)], runs, rate, start, notes)


def _filled(values: Reals) -> Reals:
    """A row with no time stays with the one before it."""
    return np.asarray(pd.Series(values).ffill().bfill(), np.float64)


def _runs(values: Reals, dated: bool) -> tuple[Reals, Array]:
    """Number the stretches between restarts, and mend times that were garbled."""
    steps = np.diff(values)
    far = _MAX_LATE * np.median(steps[steps > 0])
    into, out_of = steps[:-1], steps[1:]
    lone = (np.minimum(abs(into), abs(out_of)) > far) & (into + out_of >= 0) & (into + out_of < far)
    values = _filled(np.where(np.r_[False, lone, False], np.nan, values))
    # After a row that arrived late or early, the clock goes on from where it was.
    padded = np.r_[-np.inf, values, np.inf]
    two_before, before, here, after = (padded[i : len(values) - 1 + i] for i in range(4))
    restarts = (here < before) & (here <= two_before) & (after <= before)
    restarts |= before - here > far
    starts = np.flatnonzero(np.r_[True, restarts])
    firsts, lasts = (np.sort(it.reduceat(values, starts)) for it in (np.minimum, np.maximum))
    # Dated parts that do not overlap were pasted out of order, unless a clock lost its battery.
    pauses = firsts[1:] - lasts[:-1]
    pasted = dated and ((pauses > 0) & (pauses < 365 * DAY)).all()
    return values, np.r_[0, np.cumsum(restarts & (not pasted))]


def _longest_step(steps: Reals) -> float:
    """The longest that is no gap. Jitter shades off from the usual step, and a gap stands apart."""
    ticks = np.sort(steps[steps > 0])
    if len(ticks) < 3:
        return np.inf
    usual = ticks[(len(ticks) - 1) // 2]
    for at in np.flatnonzero(ticks[1:] > np.maximum(_MIN_LEAP * ticks[:-1], _MIN_GAP * usual)):
        pauses = ticks[at + 1 :]
        rows, busy = len(steps) / len(pauses), ticks[: at + 1].sum() / len(pauses)
        # Readings that arrive in packets, or wait for a card to be written, pause all the time.
        routine = rows < _MIN_RECORDING or (rows < _MAX_BUFFER and np.median(pauses) < busy)
        if len(pauses) < _MIN_ROUTINE or not routine:
            return float(ticks[at])
    return np.inf


def _rate(steps: Reals) -> float | None:
    """Samples a second, if they come steadily."""
    ticks = np.flatnonzero(steps > 0)
    if len(ticks) < 3:
        return None
    steps = steps[ticks[0] + 1 : ticks[-1] + 1]  # A coarse clock's first and last tick are cut.
    usual = np.abs(steps / (np.median(steps) or np.inf) - 1) < 0.5
    period = steps[usual].mean() if usual.mean() > 0.9 else steps.mean()
    # Events come at no rate: over any few of them, the time taken still varies.
    spans = np.diff(np.cumsum(steps)[:: max(8, 8 * len(steps) // len(ticks))])
    irregular = len(spans) > 3 and usual.mean() < 0.6
    if irregular and np.ptp(np.percentile(spans, [25, 75])) > np.median(spans) / 4:
        return None
    for rate in (float(f"{1 / period:.2g}"), 1 / float(f"{period:.2g}"), 1 / max(1, round(period))):
        if abs(rate * period - 1) < 0.002:
            return rate
    return float(f"{1 / period:.5g}")
