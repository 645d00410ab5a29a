"""What the generated sketches do with a model: what they call, read, print, and how often."""

import math
from dataclasses import dataclass

from neurogen.boards import BOARDS, OTHER_ESP32_PINS, Board, Pins
from neurogen.codegen import text
from neurogen.data.states import input_names
from neurogen.model.spec import ModelSpec
from neurogen.stages.lags import RECALL

BAUD = 115200
BYTES_PER_SECOND = BAUD / 10
_USUAL = "stream_push", "stream_filter", "predict", "label"
_LEARNING = "init", "update", "adapt", "recalibrate", "save", "resume", "storage_erase"
_GUESSED_STREAM_RATE, _GUESSED_FILTER_RATE = 100, 1000
_MIN_FIELD_BYTES = 32
BLOCK_VALUES = 16
"""Samples times channels, in a block that a sketch pushes."""
FAST_RATE = 2000
"""From here up, a serial line could not carry the samples to a console."""
_MAX_PERIOD = 2**31
"""Half the range of micros() and millis()."""


def _existing(spec: ModelSpec, *names: str) -> list[str]:
    """Those that the model has. A learner never calls the frozen model."""
    return [it for it in dict.fromkeys(map(spec.current, names)) if it in spec.program.entry_points]


def answer_calls(spec: ModelSpec) -> list[str]:
    """From encoded inputs to a class, or to a quantity in its own units."""
    return _existing(spec, *spec.head.answer_calls)


def learn_calls(spec: ModelSpec) -> list[str]:
    return list(spec.head.learn_calls) if spec.rule else []


def encoding_call(spec: ModelSpec) -> str:
    return "encode_one" if spec.singly else "encode"


def linked_functions(spec: ModelSpec) -> list[str]:
    """The float path through the C API, and any for blocks."""
    streaming = [RECALL.name, *["stream_push_pcm"] * takes_blocks(spec)]
    return _existing(
        spec,
        encoding_call(spec),
        *_USUAL,
        *answer_calls(spec),
        *learn_calls(spec),
        *_LEARNING,
        *streaming,
    )


def calls_to_answer(spec: ModelSpec) -> list[str]:
    """What a stream's examples call between a push that fills the inputs and the next."""
    learning = [RECALL.name, *learn_calls(spec)] * spec.forecasts
    return _existing(spec, *answer_calls(spec), spec.head.result, *learning, "learner_adapt")


def takes_blocks(spec: ModelSpec) -> bool:
    """Whether its samples need no encoding, so that a block of them is quicker."""
    return spec.frontend is not None and spec.frontend.takes_raw(spec.sensors)


def block_length(spec: ModelSpec) -> int:
    """In samples. No block holds two answers."""
    assert spec.frontend
    return max(min(BLOCK_VALUES // len(spec.sensors.columns), spec.frontend.spacing), 1)


def is_sound(spec: ModelSpec, rate: float | None) -> bool:
    """Or vibration, which a microphone's wiring suits as well."""
    return bool(spec.sensors.pcm) and takes_blocks(spec) and (rate or 0) >= FAST_RATE


def number_length(spec: ModelSpec) -> int:
    """The most characters of the number in a line that answers, if it has one."""
    if spec.head.number_length is not None:
        return spec.head.number_length
    column, tensor = spec.outputs.columns[0], spec.outputs
    ends = (column.value(code) for code in (tensor.low, tensor.high))
    return max(len(f"{end:.{text.decimals(column)}f}") for end in ends)


def line_length(spec: ModelSpec) -> int:
    return number_length(spec) + spec.head.label_size - 1 + len("\r\n")


@dataclass(frozen=True)
class TypedLines:
    """How many values the console takes in a line."""

    needed: int
    truths: int
    may_teach: bool
    """Whether the true answer may follow those that are needed."""
    longest_field: int

    @classmethod
    def of(cls, spec: ModelSpec) -> "TypedLines":
        truths, needed = spec.head.truths * bool(spec.rule), spec.head.needed_truths
        longest = max(spec.head.label_size * bool(spec.rule), _MIN_FIELD_BYTES)
        may_teach = truths > needed and not spec.forecasts
        return cls(len(spec.sensors.columns) + needed, truths, may_teach, longest)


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
    return spec.sample_rate or spec.layers[-1].samples_per_second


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
    is_sound: bool

    @classmethod
    def of(cls, spec: ModelSpec) -> "Sampling":
        known = sample_rate(spec)
        rate = known or (_GUESSED_STREAM_RATE if spec.frontend else _GUESSED_FILTER_RATE)
        clock, ticks = ("micros", 1e6) if 1e6 / rate < _MAX_PERIOD else ("millis", 1e3)
        period = min(max(ticks / rate, 1), _MAX_PERIOD)
        answers = rate / (spec.frontend.spacing if spec.frontend else 1)
        every = math.ceil(answers * line_length(spec) / (0.75 * BYTES_PER_SECOND))
        whole, fraction = divmod(round(period * 65536), 65536)
        return cls(rate, not known, clock, whole, fraction, every, is_sound(spec, known))
