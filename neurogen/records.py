"""The parts of a model file: plain data, checked when it is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other fields, checked anew."""
        return type(self)(**self._fields() | changes)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached. A program holds closures, which cannot be pickled or copied."""
        return super().__getstate__() | {"__dict__": self._fields()}

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}


@dataclass(frozen=True)
class Words:
    """What a part adds to the descriptions of its model."""

    title: str = ""
    """In place of "a tanh network of shape 4-8-3 that...". `{inputs}` is their number."""
    adjective: str = ""
    noun: str = "network"
    remark: str = ""
    """What follows that."""
    summary: str = ""
    """A line of its own."""
    smaller: str = "{}"
    """The options that shrink the model, around those of its other parts."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """For a summary in JSON."""


class Tagged(Record):
    """One of a family of records. A subclass that sets `kind` joins it once it is imported."""

    kind: ClassVar[str]
    template: ClassVar[str] = ""
    """The file of macros for any C that it needs beyond its operations."""

    @property
    def words(self) -> Words:
        return Words()

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        own = {cls.kind: cls} if "kind" in vars(cls) else {}
        return own | {kind: it for sub in cls.__subclasses__() for kind, it in sub.kinds().items()}

    @model_validator(mode="wrap")
    @classmethod
    def _of_its_kind(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(value, dict) or ("kind" in vars(cls) and "kind" not in value):
            return handler(value)
        fields = dict(value)
        if not (member := cls.kinds().get(str(fields.pop("kind", None)))):
            raise ValueError(f"its kind must be one of: {', '.join(cls.kinds())}")
        return member.model_validate(fields, strict=True)

    @model_serializer(mode="wrap")
    def _with_its_kind(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"kind": self.kind, **handler(self)}
