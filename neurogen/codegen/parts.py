"""How the generated files get the C of a model's stages, head and rule, whatever their kinds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from jinja2 import Environment
from jinja2.runtime import Macro


class Parts:
    """Each part's class, and each class above it, may name a `template` of macros.

    `parts.NAME(...)` calls the first macro of that name, and `parts.all("NAME")` every one.
    """

    def __init__(
        self, jinja: Environment, parts: Sequence[object], context: dict[str, Any]
    ) -> None:
        self._jinja, self._parts, self._context = jinja, parts, context

    @cached_property
    def _modules(self) -> list[object]:
        return [
            self._jinja.get_template(f"{name}.j2").make_module(self._context | {"part": part})
            for part in self._parts
            for kind in type(part).__mro__
            if (name := vars(kind).get("template"))
        ]

    def _macros(self, name: str) -> list[Callable[..., str]]:
        found = (getattr(module, name, None) for module in self._modules)
        return [it for it in found if isinstance(it, Macro)]

    def __contains__(self, name: str) -> bool:
        return bool(self._macros(name))

    def __getitem__(self, name: str) -> Callable[..., str]:
        return self._macros(name)[0]

    def of(self, part: object) -> "Parts":
        """The macros of something within a part."""
        return Parts(self._jinja, [part], self._context)

    def all(self, name: str) -> str:
        return "".join(macro() for macro in self._macros(name))
