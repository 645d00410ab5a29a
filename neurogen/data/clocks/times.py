"""Dates and times of day, however they are spelt, as seconds."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurogen.fixed import Array, Reals

DAY = 86_400
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(?:[a-z]{{3,9}},? )?(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(?:19|20)\d{{6}}"
    rf"|(?:\d\d?[- ]{_MONTH}|{_MONTH} +\d\d?)(?:,?[- ]+\d{{2,4}})?)"
)
_TIME_OF_DAY = re.compile(
    r"(?i)(?:^|(?<=\d)T|[ _])(\d\d?)[:.](\d\d?)(?:[:.](\d\d?)(?:[.,:](\d+))?)?(?![\d.:])"
    r"\s?(?:([AP])\.?M\.?)? ?(?:Z|(?-i:[A-Z]{3,4}))?(?:([-+]\d\d):?(\d\d)?)?"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d:?\d\d)?)?")
_ORDERS = {"%m/%d/%Y": "month first", "%d/%m/%Y": "day first", "%Y/%m/%d": "year first"}
_MAX_LENGTH = 48


@dataclass(frozen=True)
class Times:
    values: Reals
    """NaN where a row has none."""
    in_seconds: bool = True
    dated: bool = False
    """Whether they count from 1970, and so can be compared between files."""
    note: str = ""


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell))


def is_time(cell: str) -> bool:
    """Whether this is a date, a time of day or both."""
    date, seconds = _split(cell)
    return is_date(date) if date else ":" in cell and not np.isnan(seconds)


def parse_times(cells: Array) -> Times:
    """Read cells of which most are times, and the others empty or damaged."""
    sample = [cell for cell in cells[:: len(cells) // 50 + 1] if is_time(cell)]
    if sample and all(map(_ISO.fullmatch, sample)):
        return Times(_seconds(cells, "ISO8601"), dated=True)
    if sample and all(_ISO.fullmatch(f"1970-01-01 {cell}") for cell in sample):
        seconds = _seconds("1970-01-01 " + cells, "ISO8601")
        seconds[cells == ""] = np.nan
    else:
        dates, seconds = np.empty(len(cells), object), np.empty(len(cells))
        for row, cell in enumerate(cells):
            dates[row], seconds[row] = _split(cell)
        if 2 * sum(bool(_split(cell)[0]) for cell in sample) > len(sample):
            return _with_dates(dates, seconds)
    # 12:30 may be hours and minutes, or minutes and seconds.
    return Times(_past_midnight(seconds), in_seconds=any(it.count(":") > 1 for it in sample))


def _split(cell: str) -> tuple[str, float]:
    """What is left of a cell without its time of day, and that time in seconds or NaN."""
    cell = cell.strip("[]")
    # On its own, 10.03.24 is a date. After one, it is a time.
    match = len(cell) <= _MAX_LENGTH and _TIME_OF_DAY.search(cell, ":" not in cell[:3])
    if not match:
        return cell, np.nan
    hour, minute, second, decimals, half, zone, zone_minutes = match.groups()
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(f"{second or 0}.{decimals or 0}")
    if zone:
        seconds -= 3600 * int(zone) + 60 * int(zone[0] + (zone_minutes or "0"))
    return f"{cell[: match.start()]} {cell[match.end() :]}".strip(" ,-"), seconds


def _seconds(cells: Array, form: str) -> Reals:
    times = pd.to_datetime(cells, format=form, errors="coerce", utc=True).tz_localize(None)
    return np.asarray((times.to_numpy("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _past_midnight(seconds: Reals) -> Reals:
    """Let times of day run on into the next day, or back into the one before."""
    known = ~np.isnan(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][:1])
    seconds[known] -= DAY * np.cumsum(np.sign(steps) * (np.abs(steps) > 0.75 * DAY))
    return seconds


def _with_dates(dates: Array, seconds: Reals) -> Times:
    """Of the ways to read 01/02/03, take the one under which the log runs most steadily."""
    rows, distinct = pd.factorize(dates)
    distinct = np.array([text if is_date(text) else "" for text in distinct], object)
    of_day = 2 * np.isnan(seconds).sum() < len(seconds)
    seconds = seconds if of_day else np.zeros(len(seconds))
    example = next(filter(None, distinct), "")
    if not re.search(r"\d[-/.]\d\d?[-/.]\d", example):
        years = "" if re.search(r"\d\D+\d|\d{8}", example) else " 2000"  # A syslog has none.
        return Times(_seconds(distinct + years, "mixed")[rows] + seconds, dated=not years)
    slashed = np.array([re.sub("[-.]", "/", text.split(" ")[-1]) for text in distinct], object)
    short = not re.search(r"\d{4}", example)
    readings = {
        order: _seconds(slashed, form.replace("Y", "y") if short else form)[rows] + seconds
        for form, order in _ORDERS.items()
    }

    def steps(order: str) -> Reals:
        return np.diff(readings[order][~np.isnan(readings[order])])

    def disorder(order: str) -> tuple[int, int, float]:
        own = steps(order)
        return -len(own), min(int(np.sum(own < 0)), int(np.sum(own > 0))), np.abs(own).sum()

    best, other, _ = sorted(readings, key=disorder)
    if len(steps(other)) < len(steps(best)) or np.array_equal(steps(other), steps(best)):
        return Times(readings[best], dated=True)
    # Dates alone may as well be a month apart as a day.
    return Times(readings[best], of_day, True, f"read dates such as {example} with the {best}")
