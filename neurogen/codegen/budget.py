"""Whether a model fits a board, beside the Arduino core and the generated sketch."""

from dataclasses import dataclass, replace

from neurogen.boards import Board
from neurogen.codegen.listing import Listing, listing_of
from neurogen.codegen.render import avr_table_bytes, boards_of
from neurogen.codegen.schedule import expression
from neurogen.codegen.sketch import TypedLines, linked_functions
from neurogen.errors import InputError
from neurogen.ir.centres import NearestCentre
from neurogen.ir.elementwise import Elementwise
from neurogen.ir.function import Call
from neurogen.ir.kalman import Gain
from neurogen.ir.linear import MatVec, Sum, Update
from neurogen.ir.points import RowDistances
from neurogen.ir.rows import RowMaxima, SquaredNorms
from neurogen.model.spec import ModelSpec
from neurogen.model.state import learned_bytes, state_bytes
from neurogen.stages.stream import Costs
from neurogen.targets import TARGETS

_CONSOLE_RAM, _EXAMPLE_RAM, _LEARNER_RAM, _STREAM_RAM = 66, 12, 45, 4
"""A sketch's and the class's own variables, apart from their buffers."""
_TYPED_NUMBER_BYTES = 20
_CONSOLE_FLASH_FOR_STREAM, _CONSOLE_FLASH_PER_OUTPUT = 600, 45
# Fitted to avr-gcc's code for models of every kind, with a margin that none of them exceeds.
_CODE, _LEARNER_CODE = 1750, 2280
_CODE_PER_KERNEL, _CODE_PER_OPERATION, _CODE_PER_WIDE_OPERATION = 560, 24, 78
_CALL_OVERHEAD, _SAVING_STACK = 130, 190
_FLOAT_COLUMN_BYTES, _INT_COLUMN_BYTES = 12, 22


@dataclass(frozen=True)
class Footprint:
    """Bytes of the model alone, with one learner and the functions that its sketch links."""

    flash: int
    ram: int
    stack: int


@dataclass(frozen=True)
class Usage:
    """Bytes of a board that a model and its generated sketch take."""

    flash: int
    ram: int
    """Variables, as a linker counts them."""
    stack: int
    max_flash: int
    """The board's, less what its storage takes."""
    fits: bool
    can_save: bool | None
    """None if the model learns nothing, or the board is not listed."""
    console: bool
    """Whether the sketch is the console, which takes more flash than an example."""


def estimate(spec: ModelSpec) -> Footprint:
    """For where no compiler has measured it. It errs on the large side."""
    called = linked_functions(spec)
    functions = {name: it for name, it in spec.program.functions.items() if name in called}
    listing = Listing(replace(spec.program, functions=functions))
    stream = spec.frontend.costs(spec.sensors) if spec.frontend else Costs(0, {})
    stack = max(stream.stack_bytes, *(entry.stack_bytes for entry in listing.entries))
    tables = listing.table_bytes + _column_bytes(spec, stream.encoded_from_integers)
    flash = tables + len(spec.labels) * spec.head.label_size + _code_bytes(spec, listing)
    flash += stream.flash_bytes
    return Footprint(flash, state_bytes(spec), stack + _CALL_OVERHEAD)


def _column_bytes(spec: ModelSpec, from_integers: int) -> int:
    tensors = [spec.inputs, *[spec.sensors] * bool(spec.frontend)]
    tensors += spec.head.quantities * (2 if spec.rule else 1)
    marks: int = max(tensor.marks.shape[1] for tensor in tensors)
    floats = sum(tensor.period for tensor in tensors) * (_FLOAT_COLUMN_BYTES + 4 * marks)
    return floats + from_integers * (_INT_COLUMN_BYTES + 4 * marks)


def _code_bytes(spec: ModelSpec, listing: Listing) -> int:
    operations = (it for scope in (*listing.helpers, *listing.entries) for it in scope.operations)
    widths = (it.work.bits if isinstance(it, Elementwise) else it.storage.bits for it in operations)
    return (
        _CODE
        + _LEARNER_CODE * bool(spec.rule)
        + (spec.rule.code_bytes(spec.outputs) if spec.rule else 0)
        + sum(stage.code_bytes for stage in spec.stages)
        + _CODE_PER_KERNEL * len(listing.kernels)
        + sum(_CODE_PER_WIDE_OPERATION if bits > 32 else _CODE_PER_OPERATION for bits in widths)
    )


def estimate_cycles(spec: ModelSpec, board: Board) -> float:
    """Roughly, for the call that answers or, if there is one, that learns."""
    per = TARGETS[board.cpu].cycles
    listing, cycles = listing_of(spec.program), 0.0
    name = "learner_update" if spec.rule else spec.head.answer_calls[0]
    entry = next(scope for scope in listing.entries if scope.function.name == name)
    called = [node.function for node in entry.statements if isinstance(node, Call)]
    scopes = entry, *(scope for it in called for scope in listing.helpers if scope.function is it)
    for node in (node for scope in scopes for node in scope.statements):
        x = node.operands[-1]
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


def estimate_push_cycles(spec: ModelSpec, board: Board) -> float:
    """Roughly, for a stream's slowest sample. A context is counted as one more answer."""
    assert spec.frontend
    each = TARGETS[board.cpu].stream_cycles | {"answer": estimate_cycles(spec, board)}
    work = {"encode": len(spec.sensors.columns), **spec.frontend.costs(spec.sensors).work}
    return float(sum(each[job] * count for job, count in work.items()))


