"""Inputs so many and so alike, such as pixels, that a sketch encodes each as it comes."""

from neurogen.ir.program import Argument, EntryPoint
from neurogen.records import Tagged
from neurogen.tensors import TensorSpec

_FEW = 64
_CODE = Argument("in", "input", "1", is_written=True)


class Singly(Tagged):
    """A part that follows from the inputs, so that no file holds it."""

    kind, template = "singly", "stages/singly"

    @classmethod
    def suits(cls, inputs: TensorSpec) -> bool:
        return bool(inputs.shape) and inputs.period == 1 and len(inputs.columns) > _FEW

    @property
    def entry_points(self) -> list[EntryPoint]:
        doc = "Encodes one input, whichever it is, so that they need never all be held as floats."
        return [
            EntryPoint("encode_one", "uint8_t", (Argument("units", "float", "1"), _CODE), doc),
            EntryPoint("encode_one_int", "uint8_t", (Argument("units", "int32_t", "1"), _CODE)),
        ]
