"""What can be done with a board that runs a model's console."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from warnings import warn

import numpy as np
from serial import Serial

from neurogen.api import Location, Model
from neurogen.codegen.budget import console_fits
from neurogen.codegen.history import History, Replaced, model_file
from neurogen.codegen.sketch import answer_calls, learn_calls
from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.device.link import Link
from neurogen.device.ports import BAUD, SIMULATOR, open_port, simulated_port
from neurogen.device.simulator import Simulation
from neurogen.device.streaming import BoardStream, as_codes, as_floats
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.node import Role
from neurogen.model import state
from neurogen.model.predictions import Predictions
from neurogen.model.reference import Samples, typical_codes
from neurogen.model.rescaling import UnconvertibleError, rescaled
from neurogen.model.turns import Turns
from neurogen.progress import progress

TIMEOUT = 10.0
PROBE_TIMEOUT = 3.0
"""For a board that may well have no console."""
_UNLEARNED = {
    "blank": "nothing is saved, and opening the port may restart it. Have it save() what it learns",
    "damaged": "what it saved is damaged",
    "another model's": "what it saved is for other firmware",
    "unreadable": "its storage cannot be read",
    "absent": "it cannot save this model, and opening the port may restart it",
}
"""Why a board has learned nothing, by what its storage holds."""
_STATUSES = ("blank", "damaged", "another model's", "saved", "unreadable")
_NO_CONSOLE = "This model leaves no flash for a console, so build it for a larger --board."
_GOLDEN_ROWS = 16
_PROTOCOL_OF_STREAMS = 3


@dataclass(frozen=True)
class DeviceCheck:
    difference: str | None
    """The first way in which the board differed from the reference."""
    calls: int
    microseconds: dict[str, float]
    """Each function's mean time, by the board's own micros(). For stream_push, the longest."""

    def __bool__(self) -> bool:
        return self.difference is None


@dataclass(frozen=True)
class _Answer:
    microseconds: int
    label: int
    outputs: Codes


class UnknownModelError(InputError):
    """The board answers, but runs a model that its project has never held."""

    def __init__(self, name: str, saved: bool) -> None:
        self.saved = saved
        super().__init__(
            f"The board runs another model than {name}: its columns, labels, "
            "formats or frozen layers differ. Name its own project, or upload this one."
        )


class Device:
    """A board that runs `model`. Its sketch's loop() waits while it is connected.

    With a `history`, a model that this one replaced can still be pulled, and what the board has
    learned is kept there before anything overwrites it.
    """

    def __init__(self, model: Model, link: Link, history: History | None = None) -> None:
        self.model, self._spec, self._link, self._history = model, model.spec, link, history
        self.replaced: Replaced | None = None
        """The earlier model that the board still runs, if it does."""
        self._greet()

    @classmethod
    @contextmanager
    def connect(
        cls, project: Location, port: str | None = None, baud: int = BAUD, timeout: float = TIMEOUT
    ) -> Iterator["Device"]:
        """`project` is a folder or a model.json. `port` may be "sim"; default: the only one."""
        Model.load(project := Path(project))  # Opening a port may reset the board, so fail first.
        if port == SIMULATOR and (outdated := Simulation.outdated(project)):
            cls._before_rebuilding(outdated, project)
        with open_port(port, baud, project) as serial, cls.over(serial, project, timeout) as device:
            yield device

    @classmethod
    def _before_rebuilding(cls, simulation: Simulation, project: Path) -> None:
        """A rebuild is the simulator's upload, and like one it keeps what would be lost."""
        with (
            suppress(InputError),
            simulated_port(simulation) as serial,
            cls.over(serial, project, PROBE_TIMEOUT) as device,
        ):
            if (kept := device.keep_learned()) and device.replaced:
                note = f"The simulated board got new firmware. What it had learned is in {kept}."
                warn(note, stacklevel=1)

    @classmethod
    @contextmanager
    def over(cls, serial: Serial, project: Path, timeout: float) -> Iterator["Device"]:
        """Connect through a port that is already open."""
        model = Model.load(project)
        link = Link(serial, timeout, None if console_fits(model.spec) else _NO_CONSOLE)
        try:
            yield cls(model, link, History(model_file(project)))
        finally:
            link.timeout = min(timeout, 0.2)
            with suppress(InputError, OSError):  # Unasked, the board lets go in three seconds.
                link.request("B")

    def _greet(self) -> None:
        """Begin, or begin again after a pause, during which the sketch has gone back to loop()."""
        facts = np.frombuffer(self._link.request("H"), "<u4").tolist()
        identity, can_save, status, *more = facts
        self._can_push = len(more) > 1 and more[1] >= _PROTOCOL_OF_STREAMS
        self.can_save = bool(can_save)
        self.storage = _STATUSES[status] if can_save else "absent"
        if identity != state.identity(self._spec):
            models = self._history.models() if self._history else []
            self.replaced = next((it for it in models if state.identity(it.spec) == identity), None)
            if not self.replaced:
                raise UnknownModelError(self._spec.name, self.storage == "saved")
            self._spec = self.replaced.spec
        # Firmware that does not say how it starts may still hold what it learned.
        self._starting_checksum = more[0] if more else state.starting_checksum(self._spec)

    def _greet_current(self) -> None:
        self._greet()
        if self.replaced:
            raise InputError(
                f"The board still runs {self.replaced.copy}, which this project's model replaced. "
                "Run `neurogen upload`, which first keeps what the board has learned."
            )

    def _greet_learner(self) -> None:
        self.model.learning_by()
        self._greet_current()

    def _ask(self, operation: str, values: Array) -> _Answer:
        outputs = self._spec.outputs
        reply = self._link.request(operation, as_floats(values), "W", 4 * len(outputs.columns))
        microseconds, label = struct.unpack_from("<Ii", reply)
        return _Answer(microseconds, label, as_codes(reply[8:], outputs))

    def _ask_of(self, operation: str, inputs: Array, truths: Array) -> _Answer:
        """Some consoles have no room for their inputs as floats."""
        if not self._spec.keeps_reading:
            return self._ask(operation, np.r_[inputs, truths])
        tensor = self._spec.inputs
        layout = np.dtype(tensor.integer.name).newbyteorder("<")
        self._link.request("w", tensor.encode(inputs[None])[0].astype(layout).tobytes())
        return self._ask(operation.lower(), truths)

    def _stream(self) -> BoardStream:
        if not self._can_push:
            raise InputError(
                "The board's firmware is too old to take samples over the link. Run `neurogen "
                "generate`, then `neurogen upload`, which first keeps what the board has learned."
            )
        return BoardStream(self._spec, self._link)

    def _get(self) -> bytes:
        return self._link.request("G", reply=state.struct_bytes(self._spec))

    def _set(self, learner: bytes) -> None:
        self._link.request("S", learner)
        self._link.request("K")

    def _save(self) -> None:
        if self.can_save and self._link.request("V") != b"\1":
            raise InputError("The board could not write its storage: it is full or failing.")

    def check(self) -> DeviceCheck:
        """Compare the board with the reference on golden vectors. Its weights end as they began."""
        self._greet_current()
        stream = self._spec.frontend and self._stream()
        found = self._check_model()
        if not stream:
            return found
        difference, pushes, slowest = stream.check()
        times = {"stream_push": float(slowest)} | found.microseconds
        return DeviceCheck(found.difference or difference, found.calls + pushes, times)

    def _check_model(self) -> DeviceCheck:
        spec = self._spec
        inputs = spec.inputs.decode(typical_codes(spec.inputs, _GOLDEN_ROWS))
        inputs[-2:] = spec.inputs.decode(np.array([[spec.inputs.low], [spec.inputs.high]]))
        truths = spec.head.example_truths(typical_codes(spec.outputs, _GOLDEN_ROWS))
        if not spec.rule:
            return self._compare(Interpreter(), inputs, truths)
        before, interpreter = self._get(), Interpreter()
        interpreter.memory = state.unpack(spec, before)
        self._link.request("S")  # From here on, a broken link brings back the last save.
        outcome = self._compare(interpreter, inputs, truths)
        self._set(before)
        return outcome

    def _compare(self, interpreter: Interpreter, inputs: Array, truths: Array) -> DeviceCheck:
        spec, functions = self._spec, self._spec.program.functions
        samples = Samples.of(spec, spec.inputs.encode(inputs)[0], truths)
        times: dict[str, list[int]] = {}
        differences = []
        for row, (codes, target) in enumerate(zip(samples.inputs, samples.targets, strict=True)):
            for answering in answer_calls(spec)[:1]:
                answer = self._ask_of("P", inputs[row], truths[row, :0])
                times.setdefault(answering, []).append(answer.microseconds)
                got = {answering: np.array([answer.label]), spec.current("predict"): answer.outputs}
                differences += [
                    f"{name} gave {theirs.tolist()} on vector {row + 1}, not {wanted.tolist()}"
                    for name, theirs in got.items()
                    if (theirs != (wanted := interpreter.call(functions[name], codes))).any()
                ]
            if spec.rule and samples.taught[row]:
                answer = self._ask_of("L", inputs[row], truths[row])
                times.setdefault(learn_calls(spec)[-1], []).append(answer.microseconds)
                interpreter.call(functions["learner_update"], codes, spec.head.target_codes(target))
        if spec.rule and self._get() != state.pack(spec, interpreter.memory):
            differences.append("the weights differ after learning")
        means = {name: float(np.mean(each)) for name, each in times.items()}
        return DeviceCheck(next(iter(differences), None), sum(map(len, times.values())), means)

    def teach(
        self, data: Dataset, reference_every: int = 1, *, recalibrate: bool = False
    ) -> Predictions:
        """Have the board predict, then learn, each row as `Model.replay` does. Then it saves."""
        self.model.check_rate(data, reference_every)  # That would ruin what it has learned.
        spec, data = self.model.spec, self.model.spec.framed(data)
        samples = Samples.of(spec, spec.encode(data.inputs)[0], data.targets, reference_every)
        truths = samples.targets if spec.labels else data.targets
        self._greet_learner()
        if recalibrate:
            self.model.check_recalibrates()
            self._link.request("C")
        turns = Turns.of(data, samples.taught)
        if isinstance(data, Frames):  # The board makes its own inputs, so needs only the truths.
            ready = self._stream().turns(data, turns)
        else:
            ready = iter(range(len(data)))
        results = []
        with progress("Teaching", len(turns.rows)) as advance:
            for turn in ready:
                operation, row = "L" if turns.learns[turn] else "P", turns.rows[turn]
                if isinstance(data, Frames):
                    answer = self._ask(operation.lower(), truths[row])
                else:
                    answer = self._ask_of(operation, data.inputs[row], truths[row])
                results.append(answer.outputs if spec.head.result == "predict" else [answer.label])
                advance()
        self._save()
        answers = np.array(results, int).reshape(len(results), len(spec.targets))[turns.answers]
        return Predictions.of(spec, data, answers, samples.taught)

    def weights(self) -> Model:
        """Return the model that starts from the board's present weights, learned or not."""
        Model(self._spec).learning_by()
        self._greet()
        return self._starting_from(self._get())

    def _starting_from(self, learner: bytes) -> Model:
        return Model(state.starting_from(self._spec, state.unpack(self._spec, learner)))

    def _learned(self) -> Model | None:
        """None if the board has only the weights that its firmware starts from."""
        self._greet()
        untaught = state.checksum(self._spec, learner := self._get()) == self._starting_checksum
        return None if untaught else self._starting_from(learner)

    def pull(self) -> Model:
        """Return the model that starts from what the board has learned. Refuse if it is nothing."""
        Model(self._spec).learning_by()
        if learned := self._learned():
            return learned
        if self.storage == "saved":  # As when the firmware was generated from an earlier pull.
            warn("The board has learned nothing since its firmware was generated.", stacklevel=2)
            return self.weights()
        why = _UNLEARNED[self.storage]
        if self._history and (kept := self._history.last_learned()):
            why += f". What was last kept of a board's learning is in {kept}"
        raise InputError(f"The board has only its firmware's starting weights: {why}.")

    def keep_learned(self) -> Path | None:
        """Write what the board has learned, if anything, into the history. Return the file."""
        if self._history and self._spec.rule and (learned := self._learned()):
            return self._history.keep_learned(learned.spec)
        return None

    def push(self, model: Model) -> Path | None:
        """Give the board a model's starting weights, and have it save them. Its rate stays.

        Weights for another scaling are converted. Return where the board's own were kept.
        """
        self._greet_learner()
        try:
            theirs = rescaled(model.spec, self._spec).program.saved
        except UnconvertibleError as error:
            raise InputError(
                f"These weights do not suit {self._spec.name}: {error}. "
                "Generate and upload firmware from them instead."
            ) from error
        kept = self.keep_learned()
        self._greet()
        program = self._spec.program
        # What a filter carries from sample to sample belongs with its weights, so it starts afresh.
        memory = Interpreter(program.state).memory
        starts = {field.name: np.atleast_1d(field.start) for field in theirs}
        memory |= {own: starts[own.name] for own in program.saved if own.name in starts}
        now = state.unpack(self._spec, self._get())
        memory |= {setting: now[setting] for setting in program.fields(Role.SETTING)}
        self._save()  # What a broken link will bring back.
        self._set(state.pack(self._spec, memory))
        self._save()
        return kept

    def reset(self) -> Path | None:
        """Take the board back to its firmware's weights. Return where its own were kept."""
        self._greet_learner()
        kept = self.keep_learned()
        self._greet()
        if self._link.request("X") != b"\1":
            raise InputError("The board could not erase its storage.")
        return kept
