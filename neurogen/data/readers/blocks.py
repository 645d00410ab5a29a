"""Logs that spread the `label:value` pairs of one reading over several lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurogen.data.cells import is_number
from neurogen.data.clocks.times import is_time
from neurogen.data.readers import pairs
from neurogen.data.readers.layout import past_boot
from neurogen.data.readers.logs import on_one_line
from neurogen.data.readers.pairs import Labels, Pairs, is_reading

_PARTED = re.compile(r"(?m)^[^\W\d][^:=\n]*+[:=] *+\n(?= *[-+]?\d[^:=,;\t\n]*+$)")
_Kind = tuple[str, Labels]
"""Which line of a reading this is: its heading, if that tells it from another, and its labels."""


class _Line(NamedTuple):
    heading: str
    """The last line above it that has words and no value, such as `Gyroscope:`."""
    labels: Labels
    values: list[str]
    time: str


def with_values_beside_labels(text: str) -> tuple[str, list[int]]:
    """Mend `println("temp:"); println(temp);`, and say which lines that emptied."""
    lines = past_boot(text)
    parted = len(_PARTED.findall("\n".join(lines)))
    return on_one_line(_PARTED, text) if parted > max(3, len(lines) / 4) else (text, [])


def read_blocks(text: str) -> Pairs | None:
    """A row for each reading, on the line where it starts. None if a reading takes one line."""
    sample = past_boot(text)
    if not re.search("[:=]", "".join(sample)):
        return None
    parsed = list(_parse(sample))
    headed = _under_headings(parsed)

    def kind(line: _Line) -> _Kind:
        return line.heading if line.labels in headed else "", line.labels

    kinds = _cycle([kind(line) for line in parsed], parsed, sample)
    if len(kinds) < 2:
        return None
    timed = any(line.time for line in parsed if line.labels)
    names = [""] * timed + _names(kinds)
    starts = timed + np.cumsum([0, *(len(labels) for _, labels in kinds)])
    columns = dict(zip(kinds, starts.tolist(), strict=False))
    headings = {heading for heading, _ in kinds if heading}

    rows, numbers, messages = list[str](), [], {}
    lines, row, reached, at = text.split("\n")[:-1], list[str](), len(names), 0
    for number, (written, line) in enumerate(zip(lines, _parse(lines, kinds), strict=True), 1):
        if (column := columns.get(kind(line))) is not None:
            if column < reached:  # A line that does not come later in a reading starts the next.
                row, at = [line.time] * timed + [""] * (len(names) - timed), len(rows)
                rows.append("")
                numbers.append(number)
            reached = column + len(line.values)
            row[column:reached] = line.values
            rows[at] = "\t".join(row).rstrip("\t")
        elif not written.strip():
            rows.append("")
            numbers.append(number)
        elif line.labels or line.heading not in headings:
            messages[number] = written
    return Pairs(names, "\n".join([*rows, ""]), messages, np.array(numbers))


def _parse(lines: Iterable[str], expected: Sequence[_Kind] = ()) -> Iterator[_Line]:
    turns = pairwise(labels for _, labels in [*expected, *expected[:1]])
    following = {labels: (after, pairs.simple_line(after)) for labels, after in turns}
    heading, guess = "", None
    for line in lines:
        if guess and (match := guess[1].fullmatch(line)):
            yield _Line(heading, guess[0], list(match.groups()), "")
            guess = following[guess[0]]
            continue
        (labels, values), time = pairs.split_pairs(line), ""
        if labels[:1] == ("",):
            time, labels, values = values[0].strip("[] "), labels[1:], values[1:]
            labels = labels if labels and (is_time(time) or is_number(time)) else ()
        if not (labels and any(values)):
            heading, labels = " ".join(re.findall(r"[^\W\d]\w*", line[:80])) or heading, ()
        guess = following.get(labels, guess)
        yield _Line(heading, labels, [value.replace("\t", " ") for value in values], time)


def _under_headings(lines: list[_Line]) -> set[Labels]:
    """The labels that come under each of several headings in turn, as x, y and z may."""
    seen = defaultdict(list)
    for line in lines:
        seen[line.labels].append(line.heading.partition(" ")[0])
    return {
        labels
        for labels, own in seen.items()
        if labels and len(own) > 3 and np.mean([a != b for a, b in pairwise(own)]) > 0.9
    }


def _cycle(kinds: list[_Kind], lines: list[_Line], written: list[str]) -> list[_Kind]:
    """The lines that make a reading, in their order."""
    counts = Counter(kind for kind in kinds if kind[1])
    numeric = {k for k, it in zip(kinds, lines, strict=True) if any(map(is_reading, it.values))}
    most = max((counts[kind] for kind in numeric), default=0)
    usual = {kind for kind, count in counts.items() if count >= max(2, most / 2)}
    # A line that only lacks some of another's labels is the same line, with values missing.
    usual -= {a for a in usual for b in usual if a != b and a[0] == b[0] and {*a[1]} <= {*b[1]}}
    sequence = [kind for kind in kinds if kind in usual]
    turns = Counter(tuple(sequence[i : i + len(usual)]) for i in range(len(sequence)))
    whole = [turn for turn, _ in turns.most_common() if len(set(turn)) == len(usual)]
    covered = len(usual) * sum(map(turns.__getitem__, whole)) + len(usual) ** 2
    if not usual & numeric or not whole or 2 * covered < len(usual) * len(sequence):
        return []
    if 2 * len(sequence) < sum(bool(re.match(r"\s*[-+]?\d", line)) for line in written):
        return []  # A table, with some messages among its rows.
    first = whole[0].index(_opening(kinds, usual, written))
    return [*whole[0][first:], *whole[0][:first]]


def _opening(kinds: list[_Kind], usual: set[_Kind], written: list[str]) -> _Kind:
    """A reading starts after a blank line or a rule, if there are any, and else as the log does."""
    after_rule, ruled = Counter[_Kind](), False
    for kind, line in zip(kinds, written, strict=True):
        after_rule[kind] += ruled and kind in usual
        ruled = kind not in usual and (ruled or not re.search(r"\w", line))
    (best, most), (_, next_most), *_ = [*after_rule.most_common(2), (kinds[0], 0)]
    if most > 2 * next_most + 1:
        return best
    # A terminal may open in the middle of a label.
    ends = (it for k in kinds for it in sorted(usual) if it == k or _is_end_of(k[1], it[1]))
    return next(ends)


def _is_end_of(cut: Labels, whole: Labels) -> bool:
    return bool(cut) and cut != whole and " ".join(whole).endswith(" ".join(cut))


def _names(kinds: list[_Kind]) -> list[str]:
    """A label that is on several lines takes its line's first word: `Gyro X:1 Y:2` has `Gyro Y`."""
    uses = Counter(label for _, labels in kinds for label in set(labels))
    names = []
    for heading, labels in kinds:
        title = heading or labels[0].rpartition(" ")[0] or labels[0]
        names += [f"{title} {it}" if uses[it] > 1 and it != title else it for it in labels]
    return pairs.numbered(names)
