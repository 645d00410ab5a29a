"""Open a TensorFlow Lite file, by its format's own schema."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from neurogen.codegen.text import printable
from neurogen.errors import InputError
from neurogen.fixed import Array, Codes, Reals
from neurogen.importing.refusals import blaming

MAX_BYTES, MAX_NODES, _MAX_AXES = 64_000_000, 2000, 8


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_OPERATORS, _TYPES = _names(tflite.BuiltinOperator), _names(tflite.TensorType)
_OPTIONS = {code: it for it, code in vars(tflite.BuiltinOptions).items() if it.endswith("Options")}


@dataclass(frozen=True)
class Tensor:
    shape: list[int]
    type: str
    """As numpy names it."""
    scales: Reals
    zeros: Codes
    axis: int
    """Along which the scales run, if there are several."""
    data: Array | None
    """A constant's bytes."""

    @property
    def codes(self) -> Array:
        if self.data is None:
            raise ValueError("a constant has no values")
        return self.data.view(np.dtype(self.type).newbyteorder("<")).reshape(self.shape)

    @property
    def values(self) -> Reals:
        if self.type.startswith("float") or not len(self.scales):
            return self.codes.astype(np.float64)
        along = [-1 if axis == self.axis else 1 for axis in range(len(self.shape))]
        along = along if len(self.scales) > 1 else []
        zeros = np.resize(self.zeros, len(self.scales))
        return np.asarray((self.codes - zeros.reshape(along)) * self.scales.reshape(along))


@dataclass(frozen=True)
class Operator:
    number: int
    name: str
    inputs: list[int]
    outputs: list[int]
    options: Any
    spacing: Array | None = None
    """For a convolution that the file dilates by batches: each axis's dilation and padding."""


class TfliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
        self._bytes = path.read_bytes()
        if self._bytes[4:8] != b"TFL3":
            raise InputError(f"{path} is not a TensorFlow Lite model: it lacks the mark TFL3.")
        with self.blamed():
            self._model = tflite.Model.GetRootAs(self._bytes)
            graph = self._graph = self._model.Subgraphs(0)
            if (count := graph.OperatorsLength()) > MAX_NODES:
                raise InputError(f"{path} has {count:,} operators. The limit is {MAX_NODES:,}.")
            self.inputs, self.outputs = _list(graph.InputsAsNumpy()), _list(graph.OutputsAsNumpy())
            self.operators = [self._operator(number) for number in range(count)]

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(f"{self.path} is damaged or cut short")

    def _operator(self, number: int) -> Operator:
        it = self._graph.Operators(number)
        code = self._model.OperatorCodes(
            _within(it.OpcodeIndex(), self._model.OperatorCodesLength())
        )
        name = _OPERATORS.get(code.BuiltinCode(), f"operator {code.BuiltinCode()}")
        if name == "CUSTOM":
            name = f"the custom {printable(code.CustomCode().decode(errors='replace'))[:40]!r}"
        options, table = None, it.BuiltinOptions()
        if table and (kind := _OPTIONS.get(it.BuiltinOptionsType())):
            options = getattr(tflite, kind)()
            options.Init(table.Bytes, table.Pos)
        return Operator(
            number, name, _list(it.InputsAsNumpy()), _list(it.OutputsAsNumpy()), options
        )

    def tensor(self, index: int) -> Tensor:
        it = self._graph.Tensors(_within(index, self._graph.TensorsLength()))
        shape, coding = _list(it.ShapeAsNumpy()), it.Quantization()
        if len(shape) > _MAX_AXES or min(shape, default=1) < 1 or math.prod(shape) > MAX_BYTES:
            raise ValueError(f"a tensor has the shape {shape[:_MAX_AXES]}")
        if it.Sparsity():
            raise InputError(f"{self.path} has sparse tensors. Convert it without sparsity.")
        buffer = self._model.Buffers(_within(it.Buffer(), self._model.BuffersLength()))
        data = buffer.DataAsNumpy() if buffer.DataLength() else None
        if buffer.Offset() > 1:  # It lies after the flatbuffer.
            data = np.frombuffer(self._bytes, np.uint8, buffer.Size(), buffer.Offset())
        scales = np.array(coding.ScaleAsNumpy() if coding and coding.ScaleLength() else [], float)
        zeros = np.array(coding.ZeroPointAsNumpy() if coding and coding.ZeroPointLength() else [0])
        axis = coding.QuantizedDimension() if coding else 0
        return Tensor(shape, _TYPES.get(it.Type(), "unknown").lower(), scales, zeros, axis, data)


def _list(numbers: Array | int) -> list[int]:
    """The schema gives 0 for a vector that is absent."""
    return [] if isinstance(numbers, int) else numbers[:MAX_NODES].tolist()


def _within(index: int, count: int) -> int:
    if not 0 <= index < count:
        raise IndexError(f"it refers to item {index} of {count}")
    return index
