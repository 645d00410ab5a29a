"""What to ask of the C, and the reference's answers: real rows, random ones and extreme ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from neurogen.codegen.text import label_size
from neurogen.data.dataset import Dataset
from neurogen.fixed import INT32, Array, Codes, Integer, clamp
from neurogen.ir.interpreter import Interpreter
from neurogen.model.frames import Frames
from neurogen.model.reference import Samples, target_codes, typical_codes
from neurogen.model.spec import ModelSpec
from neurogen.rules.rate import Rate
from neurogen.stages.fir import LIMIT, Filter, Taps
from neurogen.tensors import TensorSpec
from neurogen.verifying.protocol import Batch, Field
from neurogen.verifying.streams import stream_batches, typical_signals

MAX_ROWS, _MIN_ROWS, _TERMS = 1000, 40, 400_000
"""Rows of each kind: fewer for a larger model, so that simulating it takes about as long."""


@dataclass(frozen=True)
class _Rows:
    kind: str
    inputs: Codes
    targets: Codes
    labels: Codes
    places: Sequence[str] = ()
    ordinary: bool = False


class Cases:
    def __init__(self, spec: ModelSpec, data: Dataset | None, most: int = MAX_ROWS) -> None:
        self.spec, self.random = spec, np.random.default_rng(0)
        self.interpreter = Interpreter(spec.program.state)
        terms = spec.terms + 8 * sum(len(layer.bias) for layer in spec.layers)
        self.count = min(max(_TERMS // terms, _MIN_ROWS), most)
        self.frames = data if isinstance(data, Frames) else None
        self.data = None
        if data:
            self.data = data[: self.count] if spec.filter else data[:: -(-len(data) // self.count)]

    def batches(self) -> list[Batch]:
        spec, count = self.spec, self.count // 4
        groups = [
            self._ordinary(),
            self._made_up("random", *(self._scattered(p.integer, count, p) for p in self._tensors)),
            self._made_up("extreme", *(self._extreme(p.integer, count, p) for p in self._tensors)),
        ]
        batches = [batch for rows in groups for batch in self._answers(rows, "")]
        batches += self._units(groups)
        if spec.classifies:
            batches += self._labels(groups[-1])
        if spec.learning:
            batches += self._learning(*groups)
        if spec.stream:
            batches += stream_batches(spec, self.frames)
        return batches

    @property
    def _tensors(self) -> tuple[TensorSpec, TensorSpec]:
        return self.spec.inputs, self.spec.outputs

    @property
    def _has_taps(self) -> bool:
        return isinstance(self.spec.filter, Taps)

    def _ordinary(self) -> _Rows:
        spec, data = self.spec, self.data
        if data is None:
            codes = [typical_codes(tensor, self.count) for tensor in self._tensors]
            codes = list(typical_signals(self.count)) if spec.filter else codes
            return replace(self._made_up("typical", *codes), ordinary=True)
        inputs = spec.encode(data.inputs)[0]
        if not data.target_names:
            rows = self._made_up("real", inputs, typical_codes(spec.outputs, len(data)))
            return replace(rows, places=data.places(), ordinary=True)
        labels = Samples.of(spec, inputs, data.targets).targets
        return _Rows("real", inputs, target_codes(spec, labels), labels, data.places(), True)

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
        if tensor is self.spec.inputs and self.spec.layers:
            signs = self.spec.layers[0].arrays()[0][: (rows - 3) // 4, : codes.shape[1]] > 0
            codes[3 : 3 + 2 * len(signs)] = ends[np.vstack([signs, ~signs]).astype(int)]
        return codes

    def _batch(self, name: str, rows: _Rows, takes: Sequence[Field], *gives: Field) -> Batch:
        return Batch(name, rows.kind, tuple(takes), gives, (), rows.places, rows.ordinary)

    def _in(self, codes: Codes) -> Field:
        return Field("in", self.spec.inputs.integer.name, codes)

    def _out(self, codes: Codes, name: str = "out") -> Field:
        return Field(name, self.spec.outputs.integer.name, codes)

    def _answers(self, rows: _Rows, prefix: str) -> Iterator[Batch]:
        if self.spec.filter:
            return
        functions, given = self.spec.program.functions, [self._in(rows.inputs)]
        outputs = self.interpreter.call(functions[f"{prefix}predict"], rows.inputs)
        yield self._batch(f"{prefix}predict", rows, given, self._out(outputs))
        if self.spec.classifies:
            classes = self.interpreter.call(functions[f"{prefix}classify"], rows.inputs)
            yield self._batch(f"{prefix}classify", rows, given, _result(classes))

    def _units(self, groups: Sequence[_Rows]) -> Iterator[Batch]:
        inputs, outputs = self._tensors
        for rows in groups:
            for tensor, codes, suffix in (
                (inputs, rows.inputs, ""),
                (outputs, rows.targets, "_target"),
            ):
                floats, ints = self._readings(tensor, codes, rows)
                for name, kind, units, encode in (
                    (f"encode{suffix}", "float32", floats, tensor.encode),
                    (f"encode{suffix}_int", "int32", ints, tensor.encode_int),
                ):
                    encoded, flags = encode(units)
                    result = _result(np.bitwise_or.reduce(flags, axis=1, keepdims=True))
                    field = self._out(encoded, "target") if suffix else self._in(encoded)
                    yield self._batch(name, rows, [Field("units", kind, units)], field, result)
            given = [self._out(rows.targets)]
            floats, ints = outputs.decode(rows.targets), outputs.decode_int(rows.targets)
            yield self._batch("decode", rows, given, Field("units", "float32", floats))
            yield self._batch("decode_int", rows, given, Field("units", "int32", ints))

    def _readings(self, tensor: TensorSpec, codes: Codes, rows: _Rows) -> tuple[Array, Codes]:
        """Values in sensor units, as floats and as scaled integers."""
        if rows.kind == "real" and tensor is self.spec.inputs and self.data is not None:
            values = self.data.inputs
        else:
            between = codes + self.random.choice([0, 0.25, 0.5, -0.5, -1, 1], codes.shape)
            values = between / [c.gain for c in tensor.columns] + [c.origin for c in tensor.columns]
        scaled = np.rint(values * [column.scale for column in tensor.columns])
        ints = clamp(scaled, INT32.low, INT32.high).astype(np.int64)
        if rows.kind == "extreme":
            odd = [np.nan, np.inf, -np.inf, 3e38, -3e38, -0.0, 1e-42, 0]
            values[-len(odd) :] = np.array(odd)[:, None]
            ints[-3], ints[-2], ints[-1] = INT32.low, INT32.high, 0
            marks = tensor.marks.shape[1]
            values[:marks], ints[:marks] = tensor.marks.T, tensor.int_marks.T
        with np.errstate(over="ignore"):
            return values.astype(np.float32), ints

    def _labels(self, rows: _Rows) -> Iterator[Batch]:
        labels = self.spec.labels
        indices = np.arange(-1, len(labels) + 1)[:, None]
        texts = np.array([t.encode() for t in ("", *labels, "")], f"S{label_size(self.spec)}")
        text = Field("text", "S1", texts.view("S1").reshape(len(texts), -1))
        yield Batch("label", "label", (_label(indices),), (text,))

        (yes, no), lone = self.spec.levels, rows.targets.shape[1] == 1
        chosen = np.take_along_axis(rows.targets, rows.labels % rows.targets.shape[1], axis=1)
        share = clamp(chosen, no, yes) - no
        share = np.where(lone & (rows.labels == 0), yes - no - share, share)
        percent = (share * 100 + (yes - no) // 2) // (yes - no)
        given = [self._out(rows.targets), _label(rows.labels)]
        yield self._batch("confidence", rows, given, _result(percent * self._known(rows.labels)))

    def _known(self, labels: Codes) -> Array:
        return (labels >= 0) & (labels < len(self.spec.labels))

    def _state(self, snapshots: Sequence[Sequence[Array]]) -> tuple[Field, ...]:
        return tuple(
            Field(f"self.{f.name}", f.storage.name, np.reshape(v, (len(v), -1)), bool(f.shape))
            for f, v in zip(self.spec.program.state, zip(*snapshots, strict=True), strict=True)
        )

    def _snapshot(self) -> list[Array]:
        return list(self.interpreter.memory.values())

    def _learning(self, ordinary: _Rows, scattered: _Rows, extreme: _Rows) -> Iterator[Batch]:
        rate = self.spec.program.rate
        least, most = (rate.least, rate.most) if rate else (0, 0)
        for rates, groups in (
            ([], [ordinary]),
            ([most + 1, 0, least - 1, least, 3 * least], [scattered]),
            ([2**32 - 1, most], [scattered, extreme]),
        ):
            self.interpreter = Interpreter(self.spec.program.state)
            yield Batch("learner_init", "starting", state=self._state([self._snapshot()]))
            if rate and rates:
                yield self._set_rates(rate, rates)
            for rows in groups:
                yield from self._updates(rows)
                yield from self._answers(rows, "learner_")

        # A stable rule never takes the weights to their limits, so put them there. The rates
        # reach each size of step, for which kernels have separate loops.
        few = _Rows("saturated", *(a[:24] for a in astuple(scattered)[1:4]))
        for millionths in (least, math.isqrt(least * most), most):
            yield self._saturate()
            if rate:
                yield self._set_rates(rate, [millionths])
            yield from self._answers(replace(extreme, kind="saturated"), "learner_")
            yield from self._updates(few)

    def _saturate(self) -> Batch:
        for field in self.spec.program.learned:
            if field.shape:
                inward = self.random.integers(0, 64, field.shape)
                upper = self.random.random(field.shape) < 0.5
                low, high = (
                    (-LIMIT, LIMIT) if self._has_taps else (field.storage.low, field.storage.high)
                )
                self.interpreter.memory[field] = np.where(upper, high - inward, low + inward)
        return Batch("set_state", "saturated", takes=self._state([self._snapshot()]))

    def _set_rates(self, rate: Rate, rates: Sequence[int]) -> Batch:
        accepted, snapshots = [], []
        for millionths in rates:
            accepted.append([rate.least <= millionths <= rate.most or millionths == 0])
            if accepted[-1][0]:
                self.interpreter.memory[rate.field] = np.array([rate.code(millionths)])
            if isinstance(taps := self.spec.program.functions["learner_update"].result, Filter):
                self.interpreter.memory[taps.step] = self.interpreter.memory[taps.step] * bool(
                    millionths
                )
            snapshots.append(self._snapshot())
        given = Field("millionths", "uint32", np.array(rates)[:, None], is_array=False)
        gives = (_result(np.array(accepted)),)
        return Batch("learner_set_rate", "rate", (given,), gives, self._state(snapshots))

    def _updates(self, rows: _Rows) -> Iterator[Batch]:
        functions = self.spec.program.functions
        outputs, snapshots = [], []
        for row in zip(rows.inputs, rows.targets, strict=True):
            outputs.append(self.interpreter.call(functions["learner_update"], *row))
            snapshots.append(self._snapshot())
        given = [self._in(rows.inputs), self._out(rows.targets, "target")]
        batch = self._batch("learner_update", rows, given, self._out(np.stack(outputs)))
        if self.spec.filter:
            samples = [("reference", rows.inputs), ("desired", rows.targets)][: 1 + self._has_taps]
            given = [Field(name, "int16", codes, is_array=False) for name, codes in samples]
            name = "filter" if self._has_taps else "cancel"
            batch = self._batch(name, rows, given, _result(np.stack(outputs)))
        yield replace(batch, state=self._state(snapshots))
        if self.spec.classifies:
            yield self._samples("learner_teach", rows)
        if self.spec.classifies and self.spec.unsupervised:
            yield self._samples(
                "learner_adapt", replace(rows, labels=np.full_like(rows.labels, -1))
            )

        if "learner_act" in functions:
            actions = replace(_label(rows.labels), name="action")
            percents = replace(
                actions, name="percent", values=self.random.integers(-120, 121, rows.labels.shape)
            )
            yield self._calls("learner_act", rows, self._in(rows.inputs))
            yield self._calls("learner_reward", rows, self._in(rows.inputs), actions, percents)

    def _calls(self, name: str, rows: _Rows, *given: Field) -> Batch:
        results, snapshots = [], []
        for arguments in zip(*(field.values for field in given), strict=True):
            results.append(self.interpreter.call(self.spec.program.functions[name], *arguments))
            snapshots.append(self._snapshot())
        return replace(
            self._batch(name, rows, given, _result(np.stack(results))), state=self._state(snapshots)
        )

    def _samples(self, name: str, rows: _Rows) -> Batch:
        functions, labelled = self.spec.program.functions, name == "learner_teach"
        classes, snapshots = [], []
        for inputs, label in zip(rows.inputs, rows.labels, strict=True):
            classes.append(self.interpreter.call(functions["learner_classify"], inputs))
            if self._known(label) or not labelled:
                self.interpreter.call(
                    functions["learner_update"], inputs, target_codes(self.spec, label)
                )
            snapshots.append(self._snapshot())
        given = [self._in(rows.inputs), *[_label(rows.labels)] * labelled]
        batch = self._batch(name, rows, given, _result(np.stack(classes)))
        return replace(batch, state=self._state(snapshots))


def _result(values: Array) -> Field:
    return Field("result", "int16", values, is_array=False)


def _label(values: Array) -> Field:
    return Field("label", "int16", values, is_array=False)
