"""What can be done with a board that runs a model's console."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neurogen.api import Location, Model
from neurogen.data.dataset import Dataset
from neurogen.device.link import Link
from neurogen.device.ports import BAUD, open_port
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes
from neurogen.graph.machine import Machine
from neurogen.model import state
from neurogen.model.predictions import Predictions
from neurogen.model.reference import Lessons, target_codes, typical_codes
from neurogen.networks.hum import Hum
from neurogen.progress import progress

TIMEOUT = 10.0
_STATUSES = ("blank", "damaged", "another model's", "saved", "unreadable")
_GOLDEN_ROWS = 16


@dataclass(frozen=True)
class DeviceCheck:
    difference: str | None
    """The first way in which the board differed from the reference."""
    calls: int
    microseconds: dict[str, float]
    """Each function's mean time, by the board's own micros()."""

    def __bool__(self) -> bool:
        return self.difference is None


@dataclass(frozen=True)
class _Answer:
    microseconds: int
    label: int
    outputs: Codes


class Device:
    """A board that runs `model`. Its sketch's loop() waits while it is connected."""

    def __init__(self, model: Model, link: Link) -> None:
        self.model, self._spec, self._link = model, model.spec, link
        self._greet()

    @classmethod
    @contextmanager
    def connect(
        cls, project: Location, port: str | None = None, baud: int = BAUD, timeout: float = TIMEOUT
    ) -> Iterator["Device"]:
        """`project` is a folder or a model.json. `port` may be "sim"; default: the only one."""
        model = Model.load(project)
        with open_port(port, baud, Path(project)) as serial:
            link = Link(serial, timeout)
            try:
                yield cls(model, link)
            finally:
                link.timeout = min(timeout, 0.2)
                with suppress(InputError, OSError):  # Unasked, the board lets go in three seconds.
                    link.request("B")

    def _greet(self) -> None:
        """Begin, or begin again after a pause, during which the sketch has gone back to loop()."""
        identity, can_save, status = struct.unpack("<3I", self._link.request("H"))
        if identity != state.identity(self._spec):
            raise InputError(
                f"The board runs another model than {self._spec.name}: its columns, labels, "
                "formats or frozen layers differ. Name its own project, or upload this one."
            )
        self.can_save = bool(can_save)
        self.storage = _STATUSES[status] if can_save else "absent"

    def _greet_learner(self) -> None:
        self.model.learning_by()
        self._greet()

    def _ask(self, operation: str, values: Array) -> _Answer:
        outputs = self._spec.outputs
        with np.errstate(over="ignore"):
            data = values.astype("<f4").tobytes()
        reply = self._link.request(operation, data, "W", 4 * len(outputs.columns))
        codes = np.frombuffer(reply, np.dtype(outputs.integer.name).newbyteorder("<"), offset=8)
        microseconds, label = struct.unpack_from("<Ii", reply)
        return _Answer(microseconds, label, codes.astype(np.int64))

    def _get(self) -> bytes:
        return self._link.request("G", reply=state.struct_bytes(self._spec))

    def _set(self, learner: bytes) -> None:
        self._link.request("S", learner)
        self._link.request("K")

    def _store(self, operation: str) -> None:
        if self.can_save and self._link.request(operation) != b"\1":
            raise InputError("The board could not write its storage: it is full or failing.")

    def check(self) -> DeviceCheck:
        """Compare the board with the reference on golden vectors. Its weights end as they began."""
        spec = self._spec
        inputs, truths = (
            port.decode(typical_codes(port, _GOLDEN_ROWS)) for port in (spec.inputs, spec.outputs)
        )
        inputs[-2:] = spec.inputs.decode(np.array([[spec.inputs.low], [spec.inputs.high]]))
        if isinstance(spec.filter, Hum):
            truths = truths[:, :0]
        if spec.classifies:
            truths = np.arange(_GOLDEN_ROWS)[:, None] % len(spec.labels)
        self._greet()
        if not spec.learning:
            return self._compare(Machine(), inputs, truths)
        before, machine = self._get(), Machine()
        machine.memory = state.unpack(spec, before)
        self._link.request("S")  # From here on, a broken link brings back the last save.
        outcome = self._compare(machine, inputs, truths)
        self._set(before)
        return outcome

    def _compare(self, machine: Machine, inputs: Array, truths: Array) -> DeviceCheck:
        spec, functions = self._spec, self._spec.program.functions
        prefix = "learner_" if spec.learning else ""
        lessons = Lessons.of(spec, spec.inputs.encode(inputs)[0], truths)
        answering = prefix + ("classify" if spec.classifies else "predict")
        times: dict[str, list[int]] = {}
        differences = []
        for row, (codes, target) in enumerate(zip(lessons.inputs, lessons.targets, strict=True)):
            if not spec.filter:
                answer = self._ask("P", inputs[row])
                times.setdefault(answering, []).append(answer.microseconds)
                got = {f"{prefix}predict": answer.outputs}
                got |= {answering: np.array([answer.label])} if spec.classifies else {}
                differences += [
                    f"{name} gave {theirs.tolist()} on vector {row + 1}, not {wanted.tolist()}"
                    for name, theirs in got.items()
                    if (theirs != (wanted := machine.call(functions[name], codes))).any()
                ]
            if spec.learning and lessons.taught[row]:
                answer = self._ask("L", np.r_[inputs[row], truths[row]])
                learning = "learner_teach" if spec.classifies else "learner_update"
                times.setdefault(learning, []).append(answer.microseconds)
                machine.call(functions["learner_update"], codes, target_codes(spec, target))
        if spec.learning and self._get() != state.pack(spec, machine.memory):
            differences.append("the weights differ after the lessons")
        means = {name: float(np.mean(each)) for name, each in times.items()}
        return DeviceCheck(next(iter(differences), None), sum(map(len, times.values())), means)

    def teach(self, data: Dataset, reference_every: int = 1) -> Predictions:
        """Have the board predict, then learn, each row as `Model.replay` does. Then it saves."""
        spec = self._spec
        lessons = Lessons.of(spec, spec.encode(data.inputs)[0], data.targets, reference_every)
        inputs = spec.inputs.decode(lessons.inputs) if spec.stream else data.inputs
        truths = lessons.targets if spec.classifies else data.targets
        self._greet_learner()
        results = []
        with progress("Teaching", len(data)) as advance:
            for values, learns in zip(np.c_[inputs, truths], lessons.taught, strict=True):
                answer = self._ask("L" if learns else "P", values)
                results.append([answer.label] if spec.answers_by_class else answer.outputs.tolist())
                advance()
        self._store("V")
        return Predictions.of(
            spec, data, np.array(results, int).reshape(len(data), len(spec.targets))
        )

    def pull(self) -> Model:
        """Return the model that starts from what the board has learned."""
        self._greet_learner()
        return Model(state.starting_from(self._spec, state.unpack(self._spec, self._get())))

    def push(self, model: Model) -> None:
        """Give the board a model's starting weights, and have it save them. Its rate stays."""
        if state.identity(model.spec) != state.identity(self._spec):
            raise InputError(
                f"These weights do not suit {self._spec.name}: the columns, labels, formats or "
                "frozen layers differ. Generate and upload new firmware instead."
            )
        self._greet_learner()
        program, theirs = self._spec.program, model.spec.program.learned
        # What a filter carries from sample to sample belongs with its weights, so it starts afresh.
        memory = Machine(program.state).memory
        memory |= {
            own: np.atleast_1d(it.start) for own, it in zip(program.learned, theirs, strict=True)
        }
        if program.rate:
            memory[program.rate.field] = state.unpack(self._spec, self._get())[program.rate.field]
        self._store("V")  # What a broken link will bring back.
        self._set(state.pack(self._spec, memory))
        self._store("V")

    def reset(self) -> None:
        """Take the board back to its firmware's weights, and erase what it saved."""
        self._greet_learner()
        if self._link.request("X") != b"\1":
            raise InputError("The board could not erase its storage.")
