"""The commands that reach a board."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import neurogen
from neurogen.cli import arguments as a
from neurogen.errors import InputError
from neurogen.flags import option

if TYPE_CHECKING:
    from neurogen.cli.summary import Summary
    from neurogen.device.session import Device

app = a.App(no_args_is_help=True, help="Check, teach and read a board over its serial port.")

Project = Annotated[
    Path, Argument(metavar="DIR", help="The board's project, or its model.json.", show_default=True)
]
_HERE = Path()


@dataclass(frozen=True)
class _Line:
    port: str | None = option(None, "PORT", "Default: the only one. `sim` is a simulated board.")
    baud: int = option(115200, "N", "The sketch's serial speed.", least=300, shows_default=True)
    timeout: float = option(
        10.0, "SECONDS", "How long to wait for the board.", least=0.1, shows_default=True
    )

    @contextmanager
    def connect(self, project: Path, summary: "Summary") -> Iterator["Device"]:
        connection = neurogen.Device.connect(project, self.port, self.baud, self.timeout)
        with summary.collecting_warnings(), connection as device:
            summary.facts |= {"simulated": self.port == "sim", "can_save": device.can_save}
            yield device


Line = Annotated[_Line, a.Group(_Line)]
_LEARNED = "what the board had learned"
_HEARD = "source", "seconds", "printed"


def _say(summary: "Summary", done: str, kept: Path | None = None) -> None:
    summary.say("Board", f"{'simulated; ' * summary.facts['simulated']}{done}")
    summary.add_kept(_LEARNED, kept)


def _and_saved(device: "Device") -> str:
    return " and saved" if device.can_save else ", until it restarts: it cannot save this model"


def upload(
    *,
    project: Project = _HERE,
    board: str | None = a.optional("ID", "Which of the project's boards is plugged in."),
    port: str | None = a.optional("PORT", "Default: PlatformIO finds it."),
    force: bool = Option(
        False, "--force", help="Flash a board that has learned for another project."
    ),
    summary: a.PlainSummary,
) -> None:
    """Keep what the board has learned, then build a project and flash it, through PlatformIO."""
    from neurogen.device.upload import upload

    uploaded, kept = upload(project, board, port, force)
    summary.facts["uploaded"], summary.failed = uploaded, not uploaded
    summary.add_kept(_LEARNED, kept)


@app.command()
def check(line: Line, summary: a.PlainSummary, project: Project = _HERE) -> None:
    """Run golden vectors on the board, compare them with Python, and time them."""
    with line.connect(project, summary) as device:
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
    summary.failed = not found


@app.command()
def teach(
    project: Project,
    data: a.Data,
    line: Line,
    selection: a.Rows,
    reference_every: a.ReferenceEvery,
    summary: a.PlainSummary,
    recalibrate: a.Recalibrate = False,
) -> None:
    """Stream rows to the board, which predicts, learns and then saves. Prints CSV."""
    from neurogen.cli.predictions import add_predictions

    model = neurogen.Model.load(project).learning_by()
    rows = model.read(data, selection, targets=True)
    with line.connect(project, summary) as device:
        predictions = device.teach(rows, reference_every, recalibrate=recalibrate)
    _say(summary, f"learned{_and_saved(device)}")
    add_predictions(summary, model.spec, rows, predictions)


@app.command()
def pull(
    *,
    output: a.NewModel,
    project: Project = _HERE,
    line: Line,
    force: a.Force = False,
    summary: a.PlainSummary,
) -> None:
    """Write what the board has learned as a model.json, from which to generate firmware."""
    from neurogen.codegen.history import model_at
    from neurogen.model.state import same_weights

    a.refuse_to_overwrite(output, force)
    with line.connect(project, summary) as device:
        learned = device.pull()
    if not force and (there := model_at(output)) and not same_weights(there, learned.spec):
        raise InputError(f"{output} holds other weights. Name another file, or pass --force.")
    runs = f"; it runs {device.replaced.copy}" if device.replaced else ""
    _say(summary, f"read its weights; storage: {device.storage}{runs}")
    summary.save(learned, output)


@app.command()
def push(
    project: Project,
    line: Line,
    summary: a.PlainSummary,
    weights: Path | None = Argument(
        None, metavar="[MODEL]", help="The weights to send. Default: DIR's own."
    ),
) -> None:
    """Replace what the board has learned with a model's weights, without reflashing."""
    model = neurogen.Model.load(weights or project)
    with line.connect(project, summary) as device:
        kept = device.push(model)
    _say(summary, f"took the weights{_and_saved(device)}", kept)


@app.command()
def reset(line: Line, summary: a.PlainSummary, project: Project = _HERE) -> None:
    """Make the board forget what it has learned and saved."""
    with line.connect(project, summary) as device:
        kept = device.reset()
    _say(summary, "is back at its firmware's weights", kept)


@app.command()
def capture(
    *,
    label: str = Option(..., metavar="NAME", help="What the sensors are being shown."),
    output: Path = Option(..., "--output", "-o", help="The CSV to add the rows to."),
    project: Path = Argument(_HERE, metavar="DIR", help="For --port sim, the project."),
    rows: int | None = a.optional("N", "Stop after N readings.", min=1),
    seconds: float | None = a.optional("S", "Stop this long after the first one.", min=0.1),
    line: Annotated[_Line, a.Group(_Line, timeout=60.0)],
    summary: a.PlainSummary,
) -> None:
    """Record labelled readings from any sketch that prints them, until Ctrl-C."""
    from neurogen.device.capture import Recording, record
    from neurogen.device.ports import open_port

    recording = Recording(output, label, rows)
    with open_port(line.port, line.baud, project, listen_only=True) as serial:
        data = record(serial, recording, seconds, line.timeout)
    summary.add_data(data)
    summary.add_output(output)


@app.command()
def listen(
    project: Project,
    data: a.Data,
    selection: a.Rows,
    summary: a.PlainSummary,
    port: Literal["sim"] = Option("sim", help="Only a simulated board's pins can be played to."),
) -> None:
    """Play each recording to the sketch's analog pins, and print what it says, as CSV."""
    from neurogen.cli.predictions import inert
    from neurogen.data.frames import Frames
    from neurogen.device.playback import listen
    from neurogen.device.simulator import Simulation

    model = neurogen.Model.load(project)
    rows = model.read(data, selection, targets=False)
    if not isinstance(rows, Frames):
        raise InputError("This model takes no stream. Try `neurogen device check`.")
    log, simulation = rows.samples, Simulation.of(project)
    lines = [
        (log[it][:1].places()[0], round(seconds, 3), line)
        for it in log.recordings()
        for seconds, line in listen(simulation, model.spec, log.inputs[it])
    ]
    summary.facts |= {
        "simulated": True,
        "lines": [dict(zip(_HEARD, it, strict=True)) for it in lines],
    }
    _say(summary, f"printed {len(lines):,} line(s) for {len(log.recordings()):,} recording(s)")
    if not summary.as_json:
        cells = ([inert(source), seconds, inert(line)] for source, seconds, line in lines)
        csv.writer(sys.stdout, lineterminator="\n").writerows([_HEARD, *cells])


@app.command()
def console(
    line: Annotated[_Line, a.Group(_Line, "port", "baud")], project: Project = _HERE
) -> None:
    """Type lines to the sketch and see its answers, as in a serial monitor."""
    from neurogen.device.ports import open_port
    from neurogen.device.terminal import converse

    with open_port(line.port, line.baud, project) as serial:
        converse(serial, sys.stdin, sys.stdout)
