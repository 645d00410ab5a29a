"""What the generated sketches do with a model: what they call, read, print, and how often."""

import math
from dataclasses import dataclass

from neurogen.boards import BOARDS, OTHER_ESP32_PINS, Board, Pins
from neurogen.codegen import text
from neurogen.data.states import input_names
from neurogen.model.spec import ModelSpec
from neurogen.model.streams import Windows

BAUD = 115200
BYTES_PER_SECOND = BAUD / 10
_SAVING = "learner_init", "learner_save", "learner_resume", "storage_erase"
_GUESSED_STREAM_RATE, _GUESSED_FILTER_RATE = 100, 1000
_MAX_PERIOD = 2**31
"""Half the range of micros() and millis()."""


def linked_functions(spec: ModelSpec) -> list[str]:
    """The float path through the C API. A learner never calls the frozen model."""
    if spec.filter:
        return ["encode", "encode_target", "learner_update", *_SAVING]
    prefix = "learner_" if spec.learning else ""
    names = ["encode", *["stream_push"] * bool(spec.stream), f"{prefix}predict"]
    names += [f"{prefix}classify", "label"] if spec.classifies else ["decode"]
    if spec.learning:
        names += ["learner_update", "learner_teach" if spec.classifies else "encode_target"]
        names += [*["learner_adapt"] * spec.unsupervised, *_SAVING]
    return names


def predicting_calls(spec: ModelSpec) -> list[str]:
    """From encoded inputs to a class, or to a quantity in its own units."""
    prefix = "learner_" if spec.learning else ""
    return [f"{prefix}classify"] if spec.classifies else [f"{prefix}predict", "decode"]


def calls_to_answer(spec: ModelSpec) -> list[str]:
    """What Stream.ino calls for a sample that ends in an answer, before it prints."""
    prefix = "learner_" if spec.learning else ""
    names = ["stream_push", *predicting_calls(spec)]
    names += [f"{prefix}predict"] * bool(spec.anomaly)
    if spec.learning:
        names += ["encode_target", "learner_update"] * spec.forecasts
        names += ["learner_adapt"] * spec.unsupervised
    return names


def number_length(spec: ModelSpec) -> int:
    """The most characters of the number in a line that answers, if it has one."""
    if spec.filter or spec.anomaly:
        return len("-65535")
    if spec.classifies:
        return 0
    column, tensor = spec.outputs.columns[0], spec.outputs
    ends = (f"{column.value(code):.{text.decimals(column)}f}" for code in (tensor.low, tensor.high))
    return max(map(len, ends))


def line_length(spec: ModelSpec) -> int:
    return number_length(spec) + text.label_size(spec) - 1 + len("\r\n")


def analog_numbers(spec: ModelSpec) -> dict[str, int]:
    """Which of the board's analog pins each sensor is read from. A state is read from none."""
    states = spec.states or {}
    switched = {name for column in states for name in input_names(column, states)}
    analog = (name for name in spec.sensors.names if name not in switched)
    return {name: number for number, name in enumerate(analog)}


def known_pins() -> list[Pins]:
    """In the order to test for them: a family's own come after its boards', which have more."""
    distinct = dict.fromkeys([*(board.pins for board in BOARDS.values()), OTHER_ESP32_PINS])
    return [*sorted(distinct, key=lambda pins: -len(pins.analog)), Board.pins]


def sample_rate(spec: ModelSpec) -> float | None:
    return spec.filter.sample_rate if spec.filter else spec.sample_rate


@dataclass(frozen=True)
class Sampling:
    """The period is `whole` + `fraction` / 65536, in the unit of the function `clock`."""

    rate: float
    guessed: bool
    clock: str
    whole: int
    fraction: int
    print_every: int
    """Of answers, so that printing takes at most three quarters of the serial line."""

    @classmethod
    def of(cls, spec: ModelSpec) -> "Sampling":
        known = sample_rate(spec)
        rate = known or (_GUESSED_FILTER_RATE if spec.filter else _GUESSED_STREAM_RATE)
        clock, ticks = ("micros", 1e6) if 1e6 / rate < _MAX_PERIOD else ("millis", 1e3)
        period = min(max(ticks / rate, 1), _MAX_PERIOD)
        answers = rate / (spec.stream.hop if isinstance(spec.stream, Windows) else 1)
        every = math.ceil(answers * line_length(spec) / (0.75 * BYTES_PER_SECOND))
        return cls(rate, not known, clock, *divmod(round(period * 65536), 65536), every)
