"""JSON: one document, or an object on each line, alone or after a log's prefix."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.names import SENSOR_KEY
from neurogen.data.readers import logs
from neurogen.data.readers.records import find_records, flatten, name_columns
from neurogen.data.sheet import STAMP, Account, Layout, Sheet
from neurogen.errors import InputError

_DOCUMENT = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{]|\[\s*[-\d.eE]+\s*,)')
_OBJECT = re.compile(r"""\{\s*["'][^"']{1,200}["']\s*:""")
_INDENTED = re.compile(r"(?m)^(?![ \t]).*\{\n(?:[ \t].*\n)++\}")
_CELLS = re.compile(r"[^{]*[\t,;][-\d.]+[\t,;]")
_STAMP = re.compile(rf"{logs.TIME}|^\W?\d[\d.]*(?![\w:/-])")
_TOPIC = re.compile(r"(?<=topic ')[^']+|(?<![\w/.-])[^\W\d][\w.-]*+(?:/[\w.-]+)+")
_NAME = re.compile(r"(?i)\W*(?!info|warn|debug|err)([^\W\d]\w*)\W*")
_LOOSE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'([^']*+)'?|(-?\b[A-Za-z]+\b)|,(?=\s*[}\]])""")
_HALF_A_CHARACTER = re.compile(
    r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F]..)"
)
"""A surrogate with no partner, as where a name was cut. It could not be written out again."""
_BLOCK = 1 << 21
_decode = json.JSONDecoder(strict=False).raw_decode


def read_json(path: Path, text: str, decimal: str | None) -> Sheet | None:
    """None if the text is not JSON."""
    sample = files.first_lines(text[:_BLOCK] + "\n")
    layout = Layout(decimal=decimal or ".")
    text, broken = _HALF_A_CHARACTER.sub(r"\\ufffd", text), None
    try:
        if _DOCUMENT.match(text) and sum(map(_stands_alone, sample[:8])) < 2:
            try:
                return _read_document(path, text, layout)
            except json.JSONDecodeError as error:  # Perhaps a list of lines that was never closed.
                if error.msg != "Extra data":
                    broken = f"{path} line {error.lineno} is not valid JSON: {error.msg.lower()}."
        continued: list[int] = []
        if "{\n" in text:
            text, continued = logs.on_one_line(_INDENTED, text)
            sample = files.first_lines(text[:_BLOCK] + "\n")
        sheet = _read_lines(path, text, layout) if _has_objects(sample) else None
    except RecursionError:
        raise files.past_limit(path, files.MAX_DEPTH, "levels of nesting") from None
    if sheet:
        sheet.account.blank = np.setdiff1d(sheet.account.blank, continued)
    elif broken and "{" in text[:_BLOCK]:
        raise InputError(broken)
    return sheet


def _stands_alone(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict | list)
    except ValueError:
        return False


def _has_objects(sample: list[str]) -> bool:
    """Whether objects hold the readings, and are not a note above a table or a cell of one."""
    objects = [it for it in sample if _OBJECT.search(it) and not _CELLS.match(it)]
    inside = sum(logs.count_numbers(line[line.find("{") :]) for line in objects)
    outside = sum(logs.count_numbers(line) for line in sample if line not in objects)
    return inside > (outside / 4 if len(objects) > 2 else 4 * outside)


def _check_values(path: Path, text: str) -> int:
    """Refuse one value that would take too much memory. Return about how many are in it."""
    commas = text.count(",")
    count = commas + text.count("{") + text.count("[")
    files.check_limit(path, count, files.MAX_JSON_VALUES, "values in one piece of JSON")
    return commas


def _read_document(path: Path, text: str, layout: Layout) -> Sheet:
    values = _check_values(path, text)
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise InputError(f"{path} has a number with thousands of digits.") from error
    records = find_records(path, document)
    rows = records.rows or [document]
    cells = flatten(path, pd.Series(rows, np.arange(len(rows)) + 1, object))
    sheet = _sheet(path, cells, Account(), layout, records.names)
    sheet.sample_rate = records.sample_rate
    if values - text.count("null") > 2 * cells.count().sum() + 200:
        sheet.account.passed_over = f"{path}: most of its values are outside its longest list"
    return sheet


def _sheet(
    path: Path, cells: pd.DataFrame, account: Account, layout: Layout, given: dict[str, str]
) -> Sheet:
    if cells.empty:
        raise InputError(f"{path} is JSON, but has no readings.")
    header, aliases = name_columns(list(cells.columns), given)  # type: ignore[arg-type]
    lines, cells = cells.index.to_numpy(), cells.reset_index(drop=True)
    cells.columns = pd.RangeIndex(len(header))
    return Sheet(path, header if any(header) else None, cells, lines, account, layout, aliases)


