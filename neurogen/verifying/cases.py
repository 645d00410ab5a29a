"""What to ask of the C, and the reference's answers: real rows, random ones and extreme ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.fixed import INT32, Array, Codes, Integer, clamp
from neurogen.ir.interpreter import Interpreter
from neurogen.ir.linear import MatVec
from neurogen.ir.program import IN, SELF, Argument, EntryPoint
from neurogen.model.interface import RECALIBRATE
from neurogen.model.reference import Samples, typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.tensors import TensorSpec
from neurogen.verifying.protocol import Batch, Field
from neurogen.verifying.recalls import recall_batches
from neurogen.verifying.streams import stream_batches, typical_signals

MAX_ROWS, _MIN_ROWS, _TERMS = 1000, 40, 400_000
"""Rows of each kind: fewer for a larger model, so that simulating it takes about as long."""
_HEAVY_TERMS, _FEWEST_RUN = 12_000_000, 3
_TYPES = {"int": "int16", "float": "float32", "char": "S1"}
_SETTINGS = "learner_set_rate", RECALIBRATE.name
"""Called between runs of rows, not for each."""
_RESULT = Argument("result", "int")


@dataclass(frozen=True)
class _Rows:
    kind: str
    inputs: Codes
    targets: Codes
    labels: Codes
    places: Sequence[str] = ()
    ordinary: bool = False

    def spread(self, count: int) -> "_Rows":
        some = slice(None, None, -(-len(self.inputs) // count))
        own = {
            name: getattr(self, name)[some] for name in ("inputs", "targets", "labels", "places")
        }
        return replace(self, **own)

    def first(self, count: int, kind: str) -> "_Rows":
        return _Rows(kind, self.inputs[:count], self.targets[:count], self.labels[:count])


class Cases:
    def __init__(self, spec: ModelSpec, data: Dataset | None, most: int = MAX_ROWS) -> None:
        self.spec, self.random = spec, np.random.default_rng(0)
        self.interpreter = Interpreter(spec.program.state)
        self.in_order = spec.head.needs_every_row
        terms = spec.terms + 8 * sum(map(int, spec.shape.split("-")[1:])) * (not self.in_order)
        self.count = min(max(_TERMS // terms, _MIN_ROWS), most)
        self.run_count = min(self.count, max(_HEAVY_TERMS // terms, _FEWEST_RUN))
        """Of a heavy network, only this many of the usual rows are run, and a few of the others."""
        self.frames = data if isinstance(data, Frames) else None
        self.data = None
        if data:
            step = 1 if self.in_order else -(-len(data) // self.count)
            self.data = data[::step][: self.count]

    def batches(self) -> list[Batch]:
        spec, count = self.spec, self.count // 4
        groups = [
            self._ordinary(),
            self._made_up("random", *(self._scattered(p.integer, count, p) for p in self._tensors)),
            self._made_up("extreme", *(self._extreme(p.integer, count, p) for p in self._tensors)),
        ]
        units = list(self._units(groups))
        if self.run_count < self.count:
            counts = self.run_count, *[max(self.run_count // 4, 2)] * 2
            groups = [it.spread(count) for it, count in zip(groups, counts, strict=True)]
        batches = [batch for rows in groups for batch in self._calls(rows, None)] + units
        if spec.rule:
            batches += self._learning(*groups)
        if spec.frontend:
            batches += stream_batches(spec, self.frames)
        if spec.learns_late:
            batches += recall_batches(spec)
        return batches

    @property
    def _tensors(self) -> tuple[TensorSpec, TensorSpec]:
        return self.spec.inputs, self.spec.outputs

    def _ordinary(self) -> _Rows:
        spec, data = self.spec, self.data
        if data is None:
            codes = [typical_codes(tensor, self.count) for tensor in self._tensors]
            codes = list(typical_signals(self.count)) if self.in_order else codes
            return replace(self._made_up("typical", *codes), ordinary=True)
        inputs = spec.encode(data.inputs)[0]
        if not data.target_names:
            rows = self._made_up("real", inputs, typical_codes(spec.outputs, len(data)))
            return replace(rows, places=data.places(), ordinary=True)
        labels = Samples.of(spec, inputs, data.targets).targets
        return _Rows("real", inputs, spec.head.target_codes(labels), labels, data.places(), True)

    def _made_up(self, kind: str, inputs: Codes, targets: Codes) -> _Rows:
        labels = self.random.integers(-1, len(self.spec.labels) + 1, (len(inputs), 1))
        return _Rows(kind, inputs, targets, labels)

    def _scattered(self, integer: Integer, rows: int, tensor: TensorSpec) -> Codes:
        """Codes at every order of magnitude from the typical ones."""
        shape = rows, len(tensor.columns)
        offsets = self.random.integers(-(1 << integer.bits), 1 << integer.bits, shape)
        offsets >>= self.random.integers(1, integer.bits, (rows, 1))
        return clamp(offsets + [c.typical for c in tensor.columns], integer.low, integer.high)

    def _extreme(self, integer: Integer, rows: int, tensor: TensorSpec) -> Codes:
        """Corners of the type, among them those that drive each first-layer sum furthest."""
        ends = np.array(
            [integer.low, integer.high, 0, 1, max(integer.low, -1), tensor.low, tensor.high]
        )
        codes: Codes = self.random.choice(ends, (rows, len(tensor.columns)))
        codes[:3] = ends[:3, None]
        first = self.spec.program.probes.get("net_1") if tensor is self.spec.inputs else None
        for product in (it for it in (first.nodes if first else ()) if isinstance(it, MatVec)):
            signs = product.weights.codes[: (rows - 3) // 4] > 0
            codes[3 : 3 + 2 * len(signs)] = ends[np.vstack([signs, ~signs]).astype(int)]
        return codes

    def _field(self, argument: Argument, values: Array) -> Field:
        tensors = {"input": self.spec.inputs, "output": self.spec.outputs}
        types = _TYPES | {name: tensor.integer.name for name, tensor in tensors.items()}
        kind = types.get(argument.type, argument.type.removesuffix("_t"))
        return Field(argument.name, kind, values, is_array=bool(argument.length))

    def _batch(self, name: str, rows: _Rows, takes: Sequence[Array], *gives: Array) -> Batch:
        """Values are in the order of the arguments that are read, and of those that are written."""
        entry = self.spec.program.entry_points[name]
        results = [it for it in entry.arguments if it.is_written and it.length] + [_RESULT]
        taken, given = map(self._field, _read(entry), takes), map(self._field, results, gives)
        return Batch(name, rows.kind, (*taken,), (*given,), (), rows.places, rows.ordinary)

    def _values(self, argument: Argument, rows: _Rows) -> Codes:
        if argument.name == "label":
            return rows.labels
        if argument.limits:
            low, high = argument.limits
            beyond = (high - low) // 10 + 1
            return self.random.integers(low - beyond, high + beyond + 1, rows.labels.shape)
        return rows.targets if argument.name in ("target", "out", "desired") else rows.inputs

    def _calls(self, rows: _Rows, learner: Argument | None) -> Iterator[Batch]:
        """Every function that takes the `learner` in this way, and that Python can compute."""
        for entry in self.spec.program.entry_points.values():
            structs = [it for it in entry.arguments if it not in _read(entry) and not it.length]
            computable = (entry.function or entry.reference) and entry.name not in _SETTINGS
            if structs != [learner] * bool(learner) or not computable:
                continue
            if learner or IN in entry.arguments:
                yield self._call(entry, rows, [self._values(it, rows) for it in _read(entry)])
            elif rows.kind == "extreme" and any(it.limits for it in entry.arguments):
                count = max(len(rows.labels), len(self.spec.labels) + 2)
                each = np.arange(count)[:, None] % (len(self.spec.labels) + 2) - 1
                outputs = np.resize(rows.targets, (count, rows.targets.shape[1]))
                every = replace(rows, targets=outputs, labels=each)
                yield self._call(entry, every, [self._values(it, every) for it in _read(entry)])

    def _call(self, entry: EntryPoint, rows: _Rows, values: Sequence[Codes]) -> Batch:
        learns, results, snapshots = SELF.written in entry.arguments, [], []
        if entry.function and not learns:
            return self._batch(entry.name, rows, values, entry.run(self.interpreter, *values))
        for arguments in zip(*values, strict=True):
            results.append(entry.run(self.interpreter, *arguments))
            snapshots.append(self._snapshot())
        batch = self._batch(entry.name, rows, values, np.stack(results))
        return replace(batch, state=self._state(snapshots) if learns else ())

    def _units(self, groups: Sequence[_Rows]) -> Iterator[Batch]:
        inputs, outputs = self._tensors
        for rows in groups:
            for tensor, codes, name in (
                (inputs, rows.inputs, "encode"),
                (outputs, rows.targets, "encode_target"),
            ):
                ways = {name: tensor.encode, f"{name}_int": tensor.encode_int}
                for way, units in zip(ways, self._readings(tensor, codes, rows), strict=True):
                    encoded, flags = ways[way](units)
                    any_flags = np.bitwise_or.reduce(flags, axis=1, keepdims=True)
                    yield self._batch(way, rows, [units], encoded, any_flags)
            if self.spec.singly:
                yield from self._singly(rows)
            yield self._batch("decode", rows, [rows.targets], outputs.decode(rows.targets))
            yield self._batch("decode_int", rows, [rows.targets], outputs.decode_int(rows.targets))

    def _singly(self, rows: _Rows) -> Iterator[Batch]:
        tensor = self.spec.inputs.first(["any"])
        ways = {"encode_one": tensor.encode, "encode_one_int": tensor.encode_int}
        for way, units in zip(
            ways, self._readings(self.spec.inputs, rows.inputs, rows), strict=True
        ):
            yield self._batch(way, rows, [units[:, :1]], *ways[way](units[:, :1]))

    def _readings(self, tensor: TensorSpec, codes: Codes, rows: _Rows) -> tuple[Array, Codes]:
        """Values in sensor units, as floats and as scaled integers."""
        if rows.kind == "real" and tensor is self.spec.inputs and self.data is not None:
            values = self.data.inputs
        else:
            between = codes + self.random.choice([0, 0.25, 0.5, -0.5, -1, 1], codes.shape)
            values = between / [c.gain for c in tensor.columns] + [c.origin for c in tensor.columns]
        scaled = np.rint(np.nan_to_num(values) * [column.scale for column in tensor.columns])
        ints = clamp(scaled, INT32.low, INT32.high).astype(np.int64)
        if rows.kind == "extreme":
            odd = [np.nan, np.inf, -np.inf, 3e38, -3e38, -0.0, 1e-42, 0]
            values[-len(odd) :] = np.array(odd)[:, None]
            ints[-3], ints[-2], ints[-1] = INT32.low, INT32.high, 0
            marks = tensor.marks.shape[1]
            values[:marks], ints[:marks] = tensor.marks.T, tensor.int_marks.T
        with np.errstate(over="ignore"):
            return values.astype(np.float32), ints

    def _state(self, snapshots: Sequence[Sequence[Array]]) -> tuple[Field, ...]:
        return tuple(
            Field(f"self.{f.name}", f.storage.name, np.reshape(v, (len(v), -1)), bool(f.shape))
            for f, v in zip(self.spec.program.state, zip(*snapshots, strict=True), strict=True)
        )

    def _snapshot(self) -> list[Array]:
        return list(self.interpreter.memory.values())

    def _learning(self, ordinary: _Rows, scattered: _Rows, extreme: _Rows) -> Iterator[Batch]:
        rate = self.spec.rate
        least, most = (rate.least, rate.most) if rate else (0, 0)
        for rates, groups in (
            ([], [ordinary]),
            ([most + 1, 0, least - 1, least, 3 * least], [scattered]),
            ([2**32 - 1, most], [scattered, extreme]),
        ):
            self.interpreter = Interpreter(self.spec.program.state)
            yield Batch("learner_init", "starting", state=self._state([self._snapshot()]))
            if rate and rates:
                yield self._set_rates(rates)
            for rows in groups:
                yield from self._calls(rows, SELF.written)
                yield from self._calls(rows, SELF)
            yield from self._recalibrated(ordinary.first(12, "recalibrated"), ordinary=not rates)

        # A stable rule never takes the weights to their limits, so put them there. The rates
        # reach each size of step, for which kernels have separate loops.
        few = scattered.first(24, "saturated")
        for millionths in (least, math.isqrt(least * most), most):
            yield self._saturate()
            if rate:
                yield self._set_rates([millionths])
            yield from self._calls(replace(extreme, kind="saturated"), SELF)
            yield from self._calls(few, SELF.written)
            yield from self._recalibrated(few.first(2, "recalibrated"))

    def _recalibrated(self, rows: _Rows, *, ordinary: bool = False) -> Iterator[Batch]:
        if self.spec.can_recalibrate:
            self.spec.program.entry_points[RECALIBRATE.name].run(self.interpreter)
            state = self._state([self._snapshot()])
            yield Batch(RECALIBRATE.name, rows.kind, state=state, ordinary=ordinary)
            yield from self._calls(rows, SELF.written)

    def _saturate(self) -> Batch:
        limit = self.spec.layers[-1].weight_limit
        for field in (it for it in self.spec.program.saved if it.shape):
            inward = self.random.integers(0, 64, field.shape)
            upper = self.random.random(field.shape) < 0.5
            low, high = max(field.storage.low, -limit), min(field.storage.high, limit)
            self.interpreter.memory[field] = np.where(upper, high - inward, low + inward)
        return Batch("set_state", "saturated", takes=self._state([self._snapshot()]))

    def _set_rates(self, rates: Sequence[int]) -> Batch:
        given, entry = np.array(rates)[:, None], self.spec.program.entry_points["learner_set_rate"]
        return self._call(entry, _Rows("rate", given, given, given), [given])


def _read(entry: EntryPoint) -> list[Argument]:
    return [it for it in entry.arguments if not it.is_written and it != SELF]
