"""Measure the columns, and choose the units that the network sees."""

from dataclasses import replace
from itertools import cycle
from statistics import fmean

from neurogen.data.dataset import Dataset
from neurogen.data.frames import Frames
from neurogen.network import Network
from neurogen.quantising.calibration import Statistics
from neurogen.stages.activations import Linear
from neurogen.training.options import Options
from neurogen.training.outliers import outliers


def scales_targets(network: Network, options: Options) -> bool:
    """Only a linear sum can take on any scale and offset."""
    last = network.layers[-1]
    return options.scaled and isinstance(last.activation, Linear) and last.scales_outputs


def describe_inputs(data: Dataset, options: Options, scale: bool) -> list[Statistics]:
    has_glitches = bool(data.labels) and data.task != "anomaly"  # Others have lost theirs by now.
    usual = ~outliers(data.inputs, data.input_names, options.range) | (not has_glitches)
    # The lags of a channel share one scale, since the board moves codes from one to the next.
    channels = (isinstance(data, Frames) and data.channels) or len(data.input_names)
    measured = [
        Statistics.of(name, data.inputs[:, i::channels][usual[:, i::channels]], options)
        for i, name in enumerate(data.input_names[:channels])
    ]
    columns = [
        replace(column.scaled(scale, options.bias), name=name)
        for name, column in zip(data.input_names, cycle(measured))
    ]
    for run in data.of_one_unit if isinstance(data, Frames) else ():
        unit = fmean(it.unit for it in columns[run])
        columns[run] = [replace(it, unit=unit) for it in columns[run]]
    return columns


def describe(
    data: Dataset, network: Network, options: Options
) -> tuple[list[Statistics], list[Statistics]]:
    """Of the inputs, and of any numeric targets."""
    inputs = describe_inputs(data, options, options.scaled and network.layers[0].scales_inputs)
    scale = scales_targets(network, options)
    outputs = [
        Statistics.of(name, data.targets[:, i], options).scaled(scale, options.bias)
        for i, name in enumerate([] if data.labels else data.target_names)
    ]
    return inputs, outputs
