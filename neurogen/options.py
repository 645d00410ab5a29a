"""Every training option, declared once for the commands, `Options`, imports and the estimators.

It imports nothing heavy, so that `--help` is quick. training/options.py checks what goes together.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from neurogen import limits
from neurogen.flags import (
    amount,
    by_column,
    count_or_auto,
    interval,
    layer_sizes,
    names,
    numbers,
    option,
    positive,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from neurogen.network import TraceStep

NEW, IMPORT, ESTIMATOR = "new", "import", "estimator"
_bytes, _time = partial(amount, {"k": 1024, "kb": 1024}), partial(amount, {"us": 1, "ms": 1000})
_steps, _scales = partial(by_column, positive, "0.01"), partial(by_column, positive, "100")
read_ranges = partial(by_column, interval, "0:1023")


# fmt: off
@dataclass(frozen=True)
class Declarations:
    name: str = option(
        "model", "NAME", "C prefix and library name. Default: the output's.", NEW, IMPORT)
    hidden: Sequence[int] = option(
        (), "N,N", "Neurons in each hidden layer, 0 for none, or auto.", NEW, ESTIMATOR,
        given_as=str, read=layer_sizes, shows_default=True)
    auto: bool = False
    """Choose `hidden`, as `hidden="auto"` also asks."""
    network: Literal["dense", "cascade", "ensemble", "elman", "jordan"] = option(
        "dense", "", "How the hidden neurons are joined. The last two have a memory.", ESTIMATOR,
        shows_default=True)
    members: int = option(
        5, "N", "The networks in an ensemble.", ESTIMATOR, limits=range(2, 65), shows_default=True)
    expand: int = option(
        1, "N", "Add the inputs' powers and products to degree N.", NEW, ESTIMATOR,
        limits=range(1, limits.MAX_DEGREE + 1))
    clusters: int | None = option(
        None, "N", "How many. Default: what suits the data.", NEW,
        limits=range(2, limits.MAX_CLASSES + 1))
    activation: str | None = option(
        None, "NAME",
        "relu, sigmoid, tanh, gaussian, linear, step or ramp, with any parameters: step:1,-1.",
        NEW, ESTIMATOR)
    unit: Literal["sum", "product"] = option(
        "sum", "", "How the first layer combines its inputs.", ESTIMATOR, shows_default=True)
    lags: int = option(0, "N", "Take the last N samples as inputs.", limits=(0, limits.MAX_LAGS))
    horizon: int = option(
        1, "N", "With --lags, forecast the sample N after the newest.",
        limits=range(1, limits.MAX_HORIZON + 1), shows_default=True)
    window: int | Literal["auto"] | None = option(
        None, "N", "Take features of N samples as inputs, or with auto of each whole recording.",
        NEW, given_as=str, read=count_or_auto)
    features: Sequence[str] = option(
        (), "A,B", f"Any of {', '.join(limits.FAMILIES)}. Default: auto.", NEW,
        read=lambda _, texts: names(texts))
    frame: int | None = option(None, "N", "For spectrum: samples in each FFT.", NEW, least=1)
    bands: int | None = option(None, "N", "For spectrum: how many bands.", NEW, least=1)
    hop: int | None = option(
        None, "N", "Start a window every N samples. Default: no overlap.", NEW, IMPORT)
    trigger: bool = option(False, "", "Start a window when the sensors move.", NEW)
    motion: float | None = option(
        None, "SHARE", "Less than this share of the training data's motion is rest. Default 0.25.",
        NEW, limits=(0, 1), problem="is a share of the training data's, from 0 to 1")
    sample_rate: float | None = option(
        None, "HZ", "A stream's. Default: from the log's clock.", NEW, IMPORT,
        limits=(math.ulp(0), 1e9), problem="is a number of samples a second, above zero")
    unsure: int | None = option(
        None, "PERCENT", "Give no class below this confidence, such as 60, or if unlike them all.",
        NEW, IMPORT, limits=range(101), problem="is a whole percentage, from 0 to 100")
    seed: int = option(
        0, "N", "The same seed, the same model.", NEW, ESTIMATOR, least=0, shows_default=True)
    rule: str | None = option(
        None, "RULE",
        "Train by lms, nlms, delta, perceptron, backprop, madaline, solve, prototype, competitive "
        "or reward. Default: whatever is best.", ESTIMATOR)
    weights: "ArrayLike | None" = option(
        None, "V,V", "Starting weights: each neuron's, then its threshold.", NEW, ESTIMATOR,
        read=numbers)
    bias: bool = option(
        True, "", "Give the neurons no threshold.", NEW, ESTIMATOR, spelling="--no-bias")
    scaled: bool = option(
        True, "", "Learn in the data's own units.", NEW, ESTIMATOR, spelling="--no-scale")
    epochs: int | None = option(None, "N", "Passes over the rows, by a rule.", ESTIMATOR, least=0)
    goal: float | None = option(None, "MSE", "Stop at this error.", ESTIMATOR, least=0)
    patience: int | None = option(
        None, "N", "Stop after N epochs with no gain on unseen rows.", ESTIMATOR, least=1)
    shuffle: bool | None = option(
        None, "", "Take the rows in a new order each epoch.", ESTIMATOR,
        spelling="--shuffle/--no-shuffle")
    trace: Callable[["TraceStep"], None] | None = option(
        None, "", "Print each step of a rule as CSV.", ESTIMATOR, given_as=bool)
    learn: str | None = option(
        None, "RULE",
        "Go on learning on the device: auto, or by rls, nlms, lms, delta, perceptron, backprop, "
        "madaline, means, prototype, competitive or reward.", NEW, IMPORT)
    add_labels: Sequence[str] = option(
        (), "A,B", "Classes that the data lacks, to be taught on the device.", IMPORT,
        read=lambda _, texts: names(texts))
    rate: float | None = option(
        None, "R", "Learning rate, in standardised units. Default: a stable one.",
        NEW, IMPORT, ESTIMATOR, limits=(limits.MIN_RATE, limits.MAX_RATE))
    adapt: Literal["all", "bias"] = option("all", "", "With bias, learn only the offset.", IMPORT)
    reference_every: int = option(
        1, "N", "Learn from every Nth row only.", IMPORT, least=1, shows_default=True)
    warm_up: int | None = option(
        None, "N", "For `new --task anomaly`: learn until N readings show no new state.", NEW,
        limits=range(1, 30_001))
    boards: Sequence[str] = option(
        (), "ID", "A PlatformIO board id. Repeatable. Default: the model's, else uno.", NEW, IMPORT,
        spelling="--board")
    max_flash: float | None = option(None, "BYTES", "The most flash, such as 8K.", read=_bytes)
    max_ram: float | None = option(None, "BYTES", "The most RAM, with the stack.", read=_bytes)
    max_time: float | None = option(
        None, "US", "The longest that an answer or an update may take: 500 or 2ms.", read=_time)
    resolution: Mapping[str, float] = option(
        {}, "COL=STEP", "The smallest change that must survive.", NEW, IMPORT, read=_steps)
    scale: Mapping[str, float] = option(
        {}, "COL=100", "The decimal scale of the _int functions.", NEW, IMPORT, read=_scales)
    range: Mapping[str, tuple[float, float]] = option(
        {}, "COL=LOW:HIGH", "What a column can really reach.", IMPORT, read=read_ranges)
    save: bool = option(
        True, "", "Accept a board that cannot save what the model learns.", NEW, IMPORT,
        spelling="--no-save")
# fmt: on
