"""Names that are safe in C, in file systems and beside Arduino's headers."""

import re
import unicodedata

from neurogen.errors import InputError

_LONGEST = 40
# NAME.h is on the include path, so it would hide a header of the same name. The last few are
# device names on Windows.
_TAKEN = re.compile(
    "alloca|arduino|assert|binary|client|ctype|eeprom|errno|features|float|inttypes|limits|malloc"
    "|math|neurogen|new|print|sched|server|signal|spi|stdarg|stdbool|stddef|stdint|stdio|stdlib"
    r"|stream|string|strings|time|udp|unistd|wire|aux|con|nul|prn|com\d|lpt\d",
    re.IGNORECASE,
)
_ARDUINO_NAMES = (
    *("Console", "Dir", "Ethernet", "File", "Keyboard", "Mouse", "Preferences", "Printable"),
    *("Reading", "Serial", "Serial1", "Serial2", "Serial3", "Servo", "Stepper", "Update", "Wire1"),
)


def slug(text: str) -> str:
    """Keep only ASCII letters and digits, with one underscore for whatever lay between."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[A-Za-z0-9]+", plain))[:_LONGEST].rstrip("_")


def name_from(text: str) -> str:
    """Make a model's name from a file's or a folder's."""
    name = slug(text)
    if name[:1].isalpha() and not _TAKEN.fullmatch(name):
        return name
    return slug(f"model_{name}")


def class_name(name: str) -> str:
    """Make the C++ class's name. One with no small letter, such as B1, could be a macro."""
    joined = "".join(word.capitalize() for word in name.split("_"))
    return f"{joined}Model" if joined.isupper() or joined in _ARDUINO_NAMES else joined


def check_name(name: str) -> str:
    if name != name_from(name):
        raise InputError(
            f"{name!r} cannot name a C library: use up to {_LONGEST} letters, digits and single "
            f"underscores, and no standard header's name. Try --name {name_from(name)}."
        )
    return name
