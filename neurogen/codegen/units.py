"""Plan NAME_units.c: its tables, their types, and the ways to round a float."""

from dataclasses import dataclass

from neurogen.files import firmware
from neurogen.fixed import INT16, INT32
from neurogen.model.spec import ModelSpec
from neurogen.targets import ROUNDINGS
from neurogen.tensors import TensorSpec


@dataclass(frozen=True)
class EncodingTable:
    name: str
    tensor: TensorSpec

    @property
    def rows(self) -> list[tuple[object, ...]]:
        """Each has a column, its line from integers, and its marks as floats and as integers."""
        it = self.tensor
        marks = it.marks.tolist(), it.int_marks.tolist()
        return list(zip(it.stated[: it.period], it.encoders, *marks, strict=False))

    @property
    def row(self) -> str:
        """That of element i, in C."""
        period = self.tensor.period
        return "i" if period == len(self.tensor.columns) else "channel" if period > 1 else "0"

    @property
    def marks(self) -> int:
        return len(self.tensor.marks.T)


class Units:
    def __init__(self, spec: ModelSpec) -> None:
        self.inputs = EncodingTable("inputs", spec.inputs)
        self.outputs = EncodingTable("outputs", spec.outputs)
        self.samples = EncodingTable("samples", spec.sensors) if spec.frontend else None
        self.tables = [it for it in (self.inputs, self.outputs, self.samples) if it]
        self.steps = list(spec.outputs.steps[: spec.outputs.period])
        self.decoders = spec.outputs.decoders[: spec.outputs.period]

        # The tables share their structs, which have only the fields and widths that some row needs.
        self.code = max(spec.outputs.integer, INT16) if spec.inputs.bits < 32 else INT32
        self.marks = max(it.marks for it in self.tables)
        self.steep = any(line.whole for it in self.tables for line in it.tensor.encoders)
        narrow = all(it.tensor.bits <= 16 for it in self.tables)
        self.unsigned = "unsigned" if narrow else "uint32_t"

        self.roundings = {}
        self.headers = {f"{spec.name}_round_float.h": firmware("round_float.h")}
        for guard, target in ROUNDINGS.items() if narrow else ():
            file = self.roundings[guard] = f"{spec.name}_round_float_{target}.h"
            self.headers[file] = firmware(f"targets/{target}/round_float.h")
