"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import neurogen
from neurogen.boards import DEFAULT_BOARD
from neurogen.cli import arguments as a
from neurogen.cli import device, filters, importing
from neurogen.errors import InputError
from neurogen.interrupts import Stopped, stopping_cleanly

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"neurogen {neurogen.__version__}")
        raise typer.Exit


@app.callback()
def neurogen_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From a sensor log to verified fixed-point firmware that keeps learning."""


@app.command("train", help="Train a model, and save it as a model.json.")
@app.command("build", help="Train, generate a project, verify it and report.")
def train_or_build(
    context: typer.Context,
    data: a.Data,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A folder for build, or a model.json for train."),
    ],
    target: a.Targets = None,
    inputs: a.Inputs = None,
    ignore: a.Ignore = None,
    missing: a.Missing = None,
    ignore_labels: a.IgnoreLabels = None,
    decimal: a.Decimal = None,
    task: a.TaskOption = None,
    test: a.Test = None,
    hidden: a.Hidden = "auto",
    max_flash: a.MaxFlash = None,
    max_ram: a.MaxRam = None,
    max_time: a.MaxTime = None,
    network: a.Network = "dense",
    members: a.Members = 5,
    expand: a.Expand = 1,
    clusters: a.Clusters = None,
    activation: a.Activation = None,
    unit: a.Unit = "sum",
    lags: a.Lags = 0,
    window: a.Window = None,
    hop: a.Hop = None,
    trigger: a.Trigger = False,
    motion: a.Motion = None,
    sample_rate: a.SampleRate = None,
    unsure: a.Unsure = None,
    seed: a.Seed = 0,
    rule: a.Rule = None,
    weights: a.Weights = None,
    no_bias: a.NoBias = False,
    no_scale: a.NoScale = False,
    epochs: a.Epochs = None,
    goal: a.Goal = None,
    patience: a.Patience = None,
    shuffle: a.Shuffle = None,
    trace: a.Trace = False,
    learn: a.Learn = None,
    rate: a.Rate = None,
    adapt: a.Adapt = None,
    no_save: a.NoSave = False,
    reference_every: a.ReferenceEvery = 1,
    resolution: a.Resolution = None,
    scale: a.Scale = None,
    ranges: a.Range = None,
    name: a.Name = None,
    board: a.Boards = None,
    force: a.Force = False,
    verbose: a.Verbose = False,
    json: a.Json = False,
) -> None:
    from neurogen.cli import describing
    from neurogen.cli.saving import replacing, save
    from neurogen.cli.summary import Summary
    from neurogen.cli.trace import TracePrinter

    builds = context.info_name == "build"
    if trace and json:
        raise InputError("--trace and --json both need standard output. Leave one out.")
    options = a.options(
        context,
        output.resolve().name if builds else output.stem,
        boards=board or [DEFAULT_BOARD] * builds,
        trace=TracePrinter() if trace else None,
    )
    if not builds:
        a.refuse_to_overwrite(output, force)
    selection = a.selection(context)
    training = neurogen.train(data, selection, options, test)
    model, summary, verification = training.model, Summary(training.warnings, verbose), None
    if builds:
        with replacing(output / "model.json", model, summary):
            verification, kept = model.build(output, training.data, force=force)
        summary.add_project(model.spec, output, kept)
    else:
        save(model, output, summary)
    summary.add_data(training.data)
    describing.add_model(summary, model.spec, verification)
    describing.add_fit(summary, training.fit, options.scaled)
    describing.add_candidates(summary, training.candidates, training.why, model.spec)
    failed = verification is not None and verification.failed
    if not failed:
        describing.add_next_step(summary, model.spec, output, builds)
    summary.show(json)
    raise typer.Exit(failed)


@app.command()
def new(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Option(metavar="A,B", help="The inputs' names.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model.json to write.")],
    ranges: Annotated[
        list[str] | None,
        typer.Option(
            "--range", metavar="[COL=]LOW:HIGH", help="What a column, or each, can reach."
        ),
    ] = None,
    labels: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The classes.")] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="What is predicted.")
    ] = None,
    learn: a.Learn = None,
    rate: a.Rate = None,
    no_save: a.NoSave = False,
    hidden: a.Hidden = "0",
    expand: a.Expand = 1,
    clusters: a.Clusters = None,
    activation: a.Activation = None,
    window: a.Window = None,
    hop: a.Hop = None,
    trigger: a.Trigger = False,
    motion: a.Motion = None,
    sample_rate: a.SampleRate = None,
    unsure: a.Unsure = None,
    seed: a.Seed = 0,
    weights: a.Weights = None,
    no_bias: a.NoBias = False,
    no_scale: a.NoScale = False,
    resolution: a.Resolution = None,
    scale: a.Scale = None,
    name: a.Name = None,
    board: a.Boards = None,
    force: a.Force = False,
    verbose: a.Verbose = False,
    json: a.Json = False,
) -> None:
    """Make an untrained model, to be taught on the device. Classes default to prototypes."""
    from neurogen.cli import describing
    from neurogen.cli.saving import save
    from neurogen.cli.summary import Summary

    a.refuse_to_overwrite(output, force)
    options = a.options(context, output.stem, boards=board or ())
    model = neurogen.new(a.names(inputs), a.names(labels), a.names(target), options)
    summary = Summary(verbose=verbose)
    describing.add_model(summary, model.spec)
    save(model, output, summary)
    describing.add_next_step(summary, model.spec, output, is_project=False)
    summary.show(json)


app.command("filter")(filters.make_filter)
app.command("import")(importing.import_model)


@app.command()
def predict(
    context: typer.Context,
    model: a.ModelFile,
    data: a.Data,
    inputs: a.Inputs = None,
    target: a.Targets = None,
    missing: a.Missing = None,
    ignore_labels: a.IgnoreLabels = None,
    decimal: a.Decimal = None,
    unsure: a.Unsure = None,
    json: a.Json = False,
) -> None:
    """Print what the board will predict for each row, as CSV."""
    from neurogen.cli.predictions import show_predictions
    from neurogen.cli.summary import Summary

    loaded = neurogen.Model.load(model).unsure_below(unsure)
    rows = loaded.read(data, a.selection(context), targets=bool(target) or None)
    summary = Summary()
    if following := loaded.forecast(rows):
        summary.facts["next"] = following
        summary.say("Next", *(f"{target}: {value}" for target, value in following.items()))
    show_predictions(loaded.spec, rows, loaded.run(rows), json, summary)


@app.command()
def replay(
    context: typer.Context,
    model: a.ModelFile,
    data: a.Data,
    inputs: a.Inputs = None,
    target: a.Targets = None,
    missing: a.Missing = None,
    ignore_labels: a.IgnoreLabels = None,
    decimal: a.Decimal = None,
    rate: Annotated[float | None, typer.Option(metavar="R", help="Try another rate.")] = None,
    adapt: a.Adapt = None,
    reference_every: a.ReferenceEvery = 1,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw frozen against learning: PNG, SVG or PDF."),
    ] = None,
    json: a.Json = False,
) -> None:
    """Predict, then learn, row by row as the board will. Prints CSV."""
    from neurogen.cli.predictions import save_plot, show_predictions

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--plot takes a file that ends in .png, .svg or .pdf.")
    loaded = neurogen.Model.load(model).learning_by(rate, adapt)
    rows = loaded.read(data, a.selection(context), targets=True)
    if rate or adapt:
        loaded.check_rate(rows, reference_every)
    predictions = loaded.replay(rows, reference_every)
    if plot:
        save_plot(plot, loaded, rows, predictions)
    show_predictions(loaded.spec, rows, predictions, json)


@app.command()
def generate(
    model: a.ModelFile,
    output: a.Folder,
    board: a.Boards = None,
    rate: Annotated[float | None, typer.Option(metavar="R", help="Learn at another rate.")] = None,
    no_save: a.NoSave = False,
    unsure: a.Unsure = None,
    force: a.Force = False,
    verbose: a.Verbose = False,
    json: a.Json = False,
) -> None:
    """Write a PlatformIO project for a model. Needs no compiler."""
    from neurogen.cli import describing
    from neurogen.cli.saving import replacing
    from neurogen.cli.summary import Summary

    loaded = neurogen.Model.load(model).for_boards(board or ()).unsure_below(unsure)
    loaded = loaded if rate is None else loaded.learning_by(rate)
    loaded = loaded.without_saving() if no_save else loaded
    summary = Summary(verbose=verbose)
    describing.add_model(summary, loaded.spec)
    with replacing(output / "model.json", loaded, summary):
        kept = loaded.generate(output, force=force)
    summary.add_project(loaded.spec, output, kept)
    describing.add_next_step(summary, loaded.spec, output, is_project=True)
    summary.show(json)


@app.command()
def verify(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A generated project.")],
    data: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Real rows to run too. Repeatable.")
    ] = None,
    on: Annotated[
        str, typer.Option(metavar="CPU,CPU", help="Default: the host and the boards' CPUs.")
    ] = "",
    missing: a.Missing = None,
    ignore_labels: a.IgnoreLabels = None,
    decimal: a.Decimal = None,
    verbose: a.Verbose = False,
    json: a.Json = False,
) -> None:
    """Run a project's C, and compare it bit for bit with Python."""
    from neurogen.cli.budgets import add_boards
    from neurogen.cli.checks import add_verification
    from neurogen.cli.summary import Summary

    loaded = neurogen.Model.load(folder / "model.json")
    rows = loaded.read(data, a.selection(context)) if data else None
    verification = loaded.verify(folder, rows, on.replace(",", " ").split())
    summary = Summary(verbose=verbose)
    if rows:
        summary.add_data(rows)
    add_verification(summary, loaded.spec, verification)
    add_boards(summary, loaded.spec, verification.checks)
    summary.show(json)
    raise typer.Exit(not verification.passed)


app.command()(device.upload)
app.add_typer(device.app, name="device")


@app.command()
def boards(json: a.Json = False) -> None:
    """List the boards, and what this machine can compile and emulate."""
    from neurogen.cli.boards import show_boards

    show_boards(json)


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
