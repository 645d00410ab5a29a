"""Columns of a few words, such as ON and OFF, as inputs.

Two states make one input of 0 and 1. More make an input each, named `column=state`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neurogen.data.cells import NO_VALUE, split_unit
from neurogen.data.names import is_sensor_key
from neurogen.fixed import Reals

States = Mapping[str, Sequence[str]]
"""Each such column's states, in the order of their numbers."""
MAX_STATES, _MIN_ROWS_EACH = 8, 2
_ZEROS = ("low", "off", "no", "false", "closed", "inactive", "released")
_DATE_OR_READING = re.compile(r"[-+]?[\d.,]|.*\d[-/.:]\d")
_NO_STATE = (NO_VALUE - {"none"}) | {"unknown"}
_ABOUT_THE_LOG = re.compile(
    r"(?i)(device|node|host)[ _-]?(id|name)?|id|name|tag|logger|message|msg|comments?|notes?"
    r"|log[ _-]?level|severity|file(name)?|(.*[ _.])?units?(_of_measurement)?"
)
_NOT_MEASURED = [
    re.compile(words, re.IGNORECASE)
    for words in (
        r"\W*(trace|debug|verbose|info|notice|warn(ing)?|err(or)?|critical|fatal)\W*",
        r"(err|fail|time ?out|invalid|inf|no ?data|crc|disconn|over(flow|range))[\w ]*",
        r"[AP]M|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?",
        r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sep|oct|nov|dec)\w*",
        r"[°*]?[CF]|[numµμk]?(V|W|Pa|Hz)|[numµμk]A",
    )
]
"""A log's levels, a sensor's errors, parts of a date, and units."""


def find_states(cells: "pd.Series[str]") -> list[str]:
    """The states as they are most often spelt, or none if these cells are any other text."""
    counts = cells.value_counts()
    counts = counts[[str(cell).casefold() not in _NO_STATE for cell in counts.index]]
    if len(counts) > 4 * MAX_STATES or 2 * counts.sum() < len(cells):
        return []
    if sum(split_unit(str(cell))[1] is not None for cell in counts.index) > 2:
        return []  # A sensor that mostly fails, in two ways.
    totals, spellings = Counter[str](), dict[str, str]()
    for cell, count in zip(map(str, counts.index), counts, strict=True):
        totals[spellings.setdefault(cell.casefold(), cell)] += count
    # A cell that stands alone is a slip or a garbled line.
    states = [state for state, count in totals.items() if count >= _MIN_ROWS_EACH]
    usual = sum(totals[state] for state in states) >= 0.95 * counts.sum()
    if not usual or not 2 <= len(states) <= MAX_STATES or any(map(_DATE_OR_READING.match, states)):
        return []
    return sorted(states, key=lambda state: (state.casefold() not in _ZEROS, state.casefold()))


def is_switch(states: Sequence[str]) -> bool:
    return len(states) == 2 and states[0].casefold() in _ZEROS


def describes_the_log(name: str, states: Sequence[str]) -> bool:
    """Whether a column's words are about the rows, and not about what was measured."""
    if is_sensor_key(name) or _ABOUT_THE_LOG.fullmatch(name):
        return True
    messages = any(len(state.split()) > 3 or re.search(r"\w\w/\w\w", state) for state in states)
    return messages or any(all(map(words.fullmatch, states)) for words in _NOT_MEASURED)


def state_numbers(cells: "pd.Series[str]", states: Sequence[str]) -> Reals:
    """Each cell's place among `states`, which it may also give as a number. NaN if it has none."""
    numbers = {str(i): i for i in range(len(states))}
    numbers |= {state.casefold(): i for i, state in enumerate(states)}
    rows, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.array([numbers.get(str(it).strip().casefold(), np.nan) for it in distinct])[rows]


def input_names(column: str, states: States) -> list[str]:
    own = states.get(column, ())
    return [f"{column}={state}" for state in own] if len(own) > 2 else [column]


def source_columns(inputs: Sequence[str], states: States) -> list[str]:
    """The columns of a log that these inputs come from."""
    sources = {name: column for column in states for name in input_names(column, states)}
    return list(dict.fromkeys(sources.get(name, name) for name in inputs))


def one_hot(columns: Sequence[str], values: Reals, states: States) -> tuple[list[str], Reals]:
    """From a column each, with states as their numbers, to the inputs and their names."""
    names = [input_names(column, states) for column in columns]
    if all(len(own) == 1 for own in names):
        return list(columns), values
    parts = [
        np.where(np.isnan(part), np.nan, part == np.arange(len(own))) if len(own) > 1 else part
        for own, part in zip(names, values.T[..., None], strict=True)
    ]
    return [name for own in names for name in own], np.hstack(parts)
