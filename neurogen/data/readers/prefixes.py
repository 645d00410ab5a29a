"""What a log writes before each JSON object: a time, and an MQTT topic or a sensor's name."""

import re
from collections import Counter

import pandas as pd

from neurogen.data.readers.logs import TIME
from neurogen.data.sheet import STAMP

TOPIC = "topic"
_STAMP = re.compile(rf"{TIME}|^\W?\d[\d.]*(?![\w:/-])")
_TOPIC = re.compile(r"(?<=topic ')[^']+|(?<![\w/.-])[^\W\d][\w.-]*+(?:/[\w.-]+)+")
_NAME = re.compile(r"(?i)\W*(?!info|warn|debug|err)([^\W\d]\w*)\W*")
_MAX_LENGTH = 400


def read_prefixes(prefixes: dict[int, str]) -> pd.DataFrame:
    """A STAMP and a TOPIC for each of these lines. Either may be empty."""
    rows, topics = [], dict[str, str]()
    for prefix in prefixes.values():
        stamp = _STAMP.search(prefix, 0, _MAX_LENGTH)
        rest = prefix[stamp.end() if stamp else 0 : _MAX_LENGTH]
        if rest not in topics:
            topic, word = _TOPIC.search(rest), _NAME.fullmatch(rest)
            topics[rest] = topic[0] if topic else word[1] if word else ""
        rows.append((stamp[0].lstrip("[(<") if stamp else "", topics[rest]))
    return pd.DataFrame(rows, list(prefixes), [STAMP, TOPIC], object)


def sensor_names(counts: Counter[str]) -> dict[str, str]:
    """The topics that carry readings, each less the levels that all of them have."""
    # Tasmota and Zigbee2MQTT also publish their own health, and a topic seen once is an event.
    topics = [it for it in counts if it.endswith("/SENSOR")] or list(counts)
    topics = [it for it in topics if not re.search("/(bridge/|availability$)", it)] or topics
    topics = [it for it in topics if counts[it] > 1] or topics
    shared = set.intersection(*(set(topic.split("/")) for topic in topics))
    return {it: "/".join(p for p in it.split("/") if p not in shared) or it for it in topics}
