"""How a dataclass's field is declared as an option, and how an option's text is read."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from neurogen.errors import InputError


@dataclass(frozen=True)
class Flag:
    default: Any
    metavar: str
    help: str
    faces: tuple[str, ...]
    """What takes it, besides training."""
    spelling: str = ""
    """If that does not follow from the field's name."""
    given_as: Any = None
    """The command line's type, if that does not follow from the field's."""
    read: Callable[[str, Any], Any] | None = None
    """Makes the field's value from the spelling and what was given."""
    shows_default: bool = False
    least: float | None = None
    """The least that the command line takes."""
    limits: range | tuple[float, float] | None = None
    problem: str = ""
    """What to say of a value beyond them, if not the usual."""
    type: Any = None

    def check(self, value: Any) -> None:
        if value is None and self.default is None:
            return
        if isinstance(limits := self.limits, range):
            fits, usual = value in limits, f"be a whole number from {limits[0]} to {limits[-1]}"
        elif limits:
            low, high = limits
            fits, usual = low <= value <= high, f"lie between {low:,g} and {high:,g}"
        elif choices := get_args(self.type) * (get_origin(self.type) is Literal):
            fits, usual = value in choices, f"be one of: {', '.join(choices)}"
        else:
            return
        if not fits:
            raise InputError(f"{self.spelling} {self.problem or f'must {usual}'}.")


def option(default: Any, metavar: str, text: str, *faces: str, **more: Any) -> Any:
    """Declare a field. `more` are those of `Flag`."""
    made: Any = {"default_factory": dict} if isinstance(default, dict) else {"default": default}
    return field(**made, metadata={"flag": Flag(default, metavar, text, faces, **more)})


@cache
def flags(record: type, face: str | None = None) -> dict[str, Flag]:
    """Return a dataclass's options, or those that `face` takes, by their fields' names."""
    found = {}
    for it in fields(record):
        if (flag := it.metadata.get("flag")) and face in (None, *flag.faces):
            spelling = flag.spelling or f"--{it.name.replace('_', '-')}"
            found[it.name] = replace(flag, spelling=spelling, type=it.type)
    return found


def names(texts: Sequence[str] | None) -> list[str]:
    return [name.strip() for text in texts or () for name in text.split(",") if name.strip()]


def layer_sizes(flag: str, text: str) -> tuple[int, ...] | str:
    if text == "auto":
        return text
    try:
        sizes = tuple(map(int, text.split(",")))
    except ValueError:
        problem = f"{flag} {text!r} should be auto, 0, or sizes such as 16 or 16,8."
        raise InputError(problem) from None
    return () if sizes == (0,) else sizes


def count_or_auto(flag: str, text: str) -> int | str:
    try:
        return text if text == "auto" else int(text)
    except ValueError:
        raise InputError(f"{flag} {text!r} should be auto, or a whole number.") from None


def numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(part) for part in re.split(r"[\s,;]+", text.strip("[] "))]
    except ValueError:
        raise InputError(f"{flag} should be numbers separated by commas.") from None


def amount(units: dict[str, int], flag: str, text: str) -> float:
    parts = re.fullmatch(r"(\d+\.?\d*) ?(\D*)", text.strip())
    if not parts or parts[2].lower() not in ("", *units) or not float(parts[1]):
        raise InputError(
            f"{flag} {text!r} should be a number, in {' or '.join(units)} if you like."
        )
    return float(parts[1]) * units.get(parts[2].lower(), 1)


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def interval(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(":"))
    if not -1e30 < low < high < 1e30:
        raise ValueError(text)
    return low, high


def by_column(
    read: Callable[[str], Any], example: str, flag: str, texts: Sequence[str]
) -> dict[str, Any]:
    settings = {}
    for text in texts:
        column, _, value = text.rpartition("=")
        try:
            settings[column] = read(value)
        except ValueError:
            raise InputError(f"{flag} {text!r} should look like COL={example}.") from None
    return settings