def _read_lines(path: Path, text: str, layout: Layout) -> Sheet | None:
    account, blank = Account(), list[int]()
    frames, prefixes, ways, values = [], [], set[Any](), 0
    for first, lines in _blocks(text):
        numbers, records, own = [], [], {}
        for number, line in enumerate(lines, first):
            prefix, found = _objects(path, line)
            if found:
                numbers += [number] * len(found)
                records += found
                if prefix:
                    own[number] = prefix
            elif line.strip("[], \t"):
                account.skip(number)
            elif not line.strip():
                blank.append(number)
        if records:
            frames.append(flatten(path, pd.Series(records, numbers, object)))
            ways.update(frames[-1].columns)
            values += int(frames[-1].count().sum())
            files.check_growth(path, sum(map(len, frames)), len(ways), values)
            prefixes += [_read_prefixes(own)] if own else []
    if not frames:
        return None
    account.blank, cells = np.array(blank, int), pd.concat(frames, sort=False)
    del frames
    account.passed_over = logs.passed_over(path, text, account.skipped.get("of text", []))
    if not prefixes:
        return _sheet(path, cells, account, layout, {})
    said = pd.concat(prefixes).reindex(cells.index, fill_value="")
    wanted = said[SENSOR_KEY].isin(_sensor_topics(Counter(said[SENSOR_KEY]))).to_numpy()
    if not wanted.all():
        account.skipped["of other topics"] = cells.index[~wanted].unique().tolist()
        cells, said = cells[wanted].dropna(axis=1, how="all"), said[wanted]
    if len(topics := said[SENSOR_KEY].unique().tolist()) > 1:
        cells.insert(0, ("topic",), said[SENSOR_KEY].map(_short_topics(topics)), True)
    sheet = _sheet(path, cells, account, layout, {})
    sheet.stamps = said[STAMP].reset_index(drop=True)
    return sheet


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Some lines at a time, with the number of the first. As objects they take far more room."""
    start, number, stop = 0, 1, len(text) - text.endswith("\n")
    while start < stop:
        end = text.find("\n", start + _BLOCK, stop)
        end = stop if end < 0 else end
        lines = text[start:end].split("\n")
        yield number, lines
        start, number = end + 1, number + len(lines)


def _objects(path: Path, line: str) -> tuple[str, list[Any]]:
    """What comes before a line's objects, and those. None of a damaged line is trusted."""
    start = line.find("{")
    prefix = line[:start]
    if start < 0 or '":' in prefix:
        return "", []
    if len(line) > files.MAX_JSON_VALUES:
        _check_values(path, line)
    for repair in (False, True):
        text, found = _LOOSE.sub(_strict, line[start:]) if repair else line[start:], []
        with suppress(ValueError):
            at = 0
            while at >= 0:
                record, end = _decode(text, at)
                found.append(record)
                at = text.find("{", end)
            return prefix, found
    return "", []


def _strict(match: re.Match[str]) -> str:
    """Mend what Python's `print` and a sketch write: single quotes, None, nan, a last comma."""
    if match[1] is not None:
        return json.dumps(match[1])
    if match[2]:
        word = match[2].lower().lstrip("-")
        return "null" if word in ("null", "none", "nan", "inf", "ovf") else word
    return match[0].strip(",")


def _read_prefixes(prefixes: dict[int, str]) -> pd.DataFrame:
    """Each line's time, and the MQTT topic or the one word that says what it is from."""
    rows, topics = [], dict[str, str]()
    for prefix in prefixes.values():
        stamp = _STAMP.search(prefix := prefix[:400])
        rest = prefix[stamp.end() :] if stamp else prefix
        if rest not in topics:
            topic, word = _TOPIC.search(rest), _NAME.fullmatch(rest)
            topics[rest] = topic[0] if topic else word[1] if word else ""
        rows.append((stamp[0].lstrip("[(<") if stamp else "", topics[rest]))
    return pd.DataFrame(rows, list(prefixes), [STAMP, SENSOR_KEY], object)


def _sensor_topics(counts: Counter[str]) -> list[str]:
    """Tasmota and Zigbee2MQTT also publish their own health. A topic seen once is an event."""
    topics = [it for it in counts if it.endswith("/SENSOR")] or list(counts)
    topics = [it for it in topics if not re.search("/(bridge/|availability$)", it)] or topics
    return [it for it in topics if counts[it] > 1] or topics


def _short_topics(topics: list[str]) -> dict[str, str]:
    """Each topic, less the levels that all have."""
    shared = set.intersection(*(set(topic.split("/")) for topic in topics))
    return {it: "/".join(p for p in it.split("/") if p not in shared) or it for it in topics}
