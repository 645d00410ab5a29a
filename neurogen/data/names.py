"""Finding a column by its name, and what a name says of its column."""

import re

from neurogen.errors import InputError

SENSOR_KEY = "sensor"
SENSOR_WORD = re.compile(
    r"(?i)(?<![a-z])((linear|total|raw|watch)[ _]?)?(acc(el(erometer|eration)?)?|gyr(o(scope)?)?"
    r"|mag(n|netometer)?|gravity|orientation|compass|baro(meter)?|location|gps|microphone|light"
    r"|proximity|temp(erature)?|hum(idity)?|pressure|co2)([ _]?uncalibrated)?(?![a-z])"
)
"""A kind of sensor, as a file's name or a long table has it."""
_SENSOR_KEY = re.compile(
    r"(?i)_?(sensor|entity|field|metric|measurement|variable|parameter|quantity|topic|feed|channel"
    r"|signal|statistic|series|characteristic)[ _-]?(id|name|type|key)?"
)
_ANY_KEY = re.compile(r"(?i)(device|node|host|source|item|tag)?[ _-]?(id|name|type|key|n)?")
_VALUE = re.compile(r"(?i)_?(value|val|v|state|reading|data|payload|(mess)?wert|valor|valeur)")
TIME_NAME = re.compile(
    r"time|date|stamp|created|changed|millis|micros|epoch|elapsed|second"
    r"|^(t|ts|ms|us|s|secs?)(\W|_|$)"
    r"|zeit|tiempo|tijd|czas|время|时间|時間|시간|sekund|segund|(\b|_)(temps|tempo|tid|aika)(\b|_)",
    re.IGNORECASE,
)
_COUNTER_NAME = re.compile(
    r"(?i)index|counter|^count$|^(id|i|n|no|nr|row|line|sample|step|#)(\b|_)"
)
_QUANTITY_NAME = re.compile(
    r"(?i)temp|therm|°|volt|batt|humid|press|level|weight|mass|force|dist|angle|speed|current"
    r"|freq|duty|pwm|[ad][ad]c|raw|value|reading|set_?point|[(\[_](m?[VA]|[CFK]|%)[)\]]?$"
)


def has_counter_name(name: str) -> bool:
    return bool(TIME_NAME.search(name) or _COUNTER_NAME.search(name))


def has_quantity_name(name: str) -> bool:
    return bool(_QUANTITY_NAME.search(name)) and not has_counter_name(name)


def is_sensor_key(name: str) -> bool:
    """Whether a column of this name says which sensor each row is from."""
    return bool(_SENSOR_KEY.fullmatch(name))


def is_key_name(name: str) -> bool:
    """Whether it may say so."""
    return is_sensor_key(name) or bool(name and _ANY_KEY.fullmatch(name))


def is_value_name(name: str) -> bool:
    """Whether a name fits any sensor's readings, and so tells nothing of them."""
    return bool(_VALUE.fullmatch(name))


def _loose(name: str) -> str:
    return "".join(name.casefold().split())


def find_column(header: list[str], name: str) -> int | None:
    """Find a column by its name, or by its position from 1."""
    for same in (str, _loose):
        matches = [i for i, own in enumerate(header) if same(own) == same(name)]
        if len(matches) > 1:
            positions = " and ".join(str(i + 1) for i in matches)
            raise InputError(f"Columns {positions} are both called {name!r}. Rename one.")
        if matches:
            return matches[0]
    position = re.fullmatch(r"(?:column )?([1-9][0-9]{0,5})", name.strip())
    return int(position[1]) - 1 if position and int(position[1]) <= len(header) else None
