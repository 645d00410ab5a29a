"""Whether a model fits a board, beside the Arduino core and the generated sketch."""

from dataclasses import dataclass

from neurogen.boards import Board
from neurogen.emitting import avr
from neurogen.emitting.listing import Listing, listing_of
from neurogen.emitting.render import label_size
from neurogen.errors import InputError
from neurogen.graph.function import Call
from neurogen.graph.linear import Product, Sum, Update
from neurogen.model.spec import ModelSpec
from neurogen.model.state import state_bytes
from neurogen.model.streams import Lags, Windows

# What the Arduino core, its serial port and a small sketch add on an Uno, rounded up.
_SKETCH_FLASH, _SKETCH_RAM = 3500, 330
_CONSOLE_FLASH, _SAVING_FLASH = 1000, 4500
# Generous figures for the code of a model, where no compiler has measured it.
_CODE, _CODE_PER_KERNEL, _CODE_PER_STEP, _CALL_OVERHEAD = 3000, 400, 120, 130
_CYCLES = {
    "avr": (11, 32, 42, 28),
    "cortex-m0": (5, 7, 12, 12),
    "cortex-m4": (2, 3, 6, 8),
    "rv32": (3, 5, 7, 7),
}
"""For a term of bytes, of words and of learned weights, and for each element of any other step."""
_BYTES_PER_COLUMN, _WINDOW_CODE = 42, 3000


@dataclass(frozen=True)
class Footprint:
    """Bytes that a model needs, with every function linked and one learner."""

    flash: int
    ram: int
    stack: int


def _table_bytes(spec: ModelSpec, listing: Listing) -> int:
    columns = len(spec.inputs.columns) + 2 * len(spec.outputs.columns)
    columns += len(spec.sensors.columns) * bool(spec.stream)
    labels = len(spec.labels) * label_size(spec)
    return listing.table_bytes + _BYTES_PER_COLUMN * columns + labels


def estimate(spec: ModelSpec) -> Footprint:
    listing = listing_of(spec.program)
    steps = sum(len(scope.steps) for scope in (*listing.helpers, *listing.entries))
    code = _CODE + _CODE_PER_KERNEL * len(listing.kernels) + _CODE_PER_STEP * steps
    stack = max(entry.stack_bytes for entry in listing.entries) + _CALL_OVERHEAD
    if isinstance(windows := spec.stream, Windows):
        code += _WINDOW_CODE
        features = 4 * len(windows.names) * (1 + windows.keeps_samples)
        stack = max(stack, features + _CALL_OVERHEAD)
    return Footprint(_table_bytes(spec, listing) + code, state_bytes(spec), stack)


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


class TooBigError(InputError):
    def __init__(
        self, spec: ModelSpec | None, board: Board, memory: str, needed: int, available: int
    ) -> None:
        self.excess = (
            f"needs {needed:,} bytes of {memory}, and there are {available:,}. "
            f"Use {to_shrink(spec)}, or a larger --board"
        )
        super().__init__(f"The model is too big for {board.id}: it {self.excess}.")


def check_weights(weights: int, board: Board) -> None:
    """Refuse a hopeless shape before any time goes into training it."""
    if weights > board.flash:
        raise TooBigError(None, board, "flash for its weights alone", weights, board.flash)


def console_fits(spec: ModelSpec, board: Board) -> bool:
    extras = _CONSOLE_FLASH + _SAVING_FLASH * (spec.learning is not None)
    return estimate(spec).flash + _SKETCH_FLASH + extras <= board.flash


def check_fit(spec: ModelSpec, board: Board, footprint: Footprint) -> None:
    if footprint.flash + _SKETCH_FLASH > board.flash:
        needed = footprint.flash + _SKETCH_FLASH
        raise TooBigError(spec, board, "flash with a sketch", needed, board.flash)
    buffers = sum(len(p.columns) * (4 + p.integer.bytes) for p in (spec.inputs, spec.outputs))
    if (needed := footprint.ram + footprint.stack + buffers + _SKETCH_RAM) > board.ram:
        raise TooBigError(spec, board, "RAM with a sketch", needed, board.ram)
    if board.cpu == "avr":
        listing = listing_of(spec.program)
        if (
            largest := max((table.bytes for table in listing.tables), default=0)
        ) > avr.LARGEST_TABLE:
            raise TooBigError(spec, board, "flash in one array", largest, avr.LARGEST_TABLE)
        if (tables := _table_bytes(spec, listing)) > avr.REACH:
            raise TooBigError(spec, board, "the flash that pointers reach", tables, avr.REACH)