def to_shrink(spec: ModelSpec | None) -> str:
    deep = not spec or spec.shape.count("-") > 1
    advice = f"fewer {'--hidden neurons or ' * deep}--inputs"
    for stage in spec.stages if spec else ():
        advice = stage.words.smaller.format(advice)
    return advice + ", a shorter --horizon" * bool(spec and spec.learns_late)


class DoesNotFitError(InputError):
    def __init__(self, headline: str, excess: str) -> None:
        self.excess = excess
        super().__init__(f"{headline}: it {excess}.")


def _too_big(
    spec: ModelSpec | None, board: Board, memory: str, needed: int, available: int
) -> DoesNotFitError:
    return DoesNotFitError(
        f"The model is too big for {board.id}",
        f"needs {needed:,} bytes of {memory}, and there are {available:,}. "
        f"Use {to_shrink(spec)}, or a larger --board",
    )


def check_weights(weights: int, board: Board) -> None:
    """Refuse a hopeless shape before any time goes into training it."""
    if weights > board.flash:
        raise _too_big(None, board, "flash for its weights alone", weights, board.flash)


def _sketch_flash(spec: ModelSpec, board: Board, console: bool) -> int:
    overhead, learns = board.overhead, bool(spec.rule)
    if not console:
        return overhead.flash + overhead.example[learns]
    extra = _CONSOLE_FLASH_FOR_STREAM * bool(spec.frontend)
    extra += _CONSOLE_FLASH_PER_OUTPUT * (len(spec.targets) - 1)
    return overhead.flash + overhead.console[learns] + extra


def console_fits(spec: ModelSpec) -> bool:
    """On all its boards. It goes by the estimate, so that every machine writes the same sketch."""
    model = estimate(spec).flash
    return all(
        model + _sketch_flash(spec, board, console=True) <= board.flash_for(spec.must_save)
        for board in boards_of(spec)
    )


def _reading_bytes(spec: ModelSpec) -> int:
    return len(spec.inputs.columns) * spec.inputs.integer.bytes + 1


def _sketch_ram(spec: ModelSpec, board: Board, console: bool) -> int:
    learns, outputs = bool(spec.rule), len(spec.outputs.columns)
    lines = TypedLines.of(spec)
    truths = lines.truths
    common = board.overhead.ram + (_LEARNER_RAM + board.overhead.saving_ram) * learns
    common += spec.head.label_size + (_reading_bytes(spec) + _STREAM_RAM) * bool(spec.frontend)
    if console:
        values = 4 * (len(spec.sensors.columns) + truths) + outputs * spec.outputs.integer.bytes
        return common + _CONSOLE_RAM + values + lines.longest_field
    teaching = (_reading_bytes(spec) + _TYPED_NUMBER_BYTES * truths) * learns
    return common + _EXAMPLE_RAM + 4 * len(spec.sensors.columns) + teaching


def usage(spec: ModelSpec, board: Board, footprint: Footprint) -> Usage:
    learns, console = bool(spec.rule), console_fits(spec)
    flash = footprint.flash + _sketch_flash(spec, board, console)
    ram = footprint.ram + _sketch_ram(spec, board, console)
    answers = len(spec.outputs.columns) * (4 + spec.outputs.integer.bytes) + spec.head.label_size
    calls = max(footprint.stack, _SAVING_STACK * learns)
    stack = board.overhead.stack + _reading_bytes(spec) * (not spec.frontend) + answers + calls
    room = board.storage.room if board.storage else 0
    can_save = learned_bytes(spec) <= room if learns and board.listed else None
    used = Usage(flash, ram, stack, board.flash_for(spec.must_save), True, can_save, console)
    return replace(used, fits=not _overflow(spec, board, used))


def _overflow(spec: ModelSpec, board: Board, used: Usage) -> tuple[str, int, int] | None:
    """The first memory that is too small, with the bytes needed and available."""
    heap = learned_bytes(spec) if used.can_save and board.storage and board.storage.on_heap else 0
    stack = used.stack if board.stack > board.ram else 0  # A fixed one is among the variables.
    largest = max((table.bytes for table in listing_of(spec.program).tables), default=0)
    needs = [
        ("flash with a sketch", used.flash, used.max_flash),
        ("RAM with a sketch", used.ram + stack + heap, board.ram),
        ("RAM for variables", used.ram, board.static_ram),
        ("stack with a sketch", used.stack, board.stack),
        ("flash in one array", largest, TARGETS[board.cpu].largest_table),
        ("the flash that pointers reach", avr_table_bytes(spec), TARGETS[board.cpu].table_reach),
    ]
    return next((need for need in needs if need[1] > need[2]), None)


def check_fit(spec: ModelSpec, board: Board, footprint: Footprint) -> None:
    """Refuse a model that is too big for the board to run or, if it must, to save."""
    used = usage(spec, board, footprint)
    if overflow := _overflow(spec, board, used):
        raise _too_big(spec, board, *overflow)
    if used.can_save is False and spec.must_save:
        assert board.storage
        excess = (
            f"learns {learned_bytes(spec):,} bytes, and the {board.storage.kind} has room to save "
            f"{board.storage.room:,}. Use {to_shrink(spec)}, or a larger"
        )
        raise DoesNotFitError(
            f"At power-off, {board.id} would forget what the model has learned",
            f"{excess} --board; or pass --no-save if it may forget, or you have your own storage",
        )
