"""Rewrite a model.json of format 1 as format 2, with the same bits and the same identity.

This only moves fields about. Whatever it does not know goes along, for format 2 to refuse.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from neurogen.stages.activations import activation_named

Fields = dict[str, Any]
_NAMES = {"least_motion": "min_motion", "fraction": "frac_bits"}
_NAMES |= {f"{it}_fraction": f"{it}_frac_bits" for it in ("weight", "bias", "output")}


class _Document(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)
    inputs: Fields
    outputs: Fields
    stream: Fields | None = None
    degree: int | None = None
    layers: list[Fields] = []
    filter: Fields | None = None
    learning: Fields | None = None
    classes_of: str | None = None
    labels: list[Any] = []
    softmax: bool = False
    anomaly: bool | None = None
    unsure: int | None = None
    format: int = 1
    _migrated: Fields

    @model_validator(mode="after")
    def _migrate(self) -> "_Document":
        """In a validator, so that a damaged file gives the same kind of error as any other."""
        layers = [{"kind": "polynomial", "degree": self.degree}] if self.degree else []
        layers += map(_layer, self.layers)
        layers += [_renamed(self.filter)] if self.filter else []
        try:
            parts = self._sensors() | {"head": self._head(), "rule": self._rule()}
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"part of it is missing or misshapen ({error})") from error
        self._migrated = {**(self.model_extra or {}), "format": 2, "layers": layers, **parts}
        return self

    def _sensors(self) -> Fields:
        inputs = _renamed(self.inputs)
        if not self.stream:
            return {"sensors": inputs}
        frontend = _renamed(self.stream)
        sensors = _renamed(frontend.pop("channels"))
        if frontend["kind"] == "windows":
            frontend["features"] = inputs
        if frontend["kind"] == "recurrent":
            frontend["context"] = inputs["columns"][-frontend.pop("size") :]
        return {"sensors": sensors, "frontend": frontend}

    def _head(self) -> Fields:
        head: Fields = {"outputs": _renamed(self.outputs)}
        head |= {"unsure": self.unsure} if self.unsure is not None else {}
        if self.filter:
            return head | {"kind": {"taps": "estimate", "hum": "cleaned"}[self.filter["kind"]]}
        if self.classes_of is None and not self.labels:
            return head | {"kind": "quantities"}
        head |= {"target": self.classes_of, "labels": self.labels}
        if self.anomaly:
            return head | {"kind": "anomaly"}
        if self.softmax:
            by_rule = {"prototype": "nearest", "competitive": "clusters"}
            return head | {"kind": by_rule.get((self.learning or {}).get("rule", ""), "softmax")}
        yes, no = activation_named(self.layers[-1]["activation"]).levels
        return head | {"kind": "threshold", "yes": yes, "no": no}

    def _rule(self) -> Fields | None:
        if not self.learning:
            return None
        rule = {key: value for key, value in self.learning.items() if value is not None}
        name = rule.pop("rule")
        if self.filter and name in ("lms", "nlms"):
            return rule | {"kind": "filtering", "normalised": name == "nlms"}
        return rule | {"kind": "baseline" if self.anomaly and name == "lms" else name}


def _renamed(fields: Fields) -> Fields:
    return {_NAMES.get(key, key): value for key, value in fields.items()}


def _layer(old: Fields) -> Fields:
    layer = _renamed(old)
    unit, keeps_inputs = layer.pop("unit", "sum"), layer.pop("keeps_inputs", None)
    if unit == "distance":  # Its biases counted each class's samples.
        names = {"means": "weights", "counts": "bias", "frac_bits": "weight_frac_bits"}
        return {"kind": "prototypes"} | {new: layer.get(name) for new, name in names.items()}
    return {"kind": unit if unit != "sum" else "cascaded" if keeps_inputs else "dense"} | layer


def migrated(document: Fields) -> Fields:
    return _Document.model_validate(document)._migrated
