"""The options that commands share, and how their text is read."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Argument, Context, Option

import neurogen
from neurogen.errors import InputError

if TYPE_CHECKING:
    from neurogen.data.dataset import Selection
    from neurogen.training.options import Options

T = TypeVar("T")


def _option(name: str, metavar: str, text: str, **more: Any) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False, **more)


Data = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="Tables, logs, JSON, WAV or folders; - for standard input."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.json, or a project folder.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The project's folder.")]
Targets = Annotated[
    list[str] | None,
    _option("--target", "COL", "Column to predict, by header or position from 1. Repeatable."),
]
Inputs = Annotated[
    list[str] | None,
    _option("--inputs", "A,B", "Input columns. Default: all but clocks, ids and text."),
]
Ignore = Annotated[list[str] | None, _option("--ignore", "A,B", "Columns to leave out.")]
Missing = Annotated[
    list[str] | None, _option("--missing", "[COL=]VALUE", "Treat this value as empty. Repeatable.")
]
IgnoreLabels = Annotated[
    list[str] | None, _option("--ignore-labels", "A,B", "Leave out the rows of these classes.")
]
Decimal = Annotated[
    Literal[".", ","] | None, Option("--decimal", help="The decimal mark, if a file leaves doubt.")
]
TaskOption = Annotated[
    Literal["classify", "regress", "anomaly", "cluster"] | None,
    Option("--task", help="Default: text, 0/1 and -1/1 are classes. The last two need no target."),
]
Test = Annotated[
    Path | None, _option("--test", "FILE", "Score on this file. Default: on held-out rows.")
]
Hidden = Annotated[
    str,
    Option("--hidden", metavar="N,N", help="Neurons in each hidden layer, 0 for none, or auto."),
]
Network = Annotated[
    Literal["dense", "cascade", "ensemble", "elman", "jordan"],
    Option("--network", help="How the hidden neurons are joined. The last two have a memory."),
]
Members = Annotated[int, Option("--members", metavar="N", help="The networks in an ensemble.")]
Expand = Annotated[
    int, _option("--expand", "N", "Add the inputs' powers and products to degree N.")
]
Clusters = Annotated[
    int | None, _option("--clusters", "N", "How many. Default: what suits the data.")
]
MaxFlash = Annotated[str | None, _option("--max-flash", "BYTES", "The most flash, such as 8K.")]
MaxRam = Annotated[str | None, _option("--max-ram", "BYTES", "The most RAM, with the stack.")]
MaxTime = Annotated[
    str | None,
    _option("--max-time", "US", "The longest that an answer or a lesson may take: 500 or 2ms."),
]
Lags = Annotated[int, _option("--lags", "N", "Take the last N samples as inputs.")]
Window = Annotated[int | None, _option("--window", "N", "Take features of N samples as inputs.")]
Hop = Annotated[
    int | None, _option("--hop", "N", "Start a window every N samples. Default: no overlap.")
]
SampleRate = Annotated[
    float | None, _option("--sample-rate", "HZ", "A stream's. Default: from the log's clock.")
]
Trigger = Annotated[bool, Option("--trigger", help="Start a window when the sensors move.")]
Motion = Annotated[
    float | None,
    _option(
        "--motion",
        "SHARE",
        "Less than this share of the training data's motion is rest. Default 0.25.",
    ),
]
Unsure = Annotated[
    int | None, _option("--unsure", "PERCENT", "Give no class below this confidence, such as 60.")
]
Activation = Annotated[
    str | None,
    _option(
        "--activation",
        "NAME",
        "relu, sigmoid, tanh, gaussian, linear, step or ramp, with any parameters: step:1,-1.",
    ),
]
Unit = Annotated[
    Literal["sum", "product"], Option("--unit", help="How the first layer combines its inputs.")
]
Rule = Annotated[
    str | None,
    _option(
        "--rule",
        "RULE",
        "Train by lms, nlms, delta, perceptron, backprop, madaline, solve, prototype, competitive "
        "or reward. Default: whatever is best.",
    ),
]
Weights = Annotated[
    str | None, _option("--weights", "V,V", "Starting weights: each neuron's, then its threshold.")
]
NoBias = Annotated[bool, Option("--no-bias", help="Give the neurons no threshold.")]
NoScale = Annotated[bool, Option("--no-scale", help="Learn in the data's own units.")]
Epochs = Annotated[int | None, _option("--epochs", "N", "Passes over the rows, by a rule.", min=0)]
Goal = Annotated[float | None, _option("--goal", "MSE", "Stop at this error.", min=0)]
Patience = Annotated[
    int | None,
    _option("--patience", "N", "Stop after N epochs with no gain on unseen rows.", min=1),
]
Shuffle = Annotated[
    bool | None, Option("--shuffle/--no-shuffle", help="Take the rows in a new order each epoch.")
]
Trace = Annotated[bool, Option("--trace", help="Print each step of a rule as CSV.")]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="The same seed, the same model.")]
Learn = Annotated[
    str | None,
    _option(
        "--learn",
        "RULE",
        "Go on learning on the device, by nlms, lms, delta, perceptron, backprop, madaline, "
        "prototype, competitive or reward.",
    ),
]
Rate = Annotated[
    float | None,
    _option("--rate", "R", "Learning rate, in standardised units. Default: a stable one."),
]
Adapt = Annotated[
    Literal["all", "bias"] | None, Option("--adapt", help="With bias, learn only the offset.")
]
NoSave = Annotated[
    bool, Option("--no-save", help="Accept a board that cannot save what the model learns.")
]
ReferenceEvery = Annotated[
    int, Option("--reference-every", min=1, metavar="N", help="Learn from every Nth row only.")
]
Resolution = Annotated[
    list[str] | None, _option("--resolution", "COL=STEP", "The smallest change that must survive.")
]
Scale = Annotated[
    list[str] | None, _option("--scale", "COL=100", "The decimal scale of the _int functions.")
]
Range = Annotated[
    list[str] | None, _option("--range", "COL=LOW:HIGH", "What a column can really reach.")
]
Name = Annotated[
    str | None, _option("--name", "NAME", "C prefix and library name. Default: the output's.")
]
Boards = Annotated[
    list[str] | None,
    _option("--board", "ID", "A PlatformIO board id. Repeatable. Default: the model's, else uno."),
]
Force = Annotated[bool, Option("--force", help="Replace files that would otherwise be refused.")]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Also show limits, sizes tried and each call's cost.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON on standard output.")]


def layer_sizes(text: str) -> tuple[int, ...]:
    try:
        sizes = tuple(int(part) for part in ("0" if text == "auto" else text).split(","))
    except ValueError:
        raise InputError(
            f"--hidden {text!r} should be auto, 0, or sizes such as 16 or 16,8."
        ) from None
    return () if sizes == (0,) else sizes


def limit(option: str, text: str | None, units: dict[str, int]) -> float | None:
    if text is None:
        return None
    parts = re.fullmatch(r"(\d+\.?\d*) ?(\D*)", text.strip())
    if not parts or parts[2].lower() not in ("", *units) or not float(parts[1]):
        raise InputError(
            f"{option} {text!r} should be a number, in {' or '.join(units)} if you like."
        )
    return float(parts[1]) * units.get(parts[2].lower(), 1)


def numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in re.split(r"[\s,;]+", text.strip("[] "))]
    except ValueError:
        raise InputError("--weights should be numbers separated by commas.") from None


def names(texts: Sequence[str] | None) -> list[str]:
    return [name.strip() for text in texts or () for name in text.split(",") if name.strip()]


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def interval(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(":"))
    if not -1e30 < low < high < 1e30:
        raise ValueError(text)
    return low, high


def by_column(
    option: str, example: str, texts: Sequence[str] | None, read: Callable[[str], T]
) -> dict[str, T]:
    settings = {}
    for text in texts or ():
        column, _, value = text.rpartition("=")
        try:
            settings[column] = read(value)
        except ValueError:
            raise InputError(f"{option} {text!r} should look like COL={example}.") from None
    return settings


def selection(context: Context) -> "Selection":
    """Read the options that a command has for choosing rows and columns."""
    given = context.params
    return neurogen.Selection(
        targets=given.get("target") or (),
        inputs=given.get("inputs") or (),
        ignore=given.get("ignore") or (),
        task=given.get("task"),
        missing=given["missing"],
        decimal=given["decimal"],
        ignore_labels=names(given.get("ignore_labels")),
    )


def options(context: Context, default_name: str, **more: Any) -> "Options":
    """Read the training options that a command has."""
    from neurogen.model.names import name_from

    given = context.params
    same = ("activation", "unit", "seed", "rule", "epochs", "goal", "patience", "shuffle", "learn")
    streams = "lags", "window", "hop", "trigger", "motion", "sample_rate", "unsure"
    kinds = "network", "members", "expand", "clusters"
    memory = {"k": 1024, "kb": 1024}
    return neurogen.Options(
        **{
            key: given[key]
            for key in (*same, *streams, *kinds, "rate", "reference_every")
            if key in given
        },
        name=given["name"] or name_from(default_name),
        hidden=layer_sizes(given.get("hidden", "0")),
        auto=given.get("hidden") == "auto",
        max_flash=limit("--max-flash", given.get("max_flash"), memory),
        max_ram=limit("--max-ram", given.get("max_ram"), memory),
        max_time=limit("--max-time", given.get("max_time"), {"us": 1, "ms": 1000}),
        weights=None if given.get("weights") is None else numbers(given["weights"]),
        bias=not given.get("no_bias"),
        scaled=not given.get("no_scale"),
        save=not given.get("no_save"),
        adapt=given.get("adapt") or "all",
        resolution=by_column("--resolution", "0.01", given["resolution"], positive),
        scale=by_column("--scale", "100", given["scale"], positive),
        range=by_column("--range", "0:1023", given["ranges"], interval),
        **more,
    )


def refuse_to_overwrite(path: Path, force: bool) -> None:
    """Let a model replace only another model."""
    if path.is_file() and path.stat().st_size and not force:
        try:
            neurogen.Model.load(path)
        except InputError:
            raise InputError(
                f"{path} is not a model. Name another file, or pass --force."
            ) from None
