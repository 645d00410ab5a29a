"""The commands that reach a board."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import neurogen
from neurogen.cli import arguments as a
from neurogen.errors import InputError

if TYPE_CHECKING:
    from neurogen.cli.summary import Summary
    from neurogen.device.session import Device

app = typer.Typer(no_args_is_help=True, help="Check, teach and read a board over its serial port.")

Project = Annotated[
    Path, Argument(metavar="DIR", help="The board's project, or its model.json.", show_default=True)
]
Port = Annotated[
    str | None,
    Option("--port", metavar="PORT", help="Default: the only one. `sim` is a simulated board."),
]
Baud = Annotated[int, Option("--baud", min=300, metavar="N", help="The sketch's serial speed.")]
Timeout = Annotated[
    float, Option("--timeout", min=0.1, metavar="SECONDS", help="How long to wait for the board.")
]
_HERE, _BAUD, _TIMEOUT = Path(), 115200, 10.0


@contextmanager
def _connect(
    project: Path, port: str | None, baud: int, timeout: float
) -> Iterator[tuple["Device", "Summary"]]:
    from neurogen.cli.summary import Summary
    from neurogen.device.session import Device

    summary = Summary()
    with summary.collecting_warnings(), Device.connect(project, port, baud, timeout) as device:
        summary.facts |= {"simulated": port == "sim", "can_save": device.can_save}
        yield device, summary


def _say(summary: "Summary", done: str, kept: Path | None = None) -> None:
    summary.say("Board", f"{'simulated; ' * summary.facts['simulated']}{done}")
    _say_kept(summary, kept)


def _say_kept(summary: "Summary", kept: Path | None) -> None:
    if kept:
        summary.facts["previous"] = str(kept)
        summary.say("Kept", f"what the board had learned, as {kept}")


def _and_saved(device: "Device") -> str:
    return " and saved" if device.can_save else ", until it restarts: it cannot save this model"


def upload(
    project: Project = _HERE,
    board: Annotated[
        str | None, Option(metavar="ID", help="Which of the project's boards is plugged in.")
    ] = None,
    port: Annotated[
        str | None, Option(metavar="PORT", help="Default: PlatformIO finds it.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Flash a board that has learned for another project.")
    ] = False,
    json: a.Json = False,
) -> None:
    """Keep what the board has learned, then build a project and flash it, through PlatformIO."""
    from neurogen.cli.summary import Summary
    from neurogen.device.upload import upload

    summary = Summary()
    uploaded, kept = upload(project, board, port, force)
    summary.facts["uploaded"] = uploaded
    _say_kept(summary, kept)
    summary.show(json)
    raise typer.Exit(not uploaded)


@app.command()
def check(
    project: Project = _HERE,
    port: Port = None,
    baud: Baud = _BAUD,
    timeout: Timeout = _TIMEOUT,
    json: a.Json = False,
) -> None:
    """Run golden vectors on the board, compare them with Python, and time them."""
    with _connect(project, port, baud, timeout) as (device, summary):
        found = device.check()
    spec = device.model.spec
    _say(summary, spec.name + f"; storage: {device.storage}" * bool(spec.rule))
    summary.facts |= {"verified": bool(found), "storage": device.storage, **vars(found)}
    if found.difference:
        summary.say("FAILED", found.difference)
    else:
        summary.say("Verified", f"bit for bit, {found.calls} calls")
    times = [f"{spec.name}_{name}: {mean:,.0f} us" for name, mean in found.microseconds.items()]
    summary.say("Per call", *times)
    summary.show(json)
    raise typer.Exit(not found)


@app.command()
@a.with_options
def teach(
    *,
    project: Project,
    data: a.Data,
    port: Port = None,
    selection: a.Rows,
    reference_every: a.ReferenceEvery,
    baud: Baud = _BAUD,
    timeout: Timeout = _TIMEOUT,
    json: a.Json = False,
) -> None:
    """Stream rows to the board, which predicts, learns and then saves. Prints CSV."""
    from neurogen.cli.predictions import show_predictions

    model = neurogen.Model.load(project).learning_by()
    rows = model.read(data, selection, targets=True)
    with _connect(project, port, baud, timeout) as (device, summary):
        predictions = device.teach(rows, reference_every)
    _say(summary, f"learned{_and_saved(device)}")
    show_predictions(model.spec, rows, predictions, json, summary)


@app.command()
def pull(
    output: a.NewModel,
    project: Project = _HERE,
    port: Port = None,
    baud: Baud = _BAUD,
    timeout: Timeout = _TIMEOUT,
    force: a.Force = False,
    json: a.Json = False,
) -> None:
    """Write what the board has learned as a model.json, from which to generate firmware."""
    from neurogen.cli.saving import save
    from neurogen.codegen.history import model_at
    from neurogen.model.state import same_weights

    a.refuse_to_overwrite(output, force)
    with _connect(project, port, baud, timeout) as (device, summary):
        learned = device.pull()
    if not force and (there := model_at(output)) and not same_weights(there, learned.spec):
        raise InputError(f"{output} holds other weights. Name another file, or pass --force.")
    runs = f"; it runs {device.replaced.copy}" if device.replaced else ""
    _say(summary, f"read its weights; storage: {device.storage}{runs}")
    save(learned, output, summary)
    summary.show(json)


@app.command()
def push(
    project: Project,
    weights: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="The weights to send. Default: DIR's own.")
    ] = None,
    port: Port = None,
    baud: Baud = _BAUD,
    timeout: Timeout = _TIMEOUT,
    json: a.Json = False,
) -> None:
    """Replace what the board has learned with a model's weights, without reflashing."""
    model = neurogen.Model.load(weights or project)
    with _connect(project, port, baud, timeout) as (device, summary):
        kept = device.push(model)
    _say(summary, f"took the weights{_and_saved(device)}", kept)
    summary.show(json)


