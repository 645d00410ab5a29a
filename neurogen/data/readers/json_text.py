"""JSON: one document, or an object on each line, alone or after a log's prefix."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurogen.data import files
from neurogen.data.readers import logs
from neurogen.data.readers.prefixes import TOPIC, read_prefixes, sensor_names
from neurogen.data.readers.records import find_records, flatten, name_columns
from neurogen.data.sheet import STAMP, Account, Sheet
from neurogen.errors import InputError

_DOCUMENT = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{]|\[\s*[-\d.eE]+\s*,)')
_OBJECT = re.compile(r"""\{\s*["'][^"']{1,200}["']\s*:""")
_INDENTED = re.compile(r"(?m)^(?![ \t]).*\{\n(?:[ \t].*\n)++\}")
_CELLS = re.compile(r"[^{]*[\t,;][-\d.]+[\t,;]")
_LOOSE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'([^']*+)'?|(-?\b[A-Za-z]+\b)|,(?=\s*[}\]])""")
_HALF_A_CHARACTER = re.compile(
    r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F]..)"
)
"""A surrogate with no partner, as where a name was cut. It could not be written out again."""
_BLOCK = 1 << 21
_decode = json.JSONDecoder(strict=False).raw_decode


def read_json(path: Path, text: str, decimal: str | None) -> Sheet | None:
    """None if the text is not JSON."""
    if not ("{" in text or _DOCUMENT.match(text)):
        return None
    text = _HALF_A_CHARACTER.sub(r"\\ufffd", text)
    try:
        is_document = _DOCUMENT.match(text) and sum(map(_stands_alone, _sample(text)[:8])) < 2
        sheet = (_read_document if is_document else _read_lines)(path, text)
    except RecursionError:
        raise files.past_limit(path, files.MAX_DEPTH, "levels of nesting") from None
    return sheet and replace(sheet, decimal=decimal or ".")


def _sample(text: str) -> list[str]:
    return files.first_lines(text[:_BLOCK] + "\n")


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


def _read_document(path: Path, text: str) -> Sheet | None:
    values = _check_values(path, text)
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        sheet = _read_lines(path, text)  # Perhaps a list that was never closed.
        if sheet or error.msg == "Extra data" or "{" not in text[:_BLOCK]:
            return sheet
        cause = error.msg.lower().removesuffix(" starting at")
        raise InputError(f"{path} line {error.lineno} is not valid JSON: {cause}.") from error
    except ValueError as error:
        raise InputError(f"{path} has a number with thousands of digits.") from error
    records = find_records(path, document)
    rows = records.rows or [document]
    cells = flatten(path, pd.Series(rows, np.arange(len(rows)) + 1, object))
    sheet = _sheet(path, cells, Account(), records.names)
    sheet.sample_rate = records.sample_rate
    if values - text.count("null") > 2 * cells.count().sum() + 200:
        sheet.account.passed_over = f"{path}: most of its values are outside its longest list"
    return sheet


def _sheet(path: Path, cells: pd.DataFrame, account: Account, given: dict[str, str]) -> Sheet:
    if cells.empty:
        raise InputError(f"{path} is JSON, but has no readings.")
    header, aliases = name_columns(list(cells.columns), given)  # type: ignore[arg-type]
    lines, cells = cells.index.to_numpy(), cells.reset_index(drop=True)
    cells.columns = pd.RangeIndex(len(header))
    return Sheet(path, header if any(header) else None, cells, lines, account, aliases)


def _read_lines(path: Path, text: str) -> Sheet | None:
    text, continued = logs.on_one_line(_INDENTED, text) if "{\n" in text else (text, [])
    account = Account()
    if not (_has_objects(_sample(text)) and (parts := _parse_lines(path, text, account))):
        return None
    cells, prefixes = parts
    account.blank = np.setdiff1d(account.blank, continued)
    account.passed_over = logs.passed_over(path, text, account.skipped.get("of text", []))
    if prefixes.empty:
        return _sheet(path, cells, account, {})
    prefixes = prefixes.reindex(cells.index, fill_value="")
    names = sensor_names(Counter(prefixes[TOPIC]))
    if not (wanted := prefixes[TOPIC].isin(names).to_numpy()).all():
        account.skipped["of other topics"] = cells.index[~wanted].unique().tolist()
        cells, prefixes = cells[wanted].dropna(axis=1, how="all"), prefixes[wanted]
    if len(names) > 1:  # A long table, then.
        cells.insert(0, (TOPIC,), prefixes[TOPIC].map(names), allow_duplicates=True)
    return replace(_sheet(path, cells, account, {}), stamps=prefixes[STAMP].reset_index(drop=True))


def _parse_lines(
    path: Path, text: str, account: Account
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The objects' cells and what came before them, both by their lines' numbers."""
    frames, prefixes, blank = [], [], []
    ways, values = set[Any](), 0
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
            prefixes.append(read_prefixes(own))
            ways.update(frames[-1].columns)
            values += int(frames[-1].count().sum())
            files.check_growth(path, sum(map(len, frames)), len(ways), values)
    account.blank = np.array(blank, int)
    return (pd.concat(frames, sort=False), pd.concat(prefixes)) if frames else None


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Some lines at a time, with the number of the first. As objects they take far more room."""
    number = 1
    for block in re.finditer(rf"(?s).{{1,{_BLOCK}}}[^\n]*\n?", text):
        lines = block[0].removesuffix("\n").split("\n")
        yield number, lines
        number += len(lines)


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
