"""Rewrite a model.json of format 1 as format 2, with the same bits and the same identity.

This only moves fields about. Whatever it does not look at goes along, for format 2 to check.
"""

from itertools import cycle, islice
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from neurogen.stages.activations import activation_named
from neurogen.stages.dense import Dense

Fields = dict[str, Any]
_NAMES = {"least_motion": "min_motion", "fraction": "frac_bits"}
_NAMES |= {f"{it}_fraction": f"{it}_frac_bits" for it in ("weight", "bias", "output")}


class _SummedExponents(Dense):
    """A learner of format 1 summed its last layer, even one that was fitted as product units."""

    kind, unit = "summed_exponents", "product"

    @property
    def is_frozen(self) -> bool:
        return False


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)

    def fields(self, *dropped: str) -> Fields:
        given = self.model_dump(exclude=set(dropped), exclude_unset=True)
        return {_NAMES.get(key, key): value for key, value in given.items()}


class _Tensor(_Part):
    bits: int
    fraction: int
    low: int
    high: int
    columns: list[Fields]

    def encoding(self, count: int) -> list[object]:
        """Of this many columns, which repeat if there are fewer."""
        own = [column | {"name": None} for column in self.columns]
        return [self.bits, self.fraction, self.low, self.high, [*islice(cycle(own), max(count, 0))]]


class _Stream(_Part):
    kind: str
    channels: _Tensor
    size: int = Field(default=0, ge=1)


class _Layer(_Part):
    activation: str
    unit: Literal["sum", "product", "distance"] = "sum"
    keeps_inputs: bool | None = None
    weight_fraction: int
    bias_fraction: int
    output_fraction: int

    @field_validator("activation")
    @classmethod
    def _known(cls, name: str) -> str:
        return str(activation_named(name))

    def migrated(self) -> Fields:
        layer = self.fields("unit", "keeps_inputs")
        if self.unit == "distance":  # Its biases counted each class's samples.
            names = {"means": "weights", "counts": "bias", "frac_bits": "weight_frac_bits"}
            return {"kind": "prototypes"} | {new: layer.get(old) for new, old in names.items()}
        summing = "cascaded" if self.keeps_inputs else "dense"
        return layer | {"kind": summing if self.unit == "sum" else self.unit}


class _Filter(_Part):
    kind: Literal["taps", "hum"]


class _Learning(_Part):
    rule: str
    rate: float = 1.0
    adapt: str = "all"


class _Document(_Part):
    inputs: _Tensor
    outputs: _Tensor
    stream: _Stream | None = None
    degree: int | None = None
    layers: list[_Layer] = []
    filter: _Filter | None = None
    learning: _Learning | None = None
    classes_of: str | None = None
    labels: list[Any] = []
    softmax: bool = False
    anomaly: bool | None = None
    unsure: int | None = None

    @model_validator(mode="after")
    def _inputs_follow_channels(self) -> Self:
        """Format 2 derives these inputs from the channels, so they must agree."""
        if self.stream and self.stream.kind != "windows":
            count = len(self.inputs.columns) - self.stream.size
            if self.inputs.encoding(count) != self.stream.channels.encoding(count):
                raise ValueError("the inputs are not in the format of their channels")
        return self

    def migrated(self) -> Fields:
        layers = [] if self.degree is None else [{"kind": "polynomial", "degree": self.degree}]
        layers += [it.migrated() for it in self.layers]
        if self.learning and self.layers and self.layers[-1].unit == "product":
            layers[-1]["kind"] = _SummedExponents.kind
        layers += [self.filter.fields()] if self.filter else []
        parts = {"layers": layers, "head": self._head(), "rule": self._rule()} | self._sensors()
        return (self.model_extra or {}) | {"format": 2} | parts

    def _sensors(self) -> Fields:
        if not (stream := self.stream):
            return {"sensors": self.inputs.fields()}
        frontend = stream.fields("channels", "size")
        if stream.kind == "windows":
            frontend["features"] = self.inputs.fields()
        if stream.size:
            frontend["context"] = self.inputs.columns[-stream.size :]
        return {"sensors": stream.channels.fields(), "frontend": frontend}

    def _head(self) -> Fields:
        head: Fields = {"outputs": self.outputs.fields()}
        head |= {"unsure": self.unsure} if self.unsure is not None else {}
        if self.filter:
            return head | {"kind": {"taps": "estimate", "hum": "cleaned"}[self.filter.kind]}
        if self.classes_of is None and not (self.labels or self.softmax or self.anomaly):
            return head | {"kind": "quantities"}
        head |= {"target": self.classes_of, "labels": self.labels}
        if self.anomaly:
            return head | {"kind": "anomaly"}
        if self.softmax or not self.layers:
            by_rule = {"prototype": "nearest", "competitive": "clusters"}
            rule = self.learning.rule if self.learning else ""
            return head | {"kind": by_rule.get(rule, "softmax")}
        yes, no = activation_named(self.layers[-1].activation).levels
        return head | {"kind": "threshold", "yes": yes, "no": no}

    def _rule(self) -> Fields | None:
        if not self.learning:
            return None
        name, given = self.learning.rule, self.learning.fields("rule")
        rule = {key: value for key, value in given.items() if value is not None}
        if self.filter and name in ("lms", "nlms"):
            return rule | {"kind": "filtering", "normalised": name == "nlms"}
        return rule | {"kind": "baseline" if self.anomaly and name == "lms" else name}


def migrated(document: Fields) -> Fields:
    return _Document.model_validate(document).migrated()
