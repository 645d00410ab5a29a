"""The parameters that commands share, and typer's for the options that are declared as fields."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer import Argument, Option

import neurogen
from neurogen.data.selection import Selection
from neurogen.errors import InputError
from neurogen.flags import Flag, flags
from neurogen.options import IMPORT, NEW, Declarations

if TYPE_CHECKING:
    from neurogen.training.options import Options

Given = dict[str, Any]
_FLAGS = flags(Selection) | flags(Declarations)


class Group:
    """Marks a command's parameter as standing for these options, from which it is made."""

    def __init__(self, make: Callable[..., Any], *names: str, **defaults: str) -> None:
        self.make, self.names, self.defaults = make, names, defaults

    def parameter(self, name: str) -> Parameter:
        flag = _FLAGS[name]
        default = self.defaults.get(name, flag.default) if flag.shows_default else None
        more: Given = {"metavar": flag.metavar or None, "help": flag.help, "min": flag.least}
        option = Option(default, flag.spelling, **more)
        return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=_type(flag))

    def made_from(self, given: Given) -> Any:
        found = {name: given[name] for name in self.names if given[name] is not None}
        return self.make(**{name: _value(_FLAGS[name], it) for name, it in found.items()})


def _type(flag: Flag) -> Any:
    if flag.given_as or get_origin(flag.type) in (Sequence, Mapping):
        return flag.given_as or list[str]
    return str if flag.read or isinstance(flag.type, str) else flag.type


def _value(flag: Flag, given: Any) -> Any:
    if flag.read:
        return flag.read(flag.spelling, given)
    return not given if flag.default is True else given


def _one(name: str) -> Group:
    """For an option by itself, which is None if it is not given and shows no default."""
    return Group(lambda **given: given.get(name), name)


def _training(face: str | None, *first: str, **defaults: str) -> Group:
    """Help lists them as they are declared, but for those that come first and last."""
    last = "save", "reference_every", "resolution", "scale", "range", "name", "boards"
    taken = flags(Declarations, face)
    names = dict.fromkeys([*first, *(it for it in taken if it not in last), *last])
    return Group(dict, *(it for it in names if it in taken), **defaults)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each `Group`'s options in its place."""
    groups, shown = dict[str, Group](), list[Parameter]()
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := (None, *get_args(parameter.annotation))[-1], Group):
            groups[name] = group
            shown += map(group.parameter, group.names)
        else:
            shown.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> None:
        given |= {name: group.made_from(given) for name, group in groups.items()}
        command(**{name: given[name] for name in signature(command).parameters})

    vars(run)["__signature__"] = Signature(shown)
    return run


_CELLS = "missing", "ignore_labels", "decimal"
_COLUMNS = "targets", "inputs", "ignore", *_CELLS
TrainingRows = Annotated[Selection, Group(Selection, *_COLUMNS, "task")]
SampleRows = Annotated[Selection, Group(Selection, *_COLUMNS)]
Rows = Annotated[Selection, Group(Selection, "inputs", "targets", *_CELLS)]
Cells = Annotated[Selection, Group(Selection, *_CELLS)]
ForTraining = Annotated[
    Given, _training(None, "hidden", "max_flash", "max_ram", "max_time", hidden="auto")
]
ForNew = Annotated[Given, _training(NEW, "learn", "rate", "save", hidden="0")]
ForImport = Annotated[Given, _training(IMPORT)]
Name = Annotated[str | None, _one("name")]
Boards = Annotated[list[str] | None, _one("boards")]
Unsure = Annotated[int | None, _one("unsure")]
Adapt = Annotated[Literal["all", "bias"] | None, _one("adapt")]
Save = Annotated[bool | None, _one("save")]
ReferenceEvery = Annotated[int, _one("reference_every")]
Data = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="Tables, logs, JSON, WAV or folders; - for standard input."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.json, or a project folder.")]
NewModel = Annotated[Path, Option("--output", "-o", help="The model.json to write.")]
Force = Annotated[bool, Option("--force", help="Replace files that would otherwise be refused.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Also show limits, sizes tried and each call's cost.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON on standard output.")]


def options(given: Given, default_name: str) -> "Options":
    from neurogen.model.names import name_from

    given["name"] = given.get("name") or name_from(default_name)
    return neurogen.Options(**given)


def refuse_to_overwrite(path: Path, force: bool) -> None:
    """Let a model replace only another model."""
    if path.is_file() and path.stat().st_size and not force:
        try:
            neurogen.Model.load(path)
        except InputError:
            raise InputError(
                f"{path} is not a model. Name another file, or pass --force."
            ) from None
