"""Whether a model fits a board, beside the Arduino core and the generated sketch."""

from dataclasses import dataclass, replace

from neurogen.boards import Board
from neurogen.codegen.background import Background
from neurogen.codegen.listing import Listing, listing_of
from neurogen.codegen.render import avr_table_bytes, boards_of
from neurogen.codegen.sketch import TypedLines, linked_functions
from neurogen.codegen.timing import Work
from neurogen.codegen.timing import estimate_cycles as estimate_cycles
from neurogen.errors import InputError
from neurogen.ir.elementwise import Elementwise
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
_CODE_FOR_DOUBT = 450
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
    """Whether src/main.cpp is the console, which takes more flash than an example."""


def estimate(spec: ModelSpec, board: Board | None = None) -> Footprint:
    """Where no compiler has measured it: on the large side, and by default on its first board."""
    called = linked_functions(spec)
    functions = {name: it for name, it in spec.program.functions.items() if name in called}
    listing = Listing(replace(spec.program, functions=functions))
    stream = spec.frontend.costs(spec.sensors) if spec.frontend else Costs(0, {})
    stack = max(stream.stack_bytes, *(entry.stack_bytes for entry in listing.entries))
    tables = listing.table_bytes + _column_bytes(spec, stream.encoded_from_integers)
    flash = tables + len(spec.labels) * spec.head.label_size + _code_bytes(spec, listing)
    target, on_tensors = TARGETS[(board or boards_of(spec)[0]).cpu], listing.arena.operations
    flash += stream.flash_bytes + sum(target.kernel(it).extra_flash for it in on_tensors)
    ram = state_bytes(spec) + listing.arena.bytes_on(target) * listing.arena.is_used
    return Footprint(flash, ram, stack + _CALL_OVERHEAD + target.tensor_stack * bool(on_tensors))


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
        + _CODE_FOR_DOUBT * bool(spec.head.unsure_below)
        + _CODE_PER_KERNEL * len(listing.kernels)
        + sum(_CODE_PER_WIDE_OPERATION if bits > 32 else _CODE_PER_OPERATION for bits in widths)
    )


def estimate_push_cycles(spec: ModelSpec, board: Board) -> float:
    """Roughly, for a stream's slowest sample."""
    return Work.estimate(spec, board).last


def to_shrink(spec: ModelSpec | None) -> str:
    if spec and not spec.layers[0].is_trained_here:
        return "a smaller network"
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
    extra += _CONSOLE_FLASH_PER_OUTPUT * (1 if spec.outputs.shape else len(spec.targets) - 1)
    return overhead.flash + overhead.console[learns] + extra


def console_fits(spec: ModelSpec) -> bool:
    """On all its boards. It goes by the estimate, so that every machine writes the same sketch."""
    return all(
        estimate(spec, board).flash + _sketch_flash(spec, board, console=True)
        <= board.flash_for(spec.must_save)
        for board in boards_of(spec)
    )


def _reading_bytes(spec: ModelSpec) -> int:
    return len(spec.inputs.columns) * spec.inputs.integer.bytes + 1


def _sketch_ram(spec: ModelSpec, board: Board, console: bool) -> int:
    learns, outputs = bool(spec.rule), len(spec.outputs.columns)
    lines = TypedLines.of(spec)
    truths = lines.truths
    common = board.overhead.ram + (_LEARNER_RAM + board.overhead.saving_ram) * learns
    common += spec.head.label_size + (_reading_bytes(spec) + _STREAM_RAM) * spec.keeps_reading
    if console:
        values = 4 * (spec.floats_held + truths) + outputs * spec.outputs.integer.bytes
        return common + _CONSOLE_RAM + values + lines.longest_field
    kept = _reading_bytes(spec) * (not spec.frontend)  # A stream's is the class's own.
    teaching = (kept + max(_TYPED_NUMBER_BYTES * truths, spec.head.label_size + 2)) * learns
    return common + _EXAMPLE_RAM + 4 * spec.floats_held + teaching


def _with_sketch(
    spec: ModelSpec, board: Board, footprint: Footprint, console: bool
) -> tuple[int, int, int]:
    """Flash, RAM and stack."""
    answers = len(spec.outputs.columns) * (4 + spec.outputs.integer.bytes) + spec.head.label_size
    calls = max(footprint.stack, _SAVING_STACK * bool(spec.rule))
    reading = _reading_bytes(spec) * (not spec.keeps_reading or spec.learns_late)
    return (
        footprint.flash + _sketch_flash(spec, board, console),
        footprint.ram + _sketch_ram(spec, board, console),
        board.overhead.stack + reading + answers + calls,
    )


def usage(spec: ModelSpec, board: Board, footprint: Footprint) -> Usage:
    """That of src/main.cpp, or of the example that samples in the background if that takes more."""
    plan = Background.of(spec, board, spec.sample_rate)
    learns, console = bool(spec.rule), not (plan and plan.is_main) and console_fits(spec)
    flash, ram, stack = _with_sketch(spec, board, footprint, console)
    if plan:
        bare = _with_sketch(spec, board, footprint, console=False)
        flash = max(flash, bare[0] + plan.source.flash)
        ram, stack = max(ram, bare[1] + plan.ram), max(stack, bare[2] + plan.stack)
    room = board.storage.room if board.storage else 0
    can_save = learned_bytes(spec) <= room if learns and board.listed else None
    used = Usage(flash, ram, stack, board.flash_for(spec.must_save), True, can_save, console)
    return replace(used, fits=not _overflow(spec, board, used))


def _overflow(spec: ModelSpec, board: Board, used: Usage) -> tuple[str, int, int] | None:
    """The first memory that is too small, with the bytes needed and available."""
    heap = learned_bytes(spec) if used.can_save and board.storage and board.storage.on_heap else 0
    heap += plan.source.heap if (plan := Background.of(spec, board, spec.sample_rate)) else 0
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
