"""A model's entry points as C: their signatures, comments, calls and methods."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from string import Template

from neurogen.ir.program import IN, Argument, EntryPoint, Program

_STRUCTS = "learner", "stream", "storage", "filters"
_OWN_TYPES = *_STRUCTS, "input", "output", "sample", "status"
_WIDTH = 108


@dataclass(frozen=True)
class Method:
    """An entry point in the C++ class, which holds the learner and takes `in` as a Reading."""

    entry: EntryPoint
    comment: str
    parameters: str
    call: str
    refusals: str


class Api:
    """`api.predict` is that function's signature."""

    def __init__(self, program: Program, name: str) -> None:
        self._entries, self._name = program.entry_points, name

    def __iter__(self) -> Iterator[EntryPoint]:
        return iter(self._entries.values())

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> str:
        entry = self._entries[name]
        lines = [f"{self._type(entry.returns)} {self._name}_{name}(".replace("* ", "*")]
        for parameter in map(self._parameter, entry.arguments):
            if len(lines[-1] + parameter) > _WIDTH:
                lines[-1:] = lines[-1].rstrip(), "    "
            lines[-1] += f"{parameter}, "
        return "\n".join(lines).removesuffix(", ") + ")"

    def _type(self, name: str) -> str:
        return f"{self._name}_{name}_t" if name in _OWN_TYPES else name

    def _parameter(self, argument: Argument) -> str:
        kind = f"{'' if argument.is_written else 'const '}{self._type(argument.type)}"
        if argument.length:
            length = re.sub(r"\b(?=[A-Z])", f"{self._name.upper()}_", argument.length)
            return f"{kind} {argument.name}[{length}]"
        if argument.type in _STRUCTS:
            return f"{kind} *{argument.name}"
        return f"{argument.type} {argument.name}".replace("* ", "*")

    def _lines(self, text: str) -> list[str]:
        filled = Template(text).substitute(name=self._name, NAME=self._name.upper())
        return textwrap.wrap(filled, _WIDTH - 8)

    def comment(self, entry: EntryPoint) -> str:
        return "/* " + "\n * ".join(self._lines(entry.doc)) + " */"

    def returns(self, name: str) -> bool:
        return name in self and self._entries[name].returns != "void"

    def call(self, name: str, owner: str = "", /, **given: str) -> str:
        """Pass the `owner`'s structs, and otherwise a variable of each argument's name."""
        arguments = (
            given.get(it.name, f"&{owner}{it.type}" if it.type in _STRUCTS else it.name)
            for it in self._entries[name].arguments
        )
        return f"{self._name}_{name}({', '.join(arguments)})"

    @property
    def methods(self) -> list[Method]:
        return [self._method(entry) for entry in self if entry.method]

    def _method(self, entry: EntryPoint) -> Method:
        parameters, given, refusals, doc = [], {IN.name: "reading.in"}, [], entry.doc
        for it in entry.arguments:
            if it == IN:
                parameters.append("const Reading &reading")
                refusals.append(f"(reading.flags & {self._name.upper()}_MISSING)")
            elif it.limits:  # As an int, so that it is checked before it is narrowed.
                parameters.append(f"int {it.name}")
                refusals.append(f"{it.name} < {it.limits[0]} || {it.name} > {it.limits[1]}")
                given[it.name] = it.name if it.type == "int" else f"({it.type}){it.name}"
            elif it.type not in _STRUCTS:
                parameters.append(self._parameter(it))
        if entry.learns:
            doc = doc.partition(" Returns ")[0]
            doc += " Returns false, and learns nothing, if a value is missing or not allowed."
        comment = "\n".join(f"// {line}" for line in self._lines(doc.replace("`in`", "`reading`")))
        call = self.call(entry.name, **given)
        return Method(entry, comment, ", ".join(parameters), call, " || ".join(refusals))
