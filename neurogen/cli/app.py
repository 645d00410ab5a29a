"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option

import neurogen
from neurogen.boards import DEFAULT_BOARD
from neurogen.cli import arguments as a
from neurogen.cli import device, filters, importing
from neurogen.errors import InputError
from neurogen.flags import names
from neurogen.interrupts import Stopped, stopping_cleanly
from neurogen.options import read_ranges

app = a.App(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"neurogen {neurogen.__version__}")
        raise Exit


@app.callback()
def neurogen_command(
    version: bool = Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """From a sensor log to verified fixed-point firmware that keeps learning."""


@app.command("train", help="Train a model, and save it as a model.json.")
@app.command("build", help="Train, generate a project, verify it and report.")
def train_or_build(
    *,
    context: Context,
    data: a.Data,
    output: Path = Option(
        ..., "--output", "-o", help="A folder for build, or a model.json for train."
    ),
    selection: a.TrainingRows,
    test: Path | None = a.optional("FILE", "Score on this file. Default: on held-out rows."),
    given: a.ForTraining,
    force: a.Force = False,
    summary: a.FullSummary,
) -> None:
    from neurogen.cli import describing
    from neurogen.cli.trace import TracePrinter
    from neurogen.training.selection.learners import why

    builds = context.info_name == "build"
    if "trace" in given:
        if summary.as_json:
            raise InputError("--trace and --json both need standard output. Leave one out.")
        given["trace"] = TracePrinter()
    given.setdefault("boards", [DEFAULT_BOARD] * builds)
    options = a.options(given, output.resolve().name if builds else output.stem)
    if not builds:
        a.refuse_to_overwrite(output, force)
    training = neurogen.train(data, selection, options, test)
    model, verification = training.model, None
    summary.warnings += training.warnings
    if builds:
        with summary.replacing(output / "model.json", model):
            verification, kept = model.build(output, training.data, force=force)
        summary.add_project(model.spec, output, kept)
    else:
        summary.save(model, output)
    summary.add_data(training.data)
    describing.add_model(summary, model.spec, verification)
    summary.say("Model", *why(model.spec, options))
    describing.add_features(summary, training.features, model.spec)
    describing.add_fit(summary, training.fit, options.scaled)
    describing.add_candidates(summary, training.candidates, training.why, model.spec)
    describing.add_next_step(summary, model.spec, output, builds)


@app.command()
def new(
    *,
    inputs: list[str] = Option(..., metavar="A,B", help="The inputs' names."),
    output: a.NewModel,
    ranges: list[str] | None = Option(
        None, "--range", metavar="[COL=]LOW:HIGH", help="What a column, or each, can reach."
    ),
    labels: list[str] | None = a.optional("A,B", "The classes."),
    target: list[str] | None = a.optional("COL", "What is predicted."),
    task: Literal["anomaly"] | None = Option(None, help="Learn what is normal, with no labels."),
    given: a.ForNew,
    force: a.Force = False,
    summary: a.FullSummary,
) -> None:
    """Make an untrained model, to be taught on the device. Classes default to prototypes."""
    from neurogen.cli import describing

    a.refuse_to_overwrite(output, force)
    options = a.options(given | {"range": read_ranges("--range", ranges or ())}, output.stem)
    model = neurogen.new(names(inputs), names(labels), names(target), options, task=task)
    describing.add_model(summary, model.spec)
    summary.save(model, output)
    describing.add_next_step(summary, model.spec, output, is_project=False)


app.command("filter")(filters.make_filter)
app.command("import")(importing.import_model)


@app.command()
def predict(
    model: a.ModelFile, data: a.Data, selection: a.Rows, unsure: a.Unsure, summary: a.PlainSummary
) -> None:
    """Print what the board will predict for each row, as CSV."""
    from neurogen.cli.predictions import add_predictions

    loaded = neurogen.Model.load(model).unsure_below(unsure)
    rows = loaded.read(data, selection, targets=bool(selection.targets) or None)
    if following := loaded.forecast(rows):
        summary.facts["next"] = following
        summary.facts["horizon"] = horizon = loaded.spec.horizon
        when = f", {horizon} samples after the last line" * (horizon > 1)
        summary.say("Next", *(f"{target}: {value}{when}" for target, value in following.items()))
    add_predictions(summary, loaded.spec, rows, loaded.run(rows))


@app.command()
def replay(
    *,
    model: a.ModelFile,
    data: a.Data,
    selection: a.Rows,
    rate: float | None = a.optional("R", "Try another rate."),
    adapt: a.Adapt,
    reference_every: a.ReferenceEvery,
    recalibrate: a.Recalibrate = False,
    plot: Path | None = a.optional("FILE", "Draw frozen against learning: PNG, SVG or PDF."),
    summary: a.PlainSummary,
) -> None:
    """Predict, then learn, row by row as the board will. Prints CSV."""
    from neurogen.cli.predictions import add_predictions, save_plot

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--plot takes a file that ends in .png, .svg or .pdf.")
    loaded = neurogen.Model.load(model).learning_by(rate, adapt)
    rows = loaded.read(data, selection, targets=True)
    if rate or adapt:
        loaded.check_rate(rows, reference_every)
    predictions = loaded.replay(rows, reference_every, recalibrate=recalibrate)
    if plot:
        save_plot(plot, loaded, rows, predictions)
    add_predictions(summary, loaded.spec, rows, predictions)


@app.command()
def generate(
    *,
    model: a.ModelFile,
    output: Path = Option(..., "--output", "-o", metavar="DIR", help="The project's folder."),
    boards: a.Boards,
    rate: float | None = a.optional("R", "Learn at another rate."),
    saves: a.Save,
    unsure: a.Unsure,
    force: a.Force = False,
    summary: a.FullSummary,
) -> None:
    """Write a PlatformIO project for a model. Needs no compiler."""
    from neurogen.cli import describing

    loaded = neurogen.Model.load(model).for_boards(boards or ()).unsure_below(unsure)
    loaded = loaded if rate is None else loaded.learning_by(rate)
    loaded = loaded.without_saving() if saves is False else loaded
    describing.add_model(summary, loaded.spec)
    with summary.replacing(output / "model.json", loaded):
        kept = loaded.generate(output, force=force)
    summary.add_project(loaded.spec, output, kept)
    describing.add_next_step(summary, loaded.spec, output, is_project=True)


@app.command()
def verify(
    *,
    folder: Path = Argument(..., metavar="DIR", help="A project, or a model.json for fresh C."),
    data: list[Path] | None = a.optional("FILE", "Real rows to run too. Repeatable."),
    on: list[str] | None = a.optional("CPU,CPU", "Default: the host and the boards' CPUs."),
    selection: a.Cells,
    summary: a.FullSummary,
) -> None:
    """Run a project's C, and compare it bit for bit with Python."""
    from neurogen.cli.budgets import add_boards
    from neurogen.cli.checks import add_verification

    loaded, cpus = neurogen.Model.load(folder), " ".join(on or ()).replace(",", " ").split()
    rows = loaded.read(data, selection) if data else None
    verification = loaded.verify(folder if folder.is_dir() else None, rows, cpus)
    if rows:
        summary.add_data(rows)
    add_verification(summary, loaded.spec, verification)
    add_boards(summary, loaded.spec, verification.checks)
    summary.failed = not verification.passed


app.command()(device.upload)
app.add_typer(device.app, name="device")


@app.command()
def boards(output: Annotated[a.Output, a.Group(a.Output, "json")]) -> None:
    """List the boards, and what this machine can compile and emulate."""
    from neurogen.cli.boards import show_boards

    show_boards(output.json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A label may be in any script.
    try:
        with stopping_cleanly():
            app(prog_name="neurogen")
    except Stopped as stop:
        _fail(str(stop), stop.status)
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        what = error.filename or "Could not read or write a file"
        _fail(f"{what}: {error.strerror}." if error.strerror else str(error), 2)


def _fail(problem: str, status: int) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(f"neurogen: {problem}", file=sys.stderr)
    sys.exit(status)
