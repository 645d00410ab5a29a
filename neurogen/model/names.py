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
    *("HardwareSerial", "LookaheadMode", "StringSumHelper"),
)
# What only some cores define. Sketches for the other boards use these names, so they stay.
_CORE_IDENTIFIERS = re.compile(
    r"\b(?:(?:flash|ets|mbed_error|wifi_ftm)_status_t|wifi_storage_t|nrf_saadc_input_t|UART_NO"
    r"|(?:TIMER|ALL|REGULAR|INJECTED)_CHANNELS|(?:NUM|MAX)_ANALOG_(?:IN|OUT)PUTS)\b"
)
_CORE_CLASSES = re.compile(
    r"(Pin|Port)(Map|Name|Mode|Status|List|Direction|Description)|Port[A-K01]|Serial[4-8]|Uart"
    r"|Pull(Up|Down|None|Default)|OpenDrain|(Safe)?RingBuffer|BlockDevice|BitOrder|CoreDebug|SysTick"
    r"|System(Init|CoreClock)|(Hardware|Arduino)Timer|TimerType|(Error|Flag|Read)Status|UserFrame"
    r"|FunctionalState|(Access|Open|Seek|Serial|Wake)Mode|SerialConfig|(Config|Device)Descriptor"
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


def core_clashes(name: str, header: str) -> list[str]:
    """What a model's class and C header define that one of the boards' cores does too."""
    identifiers = (
        it for it in _CORE_IDENTIFIERS.findall(header) if it.lower().startswith(name.lower())
    )
    classes = filter(_CORE_CLASSES.fullmatch, [class_name(name)])
    return [*dict.fromkeys(identifiers), *classes]


def check_name(name: str) -> str:
    if name != name_from(name):
        raise InputError(
            f"{name!r} cannot name a C library: use up to {_LONGEST} letters, digits and single "
            f"underscores, and no standard header's name. Try --name {name_from(name)}."
        )
    return name
