"""How long a model and its sketch take over a stream, by estimate unless it has been measured."""

from collections.abc import Mapping
from dataclasses import dataclass

from neurogen.boards import Board
from neurogen.codegen import sketch
from neurogen.codegen.listing import listing_of
from neurogen.codegen.schedule import expression
from neurogen.ir.centres import NearestCentre
from neurogen.ir.function import Call
from neurogen.ir.kalman import Gain
from neurogen.ir.linear import MatVec, Sum, Update
from neurogen.ir.points import RowDistances
from neurogen.ir.rows import RowMaxima, SquaredNorms
from neurogen.ir.tensors.convolution import Convolution
from neurogen.ir.tensors.moving import Pad
from neurogen.ir.tensors.operation import TensorOperation
from neurogen.model.spec import ModelSpec
from neurogen.targets import TARGETS
from neurogen.targets.convolution import is_of_bytes

_LOOP_CYCLES, _CYCLES_PER_CHARACTER, _CYCLES_PER_DIGIT = 700, 200, 1000
"""What Stream.ino spends around the model on an Uno, where it is slowest."""
_MAX_DEAF_MICROSECONDS = 100_000
"""Nobody starts a gesture this soon after the last has come to rest."""


def estimate_cycles(spec: ModelSpec, board: Board) -> float:
    """Roughly, for the call that answers or, if there is one, that learns."""
    per = TARGETS[board.cpu].cycles
    listing, cycles = listing_of(spec.program), 0.0
    name = "learner_update" if spec.rule else spec.head.answer_calls[0]
    entry = next(scope for scope in listing.entries if scope.function.name == name)
    scopes = [entry]
    for caller in scopes:  # Which grows as it goes.
        called = [node.function for node in caller.statements if isinstance(node, Call)]
        scopes += (scope for it in called for scope in listing.helpers if scope.function is it)
    for node in (node for scope in scopes for node in scope.statements):
        x = node.operands[-1]
        if isinstance(node, TensorOperation):
            is_tuned = type(node) is Convolution and is_of_bytes(node)
            cycles += node.terms * (per.convolution_term if is_tuned else per.word_term)
            cycles += node.size * (per.element if isinstance(node, Pad) else per.tensor_element)
            continue
        if isinstance(node, MatVec):
            of_bytes = x.storage.bits == node.weights.storage.bits == 8
            each = per.byte_term if of_bytes else per.word_term
            cycles += node.size * x.size * each * (6 if x.storage.bits > 16 else 1)
        elif isinstance(node, Sum | Update | RowDistances):
            cycles += node.operands[0].size * per.trainable_term * (6 if x.storage.bits > 16 else 1)
        elif isinstance(node, RowMaxima | SquaredNorms):
            cycles += x.size * len(expression(node)) * per.element
        elif isinstance(node, Gain):
            passes = 3 if x.storage.bits == 16 else 7
            cycles += passes * (node.terms + 3) ** 2 * per.trainable_term
        elif isinstance(node, NearestCentre):
            cycles += node.count * node.operands[0].size * per.trainable_term
        cycles += per.element * node.shape[0] if node.shape else per.element
    return cycles


@dataclass(frozen=True)
class Work:
    """A model's cycles for a stream."""

    usual: float
    """The mean for a sample."""
    inner: float
    """Of the slowest push that gives no answer."""
    last: float
    """Of the slowest of all."""
    answer: float
    """From the inputs to the answer, with any learning that the examples do."""

    @classmethod
    def estimate(cls, spec: ModelSpec, board: Board, in_blocks: bool = False) -> "Work":
        """It errs on the slow side. A context is counted as one more answer."""
        assert spec.frontend
        costs, once = spec.frontend.costs(spec.sensors), estimate_cycles(spec, board)
        each = TARGETS[board.cpu].stream_cycles | {"answer": once}
        encoding = each["encode"] * len(spec.sensors.columns) * (not in_blocks)

        def cycles(work: Mapping[str, float] | None) -> float:
            return encoding + sum(each[job] * n for job, n in (work or costs.work).items())

        calls = sketch.calls_to_answer(spec)
        runs = sum(call in spec.program.functions or call == "learner_adapt" for call in calls)
        usual, inner, last = map(cycles, (costs.usual_work, costs.inner_work, costs.work))
        others = usual * (sketch.block_length(spec) - 1) * in_blocks
        return cls(usual, inner + others, last + others, runs * once)


@dataclass(frozen=True)
class Pace:
    """A sketch's microseconds for a stream, with its own reading and printing."""

    usual: float
    """The mean for a sample."""
    slowest: float
    """The longest that it leaves samples waiting, where they matter."""
    answer: float
    """The most from the sample that ends a window or a recording to its answer."""
    load: float
    """How near it is to the tightest of its limits. Above 1, it loses samples."""


def answer_microseconds(spec: ModelSpec, board: Board, work: Work) -> float:
    """To make an answer of the inputs, and print it."""
    line = sketch.line_length(spec)
    printing = line * _CYCLES_PER_CHARACTER + sketch.number_length(spec) * _CYCLES_PER_DIGIT
    waiting = max(line - board.serial_buffer, 0) * 1e6 / sketch.BYTES_PER_SECOND
    return (work.answer + printing) / board.megahertz + waiting


def polled_pace(spec: ModelSpec, board: Board, work: Work, rate: float) -> Pace:
    """Stream.ino's. It has no queue, so only an answer that comes at rest may outlast a period."""
    assert spec.frontend
    pins = min(len(sketch.analog_numbers(spec)), len(board.pins.analog))
    reading = pins * board.analog_read_microseconds + _LOOP_CYCLES / board.megahertz
    answering, period = answer_microseconds(spec, board, work), 1e6 / rate
    usual = reading + work.usual / board.megahertz + answering / spec.frontend.spacing
    last = reading + work.last / board.megahertz + answering
    if not spec.frontend.rest:
        return Pace(usual, last, last, last / period)
    inner = reading + work.inner / board.megahertz
    return Pace(usual, inner, last, max(inner / period, last / max(period, _MAX_DEAF_MICROSECONDS)))
