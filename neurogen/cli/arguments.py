"""The parameters that commands share, and typer's for the options that are declared as fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer import Argument, Exit, Option, Typer

import neurogen
from neurogen.data.selection import Selection
from neurogen.errors import InputError
from neurogen.flags import Flag, flags, option
from neurogen.options import IMPORT, NEW, Declarations

if TYPE_CHECKING:
    from neurogen.cli.summary import Summary
    from neurogen.training.options import Options

Given = dict[str, Any]


class Group:
    """Marks a command's parameter as standing for these options of a record, or for them all.

    The parameter is that record, unless something else is to `make` it from what was given.
    """

    def __init__(
        self, record: type, *names: str, make: Callable[..., Any] | None = None, **defaults: object
    ) -> None:
        self.flags = {name: flags(record)[name] for name in names or flags(record)}
        self.make, self.defaults = make or record, defaults

    def parameter(self, name: str) -> Parameter:
        flag = self.flags[name]
        default = self.defaults.get(name, flag.default) if flag.shows_default else None
        more: Given = {"metavar": flag.metavar or None, "help": flag.help, "min": flag.least}
        shown = Option(default, *flag.spelling.split(), **more)
        return Parameter(name, Parameter.KEYWORD_ONLY, default=shown, annotation=_type(flag))

    def made_from(self, given: Given) -> Any:
        found = {name: given[name] for name in self.flags if given[name] is not None}
        return self.make(**{name: _value(self.flags[name], it) for name, it in found.items()})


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
    return Group(Declarations, name, make=lambda **given: given.get(name))


def _training(face: str | None, *first: str, **defaults: str) -> Group:
    """Help lists them as they are declared, but for those that come first and last."""
    last = "save", "reference_every", "resolution", "scale", "range", "name", "boards"
    taken = flags(Declarations, face)
    names = dict.fromkeys([*first, *(it for it in taken if it not in last), *last])
    return Group(Declarations, *(it for it in names if it in taken), make=dict, **defaults)


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each `Group`'s options in its place. Any `summary` ends the command."""
    groups, shown = dict[str, Group](), list[Parameter]()
    for name, parameter in signature(command).parameters.items():
        if isinstance(group := (None, *get_args(parameter.annotation))[-1], Group):
            groups[name] = group
            shown += map(group.parameter, group.flags)
        else:
            shown.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> None:
        given |= {name: group.made_from(given) for name, group in groups.items()}
        command(**{name: given[name] for name in signature(command).parameters})
        if summary := given.get("summary"):
            summary.show()
            raise Exit(int(summary.failed))

    vars(run)["__signature__"] = Signature(shown)
    return run


class App(Typer):
    """Its commands may take `Group`s."""

    def command(self, name: str | None = None, **more: Any) -> Callable[[Any], Any]:
        def add(command: Callable[..., None]) -> Callable[..., None]:
            Typer.command(self, name, **more)(_with_options(command))
            return command

        return add


def optional(metavar: str, text: str, **more: Any) -> Any:
    """Declare an option of a command's own, which is None unless it is given."""
    return Option(None, metavar=metavar, help=text, **more)


@dataclass(frozen=True)
class Output:
    verbose: bool = option(
        False, "", "Also show limits, sizes tried and each call's cost.", spelling="--verbose -v"
    )
    json: bool = option(False, "", "Print the summary as JSON on standard output.")


def _summary(**given: bool) -> "Summary":
    from neurogen.cli.summary import Summary

    return Summary(**given)


FullSummary = Annotated["Summary", Group(Output, make=_summary)]
PlainSummary = Annotated["Summary", Group(Output, "json", make=_summary)]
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
Recalibrate = Annotated[
    bool, Option("--recalibrate", help="The sensor has changed: trust these rows over the model.")
]
Force = Annotated[bool, Option("--force", help="Replace files that would otherwise be refused.")]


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
            problem = f"{path} is not a model. Name another file, or pass --force."
            raise InputError(problem) from None