@app.command()
def reset(
    project: Project = _HERE,
    port: Port = None,
    baud: Baud = _BAUD,
    timeout: Timeout = _TIMEOUT,
    json: a.Json = False,
) -> None:
    """Make the board forget what it has learned and saved."""
    with _connect(project, port, baud, timeout) as (device, summary):
        kept = device.reset()
    _say(summary, "is back at its firmware's weights", kept)
    summary.show(json)


@app.command()
def capture(
    label: Annotated[str, Option(metavar="NAME", help="What the sensors are being shown.")],
    output: Annotated[Path, Option("--output", "-o", help="The CSV to add the rows to.")],
    project: Annotated[Path, Argument(metavar="DIR", help="For --port sim, the project.")] = _HERE,
    rows: Annotated[int | None, Option(min=1, metavar="N", help="Stop after N readings.")] = None,
    seconds: Annotated[
        float | None, Option(min=0.1, metavar="S", help="Stop this long after the first one.")
    ] = None,
    port: Port = None,
    baud: Baud = _BAUD,
    timeout: Timeout = 60.0,
    json: a.Json = False,
) -> None:
    """Record labelled readings from any sketch that prints them, until Ctrl-C."""
    from neurogen.cli.summary import Summary
    from neurogen.device.capture import Recording, record
    from neurogen.device.ports import open_port

    recording = Recording(output, label, rows)
    with open_port(port, baud, project, listen_only=True) as serial:
        data = record(serial, recording, seconds, timeout)
    summary = Summary()
    summary.add_data(data)
    summary.add_output(output)
    summary.show(json)


@app.command()
def console(project: Project = _HERE, port: Port = None, baud: Baud = _BAUD) -> None:
    """Type lines to the sketch and see its answers, as in a serial monitor."""
    from neurogen.device.ports import open_port
    from neurogen.device.terminal import converse

    with open_port(port, baud, project) as serial:
        converse(serial, sys.stdin, sys.stdout)
