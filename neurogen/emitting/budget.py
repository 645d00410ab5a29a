"""Whether a model fits a board, beside the Arduino core and the generated sketch."""

from dataclasses import dataclass, replace

from neurogen.boards import Board
from neurogen.emitting import avr
from neurogen.emitting.listing import Listing, listing_of
from neurogen.emitting.render import boards_of, label_size
from neurogen.emitting.sketch import linked_functions
from neurogen.errors import InputError
from neurogen.graph.elementwise import Elementwise
from neurogen.graph.function import Call
from neurogen.graph.linear import Product, Sum, Update
from neurogen.model.spec import ModelSpec
from neurogen.model.state import learned_bytes, state_bytes
from neurogen.model.streams import Lags, Windows
from neurogen.networks.filters import Taps

# The most that Arduino's core and a sketch added in links for an Uno: if frozen, and if it learns.
_CONSOLE_FLASH, _EXAMPLE_FLASH, _SKETCH_RAM = (6150, 9500), (2600, 6650), (330, 375)
# Fitted to avr-gcc's code for models of every kind, with a margin that none of them exceeds.
_CODE, _LEARNER_CODE, _STREAM_CODE, _WINDOW_CODE, _TAPS_CODE = 1750, 2280, 400, 2860, 1470
_CODE_PER_KERNEL, _CODE_PER_OPERATION, _CODE_PER_WIDE_OPERATION = 560, 24, 78
_CALL_OVERHEAD = 130
_CYCLES = {
    "avr": (11, 32, 42, 28),
    "cortex-m0": (5, 7, 12, 12),
    "cortex-m4": (2, 3, 6, 8),
    "rv32": (3, 5, 7, 7),
}
"""For a term of bytes, of words and of learned weights, and for each element of any other step."""
_FLOAT_COLUMN_BYTES, _INT_COLUMN_BYTES, _BYTES_PER_COLUMN = 12, 22, 42


@dataclass(frozen=True)
class Footprint:
    """Bytes of the model alone, with one learner and the functions that its sketch links."""

    flash: int
    ram: int
    stack: int


@dataclass(frozen=True)
class Usage:
    """Bytes of a board that a model and its generated sketch take. RAM includes the stack."""

    flash: int
    ram: int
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
    stack = max(entry.stack_bytes for entry in listing.entries)
    if isinstance(windows := spec.stream, Windows):
        stack = max(stack, 4 * len(windows.names) * (1 + windows.keeps_samples))
    tables = listing.table_bytes + _column_bytes(spec) + len(spec.labels) * label_size(spec)
    return Footprint(tables + _code_bytes(spec, listing), state_bytes(spec), stack + _CALL_OVERHEAD)


def _column_bytes(spec: ModelSpec) -> int:
    ports = [spec.inputs, *[spec.sensors] * bool(spec.stream)]
    ports += [spec.outputs] * (0 if spec.classifies else 2 if spec.learning else 1)
    marks: int = max(port.marks.shape[1] for port in ports)
    floats = sum(len(port.columns) for port in ports) * (_FLOAT_COLUMN_BYTES + 4 * marks)
    features = len(spec.inputs.columns) * isinstance(spec.stream, Windows)
    return floats + features * (_INT_COLUMN_BYTES + 4 * marks)


def _code_bytes(spec: ModelSpec, listing: Listing) -> int:
    operations = (it for scope in (*listing.helpers, *listing.entries) for it in scope.operations)
    widths = (it.work.bits if isinstance(it, Elementwise) else it.storage.bits for it in operations)
    return (
        _CODE
        + _LEARNER_CODE * bool(spec.learning)
        + _STREAM_CODE * bool(spec.stream)
        + _WINDOW_CODE * isinstance(spec.stream, Windows)
        + _TAPS_CODE * isinstance(spec.filter, Taps)
        + _CODE_PER_KERNEL * len(listing.kernels)
        + sum(_CODE_PER_WIDE_OPERATION if bits > 32 else _CODE_PER_OPERATION for bits in widths)
    )


