"""Sampling in the background: which models and boards do, and how long a queue they need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from neurogen.boards import BOARDS, DEFAULT_BOARD, Board
from neurogen.codegen import sketch
from neurogen.codegen.timing import Pace, Work, answer_microseconds, polled_pace
from neurogen.model.spec import ModelSpec

MAX_BUSY = 0.75
"""The share of the CPU that a stream may take. The rest drains the queue, and is the user's."""
_QUEUE_MARGIN, _MIN_QUEUE_BYTES, _MAX_SHARE_OF_RAM = 1.125, 128, 0.25
_PASS_CYCLES, _COPY_CYCLES, _CONVERSION_CYCLES = 300, 60, 400
"""Of Sampler.ino on an Uno: a pass of its loop; reading a value; turning one into other units."""


@dataclass(frozen=True)
class Source:
    """What a header of firmware/library takes of a board."""

    flash: int
    ram: int
    """Less the queue."""
    heap: int = 0
    interrupt_cycles: int = 0
    """For each value."""
    min_cycles: int = 1
    """From one value to the next."""
    queue: int = 0
    """In samples, where it is fixed."""
    batch: int = 0
    """How many samples it gathers before it gives any."""


_TIMER = Source(1100, 13, interrupt_cycles=130, min_cycles=704)
_I2S = Source(30_000, 200, heap=35_000, queue=30 * 128, batch=128)


def _source(spec: ModelSpec, board: Board, rate: float) -> Source | None:
    pins = len(sketch.analog_numbers(spec))
    if board.cpu == "avr" and 0 < pins <= len(board.pins.analog):
        return _TIMER
    return _I2S if board.pins.i2s and pins <= 2 and sketch.is_sound(spec, rate) else None


@dataclass(frozen=True)
class Background:
    """Sampler.ino, for one model on one board."""

    spec: ModelSpec
    board: Board
    rate: float
    source: Source
    queue: int = 0
    """In samples. It follows from the estimate, so that every machine writes the same sketch."""

    @classmethod
    def of(cls, spec: ModelSpec, board: Board, rate: float | None) -> "Background | None":
        """None if the board cannot sample so, or Stream.ino will do."""
        if not (spec.frontend and rate and (source := _source(spec, board, rate))):
            return None
        plan = cls(spec, board, rate, source, source.queue)
        if (
            not plan.is_main
            and polled_pace(spec, board, Work.estimate(spec, board), rate).load <= 1
        ):
            return None
        needed = plan._backlog(Work.estimate(spec, board, plan.in_blocks)) * _QUEUE_MARGIN
        least, most = (
            it // plan._sample_bytes for it in (_MIN_QUEUE_BYTES, board.ram * _MAX_SHARE_OF_RAM)
        )
        return replace(plan, queue=source.queue or math.ceil(min(max(needed, least), most)))

    @classmethod
    def for_example(cls, spec: ModelSpec, boards: Sequence[Board]) -> "Background | None":
        """One sketch serves every board, and only an AVR heeds its queue."""
        avrs = [it for it in boards if it.cpu == "avr"] or [BOARDS[DEFAULT_BOARD]]
        plans = (cls.of(spec, it, spec.sample_rate) for it in avrs)
        return min(filter(None, plans), key=lambda it: it.queue, default=None)

    @property
    def is_main(self) -> bool:
        """Whether it takes the console's place in src/main.cpp."""
        return self.rate >= sketch.FAST_RATE

    @property
    def is_sound(self) -> bool:
        return sketch.is_sound(self.spec, self.rate)

    @property
    def kind(self) -> str:
        """The class that samples."""
        return "Microphone" if self.is_sound else "Sampler"

    @property
    def in_blocks(self) -> bool:
        """A WAV file's counts are not the ADC's, unless a Microphone gives them."""
        return sketch.takes_blocks(self.spec) and (self.is_sound or not self.spec.sensors.pcm)

    @property
    def block(self) -> int:
        return sketch.block_length(self.spec) if self.in_blocks else 1

    @property
    def ram(self) -> int:
        return self.source.ram + (0 if self.source.queue else self.queue + 1) * self._sample_bytes

    @property
    def stack(self) -> int:
        return self.block * self._sample_bytes

    @property
    def _values(self) -> int:
        return len(sketch.analog_numbers(self.spec))

    @property
    def _sample_bytes(self) -> int:
        return 2 * self._values

    @property
    def _interrupt_microseconds(self) -> float:
        """For each sample."""
        return self._values * self.source.interrupt_cycles / self.board.megahertz

    @property
    def _reading_cycles(self) -> float:
        """For each sample."""
        each = _COPY_CYCLES + _CONVERSION_CYCLES * (not self.in_blocks)
        return self._values * each + _PASS_CYCLES / self.block

    def _slowest(self, work: Work) -> float:
        """The longest pass, in microseconds. The interrupt goes on taking its share meanwhile."""
        pushing = (work.last + self.block * self._reading_cycles) / self.board.megahertz
        left = max(1 - self._interrupt_microseconds * self.rate / 1e6, 1 - MAX_BUSY)
        return (pushing + answer_microseconds(self.spec, self.board, work)) / left

    def _backlog(self, work: Work) -> float:
        """The most samples that wait."""
        return self._slowest(work) * self.rate / 1e6 + self.block + 1

    def pace(self, work: Work) -> Pace:
        assert self.spec.frontend
        megahertz, period, slowest = self.board.megahertz, 1e6 / self.rate, self._slowest(work)
        usual = self._interrupt_microseconds + (self._reading_cycles + work.usual) / megahertz
        usual += answer_microseconds(self.spec, self.board, work) / self.spec.frontend.spacing
        converting = self._values * self.source.min_cycles / megahertz
        limits = usual / (MAX_BUSY * period), self._backlog(work) / self.queue, converting / period
        gathering = (self.block - 1 + self.source.batch) * period
        return Pace(usual, slowest, gathering + slowest, max(limits))


def samples_in_main(spec: ModelSpec, board: Board) -> bool:
    """Whether src/main.cpp samples in the background on this board, and so has no console."""
    plan = Background.of(spec, board, spec.sample_rate)
    return plan is not None and plan.is_main