def estimate_cycles(spec: ModelSpec, board: Board) -> float:
    """Roughly, for the call that answers or, if there is one, that learns."""
    per_byte_term, per_term, per_learned_term, per_step = _CYCLES.get(board.cpu, _CYCLES["rv32"])
    listing, cycles = listing_of(spec.program), 0.0
    name = "learner_update" if spec.learning else "classify" if spec.classifies else "predict"
    entry = next(scope for scope in listing.entries if scope.function.name == name)
    called = {node.function for node in entry.steps if isinstance(node, Call)}
    scopes = entry, *(scope for scope in listing.helpers if scope.function in called)
    for node in (node for scope in scopes for node in scope.steps):
        x = node.operands[-1]
        if isinstance(node, Product):
            each = per_byte_term if x.storage.bits == node.weights.storage.bits == 8 else per_term
            cycles += node.size * x.size * each * (6 if x.storage.bits > 16 else 1)
        elif isinstance(node, Sum | Update):
            cycles += node.operands[0].size * per_learned_term * (6 if x.storage.bits > 16 else 1)
        cycles += per_step * node.shape[0] if node.shape else per_step
    return cycles


def to_shrink(spec: ModelSpec | None) -> str:
    if spec and spec.filter:
        return "fewer --taps"
    neurons = "--hidden neurons or " * (not spec or len(spec.layers) > 1)
    if spec and isinstance(spec.stream, Windows):
        overlaps = "a shorter --window, a longer --hop, " * (spec.stream.overlap > 1)
        return f"{overlaps}fewer {neurons}--inputs"
    return f"fewer {neurons}{'--lags or ' * bool(spec and isinstance(spec.stream, Lags))}--inputs"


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


def console_fits(spec: ModelSpec) -> bool:
    """On all its boards. It goes by the estimate, so that every machine writes the same sketch."""
    needed = estimate(spec).flash + _CONSOLE_FLASH[bool(spec.learning)]
    return all(needed <= board.flash for board in boards_of(spec))


def usage(spec: ModelSpec, board: Board, footprint: Footprint) -> Usage:
    learns, console = bool(spec.learning), console_fits(spec)
    flash = footprint.flash + (_CONSOLE_FLASH if console else _EXAMPLE_FLASH)[learns]
    ports = spec.inputs, spec.outputs
    buffers = sum(len(port.columns) * (4 + port.integer.bytes) for port in ports)
    buffers += len(spec.inputs.columns) * spec.inputs.integer.bytes * bool(spec.stream)
    ram = footprint.ram + footprint.stack + buffers + 2 * label_size(spec) + _SKETCH_RAM[learns]
    room = board.storage.room if board.storage else 0
    can_save = learned_bytes(spec) <= room if learns and board.listed else None
    return Usage(flash, ram, not _overflow(spec, board, flash, ram), can_save, console)


def _overflow(spec: ModelSpec, board: Board, flash: int, ram: int) -> tuple[str, int, int] | None:
    """The first memory that is too small, with the bytes needed and available."""
    needs = [("flash with a sketch", flash, board.flash), ("RAM with a sketch", ram, board.ram)]
    if board.cpu == "avr":
        listing = listing_of(spec.program)
        largest = max((table.bytes for table in listing.tables), default=0)
        columns = len(spec.inputs.columns) + 2 * len(spec.outputs.columns)
        columns += len(spec.sensors.columns) * bool(spec.stream)
        tables = listing.table_bytes + _BYTES_PER_COLUMN * columns
        tables += len(spec.labels) * label_size(spec)
        needs += [
            ("flash in one array", largest, avr.LARGEST_TABLE),
            ("the flash that pointers reach", tables, avr.REACH),
        ]
    return next((need for need in needs if need[1] > need[2]), None)


def check_fit(spec: ModelSpec, board: Board, footprint: Footprint) -> None:
    """Refuse a model that is too big for the board to run or, if it must, to save."""
    used = usage(spec, board, footprint)
    if overflow := _overflow(spec, board, used.flash, used.ram):
        raise _too_big(spec, board, *overflow)
    if used.can_save is False and spec.must_save:
        excess = "needs storage that is safe against a power cut, and there is none. Use another"
        if storage := board.storage:
            excess = (
                f"learns {learned_bytes(spec):,} bytes, and the {storage.kind} has room to save "
                f"{storage.room:,}. Use {to_shrink(spec)}, or a larger"
            )
        raise DoesNotFitError(
            f"At power-off, {board.id} would forget what the model has learned",
            f"{excess} --board; or pass --no-save if it may forget, or you have your own storage",
        )
